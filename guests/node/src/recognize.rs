//! Tells node configuration from the other files of a folder.
//!
//! The reader takes any file of `--flags` for the kubelet's, and any JSON with a `version` for an
//! AKSNodeConfig. That suits a file that the user names, but not `requirements.txt`.

use std::collections::BTreeSet;

use plimsoll_sdk::{Diagnostic, node::File};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{
    input::{FLAGS, Input, NO_CONFIGURATION, is_in_group, unit, user_data::coding},
    kubelet, path, pools, protobuf,
    rules::{Content, Layout, Rules},
};

/// A larger file is searched as text, since parsing it a second time could use up the call's fuel.
const MAX_PARSED_BYTES: usize = 1 << 20;

/// Reads `file`, unless it is not meant as a node's configuration.
pub(crate) fn read<'r>(rules: &'r Rules, file: &File) -> Result<Option<Input<'r>>, Diagnostic> {
    match Input::read(rules, file) {
        Ok(input) if input.is_environment() && is_program(&file.content) => Ok(None),
        Ok(input) => Ok(is_configuration(rules, &input).then_some(input)),
        Err(problem) if problem.message == NO_CONFIGURATION => Ok(None),
        Err(problem) if was_meant(rules, file) => Err(problem),
        Err(_) => Ok(None),
    }
}

/// Whether a script has functions or branches, so that its assignments do not say what a node gets.
fn is_program(content: &[u8]) -> bool {
    let is_control = |line: &str| {
        line.contains("() {") || ["if ", "case ", "for "].iter().any(|word| line.starts_with(word))
    };
    content.starts_with(b"#!")
        && String::from_utf8_lossy(content).lines().map(str::trim_start).any(is_control)
}

fn is_configuration(rules: &Rules, input: &Input<'_>) -> bool {
    if input.is_environment() {
        return !kubelet::locations(rules, input).is_empty();
    }
    input.objects.iter().any(|object| match object.layout {
        None => false,
        Some(_) if object.kind == FLAGS => has_kubelet_flags(rules, &object.value["flags"]),
        Some(layout) if layout.protobuf => is_message(rules, layout, &object.value),
        Some(_) => true,
    })
}

/// Whether at least half of the flags are the kubelet's.
fn has_kubelet_flags(rules: &Rules, line: &Value) -> bool {
    let text = path::text(line);
    let words = text.split(|c: char| c.is_whitespace() || "=\"'".contains(c));
    let names: Vec<_> = words.filter_map(|word| word.strip_prefix("--")).collect();
    let known = names.iter().filter(|name| rules.flags.contains_key(&name.replace('_', "-")));
    known.count() * 2 >= names.len()
}

/// Whether `value` has the message's kubelet, or mostly the message's fields.
fn is_message(rules: &Rules, layout: &Layout, value: &Value) -> bool {
    let of = rules.type_named(layout.type_name.as_deref().unwrap_or_default());
    let keys: Vec<_> = value.as_object().into_iter().flat_map(|map| map.keys()).collect();
    let known = keys.iter().filter(|key| protobuf::field(rules, of, key).is_some()).count();
    let has_kubelet = keys.iter().any(|key| is_kubelet_key(layout, key));
    value["kind"].is_string()
        || (has_kubelet && known >= keys.len().min(2))
        || (known >= 2 && known * 2 > keys.len())
}

fn is_kubelet_key(layout: &Layout, key: &str) -> bool {
    let mut names = layout.kubelets.iter().filter_map(|kubelet| kubelet.at.0.first());
    names.any(|name| protobuf::folded(name).eq(protobuf::folded(key)))
}

/// Whether a file that cannot be read was meant as a node's configuration.
fn was_meant(rules: &Rules, file: &File) -> bool {
    let content = coding::unwrapped(&file.content);
    let text = plimsoll_yaml::decode(&content)
        .map_or_else(|_| String::from_utf8_lossy(&content).into_owned(), Into::into);
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with('#') && *line != "---";
    let first = text.lines().map(str::trim).find(is_content).unwrap_or_default();
    let starts_with = |words: &[&str]| words.iter().any(|word| first.starts_with(word));
    let name = file.path.to_ascii_lowercase();
    // Prose and source code quote configuration too, but do not begin with it.
    if text.starts_with("#!") {
        text.contains("/etc/eks/bootstrap.sh")
    } else if unit::is_meant(&text) {
        text.to_ascii_lowercase().contains("kubelet")
    } else if starts_with(&["MIME-Version:", "Content-Type: multipart/"]) {
        text.contains("/etc/eks/bootstrap.sh") || names_a_kind(rules, &text)
    } else if (name.ends_with(".json") || starts_with(&["{"]))
        && serde_json::from_str::<IgnoredAny>(&text).is_err()
        && has_message_keys(rules, &text)
    {
        true
    } else if starts_with(&["apiVersion:", "kind:", "{"])
        || [".yaml", ".yml", ".json"].iter().any(|extension| name.ends_with(extension))
    {
        plimsoll_yaml::split(&text).iter().any(|chunk| {
            match (text.len() <= MAX_PARSED_BYTES).then(|| chunk.parse()) {
                Some(Ok(documents)) => documents.iter().any(|it| is_document(rules, &it.value)),
                _ => names_a_kind(rules, chunk.text()),
            }
        })
    } else {
        let variable = first.strip_prefix("export ").unwrap_or(first).split(['+', '=']).next();
        let is_variable =
            |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        variable.is_some_and(is_variable) && text.lines().any(|line| assigns_flags(rules, line))
    }
}

fn assigns_flags(rules: &Rules, line: &str) -> bool {
    let names = line.split_whitespace().filter_map(|word| Some(word.split_once('=')?.0));
    let names = names.map(|name| name.trim_end_matches('+'));
    names.filter_map(|name| rules.environment.get(name)).any(|it| it.holds == Some(Content::Flags))
}

fn layouts(rules: &Rules) -> impl Iterator<Item = &Layout> {
    rules.documents.values().filter(|layout| pools::configures(layout))
}

/// Whether `value` is of a known kind, in any version of its group, or is a list that holds one.
fn is_document(rules: &Rules, value: &Value) -> bool {
    let is_known = |layout: &Layout| match value["kind"].as_str() {
        Some(kind) => {
            layout.kinds.iter().any(|it| it.eq_ignore_ascii_case(kind))
                && is_in_group(layout, value)
        }
        None => layout.protobuf && value.is_object() && is_message(rules, layout, value),
    };
    let items = value.as_array().or(value["items"].as_array());
    layouts(rules).any(is_known) || items.into_iter().flatten().any(|it| is_document(rules, it))
}

/// The keys and values of text that does not parse.
fn words(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let is_break = |c: char| c.is_whitespace() || "\"':,{}[]".contains(c);
    lines.flat_map(|line| line.split(is_break)).filter(|word| !word.is_empty()).collect()
}

/// Whether `text` gives a known `kind` or `apiVersion`.
fn names_a_kind(rules: &Rules, text: &str) -> bool {
    words(text).array_windows().any(|[key, value]| match *key {
        "kind" => layouts(rules).any(|it| it.kinds.iter().any(|kind| kind == value)),
        "apiVersion" => layouts(rules).any(|it| it.api_versions.iter().any(|known| known == value)),
        _ => false,
    })
}

/// Whether `text` has the key of a message's kubelet, or two of its keys that are not plain words.
fn has_message_keys(rules: &Rules, text: &str) -> bool {
    let is_compound = |word: &&str| word.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    let words: BTreeSet<_> = words(text).into_iter().filter(is_compound).collect();
    layouts(rules).filter(|layout| layout.protobuf).any(|layout| {
        let of = rules.type_named(layout.type_name.as_deref().unwrap_or_default());
        words.iter().any(|word| is_kubelet_key(layout, word))
            || words.iter().filter(|word| protobuf::field(rules, of, word).is_some()).count() >= 2
    })
}
