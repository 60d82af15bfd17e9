//! ConfigMaps and Secrets whose data is their users'.

use serde_json::{Value, json};

use super::{
    json::items,
    plan::{
        DesiredObject, PART_OF_LABEL, SITE_LABEL, is_prunable, managed_value, parse_config_file,
    },
};

/// `live` with our marks and managed keys, and everything else as it is.
pub(super) fn merged(
    desired: &DesiredObject,
    object: &Value,
    live: &Value,
) -> Result<Value, String> {
    let mut merged = live.clone();
    if let Some(labels) = merged["metadata"]["labels"].as_object_mut() {
        labels.remove(SITE_LABEL);
    }
    for field in ["labels", "annotations"] {
        let ours = object["metadata"][field].as_object().into_iter().flatten();
        for (name, value) in
            ours.filter(|(name, _)| name.starts_with("plimsoll.dev/") || *name == PART_OF_LABEL)
        {
            merged["metadata"][field][name] = value.clone();
        }
    }
    // The reference to the Site that it last belonged to would have it collected with that Site.
    let (ours, site) =
        (items(&object["metadata"]["ownerReferences"]), &live["metadata"]["labels"][SITE_LABEL]);
    let is_replaced = |owner: &&Value| {
        (owner["name"] == *site && owner["controller"].is_null())
            || ours.iter().any(|it| it["kind"] == owner["kind"] && it["name"] == owner["name"])
    };
    let others = items(&live["metadata"]["ownerReferences"]).iter().filter(|it| !is_replaced(it));
    let owners: Vec<_> =
        others.chain(ours.iter().filter(|_| is_prunable(&merged))).cloned().collect();
    if owners != items(&live["metadata"]["ownerReferences"]) {
        merged["metadata"]["ownerReferences"] = owners.into();
    }

    for path in &desired.options.managed_keys {
        let (Some((key, inside)), Some(value)) = (path.split_first(), managed_value(object, path))
        else {
            continue;
        };
        merged["data"][key] = match merged["data"][key].as_str() {
            Some(file) if !inside.is_empty() => set(file, inside, value)
                .ok_or_else(|| {
                    format!(
                        "its `{key}` is not a YAML or JSON map that can take `{}`",
                        inside.join("/")
                    )
                })?
                .into(),
            _ => object["data"][key].clone(),
        };
    }
    Ok(merged)
}

/// `file` with `value` at `path`. Comments and layout stay wherever one line can make the change.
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
    // Few lines can be the one, and a file that repeats the name all over must not cost its square.
    let replaced = edits
        .into_iter()
        .take(64)
        .map(|(from, to)| format!("{}{entry}{}", &file[..from], &file[to..]));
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
    fn a_file_that_is_no_map_is_left_alone() {
        for file in ["a: [", "- 1\n", "words", "a: 1\n---\nb: 2\n"] {
            assert_eq!(with_url(file, "url"), None, "{file}");
        }
    }
}
