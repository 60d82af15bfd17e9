//! Puts a recorded input to a module again.

use std::{cell::RefCell, sync::Arc};

use plimsoll_contract::{admission::Options, csr, facts::Query};
use plimsoll_runtime::{Call, Facts, Fault, Input, Kind, Loaded, LookupError, Output, Witness};

use crate::{
    Change, Outcome, Record,
    record::{Asked, Text, decode, encode},
    redact,
    routes::{self, About, claims, silence},
};

/// What the record says of the world, and for anything else what the user has supplied.
struct Recorded<'a> {
    record: &'a Record,
    supplied: &'a dyn Facts,
    lacked: RefCell<Option<Query>>,
}

impl Facts for Recorded<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        match self.record.facts.iter().find(|fact| fact.query == *query) {
            Some(fact) => Ok(fact.value.as_ref().map(|Text(json)| json.as_str().into())),
            None => self.supplied.resolve(query).inspect_err(|_| {
                self.lacked.replace(Some(query.clone()));
            }),
        }
    }
}

/// How `module` would have decided `record`, or `None` if the record lacks a part.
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
    let facts = Recorded { record, supplied, lacked: RefCell::default() };
    let witness = Witness::new(&facts);
    let answer = match is_same {
        true => module.call(&input, &witness),
        false => ask_another(&record.input.matched, &input, &old, module, &witness),
    };
    let replies = witness.into_replies();
    let is_redacted = !record.redacted.is_empty();
    let as_recorded = |answer: Output| {
        let mut encoded = encode(&answer);
        if is_redacted {
            redact::outline(&mut encoded);
        }
        decode(kind, &encoded).unwrap_or(answer)
    };
    let outcome = match (answer.map(as_recorded), facts.lacked.into_inner()) {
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
    // The new version's settings and facts are not the record's, and an older log masked less.
    Some(outcome.redacted(|| {
        let mut redactor = module.redactor().clone();
        redactor.learn_input(&input);
        redactor.learn_facts(&replies);
        redactor
    }))
}

/// The facts of a finished call, and for anything else the world as it is now.
struct Witnessed<'a>(&'a Call, &'a dyn Facts);

impl Facts for Witnessed<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        match self.0.facts.iter().find(|(known, _)| known == query) {
            Some((_, value)) => Ok(value.clone()),
            None => self.1.resolve(query),
        }
    }
}

/// How `candidate` would have decided a call that `active` has just finished, and what the call
/// was about. The outcome quotes neither the input nor a message.
pub fn shadow(
    active: &Loaded,
    call: &Call,
    candidate: &Loaded,
    world: &dyn Facts,
) -> (Outcome, String) {
    let asked = Asked::new(&call.input, active.description().routes());
    let outcome = match &call.outcome {
        Err(fault) => Outcome::Faulted { reason: fault.label().into() },
        Ok(old) => {
            let new =
                ask_another(&asked.matched, &call.input, old, candidate, &Witnessed(call, world));
            Outcome::between(&call.outcome, &new).without_quotes()
        }
    };
    let subject = if outcome.is_same() { String::new() } else { asked.subject(call.input.kind()) };
    (outcome, subject)
}

/// Asks a version that may want other requests than the recorded one did.
fn ask_another(
    matched: &[String],
    input: &Input,
    old: &Output,
    module: &Loaded,
    facts: &dyn Facts,
) -> Result<Output, Fault> {
    match input {
        Input::Admission { request, phase, options } => {
            let wanted = About::of(request).policies(module.description().routes(), *phase);
            routes::admit(module, request, *phase, share(wanted, options, matched), facts)
        }
        Input::Csr { request, .. } if !claims(module, request) => Ok(match old {
            Output::Csr(verdict) if verdict.decision == csr::Decision::Ignore => old.clone(),
            _ => silence(Kind::Csr),
        }),
        _ => module.call(input, facts),
    }
}

/// A request has a record for each webhook that it reached. Each takes the policies that it
/// ran, and the first also takes those that are new to the request, so that each runs once.
fn share(mut wanted: Vec<String>, ran: &Options, matched: &[String]) -> Vec<String> {
    let Some(ran) = ran.policies.as_ref().filter(|ran| !ran.is_empty()) else { return wanted };
    let is_first = matched.first().is_none_or(|first| ran.contains(first));
    wanted.retain(|policy| ran.contains(policy) || (is_first && !matched.contains(policy)));
    wanted
}
