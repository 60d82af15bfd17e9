//! The flags for a module's warnings.

use plimsoll_engine::Engine;

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct WarningFlags {
    /// Fail if loading a module gives a warning, such as a type error or a misspelt field in CEL
    #[arg(long, help_heading = "Warnings")]
    strict: bool,

    /// List each of the modules' warnings, rather than a summary if there are many
    #[arg(long, help_heading = "Warnings")]
    all_warnings: bool,
}

impl WarningFlags {
    pub(crate) fn apply(self, engine: Engine) -> Engine {
        engine.strict(self.strict).all_warnings(self.all_warnings)
    }
}
