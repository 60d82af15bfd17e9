//! Puts the steps of reading a repository together.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use plimsoll_contract::Diagnostic;
use plimsoll_defaults::tree::text;
use rayon::prelude::*;

use super::{
    build::{self, Outcome},
    charts,
    exclude::{Excludes, Pattern},
    gitops,
    kustomization::BARE_NAME,
    kustomize::Kustomize,
    listing::list,
    partial::Surroundings,
    placeholders,
    plan::Plan,
    scan::{File, Found, Part},
    skipped::{Reason, Skipped},
    tools,
    uses::Uses,
};
use crate::{
    Manifests, Object,
    files::{FileEntry, Origin, STDIN},
    paths,
    read::read_file,
};

/// How to read a [`Repository`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The paths to leave out, beside those in ignore files. A later pattern overrides an earlier.
    pub exclude: Vec<Pattern>,
    /// Whether to read each file as `kubectl apply -R -f` would, and build or recognize nothing.
    pub plain: bool,
    /// Whether kustomize may fetch remote bases.
    pub fetch_remote_bases: bool,
    /// The values to render every Helm chart with.
    pub chart_values: serde_json::Map<String, serde_json::Value>,
    /// The namespace to render charts for, if not `default`.
    pub chart_namespace: Option<String>,
}

/// The objects that a cluster would get from some paths, and an account of everything else.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Repository {
    /// The objects of plain files in the order of the paths, and then those of each build.
    pub objects: Vec<Object>,
    /// The files, documents and kustomizations that are broken.
    pub problems: Vec<Diagnostic>,
    /// What is not checked, in order of file.
    pub skipped: Vec<Skipped>,
    /// What reading had to assume.
    pub notes: Vec<String>,
    /// The folders that kustomize built.
    pub built: Vec<Arc<str>>,
    /// The folders that it did not build, or not with all that Flux or Argo CD adds.
    pub unbuilt: Vec<Arc<str>>,
    /// The folders of the Helm charts, which reading alone does not render.
    pub charts: Vec<PathBuf>,
    /// The files and folders that were read, except streams.
    pub paths: Vec<PathBuf>,
    /// The content of what can be read only once: standard input, and pipes.
    streams: BTreeMap<Arc<str>, Vec<u8>>,
}

fn is_stream(path: &Path) -> bool {
    path == Path::new(STDIN) || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

impl Repository {
    /// Reads files, folders and `-`. Fails only if a pattern of `options` is invalid.
    pub fn read(paths: &[PathBuf], options: &ReadOptions) -> Result<Self, Diagnostic> {
        let mut found = Found::default();
        let excludes = Excludes::new(&options.exclude)?;
        let is_bare = |name: &str| !options.plain && name == BARE_NAME;
        let listed = list(paths, &is_bare, &excludes, &mut found.skipped);
        let read = |entry: FileEntry| {
            let (path, origin) = entry?;
            let (name, bytes) = match read_file(&path) {
                // kubectl could not read the file either.
                Err(_) if origin == Origin::Hidden => Default::default(),
                read => read?,
            };
            let is_kept = origin == Origin::Argument && is_stream(&path);
            let file = match options.plain {
                true => scan_plainly(path, name.into(), origin, &bytes),
                false => File::scan(path, name.into(), origin, &bytes),
            };
            Ok((file, is_kept.then_some(bytes)))
        };
        let (mut files, mut streams) = (Vec::new(), BTreeMap::new());
        for result in listed.into_par_iter().map(read).collect::<Vec<_>>() {
            match result {
                Ok((file, bytes)) => {
                    streams.extend(bytes.map(|bytes| (file.name.clone(), bytes)));
                    files.push(file);
                }
                Err(problem) => found.problems.push(problem),
            }
        }
        let paths: Vec<_> = paths.iter().filter(|path| !is_stream(path)).cloned().collect();
        let [mut built, mut unbuilt] = Default::default();
        let visible = files.iter().filter(|file| !options.plain && file.origin != Origin::Hidden);
        let charts = charts::outermost(visible.map(|file| &*file.path));
        if options.plain {
            files.into_iter().for_each(|file| found.append(file.into_found()));
        } else {
            skip_tool_configuration(&mut files);
            [built, unbuilt] = resolve(&files, &paths, options, &excludes, &mut found);
            found.objects = found.objects.into_par_iter().map(placeholders::mark).collect();
        }
        found.problems.extend(excludes.into_problems());
        let Found { objects, problems, mut skipped, notes } = found;
        skipped.sort();
        skipped.dedup();
        let (problems, notes) = (once_each(problems), once_each(notes));
        Ok(Self { objects, problems, skipped, notes, built, unbuilt, charts, paths, streams })
    }

    /// Whether `file` was a stream, in which nobody can open a line.
    pub fn is_stream(&self, file: &str) -> bool {
        self.streams.contains_key(file)
    }

    /// The text of a file that objects came from.
    pub fn text(&self, file: &str) -> Option<String> {
        self.with_text(file, str::to_owned)
    }

    /// [`Self::text`], without a copy.
    pub(super) fn with_text<T>(&self, file: &str, read: impl FnOnce(&str) -> T) -> Option<T> {
        let decode = |bytes: &[u8]| plimsoll_yaml::decode(bytes).ok().map(|text| read(&text));
        match self.streams.get(file) {
            Some(bytes) => decode(bytes),
            None => decode(&read_file(Path::new(file)).ok()?.1),
        }
    }
}

/// Several builds can share a file, and so its mistakes.
fn once_each<T: ToString>(mut all: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::new();
    all.retain(|item| seen.insert(item.to_string()));
    all
}

fn scan_plainly(path: PathBuf, name: Arc<str>, origin: Origin, bytes: &[u8]) -> File {
    let Manifests { objects, problems, skipped } = Manifests::parse_as(name.clone(), bytes, origin);
    let skipped = skipped.iter().map(|_| Part::Skipped(Reason::NoManifest, 1));
    let parts = objects.into_iter().map(Part::Object).chain(problems.into_iter().map(Part::Broken));
    File { path, name, origin, parts: parts.chain(skipped).collect() }
}

/// A file that the user names is checked as it is, and so is any kind whose CRD is at hand.
fn skip_tool_configuration(files: &mut [File]) {
    let crds: Vec<_> =
        files.iter().flat_map(File::objects).filter(|it| it.is_definition()).cloned().collect();
    let is_defined = |object: &Object| {
        let in_group =
            |crd: &&Object| crd.name.split_once('.').is_some_and(|it| it.1 == object.group());
        crds.iter()
            .filter(in_group)
            .any(|crd| text(&crd.value()["spec"]["names"]["kind"]) == object.kind)
    };
    let found = files.par_iter_mut().filter(|file| file.origin != Origin::Argument);
    found.flat_map_iter(|file| &mut file.parts).for_each(|part| {
        if let Part::Object(object) = part
            && tools::is_configuration(object)
            && !is_defined(object)
        {
            *part = Part::Skipped(Reason::ToolConfiguration, object.line);
        }
    });
}

/// Runs the builds, and adds their objects and those of the other files to `found`. Returns the
/// folders that were built, and those that were not.
fn resolve(
    files: &[File],
    arguments: &[PathBuf],
    options: &ReadOptions,
    excludes: &Excludes,
    found: &mut Found,
) -> [Vec<Arc<str>>; 2] {
    let plan = Plan::new(files, &Vec::from_iter(arguments.iter().map(PathBuf::as_path)));
    let kustomize = plan.jobs.first().and_then(|_| Kustomize::find(options.fetch_remote_bases));
    let mut outcomes: Vec<_> =
        plan.jobs.par_iter().map(|job| build::run(&plan, job, kustomize.as_ref())).collect();
    exclude_unlisted(&outcomes, &plan, excludes, &mut found.skipped);
    drop_excluded(&mut outcomes, &found.skipped);
    let (uses, surroundings) = (Uses::of(&outcomes), Surroundings::of(files));
    let settle = |file: &File| {
        let real = (!plan.files.is_empty()).then(|| paths::real(&file.path));
        let parts = real.and_then(|real| uses.parts(&plan, file, &real));
        let parts = parts.unwrap_or_else(|| surroundings.parts(file));
        File { path: PathBuf::new(), name: file.name.clone(), origin: file.origin, parts }
            .into_found()
    };
    files.par_iter().map(settle).collect::<Vec<_>>().into_iter().for_each(|it| found.append(it));

    let (mut built, mut unbuilt, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (job, Outcome { found: mut own, is_built, .. }) in plan.jobs.iter().zip(outcomes) {
        let name = || plan.name(&job.destination.folder);
        built.extend(is_built.then(name));
        unbuilt.extend(own.skipped.iter().any(|it| it.reason == Reason::NotBuilt).then(name));
        own.objects.retain(|it| {
            let folder = it.provenance().kustomization.clone();
            seen.insert((folder, it.file.clone(), it.line, it.json().to_owned()))
        });
        found.append(own);
    }
    found.problems.extend(plan.problems.iter().cloned());
    found.skipped.extend(plan.other_sources.iter().cloned());
    for release in found.objects.iter().filter(|object| gitops::is_release(object)) {
        found.skipped.push(Skipped::new(&release.file, Reason::HelmRelease).at(release.line));
    }
    let has = |reason| found.skipped.iter().any(|it| it.reason == reason);
    let notes = [
        (
            kustomize.is_none() && has(Reason::NotBuilt),
            "found no `kustomize` or `kubectl` on the PATH, so each kustomization's resources are \
             checked as written, without its patches",
        ),
        (
            has(Reason::RemoteBase),
            "remote bases are not checked; `--fetch-remote-bases` fetches them",
        ),
    ];
    found.notes.extend(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, it)| it.to_owned()));
    [built, unbuilt]
}

/// Adds to `skipped` the excluded files and folders that the builds read from outside the arguments.
fn exclude_unlisted(
    outcomes: &[Outcome],
    plan: &Plan<'_>,
    excludes: &Excludes,
    skipped: &mut Vec<Skipped>,
) {
    // What the user names is checked, even inside an excluded folder.
    let named: HashSet<_> = plan.arguments.iter().flat_map(|(real, _)| real.ancestors()).collect();
    let files: HashSet<_> = outcomes.iter().flat_map(|it| &it.resources).collect();
    for file in files.into_iter().filter(|file| !plan.files.contains_key(*file)) {
        let steps = file.ancestors().take_while(|it| !named.contains(it));
        let outermost = steps.filter(|it| excludes.covers(it, it != file)).last();
        skipped.extend(outermost.map(|it| Skipped::new(&plan.name(it), Reason::Excluded)));
    }
}

/// A build reads a file even if it is excluded, but its objects are not checked.
fn drop_excluded(outcomes: &mut [Outcome], skipped: &[Skipped]) {
    let excluded: HashSet<_> = skipped.iter().map(|it| Path::new(&*it.file)).collect();
    let is_kept = |file: &str| !Path::new(file).ancestors().any(|it| excluded.contains(it));
    for Outcome { found, .. } in outcomes.iter_mut().filter(|_| !excluded.is_empty()) {
        found.objects.retain(|object| is_kept(&object.file));
        found.skipped.retain(|skipped| is_kept(&skipped.file));
        found.problems.retain(|it| it.position.as_ref().is_none_or(|at| is_kept(&at.file)));
    }
}
