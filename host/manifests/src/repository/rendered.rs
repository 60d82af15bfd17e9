//! Replaces the files of a Helm chart with the objects that it renders.

use std::{path::Path, sync::Arc};

use plimsoll_contract::{Diagnostic, Position, chart::Origin};
use serde_json::Value;

use super::{read::Repository, skipped::Reason};
use crate::Object;

impl Repository {
    /// Adds the `objects` of the chart in `folder`, one of [`Self::charts`], in place of what was
    /// read from the files that they come from.
    pub fn add_rendered(&mut self, folder: &Path, objects: impl Iterator<Item = (Value, Origin)>) {
        let parts = ["templates", "crds", "charts"].map(|part| folder.join(part));
        let is_replaced = |file: &str| parts.iter().any(|part| Path::new(file).starts_with(part));
        // A kustomization may use a chart's CRDs.
        self.objects.retain(|it| !is_replaced(&it.file) || it.provenance().kustomization.is_some());
        self.problems.retain(|it| it.position.as_ref().is_none_or(|at| !is_replaced(&at.file)));
        self.skipped.retain(|it| !is_replaced(&it.file) || it.reason == Reason::Excluded);

        let excluded: Vec<_> =
            self.skipped.iter().filter(|it| it.reason == Reason::Excluded).collect();
        for (value, origin) in objects {
            let path = folder.join(&origin.file);
            if excluded.iter().any(|it| path.starts_with(&*it.file)) {
                continue;
            }
            let file: Arc<str> = path.to_string_lossy().into();
            let place = |pointer: &str| {
                origin.fields.get(pointer).or(origin.fields.get("")).copied().unwrap_or((1, 0))
            };
            match Object::check(file.clone(), place("").0, &value) {
                Ok(mut object) => {
                    object.provenance_mut().fields = Some(origin.fields);
                    self.objects.push(object);
                }
                Err(wrong) => {
                    let (line, column) = place(&wrong.pointer);
                    self.problems.push(
                        Diagnostic::new(wrong.message).at(Position::new(&*file, line, column)),
                    );
                }
            }
        }
    }
}
