//! Compiles a template's text to instructions, in one pass.

use std::{collections::BTreeMap, mem, rc::Rc};

use bstr::ByteSlice;

use crate::{
    Error, File, Library, Param, Str, Template, Value, builtins,
    code::{Arguments, Op, Source},
    error::Syntax,
    lex::Kind,
    library::UINT32,
    parse::{Operand, Parser, Pipeline, Term},
};

type Result<T = (), E = Syntax> = std::result::Result<T, E>;

/// Compiles `text`. Errors call it `name`. The result must be run with the same `library`.
pub fn compile(name: &str, text: Str, library: &dyn Library) -> Result<File, Error> {
    let source = Rc::new(Source { name: name.into(), text });
    let (parser, definitions) = (Parser::new(&source.text), BTreeMap::new());
    let mut compiler =
        Compiler { source: &source, parser, library, definitions, code: Code::new() };
    let body = compiler.block().and_then(|(end, at)| match end {
        End::Text => Ok(compiler.finish(Code::new())),
        End::Close => Syntax::at(at, "this `end` closes no block"),
        End::Else => Syntax::at(at, "this `else` is in no block"),
    });
    match body {
        Ok(body) => Ok(File { body, definitions: compiler.definitions }),
        Err(Syntax { message, at }) => Err(Error { message, places: vec![source.place(at)] }),
    }
}

struct Compiler<'a> {
    source: &'a Rc<Source>,
    parser: Parser<'a>,
    library: &'a dyn Library,
    definitions: BTreeMap<Str, Rc<Template>>,
    code: Code<'a>,
}

/// The template that is being compiled.
struct Code<'a> {
    ops: Vec<(Op, u32)>,
    slots: u32,
    dot: u32,
    /// The variables in scope. One without a slot is known to Go's parser, but has no value: it
    /// was only assigned, or was declared in the other branch.
    variables: Vec<(&'a [u8], Option<u32>)>,
    loops: Vec<Loop>,
    /// How many blocks are open.
    depth: usize,
    is_empty: bool,
}

struct Loop {
    /// Where `continue` goes. It is `None` in the loop's `else`, where `break` still ends it.
    next: Option<u32>,
    breaks: Vec<usize>,
}

/// What ended a block.
#[derive(PartialEq)]
enum End {
    Text,
    Close,
    Else,
}

impl Code<'_> {
    fn new() -> Self {
        let (ops, loops) = Default::default();
        let variables = vec![(&b"$"[..], Some(1))];
        Self { ops, slots: 2, dot: 0, variables, loops, depth: 0, is_empty: true }
    }

    fn new_slot(&mut self) -> u32 {
        self.slots += 1;
        self.slots - 1
    }

    fn slot_of(&self, name: &[u8]) -> Option<u32> {
        self.variables.iter().rev().find_map(|(known, slot)| slot.filter(|_| *known == name))
    }

    /// Makes the jump at `index` go to the next instruction.
    fn land(&mut self, index: usize) {
        let here = self.ops.len() as u32;
        if let Op::Jump(to)
        | Op::JumpUnless(to)
        | Op::JumpOrPop(_, to)
        | Op::Range { empty: to, .. }
        | Op::Next(to) = &mut self.ops[index].0
        {
            *to = here;
        }
    }
}

impl<'a> Compiler<'a> {
    fn emit(&mut self, op: Op, at: usize) -> usize {
        self.code.ops.push((op, at as u32));
        self.code.ops.len() - 1
    }

    fn fail(&mut self, message: String, at: usize) {
        self.emit(Op::Fail(message.into()), at);
    }

    /// Ends the current template, and goes on with `next`.
    fn finish(&mut self, next: Code<'a>) -> Rc<Template> {
        let Code { ops, slots, is_empty, .. } = mem::replace(&mut self.code, next);
        Rc::new(Template { source: self.source.clone(), ops: ops.into(), slots, is_empty })
    }

    /// Compiles text and actions up to an `end`, an `else` or the end of the text.
    fn block(&mut self) -> Result<(End, usize)> {
        loop {
            let token = self.parser.next()?;
            let at = token.start;
            if token.kind == Kind::End {
                return Ok((End::Text, at));
            } else if token.kind == Kind::Text {
                self.code.is_empty = self.code.is_empty
                    && self.parser.text_of(token).chars().all(char::is_whitespace);
                self.emit(Op::Text(at as u32..token.end as u32), at);
                continue;
            }
            match self.parser.keyword()? {
                Some("end") => return self.parser.expect(Kind::Close).map(|_| (End::Close, at)),
                Some("else") => return Ok((End::Else, at)),
                Some("define") if self.code.depth == 0 => {
                    let name = self.parser.string()?;
                    self.parser.expect(Kind::Close)?;
                    self.define(name, at)?;
                }
                keyword => {
                    self.code.is_empty = false;
                    self.action(keyword, at)?;
                }
            }
        }
    }

    /// Compiles the inside of the block that opens at `at`.
    fn nested(&mut self, at: usize, may_have_else: bool) -> Result<End> {
        self.parser.enter(at)?;
        self.code.depth += 1;
        let end = self.block()?;
        self.code.depth -= 1;
        self.parser.leave();
        match end {
            (End::Text, _) => Syntax::at(at, "this block has no `end`"),
            (End::Else, at) if !may_have_else => Syntax::at(at, "expected `end`, found `else`"),
            (end, _) => Ok(end),
        }
    }

    fn define(&mut self, name: Str, at: usize) -> Result {
        let outer = mem::replace(&mut self.code, Code::new());
        self.nested(at, false)?;
        let template = self.finish(outer);
        match self.definitions.get(&name).filter(|earlier| !earlier.is_empty) {
            None => drop(self.definitions.insert(name, template)),
            Some(_) if template.is_empty => {}
            Some(_) => return Syntax::at(at, format!("`{}` is defined twice", name.as_bstr())),
        }
        Ok(())
    }

    fn action(&mut self, keyword: Option<&str>, at: usize) -> Result {
        match keyword {
            None => {
                let prints = self.action_pipeline(at, false)?.targets.is_empty();
                self.emit(if prints { Op::Print } else { Op::Pop }, at);
            }
            Some(keyword @ ("if" | "with")) => self.condition(keyword, at)?,
            Some("range") => self.range(at)?,
            Some(keyword @ ("template" | "block")) => {
                let name = self.parser.string()?;
                if keyword == "template" && self.parser.peek()?.kind == Kind::Close {
                    self.parser.next()?;
                    self.emit(Op::Constant(Value::Untyped), at);
                } else {
                    self.action_pipeline(at, false)?;
                }
                self.emit(Op::Template(name.clone()), at);
                if keyword == "block" {
                    self.define(name, at)?;
                }
            }
            Some(keyword @ ("break" | "continue")) => {
                self.parser.expect(Kind::Close)?;
                let Some(next) = self.code.loops.iter().rev().find_map(|it| it.next) else {
                    return Syntax::at(at, format!("`{keyword}` is in no `range`"));
                };
                let jump = self.emit(Op::Jump(next), at);
                if let Some(inner) = self.code.loops.last_mut().filter(|_| keyword == "break") {
                    inner.breaks.push(jump);
                }
            }
            Some(_) => return Syntax::at(at, "`define` cannot be inside a block"),
        }
        Ok(())
    }

    fn action_pipeline(&mut self, at: usize, is_range: bool) -> Result<Pipeline<'a>> {
        let pipeline = self.parser.pipeline(Kind::Close, is_range)?;
        self.emit(Op::Action(at as u32..self.parser.position() as u32), at);
        self.pipeline(&pipeline, at)?;
        Ok(pipeline)
    }

    /// Compiles an `if` or a `with`, and the chain of `else if` or `else with` after it.
    fn condition(&mut self, keyword: &str, mut at: usize) -> Result {
        let (scope, dot, mut exits) = (self.code.variables.len(), self.code.dot, Vec::new());
        loop {
            self.action_pipeline(at, false)?;
            if keyword == "with" {
                self.code.dot = self.code.new_slot();
                self.emit(Op::Store(self.code.dot), at);
            }
            let (skip, declared) = (self.emit(Op::JumpUnless(0), at), self.code.variables.len());
            let end = self.nested(at, true)?;
            self.code.dot = dot;
            self.code.variables[declared..].iter_mut().for_each(|(_, slot)| *slot = None);
            exits.extend((end == End::Else).then(|| self.emit(Op::Jump(0), at)));
            self.code.land(skip);
            if end == End::Close {
                break;
            }
            let next = self.parser.peek()?;
            if self.parser.text_of(next) != keyword.as_bytes() {
                self.parser.expect(Kind::Close)?;
                self.nested(at, false)?;
                break;
            }
            at = self.parser.next()?.start;
        }
        exits.into_iter().for_each(|jump| self.code.land(jump));
        self.code.variables.truncate(scope);
        Ok(())
    }

    fn range(&mut self, at: usize) -> Result {
        let (scope, dot) = (self.code.variables.len(), self.code.dot);
        let targets = self.action_pipeline(at, true)?.targets;
        let start = self.emit(Op::Range { has_key: targets.len() == 2, empty: 0 }, at);
        let next = self.emit(Op::Next(0), at);
        let mut slots: Vec<_> = targets.iter().filter_map(|it| self.code.slot_of(it)).collect();
        let value = slots.pop();
        self.code.ops.extend(slots.pop().map(|key| (Op::Store(key), at as u32)));
        self.emit(Op::Pop, at);
        self.code.dot = self.code.new_slot();
        for slot in value.into_iter().chain([self.code.dot]) {
            self.emit(Op::Store(slot), at);
        }
        self.emit(Op::Pop, at);

        let declared = self.code.variables.len();
        self.code.loops.push(Loop { next: Some(next as u32), breaks: vec![next] });
        let end = self.nested(at, true)?;
        self.emit(Op::Jump(next as u32), at);
        self.end_loop();
        self.emit(Op::EndRange, at);
        self.code.dot = dot;
        self.code.variables[declared..].iter_mut().for_each(|(_, slot)| *slot = None);
        let exit = self.emit(Op::Jump(0), at);
        self.code.loops.push(Loop { next: None, breaks: vec![exit] });
        self.code.land(start);
        if end == End::Else {
            self.parser.expect(Kind::Close)?;
            self.nested(at, false)?;
        }
        self.end_loop();
        self.code.variables.truncate(scope);
        Ok(())
    }

    fn end_loop(&mut self) {
        let breaks = self.code.loops.pop().map(|it| it.breaks).unwrap_or_default();
        breaks.into_iter().for_each(|jump| self.code.land(jump));
    }

    /// Emits instructions that leave the pipeline's value on the stack.
    fn pipeline(&mut self, pipeline: &Pipeline<'a>, at: usize) -> Result {
        self.code.variables.extend(pipeline.targets.iter().map(|name| (*name, None)));
        for (index, command) in pipeline.commands.iter().enumerate() {
            self.command(&command[0], &command[1..], index > 0)?;
            if matches!(command[0].term, Term::Constant(Value::Untyped)) {
                self.fail("`nil` can only be an argument".into(), command[0].at);
            }
            self.emit(Op::Unwrap, at);
        }
        for name in &pipeline.targets {
            if !pipeline.assigns {
                let slot = self.code.new_slot();
                self.code.variables.push((name, Some(slot)));
            }
            self.variable(name, Op::Store, at);
        }
        Ok(())
    }

    fn variable(&mut self, name: &[u8], op: fn(u32) -> Op, at: usize) {
        match self.code.slot_of(name) {
            Some(slot) => _ = self.emit(op(slot), at),
            None => self.fail(undeclared(name), at),
        }
    }

    fn command(&mut self, first: &Operand<'a>, args: &[Operand<'a>], is_piped: bool) -> Result {
        let (term, fields, at) = (&first.term, first.fields.clone(), first.at);
        let Ok(count) = args.len().try_into() else {
            return Syntax::at(at, format!("a call has over {} arguments", u16::MAX));
        };
        let arguments = Arguments { count, is_piped };
        match term {
            Term::Function(name) if fields.is_empty() => {
                return self.call(name, args, arguments, at);
            }
            Term::Function(name) => self.call(name, &[], Arguments::default(), at)?,
            Term::Dot => _ = self.emit(Op::Load(self.code.dot), at),
            Term::Constant(value) => _ = self.emit(Op::Constant(value.clone()), at),
            Term::Pipeline(pipeline) => self.pipeline(pipeline, at)?,
            Term::Variable(name) if self.code.variables.iter().any(|it| it.0 == *name) => {
                self.variable(name, Op::Load, at);
            }
            Term::Variable(name) => return Syntax::at(at, undeclared(name)),
        }
        if fields.is_empty() && (is_piped || count > 0) {
            self.fail("this is given arguments, but is not a function".into(), at);
        }
        // Each name is after a dot, and only the last takes the arguments.
        let mut start = fields.start as u32 + 1;
        for dot in fields.clone().skip(1).filter(|at| self.source.text[*at] == b'.') {
            self.code.ops.push((Op::Field(start..dot as u32, Arguments::default()), at as u32));
            start = dot as u32 + 1;
        }
        args.iter().try_for_each(|arg| self.command(arg, &[], false))?;
        if !fields.is_empty() {
            self.emit(Op::Field(start..fields.end as u32, arguments), at);
        }
        Ok(())
    }

    fn call(
        &mut self,
        name: &[u8],
        args: &[Operand<'a>],
        arguments: Arguments,
        at: usize,
    ) -> Result {
        let name = str::from_utf8(name).unwrap_or_default();
        if matches!(name, "and" | "or") {
            return self.short_circuit(name, args, arguments.is_piped, at);
        }
        let (op, signature) = if let Some(index) = self.library.find(name) {
            (Op::Call(index as u16, arguments), self.library.signature(index))
        } else if let Some(index) = builtins::find(name) {
            (Op::Builtin(index as u16, arguments), &builtins::ALL[index].0)
        } else {
            return Syntax::at(at, format!("there is no function `{name}`"));
        };
        for (index, arg) in args.iter().enumerate() {
            match convert_number(&arg.term, signature.param(index)) {
                Some(number) => _ = self.emit(Op::Constant(number), arg.at),
                None => self.command(arg, &[], false)?,
            }
        }
        self.emit(op, at);
        Ok(())
    }

    fn short_circuit(
        &mut self,
        name: &str,
        args: &[Operand<'a>],
        is_piped: bool,
        at: usize,
    ) -> Result {
        if args.is_empty() && !is_piped {
            self.fail(format!("`{name}` takes at least 1 argument, not 0"), at);
        }
        let mut exits = Vec::new();
        for (index, arg) in args.iter().enumerate() {
            self.command(arg, &[], false)?;
            if is_piped || index + 1 < args.len() {
                exits.push(self.emit(Op::JumpOrPop(name == "or", 0), at));
            }
        }
        // A piped value is the last operand. It is already on the stack, below an earlier result.
        let undecided = is_piped.then(|| self.emit(Op::Jump(0), at));
        exits.into_iter().for_each(|jump| self.code.land(jump));
        if let Some(jump) = undecided {
            self.emit(Op::DropSecond, at);
            self.code.land(jump);
        }
        Ok(())
    }
}

fn undeclared(variable: &[u8]) -> String {
    format!("the variable `{}` is not declared", variable.as_bstr())
}

/// A literal number takes the type of its parameter, if it fits.
fn convert_number(term: &Term<'_>, param: Option<Param>) -> Option<Value> {
    match (term, param?) {
        (Term::Constant(Value::Int(number, _)), Param::Float) => Some((*number as f64).into()),
        (Term::Constant(Value::Int(number @ 0.., _)), Param::Unsigned) => {
            Some(Value::Int(*number, &UINT32))
        }
        (Term::Constant(Value::Float(number)), Param::Int) if number.fract() == 0.0 => {
            Some(Value::int(*number as i64))
        }
        _ => None,
    }
}
