//! Errors with their places.

/// A place in one of the files of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The index of the file.
    pub file: usize,
    /// From 1, or 0 if it is not known.
    pub line: u32,
    /// In characters from 1, or 0 if it is not known.
    pub column: u32,
}

impl Place {
    /// Its offset in bytes in `text`, which is its file's.
    pub fn offset_in(self, text: &str) -> usize {
        let lines = text.split_inclusive('\n').take(self.line.saturating_sub(1) as usize);
        let start = lines.map(str::len).sum::<usize>();
        let before = text[start..].chars().take(self.column.saturating_sub(1) as usize);
        start + before.map(char::len_utf8).sum::<usize>()
    }
}

/// Why a program cannot be compiled, or cannot run here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// One line.
    pub message: String,
    /// Where it is.
    pub place: Place,
    /// The way out.
    pub help: Option<String>,
}

impl Problem {
    pub(crate) fn help(self, help: &str) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A file of a program, which turns offsets into places.
pub(crate) struct Source {
    pub(crate) index: usize,
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
    line_starts: Vec<usize>,
}

impl Source {
    pub(crate) fn new(index: usize, name: &'static str, text: &'static str) -> Self {
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { index, name, text, line_starts: [0].into_iter().chain(later).collect() }
    }

    pub(crate) fn place(&self, at: usize) -> Place {
        let line = self.line_starts.partition_point(|start| *start <= at);
        let column = self.text[self.line_starts[line - 1]..at].chars().count() + 1;
        Place { file: self.index, line: line as u32, column: column as u32 }
    }

    pub(crate) fn problem(&self, at: usize, message: impl Into<String>) -> Problem {
        Problem { message: message.into(), place: self.place(at), help: None }
    }
}
