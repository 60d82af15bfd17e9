//! Reads a release from its API server: discovery, the OpenAPI document and `Warning` headers.

use std::process::Command;

use plimsoll_defaults::tree::{entries, items, text};
use plimsoll_harness::{ApiServer, await_value, succeed};
use serde_json::{Value, json};

use super::release::{Kind, Release};

/// Starts `program` with every API that it can serve.
pub(super) fn ask(program: &str) -> Release {
    let version = succeed(Command::new(program).arg("--version"));
    let minor: u8 = version.split('.').nth(1).unwrap().parse().unwrap();
    let mut flags = "--runtime-config api/all=true --feature-gates AllAlpha=true".to_owned();
    // Until 1.20 the server also listened without TLS. Later it had beta features that are off.
    flags += if minor < 20 { " --insecure-port 0" } else { ",AllBeta=true" };
    let server = ApiServer::start(program, &flags);

    let groups = server.get("/apis").success();
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    let paths = versions.map(|version| format!("/apis/{}", text(&version["groupVersion"])));
    // The document is put together from the server's three parts, after it is ready.
    let is_whole = |paths: &Vec<String>| {
        ["/apis/apiextensions.k8s.io/", "/apis/apiregistration.k8s.io/", "/api/"]
            .iter()
            .all(|part| paths.iter().any(|path| path == part))
    };
    let mut document = Value::Null;
    let read = || {
        document = server.get("/openapi/v2").success();
        entries(&document["paths"]).map(|(path, _)| path.clone()).collect()
    };
    await_value("the whole OpenAPI document", read, is_whole);
    let definitions = &document["definitions"];

    let mut release = Release { minor, ..Release::default() };
    for path in paths.chain(["/api/v1".into()]) {
        let list = server.get(&path).success();
        let api_version = text(&list["groupVersion"]);
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        for resource in
            items(&list["resources"]).iter().filter(|it| !text(&it["name"]).contains('/'))
        {
            let (name, plural) = (text(&resource["kind"]), text(&resource["name"]));
            let wanted = json!({"group": group, "version": version, "kind": name});
            let root = entries(definitions)
                .find(|(_, it)| items(&it["x-kubernetes-group-version-kind"]).contains(&wanted));
            let warnings = match items(&resource["verbs"]).contains(&json!("list")) {
                true => server.get(&format!("{path}/{plural}?limit=1")).warnings,
                false => {
                    server.send("POST", &format!("{path}/{plural}?dryRun=All"), &json!({})).warnings
                }
            };
            release.kinds.push(Kind {
                api_version: api_version.into(),
                name: name.into(),
                resource: plural.into(),
                is_namespaced: resource["namespaced"] == true,
                root: root.map(|(name, _)| name.clone()).unwrap_or_default(),
                deprecation: warnings.iter().find_map(|warning| deprecation(warning)),
            });
        }
    }
    for (name, definition) in entries(definitions) {
        let fields = entries(&definition["properties"]).map(|(name, it)| (name.clone(), held(it)));
        release.structs.insert(name.clone(), fields.collect());
    }
    release
}

/// The struct that a field holds, directly or in a list or a map.
fn held(schema: &Value) -> Option<String> {
    match schema["$ref"].as_str() {
        Some(reference) => reference.rsplit('/').next().map(String::from),
        None => held(schema.get("items").or(schema.get("additionalProperties"))?),
    }
}

/// `21 batch/v1 CronJob`, from a warning that ends `is deprecated in v1.21+; use batch/v1 CronJob"`.
fn deprecation(warning: &str) -> Option<String> {
    let (since, rest) = warning.split_once(" is deprecated in v1.")?.1.split_once('+')?;
    let replacement = rest.split_once("; use ").map(|(_, it)| it.trim_end_matches('"'));
    Some(replacement.map_or(since.into(), |replacement| format!("{since} {replacement}")))
}
