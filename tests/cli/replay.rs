//! The decision log, `replay` and `diff`.

use std::{fs, io::Write, sync::Arc, time::Duration};

use plimsoll_contract::{admission::Phase, node, render};
use plimsoll_decisions::{Log, LogConfig};
use plimsoll_harness::{Server, http};
use plimsoll_manifests::Cluster;
use plimsoll_runtime::{Config, Grants, Runtime, Setup, settings::Settings};
use serde_json::{Value, json};

use crate::shell::{NO_LATEST, Ran, Shell, pod, policy};

fn request(resource: &str, object: Value) -> Value {
    json!({
        "uid": "1", "operation": "CREATE", "namespace": "shop", "name": object["metadata"]["name"],
        "kind": {"group": "", "version": "v1", "kind": object["kind"]},
        "resource": {"group": "", "version": "v1", "resource": resource},
        "object": object,
    })
}

fn pod_request(name: &str, tag: &str) -> Value {
    request("pods", plimsoll_yaml::read_one(pod(name, tag).as_bytes()).unwrap().unwrap().value)
}

/// Starts `serve` with `flags` and `policy.yaml`, sends it `requests`, and stops it.
fn serve(shell: &Shell, flags: &str, requests: &[Value]) {
    let flags = format!("-m policy.yaml {flags}");
    let server = Server::serve(shell.command(&[]), &flags.split(' ').collect::<Vec<_>>());
    for request in requests {
        let review = json!({"apiVersion": "admission.k8s.io/v1", "request": request});
        http::send(server.address, None, "POST", "/validate", review.to_string())
            .unwrap()
            .success();
    }
    server.stop();
}

/// A log of three Pods, of which `c` was denied, and `next.yaml`, which denies `b` instead.
fn recorded() -> Shell {
    let shell = Shell::with(&[
        ("policy.yaml", NO_LATEST),
        ("next.yaml", &NO_LATEST.replace(":latest", ":dev")),
    ]);
    serve(
        &shell,
        "--decision-log log",
        &[pod_request("a", "1"), pod_request("b", "dev"), pod_request("c", "latest")],
    );
    shell
}

#[test]
fn another_version_has_its_changes_grouped_by_rule() {
    let shell = recorded();
    shell.run("replay log -m policy.yaml").exits(0).prints("3 decisions: 3 identical, 0 changed");
    let ran =
        shell.run("replay log -m next.yaml").exits(1).prints("(1 allow → deny, 1 deny → allow)");
    let ran = ran.prints(
        "no-latest now denies: 1 decision\n  log:2: CREATE Pod shop/b: images must be pinned",
    );
    ran.prints("no-latest no longer denies: 1 decision\n  log:3: CREATE Pod shop/c");
    shell
        .run("replay log -m next.yaml -o markdown")
        .exits(1)
        .prints("| `no-latest` | now denies | 1 | `CREATE Pod shop/b`");
    assert_eq!(
        shell.run("replay log -m next.yaml -o json").json()["modules"][0]["counts"]["changed"],
        2
    );
    shell
        .run("replay log -m policy.yaml --set defaultAction=warn")
        .exits(1)
        .prints("no-latest now warns");
}

#[test]
fn a_fact_that_the_record_lacks_is_never_guessed() {
    let shell = recorded();
    shell.write("next.yaml", policy("pods", "has(namespaceObject.metadata.labels.team)"));
    let ran = shell.run("replay log -m next.yaml").exits(1);
    ran.prints("0 identical, 0 changed, 3 undetermined").prints("needs Namespace `shop`");
    shell.write(
        "ns.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: a}}}",
    );
    shell
        .run("replay log -m next.yaml --facts ns.yaml")
        .exits(1)
        .prints("2 identical, 1 changed")
        .never_shows("undetermined");
}

#[test]
fn secrets_and_faults_are_marked_and_counted_apart() {
    let reveal = "      messageExpression: \"'not ' + object.data.password\"\n";
    let shell =
        Shell::with(&[("policy.yaml", &(policy("secrets, pods", "!has(object.data)") + reveal))]);
    let secret = request(
        "secrets",
        json!({"kind": "Secret", "metadata": {"name": "s"}, "data": {"password": "aHVudGVyMg=="}}),
    );
    let mut joining = pod_request("a", "1");
    joining["object"]["spec"]["containers"][0]["args"] = json!(["--token=abcdef.0123456789abcdef"]);
    let mut deep = pod_request("b", "1");
    deep["resource"]["resource"] = "pods".into();
    deep["operation"] = "".into();
    serve(&shell, "--decision-log log", &[secret, joining, deep]);
    let log = String::from_utf8(shell.read("log")).unwrap();
    assert!(
        !["aHVudGVyMg", "hunter2", "0123456789abcdef"].iter().any(|secret| log.contains(secret)),
        "{log}"
    );
    assert_eq!(log.matches("\"redacted\":[\"input\"").count(), 2, "{log}");
    shell
        .run("replay log -m policy.yaml")
        .exits(0)
        .prints("0 identical, 0 changed, 1 recorded as faults, 2 redacted");
}

#[test]
fn the_log_is_sampled_and_rotated_and_a_stuck_reader_holds_up_no_request() {
    let shell = Shell::with(&[("policy.yaml", NO_LATEST)]);
    let mut large = pod_request("a", "1");
    large["object"]["metadata"]["annotations"] = json!({"a": "words ".repeat(50_000)});
    serve(&shell, "--decision-log none --decision-log-sample 0", &vec![large.clone(); 3]);
    assert_eq!(shell.read("none"), b"");

    fs::create_dir(shell.path("logs")).unwrap();
    serve(
        &shell,
        "--decision-log logs/log --decision-log-max-mib 1 --decision-log-keep 2",
        &vec![large.clone(); 20],
    );
    let sizes: Vec<_> = fs::read_dir(shell.path("logs"))
        .unwrap()
        .map(|it| it.unwrap().metadata().unwrap().len())
        .collect();
    assert!(sizes.len() == 3 && sizes.iter().all(|size| *size <= 1 << 20), "{sizes:?}");
    shell.run("replay logs -m policy.yaml").exits(0).prints("8 identical");

    assert!(
        std::process::Command::new("mkfifo").arg(shell.path("pipe")).status().unwrap().success()
    );
    let _never_read = fs::File::options().read(true).write(true).open(shell.path("pipe")).unwrap();
    serve(&shell, "--decision-log pipe", &vec![large; 20]);
}

#[test]
fn damage_is_placed_and_the_rest_still_replays() {
    let shell = recorded();
    let log = String::from_utf8(shell.read("log")).unwrap();
    shell.write("mixed", format!("starting\r\n{}", log.replace('\n', "\r\n")));
    shell
        .run("replay mixed -m policy.yaml")
        .exits(0)
        .prints("3 identical")
        .says("skipped 1 line of other text");
    shell.write("later", log.replacen("\"format\":1", "\"format\":2", 1));
    shell
        .run("replay later -m policy.yaml")
        .exits(2)
        .prints("2 identical")
        .says("has format 2")
        .says("later:1");
    shell.write(
        "forged",
        log.replacen("\"allowed\":true", "\"allowed\":true,\"warnings\":[\"a\"]", 1),
    );
    shell
        .run("replay forged -m policy.yaml")
        .exits(1)
        .prints("is not what this very module answers");
    shell.run("replay policy.yaml -m policy.yaml").exits(2).says("found no decision record");
}

/// A folder with the starter of each kind, under that kind's name.
fn starters() -> Shell {
    let shell = Shell::with(&[]);
    for kind in ["admission", "csr", "node", "render"] {
        shell.run(&format!("new {kind} {kind}")).exits(0);
    }
    shell
}

/// Writes `count` seeded decisions of the starters to `log`.
fn decide(shell: &Shell, count: usize) {
    let cache_dir = Some(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled"));
    let runtime = Runtime::new(Config { cache_dir, concurrency: 2, ..Config::default() }).unwrap();
    let log = Log::open(LogConfig {
        path: Some(shell.path("log")),
        sample: 1.0,
        max_bytes: u64::MAX,
        keep: 0,
    })
    .unwrap();
    runtime.record_to(Arc::clone(&log) as _);
    let [admission, csr, nodes, render] = ["admission", "csr", "node", "render"].map(|kind| {
        let setup = Setup { grants: Grants::unrestricted(), ..Setup::default() };
        let loaded =
            runtime.load(&plimsoll_stock::open(&shell.path(kind)).unwrap(), &setup).unwrap();
        loaded.record_as(kind);
        loaded
    });
    let (mut random, facts) = (fastrand::Rng::with_seed(7), &Cluster::default());
    for index in 0..count {
        let number = random.u8(..);
        match index % 50 {
            0 => {
                let request = node::Request {
                    kubernetes_version: Some("1.34".into()),
                    render: None,
                    diff: None,
                };
                let file = node::File {
                    path: "flags".into(),
                    content: format!("--max-pods={number}").into(),
                };
                nodes.configure(&request, &[file], facts).unwrap();
            }
            1 => {
                let values = Settings::from_iter([("replicas".into(), number.into())]);
                render.render("shop", &render::Cluster::default(), None, &values, facts).unwrap();
            }
            2..10 => {
                let user = if random.bool() { "system:serviceaccount:a:b" } else { "admin" };
                let mut request = crate::csr::request(&format!("r{index}"), user);
                request["spec"]["signerName"] = "example.com/workloads".into();
                csr.decide(&request.to_string(), "2030-01-01T00:00:00Z", facts).unwrap();
            }
            _ => {
                let labels = if random.bool() { json!({"team": "a"}) } else { json!({}) };
                let mut request = request(
                    "deployments",
                    json!({"kind": "Deployment", "metadata": {"name": format!("d{index}"), "labels": labels}}),
                );
                request["resource"]["group"] = "apps".into();
                admission
                    .admit(&request.to_string(), Phase::Validate, &Default::default(), facts)
                    .unwrap();
            }
        }
        // Otherwise the log would drop the records that it cannot write at this rate.
        if index % 1000 == 999 {
            assert!(log.flush(Duration::from_secs(120)));
        }
    }
}

#[test]
fn a_hundred_thousand_decisions_replay_identically_in_constant_memory_though_the_last_is_cut_off() {
    let shell = starters();
    decide(&shell, 100_000);
    let log = shell.read("log");
    let arguments = "replay - -o json -m admission -m csr -m node -m render";
    let mut replay = shell.command(&arguments.split(' ').collect::<Vec<_>>()).spawn().unwrap();
    let mut input = replay.stdin.take().unwrap();
    // A pipe holds little, so each part has been replayed by the time that it is written.
    let [early, late] = [&log[..log.len() / 5], &log[log.len() / 5..]].map(|part| {
        input.write_all(part).unwrap();
        let status = fs::read_to_string(format!("/proc/{}/status", replay.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_matches([' ', '\t', 'k', 'B']).parse::<u64>().unwrap()
    });
    input.write_all(&log[..100]).unwrap();
    drop(input);
    let ran =
        Ran::of(replay.wait_with_output().unwrap()).exits(0).says("cut off").says("<stdin>:100001");
    let identical: Value = ran.json()["modules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["counts"]["identical"].clone())
        .collect();
    assert_eq!(identical, json!([80_000, 16_000, 2_000, 2_000]), "{}", ran.stdout);
    assert!(late < early + early / 10, "{early} KiB grew to {late} KiB");
}

#[test]
fn diff_compares_two_versions_of_each_kind_on_files() {
    let (shell, next) = (starters(), starters());
    let new = |kind: &str| next.path(kind).display().to_string();
    shell.write("policy.yaml", NO_LATEST);
    shell.write("next.yaml", NO_LATEST.replace(":latest", ":dev"));
    shell.write("pods.yaml", format!("{}---\n{}", pod("a", "1"), pod("b", "dev")));
    shell.run("diff policy.yaml policy.yaml pods.yaml").exits(0).prints("2 identical");
    shell
        .run("diff policy.yaml next.yaml pods.yaml")
        .exits(1)
        .prints("no-latest now denies: 1 decision\n  pods.yaml:10: CREATE Pod default/b");
    shell.write("next.yaml", policy("pods", "has(namespaceObject.metadata.labels.team)"));
    shell
        .run("diff policy.yaml next.yaml pods.yaml -o markdown")
        .exits(1)
        .prints("| Undetermined | Why |");

    let mut request = crate::csr::request("r", "admin");
    request["spec"]["signerName"] = "example.com/workloads".into();
    shell.write("request.json", request.to_string());
    next.edit("csr/rules.yaml", "decision: ignore", "decision: deny");
    shell
        .run(&format!("diff csr {} request.json", new("csr")))
        .exits(1)
        .prints("not-a-service-account now denies");

    shell.write("flags", "--max-pods=100");
    next.edit("node/values.yaml", "podLimit: 110", "podLimit: 50");
    shell
        .run(&format!("diff node {} flags -k 1.34", new("node")))
        .exits(1)
        .prints("(1 accept → refuse)");

    next.edit("render/values.yaml", "replicas: 1", "replicas: 3");
    shell
        .run(&format!("diff render {}", new("render")))
        .exits(1)
        .prints("Deployment default/app changed")
        .prints("spec.replicas: 1 → 3");
    shell.run("diff render csr").exits(2).says("is of kind `render`, but `csr` of kind `csr`");
}
