//! Refuses a guest that has more instances, memories or tables than a sandbox holds.
//!
//! Wasmtime enforces the same limits, but only after compiling the guest, and in words that depend
//! on how memory is reserved. It still catches what this count leaves out: the content of a module
//! or component that is passed around as an import or an alias.

use plimsoll_contract::Diagnostic;
use wasmparser::{
    ComponentAlias, ComponentExternalKind, ComponentInstance, ComponentOuterAliasKind as Outer,
    Encoding, Instance, Parser, Payload,
};

use super::allocation::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};

/// What instantiating a core module or a component creates, at the least.
#[derive(Clone, Copy, Default)]
struct Shape {
    instances: u64,
    memories: u64,
    tables: u64,
    longest_table: u64,
}

impl Shape {
    fn add(&mut self, other: Self) {
        self.instances = self.instances.saturating_add(other.instances);
        self.memories = self.memories.saturating_add(other.memories);
        self.tables = self.tables.saturating_add(other.tables);
        self.longest_table = self.longest_table.max(other.longest_table);
    }
}

/// A module or component that is being read, with those that it can instantiate, by index.
#[derive(Default)]
struct Scope {
    own: Shape,
    modules: Vec<Shape>,
    components: Vec<Shape>,
}

impl Scope {
    /// Takes up the index of an item that is defined elsewhere.
    fn skip(&mut self, kind: ComponentExternalKind) {
        match kind {
            ComponentExternalKind::Module => self.modules.push(Shape::default()),
            ComponentExternalKind::Component => self.components.push(Shape::default()),
            _ => {}
        }
    }

    fn read(&mut self, payload: Payload<'_>) -> Option<()> {
        match payload {
            Payload::MemorySection(section) => self.own.memories = section.count().into(),
            Payload::TableSection(section) => {
                for table in section {
                    let longest_table = table.ok()?.ty.initial;
                    self.own.add(Shape { tables: 1, longest_table, ..Shape::default() });
                }
            }
            Payload::InstanceSection(section) => {
                for instance in section {
                    if let Instance::Instantiate { module_index, .. } = instance.ok()? {
                        self.own.add(*self.modules.get(module_index as usize)?);
                        self.own.add(Shape { instances: 1, ..Shape::default() });
                    }
                }
            }
            Payload::ComponentInstanceSection(section) => {
                for instance in section {
                    if let ComponentInstance::Instantiate { component_index, .. } = instance.ok()? {
                        self.own.add(*self.components.get(component_index as usize)?);
                    }
                }
            }
            Payload::ComponentImportSection(section) => {
                for import in section {
                    self.skip(import.ok()?.ty.kind());
                }
            }
            Payload::ComponentExportSection(section) => {
                for export in section {
                    self.skip(export.ok()?.kind);
                }
            }
            Payload::ComponentAliasSection(section) => {
                for alias in section {
                    match alias.ok()? {
                        ComponentAlias::InstanceExport { kind, .. } => self.skip(kind),
                        ComponentAlias::Outer { kind: Outer::CoreModule, .. } => {
                            self.skip(ComponentExternalKind::Module);
                        }
                        ComponentAlias::Outer { kind: Outer::Component, .. } => {
                            self.skip(ComponentExternalKind::Component);
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        Some(())
    }
}

/// `None` for a damaged guest, which the compiler reports.
fn measure(guest: &[u8]) -> Option<Shape> {
    let mut open = Vec::new();
    for payload in Parser::new(0).parse_all(guest) {
        match payload.ok()? {
            Payload::Version { encoding, .. } => open.push((encoding, Scope::default())),
            Payload::End(_) => {
                let (encoding, Scope { own, .. }) = open.pop()?;
                match (open.last_mut(), encoding) {
                    (None, _) => return Some(own),
                    (Some((_, outer)), Encoding::Module) => outer.modules.push(own),
                    (Some((_, outer)), Encoding::Component) => outer.components.push(own),
                }
            }
            payload => open.last_mut()?.1.read(payload)?,
        }
    }
    None
}

pub(super) fn check(guest: &[u8]) -> Result<(), Diagnostic> {
    let Some(shape) = measure(guest) else { return Ok(()) };
    for (count, what, limit) in [
        (shape.instances, "core instances", MAX_INSTANCES.into()),
        (shape.memories, "memories", MAX_MEMORIES.into()),
        (shape.tables, "tables", MAX_TABLES.into()),
        (shape.longest_table, "elements in a table", MAX_TABLE_ELEMENTS as u64),
    ] {
        if count > limit {
            let problem = format!("the guest has {count} {what}, but a guest may have {limit}");
            let help = "link fewer libraries or components into it, or divide it into two modules";
            return Err(Diagnostic::new(problem).with_help(help));
        }
    }
    Ok(())
}
