//! Reading Kyverno's ValidatingPolicies and MutatingPolicies, with their exceptions.

mod autogen;

use std::rc::Rc;

use plimsoll_sdk::{
    Diagnostic,
    admission::{EnforcementPoint, Phase, Scope},
    contract::selector::{Operator, Requirement},
};

use super::{
    binding,
    expressions::{
        annotations, conditions, failure_policy, mutations, validation, variables,
        without_variables,
    },
    language::Language,
    needs,
    objects::{Foreign, Objects},
    policy::reinvocation,
    reader::Reader,
    resources, settings,
};
use crate::{
    anchors,
    functions::GlobalEntry,
    policy::{Binding, Dialect, Exception, Kyverno, Policy},
    request::{NAME_LABEL, api_version},
};

const COMMON_FIELDS: [&str; 8] = [
    "auditAnnotations",
    "autogen",
    "evaluation",
    "failurePolicy",
    "matchConditions",
    "matchConstraints",
    "variables",
    "webhookConfiguration",
];
const STORED: &str =
    "an admission module changes only the object of a request; leave this with Kyverno";

/// What the policies of a source share.
struct Context<'o, 'd> {
    language: Language,
    exceptions: Vec<&'o Foreign<'d>>,
    global_entries: Rc<[GlobalEntry]>,
}

/// The policies that can run.
pub(super) fn read(objects: &Objects<'_>) -> Vec<Policy> {
    let exceptions = Vec::from_iter(objects.of_kind("PolicyException"));
    exceptions.iter().for_each(|exception| check_exception(exception, objects));
    if objects.kyverno.is_empty() {
        return Vec::new();
    }
    let global_entries = objects.of_kind("GlobalContextEntry").filter_map(global_entry).collect();
    let context = Context { language: Language::kyverno(), exceptions, global_entries };
    objects.kyverno.iter().filter_map(|policy| context.policy(policy)).collect()
}

impl Context<'_, '_> {
    fn policy(&self, foreign: &Foreign<'_>) -> Option<Policy> {
        let (spec, what) = (foreign.object.require("spec"), format!("policy `{}`", foreign.name));
        let own: &[&str] = match foreign.phase() {
            Phase::Mutate => &[
                "mutations",
                "reinvocationPolicy",
                "targetMatchConditions",
                "targetMatchConstraints",
            ],
            Phase::Validate => &["validations", "validationActions"],
        };
        spec.only(&[&COMMON_FIELDS[..], own].concat());
        let evaluation = spec.get("evaluation");
        evaluation.only(&[
            "admission",
            "background",
            "mode",
            "mutateExisting",
            "skipBackgroundRequests",
            "useServerSideApply",
        ]);
        let is_enabled = |key| evaluation.get(key).get("enabled").flag();
        if evaluation.get("mode").text().is_some_and(|mode| mode != "Kubernetes") {
            let help = "a module judges only objects of Kubernetes; leave this policy with Kyverno";
            evaluation.get("mode").skip(&what, "its `evaluation.mode` is not `Kubernetes`", help);
            return None;
        }
        let targets = spec.get("targetMatchConstraints");
        if targets.value.as_object().is_some_and(|fields| !fields.is_empty()) {
            targets.skip(&what, "it changes other objects than the request's", STORED);
            return None;
        }
        if is_enabled("mutateExisting") == Some(true) {
            let message = format!("{what} changes only new requests here, and no stored objects");
            evaluation.get("mutateExisting").warn(message, STORED);
        }

        let mut policy = self.rules(foreign, &spec);
        anchors::place_expressions(&spec, &mut policy);
        if !needs::collect(&mut policy, spec.diagnostics) {
            return None;
        }
        policy.generated = autogen::generate(&policy, &spec, |copy| self.rules(foreign, copy));
        let points =
            [("admission", EnforcementPoint::Admission), ("background", EnforcementPoint::Audit)];
        let off_at =
            points.into_iter().filter(|(key, _)| is_enabled(key) == Some(false)).map(|it| it.1);
        let actions = binding::actions(&spec.get("validationActions"));
        policy.bindings =
            vec![Binding { off_at: off_at.collect(), ..Binding::unnamed(&policy.source, actions) }];
        Some(policy)
    }

    /// What a policy matches and does. `spec` is its own, or a generated copy's.
    fn rules(&self, foreign: &Foreign<'_>, spec: &Reader<'_>) -> Policy {
        let source = foreign.object.position().unwrap_or_default();
        let mut policy = self.language.policy(&foreign.name, foreign.phase(), source);
        policy.failure_policy = failure_policy(&spec.get("failurePolicy")).unwrap_or_default();
        let constraints = spec.require("matchConstraints");
        if constraints.is_set() {
            constraints.require("resourceRules");
        }
        policy.constraints = resources::matcher(&constraints);
        let namespace =
            foreign.kind.starts_with("Namespaced").then(|| foreign.namespace().to_owned());
        if let Some(own) = namespace.clone() {
            let requirement =
                Requirement { key: NAME_LABEL.into(), operator: Operator::In, values: vec![own] };
            policy.constraints.namespaces.match_expressions.push(requirement);
            policy.constraints.rules.iter_mut().for_each(|it| it.rule.scope = Scope::Namespaced);
        }

        let exceptions =
            self.exceptions.iter().filter(|it| references(it).any(|it| names(&it, foreign)));
        let exceptions = exceptions.map(|it| exception(it, &policy)).collect();
        let allowed = policy.env.variable("exceptions");
        let before_variables = without_variables(&policy.env);
        policy.variables = variables(&spec.get("variables"), &mut policy.env);
        let env = if policy.phase == Phase::Mutate { &policy.env } else { &before_variables };
        policy.conditions = conditions(&spec.get("matchConditions"), env);
        policy.annotations = annotations(&spec.get("auditAnnotations"), &policy.env);
        if policy.phase == Phase::Mutate {
            policy.reinvocation = reinvocation(&spec.get("reinvocationPolicy"));
            mutations(spec, &mut policy);
        } else {
            let items = spec.get("validations").items();
            policy.validations =
                items.iter().filter_map(|it| validation(it, &policy.env, &policy.env)).collect();
        }
        policy.dialect = Dialect::Kyverno(Kyverno {
            namespace,
            exceptions,
            allowed,
            global_entries: self.global_entries.clone(),
            server_side_apply: spec.get("evaluation").get("useServerSideApply").flag()
                == Some(true),
        });
        policy
    }
}

fn references<'d>(exception: &Foreign<'d>) -> impl Iterator<Item = Reader<'d>> {
    exception.object.get("spec").require("policyRefs").items().into_iter()
}

fn names(reference: &Reader<'_>, policy: &Foreign<'_>) -> bool {
    reference.value["name"] == policy.own_name() && reference.value["kind"] == policy.kind
}

fn check_exception(exception: &Foreign<'_>, objects: &Objects<'_>) {
    let fields = [
        "policyRefs",
        "matchConditions",
        "images",
        "allowedValues",
        "reportResult",
        "expiresAt",
        "evaluationMode",
        "properties",
    ];
    exception.object.get("spec").only(&fields);
    for reference in
        references(exception).filter(|it| !objects.kyverno.iter().any(|policy| names(it, policy)))
    {
        let [kind, name] = ["kind", "name"]
            .map(|key| reference.value[key].as_str().unwrap_or_default().escape_debug());
        let message = format!(
            "PolicyException `{}` names {kind} `{name}`, which the source does not have",
            exception.name
        );
        reference.warn(
            message,
            &format!("{}put the exception in the policy's module", Diagnostic::ADVICE),
        );
    }
}

fn exception(exception: &Foreign<'_>, policy: &Policy) -> Exception {
    let spec = exception.object.get("spec");
    Exception {
        name: format!("{}/{}", exception.namespace(), exception.name),
        conditions: conditions(&spec.get("matchConditions"), &without_variables(&policy.env)),
        images: spec.get("images").texts(),
        values: spec.get("allowedValues").texts(),
        reports_pass: spec.get("reportResult").text() == Some("pass"),
        expiry: Some(spec.get("expiresAt"))
            .filter(Reader::is_set)
            .and_then(|it| settings::expiry(&it)),
    }
}

fn global_entry(entry: &Foreign<'_>) -> Option<GlobalEntry> {
    let cached = entry.object.get("spec").get("kubernetesResource");
    let text = |key| cached.get(key).text();
    Some(GlobalEntry {
        name: entry.name.clone(),
        api_version: api_version(text("group").unwrap_or_default(), text("version")?),
        resource: text("resource")?.into(),
        namespace: text("namespace").unwrap_or_default().into(),
    })
}
