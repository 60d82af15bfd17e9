//! Calls the module on each file, once for each version of its pools and once for the upgrade, and
//! gives each pool the messages about its own lines.

use std::{collections::BTreeMap, slice};

use plimsoll_contract::{
    Diagnostic, Position,
    node::{Details, Diff, Pool, Request},
};
use rayon::prelude::*;

use super::{
    report::{PoolReport, Report, Stage},
    survey::{NodeFile, Survey, in_file},
    versions::{Running, Versions},
};
use crate::{Result, commands::node::flags::NodeModule};

pub(super) fn all(module: &NodeModule, survey: &Survey, versions: Versions, report: &mut Report) {
    let target = report.to_version.as_deref();
    let files = survey.0.par_iter().zip(versions);
    let parts: Vec<_> = files.map(|(file, all)| examine(module, file, &all, target)).collect();
    for part in parts {
        report.pools.extend(part.pools);
        report.problems.extend(part.problems);
        for note in part.notes {
            if !report.notes.contains(&note) {
                report.notes.push(note);
            }
        }
    }
}

fn examine(
    module: &NodeModule,
    file: &NodeFile,
    versions: &[Vec<Running>],
    target: Option<&str>,
) -> Report {
    let mut report = Report::default();
    let mut answers = BTreeMap::new();
    for (index, (pool, versions)) in file.pools.iter().zip(versions).enumerate() {
        for running in versions {
            let answer = answers.entry(running.known()).or_insert_with(|| {
                let answer = ask(module, file, running.known(), target);
                answer.map_err(|it| report.problems.extend(in_file(it, &file.file.path))).ok()
            });
            let mut result = PoolReport::new(pool, running);
            result.is_checked = answer.is_some() && running.known().or(target).is_some();
            for (stage, details) in answer.iter().flatten() {
                let is_own =
                    |at: Option<&Position>| owner(&file.pools, at).is_none_or(|it| it == index);
                result.add(*stage, details, is_own);
            }
            if running.known().or(target).is_none() {
                report.problems.push(unknown_version(pool, running));
            }
            report.pools.push(result);
        }
    }
    // Such as that the module does not know the version, which is the same for every pool.
    let details = answers.values().flatten().flatten();
    let general = details.flat_map(|(_, it)| &it.warnings).filter(|it| it.position.is_none());
    report.notes.extend(general.map(ToString::to_string));
    report
}

/// What the module says about the whole file, as if all of its pools ran `version`.
fn ask(
    module: &NodeModule,
    file: &NodeFile,
    version: Option<&str>,
    target: Option<&str>,
) -> Result<Vec<(Stage, Details)>> {
    let call = |stage, version: Option<&str>, diff| -> Result<_> {
        let request = Request { kubernetes_version: version.map(Into::into), diff, render: None };
        Ok((stage, module.call(&request, slice::from_ref(&file.file))?.details))
    };
    Ok(match (version, target) {
        (Some(_), None) => vec![call(Stage::Now, version, None)?],
        (Some(_), Some(_)) => {
            let upgrade = Diff { to_version: target.map(Into::into) };
            vec![call(Stage::Now, version, None)?, call(Stage::Upgrade, version, Some(upgrade))?]
        }
        (None, Some(_)) => vec![call(Stage::Upgrade, target, None)?],
        // The module fails for want of a version unless it has a refusal that needs none.
        (None, None) => Vec::from_iter(call(Stage::Now, None, None).ok()),
    })
}

/// The pool in whose lines `at` is. What is in no pool's lines concerns them all.
fn owner(pools: &[Pool], at: Option<&Position>) -> Option<usize> {
    let at = at?;
    // A message about a whole line has no column.
    let end = (at.line, if at.column == 0 { u32::MAX } else { at.column });
    let begun = pools.partition_point(|pool| {
        pool.position.as_ref().is_none_or(|start| (start.line, start.column) <= end)
    });
    pools[..begun].iter().rposition(|pool| pool.last_line.is_none_or(|last| at.line <= last))
}

fn unknown_version(pool: &Pool, running: &Running) -> Diagnostic {
    let cause = match &running.written {
        Some(text) => format!("has `{text}` for its Kubernetes version"),
        None => "does not say its Kubernetes version".into(),
    };
    let problem = Diagnostic::new(format!("the pool `{}` {cause}", pool.name));
    let problem = problem.with_help("give one with `--kubernetes-version` or `--to-version`");
    Diagnostic { position: pool.position.clone(), ..problem }
}
