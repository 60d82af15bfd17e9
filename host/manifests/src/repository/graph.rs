//! The kustomizations of a repository, and which of them each one builds on.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use plimsoll_defaults::tree::text;

use super::kustomization::{Kustomization, Reference, Role, Target};

/// Kustomizations by their real folders.
#[derive(Default)]
pub(super) struct Graph(BTreeMap<PathBuf, Option<Kustomization>>);

/// A kustomization that a build reaches.
pub(super) struct Layer<'a> {
    pub(super) kustomization: &'a Kustomization,
    /// The outermost `namespace` on the way to it; empty if there is none.
    pub(super) namespace: &'a str,
}

impl Graph {
    /// Reads the kustomization of `folder` if it has one, and those that it names.
    pub(super) fn load(&mut self, folder: &Path) {
        let mut pending = vec![folder.to_owned()];
        while let Some(folder) = pending.pop() {
            self.0.entry(folder).or_insert_with_key(|folder| {
                let kustomization = Kustomization::read(folder)?;
                pending.extend(bases(&kustomization).map(Path::to_owned));
                Some(kustomization)
            });
        }
    }

    pub(super) fn get(&self, folder: &Path) -> Option<&Kustomization> {
        self.0.get(folder)?.as_ref()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Kustomization> {
        self.0.values().flatten()
    }

    /// The kustomizations of `folders` and all that they build on, each once and before its bases.
    pub(super) fn layers<'a>(&'a self, folders: impl Iterator<Item = &'a Path>) -> Vec<Layer<'a>> {
        let mut pending: Vec<_> = folders.map(|folder| (folder, "")).collect();
        let (mut seen, mut layers) = (HashSet::new(), Vec::new());
        while let Some((folder, outer)) = pending.pop() {
            let Some(kustomization) = self.get(folder).filter(|_| seen.insert(folder)) else {
                continue;
            };
            let own = text(&kustomization.value["namespace"]);
            let namespace = if outer.is_empty() { own } else { outer };
            pending.extend(bases(kustomization).map(|base| (base, namespace)));
            layers.push(Layer { kustomization, namespace });
        }
        layers
    }
}

/// The folders that `kustomization` lists as resources or components.
pub(super) fn bases(kustomization: &Kustomization) -> impl Iterator<Item = &Path> {
    kustomization.references.iter().filter_map(|reference| match reference {
        Reference {
            role: Role::Resource | Role::Component, target: Target::Folder(it), ..
        } => Some(it.as_path()),
        _ => None,
    })
}

/// The files that `kustomization` lists in `role`.
pub(super) fn files(kustomization: &Kustomization, role: Role) -> impl Iterator<Item = &Path> {
    kustomization.references.iter().filter_map(move |reference| match &reference.target {
        Target::File(file) if reference.role == role => Some(file.as_path()),
        _ => None,
    })
}
