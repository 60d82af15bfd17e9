//! The built-in functions.

mod collections;
mod encoding;
mod glob;
mod graphs;
mod net;
mod numbers;
mod objects;
mod operators;
mod patch;
mod patterns;
mod sprintf;
mod text;
mod time;

pub(crate) use self::patterns::Patterns;
use crate::{Arena, Value};

/// A function's name, its number of arguments, and its code, which gets at least that many. As in
/// OPA, a call that fails is undefined.
pub(crate) type Builtin = (&'static str, u8, for<'a> fn(&Context<'a>, &[Value<'a>]) -> Outcome<'a>);

type Outcome<'a> = Option<Value<'a>>;

/// What a function has besides its arguments.
pub(crate) struct Context<'a> {
    pub(crate) arena: &'a Arena,
    pub(crate) patterns: &'a Patterns,
    /// In seconds since 1970.
    pub(crate) now: Option<i64>,
}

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

pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    let tables = [
        operators::BUILTINS,
        collections::BUILTINS,
        text::BUILTINS,
        sprintf::BUILTINS,
        objects::BUILTINS,
        patterns::BUILTINS,
        numbers::BUILTINS,
        encoding::BUILTINS,
        glob::BUILTINS,
        graphs::BUILTINS,
        net::BUILTINS,
        patch::BUILTINS,
        time::BUILTINS,
    ];
    tables.into_iter().flatten().find(|it| it.0 == name)
}

/// The way out, if `name` is a function of OPA that cannot run here.
pub(crate) fn unavailable(name: &str) -> Option<&'static str> {
    UNAVAILABLE.iter().find(|(start, _)| name.starts_with(start)).map(|(_, help)| *help)
}

impl<'a> Context<'a> {
    fn string(&self, text: impl AsRef<str>) -> Value<'a> {
        Value::string(self.arena, text.as_ref())
    }

    /// Bytes that are not UTF-8 become U+FFFD.
    fn lossy(&self, bytes: impl AsRef<[u8]>) -> Value<'a> {
        self.string(String::from_utf8_lossy(bytes.as_ref()))
    }

    fn array<T: Into<Value<'a>>>(&self, items: impl IntoIterator<Item = T>) -> Value<'a> {
        Value::array(self.arena, items.into_iter().map(Into::into))
    }

    fn set(&self, members: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        Value::set(self.arena, members)
    }

    fn object(&self, entries: impl IntoIterator<Item = (Value<'a>, Value<'a>)>) -> Value<'a> {
        Value::object(self.arena, entries)
    }

    fn whole(&self, number: i128) -> Value<'a> {
        Value::whole(self.arena, number)
    }
}
