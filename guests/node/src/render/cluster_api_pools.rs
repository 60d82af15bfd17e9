//! Finds the faults of Cluster API's pools that rendering would, without rendering them.
//!
//! Cluster API's own kubeadm provider may be the one to render a pool, so what only Plimsoll cannot
//! deliver is no fault here.

use plimsoll_sdk::node::{Options, Render};
use serde_json::Value;

use super::{NodeConfig, boot, cluster_api, eks, files, kubeadm, plan::Plan, unfilled};
use crate::{
    input::Input,
    kubelet::{self, Kubelet},
    report::Report,
    rules::Rules,
};

pub(crate) fn check(rules: &Rules, input: &Input<'_>, report: &mut Report) {
    let (request, options) = (Render::default(), Options::default());
    let mut locations = vec![Vec::new(); input.objects.len()];
    for location in kubelet::locations(rules, input) {
        locations[location.at.object].push(location);
    }
    for (object, locations) in locations.into_iter().enumerate() {
        let node = |location| NodeConfig {
            rules,
            request: &request,
            options: &options,
            input,
            location,
            object,
            kubelet: Kubelet::default(),
            version: None,
            is_rendered: false,
        };
        let pool = node(None);
        let is_held = input.objects[object].holder.is_some() && !eks::applies(&pool, "cloud-init");
        if is_held || pool.spec().is_some() {
            let kubelets: Vec<_> = locations.into_iter().map(Some).map(node).collect();
            check_pool(&pool, &kubelets, report);
        }
    }
}

fn check_pool(pool: &NodeConfig<'_>, kubelets: &[NodeConfig<'_>], report: &mut Report) {
    let format = match pool.input.objects[pool.object].holder {
        Some(_) => pool.beside_held("format"),
        None => pool.setting("format"),
    };
    let format = match format.and_then(Value::as_str) {
        None | Some("cloud-config") => "cloud-init",
        Some(format) => format,
    };
    let extras = cluster_api::extras(pool, true, report);
    let plan = Plan {
        files: files::read(&extras.files, report),
        given: extras.before.into_iter().chain(extras.after).collect(),
        setup: extras.setup.into(),
        ..Plan::default()
    };
    // Normalizing has checked the types of kubeadm's own documents.
    if pool.spec().is_some() {
        kubelets.iter().for_each(|node| kubeadm::check_join(node, report));
    }
    // Windows has another boot program, with other variables and another shell.
    if kubelets.iter().chain([pool]).any(|node| cluster_api::sign_of_windows(node).is_some()) {
        return;
    }
    // The warnings tell what Plimsoll's rendering would assume, so they are left out.
    let mut found = Report::default();
    for node in kubelets {
        boot::check_settings(node, format, &mut found);
        unfilled::check(node, format, report);
    }
    if format == "cloud-init" {
        boot::check_plan(pool, &plan, &mut found);
    }
    found.details.refusals.into_iter().for_each(|problem| report.refuse(problem));
}
