//! Reads what is under `data`: the values of rules, and the data that was given.

use super::Evaluation;
use crate::{
    Value,
    code::{Kind, Node, NodeId},
};

/// What is known of the value of a node's own rules.
#[derive(Clone, Copy)]
pub(super) enum Known<'a> {
    Nothing,
    Running,
    Value(Option<Value<'a>>),
}

/// `from[key]` in the data that was given, where a number also finds the key that spells it.
pub(super) fn stored<'a>(from: Value<'a>, key: &Value<'a>) -> Option<Value<'a>> {
    from.get(key).or_else(|| from.field(&key.as_float().map(|_| key.to_string())?)).copied()
}

impl<'a> Evaluation<'a> {
    /// The document under `keys` of a node.
    pub(super) fn document(&mut self, id: NodeId, keys: &[Value<'a>]) -> Option<Value<'a>> {
        let node = &self.nodes[id];
        if self.is_replaced(node) {
            return self.given(node)?.at(keys);
        }
        let own = self.own(id);
        let Some((key, rest)) = keys.split_first() else { return self.with_children(node, own) };
        let own = own.and_then(|it| match node.kind {
            Kind::Namespace => keys.iter().try_fold(it, stored),
            _ => it.at(keys),
        });
        let Some(child) = node.child(key) else { return own };
        let theirs = self.document(child, rest);
        self.combine(node, own, theirs)
    }

    /// A collection with the keys that the document under `keys` may have.
    pub(super) fn keys(&mut self, id: NodeId, keys: &[Value<'a>]) -> Option<Value<'a>> {
        let node = &self.nodes[id];
        match keys.first().map(|key| node.child(key)) {
            _ if node.kind != Kind::Namespace || self.is_replaced(node) => self.document(id, keys),
            Some(Some(child)) => self.keys(child, &keys[1..]),
            Some(None) => self.document(id, keys),
            None => {
                let given = self.given(node).and_then(|it| it.entries()).unwrap_or_default();
                let defined = node.children.keys().copied();
                Some(Value::set(self.context.arena, given.iter().map(|it| it.0).chain(defined)))
            }
        }
    }

    fn is_replaced(&self, node: &Node) -> bool {
        self.world.replaced.iter().any(|path| node.path.starts_with(path))
    }

    fn given(&self, node: &Node) -> Option<Value<'a>> {
        self.world.data.at(&node.path)
    }

    /// The value of a node without its children.
    fn own(&mut self, id: NodeId) -> Option<Value<'a>> {
        let node = &self.nodes[id];
        if node.kind == Kind::Namespace {
            return self.given(node).or(Some(Value::EMPTY));
        }
        if self.world.known.is_empty() {
            self.world.known.resize(self.nodes.len(), Known::Nothing);
        }
        match self.world.known[id] {
            Known::Value(value) => value,
            Known::Running => {
                self.blame(node, "is recursive");
                None
            }
            Known::Nothing => {
                self.world.known[id] = Known::Running;
                let value = self.rules(node);
                self.world.known[id] = Known::Value(value);
                value
            }
        }
    }

    fn with_children(&mut self, node: &Node, own: Option<Value<'a>>) -> Option<Value<'a>> {
        if node.children.is_empty() {
            return own;
        }
        let mut entries = own.and_then(|it| it.entries()).unwrap_or_default().to_vec();
        for (key, child) in &node.children {
            let theirs = self.document(*child, &[]);
            let value = self.combine(node, own.and_then(|it| it.get(key).copied()), theirs);
            entries.extend(value.map(|value| (*key, value)));
        }
        Some(Value::object(self.context.arena, entries))
    }

    /// What is at one place, according to `node` and to one of its children.
    fn combine(
        &mut self,
        node: &Node,
        own: Option<Value<'a>>,
        theirs: Option<Value<'a>>,
    ) -> Option<Value<'a>> {
        let arena = self.context.arena;
        match (own, theirs) {
            // The child has read the given data itself.
            _ if node.kind == Kind::Namespace => theirs,
            (Some(Value::Set(a)), Some(Value::Set(b))) => {
                Some(Value::set(arena, a.iter().chain(b).copied()))
            }
            (Some(one @ Value::Object(a)), Some(Value::Object(b))) => {
                let mut entries = a.to_vec();
                for (key, value) in b {
                    entries.push((*key, self.combine(node, one.get(key).copied(), Some(*value))?));
                }
                Some(Value::object(arena, entries))
            }
            (Some(one), Some(other)) if one != other => {
                self.blame(node, "has two different values for one key");
                None
            }
            _ => own.or(theirs),
        }
    }
}
