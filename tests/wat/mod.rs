//! Guests written in WebAssembly text, to do what no stock guest would.

use std::path::Path;

use wit_component::{ComponentEncoder, StringEncoding};

/// The description of a guest that matches every request.
const EVERYTHING: &str = r#"{"routes":[{"policies":["test"],"rules":[{"operations":["*"],"apiGroups":["*"],"apiVersions":["*"],"resources":["*"]}]}]}"#;
/// Where the guest's constant strings start; its allocator starts at the second page.
const STRINGS: usize = 1024;

/// The ways to fail, each with the label of the fault that it must end in.
pub(crate) const MISCHIEF: [(&str, &str); 7] = [
    ("(loop $again (br $again))", "fuel"),
    ("(call $recurse)", "stack"),
    ("(loop $again (drop (memory.grow (i32.const 64))) (br $again))", "memory"),
    ("unreachable", "trap"),
    ("(drop (i32.load (i32.const -8)))", "trap"),
    // An outcome that has no such case, and a string that lies outside memory.
    ("(return (call $reply (i32.const 9) (i32.const 0) (i32.const 0)))", "malformed"),
    ("(return (call $reply (i32.const 0) (i32.const -64) (i32.const 32)))", "malformed"),
];

/// An admission guest that allows everything, unless its fields add other behaviour.
#[derive(Clone, Default)]
pub(crate) struct Guest {
    /// Declarations.
    pub(crate) items: String,
    /// Instructions that `load` runs first.
    pub(crate) on_load: String,
    /// Instructions that `admit` runs first if the request has a `!` in it.
    /// `$facts` is the number of facts given.
    pub(crate) when_provoked: String,
    /// What `load` returns, if not a route for every request.
    pub(crate) description: Option<String>,
    /// The content of memory from [`STRINGS`] on.
    pub(crate) strings: Vec<u8>,
}

impl Guest {
    /// The guest that runs `instructions` on a request with a `!` in it.
    pub(crate) fn provoked(instructions: &str) -> Self {
        Self { when_provoked: instructions.into(), ..Self::default() }
    }

    /// Instructions that return `bytes` as the answer, or from `load` as the description.
    pub(crate) fn answer(&mut self, bytes: impl AsRef<[u8]>) -> String {
        let bytes = bytes.as_ref();
        reply(0, self.intern(bytes), bytes.len())
    }

    /// Places `bytes` in memory, and returns their address.
    pub(crate) fn intern(&mut self, bytes: &[u8]) -> usize {
        self.strings.resize(self.strings.len().next_multiple_of(4), 0);
        self.strings.extend(bytes);
        STRINGS + self.strings.len() - bytes.len()
    }

    /// The component.
    pub(crate) fn build(mut self) -> Vec<u8> {
        let description = self.description.take().unwrap_or(EVERYTHING.into());
        let (describe, allow) = (self.answer(description), self.answer(r#"{"allowed":true}"#));
        let Self { items, on_load, when_provoked, strings, .. } = self;
        let heap = (STRINGS + strings.len()).next_multiple_of(1 << 16);
        let pages = heap >> 16;
        let strings: String = strings.iter().map(|byte| format!("\\{byte:02x}")).collect();
        // The allocator keeps its cursor at address 0, where a snapshot is easiest to get wrong.
        componentize(
            "admission",
            &format!(
                r#"(module
  (memory (export "memory") {pages})
  (data (i32.const {STRINGS}) "{strings}")
  {items}
  (func $recurse (call $recurse))
  (func $reply (param i32 i32 i32) (result i32)
    (i32.store (i32.const 16) (local.get 0))
    (i32.store (i32.const 20) (local.get 1))
    (i32.store (i32.const 24) (local.get 2))
    (i32.const 16))
  (func (export "cabi_realloc") (param i32 i32 i32) (param $size i32) (result i32) (local $at i32)
    (local.set $at (i32.add (i32.const {heap}) (i32.load (i32.const 0))))
    (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0))
      (i32.and (i32.add (local.get $size) (i32.const 7)) (i32.const -8))))
    (drop (memory.grow (i32.sub
      (i32.add (i32.shr_u (i32.add (local.get $at) (local.get $size)) (i32.const 16)) (i32.const 1))
      (memory.size))))
    (local.get $at))
  (func (export "plimsoll:module/admitter@1.0.0#load") (param i32 i32 i32 i32) (result i32)
    {on_load} {describe})
  (func (export "plimsoll:module/admitter@1.0.0#admit")
    (param $at i32) (param $left i32) (param i32 i32 i32 i32) (param $facts i32) (result i32)
    (block $calm
      (loop $scan
        (br_if $calm (i32.eqz (local.get $left)))
        (local.set $left (i32.sub (local.get $left) (i32.const 1)))
        (br_if $scan (i32.ne (i32.const 33) (i32.load8_u (i32.add (local.get $at) (local.get $left))))))
      {when_provoked})
    {allow}))"#
            ),
        )
    }
}

/// Instructions that return the given case of an outcome, with a string or a list.
pub(crate) fn reply(case: u8, at: usize, len: usize) -> String {
    format!("(return (call $reply (i32.const {case}) (i32.const {at}) (i32.const {len})))")
}

/// Wraps the core module `wat` as a component of one of the worlds in `wit/`.
pub(crate) fn componentize(world: &str, wat: &str) -> Vec<u8> {
    let mut resolve = wit_parser::Resolve::default();
    let wit = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../wit");
    let (package, _) = resolve.push_dir(wit).unwrap();
    let world = resolve.select_world(&[package], Some(world)).unwrap();
    let mut core = wat::parse_str(wat).unwrap();
    wit_component::embed_component_metadata(&mut core, &resolve, world, StringEncoding::UTF8)
        .unwrap();
    ComponentEncoder::default().validate(true).module(&core).unwrap().encode().unwrap()
}
