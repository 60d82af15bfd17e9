//! The encodings around user data and its parts.

use std::io::{Read, Write};

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};

use crate::input::MAX_BYTES;

/// Base64 as Go reads it.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// The longest line of base64 that MIME allows.
const MIME_WIDTH: usize = 76;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layer {
    QuotedPrintable,
    Base64,
    Gzip,
}

/// Bytes as they were written, and what they hold.
pub(super) struct Coded {
    written: Vec<u8>,
    /// From the outside in.
    layers: Vec<Layer>,
    pub(super) plain: Vec<u8>,
}

impl Coded {
    /// Like nodeadm, recognizes base64 and then gzip by their looks. At most `room` bytes are
    /// unpacked, and are taken off it. An error is a phrase to follow the data's name.
    pub(super) fn read(
        written: &[u8],
        is_quoted_printable: bool,
        room: &mut usize,
    ) -> Result<Self, String> {
        let (mut plain, mut layers) = (written.to_vec(), Vec::new());
        if is_quoted_printable {
            // The decoder ends every line with CRLF, whatever it found there.
            plain = quoted_printable::decode(&plain, quoted_printable::ParseMode::Robust)
                .map_err(|_| "is not the quoted-printable that its header says")?;
            layers.push(Layer::QuotedPrintable);
        }
        let joined: Vec<_> = plain.iter().copied().filter(|it| !b"\r\n".contains(it)).collect();
        if let Some(decoded) = BASE64.decode(joined).ok().filter(|it| !it.is_empty()) {
            plain = decoded;
            layers.push(Layer::Base64);
        }
        if plain.starts_with(&[0x1f, 0x8b]) {
            let mut unpacked = Vec::new();
            (MultiGzDecoder::new(&plain[..]).take(*room as u64 + 1).read_to_end(&mut unpacked))
                .map_err(|_| "starts as gzip, but cannot be unpacked")?;
            *room = room
                .checked_sub(unpacked.len())
                .ok_or_else(|| format!("unpacks to more than {} MiB", MAX_BYTES >> 20))?;
            plain = unpacked;
            layers.push(Layer::Gzip);
        }
        Ok(Self { written: written.to_vec(), layers, plain })
    }

    pub(super) fn plain(bytes: &[u8]) -> Self {
        Self { written: bytes.to_vec(), layers: Vec::new(), plain: bytes.to_vec() }
    }

    pub(super) fn is_plain(&self) -> bool {
        self.layers.is_empty()
    }

    pub(super) fn is_gzip(&self) -> bool {
        self.layers.contains(&Layer::Gzip)
    }

    /// `plain` in the same encodings. Unchanged data keeps its bytes.
    pub(super) fn write(&self, plain: Vec<u8>) -> Vec<u8> {
        if plain == self.plain {
            return self.written.clone();
        }
        self.layers.iter().rev().fold(plain, |inner, layer| match layer {
            Layer::QuotedPrintable => quoted_printable::encode(inner),
            Layer::Gzip => gzip(&inner),
            Layer::Base64 => {
                let text = self.written.trim_ascii_end();
                let newline = if text.contains(&b'\r') { "\r\n" } else { "\n" };
                let encoded = match text.contains(&b'\n') {
                    true => base64_lines(&inner, newline),
                    false => BASE64.encode(inner).into_bytes(),
                };
                [&encoded, &self.written[text.len()..]].concat()
            }
        })
    }
}

/// The bytes without any base64 or gzip around them.
pub(crate) fn unwrapped(written: &[u8]) -> Vec<u8> {
    let coded = Coded::read(written, false, &mut { MAX_BYTES });
    coded.map_or_else(|_| written.to_vec(), |coded| coded.plain)
}

pub(crate) fn base64_lines(bytes: &[u8], newline: &str) -> Vec<u8> {
    let encoded = BASE64.encode(bytes);
    encoded.as_bytes().chunks(MIME_WIDTH).collect::<Vec<_>>().join(newline.as_bytes())
}

/// Compresses reproducibly: the header has no name, time or operating system.
pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    // Writing to memory cannot fail.
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default()
}
