//! DER, one element at a time.
//!
//! Typed X.509 decoders sort sets and refuse what Go accepts, and rules must see exactly
//! what the signer will. Like Go, this ignores whatever follows a sequence's known fields.

use der::{Decode, Length, Reader, SliceReader};

pub(super) const BOOLEAN: u8 = 0x01;
pub(super) const INTEGER: u8 = 0x02;
pub(super) const BIT_STRING: u8 = 0x03;
pub(super) const OCTET_STRING: u8 = 0x04;
pub(super) const OID: u8 = 0x06;
pub(super) const SEQUENCE: u8 = 0x30;
pub(super) const SET: u8 = 0x31;
/// `[0]`, constructed.
pub(super) const CONTEXT: u8 = 0xa0;
/// An encoded NULL, with its tag and length.
pub(super) const NULL: &[u8] = &[0x05, 0x00];

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub(super) tag: u8,
    pub(super) content: &'a [u8],
    /// The element with its tag and length.
    pub(super) whole: &'a [u8],
}

/// The elements that are still to be read.
#[derive(Clone, Copy)]
pub(super) struct Elements<'a>(pub(super) &'a [u8]);

/// An AlgorithmIdentifier.
pub(super) struct Algorithm<'a> {
    pub(super) oid: String,
    /// The encoded parameters with their tag and length, or empty if there are none.
    pub(super) parameters: &'a [u8],
}

impl<'a> Elements<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn any(&mut self) -> Option<Element<'a>> {
        // No tag of a request needs the long form.
        let (&tag, rest) = self.0.split_first().filter(|(tag, _)| *tag & 0x1f != 0x1f)?;
        let mut reader = SliceReader::new(rest).ok()?;
        let length = Length::decode(&mut reader).ok()?;
        let content = reader.read_slice(length).ok()?;
        let (whole, rest) =
            self.0.split_at_checked(1 + usize::try_from(reader.position()).ok()?)?;
        self.0 = rest;
        Some(Element { tag, content, whole })
    }

    /// The content of the next element. If that has another tag, it stays unread.
    pub(super) fn take(&mut self, tag: u8) -> Option<&'a [u8]> {
        (self.0.first() == Some(&tag)).then(|| Some(self.any()?.content))?
    }

    pub(super) fn enter(&mut self, tag: u8) -> Option<Self> {
        self.take(tag).map(Self)
    }

    /// The big-endian bytes of an integer that is not negative.
    pub(super) fn unsigned(&mut self) -> Option<&'a [u8]> {
        match self.take(INTEGER)? {
            [0, rest @ ..] if rest.first().is_none_or(|byte| *byte >= 0x80) => Some(rest),
            digits @ [0x01..0x80, ..] => Some(digits),
            _ => None,
        }
    }

    /// A bit string of whole bytes.
    pub(super) fn bits(&mut self) -> Option<&'a [u8]> {
        self.take(BIT_STRING)?.strip_prefix(&[0])
    }

    /// An object identifier, with dots.
    pub(super) fn oid(&mut self) -> Option<String> {
        let mut arcs = Vec::new();
        for digits in self.take(OID)?.split_inclusive(|byte| *byte < 0x80) {
            if digits.len() > 5 || digits.first() == Some(&0x80) || digits.last()? >= &0x80 {
                return None;
            }
            let arc = digits.iter().fold(0, |arc, byte| arc << 7 | i64::from(byte & 0x7f));
            let arc = i32::try_from(arc).ok()?;
            if arcs.is_empty() {
                let root = (arc / 40).min(2);
                arcs.extend([root, arc - 40 * root]);
            } else {
                arcs.push(arc);
            }
        }
        let arcs: Vec<_> = arcs.iter().map(i32::to_string).collect();
        (!arcs.is_empty()).then(|| arcs.join("."))
    }

    pub(super) fn algorithm(&mut self) -> Option<Algorithm<'a>> {
        let mut fields = self.enter(SEQUENCE)?;
        let oid = fields.oid()?;
        let parameters = if fields.is_empty() { &[] } else { fields.any()?.whole };
        Some(Algorithm { oid, parameters })
    }
}

impl Element<'_> {
    /// The element as text: `Some(None)` if it is not a string, and `None` if it is malformed.
    pub(super) fn text(&self) -> Option<Option<String>> {
        let bytes = self.content;
        let latin1 = || bytes.iter().map(|byte| char::from(*byte)).collect();
        let only = |allowed: fn(&u8) -> bool| bytes.iter().all(allowed).then(latin1);
        let text = match self.tag {
            0x0c => String::from_utf8(bytes.into()).ok(),
            0x12 => only(|byte| byte.is_ascii_digit() || *byte == b' '),
            0x13 => only(|byte| byte.is_ascii_alphanumeric() || b" '()+,-./:=?*&".contains(byte)),
            0x14 => Some(latin1()),
            0x16 => only(u8::is_ascii),
            0x1e => {
                let (units, []) = bytes.as_chunks() else { return None };
                let units = units.strip_suffix(&[[0, 0]]).unwrap_or(units);
                units.iter().map(|unit| char::from_u32(u16::from_be_bytes(*unit).into())).collect()
            }
            _ => return Some(None),
        };
        text.map(Some)
    }
}
