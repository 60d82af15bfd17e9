//! Recognizes parts of objects that no kustomization lists: unused patches, kubeadm's patches, and
//! the assertions of end-to-end tests.
//!
//! Such a part has the keys of a manifest. It is skipped only if its place suggests a part *and* it
//! is incomplete, so a whole object is checked wherever it is.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use plimsoll_defaults::Builtin;
use plimsoll_validation::{Cause, KubernetesVersion};

use super::{
    kustomization::is_kustomization_name,
    scan::{File, Part},
    skipped::Reason,
};
use crate::{
    Change, Cluster, Object, Server,
    files::{Origin, name},
};

const PATCH_WORDS: [&str; 2] = ["patch", "patches"];
const TEST_WORDS: [&str; 3] = ["assert", "asserts", "chainsaw"];
const DIRECTIVES: [&str; 3] = ["\"$patch\":", "\"$retainKeys\":", "\"$setElementOrder/"];

/// What the other files say about a file.
pub(super) struct Surroundings<'a> {
    with_kustomization: HashSet<&'a Path>,
    with_tests: HashSet<&'a Path>,
    /// The size of the largest object of each kind and name.
    largest: HashMap<(&'a str, &'a str), usize>,
}

impl<'a> Surroundings<'a> {
    pub(super) fn of(files: &'a [File]) -> Self {
        let folders = |test: &dyn Fn(&Path) -> bool| -> HashSet<_> {
            files.iter().filter(|file| test(&file.path)).map(File::folder).collect()
        };
        let mut largest = HashMap::new();
        for object in files.iter().flat_map(File::objects) {
            let size = largest.entry((object.kind.as_str(), object.name.as_str())).or_insert(0);
            *size = object.json().len().max(*size);
        }
        let with_tests = folders(&|path| has_word(path, &TEST_WORDS));
        Self { with_kustomization: folders(&is_kustomization_name), with_tests, largest }
    }

    /// The parts of `file`, with those that are no whole objects marked as skipped.
    pub(super) fn parts(&self, file: &File) -> Vec<Part> {
        let folder = file.folder();
        let is_in_kustomization = !self.with_kustomization.is_empty()
            && folder.ancestors().take(2).any(|it| self.with_kustomization.contains(it));
        let is_named = has_word(folder, &PATCH_WORDS)
            || (is_in_kustomization && has_word(&file.path, &PATCH_WORDS))
            || (file.origin != Origin::Argument && is_named_as_patch(&file.path));
        let is_assertion = has_word(&file.path, &TEST_WORDS);
        let is_suggested = is_named || self.with_tests.contains(folder);
        let mark = |part: &Part| match part {
            Part::Object(object) if is_suggested || is_in_kustomization => {
                let key = (object.kind.as_str(), object.name.as_str());
                let has_whole = self.largest.get(&key).is_some_and(|it| *it > object.json().len());
                let has_directive = DIRECTIVES.iter().any(|it| object.json().contains(it));
                let is_part = match Builtin::find(&object.api_version, &object.kind) {
                    Some(_) if has_directive => true,
                    Some(_) => (is_suggested || has_whole) && lacks_required_field(object),
                    None => is_suggested && (has_whole || has_directive || is_assertion),
                };
                is_part.then_some(object.line)
            }
            Part::Malformed(problem) if is_suggested && problem.message.ends_with("is missing") => {
                problem.position.as_ref().map(|position| position.line)
            }
            _ => None,
        };
        let part =
            |part| mark(part).map_or_else(|| part.clone(), |it| Part::Skipped(Reason::Patch, it));
        file.parts.iter().map(part).collect()
    }
}

/// In the middle of a name, as in `os-patch-job.yaml`, the word is more likely the object's purpose.
fn is_named_as_patch(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let mut words = stem.split(|c: char| !c.is_ascii_alphabetic()).filter(|it| !it.is_empty());
    [words.next(), words.next_back()].iter().flatten().any(|word| PATCH_WORDS.contains(word))
}

fn has_word(path: &Path, words: &[&str]) -> bool {
    let name = name(path);
    let mut parts = name.split(|c: char| !c.is_ascii_alphabetic());
    parts.any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
}

fn lacks_required_field(object: &Object) -> bool {
    let cluster = Cluster::default();
    let server = Server::new(&cluster).validating(KubernetesVersion::default());
    let errors = server.receive(object, Change::create("default")).map(|it| it.finish().errors);
    errors.is_ok_and(|errors| errors.iter().any(|error| error.cause == Cause::Required))
}
