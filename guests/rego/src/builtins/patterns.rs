//! Regular expressions, in Go's dialect.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ops::Range,
};

use plimsoll_goregex::Regex;

use super::{Builtin, Context, Outcome, glob};
use crate::{Value, code::Operand};

/// How many strings a program compiles at load only because they may be patterns.
const MAX_GUESSES: usize = 256;
/// A longer string is not taken for a pattern.
const MAX_GUESS_BYTES: usize = 512;

pub(super) const BUILTINS: &[Builtin] = &[
    ("re_match", 2, is_match),
    ("regex.match", 2, is_match),
    ("regex.is_valid", 1, |c, a| {
        Some(a[0].text().and_then(|it| c.patterns.is_match(it, "")).is_some().into())
    }),
    ("regex.find_n", 3, |c, a| {
        let (text, limit) = (a[1].text()?, limit(&a[2])?);
        c.patterns.with(a[0].text()?, false, |regex| c.array(regex.find(text, limit)))
    }),
    ("regex.find_all_string_submatch_n", 3, |c, a| {
        let text = a[1].text()?;
        let matches = c.patterns.with(a[0].text()?, true, |regex| regex.groups(text.as_bytes()))?;
        let matches = matches.into_iter().take(limit(&a[2])?);
        Some(c.array(matches.map(|groups| c.array(groups.iter().map(|it| part(text, it))))))
    }),
    ("regex.split", 2, |c, a| {
        let text = a[1].text()?.as_bytes();
        let parts = c.patterns.with(a[0].text()?, false, |regex| regex.split(text, usize::MAX))?;
        Some(c.array(parts.into_iter().map(|part| c.lossy(part))))
    }),
    ("regex.replace", 3, |c, a| {
        let (text, new) = (a[0].text()?.as_bytes(), a[2].text()?.as_bytes());
        c.patterns.with(a[1].text()?, true, |regex| c.lossy(regex.replace(text, new)))
    }),
    ("regex.template_match", 4, |c, a| {
        let pattern = of_template(a[0].text()?, letter(&a[2])?, letter(&a[3])?)?;
        c.patterns.is_match(&pattern, a[1].text()?)
    }),
];

/// The patterns that are compiled at load. A call starts with a fresh instance, so it would have to
/// compile any other each time.
#[derive(Default)]
pub(crate) struct Patterns {
    compiled: RefCell<BTreeMap<String, &'static Regex>>,
    /// Whether some call's pattern is not a constant.
    are_computed: Cell<bool>,
    guesses: Cell<usize>,
}

impl Patterns {
    /// Compiles the pattern of a call of the built-in function `name`, if it has one.
    pub(crate) fn expect_call(&self, name: &str, arguments: &[Operand]) {
        let constant = |index: usize| arguments[index].constant();
        let pattern = match name {
            "glob.match" => {
                let pattern = || glob::to_regex(constant(0)?.text()?, constant(1)?);
                return pattern().into_iter().for_each(|it| self.add(&it));
            }
            "regex.template_match" | "regex.is_valid" => return,
            "regex.replace" => constant(1),
            _ if name == "re_match" || name.starts_with("regex.") => constant(0),
            _ => return,
        };
        match pattern {
            Some(pattern) => pattern.text().into_iter().for_each(|it| self.add(it)),
            None => self.are_computed.set(true),
        }
    }

    /// Compiles the strings in `value`, if they may be used as patterns.
    pub(crate) fn expect_among(&self, value: Value<'_>) {
        match value {
            _ if !self.are_computed.get() || self.guesses.get() == MAX_GUESSES => {}
            Value::Str(text) if text.len() <= MAX_GUESS_BYTES => {
                self.guesses.update(|count| count + 1);
                self.add(text);
            }
            _ => value.elements().for_each(|(_, element)| self.expect_among(element)),
        }
    }

    fn add(&self, pattern: &str) {
        let mut compiled = self.compiled.borrow_mut();
        if !compiled.contains_key(pattern)
            && let Ok(regex) = Regex::with_groups(pattern)
        {
            compiled.insert(pattern.into(), Box::leak(regex.into()));
        }
    }

    /// `None` if the pattern is invalid.
    fn with<T>(
        &self,
        pattern: &str,
        needs_groups: bool,
        run: impl FnOnce(&Regex) -> T,
    ) -> Option<T> {
        Some(match self.compiled.borrow().get(pattern) {
            Some(regex) => run(regex),
            None if needs_groups => run(&*Regex::cached_with_groups(pattern).ok()?),
            None => run(&*Regex::cached(pattern).ok()?),
        })
    }

    pub(super) fn is_match(&self, pattern: &str, text: &str) -> Outcome<'static> {
        self.with(pattern, false, |regex| regex.is_match(text).into())
    }
}

fn is_match<'a>(c: &Context<'a>, arguments: &[Value<'a>]) -> Outcome<'a> {
    c.patterns.is_match(arguments[0].text()?, arguments[1].text()?)
}

/// A negative number stands for all.
fn limit(count: &Value<'_>) -> Option<usize> {
    Some(count.int()?.try_into().unwrap_or(usize::MAX))
}

fn part<'t>(text: &'t str, range: &Option<Range<usize>>) -> &'t str {
    range.clone().and_then(|range| text.get(range)).unwrap_or_default()
}

pub(super) fn letter(value: &Value<'_>) -> Option<char> {
    value.text()?.parse().ok()
}

/// A pattern that matches just `letter`.
pub(super) fn escaped(letter: char) -> String {
    format!("\\x{{{:x}}}", u32::from(letter))
}

/// In a template only what stands between `open` and `close` is a pattern.
fn of_template(template: &str, open: char, close: char) -> Option<String> {
    let (mut pattern, mut depth) = (String::from("^"), 0_u32);
    for letter in template.chars() {
        let outer = depth;
        depth = (depth + u32::from(letter == open)).checked_sub(u32::from(letter == close))?;
        match (outer, depth) {
            (0, 0) => pattern += &escaped(letter),
            (0, _) => pattern.push('('),
            (_, 0) => pattern.push(')'),
            _ => pattern.push(letter),
        }
    }
    (depth == 0).then(|| pattern + "$")
}
