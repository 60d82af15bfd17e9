//! Finds logins in a pull secret, whose keys are a host pattern and a path prefix.

use serde_json::Value;

use super::auths::{DOCKER_HUB, Login, Malformed, entries, logins};
use crate::{Reference, network::split_port};

/// How many logins are tried. Each costs the registry a failed attempt.
const MAX_LOGINS: usize = 10;

/// Only `auths` is read: a Secret must not name a program to run.
pub(super) fn find(json: &[u8], at: &Reference) -> Result<Vec<Login>, Malformed> {
    let config: Value = serde_json::from_slice(json).map_err(|_| Malformed)?;
    let mut keys = Vec::new();
    for (key, entry) in entries(&config)? {
        let (host, path) = key.split_once('/').unwrap_or((key, ""));
        let path = path.strip_prefix("v1/").or(path.strip_prefix("v2/")).unwrap_or(path);
        if at.path.starts_with(path) {
            keys.push((host.to_ascii_lowercase(), path, entry));
        }
    }
    // The kubelet's order, which puts a longer path before a shorter and a name before a `*`.
    keys.sort_by(|a, b| (&b.0, b.1).cmp(&(&a.0, a.1)));
    let mut matching: Vec<_> = keys.iter().filter(|key| matches_host(&key.0, &at.host)).collect();
    if matching.is_empty() && DOCKER_HUB.contains(&at.host.as_str()) {
        matching.extend(keys.iter().filter(|key| DOCKER_HUB.contains(&key.0.as_str())));
    }
    let mut found = Vec::new();
    for (_, _, entry) in matching {
        // The kubelet uses only the password, so that is tried first.
        found.extend(logins(entry)?.into_iter().rev());
    }
    found.truncate(MAX_LOGINS);
    Ok(found)
}

/// A `*` stands for any part of one label. Ports must be equal.
fn matches_host(pattern: &str, host: &str) -> bool {
    let [(pattern, wanted), (host, port)] = [pattern, host].map(split_port);
    wanted == port
        && pattern.split('.').count() == host.split('.').count()
        && pattern.split('.').zip(host.split('.')).all(|(glob, label)| matches_label(glob, label))
}

fn matches_label(glob: &str, label: &str) -> bool {
    let Some((start, rest)) = glob.split_once('*') else { return glob == label };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = label.strip_prefix(start).and_then(|label| label.strip_suffix(end));
    let Some(inner) = inner else { return false };
    middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The keys whose logins are tried for `repository`, in order.
    fn tried(keys: &[&str], repository: &str) -> Vec<String> {
        let entry = |key: &&str| (key.to_string(), json!({"username": key}));
        let secret = json!({"auths": keys.iter().map(entry).collect::<serde_json::Map<_, _>>()});
        let at = format!("oci://{repository}").parse().unwrap();
        let user = |login| match login {
            Login::Password(pair) => String::from_utf8(pair).unwrap().trim_end_matches(':').into(),
            _ => String::new(),
        };
        find(secret.to_string().as_bytes(), &at).ok().unwrap().into_iter().map(user).collect()
    }

    #[test]
    fn a_key_is_a_pattern_of_hosts_and_the_start_of_a_path() {
        for (key, repository, is_tried) in [
            ("r.example", "r.example/team/a", true),
            ("https://r.example/v2/", "r.example/team/a", true),
            ("http://r.example/v1/team", "r.example/team/a", true),
            ("r.example/team", "r.example/team/a", true),
            ("https://r.example/other", "r.example/team/a", false),
            ("r.example", "r.example:5000/a", false),
            ("r.example:5000", "r.example:5000/a", true),
            ("*.example", "r.example/a", true),
            ("*.example", "eu.r.example/a", false),
            ("*.example", "r.example:5000/a", false),
            ("eu-*-*x.r.*", "eu-1-box.r.example/a", true),
            ("a*a.example", "a.example/a", false),
            ("[::1]:5000", "[::1]:5000/a", true),
            ("https://index.docker.io/v1/", "docker.io/team/a", true),
            ("https://index.docker.io/v1/", "r.example/team/a", false),
        ] {
            let count = tried(&[key], repository).len();
            assert_eq!(count, usize::from(is_tried), "{key}, {repository}");
        }
    }

    #[test]
    fn the_most_specific_key_is_tried_first() {
        let keys = ["r.example/team/a", "https://r.example/team", "r.example", "*.example"];
        assert_eq!(tried(&keys, "r.example/team/a"), keys);
    }
}
