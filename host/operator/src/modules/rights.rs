//! Checks at load that the operator's RBAC lets it act for a module.
//!
//! Otherwise a missing right would first show when a node is waiting for its certificate.

use futures::future::join_all;
use kube::Client;
use plimsoll_contract::facts::{ResourceAttributes, Want};
use plimsoll_kube::facts::can_i;
use plimsoll_runtime::{Loaded, Mode};

use crate::shared::registry::Problem;

const CERTIFICATES: &str = "certificates.k8s.io";
const REQUESTS: &str = "certificatesigningrequests";
const BASE_ROLE: &str = "apply `deploy/rbac/approval.yaml`";
const SIGNER_ROLE: &str = "bind a ClusterRole such as those in `deploy/rbac/signers/`";

struct Right {
    verb: &'static str,
    group: &'static str,
    /// With any subresource after a slash.
    resource: &'static str,
    signer: Option<String>,
}

pub(super) async fn check(client: &Client, loaded: &Loaded, mode: Mode) -> Result<(), Problem> {
    let right = |verb, group, resource| Right { verb, group, resource, signer: None };
    let description = loaded.description();
    if description.facts().contains(&Want::AccessReviews) {
        let rights = [right("create", "authorization.k8s.io", "subjectaccessreviews")];
        require(client, &rights, "FactsForbidden", BASE_ROLE).await?;
    }
    if description.signers().is_empty() {
        return Ok(());
    }
    let mut rights =
        Vec::from(["get", "list", "watch"].map(|verb| right(verb, CERTIFICATES, REQUESTS)));
    let mut signers = Vec::new();
    if mode == Mode::Enforce {
        rights.push(right("update", CERTIFICATES, "certificatesigningrequests/approval"));
        signers.extend(description.signers().iter().map(|signer| Right {
            signer: Some(signer.clone()),
            ..right("approve", CERTIFICATES, "signers")
        }));
    }
    require(client, &rights, "SignerForbidden", BASE_ROLE).await?;
    require(client, &signers, "SignerForbidden", SIGNER_ROLE).await
}

async fn require(
    client: &Client,
    rights: &[Right],
    reason: &'static str,
    advice: &str,
) -> Result<(), Problem> {
    let lacks = join_all(rights.iter().map(|right| right.is_lacking(client))).await;
    let lacking = rights.iter().zip(lacks).filter(|(_, lacks)| *lacks);
    let lacking: Vec<_> = lacking.map(|(right, _)| right.describe()).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    let message = format!("the operator's RBAC lacks {} ({advice})", lacking.join(" and "));
    Err(Problem { reason, message })
}

impl Right {
    /// Only a clear refusal counts: the real request has its own retries and reports.
    async fn is_lacking(&self, client: &Client) -> bool {
        let Some(signer) = &self.signer else { return self.is_refused(client, "").await };
        let domain = signer.split('/').next().unwrap_or_default();
        self.is_refused(client, signer).await
            && self.is_refused(client, &format!("{domain}/*")).await
    }

    async fn is_refused(&self, client: &Client, name: &str) -> bool {
        let (resource, subresource) = self.resource.split_once('/').unwrap_or((self.resource, ""));
        let request = ResourceAttributes {
            verb: self.verb.into(),
            group: self.group.into(),
            resource: resource.into(),
            subresource: subresource.into(),
            name: name.into(),
            ..ResourceAttributes::default()
        };
        can_i(client, request).await == Ok(false)
    }

    fn describe(&self) -> String {
        let Self { verb, group, resource, signer } = self;
        let named = signer.as_ref().map(|name| format!(" named `{name}`")).unwrap_or_default();
        format!("`{verb}` on `{resource}`{named} in `{group}`")
    }
}
