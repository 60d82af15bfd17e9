//! Edits one value of a YAML or JSON file that a ConfigMap holds.

use plimsoll_engine::site::parse_config_file;
use serde_json::{Value, json};

/// Returns `file` with `value` at `path`. A one-line change keeps the comments and the layout.
pub(crate) fn set(file: &str, path: &[String], value: Value) -> Option<String> {
    let before = parse_config_file(file)?;
    let mut after = before.clone();
    let mut place = &mut after;
    for step in path {
        if !place.is_null() && !place.is_object() {
            return None;
        }
        place = &mut place[step];
    }
    *place = value.clone();
    if after == before {
        return Some(file.into());
    }
    if serde_json::from_str::<Value>(file).is_ok() {
        return serde_json::to_string_pretty(&after).ok().map(|json| json + "\n");
    }
    let name = path.last()?;
    let entry = plimsoll_yaml::to_string(&json!({name: value}));
    let (entry, ending) = (entry.trim_end(), if file.contains("\r\n") { "\r\n" } else { "\n" });
    let mut edits = Vec::new();
    for (at, _) in file.match_indices(&format!("{name}:")) {
        let line = file[at..].lines().next().unwrap_or_default();
        let end = line.find(" #").map_or(line.len(), |comment| line[..comment].trim_end().len());
        edits.extend([end, line.len()].map(|end| (at, at + end)));
    }
    // Each attempt parses the file, so limit them to keep the cost linear.
    edits.truncate(64);
    let replaced = edits.iter().map(|&(from, to)| [&file[..from], entry, &file[to..]].concat());
    let gap = if file.is_empty() || file.ends_with('\n') { "" } else { ending };
    let mut attempts = replaced.chain([format!("{file}{gap}{entry}{ending}")]);
    let edited = attempts.find(|attempt| parse_config_file(attempt).as_ref() == Some(&after));
    Some(edited.unwrap_or_else(|| plimsoll_yaml::to_string(&after)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_url(file: &str, path: &str) -> Option<String> {
        set(file, &path.split('/').map(String::from).collect::<Vec<_>>(), "new".into())
    }

    #[test]
    fn a_managed_key_changes_its_own_line_and_no_other() {
        for (file, path, expected) in [
            ("# mine\nurl: old  # why\nb:   0x10\n", "url", "# mine\nurl: new  # why\nb:   0x10\n"),
            ("a:\r\n  url: 1\r\nurl: 2\r\n", "url", "a:\r\n  url: 1\r\nurl: new\r\n"),
            ("a:\n  url: 1 # in\nurl: 2\n", "a/url", "a:\n  url: new # in\nurl: 2\n"),
            ("# only\nb: 1", "url", "# only\nb: 1\nurl: new\n"),
            ("url:   'new'\n", "url", "url:   'new'\n"),
            ("", "url", "url: new\n"),
            ("b: 1\n", "a/url", "a:\n  url: new\nb: 1\n"),
            ("{\"b\": 1}", "url", "{\n  \"b\": 1,\n  \"url\": \"new\"\n}\n"),
        ] {
            assert_eq!(with_url(file, path).unwrap(), expected);
        }
    }

    #[test]
    fn a_file_that_is_not_a_map_is_refused() {
        for file in ["a: [", "- 1\n", "words", "a: 1\n---\nb: 2\n"] {
            assert_eq!(with_url(file, "url"), None, "{file}");
        }
    }
}
