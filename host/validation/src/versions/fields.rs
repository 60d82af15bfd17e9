//! The fields that a release lacks or adds, compared with the types that decoding uses.

use plimsoll_defaults::{Builtin, Shape, UnknownField};
use serde_json::Value;

use super::{release::KubernetesVersion, table::TABLE};
use crate::{
    error::{Cause, FieldError},
    field::{self, Field},
};

const CRD_SCHEMA: &str = "apiextensions/v1.JSONSchemaProps";

/// The fields that decoding dropped, sorted by what one release makes of them.
#[derive(Debug, Default)]
pub struct UnknownFields {
    /// Those that the release refuses.
    pub refused: Vec<FieldError>,
    /// Those that no known release has, but that this later one might.
    pub doubtful: Vec<FieldError>,
    /// The JSON pointers of those that the release has.
    accepted: Vec<String>,
}

impl UnknownFields {
    /// Whether `error` may only be due to the loss of a field that the release has, such as one of
    /// several alternatives.
    pub fn could_explain(&self, error: &FieldError) -> bool {
        let parent = |pointer: &str| pointer.rsplit_once('/').map_or(0, |(parent, _)| parent.len());
        let mut dropped = self.accepted.iter().chain(self.doubtful.iter().map(|it| &it.pointer));
        dropped.any(|dropped| {
            let owner = &dropped[..parent(dropped)];
            error.pointer == owner
                || error.cause == Cause::Required
                    && error.pointer[..parent(&error.pointer)] == *owner
        })
    }
}

impl KubernetesVersion {
    /// The fields of `object`, as it is written, that decoding knows but this release does not.
    pub fn lacking_fields(self, of: Builtin, object: &Value) -> Vec<FieldError> {
        if self == Self::default() {
            return Vec::new();
        }
        field::validate(object, |object| self.report_lacking(&Shape::Struct(of), object))
    }

    fn report_lacking(self, shape: &Shape, field: Field<'_>) {
        match shape {
            Shape::List(of) => field.items().for_each(|item| self.report_lacking(of, item)),
            Shape::Map(of) => {
                field.entries().for_each(|(key, _)| self.report_lacking(of, field.get(key)));
            }
            Shape::Struct(of) => {
                for (name, shape) in of.fields() {
                    let Some(child) = field.optional(name) else { continue };
                    match TABLE.lacking.get(&(of.name(), name)) {
                        Some(lacking) if lacking.contains(&self.row()) => {
                            let history = self.history(|release| !lacking.contains(&release));
                            child.report(Cause::UnknownField, history);
                        }
                        _ if !holds_schema(*of, name) => self.report_lacking(&shape, child),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    /// Sorts the fields that decoding dropped from an object of the type `of`.
    pub fn sort_unknown(self, of: Builtin, fields: Vec<UnknownField>) -> UnknownFields {
        let mut sorted = UnknownFields::default();
        for field in fields {
            let Some(owner) = strict_owner(of, &field.pointer) else { continue };
            let extra = TABLE.extra.iter().find(|(key, _)| **key == (owner.name(), &*field.name));
            match extra {
                Some((_, having)) if having.contains(&self.row()) => {
                    sorted.accepted.push(field.pointer);
                }
                Some((_, having)) => {
                    let detail = self.history(|release| having.contains(&release));
                    sorted.refused.push(FieldError { detail, ..field.into() });
                }
                None if self.is_known() => sorted.refused.push(field.into()),
                None => sorted.doubtful.push(field.into()),
            }
        }
        sorted
    }

    /// When a field that this release lacks came or went.
    fn history(self, has: impl Fn(u8) -> bool) -> String {
        let came = |release: &&u8| has(**release);
        let before = TABLE.releases.range(..self.row()).rfind(came);
        match (TABLE.releases.range(self.row()..).find(came), before) {
            (Some(first), _) => format!("it came in Kubernetes 1.{first}, after {self}"),
            (None, Some(last)) => format!("it was removed in Kubernetes 1.{}", last + 1),
            (None, None) => String::new(),
        }
    }
}

/// Whether the field of a CRD's schema holds another schema, which decodes itself and so ignores
/// unknown fields.
fn holds_schema(of: Builtin, name: &str) -> bool {
    of.name() == CRD_SCHEMA && matches!(name, "items" | "additionalProperties")
}

/// The struct that has the field at `pointer`, unless the server ignores unknown fields there.
fn strict_owner(root: Builtin, pointer: &str) -> Option<Builtin> {
    let mut shape = Shape::Struct(root);
    for token in pointer.rsplit_once('/')?.0.split('/').skip(1) {
        shape = match shape {
            Shape::List(of) | Shape::Map(of) => *of,
            Shape::Struct(of) => of.fields().find(|(name, _)| *name == token)?.1,
            _ => return None,
        };
    }
    match shape {
        Shape::Struct(of) => Some(of),
        _ => None,
    }
}
