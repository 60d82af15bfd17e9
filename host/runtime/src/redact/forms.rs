//! Secrets that show what they are by their own form, or by the command that they are given to.

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::AhoCorasick;
use base64::{Engine, prelude::BASE64_STANDARD};
use regex::bytes::Regex;

use super::{
    compile,
    names::{is_harmless, is_ordinary, literals},
    patterns::Genre,
};

struct Form {
    /// Text without any of these is not searched, so most runs never compile the pattern.
    signs: &'static [&'static str],
    /// The secret is its group, or else all of it.
    pattern: &'static str,
    /// Rules out what only looks alike.
    is_secret: fn(&str, Genre) -> bool,
}

const fn form(signs: &'static [&'static str], pattern: &'static str) -> Form {
    Form { signs, pattern, is_secret: |_, _| true }
}

const FORMS: [Form; 14] = [
    form(
        &["PRIVATE KEY"],
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
    ),
    // PEM in base64.
    Form {
        is_secret: is_private_pem,
        ..form(&["LS0tLS1CRUdJTi"], "LS0tLS1CRUdJTi[A-Za-z0-9+/=]*")
    },
    // A JSON Web Token.
    form(&["eyJ"], r"eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]*"),
    // A bootstrap token. In a message, `status.observedreplicas` is a field's path.
    Form {
        is_secret: |token, genre| genre == Genre::Data || !is_ordinary(token.as_bytes()),
        ..form(&["."], r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b")
    },
    Form {
        is_secret: |word, _| word.len() >= 20 || !is_ordinary(word.as_bytes()),
        ..form(
            &["bearer", "basic", "authorization"],
            r#"(?:(?i:bearer)|\bBasic|(?i:authorization)\\*["']?[:=] *\\*["']?[A-Za-z]+) +([\w.~+/=-]{8,})"#,
        )
    },
    // A URL's password, a token in the place of its user, and the address of a Go SQL driver.
    form(&["@"], r#"://[^/\s:@"]*:([^/\s"]+)@|://([\w-]{20,})@|\w:([^\s:@/"]+)@(?:tcp|unix)\("#),
    // `user:password` for curl and its like, and not `uid:gid` or a URL.
    Form {
        is_secret: |word, _| !word.starts_with("//") && !word.bytes().all(|c| c.is_ascii_digit()),
        ..form(
            &["-u", "creds", "curl"],
            r#"(?:^|\s)(?:-[a-zA-Z]{0,4}u|-U|--(?:proxy-)?user|--[a-z-]*creds)[ =]+["']?[\w.@$(){}-]*:([^\s"']+)"#,
        )
    },
    form(&["mysql", "mariadb"], r#"\b(?:mysql|mariadb)[^\n|;&]*? -p["']?([^\s"']+)"#),
    form(
        &["sshpass", " login ", "mongo"],
        r#"(?:\bsshpass| login|\bmongo(?:sh|dump|restore)?)(?: [^\n|;&]*?)?? -p +["']?([^\s"']+)"#,
    ),
    form(&["-cli"], r#"\b(?:redis|valkey)-cli[^\n|;&]*? -a +["']?([^\s"']+)"#),
    form(&["identified"], r"(?i:identified (?:with \w+ )?by) +'([^']+)'"),
    // A password's hash, as in `htpasswd` and `shadow`.
    form(&["$2", "$apr1$", "$5$", "$6$"], r"\$(?:2[aby]|apr1|5|6)\$[A-Za-z0-9./$=]{20,}"),
    form(&["hooks.slack.com"], r"hooks\.slack\.com/services/([\w/]{20,})"),
    // Tokens to which their issuers give a prefix, so that scanners find them.
    form(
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

/// Finds the signs, and has the form of each.
static SIGNS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let each = FORMS.iter().enumerate();
    let (signs, forms): (Vec<&str>, _) =
        each.flat_map(|(index, form)| form.signs.iter().map(move |sign| (*sign, index))).unzip();
    (literals(signs), forms)
});
static COMPILED: [OnceLock<Regex>; FORMS.len()] = [const { OnceLock::new() }; FORMS.len()];

/// Certificates begin in the same way, and are public.
fn is_private_pem(encoded: &str, _: Genre) -> bool {
    let decoded = BASE64_STANDARD.decode(encoded).map(String::from_utf8);
    !matches!(decoded, Ok(Ok(pem)) if !pem.contains("PRIVATE KEY"))
}

pub(super) fn find(text: &str, genre: Genre, places: &mut Vec<Range<usize>>) {
    let (signs, forms) = &*SIGNS;
    let mut is_likely = [false; FORMS.len()];
    for sign in signs.find_overlapping_iter(text) {
        is_likely[forms[sign.pattern().as_usize()]] = true;
    }
    for (index, form) in FORMS.iter().enumerate().filter(|(index, _)| is_likely[*index]) {
        let pattern = COMPILED[index].get_or_init(|| compile(form.pattern));
        for found in pattern.captures_iter(text.as_bytes()) {
            let place = found.iter().flatten().last().map(|group| group.range());
            let is_secret = |secret: &str| !is_harmless(secret) && (form.is_secret)(secret, genre);
            places.extend(place.filter(|place| text.get(place.clone()).is_none_or(is_secret)));
        }
    }
}
