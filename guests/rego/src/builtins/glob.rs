//! OPA's glob patterns, in which `*` stops at delimiters that the caller chooses.

use super::{
    Builtin,
    patterns::{escaped, letter},
};
use crate::Value;

pub(super) const BUILTINS: &[Builtin] = &[
    ("glob.match", 3, |c, a| c.patterns.is_match(&to_regex(a[0].text()?, a[1])?, a[2].text()?)),
    ("glob.quote_meta", 1, |c, a| {
        let quoted = |it| "*?\\[]{}".contains(it).then_some('\\').into_iter().chain([it]);
        Some(c.string(String::from_iter(a[0].text()?.chars().flat_map(quoted))))
    }),
];

pub(super) fn to_regex(glob: &str, delimiters: Value<'_>) -> Option<String> {
    let delimiters = match delimiters {
        Value::Null => Vec::new(),
        Value::Array([]) => vec!['.'],
        list => list.as_array()?.iter().map(letter).collect::<Option<_>>()?,
    };
    let other = match delimiters[..] {
        [] => ".".into(),
        _ => format!("[^{}]", String::from_iter(delimiters.iter().copied().map(escaped))),
    };
    let (mut pattern, mut depth) = (String::from("(?s)^"), 0);
    let mut rest = glob.chars().peekable();
    while let Some(letter) = rest.next() {
        pattern += &match letter {
            '*' if rest.next_if_eq(&'*').is_some() => ".*".into(),
            '*' => format!("{other}*"),
            '?' => other.clone(),
            '\\' => rest.next().map(escaped).unwrap_or_default(),
            '{' => {
                depth += 1;
                "(?:".into()
            }
            ',' if depth > 0 => "|".into(),
            '}' if depth > 0 => {
                depth -= 1;
                ")".into()
            }
            '[' => {
                let mut class =
                    String::from(if rest.next_if_eq(&'!').is_some() { "[^" } else { "[" });
                loop {
                    match rest.next()? {
                        ']' => break class + "]",
                        '-' => class.push('-'),
                        '\\' => class += &escaped(rest.next()?),
                        member => class += &escaped(member),
                    }
                }
            }
            plain => escaped(plain),
        };
    }
    Some(pattern + &")".repeat(depth) + "$")
}
