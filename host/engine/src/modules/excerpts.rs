//! The lines of a module's files that diagnostics point at.

use std::collections::HashMap;

use plimsoll_contract::Position;
use plimsoll_runtime::{Module, redact};

/// A longer line is generated, and may be the whole file.
const LONG_LINE_BYTES: usize = 2000;
/// Each excerpt is a copy, so only the first diagnostics on such lines get one.
const MAX_LONG_LINES: usize = 20;

/// Splits each file into lines once, however many diagnostics it has.
pub(super) struct Excerpts<'m> {
    module: &'m Module,
    /// Empty for a file that may hold a secret.
    lines: HashMap<&'m str, Vec<&'m str>>,
    long_lines: usize,
}

impl<'m> Excerpts<'m> {
    pub(super) fn of(module: &'m Module) -> Self {
        Self { module, lines: HashMap::new(), long_lines: 0 }
    }

    pub(super) fn at(&mut self, position: &Position) -> Option<String> {
        let (name, bytes) = self.module.files().get_key_value(&position.file)?;
        let lines = self.lines.entry(name).or_insert_with(|| {
            let text = str::from_utf8(bytes).unwrap_or_default();
            let may_be_secret = name == "values.yaml"
                || text.lines().any(|line| line.contains("kind") && line.contains("Secret"));
            if may_be_secret { Vec::new() } else { text.lines().collect() }
        });
        let line = *lines.get((position.line as usize).checked_sub(1)?)?;
        let is_long = line.len() > LONG_LINE_BYTES;
        self.long_lines += usize::from(is_long);
        let has_room = !is_long || self.long_lines <= MAX_LONG_LINES;
        (has_room && redact::message(line) == line).then(|| line.to_owned())
    }
}
