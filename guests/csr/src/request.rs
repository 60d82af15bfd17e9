//! A CertificateSigningRequest as rules see it.

use plimsoll_cel::{Arena, Fields, Map, Value};
use plimsoll_sdk::Diagnostic;

use crate::pkcs10::Pkcs10;

macro_rules! fields {
    ($($name:literal $(: $inner:expr)?),*) => {
        Fields(&[$(($name, fields!(@inner $($inner)?))),*])
    };
    (@inner) => { Fields::ANY };
    (@inner $inner:expr) => { $inner };
}

pub(crate) const REQUEST: Fields = fields!(
    "name", "signerName", "usages", "expirationSeconds", "parsed", "parseError",
    "signatureValid", "signatureAlgorithm", "dnsNames", "ipAddresses", "emailAddresses",
    "uris", "otherNameCount", "extensions",
    "key": fields!("algorithm", "bits"),
    "subject": fields!(
        "commonName", "serialNumber", "organizations", "organizationalUnits", "countries",
        "localities", "provinces", "streetAddresses", "postalCodes", "attributes"
    )
);
pub(crate) const REQUESTER: Fields = fields!("username", "uid", "groups", "extra");

/// The API object, whose fields are read with their types checked.
#[derive(Clone, Copy)]
pub(crate) struct Object<'a>(pub(crate) Value<'a>);

type Read<T> = Result<T, Diagnostic>;

impl<'a> Object<'a> {
    fn get(self, path: &str) -> Option<Value<'a>> {
        let found = path.split('.').try_fold(self.0, |value, name| value.field(name));
        found.filter(|value| *value != Value::Null)
    }

    fn typed(self, path: &str, empty: Value<'a>, noun: &str) -> Read<Value<'a>> {
        match self.get(path).unwrap_or(empty) {
            Value::List(items) if items.iter().any(|item| item.as_str().is_none()) => None,
            value => Some(value).filter(|value| value.type_name() == empty.type_name()),
        }
        .ok_or_else(|| Diagnostic::new(format!("the request's `{path}` must be {noun}")))
    }

    pub(crate) fn text(self, path: &str) -> Read<&'a str> {
        Ok(self.typed(path, Value::Str(""), "a string")?.as_str().unwrap_or_default())
    }

    fn texts(self, path: &str) -> Read<Value<'a>> {
        self.typed(path, Value::List(&[]), "a list of strings")
    }

    /// The request's state, if it is already denied, failed, approved or issued.
    pub(crate) fn final_state(self) -> Option<&'static str> {
        let conditions = match self.get("status.conditions") {
            Some(Value::List(conditions)) => conditions,
            _ => &[],
        };
        let is_true = |kind: &str| {
            conditions.iter().any(|condition| {
                let text = |name| Object(*condition).text(name).unwrap_or_default();
                // The API server fills in a missing status with `True`.
                text("type") == kind && matches!(text("status"), "True" | "")
            })
        };
        let states =
            [("Denied", "denied"), ("Failed", "marked as failed"), ("Approved", "approved")];
        let state = states.into_iter().find(|(kind, _)| is_true(kind)).map(|(_, state)| state);
        state.or(self
            .get("status.certificate")
            .filter(|pem| *pem != Value::Str(""))
            .map(|_| "issued"))
    }

    /// The variable `requester`.
    pub(crate) fn requester(self, arena: &'a Arena) -> Read<Value<'a>> {
        Ok(Value::record(
            arena,
            [
                ("username", Value::Str(self.text("spec.username")?)),
                ("uid", Value::Str(self.text("spec.uid")?)),
                ("groups", self.texts("spec.groups")?),
                ("extra", self.typed("spec.extra", Value::Map(Map::default()), "a map")?),
            ],
        ))
    }

    /// The variable `request`. If it cannot be parsed, the PKCS#10 fields are empty.
    pub(crate) fn request(
        self,
        arena: &'a Arena,
        parsed: &Result<Pkcs10<'a>, &'static str>,
        signature_valid: bool,
    ) -> Read<Value<'a>> {
        let (pkcs10, error) = match parsed {
            Ok(pkcs10) => (pkcs10, ""),
            Err(error) => (&Pkcs10::default(), *error),
        };
        let text = |text: &str| Value::string(arena, text);
        let texts = |all: &[String]| Value::list(arena, all.iter().map(|one| text(one)));
        let extensions = pkcs10.extensions.iter().map(|extension| {
            Value::record(
                arena,
                [
                    ("oid", text(&extension.oid)),
                    ("critical", Value::Bool(extension.critical)),
                    ("value", Value::Bytes(extension.value)),
                ],
            )
        });
        let key = [
            ("algorithm", text(pkcs10.key_algorithm)),
            ("bits", Value::Int(pkcs10.key_bits as i64)),
        ];
        Ok(Value::record(
            arena,
            [
                ("name", Value::Str(self.text("metadata.name")?)),
                ("signerName", Value::Str(self.text("spec.signerName")?)),
                ("usages", self.texts("spec.usages")?),
                (
                    "expirationSeconds",
                    self.typed("spec.expirationSeconds", Value::Int(0), "an integer")?,
                ),
                ("parsed", Value::Bool(error.is_empty())),
                ("parseError", Value::Str(error)),
                ("signatureValid", Value::Bool(signature_valid)),
                ("signatureAlgorithm", text(&pkcs10.signature_algorithm)),
                ("key", Value::record(arena, key)),
                ("subject", subject(arena, &pkcs10.subject)),
                ("dnsNames", texts(&pkcs10.dns_names)),
                ("ipAddresses", texts(&pkcs10.ip_addresses)),
                ("emailAddresses", texts(&pkcs10.email_addresses)),
                ("uris", texts(&pkcs10.uris)),
                ("otherNameCount", Value::Int(pkcs10.other_names as i64)),
                ("extensions", Value::list(arena, extensions)),
            ],
        ))
    }
}

fn subject<'a>(arena: &'a Arena, attributes: &[(String, Option<String>)]) -> Value<'a> {
    let values = |expected_oid: &'static str| {
        let of_type = attributes.iter().filter(move |(oid, _)| oid == expected_oid);
        of_type.filter_map(|(_, value)| Some(Value::string(arena, value.as_deref()?)))
    };
    let all = |oid| Value::list(arena, values(oid));
    // If an attribute is repeated, the signer keeps the last.
    let last = |oid| values(oid).next_back().unwrap_or(Value::Str(""));
    let attributes = attributes.iter().map(|(oid, value)| {
        let value = value.as_deref().map_or(Value::Null, |text| Value::string(arena, text));
        Value::record(arena, [("oid", Value::string(arena, oid)), ("value", value)])
    });
    Value::record(
        arena,
        [
            ("commonName", last("2.5.4.3")),
            ("serialNumber", last("2.5.4.5")),
            ("countries", all("2.5.4.6")),
            ("localities", all("2.5.4.7")),
            ("provinces", all("2.5.4.8")),
            ("streetAddresses", all("2.5.4.9")),
            ("organizations", all("2.5.4.10")),
            ("organizationalUnits", all("2.5.4.11")),
            ("postalCodes", all("2.5.4.17")),
            ("attributes", Value::list(arena, attributes)),
        ],
    )
}
