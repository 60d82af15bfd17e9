//! Folders with a kustomization, built by the real kustomize and kubectl.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::{
    integrations::{ran, tool},
    shell::{NO_LATEST, Ran, Shell, pod, policy},
};

/// Runs `plimsoll` with kustomize on its PATH.
#[track_caller]
pub(crate) fn with_tools(shell: &Shell, arguments: &str) -> Ran {
    ran(&mut tool(shell, "plimsoll", &arguments.split(' ').collect::<Vec<_>>()))
}

/// A Deployment of 14 lines, whose container has no image.
const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        ports: [{containerPort: 80}]
";

/// A patch for [`WEB`], with `field` on line 9.
fn patch(container: &str, field: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec:\n  template:\n    spec:\n      containers:\n      - name: {container}\n        {field}\n        image: web:1\n"
    )
}

fn overlays() -> Shell {
    let overlay = |name| {
        format!(
            "namespace: {name}\nnamePrefix: {name}-\nresources: [../base]\npatches: [{{path: image.yaml}}]\n"
        )
    };
    Shell::with(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", &format!("# The shop.\n{WEB}")),
        ("dev/Kustomization", &overlay("dev")),
        ("dev/image.yaml", &patch("web", "tty: false")),
        ("prod/kustomization.yml", &overlay("prod")),
        ("prod/image.yaml", &patch("web", "tty: false")),
    ])
}

#[test]
fn overlays_are_checked_as_built_and_their_base_only_through_them() {
    let shell = overlays();
    shell.write("dev/unlisted.yaml", patch("web", "tty: true").replace("image: web:1", ""));
    let ran = with_tools(&shell, "check -o json .").exits(0).says("with 2 kustomize builds");
    assert_eq!(ran.column("name"), json!(["dev-web", "prod-web"]));
    assert_eq!(ran.column("kustomization"), json!(["./dev", "./prod"]));
    assert_eq!(
        [ran.column("file"), ran.column("line")],
        [json!(["./base/web.yaml", "./base/web.yaml"]), json!([2, 2])]
    );
    assert_eq!(ran.json()["skipped"], json!([{"file": "./dev/unlisted.yaml", "reason": "patch"}]));

    let ran = with_tools(&shell, "check -o json prod").exits(0);
    assert_eq!(ran.column("file"), json!(["base/web.yaml"]));
    assert_eq!(
        with_tools(&shell, "check -o json base prod").column("name"),
        json!(["web", "prod-web"])
    );
    with_tools(&shell, "check base").exits(1).prints("containers[0].image: Required value");
    with_tools(&shell, "check prod/image.yaml").exits(2).says("skipped 1 unapplied patch");

    shell.write("p.yaml", policy("deployments", "!has(object.metadata.annotations)"));
    with_tools(&shell, "check -m p.yaml prod").exits(0);
}

#[test]
fn a_finding_is_at_the_line_that_sets_the_field_and_is_shown_once() {
    let shell = overlays();
    shell.edit("base/web.yaml", "ports:", "prots:");
    // The build puts this container first, so the base's becomes the second.
    shell.write("prod/sidecar.yaml", patch("sidecar", "stdn: true"));
    let more = "{path: sidecar.yaml}]\npatchesJson6902:\n- target: {version: v1, kind: Deployment, name: web}\n  patch: |\n    - {op: test, path: /kind, value: Deployment}\n    - {op: add, path: /spec/pausd, value: true}";
    shell.edit("prod/kustomization.yml", "}]", &format!("}}, {more}"));
    with_tools(&shell, "check -o short prod")
        .exits(1)
        .prints("base/web.yaml:15: Deployment prod/prod-web: denied by the API server: unknown field \"spec.template.spec.containers[1].prots\"")
        .prints("(in the build of prod)")
        .prints("prod/sidecar.yaml:9: Deployment prod/prod-web")
        .prints("prod/kustomization.yml:9: Deployment prod/prod-web");

    let shell = overlays();
    shell.edit("base/web.yaml", "ports:", "prots:");
    let ran = with_tools(&shell, "check -o github .").exits(1).says("2 denied");
    assert_eq!(ran.prints("(in the build of ./dev, and 1 more)").stdout.lines().count(), 1);
}

#[test]
fn kubectl_builds_too_and_without_either_the_resources_are_checked_as_written() {
    let shell = overlays();
    let kubectl = ran(&mut tool(&shell, "sh", &["-c", "command -v kubectl"])).stdout;
    shell.write("bin/README", "");
    symlink(kubectl.trim(), shell.path("bin/kubectl")).unwrap();
    let mut check = shell.command(&["check", "prod"]);
    ran(check.env("PATH", shell.path("bin"))).exits(0).says("with 1 kustomize build");

    // A relative folder of the PATH would be the repository's own.
    ran(check.env("PATH", "bin")).exits(0).says("found no `kustomize` or `kubectl`");
    shell.edit("base/web.yaml", "ports:", "prots:");
    shell
        .run("check prod")
        .exits(1)
        .prints("base/web.yaml:15: Deployment prod/web: denied")
        .prints("warning: invalid, unless the build that did not run changes this: ")
        .says("skipped 1 unbuilt kustomization, 1 unapplied patch");
}

#[test]
fn a_kustomization_that_does_not_build_is_an_error_that_quotes_no_secret() {
    let shell = overlays();
    shell.edit("dev/image.yaml", "{name: web}", "{name: wbe}");
    shell.edit("prod/kustomization.yml", "image.yaml", "imag.yaml");
    shell.write(
        "db/kustomization.yaml",
        "secretGenerator: [{name: db, literals: [hunter2hunter2]}]\n",
    );
    shell.write("a/kustomization.yaml", "resources: [../b]\n");
    shell.write("b/kustomization.yaml", "resources: [../a]\n");
    with_tools(&shell, "check .")
        .exits(2)
        .says("failed to find unique target for patch")
        .says("--> ./dev/Kustomization:1")
        .says("there is no file or folder `imag.yaml`\n  --> ./prod/kustomization.yml:4:18")
        .says("--> ./db/kustomization.yaml")
        .says("cycle detected")
        .never_shows("hunter2");
}

#[test]
fn nothing_that_kubectl_would_create_is_left_out_in_silence() {
    let delete =
        "patches: [{patch: '{$patch: delete, apiVersion: v1, kind: Pod, metadata: {name: gone}}'}]";
    let shell = Shell::with(&[
        ("policy.yaml", NO_LATEST),
        (
            "app/kustomization.yaml",
            &format!(
                "resources: [pods.yaml, ../shared.yaml]\nconfigMapGenerator: [{{name: c, files: [data.yaml]}}]\n{delete}\n"
            ),
        ),
        ("app/pods.yaml", &format!("{}---\n{}", pod("kept", "1"), pod("gone", "latest"))),
        ("app/data.yaml", &pod("data", "latest")),
        ("app/unlisted-patch.yaml", &pod("unlisted", "latest")),
        ("shared.yaml", &pod("shared", "1")),
        (".git/HEAD", ""),
    ]);
    with_tools(&shell, "check -m policy.yaml --show-skipped app")
        .exits(1)
        .prints("Pod default/unlisted: denied")
        .says("app/pods.yaml:10: skipped, object that no build keeps")
        .says("app/data.yaml: skipped, kustomize input")
        .says("builds only with `--load-restrictor LoadRestrictionsNone`")
        .says("3 allowed (1 matched by no rule), 1 denied");
    shell.run("check -m policy.yaml --plain app").exits(1).says("1 allowed, 3 denied");

    // The restriction stays for a file outside the repository.
    shell.write("app/.git/HEAD", "");
    with_tools(&shell, "check app").exits(2).says("security; file");
}

#[test]
fn each_overlay_is_checked_with_its_own_namespace_object() {
    let namespace = |tier| {
        format!(
            "apiVersion: v1\nkind: Namespace\nmetadata: {{name: shop, labels: {{tier: {tier}}}}}\n"
        )
    };
    let overlay = "namespace: shop\nresources: [../base, namespace.yaml]\n";
    let shell = Shell::with(&[
        ("p.yaml", &policy("pods", "namespaceObject.metadata.labels.tier != 'prod'")),
        ("app/base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("app/base/a.yaml", &pod("a", "1")),
        ("app/dev/kustomization.yaml", overlay),
        ("app/dev/namespace.yaml", &namespace("dev")),
        ("app/prod/kustomization.yaml", overlay),
        ("app/prod/namespace.yaml", &namespace("prod")),
    ]);
    with_tools(&shell, "check -m p.yaml app")
        .exits(1)
        .prints("(in the build of app/prod)")
        .says("1 denied");
}

#[test]
fn builds_that_agree_share_a_batch_and_keep_their_own_verdicts() {
    let shell = Shell::with(&[(
        "p.yaml",
        &policy("pods", "namespaceObject.metadata.labels.tier != 'prod'"),
    )]);
    for (app, tier) in
        ["a", "b"].into_iter().flat_map(|app| ["dev", "prod", "test"].map(|it| (app, it)))
    {
        let namespace = format!(
            "apiVersion: v1\nkind: Namespace\nmetadata: {{name: {app}, labels: {{tier: {tier}}}}}\n"
        );
        shell.write(
            &format!("apps/{app}/{tier}/all.yaml"),
            format!("{namespace}---\n{}", pod(tier, "1")),
        );
        shell.write(
            &format!("apps/{app}/{tier}/kustomization.yaml"),
            format!("namespace: {app}\nresources: [all.yaml]\n"),
        );
    }
    with_tools(&shell, "check -m p.yaml apps")
        .exits(1)
        .prints("Pod a/prod: denied")
        .prints("Pod b/prod: denied")
        .says("2 denied");
}

#[test]
fn a_kustomization_in_a_hidden_folder_does_not_stand_in_for_its_base() {
    let shell = Shell::with(&[
        ("p.txt", NO_LATEST),
        ("base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("base/a.yaml", &pod("a", "latest")),
        (".cache/kustomization.yaml", "resources: [../base]\nimages: [{name: app, newTag: '1'}]\n"),
    ]);
    with_tools(&shell, "check -m p.txt .")
        .exits(1)
        .prints("./base/a.yaml:8: Pod default/a: denied")
        .says("with 2 kustomize builds");
}

#[test]
fn an_excluded_base_is_left_out_whichever_folder_is_checked() {
    let shell = Shell::with(&[
        ("p.txt", NO_LATEST),
        (".plimsollignore", "vendor/\n"),
        ("vendor/db/kustomization.yaml", "resources: [db.yaml]\n"),
        ("vendor/db/db.yaml", &pod("db", "latest")),
        ("prod/kustomization.yaml", "resources: [../vendor/db, a.yaml]\n"),
        ("prod/a.yaml", &pod("a", "1")),
    ]);
    for folder in [".", "prod"] {
        with_tools(&shell, &format!("check -m p.txt {folder}"))
            .exits(0)
            .says("skipped 1 excluded path")
            .says("checked 1 object");
    }
    with_tools(&shell, "check -m p.txt vendor/db").exits(1).prints("Pod default/db: denied");
}
