//! What a Helm chart takes from its surroundings, as facts.

use std::{cell::Cell, sync::Arc};

use plimsoll_contract::{
    chart::{Capabilities, Fact, Release, Seed},
    facts::Query,
};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    clock::system_clock,
    facts::{Facts, LookupError},
    fault::Fault,
};

/// Bounds the time that one render can spend on keys, which counts towards no other limit.
const MAX_RSA_KEYS: u32 = 100;
/// The first second of 2026.
const FIXED_TIME: i64 = 1_767_225_600;

/// What a chart is rendered with, beside its values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChartInputs {
    /// The release. If its name is empty, a component's is made from its Site, and any other is
    /// `release-name`.
    pub release: Release,
    /// The cluster's version, and the APIs that it serves.
    pub capabilities: Capabilities,
    /// The secret from which passwords and keys are derived.
    pub seed: Seed,
}

impl ChartInputs {
    /// A first release at the present time, with a seed from the system's randomness.
    pub fn random() -> Self {
        let (mut inputs, mut bytes) = (Self::repeatable(), [0; 32]);
        inputs.release.unix_seconds = system_clock().unix_seconds;
        // A chart refuses to derive anything from an empty seed.
        inputs.seed.secret =
            getrandom::fill(&mut bytes).map(|()| hex::encode(bytes)).unwrap_or_default();
        inputs
    }

    /// A first release with a public seed and a fixed time. It is for objects that are compared or
    /// checked, and never deployed.
    pub fn repeatable() -> Self {
        let (mut release, mut seed) = (Release::default(), Seed::default());
        (release.name, release.unix_seconds, seed.secret) =
            (String::new(), FIXED_TIME, "public".into());
        Self { release, capabilities: Capabilities::default(), seed }
    }

    /// The inputs that `facts` have. The rest is as in [`Self::random`].
    pub fn of(facts: &dyn Facts) -> Result<Self, Fault> {
        fn read<T: DeserializeOwned>(
            facts: &dyn Facts,
            fact: &Fact,
            default: T,
        ) -> Result<T, Fault> {
            // Facts that know nothing of charts, such as `NoFacts`, may fail instead of having none.
            let Ok(Some(json)) = facts.resolve(&fact.query()) else { return Ok(default) };
            serde_json::from_str(&json).map_err(|error| Fault::unreadable("a chart's fact", &error))
        }
        let Self { release, capabilities, seed } = Self::random();
        Ok(Self {
            release: read(facts, &Fact::Release, release)?,
            capabilities: read(facts, &Fact::Capabilities, capabilities)?,
            seed: read(facts, &Fact::Seed, seed)?,
        })
    }

    pub(crate) fn named(mut self) -> Self {
        if self.release.name.is_empty() {
            self.release.name = Release::default().name;
        }
        self
    }

    /// Facts that have these inputs, and pass any other query on to `inner`.
    pub fn over<'a>(&'a self, inner: &'a dyn Facts) -> ChartFacts<'a> {
        ChartFacts { inputs: self, inner, keys: Cell::new(0) }
    }
}

/// See [`ChartInputs::over`].
pub struct ChartFacts<'a> {
    inputs: &'a ChartInputs,
    inner: &'a dyn Facts,
    keys: Cell<u32>,
}

impl Facts for ChartFacts<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        let ChartInputs { release, capabilities, seed } = self.inputs;
        let reply = match Fact::of(query) {
            Some(Fact::Release) => json!(release),
            Some(Fact::Capabilities) => json!(capabilities),
            Some(Fact::Seed) => json!(seed),
            Some(Fact::Primes { .. }) if self.keys.replace(self.keys.get() + 1) >= MAX_RSA_KEYS => {
                return Err(LookupError(format!(
                    "a render may make up to {MAX_RSA_KEYS} RSA keys"
                )));
            }
            Some(Fact::Primes { bits: bits @ (2048 | 4096), label }) => {
                json!(plimsoll_primes::derive(&seed.secret, &label, bits))
            }
            _ => return self.inner.resolve(query),
        };
        Ok(Some(reply.to_string().into()))
    }
}
