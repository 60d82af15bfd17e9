//! `.helmignore`, which looks like `.gitignore` but is read differently.

use std::{fs, io::ErrorKind, path::Path};

use globset::{GlobBuilder, GlobMatcher};
use plimsoll_contract::{Diagnostic, Position};
use plimsoll_runtime::{LoadError, LoadFailure};

const FILE: &str = ".helmignore";
const ALWAYS: &str = "templates/.?*";

pub(super) struct Rules(Vec<Rule>);

struct Rule {
    glob: GlobMatcher,
    /// Whether the glob is for the whole path, and not for its last part.
    is_anchored: bool,
    is_for_folders: bool,
    /// `!x` ignores everything but `x`.
    is_negated: bool,
}

impl Rules {
    pub(super) fn read(folder: &Path) -> Result<Self, LoadError> {
        let refuse = |problem: &str, line| {
            LoadFailure::Invalid.because(Diagnostic::new(problem).at(Position::new(FILE, line, 0)))
        };
        let bytes = match fs::read(folder.join(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| refuse(&format!("cannot read it: {error}"), 0))?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let lines =
            text.trim_start_matches('\u{feff}').lines().chain([ALWAYS]).map(str::trim).zip(1..);
        let lines = lines.filter(|(text, _)| !text.is_empty() && !text.starts_with('#'));
        lines
            .map(|(text, line)| Rule::parse(text).map_err(|it| refuse(&it, line)))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub(super) fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.0.iter().any(|rule| {
            let matches = rule.glob.is_match(if rule.is_anchored { path } else { name });
            (matches && (is_folder || !rule.is_for_folders)) != rule.is_negated
        })
    }
}

impl Rule {
    fn parse(text: &str) -> Result<Self, String> {
        if text.contains("**") {
            return Err("Helm has no `**` in patterns".into());
        }
        let pattern = text.strip_prefix('!').unwrap_or(text);
        let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
        // Braces mean nothing to Helm.
        let glob =
            pattern.strip_prefix('/').unwrap_or(pattern).replace('{', "[{]").replace('}', "[}]");
        let glob = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build();
        Ok(Self {
            glob: glob
                .map_err(|error| format!("the pattern is invalid: {}", error.kind()))?
                .compile_matcher(),
            is_anchored: pattern.contains('/'),
            is_for_folders: text.ends_with('/'),
            is_negated: text.starts_with('!'),
        })
    }
}
