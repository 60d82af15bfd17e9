//! The types that each operator, function and method takes and gives in Kubernetes 1.34.
//!
//! Overloads are in the API server's order, which decides what `[][0] + [][0]` infers.

use cel::common::ast::operators;

use self::Pattern::*;
use super::types::Type;

/// A type in a signature. `A` and `B` stand for any type, the same one throughout a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    A,
    B,
    Dyn,
    Bool,
    Int,
    Uint,
    Double,
    Text,
    Bytes,
    Duration,
    Timestamp,
    List(&'static Pattern),
    Map(&'static Pattern, &'static Pattern),
    Optional(&'static Pattern),
    Meta(&'static Pattern),
    Library(&'static str),
}

/// The arguments, a method's receiver first, and the result.
pub(super) type Overload = (&'static [Pattern], Pattern);

pub(super) const AUTHORIZER: Pattern = Library("kubernetes.authorization.Authorizer");
pub(super) const RESOURCE_CHECK: Pattern = Library("kubernetes.authorization.ResourceCheck");
pub(super) const CIDR: Pattern = Library("net.CIDR");
pub(super) const IP: Pattern = Library("net.IP");
pub(super) const FORMAT: Pattern = Library("kubernetes.NamedFormat");
pub(super) const URL: Pattern = Library("kubernetes.URL");
pub(super) const QUANTITY: Pattern = Library("kubernetes.Quantity");
const PATH_CHECK: Pattern = Library("kubernetes.authorization.PathCheck");
const GROUP_CHECK: Pattern = Library("kubernetes.authorization.GroupCheck");
const DECISION: Pattern = Library("kubernetes.authorization.Decision");
const SEMVER: Pattern = Library("kubernetes.Semver");

pub(super) const ESCAPE_KEY: &str = "jsonpatch.escapeKey";

/// What 1.34 runs in a stored expression, but refuses in a new one.
pub(super) const STORED_ONLY: [&str; 7] =
    ["distinct", "flatten", "lists.range", "reverse", "slice", "sort", "sortBy"];

/// The first parts of the functions whose names have a dot.
pub(super) const NAMESPACES: [&str; 7] =
    ["format", "ip", "jsonpatch", "lists", "optional", "sets", "strings"];

/// One overload for each type that has an order, which the signature calls `$each`.
macro_rules! ordered {
    ($each:ident => $overload:expr) => {
        ordered!($each => $overload; Int Uint Double Bool Duration Timestamp Text Bytes)
    };
    ($each:ident => $overload:expr; $($pattern:ident)*) => {
        const { &[$({ const $each: Pattern = $pattern; $overload }),*] }
    };
}

impl Pattern {
    /// The type, with `parameter(0)` for `A` and `parameter(1)` for `B`.
    pub(super) fn instance(self, parameter: &mut impl FnMut(usize) -> Type) -> Type {
        match self {
            A => parameter(0),
            B => parameter(1),
            Dyn => Type::Dyn,
            Bool => Type::Bool,
            Int => Type::Int,
            Uint => Type::Uint,
            Double => Type::Double,
            Text => Type::String,
            Bytes => Type::Bytes,
            Duration => Type::Duration,
            Timestamp => Type::Timestamp,
            List(item) => Type::list(item.instance(parameter)),
            Map(key, value) => Type::map(key.instance(parameter), value.instance(parameter)),
            Optional(value) => Type::optional(value.instance(parameter)),
            Meta(of) => Type::Meta(of.instance(parameter).into()),
            Library(name) => Type::Library(name),
        }
    }

    /// The type, for a message or for a pattern without parameters.
    pub(super) fn plain(self) -> Type {
        self.instance(&mut |index| Type::Library(["A", "B"][index]))
    }
}

pub(super) fn overloads(name: &str, is_method: bool) -> &'static [Overload] {
    match is_method {
        true => method(name),
        false if name.starts_with(|c: char| c.is_ascii_alphabetic()) => function(name),
        false => operator(name),
    }
}

#[rustfmt::skip]
fn operator(name: &str) -> &'static [Overload] {
    match name {
        operators::CONDITIONAL => &[(&[Bool, A, A], A)],
        operators::LOGICAL_NOT => &[(&[Bool], Bool)],
        operators::EQUALS | operators::NOT_EQUALS => &[(&[A, A], Bool)],
        operators::ADD => &[
            (&[Bytes, Bytes], Bytes), (&[Double, Double], Double), (&[Duration, Duration], Duration),
            (&[Duration, Timestamp], Timestamp), (&[Timestamp, Duration], Timestamp),
            (&[Int, Int], Int), (&[List(&A), List(&A)], List(&A)), (&[Text, Text], Text),
            (&[Uint, Uint], Uint),
        ],
        operators::SUBSTRACT => &[
            (&[Double, Double], Double), (&[Duration, Duration], Duration), (&[Int, Int], Int),
            (&[Timestamp, Duration], Timestamp), (&[Timestamp, Timestamp], Duration),
            (&[Uint, Uint], Uint),
        ],
        operators::MULTIPLY | operators::DIVIDE => ordered!(T => (&[T, T], T); Double Int Uint),
        operators::MODULO => ordered!(T => (&[T, T], T); Int Uint),
        operators::NEGATE => ordered!(T => (&[T], T); Double Int),
        operators::LESS | operators::LESS_EQUALS | operators::GREATER | operators::GREATER_EQUALS => &[
            (&[Bool, Bool], Bool), (&[Int, Int], Bool), (&[Int, Double], Bool), (&[Int, Uint], Bool),
            (&[Uint, Uint], Bool), (&[Uint, Double], Bool), (&[Uint, Int], Bool),
            (&[Double, Double], Bool), (&[Double, Int], Bool), (&[Double, Uint], Bool),
            (&[Text, Text], Bool), (&[Bytes, Bytes], Bool), (&[Timestamp, Timestamp], Bool),
            (&[Duration, Duration], Bool),
        ],
        operators::INDEX => &[
            (&[List(&A), Int], A), (&[Map(&A, &B), A], B),
            (&[Optional(&List(&A)), Int], Optional(&A)), (&[Optional(&Map(&A, &B)), A], Optional(&B)),
        ],
        operators::OPT_INDEX => &[
            (&[List(&A), Int], Optional(&A)), (&[Optional(&List(&A)), Int], Optional(&A)),
            (&[Map(&A, &B), A], Optional(&B)), (&[Optional(&Map(&A, &B)), A], Optional(&B)),
        ],
        operators::IN => &[(&[A, List(&A)], Bool), (&[A, Map(&A, &B)], Bool)],
        _ => &[],
    }
}

const SIZE: &[Overload] =
    &[(&[Bytes], Int), (&[List(&A)], Int), (&[Map(&A, &B)], Int), (&[Text], Int)];

/// `sortBy`, as a method that is given the list of keys.
pub(super) const SORT_BY: &[Overload] = ordered!(T => (&[List(&A), List(&T)], List(&A)));

#[rustfmt::skip]
fn function(name: &str) -> &'static [Overload] {
    match name {
        "size" => SIZE,
        "type" => &[(&[A], Meta(&A))],
        "dyn" => &[(&[A], Dyn)],
        "bool" => &[(&[Bool], Bool), (&[Text], Bool)],
        "bytes" => &[(&[Bytes], Bytes), (&[Text], Bytes)],
        "double" => ordered!(T => (&[T], Double); Double Int Text Uint),
        "duration" => ordered!(T => (&[T], Duration); Duration Int Text),
        "int" => ordered!(T => (&[T], Int); Int Double Duration Text Timestamp Uint),
        "string" => ordered!(T => (&[T], Text); Text Bool Bytes Double Duration Int Timestamp Uint IP CIDR),
        "timestamp" => ordered!(T => (&[T], Timestamp); Timestamp Int Text),
        "uint" => ordered!(T => (&[T], Uint); Uint Double Int Text),
        "matches" => &[(&[Text, Text], Bool)],
        "optional.of" | "optional.ofNonZeroValue" => &[(&[A], Optional(&A))],
        "optional.none" => &[(&[], Optional(&A))],
        "optional.unwrap" => &[(&[List(&Optional(&A))], List(&A))],
        "strings.quote" | ESCAPE_KEY => &[(&[Text], Text)],
        "sets.contains" | "sets.equivalent" | "sets.intersects" => &[(&[List(&A), List(&A)], Bool)],
        "lists.range" => &[(&[Int], List(&Int))],
        "isQuantity" | "isURL" | "isIP" | "isCIDR" | "ip.isCanonical" => &[(&[Text], Bool)],
        "quantity" => &[(&[Text], QUANTITY)],
        "sign" => &[(&[QUANTITY], Int)],
        "url" => &[(&[Text], URL)],
        "ip" => &[(&[Text], IP)],
        "cidr" => &[(&[Text], CIDR)],
        "semver" => &[(&[Text], SEMVER), (&[Text, Bool], SEMVER)],
        "isSemver" => &[(&[Text], Bool), (&[Text, Bool], Bool)],
        "format.named" => &[(&[Text], Optional(&FORMAT))],
        "format.dns1123Label" | "format.dns1123LabelPrefix" | "format.dns1123Subdomain"
        | "format.dns1123SubdomainPrefix" | "format.dns1035Label" | "format.dns1035LabelPrefix"
        | "format.qualifiedName" | "format.labelValue" | "format.uri" | "format.uuid"
        | "format.byte" | "format.date" | "format.datetime" => &[(&[], FORMAT)],
        _ => &[],
    }
}

#[rustfmt::skip]
fn method(name: &str) -> &'static [Overload] {
    match name {
        "size" => SIZE,
        "contains" | "startsWith" | "endsWith" | "matches" => &[(&[Text, Text], Bool)],
        "getFullYear" | "getMonth" | "getDayOfYear" | "getDayOfMonth" | "getDate" | "getDayOfWeek" => {
            &[(&[Timestamp], Int), (&[Timestamp, Text], Int)]
        }
        "getHours" | "getMinutes" | "getSeconds" | "getMilliseconds" => {
            &[(&[Timestamp], Int), (&[Timestamp, Text], Int), (&[Duration], Int)]
        }

        "value" => &[(&[Optional(&A)], A)],
        "hasValue" => &[(&[Optional(&A)], Bool)],
        "or" => &[(&[Optional(&A), Optional(&A)], Optional(&A))],
        "orValue" => &[(&[Optional(&A), A], A)],
        "first" | "last" => &[(&[List(&A)], Optional(&A))],
        "unwrapOpt" => &[(&[List(&Optional(&A))], List(&A))],

        "charAt" => &[(&[Text, Int], Text)],
        "indexOf" | "lastIndexOf" => {
            &[(&[List(&A), A], Int), (&[Text, Text], Int), (&[Text, Text, Int], Int)]
        }
        "lowerAscii" | "upperAscii" | "trim" => &[(&[Text], Text)],
        "replace" => &[(&[Text, Text, Text], Text), (&[Text, Text, Text, Int], Text)],
        "split" | "findAll" => &[(&[Text, Text], List(&Text)), (&[Text, Text, Int], List(&Text))],
        "substring" => &[(&[Text, Int], Text), (&[Text, Int, Int], Text)],
        "format" => &[(&[Text, List(&Dyn)], Text)],
        "join" => &[(&[List(&Text)], Text), (&[List(&Text), Text], Text)],
        "find" => &[(&[Text, Text], Text)],

        "isSorted" => ordered!(T => (&[List(&T)], Bool)),
        "min" | "max" => ordered!(T => (&[List(&T)], T)),
        "sum" => ordered!(T => (&[List(&T)], T); Int Uint Double Duration),
        "sort" => ordered!(T => (&[List(&T)], List(&T))),
        "slice" => &[(&[List(&A), Int, Int], List(&A))],
        "flatten" => &[(&[List(&List(&A))], List(&A)), (&[List(&Dyn), Int], List(&Dyn))],
        "distinct" | "reverse" => &[(&[List(&A)], List(&A))],

        "isGreaterThan" | "isLessThan" => ordered!(T => (&[T, T], Bool); QUANTITY SEMVER),
        "compareTo" => ordered!(T => (&[T, T], Int); QUANTITY SEMVER),
        "add" | "sub" => &[(&[QUANTITY, QUANTITY], QUANTITY), (&[QUANTITY, Int], QUANTITY)],
        "asApproximateFloat" => &[(&[QUANTITY], Double)],
        "asInteger" => &[(&[QUANTITY], Int)],
        "isInteger" => &[(&[QUANTITY], Bool)],
        "major" | "minor" | "patch" => &[(&[SEMVER], Int)],

        "getScheme" | "getHost" | "getHostname" | "getPort" | "getEscapedPath" => &[(&[URL], Text)],
        "getQuery" => &[(&[URL], Map(&Text, &List(&Text)))],
        "family" => &[(&[IP], Int)],
        "isUnspecified" | "isLoopback" | "isLinkLocalMulticast" | "isLinkLocalUnicast"
        | "isGlobalUnicast" => &[(&[IP], Bool)],
        "containsIP" => &[(&[CIDR, Text], Bool), (&[CIDR, IP], Bool)],
        "containsCIDR" => &[(&[CIDR, Text], Bool), (&[CIDR, CIDR], Bool)],
        "ip" => &[(&[CIDR], IP)],
        "masked" => &[(&[CIDR], CIDR)],
        "prefixLength" => &[(&[CIDR], Int)],
        "validate" => &[(&[FORMAT, Text], Optional(&List(&Text)))],

        "path" => &[(&[AUTHORIZER, Text], PATH_CHECK)],
        "group" => &[(&[AUTHORIZER, Text], GROUP_CHECK)],
        "serviceAccount" => &[(&[AUTHORIZER, Text, Text], AUTHORIZER)],
        "resource" => &[(&[GROUP_CHECK, Text], RESOURCE_CHECK)],
        "subresource" | "namespace" | "name" | "fieldSelector" | "labelSelector" => {
            &[(&[RESOURCE_CHECK, Text], RESOURCE_CHECK)]
        }
        "check" => &[(&[PATH_CHECK, Text], DECISION), (&[RESOURCE_CHECK, Text], DECISION)],
        "allowed" | "errored" => &[(&[DECISION], Bool)],
        "reason" | "error" => &[(&[DECISION], Text)],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everything_that_can_be_evaluated_has_a_signature() {
        for known in crate::library::overloads().filter(|it| !it.name.ends_with("{}")) {
            let found = overloads(known.name, known.method);
            assert!(found.iter().any(|it| it.0.len() == known.arity), "{}", known.name);
        }
    }
}
