-- Each page keeps room for a second version of all its rows, so recording an outcome writes to no index.
ALTER TABLE attempts SET (fillfactor = 45);
