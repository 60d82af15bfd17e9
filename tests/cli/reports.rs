//! `check`'s reports for people and for CI.

use quick_xml::events::Event;
use serde_json::json;

use crate::shell::{NO_LATEST, Shell, mutation, pod, policy};

/// Text that each report format would misread as its own markup.
const HOSTILE: &str = "<a>&amp; 100% ::error::x [b](c) \u{1b}[2J";

fn shell() -> Shell {
    let policy = NO_LATEST.replace("images must be pinned", &json!(HOSTILE).to_string());
    let pods = format!("{}---\n{}", pod("good", "1"), pod("bad", "latest"));
    Shell::with(&[("policy.yaml", &policy), ("a,b: c.yaml", &pods), ("broken.yaml", "kind: [")])
}

fn check(format: &str) -> crate::shell::Ran {
    shell()
        .pipe(&["check", "-m", "policy.yaml", "-o", format, "a,b: c.yaml", "broken.yaml"], b"")
        .exits(2)
}

#[test]
fn text_shows_the_field_and_the_rule_but_no_other_line_of_a_manifest() {
    let ran = check("text").prints("a,b: c.yaml:17: Pod default/bad: denied by no-latest");
    let ran = ran
        .prints("17 |     image: ...")
        .prints("this field")
        .prints("policy.yaml:13:19")
        .prints("this rule");
    ran.never_shows("app:latest").never_shows("\u{1b}");
    assert_eq!(check("short").stdout.lines().count(), 1);
}

#[test]
fn without_a_field_text_shows_the_lines_that_name_the_object() {
    let shell = Shell::with(&[("p.yaml", &policy("pods", "false")), ("a.yaml", &pod("a", "1"))]);
    let ran = shell.run("check -m p.yaml a.yaml").exits(1).prints("a.yaml:1: Pod default/a");
    ran.prints("4 |   name: a").prints("this object").never_shows("app:1");
}

#[test]
fn sarif_has_a_placed_result_for_each_violation_and_unreadable_file() {
    let run = &check("sarif").json()["runs"][0];
    let [broken, denied] = &run["results"].as_array().unwrap()[..] else { panic!("{run}") };
    assert_eq!(
        [&broken["ruleId"], &denied["ruleId"], &denied["level"]],
        ["plimsoll/input", "no-latest", "error"]
    );
    let place = &denied["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&json!("a%2Cb%3A%20c.yaml"), &json!(17))
    );
    assert!(denied["message"]["text"].as_str().unwrap().contains(r"\[b\](c)"), "{denied}");
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "no-latest");
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn junit_is_well_formed_and_counts_each_object() {
    let ran = check("junit")
        .prints(r#"<testsuites name="plimsoll check" tests="3" failures="1" errors="1">"#);
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(&ran.stdout), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                elements.push(String::from_utf8_lossy(tag.name().0).into_owned())
            }
            Event::Eof => break,
            _ => {}
        }
    }
    assert_eq!(
        elements.join(" "),
        "testsuites testsuite testcase testcase failure testsuite testcase error"
    );
}

#[test]
fn github_gets_one_command_for_each_finding() {
    let ran = check("github");
    let [broken, denied] = ran.stdout.lines().collect::<Vec<_>>()[..] else { panic!("{ran:?}") };
    assert!(broken.starts_with("::error file=broken.yaml,line="), "{broken}");
    assert!(
        denied.starts_with(
            "::error file=a%2Cb%3A c.yaml,line=17,col=5,title=no-latest::Pod default/bad: "
        ),
        "{denied}"
    );
    assert!(denied.contains("100%25"), "{denied}");
}

#[test]
fn a_module_that_does_not_load_still_leaves_a_failing_report() {
    let shell = shell();
    shell.edit("policy.yaml", "object.spec", "objet.spec");
    for (format, failure) in [
        ("json", "\"errors\""),
        ("sarif", "plimsoll/input"),
        ("junit", "errors=\"1\""),
        ("github", "::error"),
    ] {
        shell
            .run(&format!("check -m policy.yaml broken.yaml -o {format}"))
            .exits(2)
            .prints(failure)
            .prints("objet");
    }
}

#[test]
fn every_format_points_at_the_offending_field_even_after_a_mutation_moves_it() {
    let sidecar = "[JSONPatch{op: 'add', path: '/spec/containers/0', value: Object.spec.containers{name: 'proxy', image: 'p:1'}}]";
    let second = "  - name: other\n    image: app:1\n    stdn: true\n";
    let shell = Shell::with(&[
        ("m.yaml", &mutation("sidecar", sidecar)),
        (
            "a.yaml",
            &format!("{}---\n{}{second}", pod("a", "1"), pod("b\n  labels:\n    a: b c", "1")),
        ),
    ]);
    for (format, place) in [
        ("text", "22 |     stdn: true\n   |     ^^^^^^^^^^ this field"),
        ("short", "a.yaml:15: Pod default/b: denied by the API server: metadata.labels"),
        ("github", "file=a.yaml,line=22,col=5,title=unknown-field"),
        ("sarif", "\"startLine\": 22"),
        ("junit", "at a.yaml:22:5"),
    ] {
        shell.run(&format!("check -m m.yaml -o {format} a.yaml")).exits(1).prints(place);
    }
    let ran = shell.run("check -o json a.yaml").says("checked 2 objects: 1 allowed, 1 denied\n");
    assert_eq!(ran.column("line"), json!([1, 10]));
    assert_eq!(
        ran.column("violations")[1][0]["location"],
        json!({"file": "a.yaml", "line": 22, "column": 5})
    );
}

#[test]
fn a_snippet_of_a_field_shows_no_text_that_may_be_secret() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\npin: 482913\n";
    let minified = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "t"}, "stringData": {"a": "hunter2"}, "tpye": "hunter3"});
    let text = format!("{secret}---\n{minified}\n---\n{}    pasword: hunter4\n", pod("a", "1"));
    let ran = Shell::with(&[("a.yaml", &text)]).run("check a.yaml").exits(1);
    ran.prints("4 | pin: ...")
        .prints("tpye: ...")
        .prints("pasword: ...")
        .never_shows("hunter")
        .never_shows("482913");
}
