//! The values on the way to a recorded outcome, for a person to read.

use super::{
    places::{Path, Places},
    print::print,
    tracer::{Traced, Tracer},
};
use crate::{
    Env, Outcome, Value,
    node::{Fold, Loop, Node},
};

/// The most steps of one expression, and the most iterations of one loop.
const MAX_STEPS: usize = 60;
const MAX_ITERATIONS: usize = 3;

/// A part of an expression, a loop's element, or a remark on what is left out.
#[derive(Debug)]
pub struct Step<'a> {
    /// A step explains the nearest one before it that is less deep.
    pub depth: u32,
    /// The part as CEL, the name of the loop's variable, or the remark.
    pub text: String,
    /// `None` for a remark.
    pub outcome: Option<Outcome<'a>>,
    /// Where the value is, if it is a field of the object.
    pub field: Option<Path<'a>>,
}

impl<'a> Tracer<'a, '_> {
    /// The parts of `traced` that were evaluated, outermost first. `env` has compiled the program.
    pub fn steps(&self, traced: &Traced<'a>, env: &Env, places: &Places<'a>) -> Vec<Step<'a>> {
        let mut list =
            StepList { tracer: self, env, places, locals: Vec::new(), steps: Vec::new() };
        match self.root(traced) {
            Some(root) => list.parts(root, 0),
            None => list.remark(0, "there are too many steps to show".into()),
        }
        if list.steps.len() > MAX_STEPS {
            list.steps.truncate(MAX_STEPS);
            list.remark(0, "further steps are left out".into());
        }
        list.steps
    }

    /// Where the value of `traced` is, if it is a field of the object.
    pub fn field(&self, traced: &Traced<'a>, places: &Places<'a>) -> Option<Path<'a>> {
        self.exact_place(self.root(traced)?, places)
    }

    /// Calls `visit` with every string and number from which anything but a boolean was computed.
    /// Whoever hides a secret must also hide what was made of it.
    pub fn for_each_operand(&self, visit: &mut dyn FnMut(Value<'a>)) {
        for at in 0..self.records.len() {
            let (Some(Node::Call(_) | Node::Search(..) | Node::Binary(..)), Some(result)) =
                (self.node(at), self.value(at))
            else {
                continue;
            };
            for operand in self.children(at).filter_map(|child| self.value(child)) {
                match (result, operand.unwrapped()) {
                    (Value::Bool(_), _) => {}
                    // A list that is only rearranged or counted reveals no more of its elements.
                    (Value::List(_) | Value::Int(_), Value::List(_) | Value::Map(_)) => {}
                    _ => leaves(operand, visit),
                }
            }
        }
    }

    fn exact_place(&self, at: usize, places: &Places<'a>) -> Option<Path<'a>> {
        let selected = || {
            let (root, keys) = self.source(at, &[])?;
            places.find(self.value(root)?, &keys)
        };
        let path = places.find(self.value(at)?, &[]).or_else(selected)?;
        (places.existing(&path) == path.len()).then_some(path)
    }
}

fn leaves<'a>(value: Value<'a>, visit: &mut dyn FnMut(Value<'a>)) {
    match value.unwrapped() {
        Value::List(items) => items.iter().for_each(|item| leaves(*item, visit)),
        Value::Map(map) => map.entries().iter().for_each(|(_, value)| leaves(*value, visit)),
        leaf @ (Value::Str(_) | Value::Int(_)) => visit(leaf),
        _ => {}
    }
}

struct StepList<'t, 'a, 'p> {
    tracer: &'t Tracer<'a, 'p>,
    env: &'t Env,
    places: &'t Places<'a>,
    /// The names of the macro variables around the current record.
    locals: Vec<&'static str>,
    steps: Vec<Step<'a>>,
}

impl StepList<'_, '_, '_> {
    fn remark(&mut self, depth: u32, text: String) {
        self.steps.push(Step { depth, text, outcome: None, field: None });
    }

    /// Adds a record and its parts. A literal, an input or a loop's variable would say nothing new.
    fn add(&mut self, at: usize, depth: u32) {
        let tracer = self.tracer;
        let is_told =
            |node: &&Node| !matches!(node, Node::Constant(_) | Node::Variable(_) | Node::Local(_));
        if let Some(node) =
            tracer.node(at).filter(is_told).filter(|_| self.steps.len() <= MAX_STEPS)
        {
            let (text, field) =
                (print(node, self.env, &self.locals), tracer.exact_place(at, self.places));
            self.steps.push(Step { depth, text, outcome: Some(tracer.records[at].outcome), field });
            self.parts(at, depth + 1);
        }
    }

    fn parts(&mut self, at: usize, depth: u32) {
        let tracer = self.tracer;
        let mut children = tracer.children(at);
        match tracer.node(at) {
            // A variable's own steps are listed with its definition.
            None | Some(Node::Defined(..)) => {}
            Some(Node::Loop(each)) => {
                self.add(at + 1, depth);
                self.iterations(at, each, depth);
            }
            Some(Node::OptMap(.., name)) => {
                children.next().into_iter().for_each(|target| self.add(target, depth));
                self.locals.push(name);
                children.for_each(|body| self.add(body, depth));
                self.locals.pop();
            }
            Some(Node::Path(..) | Node::Has(..)) => {
                let is_name =
                    |node: &Node| matches!(node, Node::Defined(..)) || node.only_member().is_some();
                let parts = children.filter(|it| !tracer.node(*it).is_some_and(is_name));
                parts.for_each(|part| self.add(part, depth));
            }
            // The tests of `a ? b : c ? d : e` are listed side by side.
            Some(Node::Conditional(_)) => {
                for part in children {
                    match tracer.node(part) {
                        Some(Node::Conditional(_)) if part != at + 1 => self.parts(part, depth),
                        _ => self.add(part, depth),
                    }
                }
            }
            Some(_) => children.for_each(|part| self.add(part, depth)),
        }
    }

    /// Shows the iterations that decided the result, or else the first few.
    fn iterations(&mut self, at: usize, each: &Loop, depth: u32) {
        let tracer = self.tracer;
        let decides = |iteration: &usize| {
            let body = tracer.body(each, *iteration).and_then(|body| tracer.value(body));
            match (each.fold, body) {
                _ if tracer.value(at).is_none() => tracer.has_failed(*iteration),
                (Fold::All, _) => body == Some(Value::Bool(false)),
                (Fold::Exists | Fold::ExistsOne, _) => body == Some(Value::Bool(true)),
                (_, None | Some(Value::List([]))) => false,
                _ => true,
            }
        };
        let mut shown = Vec::from_iter(tracer.iterations(at).filter(decides).take(MAX_ITERATIONS));
        if shown.is_empty() {
            shown.extend(tracer.iterations(at).take(MAX_ITERATIONS));
        }
        let is_map = matches!(tracer.value(at + 1), Some(Value::Map(_)));
        self.locals.extend(&each.names);
        for &iteration in &shown {
            let (key, field) = (tracer.key(iteration), tracer.element(iteration, self.places));
            let value = (tracer.value(iteration), field);
            let bound = if each.pairs || is_map { vec![(key, None), value] } else { vec![value] };
            for (name, (value, field)) in each.names.iter().zip(bound) {
                self.steps.push(Step {
                    depth,
                    text: (*name).into(),
                    outcome: value.map(Ok),
                    field,
                });
            }
            tracer.children(iteration).for_each(|part| self.add(part, depth + 1));
        }
        self.locals.truncate(self.locals.len() - each.names.len());
        match tracer.iterations(at).count() - shown.len() {
            0 => {}
            1 => self.remark(depth, "1 other element is left out".into()),
            others => self.remark(depth, format!("{others} other elements are left out")),
        }
    }
}
