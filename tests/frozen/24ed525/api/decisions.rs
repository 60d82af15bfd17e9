//! The released items of `plimsoll_decisions`.

use std::{collections::BTreeMap, fmt::Debug, path::PathBuf, sync::Arc, time::Duration};

use plimsoll_contract::facts;
use plimsoll_decisions::{
    Change, Counts, Entry, Example, FORMAT, Finding, Group, Line, Log, LogConfig, Outcome, Reader,
    Record, Tally, claims, compare, replay, shadow, silence, verdict, weight,
};
use plimsoll_runtime::{Call, Facts, Fault, Kind, Limits, Loaded, Observer, Output, settings};
use serde::{Serialize, de::DeserializeOwned};

constants! {
    FORMAT: u32;
}

structs! {
    Change { rule: String, effect: String, detail: String, quote: String }
    Counts {
        decisions: u64, identical: u64, changed: u64, undetermined: u64, faulted: u64,
        redacted: u64, redacted_unlike: u64, new_faults: u64
    }
    Example { file: String, line: u64, subject: String, detail: String, message: String }
    Finding { file: String, line: u64, subject: String, outcome: Outcome }
    Group { rule: String, effect: String, count: u64, examples: Vec<Example> }
    Line { number: u64, bytes: Vec<u8> }
    LogConfig { path: Option<PathBuf>, sample: f64, max_bytes: u64, keep: u32 }
}

fields! {
    Record { time: String, module: _, settings: settings::Settings, limits: Limits }
    Tally { counts: Counts, verdicts: BTreeMap<[&'static str; 2], u64> }
}

enums! {
    Entry { Record(Box<Record>), Dropped(u64), CutOff, Foreign, Damaged(String) }
    Outcome {
        Compared { verdicts: [&'static str; 2], changes: Vec<Change> },
        Undetermined(Box<facts::Query>), Faulted { reason: String }, Redacted { alike: bool }
    }
}

implementations! {
    Change: Clone, Debug, Eq, Send, Sync;
    Counts: Copy, Debug, Default, Eq, Send, Serialize, Sync;
    Entry: Send, Sync;
    Example: Clone, Debug, Eq, Send, Serialize, Sync;
    Finding: Send, Sync;
    Group: Clone, Debug, Eq, Send, Serialize, Sync;
    Line: Send, Sync;
    Log: Observer, Send, Sync;
    LogConfig: Clone, Debug, Send, Sync;
    Outcome: Clone, Debug, Eq, Send, Sync;
    Reader<'_>: Iterator;
    Record: Clone, DeserializeOwned, Send, Serialize, Sync;
    Tally: Clone, Debug, Default, Send, Sync;
}

functions! {
    Entry::parse(&[u8]) -> Entry;
    Log::open(LogConfig) -> std::io::Result<Arc<Log>>;
    Log::flush(&Log, Duration) -> bool;
    Outcome::between(&Result<Output, Fault>, &Result<Output, Fault>) -> Outcome;
    Outcome::is_same(&Outcome) -> bool;
    Outcome::without_quotes(Outcome) -> Outcome;
    Reader::new(&[u8]) -> std::io::Result<Reader<'_>>;
    Record::subject(&Record) -> String;
    Tally::new(usize) -> Tally;
    Tally::add(&mut Tally, &Finding);
    Tally::changes(&Tally) -> Vec<&Group>;
    Tally::lacking(&Tally) -> Vec<&Group>;
    claims(&Loaded, &str) -> bool;
    compare(&Output, &Output) -> Vec<Change>;
    replay(&Record, &Loaded, &dyn Facts) -> Option<Outcome>;
    shadow(&Loaded, &Call, &Loaded, &dyn Facts) -> (Outcome, String);
    silence(Kind) -> Output;
    verdict(&Output) -> &'static str;
    weight(&Call) -> usize;
}
