//! Watches the requests to one signer, and runs a task for each pending one.

use std::{collections::HashMap, pin::pin, sync::Arc};

use futures::StreamExt;
use kube::{
    Api, ResourceExt,
    runtime::watcher::{self, Event},
};
use plimsoll_kube::api::{self, OnError};
use tokio::{
    sync::watch,
    task::{AbortHandle, JoinSet},
};

use super::{
    modules::SignerModules,
    outcome::{Outcome, Request},
    report::Reporter,
    request::{self, SignerContext},
};
use crate::shared::{context::Context, tasks::propagate_panic};

/// Runs until the sender of `modules` is dropped.
pub(super) async fn run(
    signer: String,
    mut modules: watch::Receiver<SignerModules>,
    context: Context,
    reporter: Reporter,
) {
    let shared = Arc::new(SignerContext::new(signer, modules.clone(), &context, reporter));
    tokio::select! {
        () = watch_requests(Api::all(context.client), shared) => {}
        () = async { while modules.changed().await.is_ok() {} } => {}
    }
}

async fn watch_requests(api: Api<Request>, shared: Arc<SignerContext>) {
    let escaped = shared.signer.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
    let config = watcher::Config::default().fields(&format!("spec.signerName={escaped}"));
    let mut events = pin!(api::watch(&api, config, OnError::Resume));
    let mut pending = PendingRequests { shared, by_uid: HashMap::new(), tasks: JoinSet::new() };

    loop {
        let event = tokio::select! {
            event = events.next() => event,
            Some(ended) = pending.tasks.join_next() => {
                propagate_panic(ended);
                continue;
            }
        };
        match event {
            None => return,
            Some(Ok(Event::Init)) => {
                pending.by_uid.values_mut().for_each(|entry| entry.listed = false)
            }
            Some(Ok(Event::InitApply(request) | Event::Apply(request))) => {
                match request.outline() {
                    Some(request) => pending.update(request),
                    None => tracing::warn!(request = request.name_any(), "cannot read a request"),
                }
            }
            Some(Ok(Event::InitDone)) => {
                let deleted = pending.by_uid.extract_if(|_, entry| !entry.listed);
                deleted.for_each(|(_, entry)| entry.task.abort());
            }
            Some(Ok(Event::Delete(request))) => {
                pending.by_uid.remove(&request.uid()).inspect(|entry| entry.task.abort());
            }
            Some(Err(error)) => {
                let signer = &pending.shared.signer;
                // 410 Gone is the normal end of an old watch.
                if error.code != Some(410) {
                    tracing::warn!(signer, %error, "cannot watch certificate requests");
                }
            }
        }
    }
}

/// The pending requests. Finished requests are forgotten.
struct PendingRequests {
    shared: Arc<SignerContext>,
    /// By UID, since a name can come back as another request.
    by_uid: HashMap<Option<String>, PendingRequest>,
    tasks: JoinSet<()>,
}

struct PendingRequest {
    request: watch::Sender<Arc<Request>>,
    task: AbortHandle,
    /// False during a new listing, until the request appears in it.
    listed: bool,
}

impl PendingRequests {
    fn update(&mut self, request: Request) {
        let (uid, is_pending) = (request.uid(), Outcome::of(&request).is_none());
        if let Some(entry) = self.by_uid.get_mut(&uid) {
            entry.listed = true;
            if entry.request.borrow().resource_version() != request.resource_version() {
                entry.request.send_replace(Arc::new(request));
            }
            if !is_pending {
                // Its task reports the outcome, and ends.
                self.by_uid.remove(&uid);
            }
        } else if is_pending {
            let (request, updates) = watch::channel(Arc::new(request));
            let task = self.tasks.spawn(request::run(self.shared.clone(), updates));
            self.by_uid.insert(uid, PendingRequest { request, task, listed: true });
        }
    }
}
