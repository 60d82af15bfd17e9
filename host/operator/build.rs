//! Lists the files of `deploy/rbac/`, so that a new role is installed without being named twice.

use std::{env, error::Error, fs, io, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../deploy/rbac");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../deploy/rbac");
    let mut entries = Vec::new();
    list(&root, "", &mut entries)?;
    entries.sort();
    let out = Path::new(&env::var("OUT_DIR")?).join("rbac.rs");
    Ok(fs::write(out, format!("&[{}]", entries.join(",")))?)
}

fn list(folder: &Path, prefix: &str, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = format!("{prefix}{}", path.file_name().unwrap_or_default().display());
        if path.is_dir() {
            list(&path, &format!("{name}/"), entries)?;
        } else if let Some(name) = name.strip_suffix(".yaml").filter(|name| !name.contains('.')) {
            // Not an absolute path, since another checkout may reuse this script's output.
            let file = format!("/../../deploy/rbac/{name}.yaml");
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), {file:?})");
            entries.push(format!("({name:?}, include_str!({path}))"));
        }
    }
    Ok(())
}
