//! Applies what a module renders for a new Site.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use kube::Client;
use plimsoll_engine::json::text;
use plimsoll_kube::apply::{Applier, Reference};
use serde::Deserialize;
use serde_json::Value;

use super::{DEFAULT_NAMESPACE, Progress, apply, rollout};
use crate::shared::token::{self, Terms, Token};

#[expect(deprecated, reason = "the released name")]
pub use crate::deprecated::Founding;

/// A cluster that is about to get a Site.
pub struct SiteInit {
    /// The operator's namespace.
    pub namespace: String,
    cluster: Applier,
}

impl SiteInit {
    /// Finds the operator's namespace. A user who may not see the operator gets the default.
    pub async fn new(client: Client, namespace: Option<String>) -> Self {
        let cluster = Applier::new(client, "plimsoll-site-init");
        let namespace = match namespace {
            Some(given) => Some(given),
            None => apply::installed_namespace(&cluster).await.ok().flatten(),
        };
        Self { namespace: namespace.unwrap_or(DEFAULT_NAMESPACE.into()), cluster }
    }

    /// Why the operator may not act on the Site yet.
    pub async fn operator_problem(&self) -> Option<String> {
        let blocker = rollout::blocker(&self.cluster, &self.namespace).await;
        blocker.unwrap_or_else(|error| Some(format!("{error:#}")))
    }

    /// Applies `rendered`, unless the cluster would refuse any of it. A bootstrap token's Secret is
    /// not applied: a token with its labels is generated, unless an unexpired one exists.
    pub async fn apply(
        &self,
        rendered: Vec<Value>,
        token_lifetime: Option<Duration>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let (tokens, mut objects): (Vec<_>, Vec<_>) = (rendered.into_iter())
            .partition(|object| object["kind"] == "Secret" && object["type"] == token::SECRET_TYPE);
        let expires = token_lifetime.map(Terms::after).transpose()?;
        let mut missing = Vec::new();
        for request in &tokens {
            let terms = Terms { expires, ..terms(request)? };
            // Refuse invalid terms before anything is written.
            Token::generate()?.secret(&terms)?;
            match self.find_token(&terms.labels).await? {
                Some(target) => progress(&format!("kept the bootstrap token in {target}")),
                None => missing.push(terms),
            }
        }
        for object in &mut objects {
            let target = Reference::to(object);
            let Some(served) = self.cluster.served(&target).await? else {
                bail!(
                    "the cluster does not serve the kind `{}` of `{}`",
                    target.kind,
                    target.api_version
                );
            };
            if served.namespaced && target.namespace.is_empty() {
                object["metadata"]["namespace"] = self.namespace.as_str().into();
            }
        }
        self.cluster.dry_run(&objects).await?;
        for object in &objects {
            if !self.cluster.apply(object, progress).await? {
                progress(&format!("kept {}", Reference::to(object)));
            }
        }
        for terms in &missing {
            let name = Token::create(&self.cluster.discovery.client, terms).await?.secret_name();
            progress(&format!("created a bootstrap token in Secret `{}/{name}`", token::NAMESPACE));
        }
        Ok(())
    }

    async fn find_token(&self, labels: &BTreeMap<String, String>) -> Result<Option<Reference>> {
        let selector: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let secrets =
            self.cluster.list("v1", "Secret", token::NAMESPACE, &selector.join(",")).await?;
        let is_usable = |secret: &&Value| {
            let is_future =
                |end: String| end.parse().is_ok_and(|end: Timestamp| end > Timestamp::now());
            secret["type"] == token::SECRET_TYPE
                && secret_entry(secret, "expiration").is_none_or(is_future)
        };
        Ok(secrets.iter().find(is_usable).map(Reference::to))
    }
}

fn secret_entry(secret: &Value, key: &str) -> Option<String> {
    let decoded = || String::from_utf8(STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok();
    secret["stringData"][key].as_str().map(String::from).or_else(decoded)
}

fn terms(request: &Value) -> Result<Terms> {
    let name = text(&request["metadata"]["name"]);
    let labels = BTreeMap::deserialize(&request["metadata"]["labels"]).unwrap_or_default();
    ensure!(!labels.is_empty(), "the bootstrap token `{name}` needs a label to be found again by");
    ensure!(
        secret_entry(request, "token-secret").is_none(),
        "the bootstrap token `{name}` must not have a `token-secret`, which is generated"
    );
    let groups = secret_entry(request, "auth-extra-groups").unwrap_or_default();
    Ok(Terms {
        labels,
        groups: groups.split(',').filter(|group| !group.is_empty()).map(String::from).collect(),
        description: secret_entry(request, "description"),
        signing: secret_entry(request, "usage-bootstrap-signing").is_some_and(|it| it == "true"),
        ..Terms::default()
    })
}
