//! The old installation's rights, and the limits on them, while it runs and afterwards.

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::{
    shop::{Shop, objects},
    world::{RBAC, items},
};

const VERSION: &str = "rbac.authorization.k8s.io/v1";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const OLD: &str = "system:serviceaccount:old:shop";

/// A role that grants `get` on the resource of the same name.
fn role(name: &str) -> Value {
    let rules = json!([{"apiGroups": [""], "resources": [name], "verbs": ["get"]}, {"nonResourceURLs": ["/shop"], "verbs": ["get"]}]);
    json!({"apiVersion": VERSION, "kind": "ClusterRole", "metadata": {"name": name, "labels": {"part": name}}, "rules": rules})
}

fn binding(namespace: Option<&str>, name: &str, role: &str, subjects: Value) -> Value {
    json!({
        "apiVersion": VERSION,
        "kind": namespace.map_or("ClusterRoleBinding", |_| "RoleBinding"),
        "metadata": {"namespace": namespace, "name": name},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": subjects,
    })
}

fn subject(kind: &str, name: &str) -> Value {
    json!({"kind": kind, "name": name})
}

fn account(namespace: &str, name: &str) -> Value {
    json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
}

#[track_caller]
fn await_right(shop: &Shop, user: &str, namespace: &str, resource: &str, expected: bool) {
    let home = user.strip_prefix("system:serviceaccount:").and_then(|it| it.split(':').next());
    let groups =
        home.map(|it| ["system:serviceaccounts".into(), format!("system:serviceaccounts:{it}")]);
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": user, "groups": groups, "resourceAttributes": {"namespace": namespace, "resource": resource, "verb": "get"}},
    });
    let allowed = || shop.create(&review).success()["status"]["allowed"] == true;
    await_value(&format!("the right of {user} to `{resource}`"), allowed, |it| *it == expected);
}

#[test]
fn old_accounts_keep_each_right_however_they_hold_it_and_lose_it_with_their_namespace() {
    let shop = Shop::new();
    let roles =
        ["user", "group", "everyone", "elsewhere", "local", "included", "rebound", "shared"];
    shop.add(&roles.map(role));
    let selectors = json!({"clusterRoleSelectors": [{"matchLabels": {"part": "included"}}]});
    let (own, other) = (account("old", "shop"), account("default", "other"));
    shop.add(&[
        json!({"apiVersion": VERSION, "kind": "ClusterRole", "metadata": {"name": "sum"}, "aggregationRule": selectors}),
        binding(None, "a", "user", json!([subject("User", OLD), other])),
        binding(None, "b", "group", json!([subject("Group", "system:serviceaccounts:old")])),
        binding(None, "c", "everyone", json!([subject("Group", "system:serviceaccounts")])),
        binding(Some("kube-system"), "d", "elsewhere", json!([own])),
        binding(Some("old"), "e", "local", json!([subject("ServiceAccount", "shop")])),
        binding(None, "f", "sum", json!([own])),
        binding(None, "handed", "rebound", json!([own, subject("User", "agent")])),
        binding(None, "g", "shared", json!([account("old", "worker")])),
        Shop::deployment("old", "worker"),
    ]);
    await_right(&shop, OLD, "", "included", true);
    let taken = roles.into_iter().filter(|it| *it != "rebound").collect::<Vec<_>>();
    let hand_over = json!([
        {"apiVersion": VERSION, "kind": "ClusterRole", "names": taken},
        {"apiVersion": VERSION, "kind": "ClusterRoleBinding", "names": ["handed"]},
    ]);
    shop.plan(hand_over, json!({}));
    shop.migrate("--stop-after=copy", 0, "keeps the old `shop` working");

    // The new component empties the roles, and replaces the binding for its other `roleRef`.
    shop.delete(&format!("{RBAC}/clusterrolebindings/handed")).success();
    for name in taken {
        shop.patch(&format!("{RBAC}/clusterroles/{name}"), &json!({"rules": []})).success();
    }
    shop.await_object(&format!("{RBAC}/clusterroles/sum"), |it| {
        !it["rules"].to_string().contains("included")
    });
    shop.migrate("--timeout=0s", 1, "the gate of `shop`");
    for resource in ["user", "everyone"] {
        await_right(&shop, "system:serviceaccount:default:other", "", resource, false);
    }
    await_right(&shop, "agent", "", "rebound", true);
    await_right(&shop, OLD, "default", "elsewhere", false);
    for resource in ["user", "group", "everyone", "included", "rebound"] {
        await_right(&shop, OLD, "", resource, true);
    }
    await_right(&shop, OLD, "kube-system", "elsewhere", true);
    await_right(&shop, OLD, "old", "local", true);

    // A workload of no component has a right by one of the roles too, and outlasts the component.
    shop.open_gate();
    shop.migrate("--timeout=2m", 1, "since it has Deployment `worker`");
    await_right(&shop, OLD, "", "rebound", false);
    await_right(&shop, "system:serviceaccount:old:worker", "", "shared", true);

    shop.delete("/apis/apps/v1/namespaces/old/deployments/worker").success();
    shop.migrate("--timeout=2m", 0, "unbinds the accounts of `old`");
    for kind in ["clusterrolebindings", "rolebindings", "clusterroles", "roles"] {
        for object in items(&shop, &format!("{RBAC}/{kind}")) {
            let left = json!([object["metadata"]["name"], object["subjects"]]).to_string();
            assert!(["legacy:", ":old", "\"old\""].iter().all(|it| !left.contains(it)), "{left}");
        }
    }
    assert_eq!(
        shop.get(&format!("{RBAC}/clusterrolebindings/a")).success()["subjects"],
        json!([other])
    );
}

#[test]
fn a_guard_that_is_handed_over_limits_the_old_accounts_until_they_stop_running() {
    let shop = Shop::new();
    let guards = objects(
        r#"
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: limit}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}
    matchConditions: &shops [{name: shops, expression: "request.userInfo.username.endsWith(':shop')"}]
    validations: [{expression: "false"}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: another-name}
  spec: {policyName: limit, validationActions: [Deny]}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: limit}
  webhooks:
    - name: limit.example.com
      clientConfig: {service: {namespace: old, name: absent}}
      rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
      matchConditions: *shops
      sideEffects: None
      admissionReviewVersions: [v1]
"#,
    );
    shop.add(&guards);
    let kinds = ["ValidatingAdmissionPolicy", "ValidatingWebhookConfiguration"];
    let hand_over =
        kinds.map(|kind| json!({"apiVersion": ADMISSION, "kind": kind, "names": ["limit"]}));
    shop.plan(json!(hand_over), json!({}));
    shop.migrate("--stop-after=copy", 0, "keeps the old `shop` guarded");
    // The new component's guards let everything pass.
    guards.iter().for_each(|it| drop(shop.delete(&shop.path(it)).success()));

    let [old, new] =
        [OLD, "system:serviceaccount:new:shop"].map(|it| shop.login(it, "system:masters"));
    let probes = ["ConfigMap", "Secret"]
        .map(|kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "probe"}}));
    for (probe, reason) in probes.iter().zip(["'legacy.limit'", "limit.example.com"]) {
        await_value("the new account's request", || new.dry_run(probe), |it| it.is_success());
        await_value("the old one's refusal", || old.dry_run(probe).text, |it| it.contains(reason));
    }

    shop.open_gate();
    let said = shop.migrate("--timeout=2m", 0, "the legacy installation is gone");
    let order = [
        "ValidatingWebhookConfiguration `legacy.",
        "Deployment",
        "ValidatingAdmissionPolicy `legacy.",
    ];
    assert!(order.map(|it| said.find(&format!("delete {it}")).unwrap()).is_sorted(), "{said}");
    for probe in &probes {
        await_value("the copies to go", || old.dry_run(probe), |it| it.is_success());
    }
}

#[test]
fn an_old_account_may_get_the_copies_that_its_references_now_name_and_no_others() {
    let shop = Shop::new();
    shop.define("Till");
    shop.add(&objects(
        r#"
- {apiVersion: v1, kind: Secret, metadata: {namespace: old, name: stage}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: old, name: publish}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: old, name: unnamed}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: &keys {namespace: old, name: keys}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: *keys, roleRef: {kind: Role, name: keys}, subjects: [{kind: ServiceAccount, name: shop}]}
- {apiVersion: shop.example/v1, kind: Till, metadata: {name: a}, first: {namespace: old, name: stage}, second: {namespace: old, name: publish}}
"#,
    ));
    let references = ["first", "second"].map(|field| json!({"apiVersion": "shop.example/v1", "kind": "Till", "field": field, "to": "Secret"}));
    shop.plan(json!([]), json!({"repoint": references}));
    shop.migrate("--stop-after=repoint", 0, "keeps the old `shop` reading its data");
    let old = shop.login(OLD, "system:serviceaccounts");
    let code = |name: &str| old.get(&format!("/api/v1/namespaces/new/secrets/{name}")).code;
    let codes = || ["stage", "publish", "unnamed"].map(code);
    await_value("the rights", codes, |it| *it == [200, 200, 403]);

    shop.open_gate();
    shop.migrate("--timeout=2m", 0, "the legacy installation is gone");
    assert!(items(&shop, &format!("{RBAC}/namespaces/new/rolebindings")).is_empty());
}
