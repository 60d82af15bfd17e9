//! A fleet's report in each format. None quotes a file, since node configuration holds secrets.

use std::io::{self, Write};

use plimsoll_contract::{Position, node::Change};

use super::report::{PoolReport, Report, Stage, Staged, Verdict};
use crate::{
    Result,
    ci::{Annotation, Case, Failure, Format, Run, github, junit, sarif, without_position},
    commands::check::report::text::line,
    output::{self, Level},
};

pub(super) fn print(report: &Report, format: Format) -> Result<()> {
    let run = Run { problems: &report.problems, notes: &report.notes, skipped: &report.skipped };
    let of = |pool| annotations(pool, report.to_version.as_deref());
    let all = || report.pools.iter().flat_map(of).collect::<Vec<_>>();
    match format {
        Format::Text => output::results(|out| {
            report.pools.iter().try_for_each(|pool| write_pool(pool, &of(pool), out))
        }),
        Format::Short => output::results(|out| {
            all().iter().try_for_each(|it| line(&placed(it, &it.lines.join(" ")), out))
        }),
        Format::Json => output::json(report),
        Format::Sarif => output::json(&sarif::log(run, all(), false)),
        Format::Junit => {
            // A pool that is not checked has its case among the problems.
            let checked = report.pools.iter().filter(|pool| pool.verdict() != Verdict::NotChecked);
            let cases = checked.map(|pool| case(pool, of(pool)));
            output::results(|out| junit::write("plimsoll node check", run, cases, out))
        }
        Format::Github => output::results(|out| github::write(run, &all(), out)),
    }
}

fn write_pool(pool: &PoolReport, all: &[Annotation<'_>], out: &mut dyn Write) -> io::Result<()> {
    let place = Position { column: 0, ..pool.position.clone() };
    line(&format!("{place}: {}: {}", title(pool), pool.verdict().words()[0]), out)?;
    all.iter().try_for_each(|it| line(&format!("  {}", placed(it, &it.text)), out))
}

fn placed(annotation: &Annotation<'_>, text: &str) -> String {
    format!("{}: {text}", annotation.place.clone().unwrap_or_default())
}

fn subject(pool: &PoolReport) -> String {
    format!("{} {}", pool.kind, pool.name)
}

/// The pool, with the version that it runs.
fn title(pool: &PoolReport) -> String {
    let version = pool.kubernetes_version.as_deref().unwrap_or("version unknown");
    let origin = pool.version_from.as_ref().filter(|_| pool.version_assumed);
    let origin = origin.map(|from| format!(", assumed from {}", from.file)).unwrap_or_default();
    format!("{} ({version}{origin})", subject(pool))
}

fn annotations<'a>(pool: &'a PoolReport, target: Option<&str>) -> Vec<Annotation<'a>> {
    let when = |stage| match (stage, &pool.kubernetes_version, target) {
        (Stage::Upgrade, _, Some(target)) => format!(" at {target}"),
        (Stage::Now, Some(version), Some(_)) => format!(" already at {version}"),
        (Stage::Now, Some(version), None) => format!(" at {version}"),
        _ => String::new(),
    };
    let new =
        |severity, rule, about: &'static str, place: &Option<Position>, text: String| Annotation {
            severity,
            rule,
            describe: Box::new(move || about.into()),
            lines: vec![format!("{}: {text}", subject(pool))],
            subject: subject(pool),
            text,
            place: Some(place.clone().unwrap_or_else(|| pool.position.clone())),
            source: None,
        };
    let refusals = pool.refusals.iter().map(|Staged { stage, item }| {
        let text = format!("refused{}: {}", when(*stage), without_position(item));
        let about = "A node does not start or join with this configuration.";
        new(Level::Error, "node/refused".to_owned(), about, &item.position, text)
    });
    let changes = pool.changes.iter().map(|Staged { stage, item }| {
        let change = Change { position: None, ..item.clone() };
        let text = format!("needs a change{}: {change}", when(*stage));
        let about = "The configuration needs a change, which `plimsoll node normalize` makes.";
        new(Level::Error, format!("node/{}", item.rule), about, &item.position, text)
    });
    let warnings = pool.warnings.iter().map(|Staged { stage, item }| {
        let text = format!("warning{}: {}", when(*stage), without_position(item));
        let about = "The configuration is accepted, but is probably a mistake.";
        new(Level::Warning, "node/warning".to_owned(), about, &item.position, text)
    });
    refusals.chain(changes).chain(warnings).collect()
}

fn case(pool: &PoolReport, all: Vec<Annotation<'_>>) -> Case {
    let (causes, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| it.severity == Level::Error);
    let lines = |all: &[Annotation<'_>]| all.iter().map(|it| placed(it, &it.text)).collect();
    let failure = |first: &Annotation<'_>| Failure {
        is_error: false,
        rule: first.rule.clone(),
        lines: lines(&causes),
    };
    let failure = causes.first().map(failure);
    Case { name: title(pool), place: pool.position.clone(), failure, output: lines(&others) }
}
