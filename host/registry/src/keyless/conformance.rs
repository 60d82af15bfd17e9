//! The verification cases of sigstore/sigstore-conformance.

use std::{env, fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use crate::{Identities, Keys, Pattern, TrustedRoot};

/// The signer in a case that names none.
const IDENTITY: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";
const ISSUER: &str = "https://token.actions.githubusercontent.com";

fn verify(case: &Path) -> Result<String, String> {
    let text = |name: &str| fs::read_to_string(case.join(name)).ok();
    let artifact = fs::read(case.join("artifact")).or_else(|_| fs::read(case.join("../a.txt")));
    let (bundle, artifact) = (text("bundle.sigstore.json").unwrap(), artifact.unwrap());
    if let Some(pem) = text("key.pub") {
        let (mut keys, bundle) = (Keys::default(), bundle.parse::<Value>().unwrap());
        keys.add(&pem)?;
        let signature = bundle["messageSignature"]["signature"].as_str().unwrap();
        let signer = keys.signer(&artifact, &BASE64_STANDARD.decode(signature).unwrap());
        return Ok(signer.ok_or("the key did not sign it")?.into());
    }
    let root = text("trusted_root.json");
    let root = root.map_or_else(TrustedRoot::public, |json| TrustedRoot::parse(&json))?;
    let exact = |name, usual| Pattern::exact(text(name).as_deref().unwrap_or(usual).trim());
    Identities::new(root, exact("issuer", ISSUER), vec![exact("identity", IDENTITY)])
        .signer(&bundle, &artifact)
}

#[test]
#[ignore = "needs PLIMSOLL_SIGSTORE_CONFORMANCE"]
fn sigstore_conformance() {
    let checkout = env::var_os("PLIMSOLL_SIGSTORE_CONFORMANCE")
        .expect("PLIMSOLL_SIGSTORE_CONFORMANCE must name a checkout");
    let cases = fs::read_dir(Path::new(&checkout).join("test/assets/bundle-verify")).unwrap();
    let mut cases: Vec<_> = cases.map(|it| it.unwrap().path()).filter(|it| it.is_dir()).collect();
    cases.sort();
    let mut wrong = Vec::new();
    for case in &cases {
        let (name, outcome) = (case.file_name().unwrap().to_str().unwrap(), verify(case));
        println!("{name}: {outcome:?}");
        if outcome.is_err() != name.ends_with("_fail") {
            wrong.push(name);
        }
    }
    println!("{} of {} cases pass", cases.len() - wrong.len(), cases.len());
    assert!(!cases.is_empty() && wrong.is_empty(), "{wrong:#?}");
}
