//! Combines the solutions of a rule's definitions into its value.

use super::Evaluation;
use crate::{
    List, Value,
    code::{Branch, Definition, Kind, Node, Operand},
};

/// How many rules and functions can wait for each other.
const MAX_DEPTH: usize = 200;

/// One solution of a rule that has computed keys.
pub(super) struct Leaf<'a> {
    keys: &'a [Value<'a>],
    value: Value<'a>,
    is_member: bool,
    branch: &'static Branch,
}

impl<'a> Evaluation<'a> {
    /// Runs `evaluate` with a new frame for the rules of `node`.
    #[inline(always)]
    fn in_frame(
        &mut self,
        node: &Node,
        evaluate: impl FnOnce(&mut Self, usize) -> Option<Value<'a>>,
    ) -> Option<Value<'a>> {
        if self.depth == MAX_DEPTH || self.error.is_some() {
            self.too_deep(node);
            return None;
        }
        let frame = self.top;
        self.reserve(node.slots);
        (self.top, self.depth) = (frame + node.slots, self.depth + 1);
        let value = evaluate(self, frame);
        (self.top, self.depth) = (frame, self.depth - 1);
        value
    }

    #[cold]
    fn too_deep(&mut self, node: &Node) {
        let reason = format!("is recursive, or is reached through more than {MAX_DEPTH} rules");
        self.blame(node, &reason);
    }

    #[cold]
    pub(super) fn blame(&mut self, node: &Node, reason: &str) {
        if let Some(definition) = node.definitions.first().or(node.default.as_ref()) {
            self.fail(&definition.branches[0], &format!("`{}` {reason}", node.name()));
        }
    }

    /// What the rules of `node` itself give, without those of its children.
    pub(super) fn rules(&mut self, node: &Node) -> Option<Value<'a>> {
        let arena = self.context.arena;
        match node.kind {
            Kind::Namespace | Kind::Function(_) => None,
            Kind::Single => self.single(node),
            Kind::Set => self.in_frame(node, |it, frame| {
                let mut members = List::new_in(arena);
                for definition in &node.definitions {
                    it.push_values(&definition.branches[0], frame, &mut members);
                }
                Some(Value::set_of(members))
            }),
            Kind::Object => self.in_frame(node, |it, frame| {
                let mut leaves = List::new_in(arena);
                for definition in &node.definitions {
                    it.gather(&definition.branches[0], definition.is_member, frame, &mut leaves);
                }
                Some(it.nest(&mut leaves, 0))
            }),
        }
    }

    /// The one value of a rule or a function.
    pub(super) fn single(&mut self, node: &Node) -> Option<Value<'a>> {
        self.in_frame(node, |it, frame| {
            let mut value = None;
            for definition in &node.definitions {
                it.define(node, definition, frame, &mut value);
                if node.is_unanimous && value.is_some() {
                    break;
                }
            }
            if let (None, Some(default)) = (&value, &node.default) {
                it.define(node, default, frame, &mut value);
            }
            value
        })
    }

    #[inline(always)]
    fn define(
        &mut self,
        node: &Node,
        definition: &Definition,
        frame: usize,
        value: &mut Option<Value<'a>>,
    ) {
        for branch in definition.branches {
            let mut is_solved = false;
            self.run(branch.steps, frame, &mut |it| {
                let new = *it.read(&branch.value, frame);
                if value.replace(new).is_some_and(|old| old != new) {
                    it.fail(branch, &format!("`{}` has two different values", node.name()));
                }
                is_solved = true;
                // Further solutions cannot differ from a constant.
                matches!(branch.value, Operand::Constant(_))
            });
            if is_solved {
                return;
            }
        }
    }

    pub(super) fn gather(
        &mut self,
        branch: &'static Branch,
        is_member: bool,
        frame: usize,
        leaves: &mut List<'a, Leaf<'a>>,
    ) {
        self.run(branch.steps, frame, &mut |it| {
            let (keys, value) = (it.read_all(branch.keys, frame), *it.read(&branch.value, frame));
            leaves.push(Leaf { keys, value, is_member, branch });
            false
        });
    }

    /// The object that `leaves` make, whose first `level` keys are the same.
    pub(super) fn nest(&mut self, leaves: &mut [Leaf<'a>], level: usize) -> Value<'a> {
        let arena = self.context.arena;
        leaves.sort_unstable_by(|a, b| a.keys[level].cmp(&b.keys[level]));
        let mut entries = List::new_in(arena);
        for group in leaves.chunk_by_mut(|a, b| a.keys[level] == b.keys[level]) {
            let (key, first, branch) = (group[0].keys[level], group[0].value, group[0].branch);
            let ends = |leaf: &Leaf<'_>| leaf.keys.len() == level + 1;
            let value = if !group.iter().any(ends) {
                self.nest(group, level + 1)
            } else if group.iter().all(|it| ends(it) && it.is_member) {
                Value::set(arena, group.iter().map(|it| it.value))
            } else {
                if !group.iter().all(|it| ends(it) && !it.is_member && it.value == first) {
                    self.fail(branch, "one key of an object has two different values");
                }
                first
            };
            entries.push((key, value));
        }
        Value::Object(entries.into_bump_slice())
    }
}
