// Lets calls that are waiting at the same time share one SQL statement.

/** Then each call has a statement of its own, as the libraries' guides have it. */
const isPlain = process.argv[3] === 'plain';
const MOST_ROWS = isPlain ? 1 : 64;
const LANES = isPlain ? 16 : 2;

/**
 * A function of one row. It gives the row of the result whose `id` is its first value, if there is one.
 * `sql` is given the VALUES list, and is prepared once for each number of rows.
 * @param {import('pg').Pool} pool
 * @param {string} name
 * @param {(values: string) => string} sql
 * @returns {(...row: string[]) => Promise<any>}
 */
function batched(pool, name, sql) {
  /** @type {{ row: string[], settle: (result: Promise<unknown>) => void }[]} */
  const queue = [];
  /** @type {Map<number, string>} */
  const texts = new Map();
  let idleLanes = LANES;

  /** @param {string[][]} rows */
  async function execute(rows) {
    if (!texts.has(rows.length)) {
      const tuples = rows.map((row, n) => `(${row.map((_, column) => `$${n * row.length + column + 1}`)})`);
      texts.set(rows.length, sql(tuples.join()));
    }
    const text = texts.get(rows.length) ?? '';
    const result = await pool.query({ name: `${name} ${rows.length}`, text, values: rows.flat() });
    return new Map(result.rows.map((found) => [found.id, found]));
  }

  async function drain() {
    while (queue.length > 0) {
      const calls = queue.splice(0, MOST_ROWS);
      const found = execute(calls.map((call) => call.row));
      for (const { row, settle } of calls) settle(found.then((rows) => rows.get(row[0])));
      // Each call hears of a failure for itself.
      await found.catch(() => {});
    }
    idleLanes += 1;
  }

  return (...row) => new Promise((settle) => {
    queue.push({ row, settle });
    if (idleLanes > 0) {
      idleLanes -= 1;
      setImmediate(drain);
    }
  });
}

module.exports = { batched, isPlain };
