//! Checks the cluster's version and the architecture of its nodes.

use std::fmt;

use anyhow::Context;
use k8s_openapi::{api::core::v1::Node, apimachinery::pkg::version::Info};
use kube::{Api, ResourceExt, api::ListParams};
use plimsoll_kube::api;
use plimsoll_runtime::settings::Settings;
use serde_json::{Value, json};

use super::{Installation, Progress};

/// The oldest supported release. Older ones drop a webhook's `matchConditions`, which keep webhooks
/// from blocking the operator's recovery.
pub const OLDEST_KUBERNETES: Release = Release { major: 1, minor: 28 };
/// The label in which a kubelet gives its node's architecture.
const ARCHITECTURE_LABEL: &str = "kubernetes.io/arch";
/// The architecture that `deploy/operator/values.yaml` selects.
const DEFAULT_ARCHITECTURE: &str = "amd64";

/// A minor release of Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    major: u32,
    minor: u32,
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl Release {
    /// Managed clusters add to the numbers, as in `30+` and `v1.30.4-eks-a737599`, and a build
    /// from source may have only one of the two forms, or `v0.0.0`.
    fn of(info: &Info) -> Option<Self> {
        let number = |text: &str| text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
        let read = |(major, minor): (&str, &str)| {
            Some(Self { major: number(major)?, minor: number(minor)? }).filter(|it| it.major > 0)
        };
        let tagged = info.git_version.trim_start_matches('v').split_once('.');
        tagged.and_then(read).or_else(|| read((&info.major, &info.minor)))
    }
}

impl Installation {
    /// The API server's release, if it names one.
    pub async fn release(&self) -> anyhow::Result<Option<Release>> {
        let info = api::call(self.cluster.discovery.client.apiserver_version()).await;
        Ok(Release::of(&info.context("cannot read the cluster's version")?))
    }

    /// Sets `nodeSelector` to the cluster's only architecture, unless `settings` choose one.
    pub async fn select_architecture(&self, settings: &mut Settings, progress: Progress<'_>) {
        let is_chosen =
            |selector: &Value| !selector.is_object() || selector.get(ARCHITECTURE_LABEL).is_some();
        if !settings.get("nodeSelector").is_some_and(is_chosen)
            && let Some(architecture) = self.other_architecture().await
        {
            progress(&format!("selecting `{architecture}` nodes, since there are no others"));
            let selector = settings.entry("nodeSelector").or_insert(json!({}));
            selector[ARCHITECTURE_LABEL] = architecture.into();
        }
    }

    /// The architecture of every Linux node, if they can be listed and share one that is
    /// not the default.
    async fn other_architecture(&self) -> Option<String> {
        let nodes = Api::<Node>::all(self.cluster.discovery.client.clone());
        let find_other = async |architecture: &str| {
            let label = ARCHITECTURE_LABEL;
            let selector = format!("kubernetes.io/os=linux,{label},{label}!={architecture}");
            let first = ListParams::default().labels(&selector).limit(1);
            let found = api::call(nodes.list_metadata(&first)).await.ok()?;
            Some(found.items.first().and_then(|node| node.labels().get(label).cloned()))
        };
        let other = find_other(DEFAULT_ARCHITECTURE).await??;
        find_other(&other).await?.is_none().then_some(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_read_from_whichever_form_has_one() {
        for (git_version, major, minor, expected) in [
            ("v1.30.4-eks-a737599", "1", "30+", Some("1.30")),
            ("v1.9.2+k3s1", "", "", Some("1.9")),
            ("v0.0.0-master+$Format:%H$", "1", "27+", Some("1.27")),
            ("v0.0.0-master", "", "", None),
        ] {
            let [git_version, major, minor] = [git_version, major, minor].map(String::from);
            let found = Release::of(&Info { git_version, major, minor, ..Info::default() });
            assert_eq!(found.map(|it| it.to_string()).as_deref(), expected);
        }
    }
}
