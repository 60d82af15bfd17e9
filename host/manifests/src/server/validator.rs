//! Runs the API server's own validation on a request, and records what that had to assume.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use plimsoll_defaults::{Builtin, UnknownField};
use plimsoll_validation::{
    Availability, CustomKind, Definition, FieldError, GatedField, KubernetesVersion, UnknownFields,
    gated_fields, validate_builtin, validate_definition, validate_metadata,
};
use serde_json::Value;

use super::{applied::Applied, lookup::Lookup};
use crate::request::RequestAttributes;

/// The oldest minor release whose rules for values have been compared with its API server.
const OLDEST_COMPARED: u8 = 29;
/// How many kinds a note names.
const MAX_NAMED_KINDS: usize = 10;

/// Validates the requests of one [`Server`](super::Server).
pub(super) struct Validator {
    release: KubernetesVersion,
    /// The kinds of which only the metadata was validated, each with whether it is built in.
    unvalidated: Mutex<BTreeSet<(bool, String)>>,
}

/// The validation of one request.
pub(super) struct Validation<'a> {
    validator: &'a Validator,
    lookup: &'a Lookup<'a>,
    kind: Kind,
    dropped: UnknownFields,
    /// Set for an update from a manifest.
    applied: Option<Applied>,
    errors: Vec<FieldError>,
}

#[derive(Clone, Copy)]
enum Kind {
    NotServed,
    Builtin(Builtin),
    /// Built in, but in a version whose fields are not known.
    OtherVersion,
    Custom,
}

impl Validator {
    pub(super) fn new(release: KubernetesVersion) -> Self {
        Self { release, unvalidated: Mutex::default() }
    }

    /// Starts with whether the request's version is served, and with the fields of `object` as it
    /// is written.
    pub(super) fn start<'a>(
        &'a self,
        lookup: &'a Lookup<'a>,
        head: &RequestAttributes,
        definition: Option<&Definition>,
        [object, old]: [&Value; 2],
        warnings: &mut Vec<String>,
    ) -> Validation<'a> {
        let ((api_version, kind), release) = (head.object_type(), self.release);
        let served = match definition {
            Some(definition) => definition.serve(&api_version).map(|version| {
                warnings.extend(version.warning.clone());
                Kind::Custom
            }),
            None => match release.availability(&api_version, &kind) {
                Availability::Custom => Ok(Kind::Custom),
                Availability::Refused(error) => Err(error),
                Availability::Served { warning, assumption } => {
                    warnings.extend(warning);
                    assumption.into_iter().for_each(|assumption| lookup.assume(assumption));
                    Ok(Builtin::find(&api_version, &kind).map_or(Kind::OtherVersion, Kind::Builtin))
                }
            },
        };
        let (kind, errors) = match served {
            Ok(kind @ Kind::Builtin(of)) => (kind, release.lacking_fields(of, object)),
            Ok(kind) => (kind, Vec::new()),
            Err(error) => (Kind::NotServed, vec![error]),
        };
        let (dropped, applied) = (UnknownFields::default(), Applied::of(object, old));
        Validation { validator: self, lookup, kind, dropped, applied, errors }
    }

    /// Notes on the kinds that were not fully validated.
    pub(super) fn notes(&self) -> Vec<String> {
        let all = self.unvalidated.lock().unwrap_or_else(PoisonError::into_inner);
        let note = |(is_builtin, reason): (bool, &str)| {
            let kinds: Vec<_> =
                all.iter().filter(|it| it.0 == is_builtin).map(|it| &*it.1).collect();
            let more = match kinds.len().saturating_sub(MAX_NAMED_KINDS) {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let named = kinds[..kinds.len().min(MAX_NAMED_KINDS)].join(", ");
            (!kinds.is_empty())
                .then(|| format!("{reason}, so only metadata was validated for {named}{more}"))
        };
        let reasons = [
            (false, "no CRD is among the manifests or `--facts`"),
            (true, "Plimsoll has no rules for these versions"),
        ];
        reasons.into_iter().filter_map(note).collect()
    }
}

impl Validation<'_> {
    /// Takes the fields that decoding dropped.
    pub(super) fn add_unknown(&mut self, fields: Vec<UnknownField>, warnings: &mut Vec<String>) {
        match self.kind {
            Kind::NotServed => {}
            Kind::Builtin(of) => {
                self.dropped = self.validator.release.sort_unknown(of, fields);
                self.errors.append(&mut self.dropped.refused);
                let newest = KubernetesVersion::newest_known();
                let doubt = |error| format!("as of Kubernetes {newest}, {error}");
                warnings.extend(self.dropped.doubtful.iter().map(doubt));
            }
            _ => self.errors.extend(fields.into_iter().map(FieldError::from)),
        }
    }

    /// Validates the final object, unless the request is a deletion, and returns all errors.
    pub(super) fn finish(
        mut self,
        head: &RequestAttributes,
        custom: Option<&CustomKind>,
        [object, old]: [&Value; 2],
        warnings: &mut Vec<String>,
    ) -> Vec<FieldError> {
        let mut errors = self.validate(head, custom, [object, old], warnings);
        // A change counts only if `kubectl apply` would make it. What is wrong in a new object too
        // always counts.
        if let Some(applied) = self.applied.as_ref().filter(|_| !errors.is_empty()) {
            let applied = applied.objects(object, old);
            let forms = [applied.each_ref(), [object, &Value::Null]];
            let real =
                forms.map(|form| self.validate(head, custom, form, &mut Vec::new())).concat();
            errors.retain(|error| {
                real.iter().any(|it| it.path == error.path && it.cause == error.cause)
            });
        }
        self.errors.extend(errors.into_iter().filter(|error| !self.dropped.could_explain(error)));
        self.errors
    }

    fn validate(
        &self,
        head: &RequestAttributes,
        custom: Option<&CustomKind>,
        [object, old]: [&Value; 2],
        warnings: &mut Vec<String>,
    ) -> Vec<FieldError> {
        let (release, rules) = (self.validator.release, KubernetesVersion::default());
        match (self.kind, custom) {
            (Kind::NotServed, _) => Vec::new(),
            _ if object.is_null() => Vec::new(),
            (Kind::Builtin(_), _) => {
                if !(OLDEST_COMPARED..=rules.minor()).contains(&release.minor()) {
                    self.lookup.assume(format!(
                        "kinds and fields are those of Kubernetes {}, but values are validated as in 1.{}",
                        release.min(KubernetesVersion::newest_known()),
                        release.minor().clamp(OLDEST_COMPARED, rules.minor())
                    ));
                }
                for GatedField { path, gate, .. } in gated_fields(object, release) {
                    self.lookup.assume(format!(
                        "in {}, `{path}` of a {} needs the feature gate `{gate}`; without it a cluster drops the field",
                        release.min(rules), head.kind
                    ));
                }
                if head.kind == "CustomResourceDefinition" {
                    return validate_definition(object, old, release);
                }
                let errors = validate_builtin(object, old, release);
                // An older server takes some objects that cannot work, such as a StatefulSet
                // whose Pods it then refuses.
                if errors.is_empty() && release < rules {
                    let later = validate_builtin(object, old, rules).into_iter();
                    warnings.extend(
                        later.map(|error| format!("Kubernetes {rules} would refuse this: {error}")),
                    );
                }
                errors
            }
            (_, Some(custom)) => {
                let report = custom.validate(object, old);
                for unchecked in report.unchecked {
                    let kind = &head.kind;
                    self.lookup.assume(format!("for {kind}, {unchecked}; it is assumed to hold"));
                }
                warnings.extend(report.warnings);
                report.errors
            }
            (kind, None) => {
                let is_builtin = matches!(kind, Kind::OtherVersion);
                let name = format!("{} ({})", head.kind, head.object_type().0);
                let all = self.validator.unvalidated.lock();
                all.unwrap_or_else(PoisonError::into_inner).insert((is_builtin, name));
                validate_metadata(object, old, is_builtin)
            }
        }
    }
}
