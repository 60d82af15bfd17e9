//! A format that holds only a part of the input says what it leaves out.

use serde_json::json;

use crate::machine::*;

const KUBEADM_KIND: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind:";

#[test]
fn the_kubelets_file_has_the_taints_and_names_the_flags_that_stay() {
    let file = |job: &Job| yaml(&json!(job.text("kubelet-config")));
    let job = Job::of("--max-pods=30 --register-with-taints=a=b:NoSchedule --node-labels=a=b");
    let taint = json!({"key": "a", "value": "b", "effect": "NoSchedule"});
    assert_eq!(file(&job)["registerWithTaints"], json!([taint]));
    assert!(job.warnings("kubelet-config").contains("no place for `--node-labels`\n"));

    for job in [Job { version: "1.22", ..job }, Job::of("--register-with-taints=${TAINTS:=a}")] {
        assert!(file(&job)["registerWithTaints"].is_null());
        assert!(job.warnings("kubelet-config").contains("`--register-with-taints`"));
    }
}

#[test]
fn the_flags_name_the_settings_that_stay_in_the_file() {
    let kubelet =
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 7";
    let job = Job::of(&format!("{KUBEADM_KIND} JoinConfiguration\n---\n{kubelet}\n"));
    assert_eq!(
        job.warnings("kubelet-flags"),
        "the flags leave out the kubelet's file: `maxPods`\n"
    );
}

#[test]
fn a_join_made_from_an_init_file_names_what_it_leaves_out() {
    let job = Job::of(&format!(
        "{KUBEADM_KIND} InitConfiguration\nskipPhases: [preflight]\n---\n{KUBEADM_KIND} ClusterConfiguration\n"
    ));
    assert_eq!(job.join().get("nodeRegistration"), None);
    assert!(job.warnings("kubeadm").contains("leaves out `ClusterConfiguration`, `skipPhases`"));
    assert_eq!(job.without_token().warnings("kubeadm"), "");
}
