//! Follows the requests to one signer, and keeps a case open for each that is pending.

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
    case::{self, Desk},
    outcome::{Outcome, Request},
    panel::Panel,
    report::Reporter,
};
use crate::shared::{context::Context, tasks::propagate_panic};

/// Runs until the sender of `panel` is dropped.
pub(super) async fn run(
    signer: String,
    mut panel: watch::Receiver<Panel>,
    context: Context,
    reporter: Reporter,
) {
    let desk = Arc::new(Desk::new(signer, panel.clone(), &context, reporter));
    tokio::select! {
        () = follow(Api::all(context.client), desk) => {}
        () = async { while panel.changed().await.is_ok() {} } => {}
    }
}

async fn follow(api: Api<Request>, desk: Arc<Desk>) {
    let escaped = desk.signer.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
    let config = watcher::Config::default().fields(&format!("spec.signerName={escaped}"));
    let mut events = pin!(api::watch(&api, config, OnError::Resume));
    let mut docket = Docket { desk, open: HashMap::new(), tasks: JoinSet::new() };

    loop {
        let event = tokio::select! {
            event = events.next() => event,
            Some(ended) = docket.tasks.join_next() => {
                propagate_panic(ended);
                continue;
            }
        };
        match event {
            None => return,
            Some(Ok(Event::Init)) => docket.open.values_mut().for_each(|case| case.listed = false),
            Some(Ok(Event::InitApply(request) | Event::Apply(request))) => {
                match request.outline() {
                    Some(request) => docket.file(request),
                    None => tracing::warn!(request = request.name_any(), "cannot read a request"),
                }
            }
            Some(Ok(Event::InitDone)) => {
                let deleted = docket.open.extract_if(|_, case| !case.listed);
                deleted.for_each(|(_, case)| case.task.abort());
            }
            Some(Ok(Event::Delete(request))) => {
                docket.open.remove(&request.uid()).inspect(|case| case.task.abort());
            }
            Some(Err(error)) => {
                let signer = &docket.desk.signer;
                // The API server ends an old watch like this as a matter of course.
                if error.code != Some(410) {
                    tracing::warn!(signer, %error, "cannot watch certificate requests");
                }
            }
        }
    }
}

/// The pending requests. Nothing is kept of the others.
struct Docket {
    desk: Arc<Desk>,
    /// By UID, since a name can come back as another request.
    open: HashMap<Option<String>, Open>,
    tasks: JoinSet<()>,
}

struct Open {
    request: watch::Sender<Arc<Request>>,
    task: AbortHandle,
    /// False from the start of a new listing until it turns up there.
    listed: bool,
}

impl Docket {
    fn file(&mut self, request: Request) {
        let (uid, is_pending) = (request.uid(), Outcome::of(&request).is_none());
        if let Some(case) = self.open.get_mut(&uid) {
            case.listed = true;
            if case.request.borrow().resource_version() != request.resource_version() {
                case.request.send_replace(Arc::new(request));
            }
            if !is_pending {
                // Its task reports the outcome, and ends.
                self.open.remove(&uid);
            }
        } else if is_pending {
            let (request, updates) = watch::channel(Arc::new(request));
            let task = self.tasks.spawn(case::run(self.desk.clone(), updates));
            self.open.insert(uid, Open { request, task, listed: true });
        }
    }
}
