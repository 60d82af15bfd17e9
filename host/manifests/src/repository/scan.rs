//! Reads one file, and says what each of its documents is.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_defaults::tree::text;
use plimsoll_yaml::{Chunk, Document};
use rayon::prelude::*;
use serde_json::Value;

use super::{
    charts,
    placeholders::is_encrypted,
    skipped::{Reason, Skipped},
    source_comment, templates, tools,
};
use crate::{
    Object,
    document::{Item, items},
    files::Origin,
    read::{may_be_manifest, may_hold_manifest, not_an_object},
};

#[derive(Clone)]
pub(super) struct File {
    pub(super) path: PathBuf,
    /// The name in reports.
    pub(super) name: Arc<str>,
    pub(super) origin: Origin,
    pub(super) parts: Vec<Part>,
}

/// A document, or an item of a list.
#[derive(Clone)]
pub(super) enum Part {
    Object(Object),
    /// Text that is meant as a manifest, and does not parse.
    Broken(Diagnostic),
    /// A manifest whose type or metadata is wrong.
    Malformed(Diagnostic),
    /// Something that is no manifest. It is an error beside one, or in a file that the user named.
    Other(Diagnostic, Reason),
    /// Something that is never an error, and its line.
    Skipped(Reason, u32),
}

impl Part {
    pub(super) fn is_template(&self) -> bool {
        matches!(self, Self::Skipped(Reason::Template | Reason::ChartTemplate, _))
    }
}

/// What reading has found so far.
#[derive(Default)]
pub(super) struct Found {
    pub(super) objects: Vec<Object>,
    pub(super) problems: Vec<Diagnostic>,
    pub(super) skipped: Vec<Skipped>,
    pub(super) notes: Vec<String>,
}

impl Found {
    pub(super) fn append(&mut self, mut other: Self) {
        self.objects.append(&mut other.objects);
        self.problems.append(&mut other.problems);
        self.skipped.append(&mut other.skipped);
        self.notes.append(&mut other.notes);
    }
}

impl File {
    pub(super) fn scan(path: PathBuf, name: Arc<str>, origin: Origin, bytes: &[u8]) -> Self {
        let mut file = Self { path, name, origin, parts: Vec::new() };
        file.parts = match plimsoll_yaml::decode(bytes) {
            Ok(text) => file.parts_of(&text),
            Err(error) => Vec::from_iter(file.unparsable(&error, may_hold_manifest(bytes))),
        };
        file
    }

    fn parts_of(&self, text: &str) -> Vec<Part> {
        let reason = if charts::is_template(&self.path, text) {
            Reason::ChartTemplate
        } else if charts::is_settings(&self.path) && self.origin != Origin::Argument {
            Reason::ChartFile
        } else if templates::is_template(&self.path, text) {
            Reason::Template
        } else if tools::is_assertion(&self.path) && self.origin == Origin::InFolder {
            Reason::Assertion
        } else {
            let chunks = plimsoll_yaml::split(text);
            let mut parts: Vec<_> =
                chunks.par_iter().flat_map_iter(|chunk| self.parts_of_chunk(chunk)).collect();
            // The tags between a template's documents are no documents of their own.
            if parts.iter().any(Part::is_template) {
                parts.retain(|part| !matches!(part, Part::Other(..)));
            }
            return parts;
        };
        vec![Part::Skipped(reason, 1)]
    }

    fn parts_of_chunk(&self, chunk: &Chunk<'_>) -> Vec<Part> {
        let documents = match chunk.parse() {
            Ok(documents) => documents,
            Err(error) => return Vec::from_iter(self.unparsable_chunk(chunk, &error)),
        };
        let mut parts: Vec<_> =
            documents.iter().flat_map(|it| parts(&self.name, it, self.origin)).collect();
        if let Some(template) = source_comment::template_of(chunk.text()) {
            for part in &mut parts {
                if let Part::Object(object) = part {
                    object.provenance_mut().template = Some(template.into());
                }
            }
        }
        parts
    }

    fn unparsable_chunk(&self, chunk: &Chunk<'_>, error: &plimsoll_yaml::Error) -> Option<Part> {
        // kubectl might create an object from this one, whatever else it looks like.
        let is_for_kubectl = may_be_manifest(chunk);
        if self.origin == Origin::Hidden {
            return self.unparsable(error, is_for_kubectl);
        }
        let (text, is_found) = (chunk.text(), self.origin == Origin::InFolder);
        let keys = ["apiVersion", "kind", "metadata"].map(|key| top_level_value(text, key));
        let is_manifest = is_for_kubectl || keys.iter().flatten().count() >= 2;
        let line = error.line.saturating_sub(chunk.line()) as usize;
        let reason = if !is_manifest || !is_found {
            None
        } else if keys[0].is_some_and(tools::owns) {
            Some(Reason::ToolConfiguration)
        } else if text.contains("{{") && !is_for_kubectl && charts::is_in_chart(&self.path) {
            Some(Reason::ChartTemplate)
        } else {
            templates::explains_error(&self.path, text, line, is_for_kubectl)
                .then_some(Reason::Template)
        };
        let skipped = reason.map(|reason| Part::Skipped(reason, chunk.line()));
        skipped.or_else(|| self.unparsable(error, is_manifest))
    }

    fn unparsable(&self, error: &plimsoll_yaml::Error, is_manifest: bool) -> Option<Part> {
        let problem = error.diagnostic(&self.name);
        match is_manifest {
            true => Some(Part::Broken(problem)),
            false if self.origin == Origin::Hidden => None,
            false => Some(Part::Other(problem, Reason::Unreadable)),
        }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.parts.iter().filter_map(|part| match part {
            Part::Object(object) => Some(object),
            _ => None,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The file's objects as they are written, its errors, and what is skipped.
    pub(super) fn into_found(self) -> Found {
        let mut found = Found::default();
        let skipped = |reason| Skipped::new(&self.name, reason);
        let reason = |part: &Part| match part {
            Part::Skipped(reason, _) => Some(*reason),
            Part::Other(_, reason) if self.origin != Origin::Argument => Some(*reason),
            _ => None,
        };
        if let Some(reasons) = self.parts.iter().map(reason).collect::<Option<Vec<_>>>() {
            // The file's other objects are in a build.
            if !reasons.contains(&Reason::RemovedByBuild) {
                found.skipped.extend(reasons.into_iter().min().map(skipped));
                return found;
            }
        }
        for part in self.parts {
            match part {
                Part::Object(object) => found.objects.push(object),
                Part::Skipped(reason, line) => found.skipped.push(skipped(reason).at(line)),
                Part::Broken(problem) | Part::Malformed(problem) | Part::Other(problem, _) => {
                    found.problems.push(problem);
                }
            }
        }
        found
    }
}

/// The parts of one document of the file `name`.
pub(super) fn parts(name: &Arc<str>, document: &Document, origin: Origin) -> Vec<Part> {
    let mut items = items(name, document, origin);
    items.retain(|item| origin != Origin::Hidden || !matches!(item, Item::NotManifest(_)));
    let is_manifest = items.iter().any(|item| !matches!(item, Item::NotManifest(_)));
    if let Some(reason) = unknown_identity(&document.value).filter(|_| is_manifest) {
        return vec![Part::Skipped(reason, document.line)];
    }
    let part = |item| match item {
        Item::Object(object) => Part::Object(object),
        Item::Problem(problem)
            if origin != Origin::Argument && tools::is_untyped_configuration(&document.value) =>
        {
            Part::Other(problem, Reason::ToolConfiguration)
        }
        Item::Problem(problem) => Part::Malformed(problem),
        Item::NotManifest(line) => {
            Part::Other(not_an_object(Position::new(&**name, line, 0)), Reason::NoManifest)
        }
    };
    items.into_iter().map(part).collect()
}

/// Why a manifest's type or metadata cannot be known until another tool has run.
fn unknown_identity(value: &Value) -> Option<Reason> {
    let metadata = &value["metadata"];
    let is_sealed = |it: &&Value| is_encrypted(text(it));
    if value.get("sops").is_some() && [&value["kind"], &metadata["name"]].iter().any(is_sealed) {
        return Some(Reason::Encrypted);
    }
    let [labels, annotations] = ["labels", "annotations"].map(|key| &metadata[key]);
    let fields = [&value["apiVersion"], &value["kind"], metadata, labels, annotations];
    fields.iter().any(|it| templates::has_placeholder(text(it))).then_some(Reason::Template)
}

/// The text after `key:` at the start of a line.
fn top_level_value<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(value.trim().trim_matches(['"', '\'']))
}
