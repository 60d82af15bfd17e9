//! The released items of `plimsoll_contract`.

use std::{
    collections::BTreeMap,
    fmt::{Debug, Display},
    hash::Hash,
};

use plimsoll_contract::{Diagnostic, Position, admission, csr, facts, node, render, selector};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

structs! {
    Diagnostic { message: String, position: Option<Position>, help: Option<String> }
    Position { file: String, line: u32, column: u32 }
    admission::Answer {
        allowed: bool, violations: Vec<admission::Violation>, warnings: Vec<String>,
        audit_annotations: BTreeMap<String, String>, patch: Vec<Value>,
        mutations: Vec<admission::Mutated>, exemptions: Vec<admission::Exempted>,
        trace: Vec<admission::Evaluated>
    }
    admission::Check { source: Option<Position>, summary: String }
    admission::Description {
        routes: Vec<admission::Route>, policies: Vec<admission::PolicyInfo>,
        facts: Vec<facts::Want>, warnings: Vec<Diagnostic>
    }
    admission::Evaluated { policy: String, rule: u32, outcome: admission::RuleOutcome }
    admission::Exempted { policy: String, reason: Option<String> }
    admission::Mutated {
        policy: String, binding: Option<String>, mutation: u32, source: Option<Position>
    }
    admission::Options { policies: Option<Vec<String>>, trace: bool }
    admission::PolicyInfo {
        name: String, phase: admission::Phase, source: Option<Position>,
        rules: Vec<admission::Check>
    }
    admission::Route {
        phase: admission::Phase, rules: Vec<admission::Rule>, match_policy: admission::MatchPolicy,
        failure_policy: admission::FailurePolicy,
        reinvocation_policy: admission::ReinvocationPolicy, policies: Vec<String>
    }
    admission::Rule {
        operations: Vec<String>, api_groups: Vec<String>, api_versions: Vec<String>,
        resources: Vec<String>, scope: admission::Scope
    }
    admission::Target {
        operation: &str, group: &str, version: &str, resource: &str, subresource: &str,
        namespace: &str
    }
    admission::Violation {
        policy: String, binding: Option<String>, action: admission::Action, message: String,
        reason: Option<String>, validation: Option<u32>, mutation: Option<u32>,
        source: Option<Position>
    }
    csr::Description { signers: Vec<String>, facts: Vec<facts::Want>, warnings: Vec<Diagnostic> }
    csr::Details { source: Option<Position>, retry_after_seconds: Option<u32> }
    csr::Verdict { decision: csr::Decision, reason: String, message: String, details: csr::Details }
    facts::Access { allowed: bool }
    facts::AccessReview {
        user: String, uid: String, groups: Vec<String>, extra: BTreeMap<String, Vec<String>>,
        resource_attributes: Option<facts::ResourceAttributes>,
        non_resource_attributes: Option<facts::NonResourceAttributes>
    }
    facts::NonResourceAttributes { verb: String, path: String }
    facts::RawSelector { raw_selector: String }
    facts::ResourceAttributes {
        verb: String, group: String, version: String, resource: String, subresource: String,
        namespace: String, name: String, field_selector: Option<facts::RawSelector>,
        label_selector: Option<facts::RawSelector>
    }
    facts::Served { resource: String, namespaced: bool }
    node::Answer { details: node::Details, files: Vec<node::File> }
    node::Change { rule: String, action: String, reason: String, position: Option<Position> }
    node::Description {
        facts: Vec<facts::Want>, warnings: Vec<Diagnostic>, oldest_version: Option<String>,
        newest_version: Option<String>
    }
    node::Details {
        refusals: Vec<Diagnostic>, warnings: Vec<Diagnostic>, changes: Vec<node::Change>,
        differences: Vec<node::Difference>, rendered: Option<node::Rendered>
    }
    node::Diff { to_version: Option<String> }
    node::Difference { name: String, kind: String, first: Option<String>, second: Option<String> }
    node::ExtraFile {
        path: String, content: String, encoding: Option<String>, permissions: Option<String>,
        owner: Option<String>, append: bool
    }
    node::File { path: String, content: Vec<u8> }
    node::Join { api_server_endpoint: String, token: String, ca_cert_hashes: Vec<String> }
    node::Render {
        formats: Vec<String>, cloud: Option<String>, allow_fallback: bool, text_only: bool,
        join: Option<node::Join>, verify: Option<node::Verify>, files: Vec<node::ExtraFile>,
        pre_commands: Vec<String>, post_commands: Vec<String>
    }
    node::Rendered {
        format: String, size: u64, limit: Option<u64>, compressed: bool, fallback: Option<String>
    }
    node::Request {
        kubernetes_version: Option<String>, render: Option<node::Render>, diff: Option<node::Diff>
    }
    node::Verify { module: String, digest: String }
    render::Answer { objects: Vec<Value>, warnings: Vec<Diagnostic> }
    render::Cluster { api_server_endpoint: Option<String> }
    render::Description { facts: Vec<facts::Want>, warnings: Vec<Diagnostic> }
    render::Identity { name: String, version: String }
    render::Request {
        values: Value, namespace: String, module: render::Identity, site: Option<Value>,
        cluster: render::Cluster
    }
    selector::LabelSelector {
        match_labels: BTreeMap<String, String>, match_expressions: Vec<selector::Requirement>
    }
    selector::Requirement { key: String, operator: selector::Operator, values: Vec<String> }
}

enums! {
    admission::Action { Deny, Warn, Audit }
    admission::FailurePolicy { Fail, Ignore }
    admission::MatchPolicy { Exact, Equivalent }
    admission::Phase { Mutate, Validate }
    admission::ReinvocationPolicy { Never, IfNeeded }
    admission::RuleOutcome { Pass, Fail, Error }
    admission::Scope { Any, Cluster, Namespaced }
    csr::Decision { Ignore, Approve, Wait, Deny }
    facts::Query {
        Object { api_version: String, kind: String, namespace: Option<String>, name: String },
        List { api_version: String, kind: String, namespace: Option<String>, label_selector: selector::LabelSelector },
        Kind { api_version: String, kind: String }, Schema { api_version: String, kind: String },
        AccessReview { spec: Box<facts::AccessReview> }, Dns { name: String }
    }
    facts::Want {
        Objects { api_version: String, kind: String, namespace: Option<String> }, AccessReviews,
        Dns
    }
    selector::Operator { In, NotIn, Exists, DoesNotExist }
}

implementations! {
    Diagnostic: Clone, DeserializeOwned, Eq, Send, Serialize, Sync, std::error::Error;
    Position: Clone, Debug, Default, DeserializeOwned, Display, Ord, Send, Serialize, Sync;
    admission::Action: Copy, Debug, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    admission::Answer: Clone, Debug, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    admission::Check: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    admission::Description:
        Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    admission::Evaluated: Clone, Debug, DeserializeOwned, Ord, Send, Serialize, Sync;
    admission::Exempted: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    admission::FailurePolicy:
        Copy, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    admission::MatchPolicy:
        Copy, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    admission::Mutated: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    admission::Options: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    admission::Phase: Copy, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    admission::PolicyInfo: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    admission::ReinvocationPolicy:
        Copy, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    admission::Route: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    admission::Rule: Clone, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    admission::RuleOutcome: Copy, Debug, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    admission::Scope: Copy, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    admission::Target<'_>: Copy, Debug, Default, Eq, Send, Sync;
    admission::Violation: Clone, Debug, DeserializeOwned, Eq, Send, Serialize, Sync;
    csr::Decision: Copy, Debug, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    csr::Description: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    csr::Details: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    csr::Options: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    csr::Verdict: Clone, Debug, DeserializeOwned, Eq, Send, Serialize, Sync;
    facts::Access: Copy, Debug, DeserializeOwned, Eq, Send, Serialize, Sync;
    facts::AccessReview: Clone, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    facts::NonResourceAttributes:
        Clone, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    facts::Query: Clone, Debug, DeserializeOwned, Display, Hash, Ord, Send, Serialize, Sync;
    facts::RawSelector: Clone, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    facts::ResourceAttributes:
        Clone, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    facts::Served: Clone, Debug, DeserializeOwned, Eq, Send, Serialize, Sync;
    facts::Want: Clone, Debug, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    node::Answer: Clone, Debug, Default, PartialEq, Send, Sync;
    node::Change: Clone, Debug, Default, DeserializeOwned, Display, Eq, Send, Serialize, Sync;
    node::Description: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    node::Details: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    node::Diff: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    node::Difference: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    node::ExtraFile: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    node::File: Clone, Debug, Eq, Send, Sync;
    node::Join: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    node::Render: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    node::Rendered: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    node::Request: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    node::Verify: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    render::Answer: Clone, Debug, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    render::Cluster: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    render::Description: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    render::Identity: Clone, Debug, Default, DeserializeOwned, Eq, Send, Serialize, Sync;
    render::Request: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
    selector::LabelSelector:
        Clone, Debug, Default, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    selector::Operator: Copy, Debug, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
    selector::Requirement: Clone, Debug, DeserializeOwned, Hash, Ord, Send, Serialize, Sync;
}

functions! {
    Diagnostic::new(&str) -> Diagnostic;
    Diagnostic::at(Diagnostic, Position) -> Diagnostic;
    Diagnostic::with_help(Diagnostic, &str) -> Diagnostic;
    Position::new(&str, u32, u32) -> Position;
    admission::Action::as_str(admission::Action) -> &'static str;
    admission::Answer::allow() -> admission::Answer;
    admission::Route::matches(&admission::Route, &admission::Target<'_>) -> bool;
    admission::Rule::matches(&admission::Rule, &admission::Target<'_>) -> bool;
    admission::Rule::matches_any_version(&admission::Rule, &admission::Target<'_>) -> bool;
    admission::Target::is_namespace(&admission::Target<'_>) -> bool;
    admission::Target::is_namespaced(&admission::Target<'_>) -> bool;
    admission::Violation::new(&str, admission::Action, &str) -> admission::Violation;
    csr::Decision::as_str(csr::Decision) -> &'static str;
    facts::Query::namespace(&str) -> facts::Query;
    facts::group(&str) -> &str;
    facts::split_api_version(&str) -> (&str, &str);
    selector::LabelSelector::is_empty(&selector::LabelSelector) -> bool;
    selector::LabelSelector::matches(
        &selector::LabelSelector, fn(&str) -> Option<&'static str>
    ) -> bool;
}
