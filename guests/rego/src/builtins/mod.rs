//! The built-in functions that regorus lacks here, or has with other results than OPA.

mod collections;
mod encoding;
mod glob;
mod net;
mod numbers;
mod objects;
pub(crate) mod operators;
mod patterns;
mod text;
mod time;

use regorus::{Engine, Value, unstable::BUILTINS};

pub(crate) use self::time::set_time;

/// A function's name, its number of arguments, and its code. As in OPA, a call that fails is undefined.
type Builtin = (&'static str, u8, fn(&[Value]) -> Option<Value>);

const OUTSIDE: &str = "a module is sealed and cannot reach a service; keep the data in the source or in an object of the cluster";
const RANDOM: &str = "a module has no randomness, so that a decision can be replayed; derive the value from the input";
const MISSING: &str = "Plimsoll does not have this function; write the rule without it, or leave this policy with OPA";
const FILES: &str = "a module sees one object at a time and no files; put the data in the source, where it is under `data`";

/// The starts of the names of OPA's, Gatekeeper's and conftest's other functions, with the way out.
const UNAVAILABLE: [(&str, &str); 23] = [
    ("crypto.parse_private_keys", MISSING),
    ("crypto.x509.", MISSING),
    ("external_data", OUTSIDE),
    ("graphql.", MISSING),
    ("http.send", OUTSIDE),
    ("io.jwt.", MISSING),
    ("json.match_schema", MISSING),
    ("json.verify_schema", MISSING),
    ("net.cidr_contains_matches", MISSING),
    ("net.cidr_merge", MISSING),
    ("net.lookup_ip_addr", OUTSIDE),
    ("opa.runtime", OUTSIDE),
    ("parse_combined_config_files", FILES),
    ("parse_config", FILES),
    ("providers.aws.", OUTSIDE),
    ("rand.intn", RANDOM),
    ("regex.globs_match", MISSING),
    ("rego.metadata.chain", MISSING),
    ("rego.parse_module", MISSING),
    ("strings.render_template", MISSING),
    ("uri.", MISSING),
    ("uuid.parse", MISSING),
    ("uuid.rfc4122", RANDOM),
];

fn all() -> impl Iterator<Item = &'static Builtin> {
    let tables = [
        collections::BUILTINS,
        encoding::BUILTINS,
        glob::BUILTINS,
        net::BUILTINS,
        numbers::BUILTINS,
        objects::BUILTINS,
        operators::BUILTINS,
        patterns::BUILTINS,
        text::BUILTINS,
        time::BUILTINS,
    ];
    tables.into_iter().flatten()
}

pub(crate) fn register(engine: &mut Engine) {
    for &(name, count, run) in all() {
        let call = move |arguments: Vec<Value>| Ok(run(&arguments).unwrap_or(Value::Undefined));
        // This fails only for a name that is added twice.
        let _ = engine.add_extension(name.into(), count, Box::new(call));
    }
}

/// The number of arguments of the built-in function `name`.
pub(crate) fn arguments(name: &str) -> Option<usize> {
    let added = || all().find(|it| it.0 == name).map(|it| it.1);
    BUILTINS.get(name).map(|(_, count)| *count).or_else(added).map(usize::from)
}

/// The way out, if `name` is a function of OPA that cannot run here.
pub(crate) fn unavailable(name: &str) -> Option<&'static str> {
    UNAVAILABLE.iter().find(|(start, _)| name.starts_with(start)).map(|(_, help)| *help)
}

fn string(value: &Value) -> Option<&str> {
    value.as_string().ok().map(|text| &**text)
}

/// The items of an array or a set.
fn items(value: &Value) -> Option<Vec<&Value>> {
    match value {
        Value::Array(items) => Some(items.iter().collect()),
        Value::Set(items) => Some(items.iter().collect()),
        _ => None,
    }
}

fn array<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Vec::from_iter(items.into_iter().map(Into::into)).into()
}
