//! Parses terms and operators.

use super::{
    Claim, Collection, Form, Statement, Term,
    scanner::{Parsed, Parser},
};
use crate::Value;

/// Each symbol, how tightly it binds, and its function.
const OPERATORS: [(&str, u8, &str); 13] = [
    ("==", 1, "equal"),
    ("!=", 1, "neq"),
    ("<=", 1, "lte"),
    (">=", 1, "gte"),
    ("<", 1, "lt"),
    (">", 1, "gt"),
    ("|", 2, "or"),
    ("&", 3, "and"),
    ("+", 4, "plus"),
    ("-", 4, "minus"),
    ("*", 5, "mul"),
    ("/", 5, "div"),
    ("%", 5, "rem"),
];

fn operator(function: &'static str, operands: Vec<Term>) -> Term {
    Term { at: operands[0].at, form: Form::Operator(function, operands) }
}

impl Parser<'_> {
    /// An expression where a comma can only belong to `key, value in collection`.
    pub(super) fn expression(&mut self) -> Parsed<Term> {
        self.nested(|parser| {
            let mut first = parser.relation()?;
            if parser.eat(",") {
                let value = parser.relation()?;
                if !parser.eat_keyword("in") {
                    return Err(parser.expected("`in`"));
                }
                first = operator("internal.member_3", vec![first, value, parser.relation()?]);
            }
            parser.memberships(first)
        })
    }

    /// An expression in a list.
    pub(super) fn item(&mut self) -> Parsed<Term> {
        let first = self.term()?;
        self.item_after(first)
    }

    fn item_after(&mut self, first: Term) -> Parsed<Term> {
        let first = self.operations(first, 1)?;
        self.memberships(first)
    }

    fn memberships(&mut self, mut left: Term) -> Parsed<Term> {
        self.nested(|parser| {
            while parser.eat_keyword("in") {
                parser.deepen()?;
                left = operator("internal.member_2", vec![left, parser.relation()?]);
            }
            Ok(left)
        })
    }

    /// An expression without `in`.
    pub(super) fn relation(&mut self) -> Parsed<Term> {
        let first = self.term()?;
        self.operations(first, 1)
    }

    /// `left` with the operators after it that bind at least as tightly as `least`.
    fn operations(&mut self, mut left: Term, least: u8) -> Parsed<Term> {
        self.nested(|parser| {
            while let Some(&(symbol, level, function)) =
                OPERATORS.iter().find(|it| parser.rest().starts_with(it.0))
                && level >= least
            {
                parser.eat(symbol);
                let right = parser.term()?;
                left = operator(function, vec![left, parser.operations(right, level + 1)?]);
                parser.deepen()?;
            }
            Ok(left)
        })
    }

    /// An operand, with the keys and the arguments that are attached to it.
    pub(super) fn term(&mut self) -> Parsed<Term> {
        self.nested(|parser| {
            let at = parser.cursor.at;
            let mut term = Term { at, form: parser.start_of_term()? };
            loop {
                let keys = parser.keys()?;
                if !keys.is_empty() {
                    term = Term { at, form: Form::Chain(term.into(), keys) };
                }
                match term.names() {
                    Some(names) if parser.eat_attached("(") => {
                        term.form = match (&names[..], parser.items(")")?) {
                            (["set"], none) if none.is_empty() => Form::Set(none),
                            (_, arguments) => Form::Call(names, arguments),
                        };
                    }
                    _ => return Ok(term),
                }
            }
        })
    }

    pub(super) fn keys(&mut self) -> Parsed<Vec<Term>> {
        let mut keys = Vec::new();
        loop {
            if self.eat_attached(".") {
                let (at, name) = (self.cursor.at, self.word());
                if name.is_empty() || !self.eat_attached(name) {
                    return Err(self.expected("a name right after the dot"));
                }
                keys.push(Term { at, form: Form::Constant(name.into()) });
            } else if self.eat_attached("[") {
                keys.push(self.expression()?);
                self.expect("]")?;
            } else {
                return Ok(keys);
            }
        }
    }

    fn start_of_term(&mut self) -> Parsed<Form> {
        let at = self.cursor.at;
        Ok(match *self.rest().as_bytes() {
            [b'0'..=b'9', ..] | [b'-' | b'.', b'0'..=b'9', ..] | [b'-', b'.', ..] => {
                Form::Constant(self.number()?)
            }
            [quote @ (b'"' | b'`'), ..] => {
                let (text, end) = self.text(at + 1, quote, false)?;
                self.move_to(end + 1);
                Form::Constant(text.into())
            }
            [b'$', quote @ (b'"' | b'`'), ..] => self.template(quote)?,
            _ if self.eat("-") => {
                let zero = Term { at, form: Form::Constant(Value::Int(0)) };
                Form::Operator("minus", vec![zero, self.term()?])
            }
            _ if self.eat("(") => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner.form
            }
            _ if self.eat("[") => self.array()?,
            _ if self.eat("{") => self.set_or_object()?,
            _ if self.eat_keyword("null") => Form::Constant(Value::Null),
            _ if self.eat_keyword("true") => Form::Constant(true.into()),
            _ if self.eat_keyword("false") => Form::Constant(false.into()),
            _ => Form::Name(self.name("an expression")?),
        })
    }

    /// The items up to `close`.
    pub(super) fn items(&mut self, close: &str) -> Parsed<Vec<Term>> {
        if self.eat(close) {
            return Ok(Vec::new());
        }
        let first = self.item()?;
        self.list(first, close, Self::item)
    }

    fn list<T>(
        &mut self,
        first: T,
        close: &str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![first];
        loop {
            let has_comma = self.eat(",");
            if self.eat(close) {
                return Ok(items);
            }
            if !has_comma {
                let help = self.rest().starts_with(":=").then_some(
                    "if this is a comprehension, put brackets around what comes before its `|`",
                );
                return Err(self.fail_at(
                    self.cursor.at,
                    &format!("expected `,` or `{close}`"),
                    help,
                ));
            }
            items.push(item(self)?);
        }
    }

    /// The body of a comprehension, if one follows. Otherwise a `|` is a union.
    fn comprehension(&mut self, close: &str) -> Option<Vec<Statement>> {
        if !self.rest().starts_with('|') {
            return None;
        }
        self.attempt(|parser| parser.expect("|").and_then(|()| parser.body(close)))
    }

    fn array(&mut self) -> Parsed<Form> {
        if self.eat("]") {
            return Ok(Form::Array(Vec::new()));
        }
        let first = self.term()?;
        if let Some(body) = self.comprehension("]") {
            return Ok(Form::Comprehension(Collection::Array, vec![first], body));
        }
        let first = self.item_after(first)?;
        self.list(first, "]", Self::item).map(Form::Array)
    }

    fn set_or_object(&mut self) -> Parsed<Form> {
        if self.eat("}") {
            return Ok(Form::Object(Vec::new()));
        }
        let first = self.term()?;
        if let Some(body) = self.comprehension("}") {
            return Ok(Form::Comprehension(Collection::Set, vec![first], body));
        }
        let first = self.item_after(first)?;
        if self.rest().starts_with(":=") || !self.eat(":") {
            return self.list(first, "}", Self::item).map(Form::Set);
        }
        let value = self.term()?;
        if let Some(body) = self.comprehension("}") {
            return Ok(Form::Comprehension(Collection::Object, vec![first, value], body));
        }
        let entry = (first, self.item_after(value)?);
        let next = |parser: &mut Self| {
            let key = parser.item()?;
            parser.expect(":")?;
            Ok((key, parser.item()?))
        };
        self.list(entry, "}", next).map(Form::Object)
    }

    /// Such as `$"hello {name}"`. An undefined expression does not make the whole string undefined.
    fn template(&mut self, quote: u8) -> Parsed<Form> {
        let (mut at, mut parts) = (self.cursor.at + 2, Vec::new());
        loop {
            let (text, end) = self.text(at, quote, true)?;
            parts.push(Term { at, form: Form::Constant(text.into()) });
            self.move_to(end + 1);
            if !self.from(end).starts_with('{') {
                let parts = Term { at, form: Form::Array(parts) };
                return Ok(Form::Operator("internal.template_string", vec![parts]));
            }
            // No name in the text can be this one.
            let name = Term { at: end, form: Form::Name("{}") };
            let claim = Claim::Assign(name.clone(), self.expression()?);
            let body = vec![Statement { claim, changes: self.changes()? }];
            parts.push(Term {
                at: end,
                form: Form::Comprehension(Collection::Part, vec![name], body),
            });
            self.expect("}")?;
            at = self.cursor.end;
        }
    }
}
