//! The global flags for OCI registries.

use std::sync::OnceLock;

use plimsoll_registry::{Client, Config, Mirror, Reference};

use super::{file::read_text, keyless::KeylessFlags};
use crate::{Error, Result};

static FLAGS: OnceLock<RegistryFlags> = OnceLock::new();

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Registries", next_display_order = 900)]
pub(crate) struct RegistryFlags {
    /// Take only modules that this cosign public key has signed: a PEM file, or its text
    #[arg(
        long,
        global = true,
        env = "PLIMSOLL_TRUSTED_KEY",
        hide_env_values = true,
        hide_short_help = true,
        allow_hyphen_values = true,
        value_name = "KEY"
    )]
    trusted_key: Vec<String>,

    #[command(flatten)]
    keyless: KeylessFlags,

    /// Trust this authority for registries, beside the system's: a PEM file, or its text
    #[arg(
        long,
        global = true,
        env = "PLIMSOLL_REGISTRY_CA",
        hide_env_values = true,
        hide_short_help = true,
        allow_hyphen_values = true,
        value_name = "CA"
    )]
    registry_ca: Vec<String>,

    /// Read what starts with FROM, a HOST or HOST/PATH, from TO instead
    #[arg(
        long,
        global = true,
        env = "PLIMSOLL_REGISTRY_MIRROR",
        hide_short_help = true,
        value_delimiter = ',',
        value_name = "FROM=TO"
    )]
    registry_mirror: Vec<Mirror>,
}

impl RegistryFlags {
    /// Makes these the flags of the whole process.
    pub(crate) fn install(self) {
        FLAGS.get_or_init(|| self);
    }
}

/// An empty value is an error, so that an unset variable does not turn signature checks off.
fn read_pem(
    flag: &str,
    value: &str,
    mut add: impl FnMut(&str) -> Result<(), String>,
) -> Result<()> {
    let text = match value.contains("-----") {
        true => value.into(),
        false => read_text(flag, value)?,
    };
    // A key that was pasted into YAML or a mail is often indented.
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    add(&lines.join("\n"))
        .map_err(|problem| Error::new(format!("cannot use a `{flag}`: {problem}")))
}

pub(crate) fn config() -> Result<Config> {
    let flags = FLAGS.get_or_init(RegistryFlags::default);
    let store = plimsoll_runtime::Config::cache_root().map(|root| root.join("modules"));
    let mut config = Config { mirrors: flags.registry_mirror.clone(), store, ..Config::default() };
    for key in &flags.trusted_key {
        read_pem("--trusted-key", key, |pem| config.keys.add(pem))?;
    }
    if let Some(identities) = flags.keyless.identities()? {
        config.keys.add_identities(identities);
    }
    for authority in &flags.registry_ca {
        read_pem("--registry-ca", authority, |pem| config.authorities.add(pem))?;
    }
    Ok(config)
}

pub(crate) fn client() -> Result<Client> {
    Ok(Client::new(config()?))
}

pub(crate) fn reference(text: &str) -> Result<Reference> {
    text.parse().map_err(|problem: String| Error::new(problem))
}
