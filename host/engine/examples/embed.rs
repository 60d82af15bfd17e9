//! Checks a Pod against a built-in module, with facts from the program itself.

use std::sync::Arc;

use plimsoll_engine::{
    Engine, Facts, Kind, LookupError, Manifests, Query, Settings,
    admission::{CheckOptions, Detail},
};

/// A cluster in which every Namespace exists and has the label `team: shop`.
struct Inventory;

impl Facts for Inventory {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        Ok(match query {
            Query::Object { kind, name, .. } if kind == "Namespace" => {
                let metadata = serde_json::json!({"name": name, "labels": {"team": "shop"}});
                Some(serde_json::json!({"metadata": metadata}).to_string().into())
            }
            _ => None,
        })
    }
}

const POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {hostNetwork: true, containers: [{name: web, image: nginx}]}";

fn main() -> plimsoll_engine::Result<()> {
    let engine = Engine::new()?;
    let modules = engine.load(&["builtin:pod-security"], Kind::Admission, &Settings::new())?;
    let objects = Manifests::parse("pod.yaml", POD.as_bytes()).into_objects()?;
    let mut options = CheckOptions::default();
    options.live = Some(Arc::new(Inventory));

    let report = engine.check(&modules, &objects, options, Detail::Names)?;
    let finding = &report.findings[0];
    for found in &finding.violations {
        println!("{}: {}", finding.subject(), found.violation.message);
    }
    assert!(!finding.allowed, "a Pod on the host's network is denied");
    Ok(())
}
