//! A module's tag, signatures and attestations in a registry.

use std::fs;

use plimsoll_harness::{Cosign, Exchange};

use crate::registry::{RegistryFixture, trusting};

fn digest(pinned: &str) -> &str {
    pinned.trim().split_once('@').unwrap().1
}

#[test]
fn push_and_copy_say_when_they_move_a_tag_and_can_refuse_to() {
    let (fixture, tools) = (RegistryFixture::new(), Cosign::generate());
    let (host, old) = (fixture.registry.address, digest(&fixture.pinned));
    let current = || tools.run(&format!("crane digest {host}/rules:1"));
    let push = |tail: &str| fixture.run(&format!("push policy.yaml oci://{host}/rules{tail}"));
    for tail in [":1", ":1 --no-overwrite", ":latest --no-overwrite"] {
        push(tail).exits(0).never_shows("moved");
    }
    fixture.run(&format!("copy oci://{host}/rules:1 stick")).exits(0).never_shows("moved");

    fixture.shell.edit("policy.yaml", "pinned", "fixed");
    push(":1 --no-overwrite").exits(2).says(&format!("the tag `1` already names {old}"));
    assert_eq!(current().trim(), old);
    push(":latest").exits(0).says("note: moved the tag `latest`");
    let moved = push(":1").exits(0);
    let new = digest(&moved.stdout).to_owned();
    moved.says(&format!("warning: moved the tag `1` from {old} to {new}"));

    fixture.run(&format!("copy oci://{host}/rules:1 stick --no-overwrite")).exits(2).says(old);
    assert!(!fixture.shell.path("stick/blobs").join(new.replace(':', "/")).exists());
    let back = format!("copy stick oci://{host}/rules");
    fixture.run(&format!("{back} --no-overwrite")).exits(2).says(&format!("already names {new}"));
    fixture.run(&back).exits(0).says(&format!("moved the tag `1` from {new} to {old}"));

    // An account that may only push.
    fixture.gateway.handle(|it| match it.method == "GET" && it.path.contains("/manifests/") {
        true => Exchange::reply(403, "a: b", ""),
        false => it.pass(),
    });
    let blind = format!("push policy.yaml oci://{}/rules:1", fixture.gateway.address);
    fixture.run(&format!("{blind} --no-overwrite")).exits(2).says("403 Forbidden");
    fixture.run(&blind).exits(0).says("cannot tell whether the tag `1` has moved");
}

#[test]
fn a_layout_that_oras_wrote_gives_up_its_signatures_and_what_is_attached_to_those() {
    let (fixture, key) = (RegistryFixture::new(), Cosign::generate());
    let (host, stick) = (fixture.registry.address, key.path("stick").display().to_string());
    key.sign(&fixture.pinned);
    let attach =
        "oras attach --plain-http --artifact-type a/sbom --format go-template={{.reference}}";
    let sbom = key.run(&format!("{attach} {} predicate.json", fixture.pinned));
    key.sign(sbom.trim());
    key.run(&format!("oras cp -r --from-plain-http {host}/rules:1 --to-oci-layout {stick}:1"));

    fixture
        .run(&format!("copy {stick} oci://{host}/inside{}", trusting(&key)))
        .exits(0)
        .says("with 3 signatures");
    key.verify(&format!("{host}/inside:1"));
    key.verify(&format!("{host}/inside@{}", digest(&sbom)));
    fixture.run(&format!("pull oci://{host}/inside:1{}", trusting(&key))).exits(0);
    // Our own layouts list each referrer in both ways.
    fixture.run(&format!("copy {stick} ours")).exits(0);
    fixture.run("copy ours again").exits(0).says("with 3 signatures");
}

#[test]
fn attestations_in_cosigns_older_format_are_copied() {
    let (fixture, key) = (RegistryFixture::new(), Cosign::generate());
    let host = fixture.registry.address;
    key.run(&format!(
        "cosign attest -y --key cosign.key --use-signing-config=false --tlog-upload=false --new-bundle-format=false --predicate predicate.json --type custom {}",
        fixture.pinned
    ));
    fixture.run(&format!("copy oci://{host}/rules:1 stick")).exits(0).says("with 1 signature");
    fixture.run(&format!("copy stick oci://{host}/inside")).exits(0);
    key.run(&format!(
        "cosign verify-attestation --key cosign.pub --insecure-ignore-tlog --new-bundle-format=false --type custom {host}/inside:1"
    ));
}

#[test]
fn each_key_type_in_the_manual_verifies_what_cosign_signs_with_it() {
    let (fixture, key) = (RegistryFixture::new(), Cosign::generate());
    let import = |options: &str| {
        key.run(&format!("openssl genpkey -algorithm {options} -out private.pem"));
        for name in ["cosign.key", "cosign.pub"] {
            fs::remove_file(key.path(name)).unwrap();
        }
        key.run("cosign import-key-pair --key private.pem --output-key-prefix cosign");
    };
    let push = |repository: String| {
        let line = format!("push built.wasm oci://{}/{repository}", fixture.registry.address);
        fixture.shell.run(&line).exits(0).stdout.trim().to_owned()
    };
    let pull = |pinned: &str| {
        let _ = fs::remove_dir_all(fixture.shell.path("cache"));
        fixture.run(&format!("pull oci://{pinned}{}", trusting(&key)))
    };
    for (name, options) in [
        ("p256", "EC -pkeyopt ec_paramgen_curve:P-256"),
        ("p384", "EC -pkeyopt ec_paramgen_curve:P-384"),
        ("rsa2048", "RSA -pkeyopt rsa_keygen_bits:2048"),
        ("rsa4096", "RSA -pkeyopt rsa_keygen_bits:4096"),
    ] {
        import(options);
        let [bundled, older] = ["bundled", "older"].map(|form| push(format!("{name}-{form}")));
        key.sign(&bundled);
        key.sign_the_older_way(&older);
        pull(&bundled).exits(0);
        pull(&older).exits(0);
    }
    import("ED25519");
    key.sign_the_older_way(&fixture.pinned);
    pull(&fixture.pinned).exits(2).says("cosign's Ed25519 signatures cannot be verified");
}
