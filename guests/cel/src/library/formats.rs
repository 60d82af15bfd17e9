//! Named formats, such as `format.dns1123Label()`.

use super::{time, url::Parts};
use crate::{Arena, Value, Value::*, names};

overloads! { arena;
    function "format.dns1123Label"() => Ok(Format("dns1123Label"));
    function "format.dns1123Subdomain"() => Ok(Format("dns1123Subdomain"));
    function "format.dns1035Label"() => Ok(Format("dns1035Label"));
    function "format.dns1123LabelPrefix"() => Ok(Format("dns1123LabelPrefix"));
    function "format.dns1123SubdomainPrefix"() => Ok(Format("dns1123SubdomainPrefix"));
    function "format.dns1035LabelPrefix"() => Ok(Format("dns1035LabelPrefix"));
    function "format.qualifiedName"() => Ok(Format("qualifiedName"));
    function "format.labelValue"() => Ok(Format("labelValue"));
    function "format.uri"() => Ok(Format("uri"));
    function "format.uuid"() => Ok(Format("uuid"));
    function "format.byte"() => Ok(Format("byte"));
    function "format.date"() => Ok(Format("date"));
    function "format.datetime"() => Ok(Format("datetime"));
    function "format.named"(Str(name)) => Ok(Value::optional(arena, problems(arena, name, "").map(|_| Format(name))));
    method "validate"(Format(name), Str(text)) => {
        let found = problems(arena, name, text).filter(|found| !found.is_empty());
        Ok(Value::optional(arena, found.map(|found| Value::list(arena, found.iter().map(|p| Value::string(arena, p))))))
    };
}

/// What is wrong with `text`, or `None` if there is no such format.
fn problems(arena: &Arena, format: &str, text: &str) -> Option<Vec<String>> {
    let unless =
        |valid: bool, problem: &str| if valid { Vec::new() } else { vec![problem.to_owned()] };
    // A prefix may end in a dash. Kubernetes replaces that and the byte before it.
    let completed = || match text.strip_suffix('-') {
        Some(stem) if !stem.is_empty() => {
            format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)])
        }
        _ => text.to_owned(),
    };
    Some(match format {
        "dns1123Label" => names::dns1123_label(text),
        "dns1123Subdomain" => names::dns1123_subdomain(text),
        "dns1035Label" => names::dns1035_label(text),
        "dns1123LabelPrefix" => names::dns1123_label(&completed()),
        "dns1123SubdomainPrefix" => names::dns1123_subdomain(&completed()),
        "dns1035LabelPrefix" => names::dns1035_label(&completed()),
        "qualifiedName" => names::qualified_name(text),
        "labelValue" => names::label_value(text),
        "uri" => unless(Parts::parse(arena, text).is_some(), "invalid URI for request"),
        "uuid" => unless(is_uuid(text), "does not match the UUID format"),
        "byte" => unless(is_base64(text), "invalid base64"),
        "date" => unless(time::parse_date(text).is_some(), "invalid date"),
        "datetime" => {
            unless(time::parse_timestamp(&text.to_ascii_uppercase()).is_some(), "invalid datetime")
        }
        _ => return None,
    })
}

/// Whether `text` is a UUID, in which each dash is optional.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().try_fold(text, |rest, length| {
        let rest = if length == 8 { rest } else { rest.strip_prefix('-').unwrap_or(rest) };
        let (digits, rest) = rest.split_at_checked(length)?;
        digits.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}

fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - data.len() <= 2
        && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
}
