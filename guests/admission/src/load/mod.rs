//! Loads a source and its settings into policies, or reports every error in them.

mod binding;
mod conftest;
mod expressions;
mod gatekeeper;
mod kyverno;
mod language;
mod lint;
mod needs;
mod objects;
mod policy;
mod reader;
mod resources;
mod settings;
mod types;

use std::collections::BTreeSet;

use plimsoll_cel::{Arena, Scope, Value, names};
use plimsoll_sdk::{Diagnostic, Position, Source, admission::Phase};
use plimsoll_yaml::{Field, Labels};

use self::{
    language::Language,
    objects::Objects,
    reader::{Diagnostics, Reader},
};
use crate::policy::{Binding, Params, Policy};

/// The readers that a guest has for the policies of other engines.
pub(crate) struct Readers {
    objects: Option<ReadObjects>,
    template: Option<gatekeeper::CompileRego>,
    conftest: Option<ReadRego>,
}

type ReadObjects = fn(&Objects<'_>, &Reader<'_>, Option<gatekeeper::CompileRego>) -> Vec<Policy>;
type ReadRego = fn(&Source, &Objects<'_>, &Reader<'_>) -> Vec<Policy>;

impl Readers {
    pub(crate) const NONE: Self = Self { objects: None, template: None, conftest: None };
    pub(crate) const CEL: Self = Self { objects: Some(read_foreign), ..Self::NONE };
    pub(crate) const ALL: Self = Self {
        template: Some(gatekeeper::compile_rego),
        conftest: Some(conftest::read),
        ..Self::CEL
    };
}

fn read_foreign(
    objects: &Objects<'_>,
    settings: &Reader<'_>,
    compile: Option<gatekeeper::CompileRego>,
) -> Vec<Policy> {
    kyverno::read(objects).into_iter().chain(gatekeeper::read(objects, settings, compile)).collect()
}

/// The help for a policy that the module's guest has no reader for.
const WRONG_GUEST: &str =
    "the module's guest is for other policies; remove `guest` from `module.yaml`";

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
    readers: &Readers,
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
        objects.add(Reader { field, diagnostics: &diagnostics, is_foreign: false }, None);
    }
    // If a policy could not be read, every reference to it would be reported as an error too.
    let complete = diagnostics.errors.borrow().is_empty();

    let defaults = source
        .get("values.yaml")
        .and_then(|content| plimsoll_yaml::read_all_utf8(content).ok()?.pop());
    let defaults = defaults.as_ref().map(|document| ("values.yaml", document));
    let field = Field::merged(settings, defaults, Labels::Path);
    let settings = Reader { field, diagnostics: &diagnostics, is_foreign: false };

    objects.name_foreign_policies();
    let language = Language::kubernetes();
    let fields = by_name(std::mem::take(&mut objects.policies));
    let mut policies: Vec<Policy> = fields
        .iter()
        .map(|((phase, name), object)| policy::read(object, name, *phase, &language))
        .collect();
    for ((phase, name), object) in by_name(std::mem::take(&mut objects.bindings)) {
        let (binding, policy) = binding::read(&object, name, phase);
        if let Some(policy) = policy.filter(|_| complete) {
            attach(binding, &object, (phase, policy), &mut policies);
        }
    }
    policies.extend(
        readers.objects.into_iter().flat_map(|read| read(&objects, &settings, readers.template)),
    );
    let rego = conftest::files(source).next().map(|(path, _)| Position::new(path, 0, 0));
    if let (Some(read), Some(_)) = (readers.conftest, &rego) {
        policies.extend(read(source, &objects, &settings));
    }
    let foreign =
        objects.kyverno.first().or(objects.constraints.first()).and_then(|it| it.object.position());
    let unread = [
        foreign.filter(|_| readers.objects.is_none()),
        rego.filter(|_| readers.conftest.is_none()),
    ];
    for position in unread.into_iter().flatten() {
        settings
            .report(Diagnostic::new("this cannot be loaded").at(position).with_help(WRONG_GUEST));
    }
    policies.sort_by(|a, b| (a.phase, &a.name).cmp(&(b.phase, &b.name)));

    let is_readable = diagnostics.errors.borrow().is_empty();
    if is_readable && policies.is_empty() {
        let errors = Some(diagnostics.skipped.take()).filter(|skipped| !skipped.is_empty());
        diagnostics.errors.replace(errors.unwrap_or_else(|| vec![objects.why_no_policy()]));
    } else if complete && (is_readable || !objects.has_foreign_policies() && !policies.is_empty()) {
        settings::apply(&settings, source.get("values.schema.json").is_some(), &mut policies);
    }
    let mut active = Vec::new();
    for (policy, (_, object)) in policies.iter_mut().filter(|it| it.is_native()).zip(&fields) {
        let bindings = std::mem::take(&mut policy.bindings);
        policy.bindings =
            bindings.into_iter().filter(|binding| !never_matches(policy, binding)).collect();
        if !policy.bindings.is_empty() {
            lint::lint(object, policy);
            active.push(object);
        }
    }
    if diagnostics.errors.borrow().is_empty() {
        types::check(source, active.into_iter());
    }

    diagnostics.warnings.borrow_mut().extend(diagnostics.skipped.take());
    let [errors, warnings] = [&diagnostics.errors, &diagnostics.warnings].map(|found| {
        let mut found = found.take();
        found.sort_by(|a, b| a.position.cmp(&b.position));
        let mut seen = BTreeSet::new();
        found.retain(|it| seen.insert((it.position.clone(), it.message.clone())));
        found
    });
    if errors.is_empty() { Ok((policies, warnings)) } else { Err(errors) }
}

fn is_manifest_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    matches!(extension.as_deref(), Some("yaml" | "yml" | "json"))
        && !matches!(path, "module.yaml" | "values.yaml" | "values.schema.json")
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
