//! Runs a module on the input of an earlier call.

use std::{cell::RefCell, sync::Arc};

use plimsoll_contract::{admission::Options, chart, clock::Clock, csr, facts::Query};
use plimsoll_runtime::{
    Call, ChartInputs, Facts, Fault, Input, Kind, Loaded, LookupError, NoFacts, Output,
    RecordingFacts, TimedFacts, system_clock,
};

use crate::{
    Change, Outcome, Record,
    record::{JsonText, RecordedInput, decode, encode},
    redact,
    routes::{self, claims, default_answer},
};

/// Answers queries from a record, and otherwise from the facts that the user has supplied.
struct ReplayFacts<'a> {
    record: &'a Record,
    supplied: &'a dyn Facts,
    missing: RefCell<Option<Query>>,
}

impl Facts for ReplayFacts<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        match self.record.facts.iter().find(|fact| fact.query == *query) {
            Some(fact) => Ok(fact.value.as_ref().map(|JsonText(json)| json.as_str().into())),
            // A chart's record shows what it renders with the public seed.
            None if chart::Fact::of(query).is_some() => {
                ChartInputs::repeatable().over(&NoFacts).resolve(query)
            }
            None => self.supplied.resolve(query).inspect_err(|_| {
                self.missing.replace(Some(query.clone()));
            }),
        }
    }
}

/// Compares `record` with `module`'s answer to the same input. `None` if the record is incomplete.
///
/// `supplied` is asked for facts that the record lacks, and must fail rather than guess.
pub fn replay(record: &Record, module: &Loaded, supplied: &dyn Facts) -> Option<Outcome> {
    if let Some(fault) = &record.fault {
        return Some(Outcome::Faulted { reason: fault.reason.clone() });
    }
    let kind = record.module.kind;
    let (input, old) = (record.input()?, decode(kind, record.answer.as_ref()?)?);
    let is_same = record.module.digest == module.module().digest().to_string()
        && record.settings == module.setup().settings;
    // A version that is the first to ask for the time gets the time of the decision.
    let unix_seconds = record.time.parse::<jiff::Timestamp>().map(|time| time.as_second());
    let unix_seconds = unix_seconds.ok().filter(|_| kind == Kind::Admission);
    let timed = unix_seconds.map(|unix_seconds| TimedFacts::new(supplied, Clock { unix_seconds }));
    let supplied = timed.as_ref().map_or(supplied, |timed| timed as &dyn Facts);
    let facts = ReplayFacts { record, supplied, missing: RefCell::default() };
    let recording = RecordingFacts::new(&facts);
    let answer = match is_same {
        true => module.call(&input, &recording),
        false => call_other_version(&record.input.matched, &input, &old, module, &recording),
    };
    let replies = recording.into_replies();
    let is_redacted = !record.redacted.is_empty();
    let as_recorded = |answer: Output| {
        let mut encoded = encode(&answer);
        if is_redacted {
            redact::outline(&mut encoded);
        }
        decode(kind, &encoded).unwrap_or(answer)
    };
    let outcome = match (answer.map(as_recorded), facts.missing.into_inner()) {
        (Err(_), Some(query)) => Outcome::Undetermined(query.into()),
        (Ok(new), _) if is_same && !is_redacted && new != old => {
            let mut outcome = Outcome::between(&Ok(old), &Ok(new));
            outcome.add(Change::new("(record)", "is not what this very module answers"));
            outcome
        }
        (new, _) => Outcome::between(&Ok(old), &new),
    };
    if is_redacted {
        return Some(Outcome::Redacted { alike: outcome.is_same() });
    }
    // Redact again: the new version has its own settings and facts, and older logs masked less.
    Some(outcome.redacted(|| {
        let mut redactor = module.redactor().clone();
        redactor.learn_input(&input);
        redactor.learn_facts(&replies);
        redactor
    }))
}

/// Answers queries from a finished call's facts, and otherwise from the live ones.
struct ShadowFacts<'a>(&'a Call, &'a dyn Facts);

impl Facts for ShadowFacts<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        match self.0.facts.iter().find(|(known, _)| known == query) {
            Some((_, value)) => Ok(value.clone()),
            None => self.1.resolve(query),
        }
    }
}

/// Compares a call that `active` has finished with `candidate`'s answer to it. Also returns the
/// call's subject, if they differ. The outcome quotes neither the input nor a message.
pub fn shadow(
    active: &Loaded,
    call: &Call,
    candidate: &Loaded,
    live: &dyn Facts,
) -> (Outcome, String) {
    let input = RecordedInput::new(&call.input, active.description().routes());
    let outcome = match &call.outcome {
        Err(fault) => Outcome::Faulted { reason: fault.label().into() },
        Ok(old) => {
            let timed = TimedFacts::new(live, system_clock());
            let has_time = call.input.kind() == Kind::Admission;
            let facts = ShadowFacts(call, if has_time { &timed } else { live });
            let new = call_other_version(&input.matched, &call.input, old, candidate, &facts);
            Outcome::between(&call.outcome, &new).without_quotes()
        }
    };
    let subject = if outcome.is_same() { String::new() } else { input.subject(call.input.kind()) };
    (outcome, subject)
}

/// Calls a version of the module that may match other requests than the recorded version did.
fn call_other_version(
    matched: &[String],
    input: &Input,
    old: &Output,
    module: &Loaded,
    facts: &dyn Facts,
) -> Result<Output, Fault> {
    match input {
        Input::Admission { request, phase, options } => {
            let matching =
                routes::matching_policies(request, module.description().routes(), *phase);
            let mut policies = policies_for_call(matching, options, matched);
            if policies.is_empty() {
                return Ok(default_answer(Kind::Admission));
            }
            // An empty name stands for a route that names no policy.
            policies.retain(|name| !name.is_empty());
            let options = Options { policies: Some(policies), ..Options::default() };
            let input = Input::Admission { request: request.clone(), phase: *phase, options };
            module.call(&input, facts)
        }
        Input::Csr { request, .. } if !claims(module, request) => Ok(match old {
            Output::Csr(verdict) if verdict.decision == csr::Decision::Ignore => old.clone(),
            _ => default_answer(Kind::Csr),
        }),
        _ => module.call(input, facts),
    }
}

/// Picks the policies to run for one record. A request has a record for each webhook call. Each
/// gets the policies that it ran, and the first also gets newly matching ones, so each runs once.
fn policies_for_call(mut matching: Vec<String>, ran: &Options, matched: &[String]) -> Vec<String> {
    let Some(ran) = ran.policies.as_ref().filter(|ran| !ran.is_empty()) else { return matching };
    let is_first = matched.first().is_none_or(|first| ran.contains(first));
    matching.retain(|policy| ran.contains(policy) || (is_first && !matched.contains(policy)));
    matching
}
