//! Recognizes other tools' configuration, which has `apiVersion` and `kind` but is for no cluster.

use std::path::Path;

use plimsoll_contract::facts::group;
use plimsoll_defaults::tree::text;
use serde_json::Value;

use crate::{Object, builtin_kind, files::name, kinds::misspelling, paths};

/// Groups that only a command-line tool or a component's own flags read. Each covers its subgroups.
const GROUPS: [&str; 27] = [
    "audit.k8s.io",
    "backstage.io",
    "builtin",
    "chainsaw.kyverno.io",
    "cli.kyverno.io",
    "config.k8s.io",
    "config.kubernetes.io",
    "controller-runtime.sigs.k8s.io",
    "ctlptl.dev",
    "deploy.cloud.google.com",
    "eksctl.io",
    "k0sctl.k0sproject.io",
    "k3d.io",
    "kapp.k14s.io",
    "kbld.k14s.io",
    "kind.sigs.k8s.io",
    "kind.x-k8s.io",
    "kops.k8s.io",
    "kpt.dev",
    "krew.googlecontainertools.github.com",
    "kubeadm.k8s.io",
    "kuttl.dev",
    "score.dev",
    "scorecard.operatorframework.io",
    "skaffold",
    "test.gatekeeper.sh",
    "vendir.k14s.io",
];

/// Whether `api_version` belongs to one of the known tools.
pub(super) fn owns(api_version: &str) -> bool {
    let group = if api_version == "builtin" { api_version } else { group(api_version) };
    let covers = |known: &&str| {
        group.strip_suffix(known).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))
    };
    GROUPS.iter().any(covers)
}

/// Whether `object` is a tool's configuration, given that no CRD defines its kind.
pub(super) fn is_configuration(object: &Object) -> bool {
    let (group, kind) = (object.group(), object.kind.as_str());
    if builtin_kind(group, kind).is_some() || kind == "AdmissionReview" {
        return false;
    }
    if owns(&object.api_version) {
        return true;
    }
    if is_near_builtin(group, kind) {
        return false;
    }
    // The core group has no other version, and a CRD must have a group.
    let is_only_a_group =
        object.api_version.split('.').skip(1).any(|it| it.starts_with(char::is_alphabetic));
    let is_unservable = group.is_empty() && object.api_version != "v1" && !is_only_a_group;
    let is_marked = object.json().contains("config.kubernetes.io/") && {
        let annotations = &object.value()["metadata"]["annotations"];
        annotations["config.kubernetes.io/local-config"] == "true"
            || annotations.get("config.kubernetes.io/function").is_some()
    };
    is_unservable || is_marked || (object.is_unnamed && object.value().get("metadata").is_none())
}

/// Whether a document that lacks `apiVersion` or `kind` is a tool's, rather than a broken manifest.
pub(super) fn is_untyped_configuration(value: &Value) -> bool {
    let (api_version, kind) = (text(&value["apiVersion"]), text(&value["kind"]));
    match (api_version, kind) {
        _ if owns(api_version) => true,
        _ if value.get("spec").is_some() || value.get("items").is_some() => false,
        ("", kind) => !kind.is_empty() && !is_near_builtin("", kind),
        (api_version, "") => !api_version.contains('/') && api_version != "v1",
        _ => false,
    }
}

/// Whether `file` is named as kuttl and Chainsaw name what they compare a cluster's objects with,
/// such as `01-assert.yaml`, or `assertions.yaml` beside a Chainsaw test.
pub(super) fn is_assertion(file: &Path) -> bool {
    let name = name(file);
    let step = name.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_step = |word| {
        step.len() < name.len()
            && step.strip_prefix(word).is_some_and(|it: &str| it.starts_with(['.', '-']))
    };
    // Ordinary manifests have such names too, such as `50-errors-page.yaml`.
    let is_in_test = || {
        let folder = paths::absolute(file.parent().unwrap_or(file));
        let mut others = folder.read_dir().into_iter().flatten().flatten();
        others.any(|it| {
            ["-assert", "chainsaw-test"].iter().any(|word| self::name(&it.path()).contains(word))
        }) || paths::up_to_repository(&folder).any(|it| it.join("kuttl-test.yaml").is_file())
    };
    is_step("-assert")
        || (is_step("-errors") && is_in_test())
        || (name.contains("assert") && file.with_file_name("chainsaw-test.yaml").is_file())
}

/// Whether `kind` is a core kind, or a misspelling of one, or of a built-in kind of `group`.
fn is_near_builtin(group: &str, kind: &str) -> bool {
    let is_misspelt = |group| !kind.contains('/') && misspelling(group, kind).is_some();
    builtin_kind("", kind).is_some() || is_misspelt("") || is_misspelt(group)
}
