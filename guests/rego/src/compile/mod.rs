//! Compiles modules.
//!
//! ```text
//! rules --scope, terms, statements--> goals --order, unify--> steps
//! ```

mod goal;
mod metadata;
mod order;
mod scope;
mod statements;
mod terms;
mod unify;

use std::collections::{BTreeMap, BTreeSet};

use self::{
    goal::{Goal, Query, Shape},
    order::Planner,
    scope::{Resolver, Surroundings},
    terms::Operands,
};
use crate::{
    Arena, Outline, Problem, Program, RuleName, Uses, Value,
    builtins::Patterns,
    code::{Definition, Kind, Node, NodeId, ROOT},
    problem::Source,
    syntax::{Module, Rule, Term},
};

pub(crate) fn compile(
    arena: &'static Arena,
    files: &[(Source, Module)],
) -> Result<Program, Vec<Problem>> {
    let (mut nodes, mut outline, mut problems) =
        (vec![Node::default()], Outline::default(), Vec::new());
    let mut siblings = BTreeMap::<_, BTreeSet<_>>::new();
    let mut homes = Vec::new();
    for (source, module) in files {
        let package = descend(&mut nodes, ROOT, module.package.iter().map(|it| Value::Str(it)));
        siblings.entry(&module.package).or_default().extend(module.rules.iter().map(|it| it.name));
        let place = |rule: &Rule| {
            let written = rule.keys.iter().map_while(Term::constant);
            let node = descend(&mut nodes, package, [rule.name.into()].into_iter().chain(written));
            let is_named = nodes[node].path.len() == module.package.len() + 1;
            if nodes[node].kind == Kind::Namespace {
                nodes[node].kind = kind(rule);
                outline.rules.extend((is_named && rule.arguments.is_empty()).then(|| RuleName {
                    package: module.package.join("."),
                    name: rule.name.into(),
                    place: source.place(rule.at),
                    node,
                }));
            }
            node
        };
        homes.push(Vec::from_iter(module.rules.iter().map(place)));
    }

    let patterns = Patterns::default();
    for ((source, module), homes) in files.iter().zip(homes) {
        let mut uses = Uses::default();
        for (rule, home) in module.rules.iter().zip(homes) {
            problems.extend(conflict(&nodes[home], rule).map(|it| source.problem(rule.at, it)));
            let siblings = &siblings[&module.package];
            let resolver = Resolver {
                around: Surroundings { arena, source, module, nodes: &nodes, siblings },
                uses: &mut uses,
                problems: &mut problems,
                at: rule.at,
                variables: Vec::new(),
                scopes: vec![BTreeMap::new()],
                implied: BTreeMap::new(),
            };
            match resolver.definition(rule, &patterns) {
                Ok((definition, slots)) => {
                    add(&mut nodes[home], definition, slots, rule.is_default)
                }
                Err(problem) => problems.push(problem),
            }
        }
        outline.files.push((module.package.iter().map(|it| it.to_string()).collect(), uses));
    }
    if !problems.is_empty() {
        // A head is compiled once for each of its bodies.
        problems.dedup();
        return Err(problems);
    }
    // A pattern is often the value of a rule.
    let branches = nodes.iter().flat_map(|it| &it.definitions).flat_map(|it| it.branches);
    branches.filter_map(|it| it.value.constant()).for_each(|it| patterns.expect_among(it));
    Ok(Program { arena, nodes, patterns, outline })
}

/// The node under `keys` of `node`, which is added if it is new.
fn descend(
    nodes: &mut Vec<Node>,
    node: NodeId,
    keys: impl Iterator<Item = Value<'static>>,
) -> NodeId {
    keys.fold(node, |parent, key| {
        let next = nodes.len();
        let child = *nodes[parent].children.entry(key).or_insert(next);
        if child == next {
            nodes
                .push(Node { path: [&nodes[parent].path[..], &[key]].concat(), ..Node::default() });
        }
        child
    })
}

fn kind(rule: &Rule) -> Kind {
    match rule.arguments.len() {
        0 if rule.keys.iter().any(|key| key.constant().is_none()) => Kind::Object,
        0 if rule.is_member => Kind::Set,
        0 => Kind::Single,
        count => Kind::Function(count),
    }
}

/// Why `rule` cannot be a definition of `node`.
fn conflict(node: &Node, rule: &Rule) -> Option<String> {
    let reason = if node.kind != kind(rule) {
        "is defined elsewhere as another kind of rule, or with other arguments"
    } else if node.kind != Kind::Object && !node.children.is_empty() {
        "is a rule, and also the start of the names of other rules"
    } else if rule.is_default && node.default.is_some() {
        "has two defaults"
    } else if rule.is_default && node.kind == Kind::Object {
        "has a default with a computed key"
    } else {
        return None;
    };
    Some(format!("`{}` {reason}", node.name()))
}

fn add(node: &mut Node, definition: Definition, slots: usize, is_default: bool) {
    node.slots = node.slots.max(slots);
    if is_default {
        node.default = Some(definition);
        return;
    }
    let first = node.definitions.first().unwrap_or(&definition).branches[0].value;
    node.is_unanimous = (node.is_unanimous || node.definitions.is_empty())
        && first.constant().is_some()
        && definition.branches.iter().all(|branch| branch.value == first);
    node.definitions.push(definition);
}

impl Resolver<'_> {
    /// The code of `rule`, and the size of its frame.
    fn definition(
        mut self,
        rule: &Rule,
        patterns: &Patterns,
    ) -> Result<(Definition, usize), Problem> {
        let given =
            Vec::from_iter(rule.arguments.iter().map(|_| Shape::Variable(self.temporary())));
        self.declare(&rule.arguments);
        let mut operands = Operands::default();
        let wanted = self.shapes(&rule.arguments, &mut operands);
        let matching =
            operands.before(wanted.into_iter().zip(given).map(|(a, b)| Goal::Unify(a, b)));
        let keys = rule.keys.iter().skip_while(|key| key.constant().is_some());
        let queries = Vec::from_iter(rule.branches.iter().map(|(value, body)| {
            let query = self.query(body, keys.clone().chain([value]), rule.at);
            Query { goals: matching.iter().cloned().chain(query.goals).collect(), ..query }
        }));

        let Surroundings { arena, source, .. } = self.around;
        let mut planner =
            Planner::new(arena, source, &self.variables, rule.arguments.len(), patterns);
        let branches =
            queries.iter().map(|query| planner.branch(query)).collect::<Result<Vec<_>, _>>();
        let branches = arena.alloc_slice_copy(&branches.map_err(|it| planner.problem(it))?);
        Ok((Definition { branches, is_member: rule.is_member }, planner.slots))
    }
}
