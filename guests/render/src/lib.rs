//! The stock render guest: MiniJinja templates whose values enter the parsed YAML
//! tree, never its text.
//!
//! ```text
//! load:    source --rewrite--> MiniJinja template
//! render:  template --output--> YAML with placeholders --tree--> values --objects--> checked
//! ```
//!
//! Printing a value writes a numbered placeholder, which is replaced after the text is parsed. So
//! the parser only ever reads what the template's author wrote.

mod convert;
mod embedded;
mod explain;
mod filters;
mod hints;
mod objects;
mod output;
mod rewrite;
mod syntax;
mod templates;
mod tree;

use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    render::{Answer, Description, Renderer, Request},
};

use crate::{objects::Objects, templates::Templates};

/// A module's compiled templates.
pub struct Render(Templates);

impl Renderer for Render {
    fn load(source: Source) -> Result<(Self, Description), Vec<Diagnostic>> {
        let (templates, warnings) = Templates::compile(source)?;
        Ok((Self(templates), Description { warnings, ..Description::default() }))
    }

    fn render(&self, request: Request, _: &Facts) -> Result<Answer, Stop> {
        let context = convert::context(&request);
        let mut objects = Objects::new(&request.namespace);
        let mut problems = Vec::new();
        for name in self.0.rendered() {
            let result = self.0.render(name, &context).and_then(|(output, block)| {
                let documents = tree::parse(&output, &block)?;
                documents.into_iter().try_for_each(|it| objects.add(it, &output, &block))
            });
            // A broken macro would otherwise be reported once for each template that uses it.
            problems.extend(result.err().filter(|problem| !problems.contains(problem)));
        }
        if !problems.is_empty() {
            return Err(problems.into());
        }
        Ok(Answer { objects: objects.into_values(), warnings: Vec::new() })
    }
}

plimsoll_sdk::export_render!(Render);
