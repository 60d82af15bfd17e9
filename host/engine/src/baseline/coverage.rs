//! Which entries of a baseline a run has looked at. The others may still apply.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use plimsoll_manifests::{Reason, Repository, paths};

use super::entry::{Entry, Identity, STREAM, module_name};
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
    /// The folders that were not built.
    unbuilt: HashSet<PathBuf>,
    /// The folders whose kustomizations are excluded, or lack a remote base.
    partial: HashSet<PathBuf>,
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
        let kustomizations = skipped(|it| matches!(it, Reason::Excluded | Reason::RemoteBase));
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
            unbuilt: repository.unbuilt.iter().map(|folder| real(folder)).collect(),
            partial: kustomizations
                .filter_map(|it| is_kustomization(&it).then(|| it.parent().map(Path::to_owned))?)
                .collect(),
            has_builds: !repository.built.is_empty(),
            streamed: answered.iter().filter(is_streamed).map(|it| it.subject()).collect(),
        }
    }

    /// Whether an entry's `kustomization` names a folder that the run failed to build.
    pub(super) fn is_unbuilt(&self, kustomization: &str) -> bool {
        !kustomization.is_empty() && self.unbuilt.contains(&self.path(kustomization))
    }

    fn path(&self, written: &str) -> PathBuf {
        paths::absolute(&self.folder.join(written))
    }

    pub(super) fn covers(&self, Entry { identity, deployer, .. }: &Entry) -> bool {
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
        let [file, build, deployed_by] = [file, kustomization, deployer].map(|it| self.path(it));
        let saw_deployer = is_in(&deployed_by, &self.read) && !is_in(&deployed_by, &self.left_out);
        if !deployer.is_empty() && !saw_deployer && deployed_by.exists() {
            return false;
        }
        let was_read = match kustomization.is_empty() {
            true => is_in(&file, &self.read),
            false => {
                let is_lacking = self.unbuilt.contains(&build) || self.partial.contains(&build);
                let was_built = (self.has_builds && !is_lacking) || !build.exists();
                was_built && is_in(&build, &self.read) && !is_in(&build, &self.left_out)
            }
        };
        was_read && !is_in(&file, &self.left_out)
    }
}

fn is_kustomization(file: &Path) -> bool {
    file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("kustomization"))
}
