//! `plimsoll new`.

use std::{fs, path::PathBuf};

use plimsoll_engine::write_atomically;
use plimsoll_runtime::Manifest;

use crate::{Error, Result, Status, output};

const STRICT: &str = "# Warnings about this source are errors.\nstrict: true\n";

/// Start a source folder, with an example that works and a test that passes
#[derive(clap::Args)]
pub(crate) struct New {
    /// What the module will do
    kind: Starter,

    /// A new or empty folder; the module is named after it [default: KIND]
    folder: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Starter {
    /// Decide what may enter a cluster
    Admission,
    /// Decide which certificate requests are signed
    Csr,
    /// Normalize node configuration and turn it into bootstrap data
    Node,
    /// Turn values into manifests
    Render,
}

macro_rules! starter {
    ($kind:literal: $($path:literal),*) => {
        ($kind, &[$(($path, include_str!(concat!("../../starters/", $kind, "/", $path)))),*])
    };
}

impl Starter {
    fn files(self) -> (&'static str, &'static [(&'static str, &'static str)]) {
        match self {
            Self::Admission => {
                starter!("admission": "policy.yaml", "values.yaml", "tests/cases.yaml")
            }
            Self::Csr => starter!("csr": "rules.yaml", "values.yaml", "tests/cases.yaml"),
            Self::Node => {
                starter!("node": "rules/platform.yaml", "values.yaml", "tests/cases.yaml")
            }
            Self::Render => starter!(
                "render": "templates/app.yaml", "values.yaml", "values.schema.json",
                "tests/cases.yaml", "tests/snapshots/defaults.yaml"
            ),
        }
    }
}

impl New {
    pub(crate) fn run(self) -> Result {
        let (kind, files) = self.kind.files();
        let folder = self.folder.unwrap_or_else(|| kind.into());
        // A fresh `git init` does not count as content.
        let name = claim_folder(&folder)?.unwrap_or(kind.into());
        let name_yaml = plimsoll_yaml::to_string(&name.as_str().into());
        let manifest =
            format!("name: {}\nversion: 0.1.0\nkind: {kind}\n{STRICT}", name_yaml.trim_end());
        write_atomically(&folder.join("module.yaml"), manifest.as_bytes())?;
        for (path, content) in files {
            write_atomically(&folder.join(path), content.as_bytes())?;
        }
        if let Starter::Node = self.kind {
            // A module is sealed, so it carries its own copy of what Kubernetes requires.
            let builtin = plimsoll_stock::builtin("node")?;
            for (path, content) in builtin.files().iter().filter(|it| it.0.starts_with("base/")) {
                write_atomically(&folder.join(path), content)?;
            }
        }
        output::say(&format!("created the {kind} module `{name}` in `{}`", folder.display()));
        output::say("next: edit its files, and run `plimsoll test` in that folder");
        Ok(Status::Clean)
    }
}

/// Checks that `folder` is free for a new source, and returns the module name that its own suggests.
pub(super) fn claim_folder(folder: &std::path::Path) -> Result<Option<String>> {
    let is_free = fs::read_dir(folder).map_or(!folder.exists(), |entries| {
        entries.flatten().all(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."))
    });
    if !is_free {
        let message = format!("`{}` already exists and is not an empty folder", folder.display());
        return Err(Error::with_help(message, "name a new folder"));
    }
    let whole = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let words = whole.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> =
        words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    Ok(Some(words.join("-")).filter(|name| Manifest::is_name(name)))

    // The name is quoted if it would otherwise be read as a number or a boolean.
}
