//! A fake host, which builds requests and answers queries from a list of objects.

use plimsoll_admission::Admission;
use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    admission::{Admitter, Answer, Description, Options, Phase},
    contract::{
        clock::Clock,
        facts::{Query, split_api_version},
    },
};
use serde_json::{Value, json};

pub(crate) fn documents(text: impl AsRef<[u8]>) -> Vec<Value> {
    plimsoll_yaml::read_all(text.as_ref())
        .unwrap()
        .into_iter()
        .map(|document| document.value)
        .collect()
}

pub(crate) fn try_load(
    files: &[(&str, &str)],
    settings: Value,
) -> Result<(Admission, Description), Vec<Diagnostic>> {
    Admission::load(files.iter().copied().collect::<Source>(), settings)
}

/// The request that creates `object`.
pub(crate) fn create(object: &Value) -> Value {
    let (group, version) = split_api_version(object["apiVersion"].as_str().unwrap());
    let kind = object["kind"].as_str().unwrap();
    let lower = kind.to_lowercase();
    let resource = match kind {
        "Endpoints" => lower,
        _ if lower.ends_with('y') => format!("{}ies", &lower[..lower.len() - 1]),
        _ if lower.ends_with('s') => lower + "es",
        _ => lower + "s",
    };
    let default_namespace =
        if kind.starts_with("Cluster") || kind == "Node" { "" } else { "default" };
    let name = &object["metadata"]["name"];
    let namespace =
        if kind == "Namespace" { name.as_str() } else { object["metadata"]["namespace"].as_str() };
    json!({
        "kind": {"group": group, "version": version, "kind": kind},
        "resource": {"group": group, "version": version, "resource": resource},
        "name": name,
        "namespace": namespace.unwrap_or(default_namespace),
        "operation": "CREATE",
        "userInfo": {"username": "admin"},
        "object": object,
    })
}

/// The answer, and the queries of each round that it took.
pub(crate) fn admit(
    module: &impl Admitter,
    request: &Value,
    cluster: &[Value],
) -> (Answer, Vec<Vec<String>>) {
    admit_in(Phase::Validate, module, request, cluster)
}

/// [`admit`] for either phase. The time is always the start of 2030.
pub(crate) fn admit_in(
    phase: Phase,
    module: &impl Admitter,
    request: &Value,
    cluster: &[Value],
) -> (Answer, Vec<Vec<String>>) {
    let (mut facts, mut rounds) = (Facts::default(), Vec::new());
    loop {
        match module.admit(&request.to_string(), phase, &Options::default(), &facts) {
            Ok(answer) => return (answer, rounds),
            Err(Stop::Missing) => {}
            Err(Stop::Error(errors)) => panic!("{errors:?}"),
        }
        let queries: Vec<Query> =
            facts.take_missed().iter().map(|query| serde_json::from_str(query).unwrap()).collect();
        assert!(!queries.is_empty() && rounds.len() < 5, "the guest keeps asking: {rounds:?}");
        for query in &queries {
            let time = Clock { unix_seconds: 1_893_456_000 }.reply(query);
            facts.insert(query, time.or_else(|| answer(query, cluster).map(|it| it.to_string())));
        }
        rounds.push(queries.iter().map(Query::to_string).collect());
    }
}

/// A kind is served if some object has it, and namespaced if that object has a namespace.
fn answer(query: &Query, cluster: &[Value]) -> Option<Value> {
    let (Query::Object { api_version, kind, .. }
    | Query::List { api_version, kind, .. }
    | Query::Kind { api_version, kind }) = query
    else {
        panic!("a policy asked for {query}")
    };
    let mut objects = cluster
        .iter()
        .filter(|object| object["apiVersion"] == **api_version && object["kind"] == **kind);
    let within = |object: &Value, namespace: &Option<String>| {
        object["metadata"]["namespace"] == json!(namespace)
    };
    match query {
        Query::Kind { .. } => objects
            .next()
            .map(|object| json!({"resource": "", "namespaced": !within(object, &None)})),
        Query::Object { namespace, name, .. } => objects
            .find(|object| within(object, namespace) && object["metadata"]["name"] == **name)
            .cloned(),
        Query::List { namespace, label_selector, .. } => {
            let selected = |object: &&Value| {
                label_selector.matches(|key| object["metadata"]["labels"][key].as_str())
            };
            Some(
                objects
                    .filter(|object| namespace.is_none() || within(object, namespace))
                    .filter(selected)
                    .cloned()
                    .collect(),
            )
        }
        _ => None,
    }
}
