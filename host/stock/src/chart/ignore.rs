//! `.helmignore`, which looks like `.gitignore` but is read differently.

use std::{cell::OnceCell, fs, io::ErrorKind, path::Path};

use globset::{Glob, GlobBuilder, GlobMatcher};
use plimsoll_contract::{Diagnostic, Position};
use plimsoll_runtime::{LoadError, LoadFailure};

const FILE: &str = ".helmignore";
const ALWAYS: &str = "templates/.?*";

pub(super) struct Rules(Vec<Rule>);

struct Rule {
    glob: Glob,
    /// Compiling one takes longer than reading a file, and most rules match nothing.
    matcher: OnceCell<GlobMatcher>,
    /// The glob's text before its first special character, and after its last.
    ends: [String; 2],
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
            let matches = rule.matches(if rule.is_anchored { path } else { name });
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
        let special = ['*', '?', '[', ']', '\\'];
        let ends = [glob.split(special).next(), glob.rsplit(special).next()];
        let ends = ends.map(|it| it.unwrap_or_default().to_owned());
        let glob = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build();
        Ok(Self {
            glob: glob.map_err(|error| format!("the pattern is invalid: {}", error.kind()))?,
            matcher: OnceCell::new(),
            ends,
            is_anchored: pattern.contains('/'),
            is_for_folders: text.ends_with('/'),
            is_negated: text.starts_with('!'),
        })
    }

    fn matches(&self, path: &str) -> bool {
        path.starts_with(&self.ends[0])
            && path.ends_with(&self.ends[1])
            && self.matcher.get_or_init(|| self.glob.compile_matcher()).is_match(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rules_plain_ends_never_rule_out_a_match() {
        let patterns =
            ["a.b", "*.b", "a*", "a?b", "[a-c].[!x]", r"a\.b", r"\a.b", "a[].]b", "{a}.b"];
        for rule in patterns.map(|it| Rule::parse(it).unwrap()) {
            let (full, paths) =
                (rule.glob.compile_matcher(), ["a.b", "a.c", "ab", "{a}.b", "xa.bx"]);
            assert!(paths.iter().any(|path| rule.matches(path)), "{}", rule.glob);
            assert_eq!(paths.map(|it| rule.matches(it)), paths.map(|it| full.is_match(it)));
        }
    }
}
