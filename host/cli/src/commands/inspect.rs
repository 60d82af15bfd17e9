//! `plimsoll inspect`.

use std::io::{self, Write};

use plimsoll_contract::{admission::Route, facts::Want};
use plimsoll_engine::MODULE_FORMS;
use plimsoll_runtime::{Description, Kind, Loaded, Module, WIT_VERSION, suggest};
use serde::Serialize;

use crate::{
    Error, Result, Status,
    flags::SettingsFlags,
    output::{self, Format, plain},
};

/// Show what a module is, what it holds and what it asks for
#[derive(clap::Args)]
pub(crate) struct Inspect {
    #[arg(help = MODULE_FORMS)]
    module: String,

    /// Print one of the module's files instead, such as values.yaml
    #[arg(long, value_name = "PATH", conflicts_with = "output")]
    file: Option<String>,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    settings: SettingsFlags,
}

#[derive(Serialize)]
struct Summary<'a> {
    name: &'a str,
    version: &'a str,
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    digest: String,
    size: usize,
    format: u32,
    guest: Guest,
    files: Vec<File<'a>>,
    /// The module's routes, signers and facts; absent if it does not load.
    #[serde(skip_serializing_if = "Option::is_none")]
    wants: Option<&'a Description>,
}

#[derive(Serialize)]
struct Guest {
    digest: String,
    /// Whether the guest is this binary's stock guest.
    stock: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    world: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    snapshotted: Option<bool>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    size: usize,
}

impl Inspect {
    pub(crate) fn run(self) -> Result {
        let engine = self.settings.engine()?;
        let named = engine.open_one(&self.module, None)?;
        if let Some(path) = &self.file {
            return print_file(&named.module, path);
        }
        let loaded = engine.try_load(&named, &self.settings.read()?);
        let summary = Summary::of(&named.module, loaded.as_ref().ok());
        match self.output {
            Format::Text => output::results(|out| summary.write(out))?,
            Format::Json => output::json(&summary)?,
        }
        engine.warn(
            &named,
            loaded.map_err(|error| named.explain(error.diagnostics))?.description().warnings(),
        );
        Ok(Status::Clean)
    }
}

fn print_file(module: &Module, path: &str) -> Result {
    let Some(content) = module.files().get(path) else {
        let help = suggest::advice(path, module.files().keys().map(String::as_str));
        let help = help.unwrap_or_else(|| "without `--file`, the files are listed".into());
        return Err(Error::with_help(format!("the module has no file `{path}`"), help));
    };
    output::results(|out| out.write_all(content))?;
    Ok(Status::Clean)
}

impl<'a> Summary<'a> {
    fn of(module: &'a Module, loaded: Option<&'a Loaded>) -> Self {
        let manifest = module.manifest();
        let files = module.files().iter();
        Self {
            name: &manifest.name,
            version: &manifest.version,
            kind: manifest.kind,
            description: manifest.description.as_deref().map(str::trim),
            digest: module.digest().to_string(),
            size: module.to_bytes().len(),
            format: Module::FORMAT,
            guest: Guest {
                digest: module.guest_digest().to_string(),
                stock: plimsoll_stock::guests().any(|guest| guest == module.guest()),
                world: loaded.map(|_| format!("plimsoll:module/{}@{WIT_VERSION}", manifest.kind)),
                snapshotted: loaded.map(Loaded::is_snapshotted),
            },
            files: files.map(|(path, content)| File { path, size: content.len() }).collect(),
            wants: loaded.map(Loaded::description),
        }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = |label: &str, values: Vec<String>| {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            labels
                .zip(values)
                .try_for_each(|(label, value)| writeln!(out, "{label:<13}{}", plain(&value)))
        };
        rows("name", vec![self.name.into()])?;
        rows("version", vec![self.version.into()])?;
        rows("kind", vec![self.kind.to_string()])?;
        rows(
            "description",
            self.description.iter().flat_map(|d| d.lines()).map(Into::into).collect(),
        )?;
        rows("digest", vec![self.digest.clone()])?;
        rows("size", vec![format!("{} bytes", self.size)])?;
        let origin = if self.guest.stock { "this binary's stock guest" } else { "its own" };
        let mut guest = vec![format!("{} ({origin})", self.guest.digest)];
        guest.extend(self.guest.world.clone());
        if self.guest.snapshotted == Some(false) {
            guest.push("cannot be snapshotted, so every call reruns `load`".into());
        }
        rows("guest", guest)?;
        rows(
            "files",
            self.files.iter().map(|f| format!("{} ({} bytes)", f.path, f.size)).collect(),
        )?;
        let Some(wants) = self.wants else { return Ok(()) };
        rows("routes", wants.routes().iter().flat_map(describe_route).collect())?;
        rows("signers", wants.signers().to_vec())?;
        rows("facts", wants.facts().iter().map(describe_want).collect())
    }
}

fn describe_route(route: &Route) -> Vec<String> {
    let (matching, failure) = (route.match_policy, route.failure_policy);
    let mut lines = vec![format!("{} ({matching:?}, {failure:?})", route.policies.join(", "))];
    lines.extend(route.rules.iter().map(|rule| {
        let groups: Vec<_> =
            rule.api_groups.iter().map(|g| if g.is_empty() { "core" } else { g }).collect();
        let [operations, versions, resources] =
            [&rule.operations, &rule.api_versions, &rule.resources].map(|list| list.join(","));
        format!("  {operations} {}/{versions} {resources}", groups.join(","))
    }));
    lines
}

fn describe_want(want: &Want) -> String {
    match want {
        Want::Objects { api_version, kind, namespace: None } => format!("{api_version} {kind}"),
        Want::Objects { api_version, kind, namespace: Some(namespace) } => {
            format!("{api_version} {kind} in {namespace}")
        }
        Want::AccessReviews => "access reviews".into(),
        Want::Dns => "DNS answers".into(),
    }
}
