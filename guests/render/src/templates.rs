//! Compiling a source's templates, and running one.

use std::{collections::BTreeMap, sync::Arc};

use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, syntax::SyntaxConfig};
use plimsoll_sdk::{Diagnostic, Position, Source};

use crate::{
    explain, filters,
    output::{self, Block, Output, TemplateLocation},
    rewrite::{self, Rewritten},
    syntax::{Known, Outline},
};

const FOLDER: &str = "templates/";

/// In MiniJinja's units: a macro call costs 6 and an include 10. Its own limit of
/// 500 does not leave enough of the host's stack.
const RECURSION_LIMIT: usize = 250;

/// Endings of files that editors, merges and Helm charts leave among templates.
const NOT_TEMPLATES: [&str; 7] = [".md", ".txt", "~", ".bak", ".orig", ".rej", ".swp"];

pub(crate) struct Templates {
    environment: Environment<'static>,
    /// The templates, by their path below `templates/`.
    files: BTreeMap<String, Rewritten>,
    locations: Arc<[TemplateLocation]>,
}

impl Templates {
    /// Compiles the templates, and returns them with the warnings.
    pub(crate) fn compile(source: Source) -> Result<(Self, Vec<Diagnostic>), Vec<Diagnostic>> {
        let mut environment = Environment::empty();
        let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build();
        environment.set_syntax(syntax.map_err(|error| vec![Diagnostic::new(error.to_string())])?);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_recursion_limit(RECURSION_LIMIT);
        // Makes an undefined value remember its path.
        environment.set_debug(true);
        // Makes MiniJinja mark what it captures as safe, which is how `output` spots it.
        environment.set_auto_escape_callback(|_| AutoEscape::Html);
        let (filters, tests) = filters::install(&mut environment, source.clone());

        let mut warnings = Vec::new();
        let mut texts = BTreeMap::new();
        for (path, bytes) in source.iter() {
            match path.strip_prefix(FOLDER) {
                Some(name) if has_prefix(name, '.') => {}
                Some(name) if !has_prefix(name, '_') && is_leftover(name) => warnings.push(
                    Diagnostic::new("the file is not a template, and is ignored")
                        .at(Position::new(path, 0, 0))
                        .with_help("start its name with `_` to include it from a template"),
                ),
                Some(name) => drop(texts.insert(name, (path, bytes))),
                None => {}
            }
        }
        if texts.keys().all(|name| has_prefix(name, '_')) {
            let help = "add one to `templates/`, with a name that does not start with `_`";
            return Err(vec![Diagnostic::new("the module has no template").with_help(help)]);
        }

        let known = Known { filters, tests, templates: texts.keys().copied().collect() };
        let (mut files, mut locations, mut problems) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (&name, &(path, bytes)) in &texts {
            let mut compile = || {
                let text = plimsoll_yaml::decode(bytes).map_err(|it| vec![it.diagnostic(path)])?;
                let file = rewrite::File::new(path, &text);
                let outline = Outline::of(&file, environment.syntax(), &known)?;
                let (rewritten, text) =
                    rewrite::rewrite(file, outline, environment.syntax(), &mut locations);
                match environment.add_template_owned(name.to_owned(), text) {
                    Ok(()) => Ok(rewritten),
                    Err(error) => Err(vec![explain::syntax_error(&rewritten.file, &error)]),
                }
            };
            match compile() {
                Ok(rewritten) => drop(files.insert(name.to_owned(), rewritten)),
                Err(found) => problems.extend(found),
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        let locations = Arc::from(locations);
        output::install(&mut environment, Arc::clone(&locations));
        Ok((Self { environment, files, locations }, warnings))
    }

    /// The templates that yield objects, in order.
    pub(crate) fn rendered(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str).filter(|name| !has_prefix(name, '_'))
    }

    pub(crate) fn render(
        &self,
        name: &str,
        context: &Value,
    ) -> Result<(Output, Block), Diagnostic> {
        let run = || {
            let template = self.environment.get_template(name)?;
            let mut captured = template.render_captured(context.clone())?;
            let output = captured
                .with_state_mut(|state| state.get_extension_mut().map(std::mem::take))
                .unwrap_or_else(|| Output::new(Arc::clone(&self.locations)));
            let block = output.lay_out(captured.output())?;
            Ok((output, block))
        };
        run().map_err(|error| {
            let mut problem = explain::render_error(&error, &self.files, context);
            problem.position.get_or_insert_with(|| Position::new(format!("{FOLDER}{name}"), 0, 0));
            problem
        })
    }
}

/// Whether the file's name, or a folder's, starts with `prefix`.
fn has_prefix(name: &str, prefix: char) -> bool {
    name.split('/').any(|part| part.starts_with(prefix))
}

fn is_leftover(name: &str) -> bool {
    NOT_TEMPLATES.iter().any(|ending| name.ends_with(ending))
}
