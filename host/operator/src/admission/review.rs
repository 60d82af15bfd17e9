//! Reading an AdmissionReview.

use std::{ops::Range, time::Duration};

use axum::{
    body::{Body, HttpBody},
    http::StatusCode,
};
use futures::StreamExt;
use plimsoll_contract::admission::RequestInfo;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::Semaphore;

use crate::shared::overload;

/// An object and its old version at the API server's 3 MiB each, with room for
/// what JSON adds to a request that came as protobuf.
const MAX_BYTES: usize = 16 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// Limits the total size of the bodies that are still arriving.
static INCOMING_BYTES: Semaphore = Semaphore::const_new(256 << 20);

const INCOMPLETE: &str = "the review's `request` needs a `uid`, an `operation` and a `resource`";

/// A response to something that is not a review, and so has no uid to answer.
pub(super) type Rejection = (StatusCode, String);

/// An AdmissionReview, whose objects are left as text.
#[derive(Debug)]
pub(super) struct Review {
    body: String,
    request: Range<usize>,
    pub(super) info: RequestInfo,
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

    pub(super) fn uid(&self) -> &str {
        self.info.uid.as_deref().unwrap_or_default()
    }

    /// The AdmissionRequest exactly as it arrived.
    pub(super) fn request(&self) -> &str {
        &self.body[self.request.clone()]
    }

    /// Scans the body once. A derived parser would scan the request twice: once to find its text,
    /// and once to read its fields.
    fn parse(bytes: Vec<u8>) -> Result<Self, String> {
        let body =
            String::from_utf8(bytes).map_err(|error| not_json(error.utf8_error().valid_up_to()))?;
        // A review that was saved on Windows and is sent with curl starts with a byte order mark.
        let mut cursor =
            Cursor { text: &body, at: if body.starts_with('\u{feff}') { 3 } else { 0 } };
        let (mut version, mut request) = (None, None);
        let mut has_more = cursor.take(&["{"]).map(|_| true)?;
        while has_more {
            let key: String = cursor.value()?;
            cursor.take(&[":"])?;
            match key.as_str() {
                "apiVersion" => version = cursor.value::<Option<String>>()?,
                "request" => {
                    let start = cursor.at;
                    let info = cursor.value::<Option<RequestInfo>>().or_else(|_| {
                        cursor.value::<IgnoredAny>().and(Err(INCOMPLETE.to_owned()))
                    })?;
                    request = info.map(|info| (start..cursor.at, info));
                }
                _ => drop(cursor.value::<IgnoredAny>()?),
            }
            has_more = cursor.take(&[",", "}"])? == ",";
        }
        if cursor.at < body.len() {
            return Err(not_json(cursor.at));
        }
        if version.as_deref() != Some("admission.k8s.io/v1") {
            return Err("the review's `apiVersion` is not `admission.k8s.io/v1`".into());
        }
        let (request, info) = request.ok_or("the review has no `request`")?;
        if info.uid.is_none() {
            return Err(INCOMPLETE.into());
        }
        Ok(Self { body, request, info })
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

/// A position between the members of the review's top-level map.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl Cursor<'_> {
    /// Moves past one of `tokens`, and the white space around it.
    fn take(&mut self, tokens: &[&'static str]) -> Result<&'static str, String> {
        const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];
        let rest = self.text[self.at..].trim_start_matches(SPACE);
        let token = tokens
            .iter()
            .find(|token| rest.starts_with(**token))
            .ok_or_else(|| not_json(self.at))?;
        self.at = self.text.len() - rest[token.len()..].trim_start_matches(SPACE).len();
        Ok(token)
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
    let mut share = INCOMING_BYTES.try_acquire_many(0).map_err(|_| overloaded())?;
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|_| (StatusCode::BAD_REQUEST, "the request was cut short\n".into()))?;
        let size =
            u32::try_from(chunk.len()).ok().filter(|_| bytes.len() + chunk.len() <= MAX_BYTES);
        share.merge(
            INCOMING_BYTES
                .try_acquire_many(size.ok_or_else(too_large)?)
                .map_err(|_| overloaded())?,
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
