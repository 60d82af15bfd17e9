//! The `admission` world: decide what may enter a cluster.

use std::marker::PhantomData;

pub use plimsoll_contract::admission::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::inspect::{Inquiry, Inspection};
use crate::{
    Diagnostic, Facts, Source, Stop,
    bindings::{admission::exports::plimsoll::module::admitter as wit, types},
    glue::{self, Outcome},
};

/// A guest for modules of kind `admission`.
pub trait Admitter: Sized + 'static {
    /// Reads the source and its merged settings.
    fn load(source: Source, settings: Value) -> Result<(Self, Description), Vec<Diagnostic>>;

    /// Evaluates `request`, the JSON of an `admission.k8s.io/v1` AdmissionRequest.
    fn admit(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        facts: &Facts,
    ) -> Result<Answer, Stop>;

    /// [`Self::admit`], with what offline commands want to know about the answer. The answer must
    /// be the same. By default there is nothing to tell.
    fn inspect(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        _inquiry: &Inquiry,
        facts: &Facts,
    ) -> Result<(Answer, Inspection), Stop> {
        Ok((self.admit(request, phase, options, facts)?, Inspection::default()))
    }
}

/// Makes an [`Admitter`] the component's export.
#[macro_export]
macro_rules! export_admission {
    ($guest:ty) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Export = $crate::admission::Export<$guest>;
            $crate::bindings::admission::raw_export_admission!(
                Export with_types_in $crate::bindings::admission
            );
        };
    };
}

/// [`Options`] and the inquiry beside them. Flattening would slow down every call.
#[derive(Default, Deserialize)]
#[serde(default)]
struct AllOptions {
    policies: Option<Vec<String>>,
    trace: bool,
    inquiry: Option<Inquiry>,
}

#[derive(Serialize)]
struct InspectedAnswer {
    #[serde(flatten)]
    answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    inspection: Option<Inspection>,
}

#[doc(hidden)]
pub struct Export<G>(PhantomData<G>);

impl<G: Admitter> wit::Guest for Export<G> {
    fn load(files: Vec<types::File>, settings: String) -> Result<String, Vec<types::Diagnostic>> {
        glue::load(files, |source| G::load(source, glue::from_json("settings", &settings)?))
    }

    fn admit(
        request: String,
        phase: wit::Phase,
        options: String,
        facts: Vec<types::Fact>,
    ) -> wit::Outcome {
        let phase = match phase {
            wit::Phase::Mutate => Phase::Mutate,
            wit::Phase::Validate => Phase::Validate,
        };
        let admit = |guest: &G, facts: &Facts| {
            let AllOptions { policies, trace, inquiry } = glue::from_json("options", &options)?;
            let options = &Options { policies, trace };
            let Some(inquiry) = inquiry else {
                return Ok(glue::to_json(&guest.admit(&request, phase, options, facts)?));
            };
            let (answer, inspection) = guest.inspect(&request, phase, options, &inquiry, facts)?;
            let inspection = Some(inspection).filter(|it| *it != Inspection::default());
            Ok(glue::to_json(&InspectedAnswer { answer, inspection }))
        };
        match glue::call(facts, admit) {
            Outcome::Answer(answer) => wit::Outcome::Answer(answer),
            Outcome::Need(queries) => wit::Outcome::Need(queries),
            Outcome::Error(diagnostics) => wit::Outcome::Error(diagnostics),
        }
    }
}
