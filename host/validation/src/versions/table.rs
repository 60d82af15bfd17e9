//! The contents of `releases.txt`. A release is its minor number.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::LazyLock,
};

use plimsoll_contract::facts::group;

pub(super) type Releases = BTreeSet<u8>;
type Text = &'static str;

#[derive(Default)]
pub(super) struct Table {
    pub(super) releases: Releases,
    pub(super) groups: HashSet<Text>,
    /// The versions of each kind, by the kind's name.
    kinds: HashMap<Text, Vec<Api>>,
    pub(super) deprecations: Vec<Deprecation>,
    /// By struct and name, the fields of `plimsoll-defaults` that some releases lack.
    pub(super) lacking: HashMap<(Text, Text), Releases>,
    /// By struct and name, the fields that only other releases have.
    pub(super) extra: HashMap<(Text, Text), Releases>,
}

/// One version of a kind.
pub(super) struct Api {
    pub(super) api_version: Text,
    pub(super) resource: Text,
    pub(super) namespaced: bool,
    pub(super) releases: Releases,
}

/// What a server's `Warning` header says of one version of a kind.
pub(super) struct Deprecation {
    pub(super) api_version: Text,
    pub(super) kind: Text,
    pub(super) since: u8,
    /// The `apiVersion` and the kind to use instead.
    pub(super) replacement: Option<(Text, Text)>,
}

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    include_str!("releases.txt").lines().for_each(|line| _ = table.add(line));
    table
});

impl Table {
    /// Every version that `kind` has had, in any group.
    pub(super) fn versions(&self, kind: &str) -> &[Api] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }

    /// The kinds that `release` serves in `api_version`, sorted.
    pub(super) fn kinds_in(&self, api_version: &str, release: u8) -> BTreeSet<Text> {
        let fits = |api: &Api| api.api_version == api_version && api.releases.contains(&release);
        self.kinds.iter().filter(|(_, apis)| apis.iter().any(fits)).map(|(kind, _)| *kind).collect()
    }

    /// Adds a line, if it is a row.
    fn add(&mut self, line: Text) -> Option<()> {
        let words: Vec<_> = line.split(' ').collect();
        let releases = ranges(words.get(1)?)?;
        match words[..] {
            ["releases", _] => self.releases = releases,
            ["kind", _, api_version, kind, resource, scope] => {
                let api =
                    Api { api_version, resource, namespaced: scope == "namespaced", releases };
                self.groups.insert(group(api_version));
                self.kinds.entry(kind).or_default().push(api);
            }
            ["deprecated", _, api_version, kind, since, ref replacement @ ..] => {
                let (since, replacement) = (since.parse().ok()?, replacement.first_chunk());
                let replacement = replacement.map(|&[api_version, kind]| (api_version, kind));
                self.deprecations.push(Deprecation { api_version, kind, since, replacement });
            }
            ["lacks", _, owner, field] => drop(self.lacking.insert((owner, field), releases)),
            ["has", _, owner, field] => drop(self.extra.insert((owner, field), releases)),
            _ => return None,
        }
        Some(())
    }
}

/// Reads `15-18,20`.
fn ranges(text: &str) -> Option<Releases> {
    let mut releases = Releases::new();
    for range in text.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        releases.extend(first.parse::<u8>().ok()?..=last.parse().ok()?);
    }
    Some(releases)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_understood_and_no_release_is_missing() {
        let mut rows = include_str!("releases.txt").lines().filter(|line| !line.starts_with('#'));
        assert_eq!(rows.next(), Some("format 1"));
        rows.for_each(|row| assert!(Table::default().add(row).is_some(), "{row}"));
        let [first, last] = [TABLE.releases.first(), TABLE.releases.last()].map(|it| *it.unwrap());
        assert_eq!(TABLE.releases, (first..=last).collect());
    }
}
