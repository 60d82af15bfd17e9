//! Sends recorded decisions to modules again, and compares the answers.

mod logs;
mod module;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use plimsoll_contract::{Diagnostic, facts::Query};
use plimsoll_decisions::{Finding, Record};
use plimsoll_manifests::{Cluster, Object};
use plimsoll_runtime::{Facts, LookupError, NoFacts, settings::Settings};
use rayon::prelude::*;

use self::{
    logs::{LogRecord, Logs},
    module::ModuleReplay,
};
use crate::{
    comparison::ComparisonReport,
    engine::{Engine, Level},
    error::{Error, Result},
    modules::NamedModule,
    text::count,
};

/// How many of a log's module names a message lists.
const MAX_NAMES: usize = 20;

/// How to replay. The default uses each record's own settings and facts.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// The recorded Module whose records to use; by default, those with a module's name or digest.
    pub name: Option<String>,
    /// Settings on top of each record's.
    pub settings: Settings,
    /// Manifests for the facts that a record lacks.
    pub facts: Option<Vec<Object>>,
    /// How many examples to keep for each rule.
    pub examples: usize,
}

impl Engine {
    /// Says which decisions in `logs`, which are files or folders, `modules` would change.
    pub fn replay(
        &self,
        modules: Vec<NamedModule>,
        logs: &[PathBuf],
        ReplayOptions { name, settings, facts, examples }: &ReplayOptions,
    ) -> Result<ComparisonReport> {
        if name.is_some() && modules.len() > 1 {
            return Err(Error::new("`--name` needs a single module"));
        }
        let start = |named| ModuleReplay::new(named, self, settings, name.clone(), *examples);
        let mut replays: Vec<_> = modules.into_iter().map(start).collect();
        let supplied = facts.as_ref().map(|it| Cluster::new(it, &[]).map(Supplied)).transpose()?;
        let facts: &(dyn Facts + Sync) = supplied.as_ref().map_or(&NoFacts, |facts| facts);

        let (mut logs, mut recorded) = (Logs::open(logs)?, BTreeMap::new());
        let step = self.reporter.start_task("replaying", 0);
        while let Some(batch) = logs.next_batch() {
            for LogRecord { record, .. } in &batch {
                step();
                let key = format!("`{}` ({})", record.module.name, record.module.kind);
                if recorded.len() < MAX_NAMES || recorded.contains_key(&key) {
                    *recorded.entry(key).or_insert(0) += 1;
                }
            }
            replay_batch(&batch, &mut replays, facts, &mut logs)?;
        }
        drop(step);

        let (mut modules, mut unused) = (Vec::new(), Vec::new());
        for replay in replays {
            replay.finish().map_or_else(|name| unused.push(name), |it| modules.push(it));
        }
        let replayed = modules.iter().map(|it| it.summary.counts.decisions).sum();
        let (records, is_complete) = (logs.records, logs.report(self));
        explain_skipped(self, &recorded, records, replayed, &unused);
        Ok(ComparisonReport::new(modules, is_complete))
    }
}

fn replay_batch(
    batch: &[LogRecord],
    replays: &mut [ModuleReplay<'_>],
    facts: &(dyn Facts + Sync),
    logs: &mut Logs,
) -> Result<()> {
    let mut jobs = Vec::new();
    for entry in batch {
        let record: &Record = &entry.record;
        let is_claimed = replays.iter().any(|replay| replay.claims(record));
        for (index, replay) in replays.iter_mut().enumerate() {
            if let Some(loaded) = replay.module_for(record, is_claimed)? {
                jobs.push((index, entry, loaded));
            }
        }
        // Bound the memory: each job holds a loaded module, and a log may have many settings.
        if replays.iter().any(ModuleReplay::is_full) {
            run(std::mem::take(&mut jobs), replays, facts, logs);
            replays.iter_mut().for_each(ModuleReplay::evict);
        }
    }
    run(jobs, replays, facts, logs);
    Ok(())
}

type Job<'a> = (usize, &'a LogRecord, Arc<plimsoll_runtime::Loaded>);

fn run(
    jobs: Vec<Job<'_>>,
    replays: &mut [ModuleReplay<'_>],
    facts: &(dyn Facts + Sync),
    logs: &mut Logs,
) {
    let replay = |(_, LogRecord { file, line, record }, loaded): &Job<'_>| {
        let outcome = plimsoll_decisions::replay(record, loaded, facts)?;
        let subject = if outcome.is_same() { String::new() } else { record.subject() };
        Some(Finding { file: file.to_string(), line: *line, subject, outcome })
    };
    let findings: Vec<_> = jobs.par_iter().map(replay).collect();
    for ((index, entry, _), finding) in jobs.iter().zip(findings) {
        match finding {
            Some(finding) => replays[*index].add(&entry.record, &finding),
            None => logs.damaged(&entry.file, entry.line, "the record lacks a part"),
        }
    }
}

fn explain_skipped(
    engine: &Engine,
    recorded: &BTreeMap<String, usize>,
    all: u64,
    replayed: u64,
    unused: &[String],
) {
    let names: Vec<_> = recorded.iter().map(|(name, count)| format!("{count} of {name}")).collect();
    let has = format!("the log has {}", names.join(", "));
    if all == 0 {
        let help = "the operator and `serve` write one when given `--decision-log`; \
                    each record must stay on one line";
        engine.report(Level::Error, Diagnostic::new("found no decision record").with_help(help));
        return;
    }
    for name in unused {
        let level = if replayed == 0 { Level::Error } else { Level::Warning };
        let unused = Diagnostic::new(format!("no record is of the module `{name}`: {has}"));
        engine.report(level, unused.with_help("`--name` says whose records a module takes"));
    }
    if unused.is_empty() && replayed < all {
        let skipped = count((all - replayed) as usize, "record");
        engine.report(Level::Note, Diagnostic::new(format!("did not replay {skipped}: {has}")));
    }
}

/// The user's manifests, in which a missing object is unknown rather than absent.
struct Supplied(Cluster);

impl Facts for Supplied {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        self.0.supplied(query).map(Some).ok_or_else(|| LookupError("it is not supplied".into()))
    }
}
