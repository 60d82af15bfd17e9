//! Applies mutations to the request's object, one after another.

pub(crate) mod convert;
mod json_patch;

use std::collections::BTreeSet;

use plimsoll_cel::Value;
use plimsoll_defaults::{Builtin, Malformed, Schema, tree::items};
use plimsoll_sdk::{Missing, contract::facts::Query};
use serde_json::Value as Json;

use crate::{
    policy::{PatchType, Policy},
    request::{Request, api_version, text_of},
};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Why a mutation changed nothing.
pub(crate) enum Failure {
    /// An error to which the failure policy applies.
    Error(String),
    /// The API server refuses the request whatever the failure policy is.
    Fatal(String),
    Missing,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Error(message)
    }
}

impl From<json_patch::Error> for Failure {
    fn from(error: json_patch::Error) -> Self {
        match error {
            json_patch::Error::Refused(message) => Self::Error(message),
            json_patch::Error::Aborted(message) => Self::Fatal(message),
        }
    }
}

impl From<Missing> for Failure {
    fn from(Missing: Missing) -> Self {
        Self::Missing
    }
}

#[derive(Clone)]
pub(crate) struct MutatedObject<'a> {
    /// What expressions see as `object`.
    pub(crate) value: Value<'a>,
    /// The object as JSON, once a mutation has changed it.
    changed: Option<Json>,
}

impl<'a> MutatedObject<'a> {
    pub(crate) fn new(request: &Request<'a>) -> Self {
        Self { value: request.object, changed: None }
    }

    /// Applies the result of a mutation's expression, and returns whether the object changed.
    pub(crate) fn apply(
        &mut self,
        request: &Request<'a>,
        policy: &Policy,
        patch_type: PatchType,
        patch: Value<'a>,
    ) -> Result<bool, Failure> {
        let (api_version, kind) = type_of(request);
        let definition;
        let schema = match Builtin::find(&api_version, &kind) {
            Some(builtin) => Schema::Builtin(builtin),
            None => {
                let found = request.fact(&Query::Schema { api_version, kind })?;
                definition = found.map(|it| convert::to_json(request.arena, it)).transpose()?;
                definition.as_ref().map_or(Schema::Unknown, Schema::Custom)
            }
        };
        let before = self.json(request)?;
        let mut after = before.clone();
        match patch_type {
            PatchType::JsonPatch => {
                if !json_patch::apply(&mut after, convert::operations(request.arena, patch)?)? {
                    return Ok(false);
                }
            }
            PatchType::ApplyConfiguration => {
                let configuration = convert::configuration(request.arena, patch)?;
                // An earlier JSON Patch can leave an unknown field: custom resources are pruned
                // last.
                if let (Schema::Custom(_), Some(_), true) =
                    (schema, &self.changed, policy.is_native())
                    && let Some(path) =
                        schema.apply(&mut before.clone()).unwrap_or_default().first()
                {
                    return Err(format!(
                        "error applying patch: the object has the unknown field `{path}`"
                    )
                    .into());
                }
                let merged = match policy.kyverno().is_some_and(|it| it.server_side_apply) {
                    true => schema.merge_replacing(&mut after, configuration),
                    false => schema.merge(&mut after, configuration),
                };
                merged.map_err(|it| format!("error applying patch: {it}"))?;
            }
        }
        if after == before {
            return Ok(false);
        }
        let after = match patch_type {
            _ if policy.is_native() => apply_defaults(schema, &before, after),
            // Kyverno is a webhook, so the API server fills in defaults only after all its mutations.
            PatchType::JsonPatch => Ok(after),
            PatchType::ApplyConfiguration => {
                apply_defaults(schema, &before, after.clone()).and(Ok(after))
            }
        };
        let after = after.map_err(|problem| match patch_type {
            PatchType::JsonPatch => {
                Failure::Fatal(format!("the patched object is invalid: {problem}"))
            }
            PatchType::ApplyConfiguration => {
                Failure::Error(format!("error applying patch: {problem}"))
            }
        })?;
        self.value = convert::from_json_sharing(request.arena, Some(self.value), &before, &after)
            .map_err(|error| error.to_string())?;
        Ok(*self.changed.insert(after) != before)
    }

    /// Whether this is a new Pod in which the ServiceAccount plugin has yet to mount the token.
    pub(crate) fn needs_token_mount(&self, request: &Request<'a>) -> bool {
        let Some(spec) =
            self.changed.as_ref().filter(|it| it["kind"] == "Pod").map(|it| &it["spec"])
        else {
            return false;
        };
        let is_token = |volume: &Json| {
            volume["name"].as_str().is_some_and(|it| it.starts_with("kube-api-access-"))
        };
        let lacks_mount = |container: &Json| {
            items(&container["volumeMounts"]).iter().all(|it| it["mountPath"] != TOKEN_PATH)
        };
        request.target.operation == "CREATE"
            && spec["automountServiceAccountToken"] != false
            && items(&spec["volumes"]).iter().any(is_token)
            && items(&spec["containers"])
                .iter()
                .chain(items(&spec["initContainers"]))
                .any(lacks_mount)
    }

    fn json(&self, request: &Request<'a>) -> Result<Json, String> {
        self.changed.clone().map_or_else(|| convert::to_json(request.arena, self.value), Ok)
    }

    /// The JSON Patch that leads from `earlier` to this.
    pub(crate) fn patch_since(&self, earlier: &Self, request: &Request<'a>) -> Vec<Json> {
        let Some((after, Ok(before))) = self.changed.as_ref().map(|it| (it, earlier.json(request)))
        else {
            return Vec::new();
        };
        ::json_patch::diff(&before, after).iter().map(|step| serde_json::json!(step)).collect()
    }
}

fn type_of(request: &Request<'_>) -> (String, String) {
    let kind = request.value.field("kind").unwrap_or(Value::Null);
    (api_version(text_of(kind, "group"), text_of(kind, "version")), text_of(kind, "kind").into())
}

/// Decodes and defaults a mutated object, as the API server does before the next mutation.
///
/// If decoding would also change `before`, the object is from another version of Kubernetes or was
/// never defaulted. It is then only checked, so that the patch holds only the mutation.
fn apply_defaults(schema: Schema<'_>, before: &Json, after: Json) -> Result<Json, String> {
    let decode = |object: &Json| {
        let mut decoded = object.clone();
        let unknown = schema.reapply(&mut decoded)?;
        Ok::<_, Malformed>((decoded, unknown))
    };
    let Ok((decoded_before, unknown_before)) = decode(before) else { return Ok(after) };
    let (decoded, unknown) = decode(&after).map_err(|problem| problem.message)?;
    // Ignore list indexes, since a mutation may move an item within its list.
    let without_indexes = |path: &String| path.replace(|c: char| c.is_ascii_digit(), "");
    let known: BTreeSet<_> = unknown_before.iter().map(without_indexes).collect();
    match unknown.iter().find(|path| !known.contains(&without_indexes(path))) {
        Some(path) if matches!(schema, Schema::Builtin(_)) => {
            Err(format!("unknown field `{path}`"))
        }
        _ if decoded_before == *before => Ok(decoded),
        _ => Ok(after),
    }
}
