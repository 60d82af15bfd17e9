//! Guesses from a field's name, or from the look of a value, whether the value is secret.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::text::{MASK, MESSAGE_MASK, compile};

/// Keeps a bootstrap token's format, so that a module still accepts it.
const TOKEN_MASK: &str = ".0000000000000000";
const TOKEN_ID_BYTES: usize = 6;

/// Every name that is not [`Sensitivity::Public`] has one of these in it.
pub(super) static KEYWORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    literals([
        "pass",
        "pw",
        "secret",
        "token",
        "cred",
        "key",
        "auth",
        "connection",
        "cookie",
        "sig",
    ])
});
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i:pass(?:word|wd|phrase)s?|(?:require|pg|store|key)pass|masterauth|secret|token|credentials?",
        r"|(?:api|private|secret|access|client|account|encryption|signing|license|master|session",
        r"|shared|auth)[_.-]?keys?|connection[_-]?string|authorization)",
        r"(?i:[_-]?(?:data|base|base64|b64|hash|value|[0-9]+))?$",
        r"|(?:^|[_.-])(?i:pass)$|[_.-](?i:pwd?)$|[a-z]Pass$|[Pp]wd$",
    ))
});
static AMBIGUOUS: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i:passw(?:or)?d|api[_-]?key)|(?:SECRET|TOKEN)_|_KEY$|^PWD$|[a-z]Auth$",
        r"|(?:^|[_.-])(?i:auth|cookie|creds|tokens|sig)$",
    ))
});
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)(?:existing|pull|tls|from)[_-]?secret$|existing.*key$|public[_-]?key$",
        r"|(?:proxy|cgi|sgi|grpc)_pass$",
        r"|(?:name|ref|file|path|dir|url|uri|id|class|type|namespace|version|arn|policy)s?$",
    ))
});

#[expect(clippy::expect_used, reason = "a few constant words are within every limit")]
pub(super) fn literals<'a>(words: impl IntoIterator<Item = &'a str>) -> AhoCorasick {
    AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("a small automaton")
}

/// How likely a field, variable or flag with some name is to hold a secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sensitivity {
    Public,
    /// For a name such as `auth`, which holds a mode as often as a login.
    Ambiguous,
    Secret,
}

impl Sensitivity {
    pub(super) fn of(name: &str) -> Self {
        match name.as_bytes() {
            _ if !KEYWORDS.is_match(name) || is_reference(name) => Self::Public,
            name if SECRET.is_match(name) => Self::Secret,
            name if AMBIGUOUS.is_match(name) => Self::Ambiguous,
            _ => Self::Public,
        }
    }

    /// Whether `value` is a secret under such a name.
    pub(super) fn covers(self, value: &str) -> bool {
        match self {
            Self::Public => false,
            Self::Ambiguous => is_random(value) && !is_placeholder(value),
            Self::Secret => !is_placeholder(value),
        }
    }
}

/// Whether a field called `name` refers to a secret rather than holding one.
pub(super) fn is_reference(name: &str) -> bool {
    REFERENCE.is_match(name.as_bytes())
}

/// Whether `text` could be words of a sentence: it has no digit, and no capital but the first.
pub(super) fn is_plain_words(text: &[u8]) -> bool {
    !text.iter().enumerate().any(|(at, c)| c.is_ascii_digit() || (at > 0 && c.is_ascii_uppercase()))
}

/// Whether `text` looks random, like a password, and not like a word, a path or an address.
pub(super) fn is_random(text: &str) -> bool {
    let capitals = text.bytes().filter(u8::is_ascii_uppercase).count();
    let has = |class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let is_mixed = has(u8::is_ascii_lowercase) && 4 * capitals > text.len();
    text.len() >= 8
        && (is_mixed || (has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)))
        && !has(u8::is_ascii_whitespace)
        && !text.starts_with('/')
        && !text.contains("://")
}

/// Whether `text` is empty, a boolean, null, a variable reference or already masked.
pub(super) fn is_placeholder(text: &str) -> bool {
    let within = |open: &str, close: &str, fits: fn(&u8) -> bool| {
        let name = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
        name.is_some_and(|name| name.bytes().all(|c| fits(&c) || c == b'_'))
    };
    matches!(text, "" | "true" | "false" | "null" | MASK)
        || text == MESSAGE_MASK.trim_end_matches(']')
        || text == MESSAGE_MASK
        || (is_bootstrap_token(text) && text.ends_with(TOKEN_MASK))
        || within("$(", ")", u8::is_ascii_alphanumeric)
        || within("${", "}", u8::is_ascii_alphanumeric)
        || within("$", "", u8::is_ascii_uppercase)
}

fn is_bootstrap_token(text: &str) -> bool {
    let fits = |(at, c): (usize, u8)| match at {
        TOKEN_ID_BYTES => c == b'.',
        _ => c.is_ascii_lowercase() || c.is_ascii_digit(),
    };
    text.len() == TOKEN_ID_BYTES + TOKEN_MASK.len() && text.bytes().enumerate().all(fits)
}

/// The replacement for `secret` in data.
pub(super) fn mask_for(secret: &str) -> String {
    match is_bootstrap_token(secret) {
        true => format!("{}{TOKEN_MASK}", &secret[..TOKEN_ID_BYTES]),
        false => MASK.into(),
    }
}
