//! `with`, which runs one statement on other input, data or functions.

use std::{convert::Infallible, mem};

use super::{Evaluation, Found, documents::Known};
use crate::{
    Value,
    code::{Callee, Change, Operand, Steps},
};

/// All that `with` can change.
pub(super) struct World<'a> {
    pub(super) input: Value<'a>,
    pub(super) data: Value<'a>,
    /// The paths under which `data` counts, and rules do not.
    pub(super) replaced: Vec<&'static [Value<'static>]>,
    /// The changes to functions. The last one for a function counts.
    pub(super) functions: Vec<Change<Value<'a>>>,
    /// By node. It is empty until a rule is evaluated.
    pub(super) known: Vec<Known<'a>>,
}

impl<'a> World<'a> {
    pub(super) fn new(input: Value<'a>, data: Value<'a>) -> Self {
        Self { input, data, replaced: Vec::new(), functions: Vec::new(), known: Vec::new() }
    }
}

impl<'a> Evaluation<'a> {
    /// Runs `body` with `changes`, and for each of its solutions `rest` without them.
    #[inline(never)]
    pub(super) fn with(
        &mut self,
        changes: &[Change<Operand>],
        body: Steps,
        rest: Steps,
        frame: usize,
        found: Found<'_, 'a>,
    ) -> bool {
        let (arena, World { input, data, replaced, functions, .. }) =
            (self.context.arena, &self.world);
        let (replaced, functions) = (replaced.clone(), functions.clone());
        let mut other = World { replaced, functions, ..World::new(*input, *data) };
        for change in changes {
            let Ok(change) = change.map(|it| Ok::<_, Infallible>(*self.read(it, frame)));
            match change {
                Change::Input(path, value) => other.input = other.input.with(arena, path, value),
                Change::Data(path, value) => {
                    other.data = other.data.with(arena, path, value);
                    other.replaced.push(path);
                }
                _ => other.functions.push(change),
            }
        }
        mem::swap(&mut self.world, &mut other);
        let has_ended = self.run(body, frame, &mut |it| {
            mem::swap(&mut it.world, &mut other);
            let has_ended = it.run(rest, frame, found);
            mem::swap(&mut it.world, &mut other);
            has_ended
        });
        self.world = other;
        has_ended
    }

    /// [`Self::enter`], if some functions are replaced.
    #[cold]
    pub(super) fn enter_replaced(&mut self, callee: Callee) -> Option<Value<'a>> {
        let is_for_it = |change: &&Change<_>| matches!(change, Change::Result(old, _) | Change::Function(old, _) if *old == callee);
        match self.world.functions.iter().rfind(is_for_it).copied() {
            Some(Change::Result(_, value)) => Some(value),
            Some(Change::Function(_, new)) => {
                // A replacement calls the original functions.
                let functions = mem::take(&mut self.world.functions);
                let value = self.enter(new);
                self.world.functions = functions;
                value
            }
            _ => self.enter(callee),
        }
    }
}
