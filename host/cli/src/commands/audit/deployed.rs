//! The admission modules that a cluster is enforcing, which are not always those that its Modules'
//! specs name.

use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};
use plimsoll_engine::{Engine, LoadedModule, NamedModule};
use plimsoll_kube::api::raw;
use plimsoll_manifests::Object;
use plimsoll_operator::{ModuleStatus, Serving, VersionStatus, module_api};
use plimsoll_runtime::{Grants, settings::Settings};
use serde::Deserialize;
use serde_json::json;

use crate::{Error, Result, commands::kube::Live, flags::registry};

const HELP: &str = "name the modules to audit by with `-m`";

pub(super) fn load(live: &Live, engine: &Engine, settings: &Settings) -> Result<Vec<LoadedModule>> {
    let modules = raw(&module_api(live.client.clone()));
    let listed = live.call("list `modules`", modules.list(&ListParams::default()));
    let listed = listed.map_err(|problem| problem.with_help(HELP))?;
    let (mut opened, mut grants) = (Vec::new(), Vec::new());
    for module in listed.iter().filter_map(|module| module.outline()) {
        let status = ModuleStatus::of(&module);
        let Some(active) = status.active.as_ref().filter(|it| it.kind == "admission") else {
            continue;
        };
        let mut named = open(engine, live, &module, &status, active)?;
        named.mode = active.mode;
        opened.push(named);
        grants.push(Grants::deserialize(&module.data["spec"]["grants"]).unwrap_or_default());
    }
    let (mut running, shares) = (Vec::new(), NamedModule::share_settings(&opened, settings));
    for ((named, settings), grants) in opened.into_iter().zip(shares).zip(grants) {
        let loaded =
            engine.try_load(&named, &settings).map_err(|it| named.explain(it.diagnostics))?;
        running.push(LoadedModule { named, loaded: loaded.restricted_to(&grants) });
    }
    if running.is_empty() {
        return Err(Error::with_help("the cluster has no admission Module that is serving", HELP));
    }
    Ok(running)
}

fn open(
    engine: &Engine,
    live: &Live,
    module: &DynamicObject,
    status: &ModuleStatus,
    active: &VersionStatus,
) -> Result<NamedModule> {
    let is_current = status.observed_generation == module.metadata.generation
        && status.condition("Serving").is_some_and(|it| it.reason == "Current");
    // A file source is a path in the operator's Pod, and the local file at that path may differ.
    let is_file = module.data["spec"]["source"]["file"].is_string();
    if is_current {
        let object = Object::new("the cluster".into(), 0, &json!(module)).map_err(Error::new)?;
        match engine.open_manifest(&object) {
            Ok(named) if named.module.digest().to_string() == active.digest => return Ok(named),
            opened if !is_file => return opened,
            _ => {}
        }
    }
    let (name, client) = (module.name_any(), live.client.clone());
    let Serving { module, spec } =
        live.block_on(Serving::read(client, registry::client()?, active)).map_err(|error| {
            let message = format!("cannot read the version that Module `{name}` serves: {error}");
            Error::with_help(message, HELP)
        })?;
    NamedModule::archived(name, module, &spec)
}
