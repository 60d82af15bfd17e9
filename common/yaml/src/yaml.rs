//! Reads YAML with the full parser, and rewords the parser's errors.

use granit_parser::{
    ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StructureStyle, Tag,
};

use crate::{
    Chunk, Error, Location,
    document::Style,
    quick,
    scalar::{self, Plain},
    tree::{self, Builder, Scalar},
};

/// What `!!` stands for.
pub(crate) const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

pub(crate) fn read(chunk: &Chunk, builder: &mut Builder) -> Result<(), Error> {
    let separators = check_characters(chunk)?;
    if separators.is_empty() && memchr::memchr(b'\r', chunk.text.as_bytes()).is_none() {
        match quick::read(chunk, builder) {
            Ok(()) => return Ok(()),
            Err(quick::Stop::Error(error)) => return Err(explain(chunk, error)),
            Err(quick::Stop::Unsupported) => builder.restart(),
        }
    }
    read_fully(chunk, builder, separators)
}

pub(crate) fn read_fully(
    chunk: &Chunk,
    builder: &mut Builder,
    mut separators: Vec<usize>,
) -> Result<(), Error> {
    let mut flow_depth = 0_usize;
    let mut parser = Parser::new_from_str(chunk.text);
    while let Some(next) = parser.next_event() {
        let (event, span) = next.map_err(|error| explain(chunk, syntax(chunk, &error)))?;
        let at = locate(chunk, &span.start);
        match &event {
            Event::SequenceStart(StructureStyle::Flow, ..)
            | Event::MappingStart(StructureStyle::Flow, ..) => flow_depth += 1,
            Event::SequenceEnd | Event::MappingEnd => flow_depth = flow_depth.saturating_sub(1),
            Event::Scalar(text, ScalarStyle::Plain, ..) if flow_depth > 0 && !span.is_empty() => {
                let end = span.end.byte_offset().unwrap_or(0);
                check_flow_scalar(text, chunk.text.get(end..).unwrap_or_default(), at)?;
            }
            _ => {}
        }
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let style = match style {
                    ScalarStyle::Plain => Style::Plain,
                    ScalarStyle::SingleQuoted => Style::SingleQuoted,
                    ScalarStyle::DoubleQuoted => Style::DoubleQuoted,
                    _ => Style::Block,
                };
                if !separators.is_empty()
                    && matches!(style, Style::SingleQuoted | Style::DoubleQuoted)
                {
                    let range = span.byte_range().unwrap_or_default();
                    let index = |byte| separators.partition_point(|at| *at < byte);
                    separators.drain(index(range.start)..index(range.end));
                }
                let byte = span.start.byte_offset().unwrap_or(0);
                // The parser gives `~` for a missing value, but a tag must apply to the empty string.
                let text = if span.is_empty() && style == Style::Plain { "".into() } else { text };
                let mut scalar = Scalar { text, resolved: Plain::Text, style, tagged: false, byte };
                match tag {
                    Some(tag) => apply(&tag, &mut scalar).map_err(|it| Error::new(it, at))?,
                    None if style == Style::Plain => {
                        scalar.resolved = scalar::resolve(&scalar.text)
                    }
                    None => {}
                }
                builder.scalar(scalar, anchor, at)
            }
            Event::SequenceStart(_, anchor, _) => builder.open_list(anchor, at),
            Event::MappingStart(_, anchor, _) => builder.open_map(anchor, at),
            Event::SequenceEnd | Event::MappingEnd => builder.close(),
            Event::Alias(anchor) => builder.alias(anchor, at),
            _ => Ok(()),
        }
        .map_err(|error| explain(chunk, error))?;
    }
    match separators.first() {
        Some(&byte) => Err(line_separator(chunk.start().after(&chunk.text[..byte]))),
        None => Ok(()),
    }
}

/// In brackets kubectl reads `a:` as text and `?a` as a key, and the parser the reverse.
fn check_flow_scalar(text: &str, after: &str, at: Location) -> Result<(), Error> {
    if text.starts_with('?') || [":,", ":]", ":}"].iter().any(|end| after.starts_with(end)) {
        return Err(Error::new("YAML readers disagree about this `:` or `?` in brackets", at)
            .with_help("put the text in quotes, or a space after the `:`"));
    }
    Ok(())
}

fn apply(tag: &Tag, scalar: &mut Scalar) -> Result<(), String> {
    apply_tag(tag.suffix_in_namespace(STANDARD_TAGS).as_deref(), is_non_specific(tag), scalar)
}

/// `name` is that of a standard tag, such as `str`.
pub(crate) fn apply_tag(
    name: Option<&str>,
    is_non_specific: bool,
    scalar: &mut Scalar,
) -> Result<(), String> {
    // go-yaml merges under either tag, whatever the quotes.
    if scalar.text == "<<" && (name == Some("merge") || is_non_specific) {
        scalar.style = Style::Plain;
        return Ok(());
    }
    scalar.tagged = true;
    match name {
        Some("binary") => scalar.text = scalar::binary(&scalar.text)?.into(),
        Some(name) => scalar.resolved = scalar::tagged(name, &scalar.text)?,
        None => {}
    }
    Ok(())
}

/// Whether the tag is a lone `!`.
fn is_non_specific(tag: &Tag) -> bool {
    [tag.handle(), tag.suffix()].concat() == "!"
}

fn locate(chunk: &Chunk, marker: &Marker) -> Location {
    Location {
        line: chunk.line + (marker.line() as u32).saturating_sub(1),
        column: marker.col() as u32 + 1,
    }
}

/// Each character that may be other than printable ASCII, a tab or a line break, with its offset.
fn unusual_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    const BLOCK: usize = 256;
    let is_usual = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t' | b'\r');
    let blocks = text.as_bytes().chunks(BLOCK).enumerate();
    // A fold, unlike `all`, is vectorized.
    let blocks = blocks.filter(move |it| !it.1.iter().fold(true, |all, byte| all & is_usual(byte)));
    let offsets = blocks.flat_map(|(index, block)| (index * BLOCK..).take(block.len()));
    offsets.filter_map(|at| Some((at, text.get(at..)?.chars().next()?)))
}

/// Refuses what go-yaml refuses, and returns the offsets of U+2028 and U+2029.
///
/// Those two and U+0085 end a line for kubectl but not for the parser. Outside quotes they could
/// hide a field in what the parser reads as a comment.
pub(crate) fn check_characters(chunk: &Chunk) -> Result<Vec<usize>, Error> {
    let mut separators = Vec::new();
    for (byte, character) in unusual_characters(chunk.text) {
        let at = || chunk.start().after(&chunk.text[..byte]);
        match character {
            '\n' | '\t' | '\r' => {}
            '\u{2028}' | '\u{2029}' => separators.push(byte),
            '\u{85}' => return Err(line_separator(at())),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                let message =
                    format!("control character U+{:04X} is not allowed", character as u32);
                return Err(Error::new(message, at())
                    .with_help("remove it, or write it as an escape in double quotes"));
            }
            _ => {}
        }
    }
    Ok(separators)
}

fn line_separator(at: Location) -> Error {
    Error::new("a Unicode line separator stands here, which YAML readers disagree about", at)
        .with_help("remove it, or write it as an escape in double quotes")
}

fn syntax(chunk: &Chunk, error: &ScanError) -> Error {
    use ErrorKind as Kind;
    const ALIGN: &str = "check the indentation of this line and the one above";
    let at = locate(chunk, error.marker());
    let (message, help) = match error.kind() {
        Kind::RecursionLimitExceeded => return tree::too_deep(at),
        Kind::TabNotAllowed
        | Kind::TabInBlockIndentation
        | Kind::TabAtBlockScalarStart
        | Kind::TabInIndentation => return tab(at),
        // The parser points at the value above the tab.
        Kind::TabInPlainScalar => {
            let mut lines = chunk.text.lines().zip(chunk.line..);
            let found = lines.find(|(text, line)| *line > at.line && indented_by_tab(text));
            return tab(found.map_or(at, |(_, line)| Location { line, column: 1 }));
        }
        Kind::UnknownAnchor => (
            "an alias has no anchor above it in its document",
            "put text that starts with `*` in quotes",
        ),
        Kind::MappingValueNotAllowed | Kind::InvalidColonPlacement => (
            "a `:` stands where no key can",
            "check the indentation, or put text that holds `: ` in quotes",
        ),
        Kind::ExpectedBlockMappingKey => ("expected a key in line with those above", ALIGN),
        Kind::ExpectedBlockSequenceEntry => ("expected a `-` in line with those above", ALIGN),
        Kind::SimpleKeyExpected | Kind::InvalidSimpleKey => ("expected `: ` after a key", ALIGN),
        Kind::UnclosedQuotedScalar | Kind::DocumentIndicatorInQuotedScalar => {
            ("a quote is never closed", "add the closing quote")
        }
        Kind::UnknownQuotedScalarEscape => {
            ("unknown escape in double quotes", "write a backslash as `\\\\`, or use single quotes")
        }
        Kind::UnexpectedCharacter { .. } => {
            ("a value cannot start with this character", "put the value in quotes")
        }
        _ => return Error::new(format!("invalid YAML: {}", error.kind()), at),
    };
    Error::new(message, at).with_help(help)
}

fn indented_by_tab(line: &str) -> bool {
    line.trim_start_matches(' ').starts_with('\t')
}

fn tab(at: Location) -> Error {
    Error::new("a tab is used for indentation", at).with_help("indent with spaces")
}

/// Replaces `error` with a more specific one if the text shows a common mistake.
fn explain(chunk: &Chunk, error: Error) -> Error {
    let lines = || chunk.text.lines().zip(chunk.line..);
    let is_conflict = |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ");
    if let Some((_, line)) = lines().find(|(text, _)| is_conflict(text)) {
        return Error::new("the file has a merge conflict", Location { line, column: 1 })
            .with_help("resolve it and remove the markers");
    }
    if let Some((_, line)) = lines().find(|(text, _)| text.starts_with("```")) {
        return Error::new("the file has a Markdown code fence", Location { line, column: 1 })
            .with_help("remove the lines that start with backticks");
    }
    for (text, line) in lines().filter(|(_, line)| (*line..=line + 1).contains(&error.line)) {
        let start = Location { line, column: 1 };
        if let Some((before, _)) = text.split_once('\u{a0}')
            && (before.trim_start().is_empty() || before.ends_with([':', '-']))
        {
            return Error::new("a no-break space stands for a space", start.after(before))
                .with_help("retype it; text copied from a web page often has them");
        }
        if let Some(byte) = template_start(text) {
            return Error::new(
                "the file is a template that was not rendered",
                start.after(&text[..byte]),
            )
            .with_help(
                "render it first, for example with `helm template`, or put `{{ }}` in quotes",
            );
        }
        if line == error.line && indented_by_tab(text) && !chunk.text.trim_start().starts_with('{')
        {
            return tab(start);
        }
    }
    error
}

/// Where a template tag opens a line or a value.
pub(crate) fn template_start(line: &str) -> Option<usize> {
    let byte = line.find("{{").or_else(|| line.find("{%"))?;
    let before = line[..byte].trim();
    let opens = before.is_empty() || before.ends_with([':', '-', '[', ',']);
    (opens && !before.contains(['#', '"', '\''])).then_some(byte)
}
