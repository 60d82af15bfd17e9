//! The cost that Kubernetes 1.34 charges while it evaluates an expression.
//!
//! The API server expands a macro into a loop over an accumulator and charges for each part of
//! it, so the numbers for loops are sums over those expansions.

use crate::{
    Outcome, Value,
    Value::*,
    node::{Fold, Loop, Node},
    operators::Operator,
};

/// The API server stops one expression or variable that costs more than this.
pub const EXPRESSION_LIMIT: u64 = 1_000_000;
/// The limit for all the validations of one policy, binding and parameter object.
pub const EVALUATION_LIMIT: u64 = 10_000_000;
/// The limit for all of their match conditions.
pub const CONDITIONS_LIMIT: u64 = 2_500_000;

const NEW_LIST: u64 = 10;
const NEW_MAP: u64 = 30;
const NEW_STRUCTURE: u64 = 40;
const ACCESS_REVIEW: u64 = 350_000;

/// The cost of starting a selection. A chain such as `a.b[c]` pays it once.
pub(crate) fn selection(node: &Node) -> u64 {
    match node {
        Node::Local(_) | Node::Variable(_) | Node::Defined(..) => 1,
        Node::Path(root, _) => u64::from(!matches!(**root, Node::Conditional(_))),
        // The API server selects the member from the group, and builds no map.
        Node::Map(..) if node.only_member().is_some() => NEW_MAP + 2,
        _ => 0,
    }
}

/// The part of a node's own cost that depends on no value.
#[inline]
pub(crate) fn fixed(node: &Node) -> u64 {
    match node {
        Node::Defined(..) => 2,
        Node::Has(..) | Node::Not(_) => 1,
        Node::List(_) => NEW_LIST,
        Node::Map(None, _) => NEW_MAP,
        Node::Map(Some(_), _) => NEW_STRUCTURE,
        Node::Loop(each) => match each.fold {
            Fold::ExistsOne => 2,
            Fold::SortBy => 3,
            _ => 1,
        },
        _ => selection(node),
    }
}

/// The test with which `all` and `exists` decide whether to go on.
pub(crate) fn condition(each: &Loop) -> u64 {
    if each.fold == Fold::Exists { 3 } else { 2 }
}

/// One round of a loop, beside its filter and body. `body` is `None` if the filter did not hold.
pub(crate) fn iteration(each: &Loop, body: Option<Value<'_>>) -> u64 {
    match (each.fold, body) {
        (Fold::All | Fold::Exists, _) => condition(each) + 1,
        (Fold::ExistsOne, Some(Bool(true))) | (Fold::MapEntries, Some(_)) => 2,
        (Fold::ExistsOne, _) | (_, None) => 0,
        (Fold::Map, _) => 3,
        _ if matches!(each.body, Node::Constant(_)) => 2,
        _ => 2 + NEW_LIST,
    }
}

/// `optMap`, whose target the API server evaluates again if it has a value.
pub(crate) fn opt_map(target: u64, has_value: bool, flat: bool) -> u64 {
    if has_value { target + 2 + u64::from(!flat) } else { 2 }
}

pub(crate) fn binary(
    operator: Operator,
    has_known_overload: bool,
    right_node: &Node,
    left: Value<'_>,
    right: Value<'_>,
) -> u64 {
    use Operator::{Add, Equal, In, NotEqual};
    let is_scalar = |it: &Value<'_>| matches!(it, Bool(_) | Int(_) | Uint(_) | Double(_) | Str(_));
    match (operator, left, right) {
        _ if !has_known_overload => 1,
        (Equal, Ip(_) | Cidr(_), _) => 1,
        (Equal | NotEqual, ..) => shorter(left, right),
        // The API server turns a constant list into a set.
        (In, _, List(items)) => match right_node {
            Node::Constant(_) if items.iter().all(is_scalar) => 0,
            _ => items.len() as u64,
        },
        (In, ..) => 1,
        (Add, Str(_) | Bytes(_), _) => scan(size(left) + size(right)),
        (_, Str(_) | Bytes(_), _) => shorter(left, right),
        _ => 1,
    }
}

/// A function or method. A method's receiver is the first argument.
pub(crate) fn call(name: &str, method: bool, arguments: &[Value<'_>], result: &Outcome<'_>) -> u64 {
    let result = || result.map_or(1, size);
    match (name, arguments) {
        ("size", _) | ("ip", [Cidr(_)]) => 1,
        ("startsWith" | "endsWith" | "format" | "strings.quote", [text, ..])
        | (
            "lowerAscii" | "upperAscii" | "substring" | "trim" | "jsonpatch.escapeKey",
            [text, ..],
        )
        | ("url" | "ip" | "isIP" | "cidr" | "isCIDR", [text])
        | ("quantity" | "isQuantity" | "semver" | "isSemver", [text, ..])
        | ("string", [text @ Bytes(_)]) => scan(size(*text)),
        ("replace" | "split" | "ip.isCanonical", [text, ..]) => scan(size(*text) * 2),
        ("join", _) => scan(result() * 2),
        ("contains", [text, part]) => scan(size(*text)) * scan(size(*part)),
        ("matches" | "find" | "findAll", [text, pattern, ..]) if method => {
            scan(size(*text) + 1) * size(*pattern).div_ceil(4)
        }
        ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", [all, ..]) => walk(*all),
        ("slice" | "reverse" | "lists.range", _) => result() + 1 + NEW_LIST,
        ("flatten", [list]) => size(*list) + 1 + NEW_LIST,
        ("flatten", [list, Int(depth)]) => {
            size(*list).saturating_mul(depth.unsigned_abs()).saturating_add(1 + NEW_LIST)
        }
        ("sort" | "distinct", [List(items)]) => sorting(items.len(), items.first().copied()),
        ("sets.contains" | "sets.intersects", [a, b]) => 1 + size(*a) * size(*b),
        ("sets.equivalent", [a, b]) => 1 + size(*a) * size(*b) * 2,
        ("containsIP" | "containsCIDR", [range, other]) => {
            let parsing = if let Str(_) = other { scan(size(*other)) } else { 0 };
            let masking = if name == "containsCIDR" { scan(size(*range)) + 1 } else { 0 };
            scan(size(*range) * 2) + parsing + masking
        }
        ("validate", [Format(format), text]) => {
            scan(size(*text) + 1) * pattern_size(format).div_ceil(4)
        }
        ("check", _) => ACCESS_REVIEW,
        ("fieldSelector" | "labelSelector", [_, text]) => {
            NEW_LIST + scan(size(*text)) + size(*text).div_ceil(2) * (NEW_LIST + NEW_STRUCTURE)
        }
        _ => 1,
    }
}

/// The length of the regular expression that the API server assumes for a named format.
fn pattern_size(format: &str) -> u64 {
    match format.trim_end_matches("Prefix") {
        "dns1123Label" | "dns1035Label" => 30,
        "labelValue" => 40,
        "dns1123Subdomain" | "qualifiedName" => 60,
        "byte" => 84,
        "uri" => 1103,
        _ => 70,
    }
}

/// Comparing every element of a list with every other.
pub(crate) fn sorting(length: usize, first: Option<Value<'_>>) -> u64 {
    let factor = if let Some(Str(_) | Bytes(_)) = first { 2.1 } else { 2.0 };
    ((length as f64).powi(2) * factor) as u64 + 1 + NEW_LIST
}

/// Reading `size` characters. The API server rounds in floating point too.
fn scan(size: u64) -> u64 {
    (size as f64 * 0.1).ceil() as u64
}

fn shorter(left: Value<'_>, right: Value<'_>) -> u64 {
    // A character has at most four bytes, so a far longer string need not be counted.
    let (short, long) = match (left, right) {
        (Str(a), Str(b)) if a.len() > b.len() => (right, left),
        (Str(_), Str(_)) => (left, right),
        (Str(_), _) => (right, left),
        _ => (left, right),
    };
    match (size(short), long) {
        (least, Str(text)) if text.len() as u64 >= least * 4 || least == 1 && !text.is_empty() => {
            scan(least)
        }
        (least, _) => scan(least.min(size(long))),
    }
}

fn size(value: Value<'_>) -> u64 {
    (match value {
        Str(text) => text.chars().count(),
        Bytes(bytes) => bytes.len(),
        List(items) => items.len(),
        Map(map) => map.len(),
        Ip(address) if address.is_ipv4() => 4,
        Ip(_) => 16,
        Cidr(prefix) => prefix.size(),
        Optional(Some(value)) => return size(*value),
        _ => 1,
    }) as u64
}

/// Reading every part of a value.
fn walk(value: Value<'_>) -> u64 {
    match value {
        Str(text) => (text.len() as f64 * 0.1) as u64,
        Bytes(bytes) => (bytes.len() as f64 * 0.1) as u64,
        List(items) => items.iter().map(|item| walk(*item)).sum(),
        Map(map) => map.entries().iter().map(|(key, value)| walk(*key) + walk(*value)).sum(),
        _ => 1,
    }
}
