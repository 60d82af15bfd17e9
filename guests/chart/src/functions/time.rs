//! Sprig's functions for times and durations. The local time zone is UTC.

use bstr::ByteSlice;
use jiff::{
    Span, Timestamp, ZonedDateTime,
    tz::{Offset, TimeZone},
};
use plimsoll_gotemplate::{
    Args,
    Param::{self, Any, Int, Text},
    Stringer, Type, Value,
};
use plimsoll_gotime::layout;

use super::{Function, Result, contextual, pure};
use crate::context::Context;

const SECOND: i64 = 1_000_000_000;
const HOUR: i64 = 3600 * SECOND;
/// Go's zero time, the start of the year 1.
const ZERO_SECONDS: i64 = -62_135_596_800;
const DAY_LAYOUT: &[u8] = b"2006-01-02";
const OUT_OF_RANGE: &str = "the time is out of range";

const METHODS: &[&str] = &[
    "Format",
    "String",
    "UTC",
    "Local",
    "Unix",
    "UnixMilli",
    "UnixNano",
    "Year",
    "Month",
    "Day",
    "Hour",
    "Minute",
    "Second",
    "Weekday",
    "YearDay",
    "Add",
    "AddDate",
    "Sub",
    "Before",
    "After",
    "Equal",
    "IsZero",
];
static TIME: Type = Type::new("time.Time", "struct").with(METHODS, Stringer::Value(describe));
static DURATION: Type = Type::new("time.Duration", "int64")
    .with(&["Hours", "Minutes", "Seconds"], Stringer::Value(|it| show_duration(it.integer())));
static MONTH: Type =
    Type::new("time.Month", "int").with(&[], Stringer::Value(|it| name_of(it.integer(), 1, "%B")));
/// The first day of January 2006 was a Sunday.
static WEEKDAY: Type = Type::new("time.Weekday", "int")
    .with(&[], Stringer::Value(|it| name_of(1, it.integer() + 1, "%A")));
const A_TIME: Param = Param::Struct(&TIME);

pub(super) static ALL: &[Function] = &[
    contextual("now", &[], |_, context, _| Ok(time(now(context), Offset::UTC))),
    contextual("date", &[Text, Any], |args, context, _| date(args.text(0), &args[1], b"", context)),
    contextual("dateInZone date_in_zone", &[Text, Any, Text], |args, context, _| {
        date(args.text(0), &args[1], args.text(2), context)
    }),
    contextual("htmlDate", &[Any], |args, context, _| date(DAY_LAYOUT, &args[0], b"", context)),
    contextual("htmlDateInZone", &[Any, Text], |args, context, _| {
        date(DAY_LAYOUT, &args[0], args.text(1), context)
    }),
    contextual("ago", &[Any], |args, context, _| {
        let seconds =
            now(context).duration_since(instant(&args[0], context)?).as_secs_f64().round();
        Ok(show_duration((seconds as i64).saturating_mul(SECOND)).into())
    }),
    pure("dateModify date_modify", &[Text, A_TIME], |args| {
        add(&args[1], parse_duration(args.text(0)).unwrap_or(0))
    }),
    pure("mustDateModify must_date_modify", &[Text, A_TIME], |args| {
        add(&args[1], parse_duration(args.text(0)).ok_or("the duration is invalid")?)
    }),
    pure("toDate", &[Text, Text], |args| {
        to_date(args).or_else(|_| Ok(time(seconds(ZERO_SECONDS)?, Offset::UTC)))
    }),
    pure("mustToDate", &[Text, Text], to_date),
    pure("unixEpoch", &[A_TIME], |args| Ok(field(&args[0], "seconds").to_string().into())),
    pure("duration", &[Any], |args| {
        let seconds = int64(&args[0]).or_else(|| args.text(0).to_str().ok()?.parse().ok());
        Ok(show_duration(seconds.unwrap_or(0).wrapping_mul(SECOND)).into())
    }),
    contextual("durationRound", &[Any], |args, context, _| {
        let length = match &args[0] {
            Value::Struct(_) => now(context).duration_since(read(&args[0]).timestamp()).as_nanos(),
            other => int64(other).or_else(|| parse_duration(other.text())).unwrap_or(0).into(),
        };
        let length = length.abs().min(i64::MAX.into()) as i64;
        let units = [
            (8760 * HOUR, "y"),
            (720 * HOUR, "mo"),
            (24 * HOUR, "d"),
            (HOUR, "h"),
            (60 * SECOND, "m"),
            (SECOND, "s"),
        ];
        let unit = units.iter().find(|(size, _)| length > *size);
        Ok(unit.map_or("0s".into(), |(size, name)| format!("{}{name}", length / size).into()))
    }),
    pure("time.Time.Format", &[Text], |args| {
        Ok(layout::format(&read(&args[0]), &args.text(1).to_str_lossy()).into())
    }),
    pure("time.Time.String", &[], |args| Ok(describe(&args[0]).into())),
    pure("time.Time.UTC time.Time.Local", &[], |args| {
        Ok(time(read(&args[0]).timestamp(), Offset::UTC))
    }),
    pure("time.Time.Unix", &[], |args| Ok(Value::int64(field(&args[0], "seconds")))),
    pure("time.Time.UnixMilli", &[], |args| {
        Ok(Value::int64(read(&args[0]).timestamp().as_millisecond()))
    }),
    pure("time.Time.UnixNano", &[], |args| {
        Ok(Value::int64(read(&args[0]).timestamp().as_nanosecond() as i64))
    }),
    pure("time.Time.Year", &[], |args| Ok(Value::int(read(&args[0]).year().into()))),
    pure("time.Time.Month", &[], |args| Ok(Value::Int(read(&args[0]).month().into(), &MONTH))),
    pure("time.Time.Day", &[], |args| Ok(Value::int(read(&args[0]).day().into()))),
    pure("time.Time.Hour", &[], |args| Ok(Value::int(read(&args[0]).hour().into()))),
    pure("time.Time.Minute", &[], |args| Ok(Value::int(read(&args[0]).minute().into()))),
    pure("time.Time.Second", &[], |args| Ok(Value::int(read(&args[0]).second().into()))),
    pure("time.Time.YearDay", &[], |args| Ok(Value::int(read(&args[0]).day_of_year().into()))),
    pure("time.Time.Weekday", &[], |args| {
        Ok(Value::Int(read(&args[0]).weekday().to_sunday_zero_offset().into(), &WEEKDAY))
    }),
    pure("time.Time.Add", &[Int], |args| add(&args[0], args.int(1))),
    pure("time.Time.AddDate", &[Int, Int, Int], |args| Ok(add_date(args).ok_or(OUT_OF_RANGE)?)),
    pure("time.Time.Sub", &[A_TIME], |args| {
        Ok(Value::Int(difference(args).clamp(i64::MIN.into(), i64::MAX.into()) as i64, &DURATION))
    }),
    pure("time.Time.Before", &[A_TIME], |args| Ok((difference(args) < 0).into())),
    pure("time.Time.After", &[A_TIME], |args| Ok((difference(args) > 0).into())),
    pure("time.Time.Equal", &[A_TIME], |args| Ok((difference(args) == 0).into())),
    pure("time.Time.IsZero", &[], |args| Ok((field(&args[0], "seconds") == ZERO_SECONDS).into())),
    pure("time.Duration.Hours", &[], |args| Ok((args.int(0) as f64 / HOUR as f64).into())),
    pure("time.Duration.Minutes", &[], |args| Ok((args.int(0) as f64 / 6e10).into())),
    pure("time.Duration.Seconds", &[], |args| Ok((args.int(0) as f64 / 1e9).into())),
];

fn time(instant: Timestamp, offset: Offset) -> Value {
    let json = layout::format(
        &instant.to_zoned_datetime(TimeZone::fixed(offset)),
        "2006-01-02T15:04:05.999999999Z07:00",
    );
    let [seconds, nanoseconds] = [i128::div_euclid, i128::rem_euclid]
        .map(|part| Value::int(part(instant.as_nanosecond(), SECOND.into()) as i64));
    let offset = Value::int(offset.seconds().into());
    let fields = [
        ("seconds", seconds),
        ("nanoseconds", nanoseconds),
        ("offset", offset),
        ("json", json.into()),
    ];
    Value::of_fields(&TIME, fields)
}

fn field(time: &Value, name: &str) -> i64 {
    time.field(name).map_or(0, Value::integer)
}

fn read(time: &Value) -> ZonedDateTime {
    let instant = Timestamp::new(field(time, "seconds"), field(time, "nanoseconds") as i32);
    let offset = Offset::from_seconds(field(time, "offset") as i32).unwrap_or(Offset::UTC);
    instant.unwrap_or_default().to_zoned_datetime(TimeZone::fixed(offset))
}

fn describe(time: &Value) -> String {
    layout::format(&read(time), "2006-01-02 15:04:05.999999999 -0700 MST")
}

fn name_of(month: i64, day: i64, format: &str) -> String {
    let date = jiff::civil::Date::new(2006, month as i8, day as i8);
    date.map(|date| date.strftime(format).to_string()).unwrap_or_default()
}

fn seconds(count: i64) -> Result<Timestamp> {
    Timestamp::from_second(count).map_err(|_| OUT_OF_RANGE.into())
}

fn now(context: &Context<'_>) -> Timestamp {
    seconds(context.release.unix_seconds).unwrap_or_default()
}

fn int64(value: &Value) -> Option<i64> {
    (value.ty().name == "int64").then(|| value.integer())
}

/// A time, or an integer's seconds since 1970. Sprig takes anything else for the present.
fn instant(value: &Value, context: &Context<'_>) -> Result<Timestamp> {
    match value.ty().name {
        "time.Time" => Ok(read(value).timestamp()),
        "int" | "int64" => seconds(value.integer()),
        _ => Ok(now(context)),
    }
}

fn date(format: &[u8], value: &Value, zone: &[u8], context: &Context<'_>) -> Result {
    let zone = zone.to_str().ok().filter(|name| !matches!(*name, "" | "UTC" | "Local"));
    let zone = zone.and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC);
    Ok(layout::format(&instant(value, context)?.to_zoned_datetime(zone), &format.to_str_lossy())
        .into())
}

fn to_date(args: Args<'_>) -> Result {
    let found = layout::parse(&args.text(0).to_str_lossy(), &args.text(1).to_str_lossy());
    let (instant, offset) = found.ok_or("the text does not fit the layout")?;
    Ok(time(instant, offset))
}

fn add(start: &Value, nanoseconds: i64) -> Result {
    let start = read(start);
    let end =
        Timestamp::from_nanosecond(start.timestamp().as_nanosecond() + i128::from(nanoseconds));
    Ok(time(end.map_err(|_| OUT_OF_RANGE)?, start.offset()))
}

/// As in Go, a day that the month lacks is one of the next month.
fn add_date(args: Args<'_>) -> Option<Value> {
    let start = read(&args[0]);
    let months =
        Span::new().try_months(args.int(1).checked_mul(12)?.checked_add(args.int(2))?).ok()?;
    let days = Span::new().try_days(args.int(3).checked_add((start.day() - 1).into())?).ok()?;
    let end = start.first_of_month().ok()?.checked_add(months).ok()?.checked_add(days).ok()?;
    Some(time(end.timestamp(), start.offset()))
}

fn difference(args: Args<'_>) -> i128 {
    read(&args[0]).timestamp().as_nanosecond() - read(&args[1]).timestamp().as_nanosecond()
}

fn parse_duration(text: &[u8]) -> Option<i64> {
    plimsoll_gotime::parse_duration(text.to_str().ok()?)
}

/// Go's `Duration.String`.
fn show_duration(nanoseconds: i64) -> String {
    let (sign, length) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let (hours, minutes) = (length / HOUR as u64, length / (60 * SECOND as u64) % 60);
    let rest = (length % (60 * SECOND as u64)) as f64;
    match length {
        1..1_000 => format!("{sign}{rest}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", rest / 1e3),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", rest / 1e6),
        _ if hours > 0 => format!("{sign}{hours}h{minutes}m{}s", rest / 1e9),
        _ if minutes > 0 => format!("{sign}{minutes}m{}s", rest / 1e9),
        _ => format!("{sign}{}s", rest / 1e9),
    }
}
