//! Ranges of versions, such as `>=1.20-0 <1.30 || 2.x`.

use crate::{Version, split};

/// The longer of two operators that start alike comes first.
const OPERATORS: [&str; 12] = ["!=", ">=", "=>", "<=", "=<", "~>", "=", ">", "<", "~", "^", ""];

/// A range of versions: alternatives, in each of which all comparisons must hold.
#[derive(Clone, Debug)]
pub struct Range(Vec<Vec<Comparison>>);

#[derive(Clone, Debug)]
struct Comparison {
    operator: &'static str,
    /// The bound, with 0 for each number that is missing or a wildcard.
    bound: Version,
    /// How many of its numbers are given.
    given: usize,
}

impl Range {
    /// Reads a range.
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(alternative).collect::<Option<_>>().map(Self)
    }

    /// Whether `version` is in the range. A prerelease is only in an alternative that names one.
    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|all| {
            (version.prerelease.is_empty() || all.iter().any(|it| !it.bound.prerelease.is_empty()))
                && all.iter().all(|comparison| comparison.holds(version))
        })
    }
}

/// Takes a version from the start of `text`.
fn take_version<'t>(text: &mut &'t str) -> &'t str {
    let rest = text.trim_ascii_start();
    let end = rest.find(|it: char| it.is_ascii_whitespace() || it == ',').unwrap_or(rest.len());
    *text = &rest[end..];
    &rest[..end]
}

fn alternative(mut text: &str) -> Option<Vec<Comparison>> {
    let mut all = Vec::new();
    loop {
        text = text.trim_ascii_start();
        let operator = OPERATORS.into_iter().find(|it| text.starts_with(it))?;
        text = &text[operator.len()..];
        let first = take_version(&mut text);
        match text.trim_ascii_start().strip_prefix("- ").filter(|_| operator.is_empty()) {
            Some(rest) => {
                text = rest;
                all.push(Comparison::new(">=", first)?);
                all.push(Comparison::new("<=", take_version(&mut text))?);
            }
            None => all.push(Comparison::new(operator, first)?),
        }
        text = text.trim_ascii_start();
        if text.is_empty() {
            return Some(all);
        }
        text = text.strip_prefix(',').unwrap_or(text);
    }
}

impl Comparison {
    fn new(operator: &'static str, text: &str) -> Option<Self> {
        let (core, prerelease, _) = split(text)?;
        let parts: Vec<_> = core.split('.').collect();
        let is_part =
            |part: &&str| !part.is_empty() && part.chars().all(|it| "0123456789xX*".contains(it));
        let given = parts.iter().take_while(|part| !matches!(**part, "x" | "X" | "*")).count();
        let numbers = if given == 0 { "0".into() } else { parts[..given].join(".") };
        let dash = if prerelease.is_empty() { "" } else { "-" };
        let bound = Version::parse(&[&numbers, dash, prerelease].concat())?;
        (parts.len() <= 3 && parts.iter().all(is_part)).then_some(Self { operator, bound, given })
    }

    fn holds(&self, version: &Version) -> bool {
        let Self { bound, given, .. } = self;
        let order = version.compare(bound);
        let start = |count: usize| version.numbers[..count].cmp(&bound.numbers[..count]);
        match (self.operator, *given) {
            ("<", _) => order.is_lt(),
            (">=" | "=>", _) => order.is_ge(),
            (">", 1 | 2) => start(*given).is_gt(),
            (">", _) => order.is_gt(),
            ("<=" | "=<", 3) => order.is_le(),
            ("<=" | "=<", given) => start(if given == 1 { 1 } else { 2 }).is_le(),
            ("!=", 1) => start(1).is_ne(),
            ("!=", 2) => start(2).is_ne() || version.prerelease != bound.prerelease,
            ("!=", _) => order.is_ne(),
            ("" | "=", 3) => order.is_eq(),
            _ if order.is_lt() => false,
            ("^", given) => match bound.numbers {
                [major, ..] if major > 0 || given == 1 => start(1).is_eq(),
                [_, minor, _] if minor > 0 || given == 2 => start(2).is_eq(),
                _ => start(3).is_eq(),
            },
            (_, 0 | 3) if bound.numbers == [0; 3] => true,
            (_, given) => start(if given == 1 { 1 } else { 2 }).is_eq(),
        }
    }
}
