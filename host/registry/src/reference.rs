//! `oci://HOST/PATH:TAG` and `oci://HOST/PATH@sha256:HEX`.

use std::{fmt, str::FromStr};

const FORM: &str = "write `oci://HOST/PATH:TAG` or `oci://HOST/PATH@sha256:HEX`";
/// The distribution specification's limits.
const MAX_NAME: usize = 255;
const MAX_TAG: usize = 128;

/// The address of a module in a registry. If it has both a tag and a digest, the digest is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// Includes the port, if there is one.
    pub(crate) host: String,
    pub(crate) path: String,
    /// The tag, if one was given.
    pub tag: Option<String>,
    /// The digest of the OCI manifest, if one was given. It differs from the module's own digest.
    pub digest: Option<String>,
}

impl Reference {
    /// The same repository, at `digest`.
    pub fn at(&self, digest: &str) -> Self {
        Self { tag: None, digest: Some(digest.into()), ..self.clone() }
    }

    /// `HOST/PATH`.
    pub(crate) fn repository(&self) -> String {
        format!("{}/{}", self.host, self.path)
    }

    /// The digest or tag to request.
    pub(crate) fn version(&self) -> &str {
        self.digest.as_deref().or(self.tag.as_deref()).unwrap_or("latest")
    }
}

pub(crate) fn is_digest(text: &str) -> bool {
    let is_hex = |hex: &str| hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_hex(hex))
}

/// Whether `text` starts and ends with a letter or digit, and has only those and `inner`.
fn is_word(text: &str, inner: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || inner.contains(c))
}

fn is_host(text: &str) -> bool {
    let with_port = text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let host = with_port.map_or(text, |(host, _)| host);
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        // Docker reads a bare word as the start of a path, and there is no default registry here.
        None => is_word(host, ".-") && (host != text || host.contains('.') || host == "localhost"),
    }
}

impl FromStr for Reference {
    type Err = String;

    /// No error quotes the text, in which someone may have put a password.
    fn from_str(text: &str) -> Result<Self, String> {
        let refuse = |problem: &str| Err(format!("{problem}; {FORM}"));
        let address = text.trim().strip_prefix("oci://");
        let Some((host, rest)) = address.and_then(|it| it.split_once('/')) else {
            return refuse("this is not a reference to a registry");
        };
        if host.contains('@') {
            return refuse("a reference cannot hold credentials");
        }
        if !is_host(host) {
            return refuse("the reference does not start with a registry's host");
        }
        let (name, digest) =
            rest.split_once('@').map_or((rest, None), |(name, digest)| (name, Some(digest)));
        let (path, tag) =
            name.split_once(':').map_or((name, None), |(path, tag)| (path, Some(tag)));
        let is_part = |part: &str| is_word(part, "._-") && !part.contains(char::is_uppercase);
        if path.len() > MAX_NAME || !path.split('/').all(is_part) {
            return refuse(
                "a repository's path has only lowercase letters, digits, `.`, `_`, `-` and `/`",
            );
        }
        let is_tag = |tag: &str| {
            (1..=MAX_TAG).contains(&tag.len())
                && !tag.starts_with(['.', '-'])
                && is_word(&format!("a{tag}a"), "._-")
        };
        if !tag.is_none_or(is_tag) {
            return refuse("a tag has up to 128 letters, digits, `.`, `_` and `-`");
        }
        if !digest.is_none_or(is_digest) {
            return refuse("a digest is `sha256:` and 64 lowercase hexadecimal digits");
        }
        let (host, path) = (host.to_ascii_lowercase(), path.into());
        Ok(Self { host, path, tag: tag.map(String::from), digest: digest.map(String::from) })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oci://{}", self.repository())?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn valid_references_round_trip_and_invalid_ones_are_explained() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let pinned = format!("oci://localhost/a:_1@{digest}");
        for text in ["oci://a.example/b", "oci://[::1]:5000/a/b_c:V1.0-x", &pinned] {
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), text);
        }
        for (text, problem) in [
            ("a.example/b:1", "not a reference"),
            ("oci://team/rules:1", "registry's host"),
            ("oci://me:hunter2@a.example/b", "cannot hold credentials"),
            ("oci://a.example/../b", "repository's path"),
            ("oci://a.example/Rules", "repository's path"),
            ("oci://a.example/b:1.0+build", "a tag has"),
            ("oci://a.example/b:", "a tag has"),
            ("oci://a.example/b@sha256:abc", "a digest is"),
        ] {
            let error = text.parse::<Reference>().unwrap_err();
            assert!(error.contains(problem) && !error.contains("hunter2"), "{text}: {error}");
        }
    }
}
