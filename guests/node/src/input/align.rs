//! Matches the entries of an edited list with those of the original.

use std::collections::BTreeMap;

/// For each of the `new` keys, the index of the `old` key that it is. The indexes ascend.
pub(super) fn align<'k>(
    old: impl IntoIterator<Item = &'k str>,
    new: impl IntoIterator<Item = &'k str>,
) -> Vec<Option<usize>> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (index, key) in old.into_iter().enumerate() {
        places.entry(key).or_default().push(index);
    }
    let mut next = 0;
    let find = |key| {
        let places = places.get(key)?;
        let found = *places.get(places.partition_point(|place| *place < next))?;
        next = found + 1;
        Some(found)
    };
    new.into_iter().map(find).collect()
}

/// What stays the same when a flag's value is edited.
pub(super) fn flag_name(word: &str) -> &str {
    word.split(['=', ' ']).next().unwrap_or_default()
}
