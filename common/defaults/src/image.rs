//! The pull policy that an image's name implies.

const MAX_PATH: usize = 255;

/// `Always` for the tag `latest`, which is also that of a name with neither tag nor digest.
/// A name that does not parse, such as one with a placeholder in it, has no tag at all.
pub(crate) fn pull_policy(image: &str) -> &'static str {
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(a, b)| (a, Some(b)));
    let is_latest = match tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => tag == "latest" && is_name(name) && digest.is_none_or(is_digest),
        // A name of 64 hexadecimal digits is read as an image ID.
        None => digest.is_none() && is_name(tagged) && !is_hex(tagged, 64),
    };
    if is_latest { "Always" } else { "IfNotPresent" }
}

fn is_name(name: &str) -> bool {
    let is_path = |path: &str| path.len() <= MAX_PATH && path.split('/').all(is_component);
    is_path(name)
        || name.split_once('/').is_some_and(|(host, path)| is_registry(host) && is_path(path))
}

fn is_component(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |s: &str| matches!(s, "." | "_" | "__") || s.bytes().all(|b| b == b'-');
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.split(is_plain).all(is_separator)
}

fn is_registry(text: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|b| b.is_ascii_digit());
    let host = text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |(h, _)| h);
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(ip) => !ip.is_empty() && ip.bytes().all(|b| b.is_ascii_hexdigit() || b == b':'),
        None => host.split('.').all(is_label),
    }
}

fn is_digest(text: &str) -> bool {
    [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)]
        .iter()
        .any(|(name, length)| text.strip_prefix(name).is_some_and(|hex| is_hex(hex, *length)))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}
