//! Imports point one way: between crates, between the operator's controllers, and between files.

use std::{path::Path, process::Command};

use plimsoll_harness::{Scratch, succeed};
use serde_json::{Value, json};

use crate::imports::{Import, cycles, imports};

/// The crates of `host/`. Each may depend on those in later rows, and on any in `common/`.
const LAYERS: [&[&str]; 8] = [
    &["plimsoll"],
    &["plimsoll-operator"],
    &["plimsoll-kube"],
    &["plimsoll-engine"],
    &["plimsoll-manifests", "plimsoll-registry", "plimsoll-decisions"],
    &["plimsoll-stock"],
    &["plimsoll-runtime", "plimsoll-validation"],
    &["plimsoll-primes"],
];

/// The engine must be embeddable without these crates, or others of their families.
const NOT_IN_THE_ENGINE: [&str; 4] = ["hyper", "k8s-openapi", "kube", "tokio"];

/// The folders of `host/operator/src` that may import from `shared/`, but not from each other.
const CONTROLLERS: [&str; 9] = [
    "admission",
    "approval",
    "audit",
    "bootstrap",
    "install",
    "machines",
    "migration",
    "modules",
    "sites",
];

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn cargo(root: &Path, arguments: &str) -> String {
    succeed(Command::new(env!("CARGO")).current_dir(root).args(arguments.split(' ')))
}

pub(crate) fn metadata(root: &Path) -> Value {
    cargo(root, "metadata --offline --no-deps --format-version=1").parse().unwrap()
}

pub(crate) fn engine_tree(root: &Path) -> String {
    cargo(root, "tree --offline --locked --package=plimsoll-engine --edges=normal --prefix=none")
}

fn is_of_family(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// The direct dependencies in the output of `cargo metadata` that break a rule.
pub(crate) fn wrong_dependencies(metadata: &Value) -> Vec<String> {
    let packages = metadata["packages"].as_array().unwrap();
    let is_in = |name: &str, folder: &str| {
        let folder = Path::new(metadata["workspace_root"].as_str().unwrap()).join(folder);
        let mut named = packages.iter().filter(|package| package["name"] == name);
        named.any(|it| Path::new(it["manifest_path"].as_str().unwrap()).starts_with(&folder))
    };
    let layer = |name: &str| {
        let row = LAYERS.iter().position(|row| row.contains(&name));
        row.or(is_in(name, "common").then_some(LAYERS.len()))
    };
    let mut problems = Vec::new();
    for package in packages {
        let name = package["name"].as_str().unwrap();
        if layer(name).is_none() && !is_in(name, "tests") {
            problems.push(format!("{name} is in no layer"));
        }
        for dependency in package["dependencies"].as_array().unwrap() {
            let needed = dependency["name"].as_str().unwrap();
            let is_allowed = match (layer(name), layer(needed)) {
                (Some(from), Some(to)) => from < to || to == LAYERS.len(),
                (Some(_), None) if is_in(needed, "tests") => dependency["kind"] == "dev",
                _ => name == "plimsoll-runtime" || !is_of_family(needed, "wasmtime"),
            };
            if !is_allowed {
                problems.push(format!("{name} depends on {needed}"));
            }
        }
    }
    problems
}

/// The crates in the output of `cargo tree` that the engine must not have.
pub(crate) fn wrong_in_the_engine(tree: &str) -> Vec<String> {
    let names = tree.lines().filter_map(|line| line.split(' ').next());
    let is_wrong = |name: &&str| NOT_IN_THE_ENGINE.iter().any(|family| is_of_family(name, family));
    names.filter(is_wrong).map(|name| format!("plimsoll-engine depends on {name}")).collect()
}

/// The imports of a controller from `shared/` or from another controller, re-exports included.
pub(crate) fn wrong_in_the_operator(src: &Path) -> Vec<String> {
    let top = |file: &Path| file.with_extension("").iter().next().unwrap().display().to_string();
    let is_wrong = |import: &Import| {
        let (from, to) = (top(&import.from), top(&import.to));
        let is_restricted = from == "shared" || CONTROLLERS.contains(&from.as_str());
        is_restricted && from != to && CONTROLLERS.contains(&to.as_str())
    };
    imports(src, "lib.rs").iter().filter(|import| is_wrong(import)).map(describe).collect()
}

/// The import cycles in each crate of `host`.
pub(crate) fn import_cycles(host: &Path) -> Vec<String> {
    let mut problems = Vec::new();
    for folder in host.read_dir().unwrap().map(Result::unwrap) {
        let src = folder.path().join("src");
        for root in ["lib.rs", "main.rs"].into_iter().filter(|root| src.join(root).exists()) {
            for cycle in cycles(&imports(&src, root)) {
                let steps: Vec<_> = cycle.into_iter().map(describe).collect();
                problems.push(format!("{}: {}", folder.file_name().display(), steps.join("; ")));
            }
        }
    }
    problems.sort();
    problems
}

fn describe(Import { from, to, item, .. }: &Import) -> String {
    format!("{} uses `{item}` of {}", from.display(), to.display())
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn crates_depend_only_on_lower_layers() {
    let metadata = metadata(repository());
    let packages = metadata["packages"].as_array().unwrap();
    for name in LAYERS.concat() {
        assert!(packages.iter().any(|package| package["name"] == name), "there is no {name}");
    }
    assert_none(&wrong_dependencies(&metadata));
}

#[test]
fn the_engine_has_no_cluster_client_and_no_async_runtime() {
    let tree = engine_tree(repository());
    assert!(tree.contains("\nwasmtime v"), "indirect dependencies are missing from {tree}");
    assert_none(&wrong_in_the_engine(&tree));
}

#[test]
fn no_controller_is_imported_by_another_or_by_shared_code() {
    let src = repository().join("host/operator/src");
    for folder in CONTROLLERS.iter().chain(&["shared"]) {
        assert!(src.join(folder).is_dir(), "the operator has no folder `{folder}`");
    }
    assert_none(&wrong_in_the_operator(&src));
}

#[test]
fn files_import_each_other_in_no_cycle() {
    assert_none(&import_cycles(&repository().join("host")));
}

#[test]
fn reports_each_kind_of_wrong_dependency() {
    let problems = |from: &str, to: &str, kind: Value| {
        let folders = ["host/operator", "host/engine", "host/stock", "host/registry"];
        let more = ["host/runtime", "common/yaml", "common/contract", "tests/harness", "host/new"];
        let package = |folder: &&str| {
            let name = format!("plimsoll-{}", folder.split('/').nth(1).unwrap());
            let needs = Vec::from_iter((name == from).then(|| json!({"name": to, "kind": kind})));
            let path = format!("/repository/{folder}/Cargo.toml");
            json!({"name": name, "manifest_path": path, "dependencies": needs})
        };
        let packages: Vec<_> = folders.iter().chain(&more).map(package).collect();
        let mut problems =
            wrong_dependencies(&json!({"workspace_root": "/repository", "packages": packages}));
        assert_eq!(problems.pop().unwrap(), "plimsoll-new is in no layer");
        problems
    };
    for (from, to, kind, is_allowed) in [
        ("plimsoll-operator", "plimsoll-runtime", None, true),
        ("plimsoll-engine", "plimsoll-operator", None, false),
        ("plimsoll-runtime", "plimsoll-stock", Some("dev"), false),
        ("plimsoll-stock", "plimsoll-registry", None, false),
        ("plimsoll-yaml", "plimsoll-contract", None, true),
        ("plimsoll-yaml", "plimsoll-runtime", None, false),
        ("plimsoll-engine", "plimsoll-harness", Some("dev"), true),
        ("plimsoll-engine", "plimsoll-harness", None, false),
        ("plimsoll-runtime", "wasmtime", None, true),
        ("plimsoll-engine", "wasmtime", None, false),
        ("plimsoll-harness", "wasmtime-wasi", None, false),
    ] {
        let expected = Vec::from_iter((!is_allowed).then(|| format!("{from} depends on {to}")));
        assert_eq!(problems(from, to, json!(kind)), expected);
    }
    let tree = "plimsoll-engine v0.1.0\nhyperloglog v1.0.0\nkube-core v5.0.0\ntokio v1.0.0 (*)";
    assert_eq!(
        wrong_in_the_engine(tree),
        ["plimsoll-engine depends on kube-core", "plimsoll-engine depends on tokio"]
    );
}

/// A folder with the crate `sample`, which has these files in its `src/`.
fn sample(files: &[(&str, &str)]) -> Scratch {
    let host = Scratch::default();
    for (name, content) in files {
        host.write(&format!("sample/src/{name}"), content);
    }
    host
}

#[test]
fn reports_imports_of_a_controller() {
    let host = sample(&[
        ("lib.rs", "mod install; mod shared; mod sites; pub use sites::Site; use install::run;"),
        ("install.rs", "use crate::{Site, shared::Lease}; pub fn run() {}"),
        ("shared/mod.rs", "pub use crate::install::run; pub struct Lease;"),
        ("sites/mod.rs", "mod site; pub use site::Site;"),
        ("sites/site.rs", "pub struct Site(crate::shared::Lease);"),
    ]);
    assert_eq!(
        wrong_in_the_operator(&host.path().join("sample/src")),
        [
            "install.rs uses `crate::Site` of sites/site.rs",
            "shared/mod.rs uses `crate::install::run` of install.rs",
        ]
    );
}

#[test]
fn reports_a_cycle_however_its_import_is_written() {
    let cycles = |code: &str| {
        let host = sample(&[
            ("lib.rs", "mod first; mod group; mod last; pub use group::{make, Item as Renamed};"),
            ("first.rs", "pub struct First(crate::last::Last);"),
            ("group/mod.rs", "mod make; pub use make::*; pub use make::make; pub struct Other;"),
            ("group/make.rs", "pub struct Item; pub fn make(_: crate::first::First) {}"),
            ("last.rs", &format!("pub struct Last; {code}")),
        ]);
        import_cycles(host.path())
    };
    assert_eq!(
        cycles("use crate::Renamed;"),
        ["sample: first.rs uses `crate::last::Last` of last.rs; \
          last.rs uses `crate::Renamed` of group/make.rs; \
          group/make.rs uses `crate::first::First` of first.rs"]
    );
    for code in [
        "use super::group::{Item as _, Other};",
        "use crate::group::{self as all}; fn f() { all::make() }",
        "use crate::*; fn f() { make() }",
        "pub use crate::make; fn f() { make() }",
        "fn f() { use crate::group::Item; }",
        "fn f() -> Vec<crate::group::Item> {}",
        "fn f() { println!(\"{}\", (0..crate::make())) }",
        "#[command(value_parser = crate::make)] struct Flags;",
        "mod tests { use super::super::first::First; }",
    ] {
        assert_eq!(cycles(code).len(), 1, "{code}");
    }
    for code in [
        "use crate::group::Other;",
        "pub use crate::first::First;",
        "use crate::first; fn f(first: u8) { first }",
        "use crate::*; fn f() { println!(\"{}\", value.make()) }",
        "use other::first::First; /** [`crate::make`] */ fn f() -> First { \"crate::make\" }",
    ] {
        assert_none(&cycles(code));
    }
}
