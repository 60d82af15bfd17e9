//! The flags and the output that the `node` commands share.

use std::{path::PathBuf, slice};

use plimsoll_contract::node::{Answer, Details, Diff, File, Options, Outcome, Request};
use plimsoll_engine::{Engine, LoadedModule, MODULE_FORMS, read_node_files};
use plimsoll_manifests::Cluster;
use plimsoll_runtime::Kind;

use crate::{
    Error, Result, Status,
    flags::{self, FactsFlags, SettingsFlags},
    output::{self, Level},
};

pub(super) const FILE_HELP: &str = "An AKSNodeConfig, a KubeletConfiguration, a kubeadm file, Cluster API \
                         objects, EKS's NodeConfig or user data, or a file of flags or environment variables; - is standard input";

#[derive(clap::Args)]
pub(super) struct NodeFlags {
    /// The version to configure for, such as 1.34 or v1.34.2 [default: the file's own]
    #[arg(short, long, value_name = "VERSION")]
    pub(super) kubernetes_version: Option<String>,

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
    /// Loads the module. `files` are the paths that the command reads besides those of these flags.
    pub(super) fn load(&self, files: &[PathBuf]) -> Result<NodeModule> {
        let name = &self.module;
        let files = [files, &self.facts.facts, &self.settings.values];
        flags::check_stdin_once(&files, slice::from_ref(name))?;
        let engine = self.settings.engine()?;
        let named = engine.open_one(name, Some(Kind::Node))?;
        let digest = named.module.digest().to_string();
        if let Some(wanted) = self.module_digest.as_ref().filter(|wanted| **wanted != digest) {
            return Err(Error::new(format!("`{name}` has the digest {digest}, not {wanted}")));
        }
        let module = engine.load_opened(named, &self.settings.read()?)?;
        let facts = self.facts.cluster(slice::from_ref(&module))?;
        Ok(NodeModule { engine, module, facts, digest })
    }

    /// A request to normalize.
    pub(super) fn request(&self) -> Request {
        Request { kubernetes_version: self.kubernetes_version.clone(), ..Request::default() }
    }

    /// Sends `inputs` to the module, to normalize them or else to compare them.
    pub(super) fn call(&self, inputs: &[PathBuf], diff: Option<Diff>) -> Result<Answer> {
        self.load(inputs)?.call(&Request { diff, ..self.request() }, &read_node_files(inputs)?)
    }
}

/// A loaded module, with what it needs to run.
pub(super) struct NodeModule {
    engine: Engine,
    module: LoadedModule,
    facts: Cluster,
    pub(super) digest: String,
}

impl NodeModule {
    pub(super) fn call(&self, request: &Request, files: &[File]) -> Result<Answer> {
        self.engine.node(&self.module, request, files, &self.facts)
    }

    pub(super) fn call_with(
        &self,
        request: &Request,
        options: &Options,
        files: &[File],
    ) -> Result<Outcome> {
        self.engine.node_with(&self.module, request, options, files, &self.facts)
    }

    pub(super) fn list_pools(&self, request: &Request, files: &[File]) -> Result<Outcome> {
        let mut options = Options::default();
        options.list_pools = true;
        self.call_with(request, &options, files)
    }

    /// Fails for a module that would ignore the options that are about pools.
    pub(super) fn require_pools(&self) -> Result<()> {
        if self.list_pools(&Request::default(), &[]).is_ok_and(|it| it.knows_options) {
            return Ok(());
        }
        Err(Error::with_help(
            format!("the module `{}` cannot tell pools apart", self.module.named.name),
            "build it again with this release, or give it one file of one pool at a time",
        ))
    }
}

pub(super) fn print_problems(details: &Details) {
    details.warnings.iter().for_each(|it| output::note(Level::Warning, it.clone()));
    details.refusals.iter().for_each(|it| output::note(Level::Error, it.clone()));
}

pub(super) fn status(details: &Details, found: bool) -> Status {
    if found || !details.refusals.is_empty() { Status::Findings } else { Status::Clean }
}
