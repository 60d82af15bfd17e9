//! Evaluates a ConstraintTemplate's Rego as Gatekeeper does, with the inventory from facts.

use std::rc::Rc;

use plimsoll_cel::{Arena, Value};
use plimsoll_rego::{Evaluation, Program, RuleName, Value as Rego};
use plimsoll_sdk::{
    Missing,
    admission::{Check, EnforcementPoint},
    contract::{admission::NAMESPACE_OMITTED, facts::Query, selector::LabelSelector},
};

use super::{RegoCheck, RuleResult, convert, elements, time};
use crate::{
    constraint,
    request::{Request, metadata_of, text_of},
};

#[derive(Debug)]
pub(crate) struct RegoTemplate {
    pub(crate) program: &'static Program,
    pub(crate) rule: RuleName,
    pub(crate) check: Check,
    /// The kinds in `data.inventory`. Each has its API versions, of which the first that is served
    /// is read.
    pub(crate) inventory: Vec<(String, Vec<String>)>,
    /// The namespaces that Gatekeeper's Config keeps out of the inventory.
    pub(crate) unsynced: Vec<String>,
    pub(crate) needs_namespace: bool,
    pub(crate) needs_time: bool,
}

#[derive(Debug)]
pub(crate) struct RegoConstraint {
    pub(crate) template: Rc<RegoTemplate>,
    pub(crate) parameters: Rego<'static>,
}

impl RegoCheck for RegoConstraint {
    fn check(&self) -> &Check {
        &self.template.check
    }

    fn evaluate(&self, request: &Request<'_>) -> Result<RuleResult, Missing> {
        let template = &*self.template;
        // Asking for everything before giving up saves rounds.
        let now = time(request, template.needs_time);
        let review = template.review(request);
        let (data, now, review) = (template.data(request)?, now?, review?);
        let input =
            Rego::record(request.arena, [("parameters", self.parameters), ("review", review)]);
        let found = Evaluation::new(template.program, request.arena, input, data)
            .value(&template.rule, now);
        Ok(found.and_then(messages).map_or_else(RuleResult::Error, RuleResult::Messages))
    }
}

/// Results that have the same message and the same details count once.
fn messages(violations: Option<Rego<'_>>) -> Result<Vec<String>, String> {
    let stated =
        elements(violations).iter().filter_map(|it| Some((it.field("msg")?, it.field("details"))));
    let mut distinct = Vec::from_iter(stated);
    distinct.sort_unstable();
    distinct.dedup();
    let texts = distinct.into_iter().map(|(message, _)| message.text().map(String::from));
    texts.collect::<Option<_>>().ok_or_else(|| "the `msg` of a violation must be a string".into())
}

impl RegoTemplate {
    fn review<'a>(&self, request: &Request<'a>) -> Result<Rego<'a>, Missing> {
        let review = *request.for_rego.review.get_or_init(|| review(request));
        if !self.needs_namespace {
            return Ok(review);
        }
        let query =
            request.target.is_namespaced().then(|| Query::namespace(request.target.namespace));
        let found = query.map(|query| request.fact(&query)).transpose()?.flatten();
        let namespace = convert(request.arena, &found.unwrap_or(Value::Null));
        Ok(review.with(request.arena, &["namespaceObject".into()], namespace))
    }

    /// What is under `data`.
    fn data<'a>(&self, request: &Request<'a>) -> Result<Rego<'a>, Missing> {
        if self.inventory.is_empty() {
            return Ok(Rego::EMPTY);
        }
        let list = |kind: &String, api_version: &String| {
            let (api_version, kind) = (api_version.clone(), kind.clone());
            request.fact(&Query::List {
                api_version,
                kind,
                namespace: None,
                label_selector: LabelSelector::default(),
            })
        };
        let first_served = |(kind, versions): &(String, Vec<String>)| {
            versions.iter().find_map(|version| list(kind, version).transpose()).transpose()
        };
        let lists = Vec::from_iter(self.inventory.iter().map(first_served));
        let mut leaves = Vec::new();
        for found in lists {
            let Some(Value::List(objects)) = found? else { continue };
            for &object in objects {
                let (api_version, kind) = (text_of(object, "apiVersion"), text_of(object, "kind"));
                let (namespace, name) =
                    (metadata_of(object, "namespace"), metadata_of(object, "name"));
                let path: &[&str] = match namespace {
                    "" => &["inventory", "cluster", api_version, kind, name],
                    _ if self.unsynced.iter().any(|it| constraint::matches(it, namespace)) => {
                        continue;
                    }
                    _ => &["inventory", "namespace", namespace, api_version, kind, name],
                };
                leaves.push((
                    &*request.arena.alloc_slice_copy(path),
                    convert(request.arena, &object),
                ));
            }
        }
        leaves.sort_by_key(|leaf| leaf.0);
        Ok(tree(request.arena, &leaves, 0))
    }
}

/// The object that has each of `leaves` at its path. They are sorted, and alike up to `level`.
fn tree<'a>(arena: &'a Arena, leaves: &[(&[&'a str], Rego<'a>)], level: usize) -> Rego<'a> {
    match leaves.last() {
        Some(&(path, leaf)) if path.len() == level => leaf,
        _ => {
            let groups = leaves.chunk_by(|a, b| a.0[level] == b.0[level]);
            Rego::object(
                arena,
                groups.map(|it| (it[0].0[level].into(), tree(arena, it, level + 1))),
            )
        }
    }
}

/// `input.review`. Gatekeeper's audit knows no operation and no user.
fn review<'a>(request: &Request<'a>) -> Rego<'a> {
    let Value::Map(fields) = request.value else { return Rego::Null };
    let (arena, is_audit) = (request.arena, request.point == EnforcementPoint::Audit);
    let mut review = Vec::with_capacity(fields.len() + 2);
    review.push(("oldObject".into(), Rego::Null));
    for (key, value) in fields.entries() {
        let value = match key.as_str().unwrap_or_default() {
            "object" | EnforcementPoint::FIELD | NAMESPACE_OMITTED => continue,
            "namespace" if request.target.is_namespace() => continue,
            "operation" if is_audit => "".into(),
            "userInfo" if is_audit => Rego::EMPTY,
            _ => convert(arena, value),
        };
        review.push((convert(arena, key), value));
    }
    review.push(("object".into(), convert(arena, &request.current_object())));
    Rego::object_of(arena.alloc_slice_copy(&review))
}
