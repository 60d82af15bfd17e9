//! As much of DER as certificates and timestamps need.

pub(super) const INTEGER: u8 = 0x02;
pub(super) const OCTETS: u8 = 0x04;
pub(super) const UTF8: u8 = 0x0c;
pub(super) const TIME: u8 = 0x18;
pub(super) const SEQUENCE: u8 = 0x30;
pub(super) const SET: u8 = 0x31;
/// `[0]`.
pub(super) const FIRST: u8 = 0xa0;

pub(super) fn encode(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let header = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, low] if low < 0x80 => vec![tag, low],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [header, content].concat()
}

/// An object identifier, from its encoding in hexadecimal.
pub(super) fn oid(encoded: &str) -> Vec<u8> {
    encode(0x06, &[&hex::decode(encoded).unwrap()])
}

/// The lengths of the header and of the content of the value that `bytes` start with.
fn lengths(bytes: &[u8]) -> (usize, usize) {
    match bytes[1] {
        0x81 => (3, bytes[2].into()),
        0x82 => (4, u16::from_be_bytes([bytes[2], bytes[3]]).into()),
        short => (2, short.into()),
    }
}

/// The item of `sequence` at `index`, with its header.
pub(super) fn item(sequence: &[u8], index: usize) -> &[u8] {
    let size = |bytes| {
        let (header, content) = lengths(bytes);
        header + content
    };
    let first = &sequence[lengths(sequence).0..];
    let rest = (0..index).fold(first, |rest, _| &rest[size(rest)..]);
    &rest[..size(rest)]
}
