use serde_json::json;

use crate::{assert_has, common::create, diagnostics, pod, try_load, verdict};

const MAIN: (&str, &str) = ("main.rego", "package main\ndeny contains \"main\"");
const OTHER: (&str, &str) = ("other.rego", "package k8s.pods\nwarn_x contains \"other\"");

#[test]
fn only_main_runs_unless_the_settings_name_other_packages() {
    for (namespaces, expected) in [
        (json!(null), &["deny main"][..]),
        (json!(["k8s.pods"]), &["warn other"]),
        (json!(["*"]), &["warn other", "deny main"]),
    ] {
        let (module, _) =
            try_load(&[MAIN, OTHER], json!({"conftest": {"namespaces": namespaces}})).unwrap();
        assert_eq!(verdict(&module, &create(&pod()), &[]), expected);
    }
    assert_has(
        &diagnostics(&[MAIN, OTHER]),
        "other.rego:2:1: package `k8s.pods` is skipped: like conftest, Plimsoll runs only `main`",
    );
    let errors = try_load(&[MAIN], json!({"conftest": {"namespaces": ["mian"]}})).unwrap_err();
    assert_has(&errors[0].to_string(), "there is no package `mian`");
}

#[test]
fn data_comes_from_the_source_and_the_settings_and_its_absence_is_reported() {
    let rule = (
        "a.rego",
        "package main\ndeny contains concat(\" \", [data.words.a, data.words.b, time.format(time.now_ns())])",
    );
    let (module, _) = try_load(
        &[rule, ("data/x.yaml", "words: {a: one}")],
        json!({"conftest": {"data": {"words": {"b": "two"}}}}),
    )
    .unwrap();
    assert_eq!(verdict(&module, &create(&pod()), &[]), ["deny one two 2030-01-01T00:00:00Z"]);
    assert_has(
        &diagnostics(&[rule]),
        "`data.words` is not defined (put the file that conftest gets with `--data` in the source",
    );
}

#[test]
fn a_number_finds_the_key_that_spells_it_in_the_data() {
    let rule = ("a.rego", "package main\ndeny contains data.ports[79 + 1]");
    let (module, _) = try_load(&[rule, ("data/x.yaml", "ports: {80: http}")], json!({})).unwrap();
    assert_eq!(verdict(&module, &create(&pod()), &[]), ["deny http"]);
}

#[test]
fn what_conftest_would_fail_on_is_never_allowed() {
    let (module, _) =
        try_load(&[("a.rego", "package main\nwarn contains {\"text\": 1}")], json!({})).unwrap();
    assert_eq!(
        verdict(&module, &create(&pod()), &[]),
        ["deny a result of `warn` has no `msg` that is a string"]
    );
    for (rules, expected) in [
        ("deny contains msg if input.kind", "a.rego:2:15: variable `msg` is unsafe"),
        ("deny contains \"x\" if {\n  input.kind ==\n}", "a.rego:4:1: "),
        (
            "deny contains \"x\" if http.send({})",
            "package `main` cannot run: it calls `http.send` (a module is sealed",
        ),
        ("deny contains 1 if not input.spec[key]", "a.rego:2:35: variable `key` is unsafe: `not`"),
        ("deny contains 1 if { some y; y > 1 }", "variable `y` is unsafe"),
        ("deny\u{a0}contains 1", "a.rego:2:5: invalid character U+00A0 (retype it"),
        ("allow := true", "it has no rule that denies or warns"),
    ] {
        let files = [("a.rego", &*format!("package main\n{rules}"))];
        assert!(try_load(&files, json!({})).is_err());
        assert_has(&diagnostics(&files), expected);
    }
}

#[test]
fn the_settings_narrow_the_webhook() {
    let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]});
    let (module, description) =
        try_load(&[MAIN], json!({"conftest": {"resourceRules": [rule]}})).unwrap();
    assert_eq!(description.routes[0].rules[0].resources, ["deployments"]);
    assert_eq!(verdict(&module, &create(&pod()), &[]), [""; 0]);
}
