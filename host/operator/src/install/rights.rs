//! Checks that the user has every right that an installation needs.
//!
//! A dry run is not enough: it skips deletions and objects in a namespace that does not exist yet,
//! and it stops at the first refusal.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use plimsoll_contract::facts::ResourceAttributes;
use plimsoll_engine::json::text;
use plimsoll_kube::{api, apply::Reference, facts::can_i};
use serde_json::Value;

use super::{Installation, record::Record};
use crate::shared::references::RBAC;

/// A verb, and the object that it is used on.
type RequiredRight = (&'static str, Reference);

impl Installation {
    /// The rights that the user lacks to apply `objects`, each as a phrase such as "create, patch
    /// `services` in `platform`". With `waits`, it includes the rights to wait for the rollout.
    pub async fn missing_rights(&self, objects: &[Value], waits: bool) -> Result<Vec<String>> {
        let mut required = self.required(objects).await?;
        if waits {
            required.extend(crate::definitions().iter().map(|it| ("get", Reference::to(it))));
            required.push(("list", Reference::new("v1", "ConfigMap", &self.namespace, "")));
        }
        let mut missing = BTreeMap::<_, BTreeSet<_>>::new();
        for (verb, target) in required {
            let Some(served) = self.cluster.served(&target).await? else { continue };
            let resource = served.resource.plural;
            if !self.is_allowed(verb, &resource, &target).await? {
                missing.entry((target.namespace, resource)).or_default().insert(verb);
            }
        }
        let describe = |((namespace, resource), verbs): ((String, String), BTreeSet<&str>)| {
            let scope = if namespace.is_empty() { namespace } else { format!(" in `{namespace}`") };
            format!("{} `{resource}`{scope}", Vec::from_iter(verbs).join(", "))
        };
        Ok(missing.into_iter().map(describe).collect())
    }

    async fn required(&self, objects: &[Value]) -> Result<Vec<RequiredRight>> {
        let desired: Vec<_> = objects.iter().map(Reference::to).collect();
        let mut required: Vec<_> =
            self.stale(&desired).into_iter().map(|it| ("delete", it)).collect();
        let namespace = Reference::new("v1", "Namespace", "", &self.namespace);
        let lacks_namespace = self.is_absent(&namespace).await?;
        required.push(("get", namespace.clone()));
        if lacks_namespace {
            required.extend([("create", namespace.clone()), ("patch", namespace)]);
        }

        let mut absent = Vec::new();
        for target in desired.into_iter().chain([Record::reference(&self.namespace)]) {
            required.extend([("get", target.clone()), ("patch", target.clone())]);
            if self.is_absent(&target).await? {
                required.push(("create", target.clone()));
                absent.push(target);
            }
        }
        // A user who has a role's rights needs neither `escalate` nor `bind`. The dry run checks
        // that, so ask only where it cannot, such as for a binding whose role does not exist yet.
        for object in objects.iter().filter(|object| object["apiVersion"] == RBAC) {
            let (target, role) = (Reference::to(object), &object["roleRef"]);
            if role.is_object() {
                let (kind, name) = (text(&role["kind"]), text(&role["name"]));
                let within = |namespace| Reference::new(RBAC, kind, namespace, name);
                if absent.contains(&within(if kind == "Role" { &target.namespace } else { "" })) {
                    required.push(("bind", within(&target.namespace)));
                }
            } else if absent.contains(&target)
                && (object["aggregationRule"].is_object()
                    || lacks_namespace && target.namespace == self.namespace)
            {
                required.push(("escalate", target));
            }
        }
        Ok(required)
    }

    /// An object that the user may not read counts as absent, so that every missing right is named.
    async fn is_absent(&self, target: &Reference) -> Result<bool> {
        match self.cluster.get(target).await {
            Err(error) if error.downcast_ref().is_some_and(api::ApiError::is_forbidden) => Ok(true),
            found => Ok(found?.is_none()),
        }
    }

    async fn is_allowed(&self, verb: &str, resource: &str, target: &Reference) -> Result<bool> {
        // The API server authorizes a request for a Namespace within that namespace.
        let namespace = if target.kind == "Namespace" { &target.name } else { &target.namespace };
        let request = ResourceAttributes {
            verb: verb.into(),
            group: target.key().group,
            resource: resource.into(),
            namespace: namespace.clone(),
            name: target.name.clone(),
            ..Default::default()
        };
        match can_i(&self.cluster.discovery.client, request).await {
            // If the user may not create access reviews, leave the check to the dry run.
            Err(error) if error.is_forbidden() => Ok(true),
            Err(error) if error.cause == Some(api::Cause::AuthorizerFailed) => Ok(false),
            answer => answer.context("cannot ask the cluster about your rights"),
        }
    }
}
