//! The functions of a fact of type `objects`.

use plimsoll_cel::{Arena, Error, Outcome, Value};
use plimsoll_sdk::contract::{
    facts::Query,
    fields::{self, FieldFilter},
    selector::LabelSelector,
};

use super::{FunctionHost, Method, entries, text, texts};

/// The kinds of `v1` that are in no namespace. Its other kinds are all namespaced.
const CLUSTER_SCOPED: [&str; 4] = ["ComponentStatus", "Namespace", "Node", "PersistentVolume"];

pub(super) struct Objects<'h, 'a> {
    pub(super) host: &'h FunctionHost<'a>,
    pub(super) api_version: String,
    pub(super) kind: String,
    pub(super) namespace: Option<String>,
    pub(super) arena: &'a Arena,
}

impl<'a> Objects<'_, 'a> {
    pub(super) fn call(&self, method: Method, arguments: &[Value<'a>]) -> Outcome<'a> {
        match (method, arguments) {
            (Method::Get, [Value::Str(name)]) => Ok(Value::optional(self.arena, self.get(name)?)),
            (Method::Get, [names @ Value::List(_)]) => {
                // Every name is tried before an error counts, so that one round asks for them all.
                let replies: Vec<_> = texts(*names)?.iter().map(|name| self.get(name)).collect();
                let found = replies.into_iter().filter_map(Result::transpose);
                let found = found.collect::<Result<Vec<_>, _>>()?;
                Ok(Value::List(self.arena.alloc_slice_copy(&found)))
            }
            (Method::List, labels) => {
                let mut selector = LabelSelector::default();
                for labels in labels {
                    selector.match_labels.extend(entries(*labels, self.arena, text)?);
                }
                self.list(selector)
            }
            (Method::WithHost, [Value::Str(path), hosts]) => {
                fields::keys(path)
                    .ok_or(Error("the path is not like `status.addresses.address`"))?;
                let values: Vec<_> = texts(*hosts)?.iter().map(|it| fields::host(it)).collect();
                if values.is_empty() {
                    return Ok(Value::List(&[]));
                }
                let path = [fields::HOSTS, path].concat();
                self.list(FieldFilter { path: &path, values: &values }.to_selector())
            }
            _ => Err(Error::NO_OVERLOAD),
        }
    }

    fn get(&self, name: &str) -> Result<Option<Value<'a>>, Error<'a>> {
        // Requesters choose the names, so an invalid name means absent, not an error.
        if matches!(name, "" | "." | "..") || name.len() > 253 || name.contains(['/', '%']) {
            return Ok(None);
        }
        let (api_version, kind) = (self.api_version.clone(), self.kind.clone());
        let namespace = self.namespace.clone();
        let query = Query::Object { api_version, kind, namespace, name: name.into() };
        match self.host.query_fact(&query, self.arena)? {
            None => self.check_scope().map(|()| None),
            found => Ok(found),
        }
    }

    fn list(&self, label_selector: LabelSelector) -> Outcome<'a> {
        let (api_version, kind) = (self.api_version.clone(), self.kind.clone());
        let namespace = self.namespace.clone();
        let query = Query::List { api_version, kind, namespace, label_selector };
        match self.host.query_fact(&query, self.arena)? {
            // Without a namespace, a list covers them all.
            Some(Value::List([])) if self.namespace.is_some() => {
                self.check_scope().map(|()| Value::List(&[]))
            }
            found => Ok(found.unwrap_or(Value::List(&[]))),
        }
    }

    /// Fails if nothing could have been found, or a rule that denies what exists would approve it.
    fn check_scope(&self) -> Result<(), Error<'a>> {
        let Self { api_version, kind, arena, .. } = self;
        let is_namespaced = if api_version == "v1" {
            Some(!CLUSTER_SCOPED.contains(&kind.as_str()))
        } else {
            let query = Query::Kind { api_version: api_version.clone(), kind: kind.clone() };
            let served = self.host.query_fact(&query, arena)?;
            served.map(|it| matches!(it.field("namespaced"), Some(Value::Bool(true))))
        };
        let advice = match (is_namespaced, &self.namespace) {
            (Some(true), None) => "is namespaced, so `get` needs a `namespace` in the fact",
            (Some(false), Some(_)) => "is in no namespace, so remove the fact's `namespace`",
            _ => return Ok(()),
        };
        Err(Error::format(arena, format_args!("the kind `{kind}` {advice}")))
    }
}
