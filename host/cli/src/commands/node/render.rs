//! `plimsoll node render`.

use std::{
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
};

use plimsoll_contract::{
    Diagnostic,
    node::{self, Answer, Join, Options, Rendered, Request, Verify},
};
use plimsoll_engine::read_node_files;

use super::flags::{FILE_HELP, NodeFlags, print_problems, status};
use crate::{
    Error, Result,
    output::{self, Level},
};

/// Normalize a configuration, and print it as flags, a file or bootstrap data
#[derive(clap::Args)]
pub(crate) struct Render {
    #[arg(help = FILE_HELP)]
    file: PathBuf,

    /// The pool to render, if the file has several: its name, or that of its MachineDeployment
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,

    /// kubelet-flags, kubelet-config, kubeadm, cloud-init, ignition, nodeadm, or boothook, which
    /// wins over any other [default: the setting `formats`]
    #[arg(long, value_delimiter = ',')]
    format: Vec<String>,

    /// Meet the size limit of azure, aws or gcp: compress if need be, or else refuse
    #[arg(long)]
    cloud: Option<String>,

    /// If the data is too large even so, write the command for the cloud's second route here
    #[arg(long, value_name = "FILE", requires = "cloud")]
    fallback: Option<PathBuf>,

    /// Never gzip the data as a whole; files inside it are still compressed
    #[arg(long, requires = "cloud")]
    text_only: bool,

    /// Have the node check its configuration with this very module, which it finds at oci://REF,
    /// a path or builtin:NAME
    #[arg(long, value_name = "MODULE")]
    verify_with: Option<String>,

    /// The API server to join, in place of the file's own discovery
    #[arg(long, value_name = "HOST:PORT", requires_all = ["token_file", "ca_cert_hash"])]
    api_server: Option<String>,

    /// A file that holds the bootstrap token
    #[arg(long, value_name = "FILE", requires = "api_server")]
    token_file: Option<PathBuf>,

    /// The hash of the cluster CA's public key
    #[arg(long, value_name = "sha256:HEX", requires = "api_server")]
    ca_cert_hash: Vec<String>,

    #[command(flatten)]
    common: NodeFlags,
}

impl Render {
    pub(super) fn run(self) -> Result {
        let inputs = std::slice::from_ref(&self.file);
        let module = self.common.load(&[inputs, self.token_file.as_slice()].concat())?;
        if self.pool.is_some() {
            module.require_pools()?;
        }
        let (request, mut options) = (self.request(&module.digest)?, Options::default());
        options.pool.clone_from(&self.pool);
        let Answer { details, files } =
            module.call_with(&request, &options, &read_node_files(inputs)?)?.answer;
        details.changes.iter().for_each(|change| output::say(&change.to_string()));
        print_problems(&details);
        let (Some(data), Some(rendered)) = (files.first(), &details.rendered) else {
            return Ok(status(&details, false));
        };
        if std::io::stdout().is_terminal() && str::from_utf8(&data.content).is_err() {
            let help = "redirect it to a file, or give `--text-only`";
            return Err(Error::with_help("the data is gzip, which a terminal cannot show", help));
        }
        if let Some(path) = &self.fallback {
            // Empty the file if there is no command, so that an earlier run's is never delivered.
            write_private(path, files.get(1).map_or(&[][..], |file| &file.content))?;
        }
        self.summarize(rendered);
        output::results(|out| out.write_all(&data.content))?;
        Ok(status(&details, false))
    }

    fn request(&self, digest: &str) -> Result<Request> {
        let render = node::Render {
            formats: self.format.clone(),
            cloud: self.cloud.clone(),
            allow_fallback: self.fallback.is_some(),
            text_only: self.text_only,
            join: self.join()?,
            verify: self.verify_with.clone().map(|module| Verify { module, digest: digest.into() }),
            ..node::Render::default()
        };
        Ok(Request { render: Some(render), ..self.common.request() })
    }

    fn join(&self) -> Result<Option<Join>> {
        let (Some(endpoint), Some(path)) = (&self.api_server, &self.token_file) else {
            return Ok(None);
        };
        let (name, bytes) = plimsoll_manifests::read_file(path)?;
        let token = plimsoll_yaml::decode(&bytes).map_err(|error| error.diagnostic(&name))?;
        Ok(Some(Join {
            api_server_endpoint: endpoint.clone(),
            token: token.trim().into(),
            ca_cert_hashes: self.ca_cert_hash.clone(),
        }))
    }

    fn summarize(&self, Rendered { size, limit, compressed, fallback, .. }: &Rendered) {
        let message = match (fallback, &self.fallback, limit) {
            (Some(route), Some(path), _) => {
                format!("the data is too large, so deliver `{}` as {route}", path.display())
            }
            (_, _, Some(limit)) => {
                let how = if *compressed { ", compressed" } else { "" };
                format!("the data is {size} bytes{how}, and the limit is {limit}")
            }
            _ => return,
        };
        let level = if fallback.is_some() { Level::Warning } else { Level::Note };
        output::note(level, Diagnostic::new(message));
    }
}

/// Only the owner may read the file, because the command holds the node's credentials.
fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    use std::os::unix::fs::OpenOptionsExt;
    let mut options = std::fs::OpenOptions::new();
    let file = options.write(true).create(true).truncate(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(bytes))
        .map_err(|error| Error::new(format!("cannot write `{}`: {error}", path.display())))
}
