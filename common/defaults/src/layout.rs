//! The built-in types, read straight from the text of their table.
//!
//! [`crate::Builtin`] parses the whole table once and keeps it. A guest's memory is copied for each
//! loaded module, so a guest that only looks at a few types while it loads uses this instead.

use crate::{
    shape::Shape,
    types::{self, TYPES, Type},
};

/// The fields of a built-in Kubernetes type, in a stable version.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    name: &'static str,
    fields: &'static str,
}

impl Layout {
    /// The type of `kind` in `api_version`, if Kubernetes has one.
    pub fn find(api_version: &str, kind: &str) -> Option<Self> {
        offset_of(&types::name_of(api_version, kind)?).map(Self::at)
    }

    /// The kinds of object in an API group, in all versions.
    pub fn kinds(group: &str) -> impl Iterator<Item = Self> {
        let prefix = types::package(group).map(|package| format!("{package}/"));
        let rest = prefix.as_ref().map_or("", |prefix| &TYPES[first_from(prefix)..]);
        let rows = rest.lines().map(Self::of_row);
        rows.take_while(move |it| prefix.as_ref().is_some_and(|prefix| it.name.starts_with(prefix)))
            .filter(|it| it.fields.starts_with("kind?:string apiVersion?:string metadata"))
    }

    /// Its Go package and name, such as `core/v1.PodSpec`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its name alone, such as `PodSpec`.
    pub fn kind(self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The version of its package, such as `v1`.
    pub fn version(self) -> &'static str {
        self.name.split(['/', '.']).nth(1).unwrap_or_default()
    }

    /// Whether `resource` is the lowercase plural of this kind.
    pub fn is_served_as(self, resource: &str) -> bool {
        let kind = self.kind();
        let (stem, ending) = match kind.strip_suffix('y') {
            Some(stem) => (stem, "ies"),
            None if kind == "Endpoints" => (kind, ""),
            None => (kind, if kind.ends_with('s') { "es" } else { "s" }),
        };
        resource.strip_suffix(ending).is_some_and(|it| it.eq_ignore_ascii_case(stem))
    }

    /// The type of the field `name`.
    pub fn field(self, name: &str) -> Option<Shape<Self>> {
        let (_, of) = self.entries().find(|entry| entry.0 == name)?;
        Some(Shape::of(&Type::parse(of, &offset_of)?, Self::at))
    }

    /// The names of its fields.
    pub fn field_names(self) -> impl Iterator<Item = &'static str> {
        self.entries().map(|entry| entry.0)
    }

    fn entries(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let entries = self.fields.split(' ').filter_map(|field| field.split_once(':'));
        entries.map(|(name, of)| (name.trim_end_matches(['?', '!']), of))
    }

    fn at(offset: usize) -> Self {
        Self::of_row(TYPES[offset..].lines().next().unwrap_or_default())
    }

    fn of_row(row: &'static str) -> Self {
        let (name, fields) = row.split_once(' ').unwrap_or((row, ""));
        Self { name, fields }
    }
}

/// The offset of the row of the struct `name`.
fn offset_of(name: &str) -> Option<usize> {
    Some(first_from(name)).filter(|offset| Layout::at(*offset).name == name)
}

/// The offset of the first row that does not sort before `text`. The comments sort first.
fn first_from(text: &str) -> usize {
    let (mut low, mut high) = (0, TYPES.len());
    while low < high {
        let middle = TYPES[..low.midpoint(high)].rfind('\n').map_or(0, |end| end + 1);
        if TYPES[middle..] < *text {
            low = TYPES[middle..].find('\n').map_or(high, |end| middle + end + 1);
        } else {
            high = middle;
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_type_and_field_of_the_parsed_table() {
        for row in TYPES.lines().filter(|row| !row.starts_with('#')) {
            let name = Layout::of_row(row).name;
            let (layout, parsed) =
                (Layout::at(offset_of(name).unwrap()), types::find(name).unwrap());
            assert!(layout.field_names().eq(parsed.fields.iter().map(|it| it.name)), "{name}");
            assert!(layout.field_names().all(|field| layout.field(field).is_some()), "{name}");
        }
        assert!(Layout::find("v1", "Po").is_none() && Layout::find("z.k8s.io/v1", "Z").is_none());
    }
}
