//! What a name, or the look of a value, says about whether the value is secret.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::{GAP, MASK, compile};

/// Keeps a bootstrap token's form, so that a module still accepts it.
const TOKEN_MASK: &str = ".0000000000000000";
const TOKEN_ID_BYTES: usize = 6;

/// Every name that is not [`Name::Innocent`] has one of these in it.
pub(super) static HINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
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
static DOUBTFUL: LazyLock<Regex> = LazyLock::new(|| {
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

/// What the name of a field, a variable or a flag says of its value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Name {
    Innocent,
    /// Such as `auth`, which holds a mode as often as a login.
    Doubtful,
    Secret,
}

impl Name {
    pub(super) fn of(name: &str) -> Self {
        match name.as_bytes() {
            _ if !HINTS.is_match(name) || is_reference(name) => Self::Innocent,
            name if SECRET.is_match(name) => Self::Secret,
            name if DOUBTFUL.is_match(name) => Self::Doubtful,
            _ => Self::Innocent,
        }
    }

    /// Whether `value` is a secret under such a name.
    pub(super) fn covers(self, value: &str) -> bool {
        match self {
            Self::Innocent => false,
            Self::Doubtful => is_random(value) && !is_harmless(value),
            Self::Secret => !is_harmless(value),
        }
    }
}

/// Whether `name` is for where a secret is, rather than for the secret.
pub(super) fn is_reference(name: &str) -> bool {
    REFERENCE.is_match(name.as_bytes())
}

/// Whether `text` could be words of a sentence: it has no digit, and no capital but the first.
pub(super) fn is_ordinary(text: &[u8]) -> bool {
    !text.iter().enumerate().any(|(at, c)| c.is_ascii_digit() || (at > 0 && c.is_ascii_uppercase()))
}

/// Whether `text` looks made up, as a password does, and not like a word, a path or an address.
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

/// Whether `text` says nothing: it is blank, a switch, a variable's name or already masked.
pub(super) fn is_harmless(text: &str) -> bool {
    let within = |open: &str, close: &str, fits: fn(&u8) -> bool| {
        let name = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
        name.is_some_and(|name| name.bytes().all(|c| fits(&c) || c == b'_'))
    };
    matches!(text, "" | "true" | "false" | "null" | MASK)
        || text == GAP.trim_end_matches(']')
        || text == GAP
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

/// What stands for `secret` in data.
pub(super) fn mask_for(secret: &str) -> String {
    match is_bootstrap_token(secret) {
        true => format!("{}{TOKEN_MASK}", &secret[..TOKEN_ID_BYTES]),
        false => MASK.into(),
    }
}
