//! A chart's `values.schema.json`, in any draft of JSON Schema from 4 to 2020-12.
//!
//! The crates for this need the system's randomness, which no guest has, and compile a schema before
//! they use it, which would take longer than most renders.

mod keywords;
mod syntax;

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use plimsoll_gotemplate::Value;
use plimsoll_sdk::{Diagnostic, Position};
use serde_json::Value as Json;

/// Keeps a long list of invalid items from flooding a log.
const MAX_REPORTED: usize = 50;

pub(crate) struct Schema {
    file: String,
    root: Json,
    /// The draft: 4, 6, 7, 2019 or 2020.
    draft: u16,
    /// The JSON pointer of each schema that has an `$id` or an anchor.
    names: BTreeMap<String, String>,
    /// A reference that only a network could resolve.
    remote: Option<String>,
}

impl Schema {
    pub(crate) fn read(file: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let invalid = |problem: String, line, column| {
            Diagnostic::new(format!("the schema is invalid: {problem}"))
                .at(Position::new(file, line, column))
        };
        let root: Json = serde_json::from_slice(bytes).map_err(|error| {
            let problem = error.to_string().split(" at line").next().unwrap_or_default().into();
            invalid(problem, error.line() as u32, error.column() as u32)
        })?;
        let declared = root["$schema"].as_str().unwrap_or_default();
        let drafts = [("draft-04", 4), ("draft-06", 6), ("draft-07", 7), ("2019-09", 2019)];
        let draft = drafts.iter().find(|it| declared.contains(it.0)).map_or(2020, |it| it.1);
        let found = syntax::check(&root, draft).map_err(|problem| invalid(problem, 0, 0))?;
        let mut schema = Self { file: file.into(), root, draft, names: found.names, remote: None };
        for reference in found.references {
            match reference.split_once(':').map(|it| it.0) {
                _ if schema.resolve(&reference).is_some() => {}
                // Helm takes any value for a URN, and the name of a draft says little about values.
                Some("urn") => {}
                Some("http" | "https") if reference.contains("//json-schema.org/") => {}
                Some("http" | "https") => schema.remote = Some(reference),
                _ => {
                    return Err(invalid(
                        format!("`{reference}` refers to nothing in this file"),
                        0,
                        0,
                    ));
                }
            }
        }
        Ok(schema)
    }

    pub(crate) fn warning(&self) -> Option<Diagnostic> {
        let message = format!(
            "a module has no network, so `{}` is taken to allow any value",
            self.remote.as_ref()?
        );
        let help = format!("{}copy that schema into `$defs`", Diagnostic::ADVICE);
        Some(Diagnostic::new(message).at(Position::new(&self.file, 0, 0)).with_help(help))
    }

    /// What is wrong with `values`, which are known to the user as `path`. No value is quoted.
    pub(crate) fn check(&self, values: &Value, path: &str) -> Vec<Diagnostic> {
        let problems = keywords::check(self, &self.root, values, path, 0).problems.into_iter();
        problems.take(MAX_REPORTED).map(|it| it.at(Position::new(&self.file, 0, 0))).collect()
    }

    fn resolve(&self, reference: &str) -> Option<&Json> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let named =
            |name: &str| self.names.get(name).and_then(|pointer| self.root.pointer(pointer));
        let start = match document {
            "" | "values.schema.json" => &self.root,
            _ => named(document)?,
        };
        let pointer = percent_decode_str(fragment).decode_utf8_lossy();
        start.pointer(&pointer).or_else(|| named(&format!("#{fragment}")))
    }
}
