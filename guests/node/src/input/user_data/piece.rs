//! A text inside user data: a MIME part's body, or the whole.

use std::ops::Range;

use plimsoll_sdk::{Diagnostic, Position};
use plimsoll_yaml::Lines;

use super::coding::Coded;
use crate::input::align::align;

pub(super) struct Piece {
    /// Where it is in the decoded user data.
    pub(super) span: Range<usize>,
    pub(super) coded: Coded,
    /// Decoded, with LF line ends.
    pub(super) text: String,
    /// Where it starts in the file.
    pub(super) start: Position,
    lines: Lines,
}

impl Piece {
    pub(super) fn new(
        span: Range<usize>,
        coded: Coded,
        start: Position,
    ) -> Result<Self, Diagnostic> {
        let text = plimsoll_yaml::decode_utf8(&coded.plain);
        let text =
            text.map_err(|error| error.diagnostic(&start.file).at(start.clone()))?.into_owned();
        Ok(Self { span, lines: Lines::of(&text), coded, text, start })
    }

    /// The position in the file of a position in the text. Encoded text has none of its own.
    pub(super) fn place(&self, Position { line, column, .. }: &Position) -> Position {
        match self.coded.is_plain() && self.start.line > 0 && *line > 0 {
            true => Position::new(&self.start.file, self.start.line + line - 1, *column),
            false => self.start.clone(),
        }
    }

    pub(super) fn place_problem(&self, problem: Diagnostic) -> Diagnostic {
        let at = problem.position.as_ref().map_or(self.start.clone(), |at| self.place(at));
        problem.at(at)
    }

    pub(super) fn position_of(&self, offset: usize) -> Position {
        let at = self.lines.location(offset);
        self.place(&Position::new("", at.line, at.column))
    }

    /// The bytes that replace the piece, if its text becomes `new`. Lines keep their line ends.
    pub(super) fn write(&self, new: &str) -> Vec<u8> {
        if new == self.text {
            return self.coded.write(self.coded.plain.clone());
        }
        let written = String::from_utf8_lossy(&self.coded.plain);
        let old: Vec<_> = written.split_inclusive('\n').collect();
        let usual = if written.contains("\r\n") { "\r\n" } else { "\n" };
        let origins = align(written.lines(), new.lines());
        let mut out = String::new();
        for (line, origin) in new.lines().zip(origins) {
            let ending = origin.map(|at| &old[at][line.len()..]).filter(|it| !it.is_empty());
            out.extend([line, ending.unwrap_or(usual)]);
        }
        if !self.text.ends_with('\n') {
            out.truncate(out.strip_suffix("\r\n").or(out.strip_suffix('\n')).map_or(0, str::len));
        }
        self.coded.write(out.into_bytes())
    }
}
