//! Hides the secrets in objects that reports and diffs show.

use serde_json::Value;

use super::{MASK, Redactor, fields::DATA_FIELDS};

/// Replaces a whole secret value in an object that is shown.
pub const HIDDEN: &str = "(hidden)";

/// The text that a diff shows for a hidden value: first in the old version, then in the new.
#[derive(Clone, Copy, Debug)]
pub struct DiffMarkers {
    /// Used where the other version has a different value.
    pub changed: [&'static str; 2],
    /// Used where the other version has no value.
    pub alone: [&'static str; 2],
}

impl DiffMarkers {
    /// Labels a hidden value only in the new version, and only if it has changed.
    pub const CHANGED: Self = Self { changed: [HIDDEN, "(hidden, changed)"], alone: [HIDDEN; 2] };

    /// Labels each hidden value that differs as old or new.
    pub const OLD_AND_NEW: Self = {
        let both = ["(old, hidden)", "(new, hidden)"];
        Self { changed: both, alone: both }
    };
}

impl Redactor {
    /// A copy of `object` with its secrets hidden, which the redactor also learns.
    ///
    /// Outside a Secret, a short lowercase word is kept: under a name such as `secret` or
    /// `credentials` it is more often a mode or a reference than a password.
    pub fn show(&mut self, object: &Value) -> Value {
        fn restore(shown: &mut Value, original: &Value) {
            let is_word = |it: &str| it.len() < 8 && it.bytes().all(|c| c.is_ascii_lowercase());
            match (shown, original) {
                (shown, Value::String(word)) if is_word(word) => *shown = original.clone(),
                (shown, _) => children(shown, |shown, step| restore(shown, step.of(original))),
            }
        }
        let [mut shown] = self.hide_secrets([object]);
        if !is_secret(object) {
            restore(&mut shown, object);
        }
        shown
    }

    /// Copies of two versions of an object, with secrets hidden but differences still visible.
    pub fn show_pair(&mut self, versions: [&Value; 2], marks: DiffMarkers) -> [Value; 2] {
        let hidden = self.hide_secrets(versions);
        [0, 1].map(|side| {
            let (mut shown, other) = (hidden[side].clone(), 1 - side);
            let sides = [versions[side], versions[other], &hidden[other]];
            mark(&mut shown, sides, [marks.changed[side], marks.alone[side]]);
            shown
        })
    }

    fn hide_secrets<const N: usize>(&mut self, versions: [&Value; N]) -> [Value; N] {
        let kind = if versions.into_iter().any(is_secret) { "Secret" } else { "" };
        let mut all = versions.map(Value::clone);
        all.iter_mut().for_each(|object| _ = self.mask_objects(kind, object));
        for (shown, original) in all.iter_mut().zip(versions) {
            self.mask_known(shown);
            relabel_masks(shown, original);
            for field in DATA_FIELDS.into_iter().filter(|_| !kind.is_empty()) {
                let data = shown.get_mut(field).into_iter();
                data.for_each(|data| children(data, |value, _| *value = HIDDEN.into()));
            }
        }
        all
    }
}

/// The object of an AdmissionReview need not have its `apiVersion`.
fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret" && object["apiVersion"].as_str().is_none_or(|it| !it.contains('/'))
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Field(&'a str),
    Item(usize),
}

impl Step<'_> {
    fn of(self, value: &Value) -> &Value {
        match self {
            Self::Field(key) => &value[key],
            Self::Item(index) => &value[index],
        }
    }
}

fn children(value: &mut Value, mut visit: impl FnMut(&mut Value, Step<'_>)) {
    match value {
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, it)| visit(it, Step::Field(key)))
        }
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, it)| visit(it, Step::Item(index)));
        }
        _ => {}
    }
}

fn relabel_masks(shown: &mut Value, original: &Value) {
    if *shown == MASK && *original != MASK {
        *shown = HIDDEN.into();
    }
    children(shown, |shown, step| relabel_masks(shown, step.of(original)));
}

/// `sides` are this version's original, the other's original, and the other as it is shown.
fn mark(shown: &mut Value, sides: [&Value; 3], marks @ [changed, alone]: [&str; 2]) {
    let [original, other, other_shown] = sides;
    match shown {
        Value::String(_) if original == other => {}
        Value::String(text) if text == HIDDEN => {
            *text = if other.is_null() { alone } else { changed }.into();
        }
        // The only change is inside the masked part.
        Value::String(text) if *other_shown == **text && changed != HIDDEN => {
            text.extend([" ", changed]);
        }
        _ => children(shown, |shown, step| mark(shown, sides.map(|it| step.of(it)), marks)),
    }
}
