//! Simulates what the API server does to an object before and between the webhooks.
//!
//! ```text
//! decode, default ──▶ admission plugins ──▶ (mutation) ──▶ prepare for storage ──▶ (validation)
//! ```

mod applied;
mod classes;
mod custom;
mod lookup;
mod plugins;
mod pod;
mod prepare;
mod validator;

use std::sync::Arc;

use plimsoll_contract::admission::EnforcementPoint;
use plimsoll_defaults::{Builtin, Schema, UnknownField};
use plimsoll_runtime::Facts;
use plimsoll_validation::{CustomKind, Definition, FieldError, KubernetesVersion};
use serde_json::Value;

pub use self::lookup::Rejection;
use self::{
    classes::Classes,
    custom::LiveDefinitions,
    lookup::{Lookup, name_of},
    prepare::is_stored,
    validator::{Validation, Validator},
};
use crate::{Change, Cluster, Object, Request, request::RequestAttributes};

/// An offline API server for a [`Cluster`], which turns manifests into admission requests.
pub struct Server<'a> {
    lookup: Lookup<'a>,
    classes: Classes,
    defaults: bool,
    live_definitions: LiveDefinitions,
    /// Set if objects are validated.
    validator: Option<Validator>,
}

/// A request in the mutation phase. Apply patches to it, then [`Self::finish`] it for validation.
pub struct Admission<'a> {
    server: &'a Server<'a>,
    head: RequestAttributes,
    object: Value,
    old: Value,
    /// The CRD, for a kind that is not built in.
    definition: Option<Arc<Definition>>,
    /// Whether defaults and plugins apply: not to an AdmissionReview, nor if defaults are off.
    is_processed: bool,
    warnings: Vec<String>,
    validation: Option<Validation<'a>>,
}

impl<'a> Server<'a> {
    /// A server that applies defaults, and looks objects up only in `cluster`.
    pub fn new(cluster: &'a Cluster) -> Self {
        let lookup = Lookup { cluster, live: None, assumptions: Default::default() };
        let (classes, live_definitions) = Default::default();
        Self { lookup, classes, defaults: true, live_definitions, validator: None }
    }

    /// Sets whether to apply defaults and admission plugins. If not, only the namespace is set.
    pub fn defaults(self, defaults: bool) -> Self {
        Self { defaults, ..self }
    }

    /// Also validates the objects that get defaults, as `version` does: see [`Request::errors`].
    pub fn validating(self, version: KubernetesVersion) -> Self {
        Self { validator: Some(Validator::new(version)), ..self }
    }

    /// Looks up in `live` whatever the manifests lack. An object that is in neither does not exist.
    pub fn live(self, live: &'a (dyn Facts + Sync)) -> Self {
        Self { lookup: Lookup { live: Some(live), ..self.lookup }, ..self }
    }

    /// What the server has assumed so far, such as that a ServiceAccount exists.
    pub fn assumptions(&self) -> Vec<String> {
        let unvalidated = self.validator.iter().flat_map(Validator::notes);
        self.lookup.assumptions().iter().cloned().chain(unvalidated).collect()
    }

    /// Adds to [`Self::assumptions`].
    pub fn assume(&self, assumption: String) {
        self.lookup.assume(assumption);
    }

    /// Starts the request for `change` to `object`. An AdmissionReview gives its own request.
    pub fn receive(&self, object: &Object, change: Change<'_>) -> Result<Admission<'_>, Rejection> {
        let mut admission = self.take_as_written(object, change)?;
        if self.defaults && !object.is("admission.k8s.io", "AdmissionReview") {
            admission.process(object)?;
        }
        Ok(admission)
    }

    /// [`Self::receive`] without defaults or admission plugins.
    pub fn take_as_written(
        &self,
        object: &Object,
        change: Change<'_>,
    ) -> Result<Admission<'_>, Rejection> {
        let (head, object, old) = if object.is("admission.k8s.io", "AdmissionReview") {
            RequestAttributes::from_review(object.value())?
        } else {
            let mut head = RequestAttributes::new(object, change, self.lookup.served(object)?)?;
            let is_unplaced =
                !self.defaults && object.namespace.is_none() && head.target().is_namespaced();
            let placed = |object: &Object| object.value_in(head.namespace());
            let old = || placed(change.old.unwrap_or(object));
            let (mut object, mut old) = match change.operation {
                "DELETE" => (Value::Null, old()),
                "UPDATE" => (placed(object), old()),
                _ => (placed(object), Value::Null),
            };
            head.convert_for_subresource([&mut object, &mut old]);
            if is_unplaced {
                head.mark_namespace_omitted();
            }
            (head, object, old)
        };
        let (definition, warnings, validation) = Default::default();
        Ok(Admission {
            server: self,
            head,
            object,
            old,
            definition,
            is_processed: false,
            warnings,
            validation,
        })
    }
}

impl Admission<'_> {
    fn process(&mut self, manifest: &Object) -> Result<(), Rejection> {
        self.is_processed = true;
        let Server { lookup, classes, live_definitions, validator, .. } = self.server;
        let (api_version, kind) = self.head.object_type();
        if Builtin::find(&api_version, &kind).is_none() && !self.head.has_other_object_kind() {
            self.definition = live_definitions.find(lookup, manifest)?;
        }
        // Each subresource has rules of its own, which are not known here.
        let target = self.head.target();
        if target.subresource.is_empty() && target.operation != "CONNECT" {
            let (definition, warnings) = (self.definition.as_deref(), &mut self.warnings);
            let validator = validator.as_ref();
            self.validation = validator.map(|it| {
                it.start(lookup, &self.head, definition, [&self.object, &self.old], warnings)
            });
        }
        let mut old = self.old.take();
        if !old.is_null() {
            self.decode(&mut old).map_err(|problem| format!("in the old object, {problem}"))?;
            if !is_stored(&old) {
                plugins::admit(lookup, classes, &self.head, &mut old, &Value::Null)?;
                prepare::create(&self.head, self.schema(), &mut old);
            }
        }
        let mut object = self.object.take();
        if !object.is_null() {
            let help = "; `--no-defaults` judges a manifest as it is written";
            let unknown = self.decode(&mut object).map_err(|problem| problem + help)?;
            match &mut self.validation {
                Some(validation) => validation.add_unknown(unknown, &mut self.warnings),
                None => self
                    .warnings
                    .extend(unknown.into_iter().map(|it| FieldError::from(it).to_string())),
            }
            if self.head.is_creation() {
                prepare::clear_server_fields(&mut object);
            }
        }
        (self.object, self.old) = (object, old);
        self.run_plugins()
    }

    /// Also runs on an update from a manifest: `kubectl apply` keeps what the plugins once added.
    fn run_plugins(&mut self) -> Result<(), Rejection> {
        let Server { lookup, classes, .. } = self.server;
        match self.is_processed && !self.object.is_null() && !is_stored(&self.object) {
            true => plugins::admit(lookup, classes, &self.head, &mut self.object, &self.old),
            false => Ok(()),
        }
    }

    fn schema(&self) -> Schema<'_> {
        let (api_version, kind) = self.head.object_type();
        crate::cluster::schema_of(&api_version, &kind, self.custom_kind().map(|it| &it.schema))
    }

    fn custom_kind(&self) -> Option<&CustomKind> {
        let versions = &self.definition.as_ref()?.versions;
        let api_version = self.head.object_type().0;
        versions.iter().find(|version| version.api_version == api_version)
    }

    fn decode(&self, object: &mut Value) -> Result<Vec<UnknownField>, String> {
        self.schema().decode(object).map_err(|problem| problem.message)
    }

    /// The request's attributes.
    pub fn head(&self) -> &RequestAttributes {
        &self.head
    }

    /// Makes the request say where its verdict is used.
    pub fn set_enforcement_point(&mut self, point: EnforcementPoint) {
        self.head.set_enforcement_point(point);
    }

    /// The request as a mutating webhook would get it now.
    pub fn request(&self) -> Request {
        Request::new(self.head.clone(), &self.object, &self.old)
    }

    /// The object, with the patches so far.
    pub fn object(&self) -> &Value {
        &self.object
    }

    /// The warnings that the API server would return.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Applies a webhook's JSON Patch, and returns whether it changed the object.
    pub fn patch(&mut self, patch: &[Value]) -> Result<bool, String> {
        let patch: json_patch::Patch =
            serde_json::from_value(patch.into()).map_err(|_| "it is not a JSON Patch")?;
        let mut object = self.object.clone();
        json_patch::patch(&mut object, &patch).map_err(|error| {
            format!("operation {} does not apply: {}", error.operation, error.kind)
        })?;
        if self.is_processed {
            self.schema().reapply(&mut object).map_err(|problem| problem.message)?;
        }
        Ok(std::mem::replace(&mut self.object, object) != self.object)
    }

    /// Reruns the admission plugins after a mutation, and returns whether they changed the object.
    pub fn reinvoke(&mut self) -> Result<bool, Rejection> {
        let before = self.object.clone();
        self.run_plugins()?;
        Ok(before != self.object)
    }

    /// Ends the mutation phase, and returns the request that validation sees.
    pub fn finish(mut self) -> Request {
        if self.is_processed && !self.object.is_null() {
            let mut object = self.object.take();
            match self.old.is_null() {
                true => prepare::create(&self.head, self.schema(), &mut object),
                false => prepare::update(&self.head, self.schema(), &mut object, &self.old),
            }
            self.head.rename(name_of(&object));
            self.object = object;
        }
        let mut warnings = Vec::new();
        let errors = self.validation.take().map(|validation| {
            let objects = [&self.object, &self.old];
            validation.finish(&self.head, self.custom_kind(), objects, &mut warnings)
        });
        let is_custom = self.is_processed && self.definition.is_some() && !self.object.is_null();
        let mut pruned = is_custom.then(|| self.object.clone());
        pruned.take_if(|object| self.decode(object).is_err());
        let (errors, request) =
            (errors.unwrap_or_default(), Request::new(self.head, &self.object, &self.old));
        Request { pruned, errors, warnings, ..request }
    }
}
