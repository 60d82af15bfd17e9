//! Access reviews: asks the API server whether a user may make a request.

use std::sync::Arc;

use k8s_openapi::api::authorization::v1::{
    FieldSelectorAttributes, LabelSelectorAttributes, NonResourceAttributes, ResourceAttributes,
    SelfSubjectAccessReview, SelfSubjectAccessReviewSpec, SubjectAccessReview,
    SubjectAccessReviewSpec, SubjectAccessReviewStatus,
};
use kube::{Api, Client};
use plimsoll_contract::facts::{self, Access, AccessReview, RawSelector};
use serde_json::json;

use crate::api::{self, ApiError, Cause};

/// The reply to [`facts::Query::AccessReview`].
pub(super) async fn review(client: &Client, spec: &AccessReview) -> Result<Arc<str>, ApiError> {
    let AccessReview { user, uid, groups, extra, resource_attributes, non_resource_attributes } =
        spec.clone();
    let spec = SubjectAccessReviewSpec {
        user: Some(user),
        uid: Some(uid),
        groups: Some(groups),
        extra: Some(extra),
        resource_attributes: resource_attributes.map(attributes),
        non_resource_attributes: non_resource_attributes
            .map(|it| NonResourceAttributes { verb: Some(it.verb), path: Some(it.path) }),
    };
    let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
    let reviewed = api::call(Api::all(client.clone()).create(&api::post_params(), &review)).await?;
    Ok(json!(Access { allowed: is_allowed(reviewed.status)? }).to_string().into())
}

/// Whether the client's own user may make `request`, like `kubectl auth can-i`.
pub async fn can_i(client: &Client, request: facts::ResourceAttributes) -> Result<bool, ApiError> {
    let spec = SelfSubjectAccessReviewSpec {
        resource_attributes: Some(attributes(request)),
        non_resource_attributes: None,
    };
    let review = SelfSubjectAccessReview { spec, ..SelfSubjectAccessReview::default() };
    let reviewed = api::call(Api::all(client.clone()).create(&api::post_params(), &review)).await?;
    is_allowed(reviewed.status)
}

fn attributes(request: facts::ResourceAttributes) -> ResourceAttributes {
    // An empty selector narrows nothing, and the API server refuses it.
    let raw = |given: Option<RawSelector>| Some(given?.raw_selector).filter(|raw| !raw.is_empty());
    ResourceAttributes {
        verb: Some(request.verb),
        group: Some(request.group),
        version: Some(request.version),
        resource: Some(request.resource),
        subresource: Some(request.subresource),
        namespace: Some(request.namespace),
        name: Some(request.name),
        field_selector: raw(request.field_selector)
            .map(|raw| FieldSelectorAttributes { raw_selector: Some(raw), requirements: None }),
        label_selector: raw(request.label_selector)
            .map(|raw| LabelSelectorAttributes { raw_selector: Some(raw), requirements: None }),
    }
}

/// A refusal that comes with an authorizer's error is unknown, not a denial.
fn is_allowed(status: Option<SubjectAccessReviewStatus>) -> Result<bool, ApiError> {
    let status = status.unwrap_or_default();
    // A selector that does not parse is ignored, as in the API server's own policies. Kubernetes
    // reports that only as text.
    let is_ignorable =
        |part: &str| part.is_empty() || part.ends_with("Selector ignored due to parse error");
    match status.evaluation_error.filter(|error| !error.split("; ").all(is_ignorable)) {
        Some(error) if !status.allowed => Err(ApiError {
            cause: Some(Cause::AuthorizerFailed),
            ..ApiError::new(format!("an authorizer failed: {error}"))
        }),
        _ => Ok(status.allowed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_that_comes_with_an_error_is_unknown() {
        let status = |allowed, error: &str| {
            let evaluation_error = Some(error.into());
            is_allowed(Some(SubjectAccessReviewStatus {
                allowed,
                evaluation_error,
                ..Default::default()
            }))
        };
        assert_eq!(status(false, ""), Ok(false));
        assert_eq!(status(true, "webhook is down"), Ok(true));
        let ignored = "spec.resourceAttributes.labelSelector ignored due to parse error";
        assert_eq!(status(false, ignored), Ok(false));
        assert!(status(false, &format!("webhook is down; {ignored}")).is_err());
        let unknown = status(false, "webhook is down").unwrap_err();
        assert_eq!(unknown.message, "an authorizer failed: webhook is down");
    }
}
