//! Makes `types.txt` from the type descriptors that Go leaves in `kube-apiserver`.
//!
//! OpenAPI does not say which fields are pointers or `omitempty`, and that decides whether a
//! policy sees `hostNetwork: false`. Go's own JSON encoder reads the same descriptors, whose
//! layout is that of its package `internal/abi` on a 64-bit, little-endian machine.

use std::collections::BTreeMap;

const HEADER: &str = "\
# The Go types of Kubernetes 1.34. Generated; docs/developing.md says how.
# A line is a struct and its fields. `?` marks `omitempty`, `!` `omitzero` and `*` a pointer.
";

/// The types that subresources take, and those in the annotations of `autoscaling/v1`.
const OTHER_ROOTS: [&str; 8] = [
    "authentication/v1.TokenRequest",
    "autoscaling/v1.MetricSpec",
    "autoscaling/v1.Scale",
    "core/v1.PodAttachOptions",
    "core/v1.PodExecOptions",
    "core/v1.PodPortForwardOptions",
    "core/v1.PodProxyOptions",
    "policy/v1.Eviction",
];

const POINTER: u8 = 22;
const STRUCT: u8 = 25;

/// The table for the stable versions of the `kinds`, which are groups and names.
pub(super) fn table(executable: &[u8], kinds: &[(&str, &str)]) -> String {
    let mut program = Program::new(executable);
    let is_root = |name: &str| {
        let Some((package, kind)) = name.split_once('.') else { return false };
        let Some((folder, "v1" | "v2")) = package.split_once('/') else { return false };
        let folder = if folder == "core" { "" } else { folder };
        OTHER_ROOTS.contains(&name)
            || kinds.iter().any(|(group, k)| *k == kind && group.split('.').next() == Some(folder))
    };
    let (start, size) = program.section("typelink");
    for link in (start..start + size).step_by(4) {
        let linked = program.types + program.number(link, 4);
        if program.kind(linked) == POINTER {
            let target = program.pointer(linked + 48);
            if program.kind(target) == STRUCT && is_root(&program.struct_name(target)) {
                program.describe(target);
            }
        }
    }
    let line = |(name, fields): (&String, &String)| format!("{name}{fields}\n");
    HEADER.to_owned() + &program.structs.iter().map(line).collect::<String>()
}

/// Every position is an offset in the file.
struct Program<'a> {
    file: &'a [u8],
    /// Where descriptors start, which is what their offsets count from.
    types: usize,
    /// How far an address is from its offset.
    shift: usize,
    structs: BTreeMap<String, String>,
}

impl<'a> Program<'a> {
    fn new(file: &'a [u8]) -> Self {
        assert!(file.starts_with(b"\x7fELF\x02\x01"), "not a 64-bit, little-endian ELF file");
        let mut program = Self { file, types: 0, shift: 0, structs: BTreeMap::new() };
        // A position-independent program keeps what holds pointers apart from other constants.
        let header = program.header(".data.rel.ro").or(program.header(".rodata")).unwrap();
        program.types = program.number(header + 24, 8);
        program.shift = program.number(header + 16, 8) - program.types;
        program
    }

    fn number(&self, at: usize, size: usize) -> usize {
        self.file[at..at + size].iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte))
    }

    fn pointer(&self, at: usize) -> usize {
        self.number(at, 8) - self.shift
    }

    /// The header of the section whose name ends in `suffix`.
    fn header(&self, suffix: &str) -> Option<usize> {
        let header = |index| self.number(40, 8) + 64 * index;
        let names = self.number(header(self.number(62, 2)) + 24, 8);
        (1..self.number(60, 2)).map(header).find(|&header| {
            let name = self.file[names + self.number(header, 4)..].split(|byte| *byte == 0).next();
            name.unwrap().ends_with(suffix.as_bytes())
        })
    }

    fn section(&self, suffix: &str) -> (usize, usize) {
        let header = self.header(suffix).unwrap();
        (self.number(header + 24, 8), self.number(header + 32, 8))
    }

    /// Text after its length as a varint, and where it ends.
    fn text(&self, at: usize) -> (&'a str, usize) {
        let (start, length) = match usize::from(self.file[at]) {
            short @ ..128 => (at + 1, short),
            low => (at + 2, low - 128 + (usize::from(self.file[at + 1]) << 7)),
        };
        (str::from_utf8(&self.file[start..start + length]).unwrap(), start + length)
    }

    /// The name whose offset is stored at `at`.
    fn name(&self, at: usize) -> &'a str {
        self.text(self.types + self.number(at, 4) + 1).0
    }

    fn kind(&self, descriptor: usize) -> u8 {
        self.file[descriptor + 23] & 31
    }

    fn short_name(&self, descriptor: usize) -> &'a str {
        self.name(descriptor + 40).rsplit('.').next().unwrap()
    }

    /// Such as `apps/v1.Deployment`; empty for a struct that is no part of the API.
    fn struct_name(&self, descriptor: usize) -> String {
        let is_named = self.file[descriptor + 20] & 1 == 1;
        let path = if is_named { self.name(descriptor + 80) } else { "" };
        let homes = [
            "k8s.io/api/",
            "k8s.io/apimachinery/pkg/apis/",
            "k8s.io/apiextensions-apiserver/pkg/apis/",
            "k8s.io/kube-aggregator/pkg/apis/",
        ];
        let package = homes.iter().find_map(|home| path.strip_prefix(home));
        package.map_or(String::new(), |p| format!("{p}.{}", self.short_name(descriptor)))
    }

    /// How the table spells a type. The structs that it needs are added.
    fn describe(&mut self, descriptor: usize) -> String {
        match (self.kind(descriptor), self.short_name(descriptor)) {
            (1, _) => "bool".into(),
            (5, _) => "int32".into(),
            (6, _) => "int64".into(),
            (8, _) => "byte".into(),
            (14, _) => "float".into(),
            (24, _) => "string".into(),
            (21, "ResourceList") if self.file[descriptor + 20] & 4 != 0 => "resources".into(),
            (21, _) => format!("{{}}{}", self.describe(self.pointer(descriptor + 56))),
            (POINTER, _) => format!("*{}", self.describe(self.pointer(descriptor + 48))),
            (23, _) => format!("[]{}", self.describe(self.pointer(descriptor + 48))),
            // These encode themselves.
            (STRUCT, name @ ("IntOrString" | "MicroTime" | "Quantity" | "Time")) => name.into(),
            (STRUCT, "FieldsV1" | "JSON" | "RawExtension") => "any".into(),
            (STRUCT, name) if name.starts_with("JSONSchemaPropsOr") => "SchemaOrAny".into(),
            (STRUCT, _) => {
                let name = self.struct_name(descriptor);
                assert!(!name.is_empty(), "cannot describe {}", self.short_name(descriptor));
                if !self.structs.contains_key(&name) {
                    // A struct may hold itself.
                    self.structs.insert(name.clone(), String::new());
                    let fields = self.fields(descriptor);
                    self.structs.insert(name.clone(), fields);
                }
                name
            }
            (kind, name) => panic!("cannot describe {name}, which is of kind {kind}"),
        }
    }

    fn fields(&mut self, descriptor: usize) -> String {
        let mut fields = String::new();
        for index in 0..self.number(descriptor + 64, 8) {
            let field = self.pointer(descriptor + 56) + 24 * index;
            let (name, of) = (self.pointer(field), self.pointer(field + 8));
            let has_tag = self.file[name] & 2 != 0;
            let tag = if has_tag { self.text(self.text(name + 1).1).0 } else { "" };
            let json = tag.split("json:\"").nth(1).and_then(|rest| rest.split('"').next());
            let options: Vec<_> = json.unwrap_or_default().split(',').collect();
            let mark = match () {
                () if options.contains(&"omitzero") => "!",
                () if options.contains(&"omitempty") => "?",
                () => "",
            };
            fields += &match options[0] {
                "" => self.fields(of),
                name => format!(" {name}{mark}:{}", self.describe(of)),
            };
        }
        fields
    }
}
