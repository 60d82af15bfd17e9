//! What each release's programs know, as derived from their binaries.
//!
//! Names are kept as text with spaces between them. A call looks up a few of many thousands, so
//! searching the text costs less than indexing it at each load.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Rules;
use crate::version::{Release, Version};

pub(crate) const KUBELET: &str = "kubelet";

#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Words(String);

impl Words {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// What follows `name` in the word `name` or `name=VALUE`.
    fn find(&self, name: &str) -> Option<&str> {
        let found = self.0.match_indices(name).filter(|_| !name.is_empty());
        let starts = found.filter(|(at, _)| *at == 0 || self.0.as_bytes()[at - 1] == b' ');
        let mut rests = starts.filter_map(|(at, _)| self.0[at + name.len()..].split(' ').next());
        rests.find(|rest| rest.is_empty() || rest.starts_with('='))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct ReleaseTable {
    pub(crate) admission_plugins: Words,
    /// The top-level fields of the kubelet's file.
    pub(crate) fields: Words,
    /// Each word is `NAME=DEFAULT`, or only the name if the default is not known.
    gates: BTreeMap<Stage, Words>,
    pub(crate) kubeadm: Kubeadm,
    pub(crate) programs: BTreeMap<String, ProgramTable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    Alpha,
    Beta,
    Locked,
    Other,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct Kubeadm {
    pub(crate) api_versions: Words,
    pub(crate) gates: Words,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct ProgramTable {
    /// The flags, by the name of their type in Go.
    pub(crate) flags: BTreeMap<String, Words>,
    lacks_gates: Words,
}

impl ReleaseTable {
    /// The type of a program's flag in Go.
    pub(crate) fn flag(&self, program: &str, name: &str) -> Option<&str> {
        let mut flags = self.programs.get(program)?.flags.iter();
        flags.find(|(_, names)| names.has(name)).map(|(of, _)| &of[..])
    }

    /// A gate's stage and default.
    pub(crate) fn gate(&self, name: &str) -> Option<(Stage, Option<bool>)> {
        let entry = |(stage, names): (&Stage, &Words)| {
            Some((*stage, names.find(name)?.trim_start_matches('=').parse().ok()))
        };
        self.gates.iter().find_map(entry)
    }

    pub(crate) fn gate_names(&self) -> impl Iterator<Item = &str> {
        self.gates.values().flat_map(Words::iter).filter_map(|word| word.split('=').next())
    }

    fn has_gate(&self, program: &str, name: &str) -> bool {
        let lacks = self.programs.get(program).is_some_and(|it| it.lacks_gates.has(name));
        !lacks && self.gate(name).is_some()
    }
}

/// See [`Rules::gate_default`].
pub(super) type GateDefault = (Stage, bool, bool);

/// Whether a release knows a flag, a gate or a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Present,
    /// No release from this one on knows it.
    Removed(Release),
    /// No release before this one knows it.
    Added(Release),
    /// No table has it. That is `certain` if the tables span the release.
    Unknown {
        certain: bool,
    },
}

impl Rules {
    /// The table of this release, or else of the nearest before it and the nearest after it.
    pub(crate) fn tables_around(&self, version: &Version) -> [Option<&ReleaseTable>; 2] {
        let release = version.release();
        let before = self.releases.range(..=&release).next_back();
        [before, self.releases.range(&release..).next()].map(|it| it.map(|(_, table)| table))
    }

    /// A release without a table knows whatever one of the two around it does.
    pub(crate) fn presence(
        &self,
        version: &Version,
        has: impl Fn(&ReleaseTable) -> bool,
    ) -> Presence {
        let around = self.tables_around(version);
        if around.iter().flatten().any(|table| has(table)) {
            return Presence::Present;
        }
        let release = version.release();
        let earlier = self.releases.range(..=&release).rev();
        let later = self.releases.range(&release..);
        // The furthest release in this direction that lacks it, if one beyond that has it.
        let edge = |tables: &mut dyn Iterator<Item = (&Release, &ReleaseTable)>| {
            let mut lacking = release.clone();
            for (release, table) in tables {
                if has(table) {
                    return Some(lacking);
                }
                lacking = release.clone();
            }
            None
        };
        match (edge(&mut { earlier }), edge(&mut { later })) {
            (Some(first), _) => Presence::Removed(first),
            (_, Some(last)) => Presence::Added(last.next()),
            _ => Presence::Unknown { certain: around.iter().all(Option::is_some) },
        }
    }

    /// What an entry that was written by hand says, and otherwise what the derived tables do.
    fn stated_or_derived(
        &self,
        version: &Version,
        stated: Option<[&Option<Release>; 2]>,
        has: impl Fn(&ReleaseTable) -> bool,
    ) -> Presence {
        match stated {
            Some([_, Some(removed)]) if version.is_at_least(removed) => {
                Presence::Removed(removed.clone())
            }
            Some([Some(added), _]) if !version.is_at_least(added) => Presence::Added(added.clone()),
            Some([Some(_), _]) if !self.releases.contains_key(&version.release()) => {
                Presence::Present
            }
            _ => match self.presence(version, has) {
                Presence::Unknown { .. } if stated.is_some() => Presence::Present,
                derived => derived,
            },
        }
    }

    pub(crate) fn flag_presence(&self, version: &Version, program: &str, name: &str) -> Presence {
        let stated = self.flags.get(name).filter(|_| program == KUBELET);
        let may_have = program != KUBELET || stated.is_some_and(|flag| flag.is_derived);
        let stated = stated.map(|flag| [&flag.added, &flag.removed]);
        self.stated_or_derived(version, stated, |it| may_have && it.flag(program, name).is_some())
    }

    pub(crate) fn gate_presence(&self, version: &Version, program: &str, name: &str) -> Presence {
        let stated = self.gates.get(name).map(|gate| [&gate.added, &gate.removed]);
        self.stated_or_derived(version, stated, |table| table.has_gate(program, name))
    }

    /// The value to which a gate is locked, or was when it was removed, and since when.
    pub(crate) fn lock(&self, version: &Version, name: &str) -> Option<(bool, Release)> {
        let stated = self.gates.get(name).and_then(|gate| gate.to.zip(gate.locked.clone()));
        if let Some(stated) = stated.filter(|(_, since)| version.is_at_least(since)) {
            return Some(stated);
        }
        let earlier = self.releases.range(..=version.release()).rev();
        let states = earlier.filter_map(|(release, table)| Some((table.gate(name)?, release)));
        let locked = states.take_while(|((stage, _), _)| *stage == Stage::Locked).last()?;
        Some((locked.0.1?, locked.1.clone()))
    }

    /// A gate's stage and default, by the latest table up to this release that has it, and whether
    /// this release is known to agree. A gate that no such table has is off.
    pub(crate) fn gate_default(&self, version: &Version, name: &str) -> GateDefault {
        // Each pool of a file asks for the same gates.
        let mut known = self.gate_defaults.borrow_mut();
        let entry = known.entry((version.clone(), name.into()));
        *entry.or_insert_with(|| self.find_gate_default(version, name))
    }

    fn find_gate_default(&self, version: &Version, name: &str) -> GateDefault {
        if let Some((value, _)) = self.lock(version, name) {
            return (Stage::Locked, value, true);
        }
        let earlier = self.releases.range(..=version.release()).rev();
        let mut states = earlier.filter_map(|(_, table)| table.gate(name));
        let (stage, value) = states
            .find_map(|(stage, value)| Some((stage, value?)))
            .unwrap_or((Stage::Other, false));
        let agrees = |table: &ReleaseTable| {
            table.gate(name).and_then(|(_, default)| default).is_none_or(|it| it == value)
        };
        (stage, value, self.tables_around(version)[1].is_some_and(agrees))
    }
}
