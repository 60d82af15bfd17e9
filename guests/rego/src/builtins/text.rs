//! Functions on strings.

use std::slice;

use super::{Builtin, Context, Outcome};
use crate::Value;

pub(super) const BUILTINS: &[Builtin] = &[
    ("startswith", 2, |_, a| Some(a[0].text()?.starts_with(a[1].text()?).into())),
    ("endswith", 2, |_, a| Some(a[0].text()?.ends_with(a[1].text()?).into())),
    ("contains", 2, |_, a| Some(find(a[0].text()?, a[1].text()?).is_some().into())),
    ("concat", 2, |c, a| {
        let parts = a[1].items()?.iter().map(Value::text).collect::<Option<Vec<_>>>()?;
        Some(c.string(parts.join(a[0].text()?)))
    }),
    ("split", 2, |c, a| match (a[0].text()?, a[1].text()?) {
        (text, "") => Some(c.array(text.split_inclusive(|_| true))),
        (text, separator) => Some(c.array(split(text, separator))),
    }),
    ("replace", 3, |c, a| match (a[0].text()?, a[1].text()?, a[2].text()?) {
        (text, "", "") => Some(text.into()),
        // OPA puts it between the bytes of a letter too.
        (text, "", new) => {
            let after = text.bytes().flat_map(|byte| [byte].into_iter().chain(new.bytes()));
            Some(c.lossy(Vec::from_iter(new.bytes().chain(after))))
        }
        (text, old, new) => Some(c.string(Vec::from_iter(split(text, old)).join(new))),
    }),
    ("lower", 1, |c, a| Some(recase(c, a[0].text()?, |it| it.to_lowercase().next()))),
    ("upper", 1, |c, a| {
        let upper = |letter: char| Some(letter.to_uppercase()).filter(|it| it.len() == 1)?.next();
        Some(recase(c, a[0].text()?, upper))
    }),
    ("indexof", 2, |_, a| Some(positions(a)?.next().map_or(Value::Int(-1), Value::from))),
    ("indexof_n", 2, |c, a| Some(c.array(positions(a)?))),
    ("substring", 3, |_, a| {
        let offset = |text: &str, count: i64| {
            let found = usize::try_from(count).ok().and_then(|it| text.char_indices().nth(it));
            found.map_or(text.len(), |(at, _)| at)
        };
        let text = a[0].text()?;
        let rest = &text[offset(text, a[1].int().filter(|start| *start >= 0)?)..];
        Some(rest[..offset(rest, a[2].int()?)].into())
    }),
    ("trim", 2, |_, a| Some(a[0].text()?.trim_matches(among(a[1].text()?)).into())),
    ("trim_left", 2, |_, a| Some(a[0].text()?.trim_start_matches(among(a[1].text()?)).into())),
    ("trim_right", 2, |_, a| Some(a[0].text()?.trim_end_matches(among(a[1].text()?)).into())),
    ("trim_prefix", 2, |_, a| {
        Some(a[0].text()?.strip_prefix(a[1].text()?).map_or(a[0], Value::Str))
    }),
    ("trim_suffix", 2, |_, a| {
        Some(a[0].text()?.strip_suffix(a[1].text()?).map_or(a[0], Value::Str))
    }),
    ("trim_space", 1, |_, a| Some(a[0].text()?.trim().into())),
    ("strings.any_prefix_match", 2, |_, a| any_pair(a, |text, part| text.starts_with(part))),
    ("strings.any_suffix_match", 2, |_, a| any_pair(a, |text, part| text.ends_with(part))),
    ("strings.count", 2, |_, a| Some(a[0].text()?.matches(a[1].text()?).count().into())),
    ("strings.reverse", 1, |c, a| Some(c.string(String::from_iter(a[0].text()?.chars().rev())))),
    ("strings.replace_n", 2, |c, a| {
        let pairs = a[0].entries()?.iter().map(|(old, new)| old.text().zip(new.text()));
        Some(c.string(replace_each(&pairs.collect::<Option<Vec<_>>>()?, a[1].text()?)))
    }),
];

/// `text.find(part)`, without preparing a search where the text is too short to repay that.
fn find(text: &str, part: &str) -> Option<usize> {
    let (bytes, wanted) = (text.as_bytes(), part.as_bytes());
    match wanted.first() {
        Some(first) if wanted.len() == 1 || bytes.len() <= 64 => {
            bytes.windows(wanted.len()).position(|it| it[0] == *first && it == wanted)
        }
        _ => text.find(part),
    }
}

/// `separator` is not empty.
fn split<'t>(text: &'t str, separator: &str) -> impl Iterator<Item = &'t str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = find(text, separator);
        rest = end.map(|at| &text[at + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

/// Go changes each letter by itself, and into one letter.
fn recase<'a>(c: &Context<'a>, text: &str, change: impl Fn(char) -> Option<char>) -> Value<'a> {
    c.string(String::from_iter(text.chars().map(|letter| change(letter).unwrap_or(letter))))
}

fn among(letters: &str) -> impl Fn(char) -> bool {
    move |letter| letters.contains(letter)
}

/// Each argument is a string, or an array or a set of strings.
fn any_pair<'a>(arguments: &[Value<'a>], holds: fn(&str, &str) -> bool) -> Outcome<'a> {
    let [texts, parts] = [&arguments[0], &arguments[1]].map(|argument| {
        let all = argument.items().unwrap_or(slice::from_ref(argument));
        all.iter().all(|it| it.text().is_some()).then(|| all.iter().filter_map(Value::text))
    });
    let (mut texts, parts) = (texts?, parts?);
    Some(texts.any(|text| parts.clone().any(|part| holds(text, part))).into())
}

/// Where the second argument is in the first, in characters. The places may overlap.
fn positions(arguments: &[Value<'_>]) -> Option<impl Iterator<Item = usize>> {
    let (text, part) = (arguments[0].text()?, arguments[1].text().filter(|it| !it.is_empty())?);
    let starts = text.char_indices().enumerate();
    Some(starts.filter_map(move |(index, (at, _))| text[at..].starts_with(part).then_some(index)))
}

/// Reads `rest` once, so that no replacement is replaced again.
fn replace_each(pairs: &[(&str, &str)], mut rest: &str) -> String {
    let mut replaced = String::new();
    while let Some(letter) = rest.chars().next() {
        let found = pairs.iter().find(|(old, _)| !old.is_empty() && rest.starts_with(old));
        let kept = &rest[..letter.len_utf8()];
        let (old, new) = found.copied().unwrap_or((kept, kept));
        replaced += new;
        rest = &rest[old.len()..];
    }
    replaced
}
