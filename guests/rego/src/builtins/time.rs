//! Times, which Rego holds as nanoseconds since 1970.

use jiff::{
    Span, Timestamp, ZonedDateTime,
    civil::{Date, DateTime},
    tz::TimeZone,
};
use plimsoll_gotime::layout;

use super::{Builtin, Context, Outcome};
use crate::Value;

const RFC_3339: &str = "2006-01-02T15:04:05.999999999Z07:00";
/// The layouts that a policy may name.
const LAYOUTS: [(&str, &str); 10] = [
    ("ANSIC", "Mon Jan _2 15:04:05 2006"),
    ("UnixDate", "Mon Jan _2 15:04:05 MST 2006"),
    ("RubyDate", "Mon Jan 02 15:04:05 -0700 2006"),
    ("RFC822", "02 Jan 06 15:04 MST"),
    ("RFC822Z", "02 Jan 06 15:04 -0700"),
    ("RFC850", "Monday, 02-Jan-06 15:04:05 MST"),
    ("RFC1123", "Mon, 02 Jan 2006 15:04:05 MST"),
    ("RFC1123Z", "Mon, 02 Jan 2006 15:04:05 -0700"),
    ("RFC3339", "2006-01-02T15:04:05Z07:00"),
    ("RFC3339Nano", RFC_3339),
];

pub(super) const BUILTINS: &[Builtin] = &[
    ("time.now_ns", 0, |c, _| Some(c.now?.checked_mul(1_000_000_000)?.into())),
    ("time.parse_duration_ns", 1, |_, a| duration(a[0].text()?).map(Value::from)),
    ("time.parse_rfc3339_ns", 1, |_, a| nanoseconds(layout::parse(RFC_3339, a[0].text()?)?.0)),
    ("time.parse_ns", 2, |_, a| nanoseconds(layout::parse(named(a[0].text()?), a[1].text()?)?.0)),
    ("time.date", 1, |c, a| Some(c.array(fields(read(&a[0])?.datetime())[..3].to_vec()))),
    ("time.clock", 1, |c, a| Some(c.array(fields(read(&a[0])?.datetime())[3..].to_vec()))),
    ("time.weekday", 1, |c, a| Some(c.string(layout::format(&read(&a[0])?, "Monday")))),
    ("time.format", 1, |c, a| {
        let given = a[0].as_array().and_then(|parts| parts.get(2));
        let given = given.map_or(Some(""), Value::text)?;
        let format = if given.is_empty() { RFC_3339 } else { named(given) };
        Some(c.string(layout::format(&read(&a[0])?, format)))
    }),
    ("time.add_date", 4, |_, a| {
        let start = read(&a[0])?;
        let [years, months, days] = [1, 2, 3].map(|at| a[at].int());
        // Go lets a day overflow into the next month, where jiff would clamp it.
        let months = Span::new().try_months(years?.checked_mul(12)?.checked_add(months?)?).ok()?;
        let days = Span::new().try_days(days?.checked_add(i64::from(start.day()) - 1)?).ok()?;
        let date =
            start.date().first_of_month().checked_add(months).ok()?.checked_add(days).ok()?;
        let end = start.time_zone().to_timestamp(date.to_datetime(start.time())).ok()?;
        nanoseconds(end)
    }),
    ("time.diff", 2, |c, a| difference(c, &read(&a[0])?, &read(&a[1])?)),
];

/// Go's durations, and also days, weeks and years of 365 days.
fn duration(text: &str) -> Option<i64> {
    let mut in_hours = String::new();
    for part in text.split_inclusive(['d', 'w', 'y']) {
        let hours =
            [('d', 24.0), ('w', 168.0), ('y', 8760.0)].into_iter().find(|it| part.ends_with(it.0));
        let Some((unit, hours)) = hours else {
            in_hours += part;
            continue;
        };
        let number = part.strip_suffix(unit)?;
        let before = number.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        in_hours += &format!("{before}{}h", number[before.len()..].parse::<f64>().ok()? * hours);
    }
    plimsoll_gotime::parse_duration(&in_hours)
}

fn named(layout: &str) -> &str {
    LAYOUTS.iter().find(|(name, _)| *name == layout).map_or(layout, |(_, found)| found)
}

fn nanoseconds<'a>(time: Timestamp) -> Outcome<'a> {
    i64::try_from(time.as_nanosecond()).ok().map(Value::from)
}

/// A number, or an array of that and a time zone. A module's local zone is UTC.
fn read(value: &Value<'_>) -> Option<ZonedDateTime> {
    let parts = value.as_array().unwrap_or(std::slice::from_ref(value));
    let zone = match parts.get(1).map_or(Some(""), Value::text)? {
        "" | "UTC" | "Local" => TimeZone::UTC,
        name => TimeZone::get(name).ok()?,
    };
    let time = Timestamp::from_nanosecond(parts.first()?.int()?.into()).ok()?;
    Some(time.to_zoned_datetime(zone))
}

fn fields(time: DateTime) -> [i64; 6] {
    let rest = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
    let [month, day, hour, minute, second] = rest.map(i64::from);
    [time.year().into(), month, day, hour, minute, second]
}

/// Subtracts field by field. A day is borrowed from the month of the earlier time.
fn difference<'a>(c: &Context<'a>, one: &ZonedDateTime, other: &ZonedDateTime) -> Outcome<'a> {
    let mut times = [one.timestamp(), other.timestamp()];
    times.sort();
    let [early, late] = times.map(|time| one.time_zone().to_datetime(time));
    let days = Date::new(early.year(), early.month(), 1).ok()?.days_in_month();
    let (mut result, early) = (fields(late), fields(early));
    for (at, size) in [(5, 60), (4, 60), (3, 24), (2, days.into()), (1, 12)] {
        result[at] -= early[at];
        if result[at] < 0 {
            result[at] += size;
            result[at - 1] -= 1;
        }
    }
    result[0] -= early[0];
    Some(c.array(result))
}
