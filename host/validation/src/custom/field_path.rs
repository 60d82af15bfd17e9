//! Paths such as `.spec.ports['a.b']`, by which a CRD names a field of its schema.

use super::schema::Schema;

/// Where a path leads.
pub(crate) struct Target<'a> {
    pub(crate) keys: Vec<String>,
    /// The path as the server writes it in an error.
    pub(crate) shown: String,
    pub(crate) schema: Schema<'a>,
}

/// Follows `path` from `schema`, if it is well formed and the schema has each field.
pub(crate) fn resolve<'a>(mut path: &str, schema: Schema<'a>) -> Option<Target<'a>> {
    let mut target = Target { keys: Vec::new(), shown: String::new(), schema };
    while !path.is_empty() {
        let key;
        (key, path) = match path.strip_prefix("['") {
            Some(rest) => quoted(rest)?,
            None => {
                let rest = path.strip_prefix('.').filter(|rest| !rest.is_empty())?;
                let (name, rest) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
                (name.to_owned(), rest)
            }
        };
        let parent = target.schema;
        if parent["properties"].is_object() {
            target.schema = parent.property(&key)?;
            target.shown += &if target.keys.is_empty() { key.clone() } else { format!(".{key}") };
        } else {
            target.schema = Schema(parent.0.get("additionalProperties")?);
            target.shown += &format!("[{key}]");
        }
        target.keys.push(key);
    }
    Some(target)
}

/// The key before `']`, and the text after that.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut key, mut rest) = (String::new(), text.chars());
    loop {
        key.push(match rest.next()? {
            '\'' => return Some((key, rest.as_str().strip_prefix(']')?)),
            '\\' => "\x07\x08\x0c\n\r\t\x0b'\\".chars().nth("abfnrtv'\\".find(rest.next()?)?)?,
            plain => plain,
        });
    }
}
