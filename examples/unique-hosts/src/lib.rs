//! Denies an Ingress that claims a host which another namespace already serves.

use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    admission::{Action, Admitter, Answer, Description, Options, Phase, Route, Rule, Violation},
    contract::facts::{Query, Want},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

const POLICY: &str = "unique-hosts";
const API_VERSION: &str = "networking.k8s.io/v1";

plimsoll_sdk::export_admission!(UniqueHosts);

/// The settings, which are all that this guest keeps from `load`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UniqueHosts {
    shared_hosts: Vec<String>,
}

// Only what the rule reads is declared. Unknown fields must be ignored, since later hosts may add some.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    namespace: String,
    object: Ingress,
    old_object: Option<Ingress>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ingress {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    rules: Vec<HostRule>,
}

#[derive(Deserialize)]
struct HostRule {
    host: Option<String>,
}

impl Ingress {
    fn hosts(&self) -> impl Iterator<Item = &String> {
        self.spec.rules.iter().filter_map(|rule| rule.host.as_ref())
    }

    fn serves(&self, host: &str) -> bool {
        self.hosts().any(|own| own == host)
    }
}

impl Admitter for UniqueHosts {
    fn load(_: Source, settings: Value) -> Result<(Self, Description), Vec<Diagnostic>> {
        let guest = serde_json::from_value(settings)
            .map_err(|_| vec![Diagnostic::new("`sharedHosts` must be a list of names")])?;
        let rule = Rule {
            operations: vec!["CREATE".into(), "UPDATE".into()],
            api_groups: vec!["networking.k8s.io".into()],
            api_versions: vec!["v1".into()],
            resources: vec!["ingresses".into()],
            ..Rule::default()
        };
        let route = Route { rules: vec![rule], policies: vec![POLICY.into()], ..Route::default() };
        let ingresses = Want::Objects {
            api_version: API_VERSION.into(),
            kind: "Ingress".into(),
            namespace: None,
        };
        Ok((
            guest,
            Description { routes: vec![route], facts: vec![ingresses], ..Default::default() },
        ))
    }

    fn admit(&self, request: &str, _: Phase, _: &Options, facts: &Facts) -> Result<Answer, Stop> {
        let Request { namespace, object, old_object } = read("the request", request)?;
        // Allow an update that adds no host, so that an existing conflict does not block a fix.
        let is_new = |host: &&String| !old_object.as_ref().is_some_and(|old| old.serves(host));
        let mut claimed: Vec<_> = object
            .hosts()
            .filter(is_new)
            .filter(|host| !self.shared_hosts.contains(host))
            .collect();
        claimed.sort();
        claimed.dedup();
        let mut answer = Answer::allow();
        if claimed.is_empty() {
            return Ok(answer);
        }

        // The first time, `?` ends the call. The host fetches the list and calls again.
        let all = facts.get(&Query::List {
            api_version: API_VERSION.into(),
            kind: "Ingress".into(),
            namespace: None,
            label_selector: Default::default(),
        })?;
        let all: Vec<Ingress> = read("the list of Ingresses", all.unwrap_or("[]"))?;
        for host in claimed {
            let conflicts = |it: &&Ingress| it.metadata.namespace != namespace && it.serves(host);
            if let Some(Ingress { metadata: owner, .. }) = all.iter().find(conflicts) {
                let message = format!("`{host}` belongs to `{}/{}`", owner.namespace, owner.name);
                answer.violations.push(Violation::new(POLICY, Action::Deny, message));
            }
        }
        answer.allowed = answer.violations.is_empty();
        Ok(answer)
    }
}

/// An error is a fault, for which the route's failure policy applies.
fn read<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Diagnostic> {
    // The parser's message can quote its input, which may be secret.
    serde_json::from_str(json).map_err(|_| Diagnostic::new(format!("cannot read {what}")))
}
