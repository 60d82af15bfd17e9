//! Reading an AdmissionReview.

use std::{ops::Range, time::Duration};

use axum::{
    body::{Body, HttpBody},
    http::StatusCode,
};
use futures::StreamExt;
use plimsoll_contract::admission::{MatchPolicy, Route, Target};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use tokio::sync::Semaphore;

use crate::shared::overload;

/// An object and its old version at the API server's 3 MiB each, with room for
/// what JSON adds to a request that came as protobuf.
const MAX_BYTES: usize = 16 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// The bytes of all bodies that are still arriving.
static ARRIVING: Semaphore = Semaphore::const_new(256 << 20);

/// A response to something that is not a review, and so has no uid to answer.
pub(super) type Rejection = (StatusCode, String);

/// A request for a verdict.
#[derive(Debug)]
pub(super) struct Review {
    body: String,
    request: Range<usize>,
    pub(super) about: About,
}

/// What the host itself reads of a request.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct About {
    pub(super) uid: String,
    pub(super) operation: String,
    pub(super) resource: Resource,
    sub_resource: Option<String>,
    request_resource: Option<Resource>,
    request_sub_resource: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) name: Option<String>,
    pub(super) user_info: Option<User>,
    pub(super) dry_run: Option<bool>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Resource {
    #[serde(default)]
    group: String,
    version: String,
    pub(super) resource: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct User {
    pub(super) username: Option<String>,
}

impl Review {
    pub(super) async fn read(body: Body) -> Result<Self, Rejection> {
        let late = |_| {
            overload::refused("slow-body");
            (StatusCode::REQUEST_TIMEOUT, "the request took more than 10 s to arrive\n".into())
        };
        let bytes = tokio::time::timeout(BODY_TIMEOUT, collect(body)).await.map_err(late)??;
        Self::parse(bytes).map_err(|problem| (StatusCode::BAD_REQUEST, format!("{problem}\n")))
    }

    /// The AdmissionRequest as it came, for the guest.
    pub(super) fn request(&self) -> &str {
        &self.body[self.request.clone()]
    }

    /// Goes over the object once, where a derived parser would twice: to find the request's text,
    /// and to read its fields.
    fn parse(bytes: Vec<u8>) -> Result<Self, String> {
        let body =
            String::from_utf8(bytes).map_err(|error| not_json(error.utf8_error().valid_up_to()))?;
        let mut cursor =
            Cursor { text: &body, at: if body.starts_with('\u{feff}') { 3 } else { 0 } };
        let (mut version, mut request) = (None, None);
        let mut goes_on = cursor.take(&["{"]).map(|_| true)?;
        while goes_on {
            let key: String = cursor.value()?;
            cursor.take(&[":"])?;
            match key.as_str() {
                "apiVersion" => version = cursor.value::<Option<String>>()?,
                "request" => {
                    let start = cursor.at;
                    let about = cursor.value::<Option<About>>().or_else(|_| {
                        cursor.value::<IgnoredAny>()?;
                        Err("the review's `request` needs a `uid`, an `operation` and a `resource`"
                            .to_owned())
                    })?;
                    request = about.map(|about| (start..cursor.at, about));
                }
                _ => drop(cursor.value::<IgnoredAny>()?),
            }
            goes_on = cursor.take(&[",", "}"])? == ",";
        }
        if cursor.at < body.len() {
            return Err(not_json(cursor.at));
        }
        if version.as_deref() != Some("admission.k8s.io/v1") {
            return Err("the review's `apiVersion` is not `admission.k8s.io/v1`".into());
        }
        let (request, about) = request.ok_or("the review has no `request`")?;
        Ok(Self { body, request, about })
    }

    /// Whether the API server would send this request down `route`.
    pub(super) fn matches(&self, route: &Route) -> bool {
        let about = &self.about;
        let matches = |resource: &Resource, subresource: &Option<String>| {
            route.matches(&Target {
                operation: &about.operation,
                group: &resource.group,
                version: &resource.version,
                resource: &resource.resource,
                subresource: subresource.as_deref().unwrap_or_default(),
                namespace: about.namespace.as_deref().unwrap_or_default(),
            })
        };
        // `resource` is what the object was converted to, for whichever webhook was called.
        let converted = || matches(&about.resource, &about.sub_resource);
        match &about.request_resource {
            Some(original) => {
                let subresource =
                    about.request_sub_resource.clone().or_else(|| about.sub_resource.clone());
                matches(original, &subresource)
                    || (route.match_policy == MatchPolicy::Equivalent && converted())
            }
            None => converted(),
        }
    }
}

impl AsRef<str> for Review {
    fn as_ref(&self) -> &str {
        self.request()
    }
}

fn not_json(at: usize) -> String {
    format!("the body is not an AdmissionReview in JSON, from byte {at}")
}

/// A place between the members of the review's own map.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl Cursor<'_> {
    /// Moves past one of `marks`, and the white space around it.
    fn take(&mut self, marks: &[&'static str]) -> Result<&'static str, String> {
        const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];
        let rest = self.text[self.at..].trim_start_matches(SPACE);
        let mark =
            marks.iter().find(|mark| rest.starts_with(**mark)).ok_or_else(|| not_json(self.at))?;
        self.at = self.text.len() - rest[mark.len()..].trim_start_matches(SPACE).len();
        Ok(mark)
    }

    fn value<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let value = values.next().and_then(Result::ok).ok_or_else(|| not_json(self.at))?;
        self.at += values.byte_offset();
        Ok(value)
    }
}

async fn collect(body: Body) -> Result<Vec<u8>, Rejection> {
    let too_large =
        || (StatusCode::PAYLOAD_TOO_LARGE, "the request is larger than 16 MiB\n".into());
    let overloaded = || {
        overload::refused("bodies");
        (StatusCode::SERVICE_UNAVAILABLE, "too many requests are arriving at once\n".into())
    };
    if body.size_hint().lower() > MAX_BYTES as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    let mut share = ARRIVING.try_acquire_many(0).map_err(|_| overloaded())?;
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|_| (StatusCode::BAD_REQUEST, "the request was cut short\n".into()))?;
        let size =
            u32::try_from(chunk.len()).ok().filter(|_| bytes.len() + chunk.len() <= MAX_BYTES);
        share.merge(
            ARRIVING.try_acquire_many(size.ok_or_else(too_large)?).map_err(|_| overloaded())?,
        );
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A body that does not announce its length.
    fn chunked(size: usize) -> Body {
        let chunks = [vec![b' '; size - 1], vec![b' ']].map(Ok::<_, std::io::Error>);
        Body::from_stream(futures::stream::iter(chunks))
    }

    #[test]
    fn takes_a_review_in_any_layout_and_nothing_that_is_not_json() {
        let request = r#"{"object": {"a": "}"}, "uid": "é", "operation": "CREATE", "resource": {"version": "v1", "resource": "pods"}}"#;
        let body = format!(
            " {{\"kind\" :[1], \"request\":\n{request} ,\"apiVersion\":\"admission.k8s.io/v1\"}}\r\n"
        );
        assert_eq!(Review::parse(body.clone().into()).unwrap().request(), request);
        for at in 0..body.len() {
            for other in [&b""[..], b",", b"}", b"\"", b"1"] {
                let mut damaged = body.clone().into_bytes();
                damaged.splice(at..=at, other.iter().copied());
                let whole = serde_json::from_slice::<serde_json::Value>(&damaged);
                if let Ok(review) = Review::parse(damaged) {
                    assert_eq!(
                        whole.unwrap()["request"],
                        review.request().parse::<serde_json::Value>().unwrap()
                    );
                }
            }
        }
    }

    #[tokio::test]
    async fn reads_a_body_up_to_the_limit() {
        assert_eq!(collect(chunked(MAX_BYTES)).await.unwrap().len(), MAX_BYTES);
        for body in [chunked(MAX_BYTES + 1), vec![b' '; MAX_BYTES + 1].into()] {
            assert_eq!(collect(body).await.unwrap_err().0, StatusCode::PAYLOAD_TOO_LARGE);
        }
    }
}
