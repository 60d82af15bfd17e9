//! The language itself, on the modules in `modules.txt`.

use plimsoll_rego::Version;
use serde_json::json;

use crate::{opa, ours, same};

#[test]
fn modules_give_what_opa_gives_or_fail_as_they_do_there() {
    let input = json!({
        "kind": "Pod",
        "metadata": {"name": "web", "labels": {"app": "web", "a/b.c": "x"}},
        "spec": {
            "replicas": 3,
            "ratio": 0.5,
            "off": false,
            "nothing": null,
            "containers": [
                {"name": "a", "image": "nginx:1", "ports": [{"port": 80}, {"port": 443}]},
                {"name": "b", "image": "r.io/db", "securityContext": {"privileged": true}},
            ],
        },
    });
    let mut differences = Vec::new();
    for case in include_str!("modules.txt").split("\n=== ").skip(1) {
        let (title, text) = case.split_once('\n').unwrap();
        let version = if title.starts_with("v0") { Version::V0 } else { Version::V1 };
        let modules =
            Vec::from_iter(format!("package t\n{text}").split("\n---\n").map(String::from));
        let (theirs, ours) =
            (opa(&modules, version, &input, "data.t"), ours(&modules, version, &input));
        match (&theirs, &ours) {
            (Err(_), Err(_)) if title.contains("fails") => {}
            (Ok(theirs), Ok(ours)) if !title.contains("fails") => {
                let names =
                    [theirs, ours].into_iter().flat_map(|it| it.as_object().unwrap().keys());
                let differing = names.filter(|name| {
                    !theirs.get(name).zip(ours.get(name)).is_some_and(|(a, b)| same(a, b))
                });
                differences.extend(differing.map(|it| {
                    format!(
                        "{title}: {it}: OPA {:?}, we {:?}",
                        theirs.get(it).map(ToString::to_string),
                        ours.get(it).map(ToString::to_string)
                    )
                }));
            }
            _ => differences.push(format!("{title}: OPA {:?}, we {:?}", theirs.err(), ours.err())),
        }
    }
    differences.sort();
    differences.dedup();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
