//! OPA's glob patterns, in which `*` stops at delimiters that the caller chooses.

use plimsoll_goregex::Regex;
use regorus::Value;

use super::{
    Builtin,
    patterns::{escaped, letter},
    string,
};

pub(super) const BUILTINS: &[Builtin] = &[
    ("glob.match", 3, |a| {
        let delimiters = match &a[1] {
            Value::Null => Vec::new(),
            Value::Array(items) if items.is_empty() => vec!['.'],
            list => list.as_array().ok()?.iter().map(letter).collect::<Option<_>>()?,
        };
        let pattern = to_regex(string(&a[0])?, &delimiters)?;
        Some(Regex::cached(&pattern).ok()?.is_match(string(&a[2])?).into())
    }),
    ("glob.quote_meta", 1, |a| {
        let quoted = |it| "*?\\[]{}".contains(it).then_some('\\').into_iter().chain([it]);
        Some(String::from_iter(string(&a[0])?.chars().flat_map(quoted)).into())
    }),
];

fn to_regex(glob: &str, delimiters: &[char]) -> Option<String> {
    let other = match delimiters {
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
