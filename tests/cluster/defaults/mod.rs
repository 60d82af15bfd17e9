//! Compares the tables behind offline defaults with the API server that they describe.
//!
//! With `PLIMSOLL_UPDATE=1`, the tests rewrite the tables.

mod go_types;

use std::{collections::BTreeMap, fs, path::Path};

use plimsoll_harness::Cluster;
use serde_json::Value;

const TYPES: &str = include_str!("../../../common/defaults/src/types.txt");

fn assert_current(name: &str, table: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../common/defaults/src").join(name);
    if std::env::var_os("PLIMSOLL_UPDATE").is_some() {
        fs::write(&path, table).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == table, "`{name}` is stale; set PLIMSOLL_UPDATE=1");
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(' ').collect())
}

#[test]
fn the_table_of_types_is_the_api_servers() {
    let folders = std::env::var_os("PATH").unwrap();
    let program =
        std::env::split_paths(&folders).find_map(|it| fs::read(it.join("kube-apiserver")).ok());
    let kinds = rows(include_str!("../../../common/defaults/src/kinds.txt"));
    let kinds: Vec<_> = kinds.map(|row| (row[0].trim_start_matches('-'), row[1])).collect();
    assert_current(
        "types.txt",
        &go_types::table(&program.expect("there is no `kube-apiserver`"), &kinds),
    );
}

/// How a field merges, unless that is as usual: a list as a whole, and a map key by key.
fn merging(field: &Value) -> Option<String> {
    let keys = field["x-kubernetes-list-map-keys"].as_array().into_iter().flatten();
    let is_merged =
        field["x-kubernetes-patch-strategy"].as_str().is_some_and(|it| it.contains("merge"));
    match field["x-kubernetes-list-type"].as_str() {
        Some("map") => Some(keys.map(|key| key.as_str().unwrap()).collect::<Vec<_>>().join(",")),
        Some("set") => Some("set".into()),
        None if is_merged => {
            Some(field["x-kubernetes-patch-merge-key"].as_str().unwrap_or("set").into())
        }
        _ => (field["x-kubernetes-map-type"] == "atomic").then(|| "atomic".into()),
    }
}

#[test]
fn the_table_of_how_fields_merge_is_the_api_servers() {
    let document = Cluster::borrow().get("/openapi/v2").success();
    let definitions = document["definitions"].as_object().unwrap().iter();
    // `io.k8s.api.apps.v1.Deployment` is `apps/v1.Deployment`.
    let short = |name: &str| match name.rsplitn(4, '.').collect::<Vec<_>>()[..] {
        [kind, version, package, _] if name.starts_with("io.k8s.") => {
            format!("{package}/{version}.{kind}")
        }
        _ => String::new(),
    };
    let definitions: BTreeMap<_, _> =
        definitions.map(|(name, schema)| (short(name), schema)).collect();
    let mut table = String::from(
        "# How an apply configuration merges into the structs of types.txt. Generated, as that is.\n\
         # A field is `atomic`, a `set`, or a list with the keys named. `=atomic` is the struct itself.\n",
    );
    for (name, schema) in rows(TYPES).filter_map(|row| Some((row[0], definitions.get(row[0])?))) {
        let fields = schema["properties"].as_object().into_iter().flatten();
        let fields =
            [("", *schema)].into_iter().chain(fields.map(|(name, field)| (name.as_str(), field)));
        let words: String =
            fields.filter_map(|(name, it)| Some(format!(" {name}={}", merging(it)?))).collect();
        if !words.is_empty() {
            table += &format!("{name}{words}\n");
        }
    }
    assert_current("merging.txt", &table);
}
