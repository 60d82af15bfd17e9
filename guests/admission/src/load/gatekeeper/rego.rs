//! Compiles a ConstraintTemplate's Rego.

use std::rc::Rc;

use plimsoll_rego::{File, Place, Program, Version};
use plimsoll_sdk::{Diagnostic, admission::Check, contract::facts::Want};
use serde_json::{Value, json};

use super::{inventory, matching::excluded_from};
use crate::{
    describe::namespaces,
    load::{
        objects::{Foreign, Objects},
        reader::Reader,
    },
    rego::{
        RegoCheck,
        gatekeeper::{RegoConstraint, RegoTemplate},
    },
};

pub(in crate::load) type CompileRego =
    fn(&Foreign<'_>, &Reader<'_>, &Objects<'_>) -> Option<Compiled>;

pub(in crate::load) struct Compiled {
    pub(super) with_parameters: Box<dyn Fn(Value) -> Box<dyn RegoCheck>>,
    pub(super) wants: Vec<Want>,
}

/// `source` has the fields `rego` and `libs`. `None` has been reported.
pub(in crate::load) fn compile_rego(
    template: &Foreign<'_>,
    source: &Reader<'_>,
    objects: &Objects<'_>,
) -> Option<Compiled> {
    let fields = [vec![source.require("rego")], source.get("libs").items()].concat();
    let version = source.get("version").one_of(&[
        ("v0", Version::V0),
        ("v1", Version::V1),
        ("", Version::V0),
    ]);
    let names = Vec::from_iter(
        (0..fields.len())
            .map(|at| if at == 0 { "rego".into() } else { format!("libs[{}]", at - 1) }),
    );
    let version = version.or(Some(Version::V0));
    let texts = fields.iter().map(|field| field.text().unwrap_or_default());
    let files = Vec::from_iter(texts.zip(&names).map(|(text, name)| File { name, text, version }));
    let locate = |place: Place| {
        fields.get(place.file)?.offset_position(place.offset_in(files[place.file].text))
    };
    let report =
        |message, place, help| source.report(Diagnostic { message, position: locate(place), help });

    let program = Program::compile(&files);
    let program = program
        .map_err(|all| all.into_iter().for_each(|it| report(it.message, it.place, it.help)))
        .ok()?;
    let program = &*Box::leak(Box::new(program));
    let (outline, package) = (program.outline(), program.outline().package_of(0)?);
    let Some(rule) =
        outline.rules().iter().find(|it| it.package == package && it.name == "violation").cloned()
    else {
        fields[0].invalid("has no rule `violation`");
        return None;
    };
    let uses = outline.uses(&package);
    let skip = |reason: &str, place, help: &str| {
        for constraint in
            objects.constraints.iter().filter(|it| it.kind == super::kind_of(template))
        {
            let what = format!("Constraint `{}`", constraint.name);
            source.diagnostics.skip(&what, &format!("its template {reason}"), locate(place), help);
        }
    };
    if let Some(call) = uses.unavailable.first() {
        skip(&call.message, call.place, call.help.as_deref().unwrap_or_default());
        return None;
    }
    let (references, others): (Vec<_>, Vec<_>) =
        uses.data.iter().partition(|it| it.key(0) == Some("inventory"));
    for reference in
        others.into_iter().filter(|it| !outline.defines(it) && it.key(0) != Some("lib"))
    {
        report(
            "a template may read only `data.lib` and `data.inventory`".into(),
            reference.place,
            None,
        );
    }
    let Some(inventory) = inventory::kinds(&references, template, objects) else {
        let help = "put Gatekeeper's Config or a SyncSet in the source, to list the kinds";
        skip(
            "reads `data.inventory`, and does not say which kinds",
            references.first()?.place,
            help,
        );
        return None;
    };

    let needs_namespace = files.iter().any(|file| file.text.contains("namespaceObject"));
    let want = |kind: &String, version: &String| Want::Objects {
        api_version: version.clone(),
        kind: kind.clone(),
        namespace: None,
    };
    let wants =
        inventory.iter().flat_map(|(kind, versions)| versions.iter().map(|it| want(kind, it)));
    let wants = wants.chain(needs_namespace.then(namespaces)).collect();
    let check = Check { source: locate(rule.place), summary: rule.name.clone() };
    let (unsynced, needs_time) = (excluded_from("sync", objects), uses.time);
    let template = Rc::new(RegoTemplate {
        program,
        rule,
        check,
        inventory,
        unsynced,
        needs_namespace,
        needs_time,
    });
    let with_parameters = move |parameters: Value| {
        let parameters =
            program.constant(&if parameters.is_null() { json!({}) } else { parameters });
        Box::new(RegoConstraint { template: template.clone(), parameters }) as _
    };
    Some(Compiled { with_parameters: Box::new(with_parameters), wants })
}
