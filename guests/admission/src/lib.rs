//! The stock admission guests: the policies of Kubernetes, Kyverno, Gatekeeper and conftest, unchanged.
//!
//! ```text
//! source files, settings --load--> policies --describe--> routes, required facts
//!                                      |
//!               request, facts --evaluate--> every violation, or a patch
//! ```

mod anchors;
mod authorizer;
mod constraint;
mod describe;
mod evaluator;
mod exemption;
mod functions;
mod host;
mod inspect;
mod load;
mod matching;
mod mixed;
mod mutate;
mod params;
mod policy;
mod rego;
mod request;

use std::{collections::BTreeSet, rc::Rc};

use plimsoll_cel::Arena;
use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    admission::{
        Admitter, Answer, Description, Options, Phase,
        inspect::{Inquiry, Inspection},
    },
};

pub use crate::mixed::MixedAdmission;
use crate::{
    evaluator::Evaluator, exemption::Exemption, inspect::Inspector, policy::Policy,
    request::Request,
};

plimsoll_heap::install!();

/// A loaded module of kind `admission` that has only Kubernetes' own policies.
#[derive(Debug)]
pub struct Admission {
    /// The policies that can have an effect, sorted by phase and name.
    policies: Vec<Policy>,
    /// Those that the settings leave no effect. Only an explanation mentions them.
    inactive: Vec<Policy>,
    /// The exemptions that have an expiry, in the order of the settings.
    expiring: Vec<Rc<Exemption>>,
}

impl Admitter for Admission {
    fn load(
        source: Source,
        settings: serde_json::Value,
    ) -> Result<(Self, Description), Vec<Diagnostic>> {
        Self::load_with(&source, &settings, &load::Readers::NONE)
    }

    fn admit(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        facts: &Facts,
    ) -> Result<Answer, Stop> {
        self.answer(request, phase, options, None, facts).map(|(answer, _)| answer)
    }

    fn inspect(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        inquiry: &Inquiry,
        facts: &Facts,
    ) -> Result<(Answer, Inspection), Stop> {
        let (answer, inspection) = self.answer(request, phase, options, Some(inquiry), facts)?;
        let mut inspection = inspection.unwrap_or_default();
        let expired = inquiry.unix_seconds.and_then(|now| exemption::expired(&self.expiring, now));
        inspection.notes.extend(expired);
        if inquiry.explain {
            let inactive = self.inactive.iter().filter(|policy| policy.phase == phase);
            inspection.policies.extend(inactive.map(inspect::explain_inactive));
        }
        Ok((answer, inspection))
    }
}

impl Admission {
    fn load_with(
        source: &Source,
        settings: &serde_json::Value,
        readers: &load::Readers,
    ) -> Result<(Self, Description), Vec<Diagnostic>> {
        let (policies, warnings) = load::load(source, settings, readers)?;
        let exemptions = policies.iter().flat_map(|policy| &policy.exemptions);
        let mut expiring = Vec::from_iter(exemptions.filter(|it| it.expiry.is_some()).cloned());
        // Several policies may share one exemption.
        let mut seen = BTreeSet::new();
        expiring.retain(|it| seen.insert(Rc::as_ptr(it)));
        let (inactive, policies): (Vec<_>, Vec<_>) =
            policies.into_iter().partition(|policy| policy.bindings.is_empty());
        if policies.iter().any(|policy| policy.phase == Phase::Mutate) {
            // Parse the table of types now, so that it is in the snapshot and no call has to.
            plimsoll_defaults::Builtin::find("v1", "Pod");
        }
        #[cfg(target_arch = "wasm32")]
        HEAP.end_load();
        let description = describe::describe(&policies, warnings);
        Ok((Self { policies, inactive, expiring }, description))
    }

    fn answer(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        inquiry: Option<&Inquiry>,
        facts: &Facts,
    ) -> Result<(Answer, Option<Inspection>), Stop> {
        #[cfg(target_arch = "wasm32")]
        HEAP.start_call();
        // The values of a typical request take about twice the memory of its text.
        let arena = Arena::with_capacity(request.len().min(1 << 20) * 3);
        let request = Request::read(&arena, request, facts)?;
        let trial = inquiry.and_then(|inquiry| inquiry.trial.as_ref());
        let trial =
            trial.map(|it| inspect::compile_trial(it, phase, &self.policies)).transpose()?;
        let inspector = inquiry.map(|inquiry| Inspector::new(&request, inquiry));
        let mut evaluator = Evaluator::new(&request, options.trace, inspector);
        match &trial {
            Some((policy, expression)) => evaluator.try_expression(policy, expression),
            None => {
                let mut names = options.policies.as_ref().map(Vec::from_iter);
                names.iter_mut().for_each(|names| names.sort_unstable());
                let is_named =
                    |name| names.as_ref().is_none_or(|it| it.binary_search(&name).is_ok());
                let selected =
                    self.policies.iter().filter(|it| it.phase == phase && is_named(&it.name));
                evaluator.evaluate(selected);
            }
        }
        let (answer, mut inspection) = evaluator.finish();
        if let (Some((policy, expression)), Some(inspection)) = (&trial, &mut inspection) {
            inspection.notes = inspect::review_trial(policy, expression, &request);
        }
        request.take_stop().map_or(Ok((answer, inspection)), Err)
    }
}
