//! Every filter, test and function that a template can use.
//!
//! Each is listed by hand, so that an upgrade of MiniJinja adds none: a filter that
//! returned a safe string would have its result read as YAML.

mod data;
mod network;
mod text;
mod version;

use minijinja::{
    Environment, Error, State, Value, filters as builtin, functions, tests,
    value::{FunctionArgs, FunctionResult, Rest, ValueOrKwargs},
};
use plimsoll_sdk::{Source, contract::suggest::did_you_mean};

use crate::{
    convert,
    explain::{one_line, problem, raise},
};

macro_rules! register {
    ($environment:ident . $add:ident { $($name:literal => $function:expr),* $(,)? }) => {{
        $($environment.$add($name, $function);)*
        vec![$($name),*]
    }};
}

/// Installs everything, and returns the names of the filters and of the tests.
pub(crate) fn install(
    environment: &mut Environment,
    source: Source,
) -> (Vec<&'static str>, Vec<&'static str>) {
    environment.add_function("range", functions::range);
    environment.add_function("dict", functions::dict);
    environment.add_function("__namespace", functions::namespace);
    environment
        .add_function("fail", |message: &str| Err::<Value, _>(problem(one_line(message), None)));
    environment.add_function("file", move |path: &str| file(&source, path));
    environment
        .add_filter("__concat", |state: &State, parts: &Value| text::join(state, parts, None));

    let filters = register!(environment.add_filter {
        "to_yaml" => data::to_yaml, "from_yaml" => data::from_yaml,
        "to_json" => data::to_json, "tojson" => data::to_json, "from_json" => data::from_json,
        "default" => data::default, "required" => data::required, "merge" => data::merge,
        "keys" => data::keys, "values" => data::values, "pick" => data::pick, "omit" => data::omit,
        "string" => convert::to_text, "join" => text::join, "sha256" => text::sha256,
        "b64encode" => text::b64encode, "b64decode" => text::b64decode,
        "truncate_name" => text::truncate_name,
        "trim_prefix" => text::trim_prefix, "trim_suffix" => text::trim_suffix,
        "semver" => version::parts, "semver_matches" => version::matches,
        "cidr_host" => network::host, "cidr_subnet" => network::subnet,
        "cidr_netmask" => network::netmask, "cidr_prefix_length" => network::prefix_length,
        "cidr_contains" => network::contains, "cidr_overlaps" => network::overlaps,

        "abs" => strict(builtin::abs), "attr" => strict(builtin::attr),
        "batch" => strict(builtin::batch), "bool" => strict(builtin::bool),
        "capitalize" => strict(builtin::capitalize), "chain" => strict(builtin::chain),
        "count" => strict(builtin::length), "dictsort" => strict(builtin::dictsort),
        "first" => strict(builtin::first), "float" => strict(builtin::float),
        "format" => strict(builtin::format), "groupby" => strict(builtin::groupby),
        "int" => strict(builtin::int), "items" => strict(builtin::items),
        "last" => strict(builtin::last), "length" => strict(builtin::length),
        "lines" => strict(builtin::lines), "list" => strict(builtin::list),
        "lower" => strict(builtin::lower), "map" => strict(builtin::map),
        "max" => strict(builtin::max), "min" => strict(builtin::min),
        "reject" => strict(builtin::reject), "rejectattr" => strict(builtin::rejectattr),
        "replace" => strict(builtin::replace), "reverse" => strict(builtin::reverse),
        "round" => strict(builtin::round), "select" => strict(builtin::select),
        "selectattr" => strict(builtin::selectattr), "slice" => strict(builtin::slice),
        "sort" => strict(builtin::sort), "split" => strict(builtin::split),
        "sum" => strict(builtin::sum), "title" => strict(builtin::title),
        "trim" => strict(builtin::trim), "unique" => strict(builtin::unique),
        "upper" => strict(builtin::upper), "urlencode" => strict(builtin::urlencode),
        "zip" => strict(builtin::zip),
    });
    let tests = register!(environment.add_test {
        "defined" => tests::is_defined, "undefined" => tests::is_undefined,
        "none" => strict(tests::is_none), "boolean" => strict(tests::is_boolean),
        "true" => strict(tests::is_true), "false" => strict(tests::is_false),
        "number" => strict(tests::is_number), "integer" => strict(tests::is_integer),
        "float" => strict(tests::is_float), "string" => strict(tests::is_string),
        "sequence" => strict(tests::is_sequence), "iterable" => strict(tests::is_iterable),
        "mapping" => strict(tests::is_mapping), "odd" => strict(tests::is_odd),
        "even" => strict(tests::is_even), "divisibleby" => strict(tests::is_divisibleby),
        "startingwith" => strict(tests::is_startingwith), "endingwith" => strict(tests::is_endingwith),
        "lower" => strict(tests::is_lower), "upper" => strict(tests::is_upper),
        "in" => strict(tests::is_in),
        "eq" => strict(tests::is_eq), "equalto" => strict(tests::is_eq), "==" => strict(tests::is_eq),
        "ne" => strict(tests::is_ne), "!=" => strict(tests::is_ne),
        "lt" => strict(tests::is_lt), "<" => strict(tests::is_lt),
        "le" => strict(tests::is_le), "<=" => strict(tests::is_le),
        "gt" => strict(tests::is_gt), ">" => strict(tests::is_gt),
        "ge" => strict(tests::is_ge), ">=" => strict(tests::is_ge),
    });
    (filters, tests)
}

/// Wraps a MiniJinja built-in so that it refuses undefined arguments and never returns a safe
/// string.
fn strict<F, Rv, Args>(
    function: F,
) -> impl Fn(&mut State, Rest<ValueOrKwargs>) -> Result<Value, Error> + Send + Sync + 'static
where
    F: functions::Function<Rv, Args>,
    Rv: FunctionResult,
    Args: for<'a> FunctionArgs<'a>,
{
    let function = Value::from_function(function);
    move |state, arguments| {
        let arguments = arguments.into_values();
        arguments.iter().try_for_each(|argument| convert::defined(state, argument))?;
        let result = function.call(state, &arguments)?;
        Ok(match result.as_str() {
            Some(text) if result.is_safe() => Value::from(text),
            _ => result,
        })
    }
}

fn file(source: &Source, path: &str) -> Result<String, Error> {
    let Some(bytes) = source.get(path) else {
        let help = did_you_mean(path, source.iter().map(|(path, _)| path));
        let help =
            help.as_deref().unwrap_or("name it by its path from the folder of `module.yaml`");
        return Err(problem("the value names no file of the module", Some(help)));
    };
    Ok(plimsoll_yaml::decode(bytes).map_err(|error| raise(error.diagnostic(path)))?.into())
}
