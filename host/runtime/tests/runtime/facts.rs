//! The facts loop and its grants.

use std::{cell::RefCell, sync::Arc};

use plimsoll_contract::{
    admission::{Answer, Options, Phase},
    facts::Query,
};
use plimsoll_runtime::{Facts, Fault, LoadFailure, LookupError, Setup};
use serde_json::json;

use crate::{
    PROVOKING, load,
    wat::{Guest, reply},
};

/// Records queries. Looking up the name `down` fails, and everything else is absent.
#[derive(Default)]
struct QueryLog(RefCell<Vec<String>>);

impl Facts for QueryLog {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        self.0.borrow_mut().push(query.to_string());
        match query {
            Query::Object { name, .. } if name == "down" => Err(LookupError("no route".into())),
            _ => Ok(None),
        }
    }
}

impl Guest {
    /// Instructions that return `queries` as what the guest needs.
    fn need(&mut self, queries: &[String]) -> String {
        let entry = |query: &String| [self.intern(query.as_bytes()), query.len()];
        let entries: Vec<_> = queries.iter().flat_map(entry).collect();
        let list: Vec<_> = entries.into_iter().flat_map(|n| (n as u32).to_le_bytes()).collect();
        reply(1, self.intern(&list), queries.len())
    }
}

fn config_map(namespace: &str, name: &str) -> String {
    json!({"type": "object", "apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": name})
        .to_string()
}

fn config_maps_in_team() -> Setup {
    let grants = json!({"read": [{"kind": "ConfigMap", "namespaces": ["team"]}]});
    Setup { grants: serde_json::from_value(grants).unwrap(), ..Setup::default() }
}

/// Runs a guest that asks for each of `rounds` in turn, and then allows.
fn ask(rounds: &[Vec<String>]) -> (Result<Answer, Fault>, Vec<String>) {
    let (mut guest, mut known) = (Guest::default(), 0);
    for round in rounds {
        let need = guest.need(round);
        guest.when_provoked +=
            &format!("(if (i32.eq (local.get $facts) (i32.const {known})) (then {need}))");
        known += round.len();
    }
    let (loaded, facts) = (load(guest, &config_maps_in_team()).unwrap(), QueryLog::default());
    (loaded.admit(PROVOKING, Phase::Validate, &Options::default(), &facts), facts.0.take())
}

#[test]
fn facts_accumulate_over_rounds_and_namespaces_need_no_grant() {
    let namespace = json!(Query::namespace("team")).to_string();
    let (answer, asked) =
        ask(&[vec![config_map("team", "a"), namespace], vec![config_map("team", "b")]]);
    assert_eq!(answer, Ok(Answer::allow()));
    assert_eq!(asked, ["ConfigMap `team/a`", "Namespace `team`", "ConfigMap `team/b`"]);
}

#[test]
fn a_query_outside_the_grants_is_a_fault_and_nothing_is_looked_up() {
    let everywhere = json!({"type": "list", "apiVersion": "v1", "kind": "ConfigMap"}).to_string();
    for (query, what) in [
        (config_map("other", "a"), "ConfigMap `other/a`"),
        (config_map("team", "a").replace("ConfigMap", "Secret"), "Secret `team/a`"),
        (config_map("team", "a").replace("v1", "example.com/v1"), "ConfigMap `team/a`"),
        (everywhere, "the ConfigMap objects"),
    ] {
        let (answer, asked) = ask(&[vec![config_map("team", "fine"), query]]);
        let expected = format!("asked for {what}, which it is not granted");
        assert_eq!(answer.unwrap_err().to_string(), expected);
        assert_eq!(asked, [""; 0]);
    }
}

#[test]
fn a_failed_lookup_is_a_fault_and_not_an_absence() {
    let fault = ask(&[vec![config_map("team", "down")]]).0.unwrap_err().to_string();
    assert_eq!(fault, "needs ConfigMap `team/down`, which could not be looked up: no route");
}

#[test]
fn a_repeated_or_invalid_query_is_malformed() {
    let same = vec![config_map("team", "a")];
    let stuck = Fault::Malformed("it needs facts, but asks for no new one".into());
    assert_eq!(ask(&[same.clone(), same]).0, Err(stuck.clone()));
    assert_eq!(ask(&[vec![]]).0, Err(stuck));
    let fault = ask(&[vec![r#"{"type":"weather"}"#.into()]]).0.unwrap_err();
    assert!(fault.to_string().contains("a query has the wrong shape"), "{fault}");
}

#[test]
fn rounds_and_queries_are_bounded() {
    let queries = |n: usize| (0..n).map(|i| config_map("team", &i.to_string()));
    let rounds = |n| queries(n).map(|query| vec![query]).collect::<Vec<_>>();
    assert!(ask(&rounds(15)).0.unwrap().allowed);
    assert_eq!(ask(&rounds(16)).0, Err(Fault::TooManyFacts { limit: 16, unit: "rounds" }));
    assert!(ask(&[queries(1000).collect()]).0.unwrap().allowed);
    let fault = ask(&[queries(1001).collect()]).0.unwrap_err();
    assert_eq!(fault, Fault::TooManyFacts { limit: 1000, unit: "queries" });
}

#[test]
fn a_missing_grant_is_reported_at_load_with_the_fix() {
    let declaring = |namespace: &str| {
        let want = json!({"type": "objects", "apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace});
        let guest =
            Guest { description: Some(json!({"facts": [want]}).to_string()), ..Guest::default() };
        load(guest, &config_maps_in_team())
    };
    assert_eq!(declaring("team").unwrap().description().facts().len(), 1);
    let error = declaring("other").unwrap_err();
    assert_eq!(error.failure, LoadFailure::NotGranted);
    assert_eq!(
        error.diagnostics[0].help.as_deref(),
        Some(r#"add `{apiGroup: "", kind: ConfigMap, namespaces: [other]}` to `spec.grants.read`"#)
    );
}
