//! `push`, `pull`, `copy` and `oci://`, against a real registry, cosign and oras.

use std::{
    fs,
    net::SocketAddr,
    os::unix::fs::PermissionsExt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use plimsoll_harness::{Authority, Cosign, Exchange, Gateway, Registry};
use serde_json::{Value, json};

use crate::shell::{NO_LATEST, Ran, Shell, pod};

/// `me:hunter2`.
pub(crate) const PASSWORD: &str = "bWU6aHVudGVyMg==";

/// A registry that holds `rules:1`, and a gateway to it.
pub(crate) struct RegistryFixture {
    pub(crate) shell: Shell,
    pub(crate) registry: Registry,
    pub(crate) gateway: Gateway,
    /// The reference with its digest, as `push` prints it.
    pub(crate) pinned: String,
}

impl RegistryFixture {
    pub(crate) fn new() -> Self {
        let shell = Shell::with(&[("policy.yaml", NO_LATEST), ("pod.yaml", &pod("a", "latest"))]);
        let registry = Registry::start();
        shell.run("build policy.yaml -o built.wasm").exits(0);
        let pushed =
            shell.run(&format!("push built.wasm oci://{}/rules:1", registry.address)).exits(0);
        Self {
            shell,
            gateway: Gateway::start(registry.address, None),
            registry,
            pinned: pushed.stdout.trim().into(),
        }
    }

    /// Runs `plimsoll` with the store and the Docker config in the shell's folder.
    pub(crate) fn run(&self, line: &str) -> Ran {
        let mut command = self.shell.command(&line.split(' ').collect::<Vec<_>>());
        command
            .env("PLIMSOLL_CACHE_DIR", self.shell.path("cache"))
            .env("DOCKER_CONFIG", self.shell.path("docker"));
        Ran::of(command.env("PATH", self.shell.path("bin")).output().unwrap())
    }

    /// Pulls `rules:1` from `host`, with an empty store.
    pub(crate) fn pull_from(&self, host: SocketAddr, flags: &str) -> Ran {
        let _ = fs::remove_dir_all(self.shell.path("cache"));
        self.run(&format!("pull oci://{host}/rules:1 -o pulled.wasm{flags}"))
    }

    pub(crate) fn pull(&self, flags: &str) -> Ran {
        self.pull_from(self.gateway.address, flags)
    }
}

pub(crate) fn trusting(key: &Cosign) -> String {
    format!(" --trusted-key {}", key.path("cosign.pub").display())
}

#[test]
fn oras_reads_what_push_writes_and_pull_reads_what_oras_writes() {
    let (fixture, tools) = (RegistryFixture::new(), Cosign::generate());
    let (host, built) = (fixture.registry.address, fixture.shell.read("built.wasm"));
    let read = |what: &str| {
        tools
            .run(&format!("oras manifest {what} --plain-http {host}/rules:1"))
            .parse::<Value>()
            .unwrap()
    };
    let (manifest, config) = (read("fetch"), read("fetch-config"));
    assert_eq!(
        [&manifest["config"]["mediaType"], &manifest["layers"][0]["mediaType"]],
        ["application/vnd.wasm.config.v0+json", "application/wasm"]
    );
    assert_eq!(
        [&config["architecture"], &config["os"], &config["layerDigests"][0]],
        [&json!("wasm"), &json!("wasip2"), &manifest["layers"][0]["digest"]]
    );
    assert_eq!(config["component"]["exports"], json!(["plimsoll:module/admitter@1.0.0"]));
    tools.run(&format!("oras pull --plain-http {}", fixture.pinned));
    let file =
        manifest["layers"][0]["annotations"]["org.opencontainers.image.title"].as_str().unwrap();
    assert!(fs::read(tools.path(file)).unwrap() == built);

    tools.run(&format!("oras push --plain-http {host}/other:1 {file}:application/wasm"));
    fixture.run(&format!("pull oci://{host}/other:1 -o pulled.wasm")).exits(0);
    assert!(fixture.shell.read("pulled.wasm") == built);
    tools.run(&format!("oras push --plain-http {host}/other:2 cosign.pub"));
    fixture.run(&format!("pull oci://{host}/other:2")).exits(2).says("it is not a module");
    fixture.run(&format!("pull oci://{host}/other:3")).exits(2).says("no such tag or digest");
    // The same module has the same digest, and its version is its tag.
    let again = fixture
        .shell
        .run(&format!("push policy.yaml oci://{host}/rules"))
        .exits(0)
        .says("/rules:0.0.0");
    assert_eq!(again.stdout.trim(), fixture.pinned);
}

#[test]
fn the_store_serves_while_the_registry_is_down_and_never_what_is_damaged() {
    let fixture = RegistryFixture::new();
    let (tag, digest) = (
        format!("oci://{}/rules:1", fixture.gateway.address),
        fixture.pinned.split_once('@').unwrap().1,
    );
    let module = format!(
        "{{apiVersion: plimsoll.dev/v1alpha1, kind: Module, metadata: {{name: m}}, spec: {{source: {{oci: '{tag}'}}}}}}"
    );
    fixture.shell.write("m.yaml", module);
    fixture.run("check -m m.yaml pod.yaml").exits(1).prints("images must be pinned");
    fixture.gateway.handle(|_| Vec::new());
    fixture
        .run(&format!("check -m {tag} pod.yaml"))
        .exits(1)
        .says(&format!("as it was last pulled, {digest}"));
    fixture.run(&format!("inspect {tag}@{digest}")).exits(0).never_shows("warning");

    let stored = format!("cache/modules/packages-v1/{}", digest.replace(':', "-"));
    let mut bytes = fixture.shell.read(&stored);
    *bytes.last_mut().unwrap() ^= 1;
    fixture.shell.write(&stored, bytes);
    fixture.run(&format!("inspect {tag}@{digest}")).exits(2).says("cannot reach");
    fixture.gateway.handle(Exchange::pass);
    fixture.run(&format!("inspect {tag}@{digest}")).exits(0);
}

#[test]
fn only_a_trusted_keys_signature_of_this_very_manifest_counts() {
    let (fixture, key, stranger) = (RegistryFixture::new(), Cosign::generate(), Cosign::generate());
    let (host, trusted) = (fixture.registry.address, trusting(&key));
    fixture.pull("").exits(0);
    // The stored copy was pulled without a key, so it does not count as verified.
    fixture
        .run(&format!("inspect oci://{}{trusted}", fixture.pinned))
        .exits(2)
        .says("has no cosign signature");
    key.attest(&fixture.pinned);
    fixture.pull(&trusted).exits(2).says("has no cosign signature");
    stranger.sign(&fixture.pinned);
    fixture.pull(&trusted).exits(2).says("is signed, but by no trusted key");
    key.sign(&fixture.pinned);
    fixture.pull(&trusted).exits(0).says("signed by the trusted key sha256:");
    fixture.pull(&(trusting(&Cosign::generate()) + &trusted)).exits(0);

    // The registry offers the same signatures for another module too.
    fixture.shell.edit("policy.yaml", "pinned", "fixed");
    let other =
        fixture.shell.run(&format!("push policy.yaml oci://{host}/rules:1")).exits(0).stdout;
    let tag = |pinned: &str| pinned.trim().replace("@sha256:", ":sha256-");
    key.run(&format!(
        "crane tag {} {}",
        tag(&fixture.pinned),
        tag(&other).rsplit(':').next().unwrap()
    ));
    fixture.pull(&trusted).exits(2).says("has no cosign signature");
    key.sign_the_older_way(other.trim());
    fixture.pull(&trusted).exits(0);
    fixture.pull(&trusting(&stranger)).exits(2).says("by no trusted key");
}

#[test]
fn a_bundle_is_found_through_the_referrers_api_too() {
    let (fixture, key) = (RegistryFixture::new(), Cosign::generate());
    key.sign(&fixture.pinned);
    fixture.gateway.handle(|exchange| match exchange.path.split_once("/referrers/sha256:") {
        Some((repository, hex)) => {
            exchange.pass_to(&format!("{repository}/manifests/sha256-{hex}"))
        }
        None if exchange.path.contains("/manifests/sha256-") => Exchange::reply(404, "a: b", ""),
        None => exchange.pass(),
    });
    fixture.pull(&trusting(&key)).exits(0);
    fixture.pull(&trusting(&Cosign::generate())).exits(2).says("by no trusted key");
}

#[test]
fn a_key_is_read_as_people_save_it_and_a_private_one_is_never_shown() {
    let (fixture, key) = (RegistryFixture::new(), Cosign::generate());
    key.sign(&fixture.pinned);
    let pem = fs::read_to_string(key.path("cosign.pub")).unwrap();
    for saved in [
        format!("\u{feff}{}", pem.replace('\n', "\r\n")),
        format!("# ours\n  {}", pem.trim().replace('\n', "\n  ")),
    ] {
        fixture.shell.write("key.pem", saved);
        fixture.pull(" --trusted-key key.pem").exits(0);
    }
    let private = fs::read_to_string(key.path("cosign.key")).unwrap();
    let ran = fixture
        .shell
        .pipe(&["pull", &format!("oci://{}", fixture.pinned), "--trusted-key", &private], b"");
    ran.exits(2).says("it holds a private key").never_shows(private.lines().nth(1).unwrap());
    fixture.pull(" --trusted-key pod.yaml").exits(2).says("no PEM `PUBLIC KEY`");
    fixture.pull(" --trusted-key=").exits(2).says("in `--trusted-key`, cannot read");
}

#[test]
fn a_transfer_is_retried_and_then_fails_with_its_cause() {
    let fixture = RegistryFixture::new();
    let refusals = Arc::new(AtomicUsize::new(0));
    fixture.gateway.handle(move |exchange| {
        match exchange.path.contains("/blobs/") && refusals.fetch_add(1, Ordering::Relaxed) < 2 {
            true => Exchange::reply(429, "retry-after: 0", ""),
            false => exchange.pass(),
        }
    });
    fixture.pull("").exits(0);
    fixture.gateway.handle(|_| {
        Exchange::reply(429, "retry-after: 3600", r#"{"errors":[{"code":"TOOMANYREQUESTS"}]}"#)
    });
    fixture.pull("").exits(2).says("answered 429 Too Many Requests (TOOMANYREQUESTS)");
    fixture.gateway.damage_layers(|response| response.truncate(50_000));
    fixture.pull("").exits(2).says("was cut short after");
    fixture.gateway.damage_layers(|response| *response.last_mut().unwrap() ^= 1);
    fixture.pull("").exits(2).says("the layer should have the digest");

    let layer = json!({"mediaType": "application/wasm", "digest": format!("sha256:{}", "0".repeat(64)), "size": (64 << 20) + 1});
    fixture
        .gateway
        .handle(move |_| Exchange::reply(200, "a: b", &json!({"layers": [layer]}).to_string()));
    fixture.pull("").exits(2).says("a layer is larger than 64 MiB");
    fixture
        .run(&format!("pull oci://{}/rules@sha256:{}", fixture.gateway.address, "1".repeat(64)))
        .exits(2)
        .says("the manifest should have the digest");
    fixture.gateway.handle(|_| Exchange::reply(200, "a: b", &" ".repeat((4 << 20) + 1)));
    fixture.pull_from(fixture.gateway.address, "").exits(2).says("cannot pull");
}

#[test]
fn passwords_come_from_dockers_config_and_its_helpers_and_go_to_no_other_server() {
    let fixture = RegistryFixture::new();
    let (host, storage) = (fixture.gateway.address, Gateway::start(fixture.registry.address, None));
    storage.handle(|exchange| {
        if exchange.header("authorization").is_empty() {
            exchange.pass()
        } else {
            Exchange::reply(400, "a: b", "")
        }
    });
    let storage_host = storage.address;
    fixture.gateway.handle(move |exchange| {
        match (
            exchange.path.starts_with("/token?scope=repository%3Arules%3Apull"),
            exchange.header("authorization"),
        ) {
            (true, given) if given.ends_with(PASSWORD) => {
                Exchange::reply(200, "a: b", r#"{"token":"issued"}"#)
            }
            (false, "Bearer issued")
                if exchange.method == "GET" && exchange.path.contains("/blobs/") =>
            {
                Exchange::reply(
                    307,
                    &format!("location: http://{storage_host}{}", exchange.path),
                    "",
                )
            }
            (false, "Bearer issued") => exchange.pass(),
            _ => Exchange::reply(
                401,
                &format!(r#"www-authenticate: Bearer realm="http://{host}/token",service="a, b""#),
                "",
            ),
        }
    });
    fixture.pull("").exits(2).says("401 Unauthorized; use `docker login`");
    fixture.shell.write(
        "docker/config.json",
        json!({"auths": {host.to_string(): {"auth": PASSWORD}}}).to_string(),
    );
    fixture.pull("").exits(0);
    fixture.shell.edit("policy.yaml", "pinned", "fixed");
    fixture.run(&format!("push policy.yaml oci://{host}/rules:2")).exits(0);

    fixture.shell.write("docker/config.json", r#"{"credsStore": "vault"}"#);
    fixture
        .pull("")
        .exits(2)
        .says("the credential helper that Docker's `config.json` names cannot be run");
    for (status, code) in [(0, 0), (1, 2)] {
        let script = format!(
            "#!/bin/sh\nread -r _\necho '{{\"Username\": \"me\", \"Secret\": \"hunter2\"}}'\nexit {status}\n"
        );
        fixture.shell.write("bin/docker-credential-vault", script);
        fs::set_permissions(
            fixture.shell.path("bin/docker-credential-vault"),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        fixture.pull("").exits(code).never_shows("hunter2");
    }
    fixture.shell.write("docker/config.json", "{\"auths\": hunter2");
    fixture.pull("").exits(2).says("Docker's `config.json` is malformed").never_shows("hunter2");
}

#[test]
fn a_private_authority_has_to_be_named() {
    let (fixture, authority) = (RegistryFixture::new(), Authority::new("registry"));
    let secure = Gateway::start(fixture.registry.address, Some(authority.server()));
    fixture
        .pull_from(secure.address, "")
        .exits(2)
        .says("cannot trust https://")
        .says("--registry-ca");
    fixture.shell.write("ca.pem", authority.credentials().certificate);
    fixture.pull_from(secure.address, " --registry-ca ca.pem").exits(0);
}

#[test]
fn a_module_crosses_an_air_gap_with_its_signatures_and_is_read_from_the_mirror() {
    let (fixture, inside) = (RegistryFixture::new(), Registry::start());
    let (newer, older, inside_host) = (Cosign::generate(), Cosign::generate(), inside.address);
    newer.sign(&fixture.pinned);
    older.sign_the_older_way(&fixture.pinned);
    fixture
        .run(&format!("copy oci://{}/rules:1 stick", fixture.registry.address))
        .exits(0)
        .says("with 2 signatures");
    newer.run(&format!(
        "oras manifest fetch --oci-layout {}:1",
        fixture.shell.path("stick").display()
    ));
    let copy =
        |flags: &str| fixture.run(&format!("copy stick oci://{inside_host}/mirrored/rules{flags}"));
    copy(&trusting(&Cosign::generate())).exits(2).says("by no trusted key");
    let copied = copy(&trusting(&newer)).exits(0).stdout;
    assert_eq!(copied.trim().split_once('@').unwrap().1, fixture.pinned.split_once('@').unwrap().1);
    newer.verify(&format!("{inside_host}/mirrored/rules:1"));

    fixture.gateway.handle(|_| Vec::new());
    for key in [&newer, &older] {
        fixture
            .pull(&format!(
                "{} --registry-mirror {}={inside_host}/mirrored",
                trusting(key),
                fixture.gateway.address
            ))
            .exits(0);
    }
    assert!(fixture.shell.read("pulled.wasm") == fixture.shell.read("built.wasm"));
}
