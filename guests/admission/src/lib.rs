//! The stock admission guest: Kubernetes' own validating and mutating policies, unchanged.
//!
//! ```text
//! source files, settings --load--> policies --describe--> routes, required facts
//!                                      |
//!               request, facts --evaluate--> every violation, or a patch
//! ```

mod authorizer;
mod describe;
mod evaluator;
mod load;
mod matching;
mod mutate;
mod params;
mod policy;
mod request;

use plimsoll_cel::Arena;
use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    admission::{Admitter, Answer, Description, Options, Phase},
};

use crate::{evaluator::Evaluator, policy::Policy, request::Request};

/// A loaded module of kind `admission`.
#[derive(Debug)]
pub struct Admission {
    /// The policies that can have an effect, sorted by phase and name.
    policies: Vec<Policy>,
}

impl Admitter for Admission {
    fn load(
        source: Source,
        settings: serde_json::Value,
    ) -> Result<(Self, Description), Vec<Diagnostic>> {
        let (policies, warnings) = load::load(&source, &settings)?;
        if policies.iter().any(|policy| policy.phase == Phase::Mutate) {
            // Parse the table of types now, so that it is in the snapshot and no call has to.
            plimsoll_defaults::Builtin::find("v1", "Pod");
        }
        let description = describe::describe(&policies, warnings);
        Ok((Self { policies }, description))
    }

    fn admit(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        facts: &Facts,
    ) -> Result<Answer, Stop> {
        // The values of a typical request take about twice the memory of its text.
        let arena = Arena::with_capacity(request.len().min(1 << 20) * 3);
        let request = Request::read(&arena, request, facts)?;
        let mut evaluator = Evaluator::new(&request, options.trace);
        if !request.is_exempt_resource() {
            let mut names = options.policies.as_ref().map(Vec::from_iter);
            names.iter_mut().for_each(|names| names.sort_unstable());
            let is_selected = |policy: &&Policy| {
                policy.phase == phase
                    && names.as_ref().is_none_or(|names| names.binary_search(&&policy.name).is_ok())
            };
            self.policies.iter().filter(is_selected).for_each(|policy| evaluator.evaluate(policy));
        }
        let answer = evaluator.finish();
        request.take_stop().map_or(Ok(answer), Err)
    }
}

plimsoll_sdk::export_admission!(Admission);
