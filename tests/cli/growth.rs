//! Work grows in proportion to the input. A guest's work is measured in fuel, at a fixed amount per
//! item.

use serde_json::{Value, json};

use crate::shell::{Shell, mutation, pod, policy};

const MANY: usize = 4000;

fn module(source: Value, limits: Value) -> String {
    let spec = json!({"source": source, "limits": limits, "grants": {"mutate": true}});
    json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": "a"}, "spec": spec}).to_string()
}

fn many(item: impl Fn(usize) -> String) -> String {
    (0..MANY).map(item).collect()
}

#[test]
fn each_of_many_edits_to_a_node_configuration_takes_a_fixed_share_of_fuel() {
    let deployed =
        module(json!({"builtin": "node"}), json!({"fuel": MANY * 600_000, "timeoutSeconds": 600}));
    let shell = Shell::with(&[("node.json", &deployed.replace(r#""mutate":true"#, ""))]);
    let join = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n";
    let flags = many(|n| format!("--cloud-config=/é{n} ")) + "--max-pods=9";
    let arguments = many(|n| format!(r#"{{"name":"cloud-config","value":"/é{n}"}},"#));
    for input in [
        flags.clone(),
        format!("KUBELET_EXTRA_ARGS={flags}\n"),
        format!(
            "{join}{}  - {{name: max-pods, value: '9'}}\n",
            many(|n| format!("  - name: cloud-config\n    value: /é{n}\n"))
        ),
        format!(
            r#"{{"apiVersion":"kubeadm.k8s.io/v1beta4","kind":"JoinConfiguration","nodeRegistration":{{"kubeletExtraArgs":[{arguments}{{"name":"max-pods","value":"9"}}]}}}}"#
        ),
    ] {
        shell.write("input", input);
        let ran = shell.run("node normalize -m node.json --kubernetes-version 1.34.0 input");
        assert!(!ran.exits(0).prints("max-pods").stdout.contains("cloud-config"));
    }
}

#[test]
fn each_of_many_rules_that_edit_takes_a_fixed_share_of_fuel() {
    let rule =
        |n| format!("- {{name: r{n}, when: minor > 0, set: {{flags.x{n}: a}}, reason: a}}\n");
    let limits = json!({"fuel": MANY * 300_000, "timeoutSeconds": 600});
    let deployed = module(json!({"file": "rules"}), limits).replace(r#""mutate":true"#, "");
    let shell = Shell::with(&[("node.json", &deployed), ("flags", "--v=1")]);
    shell.run("new node rules").exits(0);
    let flags = many(|n| format!("  x{n}: {{type: string}}\n"));
    shell.write(
        "rules/rules/many.yaml",
        format!("format: 1\nflags:\n{flags}rules:\n{}", many(rule)),
    );
    let ran = shell.run("node normalize -m node.json --kubernetes-version 1.34.0 flags").exits(0);
    assert_eq!(ran.stdout.matches(" --x").count(), MANY);
}

#[test]
fn a_template_loads_with_many_expressions_on_one_line() {
    let data: String = (0..4 * MANY).map(|n| format!("é{n}: {{{{ {n} }}}}, ")).collect();
    let template = format!(
        "{{apiVersion: a.example/v1, kind: A, metadata: {{name: a}}, spec: {{ {data} }} }}"
    );
    Shell::with(&[
        ("a/module.yaml", "{name: a, version: 1.0.0, kind: render}"),
        ("a/templates/a.yaml", &template),
    ])
    .run("inspect a")
    .exits(0);
}

#[test]
fn each_item_that_a_mutation_merges_takes_a_fixed_share_of_fuel() {
    let env = format!(
        "lists.range({MANY}).map(n, Object.spec.containers.env{{name: 'NEW_' + string(n), value: 'a'}})"
    );
    let patch = format!(
        "Object{{spec: Object.spec{{containers: [Object.spec.containers{{name: 'app', env: {env}}}]}}}}"
    );
    let shell = Shell::with(&[
        ("policy.yaml", &mutation("env", &patch)),
        (
            "a.json",
            &module(
                json!({"file": "policy.yaml"}),
                json!({"fuel": MANY * 200_000, "timeoutSeconds": 600}),
            ),
        ),
        (
            "pod.yaml",
            &format!("{}    env:\n{}", pod("a", "1"), many(|n| format!("    - name: OLD_{n}\n"))),
        ),
    ]);
    let ran = shell.run("check -m a.json --show-mutations pod.yaml").exits(0);
    let starting = |start: &str| ran.stdout.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!((starting("+"), starting("-"), starting("@@")), (2 * MANY, 0, 1));
}

#[test]
fn many_mutations_keep_no_copy_each_of_a_large_object() {
    let label = |n| format!("Object{{metadata: Object.metadata{{labels: {{'l{n}': 'a'}}}}}}");
    let policies: String = (0..100).map(|n| mutation(&format!("m{n}"), &label(n))).collect();
    let shell = Shell::with(&[
        ("policy.yaml", &policies),
        (
            "a.json",
            &module(
                json!({"file": "policy.yaml"}),
                json!({"memoryMiB": 16, "timeoutSeconds": 600}),
            ),
        ),
        ("pod.yaml", &format!("{}    args: [{}]\n", pod("a", "1"), "a".repeat(300_000))),
    ]);
    let mut result = shell.run("check -m a.json --show-mutations -o json pod.yaml").exits(0).json();
    assert_eq!(
        result["results"][0]["object"]["metadata"]["labels"].take().as_object().unwrap().len(),
        100
    );
}

#[test]
fn many_warnings_on_one_line_do_not_each_copy_it() {
    let skipped = many(|n| {
        format!(r#"{{"apiVersion":"kyverno.io/v1","kind":"Policy","metadata":{{"name":"p{n}"}}}},"#)
    });
    let own = plimsoll_yaml::read_one(policy("pods", "true").as_bytes()).unwrap().unwrap().value;
    let list = format!(r#"{{"apiVersion":"v1","kind":"List","items":[{skipped}{own}]}}"#);
    let shell = Shell::with(&[("policy.json", &list), ("a.yaml", &pod("a", "1"))]);
    let said = shell.run("check -m policy.json a.yaml --all-warnings").exits(0).stderr;
    assert_eq!((said.matches("is skipped").count(), said.matches("^\n").count()), (MANY, 20));
}

#[test]
fn each_of_many_objects_meets_the_facts_of_its_own_namespace() {
    let rule = "object.spec.containers[0].resources.limits.cpu == string(object.spec.priority) && \
                authorizer.group('').resource('pods').namespace(request.namespace).check('get').allowed()";
    let (mut facts, mut pods) = (String::new(), String::new());
    for n in 1..=300 {
        let metadata = json!({"name": format!("t{n}"), "namespace": format!("t{n}")});
        let role = json!({"kind": "ClusterRole", "name": "cluster-admin"});
        let subjects =
            json!([{"kind": "User", "name": if n == 30 { "another" } else { "plimsoll" }}]);
        for fact in [
            json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": {"limits": [{"type": "Container", "default": {"cpu": n}}]}}),
            json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": metadata, "value": n}),
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": subjects}),
        ] {
            facts += &format!("{fact}\n");
        }
        pods += &format!(
            "---\n{}  priorityClassName: t{n}\n",
            pod(&format!("a\n  namespace: t{n}"), "1")
        );
    }
    let shell = Shell::with(&[
        ("policy.yaml", &policy("pods", rule)),
        ("facts.json", &facts),
        ("pods.yaml", &pods),
    ]);
    let ran = shell.run("check -m policy.yaml --facts facts.json pods.yaml");
    ran.exits(1).says("299 allowed, 1 denied").prints("Pod t30/a: denied");
}
