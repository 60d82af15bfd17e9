//! What each stage does, and what blocks it.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use plimsoll_harness::{Client, Scratch};
use serde_json::{Value, json};

use super::world::*;
use crate::{
    install::support::run,
    support::{plimsoll, pod},
};

fn object(kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = ("v1".into(), kind.into());
    fields["metadata"] = json!({"namespace": namespace, "name": name});
    fields
}

fn namespace(name: &str) -> String {
    format!("/api/v1/namespaces/{name}")
}

#[test]
fn a_plan_changes_nothing_and_names_every_write_that_the_run_then_makes() {
    let world = World::new();
    // The operator was told to run none.
    let applied = world.apply(&World::migration());
    let writes = Arc::new(AtomicUsize::new(0));
    let counter = writes.clone();
    world.gateway.handle(move |exchange| {
        counter.fetch_add(
            usize::from(exchange.method != "GET" && !exchange.path.contains("dryRun=All")),
            Relaxed,
        );
        exchange.pass()
    });
    let plan = world.migrate("plan", 0);
    for line in [
        "  now      create Site `edge` (translated)",
        "  waiting  the gate of `metalman`: Deployment `unbounded-system/metalman-controller-edge` does not exist",
        "  later    delete Secret `unbounded-kube/ssh` (the old `machina`)",
        "  later    delete Namespace `unbounded-net`",
    ] {
        assert_says(&plan, line);
    }
    let report: Value =
        serde_json::from_str(&run(&mut world.command("plan -o json"), 0).0).unwrap();
    assert_eq!(writes.load(Relaxed), 0);

    let done = world.migrate("run", 0);
    world.assert_migrated();
    let entries = report["stages"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["entries"].as_array().unwrap());
    let planned: Vec<_> = entries.filter_map(|it| it["write"]["object"].as_str()).collect();
    let made: Vec<_> = done.lines().filter(|it| it.ends_with(')')).collect();
    assert!(
        planned.iter().all(|object| made.iter().any(|it| it.contains(object))),
        "{plan}\n{done}"
    );
    assert!(made.iter().all(|line| planned.iter().any(|it| line.contains(it))), "{plan}\n{done}");

    let before = writes.load(Relaxed);
    assert_eq!(world.migrate("run", 0), "the legacy installation is gone\n");
    assert_eq!(writes.load(Relaxed), before);
    assert_eq!(world.get(&world.path(&applied)).success()["status"], Value::Null);
}

#[test]
fn a_site_is_never_overwritten_and_nothing_is_dropped_from_one() {
    let world = World::new();
    let translate = |code| world.migrate("run --stop-after=copy", code);
    let spec = json!({"nodeCidrs": ["10.9.0.0/16"], "podCidrAssignments": [{"cidrBlocks": ["10.1.0.0/16"]}]});
    let theirs = json!({"apiVersion": "unbounded-cloud.io/v1alpha3", "kind": "Site", "metadata": {"name": "cluster"}, "spec": spec});
    let theirs = world.create(&theirs).success();
    assert_says(
        &translate(1),
        "Site `cluster` exists, but differs from its translation in `spec.nodeCidrs`",
    );
    assert_eq!(
        items(&world, SITES).iter().map(|it| &it["spec"]).collect::<Vec<_>>(),
        [&theirs["spec"]]
    );
    assert!(!world.has(&at(HOME, "secrets/bmc")));
    world
        .patch(&format!("{SITES}/cluster"), &json!({"spec": {"nodeCidrs": ["10.0.0.0/16"]}}))
        .success();

    let edge = format!("{OLD_SITES}/edge");
    world.patch(&edge, &json!({"spec": {"retired": 1}})).success();
    assert_says(&translate(1), "unknown field \"spec.retired\"");
    world.patch(&edge, &json!({"spec": {"retired": null}})).success();

    let set_flags = |flags: Value| {
        let step = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/args", "value": flags}]);
        world.patch(&at(KUBE, "deployments/pxe"), &step).success();
    };
    set_flags(json!(["--dhcp-auto-interface=maybe"]));
    assert_says(&translate(1), "a value that is no boolean");
    set_flags(json!(["--dhcp-auto-interface", "--dhcp-auto-interface=false"]));
    assert_says(&translate(1), "both on and off");
    set_flags(json!(["--dhcp-auto-interface=true"]));
    translate(0);
    assert_eq!(world.get(&format!("{SITES}/cluster")).success()["spec"]["components"], Value::Null);
    assert_eq!(
        world.get(&format!("{SITES}/edge")).success()["spec"]["components"]["metalman"]["dhcpAutoInterface"],
        true
    );
}

#[test]
fn a_copy_must_match_whole_and_a_reference_moves_only_with_what_it_names() {
    let world = World::new();
    let repoint = |code| world.migrate("run --stop-after=repoint", code);
    world.namespace(HOME);
    for (name, fields, difference) in [
        ("wireguard", json!({"stringData": {"key": "hunter5"}}), "the key `key`"),
        ("wireguard", json!({"stringData": {"key": "hunter4", "more": ""}}), "the key `more`"),
        (
            "bmc",
            json!({"type": "kubernetes.io/basic-auth", "stringData": {"username": "root"}}),
            "the key `password`",
        ),
        ("bmc", json!({"stringData": {"username": "root", "password": "hunter2"}}), "`type`"),
        ("ssh", json!({"stringData": {"key": "hunter3"}}), "`immutable`"),
        ("ssh", json!({"immutable": true, "stringData": {"key": "hunter5"}}), "the key `key`"),
    ] {
        let path = at(HOME, &format!("secrets/{name}"));
        world.delete(&path);
        let theirs = world.create(&object("Secret", HOME, name, fields)).success();
        assert_says(&repoint(1), &format!("/{name}` in {difference};"));
        assert_eq!(world.get(&path).success(), theirs);
        world.delete(&path).success();
    }
    // Nothing was handed over or repointed meanwhile.
    assert_eq!(
        world.get(&format!("{RBAC}/clusterroles/machina-controller")).success()["metadata"]["annotations"],
        Value::Null
    );
    assert_says(&world.get(&format!("{MACHINES}/m1")).text, KUBE);

    world
        .create(&object("Secret", NET, "bmc", json!({"stringData": {"password": "hunter5"}})))
        .success();
    assert_says(&world.migrate("plan", 1), "differs from Secret `unbounded-net/bmc`");
    world.delete(&at(NET, "secrets/bmc")).success();

    let reference = |name: &str| json!({"spec": {"pxe": {"cloudInit": {"userDataConfigMapRef": {"namespace": NET, "name": name}}}}});
    for name in ["../secrets/wireguard", "absent"] {
        world.patch(&format!("{MACHINES}/m2"), &reference(name)).success();
        assert_says(
            &repoint(1),
            &format!("ConfigMap `{NET}/{name}`, which is neither there nor in"),
        );
    }
    world.create(&object("ConfigMap", HOME, "absent", json!({}))).success();
    repoint(0);
    // The plan skips this one, but a Machine needs it.
    world
        .create(&object("ConfigMap", NET, "unbounded-net-serving-ca", json!({"data": {"a": "b"}})))
        .success();
    world.patch(&format!("{MACHINES}/m2"), &reference("unbounded-net-serving-ca")).success();
    let said = repoint(0);
    assert!(
        said.find("create ConfigMap").unwrap() < said.find("update Machine `m2`").unwrap(),
        "{said}"
    );
    assert_nothing_is_lost(&world);
}

#[test]
fn each_component_goes_only_once_its_own_gate_is_open() {
    let world = World::new();
    world.actors.kubelet.store(false, Relaxed);
    let stray = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "stray"}, "status": {"addresses": [{"type": "InternalIP", "address": "fd00:4::9"}]}});
    world.create(&stray).success();
    world.migrate("run --stop-after=repoint", 0);
    let enable = |enabled| {
        let patch = json!({"spec": {"components": {"metalman": {"enabled": enabled}}}});
        world.patch(&format!("{SITES}/edge"), &patch).success()
    };
    enable(false);
    let net_config = at(NET, "configmaps/unbounded-net-config");
    let mut source = world.get(&net_config).success();
    world.delete(&net_config).success();
    world.await_obstacles(&[
        "`machina`: Deployment `unbounded-system/machina-controller` has 0 of 1 Pods available",
        "`metalman`: there is no Site with `spec.components.metalman.enabled`",
        "`storage`: DaemonSet `unbounded-system/unbounded-storage-supervisor-cluster` has 0 of 1 Pods ready",
        "`net`: ConfigMap `unbounded-net/unbounded-net-config` does not exist",
    ]);
    assert_eq!([KUBE, NET].map(|it| items(&world, &at(it, "deployments")).len()), [2, 1]);

    // It cannot be ready while the old one has its ports, and is not waited for.
    enable(true);
    world.actors.kubelet.store(true, Relaxed);
    plimsoll_harness::await_value(
        "two components to go",
        || {
            world.await_obstacles(&[
                "supervisor-empty` wants no Pods, but Node `stray` is within `spec.nodeCidrs`",
            ]);
            items(&world, &at(KUBE, "deployments"))
        },
        Vec::is_empty,
    );
    for gone in [
        "services/machina-controller",
        "serviceaccounts/machina-controller",
        "secrets/ssh",
        "configmaps/machina-config",
    ] {
        assert!(!world.has(&at(KUBE, gone)), "{gone}");
    }
    for kind in ["roles", "rolebindings"] {
        assert!(items(&world, &format!("{RBAC}/namespaces/{KUBE}/{kind}")).is_empty());
    }
    assert!(world.has(&at(KUBE, "secrets/bmc")) && world.has(OLD_DEFINITION));
    world.delete("/api/v1/nodes/stray").success();

    // An edit of the new ConfigMap is not overwritten, and closes the gate.
    let (target, level) = (
        at(HOME, "configmaps/unbounded-net-config"),
        |it: &str| json!({"data": {"LOG_LEVEL": it}}),
    );
    world.patch(&target, &level("9")).success();
    source["metadata"] = json!({"namespace": NET, "name": "unbounded-net-config"});
    world.create(&source).success();
    world.await_obstacles(&[
        "`net`: ConfigMap `unbounded-system/unbounded-net-config` differs from",
    ]);
    world.patch(&net_config, &level("8")).success();
    assert_says(&world.migrate("run", 1), "have both been edited since the copy");
    assert_eq!(world.get(&target).success()["data"]["LOG_LEVEL"], "9");
    world.patch(&net_config, &level("4")).success();

    // While the gate is being read, the Pods lack the hash, and then the source changes.
    let (client, path, trouble) =
        (Client::clone(&world), net_config.clone(), Arc::new(Mutex::new("hash")));
    let (mode, edits) = (trouble.clone(), AtomicUsize::new(0));
    world.gateway.handle(move |exchange| {
        let response = exchange.pass();
        match *mode.lock().unwrap() {
            _ if !exchange.path.starts_with(&at(HOME, "daemonsets/unbounded-net-node")) => response,
            "hash" => {
                String::from_utf8(response).unwrap().replace("config-hash", "config-hush").into()
            }
            "edit" => {
                let note = edits.fetch_add(1, Relaxed).to_string();
                client
                    .patch(&path, &json!({"metadata": {"annotations": {"note": note}}}))
                    .success();
                response
            }
            _ => response,
        }
    });
    world.patch(&target, &level("4")).success();
    world.await_obstacles(&[
        "unbounded-net-node` does not have the hash of the migrated configuration",
    ]);
    *trouble.lock().unwrap() = "edit";
    world.await_obstacles(&[
        "`net`: ConfigMap `unbounded-net/unbounded-net-config` has just changed",
    ]);
    assert_eq!(items(&world, &at(NET, "daemonsets")).len(), 2);
    *trouble.lock().unwrap() = "none";
    world.migrate("run", 0);
    world.assert_migrated();
}

#[test]
fn the_definition_and_the_namespaces_go_last_and_take_nothing_of_anybody_elses() {
    let world = World::new();
    world.actors.net_controller.store(false, Relaxed);
    world.migrate("run --stop-after=reap", 0);
    let site = |path: &str, name: &str| owned_by(&world.get(&format!("{path}/{name}")).success());
    let own = |slice: &str, owners: Value| {
        world
            .patch(&format!("{SLICES}/{slice}"), &json!({"metadata": {"ownerReferences": owners}}))
            .success();
    };
    let with = |mut owner: Value, field: &str, value: bool| {
        owner[field] = value.into();
        owner
    };
    own("cluster-0", json!([site(SITES, "cluster")]));
    for owners in [
        json!([site(OLD_SITES, "edge")]),
        json!([site(SITES, "cluster")]),
        json!([site(SITES, "edge"), with(site(OLD_SITES, "edge"), "controller", false)]),
        json!([with(site(SITES, "edge"), "controller", false)]),
        json!([with(site(SITES, "edge"), "blockOwnerDeletion", true)]),
    ] {
        own("edge-0", owners);
        world.await_obstacles(&["waiting: SiteNodeSlice `edge-0` must have one owner"]);
    }
    own("edge-0", json!([with(site(SITES, "edge"), "blockOwnerDeletion", false)]));

    // A legacy Site changes after the first stage has passed it.
    let (client, edge) = (Client::clone(&world), format!("{OLD_SITES}/edge"));
    world.gateway.handle(move |exchange| {
        if exchange.path.starts_with(SLICES) {
            client
                .patch(&format!("{OLD_SITES}/edge"), &json!({"spec": {"tunnelMTU": 1300}}))
                .success();
        }
        exchange.pass()
    });
    assert_says(
        &world.migrate("run", 1),
        "clean-up: blocked: Site `edge` exists, but differs from its translation in `spec.tunnelMTU`",
    );
    world.gateway.handle(plimsoll_harness::Exchange::pass);
    world.patch(&edge, &json!({"spec": {"tunnelMTU": 1400}, "metadata": {"finalizers": ["example.com/theirs", "net.unbounded-cloud.io/protection"]}})).success();
    world.edit_plan(|spec| drop(spec["translate"]["inputs"].as_array_mut().unwrap().remove(0)));
    assert_says(&world.migrate("run", 1), "Site `cluster` would be lost");
    world.edit_plan(|_| {});
    assert!(world.has(OLD_DEFINITION) && world.has(&namespace(NET)));

    let mut managed = pod(KUBE, "managed");
    managed["metadata"]["ownerReferences"] = json!([site(SITES, "edge")]);
    let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let mut leftover = pod(NET, "leftover");
    leftover["metadata"]["labels"] = json!({"app.kubernetes.io/name": "unbounded-net-node"});
    leftover["metadata"]["finalizers"] = json!(["example.com/theirs"]);
    for foreign in [
        managed,
        leftover,
        object("PersistentVolumeClaim", KUBE, "disk", claim),
        workload("StatefulSet", KUBE, "db", json!({"app": "db"}), None),
    ] {
        world.create(&foreign).success();
    }
    world.delete(&at(NET, "pods/leftover")).success();
    world.await_object(&at(KUBE, "pods/db-0"), |_| true);
    let kept = "`unbounded-kube` is kept, since it has StatefulSet `db`, Pod `managed`, PersistentVolumeClaim `disk`\n";
    world.await_obstacles(&[
        kept,
        "awaits `example.com/theirs` of Site `edge`",
        "Namespace `unbounded-net` is being deleted",
    ]);
    assert_eq!(world.get(&edge).success()["metadata"]["finalizers"], json!(["example.com/theirs"]));
    for held in [edge, at(NET, "pods/leftover")] {
        world.patch(&held, &json!({"metadata": {"finalizers": null}})).success();
    }
    world.edit_plan(|spec| spec["cleanUp"]["deleteForeignWorkloads"] = true.into());
    world.await_obstacles(&["is kept, since it has PersistentVolumeClaim `disk`\n"]);
    world.edit_plan(|spec| {
        (spec["cleanUp"]["deleteForeignWorkloads"], spec["cleanUp"]["deleteVolumeClaims"]) =
            (true.into(), true.into());
    });
    world.migrate("run", 0);
    world.assert_migrated();
    let events =
        items(&world, "/apis/events.k8s.io/v1/events?fieldSelector=regarding.kind=Namespace");
    for reason in ["ForeignWorkloads", "ForeignWorkloadsDeleted"] {
        let lists = |it: &Value| {
            it["reason"] == reason
                && it["type"] == "Warning"
                && it["note"].to_string().contains("StatefulSet `db`")
        };
        assert!(events.iter().any(lists), "{reason}: {events:?}");
    }
}

#[test]
fn the_target_namespace_the_operators_and_the_commands_own_are_never_deleted() {
    let world = World::new();
    let spared = [HOME, "plimsoll-system", "runner", "default"];
    world.namespace("runner");
    world.edit_plan(|spec| {
        spec["legacy"]["namespaces"].as_array_mut().unwrap().extend(spared.map(Value::from));
        // Its selector reaches the new Deployment.
        let mut twin = spec["components"][0].clone();
        twin["namespace"] = HOME.into();
        spec["components"].as_array_mut().unwrap().push(twin);
    });
    run(world.command("run").env("POD_NAMESPACE", "runner"), 0);
    assert!(spared.iter().all(|it| world.has(&namespace(it))));
    world.delete(&namespace("runner")).success();
    plimsoll_harness::await_value(
        "the namespace to go",
        || world.get(&namespace("runner")).code,
        |it| *it == 404,
    );
    world.assert_migrated();
}

#[test]
fn a_plan_that_could_delete_too_much_is_refused_before_any_cluster_is_asked() {
    let folder = Scratch::default();
    for (pointer, value, reason) in [
        ("/components/0/selectors/0", json!({}), "each with at least one label"),
        ("/components/0/gate", json!([]), "needs a workload in its `gate`"),
        ("/components/1/forEach", json!(null), "uses `$(name)` without `forEach`"),
        (
            "/components/0/config",
            json!({"nmae": "a"}),
            "unknown field `spec.components[0].config.nmae`",
        ),
        (
            "/components/0/gate/0",
            json!({"kind": "Deployment"}),
            "`spec.components[0].gate[0].name` is missing",
        ),
        ("/legacy/namespaces/0", json!(""), "`` cannot be an object's name"),
        ("/legacy/definitions/0", json!("modules.plimsoll.dev"), "the operator's own"),
        ("/translate/source", json!({"builtin": "pod-security"}), "is not a render module"),
    ] {
        let mut migration = World::migration();
        *migration["spec"].pointer_mut(pointer).unwrap() = value;
        let file = folder.write("plan.yaml", migration.to_string());
        assert_says(
            &run(plimsoll().args(["migrate", "run", "--kubeconfig=/dev/null"]).arg(file), 2).1,
            reason,
        );
    }
}
