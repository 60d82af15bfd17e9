//! Sorts the documents of a source by what they are.

use std::collections::BTreeMap;

use plimsoll_cel::{closest, did_you_mean};
use plimsoll_sdk::{Diagnostic, admission::Phase, contract::facts::group};

use super::reader::Reader;

const GROUP: &str = "admissionregistration.k8s.io";
const POLICY: &str = "ValidatingAdmissionPolicy";
const BINDING: &str = "ValidatingAdmissionPolicyBinding";
const MUTATING_POLICY: &str = "MutatingAdmissionPolicy";
const MUTATING_BINDING: &str = "MutatingAdmissionPolicyBinding";
const KINDS: [&str; 4] = [POLICY, BINDING, MUTATING_POLICY, MUTATING_BINDING];
const KYVERNO_KINDS: [&str; 4] = [
    "ValidatingPolicy",
    "MutatingPolicy",
    "NamespacedValidatingPolicy",
    "NamespacedMutatingPolicy",
];
const UNKNOWN: &str = "Plimsoll does not run this kind";

/// An object of Kyverno or Gatekeeper.
pub(super) struct Foreign<'d> {
    pub(super) api_version: &'d str,
    pub(super) kind: &'d str,
    /// Its name in the module. That is its own, unless [`Objects::name_foreign_policies`] adds to it.
    pub(super) name: String,
    pub(super) object: Reader<'d>,
}

#[derive(Default)]
pub(super) struct Objects<'d> {
    pub(super) policies: Vec<(Phase, Reader<'d>)>,
    pub(super) bindings: Vec<(Phase, Reader<'d>)>,
    /// Kyverno's policies, and Gatekeeper's Constraints.
    pub(super) kyverno: Vec<Foreign<'d>>,
    pub(super) constraints: Vec<Foreign<'d>>,
    /// What those refer to, or what configures them.
    others: Vec<Foreign<'d>>,
    /// The documents that are not objects, which Rego may read as data.
    pub(super) data: Vec<Reader<'d>>,
}

impl Foreign<'_> {
    pub(super) fn own_name(&self) -> &str {
        self.object.value["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// The namespace of an object whose kind has one.
    pub(super) fn namespace(&self) -> &str {
        self.object.value["metadata"]["namespace"].as_str().unwrap_or("default")
    }

    pub(super) fn phase(&self) -> Phase {
        if self.kind.ends_with("MutatingPolicy") { Phase::Mutate } else { Phase::Validate }
    }
}

impl<'d> Objects<'d> {
    /// Adds a policy, or what belongs to one. Other manifests are skipped, with a diagnostic if they resemble
    /// one.
    ///
    /// The items of a list such as `ValidatingAdmissionPolicyList` inherit its version and kind.
    pub(super) fn add(&mut self, mut object: Reader<'d>, inherited: Option<(&'d str, &'d str)>) {
        object.field = object.renamed(String::new());
        let version =
            object.value["apiVersion"].as_str().or(inherited.map(|i| i.0)).unwrap_or_default();
        let kind = object.value["kind"].as_str().or(inherited.map(|i| i.1)).unwrap_or_default();
        // kubectl treats any object with `items` as a list, whatever its kind.
        if object.value["items"].is_array() {
            let item_kind = kind.strip_suffix("List").unwrap_or(kind);
            return object
                .get("items")
                .items()
                .into_iter()
                .for_each(|item| self.add(item, Some((version, item_kind))));
        }
        let group = group(version);
        let is_other_engine =
            ["kyverno", "gatekeeper", "kubewarden"].iter().any(|it| group.contains(it));
        let spec = &object.value["spec"];
        match kind {
            _ if KINDS.contains(&kind) => {
                let is_mutating = kind.starts_with(MUTATING_POLICY);
                let usual = if is_mutating { "v1beta1" } else { "v1" };
                if !matches!(version.strip_prefix(GROUP), Some("/v1" | "/v1beta1" | "/v1alpha1")) {
                    let message =
                        format!("a {kind} cannot have `apiVersion` `{}`", version.escape_debug());
                    object
                        .get("apiVersion")
                        .error(message, Some(format!("write `{GROUP}/{usual}`")));
                }
                let fields = ["apiVersion", "kind", "metadata", "spec", "status"];
                object.only(if kind == POLICY { &fields } else { &fields[..4] });
                let list =
                    if kind.ends_with("Binding") { &mut self.bindings } else { &mut self.policies };
                list.push((if is_mutating { Phase::Mutate } else { Phase::Validate }, object));
            }
            _ if is_other_engine || kind.ends_with("WebhookConfiguration") => {
                self.add_foreign(version, kind, Reader { is_foreign: true, ..object });
            }
            "" if group == GROUP
                || spec.get("validations").or(spec.get("policyName")).is_some() =>
            {
                object.error(
                    "this document has no `kind`".into(),
                    Some(format!("add `kind: {POLICY}` or `kind: {BINDING}`")),
                );
            }
            _ if group == GROUP || closest(kind, KINDS).is_some() => {
                let help = did_you_mean(kind, KINDS);
                object.get("kind").error(format!("unknown kind `{}`", kind.escape_debug()), help);
            }
            "" if version.is_empty() && object.value.is_object() => self.data.push(object),
            _ => {}
        }
    }

    fn add_foreign(&mut self, api_version: &'d str, kind: &'d str, object: Reader<'d>) {
        let name = object.value["metadata"]["name"].as_str().unwrap_or_default();
        let what = format!("{} `{}`", kind.escape_debug(), name.escape_debug());
        let has = |key| object.value["spec"].get(key).is_some();
        let has_rules = ["matchConstraints", "validations", "mutations"].into_iter().any(has);
        let list = match (group(api_version), kind) {
            ("policies.kyverno.io", _) if KYVERNO_KINDS.contains(&kind) && !has_rules => {
                let help = "if this is an assertion of Chainsaw, move it to a hidden folder; if it is a patch, name the built policies as the source";
                return object.get("kind").skip(
                    &what,
                    "it is only a part of a policy, without rules",
                    help,
                );
            }
            ("policies.kyverno.io", _) if KYVERNO_KINDS.contains(&kind) => &mut self.kyverno,
            ("constraints.gatekeeper.sh", _) => &mut self.constraints,
            ("policies.kyverno.io", "PolicyException")
            | ("kyverno.io", "GlobalContextEntry")
            | ("templates.gatekeeper.sh", "ConstraintTemplate")
            | ("config.gatekeeper.sh", "Config")
            | ("syncset.gatekeeper.sh", "SyncSet") => &mut self.others,
            // Tests and their inputs stand beside the policies.
            ("cli.kyverno.io" | "chainsaw.kyverno.io" | "test.gatekeeper.sh", _) => return,
            (group, _) => {
                let (reason, help) = why_skipped(group, kind);
                let help = did_you_mean(kind, KYVERNO_KINDS)
                    .filter(|_| reason == UNKNOWN)
                    .unwrap_or(help.into());
                return object.get("kind").skip(&what, reason, &help);
            }
        };
        object.get("metadata").require("name").text();
        list.push(Foreign { api_version, kind, name: name.into(), object });
    }

    /// The objects of `kind` that belong to policies, such as PolicyExceptions.
    pub(super) fn of_kind<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = &'s Foreign<'d>> {
        self.others.iter().filter(move |it| it.kind == kind)
    }

    pub(super) fn has_foreign_policies(&self) -> bool {
        !self.kyverno.is_empty() || !self.constraints.is_empty()
    }

    /// Makes names unique in each phase. A namespaced policy is `NAMESPACE/NAME`, and one whose name
    /// a policy of another kind has too is `KIND/NAME`.
    pub(super) fn name_foreign_policies(&mut self) {
        for policy in self.kyverno.iter_mut().filter(|it| it.kind.starts_with("Namespaced")) {
            policy.name = format!("{}/{}", policy.namespace(), policy.name);
        }
        let mut users = BTreeMap::<_, usize>::new();
        for (phase, object) in &self.policies {
            let name = object.value["metadata"]["name"].as_str().unwrap_or_default();
            users.insert((*phase, name.to_owned()), 1);
        }
        for list in [&mut self.kyverno, &mut self.constraints] {
            drop_repeats(list);
            list.iter()
                .for_each(|it| *users.entry((it.phase(), it.name.clone())).or_default() += 1);
        }
        for policy in self.kyverno.iter_mut().chain(&mut self.constraints) {
            if users[&(policy.phase(), policy.name.clone())] > 1 {
                policy.name = format!("{}/{}", policy.kind, policy.name);
            }
        }
    }

    pub(super) fn why_no_policy(&self) -> Diagnostic {
        let Some(template) = self.of_kind("ConstraintTemplate").next() else {
            let help = "an admission module needs at least one in a `.yaml`, `.yml` or `.json` file, or a policy of Kyverno, Gatekeeper or conftest";
            return Diagnostic::new(format!("the source has no {POLICY} or {MUTATING_POLICY}"))
                .with_help(help);
        };
        Diagnostic {
            position: template.object.position(),
            ..Diagnostic::new("the source has a ConstraintTemplate, but no Constraint").with_help(
                "a template does nothing alone; name a folder that has its Constraints too",
            )
        }
    }
}

/// Keeps the first of the objects that have one kind and name. A repeat that differs is an error.
fn drop_repeats(objects: &mut Vec<Foreign<'_>>) {
    objects.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
    objects.dedup_by(|second, first| {
        let is_repeat = (first.kind, &first.name) == (second.kind, &second.name);
        if is_repeat && first.object.value["spec"] != second.object.value["spec"] {
            let help = format!("the first is at {}", first.object.position().unwrap_or_default());
            let message = format!("the name `{}` is used twice", second.name.escape_debug());
            second.object.get("metadata").get("name").error(message, Some(help));
        }
        is_repeat
    });
}

/// Why an object of another engine does not run, and the way out.
fn why_skipped(group: &str, kind: &str) -> (&'static str, &'static str) {
    match (group, kind.trim_start_matches("Namespaced")) {
        ("kyverno.io", "ClusterPolicy" | "Policy") => (
            "Kyverno has deprecated its pattern-based policies, and Plimsoll does not run them",
            "rewrite it as a ValidatingPolicy or a MutatingPolicy, or leave it with Kyverno",
        ),
        ("kyverno.io", "PolicyException") => (
            "it is for the pattern-based policies, which Plimsoll does not run",
            "rewrite it in the group `policies.kyverno.io`, or as one of the setting `exemptions`",
        ),
        (_, "GeneratingPolicy" | "DeletingPolicy" | "CleanupPolicy" | "ClusterCleanupPolicy") => {
            ("an admission module creates and deletes nothing", "leave it with Kyverno")
        }
        (_, "ImageValidatingPolicy") => (
            "a module is sealed and cannot reach a registry",
            "verify images where they are built, or leave it with Kyverno",
        ),
        ("mutations.gatekeeper.sh", _) => (
            "Plimsoll does not run Gatekeeper's mutators",
            "rewrite it as a MutatingAdmissionPolicy, or leave it with Gatekeeper",
        ),
        ("expansion.gatekeeper.sh", _) => (
            "Plimsoll does not derive Pods from workloads for Gatekeeper's Constraints",
            "in a cluster the Pods themselves are still judged; to refuse workloads, write a template for their kinds",
        ),
        ("externaldata.gatekeeper.sh", _) => (
            "a module is sealed and cannot reach a service",
            "leave its Constraints with Gatekeeper",
        ),
        _ => (
            UNKNOWN,
            "it runs the policies of Kubernetes and conftest, Kyverno's in CEL, and Gatekeeper's Constraints",
        ),
    }
}
