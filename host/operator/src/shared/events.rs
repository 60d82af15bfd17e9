//! Publishes the controllers' Events, redacted.

use jiff::Timestamp;
use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{Api, Client, api::ObjectMeta};
use plimsoll_kube::api;
use plimsoll_runtime::redact;

/// The API server's limits.
const MAX_NOTE_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 128;

/// Something that has happened to an object.
pub(crate) struct Event {
    /// Whether the Event's type is `Warning` rather than `Normal`.
    pub(crate) is_warning: bool,
    /// One word in upper camel case, as a condition's reason is.
    pub(crate) reason: String,
    /// What the controller was doing, in the same form.
    pub(crate) action: String,
    pub(crate) note: String,
}

/// Publishes Events. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Events {
    client: Client,
    instance: String,
}

impl Events {
    pub(crate) fn new(client: Client) -> Self {
        let host = std::env::var("HOSTNAME").ok().filter(|name| !name.is_empty());
        Self { client, instance: truncated(host.as_deref().unwrap_or("plimsoll"), MAX_NAME_BYTES) }
    }

    /// Creates a new Event on every call, so call it only for a change. A failure is only logged,
    /// because the object's status has the same information.
    ///
    /// kube's recorder does not fit: it keeps the first note of Events that share a reason, and
    /// names an Event after its object, which for a kubelet's first CSR gives an invalid name.
    pub(crate) async fn publish(&self, about: &ObjectReference, event: Event) {
        let kind = about.kind.as_deref().unwrap_or("object");
        let generate_name = Some(format!("{}-", about.uid.as_deref().unwrap_or("plimsoll")));
        let stored = v1::Event {
            metadata: ObjectMeta { generate_name, ..ObjectMeta::default() },
            regarding: Some(about.clone()),
            type_: Some(if event.is_warning { "Warning" } else { "Normal" }.into()),
            reason: Some(event.reason.clone()),
            action: Some(event.action[..event.action.floor_char_boundary(MAX_NAME_BYTES)].into()),
            note: Some(note(&event.note)),
            event_time: Some(MicroTime(Timestamp::now())),
            reporting_controller: Some("plimsoll.dev/operator".into()),
            reporting_instance: Some(self.instance.clone()),
            ..v1::Event::default()
        };
        // Events about a cluster-scoped object belong in `default`.
        let namespace = about.namespace.as_deref().unwrap_or("default");
        let events = Api::<v1::Event>::namespaced(self.client.clone(), namespace);
        if let Err(error) = api::call(events.create(&api::post_params(), &stored)).await {
            let (name, reason) = (about.name.as_deref(), event.reason);
            tracing::warn!(kind, name, reason, %error, "cannot publish an Event");
        }
    }
}

/// Redacts and truncates `text` for an Event's note.
pub(crate) fn note(text: &str) -> String {
    truncated(&redact::message(text), MAX_NOTE_BYTES)
}

/// At most `bytes` of `text`, ending in an ellipsis if it was truncated.
pub(crate) fn truncated(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes - '…'.len_utf8())])
}
