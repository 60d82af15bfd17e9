//! The project file, the baseline, and objects that the operator exempts.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::{
    integrations::ran,
    repositories::{gitops::deployed, kustomize::with_tools},
    shell::{NO_LATEST, Ran, Shell, pod, policy},
};

const KNOWN: &str = "check -m builtin:pod-security --baseline known.yaml";

fn run_in(shell: &Shell, folder: &str, arguments: &str) -> Ran {
    ran(shell.command(&arguments.split(' ').collect::<Vec<_>>()).current_dir(shell.path(folder)))
}

/// A Pod whose containers are privileged, and have one unknown field each.
fn privileged(name: &str, containers: &[&str]) -> String {
    let container = |name| {
        format!(
            "  - {{name: {name}, image: a, stdn: true, securityContext: {{privileged: true}}}}\n"
        )
    };
    let containers: String = containers.iter().map(container).collect();
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers:\n{containers}"
    )
}

fn baseline(shell: &Shell) -> String {
    String::from_utf8(shell.read("known.yaml")).unwrap()
}

#[test]
fn a_bare_check_takes_its_flags_from_the_project_file_in_any_subfolder() {
    let project = "version: 1\ncheck:\n  paths: [deploy]\n  module: rules/policy.yaml\n  namespace: shop\n  output: short\n  show-skipped: true\n  exclude: [/deploy/old]\n";
    let shell = Shell::with(&[
        (".plimsoll.yaml", project),
        ("rules/policy.yaml", NO_LATEST),
        ("deploy/a.yaml", &pod("a", "latest")),
        ("deploy/old/b.yaml", &pod("b", "latest")),
        ("other/c.yaml", &pod("c", "1")),
        ("clone/.git/HEAD", ""),
    ]);
    shell
        .run("check")
        .exits(1)
        .prints(": Pod shop/a: denied")
        .says("deploy/old: skipped")
        .says("1 denied");
    run_in(&shell, "other", "check")
        .exits(1)
        .prints("../deploy/a.yaml:")
        .says("`../.plimsoll.yaml`")
        .says("1 denied");
    run_in(&shell, "other", "check -- .").exits(0);
    assert_eq!(shell.run("check -n web -o json").column("namespace"), json!(["web"]));
    shell.run("check -m builtin:pod-security").exits(0);
    shell.run("check --exclude a.yaml deploy other").exits(0).says("2 excluded paths");
    shell.run("check --no-project deploy").exits(0).says("2 allowed");
    run_in(&shell, "clone", "check").exits(2).says("there is no PATH");
    run_in(&shell, "clone", "check --project ../.plimsoll.yaml").exits(1).says("1 denied");
}

#[test]
fn settings_in_a_folder_that_anyone_can_write_to_do_not_apply_below_it() {
    let shell = Shell::with(&[
        ("tmp/.plimsoll.yaml", "version: 1\ncheck: {no-defaults: true}\n"),
        ("tmp/.plimsollignore", "b.yaml\n"),
        ("tmp/mine/a.yaml", &pod("a", "1")),
        ("tmp/mine/b.yaml", &pod("B", "1")),
    ]);
    run_in(&shell, "tmp/mine", "check .").exits(0).says("checked 1 object");
    fs::set_permissions(shell.path("tmp"), PermissionsExt::from_mode(0o1777)).unwrap();
    run_in(&shell, "tmp/mine", "check .").exits(1).prints("metadata.name: Invalid value");
}

#[test]
fn a_mistake_in_the_project_file_is_placed_and_leaves_a_failing_report() {
    for (key, cause) in [
        ("modules: [a]", "did you mean `module`?"),
        ("live: true", "connects to a cluster"),
        ("kubeconfig: a", "connects to a cluster"),
        ("registry-mirror: a=b", "which hosts to trust"),
        ("fetch-remote-bases: true", "which hosts to trust"),
        ("update-baseline: true", "rewrites a file"),
        ("baseline: ../a.yaml", "must be in the project's folder"),
        ("paths: ['-']", "standard input"),
        ("output: xml", "possible values: text"),
        ("namespace: 1.30", "put it in quotes"),
        ("set: {a: b}", "KEY=VALUE"),
        ("plain: maybe", "`true` or `false`"),
    ] {
        let shell = Shell::with(&[(".plimsoll.yaml", &format!("version: 1\ncheck:\n  {key}\n"))]);
        let ran = shell.run("check -o json").exits(2).says(cause);
        assert_eq!(ran.json()["errors"][0]["position"]["line"], 3, "{key}");
    }
    for (text, cause) in
        [("version: 2\nnew: a", "upgrade Plimsoll"), ("check: {}", "add `version: 1`")]
    {
        Shell::with(&[(".plimsoll.yaml", text)]).run("check").exits(2).says(cause);
    }
}

#[test]
fn only_new_denials_fail_whatever_moves() {
    let shell = Shell::with(&[("app/a.yaml", &privileged("a", &["web", "agent"]))]);
    shell.run(&format!("{KNOWN} app")).exits(2).says("`--update-baseline` writes it");
    shell.run(&format!("{KNOWN} --update-baseline app")).exits(0).says("3 added");
    let written = baseline(&shell);

    let moved = format!("{}{}", pod("good", "1"), privileged("a", &["agent", "web"]));
    shell.write("app/a.yaml", &moved);
    let elsewhere = "check -m builtin:pod-security --baseline ../known.yaml .";
    let ran = run_in(&shell, "app", elsewhere).exits(0).says("1 denied (1 in the baseline)");
    assert_eq!(ran.never_shows("no longer").stdout, "");
    let result = shell.run(&format!("{KNOWN} -o json app")).exits(0).json()["results"][1].take();
    assert_eq!(
        json!([result["allowed"], result["tolerated"], result["violations"][0]["baselined"]]),
        json!([false, "baseline", true])
    );
    shell.run(&format!("{KNOWN} -o junit app")).exits(0).prints("failures=\"0\"");
    assert_eq!(shell.run(&format!("{KNOWN} -o sarif app")).json()["runs"][0]["results"], json!([]));

    // Another container breaks the same rules, and so does a copy of the object.
    shell.write("app/a.yaml", privileged("a", &["web", "agent", "new"]));
    let ran = shell.run(&format!("{KNOWN} -o short app")).exits(1).prints("container `new`");
    assert_eq!(ran.prints("containers[2].stdn").stdout.lines().count(), 2);
    shell.write("app/a.yaml", privileged("a", &["web", "agent"]).repeat(2));
    shell.run(&format!("{KNOWN} app")).exits(1).says("2 denied (1 in the baseline)");

    std::fs::remove_file(shell.path("app/a.yaml")).unwrap();
    shell.write("app/renamed.yaml", privileged("a", &["web"]));
    shell.run(&format!("{KNOWN} app")).exits(0).says("lists 1 denial that no longer");
    assert_eq!(baseline(&shell), written);
}

#[test]
fn a_module_without_a_name_is_the_same_from_every_folder() {
    let shell = Shell::with(&[("rules/p.yaml", NO_LATEST), ("app/a.yaml", &pod("a", "latest"))]);
    shell.run("check -m rules/ --baseline known.yaml --update-baseline app").exits(0);
    run_in(&shell, "rules", "check -m . --baseline ../known.yaml ../app").exits(0);
    shell.write("app/a.yaml", pod("a", "1"));
    run_in(&shell, "app", "check -m ../rules --baseline ../known.yaml .").says("no longer applies");
}

#[test]
fn an_entry_is_stale_only_if_the_run_covered_it() {
    let shell = Shell::with(&[
        ("a/a.yaml", &privileged("a", &["web"])),
        ("b/b.yaml", &privileged("b", &["web"])),
    ]);
    shell.run(&format!("{KNOWN} --update-baseline a b")).exits(0).says("wrote 4 denials");
    let written = baseline(&shell);
    shell.write("a/a.yaml", pod("a", "1"));
    shell.write("b/c.yaml", pod("c", "1"));
    for others in ["b", "--exclude a ."] {
        shell.run(&format!("{KNOWN} --prune-baseline {others}")).exits(0).says("0 removed");
    }
    shell.run("check --baseline known.yaml a").exits(0).says("lists 1 denial that");
    let ran =
        shell.run(&format!("{KNOWN} -o json .")).exits(0).says("`privileged` on Pod default/a");
    assert_eq!(ran.json()["staleBaseline"][1]["position"]["line"], 6);

    shell.write("a/a.yaml", "apiVersion: v1\nkind: [");
    shell.run(&format!("{KNOWN} --update-baseline .")).exits(2).says("0 removed");
    assert_eq!(baseline(&shell), written);

    shell.write("a/a.yaml", privileged("new", &["web"]));
    shell.run(&format!("{KNOWN} --prune-baseline .")).exits(1).says("0 added, 2 removed");
    assert!(!baseline(&shell).contains("a/a.yaml"));
}

#[test]
fn each_overlay_has_its_own_entries() {
    let overlay = "resources: [../base]\n";
    let shell = Shell::with(&[
        ("base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("base/a.yaml", &privileged("a", &["web"])),
        ("dev/kustomization.yaml", overlay),
    ]);
    with_tools(&shell, &format!("{KNOWN} --update-baseline .")).exits(0).says("2 added");
    shell.write("prod/kustomization.yaml", overlay);
    with_tools(&shell, &format!("{KNOWN} .")).exits(1).says("2 denied (1 in the baseline)");
    with_tools(&shell, &format!("{KNOWN} prod")).exits(1).never_shows("no longer");
    with_tools(&shell, &format!("{KNOWN} dev")).exits(0);
    shell.run(&format!("{KNOWN} .")).never_shows("no longer").says("that was not built here");
}

#[test]
fn an_entry_outlives_a_run_that_does_not_see_what_deploys_it() {
    let shell = deployed("targetNamespace: shop");
    let check = |rest| with_tools(&shell, &format!("check -m p.txt --baseline known.yaml {rest}"));
    check("--update-baseline .").exits(0).says("1 added");
    check("--prune-baseline apps").says("0 removed");
    check(".").exits(0).says("1 in the baseline");
    shell.edit("cluster/web.yaml", "shop", "other");
    check("--prune-baseline .").exits(1).says("1 removed");
}

#[test]
fn a_generated_object_stays_known_when_its_hash_changes() {
    let shell = Shell::with(&[
        ("p.txt", &policy("configmaps", "has(object.metadata.labels)")),
        ("kustomization.yaml", "configMapGenerator: [{name: c, literals: [a=1]}]\n"),
    ]);
    with_tools(&shell, "check -m p.txt --baseline known.yaml --update-baseline .").says("1 added");
    shell.edit("kustomization.yaml", "a=1", "a=2");
    with_tools(&shell, "check -m p.txt --baseline known.yaml .").exits(0).says("1 in the baseline");
}

#[test]
fn a_known_refusal_of_a_plugin_hides_no_new_denial() {
    let class =
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}";
    let refused = pod("a", "1") + "  priorityClassName: high\n  priority: 1\n";
    let shell = Shell::with(&[("p.txt", NO_LATEST), ("class.yaml", class), ("a.yaml", &refused)]);
    shell.run("check -m p.txt --baseline known.yaml --update-baseline .").exits(0).says("1 added");
    shell.edit("a.yaml", "app:1", "app:latest");
    shell.run("check -m p.txt --baseline known.yaml .").exits(1).prints("denied by no-latest");
}

#[test]
fn a_baseline_keeps_any_text_but_no_secret_and_replaces_no_other_file() {
    let rule = NO_LATEST.replace("pods, pods/ephemeralcontainers", "secrets").replace(
        "object.spec.containers.all(c, !c.image.endsWith(':latest'))",
        r#""false"
      messageExpression: |
        "it's \"\\ \u0001 \u2028 #{ " + object.data.key"#,
    );
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {key: aHVudGVyMg==}\n";
    let shell = Shell::with(&[("p.yaml", &rule), ("other.yaml", "a: b\n")]);
    let check = |more: &[&str]| {
        shell.pipe(&[&["check", "-m", "p.yaml", "-"], more].concat(), secret.as_bytes())
    };
    check(&["--baseline=known.yaml", "--update-baseline"]).exits(0);
    assert!(baseline(&shell).contains("it's") && !baseline(&shell).contains("aHVudGVyMg"));
    check(&["--baseline=known.yaml"]).exits(0).says("1 in the baseline");
    check(&["--baseline=other.yaml", "--update-baseline"]).exits(2).says("is not a baseline");
    assert_eq!(shell.read("other.yaml"), b"a: b\n");
    shell.edit("known.yaml", "version: 1", "version: 2");
    check(&["--baseline=known.yaml"]).exits(2).says("upgrade Plimsoll");
}

#[test]
fn an_exempt_object_can_pass_unless_the_api_server_refuses_it() {
    let shell = Shell::with(&[("p.yaml", NO_LATEST), ("a.yaml", &pod("a", "latest"))]);
    shell.run("check -m p.yaml -n kube-system a.yaml").exits(1);
    shell.run("check -m p.yaml --pass-exempt a.yaml").exits(1);
    let exempt = "check -m p.yaml -n kube-system --pass-exempt a.yaml";
    shell
        .run(exempt)
        .exits(0)
        .prints("would be denied (exempt) by no-latest")
        .says("1 passed as exempt");
    assert_eq!(shell.run(&format!("{exempt} -o json")).column("tolerated"), json!(["exempt"]));
    shell.edit("a.yaml", "image:", "stdn: true\n    image:");
    shell.run(exempt).exits(1).prints("denied by the API server");
}
