//! The structure of the source code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

type ModuleGraph = BTreeMap<String, BTreeSet<String>>;

fn list_entries(directory: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Returns the code of the module at `path` and its submodules, without comments and unit tests.
fn read_module(path: &Path) -> String {
    if path.is_dir() {
        return list_entries(path).iter().map(|entry| read_module(entry)).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") || path.ends_with("tests.rs") {
        return String::new();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    code.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
}

fn split_identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Returns the top-level modules that each top-level module in `source_directory` uses, directly or through a
/// re-export of the crate root.
fn build_module_graph(source_directory: &Path) -> ModuleGraph {
    let get_name = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let modules =
        BTreeMap::from_iter(list_entries(source_directory).iter().map(|path| (get_name(path), read_module(path))));
    let mut owners = BTreeMap::from_iter(modules.keys().map(|name| (name.as_str(), name.as_str())));
    for statement in modules["lib"].split(';').filter_map(|statement| Some(statement.split_once("use ")?.1)) {
        let mut words = split_identifiers(statement).filter(|word| !["self", "crate"].contains(word));
        if let Some(module) = words.next().filter(|word| modules.contains_key(*word)) {
            words.for_each(|item| _ = owners.entry(item).or_insert(module));
        }
    }
    let list_dependencies = |name: &str, code: &str| {
        let used_names = code.split("crate::").skip(1).flat_map(|path| match path.strip_prefix('{') {
            Some(group) => Vec::from_iter(split_identifiers(group.split(';').next().unwrap())),
            None => Vec::from_iter(split_identifiers(path).next()),
        });
        let dependencies = used_names.filter_map(|used| owners.get(used)).filter(|&&owner| owner != name);
        dependencies.map(|&owner| owner.to_owned()).collect()
    };
    let submodules = modules.iter().filter(|(name, _)| !["lib", "main"].contains(&name.as_str()));
    submodules.map(|(name, code)| (name.clone(), list_dependencies(name, code))).collect()
}

/// Returns the modules that are in a cycle or depend on one.
fn find_cyclic_modules(mut graph: ModuleGraph) -> ModuleGraph {
    let is_leaf = |graph: &ModuleGraph, name: &String| graph[name].iter().all(|used| !graph.contains_key(used));
    while let Some(leaf) = graph.keys().find(|name| is_leaf(&graph, name)).cloned() {
        graph.remove(&leaf);
    }
    graph
}

#[test]
fn no_crate_has_a_cycle_between_its_top_level_modules() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    for directory in ["crates", "services"].iter().flat_map(|parent| list_entries(&root.join(parent))) {
        let cyclic_modules = find_cyclic_modules(build_module_graph(&directory.join("src")));
        assert!(cyclic_modules.is_empty(), "{}: {cyclic_modules:#?}", directory.display());
    }
}

#[test]
fn a_cycle_through_a_re_export_is_found() {
    let directory = tempfile::tempdir().unwrap();
    for (name, code) in
        [("lib", "pub use self::a::A;"), ("a", "use crate::b::B;"), ("b", "use crate::{A, c};"), ("c", "")]
    {
        std::fs::write(directory.path().join(name).with_extension("rs"), code).unwrap();
    }
    assert_eq!(Vec::from_iter(find_cyclic_modules(build_module_graph(directory.path())).into_keys()), ["a", "b"]);
}
