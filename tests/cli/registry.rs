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
pub(crate) struct Dock {
    pub(crate) shell: Shell,
    pub(crate) registry: Registry,
    pub(crate) gateway: Gateway,
    /// As `push` prints it.
    pub(crate) pinned: String,
}

impl Dock {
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
    let (dock, tools) = (Dock::new(), Cosign::generate());
    let (host, built) = (dock.registry.address, dock.shell.read("built.wasm"));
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
    tools.run(&format!("oras pull --plain-http {}", dock.pinned));
    let file =
        manifest["layers"][0]["annotations"]["org.opencontainers.image.title"].as_str().unwrap();
    assert!(fs::read(tools.path(file)).unwrap() == built);

    tools.run(&format!("oras push --plain-http {host}/other:1 {file}:application/wasm"));
    dock.run(&format!("pull oci://{host}/other:1 -o pulled.wasm")).exits(0);
    assert!(dock.shell.read("pulled.wasm") == built);
    tools.run(&format!("oras push --plain-http {host}/other:2 cosign.pub"));
    dock.run(&format!("pull oci://{host}/other:2")).exits(2).says("it is not a module");
    dock.run(&format!("pull oci://{host}/other:3")).exits(2).says("no such tag or digest");
    // The same module has the same digest, and its version is its tag.
    let again = dock
        .shell
        .run(&format!("push policy.yaml oci://{host}/rules"))
        .exits(0)
        .says("/rules:0.0.0");
    assert_eq!(again.stdout.trim(), dock.pinned);
}

#[test]
fn the_store_serves_while_the_registry_is_down_and_never_what_is_damaged() {
    let dock = Dock::new();
    let (tag, digest) =
        (format!("oci://{}/rules:1", dock.gateway.address), dock.pinned.split_once('@').unwrap().1);
    let module = format!(
        "{{apiVersion: plimsoll.dev/v1alpha1, kind: Module, metadata: {{name: m}}, spec: {{source: {{oci: '{tag}'}}}}}}"
    );
    dock.shell.write("m.yaml", module);
    dock.run("check -m m.yaml pod.yaml").exits(1).prints("images must be pinned");
    dock.gateway.handle(|_| Vec::new());
    dock.run(&format!("check -m {tag} pod.yaml"))
        .exits(1)
        .says(&format!("as it was last pulled, {digest}"));
    dock.run(&format!("inspect {tag}@{digest}")).exits(0).never_shows("warning");

    let stored = format!("cache/modules/packages-v1/{}", digest.replace(':', "-"));
    let mut bytes = dock.shell.read(&stored);
    *bytes.last_mut().unwrap() ^= 1;
    dock.shell.write(&stored, bytes);
    dock.run(&format!("inspect {tag}@{digest}")).exits(2).says("cannot reach");
    dock.gateway.handle(Exchange::pass);
    dock.run(&format!("inspect {tag}@{digest}")).exits(0);
}

#[test]
fn only_a_trusted_keys_signature_of_this_very_manifest_counts() {
    let (dock, key, stranger) = (Dock::new(), Cosign::generate(), Cosign::generate());
    let (host, trusted) = (dock.registry.address, trusting(&key));
    dock.pull("").exits(0);
    // What is stored was pulled without a key, and does not pass for verified.
    dock.run(&format!("inspect oci://{}{trusted}", dock.pinned))
        .exits(2)
        .says("has no cosign signature");
    key.attest(&dock.pinned);
    dock.pull(&trusted).exits(2).says("has no cosign signature");
    stranger.sign(&dock.pinned);
    dock.pull(&trusted).exits(2).says("is signed, but by no trusted key");
    key.sign(&dock.pinned);
    dock.pull(&trusted).exits(0).says("signed by the trusted key sha256:");
    dock.pull(&(trusting(&Cosign::generate()) + &trusted)).exits(0);

    // Its signatures are offered for another module too.
    dock.shell.edit("policy.yaml", "pinned", "fixed");
    let other = dock.shell.run(&format!("push policy.yaml oci://{host}/rules:1")).exits(0).stdout;
    let tag = |pinned: &str| pinned.trim().replace("@sha256:", ":sha256-");
    key.run(&format!(
        "crane tag {} {}",
        tag(&dock.pinned),
        tag(&other).rsplit(':').next().unwrap()
    ));
    dock.pull(&trusted).exits(2).says("has no cosign signature");
    key.sign_the_older_way(other.trim());
    dock.pull(&trusted).exits(0);
    dock.pull(&trusting(&stranger)).exits(2).says("by no trusted key");
}

#[test]
fn a_bundle_is_found_through_the_referrers_api_too() {
    let (dock, key) = (Dock::new(), Cosign::generate());
    key.sign(&dock.pinned);
    dock.gateway.handle(|exchange| match exchange.path.split_once("/referrers/sha256:") {
        Some((repository, hex)) => {
            exchange.pass_to(&format!("{repository}/manifests/sha256-{hex}"))
        }
        None if exchange.path.contains("/manifests/sha256-") => Exchange::reply(404, "a: b", ""),
        None => exchange.pass(),
    });
    dock.pull(&trusting(&key)).exits(0);
    dock.pull(&trusting(&Cosign::generate())).exits(2).says("by no trusted key");
}

#[test]
fn a_key_is_read_as_people_save_it_and_a_private_one_is_never_shown() {
    let (dock, key) = (Dock::new(), Cosign::generate());
    key.sign(&dock.pinned);
    let pem = fs::read_to_string(key.path("cosign.pub")).unwrap();
    for saved in [
        format!("\u{feff}{}", pem.replace('\n', "\r\n")),
        format!("# ours\n  {}", pem.trim().replace('\n', "\n  ")),
    ] {
        dock.shell.write("key.pem", saved);
        dock.pull(" --trusted-key key.pem").exits(0);
    }
    let private = fs::read_to_string(key.path("cosign.key")).unwrap();
    let ran = dock
        .shell
        .pipe(&["pull", &format!("oci://{}", dock.pinned), "--trusted-key", &private], b"");
    ran.exits(2).says("it holds a private key").never_shows(private.lines().nth(1).unwrap());
    dock.pull(" --trusted-key pod.yaml").exits(2).says("no PEM `PUBLIC KEY`");
    dock.pull(" --trusted-key=").exits(2).says("in `--trusted-key`, cannot read");
}

#[test]
fn a_transfer_is_retried_and_then_fails_with_its_cause() {
    let dock = Dock::new();
    let refusals = Arc::new(AtomicUsize::new(0));
    dock.gateway.handle(move |exchange| {
        match exchange.path.contains("/blobs/") && refusals.fetch_add(1, Ordering::Relaxed) < 2 {
            true => Exchange::reply(429, "retry-after: 0", ""),
            false => exchange.pass(),
        }
    });
    dock.pull("").exits(0);
    dock.gateway.handle(|_| {
        Exchange::reply(429, "retry-after: 3600", r#"{"errors":[{"code":"TOOMANYREQUESTS"}]}"#)
    });
    dock.pull("").exits(2).says("answered 429 Too Many Requests (TOOMANYREQUESTS)");
    dock.gateway.damage_layers(|response| response.truncate(50_000));
    dock.pull("").exits(2).says("was cut short after");
    dock.gateway.damage_layers(|response| *response.last_mut().unwrap() ^= 1);
    dock.pull("").exits(2).says("the layer should have the digest");

    let layer = json!({"mediaType": "application/wasm", "digest": format!("sha256:{}", "0".repeat(64)), "size": (64 << 20) + 1});
    dock.gateway
        .handle(move |_| Exchange::reply(200, "a: b", &json!({"layers": [layer]}).to_string()));
    dock.pull("").exits(2).says("a layer is larger than 64 MiB");
    dock.run(&format!("pull oci://{}/rules@sha256:{}", dock.gateway.address, "1".repeat(64)))
        .exits(2)
        .says("the manifest should have the digest");
    dock.gateway.handle(|_| Exchange::reply(200, "a: b", &" ".repeat((4 << 20) + 1)));
    dock.pull_from(dock.gateway.address, "").exits(2).says("cannot pull");
}

#[test]
fn passwords_come_from_dockers_config_and_its_helpers_and_go_to_no_other_server() {
    let dock = Dock::new();
    let (host, storage) = (dock.gateway.address, Gateway::start(dock.registry.address, None));
    storage.handle(|exchange| {
        if exchange.header("authorization").is_empty() {
            exchange.pass()
        } else {
            Exchange::reply(400, "a: b", "")
        }
    });
    let storage_host = storage.address;
    dock.gateway.handle(move |exchange| {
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
    dock.pull("").exits(2).says("401 Unauthorized; use `docker login`");
    dock.shell.write(
        "docker/config.json",
        json!({"auths": {host.to_string(): {"auth": PASSWORD}}}).to_string(),
    );
    dock.pull("").exits(0);
    dock.shell.edit("policy.yaml", "pinned", "fixed");
    dock.run(&format!("push policy.yaml oci://{host}/rules:2")).exits(0);

    dock.shell.write("docker/config.json", r#"{"credsStore": "vault"}"#);
    dock.pull("")
        .exits(2)
        .says("the credential helper that Docker's `config.json` names cannot be run");
    for (status, code) in [(0, 0), (1, 2)] {
        let script = format!(
            "#!/bin/sh\nread -r _\necho '{{\"Username\": \"me\", \"Secret\": \"hunter2\"}}'\nexit {status}\n"
        );
        dock.shell.write("bin/docker-credential-vault", script);
        fs::set_permissions(
            dock.shell.path("bin/docker-credential-vault"),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        dock.pull("").exits(code).never_shows("hunter2");
    }
    dock.shell.write("docker/config.json", "{\"auths\": hunter2");
    dock.pull("").exits(2).says("Docker's `config.json` is malformed").never_shows("hunter2");
}

#[test]
fn a_private_authority_has_to_be_named() {
    let (dock, authority) = (Dock::new(), Authority::new("registry"));
    let secure = Gateway::start(dock.registry.address, Some(authority.server()));
    dock.pull_from(secure.address, "").exits(2).says("cannot trust https://").says("--registry-ca");
    dock.shell.write("ca.pem", authority.credentials().certificate);
    dock.pull_from(secure.address, " --registry-ca ca.pem").exits(0);
}

#[test]
fn a_module_crosses_an_air_gap_with_its_signatures_and_is_read_from_the_mirror() {
    let (dock, inside) = (Dock::new(), Registry::start());
    let (newer, older, inside_host) = (Cosign::generate(), Cosign::generate(), inside.address);
    newer.sign(&dock.pinned);
    older.sign_the_older_way(&dock.pinned);
    dock.run(&format!("copy oci://{}/rules:1 stick", dock.registry.address))
        .exits(0)
        .says("with 2 signatures");
    newer
        .run(&format!("oras manifest fetch --oci-layout {}:1", dock.shell.path("stick").display()));
    let copy =
        |flags: &str| dock.run(&format!("copy stick oci://{inside_host}/mirrored/rules{flags}"));
    copy(&trusting(&Cosign::generate())).exits(2).says("by no trusted key");
    let copied = copy(&trusting(&newer)).exits(0).stdout;
    assert_eq!(copied.trim().split_once('@').unwrap().1, dock.pinned.split_once('@').unwrap().1);
    newer.verify(&format!("{inside_host}/mirrored/rules:1"));

    dock.gateway.handle(|_| Vec::new());
    for key in [&newer, &older] {
        dock.pull(&format!(
            "{} --registry-mirror {}={inside_host}/mirrored",
            trusting(key),
            dock.gateway.address
        ))
        .exits(0);
    }
    assert!(dock.shell.read("pulled.wasm") == dock.shell.read("built.wasm"));
}
