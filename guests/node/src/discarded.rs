//! Finds what is well typed, and yet has no effect because the node discards it.

use plimsoll_cel::did_you_mean;
use serde_json::Value;

use crate::{
    input::Input,
    path::{self, Path},
    protobuf, report,
    rules::{KUBELET_TYPE, Rules, Type},
    types::Problem,
};

pub(crate) fn find(rules: &Rules, input: &Input<'_>, object: usize) -> Vec<Problem> {
    let object = &input.objects[object];
    if input.is_environment() {
        return unknown_variables(rules, &object.value);
    }
    let mut found = Vec::new();
    let Some(layout) = object.layout.filter(|it| it.protobuf) else { return found };
    let of = rules.type_named(layout.type_name.as_deref().unwrap_or_default());
    unknown_members(rules, of, &object.value, &Path::default(), &mut found);
    for at in layout.kubelets.iter().filter_map(|it| Some(it.at.join(it.config.as_ref()?))) {
        found.extend(at.get(&object.value).into_iter().flat_map(|it| lost_fields(rules, it, &at)));
    }
    found
}

/// Any environment may have variables for other programs, so only a whole command is judged.
pub(crate) fn unknown_variables(rules: &Rules, environment: &Value) -> Vec<Problem> {
    let all = environment.as_object().filter(|_| rules.is_whole_command(environment));
    let names = all.into_iter().flat_map(|all| all.keys());
    let problem = |name: &String| Problem {
        path: Path::default().child(name),
        text: "is not a variable that either provisioning path sets".into(),
        help: did_you_mean(name, rules.environment.keys().map(String::as_str)),
        unknown: true,
    };
    names.filter(|name| rules.variable(name).is_none()).map(problem).collect()
}

fn unknown_members(rules: &Rules, of: &Type, value: &Value, at: &Path, found: &mut Vec<Problem>) {
    let named = |name: &Option<String>| name.as_ref().map(|name| rules.type_named(name));
    match (value, &of.prefix) {
        (Value::Object(map), _) => {
            for (key, value) in map {
                let field = protobuf::field(rules, of, key).map(|(_, of)| of);
                if let Some(of) = field.or(named(&of.values)) {
                    unknown_members(rules, of, value, &at.child(key), found);
                }
            }
        }
        (Value::Array(items), _) => {
            let Some(of) = named(&of.items) else { return };
            for (index, item) in items.iter().enumerate() {
                unknown_members(rules, of, item, &at.child(index), found);
            }
        }
        (Value::String(_) | Value::Number(_), Some(prefix)) => {
            let members: Vec<_> = of.choices.iter().map(|it| format!("{prefix}{it}")).collect();
            let text = path::text(value);
            if members.contains(&text) {
                return;
            }
            let shown = report::quote(&text, "a value");
            found.push(Problem {
                path: at.clone(),
                text: format!("has {shown}, which is not a known member, so the node ignores it"),
                help: Some(format!("use one of {}", report::list(members.iter().skip(1)))),
                unknown: true,
            });
        }
        _ => {}
    }
}

/// The fields of the kubelet's file that the kubelet knows and the message does not.
fn lost_fields(rules: &Rules, file: &Value, at: &Path) -> Vec<Problem> {
    let Some(carried) = rules.types.get(protobuf::KUBELET_TYPE).and_then(|it| it.fields.as_ref())
    else {
        return Vec::new();
    };
    let problem = |key: &String| {
        let (name, _) = protobuf::field(rules, rules.type_named(KUBELET_TYPE), key)
            .filter(|(name, _)| !carried.contains_key(*name))?;
        let field = Some(Path::from(name));
        let flag = rules.flags.iter().find(|(_, it)| it.field == field && it.removed.is_none());
        Some(Problem {
            path: at.child(key),
            text: "is a kubelet's field that this message lacks, so the node discards it".into(),
            help: flag.map(|(name, _)| format!("set the flag `--{name}` instead")),
            unknown: true,
        })
    };
    file.as_object().into_iter().flat_map(|file| file.keys()).filter_map(problem).collect()
}
