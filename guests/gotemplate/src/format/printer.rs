//! Prints one value for one verb.

use std::{io::Write, sync::LazyLock};

use bstr::{ByteSlice, ByteVec};

use super::number;
use crate::{MAX_TEXT_BYTES, Stringer, Value, literal};

type Result = std::result::Result<(), String>;

/// What stands between a `%` and its verb.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Flags {
    pub(super) plus: bool,
    pub(super) minus: bool,
    pub(super) sharp: bool,
    pub(super) space: bool,
    pub(super) zero: bool,
    pub(super) width: Option<usize>,
    pub(super) precision: Option<usize>,
    /// `%+v`, which names a struct's fields.
    names_fields: bool,
    /// `%#v`, which prints Go's syntax.
    as_source: bool,
}

impl Flags {
    pub(super) fn named(&mut self, flag: u8) -> Option<&mut bool> {
        match flag {
            b'+' => Some(&mut self.plus),
            b'-' => Some(&mut self.minus),
            b'#' => Some(&mut self.sharp),
            b' ' => Some(&mut self.space),
            b'0' => Some(&mut self.zero),
            _ => None,
        }
    }

    pub(super) fn for_verb(mut self, verb: char) -> Self {
        self.zero &= !self.minus;
        if matches!(verb, 'v' | 'w') {
            self.names_fields = std::mem::take(&mut self.plus);
            self.as_source = std::mem::take(&mut self.sharp);
        }
        self
    }
}

#[derive(Default)]
pub(super) struct Printer {
    pub(super) out: Vec<u8>,
    pub(super) flags: Flags,
    /// Whether a wrong verb is being reported, for which no `String` method is called.
    is_reporting: bool,
}

/// Appends the number of each byte, with spaces between.
fn decimal_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    // Each number and its space, padded to a size that is copied at once, and its true length.
    static NUMBERS: LazyLock<[([u8; 4], usize); 256]> = LazyLock::new(|| {
        std::array::from_fn(|number| {
            let text = format!("{number} ").into_bytes();
            (std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)), text.len())
        })
    });
    let (numbers, start, mut end) = (&*NUMBERS, out.len(), out.len());
    out.resize(start + 4 * bytes.len(), 0);
    for byte in bytes {
        let (digits, length) = &numbers[usize::from(*byte)];
        out[end..end + 4].copy_from_slice(digits);
        end += length;
    }
    out.truncate(start.max(end.saturating_sub(1)));
}

impl Printer {
    pub(super) fn value(&mut self, value: &Value, verb: char, depth: usize) -> Result {
        if self.out.len() > MAX_TEXT_BYTES {
            return Err(format!("the text is longer than {} MiB", MAX_TEXT_BYTES >> 20));
        }
        let (ty, flags) = (value.ty(), self.flags);
        let takes_text = matches!(verb, 'v' | 's' | 'q' | 'x' | 'X') && !flags.as_source;
        match (value, verb, ty.stringer) {
            (Value::Nil | Value::Untyped, ..) if depth > 0 => {
                self.out.push_str(if flags.as_source { "interface {}(nil)" } else { "<nil>" });
            }
            (Value::Nil | Value::Untyped, 'v' | 'T', _) => self.pad(b"<nil>", flags.zero),
            (_, 'T', _) => self.text(ty.name.as_bytes(), 's'),
            (_, 'w' | 'p', _) => return self.wrong_verb(value, verb),
            (_, _, Stringer::Value(string)) if takes_text && !self.is_reporting => {
                self.text(string(value).as_bytes(), verb);
            }
            (Value::Str(text), 'v', _) if flags.as_source => self.text(text, 'q'),
            (Value::Str(text), 'v' | 's' | 'q' | 'x' | 'X', _)
            | (Value::Bytes(text), 's' | 'q' | 'x' | 'X', _) => self.text(text, verb),
            (Value::Bool(value), 'v' | 't', _) => {
                self.pad(value.to_string().as_bytes(), flags.zero)
            }
            (Value::Int(code, _), 'c' | 'q' | 'U', _) => self.character(*code, verb),
            (Value::Int(value, _), 'v', _) if flags.as_source && ty.kind.starts_with('u') => {
                self.pad(
                    number::integer(*value, 'x', Flags { sharp: true, ..flags }).as_bytes(),
                    false,
                );
            }
            (Value::Int(value, _), 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X', _) => {
                self.pad(number::integer(*value, verb, flags).as_bytes(), false);
            }
            (Value::Float(value), 'v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'b' | 'x' | 'X', _) => {
                self.pad(number::float(*value, verb, flags).as_bytes(), false);
            }
            (Value::List(_) | Value::Bytes(_) | Value::Map(_) | Value::Struct(_), ..) => {
                return self.collection(value, verb, depth);
            }
            _ => return self.wrong_verb(value, verb),
        }
        Ok(())
    }

    fn collection(&mut self, value: &Value, verb: char, depth: usize) -> Result {
        let (ty, as_source, depth) = (value.ty(), self.flags.as_source, Value::descend(depth)?);
        self.out.push_str(if ty.kind == "ptr" { "&" } else { "" });
        let (open, between, close) = match value {
            _ if as_source => ("{", ", ", "}"),
            Value::Map(_) => ("map[", " ", "]"),
            Value::Struct(_) => ("{", " ", "}"),
            _ => ("[", " ", "]"),
        };
        self.out.push_str(if as_source { ty.name.trim_start_matches('*') } else { "" });
        if as_source && ty.is_nil {
            self.out.push_str("(nil)");
            return Ok(());
        }
        self.out.push_str(open);
        let mut separators = [""].into_iter().chain(std::iter::repeat(between));
        let mut separate = |out: &mut Vec<u8>| out.push_str(separators.next().unwrap_or_default());
        match value {
            Value::Map(map) => {
                for (key, value) in map.entries().iter() {
                    separate(&mut self.out);
                    self.value(&key.clone().into(), verb, depth)?;
                    self.out.push(b':');
                    self.value(value, verb, depth)?;
                }
            }
            Value::Struct(inner) => {
                for (name, value) in &inner.fields {
                    separate(&mut self.out);
                    if self.flags.names_fields || as_source {
                        _ = write!(self.out, "{name}:");
                    }
                    self.value(value, verb, depth)?;
                }
            }
            // A chart that prints its whole context by mistake prints megabytes of files this way.
            Value::Bytes(bytes) if verb == 'v' && self.flags == Flags::default() => {
                decimal_bytes(&mut self.out, bytes);
            }
            _ => {
                for item in value.items().unwrap_or_default().iter() {
                    separate(&mut self.out);
                    self.value(item, verb, depth)?;
                }
            }
        }
        self.out.push_str(close);
        Ok(())
    }

    fn wrong_verb(&mut self, value: &Value, verb: char) -> Result {
        _ = write!(self.out, "%!{verb}(");
        self.is_reporting = true;
        self.with_type(value)?;
        self.is_reporting = false;
        self.out.push(b')');
        Ok(())
    }

    /// Prints `int=1`.
    pub(super) fn with_type(&mut self, value: &Value) -> Result {
        self.out.push_str(value.ty().name);
        if value.is_nil() {
            return Ok(());
        }
        self.out.push(b'=');
        self.value(value, 'v', 0)
    }

    fn pad(&mut self, text: &[u8], with_zeros: bool) {
        let Some(width) = self.flags.width else { return self.out.extend_from_slice(text) };
        let missing = width.saturating_sub(text.chars().count());
        let padding = std::iter::repeat_n(if with_zeros { b'0' } else { b' ' }, missing);
        let (before, after) = if self.flags.minus { (0, missing) } else { (missing, 0) };
        self.out.extend(padding.clone().take(before));
        self.out.extend_from_slice(text);
        self.out.extend(padding.take(after));
    }

    fn text(&mut self, text: &[u8], verb: char) {
        let Flags { precision, sharp, space, plus, zero, .. } = self.flags;
        let end = precision.and_then(|count| text.char_indices().nth(count));
        let (short, mut out) = (&text[..end.map_or(text.len(), |it| it.0)], Vec::new());
        let is_raw = |it: char| it == '\t' || !(it.is_ascii_control() || "`\u{feff}".contains(it));
        match verb {
            'q' if sharp && short.to_str().is_ok_and(|it| it.chars().all(is_raw)) => {
                out = [b"`", short, b"`"].concat();
            }
            'q' => literal::quote(&mut out, short, b'"', plus),
            'x' | 'X' => {
                for (index, byte) in text.iter().take(precision.unwrap_or(usize::MAX)).enumerate() {
                    out.push_str(if space && index > 0 { " " } else { "" });
                    out.push_str(if sharp && (space || index == 0) { "0x" } else { "" });
                    _ = write!(out, "{byte:02x}");
                }
                if verb == 'X' {
                    out.make_ascii_uppercase();
                }
            }
            _ => return self.pad(short, zero),
        }
        self.pad(&out, zero);
    }

    fn character(&mut self, code: i64, verb: char) {
        let character = u32::try_from(code).ok().and_then(char::from_u32);
        let text = character.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        let mut out = Vec::new();
        match verb {
            'c' => out = text.into(),
            'q' => literal::quote(&mut out, text.as_bytes(), b'\'', self.flags.plus),
            _ => {
                _ = write!(out, "U+{code:00$X}", self.flags.precision.unwrap_or(0).clamp(4, 100));
                if self.flags.sharp && character.is_some_and(literal::is_printable) {
                    _ = write!(out, " '{text}'");
                }
            }
        }
        self.pad(&out, self.flags.zero && verb != 'U');
    }
}
