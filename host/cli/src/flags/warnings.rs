//! The flags for a module's warnings.

use std::sync::OnceLock;

static FLAGS: OnceLock<WarningFlags> = OnceLock::new();

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct WarningFlags {
    /// Fail if loading a module gives a warning, such as a type error or a misspelt field in CEL
    #[arg(long, help_heading = "Warnings")]
    pub(crate) strict: bool,

    /// List each of the modules' warnings, rather than a summary if there are many
    #[arg(long, help_heading = "Warnings")]
    pub(crate) all_warnings: bool,
}

impl WarningFlags {
    /// Makes these the flags of the whole process.
    pub(super) fn install(self) {
        FLAGS.get_or_init(|| self);
    }

    pub(crate) fn installed() -> Self {
        FLAGS.get().copied().unwrap_or_default()
    }
}
