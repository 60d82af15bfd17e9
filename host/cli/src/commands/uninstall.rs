//! `plimsoll uninstall`.

use std::{cell::Cell, time::Duration};

use plimsoll_operator::install::{Installation, source};
use plimsoll_runtime::settings::Settings;

use super::{
    install::manifests,
    kube::{KubeFlags, block_on},
    operator::duration,
};
use crate::{Error, Result, Status, flags, output};

/// Remove the operator, its webhooks first; components and data stay
#[derive(clap::Args)]
pub(crate) struct Uninstall {
    /// The operator's namespace [default: where it is, or else plimsoll-system]
    #[arg(short, long, value_parser = flags::namespace)]
    namespace: Option<String>,

    /// Also delete the components' workloads and configuration, the mounted sources, and
    /// every object of Plimsoll's own kinds, such as Modules and Sites
    #[arg(long)]
    purge: bool,

    /// How long to wait for each deletion that takes time
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration("1s", "1d"))]
    timeout: Duration,

    #[command(flatten)]
    kube: KubeFlags,
}

impl Uninstall {
    pub(crate) fn run(self) -> Result {
        block_on(async {
            let live = Installation::find(self.kube.client().await?, self.namespace).await?;
            let everything =
                Settings::from_iter([("roles".into(), source::optional_roles().collect())]);
            let objects = manifests(&live.namespace, &everything)?;
            let acted = Cell::new(false);
            let say = |line: &str| {
                acted.set(true);
                output::say(line);
            };
            let unfinished = |error: anyhow::Error| {
                let help =
                    format!("to go on, run this again with `--namespace {}`", live.namespace);
                Error::with_help(format!("{error:#}"), help)
            };
            live.remove(&objects, self.timeout, &say).await.map_err(unfinished)?;
            if self.purge {
                live.purge(self.timeout, &say).await.map_err(unfinished)?;
            }
            output::say(&match (acted.get(), self.purge) {
                (false, _) => format!("there is no operator in `{}`", live.namespace),
                (true, false) => {
                    "the operator is gone; Modules, Sites and their components stay".into()
                }
                (true, true) => "the operator, its components and its data are gone".into(),
            });
            if let Some(release) = live.helm_release() {
                output::say(&format!(
                    "finish with `helm uninstall -n {} {release}`",
                    live.namespace
                ));
            }
            Ok(Status::Clean)
        })
    }
}
