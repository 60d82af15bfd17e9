//! The cases in a source's `tests/`.

mod admission;
mod coverage;
mod csr;
mod fields;
mod node;
mod pkcs10;
mod render;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_manifests::{Cluster, Object};
use plimsoll_runtime::{
    Kind, LoadFailure, Loaded, Runtime,
    settings::{self, Settings},
};

pub(crate) use self::coverage::{Coverage, Rule};
use self::fields::Field;
use crate::{
    failure::{Failure, Result},
    modules::Named,
};

const FORMAT: u64 = 1;
const COMMON_FIELDS: [&str; 4] = ["name", "settings", "facts", "expect"];

/// A source and its cases.
pub(crate) struct Suite<'a> {
    pub(crate) named: Named,
    pub(crate) cases: Vec<Case>,
    runtime: &'a Runtime,
    facts: &'a [Object],
    /// Loaded with the suite's own settings, unless only the cases' complete them.
    loaded: Option<Loaded>,
}

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) position: Position,
    settings: Settings,
    facts: Arc<Facts>,
    job: Job,
}

/// Shared by the cases of a file that have neither facts nor settings of their own.
struct Facts {
    objects: Vec<Object>,
    cluster: OnceLock<Cluster>,
}

impl Facts {
    /// The facts of `level`, and those of `inherited` that they do not replace.
    fn read(level: &Field<'_>, inherited: &[Object]) -> std::result::Result<Arc<Self>, Diagnostic> {
        let own = level.get("facts").map_or(Ok(Vec::new()), |facts| facts.objects())?;
        let key = |o: &Object| (o.kind.clone(), o.namespace.clone(), o.name.clone());
        let replaced: BTreeSet<_> = own.iter().map(key).collect();
        let kept = inherited.iter().filter(|object| !replaced.contains(&key(object))).cloned();
        Ok(Arc::new(Self { objects: kept.chain(own).collect(), cluster: OnceLock::new() }))
    }
}

enum Job {
    Admit(Box<admission::Admit>),
    Configure(Box<node::Configure>),
    Decide(csr::Decide),
    Render(render::Render),
}

pub(crate) enum Outcome {
    Passed,
    Updated,
    /// Lines that say how.
    Differs(Vec<String>),
}

impl<'a> Suite<'a> {
    pub(crate) fn open(
        folder: &Path,
        runtime: &'a Runtime,
        settings: &Settings,
        facts: &'a [Object],
    ) -> Result<Self> {
        if !folder.is_dir() {
            let message = format!("`{}` is not a folder", folder.display());
            return Err(Failure::with_help(
                message,
                "tests live in a source's folder, not in a module",
            ));
        }
        let mut named = Named::path(folder)?;
        named.setup.settings = settings.clone();
        let loaded = match named.load(runtime, &Settings::new()) {
            Ok(loaded) => Some(loaded),
            Err(error) if error.failure == LoadFailure::Settings => None,
            Err(error) => return Err(named.explain(error.diagnostics)),
        };
        loaded.iter().for_each(|loaded| named.warn(loaded.description().warnings()));
        let mut cases = Vec::new();
        for path in case_files(&folder.join("tests"))? {
            read_cases(&path, named.module.manifest().kind, &mut cases)?;
        }
        Ok(Self { named, cases, runtime, facts, loaded })
    }

    /// Its rules, before any case has run.
    pub(crate) fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        self.loaded.iter().for_each(|loaded| coverage.declare(loaded));
        coverage
    }

    /// Fails only if the case cannot be run at all.
    pub(crate) fn run(
        &self,
        case: &Case,
        update: bool,
        coverage: &mut Coverage,
    ) -> Result<Outcome> {
        let own;
        let loaded = match &self.loaded {
            Some(loaded) if case.settings.is_empty() => loaded,
            _ => {
                own = self.named.load(self.runtime, &case.settings);
                own.as_ref().map_err(|error| self.named.explain(error.diagnostics.clone()))?
            }
        };
        let fallbacks =
            || [self.facts.to_vec(), self.named.own_facts(loaded.description().facts())].concat();
        let build = || Cluster::new(&case.facts.objects, &fallbacks());
        let unshared;
        let cluster = match case.facts.cluster.get() {
            Some(cluster) => cluster,
            None if Arc::strong_count(&case.facts) == 1 => {
                unshared = build()?;
                &unshared
            }
            None => {
                let built = build()?;
                case.facts.cluster.get_or_init(|| built)
            }
        };
        // Each job adds the secrets of its own input.
        let mut redactor = loaded.redactor().clone();
        let mut outcome = match &case.job {
            Job::Admit(job) => job.run(loaded, cluster, coverage, &mut redactor),
            Job::Decide(job) => job.run(&self.named, loaded, cluster),
            Job::Configure(job) => job.run(loaded, cluster, &mut redactor),
            Job::Render(job) => job.run(&self.named, loaded, cluster, update, &mut redactor),
        };
        let said: Vec<_> = match &mut outcome {
            Ok(Outcome::Passed | Outcome::Updated) => return outcome,
            Ok(Outcome::Differs(lines)) => lines.iter_mut().collect(),
            Err(failure) => failure.0.iter_mut().map(|it| &mut it.diagnostic.message).collect(),
        };
        case.facts
            .objects
            .iter()
            .chain(&fallbacks())
            .for_each(|fact| redactor.learn(&fact.value()));
        said.into_iter().for_each(|text| redactor.redact(text));
        outcome
    }
}

/// Only the top of `tests/`: folders under it hold objects and snapshots.
fn case_files(tests: &Path) -> Result<Vec<PathBuf>> {
    if !tests.exists() {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(tests).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
    let mut paths: Vec<PathBuf> = paths
        .map_err(|error| Failure::new(format!("cannot read `{}`: {error}", tests.display())))?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        !name.starts_with('.') && [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end))
    });
    paths.sort();
    Ok(paths)
}

fn read_cases(
    path: &Path,
    kind: Kind,
    cases: &mut Vec<Case>,
) -> std::result::Result<(), Diagnostic> {
    let path = path.strip_prefix(".").unwrap_or(path);
    let (name, bytes) = plimsoll_manifests::read_file(path)?;
    for document in plimsoll_yaml::read_all(&bytes).map_err(|error| error.diagnostic(&name))? {
        // An object that a case refers to.
        if document.value.get("apiVersion").is_some() && document.value.get("cases").is_none() {
            continue;
        }
        let file = Field::root(path, &document);
        if let Some(format) = file.get("format").filter(|f| f.value.as_u64() != Some(FORMAT)) {
            return Err(format.problem(&format!("must be {FORMAT} for this version of Plimsoll")));
        }
        file.only(&["format", "settings", "facts", "cases"])?;
        let shared = Facts::read(&file, &[])?;
        for case in file.required("cases")?.list()? {
            let job = match kind {
                Kind::Admission => Job::Admit(admission::Admit::read(&case)?.into()),
                Kind::Render => Job::Render(render::Render::read(&case)?),
                Kind::Csr => Job::Decide(csr::Decide::read(&case)?),
                Kind::Node => Job::Configure(node::Configure::read(&case)?.into()),
            };
            let mut all_settings = Settings::new();
            for level in [&file, &case] {
                if let Some(layer) = level.get("settings") {
                    settings::stack(&mut all_settings, layer.map()?);
                }
            }
            let facts = match case.get("facts").or(case.get("settings")) {
                Some(_) => Facts::read(&case, &shared.objects)?,
                None => shared.clone(),
            };
            let name = case.required("name")?.text()?.to_owned();
            cases.push(Case {
                name,
                position: case.position(),
                settings: all_settings,
                facts,
                job,
            });
        }
    }
    Ok(())
}
