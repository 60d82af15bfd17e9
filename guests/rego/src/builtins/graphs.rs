//! Functions that follow edges: those of a graph, or those within a value.

use std::collections::BTreeSet;

use super::{Builtin, Context};
use crate::Value;

pub(super) const BUILTINS: &[Builtin] = &[
    // An array of each path with the value there. The compiler adds the loop over that.
    ("walk", 1, |c, a| {
        let mut found = Vec::new();
        walk(c, a[0], &mut Vec::new(), &mut found);
        Some(c.array(found))
    }),
    ("graph.reachable", 2, |c, a| {
        a[0].entries()?;
        let (mut waiting, mut reached) = (a[1].items()?.to_vec(), BTreeSet::new());
        while let Some(vertex) = waiting.pop() {
            if let Some(edges) = edges(a[0], &vertex)
                && reached.insert(vertex)
            {
                waiting.extend(edges);
            }
        }
        Some(c.set(reached))
    }),
    ("graph.reachable_paths", 2, |c, a| {
        a[0].entries()?;
        let mut search = Search { c, graph: a[0], reached: BTreeSet::new(), paths: Vec::new() };
        for &start in a[1].items()? {
            match edges(a[0], &start) {
                Some([]) => search.paths.push(c.array([start])),
                edges => edges.into_iter().flatten().for_each(|next| {
                    search.reached = [start].into();
                    search.extend(&mut vec![start], *next);
                }),
            }
        }
        Some(c.set(search.paths))
    }),
];

fn walk<'a>(
    c: &Context<'a>,
    value: Value<'a>,
    path: &mut Vec<Value<'a>>,
    found: &mut Vec<Value<'a>>,
) {
    found.push(c.array([c.array(path.iter().copied()), value]));
    for (key, child) in value.elements() {
        path.push(key);
        walk(c, child, path, found);
        path.pop();
    }
}

/// `None` if the graph lacks the vertex.
fn edges<'a>(graph: Value<'a>, vertex: &Value<'a>) -> Option<&'a [Value<'a>]> {
    Some(graph.get(vertex)?.items().unwrap_or_default())
}

struct Search<'c, 'a> {
    c: &'c Context<'a>,
    graph: Value<'a>,
    reached: BTreeSet<Value<'a>>,
    paths: Vec<Value<'a>>,
}

impl<'a> Search<'_, 'a> {
    /// As in OPA, a path ends before a vertex that any path from the same first edge has passed.
    fn extend(&mut self, path: &mut Vec<Value<'a>>, vertex: Value<'a>) {
        let (length, edges) = (path.len(), edges(self.graph, &vertex));
        path.extend(edges.and(Some(vertex)));
        let edges = edges.unwrap_or_default();
        let mut ends_here = edges.is_empty();
        for next in edges {
            if self.reached.contains(next) {
                ends_here = true;
            } else {
                self.reached.insert(vertex);
                self.extend(path, *next);
            }
        }
        self.paths.extend(ends_here.then(|| self.c.array(path.iter().copied())));
        path.truncate(length);
    }
}
