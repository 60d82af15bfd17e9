//! Collects a call's refusals, warnings and changes, and decides which values they may quote.

use std::collections::BTreeSet;

use plimsoll_sdk::{
    Diagnostic,
    node::{Answer, Details, File},
};

/// The longest value to quote. A longer one is more likely a key or a certificate than a setting.
const MAX_QUOTED: usize = 100;

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) details: Details,
    /// Diagnostics already reported. Kubelets that share a file would otherwise repeat them.
    seen: BTreeSet<String>,
    /// Problems that rendering deals with itself, and whether each is otherwise a refusal.
    unless_rendered: Vec<(Diagnostic, bool)>,
}

impl Report {
    pub(crate) fn refuse(&mut self, problem: Diagnostic) {
        if self.seen.insert(problem.to_string()) {
            self.details.refusals.push(problem);
        }
    }

    pub(crate) fn warn(&mut self, problem: Diagnostic) {
        if self.seen.insert(problem.to_string()) {
            self.details.warnings.push(problem);
        }
    }

    pub(crate) fn unless_rendered(&mut self, problem: Diagnostic, refuses: bool) {
        self.unless_rendered.push((problem, refuses));
    }

    pub(crate) fn is_refused(&self) -> bool {
        !self.details.refusals.is_empty()
    }

    pub(crate) fn answer(mut self, mut files: Vec<File>) -> Answer {
        if self.details.rendered.is_none() {
            for (problem, refuses) in std::mem::take(&mut self.unless_rendered) {
                if refuses { self.refuse(problem) } else { self.warn(problem) }
            }
        }
        if self.is_refused() {
            files.clear();
            self.details.rendered = None;
        }
        Answer { details: self.details, files }
    }
}

/// Whether `text` is safe to display. Even a field that is not secret can have a token or a
/// password pasted into it.
pub(crate) fn may_show(text: &str) -> bool {
    let is_token = |window: &[u8]| {
        let fits = |(index, byte): (usize, &u8)| match index {
            6 => *byte == b'.',
            _ => byte.is_ascii_lowercase() || byte.is_ascii_digit(),
        };
        window.iter().enumerate().all(fits)
    };
    let has_password = text.contains("://") && text.contains('@');
    text.len() <= MAX_QUOTED && !has_password && !text.as_bytes().windows(23).any(is_token)
}

/// `text` in backticks, or `otherwise` if it may not be shown.
pub(crate) fn quote(text: &str, otherwise: &str) -> String {
    if may_show(text) { format!("`{text}`") } else { otherwise.into() }
}

pub(crate) fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}
