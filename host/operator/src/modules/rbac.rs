//! Checks at load time that the operator has the RBAC permissions that a module needs.
//!
//! Otherwise a missing permission would first show when a node is waiting for its certificate.

use futures::future::join_all;
use kube::Client;
use plimsoll_contract::facts::{ResourceAttributes, Want};
use plimsoll_kube::facts::can_i;
use plimsoll_runtime::{Loaded, Mode};

use crate::shared::registry::LoadProblem;

const CERTIFICATES: &str = "certificates.k8s.io";
const REQUESTS: &str = "certificatesigningrequests";
const BASE_ROLE: &str = "apply `deploy/rbac/approval.yaml`";
const SIGNER_ROLE: &str = "bind a ClusterRole such as those in `deploy/rbac/signers/`";

/// A verb, an API group, a resource with any subresource after a slash, and a signer's name.
type Permission<'a> = (&'a str, &'a str, &'a str, Option<&'a str>);

pub(super) async fn check(client: &Client, loaded: &Loaded, mode: Mode) -> Result<(), LoadProblem> {
    let require = async |needed: &[Permission<'_>], reason, advice: &str| {
        let missing = join_all(needed.iter().map(|it| describe_if_denied(client, *it))).await;
        let missing = Vec::from_iter(missing.into_iter().flatten()).join(" and ");
        let message = format!("the operator's RBAC lacks {missing} ({advice})");
        if missing.is_empty() { Ok(()) } else { Err(LoadProblem { reason, message }) }
    };
    let description = loaded.description();
    if description.facts().contains(&Want::AccessReviews) {
        let needed = [("create", "authorization.k8s.io", "subjectaccessreviews", None)];
        require(&needed, "FactsForbidden", BASE_ROLE).await?;
    }
    if description.signers().is_empty() {
        return Ok(());
    }
    let mut needed = ["get", "list", "watch"].map(|it| (it, CERTIFICATES, REQUESTS, None)).to_vec();
    let mut signers = Vec::new();
    if mode == Mode::Enforce {
        needed.push(("update", CERTIFICATES, "certificatesigningrequests/approval", None));
        for signer in description.signers() {
            signers.push(("approve", CERTIFICATES, "signers", Some(signer.as_str())));
        }
    }
    require(&needed, "SignerForbidden", BASE_ROLE).await?;
    require(&signers, "SignerForbidden", SIGNER_ROLE).await
}

/// Only an explicit denial counts, because the real request has its own retries and errors.
async fn describe_if_denied(client: &Client, permission: Permission<'_>) -> Option<String> {
    let (verb, group, path, signer) = permission;
    let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
    // A permission for a signer's whole domain also suffices.
    let domain = signer.map(|name| format!("{}/*", name.split('/').next().unwrap_or_default()));
    for name in [signer.unwrap_or_default().to_owned()].into_iter().chain(domain) {
        let [verb, group, resource, subresource] =
            [verb, group, resource, subresource].map(String::from);
        let request =
            ResourceAttributes { verb, group, resource, subresource, name, ..Default::default() };
        if can_i(client, request).await != Ok(false) {
            return None;
        }
    }
    let named = signer.map(|name| format!(" named `{name}`")).unwrap_or_default();
    Some(format!("`{verb}` on `{path}`{named} in `{group}`"))
}
