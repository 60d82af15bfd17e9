//! Nothing is deleted while something points at it.

use serde_json::json;

use super::{
    shop::{Shop, objects},
    world::{assert_says, at},
};

const NAMESPACE: &str = "/api/v1/namespaces/old";

/// Each points into `old` in its own way. Nothing is ever called, since no rule matches.
const REFERRERS: &str = r#"
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: by-service}
  webhooks:
    - &hook {name: a.example.com, clientConfig: &service {service: {namespace: old, name: api}}, sideEffects: None, admissionReviewVersions: [v1]}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: by-url}
  webhooks: [{<<: *hook, clientConfig: {url: "https://api.old.svc.cluster.local:8443/check"}}]
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: carts.shop.example}
  spec:
    group: shop.example
    scope: Cluster
    names: {kind: Cart, plural: carts}
    conversion: {strategy: Webhook, webhook: {clientConfig: *service, conversionReviewVersions: [v1]}}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
- {apiVersion: shop.example/v1, kind: Cart, metadata: {name: custom}, spec: {items: [{keyRef: {namespace: old, name: key}}]}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: parameters}
  spec: {policyName: any, validationActions: [Deny], paramRef: {namespace: old, selector: {}, parameterNotFoundAction: Deny}}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: volume}
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
    csi: {driver: disk.example, volumeHandle: a, nodeStageSecretRef: {namespace: old, name: key}}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: class}
  provisioner: disk.example
  parameters: {csi.storage.k8s.io/provisioner-secret-namespace: old, csi.storage.k8s.io/provisioner-secret-name: key}
- {apiVersion: v1, kind: Service, metadata: {namespace: default, name: alias}, spec: {type: ExternalName, externalName: api.old.svc.cluster.local}}
- apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1.stock.example}
  spec: {group: stock.example, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: old, name: api}}
"#;

#[test]
fn a_namespace_is_kept_for_each_thing_that_points_into_it_unless_the_plan_ignores_that() {
    let (shop, referrers) = (Shop::new(), objects(REFERRERS));
    shop.add(&referrers);
    shop.open_gate();
    let said =
        shop.migrate("--timeout=2m", 1, "the namespace `old` is kept, since it is pointed at by");
    for referrer in &referrers {
        assert_says(&said, &format!("{}`", referrer["metadata"]["name"].as_str().unwrap()));
    }
    assert!(shop.has(NAMESPACE));

    for referrer in referrers.iter().rev().filter(|it| it["kind"] != "StorageClass") {
        shop.delete(&shop.path(referrer)).success();
    }
    let ignore = |name| json!({"cleanUp": {"ignoreReferencesFrom": [{"kind": "StorageClass", "name": name}]}});
    shop.plan(json!([]), ignore("other*"));
    shop.migrate("--timeout=2m", 1, "StorageClass `class`");
    shop.plan(json!([]), ignore("cl*"));
    shop.migrate("--timeout=2m", 0, "the legacy installation is gone");
}

#[test]
fn a_component_stays_while_it_is_called_and_leaves_what_others_use() {
    let shop = Shop::new();
    let hook = objects(REFERRERS).remove(0);
    let mut neighbour = Shop::deployment("old", "neighbour");
    neighbour["spec"]["template"]["spec"]["volumes"] =
        json!([{"name": "a", "secret": {"secretName": "used"}}]);
    shop.add(&[hook.clone(), neighbour]);
    shop.add(&objects(
        r#"
- {apiVersion: v1, kind: Service, metadata: {namespace: old, name: api}, spec: {selector: &shop {app: shop}, ports: [{port: 443}]}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: old, name: used, labels: *shop}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: old, name: unused, labels: *shop}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: old, name: neighbour, labels: *shop}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: &rights {namespace: old, name: rights, labels: *shop}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: *rights, roleRef: {kind: Role, name: rights}, subjects: [{kind: ServiceAccount, name: neighbour}]}
"#,
    ));
    shop.open_gate();
    let words =
        "the old `shop` is kept, since it is called by MutatingWebhookConfiguration `by-service`";
    shop.migrate("--timeout=2m", 1, words);
    assert!(shop.has(&at("old", "deployments/shop")));

    shop.delete(&shop.path(&hook)).success();
    let said = shop.migrate("--timeout=2m --stop-after=reap", 0, "");
    let deleted =
        said.lines().filter_map(|it| it.strip_prefix("reap: delete ")?.split(" (").next());
    assert_eq!(deleted.collect::<Vec<_>>(), ["Deployment `old/shop`", "Secret `old/unused`"]);
}

#[test]
fn a_definition_is_kept_for_a_policy_that_reads_it_and_for_what_its_objects_own() {
    let shop = Shop::new();
    let mut definition = objects(REFERRERS).remove(2);
    definition["spec"]["conversion"] = json!(null);
    let policy = objects(
        r#"
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: reader}
  spec:
    paramKind: {apiVersion: shop.example/v1, kind: Cart}
    matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}
    validations: [{expression: "true"}]
"#,
    );
    shop.add(&[definition.clone(), policy[0].clone()]);
    let cart = json!({"apiVersion": "shop.example/v1", "kind": "Cart", "metadata": {"name": "a"}});
    let uid = &shop.create(&cart).success()["metadata"]["uid"];
    let owners =
        json!([{"apiVersion": "shop.example/v1", "kind": "Cart", "name": "a", "uid": uid}]);
    shop.add(&[json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "receipt", "ownerReferences": owners}})]);
    shop.open_gate();
    shop.plan(json!([]), json!({"legacy": {"definitions": ["carts.shop.example"]}}));

    shop.migrate("--timeout=2m", 1, "is named by ValidatingAdmissionPolicy `reader`");
    shop.delete(&shop.path(&policy[0])).success();
    shop.migrate("--timeout=2m", 1, "is the kind that owns Secret `default/receipt`");
    assert!(shop.has(&shop.path(&definition)));

    shop.patch(&at("default", "secrets/receipt"), &json!({"metadata": {"ownerReferences": null}}))
        .success();
    shop.delete(&shop.path(&cart)).success();
    shop.migrate("--timeout=2m", 0, "the legacy installation is gone");
    assert!(shop.has(&at("default", "secrets/receipt")));
}
