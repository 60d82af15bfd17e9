//! `plimsoll push`, `pull` and `copy`.

use std::path::PathBuf;

use plimsoll_contract::Diagnostic;
use plimsoll_registry::{Credentials, Location, Overwrite, PreviousTag, PushResult};

use super::build;
use crate::{
    Error, Result, Status,
    flags::{SettingsFlags, registry},
    output::{self, Level, count},
    progress,
};

/// Push a module to a registry, and print the reference to sign
///
/// The module is loaded once, to refuse a broken one. Credentials are Docker's. Sign the result
/// with `cosign sign REFERENCE`, with or without `--key`.
#[derive(clap::Args)]
pub(crate) struct Push {
    /// A .wasm, a source folder, a file or folder of admission policies, or builtin:NAME
    module: String,

    /// Where to; without a tag, the module's version is its tag
    #[arg(value_name = "oci://HOST/PATH[:TAG]")]
    reference: String,

    #[command(flatten)]
    tag: TagFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

/// Pull a module from a registry into a file, and print its digest
#[derive(clap::Args)]
pub(crate) struct Pull {
    /// With a tag or a digest
    #[arg(value_name = "oci://REF")]
    reference: String,

    /// Where to write the module [default: NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Copy a module with its signatures, between registries or through a folder
///
/// A folder is in the OCI image layout, and can be carried into an air-gapped network.
#[derive(clap::Args)]
pub(crate) struct Copy {
    /// oci://REF, or FOLDER[:TAG]
    from: String,

    /// oci://REF, or FOLDER[:TAG]; without a tag, the tag stays the same
    to: String,

    #[command(flatten)]
    tag: TagFlags,
}

#[derive(clap::Args)]
struct TagFlags {
    /// Fail, and write nothing, if the tag already names something else
    #[arg(long)]
    no_overwrite: bool,
}

impl TagFlags {
    fn overwrite(&self) -> Overwrite {
        if self.no_overwrite { Overwrite::Refuse } else { Overwrite::Allow }
    }
}

/// Warns of a moved tag, because a cluster keeps the digest that it has already resolved.
fn report_move(written: &PushResult) {
    let Some(tag) = &written.tag else { return };
    let message = match &written.previous {
        PreviousTag::Nothing | PreviousTag::Same => return,
        PreviousTag::Other(old) => {
            format!("moved the tag `{tag}` from {old} to {}", written.digest)
        }
        PreviousTag::Unknown(error) => {
            format!("cannot tell whether the tag `{tag}` has moved: {error}")
        }
    };
    // A tag such as `latest` or `stable` is there to be moved.
    if !tag.contains(|c: char| c.is_ascii_digit()) {
        return output::note(Level::Note, Diagnostic::new(message));
    }
    let help = "a cluster that has resolved the tag keeps the old module; give each change a new version, and `--no-overwrite` to be sure";
    output::note(Level::Warning, Diagnostic::new(message).with_help(help));
}

/// Prints the reference with its digest, in the form that cosign, oras and crane take.
fn print_pinned(reference: &plimsoll_registry::Reference, digest: &str) -> Result {
    let pinned = reference.at(digest).to_string();
    output::results(|out| writeln!(out, "{}", pinned.trim_start_matches("oci://")))?;
    Ok(Status::Clean)
}

impl Push {
    pub(crate) fn run(self) -> Result {
        let (mut reference, client) = (registry::reference(&self.reference)?, registry::client()?);
        if reference.digest.is_some() {
            return Err(Error::with_help(
                "a module cannot be pushed to a digest",
                "give a tag, or none for its version",
            ));
        }
        let module = build::open_and_validate(&self.module, &self.settings)?.module;
        let manifest = module.manifest();
        // A tag cannot hold the `+` of a version's build metadata.
        reference.tag.get_or_insert_with(|| manifest.version.replace('+', "_"));
        let pushed = progress::show(&format!("pushing {reference}"), 0, |_| {
            client.push_with(&module, &reference, &Credentials::Docker, self.tag.overwrite())
        });
        let written =
            pushed.map_err(|error| Error::new(format!("cannot push {reference}: {error}")))?;
        output::say(&format!("pushed {} {} as {reference}", manifest.name, manifest.version));
        report_move(&written);
        print_pinned(&reference, &written.digest)
    }
}

impl Pull {
    pub(crate) fn run(self) -> Result {
        let package = crate::engine()?.pull(&registry::reference(&self.reference)?)?;
        if let Some(signer) = &package.signer {
            let kind = if signer.starts_with("sha256:") { "key" } else { "identity" };
            output::say(&format!("signed by the trusted {kind} {signer}"));
        }
        build::save(&package.module, self.output, "pulled")
    }
}

impl Copy {
    pub(crate) fn run(self) -> Result {
        let parse = |text: &str| text.parse::<Location>().map_err(Error::new);
        let (from, to, client) = (parse(&self.from)?, parse(&self.to)?, registry::client()?);
        let copied = progress::show(&format!("copying {from}"), 0, |_| {
            client.copy_with(&from, &to, &Credentials::Docker, self.tag.overwrite())
        });
        let written =
            copied.map_err(|error| Error::new(format!("cannot copy {from} to {to}: {error}")))?;
        let (digest, signatures) = (&written.digest, count(written.attached, "signature"));
        output::say(&format!("copied {from} to {to}, with {signatures}"));
        report_move(&written);
        match &to {
            Location::Registry(reference) => print_pinned(reference, digest),
            Location::Folder(..) => {
                output::results(|out| writeln!(out, "{digest}")).map(|()| Status::Clean)
            }
        }
    }
}
