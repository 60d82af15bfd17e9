//! Loads a source and its settings into policies, or reports every error in them.

mod binding;
mod lint;
mod policy;
mod reader;
mod resources;
mod settings;
mod types;

use plimsoll_cel::{Arena, Scope, Value, closest, did_you_mean, names};
use plimsoll_sdk::{Diagnostic, Source, admission::Phase, contract::facts::group};
use plimsoll_yaml::{Field, Labels};

use self::reader::{Diagnostics, Reader};
use crate::policy::{Binding, Params, Policy};

const GROUP: &str = "admissionregistration.k8s.io";
const POLICY: &str = "ValidatingAdmissionPolicy";
const BINDING: &str = "ValidatingAdmissionPolicyBinding";
const MUTATING_POLICY: &str = "MutatingAdmissionPolicy";
const MUTATING_BINDING: &str = "MutatingAdmissionPolicyBinding";
const KINDS: [&str; 4] = [POLICY, BINDING, MUTATING_POLICY, MUTATING_BINDING];
const METADATA: &[&str] = &[
    "name",
    "labels",
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "managedFields",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// The policies, sorted by phase and name, and the warnings. One with no effect has no binding.
pub(crate) fn load(
    source: &Source,
    settings: &serde_json::Value,
) -> Result<(Vec<Policy>, Vec<Diagnostic>), Vec<Diagnostic>> {
    let diagnostics = Diagnostics::default();
    let mut documents = Vec::new();
    for (path, content) in source.iter().filter(|(path, _)| is_manifest_file(path)) {
        match plimsoll_yaml::read_all_utf8(content) {
            Ok(read) => documents.extend(read.into_iter().map(|document| (path, document))),
            Err(error) => diagnostics.errors.borrow_mut().push(error.diagnostic(path)),
        }
    }
    let mut objects = Objects::default();
    for (path, document) in &documents {
        let field = Field::root(path, document, Labels::Path);
        objects.add(Reader { field, diagnostics: &diagnostics }, None);
    }
    // If a policy could not be read, every reference to it would be reported as an error too.
    let complete = diagnostics.errors.borrow().is_empty();

    let (env, inputs) = policy::environment();
    let fields = by_name(objects.policies);
    let mut policies: Vec<Policy> = fields
        .iter()
        .map(|((phase, name), object)| policy::read(object, name, *phase, env.clone(), inputs))
        .collect();
    for ((phase, name), object) in by_name(objects.bindings) {
        let (binding, policy) = binding::read(&object, name, phase);
        if let Some(policy) = policy.filter(|_| complete) {
            attach(binding, &object, (phase, policy), &mut policies);
        }
    }
    if complete && policies.is_empty() {
        let help = "an admission module needs at least one in a `.yaml`, `.yml` or `.json` file";
        diagnostics.errors.borrow_mut().push(
            Diagnostic::new(format!("the source has no {POLICY} or {MUTATING_POLICY}"))
                .with_help(help),
        );
    } else if complete {
        let defaults = source
            .get("values.yaml")
            .and_then(|content| plimsoll_yaml::read_all_utf8(content).ok()?.pop());
        let defaults = defaults.as_ref().map(|document| ("values.yaml", document));
        let field = Field::merged(settings, defaults, Labels::Path);
        let settings = Reader { field, diagnostics: &diagnostics };
        settings::apply(&settings, source.get("values.schema.json").is_some(), &mut policies);
    }
    for (policy, (_, object)) in policies.iter_mut().zip(&fields) {
        let bindings = std::mem::take(&mut policy.bindings);
        policy.bindings =
            bindings.into_iter().filter(|binding| !never_matches(policy, binding)).collect();
        if !policy.bindings.is_empty() {
            lint::lint(object, policy);
        }
    }
    if diagnostics.errors.borrow().is_empty() {
        let active = policies.iter().zip(&fields).filter(|it| !it.0.bindings.is_empty());
        types::check(source, active.map(|(_, (_, object))| object));
    }

    let [errors, warnings] = [&diagnostics.errors, &diagnostics.warnings].map(|found| {
        let mut found = found.take();
        found.sort_by(|a, b| a.position.cmp(&b.position));
        found.dedup();
        found
    });
    if errors.is_empty() { Ok((policies, warnings)) } else { Err(errors) }
}

fn is_manifest_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    matches!(extension.as_deref(), Some("yaml" | "yml" | "json"))
        && !matches!(path, "module.yaml" | "values.yaml" | "values.schema.json")
}

#[derive(Default)]
struct Objects<'d> {
    policies: Vec<(Phase, Reader<'d>)>,
    bindings: Vec<(Phase, Reader<'d>)>,
}

impl<'d> Objects<'d> {
    /// Adds a policy or a binding. Other manifests are skipped, with a diagnostic if they resemble
    /// one.
    ///
    /// The items of a list such as `ValidatingAdmissionPolicyList` inherit its version and kind.
    fn add(&mut self, mut object: Reader<'d>, inherited: Option<(&'d str, &'d str)>) {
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
        let is_other_engine = group.contains("kyverno")
            || group.contains("gatekeeper")
            || group.contains("kubewarden");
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
                let help = format!("only {POLICY}, {MUTATING_POLICY} and their bindings run");
                object
                    .get("kind")
                    .warn(format!("this `{}` is skipped", kind.escape_debug()), &help);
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
            _ => {}
        }
    }
}

/// The objects with their names, sorted, so that moving one to another file changes no answer.
fn by_name(objects: Vec<(Phase, Reader<'_>)>) -> Vec<((Phase, &str), Reader<'_>)> {
    let mut named = Vec::new();
    for (phase, object) in objects {
        let name =
            object.get("metadata").only(METADATA).require("name").name(names::dns1123_subdomain);
        named.push(((phase, name.unwrap_or_default()), object));
    }
    named.sort_by_key(|(name, _)| *name);
    for ((key @ (_, name), first), (other, second)) in named.iter().zip(named.iter().skip(1)) {
        if key == other && !name.is_empty() {
            let help = format!("the first is at {}", first.position().unwrap_or_default());
            second
                .get("metadata")
                .get("name")
                .error(format!("the name `{name}` is used twice"), Some(help));
        }
    }
    named
}

/// The index of a policy in `policies`, which are sorted by phase and name.
fn find(policies: &[Policy], phase: Phase, name: &str) -> Option<usize> {
    policies.binary_search_by(|it| (it.phase, it.name.as_str()).cmp(&(phase, name))).ok()
}

/// Adds `binding` to its policy. An unknown policy name is an error: otherwise the intended policy
/// would have no binding, and would apply the default action everywhere.
fn attach(
    binding: Binding,
    object: &Reader<'_>,
    (phase, name): (Phase, &str),
    policies: &mut [Policy],
) {
    if let Some(at) = find(policies, phase, name) {
        return policies[at].bindings.push(binding);
    }
    let names = policies.iter().filter(|it| it.phase == phase).map(|it| it.name.as_str());
    let help = object
        .suggest(name, names)
        .unwrap_or_else(|| "a binding and its policy must be in one module".into());
    object
        .get("spec")
        .get("policyName")
        .error(format!("there is no policy `{}`", name.escape_debug()), Some(help));
}

/// Whether a match condition is false for every request, given parameters that are known now.
fn never_matches(policy: &Policy, binding: &Binding) -> bool {
    let Params::Fixed(params) = binding.params else { return false };
    let arena = Arena::new();
    let mut scope = Scope::new(&policy.env, &arena);
    // Reading any other variable is an error here, so a result of false holds for every request.
    scope.set(policy.inputs.params, params);
    policy
        .conditions
        .iter()
        .any(|condition| scope.eval(&condition.program) == Ok(Value::Bool(false)))
}
