use plimsoll_sdk::{admission::Phase, contract::facts::Want};
use serde_json::{Value, json};

use crate::{
    assert_has, at,
    common::{admit_in, create},
    diagnostics, load, object, on_pod, pod, verdict,
};

fn policy(kind: &str, rest: &str) -> String {
    format!(
        "---
apiVersion: policies.kyverno.io/v1
kind: {kind}
metadata: {{name: p, namespace: shop}}
spec:
  matchConstraints:
    resourceRules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]
{rest}
"
    )
}

fn validating(rest: &str) -> String {
    policy("ValidatingPolicy", rest)
}

fn holds(expression: &str) -> String {
    validating(&format!("  validations: [{}]", json!({"expression": expression})))
}

fn mutated(rest: &str, mut object: Value) -> (Value, Vec<String>) {
    let answer =
        admit_in(Phase::Mutate, &load(&policy("MutatingPolicy", rest)).0, &create(&object), &[]).0;
    json_patch::patch(
        &mut object,
        &serde_json::from_value::<json_patch::Patch>(answer.patch.into()).unwrap(),
    )
    .unwrap();
    (object, answer.violations.into_iter().map(|it| it.message).collect())
}

fn cron_job() -> Value {
    let template = json!({"metadata": {"labels": {"app": "inner"}}, "spec": pod()["spec"]});
    let spec = json!({"jobTemplate": {"spec": {"template": template}}});
    json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": pod()["metadata"], "spec": spec})
}

#[test]
fn a_policy_stops_at_its_first_failure_and_has_kyvernos_messages() {
    for (rest, expected) in [
        (
            "validations: [{expression: 'true'}, {expression: 'false'}, {expression: 'false', message: b}]",
            "deny CEL expression validation failed at index 1",
        ),
        ("validations: [{expression: 'false', message: \"two\\nlines\"}]", "deny two\nlines"),
        (
            "validations: [{expression: 'false', message: a, messageExpression: object.no}]",
            "deny failed to evaluate message expression: no such key: no",
        ),
        (
            "failurePolicy: Ignore\n  validationActions: [Warn]\n  validations: [{expression: object.no}]",
            "warn error: no such key: no",
        ),
        (
            "matchConditions: [{name: a, expression: object.no}]",
            "deny failed to load context: no such key: no",
        ),
    ] {
        assert_eq!(on_pod(&validating(&format!("  {rest}"))), [expected]);
    }
    let excused = "  failurePolicy: Ignore\n  matchConditions: [{name: a, expression: object.no}]\n  validations: [{expression: 'false'}]";
    assert_eq!(on_pod(&validating(excused)), [""; 0]);
}

#[test]
fn the_libraries_give_kyvernos_results() {
    let digest = format!("sha256:{}", "a".repeat(64));
    for expression in [
        "[image('nginx').registry(), image('nginx').repository(), image('nginx').tag()] == ['index.docker.io', 'library/nginx', 'latest']",
        &format!(
            "cel.bind(i, image('localhost:5000/a/b:1@{digest}'), i.containsDigest() && i.tag() == '' && i.registry() == 'localhost:5000')"
        ),
        "!isImage('Upper') && !isImage('ab@sha256:1') && ['a/b:c'].all(image, image.startsWith('a'))",
        "parseServiceAccount('system:serviceaccount:a:b').Namespace == 'a' && user.parseServiceAccount('x').Name == ''",
        "object.kind.orValue('other') == 'Pod' && request.object.kind == 'Pod'",
        "base64.encode(b'hi') == 'aGk=' && string(base64.decode('aGk')) == 'hi'",
        "hash.md5('a') == '0cc175b9c0f1b6a831c399e269772661' && sha1('').startsWith('da39a3ee') && hash.sha256('').startsWith('e3b0c442')",
        "json.unmarshal(json.marshal({'a': [1]})).a == [1] && yaml.parse('a: [b]').a == ['b']",
        "gzip.decompress(gzip.compress('text')) == 'text'",
        "math.greatest(1, 2.5, 2u) == 2.5 && math.least([3, -1]) == -1 && math.round(2.345, 1) == 2.3 && math.abs(-2) == 2",
        "math.bitShiftRight(-1, 63) == 1 && math.bitXor(5, 1) == 4 && math.sign(-2.0) == -1.0",
        r"regex.replace('a1b2', '(\\d)', '<\\1$>', 1) == 'a<1$>b2' && regex.extractAll('a1b2', '[a-z](\\d)') == ['1', '2'] && !regex.extract('a', 'b').hasValue()",
        "listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v') == {'a': 1}",
        "time.now() == timestamp('2030-01-01T00:00:00Z') && time.toCron(time.now()) == '0 0 1 1 2'",
        "time.truncate(timestamp('2030-01-01T10:20:30Z'), duration('1h')) == timestamp('2030-01-01T10:00:00Z')",
        "exceptions.allowedImages == [] && namespaceObject.metadata.name == 'shop'",
    ] {
        assert_eq!(on_pod(&holds(expression)), [""; 0], "{expression}");
    }
}

#[test]
fn lookups_are_facts_that_the_module_declares() {
    let cluster = [object(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop, labels: {a: b}}}",
    )];
    let entry = "---\n{apiVersion: kyverno.io/v2, kind: GlobalContextEntry, metadata: {name: maps}, spec: {kubernetesResource: {version: v1, resource: configmaps, namespace: shop}}}";
    let namespaced = |it: &str| holds(it).replace("kind: V", "kind: NamespacedV");
    for text in [
        holds("resource.Get('v1', 'configmaps', 'shop', 'c').kind == 'ConfigMap'"),
        holds(
            "size(resource.list('v1', 'configmaps', 'shop', {'a': 'b'}).items) > size(resource.List('v1', 'configmaps', 'shop', {'a': 'c'}).items)",
        ),
        holds("size(globalContext.Get('maps', '')) == 1") + entry,
        namespaced("resource.Get('v1', 'configmaps', 'c').kind == 'ConfigMap'"),
    ] {
        let (module, description) = load(&text);
        let want = Want::Objects {
            api_version: "v1".into(),
            kind: "ConfigMap".into(),
            namespace: Some("shop".into()),
        };
        assert_eq!(description.facts, [want], "{text}");
        assert_eq!(verdict(&module, &create(&pod()), &cluster), [""; 0], "{text}");
    }
    let absent = holds("resource.Get('v1', 'configmaps', 'shop', 'c') != null");
    assert_eq!(
        on_pod(&absent),
        [r#"deny error: failed to get resource: configmaps "c" not found"#]
    );
    assert_eq!(on_pod(&namespaced("false")).len(), 1);
    assert_eq!(on_pod(&namespaced("false").replace("shop", "other")), [""; 0]);
}

#[test]
fn rules_for_controllers_are_made_by_rewriting_text() {
    let message = "object.metadata.labels.app + ' ' + object.metadata.namespace + ' ' + object.kind + ' ' + object.spec.containers[0].name";
    let rest = format!(
        "  validations: [{}]",
        json!({"expression": "false", "messageExpression": message})
    );
    let (module, description) = load(&validating(&rest));
    assert_eq!((description.routes.len(), description.routes[0].rules.len()), (1, 7));
    assert_eq!(verdict(&module, &create(&cron_job()), &[]), ["deny inner shop CronJob a"]);
    for choice in ["[]", "[deployments]"] {
        let narrowed = validating(&format!(
            "  autogen: {{podControllers: {{controllers: {choice}}}}}\n{rest}"
        ));
        assert_eq!(verdict(&load(&narrowed).0, &create(&cron_job()), &[]), [""; 0]);
    }
    let apply = "  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{spec: Object.spec{hostname: object.spec.containers[0].name}}'}}]";
    assert_eq!(
        mutated(apply, cron_job()).0["spec"]["jobTemplate"]["spec"]["template"]["spec"]["hostname"],
        "a"
    );
}

#[test]
fn mutations_share_their_variables_and_an_error_undoes_them_all() {
    let add = |path: &str, value: &str| {
        let expression =
            format!("[JSONPatch{{op: 'add', path: '/metadata/{path}', value: {value}}}]");
        json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}})
    };
    let head = "  variables: [{name: count, expression: size(object.metadata.labels)}]\n  matchConditions: [{name: a, expression: variables.count == 1}]";
    let steps = [
        add("labels/a", "'x'"),
        add("labels/b", "string(variables.count) + object.metadata.labels.a"),
    ];
    let (object, _) = mutated(&format!("{head}\n  mutations: {}", json!(steps)), pod());
    assert_eq!(object["metadata"]["labels"], json!({"app": "web", "a": "x", "b": "1x"}));

    let broken = format!("  mutations: {}", json!([add("labels/a", "'x'"), add("no/such", "1")]));
    let (object, messages) = mutated(&broken, pod());
    assert_eq!(object, pod());
    assert_has(&messages[0], "failed to evaluate policy: JSON Patch");
    assert_eq!(mutated(&format!("  failurePolicy: Ignore\n{broken}"), pod()), (pod(), vec![]));

    let atomic = "  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: \"Object{spec: Object.spec{nodeSelector: {'a': 'b'}}}\"}}]";
    assert_has(&mutated(atomic, pod()).1[0], "may not mutate atomic");
    let (object, _) =
        mutated(&format!("  evaluation: {{useServerSideApply: true}}\n{atomic}"), pod());
    assert_eq!(object["spec"]["nodeSelector"], json!({"a": "b"}));
}

#[test]
fn an_exception_exempts_or_allows_values_until_it_expires() {
    let exception = |rest: &str| {
        let head = "apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: e}";
        let text = holds("object.spec.containers[0].image in exceptions.allowedImages");
        on_pod(&format!("{text}---\n{{{head}, spec: {{policyRefs: [{{name: p, kind: ValidatingPolicy}}], {rest}}}}}")).is_empty()
    };
    assert!(
        exception("")
            && exception("images: [nginx]")
            && exception("expiresAt: '2030-01-01T00:00:01Z'")
    );
    assert!(!exception("images: [redis]") && !exception("expiresAt: '2030-01-01T00:00:00Z'"));
    assert!(!exception("matchConditions: [{name: a, expression: object.kind == 'Job'}]"));
}

#[test]
fn a_policy_can_be_off_for_admission_or_for_audits() {
    for (key, expected) in [("admission", [0, 1, 1]), ("background", [1, 0, 1])] {
        let module = load(&validating(&format!(
            "  evaluation: {{{key}: {{enabled: false}}}}\n  validations: [{{expression: 'false'}}]"
        )))
        .0;
        let found = ["admission", "audit", "test"]
            .map(|point| verdict(&module, &at(point, create(&pod())), &[]).len());
        assert_eq!(found, expected, "{key}");
    }
}

#[test]
fn what_cannot_run_is_named_with_the_way_out_and_is_an_error_if_nothing_else_can() {
    let other = |kind: &str, group: &str| {
        format!("{{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: p}}}}")
    };
    for (text, reason, way_out) in [
        (
            holds("http.Client('').get('u').ok"),
            "policy `p` is skipped: it calls `http.Client`",
            "resource.Get",
        ),
        (
            holds("image.getMetadata('a').ok"),
            "policy `p` is skipped: it calls `image.GetMetadata`",
            "where it is built",
        ),
        (holds("random('a') == 'a'"), "it calls `random`", "hash.sha256"),
        (
            holds("globalContext.Get('a', 'b').ok"),
            "it calls `globalContext.Get`",
            "without a projection",
        ),
        (
            holds("resource.Post('v1', 'pods', 'a', {}).ok"),
            "it calls `resource.Post`",
            "only a SubjectAccessReview",
        ),
        (validating("  evaluation: {mode: JSON}"), "is not `Kubernetes`", "leave this policy"),
        (
            other("ClusterPolicy", "kyverno.io"),
            "ClusterPolicy `p` is skipped",
            "rewrite it as a ValidatingPolicy",
        ),
        (other("ValidatingPolicy", "policies.kyverno.io"), "only a part of a policy", "Chainsaw"),
        (
            other("ValidatingPolicyy", "policies.kyverno.io"),
            "does not run this kind",
            "did you mean `ValidatingPolicy`",
        ),
    ] {
        assert!(crate::try_load(&[("a.yaml", &text)], json!({})).is_err());
        let beside = [("a.yaml", &*text), ("b.yaml", &holds("true").replace("name: p", "name: q"))];
        assert!(crate::try_load(&beside, json!({})).is_ok());
        for found in [diagnostics(&beside[..1]), diagnostics(&beside)] {
            assert_has(&found, reason);
            assert_has(&found, way_out);
        }
    }
}
