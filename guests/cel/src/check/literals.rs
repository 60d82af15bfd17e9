//! What the API server requires of literals, once the types fit.

use cel::common::ast::operators;
use plimsoll_goregex::Regex;

use super::{
    checker::{Checker, place},
    tree::{Form, Node},
    types::Type,
};
use crate::{Arena, Value, library};

/// The API server evaluates these when it compiles them, if their argument is constant.
const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

impl Checker<'_, '_> {
    /// Checks `node` and all that is in it. Inside a call of `format`, a literal may mix types.
    pub(super) fn check_literals(&mut self, node: &Node<'_>, mut may_mix: bool) {
        match &node.form {
            Form::List if !may_mix => self.check_uniform(node.children.iter()),
            Form::Map if !may_mix => {
                self.check_uniform(node.children.iter().step_by(2));
                self.check_uniform(node.children.iter().skip(1).step_by(2));
            }
            Form::Call(call) => {
                may_mix |= call.name == "format";
                self.check_arguments(node, &call.name, call.is_method);
            }
            _ => {}
        }
        node.children.iter().for_each(|child| self.check_literals(child, may_mix));
    }

    #[inline(never)]
    fn check_uniform<'n>(&mut self, items: impl Iterator<Item = &'n Node<'n>>) {
        let mut first = None;
        for item in items {
            let of = match &item.of {
                Type::Unknown => continue,
                Type::Optional(value) if item.is_optional => value,
                _ if item.is_optional => {
                    self.error(place(item), "`?` needs an optional, but found `dyn`".into(), None);
                    return;
                }
                of => of,
            };
            let first = *first.get_or_insert(of);
            if first != of {
                let help = "convert the items to one type, or wrap each in `dyn(...)`";
                let message = format!("a literal mixes `{first}` and `{of}`");
                self.error(place(item), message, Some(help.into()));
                return;
            }
        }
    }

    #[inline(never)]
    fn check_arguments(&mut self, call: &Node<'_>, name: &str, is_method: bool) {
        match (name, &call.children[..]) {
            ("format", [template, values]) if matches!(values.form, Form::List) => {
                if let Some(Value::Str(template)) = template.literal()
                    && let Err((at, message)) = check_format(template, &values.children)
                {
                    self.error(place(at.unwrap_or(call)), message, None);
                }
            }
            ("matches" | "find" | "findAll", [text, pattern, ..]) => {
                // In `matches(text, pattern)`, the API server takes the text for a pattern too.
                let text = Some(text).filter(|_| !is_method);
                let is_checked = self.declared.is_compiled && pattern.literal().is_some();
                for node in text.into_iter().chain(Some(pattern).filter(|_| !is_checked)) {
                    if let Some(Ok(Value::Str(pattern))) = constant(&Arena::new(), node)
                        && let Err(reason) = Regex::new(pattern)
                    {
                        self.error(
                            place(node),
                            format!("invalid regular expression: {reason}"),
                            None,
                        );
                    }
                }
            }
            (operators::INDEX | operators::OPT_INDEX, [_, key]) => {
                use Value::{Bool, Double, Int, Str, Uint};
                if let Some(Ok(value)) = constant(&Arena::new(), key)
                    && !matches!(value, Bool(_) | Double(_) | Int(_) | Str(_) | Uint(_))
                {
                    self.error(place(key), "a key must be text, a number or a bool".into(), None);
                }
            }
            (_, [_]) if !is_method && CONVERSIONS.contains(&name) => {
                if let Some(Err(())) = constant(&Arena::new(), call) {
                    let message = format!("this constant cannot be converted by `{name}`");
                    self.error(place(call), message, None);
                }
            }
            _ => {}
        }
    }
}

/// The value of a literal or of conversions of one, or an error if the outermost one fails.
fn constant<'a>(arena: &'a Arena, node: &Node<'a>) -> Option<Result<Value<'a>, ()>> {
    let is_constant = |node: &Node<'a>| matches!(constant(arena, node), Some(Ok(_)));
    match (&node.form, &node.children[..]) {
        (Form::Literal(value), _) => Some(Ok(*value)),
        // No conversion depends on the items of a list or a map.
        (Form::List | Form::Map, items) => {
            items.iter().all(is_constant).then_some(Ok(Value::List(&[])))
        }
        (Form::Call(call), [argument]) if !call.is_method && CONVERSIONS.contains(&&*call.name) => {
            let value = constant(arena, argument)?.ok()?;
            let mut overloads =
                library::overloads().filter(|it| it.name == call.name && !it.method);
            Some(match overloads.find_map(|it| (it.run)(arena, &[value])) {
                Some(outcome) => outcome.map_err(drop),
                None if call.name == "dyn" => Ok(value),
                None => Err(()),
            })
        }
        _ => None,
    }
}

/// Checks the clauses of `template` against `values`. An error may name the value that causes it.
fn check_format<'n, 't>(
    template: &str,
    values: &'n [Node<'t>],
) -> Result<(), (Option<&'n Node<'t>>, String)> {
    let (mut rest, mut values) = (template, values.iter());
    while let Some((_, clause)) = rest.split_once('%') {
        if let Some(after) = clause.strip_prefix('%') {
            rest = after;
            continue;
        }
        let value = values.next().ok_or((None, "`format` has fewer values than clauses".into()))?;
        let after_precision = clause.strip_prefix('.').and_then(|digits| {
            digits.strip_prefix(|c: char| c.is_ascii_digit())?;
            Some(digits.trim_start_matches(|c: char| c.is_ascii_digit()))
        });
        let mut characters = after_precision.unwrap_or(clause).chars();
        let Some(verb) = characters.next().filter(|verb| "sdfebxXo".contains(*verb)) else {
            return Err((None, "`format` has an unknown clause after a `%`".into()));
        };
        if let Some(wrong) = unprintable(verb, value) {
            return Err((Some(wrong), format!("`%{verb}` cannot format `{}`", wrong.of)));
        }
        rest = characters.as_str();
    }
    values
        .next()
        .map_or(Ok(()), |it| Err((Some(it), "`format` has more values than clauses".into())))
}

/// The part of `value` that the clause `verb` does not take.
fn unprintable<'n, 't>(verb: char, value: &'n Node<'t>) -> Option<&'n Node<'t>> {
    use Type::*;
    match (verb, &value.of) {
        (_, Dyn | Unknown)
        | ('d' | 'o' | 'b' | 'x' | 'X', Int | Uint)
        | ('f' | 'e', Double | String)
        | ('b', Bool)
        | ('x' | 'X', String | Bytes) => None,
        ('s', Optional(_) | Library(_) | Struct(_)) => Some(value),
        ('s', _) if matches!(value.form, Form::List | Form::Map) => {
            value.children.iter().find_map(|item| unprintable(verb, item))
        }
        ('s', _) => None,
        _ => Some(value),
    }
}
