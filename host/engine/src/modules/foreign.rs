//! What a module has of Kyverno, Gatekeeper and conftest, as far as that shows before it is loaded.
//!
//! It only decides which of several modules gets a setting. The guest checks the setting itself.

use plimsoll_manifests::Object;
use plimsoll_runtime::Module;

/// The settings that only modules with policies of conftest, or of Gatekeeper, have.
pub(super) const SETTINGS: [&str; 2] = ["conftest", "gatekeeper"];

pub(super) struct ForeignPolicies {
    /// Each name that one of the policies may have in the module.
    pub(super) names: Vec<String>,
    /// Those of [`SETTINGS`] that the module has.
    pub(super) settings: Vec<&'static str>,
}

impl ForeignPolicies {
    /// `objects` are the manifests in `module`.
    pub(super) fn of(module: &Module, objects: &[Object]) -> Self {
        let is_constraint = |it: &Object| it.group() == "constraints.gatekeeper.sh";
        let is_kyverno =
            |it: &Object| it.group() == "policies.kyverno.io" && it.kind.ends_with("Policy");
        let mut names = Vec::new();
        for policy in objects.iter().filter(|it| is_constraint(it) || is_kyverno(it)) {
            let name = match policy.kind.starts_with("Namespaced") {
                true => {
                    format!("{}/{}", policy.namespace.as_deref().unwrap_or("default"), policy.name)
                }
                false => policy.name.clone(),
            };
            names.extend([format!("{}/{name}", policy.kind), name]);
        }
        let rego = module.files().iter().filter(|(path, _)| path.ends_with(".rego"));
        let rules =
            Vec::from_iter(rego.flat_map(|(_, bytes)| rules(&String::from_utf8_lossy(bytes))));
        let has = [!rules.is_empty(), objects.iter().any(is_constraint)];
        let settings =
            SETTINGS.into_iter().zip(has).filter_map(|(name, has)| has.then_some(name)).collect();
        Self { names: [names, rules].concat(), settings }
    }
}

/// `PACKAGE.RULE` for each line that starts like a rule that denies or warns.
fn rules(text: &str) -> Vec<String> {
    let first_word = |line: &str| {
        String::from_iter(line.chars().take_while(|it| it.is_alphanumeric() || "_.".contains(*it)))
    };
    let lines = || text.lines().map(str::trim_start);
    let package = lines()
        .find_map(|line| line.strip_prefix("package "))
        .map(|it| first_word(it.trim_start()));
    let rules =
        lines().filter(|line| ["deny", "violation", "warn"].iter().any(|it| line.starts_with(it)));
    rules.filter_map(|line| Some(format!("{}.{}", package.as_ref()?, first_word(line)))).collect()
}
