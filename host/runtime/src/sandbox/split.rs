//! Splits a guest into code, compiled once, and state, one per loaded module.
//!
//! The guest's core module is rewritten to import its memory and to hold no data. The component
//! gets that memory from a core module that it imports as [`STATE`], which contains nothing else
//! and so compiles very quickly. A snapshot is another such state module.
//!
//! This is sound only if memory is all the state there is. So a guest is left whole
//! unless it is one core module, instantiated once, that never changes a table or a
//! segment; and [`DUMP`] checks that the globals are as they started.

use std::ops::Range;

use wasm_encoder::{
    Alias, BlockType, CanonicalFunctionSection, CanonicalOption, Component, ComponentAliasSection,
    ComponentExportKind, ComponentExportSection, ComponentImportSection, ComponentSectionId,
    ComponentTypeRef, ComponentTypeSection, ComponentValType, ConstExpr, CoreTypeSection,
    DataSection, Encode, EntityType, ExportKind, ExportSection, Function, ImportSection,
    InstanceSection, MemArg, MemorySection, MemoryType, Module, ModuleArg, ModuleSection,
    ModuleType, PrimitiveValType, RawSection, SectionId, ValType,
    reencode::{Reencode, ReencodeComponent, RoundtripReencoder},
};
use wasmparser::{BinaryReader, DataKind, Operator, Parser, Payload, Validator, types::Types};

/// Increase this whenever the output of [`code`] changes, to invalidate cached code.
pub(super) const VERSION: u32 = 1;
/// The import that supplies the state module.
pub(super) const STATE: &str = "plimsoll-state";
/// An export that returns the first eight bytes of memory, which [`DUMP`] overwrites.
pub(super) const HEAD: &str = "plimsoll-head";
/// An export that returns all of memory, or nothing if a global has changed.
pub(super) const DUMP: &str = "plimsoll-dump";

const MEMORY: &str = "memory";
const PAGE: usize = 64 << 10;
/// Zeroed blocks are left out of a snapshot. This size keeps the largest memory
/// below the 100,000 data segments that a module may have.
const BLOCK: usize = 16 << 10;

/// A guest's memory before `load`.
pub(super) struct State {
    memory: MemoryType,
    /// The state module to run `load` in.
    pub(super) initial: Vec<u8>,
}

impl State {
    /// The state module for what [`HEAD`] and [`DUMP`] returned.
    pub(super) fn after(&self, head: u64, memory: &[u8]) -> Option<Vec<u8>> {
        let (_, rest) = memory.split_first_chunk::<8>()?;
        let mut data = DataSection::new();
        data.active(0, &ConstExpr::i32_const(0), head.to_le_bytes());
        let used: Vec<bool> =
            rest.chunks(BLOCK).map(|block| block.iter().fold(0, |all, b| all | b) != 0).collect();
        let mut start = 0;
        for run in used.chunk_by(|a, b| a == b) {
            let end = rest.len().min(start + run.len() * BLOCK);
            if run[0] {
                let offset = ConstExpr::i32_const(i32::try_from(start + 8).ok()?);
                data.active(0, &offset, rest[start..end].iter().copied());
            }
            start = end;
        }
        let memory = MemoryType { minimum: (memory.len() / PAGE) as u64, ..self.memory };
        Some(state_module(memory, |module| module.section(&data)))
    }
}

fn state_module(memory: MemoryType, data: impl FnOnce(&mut Module) -> &mut Module) -> Vec<u8> {
    let mut module = Module::new();
    module.section(MemorySection::new().memory(memory));
    module.section(ExportSection::new().export(MEMORY, ExportKind::Memory, 0));
    data(&mut module);
    module.finish()
}

/// The state half of `guest`, if its shape allows a split. Cheap: it reads no code.
pub(super) fn state(guest: &[u8]) -> Option<State> {
    let core = Core::of(guest)?;
    let data = RawSection { id: SectionId::Data as u8, data: core.data };
    Some(State { memory: core.memory, initial: state_module(core.memory, |m| m.section(&data)) })
}

/// The code half of `guest`, if it can be split.
pub(super) fn code(guest: &[u8]) -> Option<Vec<u8>> {
    let core = Core::of(guest)?;
    let types = Validator::new().validate_all(guest).ok()?;
    if !changes_only_memory_and_globals(core.bytes)? {
        return None;
    }
    let mut component = Component::new();
    for (id, data) in sections(guest)? {
        if id == ComponentSectionId::CoreModule as u8 {
            component.section(&ModuleSection(&core.without_memory()?));
        } else if id == ComponentSectionId::CoreInstance as u8 {
            instantiate(&mut component, core.memory);
        } else if id == ComponentSectionId::Alias as u8 {
            let reader = wasmparser::ComponentAliasSectionReader::new(BinaryReader::new(data, 0));
            let mut aliases = ComponentAliasSection::new();
            AfterState.parse_component_alias_section(&mut aliases, reader.ok()?).ok()?;
            component.section(&aliases);
        } else if id != ComponentSectionId::CoreCustom as u8 {
            component.section(&RawSection { id, data });
        }
    }
    export_dump(&mut component, &types);
    Some(component.finish())
}

/// The guest's one core module.
struct Core<'a> {
    bytes: &'a [u8],
    memory: MemoryType,
    /// The data section's content.
    data: &'a [u8],
    /// Each mutable global's index and first value.
    globals: Vec<(u32, Operator<'a>)>,
    types: u32,
    functions: u32,
}

impl<'a> Core<'a> {
    fn of(guest: &'a [u8]) -> Option<Self> {
        let slice = |range: Range<u64>| guest.get(range.start as usize..range.end as usize);
        let (mut modules, mut memories, mut instances) = (Vec::new(), Vec::new(), 0);
        let (mut data, mut globals, mut types, mut functions) = (&[0][..], Vec::new(), 0, 0);
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(guest) {
            match payload.ok()? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ModuleSection { unchecked_range, .. } if depth == 1 => {
                    modules.push(slice(unchecked_range)?);
                }
                Payload::InstanceSection(section) if depth == 1 && section.count() == 1 => {
                    let instance = section.into_iter().next()?.ok()?;
                    let wasmparser::Instance::Instantiate { module_index: 0, .. } = instance else {
                        return None;
                    };
                    instances += 1;
                }
                Payload::ComponentImportSection(section) => {
                    for import in section {
                        let import = import.ok()?;
                        let is_module =
                            matches!(import.ty, wasmparser::ComponentTypeRef::Module(_));
                        if is_module || import.name.name == STATE {
                            return None;
                        }
                    }
                }
                Payload::TypeSection(section) => {
                    for group in section {
                        types += group.ok()?.types().len() as u32;
                    }
                }
                Payload::FunctionSection(section) => functions = section.count(),
                Payload::MemorySection(section) => {
                    memories = section.into_iter().collect::<Result<_, _>>().ok()?;
                }
                Payload::GlobalSection(section) => {
                    for (index, global) in (0..).zip(section) {
                        let global = global.ok()?;
                        if global.ty.mutable {
                            globals.push((index, constant(&global.init_expr)?));
                        }
                    }
                }
                Payload::DataSection(section) => {
                    data = slice(section.range())?;
                    for segment in section {
                        let DataKind::Active { offset_expr, .. } = segment.ok()?.kind else {
                            return None;
                        };
                        constant(&offset_expr)?;
                    }
                }
                Payload::ImportSection(section) if section.count() == 0 => {}
                Payload::ModuleSection { .. }
                | Payload::InstanceSection(_)
                | Payload::CoreTypeSection(_)
                | Payload::ImportSection(_)
                | Payload::StartSection { .. }
                | Payload::ComponentStartSection { .. } => return None,
                _ => {}
            }
        }
        let (&[bytes], &[memory], 1) = (&modules[..], &memories[..], instances) else {
            return None;
        };
        let memory = RoundtripReencoder.memory_type(memory).ok()?;
        let plain = !memory.memory64 && !memory.shared && memory.page_size_log2.is_none();
        let core = Self { bytes, memory, data, globals, types, functions };
        (plain && memory.minimum > 0).then_some(core)
    }

    /// The module with its memory imported, its data gone and two functions added.
    fn without_memory(&self) -> Option<Module> {
        const TYPE: u8 = SectionId::Type as u8;
        const FUNCTION: u8 = SectionId::Function as u8;
        const EXPORT: u8 = SectionId::Export as u8;
        const CODE: u8 = SectionId::Code as u8;
        const DROPPED: [SectionId; 5] = [
            SectionId::Custom,
            SectionId::Import,
            SectionId::Memory,
            SectionId::Data,
            SectionId::DataCount,
        ];
        let mut module = Module::new();
        for (id, data) in sections(self.bytes)? {
            // One entry for `HEAD` and one for `DUMP`.
            let mut added = Vec::new();
            match id {
                TYPE => {
                    for result in [ValType::I64, ValType::I32] {
                        added.extend([0x60, 0, 1]); // a function, no parameters, one result
                        result.encode(&mut added);
                    }
                }
                FUNCTION => (self.types..self.types + 2).for_each(|ty| ty.encode(&mut added)),
                EXPORT => {
                    for (index, name) in (self.functions..).zip([HEAD, DUMP]) {
                        name.encode(&mut added);
                        ExportKind::Func.encode(&mut added);
                        index.encode(&mut added);
                    }
                }
                CODE => [head(), self.dump()].iter().for_each(|body| body.encode(&mut added)),
                _ if DROPPED.iter().any(|dropped| *dropped as u8 == id) => continue,
                _ => {
                    module.section(&RawSection { id, data });
                    continue;
                }
            }
            let mut reader = BinaryReader::new(data, 0);
            let mut longer = Vec::with_capacity(data.len() + added.len() + 1);
            (reader.read_var_u32().ok()? + 2).encode(&mut longer);
            longer.extend_from_slice(&data[reader.current_position()..]);
            longer.extend(added);
            module.section(&RawSection { id, data: &longer });
            if id == TYPE {
                module.section(ImportSection::new().import(STATE, MEMORY, self.memory));
            }
        }
        Some(module)
    }

    /// Writes a list's address and length at address 0, and returns 0.
    fn dump(&self) -> Function {
        let mut function = Function::new([]);
        let mut code = function.instructions();
        code.i32_const(0).i64_const(0).i64_store(AT_ZERO);
        for (index, first) in &self.globals {
            code.global_get(*index);
            match *first {
                Operator::I64Const { value } => code.i64_const(value).i64_ne(),
                Operator::I32Const { value } => code.i32_const(value).i32_ne(),
                _ => code.unreachable(),
            };
            code.if_(BlockType::Empty).i32_const(0).return_().end();
        }
        code.i32_const(4).memory_size(0).i32_const(16).i32_shl().i32_store(AT_ZERO);
        code.i32_const(0).end();
        function
    }
}

const AT_ZERO: MemArg = MemArg { offset: 0, align: 0, memory_index: 0 };

fn head() -> Function {
    let mut function = Function::new([]);
    function.instructions().i32_const(0).i64_load(AT_ZERO).end();
    function
}

/// The instruction of an expression that is just one integer.
fn constant<'a>(expression: &wasmparser::ConstExpr<'a>) -> Option<Operator<'a>> {
    let mut operators = expression.get_operators_reader();
    let first = operators.read().ok()?;
    let is_integer = matches!(first, Operator::I32Const { .. } | Operator::I64Const { .. });
    (is_integer && matches!(operators.read().ok()?, Operator::End)).then_some(first)
}

fn changes_only_memory_and_globals(core: &[u8]) -> Option<bool> {
    use Operator::*;
    for payload in Parser::new(0).parse_all(core) {
        let Payload::CodeSectionEntry(body) = payload.ok()? else { continue };
        for operator in body.get_operators_reader().ok()? {
            if let TableSet { .. }
            | TableGrow { .. }
            | TableFill { .. }
            | TableCopy { .. }
            | TableInit { .. }
            | ElemDrop { .. }
            | MemoryInit { .. }
            | DataDrop { .. } = operator.ok()?
            {
                return Some(false);
            }
        }
    }
    Some(true)
}

/// The id and content of each top-level section of a module or component.
fn sections(bytes: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let mut reader = BinaryReader::new(bytes.get(8..)?, 0);
    let mut sections = Vec::new();
    while !reader.eof() {
        let id = reader.read_u8().ok()?;
        let len = reader.read_var_u32().ok()?;
        sections.push((id, reader.read_bytes(len as usize).ok()?));
    }
    Some(sections)
}

/// Makes the state core instance 0, and the code core instance 1.
fn instantiate(component: &mut Component, memory: MemoryType) {
    let mut types = CoreTypeSection::new();
    types.ty().module(ModuleType::new().export(MEMORY, EntityType::Memory(memory)));
    component.section(&types);
    component.section(ComponentImportSection::new().import(STATE, ComponentTypeRef::Module(0)));
    let mut instances = InstanceSection::new();
    instances.instantiate(1, Vec::<(&str, ModuleArg)>::new());
    instances.instantiate(0, [(STATE, ModuleArg::Instance(0))]);
    component.section(&instances);
}

/// Renumbers core instances to make room for the state's.
struct AfterState;

impl Reencode for AfterState {
    type Error = std::convert::Infallible;
}

impl ReencodeComponent for AfterState {
    fn instance_index(&mut self, index: u32) -> u32 {
        index + 1
    }
}

/// Appends [`HEAD`] and [`DUMP`], after everything that `guest` counts.
fn export_dump(component: &mut Component, guest: &Types) {
    let guest = guest.as_ref();
    let (core_function, memory) = (guest.function_count(), guest.memory_count());
    let (ty, function) = (guest.component_type_count(), guest.component_function_count());

    let mut aliases = ComponentAliasSection::new();
    for (kind, name, instance) in
        [(ExportKind::Func, HEAD, 1), (ExportKind::Func, DUMP, 1), (ExportKind::Memory, MEMORY, 0)]
    {
        aliases.alias(Alias::CoreInstanceExport { instance, kind, name });
    }
    component.section(&aliases);

    let mut types = ComponentTypeSection::new();
    types.defined_type().list(PrimitiveValType::U8);
    for result in [ComponentValType::Primitive(PrimitiveValType::U64), ComponentValType::Type(ty)] {
        types.function().params(Vec::<(&str, ComponentValType)>::new()).result(Some(result));
    }
    component.section(&types);

    let mut lifts = CanonicalFunctionSection::new();
    lifts.lift(core_function, ty + 1, []);
    lifts.lift(core_function + 1, ty + 2, [CanonicalOption::Memory(memory)]);
    component.section(&lifts);

    let mut exports = ComponentExportSection::new();
    exports.export(HEAD, ComponentExportKind::Func, function, None);
    exports.export(DUMP, ComponentExportKind::Func, function + 1, None);
    component.section(&exports);
}
