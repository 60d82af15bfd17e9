//! The fields of an object that explain a value, and how several of them become one.

use super::places::Path;
use crate::Value;

/// More fields than this are replaced by their common ancestor.
const MAX_FIELDS: usize = 16;

#[derive(Default)]
pub(super) struct Causes<'a> {
    /// Each path, and whether only its presence was tested. A path may end in a missing key.
    fields: Vec<(Path<'a>, bool)>,
    /// Whether they are inside the element that decided a loop.
    is_element: bool,
}

impl<'a> Causes<'a> {
    /// `kind` and `apiVersion` are read to choose a rule, and are never what is wrong.
    pub(super) fn field(path: Path<'a>) -> Self {
        match path[..] {
            [Value::Str("kind" | "apiVersion")] => Self::default(),
            _ => Self { fields: vec![(path, false)], is_element: false },
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    pub(super) fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_empty() { other() } else { self }
    }

    /// The same fields, of which only the presence matters.
    pub(super) fn presence(mut self) -> Self {
        self.fields.iter_mut().for_each(|(_, is_presence)| *is_presence = true);
        self
    }

    pub(super) fn and(mut self, other: Self) -> Self {
        for field in other.fields {
            if !self.fields.contains(&field) {
                self.fields.push(field);
            }
        }
        if self.fields.len() > MAX_FIELDS {
            self.fields = vec![(self.common(), false)];
        }
        self.is_element |= other.is_element;
        self
    }

    /// [`Self::and`], for operands of `&&` or `||`. Beside a loop's element, other fields only say
    /// whether the rule applies.
    pub(super) fn and_operand(self, other: Self) -> Self {
        match (self.is_element, other.is_element) {
            (true, false) => self,
            (false, true) => other,
            _ => self.and(other),
        }
    }

    /// Without the fields inside those of `other`.
    pub(super) fn outside(mut self, other: &Self) -> Self {
        self.fields.retain(|(path, _)| !other.fields.iter().any(|it| path.starts_with(&it.0)));
        Self { is_element: false, ..self }
    }

    /// The causes of the iteration that decided a loop, whose element is at `element`.
    pub(super) fn within(self, element: Path<'a>) -> Self {
        let inside = self.fields.iter().filter(|(path, _)| path.starts_with(&element)).count();
        match inside {
            0 if !self.is_empty() => self,
            1.. if inside == self.fields.len() => Self { is_element: true, ..self },
            _ => Self { fields: vec![(element, false)], is_element: true },
        }
    }

    /// The nearest common ancestor. A test for presence that only guards a deeper read is ignored.
    pub(super) fn common(&self) -> Path<'a> {
        let is_guard = |(path, is_presence): &&(Path<'a>, bool)| {
            let is_deeper = |other: &Path<'a>| other.len() > path.len() && other.starts_with(path);
            *is_presence && self.fields.iter().any(|(other, _)| is_deeper(other))
        };
        let paths = self.fields.iter().filter(|it| !is_guard(it)).map(|(path, _)| &path[..]);
        let common = paths.reduce(|a, b| &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()]);
        common.unwrap_or_default().to_vec()
    }
}
