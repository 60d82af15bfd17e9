//! Maps kinds to resources without asking a cluster.

use std::{collections::HashMap, sync::LazyLock};

use plimsoll_contract::{facts::Served, suggest};

type Table = HashMap<(&'static str, &'static str), (&'static str, bool)>;

static BUILTIN: LazyLock<Table> = LazyLock::new(|| {
    let kinds = plimsoll_defaults::builtin_kinds();
    kinds.map(|it| ((it.group, it.kind), (it.resource, it.namespaced))).collect()
});

/// The resource name and scope of `kind`, if it is built into Kubernetes.
pub fn builtin_kind(group: &str, kind: &str) -> Option<Served> {
    let &(resource, namespaced) = BUILTIN.get(&(group, kind))?;
    Some(Served { resource: resource.into(), namespaced })
}

/// [`builtin_kind`], or else the same for a kind of another release.
pub(crate) fn known_kind(group: &str, kind: &str) -> Option<Served> {
    builtin_kind(group, kind).or_else(|| plimsoll_validation::kind_of_any_release(group, kind))
}

/// An error message if a kind that no release has is clearly a typo rather than a custom kind.
///
/// No rule would match such a kind, so its object would appear to be allowed. A kind that is merely
/// unknown may belong to another version of Kubernetes.
pub(crate) fn misspelling(group: &str, kind: &str) -> Option<String> {
    if !kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Some(format!("`{kind}` cannot be a kind, which has only ASCII letters and digits"));
    }
    // The kinds of this group have all moved to other groups.
    const REMOVED_GROUP: &str = "extensions";
    if group != REMOVED_GROUP && !BUILTIN.keys().any(|(known, _)| *known == group) {
        return None;
    }
    let name = |group: &str| match group {
        "" => "the core group".to_owned(),
        _ => format!("the group `{group}`"),
    };
    if let Some((actual_group, _)) = BUILTIN.keys().filter(|(_, known)| *known == kind).min() {
        return Some(format!("`{kind}` is in {}, not in {}", name(actual_group), name(group)));
    }
    let siblings = BUILTIN.keys().filter(|(known, _)| *known == group).map(|(_, known)| *known);
    // The object is refused, so this allows fewer edits than a mere hint does.
    let nearest = suggest::closest_within(kind, siblings, 2)?;
    Some(format!("{} has no kind `{kind}`; did you mean `{nearest}`?", name(group)))
}

/// The plural that a CRD most likely gives `kind`.
pub fn guess_resource(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["ss", "us", "x", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => kind + "es",
        _ if kind.ends_with('s') => kind,
        _ => kind + "s",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guess_is_right_for_every_builtin_kind() {
        assert!(BUILTIN.len() > 60);
        for (&(_, kind), &(resource, _)) in BUILTIN.iter() {
            assert_eq!(guess_resource(kind), resource);
        }
        assert_eq!(guess_resource("Gateway"), "gateways");
    }
}
