//! Keyless signatures, which the real cosign makes against a Sigstore on loopback, and verifies too.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_harness::{Cosign, Sigstore};
use serde_json::{Value, json};

use crate::{
    integrations::{ran, tool},
    registry::{RegistryFixture, trusting},
    shell::{Ran, Shell, repository},
};

const ALICE: &str = "alice@example.com";
const ISSUER: &str = Sigstore::ISSUER;
const WORKFLOW: &str = Sigstore::WORKFLOW;
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";

fn identity(name: &str) -> String {
    format!(" --certificate-identity {name} --certificate-oidc-issuer {ISSUER}")
}

fn root(sigstore: &Sigstore) -> String {
    format!(" --trusted-root {}", sigstore.path("root.json").display())
}

/// Pulls `pinned` into an empty store, and asserts that cosign gives the same flags the same verdict.
#[track_caller]
fn agreed(fixture: &RegistryFixture, sigstore: &Sigstore, pinned: &str, flags: &str) -> Ran {
    let _ = fs::remove_dir_all(fixture.shell.path("cache"));
    let ours = fixture.run(&format!("pull oci://{pinned} -o pulled.wasm{flags}"));
    // Without this flag, cosign ignores a bundle's timestamp.
    let has_bundle = !pinned.contains("/older@");
    let theirs = sigstore.verify(&format!("--use-signed-timestamps={has_bundle} {pinned}{flags}"));
    let said = String::from_utf8_lossy(&theirs.stderr);
    assert_eq!(ours.code == 0, theirs.status.success(), "{flags}\n{}\n{said}", ours.stderr);
    ours
}

/// The fixture's module, unsigned, in another repository.
fn unsigned_copy(fixture: &RegistryFixture, sigstore: &Sigstore, name: &str) -> String {
    let pinned = fixture.pinned.replace("/rules@", &format!("/{name}@"));
    sigstore.run(&format!("crane copy {} {pinned}", fixture.pinned));
    pinned
}

#[test]
fn identities_and_issuers_match_as_they_do_for_cosign() {
    let (fixture, sigstore) = (RegistryFixture::new(), Sigstore::start());
    let pull =
        |flags: &str| agreed(&fixture, &sigstore, &fixture.pinned, &(root(&sigstore) + flags));
    pull(&identity(ALICE)).exits(2).says("has no cosign signature");
    sigstore.cosign(WORKFLOW, &format!("sign {}", fixture.pinned));
    pull(&identity(ALICE))
        .exits(2)
        .says(&format!("the identity `{WORKFLOW}` of the issuer `{ISSUER}` is not trusted"));
    sigstore.cosign(ALICE, &format!("sign {}", fixture.pinned));
    for name in [ALICE, WORKFLOW] {
        pull(&identity(name)).exits(0).says(&format!("the trusted identity {name} ({ISSUER})"));
    }
    for (name, issuer, refusal) in [
        (
            r"-regexp ^https://git\.example\.com/team/.+@refs/heads/main$",
            "=https://login.example.com",
            "",
        ),
        ("-regexp ice@ex", r"-regexp ^https://(login|sso)\.example\.com$", ""),
        ("-regexp ^ice@ex", "-regexp .", "the identity `alice@example.com` of"),
        ("=ice@example.com", "-regexp .", "the identity `alice@example.com` of"),
        ("=Alice@example.com", "-regexp .", "the identity `alice@example.com` of"),
        (
            "=alice@example.com",
            "=https://login.example.com/",
            "the issuer `https://login.example.com` of",
        ),
        ("=alice@example.com", "-regexp ^login", "the issuer `https://login.example.com` of"),
    ] {
        let flags = format!(" --certificate-identity{name} --certificate-oidc-issuer{issuer}");
        pull(&flags).exits(if refusal.is_empty() { 0 } else { 2 }).says(refusal);
    }
}

#[test]
fn each_authority_and_log_must_be_in_the_trusted_root() {
    let (fixture, sigstore, other) = (RegistryFixture::new(), Sigstore::start(), Sigstore::start());
    let older = unsigned_copy(&fixture, &sigstore, "older");
    sigstore.cosign(ALICE, &format!("sign {}", fixture.pinned));
    sigstore.sign_the_older_way(ALICE, &older);
    agreed(&fixture, &sigstore, &older, &(root(&sigstore) + &identity(ALICE))).exits(0);
    agreed(&fixture, &sigstore, &older, &(root(&sigstore) + &identity(WORKFLOW)))
        .exits(2)
        .says("the identity `alice@example.com` of");
    let flags = format!(
        "{} --trusted-root {}",
        identity(ALICE),
        fixture.shell.path("mixed.json").display()
    );
    for (part, refusal) in [
        ("certificateAuthorities", "certificate chain is invalid"),
        ("ctlogs", "invalid signed certificate timestamp"),
        ("tlogs", "unknown transparency log"),
        ("timestampAuthorities", "invalid RFC 3161 timestamp"),
    ] {
        let mut mixed = sigstore.root();
        mixed[part] = other.root()[part].take();
        fixture.shell.write("mixed.json", mixed.to_string());
        agreed(&fixture, &sigstore, &fixture.pinned, &flags).exits(2).says(refusal);
        if part != "timestampAuthorities" {
            agreed(&fixture, &sigstore, &older, &flags).exits(2).says(refusal);
        }
    }
    // The built-in root is the public instance's.
    fixture.pull(&identity(ALICE)).exits(2).says("is not valid under the trusted root");
}

#[test]
fn a_changed_bundle_is_refused_and_hides_no_good_one() {
    let (fixture, sigstore) = (RegistryFixture::new(), Sigstore::start());
    let flags = root(&sigstore) + &identity(ALICE);
    let [bundle, other] = [ALICE, WORKFLOW].map(|name| -> Value {
        sigstore.cosign(name, &format!("sign --bundle bundle.json {}", fixture.pinned));
        fs::read_to_string(sigstore.path("bundle.json")).unwrap().parse().unwrap()
    });
    let attach = |pinned: &str, bundle: &Value| {
        fs::write(sigstore.path("bundle.json"), bundle.to_string()).unwrap();
        sigstore.run(&format!(
            "oras attach --plain-http --artifact-type {BUNDLE} {pinned} bundle.json:{BUNDLE}"
        ));
    };
    let payload = BASE64_STANDARD.decode(bundle["dsseEnvelope"]["payload"].as_str().unwrap());
    let padded = BASE64_STANDARD.encode([payload.unwrap(), b" ".into()].concat());
    let entry = |field: &str| format!("/verificationMaterial/tlogEntries/0{field}");
    let others = |path: &str| (path.into(), other.pointer(path).unwrap().clone());
    let cases: [((String, Value), &str); 7] = [
        (("/dsseEnvelope/payload".into(), json!(padded)), "invalid DSSE envelope signature"),
        (others("/verificationMaterial/certificate"), "invalid DSSE envelope signature"),
        (others("/verificationMaterial/timestampVerificationData"), "invalid RFC 3161 timestamp"),
        (others(&entry("")), "log entry does not match the bundle"),
        ((entry("/integratedTime"), json!("1700000000")), "invalid inclusion promise"),
        (
            (entry("/inclusionProof/hashes/0"), json!(BASE64_STANDARD.encode([0; 32]))),
            "invalid inclusion proof",
        ),
        (("/verificationMaterial/tlogEntries".into(), json!([])), "is in no transparency log"),
    ];
    for (index, ((path, value), refusal)) in cases.into_iter().enumerate() {
        let mut changed = bundle.clone();
        *changed.pointer_mut(&path).unwrap() = value;
        let pinned = unsigned_copy(&fixture, &sigstore, &format!("case{index}"));
        attach(&pinned, &changed);
        agreed(&fixture, &sigstore, &pinned, &flags).exits(2).says(refusal);
        attach(&fixture.pinned, &changed);
    }
    // Cosign reads this kind of entry, and the manual says that Plimsoll does not.
    let mut unsupported = bundle.clone();
    *unsupported.pointer_mut(&entry("/kindVersion/version")).unwrap() = json!("0.0.2");
    let pinned = unsigned_copy(&fixture, &sigstore, "unsupported");
    attach(&pinned, &unsupported);
    fixture.run(&format!("pull oci://{pinned}{flags}")).exits(2).says("cosign 3.1 or later");

    fixture.pull(&flags).exits(2).says("by no trusted identity; ").says(" more");
    attach(&fixture.pinned, &bundle);
    fixture.pull(&flags).exits(0);
}

#[test]
fn an_attestation_is_no_signature_and_the_store_verifies_again_offline() {
    let (fixture, sigstore) = (RegistryFixture::new(), Sigstore::start());
    let flags = root(&sigstore) + &identity(ALICE);
    sigstore.cosign(
        ALICE,
        &format!("attest --predicate predicate.json --type custom {}", fixture.pinned),
    );
    fixture.pull(&flags).exits(2).says("has no cosign signature");

    sigstore.cosign(ALICE, &format!("sign {}", fixture.pinned));
    fixture.pull(&flags).exits(0);
    fixture.gateway.handle(|_| Vec::new());
    let digest = fixture.pinned.split_once('@').unwrap().1;
    let offline = format!("pull oci://{}/rules@{digest} -o pulled.wasm", fixture.gateway.address);
    fixture.run(&format!("{offline}{flags}")).exits(0).says(ALICE);
    fixture
        .run(&format!("{offline}{}{}", root(&sigstore), identity(WORKFLOW)))
        .exits(2)
        .says("cannot reach");
}

#[test]
fn keys_and_identities_are_trusted_side_by_side_through_a_folder_and_for_charts() {
    let (fixture, sigstore, key) = (RegistryFixture::new(), Sigstore::start(), Cosign::generate());
    let (host, alice) = (fixture.registry.address, root(&sigstore) + &identity(ALICE));
    let both = trusting(&key) + &alice;
    sigstore.cosign(WORKFLOW, &format!("sign {}", fixture.pinned));
    fixture.pull(&trusting(&key)).exits(2).says("its keyless signature needs a trusted identity");
    fixture.pull(&both).exits(2).says("by no trusted key or identity");
    key.sign(&fixture.pinned);
    fixture.pull(&both).exits(0).says("signed by the trusted key");
    fixture
        .run(&format!("copy oci://{host}/rules:1 carry{alice}"))
        .exits(2)
        .says("a signature was made with a key");

    sigstore.cosign(ALICE, &format!("sign {}", fixture.pinned));
    fixture.run(&format!("copy oci://{host}/rules:1 carry{alice}")).exits(0).says("3 signatures");
    let inside = fixture.run(&format!("copy carry oci://{host}/inside/rules{alice}")).exits(0);
    agreed(&fixture, &sigstore, inside.stdout.trim(), &alice).exits(0);
    let mirror = format!("--registry-mirror {}={host}/inside", fixture.gateway.address);
    fixture.gateway.handle(|_| Vec::new());
    fixture.pull(&format!("{alice} {mirror}")).exits(0).says(ALICE);

    fixture.shell.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    sigstore.run(&format!("helm package {}", fixture.shell.path("web").display()));
    sigstore.run(&format!("helm push --plain-http web-1.0.0.tgz oci://{host}"));
    let pull = format!("pull oci://{host}/web:1.0.0 -o web.wasm{alice}");
    fixture.run(&pull).exits(2).says("has no cosign signature");
    sigstore.cosign(ALICE, &format!("sign {host}/web:1.0.0"));
    fixture.run(&pull).exits(0).says(ALICE);
}

#[test]
fn a_project_file_names_signers_but_adds_none_to_those_of_its_ci() {
    let (fixture, sigstore, key) = (RegistryFixture::new(), Sigstore::start(), Cosign::generate());
    sigstore.cosign(ALICE, &format!("sign {}", fixture.pinned));
    fixture.shell.write("repo/root.json", sigstore.root().to_string());
    let check = json!({
        "module": format!("oci://{}", fixture.pinned),
        "certificate-identity": [WORKFLOW, ALICE],
        "certificate-oidc-issuer": ISSUER,
        "trusted-root": "root.json",
    });
    fixture.shell.write("repo/.plimsoll.yaml", json!({"version": 1, "check": check}).to_string());
    let check = |flags: &str| {
        fixture.shell.run(&format!("check --project repo/.plimsoll.yaml pod.yaml{flags}"))
    };
    check("").exits(1).prints("images must be pinned");
    check(&trusting(&key)).exits(2).says("by no trusted key;");
    check(&identity(ALICE)).exits(2).says("is not valid under the trusted root");
    check(&root(&Sigstore::start())).exits(2).says("is not valid under the trusted root");
}

#[test]
fn half_a_configuration_is_refused_and_never_turns_the_check_off() {
    let sigstore = Sigstore::start();
    let mut unlogged = sigstore.root();
    unlogged["tlogs"] = json!([]);
    let shell = Shell::with(&[
        ("unlogged.json", &unlogged.to_string()),
        ("damaged.json", &sigstore.root().to_string().replace("rawBytes", "bytes")),
        ("secret.json", r#"{"tlogs": "hunter2"}"#),
        ("root.pem", "-----BEGIN CERTIFICATE-----"),
    ]);
    // No command here gets as far as the folder.
    let (copy, alice) = ("copy from to", identity(ALICE));
    for (flags, refusal) in [
        (" --certificate-identity a".into(), "but no issuer"),
        (" --certificate-oidc-issuer a".into(), "but no identity"),
        (root(&sigstore), "but no identity"),
        (format!("{alice} --certificate-oidc-issuer-regexp a"), "more than one issuer"),
        (
            format!("{alice} --certificate-identity-regexp (a"),
            "`(a` is not a regular expression: unclosed group",
        ),
        (format!("{alice} --trusted-root unlogged.json"), "it has no `tlogs`"),
        (format!("{alice} --trusted-root damaged.json"), "it is damaged: missing field"),
        (format!("{alice} --trusted-root secret.json"), "give a `trusted_root.json`"),
        (format!("{alice} --trusted-root root.pem"), "it is not JSON"),
        (format!("{alice} --trusted-root absent.json"), "cannot read `absent.json`"),
    ] {
        shell.run(&format!("{copy}{flags}")).exits(2).says(refusal).never_shows("hunter2");
    }
    for name in ["IDENTITY", "IDENTITY_REGEXP", "OIDC_ISSUER", "OIDC_ISSUER_REGEXP"] {
        let mut command = shell.command(&["copy", "from", "to"]);
        ran(command.env(format!("PLIMSOLL_CERTIFICATE_{name}"), "")).exits(2).says("it is empty");
    }
}

#[test]
fn the_action_pushes_and_signs_as_its_workflow() {
    let (fixture, sigstore) = (RegistryFixture::new(), Sigstore::start());
    let to = format!("oci://{}/published:1", fixture.registry.address);
    let services = format!(
        "--signing-config={}\n--trusted-root={}",
        sigstore.path("services.json").display(),
        sigstore.path("root.json").display()
    );
    let action = |changes: &[(&str, &str)]| {
        let usual = tool(&fixture.shell, "", &[]);
        let mut step = tool(&fixture.shell, &repository("deploy/action/run"), &[]);
        sigstore.confine(&mut step).envs(usual.get_envs().map(|(name, it)| (name, it.unwrap())));
        step.envs([
            ("INPUT_PUSH", "built.wasm"),
            ("INPUT_TO", to.as_str()),
            ("INPUT_SIGN", "true"),
        ]);
        step.env("INPUT_SIGN_ARGUMENTS", &services).env("GITHUB_OUTPUT", "outputs");
        ran(step.envs(changes.iter().copied()))
    };
    for (change, refusal) in [
        (("ACTIONS_ID_TOKEN_REQUEST_URL", ""), "id-token: write"),
        (("INPUT_SIGN", "yes"), "must be true or false"),
        (("INPUT_SIGN", "false"), "sign-arguments needs"),
        (("INPUT_TO", ""), "push and to"),
        (("INPUT_PUSH", ""), "push and to"),
        (("INPUT_PATHS", "."), "a step of its own"),
    ] {
        action(&[change]).exits(2).prints(refusal);
    }
    fixture.run(&format!("pull {to}")).exits(2).says("no such tag");

    action(&[("INPUT_ARGUMENTS", "--no-overwrite")]).exits(0);
    let pinned = fixture.pinned.replace("/rules@", "/published@");
    assert_eq!(fixture.shell.read("outputs"), format!("reference={pinned}\n").as_bytes());
    agreed(&fixture, &sigstore, &pinned, &(root(&sigstore) + &identity(WORKFLOW))).exits(0);
}
