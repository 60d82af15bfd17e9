//! The `csr` world: decide which certificate requests are signed.

use std::marker::PhantomData;

pub use plimsoll_contract::csr::*;
use serde_json::Value;

use crate::{
    Diagnostic, Facts, Source, Stop,
    bindings::{csr::exports::plimsoll::module::approver as wit, types},
    glue::{self, Outcome},
};

/// A guest for modules of kind `csr`.
pub trait Approver: Sized + 'static {
    /// Reads the source and its merged settings.
    fn load(source: Source, settings: Value) -> Result<(Self, Description), Vec<Diagnostic>>;

    /// Decides on `request`, the JSON of a CertificateSigningRequest, at `now`, an RFC 3339 time.
    fn decide(
        &self,
        request: &str,
        now: &str,
        options: &Options,
        facts: &Facts,
    ) -> Result<Verdict, Stop>;
}

/// Makes an [`Approver`] the component's export.
#[macro_export]
macro_rules! export_csr {
    ($guest:ty) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Export = $crate::csr::Export<$guest>;
    $crate::bindings::csr::raw_export_csr!(Export with_types_in $crate::bindings::csr);
        };
    };
}

#[doc(hidden)]
pub struct Export<G>(PhantomData<G>);

impl<G: Approver> wit::Guest for Export<G> {
    fn load(files: Vec<types::File>, settings: String) -> Result<String, Vec<types::Diagnostic>> {
        glue::load(files, |source| G::load(source, glue::from_json("settings", &settings)?))
    }

    fn decide(
        request: String,
        now: String,
        options: String,
        facts: Vec<types::Fact>,
    ) -> wit::Outcome {
        let decide = |guest: &G, facts: &Facts| {
            guest.decide(&request, &now, &glue::from_json("options", &options)?, facts)
        };
        match glue::call(facts, decide) {
            Outcome::Answer(verdict) => wit::Outcome::Answer(wit::Verdict {
                decision: match verdict.decision {
                    Decision::Approve => wit::Decision::Approve,
                    Decision::Deny => wit::Decision::Deny,
                    Decision::Ignore => wit::Decision::Ignore,
                    Decision::Wait => wit::Decision::Wait,
                },
                reason: verdict.reason,
                message: verdict.message,
                details: glue::to_json(&verdict.details),
            }),
            Outcome::Need(queries) => wit::Outcome::Need(queries),
            Outcome::Error(diagnostics) => wit::Outcome::Error(diagnostics),
        }
    }
}
