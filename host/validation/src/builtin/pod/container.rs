//! Containers and init containers.

use std::collections::HashSet;

use super::{
    environment, probes,
    volumes::{self, Volumes},
};
use crate::{
    builtin::{
        numbers::{PROTOCOLS, port},
        resources,
    },
    error::Cause,
    field::Field,
    syntax::{dns_label, port_name},
};

/// The containers, and then the init containers.
pub(super) fn containers(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> + Clone {
    spec.get("containers").items().chain(spec.get("initContainers").items())
}

/// Whether an init container keeps running beside the others.
pub(super) fn is_sidecar(container: Field<'_>) -> bool {
    container.value["restartPolicy"] == "Always"
}

/// From 1.29 to 1.33 the field serves only for sidecars. Before and after, a gate decides on it.
fn restart_policies(spec: Field<'_>) {
    if spec.since(29) && !spec.since(34) {
        let policies = |list| spec.get(list).items().map(|it| it.get("restartPolicy"));
        policies("containers").for_each(|it| it.forbid("only an init container may have it"));
        policies("initContainers").for_each(|it| it.one_of(&["Always"]));
    }
}

pub(super) fn all(spec: Field<'_>, volumes: &Volumes<'_>, claims: &HashSet<&str>) {
    spec.get("containers").require();
    restart_policies(spec);
    let mut names = HashSet::new();
    for container in containers(spec) {
        let name = container.get("name");
        name.require_matching(dns_label);
        name.unique(&mut names, name.text());
        container.get("image").require();
        container.get("imagePullPolicy").one_of(&["Always", "IfNotPresent", "Never"]);
        container.get("terminationMessagePolicy").one_of(&["File", "FallbackToLogsOnError"]);
        ports(container);
        environment::variables(container);
        volumes::mounts(container, volumes);
        resources::requirements(container.get("resources"), resources::container_resource);
        claim_references(container.get("resources").get("claims"), claims);
        resize_policy(container.get("resizePolicy"), spec);
    }
    let mut host_ports = HashSet::new();
    for container in spec.get("containers").items() {
        probes::probes_and_hooks(container, spec);
        unique_host_ports(container, container, &mut host_ports);
        let ports = container.get("ports").items().filter(|_| spec.get("hostNetwork").is_true());
        for port in ports
            .filter(|it| it.has("hostPort") && it.value["hostPort"] != it.value["containerPort"])
        {
            port.get("hostPort").invalid("must equal `containerPort` when `hostNetwork` is true");
        }
    }
    let init_containers = spec.get("initContainers");
    for container in init_containers.items() {
        // Init containers run one at a time, so they may share ports.
        unique_host_ports(container, init_containers.item(0), &mut HashSet::new());
        if is_sidecar(container) {
            probes::probes_and_hooks(container, spec);
            continue;
        }
        for name in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            container
                .get(name)
                .forbid("an init container may have it only with `restartPolicy: Always`");
        }
    }
}

fn ports(container: Field<'_>) {
    let mut names = HashSet::new();
    for entry in container.get("ports").items() {
        if let Some(name) = entry.optional("name") {
            name.matches(port_name);
            name.unique(&mut names, name.text());
        }
        match entry.get("containerPort") {
            number if number.int() == 0 => number.required(""),
            number => port(number),
        }
        port(entry.get("hostPort"));
        entry.get("protocol").one_of(PROTOCOLS);
    }
}

fn unique_host_ports<'a>(
    container: Field<'a>,
    shown: Field<'a>,
    seen: &mut HashSet<(&'a str, &'a str, i64)>,
) {
    for entry in container.shown_as(shown).get("ports").items() {
        if let Some(number) = entry.optional("hostPort") {
            number.unique(
                seen,
                (entry.get("protocol").text(), entry.get("hostIP").text(), number.int()),
            );
        }
    }
}

fn claim_references(references: Field<'_>, claims: &HashSet<&str>) {
    let (mut whole, mut used, mut requests) = (HashSet::new(), HashSet::new(), HashSet::new());
    for reference in references.items() {
        let (name, request) = (reference.get("name").text(), reference.get("request"));
        if name.is_empty() {
            reference.required("a claim needs a `name`");
            continue;
        }
        request.unset_or_matches(dns_label);
        let is_repeated = match request.is_set() {
            true => whole.contains(name) || !requests.insert((name, request.text())),
            false => !whole.insert(name) || used.contains(name),
        };
        used.insert(name);
        if is_repeated {
            reference.report(Cause::Duplicate, "an earlier item has the same");
        }
        if !claims.contains(name) {
            reference.report(Cause::NotFound, "must be one of the Pod's `resourceClaims`");
        }
    }
}

fn resize_policy(policies: Field<'_>, spec: Field<'_>) {
    let mut names = HashSet::new();
    for policy in policies.items() {
        policy.unique(&mut names, policy.get("resourceName").text());
        let restart = policy.get("restartPolicy").shown_as(policies);
        policy.get("resourceName").shown_as(policies).require_one_of(&["cpu", "memory"]);
        restart.require_one_of(&["NotRequired", "RestartContainer"]);
        if spec.value["restartPolicy"] == "Never" && restart.text() != "NotRequired" {
            restart.invalid("must be `NotRequired` in a Pod that never restarts");
        }
    }
}
