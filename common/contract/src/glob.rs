//! Patterns for names, in which `*` stands for any characters and `?` for one.

/// Whether `text` has a wildcard.
pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// Whether `pattern` matches all of `name`.
pub fn matches(pattern: &str, name: &str) -> bool {
    let (mut pattern, mut name) = (pattern.chars(), name.chars());
    // What follows the latest `*`, and the part of the name that the `*` has not taken.
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if wanted == Some('*') {
            retry = Some((pattern.clone(), name.clone()));
            continue;
        }
        match (wanted, name.next(), &mut retry) {
            (None, None, _) => return true,
            (Some(wanted), Some(found), _) if wanted == '?' || wanted == found => {}
            (_, Some(_), Some((after, rest))) => {
                rest.next();
                (pattern, name) = (after.clone(), rest.clone());
            }
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_the_whole_name() {
        for (pattern, matched, unmatched) in [
            ("web", "web", "web-1"),
            ("web-*", "web-", "a-web-1"),
            ("*-db", "a-db-db", "a-db-1"),
            ("a*b*c", "abbcbc", "abcb"),
            ("v?", "vé", "v"),
            ("**?", "a", ""),
        ] {
            assert!(matches(pattern, matched), "{pattern} {matched}");
            assert!(!matches(pattern, unmatched), "{pattern} {unmatched}");
        }
    }
}
