//! `plimsoll node convert`: from the kinds of Cluster API's kubeadm provider to Plimsoll's.

mod config;
mod editor;
mod file;
mod placeholders;
mod references;
mod trial;

use std::{collections::BTreeSet, path::PathBuf, slice};

use plimsoll_contract::Diagnostic;
use plimsoll_engine::MODULE_FORMS;

use self::{config::Conversion, file::File, trial::Trial};
use crate::{
    Error, Result, Status,
    flags::{self, SettingsFlags},
    output::{self, Level, count},
};

/// The same as for the inputs of a node module.
const MAX_BYTES: usize = 4 << 20;

/// Turn KubeadmConfigTemplates into NodeConfigTemplates, and list on stderr what is lost
///
/// Prints the whole file, with its references repointed and its placeholders kept. Exits with 1 if
/// anything is lost or is left for you to do.
#[derive(clap::Args)]
pub(crate) struct Convert {
    /// Cluster API objects, such as a template for clusterctl; - is standard input
    file: PathBuf,

    /// The version to try the results for [default: the file's own, or else the module's newest]
    #[arg(short, long, value_name = "VERSION")]
    kubernetes_version: Option<String>,

    #[arg(short, long, default_value = "builtin:node", help = MODULE_FORMS)]
    module: String,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Convert {
    pub(crate) fn run(self) -> Result {
        let files = [slice::from_ref(&self.file), &self.settings.values[..]];
        flags::check_stdin_once(&files, slice::from_ref(&self.module))?;
        let (name, bytes) = plimsoll_manifests::read_file(&self.file)?;
        if bytes.len() > MAX_BYTES {
            let message = format!("`{name}` is larger than {} MiB", MAX_BYTES >> 20);
            return Err(Error::with_help(message, "split it into one file for each cluster"));
        }
        let mut file = File::read(name.clone(), &bytes)?;
        let mut configs = file.objects.clone();
        configs.retain(|it| {
            it.group() == config::KUBEADM_GROUP && config::new_kind(it.kind()).is_some()
        });
        if configs.is_empty() {
            return Err(Error::new(format!(
                "`{name}` has no KubeadmConfigTemplate or KubeadmConfig"
            )));
        }
        let total = configs.len();
        let converted = self.convert(&mut file, configs)?;

        let (text, findings) = file.finish();
        output::results(|out| out.write_all(text.as_bytes()))?;
        let open = findings.iter().filter(|(level, _)| !matches!(level, Level::Note)).count();
        findings.into_iter().for_each(|(level, found)| output::note(level, found));
        let rest = if open == 0 {
            "nothing is lost".into()
        } else {
            format!("{} to review", count(open, "point"))
        };
        output::say(&format!("converted {converted} of {}; {rest}", count(total, "object")));
        Ok(if open == 0 { Status::Clean } else { Status::Findings })
    }

    /// Converts those of `configs` that can be, and returns how many they are.
    fn convert(&self, file: &mut File, configs: Vec<file::Object>) -> Result<usize> {
        let engine = self.settings.engine()?;
        let trial = Trial::new(&engine, &self.module, &self.settings.read()?)?;
        let definitions = plimsoll_operator::definitions();
        let definition = definitions.iter().find(|it| it["spec"]["names"]["kind"] == "NodeConfig");
        let schema = definition
            .and_then(|it| it.pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec"));
        let schema = schema.cloned().unwrap_or_default();

        let (references, mut converted) = (references::find(&file.objects), Vec::new());
        for config in configs {
            let users: Vec<_> = references.iter().filter(|it| it.is_to(&config)).collect();
            let is_control_plane = users.iter().any(|it| it.is_control_plane());
            if let Some(why) = config::obstacle(&config, is_control_plane) {
                let help = "keep the kubeadm bootstrap provider for these machines";
                file.warn(&config, "/kind", format!("it is not converted, because {why}"), help);
                continue;
            }
            let spec = Conversion { file, config: &config }.run(is_control_plane, &schema);
            if users.is_empty() {
                let note = Diagnostic::new("nothing in this file refers to it").with_help(format!(
                    "where it is used, set the reference's group to `{}` and its kind to the new one", config::GROUP
                ));
                file.report(Level::Note, &config, "/kind", note);
            }
            let stated =
                users.iter().filter_map(|it| it.version()).filter(|it| !placeholders::is_in(it));
            let mut versions: BTreeSet<_> = stated.map(Some).collect();
            if versions.is_empty() || self.kubernetes_version.is_some() {
                versions = [self.kubernetes_version.as_deref()].into();
            }
            let mut said = BTreeSet::new();
            for version in versions {
                for (level, found) in trial.run(&spec, version)? {
                    if said.insert(found.message.clone()) {
                        file.report(level, &config, config::spec_pointer(&config), found);
                    }
                }
            }
            converted.push(config);
        }
        references::repoint(file, &references, &converted);
        Ok(converted.len())
    }
}
