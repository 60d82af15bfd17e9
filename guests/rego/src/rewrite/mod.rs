//! Writes a module again, in Rego that regorus evaluates as OPA evaluates the original.
//!
//! | In OPA | In regorus | So |
//! |---|---|---|
//! | `not f(x.y)` is undefined if `x.y` is | It is true | Operands are evaluated before the negation |
//! | A local variable hides a rule | The two are confused | Each declared variable gets a name of its own |
//! | Statements run in order, once their variables are bound | It reorders them, at times wrongly | The order is found here, and enforced |
//! | Arithmetic or a loop on a wrong type is undefined | Evaluation ends | They become calls |
//! | A result may index with a variable of the body | It may loop over that again | The body computes the result |
//! | Any function can put its result in an argument | Only its own can | That becomes `=` |
//!
//! Each rule and statement keeps its line, so that errors name the right one.

mod expressions;
mod metadata;
mod order;
mod scope;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use regorus::unstable::{Expr, Module, Rule, RuleBody, RuleHead, Span};

use self::scope::Scopes;
use crate::{
    Place, Problem,
    syntax::{self, is_keyword},
};

/// Encloses a line number in the text that is being written. JSON escapes it in any string.
const LINE_MARK: char = '\u{1}';

struct Writer<'m> {
    /// The module's original text.
    text: &'m str,
    rule: &'m Rule,
    scopes: Scopes<'m>,
    /// The full path of each rule of the package, and of each import.
    paths: &'m BTreeMap<&'m str, String>,
    /// The statements that compute the parts of the head that is being written.
    results: Vec<String>,
    /// A function's arguments, and the tests that its repeated ones are equal.
    arguments: Vec<String>,
    equalities: Vec<String>,
}

/// The text of `module`, whose package has the rules `siblings` in all its files. Fails if a rule's
/// result has a variable that nothing binds.
pub(crate) fn rewrite(
    module: &Module,
    siblings: &BTreeSet<&str>,
    text: &str,
) -> Result<String, Problem> {
    let mut marked = format!("package {}\n", path(&module.package.refr));
    let package = format!(
        "data{}",
        String::from_iter(syntax::names(&module.package.refr).into_iter().map(field))
    );
    let mut paths =
        BTreeMap::from_iter(siblings.iter().map(|name| (*name, package.clone() + &field(name))));
    for import in &module.imports {
        let names = syntax::names(&import.refr);
        if let (["data" | "input", ..], Some(last)) = (&names[..], names.last()) {
            let alias = import.r#as.as_ref().map_or(*last, |it| it.text());
            paths.insert(alias, path(&import.refr));
            if !matches!(alias, "data" | "input") {
                marked += &format!("import {} as {alias}\n", path(&import.refr));
            }
        }
    }
    let globals = paths.keys().copied().collect();
    for rule in &module.policy {
        marked += &mark(rule.span());
        marked += &Writer {
            text,
            rule,
            scopes: Scopes::new(&globals),
            paths: &paths,
            results: Vec::new(),
            arguments: Vec::new(),
            equalities: Vec::new(),
        }
        .rule()?;
        marked.push('\n');
    }
    let (mut written, mut line) = (String::new(), 1);
    for (index, part) in marked.split(LINE_MARK).enumerate() {
        let breaks = || "\n".repeat(part.parse().unwrap_or(0_usize).saturating_sub(line));
        let part = if index % 2 == 0 { part.to_owned() } else { breaks() };
        line += part.matches('\n').count();
        written += &part;
    }
    Ok(written)
}

/// Makes what follows start on the line of `span`, unless that is already past.
fn mark(span: &Span) -> String {
    format!("{LINE_MARK}{}{LINE_MARK}", span.line)
}

/// A chain whose keys are all written out.
fn path(chain: &Expr) -> String {
    let names = syntax::names(chain);
    String::from_iter(
        names
            .iter()
            .take(1)
            .map(|it| (*it).to_owned())
            .chain(names.iter().skip(1).map(|it| field(it))),
    )
}

/// `.name`, or `["name"]` where that is needed.
fn field(name: &str) -> String {
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    match is_plain && (name == "contains" || !is_keyword(name)) {
        true => format!(".{name}"),
        false => format!("[{}]", serde_json::Value::from(name)),
    }
}

impl<'m> Writer<'m> {
    fn rule(mut self) -> Result<String, Problem> {
        let (head, bodies) = match self.rule {
            Rule::Spec { head, bodies, .. } => (head, bodies),
            Rule::Default { refr, args, value, .. } => {
                let arguments =
                    if args.is_empty() { String::new() } else { format!("({})", self.list(args)) };
                return Ok(format!(
                    "default {}{arguments} := {}",
                    path(refr),
                    self.expression(value)
                ));
            }
        };
        if let RuleHead::Func { args, .. } = head {
            args.iter().for_each(|argument| self.argument(argument));
        }
        let Some((first, rest)) = bodies.split_first() else {
            return self.definition(None, |writer| writer.head(head));
        };
        let mut text = self.definition(Some(first), |writer| writer.head(head))?;
        for body in rest {
            text += &self.definition(Some(body), |writer| match (&body.assign, body.is_else) {
                (Some(assign), true) => format!(" else := {}", writer.result(&assign.value)),
                (None, true) => " else := true".into(),
                (_, false) => format!("\n{}", writer.head(head)),
            })?;
        }
        Ok(text)
    }

    /// regorus lets the second `x` of `f(x, x)` hide the first.
    fn argument(&mut self, pattern: &'m Expr) {
        self.scopes.declare_argument(pattern);
        let mut written = self.expression(pattern);
        if written != "_" && self.arguments.contains(&written) {
            let name = self.scopes.generate("argument");
            self.equalities.push(format!("{name} == {written}"));
            written = name;
        }
        self.arguments.push(written);
    }

    /// One body, after the `head` that uses its variables.
    fn definition(
        &mut self,
        body: Option<&'m RuleBody>,
        head: impl FnOnce(&mut Self) -> String,
    ) -> Result<String, Problem> {
        self.scopes.enter();
        let body =
            body.filter(|it| !it.query.stmts.is_empty()).map(|it| self.statements(&it.query));
        let mut statements = [self.equalities.clone(), body.unwrap_or_default()].concat();
        self.scopes.set_in_head(true);
        let head = head(self);
        self.scopes.set_in_head(false);
        self.scopes.leave();
        if let Some((variable, problem)) = self.scopes.mistake {
            let message = format!("variable `{}` {problem}", variable.text());
            return Err(Problem { message, place: Place::of(0, variable), help: None });
        }
        statements.append(&mut self.results);
        Ok(if statements.is_empty() {
            head
        } else {
            format!("{head} if {{ {} }}", self.body(statements))
        })
    }

    /// A part of a head, or of what a comprehension collects. One that has a computed key in it becomes a variable of the body.
    fn result(&mut self, expr: &'m Expr) -> String {
        let (written, mut has_key) = (self.expression(expr), false);
        syntax::expression(expr, &mut |part| {
            has_key |= syntax::reference(part)
                .map_or(matches!(part, Expr::RefBrack { .. } | Expr::RefDot { .. }), |it| {
                    it.1.contains(&None)
                });
        });
        if !has_key {
            return written;
        }
        let name = self.scopes.generate("result");
        self.results.push(format!("{name} = {written}"));
        name
    }

    fn head(&mut self, head: &'m RuleHead) -> String {
        let (name, assign) = match head {
            RuleHead::Set { refr, key: Some(key), .. } => {
                return format!("{} contains {}", self.defined(refr), self.result(key));
            }
            // In Rego v0, `a.b { ... }` puts "b" in the set `a`.
            RuleHead::Set { refr, key: None, .. } => {
                let names = syntax::names(refr);
                return format!(
                    "{} contains {}",
                    names[0],
                    serde_json::Value::from(names[1..].join("."))
                );
            }
            RuleHead::Compr { refr, assign, .. } => (self.defined(refr), assign),
            RuleHead::Func { refr, assign, .. } => {
                (format!("{}({})", path(refr), self.arguments.join(", ")), assign)
            }
        };
        format!("{name} := {}", assign.as_ref().map_or("true".into(), |it| self.result(&it.value)))
    }

    /// The chain that a rule defines, whose first name is never a variable.
    fn defined(&mut self, chain: &'m Expr) -> String {
        match chain {
            Expr::RefDot { refr, field: name, .. } => self.defined(refr) + &field(name.0.text()),
            Expr::RefBrack { refr, index, .. } => {
                format!("{}[{}]", self.defined(refr), self.result(index))
            }
            name => name.span().text().into(),
        }
    }
}
