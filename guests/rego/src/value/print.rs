//! A value as it is written in Rego, which makes the messages that users compare.

use std::fmt::{Display, Formatter, Result};

use plimsoll_gotemplate::format::printf;

use crate::Value;

impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (open, close) = match *self {
            Self::Null => return f.write_str("null"),
            Self::Bool(flag) => return flag.fmt(f),
            Self::Int(number) => return number.fmt(f),
            Self::Big(number) => return number.fmt(f),
            Self::Float(number) => return number.fmt(f),
            Self::Str(text) => return quote(text, f),
            Self::Set([]) => return f.write_str("set()"),
            Self::Array(_) => ("[", "]"),
            Self::Object(_) | Self::Set(_) => ("{", "}"),
        };
        f.write_str(open)?;
        for (index, (key, value)) in self.elements().enumerate() {
            if index > 0 {
                f.write_str(", ")?;
            }
            if let Self::Object(_) = self {
                key.fmt(f)?;
                f.write_str(": ")?;
            }
            value.fmt(f)?;
        }
        f.write_str(close)
    }
}

fn quote(text: &str, f: &mut Formatter<'_>) -> Result {
    if text.bytes().all(|it| matches!(it, b' '..=b'~') && it != b'"' && it != b'\\') {
        return ["\"", text, "\""].into_iter().try_for_each(|part| f.write_str(part));
    }
    f.write_str(&String::from_utf8_lossy(&printf(b"%q", &[text.into()]).unwrap_or_default()))
}
