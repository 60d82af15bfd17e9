//! The webhook configurations of one phase.
//!
//! etcd stores no object above 1.5 MiB, so a Module with many webhooks has them in several parts.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use k8s_openapi::{
    api::admissionregistration::v1, apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, PostParams, Preconditions},
};
use plimsoll_contract::admission::Phase;
use plimsoll_engine::json::{items, text};
use plimsoll_kube::api::{self, ApiError, Mirror};
use serde_json::{Value, json};

use crate::shared::{
    compat::KEEP_SELECTORS_ANNOTATION,
    registry::{Hook, phase_name},
};

/// Follows the Module's name in the name of every configuration that the operator manages.
const SUFFIX: &str = ".modules.plimsoll.dev";
/// The size of a part. Webhooks that are moving to another part can double it.
const PART_BYTES: usize = 400_000;
/// A webhook's size without its rules: two CAs, its conditions and its `managedFields`.
/// It is a constant, so that a certificate rotation moves no webhook to another part.
const WEBHOOK_BYTES: usize = 4000;

/// The API server calls mutating webhooks in the order of these names.
fn name(module: &str, part: usize) -> String {
    if part == 0 { format!("{module}{SUFFIX}") } else { format!("{module}{SUFFIX}-{part:03}") }
}

/// The inverse of [`name`]: returns the Module and the part.
fn parse_name(found: &str) -> Option<(&str, usize)> {
    let (module, ending) = found.rsplit_once(SUFFIX)?;
    let part = if ending.is_empty() { 0 } else { ending.strip_prefix('-')?.parse().ok()? };
    (name(module, part) == found).then_some((module, part))
}

pub(super) fn webhooks(configuration: &DynamicObject) -> &[Value] {
    items(&configuration.data["webhooks"])
}

#[derive(Clone)]
pub(super) struct Configurations {
    pub(super) phase: Phase,
    resource: ApiResource,
    api: Api<DynamicObject>,
    pub(super) mirror: Mirror<DynamicObject>,
}

impl Configurations {
    pub(super) fn new(client: &Client, phase: Phase) -> Self {
        let resource = match phase {
            Phase::Mutate => ApiResource::erase::<v1::MutatingWebhookConfiguration>(&()),
            Phase::Validate => ApiResource::erase::<v1::ValidatingWebhookConfiguration>(&()),
        };
        let api = Api::all_with(client.clone(), &resource);
        // No label selector, or removing the label would hide a configuration from repair.
        let mirror = api::mirror(api.clone(), api::RawObject::parse);
        Self { phase, resource, api, mirror }
    }

    /// Every managed configuration with its Module's name, even if that Module is gone.
    pub(super) fn all(&self) -> Vec<(String, Arc<DynamicObject>)> {
        let all = self.mirror.borrow();
        let all = all.iter().flatten();
        all.filter_map(|(name, it)| Some((parse_name(name)?.0.into(), it.clone()))).collect()
    }

    fn parts(&self, module: &str) -> BTreeMap<usize, Arc<DynamicObject>> {
        let (all, first) = (self.mirror.borrow(), name(module, 0));
        let following = all.iter().flat_map(|all| all.range(first.clone()..));
        let named = following.take_while(|(name, _)| name.starts_with(&first));
        let parsed = named.filter_map(|(name, found)| Some((parse_name(name)?, found)));
        let own = parsed.filter(|((owner, _), _)| *owner == module);
        own.map(|((_, part), found)| (part, found.clone())).collect()
    }

    /// The webhooks of `module`, in the order in which the API server calls them.
    pub(super) fn registered(&self, module: &str) -> Vec<Hook> {
        let parse = |webhook| Hook::from_webhook(self.phase, webhook);
        self.parts(module).values().flat_map(|part| webhooks(part)).filter_map(parse).collect()
    }

    /// Fails only if the API server rejects `desired` as invalid. The leader reports other errors.
    pub(super) async fn dry_run(&self, module: &str, desired: Vec<Value>) -> Result<(), ApiError> {
        let dry_run = PostParams { dry_run: true, ..api::post_params() };
        for part in split(desired) {
            let mut object = DynamicObject::new(&name(module, 0), &self.resource);
            object.data = json!({"webhooks": part});
            match api::call(self.api.create(&dry_run, &object)).await {
                Err(error) if error.is_invalid() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes one round of writes towards `desired`, and returns whether anything changed. If so,
    /// call it again once the mirror shows the change.
    pub(super) async fn sync(
        &self,
        module: &str,
        uid: &str,
        desired: Vec<Value>,
    ) -> Result<bool, ApiError> {
        let stored = self.parts(module);
        let names = stored.iter().flat_map(|(part, found)| {
            webhooks(found).iter().map(|webhook| (*part, text(&webhook["name"])))
        });
        let mut parts = next_step(split(desired), &names.collect::<Vec<_>>());
        stored.keys().for_each(|part| _ = parts.entry(*part).or_default());
        let mut changed = false;
        for (part, webhooks) in parts {
            let found = stored.get(&part).map(Arc::as_ref);
            changed |= match found {
                Some(found) if webhooks.is_empty() => self.delete(module, found).await?,
                _ => self.write(module, uid, part, found, webhooks).await?,
            };
        }
        Ok(changed)
    }

    async fn write(
        &self,
        module: &str,
        uid: &str,
        part: usize,
        found: Option<&DynamicObject>,
        desired: Vec<Value>,
    ) -> Result<bool, ApiError> {
        let name = name(module, part);
        let mut next = DynamicObject::new(&name, &self.resource);
        next.metadata = found.map_or(next.metadata, |found| found.metadata.clone());
        next.labels_mut().extend(api::labels());
        next.annotations_mut().insert(KEEP_SELECTORS_ANNOTATION.into(), "true".into());
        next.metadata.owner_references = Some(vec![OwnerReference {
            api_version: "plimsoll.dev/v1alpha1".into(),
            kind: "Module".into(),
            name: module.into(),
            uid: uid.into(),
            ..OwnerReference::default()
        }]);
        // Ignore extra fields, which a later Kubernetes may add.
        let is_equal = |(desired, found): (&Value, &Value)| {
            desired.as_object().into_iter().flatten().all(|(field, value)| found[field] == *value)
        };
        if let Some(found) = found
            && found.metadata == next.metadata
            && webhooks(found).len() == desired.len()
            && desired.iter().zip(webhooks(found)).all(is_equal)
        {
            return Ok(false);
        }

        let (phase, webhooks) = (phase_name(self.phase), desired.len());
        next.data = json!({"webhooks": desired});
        let stored = match found {
            Some(_) => api::call(self.api.replace(&name, &api::post_params(), &next)).await?,
            None => api::call(self.api.create(&api::post_params(), &next)).await?,
        };
        tracing::info!(module, phase, part, webhooks, "registered");
        Ok(stored.metadata.resource_version != next.metadata.resource_version)
    }

    async fn delete(&self, module: &str, found: &DynamicObject) -> Result<bool, ApiError> {
        if found.metadata.deletion_timestamp.is_some() {
            return Ok(false);
        }
        let only = Preconditions { uid: found.uid(), resource_version: None };
        let params = DeleteParams::default().preconditions(only);
        api::call(self.api.delete_opt(&found.name_any(), &params)).await?;
        tracing::info!(module, phase = phase_name(self.phase), "unregistered");
        Ok(true)
    }
}

/// Splits `webhooks` into parts of at most [`PART_BYTES`], keeping their order.
fn split(webhooks: Vec<Value>) -> Vec<Vec<Value>> {
    let (mut parts, mut bytes) = (Vec::<Vec<_>>::new(), 0);
    for webhook in webhooks {
        let size = WEBHOOK_BYTES + webhook["rules"].to_string().len();
        bytes += size;
        match parts.last_mut() {
            Some(part) if bytes <= PART_BYTES => part.push(webhook),
            _ => {
                parts.push(vec![webhook]);
                bytes = size;
            }
        }
    }
    parts
}

/// What to write next, given the part and the name of each webhook that is `stored`.
///
/// Two parts cannot be written at once. So a webhook that moves stays where it is until it is
/// seen in its new part, or some requests would pass between the two writes.
fn next_step(desired: Vec<Vec<Value>>, stored: &[(usize, &str)]) -> BTreeMap<usize, Vec<Value>> {
    let is_stored: HashSet<_> = stored.iter().copied().collect();
    let mut places = HashMap::<&str, Vec<usize>>::new();
    stored.iter().for_each(|(part, name)| places.entry(name).or_default().push(*part));

    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for (part, webhooks) in desired.into_iter().enumerate() {
        for webhook in webhooks {
            let name = text(&webhook["name"]);
            if !is_stored.contains(&(part, name)) {
                for old in places.get(name).into_iter().flatten() {
                    parts.entry(*old).or_default().push(webhook.clone());
                }
            }
            parts.entry(part).or_default().push(webhook);
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_configuration_name_gives_its_module_and_part() {
        for (module, part) in [("a", 0), ("a.b", 7), ("a.modules.plimsoll.dev", 1)] {
            assert_eq!(parse_name(&name(module, part)), Some((module, part)));
        }
        let others = ["sites.plimsoll.dev", "a.modules.plimsoll.dev-1", "a.modules.plimsoll.devs"];
        assert_eq!(others.map(parse_name), [None; 3]);
    }

    #[test]
    fn a_webhook_leaves_a_part_only_once_it_is_in_the_next() {
        let step = |stored: &[(usize, &str)]| {
            let desired =
                [["new", "a"], ["b", "c"]].map(|it| it.map(|name| json!({"name": name})).into());
            let names = |part: &Vec<Value>| {
                Vec::from_iter(part.iter().map(|it| text(&it["name"]))).join(" ")
            };
            next_step(desired.into(), stored).values().map(names).collect::<Vec<_>>()
        };
        assert_eq!(step(&[(0, "a"), (0, "b"), (1, "c"), (1, "gone")]), ["new a b", "b c"]);
        assert_eq!(step(&[(0, "a"), (0, "b"), (1, "b"), (1, "c")]), ["new a", "b c"]);
        assert_eq!(step(&[(1, "a"), (2, "c")]), ["new a", "a b c", "c"]);
    }
}
