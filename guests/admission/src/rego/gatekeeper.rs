//! Evaluates a ConstraintTemplate's Rego as Gatekeeper does, with the inventory from facts.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use plimsoll_cel::Value;
use plimsoll_rego::{Program, RuleName, Value as Rego};
use plimsoll_sdk::{
    Missing,
    admission::{Check, EnforcementPoint},
    contract::{admission::NAMESPACE_OMITTED, facts::Query, selector::LabelSelector},
};

use super::{RegoCheck, RuleResult, convert, elements, object, time};
use crate::{
    constraint,
    request::{Request, metadata_of, text_of},
};

#[derive(Debug)]
pub(crate) struct RegoTemplate {
    pub(crate) program: Program,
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
    pub(crate) parameters: Rego,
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
        let input = record([("parameters", self.parameters.clone()), ("review", review)]);
        let found = data.map_or(Ok(()), |data| template.program.set_data(data));
        let found = found.and_then(|()| template.program.eval(&template.rule, &input, now));
        Ok(found
            .and_then(|found| messages(&found))
            .map_or_else(RuleResult::Error, RuleResult::Messages))
    }
}

fn record<const N: usize>(fields: [(&str, Rego); N]) -> Rego {
    BTreeMap::from(fields.map(|(key, value)| (Rego::from(key), value))).into()
}

/// Results that have the same message and the same details count once.
fn messages(violations: &Rego) -> Result<Vec<String>, String> {
    let stated = elements(violations).into_iter().filter(|it| it["msg"] != Rego::Undefined);
    let distinct = BTreeSet::from_iter(stated.map(|it| (&it["msg"], &it["details"])));
    let text = |(message, _): (&Rego, _)| message.as_string().map(|it| it.to_string());
    distinct
        .into_iter()
        .map(text)
        .collect::<Result<_, _>>()
        .or(Err("the `msg` of a violation must be a string".into()))
}

impl RegoTemplate {
    fn review(&self, request: &Request<'_>) -> Result<Rego, Missing> {
        let mut review = request.for_rego[1].get_or_init(|| review(request)).clone();
        if self.needs_namespace
            && let Ok(fields) = review.as_object_mut()
        {
            let query =
                request.target.is_namespaced().then(|| Query::namespace(request.target.namespace));
            let found = query.map(|query| request.fact(&query)).transpose()?.flatten();
            fields.insert(
                "namespaceObject".into(),
                convert(request.arena, found.unwrap_or(Value::Null)),
            );
        }
        Ok(review)
    }

    /// What is under `data`, if the template reads the inventory.
    fn data(&self, request: &Request<'_>) -> Result<Option<Rego>, Missing> {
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
        let mut data = Rego::new_object();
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
                insert(&mut data, path, convert(request.arena, object));
            }
        }
        Ok((!self.inventory.is_empty()).then_some(data))
    }
}

fn insert(tree: &mut Rego, path: &[&str], leaf: Rego) {
    match (path, tree.as_object_mut()) {
        ([key, rest @ ..], Ok(fields)) => {
            insert(fields.get_or_insert_with((*key).into(), Rego::new_object), rest, leaf)
        }
        _ => *tree = leaf,
    }
}

/// `input.review`. Gatekeeper's audit knows no operation and no user.
fn review(request: &Request<'_>) -> Rego {
    let Value::Map(fields) = request.value else { return Rego::Null };
    let is_audit = request.point == EnforcementPoint::Audit;
    let mut review = BTreeMap::from([
        ("object".into(), object(request).clone()),
        ("oldObject".into(), Rego::Null),
    ]);
    for (key, value) in fields.sorted(request.arena) {
        let value = match key.as_str().unwrap_or_default() {
            "object" | EnforcementPoint::FIELD | NAMESPACE_OMITTED => continue,
            "namespace" if request.target.is_namespace() => continue,
            "operation" if is_audit => "".into(),
            "userInfo" if is_audit => Rego::new_object(),
            _ => convert(request.arena, *value),
        };
        review.insert(convert(request.arena, *key), value);
    }
    review.into()
}
