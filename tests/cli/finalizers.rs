//! No policy that comes with Plimsoll keeps an older object from being deleted.

use serde_json::{Value, json};

use crate::shell::{Shell, repository};

#[test]
fn a_workload_that_breaks_the_rules_can_lose_its_finalizer_and_nothing_more() {
    let shell = Shell::with(&[]);
    shell.run("new admission starter").exits(0);
    let manual = std::fs::read_to_string(repository("docs/guides/write-policy.md")).unwrap();
    let (_, example) = manual.split_once("```yaml\n").unwrap();
    shell.write("manual.yaml", example.split_once("```").unwrap().0);

    let workload = |finalizers: Value, image: &str, ipc: bool| {
        let spec =
            json!({"hostPID": true, "hostIPC": ipc, "containers": [{"name": "a", "image": image}]});
        let metadata = json!({"name": "old", "finalizers": finalizers});
        let labels = json!({"app": "old"});
        let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
            .to_string()
    };
    shell.write("old.json", workload(json!(["foregroundDeletion"]), "a:latest", false));
    shell.write("released.json", workload(json!([]), "a:latest", false));
    shell.write("edited.json", workload(json!([]), "b:latest", true));
    for (module, reason) in [
        ("starter", "needs a `team` label"),
        ("manual.yaml", "pin each image"),
        ("builtin:pod-security --set level=restricted", "must not set hostIPC"),
    ] {
        shell.run(&format!("check -m {module} --old old.json released.json")).exits(0);
        shell.run(&format!("check -m {module} --old old.json edited.json")).exits(1).prints(reason);
    }

    let labelled = workload(json!([]), "a:latest", false)
        .replace(r#""name":"old""#, r#""name":"old","labels":{"team":"a"}"#);
    shell.write("labelled.json", labelled);
    shell.run("check -m starter --old labelled.json released.json").exits(1).prints("`team` label");
}
