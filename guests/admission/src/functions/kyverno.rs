//! Kyverno's other functions, and those that a sealed module cannot have.

use plimsoll_cel::{Error, Map, Outcome, Value};
use plimsoll_goregex::Regex;

use super::{Declared, Need, Run, function, method, not_yet, text};
use crate::host::PolicyHost;

const SERVICE: &str = "a module is sealed and cannot reach a service; keep the data in an object and read it with `resource.Get`, or leave this policy with Kyverno";
const REGISTRY: &str = "a module is sealed and cannot reach a registry; check the image where it is built, or leave this policy with Kyverno";
const RANDOM: &str = "a module has no randomness, so that a decision can be replayed; derive the value from the object, for example with `hash.sha256`";
const MISSING: &str = "Plimsoll does not have this function; leave this policy with Kyverno";
/// Go counts from the start of the year 1 when it truncates a time.
const YEAR_ONE: i128 = -62_135_596_800 * SECOND;
const SECOND: i128 = 1_000_000_000;

/// A policy that calls one of these is not loaded.
const NEVER: Run = |_, _| None;

pub(super) const FUNCTIONS: &[Declared] = &[
    function("parseServiceAccount", &[1], service_account),
    function("user.parseServiceAccount", &[1], service_account),
    function("listObjToMap", &[4], lists_to_map),
    function("transform.listObjToMap", &[4], lists_to_map),
    function("time.now", &[0], |host, _| {
        let now = host.request.time().map_err(not_yet);
        Some(
            now.and_then(|it| it.ok_or(Error("the host gives no time")))
                .map(|it| Value::Timestamp(it, 0, 0)),
        )
    }),
    function("time.toCron", &[1], |host, a| {
        let Value::Timestamp(seconds, _, minutes) = a[0] else { return None };
        let local = jiff::Timestamp::from_second(seconds + i64::from(minutes) * 60).ok()?;
        let it = jiff::tz::Offset::UTC.to_datetime(local);
        let fields =
            [it.minute(), it.hour(), it.day(), it.month(), it.weekday().to_sunday_zero_offset()];
        text(host, &fields.map(|field| field.to_string()).join(" "))
    }),
    function("time.truncate", &[2], |_, a| {
        let [Value::Timestamp(seconds, nanos, zone), Value::Duration(step)] = *a else {
            return None;
        };
        let time = i128::from(seconds) * SECOND + i128::from(nanos);
        let time = time - (time - YEAR_ONE).rem_euclid(step.max(1).into());
        Some(Ok(Value::Timestamp(
            time.div_euclid(SECOND) as i64,
            time.rem_euclid(SECOND) as u32,
            zone,
        )))
    }),
    function("regex.replace", &[3, 4], replace),
    function("regex.extract", &[2], |host, a| {
        Some(
            extract(a)?
                .map(|all| Value::optional(host.request.arena, all.first().copied().flatten())),
        )
    }),
    function("regex.extractAll", &[2], |host, a| {
        Some(extract(a)?.map(|all| Value::list(host.request.arena, all.into_iter().flatten())))
    }),
    function("http.Get", &[1, 2], NEVER).needing(|_, _| Need::Unavailable(SERVICE)),
    function("http.Post", &[2, 3], NEVER).needing(|_, _| Need::Unavailable(SERVICE)),
    function("http.Client", &[1], NEVER).needing(|_, _| Need::Unavailable(SERVICE)),
    method("Get", &[1, 2], NEVER),
    method("Post", &[2, 3], NEVER),
    function("image.GetMetadata", &[1], NEVER).needing(|_, _| Need::Unavailable(REGISTRY)),
    function("random", &[0, 1], NEVER).needing(|_, _| Need::Unavailable(RANDOM)),
    function("random.random", &[0, 1], NEVER).needing(|_, _| Need::Unavailable(RANDOM)),
    function("x509.decode", &[1], NEVER).needing(|_, _| Need::Unavailable(MISSING)),
];

fn service_account<'a>(host: &PolicyHost<'_, 'a>, arguments: &[Value<'a>]) -> Option<Outcome<'a>> {
    let account = arguments[0].as_str()?.strip_prefix("system:serviceaccount:");
    let (namespace, name) = account.and_then(|it| it.split_once(':')).unwrap_or_default();
    Some(Ok(Value::record(
        host.request.arena,
        [("Name", Value::Str(name)), ("Namespace", Value::Str(namespace))],
    )))
}

/// Takes the keys from one list of objects, and the values from another.
fn lists_to_map<'a>(host: &PolicyHost<'_, 'a>, arguments: &[Value<'a>]) -> Option<Outcome<'a>> {
    let [Value::List(keys), Value::List(values), Value::Str(key), Value::Str(value)] = *arguments
    else {
        return None;
    };
    let entry = |(one, other): (&Value<'a>, &Value<'a>)| {
        Some((Value::Str(one.field(key)?.as_str()?), other.field(value).unwrap_or(Value::Null)))
    };
    let entries = keys.iter().zip(values).map(entry).collect::<Option<Vec<_>>>();
    let entries = entries.filter(|_| keys.len() == values.len());
    let problem = Error("listObjToMap takes lists of equal length, and keys that are strings");
    Some(entries.map(|it| Value::Map(Map::new(host.request.arena, it))).ok_or(problem))
}

fn regex(pattern: Value<'_>) -> Option<Result<Regex, Error<'static>>> {
    Some(Regex::with_groups(pattern.as_str()?).map_err(Error))
}

/// For each match its one group, or the whole if there is none. An empty group is no result.
fn extract<'a>(arguments: &[Value<'a>]) -> Option<Result<Vec<Option<Value<'a>>>, Error<'a>>> {
    let subject = arguments[0].as_str()?;
    let found = |groups: Vec<Option<std::ops::Range<usize>>>| match &groups[..] {
        [whole] => Ok(whole.clone().and_then(|it| subject.get(it)).map(Value::Str)),
        [_, group] => Ok(group
            .clone()
            .and_then(|it| subject.get(it))
            .filter(|it| !it.is_empty())
            .map(Value::Str)),
        _ => Err(Error("regular expression has more than one capturing group")),
    };
    Some(
        regex(arguments[1])?
            .and_then(|it| it.groups(subject.as_bytes()).into_iter().map(found).collect()),
    )
}

/// In the replacement, `\1` stands for a group and `$` for itself.
fn replace<'a>(host: &PolicyHost<'_, 'a>, arguments: &[Value<'a>]) -> Option<Outcome<'a>> {
    let (subject, replacement) = (arguments[0].as_str()?, arguments[2].as_str()?);
    let Value::Int(limit) = arguments.get(3).copied().unwrap_or(Value::Int(-1)) else {
        return None;
    };
    let replaced = regex(arguments[1])?.and_then(|regex| {
        let (mut out, mut copied) = (String::new(), 0);
        for groups in regex
            .groups(subject.as_bytes())
            .into_iter()
            .take(limit.try_into().unwrap_or(usize::MAX))
        {
            let whole = groups[0].clone().unwrap_or_default();
            out += subject.get(copied..whole.start).unwrap_or_default();
            copied = whole.end;
            let mut letters = replacement.chars();
            while let Some(letter) = letters.next() {
                match (letter == '\\').then(|| letters.next()) {
                    None | Some(Some('\\')) => out.push(letter),
                    Some(digit) => {
                        let group = digit.and_then(|it| groups.get(it.to_digit(10)? as usize));
                        let group = group.ok_or(Error("invalid replacement string"))?;
                        out += subject.get(group.clone().unwrap_or_default()).unwrap_or_default();
                    }
                }
            }
        }
        Ok(out + subject.get(copied..).unwrap_or_default())
    });
    Some(replaced.map(|it| Value::string(host.request.arena, &it)))
}
