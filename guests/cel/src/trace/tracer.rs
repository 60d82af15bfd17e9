//! Counts the cost of an evaluation, and can record the outcome of every node.

use super::cost;
use crate::{Error, Outcome, Program, Value, Variable, node::Node};

/// Recording stops here, at about 5 MiB. Real policies take a few hundred records for a Pod.
const MAX_RECORDS: usize = 100_000;

/// A running count can be too high by what [`Observer::refund`] has yet to take back.
const MAX_REFUNDS: u64 = 20_000;
const OVER_LIMIT: Error<'_> = Error("operation cancelled: actual cost limit exceeded");

/// What the evaluator reports to. With `()`, every method compiles to nothing.
pub(crate) trait Observer<'a, 'p> {
    fn tracer(&mut self) -> Option<&mut Tracer<'a, 'p>>;

    #[inline(always)]
    fn charge(&mut self, cost: impl FnOnce() -> u64) {
        if let Some(tracer) = self.tracer() {
            tracer.cost = tracer.cost.saturating_add(cost());
        }
    }

    /// Takes back the cost of starting a selection at `node`, which has been evaluated.
    #[inline(always)]
    fn refund(&mut self, node: &Node) {
        if let Some(tracer) = self.tracer() {
            tracer.cost = tracer.cost.saturating_sub(cost::selection(node.unfolded()));
        }
    }

    #[inline(always)]
    fn enter_iteration(&mut self, key: Value<'a>) {
        if let Some(tracer) = self.tracer().filter(|tracer| tracer.is_recording) {
            tracer.push(Event::Iteration(key));
        }
    }

    #[inline(always)]
    fn leave_iteration(&mut self, element: impl FnOnce() -> Value<'a>, cost: impl FnOnce() -> u64) {
        self.charge(cost);
        if let Some(tracer) = self.tracer() {
            tracer.leave(&Ok(element()));
        }
    }
}

impl<'a, 'p> Observer<'a, 'p> for () {
    #[inline(always)]
    fn tracer(&mut self) -> Option<&mut Tracer<'a, 'p>> {
        None
    }
}

impl<'a, 'p> Observer<'a, 'p> for Tracer<'a, 'p> {
    #[inline(always)]
    fn tracer(&mut self) -> Option<&mut Self> {
        Some(self)
    }
}

/// Watches the programs of one [`Scope`](crate::Scope).
#[derive(Default)]
pub struct Tracer<'a, 'p> {
    /// The cost of the running program so far.
    cost: u64,
    limit: Option<u64>,
    definitions: Vec<Definition<'a, 'p>>,
    is_recording: bool,
    /// A tree in the order of evaluation, with each record before its children.
    pub(super) records: Vec<Record<'a, 'p>>,
    /// The innermost record that has no outcome yet.
    open: Option<usize>,
}

/// The result of [`Scope::trace`](crate::Scope::trace).
#[derive(Clone, Copy, Debug)]
pub struct Traced<'a> {
    /// What [`Scope::eval`](crate::Scope::eval) gives.
    pub outcome: Outcome<'a>,
    /// The API server's cost, without that of the [`Definition`]s that the program read.
    pub cost: u64,
    root: usize,
}

/// A defined variable that has been computed.
#[derive(Clone, Copy, Debug)]
pub struct Definition<'a, 'p> {
    /// Its name, without the group.
    pub name: &'p str,
    /// Its outcome and cost.
    pub traced: Traced<'a>,
    pub(super) variable: Variable,
}

#[derive(Clone, Copy)]
pub(super) struct Record<'a, 'p> {
    pub(super) event: Event<'a, 'p>,
    /// For an iteration, the element.
    pub(super) outcome: Outcome<'a>,
    pub(super) parent: Option<usize>,
    /// The index after its last descendant.
    end: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Event<'a, 'p> {
    /// Never a folded node.
    Node(&'p Node),
    /// One round of a loop, with the element's index or key. Its children are the filter, if the
    /// loop has one, and the body, if the filter held.
    Iteration(Value<'a>),
}

impl<'a, 'p> Tracer<'a, 'p> {
    /// A tracer that only counts cost.
    pub fn counting() -> Self {
        Self::default()
    }

    /// A tracer that also keeps what steps and fields are derived from.
    pub fn recording() -> Self {
        Self { is_recording: true, records: Vec::with_capacity(128), ..Self::default() }
    }

    /// Ends a program that costs more than `limit` with an error, as the API server does. Its
    /// [`Traced::cost`] is then above the limit.
    #[must_use]
    pub fn stopping_above(self, limit: u64) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Whether every step so far is recorded. A very long evaluation is only counted.
    pub fn is_recording(&self) -> bool {
        self.is_recording
    }

    /// The variables that have been computed so far, each after those that it reads.
    pub fn definitions(&self) -> &[Definition<'a, 'p>] {
        &self.definitions
    }

    pub(crate) fn cost(&self) -> u64 {
        self.cost
    }

    /// Returns what [`Self::end_program`] needs to resume the program that was running.
    pub(crate) fn start_program(&mut self) -> (u64, usize) {
        (std::mem::take(&mut self.cost), self.records.len())
    }

    pub(crate) fn end_program(
        &mut self,
        started: (u64, usize),
        outcome: Outcome<'a>,
    ) -> Traced<'a> {
        let (outer, root) = started;
        let cost = std::mem::replace(&mut self.cost, outer);
        let is_over = self.limit.is_some_and(|limit| cost > limit);
        Traced { outcome: if is_over { Err(OVER_LIMIT) } else { outcome }, cost, root }
    }

    pub(crate) fn define(&mut self, variable: Variable, program: &'p Program, traced: Traced<'a>) {
        self.definitions.push(Definition { name: &program.name, traced, variable });
    }

    #[inline(always)]
    pub(crate) fn enter(&mut self, node: &'p Node) -> Result<(), Error<'a>> {
        self.charge(|| cost::fixed(node));
        if self.limit.is_some_and(|limit| self.cost.saturating_sub(MAX_REFUNDS) > limit) {
            self.stop_recording();
            return Err(OVER_LIMIT);
        }
        if self.is_recording {
            self.push(Event::Node(node));
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn leave(&mut self, outcome: &Outcome<'a>) {
        if let Some(open) = self.open {
            let end = self.records.len();
            let record = &mut self.records[open];
            (record.outcome, record.end, self.open) = (*outcome, end, record.parent);
        }
    }

    #[cold]
    fn stop_recording(&mut self) {
        (self.is_recording, self.records, self.open) = (false, Vec::new(), None);
    }

    fn push(&mut self, event: Event<'a, 'p>) {
        if self.records.len() == MAX_RECORDS {
            return self.stop_recording();
        }
        let parent = self.open.replace(self.records.len());
        self.records.push(Record { event, outcome: Ok(Value::Null), parent, end: 0 });
    }

    /// The record of a program's result.
    pub(super) fn root(&self, traced: &Traced<'a>) -> Option<usize> {
        (traced.root < self.records.len()).then_some(traced.root)
    }

    pub(super) fn children(&self, at: usize) -> impl Iterator<Item = usize> {
        let inside = move |child: usize| (child < self.records[at].end).then_some(child);
        std::iter::successors(inside(at + 1), move |child| inside(self.records[*child].end))
    }

    /// The node of a record, unless it is an iteration.
    pub(super) fn node(&self, at: usize) -> Option<&'p Node> {
        match self.records[at].event {
            Event::Node(node) => Some(node),
            Event::Iteration(_) => None,
        }
    }

    pub(super) fn value(&self, at: usize) -> Option<Value<'a>> {
        self.records[at].outcome.ok()
    }
}
