//! The kinds that are built into Kubernetes, and their resources.

/// A kind that Kubernetes can serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuiltinKind {
    /// Empty for the core group.
    pub group: &'static str,
    /// Such as `ConfigMap`.
    pub kind: &'static str,
    /// Such as `configmaps`.
    pub resource: &'static str,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
}

/// Every built-in kind. It reads the table again each time.
pub fn builtin_kinds() -> impl Iterator<Item = BuiltinKind> {
    let rows = include_str!("kinds.txt").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| {
        let mut cells = row.split(' ');
        let (group, kind) = (cells.next()?.trim_start_matches('-'), cells.next()?);
        let (resource, namespaced) = (cells.next()?, cells.next()? == "namespaced");
        Some(BuiltinKind { group, kind, resource, namespaced })
    })
}
