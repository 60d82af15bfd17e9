//! Finding the objects in files, folders and standard input.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_yaml::Chunk;
use rayon::prelude::*;

use crate::{
    Object,
    document::{Item, items},
    files::{Listed, Origin, list},
};

/// The path that means standard input.
pub const STDIN: &str = "-";

/// What some paths hold. A problem in one place never hides the objects in another.
#[derive(Clone, Debug, Default)]
pub struct Manifests {
    /// In the order of the paths, of names within a folder, and of each file.
    pub objects: Vec<Object>,
    /// What could not be read.
    pub problems: Vec<Diagnostic>,
    /// YAML and JSON files in folders that are about something other than Kubernetes.
    pub skipped: Vec<Arc<str>>,
}

impl Manifests {
    /// Reads files, folders (to any depth) and `-`.
    pub fn read(paths: &[impl AsRef<Path>]) -> Self {
        let files: Vec<_> = paths.iter().flat_map(|path| list(path.as_ref())).collect();
        let read = |file: Listed| {
            let (path, origin) = file?;
            match read_file(&path) {
                Ok((name, bytes)) => Ok(Self::parse_as(name.into(), &bytes, origin)),
                // Nor could kubectl read it.
                Err(_) if origin == Origin::Hidden => Ok(Self::default()),
                Err(problem) => Err(problem),
            }
        };
        let mut all = Self::default();
        for one in files.into_par_iter().map(read).collect::<Vec<Result<_, Diagnostic>>>() {
            match one {
                Ok(mut one) => {
                    all.objects.append(&mut one.objects);
                    all.problems.append(&mut one.problems);
                    all.skipped.append(&mut one.skipped);
                }
                Err(problem) => all.problems.push(problem),
            }
        }
        all
    }

    /// Reads the content of a file called `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Self {
        Self::parse_as(name.into(), bytes, Origin::Named)
    }

    /// The objects, if there was no problem at all.
    pub fn into_objects(self) -> Result<Vec<Object>, Vec<Diagnostic>> {
        if self.problems.is_empty() { Ok(self.objects) } else { Err(self.problems) }
    }

    fn parse_as(file: Arc<str>, bytes: &[u8], origin: Origin) -> Self {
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
        let all_foreign = items.iter().all(|item| matches!(item, Item::Foreign(_)));
        if origin == Origin::Found && all_foreign {
            manifests.skipped.extend((!items.is_empty()).then_some(file));
            return manifests;
        }
        for item in items {
            match item {
                Item::Object(object) => manifests.objects.push(object),
                Item::Problem(problem) => manifests.problems.push(problem),
                Item::Foreign(_) if is_hidden => {}
                Item::Foreign(line) => manifests.problems.push(
                    Diagnostic::new("this document is not a Kubernetes object")
                        .at(Position::new(&*file, line, 0))
                        .with_help("an object is a map with `apiVersion`, `kind` and `metadata`"),
                ),
            }
        }
        manifests
    }
}

/// The name to show for `path`, which may be `-`, and its content.
pub fn read_file(path: &Path) -> Result<(String, Vec<u8>), Diagnostic> {
    let is_stdin = path == Path::new(STDIN);
    let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
    // One byte over, so that the parser reports the limit.
    let limit = plimsoll_yaml::MAX_INPUT_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    let read = match is_stdin {
        true => io::stdin().lock().take(limit).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| {
            bytes.reserve_exact(file.metadata()?.len().min(limit) as usize);
            file.take(limit).read_to_end(&mut bytes)
        }),
    };
    match read {
        Ok(_) => Ok((name, bytes)),
        Err(cause) => Err(Diagnostic::new(format!("cannot read `{name}`: {cause}"))),
    }
}

/// Whether kubectl, which is more lenient, might create something from a chunk that does not parse.
fn may_be_manifest(chunk: &Chunk<'_>) -> bool {
    chunk.may_have_keys(&["kind", "apiVersion"]) || chunk.may_have_keys(&["kind", "items"])
}

/// The same for a file that cannot be decoded. In any encoding, its keys are among its ASCII.
fn may_hold_manifest(bytes: &[u8]) -> bool {
    let ascii = bytes.iter().filter(|byte| matches!(byte, 1..0x80)).map(|byte| char::from(*byte));
    plimsoll_yaml::split(&ascii.collect::<String>()).iter().any(may_be_manifest)
}
