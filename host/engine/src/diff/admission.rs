//! Compares admission modules as two whole sets, because each module sees the others' patches.

use std::mem::take;

use plimsoll_contract::{
    Diagnostic,
    admission::{Action, Answer},
    facts::Query,
};
use plimsoll_decisions::Finding;
use plimsoll_manifests::Object;
use plimsoll_runtime::{Kind, Mode, Output};

use super::pair::{Reply, VersionPair};
use crate::{
    admission::{CheckOutcome, Checker, dispatch::ModuleResult},
    engine::Engine,
};

/// The findings of each admission module among `pairs`, in their order.
pub(super) fn compare(
    engine: &Engine,
    pairs: &[VersionPair],
    checker: &Checker<'_>,
    objects: &[Object],
    problems: &mut Vec<Diagnostic>,
) -> Vec<Vec<Finding>> {
    let pairs: Vec<_> = pairs.iter().filter(|pair| pair.kind == Kind::Admission).collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    let results = engine.map("comparing", objects, |object| findings(&pairs, checker, object));
    let mut all: Vec<_> = pairs.iter().map(|_| Vec::new()).collect();
    for result in results {
        match result {
            Ok(found) => all.iter_mut().zip(found).for_each(|(all, one)| all.extend(one)),
            Err(problem) => problems.push(problem),
        }
    }
    all
}

fn findings(
    pairs: &[&VersionPair],
    checker: &Checker<'_>,
    object: &Object,
) -> Result<Vec<Option<Finding>>, Diagnostic> {
    let ask = |side: usize| {
        checker.check(pairs.iter().filter_map(|pair| pair.sides[side].as_ref()), object)
    };
    let (mut old, mut new) = (ask(0)?, ask(1)?);
    let request = &new.result.request.head;
    let (target, name) = (request.target(), &request.name);
    let is_secret = target.resource == "secrets";
    let slash = if target.namespace.is_empty() { "" } else { "/" };
    let subject =
        format!("{} {} {}{slash}{name}", target.operation, request.kind, target.namespace);

    let split =
        |it: &mut CheckOutcome| (take(&mut it.result.modules).into_iter(), take(&mut it.missing));
    let mut sides = [&mut old, &mut new].map(split);
    let redactor = || {
        let modules = pairs.iter().flat_map(|pair| pair.sides.iter().flatten());
        let mut redactor = old.redactor(modules.map(|module| &module.loaded));
        redactor.merge(&new.redactor([]));
        redactor
    };
    let finding = |pair: &&VersionPair| {
        let replies = [0, 1].map(|side| {
            let (results, missing) = &mut sides[side];
            let reply = |_| Some(reply(results.next()?, missing));
            pair.sides[side].as_ref().and_then(reply).unwrap_or_default()
        });
        let outcome = pair.outcome(replies)?;
        Some(Finding {
            file: object.file.to_string(),
            line: object.line.into(),
            subject: if outcome.is_same() { String::new() } else { subject.clone() },
            outcome: if is_secret { outcome.without_quotes() } else { outcome.redacted(redactor) },
        })
    };
    Ok(pairs.iter().map(finding).collect())
}

/// Merges a module's answers into one. In monitor mode only audit entries remain.
fn reply(result: ModuleResult, missing: &[Query]) -> Reply {
    if result.is_unmatched() {
        return Reply::default();
    }
    if let Some((_, fault)) = result.faults.into_iter().next() {
        return Reply { answer: Some(Err(fault)), missing: Vec::new() };
    }
    let mut all = Answer::allow();
    for (_, answer) in result.answers {
        all.allowed &= answer.allowed;
        all.violations.extend(answer.violations);
        all.warnings.extend(answer.warnings);
        all.audit_annotations.extend(answer.audit_annotations);
        all.patch.extend(answer.patch);
        all.mutations.extend(answer.mutations);
    }
    if result.mode == Mode::Monitor {
        all.violations.iter_mut().for_each(|violation| violation.action = Action::Audit);
        all = Answer { violations: all.violations, ..Answer::allow() };
    }
    Reply { answer: Some(Ok(Output::Admission(all))), missing: missing.into() }
}
