//! The objects that refer to a KubeadmConfig or a KubeadmConfigTemplate.

use plimsoll_engine::json::{items, text};
use serde_json::Value;

use super::{
    config::{self, API_VERSION, GROUP, KUBEADM_GROUP},
    file::{File, Object},
};

const TEMPLATE_SPEC: &str = "/spec/template/spec/";
/// Each list of classes in a ClusterClass, and the field by which a patch selects from it.
const CLASSES: [(&str, &str); 2] =
    [("machineDeployments", "machineDeploymentClass"), ("machinePools", "machinePoolClass")];

pub(super) struct Reference {
    pub(super) from: Object,
    pointer: String,
    /// The list and the name of the class, for a reference in a ClusterClass.
    class: Option<(&'static str, String)>,
}

impl Reference {
    pub(super) fn is_to(&self, config: &Object) -> bool {
        let target = self.from.get(&self.pointer);
        let namespace = target.get("namespace").unwrap_or(self.from.get("/metadata/namespace"));
        target["kind"] == config.kind()
            && target["name"] == config.name()
            && config.may_be_in(namespace)
    }

    /// The Kubernetes version of the machines.
    pub(super) fn version(&self) -> Option<&str> {
        let spec = self.pointer.strip_suffix("/bootstrap/configRef")?;
        self.from.get(spec)["version"].as_str()
    }

    pub(super) fn is_control_plane(&self) -> bool {
        let labels = self.from.get("/metadata/labels");
        self.from.kind() == "Machine" && labels.get("cluster.x-k8s.io/control-plane").is_some()
    }
}

pub(super) fn find(objects: &[Object]) -> Vec<Reference> {
    let mut found = Vec::new();
    for object in objects.iter().filter(|it| it.group() == "cluster.x-k8s.io") {
        let mut add = |pointer: String, class| {
            if is_kubeadms(object.get(&pointer)) {
                found.push(Reference { from: object.clone(), pointer, class });
            }
        };
        add("/spec/bootstrap/configRef".into(), None);
        add("/spec/template/spec/bootstrap/configRef".into(), None);
        for (list, _) in CLASSES {
            for (index, class) in items(&object.get("/spec/workers")[list]).iter().enumerate() {
                // As v1beta1 and v1beta2 have it.
                for field in ["template/bootstrap/ref", "bootstrap/templateRef"] {
                    let class = Some((list, text(&class["class"]).into()));
                    add(format!("/spec/workers/{list}/{index}/{field}"), class);
                }
            }
        }
    }
    found
}

fn is_kubeadms(reference: &Value) -> bool {
    let group = reference.get("apiGroup").unwrap_or(&reference["apiVersion"]);
    config::new_kind(text(&reference["kind"])).is_some()
        && text(group).split('/').next() == Some(KUBEADM_GROUP)
}

/// Makes the references to the `converted` objects, and the patches of those, follow them.
pub(super) fn repoint(file: &mut File, references: &[Reference], converted: &[Object]) {
    let follows = |reference: &Reference| converted.iter().any(|it| reference.is_to(it));
    for reference @ Reference { from, pointer, .. } in references {
        if follows(reference) {
            retarget(file, from, pointer);
        } else if !file.objects.iter().any(|it| reference.is_to(it)) {
            let target = from.get(pointer);
            let (kind, name) = (text(&target["kind"]), text(&target["name"]));
            let message =
                format!("the {kind} `{name}` is not in this file, so the reference to it stays");
            file.warn(from, pointer, message, "put both in one file, and convert that");
        }
    }
    let mut classes = file.objects.clone();
    classes.retain(|it| it.kind() == "ClusterClass");
    for class in &classes {
        let own: Vec<_> = references.iter().filter(|it| it.from.value == class.value).collect();
        for (index, patch) in items(class.get("/spec/patches")).iter().enumerate() {
            let at = format!("/spec/patches/{index}");
            if patch["external"].is_object() && own.iter().any(|it| follows(it)) {
                let message = format!(
                    "the external patch `{}` may expect a KubeadmConfigTemplate",
                    text(&patch["name"])
                );
                file.warn(class, &at, message, "make its extension patch a NodeConfigTemplate too");
            }
            for (index, definition) in items(&patch["definitions"]).iter().enumerate() {
                let (at, selector) = (format!("{at}/definitions/{index}"), &definition["selector"]);
                let selected =
                    own.iter().filter(|it| is_kubeadms(selector) && selects(selector, it));
                let (moved, kept): (Vec<&Reference>, Vec<_>) =
                    selected.copied().partition(|it| follows(it));
                if moved.is_empty() {
                    continue;
                } else if kept.is_empty() {
                    retarget(file, class, &format!("{at}/selector"));
                    translate(file, class, &at);
                } else {
                    let message = "this patch also selects a template that is not converted, so it no longer applies to those that are";
                    file.warn(class, &at, message.into(), "split it by class, and convert again");
                }
            }
        }
    }
}

fn retarget(file: &mut File, object: &Object, pointer: &str) {
    let kind = config::new_kind(text(&object.get(pointer)["kind"])).unwrap_or_default();
    for (field, value) in [("kind", kind), ("apiVersion", API_VERSION), ("apiGroup", GROUP)] {
        file.editor(object).set(&format!("{}{pointer}/{field}", object.root), value);
    }
}

fn selects(selector: &Value, reference: &Reference) -> bool {
    let Some((list, class)) = &reference.class else { return false };
    let fields = CLASSES.iter().filter(|(known, _)| known == list);
    let mut names =
        fields.flat_map(|(_, field)| items(&selector["matchResources"][*field]["names"]));
    names.any(|name| match (text(name).strip_prefix('*'), text(name).strip_suffix('*')) {
        (Some(end), _) => class.ends_with(end),
        (_, Some(start)) => class.starts_with(start),
        _ => name == class,
    })
}

/// Gives the JSON patches of the definition at `at` the paths of a NodeConfigTemplate.
fn translate(file: &mut File, class: &Object, at: &str) {
    for (index, patch) in items(&class.get(at)["jsonPatches"]).iter().enumerate() {
        let (at, path) = (format!("{at}/jsonPatches/{index}"), text(&patch["path"]));
        if path.starts_with("/spec/template/metadata") {
            continue;
        }
        let within = path.strip_prefix(TEMPLATE_SPEC).unwrap_or_default();
        let (field, rest) = within.split_at(within.find('/').unwrap_or(within.len()));
        let new =
            config::new_field(field).filter(|_| field != "format" || patch["value"] == "ignition");
        let Some(new) = new else {
            let message = format!("the patch of `{path}` does not fit a NodeConfigTemplate");
            file.warn(class, &at, message, "rewrite or remove it");
            continue;
        };
        if new != field {
            let path = format!("{TEMPLATE_SPEC}{new}{rest}");
            file.editor(class).set(&format!("{}{at}/path", class.root), &path);
        }
        if ["contentFrom", "passwdFrom"].iter().any(|it| patch.to_string().contains(it)) {
            let message =
                "this patch names a Secret, which a NodeConfig may read only with a label";
            let help = format!("give each such Secret the label `{}`", config::OPT_IN);
            file.warn(class, &at, message.into(), &help);
        }
    }
}
