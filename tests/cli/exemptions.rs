//! Exemptions by name, and their expiry.

use jiff::{SignedDuration, Timestamp};
use plimsoll_harness::{Server, await_value, http};
use serde_json::{Value, json};

use crate::shell::{NO_LATEST, Shell, pod};

fn settings(expires: &str) -> String {
    format!(
        "exemptions:\n- {{policy: no-*, kinds: [Pod], names: [legacy-*], expires: {expires}}}\n"
    )
}

fn shell(expires: &str) -> Shell {
    let pods = [pod("legacy-1", "latest"), pod("web", "1")].join("---\n");
    Shell::with(&[
        ("m/policy.yaml", NO_LATEST),
        ("m/values.yaml", &settings(expires)),
        ("pods.yaml", &pods),
    ])
}

#[test]
fn check_says_when_an_exemption_has_expired() {
    let shell = shell("2030-01-31");
    let check = |flags: &str| shell.run(&format!("check -m m pods.yaml{flags}"));
    check(" --now 2030-01-30T23:59:59Z").exits(0).never_shows("expired");
    let ran =
        check(" --now 2030-01-31").exits(1).says("an exemption from `no-*` expired on 2030-01-31");
    ran.prints("the exemption from policy `no-latest` expired on 2030-01-31");
    check(" --now tomorrow").exits(2).says("write a date such as `2030-01-31`");

    shell.write("m/values.yaml", settings("2020-01-31"));
    check("").exits(1);
    shell.write("pods.yaml", pod("web", "1"));
    check("").exits(0).says("an exemption from `no-*` expired on 2020-01-31");
}

#[test]
fn a_case_can_fix_the_time() {
    let shell = shell("2020-01-31");
    shell.write("m/tests/pod.yaml", pod("legacy-1", "latest"));
    let cases = "cases:
- {name: before, object: pod.yaml, now: 2020-01-30, expect: {allowed: true}}
- {name: at present, object: pod.yaml, expect: {allowed: false}}";
    shell.write("m/tests/cases.yaml", cases);
    shell.run("test m").exits(0);
    shell.edit("m/tests/cases.yaml", "2020-01-30", "soon");
    shell.run("test m").exits(2).says("`now` is not a time");
}

#[test]
fn it_ends_in_a_running_server_and_both_decisions_replay_the_same() {
    let shell = shell("2020-01-31");
    // Compile the guest first, so that the server starts well before the expiry.
    shell.run("check -m m pods.yaml").exits(1);
    let expires = Timestamp::now() + SignedDuration::from_secs(6);
    shell.write("m/values.yaml", settings(&format!("{expires:.0}")));
    let server = Server::serve(shell.command(&[]), &["-m", "m", "--decision-log", "log"]);
    let object = json!({"metadata": {"name": "legacy-1"}, "spec": {"containers": [{"image": "app:latest"}]}});
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "CREATE", "name": "legacy-1", "namespace": "shop", "object": object,
        "kind": {"version": "v1", "kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"},
    }});
    let ask = || -> Value {
        let reply = http::send(server.address, None, "POST", "/validate", review.to_string());
        reply.unwrap().success()["response"].take()
    };
    assert_eq!(ask()["allowed"], true);
    let denial = await_value("the expiry", ask, |response| response["allowed"] == false);
    assert!(Timestamp::now().as_second() >= expires.as_second());
    assert!(denial["warnings"][0].as_str().unwrap().contains("expired on"), "{denial}");
    server.stop();

    shell.run("replay -m m log").exits(0);
    // A version that adds an expiry is asked at the time of each decision, not at present.
    let mut log = String::new();
    for line in String::from_utf8(shell.read("log")).unwrap().lines().take(1) {
        let mut record: Value = serde_json::from_str(line).unwrap();
        (record["facts"], record["time"]) = (json!([]), "2020-01-30T00:00:00Z".into());
        log = record.to_string();
    }
    shell.write("older", log + "\n");
    for (expires, code) in [("2020-01-31", 0), ("2020-01-30", 1)] {
        shell.write("m/values.yaml", settings(expires));
        shell.run("replay -m m older").exits(code);
    }
}

#[test]
fn a_blank_expiry_or_list_of_names_is_an_error() {
    for (key, problem) in
        [("expires", "is not a date or a time"), ("names", "does not say what is exempt")]
    {
        let settings =
            format!("exemptions:\n- policy: no-latest\n  namespaces: [default]\n  {key}:\n");
        let shell = Shell::with(&[
            ("p.yaml", NO_LATEST),
            ("s.yaml", &settings),
            ("pod.yaml", &pod("a", "latest")),
        ]);
        shell.run("check -m p.yaml -f s.yaml pod.yaml").exits(2).says(problem);
    }
}
