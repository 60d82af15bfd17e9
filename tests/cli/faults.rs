//! Guests that misbehave, under the default limits.

use serde_json::json;

use crate::{
    shell::{Shell, pod},
    wat::{Guest, MISCHIEF},
};

fn shell(guest: Guest) -> Shell {
    let shell = Shell::with(&[
        ("m/module.yaml", "name: wild\nversion: 1.0.0\nkind: admission\nguest: guest.wasm\n"),
        ("pods.yaml", &format!("{}---\n{}", pod("a!", "1"), pod("next", "1"))),
    ]);
    shell.write("m/guest.wasm", guest.build());
    shell
}

#[test]
fn each_is_a_named_fault_and_the_next_object_is_checked() {
    let mut garbled = Guest::default();
    garbled.when_provoked = garbled.answer("garbage");
    let guests = MISCHIEF.map(|(instructions, label)| (Guest::provoked(instructions), label));
    for (guest, label) in guests.into_iter().chain([(garbled, "malformed")]) {
        let ran = shell(guest)
            .run("check -m m -o json pods.yaml")
            .exits(2)
            .says("on Pod default/a!, module `wild`");
        assert_eq!(ran.column("allowed"), json!([false, true]));
        let fault = &ran.column("faults")[0][0]["fault"];
        // On a busy machine the time runs out before the fuel.
        assert!(fault == label || (label == "fuel" && fault == "timeout"), "{label}: {fault}");
    }
}

#[test]
fn a_fault_that_a_cluster_would_ignore_still_fails_the_run() {
    let rule =
        json!({"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]});
    let description = json!({"routes": [{"failurePolicy": "Ignore", "rules": [rule]}]}).to_string();
    let guest = Guest { description: Some(description), ..Guest::provoked("unreachable") };
    let ran = shell(guest)
        .run("check -m m -o json pods.yaml --no-defaults")
        .exits(2)
        .says("a cluster would ignore this");
    assert_eq!(ran.column("allowed"), json!([true, true]));
}

#[test]
fn an_object_that_no_rule_matches_never_enters_the_guest() {
    let guest = Guest { description: Some("{}".into()), ..Guest::provoked("unreachable") };
    shell(guest)
        .run("check -m m pods.yaml --no-defaults")
        .exits(0)
        .says("2 allowed (2 matched by no rule)");
}

#[test]
fn a_fault_does_not_pass_for_an_expected_denial() {
    let shell = shell(Guest::provoked("unreachable"));
    shell.write("m/tests/objects/pod.yaml", pod("a!", "1"));
    shell.write(
        "m/tests/cases.yaml",
        "cases: [{name: c, object: objects/pod.yaml, expect: {allowed: false}}]",
    );
    shell.run("test m").exits(2).says("the module trapped").prints("FAILED");
}
