//! The webhook configurations of one phase.
//!
//! etcd stores no object above 1.5 MiB, so a Module with many webhooks has them in several parts.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use k8s_openapi::{
    api::admissionregistration::v1::{
        MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
    },
    apimachinery::pkg::apis::meta::v1::OwnerReference,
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

/// Follows the Module's name in that of every configuration that is the operator's to keep.
const SUFFIX: &str = ".modules.plimsoll.dev";
/// What a part holds, apart from webhooks that are about to leave it. Those can be as many again.
const PART_BYTES: usize = 400_000;
/// What a webhook counts for beside its rules: two CAs, its conditions and its `managedFields`.
/// It is fixed, so that a rotation moves no webhook.
const WEBHOOK_BYTES: usize = 4000;

/// The API server calls mutating webhooks in the order of these names.
fn name(module: &str, part: usize) -> String {
    match part {
        0 => format!("{module}{SUFFIX}"),
        _ => format!("{module}{SUFFIX}-{part:03}"),
    }
}

/// The Module and the part that [`name`] has made a name of.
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
            Phase::Mutate => ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            Phase::Validate => ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
        };
        let api = Api::all_with(client.clone(), &resource);
        // Not by label, or removing the label would hide a configuration from repair.
        let mirror = api::mirror(api.clone(), api::RawObject::parse);
        Self { phase, resource, api, mirror }
    }

    /// The configurations of every Module, whether or not it still exists, each with its name.
    pub(super) fn all(&self) -> Vec<(String, Arc<DynamicObject>)> {
        let all = self.mirror.borrow();
        let own = |(name, found): (&String, &Arc<DynamicObject>)| {
            Some((parse_name(name)?.0.into(), found.clone()))
        };
        all.iter().flatten().filter_map(own).collect()
    }

    fn parts(&self, module: &str) -> BTreeMap<usize, Arc<DynamicObject>> {
        let (all, first) = (self.mirror.borrow(), name(module, 0));
        let following = all.iter().flat_map(|all| all.range(first.clone()..));
        let own = |(name, found): (&String, &Arc<DynamicObject>)| {
            let (owner, part) = parse_name(name)?;
            (owner == module).then(|| (part, found.clone()))
        };
        following.take_while(|(name, _)| name.starts_with(&first)).filter_map(own).collect()
    }

    /// In the order in which the API server calls them.
    pub(super) fn registered(&self, module: &str) -> Vec<Hook> {
        let recover = |webhook| Hook::recover(self.phase, webhook);
        self.parts(module).values().flat_map(|part| webhooks(part)).filter_map(recover).collect()
    }

    /// Fails if the API server would refuse `wanted`. Any other trouble is the leader's to report.
    pub(super) async fn dry_run(&self, module: &str, wanted: Vec<Value>) -> Result<(), ApiError> {
        let dry_run = PostParams { dry_run: true, ..api::post_params() };
        for part in split(wanted) {
            let trial = DynamicObject::new(&name(module, 0), &self.resource);
            match api::call(self.api.create(&dry_run, &trial.data(json!({"webhooks": part})))).await
            {
                Err(error) if error.is_invalid() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes a step towards `wanted`, and says whether that changed anything. If so, another
    /// step may be due once the mirror shows the change.
    pub(super) async fn sync(
        &self,
        module: &str,
        uid: &str,
        wanted: Vec<Value>,
    ) -> Result<bool, ApiError> {
        let stored = self.parts(module);
        let names = stored.iter().flat_map(|(part, found)| {
            webhooks(found).iter().map(|webhook| (*part, text(&webhook["name"])))
        });
        let mut parts = next_step(split(wanted), &names.collect::<Vec<_>>());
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
        wanted: Vec<Value>,
    ) -> Result<bool, ApiError> {
        let name = name(module, part);
        let mut next = DynamicObject::new(&name, &self.resource);
        if let Some(found) = found {
            next.metadata = found.metadata.clone();
        }
        next.labels_mut().extend(api::labels());

        next.annotations_mut().insert(KEEP_SELECTORS_ANNOTATION.into(), "true".into());
        next.metadata.owner_references = Some(vec![OwnerReference {
            api_version: "plimsoll.dev/v1alpha1".into(),
            kind: "Module".into(),
            name: module.into(),
            uid: uid.into(),
            ..OwnerReference::default()
        }]);
        // A field that only a later Kubernetes knows is none of the operator's business.
        let agrees = |(wanted, found): (&Value, &Value)| {
            wanted.as_object().into_iter().flatten().all(|(field, value)| found[field] == *value)
        };
        if let Some(found) = found
            && found.metadata == next.metadata
            && webhooks(found).len() == wanted.len()
            && wanted.iter().zip(webhooks(found)).all(agrees)
        {
            return Ok(false);
        }

        let (phase, webhooks) = (phase_name(self.phase), wanted.len());
        next.data = json!({"webhooks": wanted});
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
        let params = DeleteParams { preconditions: Some(only), ..DeleteParams::default() };
        api::call(self.api.delete_opt(&found.name_any(), &params)).await?;
        tracing::info!(module, phase = phase_name(self.phase), "unregistered");
        Ok(true)
    }
}

/// Keeps the order.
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
fn next_step(wanted: Vec<Vec<Value>>, stored: &[(usize, &str)]) -> BTreeMap<usize, Vec<Value>> {
    let is_stored: HashSet<_> = stored.iter().copied().collect();
    let mut places = HashMap::<&str, Vec<usize>>::new();
    stored.iter().for_each(|(part, name)| places.entry(name).or_default().push(*part));

    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for (part, webhooks) in wanted.into_iter().enumerate() {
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
    fn a_name_tells_its_module_and_part() {
        for (module, part) in [("a", 0), ("a.b", 7), ("a.modules.plimsoll.dev", 1)] {
            assert_eq!(parse_name(&name(module, part)), Some((module, part)));
        }
        for foreign in ["sites.plimsoll.dev", "a.modules.plimsoll.dev-1", "a.modules.plimsoll.devs"]
        {
            assert_eq!(parse_name(foreign), None, "{foreign}");
        }
    }

    #[test]
    fn a_webhook_leaves_a_part_only_once_it_is_in_the_next() {
        let step = |stored: &[(usize, &str)]| {
            let wanted =
                [["new", "a"], ["b", "c"]].map(|it| it.map(|name| json!({"name": name})).into());
            let names = |part: Vec<Value>| {
                part.iter().map(|it| text(&it["name"])).collect::<Vec<_>>().join(" ")
            };
            next_step(wanted.into(), stored).into_values().map(names).collect::<Vec<_>>()
        };
        assert_eq!(step(&[(0, "a"), (0, "b"), (1, "c"), (1, "gone")]), ["new a b", "b c"]);
        assert_eq!(step(&[(0, "a"), (0, "b"), (1, "b"), (1, "c")]), ["new a", "b c"]);
        assert_eq!(step(&[(1, "a"), (2, "c")]), ["new a", "a b c", "c"]);
    }
}
