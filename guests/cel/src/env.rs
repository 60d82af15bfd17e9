//! The names that expressions may use.

use std::{collections::BTreeMap, rc::Rc};

use crate::{Arena, CompileError, Program, compile};

/// A declared variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(pub(crate) usize);

/// A declared function or method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function(usize);

/// The nested fields of a variable, so that a misspelt one is refused at load.
#[derive(Clone, Copy, Debug)]
pub struct Fields(pub &'static [(&'static str, Fields)]);

impl Fields {
    /// Nothing is known, so any field may be selected.
    pub const ANY: Self = Self(&[]);
}

#[derive(Clone, Debug)]
pub(crate) enum Name {
    Variable(Variable, Fields),
    Defined(Variable, Rc<Program>),
    /// A name that is an error to use, with the error's message and help.
    Unavailable(String, String),
}

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(crate) name: String,
    pub(crate) method: bool,
    /// The number of arguments, including a method's receiver.
    pub(crate) arity: usize,
}

/// The standard libraries, and whatever a guest declares.
///
/// A program sees the names declared before it was compiled. A clone keeps the
/// original's [`Variable`]s and [`Function`]s, so guests declare what is common once.
#[derive(Clone, Debug)]
pub struct Env {
    pub(crate) constants: &'static Arena,
    pub(crate) names: BTreeMap<String, Name>,
    pub(crate) functions: Vec<Signature>,
    pub(crate) structures: Vec<String>,
    pub(crate) slots: usize,
    pub(crate) has_bind: bool,
}

impl Default for Env {
    fn default() -> Self {
        Self::new()
    }
}

impl Env {
    /// An environment with the libraries and no variables.
    pub fn new() -> Self {
        Self {
            constants: Box::leak(Box::default()),
            names: BTreeMap::new(),
            functions: Vec::new(),
            structures: Vec::new(),
            slots: 0,
            has_bind: false,
        }
    }

    /// Declares a variable, whose name may have dots.
    pub fn variable(&mut self, name: &str) -> Variable {
        self.variable_with_fields(name, Fields::ANY)
    }

    /// Declares a variable that has only the given fields.
    pub fn variable_with_fields(&mut self, name: &str, fields: Fields) -> Variable {
        let variable = self.slot();
        self.names.insert(name.into(), Name::Variable(variable, fields));
        variable
    }

    /// Declares a variable that `program` computes on first use, once in each scope.
    ///
    /// Names such as `variables.a` and `variables.b` also make `variables` a map.
    pub fn define(&mut self, name: &str, mut program: Program) {
        program.name = name.rsplit('.').next().unwrap_or(name).into();
        let variable = self.slot();
        self.names.insert(name.into(), Name::Defined(variable, Rc::new(program)));
    }

    /// Makes any use of `name` or its fields an error with this message and help.
    pub fn unavailable(&mut self, name: &str, message: &str, help: &str) {
        self.names.insert(name.into(), Name::Unavailable(message.into(), help.into()));
    }

    /// Declares `name(a, b, ...)`. The name may have dots.
    ///
    /// A library function of the same name takes precedence, if it accepts the arguments' types.
    pub fn function(&mut self, name: &str, arguments: usize) -> Function {
        self.signature(Signature { name: name.into(), method: false, arity: arguments })
    }

    /// Declares `receiver.name(a, b, ...)`. The host gets the receiver as the first argument.
    pub fn method(&mut self, name: &str, arguments: usize) -> Function {
        self.signature(Signature { name: name.into(), method: true, arity: arguments + 1 })
    }

    /// Allows the literals `name{...}` and `name.any.path{...}`.
    pub fn structure(&mut self, name: &str) {
        self.structures.push(name.into());
    }

    /// Allows the macro `cel.bind(name, value, body)`, which Kubernetes does not have.
    pub fn allow_bind(&mut self) {
        self.has_bind = true;
    }

    /// Parses `source`, resolves its names, compiles its patterns and folds its constants.
    pub fn compile(&self, source: &str) -> Result<Program, CompileError> {
        compile::compile(self, source)
    }

    pub(crate) fn find_function(&self, name: &str, method: bool, arity: usize) -> Option<Function> {
        let matches = |s: &Signature| s.name == name && s.method == method && s.arity == arity;
        self.functions.iter().position(matches).map(Function)
    }

    fn signature(&mut self, signature: Signature) -> Function {
        self.find_function(&signature.name, signature.method, signature.arity).unwrap_or_else(
            || {
                self.functions.push(signature);
                Function(self.functions.len() - 1)
            },
        )
    }

    fn slot(&mut self) -> Variable {
        self.slots += 1;
        Variable(self.slots - 1)
    }
}
