//! A compiled expression: a tree in which every name is already resolved.

use std::rc::Rc;

use plimsoll_goregex::Regex;

use crate::{
    Function, Value, Variable,
    library::{Overload, Search},
    operators::Operator,
};

/// A compiled expression.
#[derive(Debug)]
pub struct Program {
    pub(crate) root: Node,
    /// The variable that it defines, if any, for error messages.
    pub(crate) name: String,
    /// How deep evaluation recurses, defined variables included.
    pub(crate) depth: usize,
    /// The variables that it may read, directly or through defined ones.
    pub(crate) reads: Vec<Variable>,
    /// How many levels of its result's type the API server knows.
    pub(crate) typed: u8,
    pub(crate) calls: Vec<HostCall>,
}

/// A place where an expression calls a declared function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostCall {
    /// The function.
    pub function: Function,
    /// The value of each argument that is known at load.
    pub arguments: Vec<Option<Value<'static>>>,
}

impl Program {
    /// Its own calls of declared functions, without those of the variables that it reads.
    pub fn calls(&self) -> &[HostCall] {
        &self.calls
    }

    /// Whether evaluation may read `variable`, directly or through a defined one.
    pub fn reads(&self, variable: Variable) -> bool {
        self.reads.contains(&variable)
    }

    /// The variable, if the whole expression only selects a field of one.
    pub fn selects_from(&self) -> Option<Variable> {
        match &self.root {
            Node::Path(root, _) => match **root {
                Node::Variable(variable) => Some(variable),
                _ => None,
            },
            _ => None,
        }
    }

    /// The type of every result, where the expression's form alone decides it.
    pub fn result_type(&self) -> Option<&'static str> {
        self.root.result_type()
    }
}

#[derive(Debug)]
pub(crate) enum Node {
    /// A value that is a constant to the API server too.
    Constant(Value<'static>),
    Folded(Box<Folded>),
    /// A macro's variable, counted from the outermost.
    Local(usize),
    Variable(Variable),
    Defined(Variable, Rc<Program>),
    Path(Box<Node>, Vec<Step>),
    /// `has(operand.field)`.
    Has(Box<Node>, &'static str),
    Not(Box<Node>),
    /// `||` if the flag is true, and `&&` if it is false: the flag is the value that
    /// short-circuits.
    Logic(bool, Vec<Node>),
    Conditional(Box<[Node; 3]>),
    /// The flag says whether the API server picks the overload when it compiles, which changes cost.
    Binary(Operator, Box<[Node; 2]>, bool),
    /// `a.or(b)`, or `a.orValue(b)` when the flag is set. `b` is evaluated only if needed.
    Or(Box<[Node; 2]>, bool),
    Call(Box<Call>),
    /// A search whose pattern is constant, with the call's other arguments.
    Search(Search, Box<Pattern>, Vec<Node>),
    List(Vec<Item>),
    /// A map, or a structure of the named type.
    Map(Option<&'static str>, Vec<(Node, Item)>),
    Loop(Box<Loop>),
    /// `a.optMap(x, b)`, or `a.optFlatMap(x, b)` when the flag is set, with the name of `x`.
    OptMap(Box<[Node; 2]>, bool, &'static str),
}

/// A value that is known at load, but that the API server computes on every request.
#[derive(Debug)]
pub(crate) struct Folded {
    pub(crate) value: Value<'static>,
    /// A trace evaluates this instead, to count its cost.
    pub(crate) source: Node,
}

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(crate) regex: Regex,
    pub(crate) source: Node,
    /// Whether the search is written as a method of the text.
    pub(crate) method: bool,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) key: Key,
    /// `.?` or `[?]`.
    pub(crate) optional: bool,
}

#[derive(Debug)]
pub(crate) enum Key {
    Field(&'static str),
    Computed(Node),
}

#[derive(Debug)]
pub(crate) struct Item {
    pub(crate) value: Node,
    /// Written with `?`, so left out if it is an empty optional.
    pub(crate) optional: bool,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) name: &'static str,
    pub(crate) method: bool,
    pub(crate) overloads: Vec<&'static Overload>,
    pub(crate) host: Option<Function>,
    pub(crate) arguments: Vec<Node>,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub(crate) fold: Fold,
    pub(crate) range: Node,
    /// Whether it binds an index or key and a value, rather than one element or key.
    pub(crate) pairs: bool,
    pub(crate) names: Box<[&'static str]>,
    pub(crate) filter: Option<Node>,
    pub(crate) body: Node,
    /// How many levels of the type of `body` the API server knows.
    pub(crate) typed: u8,
}

/// How a loop combines its body's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntries,
    SortBy,
}

impl Node {
    /// The value, if it is known at load.
    pub(crate) fn constant(&self) -> Option<Value<'static>> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Folded(folded) => Some(folded.value),
            _ => None,
        }
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.constant().is_some()
    }

    pub(crate) fn folded(value: Value<'static>, source: Self) -> Self {
        Self::Folded(Box::new(Folded { value, source }))
    }

    /// The node as it was before it was folded.
    pub(crate) fn unfolded(&self) -> &Self {
        match self {
            Self::Folded(folded) => &folded.source,
            _ => self,
        }
    }

    /// The one variable in the map that stands for the group in `has(variables.a)`.
    pub(crate) fn only_member(&self) -> Option<&Self> {
        let Self::Map(None, entries) = self else { return None };
        let [(Self::Constant(Value::Str(key)), item)] = &entries[..] else { return None };
        let member = item.value.unfolded();
        matches!(member, Self::Defined(_, program) if program.name == *key).then_some(member)
    }

    fn result_type(&self) -> Option<&'static str> {
        match self {
            Self::Constant(value) => Some(value.type_name()),
            Self::Folded(folded) => Some(folded.value.type_name()),
            Self::Defined(_, program) => program.result_type(),
            Self::Has(..) | Self::Not(_) | Self::Logic(..) => Some("bool"),
            Self::Binary(operator, ..) if operator.returns_bool() => Some("bool"),
            Self::Path(_, steps) if steps.iter().any(|step| step.optional) => Some("optional_type"),
            Self::List(_) => Some("list"),
            Self::Map(type_name, _) => Some(type_name.unwrap_or("map")),
            Self::Loop(each) => Some(match each.fold {
                Fold::All | Fold::Exists | Fold::ExistsOne => "bool",
                Fold::List | Fold::SortBy => "list",
                Fold::Map | Fold::MapEntries => "map",
            }),
            _ => None,
        }
    }
}
