//! Objects as reports and diffs show them.

use serde_json::Value;

use super::{MASK, Redactor, fields::DATA_FIELDS};

/// Stands for a whole value in an object that is shown.
pub const HIDDEN: &str = "(hidden)";

/// What a diff shows for a hidden value, in the old version and in the new one.
#[derive(Clone, Copy, Debug)]
pub struct Marks {
    /// Where the other version has another value.
    pub changed: [&'static str; 2],
    /// Where the other version has none.
    pub alone: [&'static str; 2],
}

impl Marks {
    /// Says of each value that differs which version it is of.
    pub const OLD_AND_NEW: Self = {
        let both = ["(old, hidden)", "(new, hidden)"];
        Self { changed: both, alone: both }
    };
}

impl Redactor {
    /// `object` for a script to read. It learns from the object first.
    ///
    /// Outside a Secret a short word stays, which under a name such as `secret` or `credentials`
    /// is more often a mode or a reference than a password.
    pub fn show(&mut self, object: &Value) -> Value {
        fn restore(shown: &mut Value, original: &Value) {
            let is_word = |it: &str| it.len() < 8 && it.bytes().all(|c| c.is_ascii_lowercase());
            match (shown, original) {
                (shown, Value::String(word)) if is_word(word) => *shown = original.clone(),
                (shown, _) => children(shown, |shown, step| restore(shown, step.of(original))),
            }
        }
        let [mut shown] = self.conceal([object]);
        if !is_secret(object) {
            restore(&mut shown, object);
        }
        shown
    }

    /// Two versions of an object, which still show where they differ. It learns from both first.
    pub fn show_pair(&mut self, versions: [&Value; 2], marks: Marks) -> [Value; 2] {
        let concealed = self.conceal(versions);
        [0, 1].map(|side| {
            let (mut shown, other) = (concealed[side].clone(), 1 - side);
            let sides = [versions[side], versions[other], &concealed[other]];
            mark(&mut shown, sides, [marks.changed[side], marks.alone[side]]);
            shown
        })
    }

    fn conceal<const N: usize>(&mut self, versions: [&Value; N]) -> [Value; N] {
        let kind = if versions.into_iter().any(is_secret) { "Secret" } else { "" };
        let mut all = versions.map(Value::clone);
        all.iter_mut().for_each(|object| _ = self.mask_objects(kind, object));
        for (shown, original) in all.iter_mut().zip(versions) {
            self.mask_known(shown);
            name_hidden(shown, original);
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

fn name_hidden(shown: &mut Value, original: &Value) {
    if *shown == MASK && *original != MASK {
        *shown = HIDDEN.into();
    }
    children(shown, |shown, step| name_hidden(shown, step.of(original)));
}

/// `sides` are this version as it was, and the other one as it was and as it is shown.
fn mark(shown: &mut Value, sides: [&Value; 3], marks @ [changed, alone]: [&str; 2]) {
    let [original, other, other_shown] = sides;
    match shown {
        Value::String(_) if original == other => {}
        Value::String(text) if text == HIDDEN => {
            *text = if other.is_null() { alone } else { changed }.into();
        }
        // All that changed is inside what was masked.
        Value::String(text) if *other_shown == **text && changed != HIDDEN => {
            text.extend([" ", changed]);
        }
        _ => children(shown, |shown, step| mark(shown, sides.map(|it| step.of(it)), marks)),
    }
}
