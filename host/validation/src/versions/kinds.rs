//! Which versions of which kinds a release serves.

use plimsoll_contract::{
    facts::{Served, group, split_api_version},
    suggest,
};

use super::{
    release::KubernetesVersion,
    table::{Api, TABLE},
};
use crate::error::{Cause, FieldError};

/// Beta versions that came in this release or later are off until a cluster turns them on.
const FIRST_WITH_BETAS_OFF: u8 = 24;

/// Whether a release serves one version of a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Availability {
    /// The group is not Kubernetes' own, so only a CRD or an extension server can tell.
    Custom,
    /// It is served, or may be.
    Served {
        /// That it is deprecated.
        warning: Option<String>,
        /// What must be true of the cluster.
        assumption: Option<String>,
    },
    /// It is not served.
    Refused(FieldError),
}

/// The resource name and scope of a kind that some release has or had.
pub fn kind_of_any_release(group_name: &str, kind: &str) -> Option<Served> {
    let api = TABLE.versions(kind).iter().find(|api| group(api.api_version) == group_name)?;
    Some(Served { resource: api.resource.into(), namespaced: api.namespaced })
}

impl KubernetesVersion {
    /// Whether this release serves `kind` in `api_version`.
    pub fn availability(self, api_version: &str, kind: &str) -> Availability {
        let (versions, group) = (TABLE.versions(kind), group(api_version));
        let name = || format!("`{api_version}` {kind}");
        let refused = |problem| Availability::Refused(not_served(problem));
        let Some(api) = versions.iter().find(|api| api.api_version == api_version) else {
            // A CRD's group has a dot, so `app/v1` Deployment is a mistake.
            if !TABLE.groups.contains(group) && (group.contains('.') || versions.is_empty()) {
                return Availability::Custom;
            }
            if !self.is_known() && TABLE.groups.contains(group) {
                let newest = Self::newest_known();
                let assumption = format!(
                    "{} is assumed to be served by Kubernetes {self}; the newest known release is {newest}",
                    name()
                );
                return Availability::Served { warning: None, assumption: Some(assumption) };
            }
            let advice = self.advice(api_version, kind);
            return refused(format!("Kubernetes {self} has no {}{advice}", name()));
        };
        if api.releases.contains(&self.row()) {
            let assumption = is_off_by_default(api).then(|| {
                format!("`{api_version}` is off by default; the cluster is assumed to turn it on")
            });
            return Availability::Served { warning: self.deprecation(api, kind), assumption };
        }
        let advice = self.advice(api_version, kind);
        refused(match api.releases.range(self.row()..).next() {
            Some(first) => format!("{} came in Kubernetes 1.{first}, after {self}{advice}", name()),
            None => format!("{} was removed in Kubernetes {}{advice}", name(), removal(api)),
        })
    }

    fn deprecation(self, api: &Api, kind: &str) -> Option<String> {
        let api_version = api.api_version;
        let found = (TABLE.deprecations.iter())
            .rfind(|it| (it.api_version, it.kind) == (api_version, kind) && it.since <= self.0)?;
        let removal = match removal(api) {
            removal if removal.is_known() => format!(", and is removed in {removal}"),
            _ => String::new(),
        };
        let advice = match found.replacement {
            Some((version, other)) if other != kind => format!("; use `{version}` {other}"),
            _ => self.advice(api_version, kind),
        };
        let since = Self(found.since);
        Some(format!(
            "`{api_version}` {kind} is deprecated since Kubernetes {since}{removal}{advice}"
        ))
    }

    /// What to use in this release instead of `api_version`, after a semicolon; or nothing.
    fn advice(self, api_version: &str, kind: &str) -> String {
        let is_served = |api: &&Api| api.releases.contains(&self.row());
        let others = TABLE.versions(kind).iter().filter(|api| api.api_version != api_version);
        let best = others.filter(is_served).max_by_key(|api| {
            let (is_alpha, major, is_stable, minor) = maturity(api.api_version);
            let is_current_group = group(api.api_version) != "extensions";
            let is_same_group = group(api.api_version) == group(api_version);
            (!is_alpha, is_current_group, is_same_group, major, is_stable, minor)
        });
        match best {
            Some(api) => format!("; use `{}`", api.api_version),
            None if kind == "PodSecurityPolicy" => "; use Pod Security admission".into(),
            None => {
                let nearest = suggest::did_you_mean(kind, TABLE.kinds_in(api_version, self.row()));
                let nearest = nearest.filter(|_| TABLE.versions(kind).is_empty());
                nearest.map(|advice| format!("; {advice}")).unwrap_or_default()
            }
        }
    }
}

/// An error for an object's `apiVersion`.
pub(crate) fn not_served(detail: String) -> FieldError {
    let (path, pointer) = ("apiVersion".into(), "/apiVersion".into());
    FieldError { path, pointer, cause: Cause::NotServed, detail, is_about_key: false }
}

/// The release after the last one that is known to serve `api`.
fn removal(api: &Api) -> KubernetesVersion {
    KubernetesVersion(api.releases.last().map_or(0, |last| last + 1))
}

fn is_off_by_default(api: &Api) -> bool {
    let (is_alpha, _, is_stable, _) = maturity(api.api_version);
    is_alpha || !is_stable && api.releases.first() >= Some(&FIRST_WITH_BETAS_OFF)
}

/// For `v2beta1`: whether it is alpha, the 2, whether it is stable, and the 1.
fn maturity(api_version: &str) -> (bool, u8, bool, u8) {
    let version = split_api_version(api_version).1;
    let mut numbers = version.split(char::is_alphabetic).filter_map(|digits| digits.parse().ok());
    let (major, minor) = (numbers.next(), numbers.next());
    (version.contains("alpha"), major.unwrap_or(0), minor.is_none(), minor.unwrap_or(0))
}
