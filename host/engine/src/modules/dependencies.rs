//! Fetches the dependencies that a chart's `charts/` lacks. They go into the module, and the
//! chart's folder stays as it is.

use std::path::Path;

use plimsoll_contract::{Diagnostic, Position, chart::METADATA_FILE};
use plimsoll_registry::{Client, Credentials};
use plimsoll_semver::{Range, Version};
use plimsoll_stock::chart::{self, ChartFiles};
use serde_json::Value;

use super::named::{NamedModule, Origin};
use crate::{
    engine::{Engine, Level},
    error::{Error, Result},
    json::items,
};

/// Ends folders that depend on each other.
const MAX_DEPTH: usize = 20;

/// A file that cannot be read counts as empty here, and is reported when the chart is loaded.
fn parse(bytes: &[u8]) -> Value {
    let document = plimsoll_yaml::decode(bytes).and_then(|text| plimsoll_yaml::helm::read(&text));
    document.ok().flatten().map(|document| document.value).unwrap_or_default()
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.as_number().map(ToString::to_string).unwrap_or_default(), Into::into)
}

impl Engine {
    /// Like [`Self::open_one`], but a chart's folder gets the dependencies that it lacks, in the
    /// versions of its lock file.
    pub fn open_with_dependencies(&self, source: &str) -> Result<NamedModule> {
        let Some(folder) = chart::folder_at(Path::new(source)) else {
            return self.open_one(source, None);
        };
        let source = self.complete(&folder, 0)?.into_source();
        NamedModule::new(
            source.and_then(|it| plimsoll_stock::build(&it, &folder)),
            Origin::Folder(folder),
        )
    }

    fn complete(&self, folder: &Path, depth: usize) -> Result<ChartFiles> {
        let mut files = ChartFiles::read(folder)
            .map_err(|it| Origin::Folder(folder.into()).explain(it.diagnostics, None))?;
        let first = |names: [&'static str; 2]| {
            names.into_iter().find_map(|name| Some((name, parse(files.get(name)?))))
        };
        let (file, declared) = first(["requirements.yaml", METADATA_FILE]).unwrap_or_default();
        let lock = first(["Chart.lock", "requirements.lock"]).map(|(_, lock)| lock);
        let at = Position::new(folder.join(file).display().to_string(), 0, 0);
        for dependency in items(&declared["dependencies"]) {
            let [name, range, repository] =
                ["name", "version", "repository"].map(|key| text(&dependency[key]));
            let range = if range.is_empty() { "*".into() } else { range };
            let fits = |entry: &Value| {
                let both = Range::parse(&range).zip(Version::parse(&text(&entry["version"])));
                entry["name"] == name
                    && both.is_some_and(|(range, version)| range.contains(&version))
            };
            if repository.is_empty() || files.subchart_metadata().any(|it| fits(&parse(it))) {
                continue;
            }
            let failed = |why: &dyn std::fmt::Display| {
                Diagnostic::new(format!("cannot fetch the dependency `{name}` `{range}`: {why}"))
                    .at(at.clone())
            };
            let locked =
                lock.as_ref().map(|it| items(&it["dependencies"]).iter().find(|it| fits(it)));
            let (label, subchart) = match (repository.strip_prefix("file://"), locked) {
                (Some(_), _) if depth == MAX_DEPTH => {
                    return Err(failed(&"it depends on itself").into());
                }
                (Some(path), _) => (name.clone(), self.complete(&folder.join(path), depth + 1)?),
                (None, Some(None)) => {
                    return Err(failed(&"the lock file has no such version")
                        .with_help("run `helm dependency update`")
                        .into());
                }
                (None, locked) => {
                    let wanted = locked.flatten().map_or(range.clone(), |it| text(&it["version"]));
                    // The lock file has the address of a repository that is declared by its local name.
                    let is_named = repository.starts_with('@') || repository.starts_with("alias:");
                    let address = locked
                        .flatten()
                        .filter(|_| is_named)
                        .map_or(repository, |it| text(&it["repository"]));
                    let client = Client::new((self.registry)()?);
                    let download =
                        || client.download_chart(&address, &name, &wanted, &Credentials::Docker);
                    let (version, archive) = self
                        .task(&format!("fetching {name} {wanted}"), download)
                        .map_err(|it| failed(&it))?;
                    if lock.is_none() && version != range {
                        let message = format!(
                            "there is no lock file, so `{name}` is its newest version in `{range}`, {version}"
                        );
                        let help = "for the same module each time, run `helm dependency update` and keep `Chart.lock`";
                        self.report(
                            Level::Warning,
                            Diagnostic::new(message).at(at.clone()).with_help(help),
                        );
                    }
                    (
                        format!("{name}-{version}.tgz"),
                        ChartFiles::unpack(&archive).map_err(|it| failed(&it))?,
                    )
                }
            };
            files.add_subchart(&label, subchart).map_err(|it| Error::from(failed(&it)))?;
        }
        Ok(files)
    }
}
