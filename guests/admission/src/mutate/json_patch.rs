//! JSON Patch as the API server applies it, which is not quite RFC 6902: `replace` adds a key
//! that is missing, a missing key reads as null, an index may count from the end, and `test`
//! has rules of its own for null.

use serde_json::Value as Json;

/// Why a patch does not apply.
pub(super) enum Error {
    /// The failure policy applies.
    Refused(String),
    /// The API server's handler panics, so the request fails whatever the failure policy is.
    Aborted(String),
}

pub(super) struct Operation<'a> {
    pub(super) op: &'a str,
    pub(super) path: &'a str,
    pub(super) from: &'a str,
    pub(super) value: Option<Json>,
}

/// Returns whether every `test` passed. If not, or on an error, `document` is partly patched.
///
/// An error quotes no path, since an expression may have built the path from a secret.
pub(super) fn apply(document: &mut Json, operations: Vec<Operation<'_>>) -> Result<bool, Error> {
    // The paths at which this patch has put a null of its own.
    let mut nulls = Vec::new();
    for (index, Operation { op, path, from, value }) in operations.into_iter().enumerate() {
        let failed = |why: &str| {
            Error::Refused(format!("JSON Patch: operation {index} does not apply: {why}"))
        };
        let missing = || failed("its path is missing");
        if op == "test" {
            let found = match path {
                "" => document.clone(),
                _ => Slot::find(document, path).and_then(|at| at.get()).ok_or_else(missing)?,
            };
            let aborted = || {
                Error::Aborted(format!(
                    "JSON Patch: the API server fails the request at operation {index}, a `test` that has no `value` or compares a null in a list"
                ))
            };
            match holds(&found, value.as_ref(), nulls.contains(&path)).ok_or_else(aborted)? {
                true => continue,
                false => return Ok(false),
            }
        }
        nulls.retain(|known| *known != path);
        nulls.extend((value == Some(Json::Null)).then_some(path));
        let value = value.unwrap_or_default();
        let done = match op {
            "replace" if path.is_empty() && value.is_object() => {
                *document = value;
                Some(())
            }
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

/// Whether a `test` holds, or `None` where the API server panics.
///
/// Null equals an empty map or list, and a null that the patch has written. It does not equal the
/// object's own null, or a missing key.
fn holds(found: &Json, wanted: Option<&Json>, is_written_null: bool) -> Option<bool> {
    match (found, wanted) {
        (Json::Null, None) if !is_written_null => None,
        (_, None) => Some(false),
        (Json::Null, Some(wanted)) => Some(is_written_null && wanted.is_null()),
        (Json::Object(fields), Some(Json::Null)) => Some(fields.is_empty()),
        (Json::Array(items), Some(Json::Null)) => Some(items.is_empty()),
        (_, Some(wanted)) => equal(found, wanted),
    }
}

/// `None` if the comparison reaches a null in a list.
fn equal(found: &Json, wanted: &Json) -> Option<bool> {
    match (found, wanted) {
        (Json::Array(found), Json::Array(wanted)) if found.len() == wanted.len() => {
            let pair =
                |(a, b): (&Json, &Json)| equal(a, b).filter(|_| !a.is_null() && !b.is_null());
            found.iter().zip(wanted).map(pair).find(|it| *it != Some(true)).unwrap_or(Some(true))
        }
        (Json::Object(found), Json::Object(wanted)) if found.len() == wanted.len() => {
            let pair = |(key, a)| wanted.get::<String>(key).map_or(Some(false), |b| equal(a, b));
            // The API server takes the keys in any order, so a difference may come first.
            let results = Vec::from_iter(found.iter().map(pair));
            if results.contains(&Some(false)) {
                Some(false)
            } else {
                results.into_iter().min().unwrap_or(Some(true))
            }
        }
        _ => Some(found == wanted),
    }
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
