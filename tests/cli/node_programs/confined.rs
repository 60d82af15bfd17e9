//! Runs a node's programs as nobody, in namespaces of their own with no way out.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

const RUN: &str = r#"program=$1; shift 2; exec timeout 120 "$program" "$@""#;

/// The program on the path.
pub(crate) fn program(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file());
    found.unwrap_or_else(|| panic!("`{name}` is not on the path; run the tests with `./dev test`"))
}

/// A program that is running. It is killed when this is dropped.
pub(crate) struct Confined(Child);

impl Confined {
    /// Runs `script` in `folder`. There `$1` and `$2` are the `programs`, followed by `arguments`.
    pub(crate) fn script(
        folder: &Path,
        script: &str,
        programs: [&Path; 2],
        arguments: &[impl AsRef<str>],
    ) -> Self {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
        let is_root = folder.metadata().unwrap().uid() == 0;
        let nobody =
            if is_root { "setpriv --reuid=65534 --regid=65534 --clear-groups" } else { "" };
        let inner = format!(
            "for d in /run /var/lib /var/log; do mount -n -t tmpfs none $d || exit; done; {script}"
        );
        // Programs are run by file descriptor, since the user `nobody` may not reach their folder.
        let outer = format!(
            r#"exec 3<"$1" 4<"$2" 2>&1; inner=$3; shift 3
               exec {nobody} unshare -UrmpfuinC --mount-proc --kill-child timeout -s KILL 1800 \
                 sh -c "$inner" sh /proc/self/fd/3 /proc/self/fd/4 "$@""#
        );
        let mut command = Command::new("sh");
        command.args(["-c", &outer, "sh"]).args(programs).arg(inner);
        command.args(arguments.iter().map(AsRef::as_ref)).current_dir(folder);
        command.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("HOME", "/run");
        Self(command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap())
    }

    pub(crate) fn start(folder: &Path, program: &Path, arguments: &[impl AsRef<str>]) -> Self {
        Self::script(folder, RUN, [program; 2], arguments)
    }

    /// Starts it with an address and a default route, as kubeadm needs. The route leads nowhere.
    pub(crate) fn with_route(folder: &Path, program: &Path, arguments: &[impl AsRef<str>]) -> Self {
        let script = format!(
            "printf '%s\\n' 'link set lo up' 'link add up0 up type bridge' \
               'address add 192.0.2.10/24 dev up0' 'route add default dev up0' | ip -batch - || exit
             {RUN}"
        );
        Self::script(folder, &script, [program; 2], arguments)
    }

    /// Whether it succeeds or prints one of `markers`, and what it has printed until then.
    pub(crate) fn finish(mut self, markers: &[&str]) -> (bool, String) {
        let mut printed = String::new();
        for line in BufReader::new(self.0.stdout.take().unwrap()).split(b'\n') {
            let line = String::from_utf8_lossy(&line.unwrap()).into_owned();
            printed.extend([&line[..], "\n"]);
            if markers.iter().any(|marker| line.contains(marker)) {
                return (true, printed);
            }
        }
        (self.0.wait().unwrap().success(), printed)
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
