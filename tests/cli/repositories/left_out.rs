//! Kustomizations with entries that a build here cannot use.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    thread,
};

use serde_json::json;

use super::kustomize::with_tools;
use crate::shell::{NO_LATEST, Shell, pod};

/// An entry whose objects are missing from every build.
const CHART: &str = "helmCharts: [{name: db}]\n";

fn app(kustomization: &str) -> Shell {
    Shell::with(&[
        ("p.txt", NO_LATEST),
        ("app/a.yaml", &pod("a", "1")),
        ("app/kustomization.yaml", kustomization),
    ])
}

#[test]
fn what_cannot_be_built_here_is_left_out_and_the_rest_is_still_built() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/remote.yaml", listener.local_addr().unwrap());
    let run = "apiVersion: example.com/v1\nkind: Run\nmetadata:\n  name: a\n  annotations: {config.kubernetes.io/function: 'exec: {path: ./run}'}\n";
    let shell = Shell::with(&[
        ("policy.yaml", NO_LATEST),
        (".gitignore", "rendered.yaml\n"),
        ("app/a.yaml", &pod("a", "1")),
        ("app/remote-patch.yaml", &pod("remote", "latest")),
        ("app/run.yaml", run),
        ("app/run", "#!/bin/sh\ntouch \"$0.ran\"\n"),
        (
            "app/kustomization.yaml",
            &format!(
                "resources: [a.yaml, '{url}', rendered.yaml]\npatchesStrategicMerge: [remote-patch.yaml]\ngenerators: [run.yaml]\nhelmCharts: [{{name: a}}]\nsecretGenerator: [{{name: db, envs: [.env]}}]\nnamePrefix: x-\n"
            ),
        ),
    ]);
    std::fs::set_permissions(shell.path("app/run"), PermissionsExt::from_mode(0o755)).unwrap();
    let ran = with_tools(&shell, "check -m policy.yaml -o json app").exits(0);
    assert_eq!(ran.column("kind"), json!(["Secret", "Pod"]));
    assert_eq!(ran.column("name")[1], "x-a");
    assert_eq!(
        ran.json()["skippedByReason"],
        json!({"remote-base": 1, "plugin": 2, "generated-file": 2, "kustomize-input": 1})
    );
    assert!(!shell.path("app/run.ran").exists());
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "the remote base was fetched");

    listener.set_nonblocking(false).unwrap();
    let server = thread::spawn(move || {
        let (mut stream, body) = (listener.accept().unwrap().0, pod("remote", "1"));
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    with_tools(&shell, "check -m policy.yaml --fetch-remote-bases app")
        .exits(1)
        .prints("Pod default/x-remote: denied by no-latest");
    server.join().unwrap();
}

#[test]
fn an_entry_that_is_left_out_excuses_only_the_failures_that_it_can_cause() {
    let patch =
        "patches: [{target: {name: a}, patch: '- {op: replace, path: /spec/no/such, value: 1}'}]\n";
    let secret = "secretGenerator: [{name: db, envs: [.env]}]\n";
    let typo = "patches: [{patch: '{apiVersion: v1, kind: Pod, metadata: {name: b}}'}]\n";
    for (rest, cause) in [
        (format!("{CHART}{patch}"), "replace operation does not apply"),
        (format!("{CHART}namespce: a\n"), "unknown field \"namespce\""),
        (format!("{secret}{typo}"), "failed to find unique target"),
    ] {
        with_tools(&app(&format!("resources: [a.yaml]\n{rest}")), "check app").exits(2).says(cause);
    }
    let replacement = "replacements: [{source: {kind: Service, name: db}, targets: [{select: {name: a}, fieldPaths: [spec.containers.0.name]}]}]\n";
    let shell = app(&format!("resources: [a.yaml]\n{CHART}{replacement}"));
    with_tools(&shell, "check app").exits(0).says("`app` does not build here");
    shell.edit("app/kustomization.yaml", "[a.yaml]", "[a.yaml, b.yaml]");
    shell.write("app/b.yaml", pod("a", "2"));
    with_tools(&shell, "check app").exits(2).says("already registered id");
}

#[test]
fn the_copy_patches_and_merges_as_the_whole_build_would() {
    let in_namespace = |namespace| pod(&format!("a\n  namespace: {namespace}"), "latest");
    let generators = "configMapGenerator:\n- {name: own, behavior: merge, literals: [b=2]}\n- {name: db, behavior: merge, literals: [c=3]}\n";
    let shell = app(&format!(
        "resources: [a.yaml, own.yaml]\npatches: [{{path: pin.yaml}}]\n{CHART}{generators}"
    ));
    shell.write("app/a.yaml", format!("{}---\n{}", in_namespace("one"), in_namespace("two")));
    shell.write(
        "app/own.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: own}, data: {a: '1'}}",
    );
    shell.write("app/pin.yaml", in_namespace("one").replace("latest", "1"));
    let ran = with_tools(&shell, "check -m p.txt -o json --show-mutations app").exits(1);
    assert_eq!(ran.column("namespace"), json!(["default", "default", "one", "two"]));
    assert_eq!(ran.column("allowed"), json!([true, true, true, false]));
    assert_eq!(ran.column("object")[1]["data"], json!({"a": "1", "b": "2"}));
}

#[test]
fn a_template_among_the_resources_leaves_the_others_their_patches() {
    let shell = app("resources: [a.yaml, b.yaml]\nimages: [{name: app, newTag: latest}]\n");
    shell.write("app/b.yaml", format!("{{% if b %}}\n{}", pod("b", "1")));
    with_tools(&shell, "check -m p.txt app")
        .exits(1)
        .prints("Pod default/a: denied")
        .says("skipped 1 template");
}

#[test]
fn a_key_in_another_case_neither_fetches_nor_leaves_the_repository() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/remote.yaml", listener.local_addr().unwrap());
    for rest in [
        format!("Resources: [a.yaml, '{url}']"),
        format!("resources: [a.yaml]\nre\u{17f}ources: ['{url}']"),
        format!("resources: [a.yaml]\npatches: [{{PATH: '{url}'}}]"),
        format!(
            "resources: [a.yaml]\ntransformers: ['{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: a}}, Path: \"{url}\"}}']"
        ),
    ] {
        with_tools(&app(&rest), "check app")
            .exits(0)
            .says("checked 1 object, with 1 kustomize build");
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "a URL was fetched");

    let shell = Shell::with(&[
        ("private.txt", "hunter2"),
        ("clone/.git/HEAD", ""),
        ("clone/a.yaml", &pod("a", "1")),
        (
            "clone/app/kustomization.yaml",
            "resources: [../a.yaml]\nConfigMapGenerator: [{name: c, Files: [../../private.txt]}]\n",
        ),
    ]);
    with_tools(&shell, "check -o json --show-mutations clone")
        .exits(2)
        .says("security; file")
        .never_shows("hunter2");
}
