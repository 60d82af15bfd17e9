//! The modules that have policies of other engines.
//!
//! Only their readers lead to the code that runs those policies. So the linker leaves that code out of
//! a guest whose type does not name the readers, and no module pays for an engine that it does not use.

use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    admission::{
        Admitter, Answer, Description, Options, Phase,
        inspect::{Inquiry, Inspection},
    },
};

use crate::{Admission, load::Readers};

/// A loaded module of kind `admission` that may also have policies of Kyverno and Gatekeeper, and
/// with `REGO` also policies in Rego.
#[derive(Debug)]
pub struct MixedAdmission<const REGO: bool>(Admission);

impl<const REGO: bool> Admitter for MixedAdmission<REGO> {
    fn load(
        source: Source,
        settings: serde_json::Value,
    ) -> Result<(Self, Description), Vec<Diagnostic>> {
        let readers = if REGO { Readers::ALL } else { Readers::CEL };
        let (admission, description) = Admission::load_with(&source, &settings, &readers)?;
        Ok((Self(admission), description))
    }

    fn admit(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        facts: &Facts,
    ) -> Result<Answer, Stop> {
        self.0.admit(request, phase, options, facts)
    }

    fn inspect(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        inquiry: &Inquiry,
        facts: &Facts,
    ) -> Result<(Answer, Inspection), Stop> {
        self.0.inspect(request, phase, options, inquiry, facts)
    }
}
