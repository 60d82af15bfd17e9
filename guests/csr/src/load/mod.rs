//! Reads `rules.yaml`. One load reports every broken rule.

mod expression;
mod settings;

use std::collections::BTreeSet;

use plimsoll_cel::{Arena, Env, Fields, json, names};
use plimsoll_sdk::{
    Diagnostic, Position, Source,
    csr::{Decision, Description},
};
use plimsoll_yaml::{Field, Labels};
use serde_json::Value;

use self::{
    expression::{Read, compile, text_or_expression},
    settings::SettingsEvaluator,
};
use crate::{
    Rules, Variables,
    functions::Functions,
    request::{REQUEST, REQUESTER},
    rule::{DECISIONS, Rule},
};

const FILE: &str = "rules.yaml";
const FORMAT: u64 = 1;
/// The cluster removes a request that has been pending for this long.
const MAX_RETRY_SECONDS: u64 = 24 * 3600;

type LoadResult<T> = Result<T, Vec<Diagnostic>>;

pub(crate) fn load(source: &Source, settings: &Value) -> LoadResult<(Rules, Description)> {
    let single = |problem| vec![problem];
    let document = read(source).map_err(single)?;
    let file = Field::root(FILE, &document, Labels::KeyOfParent);
    check_top_level(&file).map_err(single)?;

    let mut env = Env::new();
    let mut functions =
        Functions::declare(&mut env).map_err(|error| single(Diagnostic::new(error.message)))?;
    let settings_name = env.variable_with_fields("settings", settings_fields(source, settings));
    let arena: &'static Arena = Box::leak(Box::default());
    let settings = json::parse(arena, settings.to_string().leak()).map_err(|error| {
        single(Diagnostic::new(format!("the settings cannot be read: {error}")))
    })?;

    let mut evaluator = SettingsEvaluator {
        env: env.clone(),
        functions: &functions,
        settings: (settings_name, settings),
    };
    for name in ["object", "request", "requester", "now", "variables", "facts"] {
        let message = format!("`{name}` is not known at load");
        evaluator.env.unavailable(name, &message, "only `settings` can be used here");
    }
    let checks = file.list("checks").map_err(single)?;
    let mut warnings: Vec<_> = collect_all(checks.iter().map(|check| evaluator.check(check)))?
        .into_iter()
        .flatten()
        .collect();
    let signers = evaluator.signers(&file).map_err(single)?;
    let declared = named_entries(&file, "facts", "fact", check_identifier)?;
    let declared_facts = collect_all(declared.iter().map(|(_, fact)| evaluator.fact(fact)))?;
    for ((name, _), (kind, enabled)) in declared.iter().zip(&declared_facts) {
        functions.declare_fact(&mut env, name, kind, *enabled);
    }
    if declared.is_empty() {
        env.unavailable("facts", "no fact is declared", "add one to the list `facts`");
    }

    let variables = Variables {
        settings: settings_name,
        object: env.variable("object"),
        request: env.variable_with_fields("request", REQUEST),
        requester: env.variable_with_fields("requester", REQUESTER),
        now: env.variable("now"),
    };
    // Stops at the first broken variable, since every use of it would be reported too.
    for (name, variable) in named_entries(&file, "variables", "variable", check_identifier)? {
        variable.only(&["name", "expression"]).map_err(single)?;
        let expression = variable.required("expression").and_then(|e| compile(&e, &env, None));
        env.define(&format!("variables.{name}"), expression.map_err(single)?.program);
    }
    let rules = named_entries(&file, "rules", "rule", check_rule_name)?;
    let rules = collect_all(rules.iter().map(|(name, rule)| read_rule(name, rule, &env)))?;
    if rules.is_empty() {
        return Err(single(file.error("needs at least one entry in `rules`")));
    }
    if let Some([always, next]) = rules.array_windows().find(|[rule, _]| rule.condition.is_none()) {
        warnings.push(
            next.problem(&format!("is never reached, since `{}` has no condition", always.name)),
        );
    }

    let facts: BTreeSet<_> =
        declared_facts.into_iter().filter_map(|(kind, on)| on.then_some(kind)).collect();
    let description =
        Description { signers: signers.clone(), facts: facts.into_iter().collect(), warnings };
    Ok((Rules { env, variables, functions, settings, signers, rules }, description))
}

fn read(source: &Source) -> Read<plimsoll_yaml::Document> {
    let bytes = source.get(FILE).ok_or_else(|| {
        Diagnostic::new(format!("a csr module needs a file `{FILE}`"))
            .with_help("`plimsoll new csr` writes one to start from")
    })?;
    let document = plimsoll_yaml::read_one(bytes).map_err(|error| error.diagnostic(FILE))?;
    document.ok_or_else(|| Diagnostic::new("the file is empty").at(Position::new(FILE, 0, 0)))
}

fn check_top_level(file: &Field<'_>) -> Read<()> {
    // Check the format first, since a later format may have other fields.
    if let Some(format) = file.get("format").filter(|format| *format.value != FORMAT) {
        return Err(
            format.error(&format!("must be the number {FORMAT} for this version of Plimsoll"))
        );
    }
    file.only(&["format", "signers", "signersExpression", "checks", "facts", "variables", "rules"])
}

/// The settings that have a value or are in the schema, so that a misspelt one is refused.
fn settings_fields(source: &Source, settings: &Value) -> Fields {
    let schema =
        source.get("values.schema.json").and_then(|bytes| plimsoll_yaml::read_one(bytes).ok()?);
    let listed = schema.as_ref().map_or(&Value::Null, |schema| &schema.value["properties"]);
    let keys =
        [settings, listed].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys());
    Fields(keys.map(|key| (&*key.clone().leak(), Fields::ANY)).collect::<Vec<_>>().leak())
}

fn collect_all<T>(results: impl Iterator<Item = Read<T>>) -> LoadResult<Vec<T>> {
    let mut problems = Vec::new();
    let read = results
        .filter_map(|result| result.map_err(|problem| problems.push(problem)).ok())
        .collect();
    if problems.is_empty() { Ok(read) } else { Err(problems) }
}

/// The entries of the list at `key`, each with its name, which must be unique and pass `check`.
fn named_entries<'d>(
    file: &Field<'d>,
    key: &str,
    noun: &str,
    check: fn(&str) -> Result<(), &'static str>,
) -> LoadResult<Vec<(&'d str, Field<'d>)>> {
    let mut seen = BTreeSet::new();
    collect_all(file.list(key).map_err(|problem| vec![problem])?.iter().map(|entry| {
        let field = entry.required("name")?;
        let name = field.text()?;
        check(name).map_err(|help| {
            field.error(&format!("cannot be `{}`", name.escape_debug())).with_help(help)
        })?;
        if !seen.insert(name) {
            return Err(field.error(&format!("repeats `{name}`")));
        }
        Ok((name, entry.renamed(format!("{noun} `{name}`"))))
    }))
}

fn check_identifier(name: &str) -> Result<(), &'static str> {
    let fits = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !name.starts_with(|first: char| first.is_ascii_digit());
    fits.then_some(()).ok_or("use letters, digits and `_`, and do not start with a digit")
}

fn check_rule_name(name: &str) -> Result<(), &'static str> {
    (names::dns1123_label(name).is_empty().then_some(()))
        .ok_or("use up to 63 lowercase letters, digits and `-`, with a letter or digit at each end")
}

fn read_rule(name: &str, rule: &Field<'_>, env: &Env) -> Read<Rule> {
    rule.only(&[
        "name",
        "condition",
        "decision",
        "decisionExpression",
        "message",
        "messageExpression",
        "retryAfterSeconds",
    ])?;
    let written = rule
        .get("decision")
        .map(|word| word.one_of(&DECISIONS.map(Decision::as_str)))
        .transpose()?;
    let retry = |retry: Field<'_>| match retry.value.as_u64() {
        _ if written.is_some_and(|word| word != "wait") => {
            Err(retry.error("goes only with `wait`"))
        }
        Some(seconds @ 1..=MAX_RETRY_SECONDS) => Ok(seconds as u32),
        _ => Err(retry.error(&format!("must be an integer from 1 to {MAX_RETRY_SECONDS}"))),
    };
    Ok(Rule {
        name: name.into(),
        position: rule.position().unwrap_or_default(),
        condition: rule.get("condition").map(|c| compile(&c, env, Some("bool"))).transpose()?,
        decision: text_or_expression(rule, "decision", env)?,
        message: text_or_expression(rule, "message", env)?,
        retry_after_seconds: rule.get("retryAfterSeconds").map(retry).transpose()?,
    })
}
