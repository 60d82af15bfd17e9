//! Copies the kustomizations of a build, without the entries that cannot be used here.
//!
//! kustomize fails as a whole on one remote base or plugin. The copy still shows what the build
//! does to the repository's own objects.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use plimsoll_contract::facts::group;
use plimsoll_defaults::tree;
use serde_json::{Value, json};

use super::kustomization::{Kustomization, Reference, Role, Target};
use crate::read::read_file;

/// The namespace under which kustomize selects a cluster-scoped object.
const NO_NAMESPACE: &str = "_non_namespaceable_";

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
/// `lacks_objects` says whether any layer of the build leaves out an entry that adds objects, and
/// `has_object` whether the copy still has the object that a generator's entry merges into.
pub(super) fn copy(
    root: &Path,
    kustomization: &Kustomization,
    is_left_out: impl Fn(&Reference) -> bool,
    lacks_objects: bool,
    has_object: impl Fn(&Value) -> bool,
) -> io::Result<()> {
    let (mut value, mut first_patches) = (kustomization.value.clone(), Vec::new());
    for reference in &kustomization.references {
        let Some(entry) = value.pointer_mut(reference.entry()) else { continue };
        if is_left_out(reference) {
            entry.take();
            continue;
        }
        let own = match &reference.target {
            Target::File(file) => Some(file),
            _ => None,
        };
        own.into_iter().chain(&reference.inputs).try_for_each(|file| copy_file(root, file))?;
        if reference.role != Role::Patch || entry.get("target").is_some() {
            continue;
        }
        let is_in_patches = reference.pointer.starts_with("/patches/");
        if lacks_objects {
            let patches = with_targets(kustomization, reference, &entry.take()["options"]);
            match is_in_patches {
                true => *entry = patches.into(),
                false => first_patches.extend(patches),
            }
        } else if is_in_patches && entry.is_string() {
            let key = if own.is_some() { "path" } else { "patch" };
            *entry = json!({key: entry.take()});
        }
    }
    if value.is_object() {
        let flat = |entry: &Value| entry.as_array().cloned().unwrap_or_else(|| vec![entry.clone()]);
        first_patches.extend(tree::items(&value["patches"]).iter().flat_map(flat));
        value["patches"] = first_patches.into();
        // kustomize refuses a kustomization that has nothing left.
        value["buildMetadata"] = json!(["originAnnotations"]);
    }
    // A generator fails if it merges into an object that is left out.
    for field in ["configMapGenerator", "secretGenerator"] {
        let generators = tree::items_mut(&mut value, field).iter_mut();
        generators
            .filter(|it| lacks_objects && it.get("behavior").is_some() && !has_object(it))
            .for_each(|it| _ = tree::take(it, "behavior"));
    }
    remove_nulls(&mut value);
    let file = place(root, &kustomization.file);
    fs::create_dir_all(file.parent().unwrap_or(root))?;
    fs::write(file, plimsoll_yaml::to_string(&value))
}

/// A patch with no target fails if its object is left out. With a target it selects nothing.
fn with_targets(
    kustomization: &Kustomization,
    reference: &Reference,
    options: &Value,
) -> Vec<Value> {
    let bytes = match &reference.target {
        Target::File(file) => read_file(file).map(|(_, bytes)| bytes).unwrap_or_default(),
        _ => kustomization.written(&reference.pointer).into(),
    };
    let Ok(documents) = plimsoll_yaml::read_all(&bytes) else {
        return vec![json!({"patch": String::from_utf8_lossy(&bytes)})];
    };
    let targeted = |patch: Value| {
        let [name, namespace] = ["name", "namespace"].map(|key| patch["metadata"][key].as_str());
        let target = json!({
            "group": as_pattern(group(tree::text(&patch["apiVersion"]))),
            "kind": patch["kind"],
            "name": name.map(as_pattern),
            "namespace": namespace.map(|it| format!("{}|{NO_NAMESPACE}", as_pattern(it))),
        });
        json!({"patch": plimsoll_yaml::to_string(&patch), "target": target, "options": options})
    };
    documents.into_iter().map(|document| targeted(document.value)).collect()
}

/// The fields of a target are regular expressions.
fn as_pattern(text: &str) -> String {
    let escaped = |c: char| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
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
