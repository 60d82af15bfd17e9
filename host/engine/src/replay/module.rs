//! Replays the records that belong to one module.

use std::{collections::BTreeSet, sync::Arc};

use plimsoll_decisions::{DiffSummary, Finding, Record};
use plimsoll_runtime::{Limits, Loaded, settings::Settings};

use crate::{comparison::Comparison, engine::Engine, error::Result, modules::NamedModule};

/// How many copies of the module stay loaded, each with different settings.
const MAX_LOADED: usize = 16;
/// How many recorded versions are listed.
const MAX_DIGESTS: usize = 100;

pub(super) struct ModuleReplay<'a> {
    named: NamedModule,
    digest: String,
    engine: &'a Engine,
    overrides: &'a Settings,
    /// The recorded name whose records to take, if the user gave one.
    only: Option<String>,
    loaded: Vec<((Settings, Limits), Arc<Loaded>)>,
    own: Results,
    fallback: Fallback,
}

#[derive(Clone)]
struct Results {
    digests: BTreeSet<String>,
    summary: DiffSummary,
}

/// A file of policies has no name of its own. So if no record has a module's name or digest, and
/// the log has exactly one unclaimed module of the same kind, its records are used instead.
enum Fallback {
    Unseen,
    One(String, Results),
    Excluded,
}

impl<'a> ModuleReplay<'a> {
    pub(super) fn new(
        named: NamedModule,
        engine: &'a Engine,
        overrides: &'a Settings,
        only: Option<String>,
        examples: usize,
    ) -> Self {
        let has_name = only.is_some() || named.deployed;
        Self {
            digest: named.module.digest().to_string(),
            fallback: if has_name { Fallback::Excluded } else { Fallback::Unseen },
            own: Results { digests: BTreeSet::new(), summary: DiffSummary::new(examples) },
            loaded: Vec::new(),
            named,
            engine,
            overrides,
            only,
        }
    }

    pub(super) fn claims(&self, record: &Record) -> bool {
        let module = &record.module;
        module.kind == self.named.module.manifest().kind
            && match &self.only {
                Some(name) => module.name == *name,
                // Two Modules can share a digest, and differ in their settings.
                None if self.named.deployed => module.name == self.named.name,
                None => module.name == self.named.name || module.digest == self.digest,
            }
    }

    /// The module, loaded with the settings of `record`; `None` if the record is another module's.
    pub(super) fn module_for(
        &mut self,
        record: &Record,
        is_claimed: bool,
    ) -> Result<Option<Arc<Loaded>>> {
        if self.claims(record) {
            self.fallback = Fallback::Excluded;
            return self.load(record).map(Some);
        }
        if is_claimed || record.module.kind != self.named.module.manifest().kind {
            return Ok(None);
        }
        match &self.fallback {
            Fallback::Unseen => {
                self.fallback = Fallback::One(record.module.name.clone(), self.own.clone());
            }
            Fallback::One(name, _) if *name == record.module.name => {}
            _ => {
                self.fallback = Fallback::Excluded;
                return Ok(None);
            }
        }
        // Settings that do not fit show that the records are another module's.
        Ok(self.load(record).inspect_err(|_| self.fallback = Fallback::Excluded).ok())
    }

    fn load(&mut self, record: &Record) -> Result<Arc<Loaded>> {
        // A Module manifest has its own settings and limits, which may be the change under test.
        let (settings, limits) = match self.named.deployed {
            true => (&self.named.setup.settings, self.named.setup.limits),
            false => (&record.settings, record.limits),
        };
        let known = self.loaded.iter().find(|(setup, _)| (&setup.0, setup.1) == (settings, limits));
        if let Some((_, loaded)) = known {
            return Ok(loaded.clone());
        }
        let mut named = self.named.clone();
        (named.setup.settings, named.setup.limits) = (settings.clone(), limits);
        let loaded = self.engine.try_load(&named, self.overrides).map_err(|error| {
            let mut error = named.explain(error.diagnostics);
            for report in error.0.iter_mut().filter(|_| !named.deployed && !settings.is_empty()) {
                report.diagnostic.help.get_or_insert_with(|| {
                    "the settings are the record's; change them with `--set` or `-f`".into()
                });
            }
            error
        })?;
        if self.loaded.is_empty() {
            self.engine.warn(&named, loaded.description().warnings());
        }
        let loaded = Arc::new(loaded);
        self.loaded.push(((named.setup.settings, limits), loaded.clone()));
        Ok(loaded)
    }

    pub(super) fn is_full(&self) -> bool {
        self.loaded.len() > MAX_LOADED
    }

    pub(super) fn evict(&mut self) {
        self.loaded.drain(..self.loaded.len().saturating_sub(MAX_LOADED));
    }

    pub(super) fn add(&mut self, record: &Record, finding: &Finding) {
        let is_own = self.claims(record);
        let results = match &mut self.fallback {
            _ if is_own => &mut self.own,
            Fallback::One(_, results) => results,
            _ => return,
        };
        results.summary.add(finding);
        if results.digests.len() < MAX_DIGESTS {
            results.digests.insert(record.module.digest.clone());
        }
    }

    /// Fails with the module's name if it had no record.
    pub(super) fn finish(self) -> Result<Comparison, String> {
        let (module, Results { digests, summary }) = match self.fallback {
            Fallback::One(name, results) => (name, results),
            _ if self.own.summary.counts.decisions == 0 => {
                return Err(self.only.unwrap_or(self.named.name));
            }
            _ => (self.only.unwrap_or(self.named.name), self.own),
        };
        Ok(Comparison {
            module,
            old: digests.into_iter().collect(),
            new: Some(self.digest),
            summary,
        })
    }
}
