//! Plans a component: renders it for Sites, then checks and labels its objects.

use std::{collections::BTreeSet, sync::Arc};

use plimsoll_contract::{Diagnostic, Position, facts::Want, render};
use plimsoll_runtime::{
    Facts, Grants, Loaded, Manifest, RecordingFacts, Scope, settings::Settings,
};
use serde_json::Value;

use super::{
    annotations::{ApplyOptions, is_prunable},
    error::{PlanError, PlanErrorKind},
    key::{ObjectKey, SITE_LABEL, SetName},
    normalize::{self, Scopes},
    plan::{ComponentPlan, DesiredObject, Objects, Plan},
    resource::{self, Site},
    secrets::Secrets,
    spec::ComponentSpec,
};
use crate::json::{items, text};

/// The folder of a source whose CRDs are applied without any Site.
const DEFINITIONS: &str = "crds/";
/// An inventory of this many objects still fits into one etcd value.
const MAX_OBJECTS: usize = 2000;

/// The namespace and the cluster that components are rendered for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Destination {
    /// The `namespace` variable of templates.
    pub namespace: String,
    /// The `cluster` variable of templates.
    pub cluster: render::Cluster,
}

impl Destination {
    /// The destination in `namespace`. Without one it is `default`, or for Sites the namespace of
    /// a default installation.
    pub fn new(
        namespace: Option<String>,
        for_sites: bool,
        api_server_endpoint: Option<String>,
    ) -> Self {
        let usual = if for_sites { "plimsoll-system" } else { "default" };
        let namespace = namespace.unwrap_or_else(|| usual.into());
        Self { namespace, cluster: render::Cluster { api_server_endpoint } }
    }
}

/// A render module under the name that Sites know it by.
#[derive(Clone, Copy)]
pub struct Component<'a> {
    /// The name of its `Module`.
    pub name: &'a str,
    /// The module, with its settings and grants.
    pub loaded: &'a Loaded,
    /// Answers the module's queries.
    pub facts: &'a dyn Facts,
    /// Where the component is deployed.
    pub place: &'a Destination,
}

impl Component<'_> {
    /// Whether the component is a singleton or runs once for each Site.
    pub fn scope(&self) -> Scope {
        self.loaded.module().manifest().scope
    }

    /// Plans the component for a cluster whose Sites are `sites`.
    pub fn deploy(&self, sites: &[Site]) -> Result<ComponentPlan, PlanError> {
        self.placed(&ComponentSpec::default()).deploy(sites)
    }

    /// Gives `site` the defaults of its CRD, if that is among this component's.
    pub fn fill_defaults(&self, site: &mut Value) {
        *site = with_defaults(site.take(), [self.loaded]);
    }

    /// The CRDs in `crds/`.
    pub fn definitions(&self) -> Result<Objects, PlanError> {
        if !Manifest::is_name(self.name) {
            let message = format!("`{}` cannot be a component's name", self.name);
            let problem = Diagnostic::new(message).with_help(Manifest::NAME_RULE);
            return Err(PlanError::new(PlanErrorKind::RenderFailed, problem));
        }
        let (set, all) = (SetName::Definitions(self.name.into()), read_definitions(self.loaded)?);
        Ok(self.finish(all, &Scopes::new(), &set, None, &Secrets::default())?.common)
    }

    /// Renders once: for `site`, or without one for a singleton.
    pub fn plan(&self, site: Option<&Site>, values: &Settings) -> Result<Plan, PlanError> {
        if self.loaded.module().is_chart() {
            return self.placed(&ComponentSpec::default()).plan(site, values);
        }
        site.map_or(Ok(()), Site::check_readable)?;
        let Destination { namespace, cluster } = self.place;
        let facts = RecordingFacts::new(self.facts);
        let answer =
            self.loaded.render(namespace, cluster, site.map(Site::view), values, &facts)?;
        refuse_empty(&answer.objects)?;
        let secrets =
            Secrets::of(self.loaded, site, values, &facts.into_replies(), &answer.objects);
        let (scopes, common) = (self.scopes(&answer.objects), SetName::Common(self.name.into()));
        let plan = self.finish(answer.objects, &scopes, &common, site, &secrets);
        let mut plan = plan.map_err(|error| secrets.redact(error))?;
        plan.warnings.extend(answer.warnings);
        Ok(plan)
    }

    pub(super) fn finish(
        &self,
        objects: Vec<Value>,
        scopes: &Scopes,
        common: &SetName,
        site: Option<&Site>,
        secrets: &Secrets,
    ) -> Result<Plan, PlanError> {
        let mut problems = Vec::new();
        if objects.len() > MAX_OBJECTS {
            problems.push(Diagnostic::new(format!("there are more than {MAX_OBJECTS} objects")));
        }
        let (mut read, mut keys) = (Vec::new(), BTreeSet::new());
        for mut object in objects {
            let normalized = normalize::normalize(&mut object, &self.place.namespace, scopes);
            let key = ObjectKey::of(&object);
            match normalized.and_then(|()| ApplyOptions::read(&key, &object)) {
                Ok(_) if !keys.insert(key.clone()) => {
                    problems.push(Diagnostic::new(format!("{key} is there twice")));
                }
                Ok(options) => read.push((key, options, object)),
                Err(problem) => problems.push(about(&key, problem)),
            }
        }
        PlanError::unless_empty(PlanErrorKind::InvalidObject, problems)?;
        read.sort_by_key(|(key, ..)| key.stage());

        let (mut plan, mut problems) = (Plan::default(), Vec::new());
        let is_from_chart = self.loaded.module().is_chart();
        for (key, mut options, mut object) in read {
            // A chart's hooks and Pods may need its webhooks to exist, so those wait for nothing.
            if is_from_chart && options.ca_from.is_none() {
                options.services.clear();
            }
            let owner = site.filter(|_| !options.shared);
            let peers = if owner.is_some() { &plan.own } else { &plan.common };
            if let Err(problem) = options.resolve(&key, &keys_of(peers), &keys_of(&plan.common)) {
                problems.push(about(&key, problem));
            }
            let set = owner.map(|site| SetName::Site(self.name.into(), site.name().into()));
            set.as_ref().unwrap_or(common).label(&mut object);
            if let Some(site) = owner {
                if let Some(reference) = site.reference().filter(|_| is_prunable(&object)) {
                    let others = items(&object["metadata"]["ownerReferences"]).iter().cloned();
                    object["metadata"]["ownerReferences"] = others.chain([reference]).collect();
                }
                plan.warnings.extend(warn_of_shared_selector(&key, &object, site));
            }
            let (secrets, plain) = (secrets.clone(), DesiredObject::of(&object));
            let desired = Arc::new(DesiredObject { options, secrets, is_from_chart, ..plain });
            if owner.is_some() { &mut plan.own } else { &mut plan.common }.push(desired);
        }
        PlanError::unless_empty(PlanErrorKind::InvalidObject, problems)?;
        let lacking = plan.common.iter().chain(&plan.own).filter_map(|it| self.missing_grant(it));
        PlanError::unless_empty(PlanErrorKind::NotGranted, lacking.collect())?;
        Ok(plan)
    }

    /// Whether the kinds that the module itself defines are namespaced.
    pub(super) fn scopes(&self, objects: &[Value]) -> Scopes {
        let is_custom = |object: &Value| ObjectKey::of(object).is_custom();
        let files =
            objects.iter().any(is_custom).then(|| read_definitions(self.loaded).ok()).flatten();
        let all = objects.iter().chain(files.iter().flatten());
        let scope = |spec: &Value| {
            let kind = (text(&spec["group"]).into(), text(&spec["names"]["kind"]).into());
            (kind, spec["scope"] == "Namespaced")
        };
        all.filter(|it| ObjectKey::of(it).is_definition()).map(|it| scope(&it["spec"])).collect()
    }

    pub(super) fn missing_grant(
        &self,
        DesiredObject { key, options, .. }: &DesiredObject,
    ) -> Option<Diagnostic> {
        let home = &self.place.namespace;
        let lacking = |it: &Grants| it.lacks_apply(&key.group, &key.kind, key.namespace(), home);
        if let Some(grant) = self.loaded.grants().find_map(lacking) {
            let help = format!("add `{grant}` to the Module's `spec.grants.apply`");
            return Some(Diagnostic::new(format!("{key} is not granted")).with_help(help));
        }
        let (ObjectKey { kind, namespace, .. }, _) = options.ca_from.clone()?;
        let want = Want::Objects { api_version: "v1".into(), kind, namespace: Some(namespace) };
        self.loaded.grants().find_map(|it| it.lacks(&want)).map(|problem| about(key, problem))
    }
}

/// `site` as the API server would store it, if one of `modules` has its CRD in `crds/`.
pub(crate) fn with_defaults<'a>(
    mut site: Value,
    modules: impl IntoIterator<Item = &'a Loaded>,
) -> Value {
    let definitions = modules.into_iter().flat_map(|it| read_definitions(it).unwrap_or_default());
    definitions.for_each(|definition| resource::fill_defaults(&mut site, &definition));
    site
}

/// An empty render is usually a template bug, and applying it would prune everything.
pub(super) fn refuse_empty(objects: &[Value]) -> Result<(), PlanError> {
    let problem = Diagnostic::new("the module rendered no object")
        .with_help("to remove a component, disable it");
    PlanError::unless_empty(
        PlanErrorKind::EmptyRender,
        Vec::from_iter(objects.is_empty().then_some(problem)),
    )
}

fn read_definitions(module: &Loaded) -> Result<Vec<Value>, PlanError> {
    // A chart's values decide which subcharts' CRDs it has, so they come with its other objects.
    if module.module().is_chart() {
        return Ok(Vec::new());
    }
    let refuse = |problem| PlanError::new(PlanErrorKind::InvalidObject, problem);
    let mut definitions = Vec::new();
    for (path, bytes) in module.module().files() {
        let is_manifest = [".yaml", ".yml", ".json"].iter().any(|end| path.ends_with(end));
        if !path.starts_with(DEFINITIONS) || !is_manifest {
            continue;
        }
        let read = plimsoll_yaml::read_all(bytes);
        for document in read.map_err(|error| refuse(error.diagnostic(path)))? {
            let key = ObjectKey::of(&document.value);
            if !key.is_definition() || key.name.is_empty() {
                let message = format!("`{DEFINITIONS}` holds only named CustomResourceDefinitions");
                let position = Position::new(path, document.line, 0);
                return Err(refuse(Diagnostic::new(message).at(position)));
            }
            definitions.push(document.value);
        }
    }
    Ok(definitions)
}

fn keys_of(objects: &Objects) -> Vec<&ObjectKey> {
    objects.iter().map(|object| &object.key).collect()
}

fn about(key: &ObjectKey, problem: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("{key}: {}", problem.message), ..problem }
}

/// The workloads of two Sites would adopt each other's Pods if they had the same selector.
fn warn_of_shared_selector(key: &ObjectKey, object: &Value, site: &Site) -> Option<Diagnostic> {
    let selector = &object["spec"]["selector"];
    let lacks_site = key.group == "apps"
        && !selector.is_null()
        && !key.namespace.contains(site.name())
        && !selector.to_string().contains(site.name().get(..40).unwrap_or(site.name()));
    lacks_site.then(|| {
        Diagnostic::new(format!("the selector of {key} does not name its Site"))
            .with_help(format!("add `{SITE_LABEL}: {{{{ site.metadata.name }}}}` to it"))
    })
}
