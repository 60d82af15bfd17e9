//! `plimsoll completions` and `plimsoll precompile`: the files that a package holds beside the binary.

use std::path::PathBuf;

use anyhow::Context;
use plimsoll_runtime::Runtime;

use crate::{Result, Status, output, progress};

/// Print the script that completes commands and flags in a shell
#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub(crate) fn run(self, mut root: clap::Command) -> Result {
        // Generate into memory, because the generator panics on a write error.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "plimsoll", &mut script);
        output::results(|out| out.write_all(&script)).map(|()| Status::Clean)
    }
}

/// Compile the stock guests for a package
#[derive(clap::Args)]
pub(crate) struct Precompile {
    /// The package's `lib/plimsoll`
    folder: PathBuf,
}

impl Precompile {
    pub(crate) fn run(self) -> Result {
        progress::show("compiling the stock guests", plimsoll_stock::guests().count(), |progress| {
            for guest in plimsoll_stock::guests() {
                let cannot = || format!("cannot compile a guest into `{}`", self.folder.display());
                Runtime::precompile(guest, &self.folder).with_context(cannot)?;
                progress.step();
            }
            Ok(Status::Clean)
        })
    }
}
