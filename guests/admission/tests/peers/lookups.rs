use serde_json::json;

use crate::{assert_has, common::create, diagnostics, load, object, pod, verdict};

fn policy(expression: &str) -> String {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "p"}, "spec": spec})
        .to_string()
}

/// The fake host ignores filters on fields, as a host of an earlier release does.
#[test]
fn lists_have_the_other_objects_that_match() {
    let other = |name: &str, namespace: &str, port: u16| {
        object(&format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, namespace: {namespace}, labels: {{a: {name}}}}}, spec: {{ports: [{{port: {port}}}]}}}}"
        ))
    };
    let cluster = [pod(), other("db", "shop", 1), other("web", "other", 2)];
    for expression in [
        "cluster.list('v1', 'Pod', '').map(p, p.metadata.namespace) == ['shop', 'other']",
        "size(cluster.list('v1', 'Pod', request.namespace)) == 1 && size(cluster.list('v1', 'Pod', '', {'a': 'web'})) == 1",
        "cluster.find('v1', 'Pod', '', 'spec.ports.port', [2, 3]).map(p, p.metadata.namespace) == ['other']",
        "size(cluster.find('v1', 'Pod', '', 'metadata.name', 'web')) == 1 && cluster.find('v1', 'Pod', '', 'kind', []) == []",
        "cluster.get('v1', 'Pod', 'shop', 'db').value().kind == 'Pod' && !cluster.get('v1', 'Pod', 'shop', 'x').hasValue()",
    ] {
        let (module, description) = load(&policy(expression));
        assert_eq!(
            (verdict(&module, &create(&pod()), &cluster), description.warnings),
            (vec![], vec![]),
            "{expression}"
        );
    }
}

#[test]
fn a_lookup_that_could_never_find_anything_is_refused() {
    for (call, expected) in [
        ("list('v1', 'pods', '')", "`v1` has no kind `pods`"),
        ("list('v1', 'Ingress', '')", "`v1` has no kind `Ingress`"),
        ("list('v1', object.kind, '')", "must be constants"),
        ("find('v1', 'Pod', '', 'spec.containers[*].name', 'a')", "must be a constant path"),
    ] {
        assert_has(
            &diagnostics(&[("a.json", &policy(&format!("cluster.{call} == []")))]),
            expected,
        );
    }
}
