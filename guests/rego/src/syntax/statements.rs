//! Parses bodies.

use super::{
    Body, Claim, Form, Loop, Statement, Term,
    scanner::{Parsed, Parser},
};

impl Parser<'_> {
    /// The statements up to `close`.
    pub(super) fn body(&mut self, close: &str) -> Parsed<Body> {
        let mut body = Vec::new();
        loop {
            body.push(self.statement()?);
            let is_separated = self.eat(";") || self.is_on_new_line();
            if self.eat(close) {
                return Ok(body);
            }
            if !is_separated {
                return Err(self.expected(&format!("`;`, a new line or `{close}`")));
            }
        }
    }

    pub(super) fn block(&mut self) -> Parsed<Body> {
        self.expect("{")?;
        self.nested(|parser| parser.body("}"))
    }

    pub(super) fn statement(&mut self) -> Parsed<Statement> {
        let claim = if self.eat_keyword("some") {
            self.some()?
        } else if self.eat_keyword("every") {
            let patterns = self.patterns()?;
            Claim::Every(self.loop_of(patterns)?, self.block()?)
        } else if !self.eat_keyword("not") {
            self.claim()?
        } else if !self.imported_keywords.contains(&"not") {
            Claim::Not(self.claim()?.into())
        } else if self.rest().starts_with('{') {
            Claim::Never(self.block()?)
        } else {
            Claim::Never(vec![Statement { claim: self.claim()?, changes: Vec::new() }])
        };
        Ok(Statement { claim, changes: self.changes()? })
    }

    pub(super) fn changes(&mut self) -> Parsed<Vec<(Term, Term)>> {
        let mut changes = Vec::new();
        while self.eat_keyword("with") {
            let target = self.term()?;
            if !self.eat_keyword("as") {
                return Err(self.expected("`as`"));
            }
            changes.push((target, self.item()?));
        }
        Ok(changes)
    }

    fn claim(&mut self) -> Parsed<Claim> {
        let left = self.expression()?;
        Ok(if self.eat(":=") {
            Claim::Assign(left, self.expression()?)
        } else if self.eat("=") {
            Claim::Unify(left, self.expression()?)
        } else {
            Claim::Holds(left)
        })
    }

    fn some(&mut self) -> Parsed<Claim> {
        let patterns = self.patterns()?;
        let are_names = patterns.iter().all(|it| matches!(it.form, Form::Name(_)));
        if are_names && self.word() != "in" {
            return Ok(Claim::Declare(patterns));
        }
        self.loop_of(patterns).map(Claim::Some)
    }

    fn patterns(&mut self) -> Parsed<Vec<Term>> {
        let mut patterns = vec![self.term()?];
        while self.eat(",") {
            patterns.push(self.term()?);
        }
        Ok(patterns)
    }

    fn loop_of(&mut self, mut patterns: Vec<Term>) -> Parsed<Loop> {
        let (value, key) = (patterns.pop(), patterns.pop());
        match value {
            Some(value) if patterns.is_empty() && self.eat_keyword("in") => {
                Ok(Loop { key, value, collection: self.relation()? })
            }
            _ => Err(self.expected("`in` after one or two variables")),
        }
    }
}
