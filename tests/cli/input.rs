//! Manifests in the encodings and layouts that editors save.

use serde_json::{Value, json};

use crate::shell::{NO_LATEST, Ran, Shell, pod};

fn check(input: impl AsRef<[u8]>) -> Ran {
    let shell = Shell::with(&[("policy.yaml", NO_LATEST)]);
    shell.pipe(&["check", "-m", "policy.yaml", "-o", "json", "-"], input.as_ref())
}

fn as_json(name: &str, tag: &str) -> Value {
    plimsoll_yaml::read_one(pod(name, tag).as_bytes()).unwrap().unwrap().value
}

#[test]
fn an_encoding_changes_neither_verdict_nor_line() {
    let clean = format!("{}---\n{}", pod("a # é", "1"), pod("b", "latest"));
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let expected = check(&clean).exits(1);
    for saved in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(check(saved), expected);
    }
}

#[test]
fn every_way_to_hold_several_objects_is_read() {
    let (a, b) = (as_json("a", "1"), as_json("b", "latest"));
    let untyped = |pod: &Value| json!({"metadata": pod["metadata"], "spec": pod["spec"]});
    let helm = format!(
        "---\n# Source: c/templates/off.yaml\n---\n# Source: c/templates/a.yaml\n{}---\n\n---\n{}...\n",
        pod("a", "1"),
        pod("b", "latest")
    );
    let anchors = "apiVersion: v1\nkind: List\nitems:\n\
        - &pod {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1'}]}}\n\
        - {<<: *pod, metadata: {name: b}, spec: {containers: [{name: a, image: 'a:latest'}]}}\n";
    for input in [
        helm,
        anchors.into(),
        format!("{a}\n{b}"),
        format!("{:#}", json!([a, b])),
        format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": [a, b]})),
        json!({"apiVersion": "v1", "kind": "PodList", "items": [untyped(&a), untyped(&b)]})
            .to_string(),
    ] {
        assert_eq!(check(&input).exits(1).column("allowed"), json!([true, false]), "{input}");
    }
    assert_eq!(check(anchors).column("line"), json!([4, 5]));
}

#[test]
fn a_key_with_nothing_after_it_is_absent_as_in_a_cluster() {
    let rule =
        "!has(object.spec.containers[0].securityContext) && object.metadata.labels.tier == ''";
    let policy = NO_LATEST.replace(
        "object.spec.containers.all(c, !c.image.endsWith(':latest'))",
        &json!(rule).to_string(),
    );
    let pod = pod("a\n  labels:\n    tier:", "1") + "    securityContext:\n";
    Shell::with(&[("p.yaml", &policy), ("pod.yaml", &pod)])
        .run("check -m p.yaml pod.yaml")
        .exits(0);
}

#[test]
fn a_folder_may_hold_other_files() {
    let shell = Shell::with(&[
        ("policy.yaml", NO_LATEST),
        ("app/b.YML", &pod("b", "1")),
        ("app/a/deep.json", &as_json("a", "1").to_string()),
        ("app/README.md", "# {"),
        ("app/Chart.yaml", "apiVersion: v2\nname: app\n"),
        ("app/values.yaml", "replicas: 1\n"),
        (
            "app/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
        ),
        ("app/empty.yaml", ""),
        ("app/.github/broken.yaml", "{"),
    ]);
    std::os::unix::fs::symlink("..", shell.path("app/a/up")).unwrap();
    let ran = shell
        .run("check -m policy.yaml -o json app")
        .exits(0)
        .says("skipped 1 unused kustomization, 2 chart or values files");
    assert_eq!(ran.column("file"), json!(["app/a/deep.json", "app/b.YML"]));
    shell.run("check -m policy.yaml app/values.yaml").exits(2).says("not a Kubernetes object");
}

#[test]
fn a_broken_document_is_placed_and_the_rest_are_still_checked() {
    let bomb: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)))
        .collect();
    for (document, line, cause) in [
        ("kind: Pod\nkind: Pod\n".to_owned(), Some(3), "`kind`"),
        ("a: b\n c: d\n".into(), Some(3), ""),
        (format!("a: {}{}\n", "[".repeat(101), "]".repeat(101)), Some(2), "100"),
        (format!("a0: &a0 x\n{bomb}"), None, "alias"),
        ("kind: Pod\nmetadata: {name: a}\n".into(), Some(2), "`apiVersion` is missing"),
        (pod("a\n  labels: {v: 1.0}", "1"), Some(6), "the label `v` must be a string"),
        (pod("404", "1"), Some(5), "`metadata.name` must be a string"),
        (pod("a", "1").replace("Pod", "pod"), Some(2), "no kind `pod`; did you mean `Pod`?"),
        (
            pod("a", "1").replace("Pod", "Job"),
            Some(2),
            "`Job` is in the group `batch`, not in the core",
        ),
        (pod("a", "1").replace("Pod", "' Pod'"), Some(2), "` Pod` cannot be a kind"),
        ("just words\n".into(), Some(2), "not a Kubernetes object"),
        (
            "apiVersion: admission.k8s.io/v1\nkind: AdmissionReview\n".into(),
            Some(2),
            "no `request.operation`",
        ),
    ] {
        let ran =
            check(format!("---\n{document}---\n{}", pod("next", "latest"))).exits(2).says(cause);
        assert_eq!(ran.column("name"), json!(["next"]), "{document}");
        let position = &ran.json()["errors"][0]["position"];
        assert_eq!(position["file"], "<stdin>");
        assert!(line.is_none_or(|line| position["line"] == line), "{document}: {position}");
    }
}

#[test]
fn a_misspelt_kind_among_the_facts_is_not_ignored() {
    let facts = "apiVersion: v1\nkind: Limitrange\nmetadata: {name: a}\n";
    Shell::with(&[("policy.yaml", NO_LATEST), ("facts.yaml", facts), ("a.yaml", &pod("a", "1"))])
        .run("check -m policy.yaml --facts facts.yaml a.yaml")
        .exits(2)
        .says("did you mean `LimitRange`?");
}

#[test]
fn an_unreadable_file_does_not_hide_the_others() {
    let shell = Shell::with(&[("policy.yaml", NO_LATEST), ("a.yaml", &pod("a", "latest"))]);
    let huge = std::fs::File::create(shell.path("huge.yaml")).unwrap();
    huge.set_len(plimsoll_yaml::MAX_INPUT_BYTES as u64 + 1).unwrap();
    let ran = shell.run("check -m policy.yaml gone.yaml huge.yaml a.yaml").exits(2);
    ran.says("cannot read `gone.yaml`")
        .says("64 MiB")
        .says("--> huge.yaml")
        .prints("a.yaml:8: Pod default/a: denied");
}

#[test]
fn the_deepest_allowed_object_reaches_the_guest() {
    let depth = plimsoll_yaml::MAX_DEPTH - 1;
    check(format!("{}x: {}{}\n", pod("a", "latest"), "[".repeat(depth), "]".repeat(depth)))
        .exits(1);
}

#[test]
fn finding_no_object_is_not_a_pass() {
    for input in ["", "# nothing\n---\n", r#"{"apiVersion": "v1", "kind": "List", "items": []}"#] {
        assert_eq!(
            check(input).exits(2).says("found no Kubernetes object").column("name"),
            json!([])
        );
    }
}

#[test]
fn a_secrets_data_is_in_no_error() {
    let policy = NO_LATEST.replace("pods, pods/ephemeralcontainers", "secrets");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  key: aHVudGVyMg==\n";
    let shell = Shell::with(&[("s.yaml", secret), ("broken.yaml", &secret.replace("==", "==: x"))]);
    for expression in [
        "int(object.data.key) > 0",
        "object.data[object.data.key] == ''",
        "ip(object.data.key).family() == 4",
    ] {
        shell.write(
            "p.yaml",
            policy
                .replace("object.spec.containers.all(c, !c.image.endsWith(':latest'))", expression),
        );
        shell
            .run("check -m p.yaml s.yaml broken.yaml")
            .exits(2)
            .prints("resulted in error")
            .never_shows("aHVudGVyMg");
    }
}
