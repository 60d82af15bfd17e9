//! Reads and writes objects of any kind as JSON. Errors never quote a Secret's data.

use std::sync::Mutex;

use kube::{
    Client,
    api::{
        ApiResource, DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams,
        Preconditions,
    },
    core::Request,
};
use plimsoll_engine::{
    json::{items, items_mut, remove, text},
    site::ObjectKey,
};
use plimsoll_runtime::redact::Redactor;
use serde_json::{Value, json};

use crate::{
    api::{self, ApiError, Cause, RawObject, locked},
    discovery::{Discovery, Served},
};

/// Objects in one page of a list.
const PAGE: u32 = 250;

/// Whether a request takes effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Run {
    /// The API server validates and admits the request, but stores nothing.
    Dry,
    /// The API server stores the result.
    Real,
}

/// What a list asks for.
#[derive(Clone, Copy)]
pub enum Listing<'a> {
    /// Every object, whole.
    All,
    /// The objects that have this label.
    With(&'a str),
    /// Only each object's metadata.
    Metadata,
}

/// A cluster, as one field manager reads and writes it. Clones share their discovery cache.
#[derive(Clone)]
pub struct Remote {
    /// The connection to the cluster, and its kinds.
    pub discovery: Discovery,
    manager: &'static str,
}

impl Remote {
    /// `manager` is the writer's name in `managedFields`.
    pub fn new(client: Client, manager: &'static str) -> Self {
        Self { discovery: Discovery::new(client), manager }
    }

    /// Reads an object in `api_version`, or else in any version that is still served.
    pub async fn get_any(
        &self,
        api_version: &str,
        key: &ObjectKey,
    ) -> Result<Option<(Served, Value)>, ApiError> {
        let Some(served) = self.discovery.find_any(api_version, &key.kind).await? else {
            return Ok(None);
        };
        let live = self.at(&served, key).get().await?;
        Ok(live.map(|live| (served, live)))
    }

    /// Visits the objects of a kind, page by page. An empty `namespace` is all of them.
    pub async fn each(
        &self,
        served: &Served,
        namespace: &str,
        listing: Listing<'_>,
        visit: &mut (dyn FnMut(Value) + Send),
    ) -> Result<(), ApiError> {
        let ApiResource { group, api_version, kind, .. } = &served.resource;
        let all = ObjectKey::new(group, kind, if served.namespaced { namespace } else { "" }, "");
        let (handle, mut params) = (self.at(served, &all), ListParams::default().limit(PAGE));
        if let Listing::With(label) = listing {
            params = params.labels(label);
        }
        loop {
            let request = match listing {
                Listing::Metadata => handle.request.list_metadata(&params),
                Listing::All | Listing::With(_) => handle.request.list(&params),
            };
            let mut page = handle.send(request).await?;
            for mut object in items_mut(page.get_mut("items")).iter_mut().map(Value::take) {
                // The items of a list do not say what they are.
                object["apiVersion"] = api_version.as_str().into();
                object["kind"] = kind.as_str().into();
                remove(&mut object["metadata"], "managedFields");
                visit(object);
            }
            match text(&page["metadata"]["continue"]) {
                "" => return Ok(()),
                token => params = params.continue_token(token),
            }
        }
    }

    /// A handle for an object whose plural is known, so that discovery is not needed.
    pub fn by_plural<'a>(
        &'a self,
        api_version: &str,
        plural: &str,
        key: &'a ObjectKey,
    ) -> Handle<'a> {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let namespace =
            key.namespace().map(|name| format!("namespaces/{name}/")).unwrap_or_default();
        let request = Request::new(format!("/{root}/{api_version}/{namespace}{plural}"));
        Handle { remote: self, request, key, seen: Mutex::default() }
    }

    /// A handle for an object whose kind discovery has found.
    pub fn at<'a>(&'a self, served: &Served, key: &'a ObjectKey) -> Handle<'a> {
        self.by_plural(&served.resource.api_version, &served.resource.plural, key)
    }
}

/// Requests for one object, which need not exist.
pub struct Handle<'a> {
    /// The cluster that the object is in.
    pub remote: &'a Remote,
    request: Request,
    key: &'a ObjectKey,
    /// The latest response. An error of the next write may quote it, so it feeds the redactor.
    seen: Mutex<String>,
}

type BuiltRequest = Result<hyper::http::Request<Vec<u8>>, kube::core::request::Error>;

impl Handle<'_> {
    async fn send(&self, request: BuiltRequest) -> Result<Value, ApiError> {
        let request = request.map_err(|error| ApiError::new(error.to_string()))?;
        let sent = request.body().clone();
        // Read the body as text, because kube logs a body that it cannot parse.
        let mut error = match api::call(self.remote.discovery.client.request_text(request)).await {
            Ok(body) => {
                let answer = read(&body).ok_or_else(ApiError::unreadable);
                *locked(&self.seen) = body;
                return answer;
            }
            Err(error) => error,
        };
        if error.cause == Some(Cause::KindNotServed) {
            self.remote.discovery.forget(&self.key.kind);
            error = ApiError::new("the API server does not serve its kind");
        }
        if self.key.is_secret() && matches!(error.code, Some(400 | 422 | 500)) {
            let is_immutable = error.cause == Some(Cause::ImmutableField);
            let kind = if is_immutable { "a field is immutable" } else { "it is invalid" };
            error.message = format!("{kind} (the details are left out, since they may quote it)");
        }
        if !error.is_not_found() {
            self.redactor(&sent).redact(&mut error.message);
        }
        Err(error)
    }

    /// Validation and admission errors can quote both the request and the stored object.
    fn redactor(&self, sent: &[u8]) -> Redactor {
        let (mut redactor, seen) = (Redactor::default(), locked(&self.seen));
        for json in [sent, seen.as_bytes()] {
            let mut object = serde_json::from_slice(json).unwrap_or_default();
            redactor.mask_objects(&self.key.kind, &mut object);
        }
        redactor
    }

    /// Reads the object. `None` means that it is absent; an error means that this is unknown.
    pub async fn get(&self) -> Result<Option<Value>, ApiError> {
        match self.send(self.request.get(&self.key.name, &GetParams::default())).await {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some),
        }
    }

    /// The objects of its kind and namespace that have these labels.
    pub async fn list(&self, labels: &str) -> Result<Value, ApiError> {
        let mut list = self.send(self.request.list(&ListParams::default().labels(labels))).await?;
        Ok(list["items"].take())
    }

    /// Like [`Self::get`], for a user who may list but not get.
    pub async fn get_by_listing(&self) -> Result<Option<Value>, ApiError> {
        let params = ListParams::default().fields(&format!("metadata.name={}", self.key.name));
        let mut list = self.send(self.request.list(&params)).await?;
        Ok(items_mut(list.get_mut("items")).first_mut().map(Value::take))
    }

    /// Whether its kind and namespace have no object.
    pub async fn is_empty(&self) -> Result<bool, ApiError> {
        let page = self.send(self.request.list_metadata(&ListParams::default().limit(1))).await?;
        Ok(items(&page["items"]).is_empty() && text(&page["metadata"]["continue"]).is_empty())
    }

    fn creation(&self, object: &Value, run: Run) -> BuiltRequest {
        let field_manager = Some(self.remote.manager.into());
        self.request.create(
            &PostParams { dry_run: run == Run::Dry, field_manager },
            object.to_string().into(),
        )
    }

    /// Creates the object.
    pub async fn create(&self, object: &Value, run: Run) -> Result<Value, ApiError> {
        self.send(self.creation(object, run)).await
    }

    /// Like [`Self::create`], but an unknown field is an error instead of being dropped.
    pub async fn create_strictly(&self, object: &Value, run: Run) -> Result<Value, ApiError> {
        let strict = self.creation(object, run).and_then(|request| {
            let uri = format!("{}&fieldValidation=Strict", request.uri());
            let builder =
                hyper::http::Request::post(uri).header("content-type", "application/json");
            builder.body(request.into_body()).map_err(kube::core::request::Error::BuildRequest)
        });
        self.send(strict).await
    }

    /// Patches `live` into `after`. A real run fails if the object is no longer `live`.
    pub async fn edit(&self, live: &Value, after: &Value, run: Run) -> Result<Value, ApiError> {
        // A JSON Patch does not show which of its values are a Secret's data.
        *locked(&self.seen) = json!([live, after]).to_string();
        let (mut before, mut params) = (live.clone(), self.patch_params().validation_strict());
        params.dry_run = run == Run::Dry;
        // This makes the patch set `resourceVersion`, which turns it into a precondition.
        if run == Run::Real {
            before["metadata"]["resourceVersion"] = "".into();
        }
        let patch = Patch::<()>::Json(json_patch::diff(&before, after));
        self.send(self.request.patch(&self.key.name, &params, &patch)).await
    }

    fn patch_params(&self) -> PatchParams {
        PatchParams { field_manager: Some(self.remote.manager.into()), ..PatchParams::default() }
    }

    /// A server-side apply that takes over conflicting fields.
    pub async fn apply(&self, object: &Value, run: Run) -> Result<Value, ApiError> {
        let mut params = PatchParams::apply(self.remote.manager).force().validation_strict();
        params.dry_run = run == Run::Dry;
        self.send(self.request.patch(&self.key.name, &params, &Patch::Apply(object))).await
    }

    /// A merge patch that fails if the object is no longer `live`.
    pub async fn merge_patch(&self, live: &Value, patch: Value) -> Result<Value, ApiError> {
        self.send(self.request.patch(
            &self.key.name,
            &self.patch_params(),
            &with_precondition(live, patch),
        ))
        .await
    }

    /// A merge patch of the status that fails if the object is no longer `live`.
    pub async fn merge_patch_status(&self, live: &Value, status: Value) -> Result<Value, ApiError> {
        let patch = with_precondition(live, json!({"status": status}));
        self.send(self.request.patch_subresource(
            "status",
            &self.key.name,
            &self.patch_params(),
            &patch,
        ))
        .await
    }

    /// Deletes the object if it is still `live`. Returns `false` while it is terminating.
    pub async fn delete(&self, live: &Value, params: DeleteParams) -> Result<bool, ApiError> {
        *locked(&self.seen) = live.to_string();
        let field = |name: &str| Some(text(&live["metadata"][name]).to_owned());
        let exactly =
            Preconditions { uid: field("uid"), resource_version: field("resourceVersion") };
        match self.send(self.request.delete(&self.key.name, &params.preconditions(exactly))).await {
            Err(error) if error.is_not_found() => Ok(true),
            answer => Ok(answer?["kind"] == "Status" || self.get().await?.is_none()),
        }
    }
}

/// Parses an object or a list. A part that nests too deeply is outlined, and the rest is kept.
fn read(body: &str) -> Option<Value> {
    serde_json::from_str(body).ok().or_else(|| {
        let answer: RawObject<Value> = serde_json::from_str(body).ok()?;
        let members = answer.members();
        // A response with a name is an object, even if it has a field called `items`.
        let Some(listed) = members.get("items").filter(|_| answer.metadata.name.is_none()) else {
            return answer.detailed_outline();
        };
        let listed: Vec<RawObject<Value>> = serde_json::from_str(listed.get()).ok()?;
        let listed: Option<Vec<_>> = listed.iter().map(RawObject::detailed_outline).collect();
        let metadata: Value = serde_json::from_str(members.get("metadata")?.get()).ok()?;
        Some(json!({"metadata": metadata, "items": listed?}))
    })
}

fn with_precondition(live: &Value, mut patch: Value) -> Patch<Value> {
    patch["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
    Patch::Merge(patch)
}
