//! YAML and JSON, read as kubectl reads them and written so that all readers agree.
//!
//! ```text
//! bytes --decode--> text --split--> chunks --parse--> documents
//! ```
//!
//! [`read_all`] and [`read_one`] do all three steps. A caller that does them separately can parse
//! chunks in parallel, and continue after a broken one. [`Field`] then reads a document strictly.
//!
//! No [`Error`] quotes a value, since any value may be a secret.

mod chunk;
mod document;
mod encoding;
mod error;
mod field;
pub mod helm;
mod json;
mod lines;
mod outline;
mod quick;
mod scalar;
mod tree;
mod write;
mod yaml;

pub use chunk::{Chunk, split};
pub use document::{Document, Location};
pub use encoding::{decode, decode_utf8};
pub use error::Error;
pub use field::{Field, Labels};
pub use lines::Lines;
pub use tree::Substitute;
pub use write::to_string;

/// The largest input, in bytes. The API server takes 3 MiB for one object.
pub const MAX_INPUT_BYTES: usize = 64 << 20;

/// How deep maps and lists may nest. `serde_json` stops at 128, and a document
/// must still be readable inside a request.
pub const MAX_DEPTH: usize = 100;

/// How much anchors and aliases may copy in one document, counting each value as
/// its text plus 16 bytes. The documents of a file share this in proportion to
/// their size, on top of [`ALIAS_GROWTH`].
pub const MAX_ALIAS_BYTES: usize = 16 << 20;

/// A document's aliases may always copy this many times the document's own size.
pub const ALIAS_GROWTH: usize = 64;

/// Reads every document. Empty, comment-only and null documents yield nothing.
pub fn read_all(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    read_text(&decode(bytes)?)
}

/// Like [`read_all`], for the files of a module, which the host has already converted to UTF-8.
/// A guest that uses only this one has no encoding tables, which take 120 KiB in each loaded module.
pub fn read_all_utf8(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    read_text(&encoding::decode_utf8(bytes)?)
}

fn read_text(text: &str) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    for chunk in split(text) {
        documents.extend(chunk.parse()?);
    }
    Ok(documents)
}

/// Reads a file that holds at most one document.
pub fn read_one(bytes: &[u8]) -> Result<Option<Document>, Error> {
    let mut documents = read_all(bytes)?.into_iter();
    let first = documents.next();
    match documents.next() {
        None => Ok(first),
        Some(second) => Err(Error::new("expected one document, found a second", second.locate(""))
            .with_help("remove the `---` between them, or move one to another file")),
    }
}
