//! Values that a test plants where secrets go, and then looks for in every output.

use base64::{Engine, engine::general_purpose::STANDARD};

/// A value that matches no pattern for secrets, and is unique to `place`.
pub fn marker(place: &str) -> String {
    format!("Zq7{place}Xv9k")
}

/// A [`marker`] as a Secret stores it.
pub fn stored(place: &str) -> String {
    STANDARD.encode(marker(place))
}

/// Asserts that `output` has no marker: plain, in base64, or as a list of bytes.
#[track_caller]
pub fn assert_unmarked(what: &str, output: &str) {
    let start = &marker("")[..3];
    for form in [start, &STANDARD.encode(start), "90 113 55", "0x5a, 0x71, 0x37"] {
        // Those few letters are in a certificate or a digest by chance, but do not start it.
        let starts_word =
            |at: &usize| !output[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '+');
        let is_escaped = |at: &usize| output[..*at].ends_with("\\n");
        let mut places = output.match_indices(form).map(|(at, _)| at);
        if let Some(at) = places.find(|at| starts_word(at) || is_escaped(at)) {
            let found: String = output[at..].chars().take(40).collect();
            panic!("{what} shows `{found}`:\n{output}");
        }
    }
}
