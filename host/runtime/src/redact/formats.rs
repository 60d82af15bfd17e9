//! Finds secrets by their own format, or by the command that they are passed to.

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::AhoCorasick;
use base64::{Engine, prelude::BASE64_STANDARD};
use regex::bytes::Regex;

use super::{
    names::{is_placeholder, is_plain_words, literals},
    text::{TextKind, compile},
};

struct Format {
    /// Text without any of these is skipped, so most runs never compile the pattern.
    markers: &'static [&'static str],
    /// The secret is the last capture group that matched, or else the whole match.
    pattern: &'static str,
    /// Rejects false positives.
    is_secret: fn(&str, TextKind) -> bool,
}

const fn format(markers: &'static [&'static str], pattern: &'static str) -> Format {
    Format { markers, pattern, is_secret: |_, _| true }
}

const FORMATS: [Format; 14] = [
    format(
        &["PRIVATE KEY"],
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
    ),
    // PEM in base64.
    Format {
        is_secret: is_private_pem,
        ..format(&["LS0tLS1CRUdJTi"], "LS0tLS1CRUdJTi[A-Za-z0-9+/=]*")
    },
    // A JSON Web Token.
    format(&["eyJ"], r"eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]*"),
    // A bootstrap token. In a message, `status.observedreplicas` is a field's path.
    Format {
        is_secret: |token, text_kind| {
            text_kind == TextKind::Data || !is_plain_words(token.as_bytes())
        },
        ..format(&["."], r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b")
    },
    Format {
        is_secret: |word, _| word.len() >= 20 || !is_plain_words(word.as_bytes()),
        ..format(
            &["bearer", "basic", "authorization"],
            r#"(?:(?i:bearer)|\bBasic|(?i:authorization)\\*["']?[:=] *\\*["']?[A-Za-z]+) +([\w.~+/=-]{8,})"#,
        )
    },
    // A URL's password, a token in the place of its user, and the address of a Go SQL driver.
    format(&["@"], r#"://[^/\s:@"]*:([^/\s"]+)@|://([\w-]{20,})@|\w:([^\s:@/"]+)@(?:tcp|unix)\("#),
    // `user:password` for curl and its like, and not `uid:gid` or a URL.
    Format {
        is_secret: |word, _| !word.starts_with("//") && !word.bytes().all(|c| c.is_ascii_digit()),
        ..format(
            &["-u", "creds", "curl"],
            r#"(?:^|\s)(?:-[a-zA-Z]{0,4}u|-U|--(?:proxy-)?user|--[a-z-]*creds)[ =]+["']?[\w.@$(){}-]*:([^\s"']+)"#,
        )
    },
    format(&["mysql", "mariadb"], r#"\b(?:mysql|mariadb)[^\n|;&]*? -p["']?([^\s"']+)"#),
    format(
        &["sshpass", " login ", "mongo"],
        r#"(?:\bsshpass| login|\bmongo(?:sh|dump|restore)?)(?: [^\n|;&]*?)?? -p +["']?([^\s"']+)"#,
    ),
    format(&["-cli"], r#"\b(?:redis|valkey)-cli[^\n|;&]*? -a +["']?([^\s"']+)"#),
    format(&["identified"], r"(?i:identified (?:with \w+ )?by) +'([^']+)'"),
    // A password's hash, as in `htpasswd` and `shadow`.
    format(&["$2", "$apr1$", "$5$", "$6$"], r"\$(?:2[aby]|apr1|5|6)\$[A-Za-z0-9./$=]{20,}"),
    format(&["hooks.slack.com"], r"hooks\.slack\.com/services/([\w/]{20,})"),
    // Tokens to which their issuers give a prefix, so that scanners find them.
    format(
        &[
            "ghp_",
            "gho_",
            "ghs_",
            "ghu_",
            "github_pat_",
            "glpat-",
            "xox",
            "k_live_",
            "AIza",
            "hvs.",
            "AGE-SECRET-KEY-",
            "npm_",
            "dckr_pat_",
        ],
        concat!(
            r"\b(?:gh[posu]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_|AIza|hvs\.|AGE-SECRET-KEY-",
            r"|dckr_pat_)[\w-]{20,}|\bnpm_[A-Za-z0-9]{36}",
        ),
    ),
];

/// A matcher for all markers, and for each marker the index of its format.
static MARKERS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let each = FORMATS.iter().enumerate();
    let (markers, formats): (Vec<&str>, _) = each
        .flat_map(|(index, format)| format.markers.iter().map(move |marker| (*marker, index)))
        .unzip();
    (literals(markers), formats)
});
static COMPILED: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];

/// Whether base64 PEM holds a private key. Certificates start the same way, and are public.
fn is_private_pem(encoded: &str, _: TextKind) -> bool {
    let decoded = BASE64_STANDARD.decode(encoded).map(String::from_utf8);
    !matches!(decoded, Ok(Ok(pem)) if !pem.contains("PRIVATE KEY"))
}

pub(super) fn find(text: &str, text_kind: TextKind, ranges: &mut Vec<Range<usize>>) {
    let (markers, formats) = &*MARKERS;
    let mut is_likely = [false; FORMATS.len()];
    for marker in markers.find_overlapping_iter(text) {
        is_likely[formats[marker.pattern().as_usize()]] = true;
    }
    for (index, format) in FORMATS.iter().enumerate().filter(|(index, _)| is_likely[*index]) {
        let pattern = COMPILED[index].get_or_init(|| compile(format.pattern));
        for found in pattern.captures_iter(text.as_bytes()) {
            let range = found.iter().flatten().last().map(|group| group.range());
            let is_secret =
                |secret: &str| !is_placeholder(secret) && (format.is_secret)(secret, text_kind);
            ranges.extend(range.filter(|range| text.get(range.clone()).is_none_or(is_secret)));
        }
    }
}
