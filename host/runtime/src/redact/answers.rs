//! The parts of what a module returns that are its own words, and so can quote its input.

use plimsoll_contract::{Diagnostic, admission, csr, node, render};
use serde_json::Value;

use crate::{Description, Fault, LoadError, Output, RenderError};

pub(crate) trait Words {
    fn words(&mut self) -> Vec<&mut String>;

    /// The objects that it has made, whose secrets its words can quote too.
    fn objects(&self) -> &[Value] {
        &[]
    }
}

impl<T: Words, E: Words> Words for Result<T, E> {
    fn words(&mut self) -> Vec<&mut String> {
        self.as_mut().map_or_else(E::words, T::words)
    }

    fn objects(&self) -> &[Value] {
        self.as_ref().map_or(&[], T::objects)
    }
}

impl Words for Diagnostic {
    fn words(&mut self) -> Vec<&mut String> {
        [&mut self.message].into_iter().chain(&mut self.help).collect()
    }
}

impl Words for Vec<Diagnostic> {
    fn words(&mut self) -> Vec<&mut String> {
        self.iter_mut().flat_map(Diagnostic::words).collect()
    }
}

impl Words for Fault {
    fn words(&mut self) -> Vec<&mut String> {
        match self {
            Self::Trap(text) | Self::Malformed(text) => vec![text],
            Self::Error(diagnostics) => diagnostics.words(),
            _ => Vec::new(),
        }
    }
}

impl Words for LoadError {
    fn words(&mut self) -> Vec<&mut String> {
        self.diagnostics.words()
    }
}

impl Words for RenderError {
    fn words(&mut self) -> Vec<&mut String> {
        match self {
            Self::Values(diagnostics) => diagnostics.words(),
            Self::Fault(fault) => fault.words(),
        }
    }
}

impl Words for Description {
    fn words(&mut self) -> Vec<&mut String> {
        match self {
            Self::Admission(description) => description.warnings.words(),
            Self::Csr(description) => description.warnings.words(),
            Self::Node(description) => description.warnings.words(),
            Self::Render(description) => description.warnings.words(),
        }
    }
}

/// The API server gets what its own policies would say. Whoever else shows it redacts it.
impl Words for admission::Answer {
    fn words(&mut self) -> Vec<&mut String> {
        Vec::new()
    }
}

impl Words for csr::Verdict {
    fn words(&mut self) -> Vec<&mut String> {
        vec![&mut self.message]
    }
}

impl Words for node::Answer {
    fn words(&mut self) -> Vec<&mut String> {
        let node::Details { refusals, warnings, changes, differences, .. } = &mut self.details;
        let changes = changes.iter_mut().flat_map(|it| [&mut it.action, &mut it.reason]);
        let values =
            differences.iter_mut().flat_map(|it| it.first.iter_mut().chain(&mut it.second));
        refusals.words().into_iter().chain(warnings.words()).chain(changes).chain(values).collect()
    }
}

impl Words for render::Answer {
    fn words(&mut self) -> Vec<&mut String> {
        self.warnings.words()
    }

    fn objects(&self) -> &[Value] {
        &self.objects
    }
}

impl Words for Output {
    fn words(&mut self) -> Vec<&mut String> {
        match self {
            Self::Admission(answer) => answer.words(),
            Self::Csr(verdict) => verdict.words(),
            Self::Node(answer) => answer.words(),
            Self::Render(answer) => answer.words(),
            Self::Unfit(diagnostics) => diagnostics.words(),
        }
    }

    fn objects(&self) -> &[Value] {
        match self {
            Self::Render(answer) => &answer.objects,
            _ => &[],
        }
    }
}
