//! A module's facts while it judges one page of objects.
//!
//! They come from the watches that its webhooks use. The objects of a page mostly need the same
//! ones, so each is looked up once. That happens on the operator's own threads: a thread of low
//! priority could be put aside while it holds a lock that a webhook needs.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures::StreamExt;
use plimsoll_contract::facts::{self, Query};
use plimsoll_kube::{api::locked, discovery::Served, facts::ClusterFacts};
use plimsoll_runtime::{Facts, LookupError};
use serde_json::json;
use tokio::runtime::Handle;

/// When the remembered replies exceed this size, they are forgotten.
const MAX_BYTES: usize = 16 << 20;
/// The estimated size of a remembered reply without its JSON.
const ENTRY_BYTES: usize = 512;

type Reply = Result<Option<Arc<str>>, LookupError>;

pub(super) struct PageFacts {
    source: Option<Arc<ClusterFacts>>,
    operator: Handle,
    /// The replies so far, and their size. Failures are kept too, since each may take seconds.
    known: Mutex<(HashMap<Query, Reply>, usize)>,
}

impl PageFacts {
    /// The facts of `source`, for objects of `kind`.
    pub(super) fn new(source: Option<Arc<ClusterFacts>>, operator: Handle, kind: &Served) -> Self {
        let Served { resource, namespaced } = kind.clone();
        let query = Query::Kind { api_version: resource.api_version, kind: resource.kind };
        let served = json!(facts::Served { resource: resource.plural, namespaced }).to_string();
        Self { source, operator, known: Mutex::new(([(query, Ok(Some(served.into())))].into(), 0)) }
    }

    fn look_up(&self, query: &Query) -> Reply {
        let (source, queries) = (self.source.clone(), [query.clone()]);
        let lookup = async move {
            let source = source?;
            source.replies(&queries).boxed().next().await
        };
        let reply = futures::executor::block_on(self.operator.spawn(lookup)).ok().flatten();
        reply.unwrap_or_else(|| Err(LookupError("the lookup did not finish".into())))
    }
}

impl Facts for PageFacts {
    fn resolve(&self, query: &Query) -> Reply {
        let (known, bytes) = &mut *locked(&self.known);
        if let Some(reply) = known.get(query) {
            return reply.clone();
        }
        if *bytes > MAX_BYTES {
            (*known, *bytes) = Default::default();
        }
        let reply = self.look_up(query);
        *bytes += ENTRY_BYTES + reply.iter().flatten().map(|json| json.len()).sum::<usize>();
        known.insert(query.clone(), reply.clone());
        reply
    }
}
