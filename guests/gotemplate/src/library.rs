//! The functions that an application adds to the language.

use std::{ops::Deref, rc::Rc};

use crate::{Caller, Element, Error, File, Map, Str, Type, Value, types};

/// The type of a function's parameter.
#[derive(Clone, Copy, Debug)]
pub enum Param {
    /// `interface {}`.
    Any,
    /// `string`.
    Text,
    /// `int`, and no other integer type.
    Int,
    /// `uint32`, which only a literal can be.
    Unsigned,
    /// `float64`.
    Float,
    /// `bool`.
    Bool,
    /// `map[string]interface {}`.
    Dict,
    /// `[]interface {}`.
    Items,
    /// A struct of this type.
    Struct(&'static Type),
}

/// A function's name and parameters.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// Its name, or `TYPE.METHOD`. A method's receiver is its first argument, and no parameter.
    pub name: &'static str,
    /// The parameters that it needs.
    pub params: &'static [Param],
    /// The type of any further arguments.
    pub rest: Option<Param>,
}

/// Functions and methods, by index.
pub trait Library {
    /// The signature of the function at `index`, which came from [`Self::find`].
    fn signature(&self, index: usize) -> &Signature;

    /// The index of the function or method called `name`.
    fn find(&self, name: &str) -> Option<usize>;

    /// Calls a function, with arguments that fit its signature.
    fn call(&self, index: usize, args: Args<'_>, caller: &Caller<'_>) -> Result<Outcome, Error>;
}

/// The result of a function.
pub enum Outcome {
    /// A value.
    Value(Value),
    /// The text of a template, which the executor is to run with this value as its dot.
    Run(Run, Value),
}

/// A template that a function asks for.
pub enum Run {
    /// The template of this name.
    Named(Str),
    /// This file. Its definitions last until it ends, and its text goes through the function.
    File(Rc<File>, Filter),
}

/// Changes the text of a template.
pub type Filter = fn(Vec<u8>) -> Vec<u8>;

/// A function's arguments, which have the types of its signature.
#[derive(Clone, Copy)]
pub struct Args<'a>(pub &'a [Value]);

impl<'a> Args<'a> {
    /// A [`Param::Text`].
    pub fn text(self, index: usize) -> &'a [u8] {
        self.0[index].text()
    }

    /// A [`Param::Int`] or [`Param::Unsigned`].
    pub fn int(self, index: usize) -> i64 {
        self.0[index].integer()
    }

    /// A [`Param::Dict`], or a method's receiver that is a map.
    pub fn map(self, index: usize) -> Map {
        if let Value::Map(map) = &self.0[index] { map.clone() } else { Map::default() }
    }

    /// The arguments from `index` on.
    pub fn from(self, index: usize) -> &'a [Value] {
        &self.0[index..]
    }
}

impl Deref for Args<'_> {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.0
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self { message, places: Vec::new() }
    }
}

impl Signature {
    /// The type of the argument at `index`.
    pub(crate) fn param(&self, index: usize) -> Option<Param> {
        self.params.get(index).copied().or(self.rest)
    }

    /// Checks `args`, and converts them to the parameters' types.
    pub(crate) fn bind(&self, args: &mut [Value]) -> Result<(), String> {
        let (name, wanted, given) = (self.name, self.params.len(), args.len());
        if given < wanted || (given > wanted && self.rest.is_none()) {
            let least = if self.rest.is_some() { "at least " } else { "" };
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(format!("`{name}` takes {least}{wanted} argument{plural}, not {given}"));
        }
        for (index, value) in args.iter_mut().enumerate() {
            let param = self.param(index).unwrap_or(Param::Any);
            if !param.accept(value) {
                let found = if value.is_nil() { "nil" } else { value.ty().name };
                let (number, wanted) = (index + 1, param.name());
                return Err(format!("argument {number} of `{name}` must be {wanted}, not {found}"));
            }
        }
        Ok(())
    }
}

impl Param {
    fn accept(self, value: &mut Value) -> bool {
        match (self, &mut *value) {
            (Self::Any, Value::Untyped) => *value = Value::Nil,
            (Self::Dict, Value::Untyped) => *value = Map::default().typed(&types::NIL_MAP).into(),
            (Self::Items, Value::Untyped) => *value = Vec::<Value>::new().into(),
            (Self::Dict, Value::Map(map)) if map.ty.element == Element::Any => {
                map.ty = if map.ty.is_nil { &types::NIL_MAP } else { &types::MAP };
            }
            (Self::Any, _) | (Self::Text, Value::Str(_)) => {}
            (_, value) => return value.ty().name == self.name(),
        }
        true
    }

    fn name(self) -> &'static str {
        match self {
            Self::Any => "interface {}",
            Self::Text => types::STRING.name,
            Self::Int => types::INT.name,
            Self::Unsigned => UINT32.name,
            Self::Float => types::FLOAT64.name,
            Self::Bool => types::BOOL.name,
            Self::Dict => types::MAP.name,
            Self::Items => types::LIST.name,
            Self::Struct(ty) => ty.name,
        }
    }
}

pub(crate) static UINT32: Type = Type::new("uint32", "uint32");
