//! What rules are compiled to: steps that read and write the slots of a frame.
//!
//! The compiler knows which variables have a value at each step. So nothing is looked up by name
//! or unbound again, and unification has become assignments and comparisons.

use std::{cmp::Ordering, collections::BTreeMap};

use crate::{Value, builtins::Builtin, syntax::Collection};

/// An index in the frame. A function's arguments come first.
pub(crate) type Slot = usize;
/// An index in the program's nodes.
pub(crate) type NodeId = usize;
pub(crate) type Steps = &'static [Step];
pub(crate) type Operands = &'static [Operand];

/// The node of `data` itself.
pub(crate) const ROOT: NodeId = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operand {
    Slot(Slot),
    Constant(Value<'static>),
    Input,
}

/// A step that fails, as one does whose result is undefined, resumes the innermost loop.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Step {
    /// `from.a.b`.
    Fields {
        from: Operand,
        names: &'static [&'static str],
        to: Slot,
    },
    /// `from[key]`.
    Get {
        from: Operand,
        key: Operand,
        to: Slot,
    },
    /// The same in the data that was given.
    Stored {
        from: Operand,
        key: Operand,
        to: Slot,
    },
    /// Runs the remaining steps for each element, with its key in `to` and its value in the next slot.
    Each {
        from: Operand,
        to: Slot,
    },
    /// Fails on `false`.
    Holds(Operand),
    Compare(Comparison, Operand, Operand),
    /// Fails unless the value has the type of `like`, and this size.
    Fits {
        value: Operand,
        like: Value<'static>,
        size: usize,
    },
    /// An object's keys and values alternate.
    Build {
        collection: Collection,
        items: Operands,
        to: Slot,
    },
    Call {
        callee: Callee,
        arguments: Operands,
        to: Slot,
    },
    /// The document under `keys` of a node.
    Document {
        node: NodeId,
        keys: Operands,
        to: Slot,
    },
    /// A collection that has the keys of that document, for which its rules need not all run.
    Keys {
        node: NodeId,
        keys: Operands,
        to: Slot,
    },
    Collect {
        collection: Collection,
        body: &'static Branch,
        to: Slot,
    },
    Not(Steps),
    /// Fills the slots as [`Self::Each`] does.
    Every {
        from: Operand,
        to: Slot,
        body: Steps,
    },
    With {
        changes: &'static [Change<Operand>],
        body: Steps,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    Is(Ordering),
    IsNot(Ordering),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Callee {
    Builtin(&'static Builtin),
    Function(NodeId),
}

impl PartialEq for Callee {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Builtin(one), Self::Builtin(other)) => one.0 == other.0,
            (Self::Function(one), Self::Function(other)) => one == other,
            _ => false,
        }
    }
}

/// What one `with` does. `T` stands for a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Change<T> {
    Input(&'static [Value<'static>], T),
    Data(&'static [Value<'static>], T),
    /// A function gives this value.
    Result(Callee, T),
    /// The second function runs in place of the first.
    Function(Callee, Callee),
}

impl<T> Change<T> {
    pub(crate) fn map<U, E>(&self, new: impl FnOnce(&T) -> Result<U, E>) -> Result<Change<U>, E> {
        Ok(match self {
            Self::Input(path, value) => Change::Input(path, new(value)?),
            Self::Data(path, value) => Change::Data(path, new(value)?),
            Self::Result(callee, value) => Change::Result(*callee, new(value)?),
            Self::Function(old, new) => Change::Function(*old, *new),
        })
    }
}

/// A body, and what each of its solutions gives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch {
    pub(crate) steps: Steps,
    /// The computed keys of a rule's head, or the key of an object's comprehension.
    pub(crate) keys: Operands,
    pub(crate) value: Operand,
    /// The file's name and the line, for errors.
    pub(crate) origin: (&'static str, u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition {
    /// The first that has a solution counts.
    pub(crate) branches: &'static [Branch],
    pub(crate) is_member: bool,
}

/// What the rules of a node make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It has no rules: it is a package, or the start of longer names.
    #[default]
    Namespace,
    Single,
    Set,
    /// Its rules have computed keys.
    Object,
    /// With this many arguments.
    Function(usize),
}

/// A path under `data` that rules define.
#[derive(Debug, Default)]
pub(crate) struct Node {
    pub(crate) path: Vec<Value<'static>>,
    pub(crate) children: BTreeMap<Value<'static>, NodeId>,
    pub(crate) kind: Kind,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) default: Option<Definition>,
    /// The size of the largest frame of its definitions.
    pub(crate) slots: usize,
    /// Whether all definitions give one constant, so that the first solution settles it.
    pub(crate) is_unanimous: bool,
}

impl Node {
    pub(crate) fn child(&self, key: &Value<'_>) -> Option<NodeId> {
        let children: &BTreeMap<Value<'_>, _> = &self.children;
        children.get(key).copied()
    }

    /// Such as `data.main.deny`.
    pub(crate) fn name(&self) -> String {
        let step =
            |key: &Value<'_>| key.text().map_or_else(|| format!("[{key}]"), |it| format!(".{it}"));
        format!("data{}", String::from_iter(self.path.iter().map(step)))
    }
}

impl Operand {
    pub(crate) fn constant(&self) -> Option<Value<'static>> {
        if let Self::Constant(value) = self { Some(*value) } else { None }
    }
}
