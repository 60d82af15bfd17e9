//! An admission call that runs one round at a time, so that no thread blocks waiting for facts.

use std::{ops::ControlFlow, sync::Arc};

use plimsoll_contract::{
    admission::{Answer, Options, Phase},
    clock::Clock,
    facts::Query,
};

use crate::{
    Fault, Kind, Loaded, LookupError,
    clock::system_clock,
    invoke::to_json,
    rounds::Rounds,
    sandbox::wit::{self, Outcome},
};

/// Copying more facts than this into a guest takes too long for [`Admission::run_briefly`].
const MAX_BRIEF_FACT_BYTES: usize = 256 << 10;

/// How a round ended.
#[derive(Debug)]
pub enum Step {
    /// The call has ended.
    Done(Result<Answer, Fault>),
    /// The module needs a reply to each of these queries, through [`Admission::supply`]. There
    /// are none if it has asked only for the time.
    Needs(Vec<Query>),
}

/// [`Loaded::admit`] for callers that look up facts asynchronously. Alternate [`Self::run`] and
/// [`Self::supply`] until the call is done. The answer, limits and observers are the same.
///
/// The module gets the time from the system's clock.
pub struct Admission {
    loaded: Arc<Loaded>,
    request: Arc<dyn AsRef<str> + Send + Sync>,
    phase: Phase,
    options: Options,
    options_json: String,
    rounds: Rounds,
}

impl Admission {
    /// `request` is the JSON of an AdmissionRequest. The time limit starts with the first round.
    pub fn new(
        loaded: Arc<Loaded>,
        request: Arc<dyn AsRef<str> + Send + Sync>,
        phase: Phase,
        options: Options,
    ) -> Self {
        let (options_json, rounds) = (to_json(&options), loaded.rounds());
        Self { loaded, request, phase, options, options_json, rounds }
    }

    /// Runs the next round. It blocks while the guest computes.
    pub fn run(&mut self) -> Step {
        let deadline = self.rounds.deadline();
        let sandbox = self.loaded.sandbox(Kind::Admission);
        self.advance(sandbox.and_then(|sandbox| sandbox.call(self.arguments(), deadline)))
    }

    /// Runs the next round if that takes about a millisecond, which is safe where blocking is not.
    /// `None` has no effect: call [`Self::run`] instead.
    pub fn run_briefly(&mut self) -> Option<Step> {
        if self.rounds.size() > MAX_BRIEF_FACT_BYTES {
            return None;
        }
        let outcome = self.loaded.sandbox(Kind::Admission).ok()?.call_briefly(self.arguments())?;
        Some(self.advance(Ok(outcome)))
    }

    /// Supplies the reply to the next query of [`Step::Needs`]. A fault ends the call.
    pub fn supply(&mut self, reply: Result<Option<Arc<str>>, LookupError>) -> Result<(), Fault> {
        self.rounds.supply(reply).or_else(|fault| self.finish(Err(fault)).map(drop))
    }

    fn request(&self) -> &str {
        (*self.request).as_ref()
    }

    fn arguments(&self) -> (&str, wit::Phase, &str, &[wit::Fact]) {
        (self.request(), self.phase.into(), &self.options_json, self.rounds.facts())
    }

    fn advance(&mut self, outcome: Result<Outcome<String>, Fault>) -> Step {
        let answer = match outcome.and_then(|outcome| self.rounds.advance(outcome)) {
            Ok(ControlFlow::Continue(queries)) if queries.iter().any(Clock::answers) => {
                match self.rounds.supply_time(system_clock()) {
                    Ok(others) => return Step::Needs(others),
                    Err(fault) => Err(fault),
                }
            }
            Ok(ControlFlow::Continue(queries)) => return Step::Needs(queries),
            Ok(ControlFlow::Break(json)) => self.loaded.parse_verdict(&json, self.phase),
            Err(fault) => Err(fault),
        };
        Step::Done(self.finish(answer))
    }

    fn finish(&self, answer: Result<Answer, Fault>) -> Result<Answer, Fault> {
        let Self { loaded, rounds, phase, options, .. } = self;
        loaded.finish_admission(answer, rounds, self.request(), *phase, options)
    }
}
