//! The `admission` world: decide what may enter a cluster.

use std::marker::PhantomData;

pub use plimsoll_contract::admission::*;
use serde_json::Value;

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
            guest.admit(&request, phase, &glue::from_json("options", &options)?, facts)
        };
        match glue::call(facts, admit) {
            Outcome::Answer(answer) => wit::Outcome::Answer(glue::to_json(&answer)),
            Outcome::Need(queries) => wit::Outcome::Need(queries),
            Outcome::Error(diagnostics) => wit::Outcome::Error(diagnostics),
        }
    }
}
