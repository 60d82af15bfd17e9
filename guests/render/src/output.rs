//! A template's output: the author's text, with a numbered placeholder for each printed value.
//!
//! No value is ever written into that text, so none can forge a placeholder.
//!
//! A macro, an include or a captured block yields a [`Block`]. The template gets an ordinary string
//! with the block's placeholders expanded, which it may compare, slice or hash. Only that exact
//! string, recognized by its address, prints as the block again. Any string derived from it is an
//! ordinary value.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use minijinja::{Environment, Error, ErrorKind, State, Value, value::Object};
use plimsoll_sdk::{Diagnostic, Position};
use serde_json::Value as Json;

use crate::{convert, explain::problem};

/// The characters of the marks. Unicode reserves them for a program's internal use.
const PLACEHOLDER: char = '\u{fdd0}';
const LOCATION: char = '\u{fdd1}';
const END: char = '\u{fdd2}';
pub(crate) const MARKS: [char; 3] = [PLACEHOLDER, LOCATION, END];

/// The limit on output: ten times what the API server accepts for one object.
const MAX_TEXT_BYTES: usize = 32 << 20;

/// Each level of nesting runs a YAML parser on the stack.
const MAX_BLOCK_DEPTH: usize = 50;

const LOCATIONS: &str = "__locations";

/// A line of a template, or an expression that it prints.
#[derive(Debug)]
pub(crate) struct TemplateLocation {
    pub(crate) file: Arc<str>,
    pub(crate) line: u32,
    pub(crate) column: u32,
    /// The expression's text, or empty for a line.
    pub(crate) expression: String,
}

#[derive(Debug)]
struct Locations(Arc<[TemplateLocation]>);

impl Object for Locations {}

pub(crate) fn location_mark(location: usize) -> String {
    format!("{LOCATION}{location}{END}")
}

/// Text with placeholders.
#[derive(Default)]
pub(crate) struct Block {
    pub(crate) text: String,
    /// The location of each line.
    pub(crate) lines: Vec<Option<usize>>,
    /// How deep blocks nest in its placeholders.
    depth: usize,
}

pub(crate) struct Placeholder {
    pub(crate) content: Content,
    pub(crate) location: Option<usize>,
}

pub(crate) enum Content {
    Value(Json),
    /// A block, and its expanded text.
    Block(Arc<Block>, Arc<str>),
}

pub(crate) enum Piece<'a> {
    Text(&'a str),
    Placeholder(usize, &'a Placeholder),
    Location(usize),
}

/// The placeholders and blocks of one template's run.
#[derive(Default)]
pub(crate) struct Output {
    locations: Arc<[TemplateLocation]>,
    placeholders: Vec<Placeholder>,
    /// Blocks by the address of their expanded text, which is held so that no address is reused.
    blocks: BTreeMap<usize, (Arc<Block>, Arc<str>)>,
    /// The location of the value about to be printed.
    printing: Option<usize>,
}

/// Provides what `rewrite` calls, and takes over printing.
pub(crate) fn install(environment: &mut Environment, locations: Arc<[TemplateLocation]>) {
    environment.add_global(LOCATIONS, Value::from_object(Locations(locations)));
    environment.add_filter("__at", |state: &mut State, value: Value, location: usize| {
        Output::of(state).printing = Some(location);
        value
    });
    environment.add_filter("__capture", |state: &mut State, value: Value| {
        Output::of(state).capture(value)
    });
    environment.set_unknown_method_callback(|state, value, method, _| match method {
        "__capture" => Output::of(state).capture(value.clone()),
        _ => Err(ErrorKind::UnknownMethod.into()),
    });
    environment.set_formatter(|out, state, value| {
        let location = Output::of(state).printing.take();
        // This is the result of `x if false`. MiniJinja has refused any other undefined value.
        if value.is_undefined() {
            return Ok(());
        }
        let value = Output::of(state).capture(value.clone())?;
        let content = match Output::of(state).block_of(&value) {
            Some((block, text)) => Content::Block(block, text),
            None => Content::Value(convert::to_json(state, &value)?),
        };
        let placeholders = &mut Output::of(state).placeholders;
        placeholders.push(Placeholder { content, location });
        Ok(write!(out, "{PLACEHOLDER}{}{END}", placeholders.len() - 1)?)
    });
}

impl Output {
    pub(crate) fn new(locations: Arc<[TemplateLocation]>) -> Self {
        Self { locations, ..Self::default() }
    }

    pub(crate) fn of<'a>(state: &'a mut State) -> &'a mut Self {
        let environment = state.env();
        state.get_or_insert_extension_with(|| {
            let mut globals = environment.globals();
            let locations = globals.find_map(|(_, global)| global.downcast_object::<Locations>());
            Self::new(locations.map(|locations| Arc::clone(&locations.0)).unwrap_or_default())
        })
    }

    /// The block whose expanded text is `value`.
    pub(crate) fn block_of(&self, value: &Value) -> Option<(Arc<Block>, Arc<str>)> {
        let text = value.as_str()?;
        self.blocks
            .get(&text.as_ptr().addr())
            .filter(|(_, expanded)| expanded.len() == text.len())
            .cloned()
    }

    /// Stores text that MiniJinja captured as a block, and returns its expanded text. Only captured
    /// text is ever marked safe, since no filter that makes safe strings is installed.
    fn capture(&mut self, value: Value) -> Result<Value, Error> {
        let Some(captured) = value.as_str().filter(|_| value.is_safe()) else { return Ok(value) };
        let mut block = self.lay_out(captured)?;
        if captured.contains('\n') {
            block.text = dedent(&block.text);
            // A one-line macro is usually a name or a number, so drop its final line break.
            if block.lines.len() <= 2 && block.text.ends_with('\n') {
                block.text.pop();
            }
        }
        let mut text = String::new();
        for piece in self.pieces(&block.text) {
            match piece {
                Piece::Text(it) => text.push_str(it),
                Piece::Placeholder(_, placeholder) => match &placeholder.content {
                    Content::Value(Json::String(it)) => text.push_str(it),
                    Content::Value(other) => text.push_str(&other.to_string()),
                    Content::Block(_, it) => text.push_str(it),
                },
                Piece::Location(_) => {}
            }
            check_size(&text)?;
        }
        let text = Arc::<str>::from(text);
        self.blocks.insert(text.as_ptr().addr(), (Arc::new(block), Arc::clone(&text)));
        Ok(Value::from(text))
    }

    /// Drops the lines that held only tags, and inlines each block that starts a line.
    pub(crate) fn lay_out(&self, printed: &str) -> Result<Block, Error> {
        let mut block = Block::default();
        let mut location = None;
        for line in printed.split_inclusive('\n') {
            let (start, mut marked) = (block.text.len(), false);
            let mut layout = Line { block: &mut block, start, location: None, pending_break: None };
            for piece in self.pieces(line) {
                match piece {
                    Piece::Location(id) => (location, marked) = (Some(id), true),
                    Piece::Text(text) => layout.text(text, location),
                    Piece::Placeholder(id, placeholder) => {
                        marked = true;
                        layout.placeholder(id, placeholder, location);
                    }
                }
                check_size(&layout.block.text)?;
            }
            let Line { start, location: first, .. } = layout;
            let blank = block.text[start..].trim_ascii().is_empty();
            if blank && printed.contains('\n') && (marked || !line.ends_with('\n')) {
                block.text.truncate(start);
            } else {
                block.lines.push(first.or(location));
            }
        }
        if block.text.ends_with('\n') {
            block.lines.push(location);
        }
        if block.depth > MAX_BLOCK_DEPTH {
            return Err(problem(format!("blocks nest more than {MAX_BLOCK_DEPTH} deep"), None));
        }
        Ok(block)
    }

    pub(crate) fn pieces<'a>(&'a self, mut text: &'a str) -> impl Iterator<Item = Piece<'a>> {
        std::iter::from_fn(move || {
            let first = text.chars().next()?;
            if let Some((piece, rest)) = self.mark(first, &text[first.len_utf8()..]) {
                text = rest;
                return Some(piece);
            }
            // Both marks start with this byte, which is quicker to look for.
            let next = text.bytes().skip(1).position(|byte| byte == 0xef);
            let piece;
            (piece, text) = text.split_at(next.map_or(text.len(), |at| at + 1));
            Some(Piece::Text(piece))
        })
    }

    fn mark<'a>(&'a self, first: char, rest: &'a str) -> Option<(Piece<'a>, &'a str)> {
        if first != PLACEHOLDER && first != LOCATION {
            return None;
        }
        let (digits, rest) = rest.split_at(rest.bytes().position(|it| !it.is_ascii_digit())?);
        let id = digits.parse().ok()?;
        let piece = if first == PLACEHOLDER {
            Piece::Placeholder(id, self.placeholders.get(id)?)
        } else {
            Piece::Location(id)
        };
        Some((piece, rest.strip_prefix(END)?))
    }

    pub(crate) fn has_placeholders(text: &str) -> bool {
        !text.is_ascii() && text.contains(PLACEHOLDER)
    }

    /// The placeholder, if `text` is exactly one.
    pub(crate) fn only_placeholder<'a>(
        &'a self,
        text: &'a str,
    ) -> Option<(usize, &'a Placeholder)> {
        let mut pieces = self.pieces(text);
        match (pieces.next(), pieces.next()) {
            (Some(Piece::Placeholder(id, placeholder)), None) => Some((id, placeholder)),
            _ => None,
        }
    }

    pub(crate) fn position(&self, location: Option<usize>) -> Option<Position> {
        let location = self.locations.get(location?)?;
        Some(Position::new(&*location.file, location.line, location.column))
    }

    /// The template's line that printed line `line` of `block`.
    pub(crate) fn line_position(&self, block: &Block, line: u32) -> Option<Position> {
        let location = block.lines.get((line as usize).saturating_sub(1)).or(block.lines.last())?;
        self.position(*location).map(|position| Position { column: 0, ..position })
    }

    pub(crate) fn expression(&self, placeholder: &Placeholder) -> &str {
        placeholder
            .location
            .and_then(|location| self.locations.get(location))
            .map_or("call", |location| &location.expression)
    }

    /// A problem with what `placeholder` holds, as in "`values.tag` is null".
    pub(crate) fn error_at(
        &self,
        placeholder: &Placeholder,
        predicate: &str,
        help: &str,
    ) -> Diagnostic {
        let message = format!("`{}` {predicate}", self.expression(placeholder));
        Diagnostic {
            message,
            position: self.position(placeholder.location),
            help: Some(help.into()),
        }
    }
}

/// The line that is being added to a block.
struct Line<'a> {
    block: &'a mut Block,
    start: usize,
    /// The location of its first content.
    location: Option<usize>,
    /// The indentation of the next line, if more text follows an inlined block that ended its line.
    pending_break: Option<usize>,
}

impl Line<'_> {
    fn text(&mut self, text: &str, location: Option<usize>) {
        if !text.trim_ascii().is_empty() {
            self.finish_break();
            self.location = self.location.or(location);
        }
        self.block.text.push_str(text);
    }

    fn placeholder(&mut self, id: usize, placeholder: &Placeholder, location: Option<usize>) {
        self.finish_break();
        let starts_line = self.block.text[self.start..].bytes().all(|byte| byte == b' ');
        match &placeholder.content {
            Content::Block(inner, _) if starts_line => return self.inline(inner),
            Content::Block(inner, _) => self.block.depth = self.block.depth.max(inner.depth + 1),
            Content::Value(_) => {}
        }
        self.location = self.location.or(placeholder.location).or(location);
        _ = write!(self.block.text, "{PLACEHOLDER}{id}{END}");
    }

    fn inline(&mut self, inner: &Block) {
        let indent = self.block.text.len() - self.start;
        for (index, (line, location)) in inner.text.lines().zip(&inner.lines).enumerate() {
            if index > 0 {
                self.new_line(if line.is_empty() { 0 } else { indent });
            }
            self.block.text.push_str(line);
            self.location = *location;
            if self.block.text.len() > MAX_TEXT_BYTES {
                break;
            }
        }
        self.block.depth = self.block.depth.max(inner.depth);
        self.pending_break = inner.text.ends_with('\n').then_some(indent);
    }

    fn finish_break(&mut self) {
        if let Some(indent) = self.pending_break.take() {
            self.new_line(indent);
        }
    }

    fn new_line(&mut self, indent: usize) {
        self.block.lines.push(self.location.take());
        self.block.text.push('\n');
        self.start = self.block.text.len();
        self.block.text.extend(std::iter::repeat_n(' ', indent));
    }
}

fn check_size(text: &str) -> Result<(), Error> {
    if text.len() > MAX_TEXT_BYTES {
        let message = format!("the template prints more than {} MiB", MAX_TEXT_BYTES >> 20);
        return Err(problem(message, None));
    }
    Ok(())
}

/// Removes the indentation that all lines share.
fn dedent(text: &str) -> String {
    let indent = |line: &str| line.bytes().take_while(|byte| *byte == b' ').count();
    let shared = text.lines().filter(|line| !line.trim_ascii().is_empty()).map(indent).min();
    text.split_inclusive('\n').map(|line| &line[indent(line).min(shared.unwrap_or(0))..]).collect()
}
