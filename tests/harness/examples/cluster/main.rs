//! What `./dev cluster` runs: an empty control plane that stays up until Ctrl-C.

use std::{env, error::Error, thread};

use plimsoll_harness::ControlPlane;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::var_os("PATH").unwrap_or_default();
    let tools = env::split_paths(&path).find(|folder| folder.join("kubectl").exists());
    let tools = tools.ok_or("cannot find `kubectl`; run this as `./dev cluster`")?;

    let plane = ControlPlane::bare();
    let kubeconfig = plane.kubeconfig("admin", "system:masters");
    println!("The control plane is running. To use it, paste this into another terminal:\n");
    println!("export KUBECONFIG='{}' PATH='{}':\"$PATH\"", kubeconfig.display(), tools.display());
    println!("\nPress Ctrl-C to stop it and delete its data.");
    // The harness stops its processes and deletes its files when this process ends.
    loop {
        thread::park();
    }
}
