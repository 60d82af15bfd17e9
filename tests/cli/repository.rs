//! The paths and fingerprints with which GitHub places a finding and recognizes it later.

use serde_json::Value;

use crate::shell::{NO_LATEST, Ran, Shell, pod};

#[test]
fn paths_start_at_the_root_of_the_repository_wherever_check_runs() {
    let shell = Shell::with(&[
        ("repo/policy.yaml", NO_LATEST),
        ("repo/app/a.yaml", &pod("a", "latest")),
        ("repo/other/README", ""),
    ]);
    let check = |folder: &str, file: &str, format: &str, workspace: &str| {
        let policy = shell.path("repo/policy.yaml");
        let mut command =
            shell.command(&["check", "-m", policy.to_str().unwrap(), "-o", format, file]);
        command.current_dir(shell.path(folder)).env("GITHUB_WORKSPACE", shell.path(workspace));
        Ran::of(command.output().unwrap()).exits(1)
    };
    check("repo/app", "a.yaml", "github", "repo").prints("file=app/a.yaml,");

    shell.write("repo/.git/HEAD", "");
    let absolute = shell.path("repo/app/a.yaml");
    for (folder, file) in [
        ("repo", "./app"),
        ("repo/app", "a.yaml"),
        ("repo/other", "../app"),
        ("", "repo/app"),
        ("repo/app", absolute.to_str().unwrap()),
    ] {
        check(folder, file, "github", "").prints("file=app/a.yaml,");
        let result = check(folder, file, "sarif", "").json()["runs"][0]["results"][0].take();
        let uri = |key: &str| result[key][0]["physicalLocation"]["artifactLocation"]["uri"].clone();
        assert_eq!([uri("locations"), uri("relatedLocations")], ["app/a.yaml", "policy.yaml"]);
    }
    check("repo/app", "a.yaml", "short", "").prints("a.yaml:8:").never_shows("app/");
}

#[test]
fn each_alert_has_a_line_hash_of_its_own_that_outlives_edits_above_it() {
    let pods =
        [pod("a", "latest"), pod("a", "latest"), pod("b", "latest"), "[".into()].join("---\n");
    let shell = Shell::with(&[("policy.yaml", NO_LATEST)]);
    let hashes = |text: &str| -> Vec<String> {
        shell.write("a.yaml", text);
        let log = shell.run("check -m policy.yaml -o sarif a.yaml").exits(2).json();
        let hash = |it: &Value| {
            it["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap().into()
        };
        log["runs"][0]["results"].as_array().unwrap().iter().map(hash).collect()
    };
    let first = hashes(&pods);
    assert_eq!(std::collections::BTreeSet::from_iter(&first).len(), 4, "{first:?}");
    assert_eq!(hashes(&format!("{}---\n{pods}", pod("new", "1"))), first);
}
