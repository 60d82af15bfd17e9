//! Sprig's functions for regular expressions.

use std::rc::Rc;

use bstr::ByteSlice;
use plimsoll_goregex::Regex;
use plimsoll_gotemplate::{
    Args,
    Param::{Int, Text},
    Value, types,
};

use super::{Function, Result, pure, text_length};

pub(super) static ALL: &[Function] = &[
    pure("regexMatch", &[Text, Text], |args| {
        Ok(regex(args).is_ok_and(|regex| regex.is_match(args.text(1))).into())
    }),
    pure("mustRegexMatch", &[Text, Text], |args| Ok(regex(args)?.is_match(args.text(1)).into())),
    pure("regexFind mustRegexFind", &[Text, Text], |args| {
        Ok(args.text(1)[regex(args)?.ranges(args.text(1), 1).pop().unwrap_or_default()].into())
    }),
    pure("regexFindAll mustRegexFindAll", &[Text, Text, Int], |args| {
        let found = regex(args)?.ranges(args.text(1), limit(args));
        Ok(strings(found.into_iter().map(|range| &args.text(1)[range]).collect()))
    }),
    pure("regexReplaceAll mustRegexReplaceAll", &[Text, Text, Text], |args| {
        replace(args, args.text(2).contains(&b'$'))
    }),
    pure("regexReplaceAllLiteral mustRegexReplaceAllLiteral", &[Text, Text, Text], |args| {
        replace(args, false)
    }),
    pure("regexSplit mustRegexSplit", &[Text, Text, Int], split),
    pure("regexQuoteMeta", &[Text], |args| {
        let escape = |byte: &u8| {
            br"\.+*?()|[]{}^$".contains(byte).then_some(b'\\').into_iter().chain([*byte])
        };
        Ok(args.text(0).iter().flat_map(escape).collect::<Vec<_>>().into())
    }),
];

fn regex(args: Args<'_>) -> Result<Rc<Regex>> {
    Regex::cached(&args.text(0).to_str_lossy()).map_err(invalid)
}

fn invalid(reason: &str) -> String {
    format!("the pattern is invalid: {reason}")
}

fn limit(args: Args<'_>) -> usize {
    args.int(2).try_into().unwrap_or(usize::MAX)
}

fn strings(all: Vec<&[u8]>) -> Value {
    Value::list(if all.is_empty() { &types::NIL_STRINGS } else { &types::STRINGS }, all)
}

fn replace(args: Args<'_>, expands: bool) -> Result {
    let (text, mut out, mut copied) = (args.text(1), Vec::new(), 0);
    let regex = match expands {
        true => Regex::with_groups(&args.text(0).to_str_lossy()).map_err(invalid)?.into(),
        false => regex(args)?,
    };
    for groups in regex.groups(text) {
        let Some(whole) = groups[0].clone() else { continue };
        out.extend(&text[copied..whole.start]);
        copied = whole.end;
        let mut rest = args.text(2);
        while let Some((before, after)) = rest.split_once_str("$").filter(|_| expands) {
            out.extend(before);
            let Some((name, after)) = group_name(after) else {
                out.push(b'$');
                rest = after.strip_prefix(b"$").unwrap_or(after);
                continue;
            };
            let number = name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
            let mut indices = number.into_iter().chain(regex.groups_named(name));
            out.extend(
                &text[indices.find_map(|index| groups.get(index)?.clone()).unwrap_or_default()],
            );
            rest = after;
        }
        out.extend(rest);
        text_length(1, out.len())?;
    }
    Ok([&out, &text[copied..]].concat().into())
}

/// Splits `1`, `name` or `{name}` from the start of `text`.
fn group_name(text: &[u8]) -> Option<(&str, &[u8])> {
    let inner = text.strip_prefix(b"{");
    let rest = inner.unwrap_or(text);
    let end = rest.char_indices().find(|(.., it)| !it.is_alphanumeric() && *it != '_');
    let (name, rest) = rest.split_at(end.map_or(rest.len(), |it| it.0));
    let rest = if inner.is_some() { rest.strip_prefix(b"}")? } else { rest };
    Some((name.to_str().ok().filter(|name| !name.is_empty())?, rest))
}

fn split(args: Args<'_>) -> Result {
    let (text, limit, regex) = (args.text(1), limit(args), regex(args)?);
    if limit == 0 {
        return Ok(strings(Vec::new()));
    }
    let (mut parts, mut start, mut last_match) = (Vec::new(), 0, None);
    for found in regex.ranges(text, limit) {
        if parts.len() + 1 == limit {
            break;
        }
        parts.extend((found.end > 0).then(|| &text[start..found.start]));
        (start, last_match) = (found.end, Some(found.start));
    }
    let has_rest = match text.is_empty() {
        true => !args.text(0).is_empty(),
        false => last_match != Some(text.len()),
    };
    parts.extend(has_rest.then(|| &text[start..]));
    Ok(Value::list(&types::STRINGS, parts))
}
