//! Finding a binding's parameter objects among the facts.

use plimsoll_cel::Value;
use plimsoll_sdk::{
    Missing,
    contract::facts::{Query, split_api_version},
};

use crate::{
    policy::{ParamKind, ParamRef},
    request::Request,
};

/// Why a binding has no parameters to run with.
pub(crate) enum Unresolved {
    Missing,
    /// A configuration error, with the API server's message.
    Misconfigured(&'static str),
}

impl From<Missing> for Unresolved {
    fn from(Missing: Missing) -> Self {
        Self::Missing
    }
}

impl ParamKind {
    /// Whether its objects live in namespaces, or `None` if the kind is not served.
    pub(crate) fn is_namespaced(&self, request: &Request<'_>) -> Result<Option<bool>, Missing> {
        // ConfigMaps are namespaced in every cluster, so not asking saves a round.
        if self.api_version == "v1" && self.kind == "ConfigMap" {
            return Ok(Some(true));
        }
        let served = request.fact(&Query::Kind {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
        })?;
        Ok(served.map(|served| served.field("namespaced") == Some(Value::Bool(true))))
    }

    pub(crate) fn not_served(&self) -> String {
        let (group, version) = split_api_version(&self.api_version);
        format!(
            "failed to find resource referenced by paramKind: '{group}/{version}, Kind={}'",
            self.kind
        )
    }
}

impl ParamRef {
    /// The objects to run the policy with, once each.
    pub(crate) fn resolve<'a>(
        &self,
        kind: &ParamKind,
        namespaced: bool,
        request: &Request<'a>,
    ) -> Result<&'a [Value<'a>], Unresolved> {
        let refuse = |message| Err(Unresolved::Misconfigured(message));
        let namespace = match (namespaced, &self.namespace, request.target.namespace) {
            (true, Some(namespace), _) => Some(namespace.clone()),
            (true, None, "") => {
                return refuse(
                    "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources",
                );
            }
            (true, None, namespace) => Some(namespace.into()),
            (false, Some(_), _) => {
                return refuse(
                    "paramRef.namespace must not be provided for a cluster-scoped `paramKind`",
                );
            }
            (false, None, _) => None,
        };
        let (api_version, kind) = (kind.api_version.clone(), kind.kind.clone());
        let query = match self.name.clone() {
            Some(name) => Query::Object { api_version, kind, namespace, name },
            None => {
                Query::List { api_version, kind, namespace, label_selector: self.selector.clone() }
            }
        };
        let found = match request.fact(&query)? {
            Some(Value::List(objects)) => objects,
            Some(object) => request.arena.alloc([object]),
            None => &[][..],
        };
        if found.is_empty() && self.deny_if_missing {
            return refuse(
                "no params found for policy binding with `Deny` parameterNotFoundAction",
            );
        }
        Ok(found)
    }
}
