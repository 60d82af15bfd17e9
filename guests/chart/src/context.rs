//! What Helm takes from its surroundings: the release, the cluster, randomness and the time.

use std::cell::{Cell, RefCell};

use plimsoll_gotemplate::{Caller, Map, Value};
use plimsoll_sdk::{
    Facts, Missing,
    contract::{
        chart::{Capabilities, Fact, Release},
        facts::{Query, Served},
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::{
    convert::{self, Numbers},
    draw::{Draw, Draws},
};

/// Knowing that these are namespaced saves most charts a round.
const CORE_KINDS: [&str; 5] =
    ["Secret", "ConfigMap", "Service", "ServiceAccount", "PersistentVolumeClaim"];

pub(crate) struct Context<'a> {
    pub(crate) facts: &'a Facts,
    pub(crate) release: Release,
    pub(crate) capabilities: Capabilities,
    pub(crate) draws: RefCell<Draws>,
    pub(crate) shortest_validity: Cell<Option<i64>>,
}

pub(crate) fn fact<T: DeserializeOwned>(
    facts: &Facts,
    query: &Query,
) -> Result<Option<T>, Missing> {
    Ok(facts.get(query)?.and_then(|json| serde_json::from_str(json).ok()))
}

impl<'a> Context<'a> {
    pub(crate) fn new(facts: &'a Facts, namespace: &str) -> Result<Self, Missing> {
        let release = fact(facts, &Fact::Release.query());
        let capabilities = fact(facts, &Fact::Capabilities.query());
        let seed = fact(facts, &Fact::Seed.query())?;
        let (release, capabilities): (Release, _) =
            (release?.unwrap_or_default(), capabilities?.unwrap_or_default());
        let draws = Draws::new(seed, namespace, &release.name).into();
        Ok(Self { facts, release, capabilities, draws, shortest_validity: Cell::default() })
    }

    /// The randomness for one call of `function`.
    pub(crate) fn draw(
        &self,
        caller: &Caller<'_>,
        function: &str,
        args: &[Value],
    ) -> Result<Draw<'_>, String> {
        Draw::new(&self.draws, self.facts, caller, function, args)
    }

    pub(crate) fn note_validity(&self, seconds: i64) {
        self.shortest_validity.update(|known| Some(known.map_or(seconds, |it| it.min(seconds))));
    }

    /// Helm's `lookup`. A fact that is still missing reads as absent, in a round that is discarded.
    pub(crate) fn lookup(
        &self,
        [api_version, kind, namespace, name]: [String; 4],
    ) -> Result<Value, String> {
        let nothing = || Ok(Map::default().into());
        if !self.release.has_cluster {
            return nothing();
        }
        let served = Query::Kind { api_version: api_version.clone(), kind: kind.clone() };
        let is_namespaced = (api_version == "v1" && CORE_KINDS.contains(&&*kind))
            || match fact::<Served>(self.facts, &served) {
                Ok(Some(served)) => served.namespaced,
                Ok(None)
                    if self.capabilities.is_discovered
                        && !self.capabilities.api_versions.contains(&api_version) =>
                {
                    return Err(format!("the cluster does not serve `{api_version}`"));
                }
                _ => return nothing(),
            };
        let namespace = Some(namespace).filter(|name| is_namespaced && !name.is_empty());
        let mut list =
            json!({"apiVersion": api_version, "kind": format!("{kind}List"), "metadata": {}});
        let query = match name.is_empty() {
            true => {
                Query::List { api_version, kind, namespace, label_selector: Default::default() }
            }
            false if is_namespaced && namespace.is_none() => return nothing(),
            false => Query::Object { api_version, kind, namespace, name },
        };
        match fact(self.facts, &query) {
            Ok(Some(items @ Json::Array(_))) => {
                list["items"] = items;
                Ok(convert::to_value(&list, Numbers::Integers))
            }
            Ok(Some(object)) => Ok(convert::to_value(&object, Numbers::Integers)),
            Ok(None) | Err(Missing) => nothing(),
        }
    }
}
