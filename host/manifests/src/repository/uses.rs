//! Accounts for each file that a kustomization has to do with, once the builds have run.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::{
    build::Outcome,
    kustomization::Role,
    plan::Plan,
    scan::{File, Part},
    skipped::Reason,
};

/// What the builds have made of the files.
#[derive(Default)]
pub(super) struct Uses<'a> {
    resources: HashSet<&'a Path>,
    others: HashSet<&'a Path>,
    /// The file and line of each object that some build has accounted for.
    kept: HashSet<(&'a str, u32)>,
}

impl<'a> Uses<'a> {
    pub(super) fn of(outcomes: &'a [Outcome]) -> Self {
        let mut uses = Self::default();
        for Outcome { found, resources, used, .. } in outcomes {
            uses.resources.extend(resources.iter().map(PathBuf::as_path));
            uses.others.extend(used.iter().map(PathBuf::as_path));
            uses.kept.extend(found.objects.iter().map(|it| (&*it.file, it.line)));
            uses.kept.extend(found.skipped.iter().map(|it| (&*it.file, it.line.unwrap_or(0))));
            let positions = found.problems.iter().filter_map(|it| it.position.as_ref());
            uses.kept.extend(positions.map(|it| (it.file.as_str(), it.line)));
        }
        uses
    }

    /// What is left to say about `file`, if a kustomization has to do with it.
    pub(super) fn parts(&self, plan: &Plan<'_>, file: &File, real: &Path) -> Option<Vec<Part>> {
        let skipped = |reason| Some(vec![Part::Skipped(reason, 1)]);
        if self.resources.contains(real) {
            let name = plan.name(real);
            let removed = file.objects().filter(|it| !self.kept.contains(&(&*name, it.line)));
            return Some(
                removed.map(|it| Part::Skipped(Reason::RemovedByBuild, it.line)).collect(),
            );
        }
        if self.others.contains(real) {
            return Some(Vec::new());
        }
        let broken = file.parts.iter().filter(|part| matches!(part, Part::Broken(_)));
        match plan.inputs.get(real) {
            Some(Role::Patch) => Some(broken.cloned().chain(skipped(Reason::Patch)?).collect()),
            Some(_) => skipped(Reason::KustomizeInput),
            None => {
                real.parent()
                    .and_then(|folder| plan.graph.get(folder))
                    .filter(|it| it.file == real)?;
                file.objects().next().map_or(skipped(Reason::UnusedKustomization), |_| None)
            }
        }
    }
}
