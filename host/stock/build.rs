//! Builds the stock guests, and lists the built-in modules' files.

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use walkdir::WalkDir;
use wit_component::ComponentEncoder;

const GUESTS: [&str; 7] =
    ["admission-cel", "admission-native", "admission-rego", "chart", "csr", "node", "render"];
const TARGET: &str = "wasm32-unknown-unknown";

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=../../policies");
    println!("cargo::rerun-if-env-changed=PLIMSOLL_GUESTS");
    let built = match env::var_os("PLIMSOLL_GUESTS") {
        Some(folder) => {
            println!("cargo::rerun-if-changed={}", folder.display());
            folder.into()
        }
        None => build_guests(&root, &out)?,
    };
    for guest in GUESTS {
        let core = fs::read(built.join(format!("plimsoll_{}.wasm", guest.replace('-', "_"))))?;
        let component = ComponentEncoder::default().validate(true).module(&core)?.encode()?;
        fs::write(out.join(format!("{guest}.wasm")), component)?;
    }
    list_builtins(&root.join("policies"), &out)
}

/// Builds the guests, and returns the folder of their core modules.
fn build_guests(root: &Path, out: &Path) -> Result<PathBuf> {
    for input in ["common", "guests", "wit"] {
        println!("cargo::rerun-if-changed=../../{input}");
    }
    // Beside the profiles' folders, so that clippy, tests and releases share one build.
    let target_dir = out.ancestors().nth(4).ok_or("unexpected OUT_DIR")?.join("stock-guests");
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home =
        cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo"))).unwrap_or_default();
    // Panic locations would otherwise put this machine's paths in every module.
    let flags = [(root, "/plimsoll"), (&cargo_home, "/cargo")]
        .map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()));

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(root.join("guests"))
        .args(["build", "--locked", "--release", "--target", TARGET, "--target-dir"])
        .arg(&target_dir)
        .args(GUESTS.map(|guest| format!("--package=plimsoll-{guest}")))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    // The settings of the host's build must not affect a guest's bytes.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let prefixes =
            ["RUSTFLAGS", "CARGO_PROFILE_", "CARGO_BUILD_", "CLIPPY_", "CARGO_INCREMENTAL"];
        if text.ends_with("_WRAPPER") || prefixes.iter().any(|prefix| text.starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    if !cargo.status()?.success() {
        return Err(format!("cannot build the guests; `./dev` provides Rust with {TARGET}").into());
    }
    Ok(target_dir.join(TARGET).join("release"))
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
