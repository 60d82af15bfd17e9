//! The free-text messages in a module's results, which can quote its input.

use plimsoll_contract::{Diagnostic, admission, csr, node, render};
use serde_json::Value;

use crate::{Description, Fault, RenderError};

pub(crate) trait Messages {
    fn messages(&mut self) -> Vec<&mut String>;

    /// The rendered objects, whose secrets the messages can also quote.
    fn objects(&self) -> &[Value] {
        &[]
    }
}

impl<T: Messages, E: Messages> Messages for Result<T, E> {
    fn messages(&mut self) -> Vec<&mut String> {
        self.as_mut().map_or_else(E::messages, T::messages)
    }

    fn objects(&self) -> &[Value] {
        self.as_ref().map_or(&[], T::objects)
    }
}

impl Messages for Vec<Diagnostic> {
    fn messages(&mut self) -> Vec<&mut String> {
        self.iter_mut().flat_map(|it| [&mut it.message].into_iter().chain(&mut it.help)).collect()
    }
}

impl Messages for Fault {
    fn messages(&mut self) -> Vec<&mut String> {
        match self {
            Self::Trap(text) | Self::Malformed(text) => vec![text],
            Self::Error(diagnostics) => diagnostics.messages(),
            _ => Vec::new(),
        }
    }
}

impl Messages for RenderError {
    fn messages(&mut self) -> Vec<&mut String> {
        match self {
            Self::Values(diagnostics) => diagnostics.messages(),
            Self::Fault(fault) => fault.messages(),
        }
    }
}

impl Messages for Description {
    fn messages(&mut self) -> Vec<&mut String> {
        match self {
            Self::Admission(description) => description.warnings.messages(),
            Self::Csr(description) => description.warnings.messages(),
            Self::Node(description) => description.warnings.messages(),
            Self::Render(description) => description.warnings.messages(),
        }
    }
}

/// Not redacted, so that the API server gets the same messages as from its own policies. Any other
/// consumer must redact them.
impl Messages for admission::Answer {
    fn messages(&mut self) -> Vec<&mut String> {
        Vec::new()
    }
}

impl Messages for csr::Verdict {
    fn messages(&mut self) -> Vec<&mut String> {
        vec![&mut self.message]
    }
}

impl Messages for node::Outcome {
    fn messages(&mut self) -> Vec<&mut String> {
        let node::Details { refusals, warnings, changes, differences, .. } =
            &mut self.answer.details;
        let changes = changes.iter_mut().flat_map(|it| [&mut it.action, &mut it.reason]);
        let values =
            differences.iter_mut().flat_map(|it| it.first.iter_mut().chain(&mut it.second));
        let diagnostics = refusals.messages().into_iter().chain(warnings.messages());
        diagnostics.chain(changes).chain(values).collect()
    }
}

impl Messages for render::Answer {
    fn messages(&mut self) -> Vec<&mut String> {
        self.warnings.messages()
    }

    fn objects(&self) -> &[Value] {
        &self.objects
    }
}
