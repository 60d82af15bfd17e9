//! Reads the suites of a checkout of gatekeeper-library.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{Result, items, text};

#[derive(Default)]
pub(crate) struct Library {
    /// By kind. Each has only its Rego, since its CEL would run instead.
    pub(crate) templates: BTreeMap<String, Value>,
    /// Their names are made distinct.
    pub(crate) constraints: Vec<Value>,
    /// For each case, the index of its Constraint, and its request.
    pub(crate) cases: Vec<(usize, Value)>,
    /// The objects that any case has in its inventory, by their paths in that.
    pub(crate) inventory: BTreeMap<Vec<String>, Value>,
}

fn read(path: PathBuf) -> Result<Vec<Value>> {
    let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(plimsoll_yaml::read_all(&bytes)?.into_iter().map(|it| it.value).collect())
}

impl Library {
    /// Adds every suite under `folder`.
    pub(crate) fn add(&mut self, folder: &Path) -> Result {
        let mut paths =
            fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        for path in paths {
            if path.is_dir() {
                self.add(&path)?;
            } else if path.ends_with("suite.yaml") {
                items(&read(path)?[0]["tests"]).try_for_each(|test| self.add_test(folder, test))?;
            }
        }
        Ok(())
    }

    fn add_test(&mut self, folder: &Path, test: &Value) -> Result {
        let file = |name: &Value| read(folder.join(text(name)));
        let (mut template, mut constraint) =
            (file(&test["template"])?.remove(0), file(&test["constraint"])?.remove(0));
        let target = &mut template["spec"]["targets"][0];
        let engine = items(&target["code"]).find(|it| it["engine"] == "Rego");
        let source = engine.map_or(&*target, |it| &it["source"]);
        let libs = Vec::from_iter(items(&source["libs"]));
        *target = json!({"target": target["target"], "rego": source["rego"], "libs": libs});
        self.templates.insert(text(&constraint["kind"]).into(), template);

        let index = self.constraints.len();
        constraint["metadata"]["name"] =
            format!("{}-{index}", text(&constraint["metadata"]["name"])).into();
        self.constraints.push(constraint);
        for case in items(&test["cases"]) {
            self.cases.push((index, request(file(&case["object"])?.remove(0))));
            for name in items(&case["inventory"]) {
                self.inventory.extend(file(name)?.into_iter().map(stored));
            }
        }
        Ok(())
    }
}

/// The object's namespace, which the samples mostly leave out.
fn namespace(object: &Value) -> &str {
    let kind = text(&object["kind"]);
    let has_none = kind == "Namespace" || kind.starts_with("Cluster") || kind.ends_with("Class");
    if has_none { "" } else { object["metadata"]["namespace"].as_str().unwrap_or("default") }
}

/// The path of `object` under `data.inventory`, and the object as a cluster holds it.
fn stored(mut object: Value) -> (Vec<String>, Value) {
    let mut path = match namespace(&object) {
        "" => vec!["cluster".to_owned()],
        name => vec!["namespace".into(), name.into()],
    };
    if let Some(name) = path.get(1) {
        object["metadata"]["namespace"] = name.clone().into();
    }
    let names = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]];
    path.extend(names.map(|it| text(it).to_owned()));
    (path, object)
}

/// The request that creates `sample`, or that it is a part of.
fn request(sample: Value) -> Value {
    let mut request = match sample["kind"] == "AdmissionReview" {
        true => sample["request"].clone(),
        false => json!({"operation": "CREATE", "object": sample}),
    };
    let object = stored(request["object"].take()).1;
    let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
    let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
    let plural = (kind.to_lowercase() + "s").replace("sss", "sses").replace("ys", "ies");
    request["kind"] = json!({"group": group, "version": version, "kind": kind});
    request["resource"] = json!({"group": group, "version": version, "resource": plural});
    (request["uid"], request["name"]) = ("uid".into(), object["metadata"]["name"].clone());
    request["namespace"] = namespace(&object).into();
    if request["userInfo"].is_null() {
        request["userInfo"] = json!({"username": "deployer", "groups": ["system:authenticated"]});
    }
    if request["operation"] == "UPDATE" && request["oldObject"].is_null() {
        request["oldObject"] = object.clone();
    }
    request["object"] = object;
    request
}

/// Whether `constraint` applies to `request`. Gatekeeper decides that outside Rego. This knows the
/// fields that the library uses, and any other would show as a difference in the violations.
pub(crate) fn matches(constraint: &Value, request: &Value) -> bool {
    let (wanted, own) = (&constraint["spec"]["match"], &request["kind"]);
    let has = |list: &Value, value: &Value| items(list).any(|it| it == value || it == "*");
    let admits = |list: &Value, value: &Value| list.is_null() || has(list, value);
    let is_kind =
        |it: &Value| admits(&it["apiGroups"], &own["group"]) && admits(&it["kinds"], &own["kind"]);
    (wanted["kinds"].is_null() || items(&wanted["kinds"]).any(is_kind))
        && admits(&wanted["namespaces"], &request["namespace"])
        && !has(&wanted["excludedNamespaces"], &request["namespace"])
}
