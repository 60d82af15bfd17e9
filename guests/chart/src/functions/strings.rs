//! Sprig's functions for strings and paths. As in Go, lengths and positions count bytes.

use bstr::ByteSlice;
use plimsoll_gotemplate::{
    Args, Map,
    Param::{Any, Int, Text},
    Value, format, literal, types,
};

use super::{Function, Result, pure, text_length, to_text};

pub(super) static ALL: &[Function] = &[
    pure("hello", &[], |_| Ok("Hello!".into())),
    pure("toString", &[Any], |args| Ok(to_text(&args[0])?.into())),
    pure("quote", &[], |args| {
        join_present(args, |value| {
            let mut quoted = Vec::new();
            literal::quote(&mut quoted, &to_text(value)?, b'"', false);
            Ok(quoted)
        })
    })
    .and_any(Any),
    pure("squote", &[], |args| join_present(args, |it| printf("'%v'", it))).and_any(Any),
    pure("cat", &[], |args| join_present(args, |it| printf("%v", it))).and_any(Any),
    pure("indent", &[Int, Text], |args| indent(args, "")),
    pure("nindent", &[Int, Text], |args| indent(args, "\n")),
    pure("trim", &[Text], |args| Ok(args.text(0).trim().into())),
    pure("trimAll trimall", &[Text, Text], |args| {
        Ok(args.text(1).trim_with(|found| args.text(0).chars().any(|it| it == found)).into())
    }),
    pure("trimPrefix", &[Text, Text], |args| {
        Ok(args.text(1).strip_prefix(args.text(0)).unwrap_or(args.text(1)).into())
    }),
    pure("trimSuffix", &[Text, Text], |args| {
        Ok(args.text(1).strip_suffix(args.text(0)).unwrap_or(args.text(1)).into())
    }),
    pure("contains", &[Text, Text], |args| Ok(args.text(1).contains_str(args.text(0)).into())),
    pure("hasPrefix", &[Text, Text], |args| Ok(args.text(1).starts_with(args.text(0)).into())),
    pure("hasSuffix", &[Text, Text], |args| Ok(args.text(1).ends_with(args.text(0)).into())),
    pure("replace", &[Text, Text, Text], |args| {
        let mut parts = split(args.text(2), args.text(0), -1);
        if args.text(0).is_empty() {
            parts = [&[][..]].into_iter().chain(parts).chain([&[][..]]).collect();
        }
        text_length(parts.len() as i64, args.text(1).len())?;
        Ok(parts.join(args.text(1)).into())
    }),
    pure("repeat", &[Int, Text], |args| {
        let length = text_length(args.int(0), args.text(1).len())?;
        Ok(args.text(1).repeat(length / args.text(1).len().max(1)).into())
    }),
    pure("trunc", &[Int, Text], |args| {
        let text = args.text(1);
        let count = args.int(0).unsigned_abs().min(text.len() as u64) as usize;
        Ok(if args.int(0) < 0 { &text[text.len() - count..] } else { &text[..count] }.into())
    }),
    pure("substr", &[Int, Int, Text], |args| {
        let (start, end, text) = (args.int(0), args.int(1), args.text(2));
        let is_open = start >= 0 && !(0..=text.len() as i64).contains(&end);
        let end = if is_open { Ok(text.len()) } else { usize::try_from(end) };
        let part =
            start.max(0).try_into().ok().zip(end.ok()).and_then(|(from, to)| text.get(from..to));
        Ok(part.ok_or("the bounds are out of range")?.into())
    }),
    pure("abbrev", &[Int, Text], |args| Ok(abbreviate(args.text(1), 0, args.int(0)).into())),
    pure("abbrevboth", &[Int, Int, Text], |args| {
        let width = if args.int(0) > 0 && args.int(1) < 7 { 0 } else { args.int(1) };
        Ok(abbreviate(args.text(2), args.int(0), width).into())
    }),
    pure("nospace", &[Text], |args| match latin(args.text(0)).any(char::is_whitespace) {
        true => Ok(latin(args.text(0)).filter(|it| !it.is_whitespace()).collect::<String>().into()),
        false => Ok(args[0].clone()),
    }),
    pure("initials", &[Text], |args| {
        let text: String = latin(args.text(0)).collect();
        Ok(text
            .split_whitespace()
            .filter_map(|word| word.chars().next())
            .collect::<String>()
            .into())
    }),
    pure("wrap", &[Int, Text], |args| wrap(args.text(1), args.int(0), b"\n", false)),
    pure("wrapWith", &[Int, Text, Text], |args| {
        let separator = if args.text(1).is_empty() { b"\n" } else { args.text(1) };
        wrap(args.text(2), args.int(0), separator, true)
    }),
    pure("plural", &[Text, Text, Int], |args| Ok(args[usize::from(args.int(2) != 1)].clone())),
    pure("split", &[Text, Text], |args| Ok(numbered(split(args.text(1), args.text(0), -1)))),
    pure("splitn", &[Text, Int, Text], |args| {
        Ok(numbered(split(args.text(2), args.text(0), args.int(1))))
    }),
    pure("splitList", &[Text, Text], |args| {
        Ok(Value::list(&types::STRINGS, split(args.text(1), args.text(0), -1)))
    }),
    pure("join", &[Text, Any], |args| {
        let parts = texts(&args[1])?;
        text_length(parts.len() as i64, args.text(0).len())?;
        Ok(parts.join(args.text(0)).into())
    }),
    pure("toStrings", &[Any], |args| match args[0].ty().name == types::STRINGS.name {
        true => Ok(args[0].clone()),
        false => Ok(Value::list(&types::STRINGS, texts(&args[0])?)),
    }),
    pure("sortAlpha", &[Any], |args| {
        let mut all =
            if args[0].items().is_some() { texts(&args[0])? } else { vec![to_text(&args[0])?] };
        all.sort();
        let is_nil = std::ptr::eq(args[0].ty(), &types::NIL_STRINGS);
        Ok(Value::list(if is_nil { &types::NIL_STRINGS } else { &types::STRINGS }, all))
    }),
    pure("base osBase", &[Text], |args| Ok(base(args.text(0)).into())),
    pure("dir osDir", &[Text], |args| {
        let end = args.text(0).rfind_byte(b'/').map_or(0, |at| at + 1);
        Ok(clean(&args.text(0)[..end]).into())
    }),
    pure("clean osClean", &[Text], |args| Ok(clean(args.text(0)).into())),
    pure("ext osExt", &[Text], |args| {
        let name = args.text(0).rsplit_str("/").next().unwrap_or_default();
        Ok(name[name.rfind_byte(b'.').unwrap_or(name.len())..].into())
    }),
    pure("isAbs osIsAbs", &[Text], |args| Ok(args.text(0).starts_with(b"/").into())),
];

fn printf(format: &str, value: &Value) -> Result<Vec<u8>> {
    format::printf(format.as_bytes(), std::slice::from_ref(value))
}

/// Joins what `show` gives for each argument that is not nil.
fn join_present(args: Args<'_>, show: fn(&Value) -> Result<Vec<u8>>) -> Result {
    let parts = args.iter().filter(|value| !value.is_nil()).map(show);
    Ok(parts.collect::<Result<Vec<_>>>()?.join(&b' ').into())
}

fn indent(args: Args<'_>, start: &str) -> Result {
    let (text, width) = (args.text(1), text_length(args.int(0), 1)?);
    let padding = text_length(text.find_iter("\n").count() as i64 + 1, width)?;
    let mut out = Vec::with_capacity(start.len() + text.len() + padding);
    out.extend(start.bytes());
    for (index, line) in text.split(|byte| *byte == b'\n').enumerate() {
        out.extend((index > 0).then_some(b'\n'));
        out.resize(out.len() + width, b' ');
        out.extend_from_slice(line);
    }
    Ok(out.into())
}

/// Go's `strings.SplitN`: at most `limit` parts, unless that is negative.
fn split<'t>(text: &'t [u8], separator: &[u8], limit: i64) -> Vec<&'t [u8]> {
    let limit = usize::try_from(limit).unwrap_or(usize::MAX);
    if !separator.is_empty() {
        return text.splitn_str(limit, separator).collect();
    }
    let characters = text.char_indices().take(limit).zip(1..);
    characters
        .map(|((start, end, _), count)| &text[start..if count == limit { text.len() } else { end }])
        .collect()
}

fn numbered(parts: Vec<&[u8]>) -> Value {
    let entry =
        |(index, part): (usize, &[u8])| (format!("_{index}").as_bytes().into(), part.into());
    Map::from_iter(parts.into_iter().enumerate().map(entry)).typed(&types::STRING_MAP).into()
}

/// The items of a list, or else the value itself, as strings. Nil is left out.
fn texts(value: &Value) -> Result<Vec<Vec<u8>>> {
    let items = value.items().unwrap_or_else(|| vec![value.clone()].into());
    items.iter().filter(|item| !item.is_nil()).map(to_text).collect()
}

/// Two of Sprig's functions take each byte for a character.
fn latin(text: &[u8]) -> impl Iterator<Item = char> {
    text.iter().map(|byte| char::from(*byte))
}

/// At most `width` bytes of `text` from about `offset` on, with dots for what is left out.
fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    const DOTS: &[u8] = b"...";
    if width < 4 || text.len() as i64 <= width {
        return text.into();
    }
    let room = width as usize - DOTS.len();
    match offset.clamp(0, (text.len() - room) as i64) as usize {
        ..=4 => [&text[..room], DOTS].concat(),
        offset => [DOTS, &abbreviate(&text[offset..], 0, room as i64)].concat(),
    }
}

fn wrap(mut text: &[u8], width: i64, separator: &[u8], breaks_words: bool) -> Result {
    let (width, mut lines) = (width.clamp(1, text.len().max(1) as i64) as usize, Vec::new());
    while text.len() > width {
        let after = || text[width..].find_byte(b' ').map(|at| at + width);
        let (end, next) = match text[..=width].rfind_byte(b' ') {
            _ if text[0] == b' ' => (0, 1),
            Some(space) => (space, space + 1),
            None if breaks_words => (width, width),
            None => match after() {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        lines.extend((end > 0).then(|| &text[..end]));
        text = &text[next..];
    }
    lines.push(text);
    text_length(lines.len() as i64, separator.len())?;
    Ok(lines.join(separator).into())
}

/// Go's `path.Base`.
pub(super) fn base(path: &[u8]) -> &[u8] {
    let name = path.rsplit_str("/").find(|part| !part.is_empty());
    name.unwrap_or(if path.is_empty() { b"." } else { b"/" })
}

/// Go's `path.Clean`.
fn clean(path: &[u8]) -> Vec<u8> {
    let (is_absolute, mut parts) = (path.starts_with(b"/"), Vec::<&[u8]>::new());
    for part in path.split_str("/").filter(|part| !matches!(*part, b"" | b".")) {
        match (part, parts.last()) {
            (b"..", Some(last)) if *last != b".." => drop(parts.pop()),
            (b"..", _) if is_absolute => {}
            _ => parts.push(part),
        }
    }
    let start = if is_absolute {
        "/"
    } else if parts.is_empty() {
        "."
    } else {
        ""
    };
    [start.as_bytes(), &parts.join(&b'/')].concat()
}
