//! Hidden files, which kubectl applies too. `tests/cluster/kubectl.rs` compares with kubectl itself.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::shell::{NO_LATEST, Shell, pod};

#[test]
fn hidden_files_of_other_tools_fail_nothing() {
    let shell = Shell::with(&[("policy.yaml", NO_LATEST), ("app/a.yaml", &pod("a", "1"))]);
    let script = format!(
        "jobs:\n  a:\n    run: |\n      {}\n",
        pod("b", "latest").replace('\n', "\n      ")
    );
    for (name, content) in [
        (".github/ci.yaml", script.clone()),
        (".github/repeated.yaml", format!("{script}on: a\non: b\n")),
        (".github/cluster.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n".into()),
        (".kube/config.yaml", "apiVersion: v1\nkind: Config\nclusters: []\n".into()),
        (".drone.yml", "kind: pipeline\nmetadata: {name: a}\n---\nkind: secret\n".into()),
        (
            ".helm/templates/a.yaml",
            format!("{{{{- if .Values.a }}}}\n{}{{{{- end }}}}\n", pod("b", "latest")),
        ),
        (".helm/templates/b.yaml", pod("{{ .Values.name }}", "latest")),
        (".helm/templates/c.yaml", pod("b\n  {{- include \"labels\" . | nindent 2 }}", "latest")),
        (".helm/templates/d.yaml", pod("b\n{{ include \"labels\" . }}\n", "latest")),
        (".ansible/a.yaml", format!("{{% if a %}}\n{}", pod("b", "latest"))),
        (
            ".vscode/a.json",
            "{\n  // A Pod\n  \"body\": [\"apiVersion: v1\", \"kind: Pod\"],\n}".into(),
        ),
        (
            ".cache/page.json",
            json!({"apiVersion": "1", "kind": "page", "items": [1, {"id": 2}]}).to_string(),
        ),
        (".cache/other.json", json!({"apiVersion": "1", "kind": "page", "items": 3}).to_string()),
        ("__MACOSX/._a.yaml", "\0\u{5}\u{16}\u{7}\0\u{2}Mac OS X".into()),
    ] {
        shell.write(&format!("app/{name}"), content);
    }
    symlink("editor@host.1", shell.path("app/.#a.yaml")).unwrap();
    symlink("..", shell.path("app/.cache/up")).unwrap();
    let ran = shell.run("check -m policy.yaml app").exits(0);
    assert_eq!(ran.stderr, "checked 1 object: 1 allowed, 0 denied\n");

    shell.write("app/.old/b.yaml", format!("notes: none\n---\n{}", pod("b", "latest")));
    shell
        .run("check -m policy.yaml app")
        .exits(1)
        .prints("app/.old/b.yaml:10: Pod default/b: denied");
}

#[test]
fn the_files_of_a_config_map_volume_count_once() {
    let shell =
        Shell::with(&[("policy.yaml", NO_LATEST), ("app/..2024_01_01/a.yaml", &pod("a", "1"))]);
    symlink("..2024_01_01", shell.path("app/..data")).unwrap();
    symlink("..data/a.yaml", shell.path("app/a.yaml")).unwrap();
    assert_eq!(
        shell.run("check -m policy.yaml -o json app").exits(0).column("file"),
        json!(["app/a.yaml"])
    );
}

#[test]
fn the_items_of_any_kind_count_among_policies_and_in_a_resource_list() {
    let wrap = |inner: &str| {
        let inner = plimsoll_yaml::read_one(inner.as_bytes()).unwrap().unwrap().value;
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "items": [inner]})
    };
    let shell = Shell::with(&[
        ("policy.json", &wrap(NO_LATEST).to_string()),
        ("a.yaml", &pod("a", "latest")),
    ]);
    shell.run("check -m policy.json a.yaml").exits(1).prints("images must be pinned");

    let module = json!({
        "apiVersion": "plimsoll.dev/v1alpha1",
        "kind": "Module",
        "metadata": {"name": "rules"},
        "spec": {"source": {"file": "policy.json"}},
    });
    let list = json!({"kind": "ResourceList", "functionConfig": module, "items": [wrap(&pod("a", "latest"))]});
    shell.pipe(&["krm"], list.to_string().as_bytes()).exits(1).says("Pod a: denied by no-latest");
}
