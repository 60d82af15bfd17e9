//! The stock guests and built-in modules that the binary embeds.
//!
//! A stock guest interprets a source, such as a folder of policies, so that its author needs no
//! compiler. [`open`] turns a path into a [`Module`], and [`builtin`] a name.

pub mod chart;
mod policies;

use std::path::Path;

use plimsoll_contract::{Diagnostic, suggest};
use plimsoll_runtime::{
    Config, Embedded, Kind, LoadError, LoadFailure, Module, PageAligned, Runtime, Source,
};

type Files = &'static [(&'static str, &'static [u8])];

static BUILTINS: &[(&str, Files)] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

/// A guest that the binary embeds.
struct StockGuest {
    /// The world that it implements.
    world: Kind,
    embedded: Embedded,
    /// Whether a source for that world is in the format that this guest interprets.
    detect: fn(&Source) -> bool,
}

/// A guest that `build.rs` lists.
macro_rules! stock {
    ($name:literal, $world:ident, $detect:expr) => {
        StockGuest {
            world: Kind::$world,
            // SAFETY: `build.rs` made the second file from the first.
            embedded: unsafe {
                Embedded::new(
                    include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".wasm")),
                    const {
                        &PageAligned(*include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".code")))
                    },
                )
            },
            detect: $detect,
        }
    };
}

/// A source is built with the first row that has its world and detects it. The last row of each
/// world is the guest for Plimsoll's own format, and takes any source.
#[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
static GUESTS: &[StockGuest] = &[
    stock!("admission-rego", Admission, policies::has_rego),
    stock!("admission-cel", Admission, policies::has_foreign),
    stock!("admission-native", Admission, |_| true),
    stock!("csr", Csr, |_| true),
    stock!("node", Node, |_| true),
    stock!("chart", Render, Source::is_chart),
    stock!("render", Render, |_| true),
];

/// A runtime that has the stock guests' machine code, and so never has to compile them.
pub fn runtime(config: Config) -> Result<Runtime, LoadError> {
    Runtime::with_embedded(config, &Vec::from_iter(GUESTS.iter().map(|guest| guest.embedded)))
}

/// Every stock guest.
pub fn guests() -> impl Iterator<Item = &'static [u8]> {
    GUESTS.iter().map(|guest| guest.embedded.guest())
}

/// The stock guest for sources of `kind` in Plimsoll's own format, if there is one.
pub fn guest(kind: Kind) -> Option<&'static [u8]> {
    GUESTS.iter().rfind(|guest| guest.world == kind).map(|guest| guest.embedded.guest())
}

/// The names of the built-in modules.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|(name, _)| *name)
}

/// The built-in module called `name`.
pub fn builtin(name: &str) -> Result<Module, LoadError> {
    let Some((_, files)) = BUILTINS.iter().find(|(known, _)| *known == name) else {
        return Err(LoadFailure::Unreadable.because(Diagnostic {
            help: suggest::advice(name, builtin_names()),
            ..Diagnostic::new(format!("there is no built-in module `{name}`"))
        }));
    };
    let files = files.iter().map(|(path, content)| (path.to_string(), content.to_vec()));
    build(&Source::new(files)?, Path::new(""))
}

/// The module at `path`: a `.wasm` file, a source folder, a chart, or a file or folder of policies.
pub fn open(path: &Path) -> Result<Module, LoadError> {
    if let Some(folder) = chart::folder_at(path) {
        return build(&chart::ChartFiles::read(&folder)?.into_source()?, &folder);
    }
    if path.is_dir() {
        return build(&Source::read(path)?, path);
    }
    if let Some(folder) = path.parent().filter(|_| path.ends_with("module.yaml") && path.exists()) {
        return open(&folder.join("."));
    }
    open_file(path, Module::read_bytes(path)?)
}

/// Opens or builds the module in `bytes`, a `.wasm`, a chart's archive or a policy file that was read from `path`.
pub fn open_file(path: &Path, bytes: Vec<u8>) -> Result<Module, LoadError> {
    if bytes.starts_with(b"\0asm") || path.extension().is_some_and(|found| found == "wasm") {
        return Module::from_bytes(bytes);
    }
    if chart::is_archive(&bytes) {
        return build(&chart::ChartFiles::unpack(&bytes)?.into_source()?, Path::new(""));
    }
    build(&Source::policy_file(path, bytes)?, Path::new(""))
}

/// Builds `source` with the guest that it names, relative to `folder`, or else with a stock guest.
pub fn build(source: &Source, folder: &Path) -> Result<Module, LoadError> {
    let manifest = source.manifest();
    if let Some(path) = &manifest.guest {
        return Module::build(
            &as_component(Module::read_bytes(&folder.join(path))?, path)?,
            source,
        );
    }
    let guest = GUESTS.iter().find(|guest| guest.world == manifest.kind && (guest.detect)(source));
    let guest = guest.ok_or_else(|| {
        let message = format!("there is no stock guest for {} modules", manifest.kind);
        LoadFailure::Invalid.because(Diagnostic::new(message))
    })?;
    if guest.embedded.guest().is_empty() {
        let problem =
            Diagnostic::new("this binary was built without the stock guest for this source");
        return Err(LoadFailure::Invalid.because(problem.with_help("build it with `./dev build`")));
    }
    guest.embedded.build(source)
}

/// Wraps a core module, as compilers emit, in a component. This saves a guest's author a tool.
fn as_component(guest: Vec<u8>, path: &str) -> Result<Vec<u8>, LoadError> {
    if !guest.starts_with(b"\0asm\x01\0\0\0") {
        return Ok(guest);
    }
    let wrap =
        || wit_component::ComponentEncoder::default().validate(true).module(&guest)?.encode();
    wrap().map_err(|error| {
        let message = format!("the guest `{path}` cannot be made a component: {error:#}");
        let help =
            "a guest imports nothing, so build it for `wasm32-unknown-unknown`, not for WASI";
        LoadFailure::Invalid.because(Diagnostic::new(message).with_help(help))
    })
}

#[cfg(test)]
mod tests {
    use plimsoll_runtime::{Digest, Setup};

    use super::*;

    #[test]
    fn an_embedded_guest_has_its_true_digest_and_needs_no_compiling() {
        let config = || Config { cache_dir: None, concurrency: 1, ..Config::default() };
        let (stock, bare) = (runtime(config()).unwrap(), Runtime::new(config()).unwrap());
        for name in builtin_names() {
            let module = builtin(name).unwrap();
            assert_eq!(module.digest(), Digest::of(&module.to_bytes()));
            assert_eq!(module.guest_digest(), Digest::of(module.guest()));
            assert!(bare.must_compile(&module) && !stock.must_compile(&module), "{name}");
        }
        let loaded = stock.load(&builtin("pod-security").unwrap(), &Setup::default()).unwrap();
        assert!(loaded.is_snapshotted());
    }
}
