//! Errors with their places. regorus gives both only as one text.

use regorus::unstable::Span;

use crate::File;

/// A place in one of the files of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The index of the file.
    pub file: usize,
    /// From 1, or 0 if it is not known.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
}

impl Place {
    /// Its offset in bytes in `text`, which is its file's.
    pub fn offset_in(self, text: &str) -> usize {
        let lines = text.split_inclusive('\n').take(self.line.saturating_sub(1) as usize);
        text.floor_char_boundary(
            lines.map(str::len).sum::<usize>() + self.column.saturating_sub(1) as usize,
        )
    }

    pub(crate) fn of(file: usize, span: &Span) -> Self {
        Self { file, line: span.line, column: span.col }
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
    /// Reads an error of regorus about one of `files`.
    pub(crate) fn read(text: &str, files: &[File<'_>]) -> Self {
        let (place, message) = split(text);
        let place = place.map(|(name, line, column)| {
            let file = files.iter().position(|file| file.name == name).unwrap_or_default();
            Place { file, line, column }
        });
        Self { message: with_original_names(message), place: place.unwrap_or_default(), help: None }
    }

    pub(crate) fn without_column(self) -> Self {
        Self { place: Place { column: 0, ..self.place }, ..self }
    }

    pub(crate) fn in_file(self, file: usize) -> Self {
        Self { place: Place { file, ..self.place }, ..self }
    }
}

/// An error of regorus without its excerpt of the source.
pub(crate) fn one_line(text: &str) -> String {
    let (place, message) = split(text);
    let place = place.map(|(file, line, _)| format!("{file}:{line}: "));
    place.unwrap_or_default() + &with_original_names(message)
}

/// `message` without the numbers that the rewriter adds to variables, as in `name__3`.
fn with_original_names(message: &str) -> String {
    let mut parts = message.split("__");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| match part.trim_start_matches(|it: char| it.is_ascii_digit()) {
        rest if rest.len() < part.len() => text + rest,
        _ => text + "__" + part,
    })
}

/// The file, line and column after the first `-->`, and the message after the first `error:`.
fn split(text: &str) -> (Option<(&str, u32, u32)>, &str) {
    let place = text.lines().find_map(|line| {
        let (rest, column) = line.strip_prefix("--> ")?.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some((file, line.parse().ok()?, column.parse().ok()?))
    });
    let stated = text.lines().filter_map(|line| line.strip_prefix("error: "));
    let message = stated.chain(text.lines()).map(str::trim).find(|line| !line.is_empty());
    (place, message.unwrap_or_default().trim_end_matches(':'))
}
