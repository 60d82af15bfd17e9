//! Parses a template's output, and replaces its placeholders in the parsed tree.

use std::{cell::RefCell, collections::BTreeSet};

use plimsoll_sdk::Diagnostic;
use plimsoll_yaml::{Document, Error, Location, Substitute};
use serde_json::Value as Json;

use crate::{
    convert, embedded,
    output::{Block, Content, Output, Piece, Placeholder},
};

/// Parses a block into documents.
pub(crate) fn parse(output: &Output, block: &Block) -> Result<Vec<Document>, Diagnostic> {
    let substituter = Substituter::new(output);
    substituter.parse(&block.text).map_err(|error| {
        substituter.failure.take().unwrap_or_else(|| in_template(error, output, block))
    })
}

/// Parses a block of at most one document.
pub(crate) fn parse_one(output: &Output, block: &Block) -> Result<Json, Diagnostic> {
    let mut documents = parse(output, block)?.into_iter();
    match (documents.next(), documents.next()) {
        (first, None) => Ok(first.map_or(Json::Null, |document| document.value)),
        (_, Some(second)) => Err(Diagnostic {
            position: output.line_position(block, second.line),
            ..Diagnostic::new("a block that is used as a value has a second document")
        }),
    }
}

/// The placeholder that starts at a position in a block.
pub(crate) fn placeholder_at<'a>(
    output: &'a Output,
    block: &'a Block,
    at: Location,
) -> Option<&'a Placeholder> {
    let line = block.text.lines().nth((at.line as usize).checked_sub(1)?)?;
    let (byte, _) = line.char_indices().nth((at.column as usize).checked_sub(1)?)?;
    match output.pieces(&line[byte..]).next()? {
        Piece::Placeholder(_, placeholder) => Some(placeholder),
        _ => None,
    }
}

/// Moves an error from the printed text to the template that printed it.
fn in_template(error: Error, output: &Output, block: &Block) -> Diagnostic {
    const FIRST: &str = ", first set on line ";
    let Error { mut message, line, column, mut help } = error;
    let mut position = output.line_position(block, line);
    if let Some((start, first)) = message.rsplit_once(FIRST)
        && let Some(first) = first.parse().ok().and_then(|it| output.line_position(block, it))
    {
        message = match position.as_ref().is_some_and(|second| second.file == first.file) {
            true => format!("{start}{FIRST}{}", first.line),
            false => format!("{start}, first set at {first}"),
        };
    } else if let Some(placeholder) = placeholder_at(output, block, Location { line, column }) {
        let expression = output.expression(placeholder);
        message = format!("{message}, at `{expression}`");
        position = output.position(placeholder.location).or(position);
        help = Some(match &placeholder.content {
            Content::Value(Json::Array(_)) => {
                format!("splice a list with `- <<: {{{{ {expression} }}}}`")
            }
            Content::Value(Json::Object(_)) => {
                format!("merge a map with `<<: {{{{ {expression} }}}}`")
            }
            _ => "a value is one scalar, map or list, and is never read as YAML".into(),
        });
    }
    Diagnostic { message, position, help }
}

pub(crate) struct Substituter<'a> {
    output: &'a Output,
    /// The last substitution error. It is kept here because a YAML error cannot name a template.
    failure: RefCell<Option<Diagnostic>>,
    /// The placeholders that were a whole unquoted scalar.
    pub(crate) typed: RefCell<BTreeSet<usize>>,
}

impl<'a> Substituter<'a> {
    pub(crate) fn new(output: &'a Output) -> Self {
        Self { output, failure: RefCell::default(), typed: RefCell::default() }
    }

    pub(crate) fn parse(&self, text: &str) -> Result<Vec<Document>, Error> {
        let mut documents = Vec::new();
        for chunk in plimsoll_yaml::split(text) {
            documents.extend(chunk.parse_with(self)?);
        }
        Ok(documents)
    }

    fn fill(&self, text: &str, plain: bool, key: Option<&str>) -> Result<Json, Diagnostic> {
        let as_text = || match key.and_then(embedded::Format::of) {
            Some(format) => embedded::file(self.output, text, format).map(Json::String),
            None => expand(self.output, text).map(Json::String),
        };
        let Some((id, placeholder)) = self.output.only_placeholder(text).filter(|_| plain) else {
            return as_text();
        };
        self.typed.borrow_mut().insert(id);
        let block = match &placeholder.content {
            Content::Value(value) => return Ok(value.clone()),
            Content::Block(block, _) => block,
        };
        let value = parse_one(self.output, block).map_err(|mut problem| {
            let expression = self.output.expression(placeholder);
            problem.help.get_or_insert_with(|| {
                format!("if it is text, write `\"{{{{ {expression} }}}}\"`")
            });
            problem
        })?;
        // Keep a block of several lines, such as a script, as text: YAML would fold it into one.
        let folded = value.is_string()
            && block.text.contains('\n')
            && !block.text.trim_start().starts_with(['"', '\'', '|', '>'])
            && self.output.only_placeholder(block.text.trim()).is_none();
        if folded { as_text() } else { Ok(value) }
    }
}

impl Substitute for Substituter<'_> {
    fn substitute(
        &self,
        text: &str,
        plain: bool,
        key: Option<&str>,
    ) -> Result<Option<Json>, Error> {
        if !Output::has_placeholders(text) {
            return Ok(None);
        }
        self.fill(text, plain, key).map(Some).map_err(|problem| {
            let error = Error::new(&*problem.message, Location::default());
            self.failure.replace(Some(problem));
            error
        })
    }
}

/// Expands the placeholders in one scalar to text.
pub(crate) fn expand(output: &Output, text: &str) -> Result<String, Diagnostic> {
    let mut expanded = String::new();
    for piece in output.pieces(text) {
        match piece {
            Piece::Text(text) => expanded.push_str(text),
            Piece::Placeholder(_, placeholder) => {
                expanded.push_str(&placeholder_text(output, placeholder)?)
            }
            Piece::Location(_) => {}
        }
    }
    Ok(expanded)
}

pub(crate) fn placeholder_text(
    output: &Output,
    placeholder: &Placeholder,
) -> Result<String, Diagnostic> {
    match &placeholder.content {
        Content::Block(block, _) => expand(output, &block.text),
        Content::Value(value) => convert::text(value)
            .map_err(|(predicate, help)| output.error_at(placeholder, &predicate, help)),
    }
}
