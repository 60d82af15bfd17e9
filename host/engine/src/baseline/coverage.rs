//! Which entries of a baseline a run has looked at. The others may still apply.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use plimsoll_manifests::{Reason, Repository, paths};

use super::entry::{Identity, STREAM, module_name};
use crate::{
    admission::{CheckReport, Finding},
    modules::LoadedModule,
};

/// Every path here is a real one.
pub(super) struct Coverage<'a> {
    /// The baseline's folder.
    folder: &'a Path,
    modules: HashSet<String>,
    read: HashSet<PathBuf>,
    /// The files and folders below those that gave no verdict.
    left_out: HashSet<PathBuf>,
    /// The folders whose kustomizations were not built.
    unbuilt: HashSet<PathBuf>,
    has_builds: bool,
    streamed: HashSet<String>,
}

impl<'a> Coverage<'a> {
    pub(super) fn new(
        folder: &'a Path,
        modules: &[LoadedModule],
        repository: &Repository,
        report: &CheckReport<'_>,
    ) -> Self {
        let real = |file: &str| paths::real(Path::new(file));
        let skipped = |test: fn(Reason) -> bool| {
            report.skipped.iter().filter(move |it| test(it.reason)).map(|it| real(&it.file))
        };
        let broken = report.problems.iter().filter_map(|problem| problem.position.clone());
        let (faulted, answered): (Vec<_>, Vec<_>) =
            report.findings.iter().partition(|finding| !finding.faults.is_empty());
        let broken =
            broken.chain(faulted.iter().filter_map(|it| it.position())).map(|it| real(&it.file));
        let hidden =
            skipped(|it| matches!(it, Reason::Excluded | Reason::Template | Reason::ChartTemplate));
        let partial = skipped(|it| matches!(it, Reason::NotBuilt | Reason::RemoteBase));
        let kustomizations = partial.chain(skipped(|it| it == Reason::Excluded));
        let is_streamed =
            |it: &&&Finding<'_>| it.position().is_some_and(|at| repository.is_stream(&at.file));
        Self {
            folder,
            modules: modules
                .iter()
                .map(|it| it.named.name.as_str())
                .chain(["kubernetes"])
                .map(module_name)
                .collect(),
            read: repository.paths.iter().map(|path| paths::real(path)).collect(),
            left_out: broken.chain(hidden).collect(),
            unbuilt: kustomizations
                .filter_map(|it| is_kustomization(&it).then(|| it.parent().map(Path::to_owned))?)
                .collect(),
            has_builds: !repository.built.is_empty(),
            streamed: answered.iter().filter(is_streamed).map(|it| it.subject()).collect(),
        }
    }

    pub(super) fn covers(&self, identity: &Identity) -> bool {
        let Identity { file, kustomization, object, module, .. } = identity;
        if !self.modules.contains(module.as_str()) {
            return false;
        }
        // A stream has no name, so only an object that it still has is known to be the same input.
        if file == STREAM {
            return self.streamed.contains(object);
        }
        let is_in =
            |path: &Path, set: &HashSet<PathBuf>| path.ancestors().any(|it| set.contains(it));
        let [file, build] = [file, kustomization].map(|it| paths::absolute(&self.folder.join(it)));
        let was_read = match kustomization.is_empty() {
            true => is_in(&file, &self.read),
            false => {
                let was_built =
                    (self.has_builds && !self.unbuilt.contains(&build)) || !build.exists();
                was_built && is_in(&build, &self.read) && !is_in(&build, &self.left_out)
            }
        };
        was_read && !is_in(&file, &self.left_out)
    }
}

fn is_kustomization(file: &Path) -> bool {
    file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("kustomization"))
}
