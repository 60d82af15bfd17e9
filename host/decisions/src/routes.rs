//! Whether a request matches a module, and which of its policies.

use plimsoll_contract::{
    admission::{self, Options, Phase, Route, Target},
    csr, node, render,
};
use plimsoll_runtime::{Facts, Fault, Input, Kind, Loaded, Output};
use serde::Deserialize;
use serde_json::Value;

/// The parts of an AdmissionRequest that say what it is about.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct About {
    pub(crate) operation: String,
    pub(crate) kind: Names,
    pub(crate) resource: Names,
    pub(crate) sub_resource: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Names {
    group: String,
    version: String,
    pub(crate) resource: String,
    pub(crate) kind: String,
}

impl About {
    pub(crate) fn of(request: &str) -> Self {
        serde_json::from_str(request).unwrap_or_default()
    }

    /// The policies of the routes that the API server would send the request down, in order.
    pub(crate) fn policies(&self, routes: &[Route], phase: Phase) -> Vec<String> {
        let target = Target {
            operation: &self.operation,
            group: &self.resource.group,
            version: &self.resource.version,
            resource: &self.resource.resource,
            subresource: self.sub_resource.as_deref().unwrap_or_default(),
            namespace: self.namespace.as_deref().unwrap_or_default(),
        };
        let matching = routes.iter().filter(|route| route.phase == phase && route.matches(&target));
        // A guest that names no policy still has a route to be called for.
        let names = |route: &Route| match route.policies.is_empty() {
            true => vec![String::new()],
            false => route.policies.clone(),
        };
        matching.flat_map(names).collect()
    }
}

/// Runs `policies`, as [`About::policies`] names them. With none, the module is not called.
pub(crate) fn admit(
    module: &Loaded,
    request: &str,
    phase: Phase,
    mut policies: Vec<String>,
    facts: &dyn Facts,
) -> Result<Output, Fault> {
    if policies.is_empty() {
        return Ok(default_answer(Kind::Admission));
    }
    policies.retain(|name| !name.is_empty());
    let options = Options { policies: Some(policies), ..Options::default() };
    module.call(&Input::Admission { request: request.into(), phase, options }, facts)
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
