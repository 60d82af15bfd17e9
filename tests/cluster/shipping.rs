//! Modules from a registry: signatures, shadow runs, promotion, rollback and outages.

use std::fs;

use plimsoll_harness::{
    Cosign, Exchange, Gateway, Registry, Scratch, Server, Sigstore, await_value,
};
use serde_json::{Value, json};

use crate::support::*;

const BLOBS: &str = "/apis/plimsoll.dev/v1alpha1/blobs";

/// A cluster whose operator trusts one key, and reaches a registry through a gateway.
struct Port {
    stage: Stage,
    registry: Registry,
    gateway: Gateway,
    key: Cosign,
}

impl Port {
    fn new() -> Self {
        let registry = Registry::start();
        Self {
            stage: Stage::new(),
            gateway: Gateway::start(registry.address, None),
            registry,
            key: Cosign::generate(),
        }
    }

    /// A ready replica, whose disk holds nothing but compiled code.
    fn replica(&self) -> (Server, Scratch) {
        let key = fs::read_to_string(self.key.path("cosign.pub")).unwrap();
        self.replica_trusting(&[("PLIMSOLL_TRUSTED_KEY", &key)])
    }

    fn replica_trusting(&self, variables: &[(&str, &str)]) -> (Server, Scratch) {
        let (disk, mut command) = (Scratch::default(), plimsoll());
        let compiled = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
        std::os::unix::fs::symlink(compiled, disk.path().join("compiled")).unwrap();
        command.env("PLIMSOLL_CACHE_DIR", disk.path()).env("DOCKER_CONFIG", disk.path());
        command.envs(variables.iter().copied());
        (Server::replica(command, &self.stage, &self.stage.service, &[]).ready(), disk)
    }

    /// Builds and pushes `policies` under `tag`, and returns the reference to sign.
    fn push(&self, tag: &str, policies: &[Value]) -> String {
        self.stage.files.write("rules/policies.yaml", yaml(policies));
        self.stage.files.write(
            "rules/module.yaml",
            format!("{{name: rules, version: {tag}.0.0, kind: admission}}"),
        );
        assert_eq!(self.stage.run("build rules -o rules.wasm").0, Some(0));
        self.stage
            .run(&format!("push rules.wasm oci://{}/rules:{tag}", self.registry.address))
            .1
            .trim()
            .into()
    }

    fn source(&self, tag: &str) -> Value {
        json!({"oci": format!("oci://{}/rules:{tag}", self.gateway.address)})
    }

    fn declare(&self, tag: &str) {
        self.stage.declare("rules", json!({"source": self.source(tag)}));
    }

    #[track_caller]
    fn module(&self, verb: &str) -> String {
        let (code, said, errors) = self.stage.run(&format!("module {verb} rules"));
        assert_eq!(code, Some(0), "{said}{errors}");
        said
    }

    /// Waits until every one of `replicas` serves `version`.
    fn await_version(replicas: &[&Server], version: &str) {
        let label = format!("version=\"{version}\"");
        replicas
            .iter()
            .for_each(|replica| replica.await_metric("plimsoll_module_info", &[&label], 1.0));
    }
}

#[test]
fn a_module_is_pushed_signed_shadowed_promoted_and_rolled_back_under_load() {
    let port = Port::new();
    let (stage, replicas) = (&port.stage, [port.replica(), port.replica()]);
    let [leader, follower] = replicas.each_ref().map(|(server, _)| server);
    // The counts in the status must be the follower's too.
    stage.service.route_to(&[follower.address]);
    let first = port.push("1", &[forbid("a")]);
    port.key.sign(&first);
    port.declare("1");
    let status = stage.await_active("rules")["status"].clone();
    let digest =
        port.key.run(&format!("oras resolve --plain-http {}/rules:1", port.registry.address));
    assert_eq!(
        status["resolved"],
        json!({port.source("1")["oci"].as_str().unwrap(): digest.trim()})
    );
    assert_contains(&status["active"]["signedBy"], "sha256:");

    let request = || {
        stage.dry_run(&config_map(&[])).success();
        assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    };
    under_load(request, || {
        port.key.sign(&port.push("2", &[forbid("a"), forbid_in("b", &["configmaps", "secrets"])]));
        stage.declare(
            "rules",
            json!({"source": port.source("1"), "candidate": {"source": port.source("2")}}),
        );
        stage.await_condition(&module_path("rules"), "Shadowing", "Running");
        // No webhook of the active version is sent a Secret.
        for object in [config_map(&["b"]), secret(&["b"])] {
            let differences = || {
                stage.get(&module_path("rules")).json()["status"]["shadow"]["differences"].as_u64()
            };
            let before = differences();
            let send = || {
                stage.dry_run(&object).success();
                differences()
            };
            await_value("a difference", send, |now| *now > before);
            let counted =
                || follower.metric("plimsoll_shadow_decisions_total", &["difference"]) as u64;
            await_value(
                "the status to have them all",
                || (differences(), counted()),
                |(a, b)| *a == Some(*b),
            );
        }
        let said = port.module("status");
        assert!(
            said.contains("no-b now denies: ") && said.contains("(CREATE ConfigMap default/trial)"),
            "{said}"
        );
        assert!(
            stage.get(&module_path("rules")).json()["status"]["shadow"]["agreements"].as_u64()
                > Some(0)
        );

        // Promotion activates the version that was shadowed, even if its tag has moved.
        port.key.sign(&port.push("2", &[forbid("c")]));
        assert!(port.module("promote").contains("active     2.0.0"));
        Port::await_version(&[leader, follower], "2.0.0");
        stage.await_refusal(&secret(&["b"]), "`b` is forbidden");

        assert!(port.module("rollback").contains("RolledBack: version 1.0.0 serves"));
        Port::await_version(&[leader, follower], "1.0.0");
        stage.await_admission(&config_map(&["b"]));
        // As GitOps would: the same spec again changes nothing, and the next one ends the rollback.
        port.declare("2");
        assert_eq!(stage.run("module status").0, Some(1));
        port.key.sign(&port.push("3", &[forbid("a"), forbid("d")]));
        port.declare("3");
        let module = stage.await_active("rules");
        assert_eq!(
            [&module["metadata"]["annotations"], &module["status"]["rollback"]],
            [&Value::Null; 2]
        );
        assert_eq!(module["status"]["previous"]["version"], "1.0.0");
        Port::await_version(&[leader, follower], "3.0.0");
    });
    assert_eq!(follower.metric("plimsoll_module_faults_total", &[]), 0.0);

    let annotate = |value: &str| {
        stage
            .kubectl()
            .args(["annotate", "--overwrite", "module", "rules"])
            .arg(format!("plimsoll.dev/rollback={value}"))
            .output()
            .unwrap()
    };
    annotate("monitor");
    stage.await_admission(&config_map(&["a"]));
    annotate("sha256:0");
    stage.await_ready("rules", "InvalidRollback");
    stage.await_refusal(&config_map(&["d"]), "`d` is forbidden");
    annotate(digest.trim());
    stage.await_admission(&config_map(&["d"]));
    assert!(port.module("rollback --clear").contains("active     3.0.0"));
    assert!(stage.run("module promote rules").2.contains("has no candidate"));
}

#[test]
fn whatever_is_wrong_with_a_new_version_the_old_one_serves_and_the_status_says_why() {
    let port = Port::new();
    let (stage, (operator, _disk)) = (&port.stage, port.replica());
    stage.service.route_to(&[operator.address]);
    port.key.sign(&port.push("1", &[forbid("a")]));
    port.declare("1");
    stage.await_active("rules");
    let fails = |tag: &str, reason: &str, why: &str| {
        port.declare(tag);
        let module = stage.await_ready("rules", reason);
        assert_contains(&condition(&module, "Ready")["message"], why);
        assert_eq!(
            [&condition(&module, "Serving")["reason"], &module["status"]["active"]["version"]],
            ["LastGood", "1.0.0"]
        );
        assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    };
    port.push("2", &[forbid("b")]);
    fails("2", "SignatureUnverified", "has no cosign signature");
    Cosign::generate().sign(&port.push("3", &[forbid("b")]));
    fails("3", "SignatureUnverified", "by no trusted key");
    for tag in ["4", "5"] {
        port.key.sign(&port.push(tag, &[forbid("b")]));
    }
    port.gateway.damage_layers(|response| *response.last_mut().unwrap() ^= 1);
    fails("4", "DigestMismatch", "the layer should have the digest");
    port.gateway.damage_layers(|response| response.truncate(50_000));
    fails("5", "RegistryUnavailable", "was cut short");
    port.gateway.handle(|_| Exchange::reply(429, "retry-after: 60", ""));
    fails("4", "RegistryUnavailable", "429 Too Many Requests");
    port.gateway.handle(|_| Vec::new());
    fails("5", "RegistryUnavailable", "cannot reach");
    assert_eq!(
        operator.metric("plimsoll_module_loads_total", &["loaded"]),
        1.0,
        "nothing else was compiled"
    );

    port.gateway.handle(|exchange| match exchange.header("authorization") {
        "Basic bWU6aHVudGVyMg==" => exchange.pass(),
        _ => Exchange::reply(401, "www-authenticate: Basic realm=\"a\"", ""),
    });
    fails("4", "RegistryDenied", "`pullSecret`");
    let mut source = port.source("2");
    source["pullSecret"] = "pull".into();
    stage.declare("rules", json!({"source": source}));
    assert_contains(
        &condition(&stage.await_ready("rules", "RegistryDenied"), "Ready")["message"],
        "pull secret `pull`",
    );
    let config = json!({"auths": {port.gateway.address.to_string(): {"username": "me", "password": "hunter2"}}});
    stage.apply(&json!({
        "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/dockerconfigjson",
        "metadata": {"name": "pull", "namespace": "plimsoll-system"},
        "stringData": {".dockerconfigjson": config.to_string()},
    }));
    // A tag that never loaded can be fixed by pushing it again.
    stage.await_ready("rules", "SignatureUnverified");
    port.key.sign(&port.push("2", &[forbid("mended")]));
    stage.await_refusal(&config_map(&["mended"]), "`mended` is forbidden");
    assert!(!operator.log().contains("hunter2"));
}

#[test]
fn the_last_good_version_outlives_the_registry_and_every_replicas_disk() {
    let mut port = Port::new();
    let replica = port.replica();
    for (tag, key) in [("1", "a"), ("2", "b"), ("3", "c")] {
        port.key.sign(&port.push(tag, &[forbid(key)]));
        port.declare(tag);
        port.stage.await_ready("rules", "Active");
    }
    // Two versions on one guest: its pieces, and a record and a source for each.
    let guest =
        fs::metadata(port.stage.files.path().join("rules.wasm")).unwrap().len().div_ceil(768 << 10)
            as usize;
    await_value(
        "a sweep",
        || port.stage.get(BLOBS).json()["items"].as_array().unwrap().len(),
        |count| *count == guest + 4,
    );
    port.gateway.handle(|_| Vec::new());
    // The spec cannot help either: it names an unavailable source, with other settings.
    port.stage.declare(
        "rules",
        json!({"source": port.source("4"), "settings": {"defaultAction": "warn"}}),
    );
    port.stage.await_ready("rules", "RegistryUnavailable");
    replica.0.stop();

    let replicas = [port.replica(), port.replica()];
    for (replica, _) in &replicas {
        port.stage.service.route_to(&[replica.address]);
        assert_refused(&port.stage.dry_run(&config_map(&["c"])), "`c` is forbidden");
    }
    assert!(port.module("rollback").contains("active     3.0.0"));
    let previous =
        port.stage.get(&module_path("rules")).json()["status"]["previous"]["digest"].take();
    let annotation = json!({"metadata": {"annotations": {"plimsoll.dev/rollback": previous}}});
    port.stage.patch(&module_path("rules"), &annotation).success();
    port.stage.await_refusal(&config_map(&["b"]), "`b` is forbidden");
    port.stage
        .await_object(&module_path("rules"), |it| it["status"]["active"]["version"] == "2.0.0");
    replicas.into_iter().for_each(|(replica, _)| replica.stop());

    // Archived versions must pass the signature check too.
    port.key = Cosign::generate();
    let _replica = port.replica();
    let module = port.stage.await_ready("rules", "ArchiveUnreadable");
    assert_contains(&condition(&module, "Ready")["message"], "by no trusted key");
    assert_eq!(condition(&module, "Serving")["status"], "False");
}

#[test]
fn a_keyless_signature_is_required_reported_and_verified_again_from_the_archive() {
    let (port, sigstore) = (Port::new(), Sigstore::start());
    let replica = |identities: &str| {
        port.replica_trusting(&[
            ("PLIMSOLL_CERTIFICATE_IDENTITY", identities),
            ("PLIMSOLL_CERTIFICATE_OIDC_ISSUER", Sigstore::ISSUER),
            ("PLIMSOLL_TRUSTED_ROOT", &format!("{:#}", sigstore.root())),
        ])
    };
    let first = replica("alice@example.com\nbob@example.com\n");
    sigstore.cosign("bob@example.com", &format!("sign {}", port.push("1", &[forbid("a")])));
    port.declare("1");
    let module = port.stage.await_active("rules");
    assert_eq!(
        module["status"]["active"]["signedBy"],
        "bob@example.com (https://login.example.com)"
    );

    sigstore.cosign("eve@example.com", &format!("sign {}", port.push("2", &[forbid("b")])));
    port.declare("2");
    let module = port.stage.await_ready("rules", "SignatureUnverified");
    assert_contains(&condition(&module, "Ready")["message"], "the identity `eve@example.com` of");

    port.gateway.handle(|_| Vec::new());
    first.0.stop();
    let second = replica("bob@example.com");
    port.stage.service.route_to(&[second.0.address]);
    assert_refused(&port.stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    second.0.stop();

    let _third = replica("alice@example.com");
    port.gateway.handle(Exchange::pass);
    port.declare("1");
    let module = port.stage.await_object(&module_path("rules"), |module| {
        condition(module, "Ready")["message"]
            .to_string()
            .contains("the identity `bob@example.com` of")
    });
    assert_eq!(condition(&module, "Serving")["status"], "False");
}

#[test]
fn a_file_that_breaks_across_a_restart_leaves_its_last_good_version_serving() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    operator.stop();
    stage.files.project("rules", &[("policies.yaml", "{")]);
    let _operator = stage.operator(&[]);
    assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    assert_eq!(
        condition(&stage.await_ready("rules", "LoadRefused"), "Serving")["reason"],
        "LastGood"
    );
}

#[test]
fn a_candidate_that_is_broken_or_runs_away_touches_no_request() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    stage.declare("rules", json!({"candidate": {"settings": {"unheardOf": 1}}}));
    let module = stage.await_condition(&module_path("rules"), "Shadowing", "LoadRefused");
    assert_contains(&condition(&module, "Shadowing")["message"], "unknown setting");
    stage.await_ready("rules", "Active");
    assert!(stage.run("module promote rules").2.contains("has not loaded: "));

    let route = json!({"rules": [rule("", "configmaps", "CREATE")], "policies": ["spin"]});
    crate::guest::write_source(&stage.files, "spin", &[route], None);
    let spin = json!({"source": {"file": stage.files.path().join("spin")}, "limits": {"fuel": 100_000_000}});
    stage.declare("rules", json!({"candidate": spin}));
    stage.await_condition(&module_path("rules"), "Shadowing", "Running");
    let send = || {
        stage.dry_run(&config_map(&[])).success();
        stage.get(&module_path("rules")).json()["status"]["shadow"]["changes"][0].clone()
    };
    await_value("its fault to be counted", send, |change| change["effect"] == "now faults");
    assert_eq!(operator.metric("plimsoll_module_faults_total", &[]), 0.0);
}
