//! Builds the stock guests, and lists the built-in modules' files.

#[path = "build/guests.rs"]
mod guests;

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use plimsoll_runtime::Embedded;
use walkdir::WalkDir;
use wit_component::ComponentEncoder;

const GUESTS: [&str; 7] =
    ["admission-cel", "admission-native", "admission-rego", "chart", "csr", "node", "render"];

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=../../policies");
    println!("cargo::rerun-if-env-changed=PLIMSOLL_GUESTS");
    println!("cargo::rerun-if-env-changed=PLIMSOLL_ONLY_GUESTS");
    // The demo needs only some guests, and the others are a third of a first build.
    let only = env::var("PLIMSOLL_ONLY_GUESTS").ok();
    let is_wanted =
        |guest: &&str| only.as_ref().is_none_or(|it| it.split(' ').any(|it| it == *guest));
    let (wanted, left_out): (Vec<_>, Vec<_>) = GUESTS.into_iter().partition(is_wanted);
    for guest in left_out {
        fs::write(out.join(format!("{guest}.wasm")), [])?;
        fs::write(out.join(format!("{guest}.code")), [])?;
    }
    let built = match env::var_os("PLIMSOLL_GUESTS") {
        Some(folder) => {
            println!("cargo::rerun-if-changed={}", folder.display());
            folder.into()
        }
        None => build_guests(&root, &out, &wanted)?,
    };
    for guest in wanted {
        let core = fs::read(built.join(format!("plimsoll_{}.wasm", guest.replace('-', "_"))))?;
        let component = ComponentEncoder::default().validate(true).module(&core)?.encode()?;
        compile(&component, &out.join(format!("{guest}.code")), &shared(&out)?.join("compiled"))?;
        fs::write(out.join(format!("{guest}.wasm")), component)?;
    }
    list_builtins(&root.join("policies"), &out)
}

/// Builds the guests, and returns the folder of their core modules.
fn build_guests(root: &Path, out: &Path, guests: &[&str]) -> Result<PathBuf> {
    for input in ["common", "guests", "host/stock/build", "wit"] {
        println!("cargo::rerun-if-changed=../../{input}");
    }
    guests::build(root, &shared(out)?, guests)
}

/// A folder beside the profiles' own, so that clippy, tests and releases share one build.
fn shared(out: &Path) -> Result<PathBuf> {
    Ok(out.ancestors().nth(4).ok_or("unexpected OUT_DIR")?.join("stock-guests"))
}

/// Writes the machine code of `guest` to `path`, so that no run has to compile it.
fn compile(guest: &[u8], path: &Path, cache: &Path) -> Result {
    match Embedded::compile(guest, &env::var("TARGET")?, cache) {
        Ok(code) => drop(fs::copy(code, path)?),
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            println!("cargo::warning=a guest will be compiled on first use: {error}");
            fs::write(path, [])?;
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

fn list_builtins(policies: &Path, out: &Path) -> Result {
    let mut code = String::from("&[");
    for source in WalkDir::new(policies).min_depth(1).max_depth(1).sort_by_file_name() {
        let source = source?;
        if !source.path().join("module.yaml").exists() {
            continue;
        }
        write!(code, "({:?}, &[", source.file_name())?;
        // Modules share tables through links.
        for file in WalkDir::new(source.path()).follow_links(true).sort_by_file_name() {
            let file = file?;
            let name = file.path().strip_prefix(source.path())?;
            if file.file_type().is_file() && !name.starts_with("tests") {
                // Not an absolute path, since another checkout may reuse this script's output.
                let file = Path::new("/../../policies").join(file.path().strip_prefix(policies)?);
                let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), {file:?})");
                write!(code, "({name:?}, include_bytes!({path})),")?;
            }
        }
        code.push_str("]),");
    }
    Ok(fs::write(out.join("builtins.rs"), code + "]")?)
}
