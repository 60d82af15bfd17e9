//! Durations as flags take them.

use std::time::Duration;

/// Parses a duration such as `90s`, `1h30m` or `365d`, within bounds.
pub(crate) fn duration(
    least: &'static str,
    most: &'static str,
) -> impl Fn(&str) -> Result<Duration, String> + Clone {
    let parse = |text: &str| {
        let span: jiff::Span = text.parse().ok()?;
        Duration::try_from(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    };
    move |text| {
        parse(text)
            .filter(|found| (parse(least)..=parse(most)).contains(&Some(*found)))
            .ok_or_else(|| format!("expected a duration from `{least}` to `{most}`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_a_unit_and_stays_within_its_bounds() {
        let seconds = |text| duration("10s", "2d")(text).map(|found| found.as_secs());
        assert_eq!(["10s", "1h30m", "2d"].map(seconds), [Ok(10), Ok(5400), Ok(172_800)]);
        for wrong in ["9s", "2d1s", "60", "-1h", ""] {
            assert_eq!(seconds(wrong), Err("expected a duration from `10s` to `2d`".into()));
        }
    }
}
