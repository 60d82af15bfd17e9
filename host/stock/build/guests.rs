//! Compiles guests to bytes that depend only on their sources and on the release of Rust.

use std::{
    env,
    error::Error,
    ffi::OsString,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

const TARGET: &str = "wasm32-unknown-unknown";
/// Relative to the checkout.
const WRAPPER: &str = "host/stock/build/rustc-wrapper";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Builds `guests` in the checkout at `root`, and returns the folder of their core modules.
pub(crate) fn build(root: &Path, target_dir: &Path, guests: &[&str]) -> Result<PathBuf> {
    let mut cargo = Command::new(program("CARGO", "cargo"));
    // The settings of the host's build must not affect a guest's bytes.
    for (name, _) in env::vars_os() {
        let prefixes =
            ["RUSTFLAGS", "CARGO_PROFILE_", "CARGO_BUILD_", "CLIPPY_", "CARGO_INCREMENTAL"];
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    let wrapper = root.join(WRAPPER);
    // With vectors, a search through text checks the fuel once for 16 bytes.
    let flags = [fingerprint(&wrapper)?, remap_std()?, "-Ctarget-feature=+simd128".into()];
    cargo
        .current_dir(root.join("guests"))
        .args(["build", "--locked", "--release", "--target", TARGET, "--target-dir"])
        .arg(target_dir)
        .args(guests.iter().map(|guest| format!("--package=plimsoll-{guest}")))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env("RUSTC_WRAPPER", wrapper)
        .env("RUSTC_WORKSPACE_WRAPPER", "")
        .env_remove("OUT_DIR");
    if !cargo.status()?.success() {
        return Err(format!("cannot build the guests; `./dev` provides Rust with {TARGET}").into());
    }
    Ok(target_dir.join(TARGET).join("release"))
}

/// A flag with no effect on the code. Cargo rebuilds for new flags, but not for a new wrapper.
fn fingerprint(wrapper: &Path) -> Result<String> {
    let mut hasher = DefaultHasher::new();
    fs::read(wrapper)?.hash(&mut hasher);
    Ok(format!("--cfg=wrapper_{:x}", hasher.finish()))
}

/// Where `rust-src` is installed, rustc uses its paths for code from the standard library. This
/// flag restores the paths that it uses elsewhere.
fn remap_std() -> Result<String> {
    let ask = |question: &str| -> Result<String> {
        let mut rustc = Command::new(program("RUSTC", "rustc"));
        Ok(String::from_utf8(rustc.arg(question).output()?.stdout)?)
    };
    let (sysroot, version) = (ask("--print=sysroot")?, ask("-vV")?);
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: "));
    let commit = commit.ok_or("`rustc -vV` names no commit")?;
    Ok(format!("--remap-path-prefix={}/lib/rustlib/src/rust=/rustc/{commit}", sysroot.trim_end()))
}

fn program(variable: &str, default: &str) -> OsString {
    env::var_os(variable).unwrap_or_else(|| default.into())
}
