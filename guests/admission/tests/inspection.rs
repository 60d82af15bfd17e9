//! The fields that violations are about, their positions, and exemptions that end.

#![cfg(test)]

#[expect(dead_code, reason = "these tests supply facts themselves")]
mod common;

use std::{env, fs, path::Path};

use common::{create, documents, try_load};
use plimsoll_admission::Admission;
use plimsoll_sdk::{
    Facts,
    admission::{
        Admitter, Answer, Options, Phase,
        inspect::{Inquiry, Inspection},
    },
    contract::{clock::Clock, facts::Query},
};
use serde_json::{Value, json};

const POD_SECURITY: &str = include_str!("../../../policies/pod-security/policies.yaml");

fn pod_security(settings: Value) -> Admission {
    try_load(&[("policies.yaml", POD_SECURITY)], settings).unwrap().0
}

/// Also checks that an inquiry does not change the answer.
fn inspect(
    module: &Admission,
    request: &Value,
    reply: impl Fn(&Query) -> Option<String>,
) -> (Answer, Inspection) {
    let (request, options, mut facts) = (request.to_string(), Options::default(), Facts::default());
    loop {
        let ask = |explain| {
            let inquiry = Inquiry { explain, ..Inquiry::default() };
            module.inspect(&request, Phase::Validate, &options, &inquiry, &facts)
        };
        if let (Ok(inspected), Ok((explained, _))) = (ask(false), ask(true)) {
            let plain = module.admit(&request, Phase::Validate, &options, &facts).unwrap();
            assert_eq!([&inspected.0, &explained], [&plain; 2]);
            return inspected;
        }
        let missed = facts.take_missed();
        assert!(!missed.is_empty());
        for query in missed.iter().map(|query| serde_json::from_str(query).unwrap()) {
            facts.insert(&query, reply(&query));
        }
    }
}

fn fields((answer, inspection): &(Answer, Inspection)) -> Vec<String> {
    let field = |index| {
        inspection.fields.iter().find(|it| it.violation == index).map_or("", |it| &it.field)
    };
    answer
        .violations
        .iter()
        .enumerate()
        .map(|(index, it)| format!("{} {}", it.policy, field(index)))
        .collect()
}

const POD: &str = "
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  annotations: {container.apparmor.security.beta.kubernetes.io/b: unconfined}
spec:
  hostIPC: true
  securityContext: {runAsUser: 0, sysctls: [{name: net.ipv4.tcp_rmem}, {name: kernel.sem}]}
  volumes: [{name: a, emptyDir: {}}, {name: b, hostPath: {path: /}}, {name: c, nfs: {path: /}}]
  containers:
  - name: a
    securityContext:
      {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
       seccompProfile: {type: RuntimeDefault}}
  - name: b
    ports: [{containerPort: 1}, {containerPort: 2, hostPort: 2}]
    livenessProbe: {httpGet: {host: example.com}}
    securityContext:
      {procMount: Unmasked, capabilities: {add: [CHOWN, SYS_TIME]}, seLinuxOptions: {user: root}}
  initContainers:
  - {name: c, securityContext: {privileged: true, seccompProfile: {type: Unconfined}}}";

#[test]
fn each_control_of_pod_security_points_at_its_field_also_in_an_update() {
    let module = pod_security(json!({"level": "restricted"}));
    let mut request = create(&documents(POD)[0]);
    let expected = [
        "apparmor metadata.annotations[container.apparmor.security.beta.kubernetes.io/b]",
        "capabilities spec.containers[1].securityContext.capabilities.add[1]",
        "host-namespaces spec.hostIPC",
        "host-path-volumes spec.volumes[1].hostPath",
        "host-ports spec.containers[1].ports[1].hostPort",
        "host-probes spec.containers[1].livenessProbe.httpGet.host",
        "privilege-escalation spec.containers[1].securityContext",
        "privileged spec.initContainers[0].securityContext.privileged",
        "proc-mount spec.containers[1].securityContext.procMount",
        "restricted-capabilities spec.containers[1].securityContext.capabilities",
        "restricted-seccomp spec.containers[1]",
        "run-as-non-root spec.containers[1]",
        "run-as-user spec.securityContext.runAsUser",
        "seccomp spec.initContainers[0].securityContext.seccompProfile.type",
        "selinux spec.containers[1].securityContext.seLinuxOptions.user",
        "sysctls spec.securityContext.sysctls[1].name",
        "volume-types spec.volumes[2].nfs",
    ];
    assert_eq!(fields(&inspect(&module, &request, |_| None)), expected);

    request["operation"] = "UPDATE".into();
    request["oldObject"] = json!({"spec": {"hostPID": true, "containers": []}});
    request["object"]["spec"]["hostPID"] = true.into();
    assert_eq!(fields(&inspect(&module, &request, |_| None)), expected);
}

#[test]
fn a_rule_that_policies_share_is_reported_inside_each_of_them() {
    let (_, description) =
        try_load(&[("policies.yaml", POD_SECURITY)], json!({"level": "restricted"})).unwrap();
    let lines = Vec::from_iter(POD_SECURITY.lines());
    for policy in description.policies {
        let line = policy.rules[0].source.as_ref().unwrap().line as usize;
        let owner = lines[..line].iter().rfind(|it| it.starts_with("  metadata:")).unwrap();
        assert_eq!(*owner, format!("  metadata: {{name: {}}}", policy.name));
        assert!(
            policy.name == "privileged" || lines[line - 3..line].contains(&"    - name: found")
        );
    }
}

#[test]
#[ignore = "needs PLIMSOLL_CORPUS"]
fn the_denials_of_a_real_library_point_at_fields_that_exist() {
    let (mut denials, mut located) = (0, 0);
    for folder in
        fs::read_dir(Path::new(&env::var("PLIMSOLL_CORPUS").unwrap()).join("admission")).unwrap()
    {
        let folder = folder.unwrap().path();
        let read = |name| fs::read_to_string(folder.join(name));
        let Ok(policy) = read("policy.yaml") else { continue };
        let (module, _) = try_load(&[("policy.yaml", &policy)], json!({})).unwrap();
        let cluster = documents(read("facts.yaml").unwrap_or_default());
        let reply = |query: &Query| match query {
            Query::Kind { .. } => Some(json!({"resource": "", "namespaced": false}).to_string()),
            Query::Object { kind, .. } => {
                cluster.iter().find(|it| it["kind"] == **kind).map(Value::to_string)
            }
            _ => None,
        };
        for object in documents(read("served.yaml").unwrap()) {
            let (answer, inspection) = inspect(&module, &create(&object), reply);
            assert!(inspection.fields.iter().all(|it| object.pointer(&it.pointer).is_some()));
            assert_eq!(inspection.warnings, []);
            (denials, located) =
                (denials + answer.violations.len(), located + inspection.fields.len());
        }
    }
    assert!(denials > 150 && located * 100 > denials * 90, "{located} of {denials}");
}

/// The answer at `time` for a Pod that only `host-namespaces` refuses, unless `exemption` covers it.
fn exempting(exemption: Value, time: Option<i64>) -> Answer {
    let module = pod_security(json!({"level": "baseline", "exemptions": [exemption]}));
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-1", "namespace": "team-a"}, "spec": {"hostPID": true}});
    inspect(&module, &create(&pod), |query| Clock { unix_seconds: time? }.reply(query)).0
}

#[test]
fn an_exemption_applies_if_all_of_its_patterns_match() {
    for (exemption, applies) in [
        (json!({"policy": "host-*", "names": ["api", "web-?"]}), true),
        (json!({"policy": "*-ports", "names": ["web-1"]}), false),
        (json!({"policy": "*", "names": ["web"]}), false),
        (json!({"policy": "*", "namespaces": ["team-*"], "kinds": ["Pod"]}), true),
        (json!({"policy": "*", "namespaces": ["team-*"], "kinds": ["Pod.apps", "Job"]}), false),
        (json!({"policy": "*", "namespaces": ["team"], "names": ["*"]}), false),
    ] {
        assert_eq!(exempting(exemption.clone(), None).allowed, applies, "{exemption}");
    }
}

#[test]
fn an_exemption_ends_in_the_second_of_its_expiry_and_needs_a_clock() {
    const START_OF_2030: i64 = 1_893_456_000;
    for expires in ["2030-01-01", "2030-01-01T02:00:00+02:00"] {
        let at =
            |time| exempting(json!({"policy": "*", "names": ["web-*"], "expires": expires}), time);
        assert!(at(Some(START_OF_2030 - 1)).allowed);
        let ended = at(Some(START_OF_2030));
        let warning = format!("the exemption from policy `host-namespaces` expired on {expires}");
        assert_eq!((ended.allowed, ended.warnings), (false, vec![warning]));
        let timeless = at(None);
        assert!(!timeless.allowed && timeless.warnings[0].ends_with("the host gives no time"));
    }
}

#[test]
fn refuses_an_exemption_that_would_apply_more_widely_than_it_seems() {
    for (exemption, message) in [
        (json!({"names": []}), "`exemptions[0]` does not say what is exempt"),
        (json!({"names": ["a"], "kinds": []}), "`exemptions[0]` does not say what is exempt"),
        (json!({"expires": "2030-01-01"}), "`exemptions[0]` does not say what is exempt"),
        (json!({"names": ["a"], "expires": ""}), "`exemptions[0].expires` is not a date or a time"),
        (json!({"names": ["a"], "expires": "2030-02-30"}), "`exemptions[0].expires` is not a date"),
        (
            json!({"names": ["a"], "expires": "2030-01-01T00:00:00"}),
            "`exemptions[0].expires` is not a date",
        ),
        (json!({"names": ["shop/web"]}), "`exemptions[0].names[0]` cannot be `shop/web`"),
        (json!({"kinds": ["pods"]}), "`exemptions[0].kinds[0]` cannot be `pods`"),
        (json!({"names": ["a"], "policy": "hots-*"}), "the settings name policy `hots-*`, which"),
    ] {
        let mut settings = json!({"level": "baseline", "exemptions": [exemption]});
        settings["exemptions"][0].as_object_mut().unwrap().entry("policy").or_insert("*".into());
        let errors = try_load(&[("policies.yaml", POD_SECURITY)], settings).unwrap_err();
        assert!(errors[0].message.starts_with(message), "{errors:?}");
    }
}
