//! `plimsoll token`.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    time::Duration,
};

use plimsoll_operator::{
    compat,
    token::{self, Terms},
};
use serde::Serialize;

use super::{
    kube::{KubeFlags, block_on},
    operator::{duration, machines::object_name},
};
use crate::{
    Error, Result, Status,
    output::{self, Format},
};

/// Make bootstrap tokens, with which nodes join
#[derive(clap::Args)]
pub(crate) struct Token {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Create(Create),
}

impl Token {
    pub(crate) fn run(self) -> Result {
        let Command::Create(create) = self.command;
        create.run()
    }
}

/// Store a new bootstrap token in the cluster, and print it
#[derive(clap::Args)]
struct Create {
    /// How long it works; 0 for ever
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = lifetime)]
    ttl: Duration,

    /// Its groups beside system:bootstrappers; '' for none
    #[arg(long = "group", value_name = "GROUP,...", value_delimiter = ',', default_value = compat::BOOTSTRAP_GROUP)]
    groups: Vec<String>,

    /// The one node whose certificates it may ask for
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    node: Option<String>,

    /// A label for its Secret; AKS needs kubernetes.azure.com/managedby=aks
    #[arg(short, long = "label", value_name = "KEY=VALUE", value_delimiter = ',', value_parser = label)]
    labels: Vec<(String, String)>,

    /// A note on what it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,

    /// Write it to this new file, which only you can read, and print only its id
    #[arg(long, value_name = "FILE")]
    output_file: Option<PathBuf>,

    /// The form of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,

    #[command(flatten)]
    kube: KubeFlags,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Created<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<&'a str>,
    secret_name: String,
    groups: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expiration: Option<String>,
}

impl Create {
    fn run(self) -> Result {
        let Some(path) = &self.output_file else { return block_on(self.create(None)) };
        // Create the file first, so that a bad path leaves no token behind.
        let file = File::options().write(true).create_new(true).mode(0o600).open(path);
        let file = file
            .map_err(|error| Error::new(format!("cannot create `{}`: {error}", path.display())))?;
        block_on(self.create(Some(file))).inspect_err(|_| drop(fs::remove_file(path)))
    }

    async fn create(&self, file: Option<File>) -> Result {
        let terms = Terms {
            expires: (!self.ttl.is_zero()).then(|| Terms::after(self.ttl)).transpose()?,
            groups: self.groups.iter().filter(|group| !group.is_empty()).cloned().collect(),
            node: self.node.clone(),
            labels: self.labels.iter().cloned().collect(),
            description: self.description.clone(),
            signing: true,
        };
        let client = self.kube.client().await?;
        let token = token::Token::create(&client, &terms).await?;
        if let Err(mut failure) = self.deliver(&token, &terms, file) {
            // The user never got the token, and so would not know to delete it.
            if let Err(error) = token.revoke(&client).await {
                failure.0.extend(Error::from(error).0);
            }
            return Err(failure);
        }
        Ok(Status::Clean)
    }

    fn deliver(&self, token: &token::Token, terms: &Terms, file: Option<File>) -> Result<()> {
        let text = token.reveal();
        let created = Created {
            id: token.id(),
            token: file.is_none().then_some(&text),
            secret_name: token.secret_name(),
            groups: &terms.groups,
            node: terms.node.as_deref(),
            expiration: terms.expires.map(|end| end.to_string()),
        };
        if let Some(mut file) = file {
            writeln!(file, "{text}")
                .map_err(|error| Error::new(format!("cannot write the token: {error}")))?;
        }
        match self.output {
            Format::Json => output::json(&created),
            Format::Text => {
                output::results(|out| writeln!(out, "{}", created.token.unwrap_or(created.id)))
            }
        }
    }
}

fn lifetime(text: &str) -> Result<Duration, String> {
    if text == "0" { Ok(Duration::ZERO) } else { duration("0s", "3650d")(text) }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected `KEY=VALUE`")?;
    Ok((key.into(), value.into()))
}
