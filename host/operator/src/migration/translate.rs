//! The first stage: creates new objects from legacy ones. It never overwrites an object.

use plimsoll_contract::render;
use plimsoll_engine::{
    json::{is_terminating, remove},
    site::ObjectKey,
};
use plimsoll_runtime::{Fault, NoFacts, RenderError, settings::Settings};
use serde_json::{Map, Value};

use super::{
    State,
    cluster::check_readable,
    plan::{Kind, Translation, field},
    reconcile::Reconciler,
    report::{Obstacle, Result, blocked, summarize, waiting},
};

impl Reconciler<'_> {
    pub(super) async fn translate(&mut self) -> Result {
        self.ensure_target().await?;
        let Some(translation) = &self.plan.translate else { return Ok(()) };
        let legacy = self.inputs(translation).await?;
        let mut missing = Vec::new();
        for object in self.render(legacy).await? {
            let outcome = match self.is_translated(translation, &object).await {
                Ok(false) => self.cluster.try_create(&object).await.map(|()| missing.push(object)),
                found => found.map(drop),
            };
            self.report(outcome)?;
        }
        if self.may_continue() {
            for object in missing {
                self.create(&object, "translated").await?;
            }
        }
        Ok(())
    }

    /// The current legacy objects. Fails unless everything that they translate to exists.
    pub(super) async fn verified_inputs(&self) -> Result<Vec<Value>> {
        let Some(translation) = &self.plan.translate else { return Ok(Vec::new()) };
        let legacy = self.inputs(translation).await?;
        for object in self.render(legacy.clone()).await? {
            if !self.is_translated(translation, &object).await? {
                return waiting(format!("{} does not exist", ObjectKey::of(&object)));
            }
        }
        Ok(legacy.values().filter_map(Value::as_array).flatten().cloned().collect())
    }

    async fn inputs(&self, translation: &Translation) -> Result<Map<String, Value>> {
        let mut all = Map::new();
        for input in &translation.inputs {
            let mut objects = Vec::new();
            match self.cluster.find(&input.kind).await? {
                None if self.is_deleted_kind(&input.kind).await? => {}
                Some(served) if served.namespaced && self.namespaces().next().is_some() => {
                    for namespace in self.namespaces() {
                        objects.extend(self.cluster.list(&input.kind, namespace).await?);
                    }
                }
                _ => objects = self.cluster.list(&input.kind, "").await?,
            }
            objects.iter().try_for_each(|it| check_readable(it, it))?;
            all.insert(input.name.clone(), objects.into());
        }
        Ok(all)
    }

    /// Whether a kind that is not served is one whose definition the plan has deleted.
    async fn is_deleted_kind(&self, kind: &Kind) -> Result<bool> {
        let own = kind.group();
        let is_in_group = |name: &String| name.split_once('.').is_some_and(|it| it.1 == own);
        let exists = |it: &Value| it["spec"]["group"] == own && !is_terminating(it);
        Ok(self.plan.legacy.definitions.iter().any(is_in_group)
            && !self.definitions().await?.iter().any(exists))
    }

    async fn render(&self, legacy: Map<String, Value>) -> Result<Vec<Value>> {
        let Some(module) = self.job.translator.clone() else {
            return blocked("the translating module is not loaded".into());
        };
        let (namespace, cluster) = (self.plan.namespace.clone(), render::Cluster::default());
        let values = Settings::from_iter([("legacy".to_owned(), legacy.into())]);
        let call = move || module.render(&namespace, &cluster, None, &values, &NoFacts);
        let failed = |message| Err(Obstacle { state: State::Failed, message });
        let mut objects = match tokio::task::spawn_blocking(call).await {
            Ok(Ok(answer)) => answer.objects,
            Ok(Err(busy @ RenderError::Fault(Fault::Busy))) => return failed(busy.to_string()),
            Ok(Err(error)) => return blocked(format!("cannot translate: {error}")),
            Err(_) => return failed("the host crashed while translating".into()),
        };
        for object in &mut objects {
            let is_namespaced = self.cluster.served(&Kind::of(object)).await?.namespaced;
            let own = remove(&mut object["metadata"], "namespace");
            if is_namespaced {
                let namespace = own.as_str().unwrap_or(&self.plan.namespace);
                if self.is_legacy(namespace) {
                    let key = ObjectKey::of(object);
                    return blocked(format!("{key} is rendered into a legacy namespace"));
                }
                object["metadata"]["namespace"] = namespace.into();
            }
        }
        Ok(objects)
    }

    /// Whether `desired` exists. Fails if it exists with other content.
    async fn is_translated(&self, translation: &Translation, desired: &Value) -> Result<bool> {
        let key = ObjectKey::of(desired);
        let Some(live) = self.cluster.get_live(desired).await? else {
            return Ok(false);
        };
        if is_terminating(&live) {
            return waiting(format!("{key} is being deleted"));
        }
        let mut after = desired.clone();
        let ignored =
            ["metadata", "status"].into_iter().chain(translation.ignore.iter().map(String::as_str));
        ignored.clone().for_each(|path| set(&mut after, path, field(&live, path)));
        // Only the server knows which of the differences are its own defaults.
        if after != live && !live["metadata"]["uid"].is_null() {
            after = self.cluster.try_update(&live, &after).await?;
            ignored.clone().for_each(|path| set(&mut after, path, field(&live, path)));
        }
        let mut paths = Vec::new();
        differences("", &live, &after, &mut paths);
        if paths.is_empty() {
            return Ok(true);
        }
        blocked(format!(
            "{key} exists, but differs from its translation in {}; make the two agree",
            summarize(&paths)
        ))
    }
}

/// Sets the field at a dotted path. A null `value` removes the field.
fn set(object: &mut Value, path: &str, value: &Value) {
    let Some(fields) = object.as_object_mut() else { return };
    match path.split_once('.') {
        None if value.is_null() => drop(fields.remove(path)),
        None => drop(fields.insert(path.into(), value.clone())),
        Some((first, _)) if value.is_null() && !fields.contains_key(first) => {}
        Some((first, rest)) => set(fields.entry(first).or_insert(Map::new().into()), rest, value),
    }
}

fn differences(path: &str, one: &Value, other: &Value, found: &mut Vec<String>) {
    let (Some(one), Some(other)) = (one.as_object(), other.as_object()) else {
        return found.extend((one != other).then(|| format!("`{}`", path.trim_start_matches('.'))));
    };
    for name in one.keys().chain(other.keys().filter(|name| !one.contains_key(*name))) {
        let [one, other] = [one, other].map(|it| it.get(name).unwrap_or(&Value::Null));
        differences(&format!("{path}.{name}"), one, other, found);
    }
}
