//! Whether the user may do all that a run would.
//!
//! A dry run cannot tell: it covers no deletion, nothing in a namespace that is yet to be
//! made, and stops at the first refusal.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use plimsoll_contract::facts::ResourceAttributes;
use plimsoll_engine::json::text;
use plimsoll_kube::{api, apply::Reference, facts::can_i};
use serde_json::Value;

use super::{Installation, record::Record};
use crate::shared::references::RBAC;

/// A verb, and the object that it is used on.
type RequiredRight = (&'static str, Reference);

impl Installation {
    /// The rights that applying `objects` takes and the user lacks, each as words such as
    /// "create, patch `services` in `platform`". With `waits`, those for the wait count too.
    pub async fn missing_rights(
        &self,
        objects: &[Value],
        waits: bool,
    ) -> anyhow::Result<Vec<String>> {
        let mut needs = self.needs(objects).await?;
        if waits {
            needs.extend(crate::definitions().iter().map(|it| ("get", Reference::to(it))));
            needs.push(("list", Reference::new("v1", "ConfigMap", &self.namespace, "")));
        }
        let mut missing = BTreeMap::<_, BTreeSet<_>>::new();
        for (verb, at) in needs {
            let Some(served) = self.cluster.served(&at).await? else { continue };
            let resource = served.resource.plural;
            if !self.may(verb, &resource, &at).await? {
                missing.entry((at.namespace, resource)).or_default().insert(verb);
            }
        }
        let describe = |((namespace, resource), verbs): ((String, String), BTreeSet<&str>)| {
            let place = if namespace.is_empty() { namespace } else { format!(" in `{namespace}`") };
            format!("{} `{resource}`{place}", Vec::from_iter(verbs).join(", "))
        };
        Ok(missing.into_iter().map(describe).collect())
    }

    async fn needs(&self, objects: &[Value]) -> anyhow::Result<Vec<RequiredRight>> {
        let wanted: Vec<_> = objects.iter().map(Reference::to).collect();
        let mut needs: Vec<_> = self.stale(&wanted).into_iter().map(|at| ("delete", at)).collect();
        let home = Reference::new("v1", "Namespace", "", &self.namespace);
        let lacks_namespace = self.is_absent(&home).await?;
        needs.push(("get", home.clone()));
        if lacks_namespace {
            needs.extend([("create", home.clone()), ("patch", home)]);
        }

        let mut absent = Vec::new();
        for at in wanted.into_iter().chain([Record::reference(&self.namespace)]) {
            needs.extend([("get", at.clone()), ("patch", at.clone())]);
            if self.is_absent(&at).await? {
                needs.push(("create", at.clone()));
                absent.push(at);
            }
        }
        // Holding a role's rights is as good as `escalate`, which a dry run finds out where it
        // can be made. For a binding it can do so only if the role exists.
        for object in objects.iter().filter(|object| object["apiVersion"] == RBAC) {
            let (at, role) = (Reference::to(object), &object["roleRef"]);
            if role.is_object() {
                let (kind, name) = (text(&role["kind"]), text(&role["name"]));
                let within = |namespace| Reference::new(RBAC, kind, namespace, name);
                if absent.contains(&within(if kind == "Role" { &at.namespace } else { "" })) {
                    needs.push(("bind", within(&at.namespace)));
                }
            } else if absent.contains(&at)
                && (object["aggregationRule"].is_object()
                    || lacks_namespace && at.namespace == self.namespace)
            {
                needs.push(("escalate", at));
            }
        }
        Ok(needs)
    }

    /// What may not be read counts as absent, so that one answer names all that could be missing.
    async fn is_absent(&self, at: &Reference) -> anyhow::Result<bool> {
        match self.cluster.get(at).await {
            Err(error) if error.downcast_ref().is_some_and(api::ApiError::is_forbidden) => Ok(true),
            found => Ok(found?.is_none()),
        }
    }

    async fn may(&self, verb: &str, resource: &str, at: &Reference) -> anyhow::Result<bool> {
        // A request about a Namespace is in that namespace.
        let namespace = if at.kind == "Namespace" { &at.name } else { &at.namespace };
        let request = ResourceAttributes {
            verb: verb.into(),
            group: at.key().group,
            resource: resource.into(),
            namespace: namespace.clone(),
            name: at.name.clone(),
            ..Default::default()
        };
        match can_i(&self.cluster.discovery.client, request).await {
            // Someone who may not ask is left to the dry run.
            Err(error) if error.is_forbidden() => Ok(true),
            Err(error) if error.cause == Some(api::Cause::AuthorizerFailed) => Ok(false),
            answer => answer.context("cannot ask the cluster about your rights"),
        }
    }
}
