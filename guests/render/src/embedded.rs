//! A YAML or JSON file that is written as text under a key such as `config.yaml`.
//!
//! Values must not change that file's structure either. So it is parsed with its placeholders,
//! which gives the intended tree. The stored text is the form closest to the author's that still
//! parses as that tree.

use plimsoll_sdk::Diagnostic;
use serde_json::Value as Json;

use crate::{
    output::{Content, Output, Piece},
    tree::{Substituter, expand, placeholder_text},
};

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Yaml,
    Json,
}

impl Format {
    pub(crate) fn of(key: &str) -> Option<Self> {
        match key.rsplit_once('.')?.1 {
            "yaml" | "yml" => Some(Self::Yaml),
            "json" => Some(Self::Json),
            _ => None,
        }
    }

    fn reads_as(self, text: &str, intended: &[Json]) -> bool {
        let well_formed = match self {
            Self::Yaml => true,
            Self::Json => {
                serde_json::Deserializer::from_str(text).into_iter::<Json>().all(|it| it.is_ok())
            }
        };
        well_formed
            && plimsoll_yaml::read_all(text.as_bytes())
                .is_ok_and(|documents| documents.iter().map(|it| &it.value).eq(intended))
    }

    fn write(self, documents: &[Json]) -> String {
        match self {
            Self::Yaml => {
                documents.iter().map(plimsoll_yaml::to_string).collect::<Vec<_>>().join("---\n")
            }
            Self::Json => documents.iter().map(|document| format!("{document:#}\n")).collect(),
        }
    }
}

pub(crate) fn file(output: &Output, text: &str, format: Format) -> Result<String, Diagnostic> {
    if let Some((_, placeholder)) = output.only_placeholder(text.trim()) {
        return match &placeholder.content {
            Content::Block(block, _) => file(output, &block.text, format),
            // The whole file is one value.
            Content::Value(_) => expand(output, text),
        };
    }
    if !Output::has_placeholders(text) {
        return Ok(text.into());
    }
    let substituter = Substituter::new(output);
    let Ok(documents) = substituter.parse(text) else { return fill_unparsed(output, text) };
    let intended: Vec<_> = documents.into_iter().map(|document| document.value).collect();
    if let [Json::String(_)] = &*intended {
        return expand(output, text);
    }

    let typed = substituter.typed.take();
    let with_json_values = || {
        let piece = |piece| match piece {
            Piece::Text(text) => Some(text.to_owned()),
            Piece::Placeholder(id, placeholder) => match &placeholder.content {
                Content::Value(value) if typed.contains(&id) => Some(value.to_string()),
                _ => placeholder_text(output, placeholder).ok(),
            },
            Piece::Location(_) => None,
        };
        // Not every reader of the file supports merge keys.
        output.pieces(text).map(piece).collect::<Option<String>>().filter(|_| !text.contains("<<:"))
    };
    let is_equivalent = |candidate: &String| format.reads_as(candidate, &intended);
    Ok((expand(output, text).ok().filter(is_equivalent))
        .or_else(|| with_json_values().filter(is_equivalent))
        .unwrap_or_else(|| format.write(&intended)))
}

/// Fills in a file that does not parse. With no tree to compare with, only values that cannot
/// change any YAML structure are allowed.
fn fill_unparsed(output: &Output, text: &str) -> Result<String, Diagnostic> {
    for piece in output.pieces(text) {
        let Piece::Placeholder(_, placeholder) = piece else { continue };
        let value = placeholder_text(output, placeholder)?;
        let is_safe = |c: char| c.is_alphanumeric() || "._-/:@=+".contains(c);
        if !value.chars().all(is_safe)
            || value.ends_with(':')
            || value.chars().all(|c| c == '-') && !value.is_empty()
        {
            return Err(output.error_at(
                placeholder,
                "could change the structure of an embedded file that does not parse",
                "make the file valid YAML with each `{{ }}` as a value, and merge a map with `<<:`",
            ));
        }
    }
    expand(output, text)
}
