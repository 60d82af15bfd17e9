//! The code that the exports of all worlds share.

use std::{any::Any, cell::Cell};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Diagnostic, Facts, Source, Stop, bindings::types};

thread_local! {
    static LOADED: Cell<Option<&'static dyn Any>> = const { Cell::new(None) };
}

/// A call's result, before it becomes its world's `outcome`.
pub(crate) enum Outcome<A> {
    Answer(A),
    Need(Vec<String>),
    Error(Vec<types::Diagnostic>),
}

pub(crate) fn load<G: 'static, D: Serialize>(
    files: Vec<types::File>,
    load: impl FnOnce(Source) -> Result<(G, D), Vec<Diagnostic>>,
) -> Result<String, Vec<types::Diagnostic>> {
    let source = files.into_iter().map(|file| (file.path, file.content)).collect();
    let (guest, description) = load(source).map_err(to_wit)?;
    LOADED.set(Some(Box::leak(Box::new(guest))));
    Ok(to_json(&description))
}

pub(crate) fn call<G: 'static, A>(
    facts: Vec<types::Fact>,
    run: impl FnOnce(&'static G, &Facts) -> Result<A, Stop>,
) -> Outcome<A> {
    let error = |message| Outcome::Error(to_wit(vec![Diagnostic::new(message)]));
    let Some(guest) = LOADED.get().and_then(<dyn Any>::downcast_ref) else {
        return error("the guest was called before it was loaded");
    };
    let facts = Facts::from_host(facts.into_iter().map(|fact| (fact.query, fact.value)));
    let result = run(guest, &facts);
    let missed = facts.take_missed();
    match result {
        _ if !missed.is_empty() => Outcome::Need(missed),
        Ok(answer) => Outcome::Answer(answer),
        Err(Stop::Error(diagnostics)) => Outcome::Error(to_wit(diagnostics)),
        Err(Stop::Missing) => error("the guest stopped for a fact that it never asked for"),
    }
}

/// The contract's types have only string keys, so they always serialize.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub(crate) fn from_json<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Vec<Diagnostic>> {
    // The parser's own message may quote the input, which may be secret.
    serde_json::from_str(json).map_err(|error| {
        vec![Diagnostic::new(format!("the {what} cannot be read at byte {}", error.column()))]
    })
}

fn to_wit(diagnostics: Vec<Diagnostic>) -> Vec<types::Diagnostic> {
    let convert = |diagnostic: Diagnostic| types::Diagnostic {
        message: diagnostic.message,
        position: diagnostic.position.map(|position| types::Position {
            file: position.file,
            line: position.line,
            column: position.column,
        }),
        help: diagnostic.help,
    };
    diagnostics.into_iter().map(convert).collect()
}
