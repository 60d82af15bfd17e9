//! Copies the kustomizations of a build, without the entries that cannot be used here.
//!
//! kustomize fails as a whole on one remote base or plugin. The copy still shows what the build
//! does to the repository's own objects.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use plimsoll_defaults::tree;
use serde_json::{Value, json};

use super::kustomization::{Kustomization, Reference, Role, Target};
use crate::read::read_file;

/// Where the absolute `path` is in the copy at `root`.
pub(super) fn place(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

pub(super) fn copy_file(root: &Path, file: &Path) -> io::Result<()> {
    let copy = place(root, file);
    if !copy.exists() {
        fs::create_dir_all(copy.parent().unwrap_or(root))?;
        fs::write(copy, fs::read(file)?)?;
    }
    Ok(())
}

/// Copies `kustomization` and its files, without the entries for which `is_left_out` holds.
pub(super) fn copy(
    root: &Path,
    kustomization: &Kustomization,
    is_left_out: impl Fn(&Reference) -> bool,
) -> io::Result<()> {
    let (mut value, mut patches) = (kustomization.value.clone(), Vec::new());
    for reference in &kustomization.references {
        let remove =
            |value: &mut Value, pointer: &str| _ = value.pointer_mut(pointer).map(Value::take);
        let entry = reference.pointer.trim_end_matches("/path").trim_end_matches("/patch");
        if is_left_out(reference) {
            remove(&mut value, entry);
            continue;
        }
        let own = match &reference.target {
            Target::File(file) => Some(file),
            _ => None,
        };
        own.into_iter().chain(&reference.inputs).try_for_each(|file| copy_file(root, file))?;
        let has_target = kustomization.value.pointer(&format!("{entry}/target")).is_some();
        if reference.role == Role::Patch && !has_target {
            patches.extend(with_targets(kustomization, reference));
            remove(&mut value, entry);
        }
    }
    remove_nulls(&mut value);
    if value.is_object() {
        patches.extend_from_slice(tree::items(&value["patches"]));
        value["patches"] = patches.into();
        // kustomize refuses a kustomization that has nothing left.
        value["buildMetadata"] = json!(["originAnnotations"]);
    }
    let file = place(root, &kustomization.file);
    fs::create_dir_all(file.parent().unwrap_or(root))?;
    fs::write(file, plimsoll_yaml::to_string(&value))
}

/// A patch with no target fails if its object is left out. With a target it selects nothing.
fn with_targets(kustomization: &Kustomization, reference: &Reference) -> Vec<Value> {
    let bytes = match &reference.target {
        Target::File(file) => read_file(file).map(|(_, bytes)| bytes).unwrap_or_default(),
        _ => kustomization.written(&reference.pointer).into(),
    };
    let Ok(documents) = plimsoll_yaml::read_all(&bytes) else {
        return vec![json!({"patch": String::from_utf8_lossy(&bytes)})];
    };
    let targeted = |patch: Value| {
        let target = json!({"kind": patch["kind"], "name": patch["metadata"]["name"]});
        json!({"patch": plimsoll_yaml::to_string(&patch), "target": target})
    };
    documents.into_iter().map(|document| targeted(document.value)).collect()
}

fn remove_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(remove_nulls);
        }
        Value::Object(map) => {
            map.retain(|_, child| !child.is_null());
            map.values_mut().for_each(remove_nulls);
        }
        _ => {}
    }
}
