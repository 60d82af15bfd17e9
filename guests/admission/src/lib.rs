//! The stock admission guest: Kubernetes' own validating and mutating policies, unchanged.
//!
//! ```text
//! source files, settings --load--> policies --describe--> routes, wanted facts
//!                                      |
//!                  request, facts --judge--> every violation, or a patch
//! ```

mod authorizer;
mod describe;
mod judge;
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

use crate::{judge::Judge, policy::Policy, request::Request};

/// A loaded module of kind `admission`.
#[derive(Debug)]
pub struct Admission {
    /// Those that can have an effect, sorted by phase and name.
    policies: Vec<Policy>,
}

impl Admitter for Admission {
    fn load(
        source: Source,
        settings: serde_json::Value,
    ) -> Result<(Self, Description), Vec<Diagnostic>> {
        let (policies, warnings) = load::load(&source, &settings)?;
        if policies.iter().any(|policy| policy.phase == Phase::Mutate) {
            // The table of types is then in the snapshot, rather than read by every call.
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
        // The values of a typical request take about twice the room of its text.
        let arena = Arena::with_capacity(request.len().min(1 << 20) * 3);
        let request = Request::read(&arena, request, facts)?;
        let mut judge = Judge::new(&request, options.trace);
        if !request.is_beyond_policies() {
            let mut names = options.policies.as_ref().map(Vec::from_iter);
            names.iter_mut().for_each(|names| names.sort_unstable());
            let wanted = |policy: &&Policy| {
                policy.phase == phase
                    && names.as_ref().is_none_or(|names| names.binary_search(&&policy.name).is_ok())
            };
            self.policies.iter().filter(wanted).for_each(|policy| judge.policy(policy));
        }
        let answer = judge.finish();
        request.stopped().map_or(Ok(answer), Err)
    }
}

plimsoll_sdk::export_admission!(Admission);
