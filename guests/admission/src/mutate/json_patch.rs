//! JSON Patch as the API server applies it, which is not quite RFC 6902: `replace` adds a key
//! that is missing, a missing key reads as null, and an index may count from the end.

use serde_json::Value as Json;

pub(super) struct Operation<'a> {
    pub(super) op: &'a str,
    pub(super) path: &'a str,
    pub(super) from: &'a str,
    pub(super) value: Option<Json>,
}

/// Returns whether every `test` passed. If not, or on an error, `document` is partly patched.
///
/// An error quotes no path, since an expression may have built the path from a secret.
pub(super) fn apply(document: &mut Json, operations: Vec<Operation<'_>>) -> Result<bool, String> {
    for (index, Operation { op, path, from, value }) in operations.into_iter().enumerate() {
        let failed = |why: &str| format!("JSON Patch: operation {index} does not apply: {why}");
        let missing = || failed("its path is missing");
        let value = value.unwrap_or_default();
        let done = match op {
            "test" if path.is_empty() => match *document == value {
                true => Some(()),
                false => return Ok(false),
            },
            "replace" if path.is_empty() && value.is_object() => {
                *document = value;
                Some(())
            }
            "test"
                if Slot::find(document, path).and_then(|at| at.get()).ok_or_else(missing)?
                    != value =>
            {
                return Ok(false);
            }
            "test" => Some(()),
            "add" => Slot::find(document, path).and_then(|at| at.add(value)),
            "remove" => Slot::find(document, path).and_then(Slot::remove).map(drop),
            "replace" => Slot::find(document, path).and_then(|at| at.replace(value)),
            "move" | "copy" => {
                let source = Slot::find(document, from);
                let value = source.and_then(|at| if op == "move" { at.remove() } else { at.get() });
                let value = value.ok_or_else(|| failed("its `from` is missing"))?;
                Slot::find(document, path).and_then(|at| at.add(value))
            }
            _ => return Err(failed("`op` must be add, remove, replace, move, copy or test")),
        };
        done.ok_or_else(missing)?;
    }
    Ok(true)
}

/// A key or index in an existing map or list. The entry itself need not exist.
struct Slot<'d> {
    parent: &'d mut Json,
    key: String,
}

impl<'d> Slot<'d> {
    fn find(document: &'d mut Json, path: &str) -> Option<Self> {
        let mut keys = path.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let mut slot = Self { parent: document, key: keys.next()? };
        for key in keys {
            let parent = match slot.parent {
                Json::Array(items) => {
                    let index = index(&slot.key, items.len())?;
                    items.get_mut(index)?
                }
                other => other.get_mut(&slot.key)?,
            };
            slot = Self { parent, key };
        }
        (slot.parent.is_object() || slot.parent.is_array()).then_some(slot)
    }

    fn get(&self) -> Option<Json> {
        match &*self.parent {
            Json::Array(items) => items.get(index(&self.key, items.len())?).cloned(),
            map => Some(map[&self.key].clone()),
        }
    }

    fn add(self, value: Json) -> Option<()> {
        match self.parent {
            Json::Array(items) if self.key == "-" => items.push(value),
            Json::Array(items) => items.insert(index(&self.key, items.len() + 1)?, value),
            map => map[self.key] = value,
        }
        Some(())
    }

    fn replace(self, value: Json) -> Option<()> {
        match self.parent {
            Json::Array(items) => {
                let index = index(&self.key, items.len())?;
                items[index] = value;
            }
            map => map[self.key] = value,
        }
        Some(())
    }

    fn remove(self) -> Option<Json> {
        match self.parent {
            Json::Array(items) => Some(items.remove(index(&self.key, items.len())?)),
            map => map.as_object_mut()?.remove(&self.key),
        }
    }
}

/// Parses an index below `length`. A negative index counts from the end.
fn index(key: &str, length: usize) -> Option<usize> {
    let index: isize = key.parse().ok()?;
    let index = if index < 0 { length.checked_add_signed(index)? } else { index.unsigned_abs() };
    (index < length).then_some(index)
}
