//! The secrets of one render, which an error about any of its objects can quote.

use std::{collections::HashSet, sync::Arc};

use plimsoll_runtime::{Fact, Loaded, redact::Redactor, settings::Settings};
use serde_json::Value;

use super::{Desired, Refusal, Site};

/// All objects of a render share one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets(Arc<Redactor>);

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
        // The other objects are searched only once something has failed.
        objects.iter().filter(|it| it["kind"] == "Secret").for_each(|it| redactor.learn(it));
        Self(Arc::new(redactor))
    }

    pub(super) fn redact(&self, mut refusal: Refusal) -> Refusal {
        refusal.diagnostics.iter_mut().for_each(|problem| self.0.redact_diagnostic(problem));
        refusal
    }

    /// Knows the secrets of all the renders that `objects` come from.
    pub(crate) fn behind<'a>(objects: impl IntoIterator<Item = &'a Arc<Desired>>) -> Redactor {
        let (mut redactor, mut renders) = (Redactor::default(), HashSet::new());
        for Self(known) in objects.into_iter().map(|desired| &desired.secrets) {
            if renders.insert(Arc::as_ptr(known)) {
                redactor.merge(known);
            }
        }
        redactor
    }
}

/// An object is the same whatever else its render knew, and so is not applied again for that.
impl PartialEq for Secrets {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Secrets {}
