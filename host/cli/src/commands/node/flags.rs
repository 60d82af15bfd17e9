//! The flags and the output that the `node` commands share.

use std::{path::PathBuf, slice};

use plimsoll_contract::node::{Answer, Details, Request};
use plimsoll_engine::{MODULE_FORMS, read_node_files};
use plimsoll_runtime::Kind;

use crate::{
    Error, Result, Status,
    flags::{self, FactsFlags, SettingsFlags},
    output::{self, Level},
};

pub(super) const FILE_HELP: &str = "An AKSNodeConfig, a KubeletConfiguration, a kubeadm file, Cluster API \
                         objects, or a file of flags or environment variables; - is standard input";

#[derive(clap::Args)]
pub(super) struct NodeFlags {
    /// The version to configure for, such as 1.34 or v1.34.2 [default: the file's own]
    #[arg(short, long, value_name = "VERSION")]
    kubernetes_version: Option<String>,

    #[arg(short, long, default_value = "builtin:node", help = MODULE_FORMS)]
    module: String,

    /// Fail unless the module has this digest
    #[arg(long, value_name = "sha256:HEX")]
    module_digest: Option<String>,

    #[command(flatten)]
    facts: FactsFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl NodeFlags {
    /// Sends `inputs` to the module. `request` is given the module's digest.
    pub(super) fn call(
        &self,
        inputs: &[PathBuf],
        other_files: &[PathBuf],
        request: impl FnOnce(&str) -> Result<Request>,
    ) -> Result<Answer> {
        let (files, name) =
            ([inputs, other_files, &self.facts.facts, &self.settings.values], &self.module);
        flags::check_stdin_once(&files, slice::from_ref(name))?;
        let engine = self.settings.engine()?;
        let named = engine.open_one(name, Some(Kind::Node))?;
        let digest = named.module.digest().to_string();
        if let Some(wanted) = self.module_digest.as_ref().filter(|wanted| **wanted != digest) {
            return Err(Error::new(format!("`{name}` has the digest {digest}, not {wanted}")));
        }
        let module = engine.load_opened(named, &self.settings.read()?)?;
        let request =
            Request { kubernetes_version: self.kubernetes_version.clone(), ..request(&digest)? };
        let (files, facts) =
            (read_node_files(inputs)?, self.facts.cluster(slice::from_ref(&module))?);
        engine.node(&module, &request, &files, &facts)
    }
}

pub(super) fn print_problems(details: &Details) {
    details.warnings.iter().for_each(|it| output::note(Level::Warning, it.clone()));
    details.refusals.iter().for_each(|it| output::note(Level::Error, it.clone()));
}

pub(super) fn status(details: &Details, found: bool) -> Status {
    if found || !details.refusals.is_empty() { Status::Findings } else { Status::Clean }
}
