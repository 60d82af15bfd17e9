//! Reporting the warnings of modules: summarized if there are many, or as errors.

use std::collections::HashMap;

use plimsoll_contract::Diagnostic;

use crate::{
    engine::{Engine, Level},
    error::{Error, Problem, Result},
    text::count,
};

/// Up to this many warnings are all listed.
const MAX_LISTED: usize = 10;
/// A summary shows the first examples of the first kinds.
const MAX_KINDS: usize = 8;
const MAX_EXAMPLES: usize = 3;
const LIST_THEM: &str = "`--all-warnings` lists them all";

impl Engine {
    pub(super) fn report_warnings(&self, warnings: Vec<Problem>) {
        let (total, shown) = (warnings.len(), self.summarize(warnings));
        shown.iter().for_each(|problem| self.reporter.report(Level::Warning, problem));
        if shown.len() < total {
            let message = format!("{} of {total} warnings are shown", shown.len());
            self.report(Level::Note, Diagnostic::new(message).with_help(LIST_THEM));
        }
    }

    /// The error for the warnings of modules that must have none.
    pub(super) fn refuse_warnings(&self, warnings: Vec<Problem>) -> Result<()> {
        if warnings.is_empty() {
            return Ok(());
        }
        let (total, mut shown) = (warnings.len(), self.summarize(warnings));
        let cause = match self.is_strict {
            true => "`--strict`",
            false => "`strict: true` in `module.yaml`",
        };
        let message = format!("{cause} makes {} fatal", count(total, "warning"));
        let help = (shown.len() < total).then(|| LIST_THEM.into());
        shown.push(Diagnostic { message, position: None, help }.into());
        Err(Error(shown))
    }

    /// The warnings to show. In a summary, the last example of each kind counts the others.
    fn summarize(&self, warnings: Vec<Problem>) -> Vec<Problem> {
        if warnings.len() <= MAX_LISTED || self.lists_all_warnings {
            return warnings;
        }
        let (mut kinds, mut indexes) = (Vec::<Vec<Problem>>::new(), HashMap::new());
        for warning in warnings {
            let index = *indexes.entry(kind_of(&warning.diagnostic.message)).or_insert_with(|| {
                kinds.push(Vec::new());
                kinds.len() - 1
            });
            kinds[index].push(warning);
        }
        let examples = |mut all: Vec<Problem>| {
            let others = all.len().saturating_sub(MAX_EXAMPLES);
            all.truncate(MAX_EXAMPLES);
            if let Some(last) = all.last_mut().filter(|_| others > 0) {
                last.diagnostic.message += &format!(" (and {others} more like it)");
            }
            all
        };
        kinds.into_iter().take(MAX_KINDS).flat_map(examples).collect()
    }
}

/// A message without what varies in it: the text in backticks, and numbers.
fn kind_of(message: &str) -> String {
    message.split('`').step_by(2).flat_map(str::chars).filter(|c| !c.is_ascii_digit()).collect()
}
