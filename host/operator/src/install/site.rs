//! Applies what a module renders for a new Site.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use kube::Client;
use plimsoll_engine::json::text;
use plimsoll_kube::apply::{Applier, Reference};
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
    /// Finds the operator. Someone who may write Sites need not be able to see it.
    pub async fn new(client: Client, namespace: Option<String>) -> Self {
        let cluster = Applier::new(client, "plimsoll-site-init");
        let namespace = match namespace {
            Some(given) => given,
            None => apply::home(&cluster).await.ok().flatten().unwrap_or(DEFAULT_NAMESPACE.into()),
        };
        Self { namespace, cluster }
    }

    /// Why the operator may not act on the Site yet.
    pub async fn operator_problem(&self) -> Option<String> {
        let obstacle = rollout::obstacle(&self.cluster, &self.namespace).await;
        obstacle.unwrap_or_else(|error| Some(format!("{error:#}")))
    }

    /// Applies `rendered`, unless the cluster would refuse any of it. A bootstrap token's
    /// Secret stands for a token with its labels, which is made if there is no live one.
    pub async fn apply(
        &self,
        rendered: Vec<Value>,
        token_lifetime: Option<Duration>,
        progress: Progress<'_>,
    ) -> anyhow::Result<()> {
        let (tokens, mut objects): (Vec<_>, Vec<_>) = (rendered.into_iter())
            .partition(|object| object["kind"] == "Secret" && object["type"] == token::SECRET_TYPE);
        let expires = token_lifetime.map(Terms::after).transpose()?;
        let mut missing = Vec::new();
        for request in &tokens {
            let terms = Terms { expires, ..terms(request)? };
            // Refuses terms that could never work, before anything is written.
            Token::generate()?.secret(&terms)?;
            match self.live_token(&terms.labels).await? {
                Some(at) => progress(&format!("kept the bootstrap token in {at}")),
                None => missing.push(terms),
            }
        }
        for object in &mut objects {
            let at = Reference::to(object);
            let Some(served) = self.cluster.served(&at).await? else {
                bail!("the cluster does not serve the kind `{}` of `{}`", at.kind, at.api_version);
            };
            if served.namespaced && at.namespace.is_empty() {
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

    async fn live_token(
        &self,
        labels: &BTreeMap<String, String>,
    ) -> anyhow::Result<Option<Reference>> {
        let selector: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let secrets =
            self.cluster.list("v1", "Secret", token::NAMESPACE, &selector.join(",")).await?;
        let is_live = |secret: &&Value| {
            let lasts =
                |end: String| end.parse().is_ok_and(|end: Timestamp| end > Timestamp::now());
            secret["type"] == token::SECRET_TYPE && entry(secret, "expiration").is_none_or(lasts)
        };
        Ok(secrets.iter().find(is_live).map(Reference::to))
    }
}

fn entry(secret: &Value, key: &str) -> Option<String> {
    let decoded = || String::from_utf8(STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok();
    secret["stringData"][key].as_str().map(String::from).or_else(decoded)
}

fn terms(request: &Value) -> anyhow::Result<Terms> {
    let name = text(&request["metadata"]["name"]);
    let labels: BTreeMap<_, _> = serde_json::from_value(request["metadata"]["labels"].clone())
        .ok()
        .filter(|labels: &BTreeMap<String, String>| !labels.is_empty())
        .with_context(|| {
            format!("the bootstrap token `{name}` needs a label to be found again by")
        })?;
    ensure!(
        entry(request, "token-secret").is_none(),
        "the bootstrap token `{name}` must not have a `token-secret`, which is generated"
    );
    let groups = entry(request, "auth-extra-groups").unwrap_or_default();
    Ok(Terms {
        labels,
        groups: groups.split(',').filter(|group| !group.is_empty()).map(String::from).collect(),
        description: entry(request, "description"),
        signing: entry(request, "usage-bootstrap-signing").is_some_and(|it| it == "true"),
        ..Terms::default()
    })
}
