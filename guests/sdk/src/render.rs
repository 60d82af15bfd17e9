//! The `render` world: turn values into Kubernetes objects.

use std::marker::PhantomData;

use plimsoll_contract::chart::Details;
pub use plimsoll_contract::render::*;
use serde::Serialize;

use crate::{
    Diagnostic, Facts, Source, Stop,
    bindings::{render::exports::plimsoll::module::renderer as wit, types},
    glue::{self, Outcome},
};

/// A guest for modules of kind `render`.
pub trait Renderer: Sized + 'static {
    /// Reads the source. Values come with each request.
    fn load(source: Source) -> Result<(Self, Description), Vec<Diagnostic>>;

    /// Renders the objects.
    fn render(&self, request: Request, facts: &Facts) -> Result<Answer, Stop>;

    /// Renders the objects, with the details that only a Helm chart has.
    fn render_with_details(
        &self,
        request: Request,
        facts: &Facts,
    ) -> Result<(Answer, Details), Stop> {
        Ok((self.render(request, facts)?, Details::default()))
    }

    /// The answer and its details as one JSON object, which is what the host gets. A guest that
    /// has large objects as JSON already can save building their trees.
    fn render_json(&self, request: Request, facts: &Facts) -> Result<String, Stop> {
        let (answer, details) = self.render_with_details(request, facts)?;
        Ok(glue::to_json(&Detailed { answer, details }))
    }
}

/// Makes a [`Renderer`] the component's export.
#[macro_export]
macro_rules! export_render {
    ($guest:ty) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Export = $crate::render::Export<$guest>;
            $crate::bindings::render::raw_export_render!(
                Export with_types_in $crate::bindings::render
            );
        };
    };
}

#[derive(Serialize)]
struct Detailed {
    #[serde(flatten)]
    answer: Answer,
    #[serde(flatten)]
    details: Details,
}

#[doc(hidden)]
pub struct Export<G>(PhantomData<G>);

impl<G: Renderer> wit::Guest for Export<G> {
    fn load(files: Vec<types::File>, _settings: String) -> Result<String, Vec<types::Diagnostic>> {
        glue::load(files, G::load)
    }

    fn render(request: String, facts: Vec<types::Fact>) -> wit::Outcome {
        let render = |guest: &G, facts: &Facts| {
            guest.render_json(glue::from_json("request", &request)?, facts)
        };
        match glue::call(facts, render) {
            Outcome::Answer(json) => wit::Outcome::Answer(json),
            Outcome::Need(queries) => wit::Outcome::Need(queries),
            Outcome::Error(diagnostics) => wit::Outcome::Error(diagnostics),
        }
    }
}
