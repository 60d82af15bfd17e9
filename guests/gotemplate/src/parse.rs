//! Parses the pipeline of an action.

use std::ops::Range;

use bstr::ByteSlice;

use crate::{
    MAX_NESTING, Str, Value,
    error::Syntax,
    lex::{Kind, Lexer, Token},
    literal,
};

pub(crate) struct Pipeline<'a> {
    /// The variables that get its value.
    pub(crate) targets: Vec<&'a [u8]>,
    /// Whether they are assigned with `=`, and not declared with `:=`.
    pub(crate) assigns: bool,
    /// Each is a function or a value, and then its arguments.
    pub(crate) commands: Vec<Vec<Operand<'a>>>,
}

pub(crate) struct Operand<'a> {
    pub(crate) term: Term<'a>,
    /// Where in the text the fields are that are read from the term, such as `.a.b`.
    pub(crate) fields: Range<usize>,
    pub(crate) at: usize,
}

pub(crate) enum Term<'a> {
    Dot,
    Variable(&'a [u8]),
    Function(&'a [u8]),
    Constant(Value),
    Pipeline(Pipeline<'a>),
}

fn keyword(word: &[u8]) -> Option<&'static str> {
    Some(match word {
        b"block" => "block",
        b"break" => "break",
        b"continue" => "continue",
        b"define" => "define",
        b"else" => "else",
        b"end" => "end",
        b"if" => "if",
        b"range" => "range",
        b"template" => "template",
        b"with" => "with",
        _ => return None,
    })
}

pub(crate) struct Parser<'a> {
    text: &'a [u8],
    lexer: Lexer<'a>,
    /// The token that was only looked at.
    ahead: Option<Token>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self { text, lexer: Lexer::new(text), ahead: None, depth: 0 }
    }

    pub(crate) fn next(&mut self) -> Result<Token, Syntax> {
        self.ahead.take().map_or_else(|| self.lexer.next(), Ok)
    }

    pub(crate) fn peek(&mut self) -> Result<Token, Syntax> {
        self.next().inspect(|token| self.ahead = Some(*token))
    }

    /// The offset up to which the text has been read.
    pub(crate) fn position(&self) -> usize {
        self.lexer.at
    }

    pub(crate) fn text_of(&self, token: Token) -> &'a [u8] {
        &self.text[token.start..token.end]
    }

    /// Takes the next token if it is one of Go's keywords.
    pub(crate) fn keyword(&mut self) -> Result<Option<&'static str>, Syntax> {
        let token = self.peek()?;
        let word = (token.kind == Kind::Word).then(|| self.text_of(token));
        Ok(word.and_then(keyword).inspect(|_| self.ahead = None))
    }

    pub(crate) fn expect(&mut self, kind: Kind) -> Result<Token, Syntax> {
        let token = self.next()?;
        if token.kind == kind { Ok(token) } else { self.unexpected(token) }
    }

    fn unexpected<T>(&self, token: Token) -> Result<T, Syntax> {
        let found = match token.kind {
            Kind::Close => "`}}`".into(),
            Kind::Quoted | Kind::Character => "string".into(),
            _ => format!("`{}`", self.text_of(token).as_bstr()),
        };
        Syntax::at(token.start, format!("unexpected {found} in an action"))
    }

    pub(crate) fn string(&mut self) -> Result<Str, Syntax> {
        self.expect(Kind::Quoted).and_then(|token| self.unquote(token))
    }

    fn unquote(&self, token: Token) -> Result<Str, Syntax> {
        let text = literal::unquote(self.text_of(token));
        text.map_or_else(|| Syntax::at(token.start, "a string has an unknown escape"), Ok)
    }

    /// Counts one more level of blocks or parentheses, until [`Self::leave`].
    pub(crate) fn enter(&mut self, at: usize) -> Result<(), Syntax> {
        self.depth += 1;
        match self.depth > MAX_NESTING {
            true => Syntax::at(at, format!("blocks and parentheses nest over {MAX_NESTING} deep")),
            false => Ok(()),
        }
    }

    pub(crate) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Parses a pipeline and the token that ends it. Only a `range` may have two targets.
    pub(crate) fn pipeline(&mut self, end: Kind, is_range: bool) -> Result<Pipeline<'a>, Syntax> {
        let mut pipeline = Pipeline { targets: Vec::new(), assigns: false, commands: Vec::new() };
        while self.peek()?.kind == Kind::Variable {
            let (variable, lexer) = (self.next()?, self.lexer);
            let after = self.next()?;
            let has_more = after.kind == Kind::Comma && is_range && pipeline.targets.is_empty();
            if !has_more && !matches!(after.kind, Kind::Declare | Kind::Assign) {
                (self.ahead, self.lexer) = (Some(variable), lexer);
                break;
            }
            pipeline.targets.push(self.text_of(variable));
            pipeline.assigns = after.kind == Kind::Assign;
            if !has_more {
                break;
            }
        }
        loop {
            let token = self.peek()?;
            if token.kind == end && pipeline.commands.is_empty() {
                return Syntax::at(token.start, "a value is missing");
            } else if token.kind == end {
                self.next()?;
                return Ok(pipeline);
            }
            let command = self.command()?;
            let Operand { term, fields, at } = &command[0];
            let is_inert = matches!(term, Term::Dot | Term::Constant(_)) && fields.is_empty();
            if is_inert && !pipeline.commands.is_empty() {
                return Syntax::at(*at, "only a function can follow `|`");
            }
            pipeline.commands.push(command);
        }
    }

    /// Parses at least one operand, and a `|` after the last.
    fn command(&mut self) -> Result<Vec<Operand<'a>>, Syntax> {
        let mut operands = Vec::with_capacity(4);
        operands.push(self.operand()?);
        loop {
            let token = self.peek()?;
            match token.kind {
                Kind::Close | Kind::RightParen => return Ok(operands),
                Kind::Pipe => return self.next().map(|_| operands),
                _ if token.is_spaced => operands.push(self.operand()?),
                _ => return self.unexpected(token),
            }
        }
    }

    fn operand(&mut self) -> Result<Operand<'a>, Syntax> {
        let token = self.next()?;
        let (text, at, mut fields) = (self.text_of(token), token.start, 0..0);
        let term = match (token.kind, text) {
            (Kind::Dot, _) => Term::Dot,
            (Kind::Field, _) => {
                fields = at..token.end;
                Term::Dot
            }
            (Kind::Variable, _) => Term::Variable(text),
            (Kind::Word, b"nil") => Term::Constant(Value::Untyped),
            (Kind::Word, b"true" | b"false") => Term::Constant((text == b"true").into()),
            (Kind::Word, _) if keyword(text).is_none() => Term::Function(text),
            (Kind::Quoted, _) => Term::Constant(self.unquote(token)?.into()),
            (Kind::Character, _) => match character(&self.unquote(token)?) {
                Some(code) => Term::Constant(Value::int(code.into())),
                None => return Syntax::at(at, "single quotes must hold one character"),
            },
            (Kind::Number, _) => match number(&text.to_str_lossy()) {
                Some(number) => Term::Constant(number),
                None => return Syntax::at(at, format!("`{}` is not a number", text.as_bstr())),
            },
            (Kind::LeftParen, _) => {
                self.enter(at)?;
                let pipeline = self.pipeline(Kind::RightParen, false)?;
                self.leave();
                Term::Pipeline(pipeline)
            }
            _ => return self.unexpected(token),
        };
        let has_fields = token.kind != Kind::Dot && !matches!(term, Term::Constant(_));
        while has_fields
            && matches!(self.peek()?, Token { kind: Kind::Field, is_spaced: false, .. })
        {
            let field = self.next()?;
            fields = if fields.is_empty() { field.start } else { fields.start }..field.end;
        }
        Ok(Operand { term, fields, at })
    }
}

fn character(text: &[u8]) -> Option<u32> {
    match (text, bstr::decode_utf8(text)) {
        ([byte], _) => Some((*byte).into()),
        (_, (character, length)) => character.filter(|_| length == text.len()).map(u32::from),
    }
}

fn number(text: &str) -> Option<Value> {
    if let Some(integer) = literal::parse_integer(text) {
        return integer.try_into().ok().map(Value::int);
    }
    literal::parse_float(text)
        .filter(|_| text.contains(['.', 'e', 'E', 'p', 'P']))
        .map(Value::Float)
}
