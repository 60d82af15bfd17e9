//! A compiled guest, checked against the contract.

use std::sync::OnceLock;

use plimsoll_contract::Diagnostic;
use wasmtime::{
    Engine,
    component::{
        Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Linker, Lower,
        types::{ComponentExtern, ComponentItem},
    },
};

use super::{
    cache::Cache,
    shape, split,
    store::{Session, Usage},
    wit::{self, Fact, File, Outcome, Phase, Product, Verdict},
};
use crate::{Fault, Kind, Module};

/// The version of the WIT package that this host implements.
pub const WIT_VERSION: &str = "1.0.0";
const PACKAGE: &str = "plimsoll:module/";

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// A guest's compiled code, which any number of modules share.
pub(crate) struct Guest {
    /// Instantiates the guest as it is before `load`.
    pub(super) fresh: InstancePre<Usage>,
    pub(super) load: ComponentExportIndex,
    pub(super) entry_point: ComponentExportIndex,
    is_split: bool,
    /// What a snapshot is made from. It is read for the first one.
    state: OnceLock<Option<split::State>>,
}

/// The interface that a world exports, and the function in it that each call runs.
fn exports(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Admission => ("admitter", "admit"),
        Kind::Csr => ("approver", "decide"),
        Kind::Node => ("configurator", "configure"),
        Kind::Render => ("renderer", "render"),
    }
}

impl Guest {
    pub(super) fn compile(engine: &Engine, cache: &Cache, module: &Module) -> Result<Self> {
        let (component, state) = match cache.embedded(module).and_then(|it| it.load(engine)) {
            Some((component, state)) => (component, Some(state)),
            None => code_and_state(engine, cache, module)?,
        };
        refuse_imports(engine, &component, state.is_some())?;

        let kind = module.manifest().kind;
        let interface = find_interface(engine, &component, kind)?;
        let find = Exports { component: &component, interface: &interface };
        let load = find.typed::<(&[File], &str), wit::Loaded>("load")?;
        let name = exports(kind).1;
        let entry_point = match kind {
            Kind::Admission => find.typed::<(&str, Phase, &str, &[Fact]), Outcome<String>>(name),
            Kind::Render => find.typed::<(&str, &[Fact]), Outcome<String>>(name),
            Kind::Csr => find.typed::<(&str, &str, &str, &[Fact]), Outcome<Verdict>>(name),
            Kind::Node => find.typed::<(&str, &[File], &[Fact]), Outcome<Product>>(name),
        }?;
        let fresh = link(&component, state.as_ref()).map_err(invalid)?;
        Ok(Self { fresh, load, entry_point, is_split: state.is_some(), state: OnceLock::new() })
    }

    /// Snapshots the guest as it is in `session`, if all of its state is in its memory.
    pub(super) fn snapshot(
        &self,
        module: &Module,
        session: &mut Session,
    ) -> Result<Option<InstancePre<Usage>>, Fault> {
        let component = self.fresh.component();
        let export = |name: &str| component.get_export_index(None, name);
        let exports = export(split::HEAD).zip(export(split::DUMP));
        let state =
            self.state.get_or_init(|| split::state(module.guest()).filter(|_| self.is_split));
        let Some((state, (head, dump))) = state.as_ref().zip(exports) else { return Ok(None) };
        let head: u64 = session.invoke(&head, ())?;
        let Some(state) = state.after(head, session.view(&dump)?) else { return Ok(None) };
        Ok(wasmtime::Module::from_binary(component.engine(), &state)
            .and_then(|state| link(component, Some(&state)))
            .inspect_err(|error| tracing::warn!(%error, "cannot snapshot a module"))
            .ok())
    }
}

/// The guest's code, and its state before `load` if it could be split from that.
fn code_and_state(
    engine: &Engine,
    cache: &Cache,
    module: &Module,
) -> Result<(Component, Option<wasmtime::Module>)> {
    let bytes = module.guest();
    let component = cache.get_or_compile(engine, module.guest_digest(), || {
        shape::check(bytes)?;
        let code = split::code(bytes).and_then(|code| Component::from_binary(engine, &code).ok());
        code.map_or_else(|| Component::from_binary(engine, bytes), Ok).map_err(invalid)
    })?;
    // `split::state` refuses a guest that itself uses the name of this import.
    let is_split = component.component_type().get_import(engine, split::STATE).is_some();
    let state = is_split.then(|| split::state(bytes)).flatten();
    let state = state.map(|it| wasmtime::Module::from_binary(engine, &it.initial));
    Ok((component, state.transpose().map_err(invalid)?))
}

fn invalid(error: wasmtime::Error) -> Diagnostic {
    Diagnostic::new(format!("the guest cannot be compiled: {error:#}").replace('\n', " "))
}

fn link(
    component: &Component,
    state: Option<&wasmtime::Module>,
) -> wasmtime::Result<InstancePre<Usage>> {
    let mut linker = Linker::new(component.engine());
    if let Some(state) = state {
        linker.root().module(split::STATE, state)?;
    }
    linker.instantiate_pre(component)
}

/// Refuses every import except types, which `use` in WIT imports.
fn refuse_imports(engine: &Engine, component: &Component, is_split: bool) -> Result<()> {
    fn first_non_type(engine: &Engine, name: &str, item: &ComponentItem) -> Option<String> {
        match item {
            ComponentItem::Type(_) => None,
            ComponentItem::ComponentInstance(instance) => {
                let non_type = |(inner, item): (&str, ComponentExtern<'_>)| {
                    first_non_type(engine, &format!("{name}#{inner}"), &item.ty)
                };
                instance.exports(engine).find_map(non_type)
            }
            _ => Some(name.to_owned()),
        }
    }
    let ty = component.component_type();
    let mut imports = ty.imports(engine).filter(|(name, _)| !(is_split && *name == split::STATE));
    match imports.find_map(|(name, import)| first_non_type(engine, name, &import.ty)) {
        Some(name) => Err(Diagnostic::new(format!(
            "the guest imports `{name}`, but a guest may import no function"
        ))
        .with_help(
            "build it without WASI (Rust: `wasm32-unknown-unknown`; jco: `--disable all`; \
             componentize-py: `--stub-wasi`), and ask for what it needs as facts",
        )),
        None => Ok(()),
    }
}

/// The name of the export that implements `kind`.
fn find_interface(engine: &Engine, component: &Component, kind: Kind) -> Result<String> {
    let wanted = format!("{PACKAGE}{}@{WIT_VERSION}", exports(kind).0);
    let ty = component.component_type();
    let names: Vec<_> = ty.exports(engine).map(|(name, _)| name).collect();
    if names.contains(&wanted.as_str()) {
        return Ok(wanted);
    }
    let plimsoll_exports = names.iter().filter_map(|name| name.strip_prefix(PACKAGE));
    let plimsoll_exports: Vec<_> =
        plimsoll_exports.map(|rest| rest.split_once('@').unwrap_or((rest, "none"))).collect();
    if let Some((_, version)) = plimsoll_exports.iter().find(|(_, version)| *version != WIT_VERSION)
    {
        return Err(Diagnostic::new(format!(
            "the guest implements version `{version}` of `plimsoll:module`, \
             but this version of Plimsoll knows only `{WIT_VERSION}`"
        ))
        .with_help("upgrade Plimsoll, or build the guest against a version that it knows"));
    }
    let implements =
        |kind: &Kind| plimsoll_exports.iter().any(|(name, _)| *name == exports(*kind).0);
    Err(Diagnostic::new(match Kind::ALL.into_iter().find(implements) {
        Some(world) => {
            format!("the module's kind is `{kind}`, but its guest implements the `{world}` world")
        }
        None => format!("the guest does not implement the `{kind}` world: it lacks `{wanted}`"),
    }))
}

struct Exports<'a> {
    component: &'a Component,
    interface: &'a str,
}

impl Exports<'_> {
    fn typed<P: ComponentNamedList + Lower, R: Lift>(
        &self,
        name: &str,
    ) -> Result<ComponentExportIndex> {
        let interface = self.component.get_export_index(None, self.interface);
        let missing =
            || Diagnostic::new(format!("the guest's `{}` lacks `{name}`", self.interface));
        let (item, index) =
            self.component.get_export(interface.as_ref(), name).ok_or_else(missing)?;
        let ty = self.component.component_type();
        let checked = match item {
            ComponentItem::ComponentFunc(func) => func.typecheck::<P, (R,)>(&ty.instance_type()),
            _ => Err(wasmtime::format_err!("it is not a function")),
        };
        checked.map(|()| index).map_err(|error| {
            Diagnostic::new(format!("the guest's `{name}` does not fit the contract: {error:#}"))
        })
    }
}
