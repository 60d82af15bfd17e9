//! Checks the fields of a NodeConfig that hold another language.

use plimsoll_cel::Env;
use plimsoll_sdk::Diagnostic;

use super::NODE_CONFIG;
use crate::{
    input::{Input, ObjectPath},
    report::Report,
};

/// What nodeadm gives to `maxPodsExpression`.
const VARIABLES: [&str; 3] = ["default_enis", "ips_per_eni", "max_pods"];

pub(in crate::input) fn check(
    input: &Input<'_>,
    place: impl Fn(Diagnostic) -> Diagnostic,
    report: &mut Report,
) {
    for (object, _) in input.objects.iter().enumerate().filter(|(_, it)| it.is_a(NODE_CONFIG)) {
        let field = |path: &str| {
            let at = ObjectPath { object, path: path.into() };
            let text = input.get(&at)?.as_str().filter(|text| !text.is_empty())?;
            Some((text, input.locate(&at)))
        };
        if let Some((text, (name, at))) = field("spec.containerd.config")
            && let Err(error) = toml::de::DeTable::parse(text)
        {
            let before = text.as_bytes().iter().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|byte| **byte == b'\n').count() + 1;
            let message = format!("`{name}` is not TOML: {} in its line {line}", error.message());
            let help = "nodeadm stops when it cannot merge this into containerd's file";
            report.refuse(place(Diagnostic::new(message).at(at).with_help(help)));
        }
        if let Some((text, (name, at))) = field("spec.kubelet.maxPodsExpression") {
            let mut env = Env::new();
            VARIABLES.into_iter().for_each(|name| _ = env.variable(name));
            if env.compile(text).is_err() {
                let message = format!("`{name}` does not compile, so nodeadm ignores it");
                let help = format!("write CEL over {}", crate::report::list(VARIABLES));
                report.warn(place(Diagnostic::new(message).at(at).with_help(help)));
            }
        }
    }
}
