//! The released items of `plimsoll_yaml`.

use std::{borrow::Cow, fmt::Debug};

use plimsoll_contract::Diagnostic;
use plimsoll_yaml::{
    ALIAS_GROWTH, Chunk, Document, Error, Location, MAX_ALIAS_BYTES, MAX_DEPTH, MAX_INPUT_BYTES,
    Substitute, decode, read_all, read_one, split, to_string,
};
use serde_json::Value;

use super::{Implementor, any};

constants! {
    ALIAS_GROWTH: usize;
    MAX_ALIAS_BYTES: usize;
    MAX_DEPTH: usize;
    MAX_INPUT_BYTES: usize;
}

structs! {
    Error { message: String, line: u32, column: u32, help: Option<String> }
    Location { line: u32, column: u32 }
}

fields! {
    Document { value: Value, line: u32 }
}

implementations! {
    Chunk<'_>: Copy, Debug, Send, Sync;
    Document: Clone, Debug, Send, Sync;
    Error: Clone, Eq, Send, Sync, std::error::Error;
    Location: Copy, Debug, Default, Ord, Send, Sync;
}

functions! {
    Chunk::text(&Chunk<'_>) -> &str;
    Chunk::line(&Chunk<'_>) -> u32;
    Chunk::parse(&Chunk<'_>) -> Result<Vec<Document>, Error>;
    Chunk::parse_with(&Chunk<'_>, &dyn Substitute) -> Result<Vec<Document>, Error>;
    Document::locate(&Document, &str) -> Location;
    Document::locate_key(&Document, &str) -> Location;
    Document::locate_offset(&Document, &str, usize) -> Location;
    Document::has_tag(&Document, &str) -> bool;
    Error::new(&str, Location) -> Error;
    Error::with_help(Error, &str) -> Error;
    Error::diagnostic(&Error, &str) -> Diagnostic;
    decode(&[u8]) -> Result<Cow<'_, str>, Error>;
    read_all(&[u8]) -> Result<Vec<Document>, Error>;
    read_one(&[u8]) -> Result<Option<Document>, Error>;
    split(&str) -> Vec<Chunk<'_>>;
    to_string(&Value) -> String;
}

impl Substitute for Implementor {
    fn substitute(&self, _: &str, _: bool, _: Option<&str>) -> Result<Option<Value>, Error> {
        any()
    }
}
