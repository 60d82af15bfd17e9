//! What the API server estimates for one call, without its arguments.

use cel::common::ast::operators;

use super::{
    bounds::Bounds,
    signatures::{ESCAPE_KEY, FORMAT, Pattern, URL},
    tree::Node,
    types::Type,
};
use crate::Value;

/// The cost of reading one character.
const PER_CHARACTER: f64 = 0.1;
/// The cost of one character of a pattern, for each ten of the text.
const PER_PATTERN_CHARACTER: f64 = 0.25;
/// The size that the API server assumes for a named format, and for its pattern.
const FORMAT_SIZE: u64 = 64;
const FORMAT_PATTERN_SIZE: f64 = 128.0;
/// The bytes of an IPv4 and of an IPv6 address.
const ADDRESS_SIZE: Bounds = Bounds { min: 4, max: 16 };

pub(super) const NEW_LIST: u64 = 10;
pub(super) const AUTHORIZATION: u64 = 350_000;

/// A call, with what is known of its arguments. A method's receiver is the first.
pub(super) struct Arguments<'a, 't> {
    pub(super) nodes: &'a [Node<'t>],
    pub(super) sizes: &'a [Option<Bounds>],
    /// The size of the first argument's items.
    pub(super) item_size: &'a dyn Fn() -> Bounds,
}

/// The cost of calling the overload `patterns` of `name`, and the size of its result if known.
pub(super) fn estimate(
    name: &str,
    is_method: bool,
    patterns: &[Pattern],
    arguments: &Arguments<'_, '_>,
) -> (Bounds, Option<Bounds>) {
    use Pattern::{Bytes, List, Text};
    let size = |index: usize| arguments.sizes[index].unwrap_or(Bounds::UNKNOWN);
    let read = |index: usize| size(index).scaled(PER_CHARACTER);
    let read_twice = || size(0).scaled(2.0 * PER_CHARACTER);
    let search = || (size(0) + 1).scaled(PER_CHARACTER) * size(1).scaled(PER_PATTERN_CHARACTER);
    let count = |index: usize, default| arguments.nodes[index].count().unwrap_or(default);
    let item = || arguments.nodes[0].of.parts().next();
    let addresses = (ADDRESS_SIZE + ADDRESS_SIZE).scaled(PER_CHARACTER);
    let parsing = || if patterns[1] == Text { read(1) } else { Bounds::default() };
    let cost = match (name, patterns) {
        (operators::ADD, [List(_), _]) => return (Bounds::exactly(1), Some(size(0) + size(1))),
        (operators::ADD, [Text | Bytes, _]) => {
            let joined = size(0) + size(1);
            return (joined.scaled(PER_CHARACTER), Some(joined));
        }
        ("bytes", [Text]) => {
            return (read(0), Some(Bounds { max: size(0).max.wrapping_mul(4), ..size(0) }));
        }
        ("string", [Bytes]) => return (read(0), Some(Bounds { min: size(0).min / 4, ..size(0) })),
        ("strings.quote", _) => {
            let max = size(0).max.wrapping_mul(2).wrapping_add(2);
            return (read(0), Some(Bounds { min: size(0).min.wrapping_add(2), max }));
        }
        ("url" | ESCAPE_KEY | "lowerAscii" | "upperAscii" | "substring" | "trim", _) => {
            return (read(0), Some(size(0)));
        }
        ("replace", _) => return (read_twice(), Some(replaced(size(0), size(1), size(2)))),
        ("split", _) => {
            let most = match arguments.nodes.get(2).and_then(Node::literal) {
                Some(Value::Int(limit)) => limit.cast_unsigned(),
                _ => size(0).max,
            };
            return (read_twice(), Some(Bounds::at_most(most)));
        }
        ("join", _) => {
            let items = item().map(|_| size(0) * (arguments.item_size)()).unwrap_or_default();
            let separator = if patterns.len() > 1 { size(1) } else { Bounds::default() };
            let joined = items + separator * size(0).each(|count| count.saturating_sub(1));
            return (joined.scaled(PER_CHARACTER), Some(joined));
        }
        ("find" | "findAll", _) => return (search(), Some(Bounds::at_most(size(0).max))),
        ("slice", _) => {
            return new_list(Bounds::exactly(count(2, size(0).max).wrapping_sub(count(1, 0))), 1.0);
        }
        ("lists.range", _) => return new_list(Bounds::exactly(count(0, u64::MAX)), 1.0),
        ("reverse", _) | ("flatten", [_]) => return new_list(size(0), 1.0),
        ("flatten", _) => return new_list(size(0), count(1, u64::MAX) as f64),
        ("distinct", _) => return sorting(size(0), false),
        ("sort", _) => return sorting(size(0), matches!(patterns, [List(Text | Bytes)])),

        (operators::EQUALS, _) if let Some(cost) = library_equality(arguments) => cost,
        (operators::EQUALS | operators::NOT_EQUALS, _)
        | (
            operators::LESS
            | operators::LESS_EQUALS
            | operators::GREATER
            | operators::GREATER_EQUALS,
            [Text | Bytes, _],
        ) => {
            let max = size(0).max.min(size(1).max);
            Bounds { min: max.min(1), max }.scaled(PER_CHARACTER)
        }
        (operators::IN, [_, List(_)]) => size(1).scaled(1.0),
        ("startsWith" | "endsWith", _) => read(1),
        ("contains", _) => read(0) * read(1),
        ("matches", _) if is_method => search(),
        ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", _) => match item() {
            Some(Type::String | Type::Bytes) => {
                size(0) * ((arguments.item_size)().scaled(PER_CHARACTER) + 1)
            }
            Some(_) => size(0),
            None => read(0),
        },
        ("sets.contains" | "sets.intersects", _) => (size(0) * size(1)).scaled(1.0) + 1,
        ("sets.equivalent", _) => (size(0) * size(1)).scaled(2.0) + 1,
        ("ip", [Text])
        | ("format" | "cidr" | "isIP" | "isCIDR" | "quantity" | "isQuantity", _)
        | ("semver" | "isSemver", _) => read(0),
        ("ip.isCanonical", _) => read_twice(),
        ("containsIP", _) => addresses + parsing(),
        ("containsCIDR", _) => addresses + ADDRESS_SIZE.scaled(PER_CHARACTER) + 1 + parsing(),
        ("validate", _) => read(1).scaled(FORMAT_PATTERN_SIZE * PER_PATTERN_CHARACTER),
        ("check", _) => Bounds::exactly(AUTHORIZATION),
        ("fieldSelector" | "labelSelector", _) => selector(size(1)),
        _ => Bounds::exactly(1),
    };
    (cost, None)
}

fn new_list(size: Bounds, per_item: f64) -> (Bounds, Option<Bounds>) {
    (size.scaled(per_item) + 1 + NEW_LIST, Some(size))
}

/// The API server counts each pair of items, and takes that count for the result's size too.
pub(super) fn sorting(size: Bounds, by_text: bool) -> (Bounds, Option<Bounds>) {
    new_list(size * size, if by_text { 2.0 + PER_CHARACTER } else { 2.0 })
}

/// A selector is read into a list with one requirement for every two characters.
fn selector(size: Bounds) -> Bounds {
    const PER_REQUIREMENT: u64 = NEW_LIST + 40;
    size.scaled(PER_CHARACTER) + size.scaled(0.5) * Bounds::exactly(PER_REQUIREMENT) + NEW_LIST
}

/// The cost of `==` between two values of one of Kubernetes' own types.
fn library_equality(arguments: &Arguments<'_, '_>) -> Option<Bounds> {
    let [Node { of: Type::Library(name), .. }, right] = arguments.nodes else { return None };
    let size = match Pattern::Library(name) {
        _ if right.of != Type::Library(name) => return None,
        FORMAT => FORMAT_SIZE,
        URL => arguments.sizes[1].map_or(1, |size| size.max),
        _ => 1,
    };
    Some(Bounds { min: 1, max: size }.scaled(PER_CHARACTER))
}

/// The size of `text` once `old` is replaced by `new`.
fn replaced(text: Bounds, old: Bounds, new: Bounds) -> Bounds {
    let bound = |text: u64, old: u64, new: u64, keeps_size: bool| match old {
        0 => text.saturating_add(1).saturating_mul(new).saturating_add(text),
        _ if keeps_size => text,
        _ => text.div_ceil(old).saturating_mul(new),
    };
    Bounds {
        min: bound(text.min, old.max, new.min, old.max <= new.min),
        max: bound(text.max, old.min, new.max, new.max <= old.min),
    }
}
