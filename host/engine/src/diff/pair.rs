//! The old and the new version of each module.

use plimsoll_contract::facts::Query;
use plimsoll_decisions::{DiffSummary, Outcome, default_answer};
use plimsoll_runtime::{Fault, Kind, Output, settings::Settings};

use crate::{
    comparison::Comparison,
    engine::Engine,
    error::{Error, Result},
    modules::{LoadedModule, NamedModule},
};

pub(super) struct VersionPair {
    pub(super) name: String,
    pub(super) kind: Kind,
    /// Old, then new. One is `None` for a module that is added or removed.
    pub(super) sides: [Option<LoadedModule>; 2],
}

/// One version's answer to one input.
#[derive(Default)]
pub(super) struct Reply {
    /// `None` if the version does not match the input.
    pub(super) answer: Option<Result<Output, Fault>>,
    /// The facts that it asked for and nobody supplied.
    pub(super) missing: Vec<Query>,
}

/// Pairs modules by name and kind. Two single modules are a pair whatever their names are.
pub(super) fn load(
    engine: &Engine,
    arguments: [&str; 2],
    kind: Option<Kind>,
    settings: &Settings,
) -> Result<Vec<VersionPair>> {
    let opened = [engine.open(arguments[0], kind)?, engine.open(arguments[1], kind)?];
    let are_single = opened.iter().all(|side| side.len() == 1);
    let mut pairs = Vec::<VersionPair>::new();
    let with_settings = |(side, all): (usize, Vec<NamedModule>)| {
        let shares = NamedModule::share_settings(&all, settings);
        all.into_iter().zip(shares).map(move |(named, settings)| (side, named, settings))
    };
    for (side, named, ref settings) in opened.into_iter().enumerate().flat_map(with_settings) {
        // The old version's warnings must not fail the change that mends them.
        let loaded = match side {
            0 => engine.load_leniently(&named, settings),
            _ => engine.try_load(&named, settings),
        };
        let loaded = loaded.map_err(|it| named.explain(it.diagnostics))?;
        if side == 1 {
            engine.warn(&named, loaded.description().warnings());
        }
        let (name, kind) = (named.name.clone(), named.module.manifest().kind);
        let module = Some(LoadedModule { named, loaded });
        match pairs.iter_mut().find(|pair| are_single || (pair.name == name && pair.kind == kind)) {
            Some(pair) if pair.kind != kind => {
                let ([old, new], was) = (arguments, pair.kind);
                let message = format!("`{old}` is of kind `{was}`, but `{new}` of kind `{kind}`");
                return Err(Error::new(message));
            }
            Some(pair) => (pair.name, pair.sides[side]) = (name, module),
            None if side == 0 => pairs.push(VersionPair { name, kind, sides: [module, None] }),
            None => pairs.push(VersionPair { name, kind, sides: [None, module] }),
        }
    }
    Ok(pairs)
}

impl VersionPair {
    /// `None` if neither version matches the input.
    pub(super) fn outcome(&self, [old, new]: [Reply; 2]) -> Option<Outcome> {
        if old.answer.is_none() && new.answer.is_none() {
            return None;
        }
        // A fact that both versions miss is assumed alike for both, and a note says so.
        let lacked = new.missing.into_iter().find(|query| !old.missing.contains(query));
        if let Some(query) = lacked.filter(|_| !self.is_unchanged()) {
            return Some(Outcome::Undetermined(query.into()));
        }
        let [old, new] =
            [old.answer, new.answer].map(|it| it.unwrap_or(Ok(default_answer(self.kind))));
        Some(Outcome::between(&old, &new))
    }

    /// An unchanged module has no new queries. Any that are missing came from another module.
    fn is_unchanged(&self) -> bool {
        let [old, new] = self
            .sides
            .each_ref()
            .map(|side| side.as_ref().map(|it| (it.named.module.digest(), it.loaded.setup())));
        old == new
    }

    pub(super) fn comparison(&self, summary: DiffSummary) -> Comparison {
        let digest =
            |side: &Option<LoadedModule>| Some(side.as_ref()?.named.module.digest().to_string());
        let [old, new] = self.sides.each_ref().map(digest);
        Comparison { module: self.name.clone(), old: old.into_iter().collect(), new, summary }
    }
}
