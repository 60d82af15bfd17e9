//! A case for a csr module.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use plimsoll_contract::{
    Diagnostic, Position,
    csr::{Decision, Verdict},
};
use plimsoll_manifests::Cluster;
use plimsoll_runtime::{Fault, Loaded};
use plimsoll_yaml::Field;
use serde_json::{Value, json};

use super::{
    fields::{COMMON_FIELDS, CaseField, Outcome, Read},
    pkcs10,
};
use crate::{
    csr::{ask, is_request, parse_time},
    error::Result,
    modules::NamedModule,
};

/// Fixed, so that a case that passes keeps passing.
const DEFAULT_NOW: Timestamp = Timestamp::constant(1_893_456_000, 0);
/// The fields of a described request that are copied into `spec`.
const SPEC_FIELDS: [&str; 7] =
    ["signerName", "username", "uid", "groups", "extra", "usages", "expirationSeconds"];

pub(super) struct CsrCase {
    request: Value,
    position: Position,
    now: Timestamp,
    decision: Decision,
    reason: Option<String>,
    message: Option<String>,
}

impl CsrCase {
    pub(super) fn read(case: &Field<'_>) -> Read<Self> {
        case.only(&[&COMMON_FIELDS[..], &["request", "object", "now"]].concat())?;
        let now = match case.optional("now") {
            Some(now) => parse_time(now.string()?)
                .map_err(|help| now.error("is not a time").with_help(help))?,
            None => DEFAULT_NOW,
        };
        let request = match (case.optional("request"), case.optional("object")) {
            (Some(described), None) => build(&described, now)?,
            (None, Some(field)) => match field.object()? {
                object if is_request(&object) => object.value(),
                _ => return Err(field.error("must be a CertificateSigningRequest")),
            },
            _ => return Err(case.error("needs either `request` or `object`")),
        };
        let expect = case.required("expect")?;
        expect.only(&["decision", "reason", "message"])?;
        let decision = expect.required("decision")?;
        Ok(Self {
            request,
            position: case.location(),
            now,
            decision: serde_json::from_value(decision.value.clone())
                .map_err(|_| decision.error("must be `approve`, `deny`, `wait` or `ignore`"))?,
            reason: expect.optional_string("reason")?,
            message: expect.optional_string("message")?,
        })
    }

    pub(super) fn run(
        &self,
        named: &NamedModule,
        module: &Loaded,
        cluster: &Cluster,
    ) -> Result<Outcome> {
        let problem = |message: String| Diagnostic::new(message).at(self.position.clone());
        let mut request = self.request.clone();
        if request["spec"]["signerName"].is_null() {
            let ([signer], Some(spec)) =
                (module.description().signers(), request["spec"].as_object_mut())
            else {
                return Err(problem("the request needs `signerName`".into()).into());
            };
            spec.insert("signerName".into(), signer.as_str().into());
        }
        let (decision, reason, message) = match ask(module, &request, self.now, cluster) {
            Some(Ok(Verdict { decision, reason, message, .. })) => (decision, reason, message),
            // A fault leaves a request pending, but must not satisfy a case that expects `wait`.
            Some(Err(Fault::Error(diagnostics))) => return Err(named.explain(diagnostics)),
            Some(Err(fault)) => return Err(problem(format!("the module {fault}")).into()),
            None => (
                Decision::Ignore,
                "signer-not-claimed".into(),
                "the module does not claim the signer".into(),
            ),
        };
        if decision == self.decision
            && self.reason.as_ref().is_none_or(|wanted| *wanted == reason)
            && self.message.as_ref().is_none_or(|part| message.contains(part))
        {
            return Ok(Outcome::Passed);
        }
        let by = self.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        let saying =
            self.message.as_ref().map(|part| format!(" that says `{part}`")).unwrap_or_default();
        Ok(Outcome::Differs(vec![
            format!("expected: {}{by}{saying}", self.decision.as_str()),
            format!("found: {} ({reason}): {message}", decision.as_str()),
        ]))
    }
}

/// The CertificateSigningRequest that `described` stands for.
fn build(described: &Field<'_>, now: Timestamp) -> Read<Value> {
    described.only(&[&SPEC_FIELDS[..], &pkcs10::FIELDS, &["pem"]].concat())?;
    let pem = match described.optional_string("pem")? {
        Some(pem) => pem,
        None => pkcs10::sign(described)?,
    };
    let mut spec = json!({"request": BASE64_STANDARD.encode(pem)});
    for name in SPEC_FIELDS {
        if let Some(field) = described.optional(name) {
            spec[name] = field.value.clone();
        }
    }
    Ok(json!({
        "apiVersion": "certificates.k8s.io/v1",
        "kind": "CertificateSigningRequest",
        "metadata": {"name": "test", "creationTimestamp": now.to_string()},
        "spec": spec,
    }))
}
