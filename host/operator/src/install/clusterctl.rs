//! The operator's manifests as a bootstrap provider that `clusterctl init` can install.

use plimsoll_contract::Diagnostic;
use plimsoll_engine::{
    json::{items, items_mut, text},
    text::to_yaml,
};
use plimsoll_runtime::settings::Settings;
use serde_json::{Value, json};

/// The folder of this release in a provider repository.
pub const FOLDER: &str = concat!("bootstrap-plimsoll/v", env!("CARGO_PKG_VERSION"));
const PROVIDER: &str = "bootstrap-plimsoll";
const METADATA: &str = include_str!("../../../../deploy/clusterctl/metadata.yaml");
/// Stands for the `$` of one of our variables, until every other `$` is escaped.
const DOLLAR: &str = "plimsoll-clusterctl-variable";
/// The flags that clusterctl's variables set. To clusterctl, an empty default is none, so the
/// default for no namespace is YAML's empty string.
const FLAGS: [(&str, &str); 2] = [
    ("--bootstrap-token-lifetime", "{PLIMSOLL_BOOTSTRAP_TOKEN_LIFETIME:=15m}"),
    ("--bootstrap-own-cluster", r#"{PLIMSOLL_BOOTSTRAP_OWN_CLUSTER:=""}"#),
];

/// The settings that a provider starts from: Clusters can be in any namespace.
pub fn settings() -> Settings {
    Settings::from_iter([("roles".into(), json!(["bootstrap/all-namespaces"]))])
}

/// The names and contents of the files in [`FOLDER`]. `objects` were rendered from `settings`.
pub fn files(
    namespace: &str,
    settings: &Settings,
    mut objects: Vec<Value>,
) -> Result<[(&'static str, String); 2], Diagnostic> {
    let settings = Value::Object(settings.clone());
    let is_elsewhere =
        |object: &Value| object["metadata"]["namespace"].as_str().is_some_and(|it| it != namespace);
    if settings["ports"]["machines"].as_u64().unwrap_or(0) == 0 {
        objects.retain(|it| !is_elsewhere(it) || it["metadata"]["name"] != "plimsoll-machines");
    }
    if let Some(object) = objects.iter().find(|it| is_elsewhere(it)) {
        let metadata = &object["metadata"];
        return Err(Diagnostic::new(format!(
            "clusterctl installs into one namespace, but the {} `{}` belongs in `{}`",
            text(&object["kind"]),
            text(&metadata["name"]),
            text(&metadata["namespace"]),
        ))
        .with_help("leave out the role or the setting that needs it, or use `plimsoll install`"));
    }
    for object in objects.iter_mut().filter(|it| it["kind"] == "Deployment") {
        let containers = items_mut(object.pointer_mut("/spec/template/spec/containers"));
        containers.iter_mut().take(1).for_each(|it| make_manager(it, &settings));
    }
    let mut all =
        vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})];
    all.extend(crate::definitions().into_iter().map(definition));
    all.extend(objects);
    // It comes last, by when its kind is served.
    all.push(json!({
        "apiVersion": "plimsoll.dev/v1alpha1",
        "kind": "Module",
        "metadata": {"name": "node"},
        "spec": {"source": {"builtin": "node"}},
    }));
    for object in &mut all {
        object["metadata"]["labels"]["cluster.x-k8s.io/provider"] = PROVIDER.into();
    }
    let components = escape(&to_yaml(&all)).replace(DOLLAR, "$");
    Ok([("bootstrap-components.yaml", components), ("metadata.yaml", METADATA.into())])
}

/// Gives the operator's container the name that clusterctl looks for, and its variables.
fn make_manager(container: &mut Value, settings: &Value) {
    container["name"] = "manager".into();
    // No image is published, so the variable has no default unless the settings name one.
    let named = settings["image"]["repository"].as_str();
    let default = named.map(|it| format!(":={it}")).unwrap_or_default();
    let image = text(&container["image"]);
    let tag =
        named.and_then(|it| image.strip_prefix(it)).or(image.find(':').map(|at| &image[at..]));
    let tag = tag.unwrap_or_default();
    container["image"] = format!("{DOLLAR}{{PLIMSOLL_IMAGE_REPOSITORY{default}}}{tag}").into();

    let mut arguments = items(&container["args"]).to_vec();
    for (flag, variable) in FLAGS {
        if !arguments.iter().any(|given| text(given).starts_with(flag)) {
            arguments.extend([json!(flag), json!(format!("{DOLLAR}{variable}"))]);
        }
    }
    container["args"] = arguments.into();
}

/// clusterctl derives a CRD's name from its kind, which matters only if Cluster API refers to it.
fn definition(mut definition: Value) -> Value {
    if definition["metadata"]["labels"]["cluster.x-k8s.io/v1beta2"].is_null() {
        let skip = "clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check";
        definition["metadata"]["annotations"][skip] = "".into();
    }
    definition
}

/// clusterctl reads `${` as a variable and `$$` as one `$`, also in a mounted module's source.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        if character == '$' && text[at + 1..].starts_with(['$', '{']) {
            escaped.push('$');
        }
        escaped.push(character);
    }
    escaped
}
