//! `format`, in the older form that Kubernetes keeps: lists print as CEL literals, and
//! numbers as the `en-US` locale writes them.

use std::fmt::Write;

use super::standard::to_string;
use crate::{Arena, Error, Outcome, Value, Value::*};

/// More digits than a double has.
const MAX_PRECISION: usize = 1100;

type Printed<'a> = Result<String, Error<'a>>;

pub(super) fn format<'a>(arena: &'a Arena, template: &str, arguments: &[Value<'a>]) -> Outcome<'a> {
    let (mut out, mut rest, mut used) = (String::new(), template, 0);
    while let Some((text, clause)) = rest.split_once('%') {
        out.push_str(text);
        if let Some(after) = clause.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let missing = || Error::format(arena, format_args!("index {used} out of range"));
        let argument = *arguments.get(used).ok_or_else(missing)?;
        let (precision, clause) = match clause.strip_prefix('.') {
            Some(clause) => {
                let after = clause.trim_start_matches(|c: char| c.is_ascii_digit());
                let precision = clause[..clause.len() - after.len()]
                    .parse()
                    .ok()
                    .filter(|p| *p <= MAX_PRECISION);
                (
                    precision.ok_or(Error(
                        "could not parse formatting clause: error while parsing precision",
                    ))?,
                    after,
                )
            }
            None => (6, clause),
        };
        let mut characters = clause.chars();
        let verb = characters.next().ok_or(Error("unexpected end of string"))?;
        out.push_str(&convert(arena, verb, precision, argument)?);
        (rest, used) = (characters.as_str(), used + 1);
    }
    Ok(Value::string(arena, &(out + rest)))
}

fn convert<'a>(arena: &'a Arena, verb: char, precision: usize, value: Value<'a>) -> Printed<'a> {
    let integer = match value {
        Int(number) => Some((if number < 0 { "-" } else { "" }, number.unsigned_abs())),
        Uint(number) => Some(("", number)),
        _ => None,
    };
    let hex =
        |bytes: &[u8]| bytes.iter().fold(String::new(), |hex, byte| hex + &format!("{byte:02x}"));
    Ok(match (verb, value, integer) {
        ('s', List(_) | Map(_), _) => literal(arena, value)?,
        ('s', ..) => plain(arena, value)?.into(),
        ('d', _, Some((sign, number))) => format!("{sign}{number}"),
        ('b', _, Some((sign, number))) => format!("{sign}{number:b}"),
        ('b', Bool(value), _) => u8::from(value).to_string(),
        ('o', _, Some((sign, number))) => format!("{sign}{number:o}"),
        ('x', _, Some((sign, number))) => format!("{sign}{number:x}"),
        ('x', Str(text), _) => hex(text.as_bytes()),
        ('x', Bytes(bytes), _) => hex(bytes),
        ('X', ..) => convert(arena, 'x', precision, value)?.to_uppercase(),
        ('f' | 'e', Str("NaN"), _) => "NaN".into(),
        ('f' | 'e', Str("Infinity"), _) => "∞".into(),
        ('f' | 'e', Str("-Infinity"), _) => "-∞".into(),
        ('f' | 'e', Double(number), _) if !number.is_finite() => {
            number.to_string().replace("inf", "∞")
        }
        ('f', Double(number), _) => grouped(&format!("{number:.precision$}")),
        ('e', Double(number), _) => scientific(number, precision),
        ('d' | 'b' | 'o' | 'x' | 'f' | 'e', ..) => {
            let (clause, takes) = match verb {
                'd' => ("decimal clause can only be used on", "integers"),
                'f' => ("fixed-point clause can only be used on", "doubles"),
                'e' => ("scientific clause can only be used on", "doubles"),
                'o' => ("octal clause can only be used on", "integers"),
                'b' => ("only integers and bools can be formatted as", "binary"),
                _ => ("only integers, byte buffers, and strings can be formatted as", "hex"),
            };
            let given = value.type_name();
            return Err(Error::format(
                arena,
                format_args!("error during formatting: {clause} {takes}, was given {given}"),
            ));
        }
        _ => {
            return Err(Error("could not parse formatting clause: unrecognized formatting clause"));
        }
    })
}

fn plain<'a>(arena: &'a Arena, value: Value<'a>) -> Result<&'a str, Error<'a>> {
    let unprintable = Error(
        "error during formatting: string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps",
    );
    to_string(arena, value).ok().and_then(|text| text.as_str()).ok_or(unprintable)
}

fn literal<'a>(arena: &'a Arena, value: Value<'a>) -> Printed<'a> {
    Ok(match value {
        Str(text) => quote(text, true),
        Bytes(_) => format!("b{}", quote(plain(arena, value)?, true)),
        Double(number) if number.is_finite() => format!("{number:.6}"),
        Double(_) => quote(plain(arena, value)?, true),
        Timestamp(..) => format!("timestamp(\"{}\")", plain(arena, value)?),
        Duration(_) => format!("duration(\"{}\")", plain(arena, value)?),
        List(items) => {
            let items: Result<Vec<_>, _> = items.iter().map(|item| literal(arena, *item)).collect();
            format!("[{}]", items?.join(", "))
        }
        Map(map) => {
            let mut entries = Vec::new();
            for (key, value) in map.sorted(arena) {
                entries.push(format!("{}:{}", literal(arena, *key)?, literal(arena, *value)?));
            }
            entries.sort();
            format!("{{{}}}", entries.join(", "))
        }
        _ => plain(arena, value)?.into(),
    })
}

/// `text` in double quotes. Go's `%q` also escapes control characters that have no letter escape.
pub(super) fn quote(text: &str, every_control: bool) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        let _ = match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
            Some(index) => write!(out, "\\{}", &"abfnrtv\\\""[index..=index]),
            None if every_control && c.is_ascii_control() => write!(out, "\\x{:02x}", u32::from(c)),
            None if every_control && c.is_control() => write!(out, "\\u{:04x}", u32::from(c)),
            None => write!(out, "{c}"),
        };
    }
    out + "\""
}

fn grouped(number: &str) -> String {
    let mut out = number.to_owned();
    let first_digit = usize::from(number.starts_with('-'));
    let mut at = number.find('.').unwrap_or(number.len());
    while at > first_digit + 3 {
        at -= 3;
        out.insert(at, ',');
    }
    out
}

/// Here the precision acts as a width, and there are always six decimals.
fn scientific(number: f64, width: usize) -> String {
    let text = format!("{number:.6e}");
    let (digits, power) = text.split_once('e').unwrap_or((&text, "0"));
    let (sign, power) = power.strip_prefix('-').map_or(("", power), |power| ("⁻", power));
    let raise = |digit: u8| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(usize::from(digit - b'0'));
    let power: String = format!("{power:0>2}").bytes().filter_map(raise).collect();
    format!("{:>width$}", format!("{digits}×10{sign}{power}"))
}
