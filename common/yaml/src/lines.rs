//! Converts between byte offsets and locations, in logarithmic time even on a very long line.

use crate::Location;

/// An index of a text whose lines end in `\n`.
#[derive(Debug)]
pub struct Lines {
    starts: Vec<usize>,
    /// The offset of each UTF-8 continuation byte, and the number of characters that start before
    /// it.
    continuations: Vec<(usize, usize)>,
    len: usize,
}

impl Lines {
    /// Indexes `text`.
    pub fn of(text: &str) -> Self {
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
        let inside = (0..text.len()).filter(|at| !text.is_char_boundary(*at));
        Self {
            starts: starts.collect(),
            continuations: inside.enumerate().map(|(earlier, at)| (at, at - earlier)).collect(),
            len: text.len(),
        }
    }

    /// The first byte of the line that holds byte `at`.
    pub fn start(&self, at: usize) -> usize {
        self.starts[self.line(at) - 1]
    }

    /// The location of byte `at`.
    pub fn location(&self, at: usize) -> Location {
        let column = self.characters(at) - self.characters(self.start(at)) + 1;
        Location { line: self.line(at) as u32, column: column as u32 }
    }

    /// The first byte of the character at `location`, if there is one.
    pub fn offset(&self, location: Location) -> Option<usize> {
        let start = *self.starts.get((location.line as usize).checked_sub(1)?)?;
        let character = self.characters(start) + location.column.checked_sub(1)? as usize;
        let extra = self.continuations.partition_point(|(_, before)| *before <= character);
        Some(character + extra).filter(|at| *at < self.len)
    }

    fn line(&self, at: usize) -> usize {
        self.starts.partition_point(|start| *start <= at)
    }

    /// How many characters come before byte `at`.
    fn characters(&self, at: usize) -> usize {
        at - self.continuations.partition_point(|(byte, _)| *byte < at)
    }
}
