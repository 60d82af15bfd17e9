//! The `node` world: normalize a node's configuration and turn it into bootstrap data.

use std::marker::PhantomData;

pub use plimsoll_contract::node::*;
use serde_json::Value;

use crate::{
    Diagnostic, Facts, Source, Stop,
    bindings::{node::exports::plimsoll::module::configurator as wit, types},
    glue,
};

/// A guest for modules of kind `node`.
pub trait Configurator: Sized + 'static {
    /// Reads the source and its settings.
    fn load(source: Source, settings: Value) -> Result<(Self, Description), Vec<Diagnostic>>;

    /// Normalizes, renders or compares `inputs`, by `request`. A refusal is an answer, not an
    /// error.
    fn configure(&self, request: Request, inputs: Vec<File>, facts: &Facts)
    -> Result<Answer, Stop>;

    /// What the host calls. Override it to read the options and to list the inputs' pools.
    fn configure_with(
        &self,
        request: Request,
        _options: Options,
        inputs: Vec<File>,
        facts: &Facts,
    ) -> Result<Outcome, Stop> {
        let mut outcome = Outcome::default();
        outcome.answer = self.configure(request, inputs, facts)?;
        Ok(outcome)
    }
}

/// Makes a [`Configurator`] the component's export.
#[macro_export]
macro_rules! export_node {
    ($guest:ty) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Export = $crate::node::Export<$guest>;
            $crate::bindings::node::raw_export_node!(
                Export with_types_in $crate::bindings::node
            );
        };
    };
}

#[doc(hidden)]
pub struct Export<G>(PhantomData<G>);

impl<G: Configurator> wit::Guest for Export<G> {
    fn load(files: Vec<types::File>, settings: String) -> Result<String, Vec<types::Diagnostic>> {
        glue::load(files, |source| G::load(source, glue::from_json("settings", &settings)?))
    }

    fn configure(
        request: String,
        inputs: Vec<types::File>,
        facts: Vec<types::Fact>,
    ) -> wit::Outcome {
        let from_wit = |types::File { path, content }| File { path, content };
        let to_wit = |File { path, content }| types::File { path, content };
        let configure = |guest: &G, facts: &Facts| {
            let inputs = inputs.into_iter().map(from_wit).collect();
            let RequestJson { request, options } = glue::from_json("request", &request)?;
            guest.configure_with(request, options, inputs, facts).map(Outcome::into_parts)
        };
        match glue::call(facts, configure) {
            glue::Outcome::Answer((details, files)) => wit::Outcome::Answer(wit::Product {
                details: glue::to_json(&details),
                files: files.into_iter().map(to_wit).collect(),
            }),
            glue::Outcome::Need(queries) => wit::Outcome::Need(queries),
            glue::Outcome::Error(diagnostics) => wit::Outcome::Error(diagnostics),
        }
    }
}
