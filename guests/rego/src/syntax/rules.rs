//! Parses a module: its package, imports and rules.

use super::{
    Body, Claim, Form, Module, Rule, Term,
    scanner::{NEWER_KEYWORDS, Parsed, Parser},
};
use crate::Version;

impl Parser<'_> {
    pub(super) fn module(&mut self) -> Parsed<Module> {
        if !self.eat_keyword("package") {
            return Err(self.expected("`package`"));
        }
        let mut module = Module { package: self.path()?, imports: Vec::new(), rules: Vec::new() };
        while !self.rest().is_empty() {
            match self.eat_keyword("import") {
                true => module.imports.extend(self.import()?),
                false => self.rule(&mut module.rules)?,
            }
        }
        Ok(module)
    }

    fn path(&mut self) -> Parsed<Vec<&'static str>> {
        let path = self.term()?;
        path.names().ok_or_else(|| self.fail_at(path.at, "expected a path such as `a.b`", None))
    }

    fn import(&mut self) -> Parsed<Option<(&'static str, Vec<&'static str>)>> {
        let (at, path) = (self.cursor.at, self.path()?);
        match path[..] {
            ["rego", "v1"] => self.version = Version::V1,
            ["future", "keywords"] => self.imported_keywords.extend(NEWER_KEYWORDS),
            ["future", "keywords", "every"] => self.imported_keywords.extend(["every", "in"]),
            ["future", "keywords", word @ ("contains" | "if" | "in" | "not")] => {
                self.imported_keywords.push(word);
            }
            ["data" | "input", ..] => {
                let alias = self.eat_keyword("as").then(|| self.name("a name")).transpose()?;
                return Ok(Some((alias.unwrap_or(path[path.len() - 1]), path)));
            }
            _ => {
                let help = "import `rego.v1`, `future.keywords`, or a path under `data` or `input`";
                return Err(self.fail_at(at, "unknown import", Some(help)));
            }
        }
        Ok(None)
    }

    /// Adds a definition for each body of the rule.
    fn rule(&mut self, rules: &mut Vec<Rule>) -> Parsed<()> {
        let (at, is_default) = (self.cursor.at, self.eat_keyword("default"));
        let (name, mut keys) = (self.name("a rule")?, self.keys()?);
        let is_function = self.eat("(");
        let arguments = if is_function { self.items(")")? } else { Vec::new() };
        let mut is_member = !is_function && !is_default && self.eat_keyword("contains");
        let mut value = if is_member { Some(self.expression()?) } else { self.value()? };
        let has_if = self.eat_keyword("if");
        let is_plain = value.is_none() && !is_function && !has_if;
        // In Rego v0, `a[b]` and `a.b` put a member in the set `a`.
        if is_plain && keys.len() == 1 && self.version == Version::V0 {
            (is_member, value) = (true, keys.pop());
        }
        if is_default && (has_if || value.is_none()) {
            return Err(self.fail_at(at, "a default must have a value and no body", None));
        }
        let body = self.body_of_rule(has_if)?;
        if body.is_empty() && value.is_none() && !is_function {
            return Err(self.expected("the rule's value or body"));
        }
        if is_function && keys.iter().any(|key| key.constant().is_none()) {
            return Err(self.fail_at(at, "a function's name cannot have a variable", None));
        }
        let truth = Term { at, form: Form::Constant(true.into()) };
        let value = value.unwrap_or_else(|| truth.clone());
        let branches = vec![(value.clone(), body)];
        let mut rule = Rule { at, name, keys, arguments, is_member, is_default, branches };
        loop {
            let at = self.cursor.at;
            if self.eat_keyword("else") {
                if is_member || is_default || rule.keys.iter().any(|it| it.constant().is_none()) {
                    return Err(self.fail_at(
                        at,
                        "only a rule with one value can have `else`",
                        None,
                    ));
                }
                let (value, has_if) = (self.value()?, self.eat_keyword("if"));
                let value = value.unwrap_or_else(|| truth.clone());
                rule.branches.push((value, self.body_of_rule(has_if)?));
            } else if self.rest().starts_with('{') {
                let next = Rule { branches: vec![(value.clone(), self.block()?)], ..rule.clone() };
                rules.push(std::mem::replace(&mut rule, next));
            } else {
                rules.push(rule);
                return Ok(());
            }
        }
    }

    fn value(&mut self) -> Parsed<Option<Term>> {
        (self.eat(":=") || self.eat("=")).then(|| self.expression()).transpose()
    }

    /// It is empty if there is none.
    fn body_of_rule(&mut self, has_if: bool) -> Parsed<Body> {
        match (has_if, self.rest().starts_with('{')) {
            (false, false) => Ok(Vec::new()),
            (false, true) if self.version == Version::V1 => {
                Err(self.expected("`if` before the body"))
            }
            (false, true) => self.block(),
            (true, false) => Ok(vec![self.statement()?]),
            // As in OPA, the brace starts a term if it can, unless that would be a bare set.
            (true, true) => {
                let start = self.cursor;
                let single = self.attempt(Self::statement).filter(|it| {
                    !matches!(it.claim, Claim::Holds(Term { form: Form::Set(_), .. }))
                });
                single.map(|it| Ok(vec![it])).unwrap_or_else(|| {
                    self.cursor = start;
                    self.block()
                })
            }
        }
    }
}
