//! Compiled templates.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    rc::Rc,
};

use bstr::ByteSlice;
use foldhash::fast::FixedState;

use crate::{Place, Str, Value};

/// An instruction for a machine with a stack of values. Variables and dots live in numbered slots.
pub(crate) enum Op {
    /// Writes this part of the template's text.
    Text(Range<u32>),
    /// Starts the action whose text is this, for [`crate::Caller::origin`].
    Action(Range<u32>),
    Constant(Value),
    Load(u32),
    /// Copies the top of the stack to a slot.
    Store(u32),
    Pop,
    Print,
    /// Turns [`Value::Nil`] into [`Value::Untyped`], as the end of each command does.
    Unwrap,
    /// Reads a field, or calls a method, of the value that is below the arguments. Its name is this
    /// part of the template's text.
    Field(Range<u32>, Arguments),
    Builtin(u16, Arguments),
    Call(u16, Arguments),
    /// Runs the template of this name on the top of the stack.
    Template(Str),
    Jump(u32),
    /// Pops a value, and jumps if it is false.
    JumpUnless(u32),
    /// For `and` and `or`: jumps if the truth of the top is this, and else pops it.
    JumpOrPop(bool, u32),
    /// Removes the value below the top.
    DropSecond,
    /// Pops a value and starts a loop over it, or jumps if it is empty.
    Range {
        has_key: bool,
        empty: u32,
    },
    /// Pushes the loop's next value and then its key, or jumps if there is none.
    Next(u32),
    EndRange,
    /// An error that Go reports only if it is reached.
    Fail(Box<str>),
}

/// The arguments on the stack.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arguments {
    pub(crate) count: u16,
    /// Whether the result of the previous command lies below them, as one more.
    pub(crate) is_piped: bool,
}

/// The text that templates were compiled from.
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: Str,
}

impl Source {
    pub(crate) fn place(&self, at: usize) -> Place {
        let before = &self.text[..at.min(self.text.len())];
        let line = before.rsplit_str("\n").next().unwrap_or_default();
        Place {
            file: self.name.clone(),
            line: before.find_iter("\n").count() as u32 + 1,
            column: line.chars().count() as u32 + 1,
        }
    }
}

/// One template: a file, or a `define` or `block` in one.
pub struct Template {
    pub(crate) source: Rc<Source>,
    /// Each instruction, with its offset in the text.
    pub(crate) ops: Rc<Vec<(Op, u32)>>,
    pub(crate) slots: u32,
    /// Whether it has only white space and comments. Such a template replaces no other.
    pub(crate) is_empty: bool,
}

impl Template {
    /// The name of the file that it is in.
    pub fn file(&self) -> &str {
        &self.source.name
    }

    /// The text of the file that it is in.
    pub fn text(&self) -> &[u8] {
        &self.source.text
    }
}

/// A compiled file.
pub struct File {
    /// What is outside its definitions.
    pub body: Rc<Template>,
    pub(crate) definitions: BTreeMap<Str, Rc<Template>>,
}

impl File {
    /// What compiling the same text under `name` would give. The two share their instructions.
    #[must_use]
    pub fn renamed(&self, name: &str) -> Self {
        let source = Rc::new(Source { name: name.into(), text: self.body.source.text.clone() });
        let copy = |template: &Rc<Template>| {
            Rc::new(Template { source: source.clone(), ops: template.ops.clone(), ..**template })
        };
        let definitions = self.definitions.iter().map(|(name, it)| (name.clone(), copy(it)));
        Self { body: copy(&self.body), definitions: definitions.collect() }
    }
}

/// Templates that can call each other by name.
#[derive(Default)]
pub struct Templates(HashMap<Str, Rc<Template>, FixedState>);

impl Templates {
    /// Adds `file` under `name`, and its definitions. They replace earlier ones, unless empty.
    pub fn add(&mut self, name: &str, file: &File) {
        let body = (&Str::from(name.as_bytes()), &file.body);
        for (name, template) in [body].into_iter().chain(&file.definitions) {
            if !template.is_empty || !self.0.contains_key(name) {
                self.0.insert(name.clone(), template.clone());
            }
        }
    }

    /// The template called `name`.
    pub fn get(&self, name: &[u8]) -> Option<&Rc<Template>> {
        self.0.get(name)
    }
}
