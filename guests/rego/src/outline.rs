//! What a program defines and uses, as its text shows it.

use crate::{Place, Problem, code::NodeId};

/// The packages of a program.
#[derive(Debug, Default)]
pub struct Outline {
    pub(crate) rules: Vec<RuleName>,
    /// The package of each file, and what the file itself uses.
    pub(crate) files: Vec<(Vec<String>, Uses)>,
}

/// A rule that is not a function. It may have several definitions.
#[derive(Clone, Debug)]
pub struct RuleName {
    /// Such as `main` or `lib.images`.
    pub package: String,
    /// Such as `deny`.
    pub name: String,
    /// Where its first definition is.
    pub place: Place,
    pub(crate) node: NodeId,
}

/// A path under `data`.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The keys after `data`. A computed one is `None`.
    pub keys: Vec<Option<String>>,
    /// Where it is written.
    pub place: Place,
}

/// What some Rego needs from outside.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// What it reads of `data`, packages included.
    pub data: Vec<Reference>,
    /// Whether it calls `time.now_ns`.
    pub time: bool,
    /// Its calls of functions that OPA has, but that cannot run here.
    pub unavailable: Vec<Problem>,
}

impl Outline {
    /// Every rule, in the order of the files.
    pub fn rules(&self) -> &[RuleName] {
        &self.rules
    }

    /// The package of the file with this index.
    pub fn package_of(&self, file: usize) -> Option<String> {
        self.files.get(file).map(|(package, _)| package.join("."))
    }

    /// Whether `reference` may lead into a package.
    pub fn defines(&self, reference: &Reference) -> bool {
        self.files.iter().any(|(package, _)| reference.may_reach(package))
    }

    /// What `package` uses, together with the packages that it reads.
    pub fn uses(&self, package: &str) -> Uses {
        let (mut all, mut rest) = (Uses::default(), Vec::from_iter(&self.files));
        loop {
            let is_reached = |(own, _): &mut &(Vec<String>, Uses)| {
                own.join(".") == package || all.data.iter().any(|it| it.may_reach(own))
            };
            let reached = Vec::from_iter(rest.extract_if(.., is_reached));
            if reached.is_empty() {
                return all;
            }
            for (_, uses) in reached {
                all.data.extend(uses.data.clone());
                all.unavailable.extend(uses.unavailable.clone());
                all.time |= uses.time;
            }
        }
    }
}

impl Uses {
    /// Whether it may read from `package`.
    pub fn reads(&self, package: &str) -> bool {
        let names = Vec::from_iter(package.split('.').map(String::from));
        self.data.iter().any(|reference| reference.may_reach(&names))
    }
}

impl Reference {
    /// The key at `index`, if it is written out.
    pub fn key(&self, index: usize) -> Option<&str> {
        self.keys.get(index)?.as_deref()
    }

    fn may_reach(&self, package: &[String]) -> bool {
        self.keys.iter().zip(package).all(|(key, name)| key.as_ref().is_none_or(|it| it == name))
    }
}
