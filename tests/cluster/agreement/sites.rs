//! `render --site`, `test`, `krm`, `diff`, `replay` and the operator agree about Sites.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Write,
    process::Stdio,
};

use fastrand::Rng;
use serde_json::{Value, json};

use super::run::{Changes, FUEL, Run, items, pick, random, rounds, text};
use crate::support::{module, plimsoll};

const SITES: usize = 6;
const NAMESPACE: &str = "default";
/// Each component's name and scope. The first has the Sites' CRD.
const COMPONENTS: [(&str, &str); 8] = [
    ("base", "per-site"),
    ("cache", "per-site"),
    ("proxy", "per-site"),
    ("queue", "per-site"),
    ("agent", "opt-in-singleton"),
    ("backup", "opt-in-singleton"),
    ("console", "always-singleton"),
    ("dns", "always-singleton"),
];
/// The values of `defect` for which a component is refused.
const DEFECTS: [&str; 8] =
    ["annotation", "roll-on", "env", "empty", "failure", "kind", "costly", "unknown"];

/// `SIZE` stands for an expression that each component and version has its own of.
const TEMPLATE: &str = r#"
{% set name = module.name ~ "-" ~ (site.metadata.name if site else "all") %}
{% set defect = values.defect %}
{% if defect == "failure" %}{{ fail("it is broken") }}{% endif %}
{% if defect == "costly" %}{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}{% endif %}
{% if defect != "empty" %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}
data:
  size: "{{ SIZE }}"
  tier: {{ site.spec.tier if site else "no site" }}
  namespace: {{ namespace }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ name }}
  annotations:
    plimsoll.dev/{{ "rollon" if defect == "annotation" else "roll-on" }}: {{ "absent" if defect == "roll-on" else name }}
spec:
  replicas: 0
  selector: {matchLabels: {app: "{{ name }}"}}
  template:
    metadata: {labels: {app: "{{ name }}"}}
    spec:
      containers:
      - name: main
        image: app:1
        env:
        - {name: SIZE, value: "{{ values.size }}"}
        - {name: "{{ 'SIZE' if defect == 'env' else 'MODE' }}", value: plain}
{% endif %}
{% if defect == "kind" %}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: "{{ name }}"}}
{% endif %}
"#;

/// The objects that a component has for some Sites, or the first reason why it is refused.
type Plan = Result<Vec<Value>, String>;

/// What is rendered at once: a per-site component for one Site, or a singleton for all of them.
struct Unit {
    component: &'static str,
    /// The Site's name, or `all`.
    name: String,
    old: Plan,
    new: Plan,
}

#[test]
fn every_entry_point_gives_a_site_the_same_objects() {
    let (run, mut random) = (Run::new(), random());
    let groups = ["apps", "", "apiextensions.k8s.io", "tests.example"];
    run.allow_operator(
        "components",
        json!({"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}),
    );

    for round in rounds(2, SITES * COMPONENTS.len()) {
        let kind = format!("Site{round}");
        let definition = definition(&kind);
        let old = COMPONENTS.map(|_| format!("values.size * {}", random.u8(1..4)));
        let new = old.clone().map(|old| {
            let condition = ["values.size == 2", "site and site.spec.tier == 'edge'", "not site"];
            format!("0 if {} else {old}", pick(&mut random, &condition))
        });
        let deployed = write(&run, "old", &old, &definition, "");
        write(&run, "commented", &old, &definition, "# Only a comment is new.");
        write(&run, "new", &new, &definition, "");

        // The Sites come first, so that the operator never renders for only some of them.
        let written = sites(&mut random, &kind);
        run.apply(&definition);
        let stored: Vec<_> = written.iter().map(|site| run.create(site).success()).collect();
        let log = format!("operator-{round}.log");
        let kind_flag = format!("--site-kind=tests.example/v1/{kind}");
        let operator =
            run.deploy(&deployed, &log, &["--component-namespace", NAMESPACE, &kind_flag]);

        let mut units = Vec::new();
        for (component, scope) in COMPONENTS {
            // Alone, only the component that has the CRD can give a Site its defaults.
            let sites = if component == "base" { &written } else { &stored };
            let size = if scope == "per-site" { 1 } else { SITES };
            for sites in sites.chunks(size) {
                let [old, new] = ["old", "new"].map(|it| render(&run, it, component, sites));
                sites.iter().for_each(|site| compare_operator(&run, component, site, &old));
                let name = if size == 1 { text(&sites[0]["metadata"]["name"]) } else { "all" };
                run.cover(
                    &format!("{scope} is applied"),
                    old.as_ref().is_ok_and(|it| !it.is_empty()),
                );
                units.push(Unit { component, name: name.into(), old, new });
            }
            compare_test(&run, component, scope, sites, &units);
        }
        compare_applied(&run, &units);
        run.undeploy(&deployed, operator);
        run.write("sites.yaml", &written);
        compare_changes(&run, &log, &units);
        run.end_round(round, &[&written[..], &[json!({"old": old, "new": new})]].concat());

        for collection in [
            "apis/apps/v1/namespaces/default/deployments",
            "api/v1/namespaces/default/configmaps",
            "apis/plimsoll.dev/v1alpha1/inventories",
        ] {
            run.delete(&format!("/{collection}?labelSelector=plimsoll.dev/component")).success();
        }
    }
    run.assert_covered(&[
        "per-site is applied",
        "opt-in-singleton is applied",
        "always-singleton is applied",
        "a default of the CRD is rendered",
        "Disabled",
        "Conflict",
        "EmptyRender",
        "InvalidObject",
        "InvalidValues",
        "NotGranted",
        "RenderFailed",
        "RenderFault",
        "a case renders",
        "a case is refused",
        "the KRM function renders",
        "the objects change",
        "the objects stay",
    ]);
}

fn definition(kind: &str) -> Value {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let spec = json!({"tier": {"type": "string", "default": "edge"}, "components": open});
    let fields = json!({"spec": {"type": "object", "properties": spec}, "status": open});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": fields}});
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.tests.example")},
        "spec": {
            "group": "tests.example",
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema}],
        },
    })
}

/// Each defect goes to one per-site component of one Site.
fn sites(random: &mut Rng, kind: &str) -> Vec<Value> {
    let site = |index| {
        let mut spec = json!({});
        for (name, scope) in COMPONENTS {
            let mut values = json!({"enabled": random.u8(..5) > 0});
            if random.u8(..if scope == "per-site" { 2 } else { 4 }) == 0 {
                values["size"] = random.u8(1..4).into();
            }
            spec["components"][name] = values;
        }
        if random.bool() {
            spec["tier"] = "core".into();
        }
        json!({"apiVersion": "tests.example/v1", "kind": kind, "metadata": {"name": format!("site-{index}")}, "spec": spec})
    };
    let mut sites: Vec<_> = (0..SITES).map(site).collect();
    let mut places: Vec<_> = (0..SITES).flat_map(|site| (0..4).map(move |it| (site, it))).collect();
    random.shuffle(&mut places);
    for (defect, (site, component)) in DEFECTS.into_iter().zip(places) {
        sites[site]["spec"]["components"][COMPONENTS[component].0] =
            json!({"enabled": true, "defect": defect});
    }
    sites
}

/// Writes the sources and their Modules into the folder `version`, and the Modules again into
/// `VERSION.yaml`.
fn write(run: &Run, version: &str, sizes: &[String], crd: &Value, comment: &str) -> Vec<Value> {
    run.write(&format!("{version}/base/crds/site.yaml"), std::slice::from_ref(crd));
    let write = |((name, scope), size): ((&str, &str), &String)| {
        let file = |file: &str| format!("{version}/{name}/{file}");
        let known = [&["none"], &DEFECTS[..DEFECTS.len() - 1]].concat();
        let schema = json!({"type": "object", "properties": {"defect": {"enum": known}}});
        let manifest = json!({"name": name, "version": "1.0.0", "kind": "render", "scope": scope});
        run.write(&file("module.yaml"), &[manifest]);
        run.write(&file("values.yaml"), &[json!({"size": 1, "defect": "none"})]);
        run.files.write(&file("values.schema.json"), schema.to_string());
        let template = TEMPLATE.replace("{{ SIZE }}", &format!("{{{{ {size} }}}}"));
        run.files.write(&file("templates/all.yaml"), format!("{comment}{template}"));
        let kinds = [("", "ConfigMap"), ("apps", "Deployment"), ("apiextensions.k8s.io", "*")];
        let grants = kinds.map(|(group, kind)| json!({"apiGroup": group, "kind": kind}));
        let spec = json!({"grants": {"apply": grants}, "limits": {"fuel": FUEL}});
        let module = module(name, &run.files.path().join(version).join(name), spec);
        run.write(&format!("{version}/{name}.yaml"), std::slice::from_ref(&module));
        module
    };
    let deployed: Vec<_> = COMPONENTS.into_iter().zip(sizes).map(write).collect();
    run.write(&format!("{version}.yaml"), &deployed);
    deployed
}

/// What `render --site` prints, apart from the CRD, which is applied with or without a Site.
fn render(run: &Run, version: &str, component: &str, sites: &[Value]) -> Plan {
    run.write("rendered.yaml", sites);
    let module = format!("{version}/{component}.yaml");
    match run.run(&format!("render -m {module} --site rendered.yaml -n {NAMESPACE} -o json")) {
        (Some(0), out, _) => {
            let mut objects = items(&out.parse::<Value>().unwrap()["items"]).to_vec();
            objects.retain(|object| object["kind"] != "CustomResourceDefinition");
            Ok(objects)
        }
        (_, _, errors) => {
            let prefix = format!("error: Module `{component}`: ");
            let first = errors.lines().find_map(|line| line.strip_prefix(&prefix));
            Err(first.unwrap_or_else(|| panic!("{errors}")).to_owned())
        }
    }
}

/// The Site's condition for the component must give the outcome that `plan` predicts.
fn compare_operator(run: &Run, component: &str, site: &Value, plan: &Plan) {
    let name = format!("{}{}Ready", component[..1].to_uppercase(), &component[1..]);
    let settled = |site: &Value| {
        let mut conditions = items(&site["status"]["conditions"]).iter();
        let found = conditions.find(|condition| condition["type"] == name).cloned();
        found.filter(|it| !["Progressing", "ModuleNotReady"].contains(&text(&it["reason"])))
    };
    let condition =
        settled(&run.await_object(&run.path(site), |it| settled(it).is_some())).unwrap();
    let (reason, message) = (text(&condition["reason"]), text(&condition["message"]));
    let is_wanted = site["spec"]["components"][component]["enabled"] == true
        || COMPONENTS.contains(&(component, "always-singleton"));
    let what = format!("the operator against `render --site` for {component} at {site}");
    match plan {
        _ if !is_wanted => run.compare(&what, reason, "Disabled"),
        Ok(_) => run.compare(&format!("{what}: {message}"), reason, "Reconciled"),
        Err(refusal) if message.contains(refusal) => {
            run.compare(&what, &condition["status"], &json!("False"))
        }
        Err(refusal) => run.compare(&what, message, refusal),
    }
    run.cover(reason, true);
}

/// The cluster must have the rendered objects and no others.
fn compare_applied(run: &Run, units: &[Unit]) {
    let key = |kind: &Value, object: &Value| format!("{kind} {}", object["metadata"]["name"]);
    let mut live = BTreeMap::new();
    for (kind, path) in
        [("ConfigMap", "api/v1/configmaps"), ("Deployment", "apis/apps/v1/deployments")]
    {
        let list = run.get(&format!("/{path}?labelSelector=plimsoll.dev/component")).success();
        for mut object in items(&list["items"]).iter().cloned() {
            (object["apiVersion"], object["kind"]) = (list["apiVersion"].clone(), kind.into());
            live.insert(key(&object["kind"], &object), object);
        }
    }
    for rendered in units.iter().flat_map(|unit| unit.old.iter().flatten()) {
        let found = live.remove(&key(&rendered["kind"], rendered)).unwrap_or_default();
        run.compare(
            "the cluster against `render --site`",
            &only_fields_of(rendered, &found),
            rendered,
        );
        let has_default = rendered["data"]["tier"] == "edge";
        let is_own = rendered["metadata"]["labels"]["plimsoll.dev/component"] == "base";
        run.cover("a default of the CRD is rendered", has_default && is_own);
    }
    run.compare("objects that were not rendered", live.into_keys().collect(), Vec::new());
}

/// The fields of `whole` that `part` has too.
fn only_fields_of(part: &Value, whole: &Value) -> Value {
    match (part, whole) {
        (Value::Object(fields), _) => {
            fields.iter().map(|(name, it)| (name, only_fields_of(it, &whole[name]))).collect()
        }
        (Value::Array(parts), Value::Array(all)) if parts.len() == all.len() => {
            parts.iter().zip(all).map(|(part, whole)| only_fields_of(part, whole)).collect()
        }
        _ => whole.clone(),
    }
}

/// Snapshots and the KRM function have the templates' objects, to which planning adds fields.
fn compare_unplanned(run: &Run, what: &str, found: &[Value], planned: &[Value]) {
    let reduced = |(found, planned)| only_fields_of(found, planned);
    run.compare(what, found.len(), planned.len());
    run.compare(what, found, &found.iter().zip(planned).map(reduced).collect::<Vec<_>>());
}

/// A case names one Site. It has no Module, and so neither grants nor limits.
fn compare_test(run: &Run, component: &str, scope: &str, sites: &[Value], units: &[Unit]) {
    let values = |site: &Value| site["spec"]["components"][component].clone();
    let applies = |site: &&Value| {
        values(site)["enabled"] == true
            && !["kind", "costly"].contains(&text(&values(site)["defect"]))
    };
    let sites = sites.iter().filter(applies).take(if scope == "per-site" { SITES } else { 1 });
    let plan = |site: &Value| {
        let mut own = units.iter().filter(|unit| unit.component == component);
        match own.find(|unit| site["metadata"]["name"] == unit.name) {
            Some(unit) => unit.old.clone(),
            None => render(run, "old", component, std::slice::from_ref(site)),
        }
    };
    let plans: Vec<_> = sites.map(|site| (site, plan(site))).collect();
    let case = |(site, plan): &(&Value, Plan)| {
        let name = text(&site["metadata"]["name"]);
        let expect = match plan {
            Ok(_) => json!({"snapshot": format!("snapshots/{name}.yaml")}),
            Err(refusal) => json!({"error": refusal}),
        };
        json!({"name": name, "namespace": NAMESPACE, "site": site, "expect": expect})
    };
    if plans.is_empty() {
        return;
    }
    let tests = format!("old/{component}/tests");
    run.write(
        &format!("{tests}/cases.yaml"),
        &[json!({"cases": plans.iter().map(case).collect::<Value>()})],
    );
    let report = run.json(&format!("test --update old/{component}"));
    assert_eq!(items(&report["results"]).len(), plans.len(), "{report}");
    for ((site, plan), result) in plans.iter().zip(items(&report["results"])) {
        let what = format!("`test` against `render --site` for {component} at {site}");
        run.compare(&format!("{what}: {result}"), &result["passed"], &json!(true));
        run.cover(if plan.is_ok() { "a case renders" } else { "a case is refused" }, true);
        let Ok(planned) = plan else { continue };
        let snapshot = run.absolute(&format!("{tests}/snapshots/{}.yaml", text(&result["name"])));
        let documents = plimsoll_yaml::read_all(&std::fs::read(snapshot).unwrap_or_default());
        let mut found: Vec<_> = documents.unwrap().into_iter().map(|it| it.value).collect();
        found.retain(|object| object["kind"] != "CustomResourceDefinition");
        compare_unplanned(run, &what, &found, planned);
        // The KRM function has no Site, and neither has a singleton.
        if scope != "per-site" {
            let what = format!("`krm` against `render --site` for {component} at {site}");
            compare_unplanned(run, &what, &krm(run, component, values(site)), planned);
            run.cover("the KRM function renders", true);
        }
    }
}

fn krm(run: &Run, component: &str, mut values: Value) -> Vec<Value> {
    values.as_object_mut().unwrap().remove("enabled");
    let source = run.files.path().join("old").join(component);
    let config = module(component, &source, json!({"settings": values}));
    let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "functionConfig": config, "items": []});
    let mut command = plimsoll();
    command.args(["krm", "-n", NAMESPACE]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(list.to_string().as_bytes()).unwrap();
    let output = plimsoll_yaml::read_one(&child.wait_with_output().unwrap().stdout);
    items(&output.unwrap().unwrap().value["items"]).to_vec()
}

/// `diff` and `replay` must report the units for which `render --site` prints something else.
fn compare_changes(run: &Run, log: &str, units: &[Unit]) {
    let select = |holds: &dyn Fn(&Unit) -> bool| -> BTreeSet<String> {
        let units = units.iter().filter(|unit| holds(unit));
        units.map(|unit| format!("{} {}", unit.component, unit.name)).collect()
    };
    let flatten = |changes: Changes| -> BTreeSet<String> {
        let unit = |component: &str, name: &str| {
            format!("{component} {}", if name.starts_with("site-") { name } else { "all" })
        };
        changes.iter().flat_map(|(it, names)| names.iter().map(|name| unit(it, name))).collect()
    };
    let changed = select(&|unit| unit.old != unit.new);
    let rendered = select(&|unit| unit.old.as_ref().is_ok_and(|objects| !objects.is_empty()));
    run.cover("the objects change", !changed.is_empty());
    run.cover("the objects stay", !rendered.is_subset(&changed));

    // `diff` has all of the Modules, so it must give every component the Sites' defaults.
    let diff =
        |version| flatten(run.diff(&format!("old.yaml {version}.yaml -n {NAMESPACE} sites.yaml")));
    run.compare("`diff` of a new comment", diff("commented"), BTreeSet::new());
    run.compare("`diff` of a new version", diff("new"), changed.clone());

    // A record has what the templates gave, even if planning then refused that.
    let replay = |version| {
        flatten(run.replay(log, &format!("-m {version}.yaml"), "/input/site/metadata/name"))
    };
    for version in ["old", "commented"] {
        run.compare(&format!("`replay` with {version}"), replay(version), BTreeSet::new());
    }
    let found = &replay("new") - &select(&|unit| unit.old.is_err());
    run.compare("`replay` with a new version", found, changed);
}
