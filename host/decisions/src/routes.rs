//! Whether a request matches a module, and which of its policies.

use plimsoll_contract::{
    admission::{self, Phase, RequestInfo, Route},
    csr, node, render,
};
use plimsoll_runtime::{Kind, Loaded, Output};
use serde_json::Value;

pub(crate) fn request_info(request: &str) -> RequestInfo {
    serde_json::from_str(request).unwrap_or_default()
}

/// The policies of the routes that the API server would send `request` to, in order.
pub(crate) fn matching_policies(request: &str, routes: &[Route], phase: Phase) -> Vec<String> {
    // A route that names no policy must still be called, so it gets an empty name.
    let names = |route: &Route| match route.policies.is_empty() {
        true => vec![String::new()],
        false => route.policies.clone(),
    };
    request_info(request).routes(routes, phase).into_iter().flat_map(names).collect()
}

/// Whether `module` handles the signer of `request`, the JSON of a CertificateSigningRequest.
pub fn claims(module: &Loaded, request: &str) -> bool {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    request["spec"]["signerName"].as_str().is_some_and(|signer| module.claims(signer))
}

/// The answer to a request that no module of `kind` matches.
pub fn default_answer(kind: Kind) -> Output {
    match kind {
        Kind::Admission => Output::Admission(admission::Answer::allow()),
        Kind::Csr => Output::Csr(csr::Verdict {
            decision: csr::Decision::Ignore,
            reason: "signer-not-claimed".into(),
            message: "the module does not claim the request's signer".into(),
            details: csr::Details::default(),
        }),
        Kind::Node => Output::Node(node::Answer::default()),
        Kind::Render => {
            Output::Render(render::Answer { objects: Vec::new(), warnings: Vec::new() })
        }
    }
}
