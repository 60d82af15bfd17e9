//! What a component amounts to for a Site, decided without a cluster.
//!
//! The controller and `plimsoll render --site` both take their objects from here.

mod hash;
mod key;
mod normalize;
mod options;
mod secrets;
mod site;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use plimsoll_contract::{Diagnostic, Position, facts::Want, render};
use plimsoll_runtime::{
    Facts, Fault, Grants, Loaded, Manifest, RenderError, Scope, Witness, settings::Settings,
};
use serde_json::Value;

pub(crate) use self::{
    hash::{HASH_ANNOTATION, Hashes, payload_hash, sha256, stamp},
    key::{COMPONENT_LABEL, ID_LABEL, PART_OF_LABEL, SITE_LABEL, SetName},
    options::{Options, is_preserved, is_prunable},
    secrets::Secrets,
    site::singleton_values,
};
pub use self::{key::Key, site::Site};
use super::{
    json::{items, text},
    outcome::{Outcome, Reason},
};

/// The folder of a source whose CRDs are applied without any Site.
const DEFINITIONS: &str = "crds/";
/// An inventory of this many still fits into etcd with room to spare.
const MAX_OBJECTS: usize = 2000;

/// Why a component has no objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub(crate) reason: Reason,
    /// Never empty.
    pub diagnostics: Vec<Diagnostic>,
}

impl Refusal {
    fn new(reason: Reason, diagnostic: Diagnostic) -> Self {
        Self { reason, diagnostics: vec![diagnostic] }
    }

    fn unless_empty(reason: Reason, diagnostics: Vec<Diagnostic>) -> Result<(), Self> {
        if diagnostics.is_empty() { Ok(()) } else { Err(Self { reason, diagnostics }) }
    }

    pub(crate) fn outcome(&self) -> Outcome {
        let line = |problem: &Diagnostic| {
            let bare = Diagnostic { help: None, ..problem.clone() };
            problem
                .help
                .as_ref()
                .map_or_else(|| bare.to_string(), |help| format!("{bare} ({help})"))
        };
        self.reason.because(self.diagnostics.iter().map(line).collect::<Vec<_>>().join("; "))
    }
}

impl From<RenderError> for Refusal {
    fn from(error: RenderError) -> Self {
        match error {
            RenderError::Values(diagnostics) => Self { reason: Reason::InvalidValues, diagnostics },
            RenderError::Fault(Fault::Error(diagnostics)) if !diagnostics.is_empty() => {
                Self { reason: Reason::RenderFailed, diagnostics }
            }
            error => Self::new(Reason::RenderFault, Diagnostic::new(error.to_string())),
        }
    }
}

/// One object as it is to be applied, but for what only the live cluster can add.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Desired {
    pub(crate) key: Key,
    pub(crate) api_version: String,
    pub(crate) options: Options,
    /// Text takes a tenth of a tree's memory, and there are thousands of these.
    pub(crate) json: Box<str>,
    pub(crate) secrets: Secrets,
}

impl Desired {
    pub(crate) fn object(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

/// Objects in the order in which they are applied.
pub(crate) type Objects = Vec<Arc<Desired>>;

/// One render of a component.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Plan {
    /// A singleton's objects, or those that Sites share.
    pub(crate) common: Objects,
    /// One Site's objects.
    pub(crate) own: Objects,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// Where components go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// What templates see as `namespace`.
    pub namespace: String,
    /// What templates see as `cluster`.
    pub cluster: render::Cluster,
}

/// A render module under the name that Sites know it by.
#[derive(Clone, Copy)]
pub struct Component<'a> {
    /// The name of its `Module`.
    pub name: &'a str,
    /// The module, with its settings and grants.
    pub loaded: &'a Loaded,
    /// Answers what the module asks for.
    pub facts: &'a dyn Facts,
    /// Where it goes.
    pub place: &'a Place,
}

/// Everything that a component amounts to for some Sites.
#[derive(Debug, Default)]
pub struct Deployment {
    pub(crate) name: String,
    pub(crate) definitions: Objects,
    /// `None` if no Site wants the component.
    pub(crate) common: Option<Objects>,
    /// For each Site of a per-site component; empty if it does not enable it.
    pub(crate) sites: Vec<(Site, Objects)>,
    /// What renders, but is probably not what the author meant.
    pub warnings: Vec<Diagnostic>,
}

impl Deployment {
    /// Whether any of the Sites wants the component.
    pub fn is_wanted(&self) -> bool {
        self.common.is_some()
    }

    /// The objects, as the operator applies them to a cluster that has none of them yet.
    pub fn objects(&self) -> Vec<Value> {
        let own = self.sites.iter().flat_map(|(_, objects)| objects);
        let all = self.definitions.iter().chain(self.common.iter().flatten()).chain(own);
        let mut hashes = Hashes::new();
        all.map(|desired| {
            let mut object = desired.object();
            if desired.key.is_config() {
                hashes.insert(desired.key.clone(), payload_hash(&object));
            }
            if let Ok(Some(hash)) = desired.options.config_hash(&hashes) {
                stamp(&mut object, &hash);
            }
            object
        })
        .collect()
    }
}

impl Component<'_> {
    pub(crate) fn scope(&self) -> Scope {
        self.loaded.module().manifest().scope
    }

    /// Plans the component for a cluster whose Sites are `sites`.
    pub fn deploy(&self, sites: &[Site]) -> Result<Deployment, Refusal> {
        let (name, definitions) = (self.name.to_owned(), self.definitions()?);
        let mut deployment = Deployment { name, definitions, ..Deployment::default() };
        if self.scope() != Scope::PerSite {
            if let Some(values) = singleton_values(self.name, self.scope(), sites)? {
                let plan = self.plan(None, &values)?;
                (deployment.common, deployment.warnings) = (Some(plan.common), plan.warnings);
            }
            return Ok(deployment);
        }
        let (mut shared, mut owners) = (Shared::default(), BTreeMap::new());
        for site in sites {
            let Some(values) = site.values(self.name, self.scope()) else {
                deployment.sites.push((site.clone(), Objects::new()));
                continue;
            };
            let plan = self.plan(Some(site), &values)?;
            shared.add(site, &plan)?;
            for Desired { key, .. } in plan.own.iter().map(Arc::as_ref) {
                if let Some(other) = owners.insert(key.clone(), site.name()) {
                    let message =
                        format!("Sites `{other}` and `{}` both render {key}", site.name());
                    let help = "put the Site's name into its name, or mark it as shared";
                    let problem = Diagnostic::new(message).with_help(help);
                    return Err(Refusal::new(Reason::Conflict, problem));
                }
            }
            deployment.sites.push((site.clone(), plan.own));
            deployment.warnings.extend(plan.warnings);
        }
        deployment.common = shared.finish();
        Ok(deployment)
    }

    /// Gives `site` the defaults of its CRD, if that is among this component's.
    pub fn fill_defaults(&self, site: &mut Value) {
        for definition in self.read_definitions().unwrap_or_default() {
            site::fill_defaults(site, &definition);
        }
    }

    /// The CRDs in `crds/`.
    pub(crate) fn definitions(&self) -> Result<Objects, Refusal> {
        if !Manifest::is_name(self.name) {
            let message = format!("`{}` cannot be a component's name", self.name);
            let problem = Diagnostic::new(message).with_help(Manifest::NAME_RULE);
            return Err(Refusal::new(Reason::RenderFailed, problem));
        }
        let set = SetName::Definitions(self.name.into());
        Ok(self.finish(self.read_definitions()?, &set, None, &Secrets::default())?.common)
    }

    fn read_definitions(&self) -> Result<Vec<Value>, Refusal> {
        let refuse = |problem| Refusal::new(Reason::InvalidObject, problem);
        let mut definitions = Vec::new();
        for (path, bytes) in self.loaded.module().files() {
            let is_manifest = [".yaml", ".yml", ".json"].iter().any(|end| path.ends_with(end));
            if !path.starts_with(DEFINITIONS) || !is_manifest {
                continue;
            }
            let read = plimsoll_yaml::read_all(bytes);
            for document in read.map_err(|error| refuse(error.diagnostic(path)))? {
                let key = Key::of(&document.value);
                if !key.is_definition() || key.name.is_empty() {
                    let message =
                        format!("`{DEFINITIONS}` holds only named CustomResourceDefinitions");
                    let position = Position::new(path, document.line, 0);
                    return Err(refuse(Diagnostic::new(message).at(position)));
                }
                definitions.push(document.value);
            }
        }
        Ok(definitions)
    }

    /// Renders once: for `site`, or without one for a singleton.
    pub(crate) fn plan(&self, site: Option<&Site>, values: &Settings) -> Result<Plan, Refusal> {
        site.map_or(Ok(()), Site::check_readable)?;
        let Place { namespace, cluster } = self.place;
        let facts = Witness::new(self.facts);
        let answer =
            self.loaded.render(namespace, cluster, site.map(Site::view), values, &facts)?;
        if answer.objects.is_empty() {
            // Far more often a slip in a template than a wish to delete everything.
            let problem = Diagnostic::new("the module rendered no object")
                .with_help("to remove a component, disable it");
            return Err(Refusal::new(Reason::EmptyRender, problem));
        }
        let secrets =
            Secrets::of(self.loaded, site, values, &facts.into_replies(), &answer.objects);
        let plan = self.finish(answer.objects, &SetName::Common(self.name.into()), site, &secrets);
        let mut plan = plan.map_err(|refusal| secrets.redact(refusal))?;
        plan.warnings.extend(answer.warnings);
        Ok(plan)
    }

    fn finish(
        &self,
        objects: Vec<Value>,
        common: &SetName,
        site: Option<&Site>,
        secrets: &Secrets,
    ) -> Result<Plan, Refusal> {
        let mut problems = Vec::new();
        if objects.len() > MAX_OBJECTS {
            problems.push(Diagnostic::new(format!("there are more than {MAX_OBJECTS} objects")));
        }
        let scopes = self.scopes(&objects);
        let (mut read, mut keys) = (Vec::new(), BTreeSet::new());
        for mut object in objects {
            let tidied = normalize::tidy(&mut object, &self.place.namespace, &scopes);
            let key = Key::of(&object);
            match tidied.and_then(|()| Options::read(&key, &object)) {
                Ok(_) if !keys.insert(key.clone()) => {
                    problems.push(Diagnostic::new(format!("{key} is there twice")));
                }
                Ok(options) => read.push((key, options, object)),
                Err(problem) => problems.push(about(&key, problem)),
            }
        }
        Refusal::unless_empty(Reason::InvalidObject, problems)?;
        read.sort_by_key(|(key, ..)| key.stage());

        let (mut plan, mut problems) = (Plan::default(), Vec::new());
        for (key, mut options, mut object) in read {
            let owner = site.filter(|_| !options.shared);
            let peers = if owner.is_some() { &plan.own } else { &plan.common };
            if let Err(problem) = options.resolve(&key, peers, &plan.common) {
                problems.push(about(&key, problem));
            }
            let set = owner.map(|site| SetName::Site(self.name.into(), site.name().into()));
            set.as_ref().unwrap_or(common).label(&mut object);
            if let Some(site) = owner {
                if let Some(reference) = site.reference().filter(|_| is_prunable(&object)) {
                    let others = items(&object["metadata"]["ownerReferences"]).iter().cloned();
                    object["metadata"]["ownerReferences"] = others.chain([reference]).collect();
                }
                plan.warnings.extend(unselective(&key, &object, site));
            }
            let (api_version, json) =
                (text(&object["apiVersion"]).into(), object.to_string().into());
            let desired =
                Arc::new(Desired { key, api_version, options, json, secrets: secrets.clone() });
            if owner.is_some() { &mut plan.own } else { &mut plan.common }.push(desired);
        }
        Refusal::unless_empty(Reason::InvalidObject, problems)?;
        let lacking = plan.common.iter().chain(&plan.own).filter_map(|it| self.lacks_grant(it));
        Refusal::unless_empty(Reason::NotGranted, lacking.collect())?;
        Ok(plan)
    }

    /// Whether the kinds that the module itself defines are namespaced.
    fn scopes(&self, objects: &[Value]) -> normalize::Scopes {
        let is_custom = |object: &Value| Key::of(object).is_custom();
        let files = objects.iter().any(is_custom).then(|| self.read_definitions().ok()).flatten();
        let all = objects.iter().chain(files.iter().flatten());
        let scope = |spec: &Value| {
            let kind = (text(&spec["group"]).into(), text(&spec["names"]["kind"]).into());
            (kind, spec["scope"] == "Namespaced")
        };
        all.filter(|it| Key::of(it).is_definition()).map(|it| scope(&it["spec"])).collect()
    }

    fn lacks_grant(&self, Desired { key, options, .. }: &Desired) -> Option<Diagnostic> {
        let home = &self.place.namespace;
        let lacking = |it: &Grants| it.lacks_apply(&key.group, &key.kind, key.namespace(), home);
        if let Some(grant) = self.loaded.grants().find_map(lacking) {
            let help = format!("add `{grant}` to the Module's `spec.grants.apply`");
            return Some(Diagnostic::new(format!("{key} is not granted")).with_help(help));
        }
        let (Key { kind, namespace, .. }, _) = options.ca_from.clone()?;
        let want = Want::Objects { api_version: "v1".into(), kind, namespace: Some(namespace) };
        self.loaded.grants().find_map(|it| it.lacks(&want)).map(|problem| about(key, problem))
    }
}

fn about(key: &Key, problem: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("{key}: {}", problem.message), ..problem }
}

/// Two Sites' workloads with one selector would take each other's Pods.
fn unselective(key: &Key, object: &Value, site: &Site) -> Option<Diagnostic> {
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

/// The shared objects of all Sites that enable a component.
#[derive(Default)]
pub(crate) struct Shared {
    objects: Option<Objects>,
    first: BTreeMap<Key, (Arc<Desired>, String)>,
}

impl Shared {
    /// Adds a Site's shared objects, unless an earlier Site renders one differently.
    pub(crate) fn add(&mut self, site: &Site, plan: &Plan) -> Result<(), Refusal> {
        for desired in &plan.common {
            let first = self.first.get(&desired.key);
            if let Some((_, other)) = first.filter(|(first, _)| first.json != desired.json) {
                let message = format!(
                    "Sites `{other}` and `{}` render the shared {} differently",
                    site.name(),
                    desired.key
                );
                return Err(Refusal::new(Reason::Conflict, Diagnostic::new(message)));
            }
        }
        let objects = self.objects.get_or_insert_default();
        for desired in &plan.common {
            if !self.first.contains_key(&desired.key) {
                self.first.insert(desired.key.clone(), (desired.clone(), site.name().into()));
                objects.push(desired.clone());
            }
        }
        Ok(())
    }

    /// `None` if no Site was added.
    pub(crate) fn finish(mut self) -> Option<Objects> {
        self.objects.as_mut()?.sort_by_key(|desired| desired.key.stage());
        self.objects
    }
}
