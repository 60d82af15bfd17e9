//! `check` beside `kubectl apply -R -f`, on the same folder.

use std::{collections::BTreeSet, fs, os::unix::fs::symlink, path::Path};

use plimsoll_harness::Cluster;
use serde_json::{Value, json};

use crate::support::plimsoll;

type Names = BTreeSet<String>;

/// Every file holds ConfigMaps, whose names show which files were read.
fn block(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

fn flow(name: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}).to_string()
}

fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), content).unwrap();
}

fn applied(cluster: &Cluster, folder: &Path) -> Names {
    let mut kubectl = cluster.kubectl();
    kubectl.args(["apply", "--dry-run=server", "--validate=false", "-o", "name", "-R", "-f"]);
    let printed = String::from_utf8(kubectl.arg(folder).output().unwrap().stdout).unwrap();
    printed.lines().map(|line| line.trim_start_matches("configmap/").into()).collect()
}

/// The objects that were checked, and the errors.
fn checked(folder: &Path) -> (Names, Vec<Value>) {
    let mut check = plimsoll();
    let output =
        check.args(["check", "-m", "builtin:pod-security", "-o", "json"]).arg(folder).output();
    let report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let all = |key: &str| report[key].as_array().cloned().unwrap_or_default();
    (all("results").iter().map(|it| it["name"].as_str().unwrap().into()).collect(), all("errors"))
}

/// Each form takes a prefix for its objects' names.
const FORMS: &[fn(&str) -> String] = &[
    block,
    |p| format!("{}items: [{}]\n", block(p), flow(&format!("{p}-in"))),
    |p| format!("{}items: [{{metadata: {{name: {p}-in}}}}]\n", block(p)),
    |p| format!("{}items: []\n", block(p)),
    |p| format!("{}items:\n", block(p)),
    |p| format!("{}Items: [{}]\n", block(p), flow(&format!("{p}-in"))),
    |p| format!("{}data: {{items: text}}\n", block(p)),
    |p| format!("{}<<: {{items: [{}]}}\n", block(p), flow(&format!("{p}-in"))),
    |p| format!("{}&a <<: {{items: [{}]}}\n", block(p), flow(&format!("{p}-in"))),
    |p| format!("{}! '<<': {{items: [{}]}}\n", block(p), flow(&format!("{p}-in"))),
    |p| format!("{}!!merge '<<': {{items: [{}]}}\n", block(p), flow(&format!("{p}-in"))),
    |p| format!("{}'<<': {{items: [{}]}}\n", block(p), flow(&format!("{p}-in"))),
    |p| format!("{}!!binary aXRlbXM=: [{}]\n", block(p), flow(&format!("{p}-in"))),
    |p| format!("kind: List\nitems: [{}]\n", flow(p)),
    |p| format!("apiVersion: v1\nkind: Secret\nitems: [{}]\n", flow(p)),
    |p| {
        format!(
            "apiVersion: v1\nkind: ConfigMapList\nitems: [{{kind: '', metadata: {{name: {p}}}}}]\n"
        )
    },
    |p| {
        format!(
            "apiVersion: v1\nkind: List\nitems: [{}]\n",
            flow(p).replacen('{', "{items: null, ", 1)
        )
    },
    |p| block(p).replace("v1", "/v1"),
    |p| format!("{}--- # next\n{}---#\n\n---\n", block(p), block(&format!("{p}-2"))),
    |p| format!("{}{} null\n{}", flow(p), flow(&format!("{p}-2")), flow(&format!("{p}-3"))),
    |p| format!("{}\n---\n{}", flow(p), block(&format!("{p}-2"))),
    |p| {
        format!("\u{feff}{}---\n\u{feff}{}", block(p), block(&format!("{p}-2")))
            .replace('\n', "\r\n")
    },
];

#[test]
fn check_reads_the_objects_that_kubectl_creates() {
    let (cluster, scratch) = (Cluster::borrow(), tempfile::tempdir().unwrap());
    let root = scratch.path().join("manifests");
    let places = [
        "#.yaml",
        "a/b/#.yml",
        "#.json",
        ".#.yaml",
        ".a/b/#.json",
        "__MACOSX/#.yml",
        "a.yaml/.b/#.yaml",
    ];
    for (row, form) in FORMS.iter().enumerate() {
        for (column, place) in places.iter().enumerate() {
            let name = format!("f{row}-p{column}");
            write(&root, &place.replace('#', &name), form(&name));
        }
    }
    write(&root, ".yaml", block("only-an-extension"));
    write(
        &root,
        "wide.yaml",
        format!("\u{feff}{}", block("wide"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    for ignored in ["a.txt", "yaml", "a.yaml~", ".a/upper.YAML", "../outside/behind-a-link.yaml"] {
        write(&root, ignored, block("ignored"));
    }
    for name in ["link", ".link"] {
        write(&root, &format!("../outside/{name}.txt"), block(&format!("by{name}")));
        symlink(format!("../outside/{name}.txt"), root.join(format!("{name}.yaml"))).unwrap();
    }
    symlink("../outside", root.join(".folder")).unwrap();

    let created = applied(&cluster, &root);
    assert!(created.len() > FORMS.len() * places.len(), "kubectl took only {created:?}");
    let (read, errors) = checked(&root);
    assert_eq!(errors, [] as [Value; 0]);
    assert_eq!(read.symmetric_difference(&created).collect::<Vec<_>>(), [] as [&String; 0]);
}

#[test]
fn what_only_kubectl_can_read_is_an_error_even_when_hidden() {
    let (cluster, scratch) = (Cluster::borrow(), tempfile::tempdir().unwrap());
    type Form = fn(&str) -> Vec<u8>;
    let forms: [(Form, &str); 8] = [
        (|p| format!("{}kind: ConfigMap\n", block(p)).into(), "duplicate key"),
        (
            |p| {
                format!("{}data: {{}}\ndata: {{}}\n", block(p).replace("kind", r#""\x6bind""#))
                    .into()
            },
            "duplicate key",
        ),
        (|p| [b"# caf\xe9\n", block(p).as_bytes()].concat(), "not valid UTF-8"),
        (|p| format!("{}\0", flow(p)).into(), "binary"),
        (|p| format!("{}data:\n  a: \"b\"#c\n", block(p)).into(), "comment"),
        (|p| format!("# a\u{85}{}", block(p)).into(), "line separator"),
        (|p| format!("{} {{{{ a }}}}", flow(p)).into(), "not valid JSON"),
        (|p| format!(" {}{{{{ a }}}}: b\n", block(p).replace('\n', "\n ") + "\n").into(), ""),
    ];
    let mut files = Vec::new();
    for (row, (form, reason)) in forms.iter().enumerate() {
        for (prefix, name) in [("", format!("plain-{row}")), (".", format!("hidden-{row}"))] {
            write(scratch.path(), &format!("{prefix}{name}.yaml"), form(&name));
            files.push((name, reason));
        }
    }
    let (created, (_, errors)) = (applied(&cluster, scratch.path()), checked(scratch.path()));
    for (name, reason) in files {
        assert!(created.contains(&name), "kubectl does not take {name}");
        let says = |text: &Value, part: &str| text.as_str().unwrap().contains(part);
        let is_its =
            |it: &Value| says(&it["position"]["file"], &name) && says(&it["message"], reason);
        assert!(errors.iter().any(is_its), "nothing refuses {name} for `{reason}`: {errors:#?}");
    }
}
