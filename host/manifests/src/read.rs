//! Finding the objects in files, folders and standard input.

use std::{
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_runtime::disk;
use plimsoll_yaml::Chunk;
use rayon::prelude::*;

use crate::{
    Object,
    document::{Item, items},
    files::{FileEntry, Origin, STDIN, list},
};

/// The objects read from some paths. A problem in one document does not stop the others being read.
#[derive(Clone, Debug, Default)]
pub struct Manifests {
    /// The objects, ordered by path argument, then by file name, then by position.
    pub objects: Vec<Object>,
    /// The files and documents that could not be read.
    pub problems: Vec<Diagnostic>,
    /// The YAML and JSON files in folders that hold no Kubernetes manifest.
    pub skipped: Vec<Arc<str>>,
}

impl Manifests {
    /// Reads files, folders (to any depth) and `-`.
    pub fn read(paths: &[impl AsRef<Path>]) -> Self {
        let files: Vec<_> = paths.iter().flat_map(|path| list(path.as_ref())).collect();
        let read = |file: FileEntry| {
            let parsed = file.and_then(|(path, origin)| match read_file(&path) {
                Ok((name, bytes)) => Ok(Self::parse_as(name.into(), &bytes, origin)),
                // kubectl could not read the file either.
                Err(_) if origin == Origin::Hidden => Ok(Self::default()),
                Err(problem) => Err(problem),
            });
            parsed.unwrap_or_else(|problem| Self { problems: vec![problem], ..Self::default() })
        };
        let mut all = Self::default();
        for one in files.into_par_iter().map(read).collect::<Vec<_>>() {
            all.objects.extend(one.objects);
            all.problems.extend(one.problems);
            all.skipped.extend(one.skipped);
        }
        all
    }

    /// Reads the content of a file called `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Self {
        Self::parse_as(name.into(), bytes, Origin::Argument)
    }

    /// The objects, if there was no problem at all.
    pub fn into_objects(self) -> Result<Vec<Object>, Vec<Diagnostic>> {
        if self.problems.is_empty() { Ok(self.objects) } else { Err(self.problems) }
    }

    pub(crate) fn parse_as(file: Arc<str>, bytes: &[u8], origin: Origin) -> Self {
        let is_hidden = origin == Origin::Hidden;
        let items: Vec<Item> = match plimsoll_yaml::decode(bytes) {
            Ok(text) => plimsoll_yaml::split(&text)
                .par_iter()
                .flat_map_iter(|chunk| match chunk.parse() {
                    Ok(documents) => {
                        documents.iter().flat_map(|d| items(&file, d, origin)).collect()
                    }
                    Err(_) if is_hidden && !may_be_manifest(chunk) => Vec::new(),
                    Err(error) => vec![Item::Problem(error.diagnostic(&file))],
                })
                .collect(),
            Err(_) if is_hidden && !may_hold_manifest(bytes) => Vec::new(),
            Err(error) => vec![Item::Problem(error.diagnostic(&file))],
        };
        let mut manifests = Self::default();
        let has_no_manifest = items.iter().all(|item| matches!(item, Item::NotManifest(_)));
        if origin == Origin::InFolder && has_no_manifest {
            manifests.skipped.extend((!items.is_empty()).then_some(file));
            return manifests;
        }
        for item in items {
            match item {
                Item::Object(object) => manifests.objects.push(object),
                Item::Problem(problem) => manifests.problems.push(problem),
                Item::NotManifest(_) if is_hidden => {}
                Item::NotManifest(line) => {
                    manifests.problems.push(not_an_object(Position::new(&*file, line, 0)));
                }
            }
        }
        manifests
    }
}

pub(crate) fn not_an_object(position: Position) -> Diagnostic {
    Diagnostic::new("this document is not a Kubernetes object")
        .at(position)
        .with_help("an object is a map with `apiVersion`, `kind` and `metadata`")
}

/// Reads `path`, which may be `-`. Returns the name to show for it, and its content.
pub fn read_file(path: &Path) -> Result<(String, Vec<u8>), Diagnostic> {
    let is_stdin = path == Path::new(STDIN);
    let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
    // One byte over the limit is read, so that the parser reports the limit.
    let (limit, mut bytes) = (plimsoll_yaml::MAX_INPUT_BYTES, Vec::new());
    let read = match is_stdin {
        true => io::stdin().lock().take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes),
        false => disk::read_limited(path, limit),
    };
    let bytes = read.map_err(|cause| Diagnostic::new(format!("cannot read `{name}`: {cause}")))?;
    Ok((name, bytes))
}

/// Whether kubectl, which is more lenient, might create something from a chunk that does not parse.
pub(crate) fn may_be_manifest(chunk: &Chunk<'_>) -> bool {
    chunk.may_have_keys(&["kind", "apiVersion"]) || chunk.may_have_keys(&["kind", "items"])
}

/// [`may_be_manifest`] for a file that cannot be decoded. Only its ASCII bytes are searched for the
/// keys; nothing is read from it.
pub(crate) fn may_hold_manifest(bytes: &[u8]) -> bool {
    let ascii = bytes.iter().filter(|byte| matches!(byte, 1..0x80)).map(|byte| char::from(*byte));
    plimsoll_yaml::split(&ascii.collect::<String>()).iter().any(may_be_manifest)
}
