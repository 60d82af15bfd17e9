//! The module file: a guest, then one custom section with the source's files.
//!
//! The section is named `plimsoll:source`. Its numbers are unsigned LEB128:
//! the format version, the count of files, and for each file in the order of their
//! paths, the path and the content, each after its length.

use std::{path::Path, sync::Arc};

use plimsoll_contract::Diagnostic;
use wasm_encoder::Encode;
use wasmparser::{BinaryReader, BinaryReaderError, Parser};

use crate::{
    Digest, LoadError, Manifest, Source,
    digest::Interned,
    manifest::{self, UnknownFields},
    source::{self, Files},
};

const SECTION: &str = "plimsoll:source";
const CUSTOM_SECTION_ID: u8 = 0;
const HEADER_BYTES: usize = 8;

/// A built module: a guest (a WebAssembly component) plus the [`Source`] that it interprets.
///
/// This is the content of a `.wasm` file; [`crate::Runtime::load`] makes it callable. Clones are
/// cheap, and modules with the same guest share its bytes.
#[derive(Clone)]
pub struct Module(Arc<Parts>);

struct Parts {
    guest: Arc<Interned>,
    source_section: Vec<u8>,
    digest: Digest,
    manifest: Manifest,
    files: Arc<Files>,
}

impl Module {
    /// The version of the file format that this host writes and reads.
    pub const FORMAT: u32 = 1;
    /// The largest module. A stock guest takes a few MiB.
    pub const MAX_BYTES: usize = 64 << 20;

    /// Appends `source` to `guest`. The same inputs always give the same bytes.
    pub fn build(guest: &[u8], source: &Source) -> Result<Self, LoadError> {
        // A module can be the guest of another, in which case its own source is dropped.
        let guest_len = find_source(guest)?.map_or(guest.len(), |(start, _)| start);
        source.files().keys().try_for_each(|path| check_path(path, true))?;
        let source_section = write_section(source.files());
        check_size(guest_len + source_section.len())?;
        Self::new(&guest[..guest_len], source_section, source.files.clone())
    }

    /// [`Self::build`] for a guest that is embedded in the binary, which avoids copying it.
    pub fn build_on_static(guest: &'static [u8], source: &Source) -> Result<Self, LoadError> {
        let _shared = Interned::of_static(guest, &[]);
        Self::build(guest, source)
    }

    /// Reads a module or guest file of at most [`Self::MAX_BYTES`].
    pub fn read_bytes(path: &Path) -> Result<Vec<u8>, LoadError> {
        source::read_at_most(path, Self::MAX_BYTES)
    }

    /// Opens a module that was built earlier.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, LoadError> {
        check_size(bytes.len())?;
        let Some((guest_len, section)) = find_source(&bytes)? else {
            let problem = "this is a WebAssembly component, but no source is sealed in it";
            let help = "name it as `guest` in a `module.yaml`, and build that source";
            return Err(LoadError::invalid(Diagnostic::new(problem).with_help(help)));
        };
        let (guest, source_section) = bytes.split_at(guest_len);
        Self::new(guest, source_section.into(), read_files(section)?.into())
    }

    fn new(guest: &[u8], source_section: Vec<u8>, files: Arc<Files>) -> Result<Self, LoadError> {
        let manifest = Manifest::read(&files, UnknownFields::Ignore).map_err(LoadError::invalid)?;
        let guest = Interned::of(guest);
        let digest = guest.digest_with(&source_section);
        Ok(Self(Arc::new(Parts { guest, source_section, digest, manifest, files })))
    }

    /// The whole file: the guest, and then the source's section.
    pub fn parts(&self) -> [&[u8]; 2] {
        [self.guest(), &self.0.source_section]
    }

    /// A copy of the whole file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.parts().concat()
    }

    /// The SHA-256 of the whole file.
    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    /// The parsed `module.yaml`.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// Whether its `module.yaml` asks that warnings about the source be errors.
    pub fn is_strict(&self) -> bool {
        self.0.files.get(manifest::FILE).is_some_and(|bytes| manifest::is_strict(bytes))
    }

    /// Whether its source is a Helm chart.
    pub fn is_chart(&self) -> bool {
        manifest::is_chart(&self.0.files)
    }

    /// The source's files, by path.
    pub fn files(&self) -> &Files {
        &self.0.files
    }

    /// The component without the source.
    pub fn guest(&self) -> &[u8] {
        &self.0.guest.bytes
    }

    /// The SHA-256 of [`Self::guest`]. Modules that share it share their compiled code.
    pub fn guest_digest(&self) -> Digest {
        self.0.guest.digest_with(&[])
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Module({} {})", self.manifest().name, self.digest())
    }
}

fn check_size(bytes: usize) -> Result<(), LoadError> {
    let too_large =
        || invalid(format!("the module is larger than {} MiB", Module::MAX_BYTES >> 20));
    if bytes > Module::MAX_BYTES { Err(too_large()) } else { Ok(()) }
}

/// The offset of the source's section, and a reader for its content.
fn find_source(bytes: &[u8]) -> Result<Option<(usize, BinaryReader<'_>)>, LoadError> {
    if Parser::is_core_wasm(bytes) {
        let problem = Diagnostic::new("this is a core WebAssembly module, not a component");
        let help = "wrap it with `wasm-tools component new`";
        return Err(LoadError::invalid(problem.with_help(help)));
    }
    if !Parser::is_component(bytes) {
        return Err(invalid("this is not a WebAssembly component".into()));
    }
    let mut reader = BinaryReader::new(bytes, 0);
    reader.read_bytes(HEADER_BYTES).map_err(damaged)?;
    while !reader.eof() {
        let start = reader.current_position();
        let id = reader.read_u8().map_err(damaged)?;
        let mut section = reader.read_reader().map_err(damaged)?;
        if id == CUSTOM_SECTION_ID && section.read_string().map_err(damaged)? == SECTION {
            if !reader.eof() {
                return Err(invalid("the module is damaged: something follows its source".into()));
            }
            return Ok(Some((start, section)));
        }
    }
    Ok(None)
}

/// Copies each file only once, since a chart's may be megabytes.
fn write_section(files: &Files) -> Vec<u8> {
    let mut head = Vec::new();
    SECTION.encode(&mut head);
    Module::FORMAT.encode(&mut head);
    files.len().encode(&mut head);
    let label = |(path, content): (&String, &Vec<u8>)| {
        let mut label = Vec::new();
        path.encode(&mut label);
        content.len().encode(&mut label);
        label
    };
    let labels: Vec<_> = files.iter().map(label).collect();
    let entries = labels.iter().zip(files.values()).flat_map(|(label, content)| [label, content]);
    let parts: Vec<_> = [&head].into_iter().chain(entries).collect();
    let size: usize = parts.iter().map(|it| it.len()).sum();
    let mut section = vec![CUSTOM_SECTION_ID];
    size.encode(&mut section);
    section.reserve_exact(size);
    parts.into_iter().for_each(|part| section.extend_from_slice(part));
    section
}

fn check_path(path: &str, is_in_order: bool) -> Result<(), LoadError> {
    if !is_in_order || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Err(invalid(format!("the module is damaged: it lists the path {path:?}")));
    }
    Ok(())
}

fn read_files(mut section: BinaryReader<'_>) -> Result<Files, LoadError> {
    let format = section.read_var_u32().map_err(damaged)?;
    if format != Module::FORMAT {
        let supported = format!("this version of Plimsoll reads only format {}", Module::FORMAT);
        let problem = Diagnostic::new(format!("the module has format {format}, but {supported}"));
        return Err(LoadError::invalid(problem.with_help("upgrade Plimsoll")));
    }
    let count = section.read_var_u32().map_err(damaged)?;
    source::check_size(count as usize, 0)?;
    let mut files = Files::new();
    for _ in 0..count {
        let path = section.read_string().map_err(damaged)?;
        let len = section.read_var_u32().map_err(damaged)?;
        let content = section.read_bytes(len as usize).map_err(damaged)?;
        let in_order = files.last_key_value().is_none_or(|(last, _)| last.as_str() < path);
        check_path(path, in_order)?;
        files.insert(path.to_owned(), content.to_vec());
    }
    if !section.eof() {
        return Err(invalid("the module is damaged: something follows its files".into()));
    }
    Ok(files)
}

fn invalid(message: String) -> LoadError {
    LoadError::invalid(Diagnostic::new(message))
}

fn damaged(error: BinaryReaderError) -> LoadError {
    invalid(format!("the module is damaged or cut short: {}", error.message()))
}
