//! Suggestions for a misspelt name, shared by the host and the guests.

/// [`advice`] lists the known names only if there are at most this many.
const MAX_LISTED: usize = 16;

/// The candidate that `name` most likely misspells, if any is close enough.
///
/// Case, `_` and `-` are ignored. One edit is allowed for every three bytes of `name`, at least
/// one and at most four, but never so many that nothing of `name` is left.
pub fn closest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    closest_within(name, candidates, (name.len() / 3).clamp(1, 4))
}

/// [`closest`] with the caller's limit on edits, for a caller that refuses input on a match.
pub fn closest_within<'c>(
    name: &str,
    candidates: impl IntoIterator<Item = &'c str>,
    max_distance: usize,
) -> Option<&'c str> {
    let normalize = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let name = normalize(name);
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &normalize(candidate)), candidate))
        .filter(|&(distance, _)| distance <= max_distance && distance < name.len())
        .min()
        .map(|(_, candidate)| candidate)
}

/// "did you mean …?" with the [`closest`] candidate other than `name`, as a diagnostic's help.
pub fn did_you_mean<'c>(
    name: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<String> {
    let closest = closest(name, candidates.into_iter().filter(|candidate| *candidate != name))?;
    Some(format!("did you mean `{}`?", closest.escape_debug()))
}

/// [`did_you_mean`], or else "expected one of …" if `known` is short enough to list.
pub fn advice<'c>(name: &str, known: impl IntoIterator<Item = &'c str>) -> Option<String> {
    let known: Vec<_> = known.into_iter().collect();
    did_you_mean(name, known.iter().copied()).or_else(|| {
        let is_short = (1..=MAX_LISTED).contains(&known.len());
        is_short.then(|| format!("expected one of `{}`", known.join("`, `")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignores_case_and_separators() {
        assert_eq!(closest("toYaml", ["to_json", "to_yaml"]), Some("to_yaml"));
        assert_eq!(closest("pod", ["Node", "Pod"]), Some("Pod"));
    }

    #[test]
    fn allows_more_edits_in_a_longer_name() {
        assert_eq!(closest("x", ["y"]), None);
        assert_eq!(closest("tga", ["tag"]), Some("tag"));
        assert_eq!(closest("lvl", ["level"]), None);
        assert_eq!(closest_within("lvl", ["level"], 2), Some("level"));
        assert_eq!(closest("rplcas", ["replicas"]), Some("replicas"));
        assert!(closest("ValidatingAdmissionPo", ["ValidatingAdmissionPolicy"]).is_some());
        assert_eq!(closest("ValidatingAdmissionP", ["ValidatingAdmissionPolicy"]), None);
    }

    #[test]
    fn never_suggests_the_name_itself() {
        assert_eq!(did_you_mean("name", ["name"]), None);
    }

    #[test]
    fn suggests_a_close_name_or_lists_a_few() {
        assert_eq!(advice("Levle", ["level", "mode"]).unwrap(), "did you mean `level`?");
        assert_eq!(advice("x", ["level", "mode"]).unwrap(), "expected one of `level`, `mode`");
        assert_eq!(advice("x", ["level"; MAX_LISTED + 1]), None);
        assert_eq!(advice("x", []), None);
    }
}
