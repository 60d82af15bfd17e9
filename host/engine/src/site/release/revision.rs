//! Decides which revision of a release a chart and its values make, and renders it.

use plimsoll_contract::{
    chart::{Capabilities, Details, Generated},
    render::Answer,
};
use plimsoll_runtime::{ChartInputs, settings::Settings};
use serde_json::{Value, json};

use super::{
    helm::HelmRelease,
    kept,
    objects::key_in,
    planner::ChartPlanner,
    record::{ReleaseAction, ReleaseRecord, StoredRelease},
    surroundings::Surroundings,
};
use crate::{
    json::label,
    site::{
        PART_OF_LABEL, PlanError,
        helm_annotations::{is_hook, is_in_helm_release},
        sha256,
    },
};

/// Bounds what a release keeps of values that its chart no longer generates.
const MAX_KEPT: usize = 500;

/// A revision that is being planned for a cluster.
pub(super) struct Revision<'a> {
    chart: &'a ChartPlanner<'a>,
    cluster: &'a Surroundings<'a>,
    capabilities: Capabilities,
    now: i64,
    pub(super) record: ReleaseRecord,
    helm: Option<HelmRelease>,
}

impl<'a> Revision<'a> {
    /// The `stored` revision if it still applies, or else the one that follows it.
    pub(super) fn new(
        chart: &'a ChartPlanner<'a>,
        cluster: &'a Surroundings<'a>,
        stored: Option<&StoredRelease>,
    ) -> Result<Self, PlanError> {
        let ChartInputs { release, seed, .. } = ChartInputs::random();
        let (now, loaded) = (release.unix_seconds, chart.component.loaded);
        let (name, namespace) = (&chart.name, &chart.component.place.namespace);
        let site_uid = chart.site.map_or("", |site| &site.uid);
        let mut values: Settings = loaded.setup().settings.clone();
        plimsoll_runtime::settings::stack(&mut values, chart.values);
        // The module's digest would also change with the stock guest, at an upgrade of Plimsoll.
        let files = loaded.module().files().iter().map(|(path, bytes)| (path, sha256(bytes)));
        let source = sha256(Value::from_iter(files).to_string());
        let inputs = sha256(json!([source, values]).to_string());

        let mut record = stored.map(|it| it.record.clone()).unwrap_or_default();
        let current = stored.filter(|_| {
            (&record.name, &record.namespace, &*record.site_uid) == (name, namespace, site_uid)
                && record.action != ReleaseAction::Delete
        });
        let (mut helm, run) = (None, sha256(ChartInputs::random().seed.secret)[..10].to_owned());
        match current {
            Some(_) if record.inputs == inputs => {}
            Some(StoredRelease { progress, .. }) => {
                let is_rollback = record.move_to(source);
                record.action = match record.action {
                    ReleaseAction::Install if !progress.is_deployed => ReleaseAction::Install,
                    _ if is_rollback => ReleaseAction::Rollback,
                    _ => ReleaseAction::Upgrade,
                };
                record.retires_helm &= !progress.is_deployed;
                (record.revision, record.run) = (record.revision + 1, run);
            }
            None => {
                if chart.spec.take_over {
                    helm = HelmRelease::read(cluster, [name, namespace], loaded, &values)?;
                }
                (record.action, record.revision) = match &helm {
                    Some(helm) if helm.is_identical => (ReleaseAction::TakeOver, helm.revision),
                    Some(helm) => (ReleaseAction::Upgrade, helm.revision + 1),
                    // The Secret was lost, or the component was not a chart before.
                    None if stored.is_none() && cluster.has_inventory(&chart.set, site_uid)? => {
                        (ReleaseAction::Upgrade, 2)
                    }
                    None => (ReleaseAction::Install, 1),
                };
                // The seed outlives a release, since volumes do, and hold data under its passwords.
                if record.seed.is_empty() {
                    record.seed = seed.secret;
                }
                (record.name, record.namespace) = (name.clone(), namespace.clone());
                (record.site_uid, record.run, record.sources) =
                    (site_uid.into(), run, vec![source]);
                record.unix_seconds = helm.as_ref().and_then(|it| it.unix_seconds).unwrap_or(now);
                record.retires_helm = helm.is_some();
                (record.generated, record.kept_content, record.kept_annotations) =
                    Default::default();
            }
        }
        (record.inputs, record.hook_timeout_seconds) = (inputs, chart.spec.hook_timeout());
        Ok(Self { chart, cluster, capabilities: cluster.capabilities()?, now, record, helm })
    }

    /// Renders the revision. Returns also the time at which its certificates are to be renewed.
    pub(super) fn render(&mut self) -> Result<(Answer, Details, Option<i64>), PlanError> {
        let (mut answer, mut details) = self.render_once()?;
        // A certificate's arguments include its CA, so keeping one value can change another's id.
        for _ in 0..4 {
            if !self.renew(&details) && !self.keep_existing(&answer.objects, &details.generated)? {
                break;
            }
            (answer, details) = self.render_once()?;
        }
        let record = &mut self.record;
        record.generated = details.generated.iter().map(|it| it.id.clone()).collect();
        if record.kept.len() > MAX_KEPT {
            record.kept.retain(|id, _| record.generated.contains(id));
        }
        self.keep_annotations(&mut answer.objects);
        let renew_at = self.renewal_time(&details);
        Ok((answer, details, renew_at))
    }

    fn render_once(&self) -> Result<(Answer, Details), PlanError> {
        let (record, mut inputs) = (&self.record, ChartInputs::repeatable());
        let ChartInputs { release, capabilities, seed, .. } = &mut inputs;
        (release.name, release.revision) = (record.name.clone(), record.revision);
        (release.unix_seconds, release.has_cluster) = (record.unix_seconds, true);
        release.is_upgrade = record.action != ReleaseAction::Install && record.revision > 1;
        *capabilities = self.capabilities.clone();
        seed.secret.clone_from(&record.seed);
        seed.kept = record.kept.clone().into_iter().chain(record.kept_content.clone()).collect();
        self.chart.render(&inputs)
    }

    fn renewal_time(&self, details: &Details) -> Option<i64> {
        let validity = details.shortest_validity.filter(|it| *it > 0)?;
        Some(self.record.unix_seconds.saturating_add(validity / 3 * 2))
    }

    /// Moves the release's time to the present if a certificate has used up two thirds of its own.
    fn renew(&mut self, details: &Details) -> bool {
        let is_due = self.renewal_time(details).is_some_and(|it| it <= self.now);
        if is_due {
            self.record.unix_seconds = self.now;
            self.record.kept_content.clear();
        }
        is_due
    }

    /// Keeps the cluster's values for those that are generated for the first time. Returns whether
    /// that changes any.
    fn keep_existing(
        &mut self,
        objects: &[Value],
        generated: &[Generated],
    ) -> Result<bool, PlanError> {
        let is_identical = self.helm.as_ref().is_some_and(|it| it.is_identical);
        let record = &mut self.record;
        let mut new =
            Vec::from_iter(generated.iter().filter(|it| !record.generated.contains(&it.id)));
        // Helm's CA cannot sign a new certificate, because its key is lost. All are made anew.
        if !is_identical && !record.kept_content.is_empty() && new.iter().any(|it| it.has_content) {
            record.kept_content.clear();
            return Ok(true);
        }
        new.retain(|it| is_identical || !it.has_content);
        let mut is_changed = false;
        for object in objects.iter().filter(|it| !new.is_empty() && kept::has_any(it, &new)) {
            let Some(old) = self.existing(object)? else { continue };
            for (id, text) in kept::find(object, &old, &new) {
                let Some(value) = new.iter().find(|it| it.id == id) else { continue };
                // The first object that has a value decides, and Secrets come before workloads.
                if self.record.generated.insert(id.clone()) && text != value.text {
                    let ReleaseRecord { kept, kept_content, .. } = &mut self.record;
                    if value.has_content { kept_content } else { kept }.insert(id, text);
                    is_changed = true;
                }
            }
        }
        Ok(is_changed)
    }

    /// `object` as Helm or an earlier revision has deployed it.
    fn existing(&self, object: &Value) -> Result<Option<Value>, PlanError> {
        let (namespace, loaded) = (&self.record.namespace, self.chart.component.loaded);
        let key = key_in(object, namespace);
        let is_granted = || {
            loaded
                .grants()
                .all(|it| it.lacks_apply("", "Secret", key.namespace(), namespace).is_none())
        };
        if key.is_secret() && is_granted() {
            let is_of_release = |live: &Value| {
                let is_helms =
                    is_hook(live) || is_in_helm_release(live, &self.record.name, namespace);
                label(live, PART_OF_LABEL)
                    .map_or(self.helm.is_some() && is_helms, |it| it == self.chart.set.id())
            };
            return Ok(self.cluster.object("v1", &key)?.filter(is_of_release));
        }
        Ok(self.helms_copy(object).cloned())
    }

    fn helms_copy(&self, object: &Value) -> Option<&Value> {
        let key = key_in(object, &self.record.namespace);
        self.helm.as_ref()?.objects.iter().find(|it| key_in(it, &self.record.namespace) == key)
    }

    fn keep_annotations(&mut self, objects: &mut [Value]) {
        let mut earlier = std::mem::take(&mut self.record.kept_annotations);
        let is_identical = self.helm.as_ref().is_some_and(|it| it.is_identical);
        for object in objects.iter_mut().filter(|it| !is_hook(it)) {
            let path = key_in(object, &self.record.namespace).path();
            let mut annotations = match self.helms_copy(object).filter(|_| is_identical) {
                Some(old) => kept::differing_annotations(object, old),
                None => earlier.remove(&path).unwrap_or_default(),
            };
            kept::restore_annotations(object, &mut annotations);
            if !annotations.is_empty() {
                self.record.kept_annotations.insert(path, annotations);
            }
        }
    }
}
