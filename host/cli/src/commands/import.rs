//! `plimsoll import`.

use std::{collections::BTreeSet, path::PathBuf};

use futures::StreamExt;
use plimsoll_contract::{
    Diagnostic,
    admission::Phase,
    facts::{Want, group},
};
use plimsoll_engine::{import, text::count, write_atomically};
use plimsoll_kube::{
    discovery::{Discovery, Served},
    listing,
};
use plimsoll_runtime::{Description, Grants};
use serde_json::{Value, json};

use super::{
    kube::{KubeFlags, Live},
    new::claim_folder,
};
use crate::{Error, Result, Status, output, progress};

/// Policies are small, so a page of this many is too.
const PAGE_SIZE: u32 = 250;

/// Read a cluster's existing policies into a source, and list what could not be taken.
///
/// It reads Kubernetes' own admission policies, Kyverno's policies and exceptions, and Gatekeeper's
/// templates, Constraints and Config. Nothing in the cluster changes. Exits with 1 if anything is left out.
#[derive(clap::Args)]
pub(crate) struct Import {
    /// The folder to create
    folder: PathBuf,

    /// Take the PolicyExceptions in this namespace, or with `*` in all. Give the value of Kyverno's
    /// own `--exceptionNamespace`
    #[arg(long = "exception-namespace", value_name = "NAMESPACE", value_delimiter = ',')]
    exception_namespaces: Vec<String>,

    #[command(flatten)]
    kube: KubeFlags,
}

impl Import {
    pub(crate) fn run(self) -> Result {
        let name = claim_folder(&self.folder)?.unwrap_or_else(|| "policies".into());
        let live = Live::connect(&self.kube)?;
        let objects = progress::show("reading the policies", 0, |_| live.block_on(read(&live)))?;
        let imported =
            crate::engine::engine()?.import(&name, objects, &self.exception_namespaces)?;
        for (path, text) in &imported.files {
            write_atomically(&self.folder.join(path), text.as_bytes())?;
        }
        output::results(|out| {
            imported.left_out.iter().try_for_each(|(what, why)| {
                writeln!(out, "{}", output::plain(&format!("left out {what}: {why}")))
            })
        })?;
        let left_out = count(imported.left_out.len(), "object");
        let Some(description) = &imported.description else {
            let message =
                format!("the cluster has no policy that can be taken; left out {left_out}");
            return Err(Error::new(message));
        };
        output::notes(grants(description));
        let (taken, folder) = (count(imported.files.len() - 1, "object"), self.folder.display());
        output::say(&format!("imported {taken} into `{folder}`, and left out {left_out}"));
        output::say(&format!("next: see what it would deny with `plimsoll audit -m {folder}`"));
        Ok(if imported.left_out.is_empty() { Status::Clean } else { Status::Findings })
    }
}

/// Every object of a kind of policy, in the version that the cluster prefers. A kind that cannot be
/// read is an error, since the source would silently lack its policies.
async fn read(live: &Live) -> Result<Vec<Value>> {
    let failed =
        |what: &str, error| Error::from(Diagnostic::new(format!("cannot read {what}: {error}")));
    let discovery = Discovery::new(live.client.clone());
    let versions =
        discovery.api_versions().await.map_err(|error| failed("the API groups", error))?;
    let (mut objects, mut seen) = (Vec::new(), BTreeSet::new());
    for version in versions.iter().filter(|it| import::is_policy_kind(group(it), "AdmissionPolicy"))
    {
        let resources = discovery
            .resources(version)
            .await
            .map_err(|error| failed(&format!("`{version}`"), error))?;
        for resource in
            resources.into_iter().filter(|it| import::is_policy_kind(group(version), &it.kind))
        {
            if !seen.insert((group(version), resource.kind.clone())) {
                continue;
            }
            let api = Served::new(version, &resource.kind, &resource.name, resource.namespaced)
                .api(&live.client, "");
            let mut pages = Box::pin(listing::pages(&api, PAGE_SIZE));
            while let Some(page) = pages.next().await {
                let (page, _) =
                    page.map_err(|error| failed(&format!("`{}`", resource.name), error))?;
                for listed in page {
                    let too_deep = || {
                        Error::new(format!("cannot read a {}: it nests too deeply", resource.kind))
                    };
                    let mut object = json!(listed.parse().ok_or_else(too_deep)?);
                    (object["apiVersion"], object["kind"]) = (json!(version), json!(resource.kind));
                    objects.push(object);
                }
            }
        }
    }
    Ok(objects)
}

/// What the module's Module will need.
fn grants(description: &Description) -> Vec<String> {
    let is_implied =
        |want: &&Want| matches!(want, Want::Objects { kind, .. } if kind == "Namespace");
    let wants = description.facts().iter().filter(|want| !is_implied(want));
    let mut advice = Vec::from_iter(wants.filter_map(|want| Grants::default().lacks(want)?.help));
    if description.routes().iter().any(|route| route.phase == Phase::Mutate) {
        advice.push("set `spec.grants.mutate` to `true`".into());
    }
    advice.dedup();
    advice.iter().map(|it| format!("in its Module, {it}")).collect()
}
