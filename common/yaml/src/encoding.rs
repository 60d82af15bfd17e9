//! Turns the bytes of a file into text.

use std::borrow::Cow;

use encoding_rs::UTF_8;
use memchr::{memchr, memmem};

use crate::{Error, Location, MAX_INPUT_BYTES};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark, as kubectl does.
///
/// In the result every line break is `\n`, and no line starts with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    check_size(bytes)?;
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    normalize(text, is_malformed.then(|| encoding.name()))
}

/// Like [`decode`], for UTF-8 alone.
pub fn decode_utf8(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    check_size(bytes)?;
    // The lossy conversion is several times slower, even if nothing is lost.
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    let is_malformed = matches!(text, Cow::Owned(_));
    normalize(text, is_malformed.then_some("UTF-8"))
}

fn check_size(bytes: &[u8]) -> Result<(), Error> {
    if bytes.len() > MAX_INPUT_BYTES {
        let message = format!("the input is larger than {} MiB", MAX_INPUT_BYTES >> 20);
        return Err(
            Error::new(message, Location::default()).with_help("split it into several files")
        );
    }
    Ok(())
}

/// `malformed` names the encoding if the bytes were not valid in it.
fn normalize<'t>(mut text: Cow<'t, str>, malformed: Option<&str>) -> Result<Cow<'t, str>, Error> {
    if memchr(0, text.as_bytes()).is_some() {
        return Err(Error::new("the file is binary, not text", Location::START)
            .with_help("if it is text in another encoding, save it as UTF-8"));
    }
    if let Some(encoding) = malformed {
        let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let message = format!("the file is not valid {encoding}");
        return Err(Error::new(message, Location::START.after(valid)).with_help("save it as UTF-8"));
    }
    if memchr(b'\r', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    // Each of several concatenated files can start with its own byte order mark.
    if memmem::find(text.as_bytes(), BYTE_ORDER_MARK.as_bytes()).is_some() {
        let lines = text.split_inclusive('\n');
        text = Cow::Owned(lines.map(|line| line.trim_start_matches(BYTE_ORDER_MARK)).collect());
    }
    Ok(text)
}
