//! The secrets of one render, which must be redacted from errors about its objects.

use std::sync::Arc;

use plimsoll_runtime::{Fact, Loaded, redact::Redactor, settings::Settings};
use serde_json::Value;

use super::{error::PlanError, resource::Site};

/// A redactor that all objects of one render share.
#[derive(Clone, Debug, Default)]
pub(super) struct Secrets(pub(super) Arc<Redactor>);

impl Secrets {
    pub(super) fn of(
        module: &Loaded,
        site: Option<&Site>,
        values: &Settings,
        facts: &[Fact],
        objects: &[Value],
    ) -> Self {
        let mut redactor = module.redactor().clone();
        site.iter().for_each(|site| redactor.learn(site.view()));
        redactor.mask_fields(&mut values.clone());
        redactor.learn_facts(facts);
        // Other kinds are searched for secrets only after an error, which saves time.
        objects.iter().filter(|it| it["kind"] == "Secret").for_each(|it| redactor.learn(it));
        Self(Arc::new(redactor))
    }

    /// These secrets and `more`.
    pub(super) fn with<'a>(mut self, more: impl Iterator<Item = &'a str>) -> Self {
        more.for_each(|secret| Arc::make_mut(&mut self.0).add(secret));
        self
    }

    pub(super) fn redact(&self, mut error: PlanError) -> PlanError {
        error.diagnostics.iter_mut().for_each(|problem| self.0.redact_diagnostic(problem));
        error
    }
}

/// Always equal, so that a changed secret elsewhere in a render does not reapply an object.
impl PartialEq for Secrets {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Secrets {}
