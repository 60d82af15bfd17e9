//! Finds where a field of a checked object is written: in its manifest, or in a patch.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use plimsoll_contract::Position;
use plimsoll_defaults::tree::{items, text};
use plimsoll_yaml::{Document, Lines, Location};
use serde_json::Value;

use super::{
    read::Repository,
    source_comment::{Charts, Template},
};
use crate::{Object, provenance::Patch};

/// The keys that tell the items of Kubernetes' lists apart. The first that an item has counts.
const ITEM_KEYS: [&str; 7] = ["mountPath", "name", "containerPort", "port", "key", "host", "ip"];

/// Finds positions in a [`Repository`]. It reads a file once, and parses only the documents that
/// it is asked about. Threads may share it.
pub struct Locator<'a> {
    repository: &'a Repository,
    files: Mutex<HashMap<Arc<str>, Pieces>>,
    charts: OnceLock<Charts>,
}

/// The chunks of a file, which the first thread that needs them reads.
type Pieces = Arc<OnceLock<Vec<Piece>>>;

/// A chunk of a file, and its documents once they are needed.
struct Piece {
    line: u32,
    text: String,
    documents: OnceLock<Arc<[Document]>>,
}

/// How much of a field's way is written in some document.
struct Match {
    /// The pointer in that document.
    pointer: String,
    /// Whether the field itself is there, with the value that it has in the checked object.
    is_exact: bool,
}

impl Piece {
    /// The lines in these documents count from the start of the piece. They take ten times the
    /// memory of their text, so they are kept only if several objects may need them.
    fn documents(&self, is_shared: bool) -> Arc<[Document]> {
        let parse = || plimsoll_yaml::read_all(self.text.as_bytes()).unwrap_or_default().into();
        if is_shared { self.documents.get_or_init(parse).clone() } else { parse() }
    }
}

/// The position of `at`, which is in the piece that starts at `first_line` of `file`.
fn position(file: &str, first_line: u32, at: Location) -> Position {
    Position::new(file, first_line + at.line.saturating_sub(1), at.column)
}

impl<'a> Locator<'a> {
    /// A locator that has read nothing yet.
    pub fn new(repository: &'a Repository) -> Self {
        Self { repository, files: Mutex::default(), charts: OnceLock::new() }
    }

    /// Finds where fields of `object` are written. The returned function takes the object as it was
    /// checked, after defaults and mutations, and a JSON pointer into that. For a field that is not
    /// written it gives the nearest ancestor, or nothing if that is the object itself.
    pub fn fields<'f>(
        &'f self,
        object: &'f Object,
    ) -> Option<impl Fn(&Value, &str) -> Option<Position> + 'f> {
        let rendered = object.provenance().fields.as_ref().map(|fields| (fields, object.value()));
        let written = if rendered.is_some() { None } else { Some(self.written_fields(object)?) };
        Some(move |checked: &Value, pointer: &str| {
            let Some((fields, value)) = &rendered else {
                return written.as_ref()?(checked, pointer);
            };
            let own = Some(follow(value, checked, pointer).pointer).filter(|it| !it.is_empty())?;
            fields.get(&own).map(|(line, column)| Position::new(&*object.file, *line, *column))
        })
    }

    fn written_fields<'f>(
        &'f self,
        object: &'f Object,
    ) -> Option<impl Fn(&Value, &str) -> Option<Position> + 'f> {
        let pieces = self.pieces(&object.file);
        let pieces = pieces.get()?;
        let piece =
            pieces.get(pieces.partition_point(|it| it.line <= object.line).checked_sub(1)?)?;
        let is_review = object.is("admission.k8s.io", "AdmissionReview");
        let root = format!("{}{}", object.pointer, if is_review { "/request/object" } else { "" });
        let is_shared = !object.pointer.is_empty() || piece.text.len() > 4 * object.json().len();
        let (documents, first_line) = (piece.documents(is_shared), piece.line);
        let line = object.line - first_line + 1;
        let (start, end) = (
            documents.partition_point(|it| it.line < line),
            documents.partition_point(|it| it.line <= line),
        );
        // JSON objects may share a line.
        let is_named =
            |at: &usize| documents[*at].value["metadata"]["name"] == object.name.as_str();
        let index = (start..end).find(is_named).or(end.checked_sub(1))?;
        Some(move |checked: &Value, pointer: &str| {
            let written = documents[index].value.pointer(&root)?;
            let own = follow(written, checked, pointer);
            let patches = object.provenance().patches.iter().flat_map(|it| it.iter());
            let names = [text(&written["metadata"]["name"]), &object.name];
            let mut patched = patches.filter_map(|it| self.in_patch(it, names, checked, pointer));
            (!own.is_exact).then(|| patched.next()).flatten().or_else(|| {
                let at = documents[index].locate_key(&format!("{root}{}", own.pointer));
                (!own.pointer.is_empty()).then(|| position(&object.file, first_line, at))
            })
        })
    }

    /// The template that a `# Source:` comment names.
    pub fn template(&self, comment: &str) -> Template {
        self.charts.get_or_init(Charts::find).template(comment)
    }

    fn pieces(&self, file: &Arc<str>) -> Pieces {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let pieces = files.entry(file.clone()).or_default().clone();
        drop(files);
        pieces.get_or_init(|| {
            let piece = |chunk: plimsoll_yaml::Chunk<'_>| Piece {
                line: chunk.line(),
                text: chunk.text().into(),
                documents: OnceLock::new(),
            };
            let split = |text: &str| plimsoll_yaml::split(text).into_iter().map(piece).collect();
            self.repository.with_text(file, split).unwrap_or_default()
        });
        pieces
    }

    /// Where `patch` sets the field. `names` are the object's, as written and as built.
    fn in_patch(
        &self,
        patch: &Patch,
        names: [&str; 2],
        checked: &Value,
        pointer: &str,
    ) -> Option<Position> {
        let find = |document: &Document| {
            let value = &document.value;
            let [kind, name] = match &patch.target {
                Some([kind, name]) => [kind.as_str(), name],
                None => [text(&value["kind"]), text(&value["metadata"]["name"])],
            };
            // A target's name is a regular expression.
            let is_pattern = name.is_empty() || name.contains(['*', '|', '+', '[']);
            let applies = (kind.is_empty() || checked["kind"] == kind)
                && (is_pattern
                    || names.contains(&name)
                    || names[1].contains(name) && name.contains(names[0]));
            let found = applies.then(|| set_by(value, checked, pointer)).flatten()?;
            Some(document.locate_key(&found))
        };
        let pieces = self.pieces(&patch.file);
        pieces.get()?.iter().find_map(|piece| {
            let at = piece.documents(true).iter().find_map(|document| {
                let Some(inline) = &patch.inline else { return find(document) };
                let content = document.value.pointer(inline)?.as_str()?;
                let inner =
                    plimsoll_yaml::read_all(content.as_bytes()).ok()?.iter().find_map(find)?;
                Some(document.locate_offset(inline, Lines::of(content).offset(inner)?))
            })?;
            Some(position(&patch.file, piece.line, at))
        })
    }
}

/// The pointer in `patch`, a strategic merge patch or a JSON Patch, at which it sets the field.
fn set_by(patch: &Value, checked: &Value, pointer: &str) -> Option<String> {
    let exact = |found: Match| found.is_exact.then_some(found.pointer);
    if patch.is_object() {
        return exact(follow(patch, checked, pointer));
    }
    let steps: Vec<_> = pointer.split('/').collect();
    items(patch).iter().enumerate().rev().find_map(|(index, operation)| {
        let path: Vec<_> = operation["path"].as_str()?.split('/').collect();
        let (above, below) = steps.split_at_checked(path.len())?;
        path.iter().zip(above).all(|(step, wanted)| step == wanted || *step == "-").then_some(())?;
        let below: String = below.iter().flat_map(|step| ["/", step]).collect();
        let inside =
            exact(follow(operation.get("value")?, checked.pointer(&above.join("/"))?, &below))?;
        Some(format!("/{index}/value{inside}"))
    })
}

/// Follows `pointer`, which is for `checked`, through `written` for as long as that has the steps.
fn follow(mut written: &Value, mut checked: &Value, pointer: &str) -> Match {
    let mut found = Match { pointer: String::new(), is_exact: false };
    for step in pointer.split('/').skip(1) {
        let (own_step, next) = match written {
            Value::Array(list) => {
                let index = step.parse().ok();
                let Some(own) = index.and_then(|it| same_item(list, items(checked), it)) else {
                    return found;
                };
                (own.to_string(), (&list[own], &checked[index.unwrap_or(own)]))
            }
            _ => {
                let key = step.replace("~1", "/").replace("~0", "~");
                let Some(child) = written.get(&key) else { return found };
                (step.to_owned(), (child, &checked[&key]))
            }
        };
        (written, checked) = next;
        found.pointer.extend(["/", &own_step]);
    }
    found.is_exact = checked.is_null() || is_part_of(written, checked);
    found
}

/// The index in `written` of item `index` of `checked`. A patch or a mutation may have added,
/// removed or moved items.
fn same_item(written: &[Value], checked: &[Value], index: usize) -> Option<usize> {
    let Some(item) = checked.get(index) else {
        return (checked.is_empty() && index < written.len()).then_some(index);
    };
    let key = ITEM_KEYS.into_iter().find(|key| item.get(key).is_some());
    let is_same = |own: &usize| match key {
        Some(key) => written.get(*own).is_some_and(|it| it[key] == item[key]),
        None => written.get(*own).is_some_and(|it| is_part_of(it, item)),
    };
    // An item in its old place may have been renamed, unless its old key is still in the list.
    let is_renamed = || {
        written.len() == checked.len()
            && key.is_none_or(|key| checked.iter().all(|it| it[key] != written[index][key]))
    };
    let mut candidates = [index].into_iter().chain(0..written.len());
    candidates.find(is_same).or_else(|| is_renamed().then_some(index))
}

/// Whether `whole` has all that `part` has. Defaults add to what is written.
fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, it)| whole.get(key).is_none_or(|other| is_part_of(it, other)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(a, b)| is_part_of(a, b))
        }
        _ => part == whole,
    }
}

/// `pointer` as a path that names each list's item by its key, such as `containers[web].image`, so
/// that it stays the same when items move.
pub fn stable_path(mut object: &Value, pointer: &str) -> String {
    let mut path = String::new();
    for step in pointer.split('/').skip(1) {
        if let (Value::Array(_), Ok(index)) = (object, step.parse::<usize>()) {
            object = &object[index];
            path.extend(["[", text(&object["name"]), "]"]);
        } else {
            let key = step.replace("~1", "/").replace("~0", "~");
            path.extend([if path.is_empty() { "" } else { "." }, &key]);
            object = &object[&key];
        }
    }
    path
}
