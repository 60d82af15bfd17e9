//! Go's syntax for strings and numbers, as `strconv` reads and writes it.

use std::io::Write;

use bstr::{ByteSlice, ByteVec};
use unicode_general_category::{GeneralCategory, get_general_category};

use crate::Str;

const ESCAPES: [(u8, u8); 8] = [
    (b'a', 7),
    (b'b', 8),
    (b'f', 12),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
    (b'v', 11),
    (b'\\', b'\\'),
];

/// Go's `unicode.IsPrint`.
pub fn is_printable(character: char) -> bool {
    use GeneralCategory::*;
    if character.is_ascii() {
        return matches!(character, ' '..='~');
    }
    !character.is_whitespace()
        && !matches!(get_general_category(character), Control | Format | PrivateUse | Unassigned)
}

/// Appends `text` between two `quote`s, as `strconv.Quote` or `QuoteToASCII` does.
pub fn quote(out: &mut Vec<u8>, text: &[u8], quote: u8, only_ascii: bool) {
    out.push(quote);
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && *byte != b'\\' && *byte != quote;
    let (plain, text) = text.split_at(text.iter().take_while(|it| is_plain(it)).count());
    out.extend_from_slice(plain);
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            let code = u32::from(character);
            let is_plain = is_printable(character) && (character.is_ascii() || !only_ascii);
            if code == quote.into() {
                out.extend([b'\\', quote]);
            } else if is_plain && character != '\\' {
                out.push_char(character);
            } else if let Some((letter, _)) = ESCAPES.iter().find(|it| code == it.1.into()) {
                out.extend([b'\\', *letter]);
            } else {
                _ = match code {
                    ..0x80 => write!(out, "\\x{code:02x}"),
                    0x80..0x10000 => write!(out, "\\u{code:04x}"),
                    _ => write!(out, "\\U{code:08x}"),
                };
            }
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(out, "\\x{byte:02x}"));
    }
    out.push(quote);
}

/// The value of a literal in any of Go's three kinds of quotes.
pub(crate) fn unquote(literal: &[u8]) -> Option<Str> {
    let [quote, inside @ .., _] = literal else { return None };
    if *quote == b'`' {
        return Some(inside.replace("\r", "").into());
    } else if inside.find_byte(b'\\').is_none() {
        return Some(inside.into());
    }
    let (mut rest, mut out) = (inside, Vec::new());
    while let Some(at) = rest.find_byte(b'\\') {
        out.extend(&rest[..at]);
        let letter = *rest.get(at + 1)?;
        let (digits, radix) = match letter {
            b'x' => (at + 2..at + 4, 16),
            b'u' => (at + 2..at + 6, 16),
            b'U' => (at + 2..at + 10, 16),
            b'0'..=b'7' => (at + 1..at + 4, 8),
            _ => {
                let escape = ESCAPES.iter().find(|it| it.0 == letter).map(|it| it.1);
                out.push(escape.or((letter == *quote).then_some(letter))?);
                rest = &rest[at + 2..];
                continue;
            }
        };
        let add = |code: u32, digit: &u8| Some(code * radix + char::from(*digit).to_digit(radix)?);
        let code = rest.get(digits.clone())?.iter().try_fold(0, add)?;
        match letter {
            b'u' | b'U' => out.push_char(char::from_u32(code)?),
            _ => out.push(code.try_into().ok()?),
        }
        rest = &rest[digits.end..];
    }
    out.extend(rest);
    Some(out.into())
}

/// Removes underscores, if each is between two digits or after a base's prefix.
fn without_underscores(digits: &str, has_prefix: bool, radix: u32) -> Option<String> {
    let is_digit = |it: char| it.is_digit(radix.max(10));
    let is_between = |(at, _)| {
        (digits[..at].ends_with(is_digit) || (at == 0 && has_prefix))
            && digits[at + 1..].starts_with(is_digit)
    };
    digits.match_indices('_').all(is_between).then(|| digits.replace('_', ""))
}

/// `strconv.ParseInt` with the base of the text's prefix, but without a bound on the result.
pub fn parse_integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    let digits = without_underscores(digits, radix != 10, radix)?;
    let magnitude =
        u64::from_str_radix(&digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Some(if text.starts_with('-') { -i128::from(magnitude) } else { magnitude.into() })
}

/// A number such as `1.8p3`, which came after a `0x`. Its exponent is a power of two.
fn parse_hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let digits = without_underscores(digits, true, 16)?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let all = Some([whole, fraction].concat()).filter(|it| !it.starts_with('+'))?;
    let exponent: i32 = without_underscores(exponent, false, 10)?.parse().ok()?;
    let scale = 2_f64.powi(exponent.checked_sub(4 * fraction.len() as i32)?);
    Some(u128::from_str_radix(&all, 16).ok()? as f64 * scale)
}

/// `strconv.ParseFloat`.
pub fn parse_float(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let number: f64 = match text.strip_prefix(['+', '-']).unwrap_or(text).split_at_checked(2) {
        Some(("0x" | "0X", rest)) => sign * parse_hexadecimal_float(rest)?,
        _ => without_underscores(text, false, 10)?.parse().ok()?,
    };
    // Go refuses a number that is too large, where Rust rounds it to infinity.
    (number.is_finite() || !text.contains(|it: char| it.is_ascii_digit())).then_some(number)
}
