//! A module's tables, rules and templates.

mod environment;
mod expressions;
mod format;
mod load;
mod releases;
mod template;

use std::{cell::RefCell, collections::BTreeMap, sync::LazyLock};

use plimsoll_sdk::{Diagnostic, Position};
use serde_json::Value;

pub(crate) use self::{
    environment::*,
    expressions::{Bindings, Expressions},
    format::*,
    releases::{KUBELET, Presence, ReleaseTable, Stage},
    template::*,
};
use crate::{
    path::Path,
    version::{Release, Version},
};

/// The type of a kubelet's own file.
pub(crate) const KUBELET_TYPE: &str = "KubeletConfiguration";

static ANY: LazyLock<Type> = LazyLock::new(|| Type { scalar: Scalar::Any, ..Type::default() });

pub(crate) struct Rules {
    pub(crate) settings: Value,
    pub(crate) versions: Versions,
    /// Whether an input that cannot be read is a refused configuration, rather than an error.
    pub(crate) refuse_unreadable: bool,
    pub(crate) types: BTreeMap<String, Type>,
    pub(crate) flags: BTreeMap<String, Flag>,
    pub(crate) gates: BTreeMap<String, Gate>,
    pub(crate) releases: BTreeMap<Release, ReleaseTable>,
    gate_defaults: RefCell<BTreeMap<(Version, String), releases::GateDefault>>,
    pub(crate) defaults: BTreeMap<String, DefaultValue>,
    pub(crate) programs: BTreeMap<String, Program>,
    pub(crate) documents: BTreeMap<String, Layout>,
    pub(crate) clouds: BTreeMap<String, Cloud>,
    pub(crate) environment: BTreeMap<String, Variable>,
    pub(crate) rules: Vec<(Rule, Position)>,
    /// The first template that applies is used, so those of a later file come first.
    pub(crate) templates: Vec<(Template, Position)>,
    pub(crate) expressions: Expressions,
}

impl Rules {
    pub(crate) fn type_named(&self, name: &str) -> &Type {
        self.types.get(name).unwrap_or(&ANY)
    }

    /// The type of a field of the kubelet's file.
    pub(crate) fn field_type(&self, path: &Path) -> Option<&Type> {
        path.0.iter().try_fold(self.types.get(KUBELET_TYPE)?, |parent, step| {
            let name = parent.fields.as_ref().and_then(|fields| fields.get(step));
            self.types.get(name.or(parent.values.as_ref())?)
        })
    }

    /// The type of a flag's value, if the flag is known.
    pub(crate) fn flag_type(&self, name: &str) -> Option<&Type> {
        let flag = self.flags.get(name)?;
        match (&flag.type_name, &flag.field) {
            (Some(name), _) => self.types.get(name),
            (None, Some(field)) => self.field_type(field),
            (None, None) => self.types.get("string"),
        }
    }
}

/// The error for a rule or template whose own expression failed.
pub(crate) fn failed(what: &str, name: &str, at: &Position, error: &str) -> Diagnostic {
    Diagnostic::new(format!("{what} `{name}` at {at} failed: {error}"))
}
