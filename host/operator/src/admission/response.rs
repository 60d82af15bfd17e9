//! The response to an AdmissionReview.

use std::collections::BTreeMap;

use axum::{
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_contract::admission::{Action, Answer, FailurePolicy, Violation};
use plimsoll_runtime::Digest;
use serde_json::{Value, json};

/// The API server puts the webhook's name and a slash before an annotation's key,
/// and drops the annotation unless the rest is a valid name of this length.
const MAX_KEY: usize = 63;

/// The combined answers and faults of one or more calls.
#[derive(Debug, Default)]
pub(super) struct AdmissionResponse {
    denials: Vec<String>,
    /// The first denial's reason and code.
    status: Option<(&'static str, u16)>,
    warnings: Vec<String>,
    annotations: BTreeMap<String, String>,
    audited: Vec<Value>,
    /// The faults of calls whose failure policy is `Ignore`.
    ignored: Vec<String>,
    /// The denials of modules in monitor mode.
    would_deny: Vec<String>,
    pub(super) patch: Vec<Value>,
}

impl AdmissionResponse {
    pub(super) fn add_answer(&mut self, answer: Answer) {
        for Violation { policy, binding, action, message, reason, validation, .. } in
            answer.violations
        {
            match action {
                Action::Deny => {
                    self.deny(status(reason.as_deref()), format!("{policy}: {message}"))
                }
                Action::Warn => self.warnings.push(format!("{policy}: {message}")),
                // The fields of the API server's own annotation.
                Action::Audit => self.audited.push(json!({
                    "message": message,
                    "policy": policy,
                    "binding": binding.unwrap_or_default(),
                    "expressionIndex": validation.unwrap_or_default(),
                    "validationActions": ["Audit"],
                })),
            }
        }
        self.warnings.extend(answer.warnings);
        let annotations = answer.audit_annotations.into_iter();
        self.annotations.extend(annotations.map(|(key, value)| (annotation_key(&key), value)));
    }

    /// Records that some policies could not be run.
    pub(super) fn add_fault(&mut self, policy: FailurePolicy, message: String) {
        match policy {
            FailurePolicy::Fail => self.deny(("InternalError", 500), message),
            FailurePolicy::Ignore => {
                self.warnings.push(format!("not checked: {message}"));
                self.ignored.push(message);
            }
        }
    }

    fn deny(&mut self, status: (&'static str, u16), message: String) {
        self.status.get_or_insert(status);
        self.denials.push(message);
    }

    /// The response in monitor mode, which has only audit annotations.
    pub(super) fn monitored(self) -> Self {
        let Self { annotations, audited, ignored, denials: would_deny, .. } = self;
        Self { annotations, audited, ignored, would_deny, ..Self::default() }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.status = self.status.or(other.status);
        self.denials.extend(other.denials);
        self.warnings.extend(other.warnings);
        self.annotations.extend(other.annotations);
        self.audited.extend(other.audited);
        self.ignored.extend(other.ignored);
        self.would_deny.extend(other.would_deny);
    }

    pub(super) fn respond(self, uid: &str) -> Response {
        const START: &[u8] =
            br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":"#;
        let mut review = Vec::with_capacity(256);
        review.extend(START);
        // Writing a value to memory cannot fail.
        let _ = serde_json::to_writer(&mut review, &self.into_json(uid));
        review.push(b'}');
        ([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], review)
            .into_response()
    }

    fn into_json(mut self, uid: &str) -> Value {
        let mut response = json!({"uid": uid, "allowed": self.status.is_none()});
        if let Some((reason, code)) = self.status {
            let message = self.denials.join("; ");
            response["status"] =
                json!({"status": "Failure", "reason": reason, "code": code, "message": message});
        } else if !self.patch.is_empty() {
            response["patchType"] = "JSONPatch".into();
            response["patch"] = STANDARD.encode(Value::from(self.patch).to_string()).into();
        }
        if !self.warnings.is_empty() {
            // A warning becomes a header, and the API server drops one that cannot.
            response["warnings"] =
                self.warnings.iter().map(|text| text.replace(char::is_control, " ")).collect();
        }
        if !self.audited.is_empty() {
            self.annotations
                .insert("validation_failure".into(), Value::from(self.audited).to_string());
        }
        for (key, messages) in [("ignored_fault", self.ignored), ("would_deny", self.would_deny)] {
            if !messages.is_empty() {
                self.annotations.insert(key.into(), messages.join("; "));
            }
        }
        if !self.annotations.is_empty() {
            response["auditAnnotations"] = json!(self.annotations);
        }
        response
    }
}

/// The reasons that a ValidatingAdmissionPolicy can give, and their codes.
fn status(reason: Option<&str>) -> (&'static str, u16) {
    match reason {
        Some("Unauthorized") => ("Unauthorized", 401),
        Some("Forbidden") => ("Forbidden", 403),
        Some("RequestEntityTooLarge") => ("RequestEntityTooLarge", 413),
        _ => ("Invalid", 422),
    }
}

/// `policy/key` becomes `policy_key`. If that is still not a valid name, the result is a hash of the
/// whole followed by the end of the name, which is where the key is.
fn annotation_key(key: &str) -> String {
    let plain = key.replacen('/', "_", 1);
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    if plain.len() <= MAX_KEY
        && plain.chars().all(allowed)
        && plain.starts_with(is_edge)
        && plain.ends_with(is_edge)
    {
        return plain;
    }
    let hash = Digest::of(key.as_bytes()).hex();
    let safe = plain.replace(|c| !allowed(c), "-");
    let end = &safe[safe.len().saturating_sub(MAX_KEY - 9)..];
    format!("{}-{end}", &hash[..8]).trim_end_matches(|c| !is_edge(c)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn annotation_keys_are_valid_and_stay_distinct() {
        assert_eq!(annotation_key("no-latest/image"), "no-latest_image");
        let long = "p".repeat(200);
        let keys =
            [&format!("a{long}/key"), &format!("b{long}/key"), "é/ü", "é/ö", "", "/", "a/b/c"];
        let keys = keys.map(annotation_key);
        assert!(keys[0].ends_with("p_key"));
        for (index, key) in keys.iter().enumerate() {
            assert!(key.len() <= MAX_KEY && !keys[..index].contains(key), "{key}");
            assert_eq!(annotation_key(key), *key);
        }
    }

    #[test]
    fn only_an_enforced_allowance_carries_its_patch() {
        let patch = vec![json!({"op": "remove", "path": "/a"})];
        let patched = || AdmissionResponse { patch: patch.clone(), ..Default::default() };
        let response = patched().into_json("1");
        let patch = STANDARD.decode(response["patch"].as_str().unwrap()).unwrap();
        assert_eq!(patch, br#"[{"op":"remove","path":"/a"}]"#);
        assert_eq!(patched().monitored().into_json("1"), json!({"uid": "1", "allowed": true}));

        let mut denied = patched();
        denied.add_fault(FailurePolicy::Fail, "broken".into());
        assert!(denied.into_json("1").get("patch").is_none());
    }
}
