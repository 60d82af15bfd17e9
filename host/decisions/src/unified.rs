//! Unified diffs that stay fast on large changes.

use std::{
    collections::HashSet,
    convert::Infallible,
    fmt::Write,
    time::{Duration, Instant},
};

use similar::{
    Algorithm, DiffOp,
    algorithms::{Capture, DiffHook, Replace},
    udiff::UnifiedHunkHeader,
};

const CONTEXT_LINES: usize = 3;
/// Only thousands of reordered lines take this long. The diff is then correct, but not minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// The hunks that lead from `before` to `after`, without the names of files.
pub fn unified_diff(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let Ok(operations) = operations(&old, &new);
    let mut text = String::new();
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let _ = writeln!(text, "{}", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old[..], &new[..])) {
            let _ = writeln!(text, "{}{}", change.tag(), change.value());
        }
    }
    text
}

fn operations(old: &[&str], new: &[&str]) -> Result<Vec<DiffOp>, Infallible> {
    // Lines that only one side has cannot match and slow the search, so leave them out.
    let ((old_places, old_shared), (new_places, new_shared)) = (shared(old, new), shared(new, old));
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let found = similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        &old_shared,
        &new_shared,
        deadline,
    );
    let matches = (found.iter().filter(|operation| matches!(operation, DiffOp::Equal { .. })))
        .flat_map(|operation| operation.old_range().zip(operation.new_range()))
        .map(|(in_old, in_new)| (old_places[in_old], new_places[in_new]));

    let mut hook = Replace::new(Capture::new());
    let (mut old_done, mut new_done) = (0, 0);
    for (in_old, in_new) in matches.chain([(old.len(), new.len())]) {
        if in_old > old_done {
            hook.delete(old_done, in_old - old_done, new_done)?;
        }
        if in_new > new_done {
            hook.insert(in_old, new_done, in_new - new_done)?;
        }
        if in_old < old.len() {
            hook.equal(in_old, in_new, 1)?;
        }
        (old_done, new_done) = (in_old + 1, in_new + 1);
    }
    hook.finish()?;
    Ok(hook.into_inner().into_ops())
}

/// The indexes and the texts of the `lines` that `other` has too.
fn shared<'t>(lines: &[&'t str], other: &[&'t str]) -> (Vec<usize>, Vec<&'t str>) {
    let other: HashSet<_> = other.iter().collect();
    lines.iter().copied().enumerate().filter(|(_, line)| other.contains(line)).unzip()
}
