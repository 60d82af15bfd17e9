//! The faults of an input, which `render` and `normalize` must both find and locate.

use plimsoll_sdk::node::Request;
use serde_json::{Value, json};

use crate::{
    machine::*,
    support::{call, module_with},
};

const SED: &str = "sed -i \"s/@@NAME@@/$(hostname)/\" /etc/kubeadm.yml";

fn named(name: &str, mut rest: Value) -> Job {
    rest["joinConfiguration"] = json!({"nodeRegistration": {"name": name}});
    Job::spec(rest)
}

fn held(job: &Job, mut spec: Value) -> Job {
    spec["configuration"] = job.inputs[0].parse().unwrap();
    let (version, spec) = ("plimsoll.dev/v1alpha1", json!({"template": {"spec": spec}}));
    Job::of(&json!({"apiVersion": version, "kind": "NodeConfigTemplate", "spec": spec}).to_string())
}

#[test]
fn a_value_that_nothing_fills_in_is_refused() {
    for (text, form) in [
        ("$(hostname)", "`$(command)`"),
        ("a-$ZONE", "a shell's variable"),
        ("$${ZONE}", "a shell's variable"),
        ("{{ v1.region }}-@@NAME@@", "`@@NAME@@`"),
    ] {
        let flags = Job::of(&format!("--provider-id='{text}'")).without_token();
        for format in ["cloud-init", "ignition", "boothook"] {
            flags.is_refused(format, form);
            Job::named(text).without_token().is_refused(format, form);
        }
        for format in ["kubeadm", "kubelet-flags", "kubelet-config"] {
            assert!(flags.warnings(format).contains(form), "{text} as {format}");
        }
    }
    for command in ["sed -i s/a/b/ /etc/hosts", "[ -f /etc/kubeadm.yml ] && sed -i s/a/b/ /a"] {
        named("@@NAME@@", json!({"preKubeadmCommands": [command]})).is_refused("", "stays text");
    }
}

#[test]
fn a_value_that_the_input_fills_in_is_kept() {
    let unit = json!({"systemd": {"units": [{"name": "a.service", "contents": SED}]}}).to_string();
    for rest in [
        json!({"preKubeadmCommands": [SED]}),
        json!({"files": [{"path": "/fill", "content": SED}], "preKubeadmCommands": ["sh /fill"]}),
        json!({"ignition": {"containerLinuxConfig": {"additionalConfig": unit}}}),
    ] {
        let job = named("@@NAME@@", rest);
        assert!(ignition_file(&job.ignition(), "/etc/kubeadm.yml").contains("@@NAME@@"));
        assert_eq!(job.checked().refusals, []);
    }
    let job = Job::of("--root-dir='/{% raw %}$A{% endraw %}'");
    assert!(job.boot()["files"][KUBEADM].as_str().unwrap().contains("/$A"));
}

#[test]
fn normalizing_refuses_what_rendering_does_and_both_say_where() {
    let file = |content: &str| json!({"path": "/a", "content": content});
    let spec = |key: &str, value: Value| Job::spec(json!({key: value}));
    for (job, reason) in [
        (Job::named("{{ ds.metadata.local_hostname }}"), "did you mean `meta_data`?"),
        (Job::named("{{ ds.meta_data.local_hostname }"), "never closed"),
        (Job::named("${COREOS_EC2_HOSTNAME}"), "use the format `ignition`"),
        (Job::named("$(hostname)"), "stays text"),
        (Job::with_file("{{ v1.regoin }}"), "did you mean `region`?"),
        (spec("files", json!([file("1"), file("2")])), "`append: true`"),
        (
            spec("files", json!([{"path": "/a", "content": "hunter2!", "encoding": "base64"}])),
            "remove `encoding`",
        ),
        (spec("preKubeadmCommands", json!([{"curl -H a": "hunter2"}])), "put it in quotes"),
        (
            spec("postKubeadmCommands", json!([HOST_NAME, "", "hunter2 {{ v1.region | nope }}"])),
            "`postKubeadmCommands[2]` uses the filter `nope`",
        ),
        (spec("preKubeadmCommands", json!(["{{ v1.region", "}}"])), "`preKubeadmCommands[0]`"),
        (spec("joinConfiguration", json!({"skipPhases": 1})), "must be a list"),
    ] {
        for details in [job.answer("").details, job.checked(), held(&job, json!({})).checked()] {
            let said = format!("{:?}", details.refusals);
            assert!(said.contains(reason) && !said.contains("hunter2"), "{reason}: {said}");
            assert!(details.refusals[0].position.as_ref().unwrap().line > 0, "{said}");
        }
    }
}

#[test]
fn a_held_configuration_is_judged_with_its_holders_format_and_commands() {
    let join = |name: &str| {
        let (version, own) = ("kubeadm.k8s.io/v1beta4", json!({"name": name}));
        let join =
            json!({"apiVersion": version, "kind": "JoinConfiguration", "nodeRegistration": own});
        Job::of(&join.to_string())
    };
    for (name, spec, reason) in [
        ("${COREOS_EC2_HOSTNAME}", json!({"format": "ignition"}), "only at boot"),
        ("@@NAME@@", json!({"preCommands": [SED]}), "stays text"),
    ] {
        assert!(held(&join(name), json!({})).checked().refusals[0].message.contains(reason));
        assert_eq!(held(&join(name), spec).checked().refusals, []);
    }
}

#[test]
fn an_unknown_field_follows_the_setting() {
    let details = Job::spec(json!({"format": "bottlerocket"})).checked();
    assert!(details.refusals.is_empty() && details.warnings[0].message.contains("`bottlerocket`"));
    let strict = module_with("node", &json!({"unknown": "refuse"}));
    for spec in [
        json!({"preKubeadmCommand": ["true"]}),
        json!({"files": [{"path": "/a", "contents": "a"}]}),
        json!({"joinConfiguration": {"nodeRegistraton": {}}}),
    ] {
        let job = Job::spec(spec);
        let details = job.checked();
        assert_eq!(details.refusals, []);
        assert!(details.warnings[0].message.ends_with("is not a known field"));
        let request = Request { kubernetes_version: Some("1.34".into()), ..Request::default() };
        assert_eq!(call(&strict, request, &[&job.inputs[0]]).details.refusals, details.warnings);
    }
}

#[test]
fn normalizing_takes_what_only_plimsoll_cannot_render() {
    let from = json!({"secret": {"name": "a", "key": "b"}});
    for job in [
        named("$(hostname)", json!({"files": [{"path": "C:/a.ps1"}]})),
        Job::named("{{ .Values.name }}"),
        Job::spec(json!({"files": [
            {"path": "/a", "contentFrom": from},
            {"path": "/b", "content": "{{ .controlPlane.version }}", "contentFormat": "Template"},
            {"path": "${DIR}/c", "content": "c"},
            {"path": "/d", "permissions": "${MODE}"},
            {"path": "/e", "encoding": "gzip", "content": "e"},
        ]})),
        Job::spec(json!({"users": [{"name": "a", "passwdFrom": from}], "ntp": "${NTP}"})),
        Job::spec(json!({"useExperimentalRetryJoin": true})),
        Job::spec(json!({"initConfiguration": {}, "joinConfiguration": null})).without_token(),
    ] {
        assert_ne!(job.answer("").details.refusals, []);
        let details = job.checked();
        assert_eq!((details.refusals, details.warnings), (vec![], vec![]), "{:?}", job.inputs);
    }
    let files = json!([{"path": "/fill", "contentFrom": from}]);
    let details =
        named("@@A@@", json!({"files": files, "preKubeadmCommands": ["/fill"]})).checked();
    assert!(details.refusals.is_empty() && details.warnings[0].message.contains("stays text"));
}

#[test]
fn a_path_can_be_appended_to_again_and_again() {
    let append = json!({"path": "/a", "content": "b", "append": true});
    let first = json!({"path": "/a", "content": "a", "permissions": "0600"});
    let job = Job::spec(json!({"files": [first, append, append]}));
    let config = job.boot();
    let entries = config["write_files"].as_array().unwrap().iter().filter(|it| it["path"] == "/a");
    let entries: Value =
        entries.map(|it| json!([it["content"], it["append"], it["permissions"]])).collect();
    assert_eq!(entries, json!([["a", null, "0600"], ["b", true, "0600"], ["b", true, "0600"]]));

    let config = job.ignition();
    let files = config["storage"]["files"].as_array().unwrap();
    let [only] = &files.iter().filter(|it| it["path"] == "/a").collect::<Vec<_>>()[..] else {
        panic!("{config}")
    };
    let more = json!({"source": "data:;base64,Yg=="});
    assert_eq!((&only["append"], &only["mode"]), (&json!([more, more]), &json!(0o600)));
    assert_eq!(ignition_file(&config, "/a"), "a");
    Job::spec(json!({"files": [append, first]})).is_refused("", "written twice");
}

#[test]
fn messages_name_swap_and_no_escaped_variable() {
    Job::spec(json!({"mounts": [["/dev/sdc", "none", "swap", "sw"]]}))
        .is_refused("ignition", "`mounts[0]` is swap, which is not supported");
    let said = |command: &str| Job::spec(json!({"preKubeadmCommands": [command]})).warnings("");
    assert_eq!(said("echo ${A} $${B}"), "the output keeps clusterctl's placeholders: `A`\n");
    assert!(said("echo $${B}").contains("keeps `$$`"));
}
