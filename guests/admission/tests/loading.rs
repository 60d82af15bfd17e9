//! Loading: errors, warnings and the description.

#![cfg(test)]

use plimsoll_admission::Admission;
use plimsoll_sdk::{
    Diagnostic,
    admission::{Admitter, Description, FailurePolicy},
};
use serde_json::{Value, json};

const POLICY: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}
  validations:
  - expression: object.spec.replicas < 5
";
const BINDING: &str = "\
apiVersion: admissionregistration.k8s.io/v1beta1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas}
spec:
  policyName: replicas
  validationActions: [Deny]
";

fn load(files: &[(&str, &str)], settings: Value) -> Result<Description, Vec<String>> {
    let loaded = Admission::load(files.iter().copied().collect(), settings);
    loaded.map(|(_, description)| description).map_err(|errors| lines(&errors))
}

fn lines(diagnostics: &[Diagnostic]) -> Vec<String> {
    diagnostics.iter().map(Diagnostic::to_string).collect()
}

fn errors(text: &str) -> Vec<String> {
    load(&[("p.yaml", text)], json!({})).unwrap_err()
}

fn warnings(text: &str) -> Vec<String> {
    lines(&load(&[("p.yaml", text)], json!({})).unwrap().warnings)
}

#[test]
fn reports_every_error_with_its_position_and_a_suggestion() {
    let text = format!(
        "{POLICY}    mesage: a\n  - expression: |\n      true &&\n        objet.a\n  failurePolicy: fail\n"
    );
    for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(
            errors(&text.replace("CREATE", "CRAETE")),
            [
                "p.yaml:7:59: `spec.matchConstraints.resourceRules[0].operations[0]` cannot be `CRAETE` (did you mean `CREATE`?)",
                "p.yaml:10:5: unknown field `spec.validations[0].mesage` (did you mean `message`?)",
                "p.yaml:13:9: undeclared name `objet` (did you mean `object`?)",
                "p.yaml:14:18: `spec.failurePolicy` cannot be `fail` (did you mean `Fail`?)",
            ]
        );
    }
}

#[test]
fn refuses_what_the_api_server_refuses_with_one_error_each() {
    let both = format!("{POLICY}---\n{BINDING}");
    let test = "object.spec.replicas < 5";
    let spec = |extra: &str| format!("  {extra}\n  validations:");
    for (old, new, expected) in [
        ("validations:", "validatons:".into(), "did you mean `validations`?"),
        ("apiVersions: [v1], ", String::new(), "resourceRules[0].apiVersions` is required"),
        ("[deployments]", "deployments".into(), "resources` must be a list"),
        ("[deployments]", "['*', pods]".into(), "cannot list a resource beside `*`"),
        ("[deployments]", "[pods/*, pods/exec]".into(), "cannot list `pods/exec` beside `pods/*`"),
        ("[CREATE]", "[CREATE, '*']".into(), "cannot list anything beside `*`"),
        ("k8s.io/v1\n", "k8s.io/v2\n".into(), "write `admissionregistration.k8s.io/v1`"),
        ("Policy\n", "Polcy\n".into(), "did you mean `ValidatingAdmissionPolicy`?"),
        ("kind: ValidatingAdmissionPolicy\n", String::new(), "has no `kind`"),
        (test, "true".into(), "must be a string (put it in quotes)"),
        (test, "\"'a'\"".into(), "must evaluate to bool, not string"),
        (test, "object.?spec.paused".into(), "must evaluate to bool, not optional_type"),
(test, "object.a <".into(), "syntax error"),
        (test, "params.a == 1".into(), "give the policy a `spec.paramKind`"),
        (test, "request.uid == ''".into(), "`request` has no field `uid`"),
        (test, format!("{test}\n    messageExpression: authorizer.path('/').check('get').reason()"), "messages and audit annotations cannot use it"),
        (test, "Object{}.a == 1".into(), "undeclared type `Object`"),
        (test, format!("{test}\n    message: \"a\\nb\""), "cannot have a line break"),
        (test, format!("{test}\n    reason: Unauthorized"), "expected one of `Forbidden`"),
        ("  validations:", spec("variables: [{name: a-b, expression: '1'}]"), "cannot be `a-b`"),
        ("  validations:", spec("variables: [{name: a, expression: variables.b}, {name: b, expression: variables.a}]"), "undeclared name `variables`"),
        ("  validations:", spec("matchConditions: [{name: a, expression: variables.a}]"), "run before `variables` exist"),
        ("  validations:", spec("matchConditions: [{name: a, expression: 'true'}, {name: a, expression: 'true'}]"), "repeats `a`"),
        ("policyName: replicas", "policyName: replica".into(), "there is no policy `replica` (did you mean `replicas`?)"),
        ("[Deny]", "[Deny, Warn]".into(), "cannot have both `Deny` and `Warn`"),
        ("[Deny]", "[]".into(), "`spec.validationActions` is required"),
        ("[Deny]", "[Deny]\n  paramRef: {name: a}".into(), "parameterNotFoundAction` is required"),
        ("[Deny]", "[Deny]\n  paramRef: {parameterNotFoundAction: Deny}".into(), "exactly one of `name` and `selector`"),
        ("[Deny]", "[Deny]\n  matchResources: {objectSelector: {matchExpressions: [{key: a, operator: In}]}}".into(), "values` is required"),
    ] {
        let found = errors(&both.replacen(old, &new, 1));
        assert!(found.len() == 1 && found[0].contains(expected) && found[0].starts_with("p.yaml:"), "{new}: {found:?}");
    }
}

#[test]
fn limits_match_conditions_as_the_api_server_does() {
    let with = |count| {
        (0..count).fold(format!("{POLICY}  matchConditions:\n"), |text, n| {
            text + &format!("  - {{name: c{n}, expression: 'true'}}\n")
        })
    };
    assert!(warnings(&with(64)).is_empty());
    assert_eq!(errors(&with(65)), ["p.yaml:11:3: `spec.matchConditions` has more than 64 items"]);
}

#[test]
fn warns_when_yaml_reads_a_negation_as_a_tag() {
    let with = |expression: &str| warnings(&POLICY.replace("object.spec.replicas < 5", expression));
    assert_eq!(with("'!has(object.spec.paused) && true'"), [""; 0]);
    assert_eq!(with("!!str true == true"), [""; 0]);
    for swallowed in ["!has(object.spec.paused) && true == true", "! object.spec.paused"] {
        let warnings = with(swallowed);
        assert!(warnings[0].contains("YAML takes `!` as a tag (put it in quotes)"), "{warnings:?}");
    }
}

#[test]
fn needs_one_policy_of_each_name_and_at_least_one() {
    assert!(
        errors("kind: ConfigMap")[0].starts_with("the source has no ValidatingAdmissionPolicy")
    );
    assert_eq!(
        load(&[("a.yaml", POLICY), ("b.yml", POLICY)], json!({})).unwrap_err(),
        ["b.yml:3:18: the name `replicas` is used twice (the first is at a.yaml:1:1)"]
    );
}

#[test]
fn skips_other_files_and_manifests() {
    let files = [
        ("p.yaml", POLICY),
        ("values.yaml", POLICY),
        ("README.md", "{"),
        ("x.json", "[1]"),
        ("c.yaml", "apiVersion: v1\nkind: ConfigMap"),
    ];
    let description = load(&files, json!({})).unwrap();
    assert_eq!((description.routes.len(), description.warnings), (1, vec![]));
}

#[test]
fn warns_about_likely_mistakes() {
    let pods = |resources: &str| {
        let rule = format!("[''], apiVersions: [v1], operations: ['*'], resources: [{resources}]");
        POLICY
            .replace(
                "[apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]",
                &rule,
            )
            .replace("replicas < 5", "containers == []")
    };
    assert!(warnings(&pods("pods, pods/ephemeralcontainers")).is_empty());
    for (text, expected) in [
        (pods("pods"), "pods/ephemeralcontainers"),
        (
            POLICY.replace("deployments", "Deployment"),
            "`Deployment` in `resources` matches nothing",
        ),
        (POLICY.replace("replicas < 5", "paused"), "add `== true`"),
        (
            format!("{POLICY}  paramKind: {{apiVersion: v1, kind: ConfigMap}}"),
            "its `params` is null",
        ),
        (
            format!(
                "{POLICY}  variables: [{{name: a, expression: '1'}}, {{name: a, expression: '2'}}]"
            ),
            "`a` is declared again",
        ),
        (
            format!("{POLICY}---\napiVersion: kyverno.io/v1\nkind: ClusterPolicy"),
            "ClusterPolicy `` is skipped: Kyverno has deprecated",
        ),
    ] {
        let found = warnings(&text);
        assert!(found.len() == 1 && found[0].contains(expected), "{found:?}");
    }
}

#[test]
fn warns_of_types_at_the_expressions_own_line_and_column() {
    let text = format!(
        "{POLICY}  - expression: |\n      1 == 1.0 ||\n        has(object.spec.template.spec.hostNetwrk)\n    messageExpression: \"object.kind\"\n"
    );
    for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(
            warnings(&text),
            [
                "p.yaml:11:9: the API server would refuse this expression: `int` is compared with `double` (convert one of them with `int(...)` or `double(...)`)",
                "p.yaml:12:39: `PodSpec` has no field `hostNetwrk` (did you mean `hostNetwork`?)",
                "p.yaml:13:25: the API server would refuse this expression: the result must be known to be `string`, but is `dyn` (wrap it in `string(...)`)",
            ]
        );
    }
}

#[test]
fn a_source_that_is_not_portable_hears_only_of_mistakes() {
    let text = POLICY.replace("replicas < 5", "replica in [1, 'a'].distinct()");
    assert_eq!(warnings(&text).len(), 2);
    let files = [("p.yaml", text.as_str()), ("module.yaml", "portable: false")];
    assert_eq!(
        lines(&load(&files, json!({})).unwrap().warnings),
        ["p.yaml:9:29: `DeploymentSpec` has no field `replica` (did you mean `replicas`?)"]
    );
}

#[test]
fn says_so_when_it_stops_checking_types() {
    let rules = format!("  - expression: {}\n", ["has(object.a)"; 10].join(" && ")).repeat(200);
    let found = warnings(&format!("{POLICY}{rules}---\n{}", POLICY.replace("name: r", "name: z")));
    assert_eq!(found.len(), 2001);
    assert!(found[2000].contains("types were not checked in this policy"), "{}", found[2000]);
}

#[test]
fn checks_settings_strictly() {
    for (settings, expected) in [
        (
            json!({"defaultActoin": "warn"}),
            "unknown setting `defaultActoin` (did you mean `defaultAction`?)",
        ),
        (json!({"level": "a"}), "unknown setting `level`"),
        (json!({"defaultAction": "Warn"}), "did you mean `warn`?"),
        (json!({"policies": {"replica": {"action": "warn"}}}), "did you mean `replicas`?"),
        (json!({"policies": {"replicas": "warn"}}), "`policies.replicas` must be a map"),
        (json!({"policies": {"replicas": {"params": {}}}}), "takes no parameters"),
        (
            json!({"exemptions": [{"policy": "other", "namespaces": ["a"]}]}),
            "policy `other`, which this module does not have",
        ),
        (json!({"exemptions": [{"namespaces": ["a"]}]}), "`exemptions[0].policy` is required"),
        (
            json!({"exemptions": [{"policy": "replicas", "namespaces": []}]}),
            "does not say what is exempt",
        ),
        (
            json!({"exemptions": [{"policy": "replicas", "namespaces": ["Kube_*"]}]}),
            "cannot be `Kube_*`",
        ),
    ] {
        let found = load(&[("p.yaml", POLICY)], settings).unwrap_err();
        assert!(found.len() == 1 && found[0].contains(expected), "{found:?}");
    }
    assert!(
        load(&[("p.yaml", POLICY), ("values.schema.json", "{}")], json!({"level": "a"})).is_ok()
    );
    let from_file = load(
        &[("p.yaml", POLICY), ("values.yaml", "\ndefaultAction: a")],
        json!({"defaultAction": "a"}),
    );
    assert!(from_file.unwrap_err()[0].starts_with("values.yaml:2:16: "));
}

#[test]
fn describes_one_route_per_set_of_rules_and_failure_policy() {
    let named = |name: &str| POLICY.replace("name: replicas", &format!("name: {name}"));
    let ignoring = named("c") + "  failurePolicy: Ignore";
    let dormant = named("g") + "  matchConditions: [{name: a, expression: 'false'}]";
    let text = [
        named("b"),
        named("a"),
        ignoring,
        named("d"),
        named("e").replace("CREATE", "UPDATE"),
        named("f"),
        dormant,
    ]
    .join("\n---\n");
    let settings = json!({"policies": {"d": {"action": "warn"}, "f": {"action": "off"}}});
    let description = load(&[("p.yaml", &text)], settings).unwrap();
    let routes: Vec<_> = description
        .routes
        .iter()
        .map(|route| (route.policies.join(" "), route.failure_policy))
        .collect();
    assert_eq!(
        routes,
        [
            ("a b".into(), FailurePolicy::Fail),
            ("c d".into(), FailurePolicy::Ignore),
            ("e".into(), FailurePolicy::Fail)
        ]
    );
    assert_eq!(description.facts, []);
}

#[test]
fn describes_the_facts_that_it_may_ask_for() {
    let text = format!(
        "{POLICY}  paramKind: {{apiVersion: v1, kind: ConfigMap}}\n---\n{BINDING}  paramRef: {{name: a, namespace: ops, parameterNotFoundAction: Deny}}\n  matchResources: {{namespaceSelector: {{matchLabels: {{a: b}}}}}}"
    );
    assert_eq!(
        json!(load(&[("p.yaml", &text)], json!({})).unwrap().facts),
        json!([
            {"type": "objects", "apiVersion": "v1", "kind": "ConfigMap", "namespace": "ops"},
            {"type": "objects", "apiVersion": "v1", "kind": "Namespace"},
        ])
    );
}
