//! Runs a test again in namespaces of its own, where it can run a node.
//!
//! A kubelet and a container runtime mount, route and write kernel settings. In these namespaces
//! they have no privileges on the machine, cannot leave their network, and end with the test.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use crate::{Process, Scratch, await_value, succeed};

/// Where an isolated test finds its files, and its working folder.
pub const KIT: &str = "/run/kit";
const INSIDE: &str = "PLIMSOLL_TEST_IS_ISOLATED";
/// Far above any account, and above the ranges that `useradd` hands out.
const FIRST_ID: u32 = 1_900_000_000;
/// Every wait inside has a limit of its own. This one is for a command that hangs.
const LIMIT: Duration = Duration::from_secs(900);
const TOOLS: [&str; 11] = [
    "crane",
    "etcd",
    "helm",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-proxy",
    "kube-scheduler",
    "kubeadm",
    "kubectl",
    "kubelet",
    "oras",
];

/// The shell stays as the first process, which must reap the containers' orphans. The kit is
/// mounted by `.`, since the folders above it may be closed to the namespace's users. Under
/// a stricter umask, containerd makes root file systems that only root can enter.
const ENTER: &str = r#"
    umask 022
    for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 none "$folder"; done
    mkdir "$0" "$TMPDIR"
    mount --no-canonicalize --bind . "$0"
    mount --make-rshared /
    cd "$0"
    ./test --exact "$1" --include-ignored --color=never --nocapture
    exit
"#;

/// Whether this process is the second run of a test.
pub fn is_isolated() -> bool {
    env::var_os(INSIDE).is_some()
}

/// Copies a file or a folder.
pub fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    succeed(Command::new("cp").args(["-RHT", "--reflink=auto"]).arg(from).arg(to));
}

/// Runs the test called `test` in new namespaces, and fails if it does.
///
/// The first call lets `furnish` add the tests' own files to [`KIT`]. Calls run one at a time,
/// since one cluster is enough for a small machine.
pub fn rerun_isolated(test: &str, furnish: fn(&Path)) {
    static SHARED: Mutex<Option<Scratch>> = Mutex::new(None);
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let kit = shared.get_or_insert_with(|| assemble(furnish));

    let holder = rustix::process::geteuid().is_root().then(user_namespace);
    let mut command = Command::new(program(if holder.is_some() { "nsenter" } else { "unshare" }));
    match &holder {
        Some(holder) => command.args(["--user", "--target", &holder.id().to_string(), "unshare"]),
        // This takes the user's range in /etc/subuid, through `newuidmap`.
        None => command.args(["--map-root-user", "--map-auto"]),
    };
    let within = |folders: &[&str]| {
        folders.iter().map(|folder| format!("{KIT}/{folder}")).collect::<Vec<_>>().join(":")
    };
    let programs = within(&["bin", "node/usr/bin", "node/usr/sbin", "node/bin"]);
    let libraries = format!("lib/{}-linux-gnu", env::consts::ARCH);
    command
        .args(["--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup"])
        .args(["--fork", "--kill-child", "--mount-proc", "sh", "-ec", ENTER, KIT, test])
        .current_dir(kit.path())
        .env_clear()
        .env("PATH", format!("{programs}:/usr/sbin:/usr/bin:/sbin:/bin"))
        .env(
            "LD_LIBRARY_PATH",
            within(&[&format!("node/usr/{libraries}"), &format!("node/{libraries}")]),
        )
        .envs([(INSIDE, "1"), ("HOME", "/run/tmp"), ("TMPDIR", "/run/tmp")]);

    let (run, started) = (Process::start(&mut command), Instant::now());
    while run.exit_status().is_none() && started.elapsed() < LIMIT {
        thread::sleep(Duration::from_millis(100));
    }
    let (status, log) = (run.exit_status(), run.log());
    drop((run, holder));
    println!("{log}");
    assert!(status.is_some_and(|it| it.success()), "the isolated run ended with {status:?}");
    assert!(log.contains(" 1 passed;"), "there is no test `{test}`");
}

/// Copies all that a test needs to one folder, since the namespace's users may read neither the
/// checkout nor the tools.
fn assemble(furnish: fn(&Path)) -> Scratch {
    let kit = Scratch::default();
    let unpacked = program("kubelet").with_file_name("../share/node");
    assert!(unpacked.exists(), "there is no {unpacked:?}; `./dev test` unpacks containerd there");
    copy(&unpacked, &kit.path().join("node"));
    for tool in TOOLS {
        copy(&program(tool), &kit.path().join("bin").join(tool));
    }
    copy_cloud_init(kit.path());
    copy(&env::current_exe().unwrap(), &kit.path().join("test"));
    furnish(kit.path());
    if rustix::process::geteuid().is_root() {
        succeed(
            Command::new("chown").args(["-hR", &format!("{FIRST_ID}:{FIRST_ID}")]).arg(kit.path()),
        );
    }
    kit
}

/// Copies cloud-init, and a Python with the libraries that it loads, to the kit's `python/`.
fn copy_cloud_init(kit: &Path) {
    const LIBRARIES: [&str; 9] = [
        "libbz2", "libcrypt", "libexpat", "libffi", "liblzma", "libssl", "libuuid", "libyaml",
        "libz.",
    ];
    let (python, to) = (program("python3"), kit.join("python"));
    let unpacked = python.with_file_name("../share/cloud-init/usr/lib/python3/dist-packages");
    assert!(unpacked.exists(), "there is no {unpacked:?}; `./dev test` unpacks cloud-init there");
    copy(&unpacked, &to.join("cloud-init"));
    copy(&python, &to.join("bin/python3"));
    for entry in fs::read_dir(python.with_file_name("../lib")).unwrap().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_library = name.contains(".so.") && LIBRARIES.iter().any(|it| name.starts_with(it));
        if is_library || (name.starts_with("python3") && entry.file_type().unwrap().is_dir()) {
            copy(&entry.path(), &to.join("lib").join(name));
        }
    }
}

/// A process in a user namespace with a whole range of ids, so that Pods can run as any user.
fn user_namespace() -> Process {
    let holder = Process::start(Command::new("unshare").args(["--user", "sleep", "infinity"]));
    let file = |name: &str| format!("/proc/{}/{name}", holder.id());
    // Until the child has left this namespace, the table is this process's, and not empty.
    let table = || fs::read_to_string(file("uid_map")).unwrap_or_else(|error| error.to_string());
    await_value("a user namespace", table, String::is_empty);
    for table in ["uid_map", "gid_map"] {
        fs::write(file(table), format!("0 {FIRST_ID} 65536")).expect("cannot map a range of ids");
    }
    holder
}

fn program(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file());
    found.unwrap_or_else(|| panic!("there is no `{name}` on the PATH; `./dev` installs the tools"))
}
