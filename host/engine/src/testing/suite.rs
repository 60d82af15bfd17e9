//! A source and its cases.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_manifests::{Cluster, Object};
use plimsoll_runtime::{
    Kind, LoadFailure, Loaded,
    settings::{self, Settings},
};
use plimsoll_yaml::Field;

use super::{
    admission::AdmissionCase,
    coverage::Coverage,
    csr::CsrCase,
    fields::{CaseField, Outcome},
    node::NodeCase,
    render::RenderCase,
};
use crate::{
    engine::Engine,
    error::{Error, Result},
    modules::NamedModule,
};

const FORMAT: u64 = 1;

/// A source and its cases.
pub(super) struct Suite<'a> {
    pub(super) named: NamedModule,
    pub(super) cases: Vec<Case>,
    engine: &'a Engine,
    facts: &'a [Object],
    /// The module with the suite's settings; `None` if it needs a case's settings to load.
    loaded: Option<Loaded>,
}

pub(super) struct Case {
    pub(super) name: String,
    pub(super) position: Position,
    settings: Settings,
    facts: Arc<CaseFacts>,
    input: CaseKind,
}

/// Shared by the cases of a file that have neither facts nor settings of their own.
struct CaseFacts {
    objects: Vec<Object>,
    cluster: OnceLock<Cluster>,
}

impl CaseFacts {
    /// The facts of `level`, and those of `inherited` that they do not replace.
    fn read(level: &Field<'_>, inherited: &[Object]) -> Result<Arc<Self>, Diagnostic> {
        let own = level.optional("facts").map_or(Ok(Vec::new()), |facts| facts.objects())?;
        let key = |o: &Object| (o.kind.clone(), o.namespace.clone(), o.name.clone());
        let replaced: BTreeSet<_> = own.iter().map(key).collect();
        let kept = inherited.iter().filter(|object| !replaced.contains(&key(object))).cloned();
        Ok(Arc::new(Self { objects: kept.chain(own).collect(), cluster: OnceLock::new() }))
    }
}

enum CaseKind {
    Admission(Box<AdmissionCase>),
    Node(Box<NodeCase>),
    Csr(CsrCase),
    Render(RenderCase),
}

impl<'a> Suite<'a> {
    pub(super) fn open(
        folder: &Path,
        engine: &'a Engine,
        settings: &Settings,
        facts: &'a [Object],
    ) -> Result<Self> {
        if !folder.is_dir() {
            let message = format!("`{}` is not a folder", folder.display());
            return Err(Error::with_help(
                message,
                "tests live in a source's folder, not in a module",
            ));
        }
        let mut named = NamedModule::from_path(folder)?;
        named.setup.settings = settings.clone();
        let loaded = match engine.try_load(&named, &Settings::new()) {
            Ok(loaded) => Some(loaded),
            Err(error) if error.failure == LoadFailure::Settings => None,
            Err(error) => return Err(named.explain(error.diagnostics)),
        };
        loaded.iter().for_each(|loaded| engine.warn(&named, loaded.description().warnings()));
        let mut cases = Vec::new();
        for path in case_files(&folder.join("tests"))? {
            read_cases(&path, named.module.manifest().kind, &mut cases)?;
        }
        Ok(Self { named, cases, engine, facts, loaded })
    }

    /// The rules of the module, none of them covered yet.
    pub(super) fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        self.loaded.iter().for_each(|loaded| coverage.declare(loaded));
        coverage
    }

    /// Fails only if the case cannot be run at all.
    pub(super) fn run(
        &self,
        case: &Case,
        update: bool,
        coverage: &mut Coverage,
    ) -> Result<Outcome> {
        let own;
        let loaded = match &self.loaded {
            Some(loaded) if case.settings.is_empty() => loaded,
            _ => {
                own = self.engine.try_load(&self.named, &case.settings);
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
        // Each case adds the secrets of its own input.
        let mut redactor = loaded.redactor().clone();
        let mut outcome = match &case.input {
            CaseKind::Admission(input) => input.run(loaded, cluster, coverage, &mut redactor),
            CaseKind::Csr(input) => input.run(&self.named, loaded, cluster),
            CaseKind::Node(input) => input.run(loaded, cluster, &mut redactor),
            CaseKind::Render(input) => {
                input.run(&self.named, loaded, cluster, update, &mut redactor)
            }
        };
        let messages: Vec<_> = match &mut outcome {
            Ok(Outcome::Passed | Outcome::Updated) => return outcome,
            Ok(Outcome::Differs(lines)) => lines.iter_mut().collect(),
            Err(error) => error.0.iter_mut().map(|it| &mut it.diagnostic.message).collect(),
        };
        case.facts
            .objects
            .iter()
            .chain(&fallbacks())
            .for_each(|fact| redactor.learn(&fact.value()));
        messages.into_iter().for_each(|text| redactor.redact(text));
        outcome
    }
}

/// Whether the source in `folder` may have cases of its own.
pub(super) fn has_cases(folder: &Path) -> bool {
    let has_list = |path: &PathBuf| {
        let documents = plimsoll_manifests::read_file(path)
            .ok()
            .and_then(|it| plimsoll_yaml::read_all(&it.1).ok());
        documents.is_none_or(|all| all.iter().any(|it| it.value.get("cases").is_some()))
    };
    case_files(&folder.join("tests")).map_or(true, |paths| paths.iter().any(has_list))
}

/// Only the top of `tests/`: folders under it hold objects and snapshots.
fn case_files(tests: &Path) -> Result<Vec<PathBuf>> {
    if !tests.exists() {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(tests).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
    let mut paths: Vec<PathBuf> =
        paths.map_err(|error| Error::new(format!("cannot read `{}`: {error}", tests.display())))?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        !name.starts_with('.') && [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end))
    });
    paths.sort();
    Ok(paths)
}

fn read_cases(path: &Path, kind: Kind, cases: &mut Vec<Case>) -> Result<(), Diagnostic> {
    let path = path.strip_prefix(".").unwrap_or(path);
    let (name, bytes) = plimsoll_manifests::read_file(path)?;
    for document in plimsoll_yaml::read_all(&bytes).map_err(|error| error.diagnostic(&name))? {
        // Skip a manifest that a case refers to, and a chart's suite for helm-unittest.
        if ["apiVersion", "tests"].iter().any(|key| document.value.get(key).is_some())
            && document.value.get("cases").is_none()
        {
            continue;
        }
        let file = Field::root(&name, &document, plimsoll_yaml::Labels::Key);
        if let Some(format) = file.optional("format").filter(|f| f.value.as_u64() != Some(FORMAT)) {
            return Err(format.error(&format!("must be {FORMAT} for this version of Plimsoll")));
        }
        file.only(&["format", "settings", "facts", "cases"])?;
        let shared = CaseFacts::read(&file, &[])?;
        for case in file.required("cases")?.items()? {
            let input = match kind {
                Kind::Admission => CaseKind::Admission(AdmissionCase::read(&case)?.into()),
                Kind::Render => CaseKind::Render(RenderCase::read(&case)?),
                Kind::Csr => CaseKind::Csr(CsrCase::read(&case)?),
                Kind::Node => CaseKind::Node(NodeCase::read(&case)?.into()),
            };
            let mut all_settings = Settings::new();
            for level in [&file, &case] {
                if let Some(layer) = level.optional("settings") {
                    settings::stack(&mut all_settings, layer.map()?);
                }
            }
            let facts = match case.optional("facts").or(case.optional("settings")) {
                Some(_) => CaseFacts::read(&case, &shared.objects)?,
                None => shared.clone(),
            };
            let name = case.required("name")?.string()?.to_owned();
            cases.push(Case {
                name,
                position: case.location(),
                settings: all_settings,
                facts,
                input,
            });
        }
    }
    Ok(())
}
