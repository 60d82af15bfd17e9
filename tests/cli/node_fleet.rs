//! `node check`: the pools of folders and of files with several, in one report.

use serde_json::json;

use crate::shell::{Shell, pod, repository};

const TOKEN: &str = "abcdef.0123456789abcdef";

/// A template of twelve lines, whose one flag is on line 11.
fn template(name: &str, flag: &str) -> String {
    format!(
        "apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {{name: {name}}}
spec:
  template:
    spec:
      joinConfiguration:
        discovery: {{tlsBootstrapToken: {TOKEN}}}
        nodeRegistration:
          kubeletExtraArgs:
            {flag}
---
"
    )
}

fn deployment(template: &str, version: &str) -> String {
    let reference = json!({"kind": "KubeadmConfigTemplate", "name": template});
    let spec =
        json!({"template": {"spec": {"version": version, "bootstrap": {"configRef": reference}}}});
    format!(
        "apiVersion: cluster.x-k8s.io/v1beta1\nkind: MachineDeployment\nmetadata: {{name: {template}-nodes}}\nspec: {spec}\n---\n"
    )
}

/// At 1.30, `fine` works, `old` has a flag that 1.31 removes, and `broken` is refused.
fn fleet() -> Shell {
    let templates = template("fine", "max-pods: '30'")
        + &template("old", "keep-terminated-pod-volumes: 'false'")
        + &template("broken", "max-pods: many");
    let deployments = ["fine", "old", "broken"].map(|name| deployment(name, "v1.30.2")).concat();
    Shell::with(&[
        ("fleet/pools.yaml", &templates),
        ("fleet/machines/all.yaml", &deployments),
        ("fleet/app.yaml", &pod("app", "1")),
        ("fleet/package.json", r#"{"name": "site", "version": "1.0.0"}"#),
    ])
}

#[test]
fn says_for_each_pool_what_an_upgrade_breaks_and_what_is_broken_already() {
    let shell = fleet();
    let ran = shell.run("node check fleet --to-version 1.34").exits(1);
    let ran = ran
        .prints("fleet/pools.yaml:1: KubeadmConfigTemplate fine (1.30.2): ready\n")
        .prints("fleet/pools.yaml:13: KubeadmConfigTemplate old (1.30.2): needs changes\n")
        .prints("  fleet/pools.yaml:23:13: needs a change at 1.34: removed flag `--keep-terminated")
        .prints("  fleet/pools.yaml:35:13: refused already at 1.30.2: ")
        .says("skipped 2 files with no node configuration")
        .says("checked 3 pools for 1.34: 1 ready, 1 needs changes, 1 refused");
    assert_eq!(shell.run("node diff fleet --to-version 1.34"), ran);

    let now = shell.run("node check fleet -o json").exits(1);
    assert_eq!(now.column("verdict"), json!(["ready", "ready", "refused"]));
    assert_eq!(now.json()["results"][0]["versionFrom"]["file"], "fleet/machines/all.yaml");
    assert_eq!(shell.run("node normalize --check fleet -o json"), now);
    shell.run("node normalize fleet").exits(2).says("add `--check`");
}

#[test]
fn every_format_names_the_pool_and_none_shows_a_secret() {
    let shell = fleet();
    for (format, expected) in [
        ("short", "fleet/pools.yaml:23:13: KubeadmConfigTemplate old: needs a change at 1.34"),
        ("json", r#""stage": "upgrade""#),
        ("sarif", r#""fullyQualifiedName": "KubeadmConfigTemplate old""#),
        ("junit", r#"<testsuites name="plimsoll node check" tests="3" failures="2""#),
        ("github", "::error file=fleet/pools.yaml,line=23,col=13,title=node/removed-flag::"),
    ] {
        let ran = shell.run(&format!("node check fleet --to-version 1.34 -o {format}"));
        ran.exits(1).prints(expected).never_shows(TOKEN);
    }
    let ran = shell.run("node check fleet --to-version next -o sarif").exits(2);
    let ran = ran.says("`next` is not a Kubernetes version");
    assert_eq!(ran.json()["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn an_unreadable_file_fails_the_run_and_hides_no_other() {
    let shell = Shell::with(&[
        ("nodes/cut.yaml", "kind: KubeletConfiguration\nmaxPods: [\n"),
        ("nodes/gpu.flags", "--max-pods=30\n"),
        ("other/app.yaml", &pod("app", "1")),
    ]);
    let ran = shell.run("node check nodes -k 1.34").exits(2);
    ran.prints("KubeletFlags gpu (1.34): ready").says("--> nodes/cut.yaml:");
    shell.run("node check nodes -k 1.34 --exclude cut.yaml").exits(0).says("1 excluded path");
    shell.write("nodes/.plimsollignore", "cut.yaml\n");
    shell.run("node check nodes nodes/gpu.flags -k 1.34").exits(0).says("checked 1 pool:");
    shell.run("node check other -k 1.34").exits(2).says("found no node configuration");
    shell.run("node check nodes other/app.yaml -k 1.34").exits(2).says("has no node configuration");
}

#[test]
fn a_pool_is_checked_at_each_version_of_its_nearest_users() {
    let pool = template("a", "keep-terminated-pod-volumes: 'false'");
    let shell = Shell::with(&[
        ("east/pool.yaml", &pool),
        ("east/machines.yaml", &(deployment("a", "v1.30.2") + &deployment("a", "v1.31.0"))),
        ("west/pool.yaml", &pool),
        ("west/machines.yaml", &(deployment("a", "${V:=v1.29.1}") + &deployment("b", "v1.33.0"))),
    ]);
    let ran = shell.run("node check . -o json").exits(1).says("`b-nodes` are not checked");
    let ran = ran.says("1 configuration not found");
    assert_eq!(ran.column("kubernetesVersion"), json!(["1.30.2", "1.31.0", "1.29.1"]));
    assert_eq!(ran.column("verdict"), json!(["ready", "needs-changes", "ready"]));
}

#[test]
fn a_placeholder_for_a_version_needs_one_from_the_command_line() {
    let text = template("a", "max-pods: '30'") + &deployment("a", "${KUBERNETES_VERSION}");
    let shell = Shell::with(&[("a.yaml", &text)]);
    let ran = shell.run("node check a.yaml").exits(2).prints("not checked");
    ran.says("the pool `a` has `${KUBERNETES_VERSION}` for its Kubernetes version");
    shell.run("node check a.yaml --to-version 1.34").exits(0).prints("(version unknown): ready");
}

#[test]
fn renders_one_pool_of_several_unless_the_module_cannot_choose() {
    let (shell, render) = (fleet(), "node render fleet/pools.yaml -k 1.30 --format kubelet-flags");
    assert_eq!(shell.run(&format!("{render} --pool fine")).exits(0).stdout, "--max-pods=30\n");
    shell.run(&format!("{render} --pool fin")).exits(2).says("did you mean `fine`?");
    let old = repository("tests/frozen/1.0.0/node.wasm");
    shell.run(&format!("{render} --pool fine -m {old}")).exits(2).says("cannot tell pools apart");
}
