//! Randomness that is derived from the release's seed and from the place of each call.
//!
//! A place is described by what stays the same when values are edited and a chart is upgraded: the
//! file, and for each include on the way the variable or key that gets the result, and the items of
//! the loops around it. Calls with the same description are told apart by their order.
//!
//! Any change to how a value is derived would change passwords in clusters. A test pins them.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use bstr::ByteSlice;
use data_encoding::HEXLOWER;
use hmac::{Hmac, KeyInit, Mac};
use plimsoll_gotemplate::{Caller, Origin, Value, format};
use plimsoll_sdk::{
    Facts, Missing,
    contract::chart::{Fact, Generated, Seed},
};
use sha2::{Digest, Sha256};

use crate::{context::fact, crypto::key::PrivateKey};

type Result<T> = std::result::Result<T, String>;
type Hash = [u8; 32];

/// The state of one render.
pub(crate) struct Draws {
    seed: Option<Seed>,
    /// Stands for the release, so that two releases with one seed get different values.
    release: Hash,
    /// For each rendered file's name, the same without the root chart's name.
    pub(crate) files: BTreeMap<Vec<u8>, String>,
    /// How often each place was reached, in each run of a file.
    counts: BTreeMap<(u64, Hash), u64>,
    ids: BTreeSet<String>,
    pub(crate) generated: Vec<Generated>,
}

impl Draws {
    pub(crate) fn new(seed: Option<Seed>, namespace: &str, release: &str) -> Self {
        let release = hash(&[namespace.as_bytes(), release.as_bytes()]);
        let (files, counts, ids, generated) = Default::default();
        Self {
            seed: seed.filter(|it| !it.secret.is_empty()),
            release,
            files,
            counts,
            ids,
            generated,
        }
    }

    pub(crate) fn is_used(&self) -> bool {
        !self.counts.is_empty()
    }
}

/// A stream of random bytes for one call.
pub(crate) struct Draw<'a> {
    draws: &'a RefCell<Draws>,
    facts: &'a Facts,
    seed: Hash,
    place: Hash,
    arguments: Hash,
    position: u64,
    block: Hash,
}

fn hash(parts: &[&[u8]]) -> Hash {
    let add = |all: Sha256, part: &&[u8]| {
        all.chain_update((part.len() as u64).to_be_bytes()).chain_update(part)
    };
    parts.iter().fold(Sha256::new(), add).finalize().into()
}

/// What an action's result is for: the variable that it sets, the key that it follows on its line,
/// or else the first string in it.
fn purpose<'t>(origin: &Origin<'t>) -> &'t [u8] {
    let text = origin.template.text();
    let action = text[origin.action.clone()].trim_start_with(|it| "{- \t\r\n".contains(it));
    let variable =
        action.split_once_str("=").map(|it| it.0.trim_end_with(|it| it == ':' || it == ' '));
    let variable =
        variable.filter(|it| it.starts_with(b"$") && *it != b"$_" && !it.contains(&b' '));
    let mut lines = text[..origin.action.start]
        .rsplit_str("\n")
        .map(|line| line.trim_with(|it| " -\"\r".contains(it)));
    let key = lines
        .next()
        .and_then(|line| Some(line[..line.find_byteset(":=")?].trim_end_with(|it| it == '"')));
    match variable.or(key) {
        // In `env`, the line above has the name.
        Some(b"value") => lines.next().unwrap_or_default(),
        Some(name) => name,
        None => action.split_str("\"").nth(1).unwrap_or_default(),
    }
}

/// What tells an item of a loop from the others, even when those come and go.
fn item_name((key, value): &(Value, Value)) -> Vec<u8> {
    let name = match (key, value) {
        (Value::Str(_), _) => key.clone(),
        (_, Value::Map(item)) => item.get("name").unwrap_or_else(|| key.clone()),
        (_, Value::Str(_) | Value::Int(..)) => value.clone(),
        _ => key.clone(),
    };
    format::print(&[name], false).unwrap_or_default()
}

impl<'a> Draw<'a> {
    pub(crate) fn new(
        draws: &'a RefCell<Draws>,
        facts: &'a Facts,
        caller: &Caller<'_>,
        function: &str,
        args: &[Value],
    ) -> Result<Self> {
        let (mut state, origins) = (draws.borrow_mut(), caller.origin());
        let seed = hash(&[state
            .seed
            .as_ref()
            .ok_or("there is no seed to derive it from")?
            .secret
            .as_bytes()]);
        // A file that is included for its checksum gets the values that it has when it is rendered.
        let file_of = |origin: &Origin<'_>| state.files.get(origin.name);
        let start = origins.iter().rposition(|origin| file_of(origin).is_some()).unwrap_or(0);
        let file = origins.get(start).and_then(file_of).map_or("", String::as_str);
        let mut place = hash(&[&state.release, file.as_bytes(), function.as_bytes()]);
        for origin in &origins[start..] {
            place =
                origin.items.iter().fold(place, |place, item| hash(&[&place, &item_name(item)]));
            place = hash(&[&place, purpose(origin)]);
        }
        let count =
            state.counts.entry((origins.get(start).map_or(0, |it| it.serial), place)).or_default();
        *count += 1;
        let (place, arguments) =
            (hash(&[&place, &count.to_be_bytes()]), hash(&[&format::print(args, true)?]));
        Ok(Self { draws, facts, seed, place, arguments, position: 0, block: Hash::default() })
    }

    /// Another stream for the same call.
    pub(crate) fn part(&self, name: &str) -> Self {
        Self { place: hash(&[&self.place, name.as_bytes()]), position: 0, ..*self }
    }

    /// A stream that changes with the call's arguments.
    pub(crate) fn by_arguments(self) -> Self {
        Self { place: hash(&[&self.place, &self.arguments]), position: 0, ..self }
    }

    pub(crate) fn byte(&mut self) -> u8 {
        let index = (self.position % 32) as usize;
        if index == 0 {
            let key: [u8; 64] = std::array::from_fn(|at| self.seed.get(at).copied().unwrap_or(0));
            let mac = Hmac::<Sha256>::new(&key.into()).chain_update(self.place);
            self.block =
                mac.chain_update(self.position.to_be_bytes()).finalize().into_bytes().into();
        }
        self.position += 1;
        self.block[index]
    }

    pub(crate) fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.byte()).collect()
    }

    pub(crate) fn array<const N: usize>(&mut self) -> [u8; N] {
        std::array::from_fn(|_| self.byte())
    }

    pub(crate) fn below(&mut self, end: u64) -> u64 {
        (u128::from_be_bytes(self.array()) % u128::from(end)) as u64
    }

    /// `None` in a round that only finds out which primes are needed.
    pub(crate) fn rsa_key(&self, bits: u32) -> Result<Option<PrivateKey>> {
        let query = Fact::Primes { bits, label: HEXLOWER.encode(&self.place[..16]) }.query();
        let key = match fact::<[String; 2]>(self.facts, &query) {
            Err(Missing) => return Ok(None),
            Ok(primes) => primes.and_then(|primes| {
                let [p, q] = primes.map(|text| HEXLOWER.decode(text.as_bytes()).ok());
                PrivateKey::rsa([&p?, &q?])
            }),
        };
        Ok(Some(key.ok_or("the host gave no primes for an RSA key")?))
    }

    /// The value that is kept for this call, or else the one that `derive` gives.
    pub(crate) fn value(
        &mut self,
        has_content: bool,
        derive: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<Value> {
        let id = HEXLOWER.encode(&hash(&[&self.seed, &self.place, &self.arguments])[..12]);
        let kept = self.draws.borrow().seed.as_ref().and_then(|seed| seed.kept.get(&id).cloned());
        let text = kept.map_or_else(|| derive(self), Ok)?;
        let mut state = self.draws.borrow_mut();
        if state.ids.insert(id.clone()) {
            let mut generated = Generated::default();
            (generated.id, generated.text, generated.has_content) = (id, text.clone(), has_content);
            state.generated.push(generated);
        }
        Ok(text.into())
    }
}
