//! Admission modules, which are compared as two whole sets, since each sees the others' patches.

use std::mem::take;

use plimsoll_contract::{
    Diagnostic,
    admission::{Action, Answer},
    facts::Query,
};
use plimsoll_decisions::Finding;
use plimsoll_manifests::Object;
use plimsoll_runtime::{Kind, Mode, Output};
use rayon::prelude::*;

use super::pair::{Pair, Reply};
use crate::{
    commands::check::stage::{Outcome, Stage},
    modules::Running,
    progress,
    verdict::Verdict,
};

/// The findings of each admission module among `pairs`, in their order.
pub(super) fn compare(
    pairs: &[Pair],
    stage: &Stage<'_>,
    objects: &[Object],
    problems: &mut Vec<Diagnostic>,
) -> Vec<Vec<Finding>> {
    let pairs: Vec<_> = pairs.iter().filter(|pair| pair.kind == Kind::Admission).collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    let judged: Vec<_> = progress::show("comparing", objects.len(), |progress| {
        let judge = |object| {
            progress.step();
            findings(&pairs, stage, object)
        };
        objects.par_iter().map(judge).collect()
    });
    let mut all: Vec<_> = pairs.iter().map(|_| Vec::new()).collect();
    for result in judged {
        match result {
            Ok(found) => all.iter_mut().zip(found).for_each(|(all, one)| all.extend(one)),
            Err(problem) => problems.push(problem),
        }
    }
    all
}

fn findings(
    pairs: &[&Pair],
    stage: &Stage<'_>,
    object: &Object,
) -> Result<Vec<Option<Finding>>, Diagnostic> {
    let ask = |side: usize| {
        let modules: Vec<_> = pairs.iter().filter_map(|pair| pair.sides[side].as_ref()).collect();
        stage.judge(&modules, object)
    };
    let (mut old, mut new) = (ask(0)?, ask(1)?);
    let request = &new.judgement.request.head;
    let (target, name) = (request.target(), &request.name);
    let is_secret = target.resource == "secrets";
    let slash = if target.namespace.is_empty() { "" } else { "/" };
    let subject =
        format!("{} {} {}{slash}{name}", target.operation, request.kind, target.namespace);

    let split =
        |it: &mut Outcome| (take(&mut it.judgement.verdicts).into_iter(), take(&mut it.missing));
    let mut sides = [&mut old, &mut new].map(split);
    let redactor = || {
        let modules = pairs.iter().flat_map(|pair| pair.sides.iter().flatten());
        let mut redactor = old.redactor(modules.map(|module| &module.loaded));
        redactor.merge(&new.redactor([]));
        redactor
    };
    let finding = |pair: &&Pair| {
        let replies = [0, 1].map(|side| {
            let (verdicts, missing) = &mut sides[side];
            let reply = |module| Some(reply(module, verdicts.next()?, missing));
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

/// All of a module's webhooks as one answer, as its mode lets that reach the user.
fn reply(module: &Running, verdict: Verdict, missing: &[Query]) -> Reply {
    if verdict.is_unmatched() {
        return Reply::default();
    }
    if let Some((fault, _)) = verdict.faults.into_iter().next() {
        return Reply { answer: Some(Err(fault)), missing: Vec::new() };
    }
    let mut all = Answer::allow();
    for answer in verdict.answers {
        all.allowed &= answer.allowed;
        all.violations.extend(answer.violations);
        all.warnings.extend(answer.warnings);
        all.audit_annotations.extend(answer.audit_annotations);
        all.patch.extend(answer.patch);
        all.mutations.extend(answer.mutations);
    }
    if module.named.mode == Mode::Monitor {
        all.violations.iter_mut().for_each(|violation| violation.action = Action::Audit);
        all = Answer { violations: all.violations, ..Answer::allow() };
    }
    Reply { answer: Some(Ok(Output::Admission(all))), missing: missing.into() }
}
