//! Plans a Helm chart as a release: with a name, revisions, hooks and a lasting seed.
//!
//! Planning only reads. It yields the record that the release is to have, and the operator stores
//! that before it changes any object.

mod helm;
mod hooks;
mod kept;
mod objects;
mod planner;
mod record;
mod revision;
mod surroundings;

use std::{fmt, sync::Arc};

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::ChartInputs;
use serde_json::Value;

pub(super) use self::planner::ChartPlanner;
pub use self::{
    helm::helm_record_labels,
    hooks::{DeletePolicy, Hook},
    record::{ReleaseAction, ReleaseProgress, ReleaseRecord, StoredRelease},
};
use self::{revision::Revision, surroundings::Surroundings};
use super::{
    Component, DesiredObject, ObjectKey, Plan, PlanError, PlanErrorKind, SetName, Site,
    component::refuse_empty, normalize::Scopes, secrets::Secrets,
};
use crate::json::text;

/// A revision of a release, beside its objects.
#[non_exhaustive]
pub struct Release {
    /// The record that was stored when the revision was planned.
    pub base: Option<ReleaseRecord>,
    /// The record to store.
    pub record: ReleaseRecord,
    /// The hooks of all events.
    pub hooks: Vec<Hook>,
    /// When the chart must be rendered again to renew a certificate, in seconds since 1970.
    pub renew_at: Option<i64>,
}

impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Release").finish_non_exhaustive()
    }
}

impl ChartPlanner<'_> {
    /// Plans the release for the cluster that the facts describe, in which the operator keeps its
    /// records in `operator_namespace`. Without that, the facts have the [`ChartInputs`].
    pub(super) fn plan(
        self,
        operator_namespace: Option<&str>,
    ) -> Result<(Plan, Release), PlanError> {
        self.site.map_or(Ok(()), Site::check_readable)?;
        let facts = self.component.facts;
        let cluster =
            operator_namespace.map(|operator_namespace| Surroundings { facts, operator_namespace });
        let mut release = Release {
            base: None,
            record: ReleaseRecord::default(),
            hooks: Vec::new(),
            renew_at: None,
        };
        let (answer, details);
        if let Some(cluster) = &cluster {
            let stored = cluster.stored(&self.set)?;
            let mut revision = Revision::new(&self, cluster, stored.as_ref())?;
            (answer, details, release.renew_at) = revision.render()?;
            (release.base, release.record) = (stored.map(|it| it.record), revision.record);
        } else {
            let mut inputs = ChartInputs::of(facts).map_err(plimsoll_runtime::RenderError::from)?;
            if inputs.release.name.is_empty() {
                inputs.release.name.clone_from(&self.name);
            }
            (answer, details) = self.render(&inputs)?;
            release.record.run = "xxxxx".into();
        }
        refuse_empty(&answer.objects)?;

        let Self { component, spec, site, values, name, lookups, .. } = self;
        let namespace = &component.place.namespace;
        let secrets =
            Secrets::of(component.loaded, site, values, &lookups.into_replies(), &answer.objects)
                .with(details.generated.iter().map(|it| &*it.text));
        let scopes = scopes(component, &answer.objects, cluster.as_ref())?;
        let [ordinary, hooks] =
            objects::adapt(answer.objects, &details.origins, namespace, &release.record.run);
        check_names(ordinary.iter().chain(&hooks), &answer.warnings)?;
        let finish = |objects| {
            let common = SetName::Common(component.name.into());
            let plan = component.finish(objects, &scopes, &common, site, &secrets);
            let mut plan = plan.map_err(|error| secrets.redact(error))?;
            for desired in plan.common.iter_mut().chain(&mut plan.own).filter_map(Arc::get_mut) {
                desired.helm_release = spec.take_over.then(|| (name.clone(), namespace.clone()));
            }
            Ok::<_, PlanError>(plan)
        };
        let mut plan = finish(ordinary)?;
        plan.warnings.extend(answer.warnings);
        // One by one, because hooks of different events may have the same name.
        for hook in hooks {
            let Plan { common, own, .. } = finish(vec![hook])?;
            release.hooks.extend(
                common
                    .into_iter()
                    .chain(own)
                    .filter_map(Arc::<DesiredObject>::into_inner)
                    .map(Hook::new),
            );
        }
        let at_deletion = release.hooks.iter().filter(|it| it.runs_at_deletion());
        release.record.delete_hooks = at_deletion.map(|it| it.desired.object()).collect();
        Ok((plan, release))
    }
}

/// Whether the custom kinds among `objects` are namespaced. Charts often leave namespaces out.
fn scopes(
    component: Component<'_>,
    objects: &[Value],
    cluster: Option<&Surroundings<'_>>,
) -> Result<Scopes, PlanError> {
    let mut scopes = component.scopes(objects);
    let Some(cluster) = cluster else { return Ok(scopes) };
    for object in objects {
        let key = ObjectKey::of(object);
        if key.is_custom() && !scopes.contains_key(&(key.group.clone(), key.kind.clone())) {
            let found = cluster.is_namespaced(text(&object["apiVersion"]), &key.kind)?;
            scopes.extend(found.map(|it| ((key.group, key.kind), it)));
        }
    }
    Ok(scopes)
}

/// Refuses an object that `helm template` prints, but that no cluster takes.
fn check_names<'a>(
    mut objects: impl Iterator<Item = &'a Value>,
    warnings: &[Diagnostic],
) -> Result<(), PlanError> {
    let is_whole = |it: &Value| {
        [&it["apiVersion"], &it["kind"], &it["metadata"]["name"]]
            .iter()
            .all(|it| !text(it).is_empty())
    };
    if objects.all(is_whole) {
        return Ok(());
    }
    let unplaced = || Diagnostic::new("an object lacks its `apiVersion`, `kind` or name");
    Err(PlanError::new(
        PlanErrorKind::InvalidObject,
        warnings.first().cloned().unwrap_or_else(unplaced),
    ))
}
