//! Parsing, which the `cel` crate does.

use std::sync::Arc;

use cel::{IdedExpr, ParseError, common::ast::SourceInfo, parser::PrattParser};

use crate::CompileError;

/// The API server's limit, in characters.
const MAX_LENGTH: usize = 100_000;
/// The API server's limit on brackets within brackets.
const MAX_NESTING: u16 = 250;

fn parser() -> PrattParser {
    PrattParser::new()
        .enable_optional_syntax(true)
        .enable_variadic_operator_asts(true)
        .max_recursion_depth(MAX_NESTING)
}

pub(crate) fn parse(source: &str) -> Result<IdedExpr, CompileError> {
    if source.chars().count() > MAX_LENGTH {
        return Err(CompileError {
            message: format!("the expression is longer than {MAX_LENGTH} characters"),
            offset: 0,
            help: Some("move parts of it into variables".into()),
        });
    }
    parser().parse(source).map_err(|errors| match errors.errors.first() {
        Some(error) => explain(source, error),
        None => CompileError { message: "syntax error".into(), offset: 0, help: None },
    })
}

/// Where the nodes of a source that parses are.
pub(crate) struct Positions(Option<Arc<SourceInfo>>);

impl Positions {
    /// The parser gives positions only with an error, so this appends a `)` to cause one.
    pub(crate) fn of(source: &str) -> Self {
        let errors = parser().parse(&format!("{source}\n)")).err();
        Self(errors.and_then(|errors| errors.errors.into_iter().find_map(|e| e.source_info)))
    }

    /// Where the node `id` starts.
    pub(crate) fn offset(&self, source: &str, id: u64) -> usize {
        let range = self.0.as_ref().and_then(|positions| positions.offset_for(id));
        source.floor_char_boundary(range.map_or(0, |range| range.0) as usize)
    }
}

/// Where the node `id` of a source that parses starts.
pub(crate) fn offset_of(source: &str, id: u64) -> usize {
    Positions::of(source).offset(source, id)
}

fn explain(source: &str, error: &ParseError) -> CompileError {
    let count = |position: isize| usize::try_from(position - 1).unwrap_or(0);
    let lines_before = source.split_inclusive('\n').take(count(error.pos.0));
    let offset = lines_before.map(str::len).sum::<usize>() + count(error.pos.1);
    let offset = source.floor_char_boundary(offset);
    let detail = error.msg.trim_start_matches("Syntax error: ").lines().next().unwrap_or_default();
    let detail: String = detail.replace("'<EOF>'", "<EOF>").chars().take(160).collect();
    let rest = &source[offset..];
    let help = [
        ("=", "compare with `==`"),
        ("&", "write `&&`"),
        ("|", "write `||`"),
        ("and ", "write `&&`"),
        ("or ", "write `||`"),
        ("#", "a comment starts with `//`"),
    ]
    .into_iter()
    .find(|(start, _)| rest.starts_with(start));
    CompileError {
        message: format!("syntax error: {}", detail.replace("<EOF>", "the end of the expression")),
        offset,
        help: help.map(|(_, help)| help.into()),
    }
}
