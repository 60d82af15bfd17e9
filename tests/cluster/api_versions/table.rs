//! `releases.txt`, as rows that each hold for a set of releases.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

const HEADER: &str = "\
# What each release of Kubernetes serves. Generated; docs/reference/kubernetes-versions.md says how.
# The second word of a row lists the minor releases for which it holds.
#   deprecated  apiVersion, kind, since which release, and what replaces it, as the server warns
#   has         a struct of types.txt, and a field that it has only in these releases
#   kind        apiVersion, kind, resource and scope
#   lacks       a struct of types.txt, and one of its fields that these releases lack
format 1
";

/// The releases of each row. A row is its words without the releases.
pub(super) struct Table(BTreeMap<String, BTreeSet<u8>>);

impl Table {
    pub(super) fn parse(text: &str) -> Self {
        let row = |line: &str| {
            let mut words: Vec<_> = line.split(' ').collect();
            let releases = words.remove(1).split(',').flat_map(|range| {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                first.parse::<u8>().unwrap()..=last.parse().unwrap()
            });
            (words.join(" "), releases.collect())
        };
        Self(text.lines().filter(|line| !line.starts_with('#')).skip(1).map(row).collect())
    }

    /// Makes `rows` the only ones that hold for `release`.
    pub(super) fn replace(&mut self, release: u8, rows: Vec<String>) {
        self.0.values_mut().for_each(|releases| _ = releases.remove(&release));
        rows.into_iter().for_each(|row| _ = self.0.entry(row).or_default().insert(release));
        self.0.retain(|_, releases| !releases.is_empty());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HEADER)?;
        for (row, releases) in &self.0 {
            let releases = Vec::from_iter(releases);
            let ranges = releases.chunk_by(|a, b| **a + 1 == **b).map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
            let (mut words, ranges) =
                (Vec::from_iter(row.split(' ')), Vec::from_iter(ranges).join(","));
            words.insert(1, &ranges);
            writeln!(f, "{}", words.join(" "))?;
        }
        Ok(())
    }
}
