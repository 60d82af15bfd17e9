//! `check`'s reports for people and for CI.

use quick_xml::events::Event;
use serde_json::json;

use crate::shell::{NO_LATEST, Shell, pod};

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
fn text_shows_the_object_and_the_rule_but_no_other_line_of_a_manifest() {
    let ran = check("text").prints("a,b: c.yaml:10: Pod default/bad: denied by no-latest");
    let ran = ran
        .prints("13 |   name: bad")
        .prints("this object")
        .prints("policy.yaml:13:19")
        .prints("this rule");
    ran.never_shows("app:latest").never_shows("\u{1b}");
    assert_eq!(check("short").stdout.lines().count(), 1);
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
        (&json!("a%2Cb%3A%20c.yaml"), &json!(10))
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
        denied
            .starts_with("::error file=a%2Cb%3A c.yaml,line=10,title=no-latest::Pod default/bad: "),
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
