//! Evaluates the parts of `rules.yaml` that depend only on the settings, once at load.

use plimsoll_cel::{Arena, Env, Scope, Value, Variable, names};
use plimsoll_sdk::{Diagnostic, Facts, contract::facts::Want};
use plimsoll_yaml::Field;

use super::expression::{Read, compile, expression_field, text_or_expression};
use crate::functions::{FunctionHost, Functions};

const OBJECT_FIELDS: [&str; 5] =
    ["apiVersion", "apiVersionExpression", "kind", "namespace", "namespaceExpression"];

pub(super) struct SettingsEvaluator<'s> {
    /// Declares `settings` and the decoding functions, but nothing about a request.
    pub(super) env: Env,
    pub(super) functions: &'s Functions,
    pub(super) settings: (Variable, Value<'static>),
}

impl SettingsEvaluator<'_> {
    fn with_scope<T>(&self, evaluate: impl FnOnce(&mut Scope<'_, '_>) -> T) -> T {
        let (arena, facts) = (Arena::new(), Facts::default());
        let host = FunctionHost::new(self.functions, &facts);
        let mut scope = Scope::with_host(&self.env, &arena, &host);
        scope.set(self.settings.0, self.settings.1);
        evaluate(&mut scope)
    }

    fn text(&self, owner: &Field<'_>, key: &str) -> Read<String> {
        let text = text_or_expression(owner, key, &self.env)?;
        self.with_scope(|scope| text.eval(scope))
    }

    /// Runs an entry of `checks`, and gives its warning if it has one.
    pub(super) fn check(&self, check: &Field<'_>) -> Read<Option<Diagnostic>> {
        check.only(&["require", "message", "messageExpression", "severity"])?;
        let severity =
            check.get("severity").map(|s| s.one_of(&["error", "warning"])).transpose()?;
        let require = compile(&check.required("require")?, &self.env, Some("bool"))?;
        let message = text_or_expression(check, "message", &self.env)?;
        let help = match self.with_scope(|scope| require.is_true(scope)) {
            Ok(true) => return Ok(None),
            Ok(false) => None,
            Err(cause) => Some(cause.message),
        };
        let message = crate::rule::one_line(&self.with_scope(|scope| message.eval(scope))?);
        let finding = Diagnostic { message, position: check.position(), help };
        if severity == Some("warning") { Ok(Some(finding)) } else { Err(finding) }
    }

    pub(super) fn signers(&self, file: &Field<'_>) -> Read<Vec<String>> {
        let (field, mut signers) = match expression_field(file, "signers")? {
            Some(field) => {
                let expression = compile(&field, &self.env, Some("list"))?;
                let signers = self.with_scope(|scope| match expression.eval(scope)? {
                    Value::List(items) => (items.iter())
                        .map(|item| item.as_str().map(str::to_owned))
                        .collect::<Option<Vec<_>>>()
                        .ok_or_else(|| expression.problem("must give only strings")),
                    other => Err(expression.type_error(other.type_name(), "list")),
                })?;
                (field, signers)
            }
            None => {
                let items = file.list("signers")?;
                let signers = items.iter().map(|item| item.text().map(str::to_owned));
                (file.required("signers")?, signers.collect::<Read<_>>()?)
            }
        };
        if let Some(wrong) = signers.iter().find(|signer| !is_signer(signer)) {
            let problem = field
                .error(&format!("has `{}`, which is not a signer's name", wrong.escape_debug()));
            return Err(
                problem.with_help("write `DOMAIN/NAME`, such as `kubernetes.io/kubelet-serving`")
            );
        }
        signers.sort();
        signers.dedup();
        if signers.is_empty() { Err(field.error("names no signer")) } else { Ok(signers) }
    }

    /// The kind of fact that an entry of `facts` declares, and whether its condition is true.
    pub(super) fn fact(&self, fact: &Field<'_>) -> Read<(Want, bool)> {
        let common = ["name", "type", "condition"];
        fact.only(&[&common[..], &OBJECT_FIELDS].concat())?;
        let kind = match fact.required("type")?.one_of(&["objects", "accessReviews", "dns"])? {
            "objects" => {
                let has_namespace =
                    fact.get("namespace").or(fact.get("namespaceExpression")).is_some();
                let namespace = has_namespace.then(|| self.text(fact, "namespace")).transpose()?;
                Want::Objects {
                    api_version: self.text(fact, "apiVersion")?,
                    kind: fact.required("kind")?.text()?.into(),
                    namespace: namespace.filter(|namespace| !namespace.is_empty()),
                }
            }
            "dns" => fact.only(&common).map(|()| Want::Dns)?,
            _ => fact.only(&common).map(|()| Want::AccessReviews)?,
        };
        let Some(condition) = fact.get("condition") else { return Ok((kind, true)) };
        let condition = compile(&condition, &self.env, Some("bool"))?;
        Ok((kind, self.with_scope(|scope| condition.is_true(scope))?))
    }
}

fn is_signer(name: &str) -> bool {
    name.split_once('/').is_some_and(|(domain, path)| {
        domain.contains('.')
            && [domain, path].iter().all(|part| names::dns1123_subdomain(part).is_empty())
    })
}
