//! An admission call that its caller drives round by round, and so can wait for facts without
//! holding a thread.

use std::sync::Arc;

use plimsoll_contract::{
    admission::{Answer, Options, Phase},
    facts::Query,
};

use crate::{
    Call, Fault, Input, Loaded, LookupError, Output,
    facts::{Asked, Rounds},
    loaded::to_json,
    sandbox::wit::{self, Outcome},
};

/// More facts than this take longer to copy into a guest than a brief round may last.
const BRIEF_FACT_BYTES: usize = 256 << 10;

/// How a round ended.
#[derive(Debug)]
pub enum Step {
    /// The call is over.
    Done(Result<Answer, Fault>),
    /// The next round needs a reply to each of these, through [`Admission::supply`].
    Needs(Vec<Query>),
}

/// The same call as [`Loaded::admit`], with the same answer, limits and observers.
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
        let (options_json, rounds) = (to_json(&options), Rounds::new(loaded.setup().limits));
        Self { loaded, request, phase, options, options_json, rounds }
    }

    /// Runs the next round. It blocks while the guest computes.
    pub fn run(&mut self) -> Step {
        let deadline = self.rounds.deadline();
        let outcome = self.loaded.admitter().and_then(|it| it.call(self.arguments(), deadline));
        self.advance(outcome)
    }

    /// Runs the next round if that takes about a millisecond, so it may be called where nothing
    /// may block. An attempt that gives `None` counts for nothing.
    pub fn run_briefly(&mut self) -> Option<Step> {
        if self.rounds.size() > BRIEF_FACT_BYTES {
            return None;
        }
        let outcome = self.loaded.admitter().ok()?.call_briefly(self.arguments())?;
        Some(self.advance(Ok(outcome)))
    }

    /// Takes the reply to the next query of [`Step::Needs`]. A fault ends the call.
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
        let answer = match outcome.and_then(|it| self.rounds.advance(it, &self.loaded.permissions))
        {
            Ok(Asked::Needs(queries)) => return Step::Needs(queries),
            Ok(Asked::Answer(json)) => self.loaded.verdict(&json, self.phase),
            Err(fault) => Err(fault),
        };
        Step::Done(self.finish(answer))
    }

    fn finish(&self, mut answer: Result<Answer, Fault>) -> Result<Answer, Fault> {
        let input = || Input::Admission {
            request: self.request().into(),
            phase: self.phase,
            options: self.options.clone(),
        };
        self.loaded.redact(&mut answer, input, || self.rounds.known());
        let outcome = || answer.clone().map(Output::Admission);
        self.loaded.notify(|| Call {
            input: input(),
            facts: self.rounds.known(),
            outcome: outcome(),
        });
        answer
    }
}
