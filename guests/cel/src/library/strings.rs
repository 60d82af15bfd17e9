//! Strings, whose positions count characters, and searches in them.

use super::{count, print, printf};
use plimsoll_goregex::Regex;

use crate::{Arena, Error, Outcome, Value, Value::*, value::bytes_equal};

overloads! { arena;
    method "contains"(Str(text), Str(part)) => Ok(Bool(text.contains(part)));
    method "startsWith"(Str(text), Str(part)) =>
        Ok(Bool(bytes_equal(&text.as_bytes()[..part.len().min(text.len())], part.as_bytes())));
    method "endsWith"(Str(text), Str(part)) =>
        Ok(Bool(bytes_equal(&text.as_bytes()[text.len().saturating_sub(part.len())..], part.as_bytes())));
    method "charAt"(Str(text), Int(index)) => {
        let rest = &text[offset(arena, text, index)?..];
        Ok(Str(&rest[..rest.chars().next().map_or(0, char::len_utf8)]))
    };
    method "indexOf"(Str(text), Str(part)) => index_of(arena, text, part, 0, false);
    method "indexOf"(Str(text), Str(part), Int(from)) => index_of(arena, text, part, from, false);
    method "lastIndexOf"(Str(text), Str(part)) => position(text, text.rfind(part));
    method "lastIndexOf"(Str(text), Str(part), Int(from)) => index_of(arena, text, part, from, true);
    method "lowerAscii"(Str(text)) => Ok(changed(arena, text, str::make_ascii_lowercase));
    method "upperAscii"(Str(text)) => Ok(changed(arena, text, str::make_ascii_uppercase));
    method "replace"(Str(text), Str(old), Str(new)) => Ok(Value::string(arena, &text.replace(old, new)));
    method "replace"(Str(text), Str(old), Str(new), Int(max_count)) =>
        Ok(Value::string(arena, &text.replacen(old, new, limit(max_count))));
    method "split"(Str(text), Str(separator)) => Ok(split(arena, text, separator, usize::MAX));
    method "split"(Str(text), Str(separator), Int(max_count)) => Ok(split(arena, text, separator, limit(max_count)));
    method "substring"(Str(text), Int(start)) => Ok(Str(&text[offset(arena, text, start)?..]));
    method "substring"(Str(text), Int(start), Int(end)) => {
        if start > end {
            return Err(Error::format(arena, format_args!("invalid substring range. start: {start}, end: {end}")));
        }
        Ok(Str(&text[offset(arena, text, start)?..offset(arena, text, end)?]))
    };
    method "trim"(Str(text)) => Ok(Str(text.trim()));
    method "join"(List(items)) => join(arena, items, "");
    method "join"(List(items), Str(separator)) => join(arena, items, separator);
    method "format"(Str(template), List(arguments)) => printf::format(arena, template, arguments);
    function "strings.quote"(Str(text)) => Ok(print(arena, printf::quote(text, false)));

    // These overloads run only for a pattern that is computed at run time.
    function "matches"(Str(text), Str(pattern)) => Search::Matches.compile_and_run(arena, pattern, text, -1);
    method "matches"(Str(text), Str(pattern)) => Search::Matches.compile_and_run(arena, pattern, text, -1);
    method "find"(Str(text), Str(pattern)) => Search::Find.compile_and_run(arena, pattern, text, -1);
    method "findAll"(Str(text), Str(pattern)) => Search::FindAll.compile_and_run(arena, pattern, text, -1);
    method "findAll"(Str(text), Str(pattern), Int(max_count)) => Search::FindAll.compile_and_run(arena, pattern, text, max_count);
}

/// A function whose second argument is a regular expression.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Search {
    Matches,
    Find,
    FindAll,
}

impl Search {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "matches" => Some(Self::Matches),
            "find" => Some(Self::Find),
            "findAll" => Some(Self::FindAll),
            _ => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Matches => "matches",
            Self::Find => "find",
            Self::FindAll => "findAll",
        }
    }

    pub(crate) fn run<'a>(
        self,
        arena: &'a Arena,
        regex: &Regex,
        text: &'a str,
        max_count: i64,
    ) -> Value<'a> {
        match self {
            Self::Matches => Bool(regex.is_match(text)),
            Self::Find => Str(regex.find(text, 1).pop().unwrap_or_default()),
            Self::FindAll => {
                Value::list(arena, regex.find(text, limit(max_count)).into_iter().map(Str))
            }
        }
    }

    fn compile_and_run<'a>(
        self,
        arena: &'a Arena,
        pattern: &str,
        text: &'a str,
        max_count: i64,
    ) -> Outcome<'a> {
        match Regex::cached(pattern) {
            Ok(regex) => Ok(self.run(arena, &regex, text, max_count)),
            Err(reason) => {
                Err(Error::format(arena, format_args!("error parsing regexp: {reason}")))
            }
        }
    }
}

/// A negative limit means no limit.
fn limit(max_count: i64) -> usize {
    usize::try_from(max_count).unwrap_or(usize::MAX)
}

/// The byte at which character `index` starts, or the length for the index after the last.
fn offset<'a>(arena: &'a Arena, text: &str, index: i64) -> Result<usize, Error<'a>> {
    let mut starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let found = usize::try_from(index).ok().and_then(|index| starts.nth(index));
    found.ok_or_else(|| Error::format(arena, format_args!("index out of range: {index}")))
}

fn position<'a>(text: &str, found: Option<usize>) -> Outcome<'a> {
    found.map_or(Ok(Int(-1)), |at| count(text[..at].chars().count()))
}

fn index_of<'a>(
    arena: &'a Arena,
    text: &str,
    part: &str,
    from: i64,
    backwards: bool,
) -> Outcome<'a> {
    if part.is_empty() {
        return Ok(Int(from));
    }
    match offset(arena, text, from) {
        Err(error) if from < 0 => Err(error),
        Ok(at) if at < text.len() && backwards => {
            position(text, text[..text.floor_char_boundary(at + part.len())].rfind(part))
        }
        Ok(at) => position(text, text[at..].find(part).map(|found| at + found)),
        Err(_) => Ok(Int(-1)),
    }
}

fn changed<'a>(arena: &'a Arena, text: &str, change: fn(&mut str)) -> Value<'a> {
    let copy = arena.alloc_str(text);
    change(copy);
    Str(copy)
}

fn split<'a>(arena: &'a Arena, text: &'a str, separator: &str, max_count: usize) -> Value<'a> {
    match *separator.as_bytes() {
        [] => {
            let end =
                |index: usize, next: usize| if index + 1 == max_count { text.len() } else { next };
            let characters = text.char_indices().take(max_count).enumerate();
            Value::list(
                arena,
                characters.map(|(index, (at, c))| Str(&text[at..end(index, at + c.len_utf8())])),
            )
        }
        // Splitting at a character avoids the setup cost of a substring search.
        [byte] => Value::list(arena, text.splitn(max_count, char::from(byte)).map(Str)),
        _ => Value::list(arena, text.splitn(max_count, separator).map(Str)),
    }
}

fn join<'a>(arena: &'a Arena, items: &[Value<'a>], separator: &str) -> Outcome<'a> {
    let mut joined = bumpalo::collections::String::new_in(arena);
    for (index, item) in items.iter().enumerate() {
        joined.push_str(if index == 0 { "" } else { separator });
        joined.push_str(item.as_str().ok_or(Error("no such overload: join(list)"))?);
    }
    Ok(Str(joined.into_bump_str()))
}
