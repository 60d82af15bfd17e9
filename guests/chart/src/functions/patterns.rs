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
        true => Regex::cached_with_groups(&args.text(0).to_str_lossy()).map_err(invalid)?,
        false => regex(args)?,
    };
    for groups in regex.groups(text) {
        let Some(whole) = groups[0].clone() else { continue };
        out.extend(&text[copied..whole.start]);
        copied = whole.end;
        match expands {
            true => regex.expand(args.text(2), text, &groups, &mut out),
            false => out.extend(args.text(2)),
        }
        text_length(1, out.len())?;
    }
    Ok([&out, &text[copied..]].concat().into())
}

fn split(args: Args<'_>) -> Result {
    let parts = regex(args)?.split(args.text(1), limit(args));
    // Go returns nil only when no part is asked for.
    Ok(Value::list(if limit(args) == 0 { &types::NIL_STRINGS } else { &types::STRINGS }, parts))
}
