//! One known denial, and when it stands for a denial of today's run.

use std::{collections::BTreeMap, fmt, path::Path};

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::paths;
use plimsoll_yaml::Field;

use crate::admission::Finding;

/// The `file` of an object that came through standard input or another pipe.
pub(super) const STREAM: &str = "<stdin>";

const KEYS: [&str; 8] =
    ["file", "kustomization", "deployer", "object", "module", "policy", "field", "message"];

/// What must be equal in an entry and a denial. A text that does not apply is empty.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Identity {
    pub(super) file: String,
    pub(super) kustomization: String,
    /// Such as `Pod shop/web`.
    pub(super) object: String,
    pub(super) module: String,
    pub(super) policy: String,
    /// Only for the API server's violations. A policy names the first of several offending fields,
    /// which changes when that one is fixed.
    pub(super) field: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub(super) identity: Identity,
    pub(super) message: String,
    /// The file of the Flux or Argo CD resource without which the object would be another; or empty.
    pub(super) deployer: String,
}

/// The `module` of an entry. A module that has no name of its own is known by its path or its
/// reference, of which only the last step is the same from every folder and in every version.
pub(super) fn module_name(name: &str) -> String {
    let path = paths::absolute(Path::new(name));
    let last = path.file_name().unwrap_or_default().to_string_lossy();
    let version = name.starts_with("oci://").then(|| last.find([':', '@'])).flatten();
    last[..version.unwrap_or(last.len())].to_owned()
}

/// The `object` of an entry. A generated name goes without its hash, which changes with the content.
pub(super) fn object_name(finding: &Finding<'_>) -> String {
    let subject = finding.subject();
    let is_hash =
        |text: &str| text.len() == 10 && text.chars().all(|c| "2456789bcdfghkmt".contains(c));
    let is_generated =
        finding.kustomization.is_some() && ["ConfigMap", "Secret"].contains(&&*finding.kind);
    match subject.rsplit_once('-') {
        Some((name, hash)) if is_generated && is_hash(hash) => name.into(),
        _ => subject,
    }
}

/// How often a message has each word.
#[derive(PartialEq, Eq)]
pub(super) struct Words<'a>(BTreeMap<&'a str, usize>);

impl<'a> Words<'a> {
    /// Words with a digit all count as one word, since indexes, tags and digests change often.
    pub(super) fn of(message: &'a str) -> Self {
        let mut words = BTreeMap::new();
        for word in message.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()) {
            let word =
                if word.contains(char::is_numeric) { "0" } else { word.trim_end_matches('s') };
            *words.entry(word).or_default() += 1;
        }
        Self(words)
    }

    /// A message that lists fewer offenders is still known. One that lists another is new.
    pub(super) fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|(word, count)| self.0.get(word).is_some_and(|own| own >= count))
    }
}

impl Entry {
    pub(super) fn read(entry: &Field<'_>) -> Result<Self, Diagnostic> {
        entry.only(&KEYS)?;
        let required = |key| entry.required(key)?.text().map(str::to_owned);
        let optional = |key| entry.optional(key).map_or(Ok(""), |it| it.text()).map(str::to_owned);
        let identity = Identity {
            file: required("file")?,
            kustomization: optional("kustomization")?,
            object: required("object")?,
            module: required("module")?,
            policy: required("policy")?,
            field: optional("field")?,
        };
        Ok(Self { identity, message: optional("message")?, deployer: optional("deployer")? })
    }
}

/// One line of YAML, so that two changes to a baseline merge unless they are neighbours.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Identity { file, kustomization, object, module, policy, field } = &self.identity;
        let values =
            [file, kustomization, &self.deployer, object, module, policy, field, &self.message];
        let pairs = KEYS.iter().zip(values).filter(|(_, value)| !value.trim().is_empty());
        let pairs: Vec<_> = pairs.map(|(key, value)| format!("{key}: {}", quoted(value))).collect();
        write!(f, "- {{{}}}", pairs.join(", "))
    }
}

fn quoted(text: &str) -> String {
    let is_printable = |c: char| {
        !c.is_control()
            && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    if text.chars().all(is_printable) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape = |c: char| match is_printable(c) && !['"', '\\'].contains(&c) {
        true => c.to_string(),
        false => format!("\\u{:04x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
