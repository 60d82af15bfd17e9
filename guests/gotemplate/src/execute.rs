//! Runs compiled templates.

use std::{ops::Range, rc::Rc};

use bstr::ByteSlice;

use crate::{
    Args, Error, File, Filter, Library, MAX_CALL_DEPTH, MAX_STEPS, MAX_TEXT_BYTES, Outcome, Run,
    Str, Template, Templates, Value, builtins,
    code::{Arguments, Op},
    format,
    select::{self, Items},
};

/// Reading or writing this many bytes counts as one step.
const BYTES_PER_STEP: usize = 8;
/// A function costs about as much as this many other instructions.
const STEPS_PER_CALL: u64 = 8;

/// Runs templates, within one budget of [`MAX_STEPS`].
pub struct Executor<'a> {
    templates: &'a Templates,
    library: &'a dyn Library,
    steps: u64,
    calls: u64,
    frames: Vec<Frame>,
    stack: Vec<Value>,
    slots: Vec<Value>,
    loops: Vec<Loop>,
    /// The text of all running templates. That of a function's template is cut off when it ends.
    rendered: Rendered,
}

/// The result of a template.
#[derive(Default)]
pub struct Rendered {
    /// Its text.
    pub text: Vec<u8>,
    /// For each piece of the text: its offset there, the offset in the template of what wrote it,
    /// and whether it is a copy of the template's text from there on.
    pub pieces: Vec<(usize, usize, bool)>,
}

/// A running template.
struct Frame {
    /// The name by which it was called, which is empty for a [`Run::File`].
    name: Str,
    template: Rc<Template>,
    next: usize,
    action: Range<u32>,
    serial: u64,
    first_slot: usize,
    first_loop: usize,
    /// Where its text starts, if that is to be a function's result.
    result_start: Option<usize>,
    /// The file of a [`Run::File`], and what its text goes through.
    file: Option<(Rc<File>, Filter)>,
}

struct Loop {
    items: Items,
    current: (Value, Value),
}

/// Tells a function from where it is called.
pub struct Caller<'a> {
    frames: &'a [Frame],
    loops: &'a [Loop],
}

/// One of the running templates.
pub struct Origin<'a> {
    /// The name by which it was called, which is empty for a [`Run::File`].
    pub name: &'a [u8],
    /// The template.
    pub template: &'a Template,
    /// Differs for each time that any template is run.
    pub serial: u64,
    /// Where in [`Template::text`] its current action is.
    pub action: Range<usize>,
    /// The current key and value of each `range` around that action.
    pub items: Vec<&'a (Value, Value)>,
}

impl<'a> Caller<'a> {
    /// The running templates, the outermost first.
    pub fn origin(&self) -> Vec<Origin<'a>> {
        let ends = self.frames.iter().skip(1).map(|it| it.first_loop).chain([self.loops.len()]);
        let origin = |(frame, end): (&'a Frame, usize)| Origin {
            name: &frame.name,
            template: &frame.template,
            serial: frame.serial,
            action: frame.action.start as usize..frame.action.end as usize,
            items: self.loops[frame.first_loop..end].iter().map(|it| &it.current).collect(),
        };
        self.frames.iter().zip(ends).map(origin).collect()
    }
}

impl<'a> Executor<'a> {
    /// An executor for `templates`, which were compiled with `library`.
    pub fn new(templates: &'a Templates, library: &'a dyn Library) -> Self {
        let (frames, stack, slots, loops, rendered) = Default::default();
        Self { templates, library, steps: 0, calls: 0, frames, stack, slots, loops, rendered }
    }

    /// The steps that all runs so far have taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Runs the template called `name`.
    pub fn run(&mut self, name: &str, dot: Value) -> Result<Rendered, Error> {
        let mut result = self.enter(Run::Named(name.as_bytes().into()), dot, None);
        while result.is_ok() && !self.frames.is_empty() {
            result = self.resume();
        }
        let place = |frame: &Frame| {
            let at = frame.template.ops.get(frame.next.saturating_sub(1)).map_or(0, |it| it.1);
            frame.template.source.place(at as usize)
        };
        if let Err(error) = &mut result {
            error.places.extend(self.frames.iter().rev().map(place));
        }
        let fresh = Self {
            steps: self.steps,
            calls: self.calls,
            ..Self::new(self.templates, self.library)
        };
        let rendered = std::mem::replace(self, fresh).rendered;
        result.map(|()| rendered)
    }

    /// Runs the innermost template until it ends or calls another.
    fn resume(&mut self) -> Result<(), Error> {
        let depth = self.frames.len();
        let Frame { template, first_slot, .. } = &self.frames[depth - 1];
        let (template, first_slot) = (template.clone(), *first_slot);
        while self.frames.len() == depth {
            let frame = &mut self.frames[depth - 1];
            let Some((op, at)) = template.ops.get(frame.next) else { return self.leave() };
            frame.next += 1;
            self.steps += 1;
            let mut jump = |to: &u32| frame.next = *to as usize;
            match op {
                Op::Action(text) => frame.action = text.clone(),
                Op::Constant(value) => self.stack.push(value.clone()),
                Op::Load(slot) => self.stack.push(self.slots[first_slot + *slot as usize].clone()),
                Op::Store(slot) => {
                    let value = self.stack.last().cloned().unwrap_or_default();
                    self.slots[first_slot + *slot as usize] = value;
                }
                Op::Pop => drop(self.stack.pop()),
                Op::DropSecond => drop(self.stack.swap_remove(self.stack.len() - 2)),
                Op::Unwrap => {
                    if let Some(top @ Value::Nil) = self.stack.last_mut() {
                        *top = Value::Untyped;
                    }
                }
                Op::Jump(to) => jump(to),
                Op::JumpUnless(to) => {
                    if !self.stack.pop().is_some_and(|it| it.is_true()) {
                        jump(to);
                    }
                }
                Op::JumpOrPop(truth, to) => match self.stack.last().map(Value::is_true) {
                    Some(found) if found == *truth => jump(to),
                    _ => drop(self.stack.pop()),
                },
                Op::Range { has_key, empty } => {
                    match Items::of(&self.stack.pop().unwrap_or_default(), *has_key)? {
                        Some(items) => self.loops.push(Loop { items, current: Default::default() }),
                        None => jump(empty),
                    }
                }
                Op::Next(end) => {
                    match self.loops.last_mut().and_then(|it| Some((it.items.next()?, it))) {
                        Some(((key, value), running)) => {
                            self.stack.extend([value.clone(), key.clone()]);
                            running.current = (key, value);
                        }
                        None => jump(end),
                    }
                    self.charge(0)?;
                }
                Op::EndRange => drop(self.loops.pop()),
                Op::Text(range) => {
                    let text = &template.source.text[range.start as usize..range.end as usize];
                    self.write(*at, true, text)?;
                }
                Op::Print => match self.stack.pop().unwrap_or_default() {
                    Value::Str(text) => self.write(*at, false, &text)?,
                    other => self.write(*at, false, &format::action(&other)?)?,
                },
                Op::Field(name, arguments) => {
                    let name = &template.source.text[name.start as usize..name.end as usize];
                    self.field(name, *arguments)?;
                }
                Op::Builtin(index, arguments) => {
                    let (signature, function) = &builtins::ALL[*index as usize];
                    let start = self.order(*arguments, 0);
                    signature.bind(&mut self.stack[start..])?;
                    let value = function(Args(&self.stack[start..]))?;
                    self.stack.truncate(start);
                    self.charge(if let Value::Str(text) = &value { text.len() } else { 0 })?;
                    self.stack.push(value);
                }
                Op::Call(index, arguments) => {
                    let start = self.order(*arguments, 0);
                    self.call(*index as usize, start, start)?;
                }
                Op::Template(name) => {
                    let dot = self.stack.pop().unwrap_or_default();
                    self.enter(Run::Named(name.clone()), dot, None)?;
                }
                Op::Fail(message) => return Err(message.to_string().into()),
            }
        }
        Ok(())
    }

    fn charge(&mut self, bytes: usize) -> Result<(), String> {
        self.steps += (bytes / BYTES_PER_STEP) as u64;
        if self.steps > MAX_STEPS {
            let limit = MAX_STEPS / 1_000_000;
            return Err(format!("a loop or a recursion has not ended after {limit} million steps"));
        } else if bytes > MAX_TEXT_BYTES || self.rendered.text.len() > MAX_TEXT_BYTES {
            return Err(format!("the text is longer than {} MiB", MAX_TEXT_BYTES >> 20));
        }
        Ok(())
    }

    fn write(&mut self, at: u32, is_copy: bool, text: &[u8]) -> Result<(), String> {
        if self.frames.len() == 1 && !text.is_empty() {
            self.rendered.pieces.push((self.rendered.text.len(), at as usize, is_copy));
        }
        self.rendered.text.extend_from_slice(text);
        self.charge(text.len())
    }

    /// Moves a piped value after the other arguments and `receivers`. Returns where they start.
    fn order(&mut self, Arguments { count, is_piped }: Arguments, receivers: usize) -> usize {
        let start = self.stack.len() - usize::from(count) - receivers - usize::from(is_piped);
        if is_piped {
            self.stack[start..].rotate_left(1);
        }
        start
    }

    fn field(&mut self, name: &[u8], arguments: Arguments) -> Result<(), Error> {
        let start = self.order(arguments, 1);
        let ty = self.stack[start].ty();
        if let Some(method) = ty.methods.iter().find(|it| it.as_bytes() == name)
            && let Some(index) = self.library.find(&[ty.name, method].join("."))
        {
            return self.call(index, start, start + 1);
        }
        let value = select::field(&self.stack[start], name, self.stack.len() > start + 1)?;
        self.stack.truncate(start);
        self.stack.push(value);
        Ok(())
    }

    /// Calls a function on the stack from `start` on. Its parameters begin at `first_param`.
    fn call(&mut self, index: usize, start: usize, first_param: usize) -> Result<(), Error> {
        self.library.signature(index).bind(&mut self.stack[first_param..])?;
        let caller = Caller { frames: &self.frames, loops: &self.loops };
        let outcome = self.library.call(index, Args(&self.stack[start..]), &caller)?;
        let weight = |value: &Value| match value {
            Value::Str(text) => text.len(),
            Value::List(list) => list.items.len() * BYTES_PER_STEP,
            _ => 0,
        };
        let read: usize = self.stack.drain(start..).map(|it| weight(&it)).sum();
        self.steps += STEPS_PER_CALL + (read / BYTES_PER_STEP) as u64;
        match outcome {
            Outcome::Value(value) => {
                self.charge(weight(&value))?;
                self.stack.push(value);
                Ok(())
            }
            Outcome::Run(run, dot) => {
                let dot = if dot.is_nil() { Value::Untyped } else { dot };
                self.enter(run, dot, Some(self.rendered.text.len()))
            }
        }
    }

    fn find(&self, name: &[u8]) -> Result<Rc<Template>, String> {
        let files = self.frames.iter().rev().filter_map(|frame| frame.file.as_ref());
        let local = files.filter_map(|(file, _)| file.definitions.get(name));
        let found = local.chain(self.templates.get(name)).min_by_key(|it| it.is_empty);
        found.cloned().ok_or_else(|| format!("there is no template `{}`", name.as_bstr()))
    }

    fn enter(&mut self, run: Run, dot: Value, result_start: Option<usize>) -> Result<(), Error> {
        if self.frames.len() == MAX_CALL_DEPTH {
            let message = format!("templates call each other over {MAX_CALL_DEPTH} deep");
            return Err(format!("{message}, so a recursion probably has no end").into());
        }
        let (template, name, file) = match run {
            Run::Named(name) => (self.find(&name)?, name, None),
            Run::File(file, filter) => (file.body.clone(), Str::default(), Some((file, filter))),
        };
        if let ([caller], None) = (&self.frames[..], result_start) {
            self.rendered.pieces.push((
                self.rendered.text.len(),
                caller.action.start as usize,
                false,
            ));
        }
        // Finding the template and clearing its slots is work too.
        self.steps += (self.frames.len() / BYTES_PER_STEP) as u64;
        self.charge(template.slots as usize)?;
        let (first_slot, first_loop) = (self.slots.len(), self.loops.len());
        self.slots.extend([dot.clone(), dot]);
        self.slots.resize(first_slot + template.slots as usize, Value::Untyped);
        self.calls += 1;
        let (next, action, serial) = (0, 0..0, self.calls);
        let frame = Frame {
            name,
            template,
            next,
            action,
            serial,
            first_slot,
            first_loop,
            result_start,
            file,
        };
        self.frames.push(frame);
        Ok(())
    }

    fn leave(&mut self) -> Result<(), Error> {
        let Some(frame) = self.frames.pop() else { return Ok(()) };
        self.slots.truncate(frame.first_slot);
        if let Some(start) = frame.result_start {
            let text = &mut self.rendered.text;
            self.stack.push(match frame.file {
                Some((_, filter)) => filter(text.split_off(start)).into(),
                None => text[start..].into(),
            });
            text.truncate(start);
        }
        Ok(())
    }
}
