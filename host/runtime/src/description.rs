//! What a module declares about itself when it is loaded.

use plimsoll_contract::{Diagnostic, admission, csr, facts::Want, node, render};
use serde::Serialize;

use crate::Grants;

/// What a module declares when it is loaded: which requests it handles and which facts it needs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Description {
    /// From an admission module.
    Admission(admission::Description),
    /// From a csr module.
    Csr(csr::Description),
    /// From a node module.
    Node(node::Description),
    /// From a render module.
    Render(render::Description),
}

impl Description {
    /// The kinds of fact that the module may ask for.
    pub fn facts(&self) -> &[Want] {
        match self {
            Self::Admission(description) => &description.facts,
            Self::Csr(description) => &description.facts,
            Self::Node(description) => &description.facts,
            Self::Render(description) => &description.facts,
        }
    }

    /// Problems in the source that did not prevent loading.
    pub fn warnings(&self) -> &[Diagnostic] {
        match self {
            Self::Admission(description) => &description.warnings,
            Self::Csr(description) => &description.warnings,
            Self::Node(description) => &description.warnings,
            Self::Render(description) => &description.warnings,
        }
    }

    /// The CSR signers that the module handles. Empty unless it is a csr module.
    pub fn signers(&self) -> &[String] {
        match self {
            Self::Csr(description) => &description.signers,
            _ => &[],
        }
    }

    /// The admission requests that the module handles. Empty unless it is an admission module.
    pub fn routes(&self) -> &[admission::Route] {
        match self {
            Self::Admission(description) => &description.routes,
            _ => &[],
        }
    }

    /// A diagnostic for each permission that the module needs and `grants` do not give.
    pub(crate) fn missing_grants(&self, grants: &Grants) -> Vec<Diagnostic> {
        let signers = self.signers().iter().filter_map(|signer| grants.lacks_signer(signer));
        let facts = self.facts().iter().filter_map(|want| grants.lacks(want));
        let mutates = self.routes().iter().any(|route| route.phase == admission::Phase::Mutate);
        signers.chain(facts).chain(grants.lacks_mutation().filter(|_| mutates)).collect()
    }
}
