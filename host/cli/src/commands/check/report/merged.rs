//! The entries that a reader is shown: those that are not in the baseline, and each only once,
//! however many overlays build the same line.

use std::collections::{
    HashMap,
    hash_map::Entry::{Occupied, Vacant},
};

use plimsoll_engine::admission::{CheckReport, Finding};

use super::entry::{Entry, entries};

pub(super) fn shown<'a>(report: &'a CheckReport<'a>) -> Vec<(&'a Finding<'a>, Vec<Entry<'a>>)> {
    let mut all: Vec<(_, Vec<Entry<'_>>)> = Vec::new();
    let mut first = HashMap::new();
    for finding in &report.findings {
        let mut own = Vec::new();
        for entry in entries(finding).into_iter().filter(|entry| !entry.is_baselined()) {
            if finding.kustomization.is_some() {
                let places = [finding.position(), entry.place(finding)]
                    .map(|it| it.map(|it| it.to_string()));
                match first.entry((places, entry.text.clone(), entry.details().collect::<String>()))
                {
                    Vacant(vacant) => _ = vacant.insert((all.len(), own.len())),
                    Occupied(earlier) => {
                        let (finding_index, entry_index) = *earlier.get();
                        if let Some((_, earlier)) = all.get_mut(finding_index) {
                            earlier[entry_index].other_builds += 1;
                            continue;
                        }
                    }
                }
            }
            own.push(entry);
        }
        all.push((finding, own));
    }
    all
}
