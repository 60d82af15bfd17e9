//! Timestamps and durations.

use jiff::{
    SignedDuration,
    civil::{self, DateTime},
    tz::TimeZoneDatabase,
};

use crate::{Error, Outcome, Value::*, operators::OVERFLOW};

/// 0001-01-01T00:00:00Z.
pub(super) const FIRST_SECOND: i64 = -62_135_596_800;
/// 9999-12-31T23:59:59Z.
const LAST_SECOND: i64 = 253_402_300_799;
const SECOND: i64 = 1_000_000_000;
const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

overloads! { arena;
    function "duration"(value @ Duration(_)) => Ok(value);
    function "duration"(Str(text)) =>
        parse_duration(text).map(Duration).ok_or(Error("type conversion error from 'string' to 'google.protobuf.Duration'"));
    function "timestamp"(value @ Timestamp(..)) => Ok(value);
    function "timestamp"(Int(seconds)) => timestamp(nanos(seconds, 0), 0);
    function "timestamp"(Str(text)) => match parse_timestamp(text) {
        Some((nanos, zone)) => timestamp(nanos, zone),
        None => Err(Error("type conversion error from 'string' to 'google.protobuf.Timestamp'")),
    };

    function "google.protobuf.Duration{}"(Map(fields)) => message_nanos(fields)?.try_into().map(Duration).or(Err(OVERFLOW));
    function "google.protobuf.Timestamp{}"(Map(fields)) => timestamp(message_nanos(fields)?, 0);

    method "getHours"(Duration(span)) => Ok(Int(span / (3600 * SECOND)));
    method "getMinutes"(Duration(span)) => Ok(Int(span / (60 * SECOND)));
    method "getSeconds"(Duration(span)) => Ok(Int(span / SECOND));
    method "getMilliseconds"(Duration(span)) => Ok(Int(span / 1_000_000));

    method "getFullYear"(Timestamp(at, ..)) => Ok(Int(utc(at).year().into()));
    method "getMonth"(Timestamp(at, ..)) => Ok(Int(i64::from(utc(at).month()) - 1));
    method "getDayOfYear"(Timestamp(at, ..)) => Ok(Int(i64::from(utc(at).day_of_year()) - 1));
    method "getDayOfMonth"(Timestamp(at, ..)) => Ok(Int(i64::from(utc(at).day()) - 1));
    method "getDate"(Timestamp(at, ..)) => Ok(Int(utc(at).day().into()));
    method "getDayOfWeek"(Timestamp(at, ..)) => Ok(Int(utc(at).weekday().to_sunday_zero_offset().into()));
    method "getHours"(Timestamp(at, ..)) => Ok(Int(utc(at).hour().into()));
    method "getMinutes"(Timestamp(at, ..)) => Ok(Int(utc(at).minute().into()));
    method "getSeconds"(Timestamp(at, ..)) => Ok(Int(utc(at).second().into()));
    method "getMilliseconds"(Timestamp(_, nanos, _)) => Ok(Int((nanos / 1_000_000).into()));

    method "getFullYear"(Timestamp(at, ..), Str(zone)) => Ok(Int(local(at, zone)?.year().into()));
    method "getMonth"(Timestamp(at, ..), Str(zone)) => Ok(Int(i64::from(local(at, zone)?.month()) - 1));
    method "getDayOfYear"(Timestamp(at, ..), Str(zone)) => Ok(Int(i64::from(local(at, zone)?.day_of_year()) - 1));
    method "getDayOfMonth"(Timestamp(at, ..), Str(zone)) => Ok(Int(i64::from(local(at, zone)?.day()) - 1));
    method "getDate"(Timestamp(at, ..), Str(zone)) => Ok(Int(local(at, zone)?.day().into()));
    method "getDayOfWeek"(Timestamp(at, ..), Str(zone)) => Ok(Int(local(at, zone)?.weekday().to_sunday_zero_offset().into()));
    method "getHours"(Timestamp(at, ..), Str(zone)) => Ok(Int(local(at, zone)?.hour().into()));
    method "getMinutes"(Timestamp(at, ..), Str(zone)) => Ok(Int(local(at, zone)?.minute().into()));
    method "getSeconds"(Timestamp(at, ..), Str(zone)) => Ok(Int(local(at, zone)?.second().into()));
    method "getMilliseconds"(Timestamp(at, nanos, _), Str(zone)) => local(at, zone).map(|_| Int((nanos / 1_000_000).into()));
}

/// Nanoseconds since 1970.
pub(crate) fn nanos(seconds: i64, nanos: u32) -> i128 {
    i128::from(seconds) * i128::from(SECOND) + i128::from(nanos)
}

pub(crate) fn timestamp<'a>(nanos: i128, zone: i16) -> Outcome<'a> {
    match i64::try_from(nanos.div_euclid(SECOND.into())) {
        Ok(seconds @ FIRST_SECOND..=LAST_SECOND) => {
            Ok(Timestamp(seconds, nanos.rem_euclid(SECOND.into()) as u32, zone))
        }
        _ => Err(Error("timestamp overflow")),
    }
}

/// The nanoseconds in a protobuf literal such as `google.protobuf.Duration{seconds: 1}`.
fn message_nanos(fields: crate::Map<'_>) -> Result<i128, Error<'static>> {
    match ["seconds", "nanos"].map(|name| fields.field(name).unwrap_or(Int(0))) {
        [Int(seconds), Int(rest)] => Ok(nanos(seconds, 0) + i128::from(rest)),
        _ => Err(Error::NO_OVERLOAD),
    }
}

fn utc(seconds: i64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_secs(seconds))
}

/// The local time in `zone`, which is an IANA name or an offset such as `-08:00`.
fn local<'a>(seconds: i64, zone: &str) -> Result<DateTime, Error<'a>> {
    let east = || match zone.split_once(':') {
        None if matches!(zone, "" | "Local") => Some(0),
        None => {
            let rules = TimeZoneDatabase::bundled()
                .get(zone)
                .ok()
                .filter(|rules| rules.iana_name() == Some(zone))?;
            let at = jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX);
            Some(rules.to_offset(at).seconds().into())
        }
        Some((hours, minutes)) => {
            let minutes = i64::from(minutes.parse::<i32>().ok()?)
                * if zone.starts_with('-') { -1 } else { 1 };
            Some((i64::from(hours.parse::<i32>().ok()?) * 60 + minutes) * 60)
        }
    };
    Ok(utc(seconds + east().ok_or(Error("unknown time zone"))?))
}

pub(super) fn rfc3339(seconds: i64, nanos: u32, zone: i16) -> String {
    let clock = utc(seconds + i64::from(zone) * 60);
    let fraction = format!(".{nanos:09}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    match zone {
        0 => format!("{clock}{fraction}Z"),
        _ => format!(
            "{clock}{fraction}{}{:02}:{:02}",
            if zone < 0 { '-' } else { '+' },
            zone.abs() / 60,
            zone.abs() % 60
        ),
    }
}

/// The numbers of `text`, which must have a digit wherever `layout` has `0`.
pub(super) fn numbers<const N: usize>(text: &str, layout: &str) -> Option<[i16; N]> {
    let fits = |(byte, expected): (u8, u8)| {
        if expected == b'0' { byte.is_ascii_digit() } else { byte == expected }
    };
    (text.len() == layout.len() && text.bytes().zip(layout.bytes()).all(fits)).then_some(())?;
    let numbers: Vec<i16> = text
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect();
    numbers.try_into().ok()
}

pub(super) fn parse_date(text: &str) -> Option<civil::Date> {
    let [year, month, day] = numbers(text, "0000-00-00")?;
    civil::Date::new(year, month as i8, day as i8).ok()
}

/// Nanoseconds since 1970, and minutes east of UTC.
pub(super) fn parse_timestamp(text: &str) -> Option<(i128, i16)> {
    let (date, rest) = text.split_once('T')?;
    // Go allows a single digit for the hour only.
    let layout = if rest.find(':') == Some(1) { "0:00:00" } else { "00:00:00" };
    let (clock, rest) = rest.split_at_checked(layout.len())?;
    let [hour, minute, second] = numbers(clock, layout)?;
    let clock = parse_date(date)?
        .to_datetime(civil::Time::new(hour as i8, minute as i8, second as i8, 0).ok()?);
    let (fraction, zone) = match rest.strip_prefix(['.', ',']) {
        Some(rest) => Some(split_digits(rest)).filter(|(digits, _)| !digits.is_empty())?,
        None => ("", rest),
    };
    let zone = match zone.split_at_checked(1)? {
        ("Z", "") => 0,
        (sign @ ("+" | "-"), offset) => match numbers(offset, "00:00")? {
            [hours @ ..=24, minutes @ ..=60] => {
                (hours * 60 + minutes) * if sign == "-" { -1 } else { 1 }
            }
            _ => return None,
        },
        _ => return None,
    };
    let seconds = clock.duration_since(EPOCH).as_secs() - i64::from(zone) * 60;
    Some((nanos(seconds, format!("{fraction:0<9.9}").parse().ok()?), zone))
}

/// The leading digits, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Go's `time.ParseDuration`.
fn parse_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0i128;
    loop {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), split_digits);
        (whole.len() + fraction.len() > 0).then_some(())?;
        let unit;
        (unit, rest) = after
            .split_at(after.find(|c: char| c == '.' || c.is_ascii_digit()).unwrap_or(after.len()));
        let unit = i128::from(match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        });
        let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
        let fraction: i128 = format!("{fraction:0<18.18}").parse().ok()?;
        total = total.checked_add(i128::from(whole) * unit + fraction * unit / 10i128.pow(18))?;
        if rest.is_empty() {
            return (if text.starts_with('-') { -total } else { total }).try_into().ok();
        }
    }
}
