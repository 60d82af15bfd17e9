//! Processes and folders that never outlive the test process, however it ends.
//!
//! Destructors do not run after a signal, or for a static. So each has a shell
//! that waits on a pipe from this process, and cleans up when the pipe closes.

use std::{
    fs::{self, File},
    net::{SocketAddr, TcpListener, TcpStream},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::Mutex,
};

use rustix::process::{Pid, Signal, kill_process};

use crate::{await_value, eventually};

/// Starts the shell that cleans up, in a process group of its own, which Ctrl-C does not reach.
fn cleaner(script: &str, argument: &Path) -> Child {
    Command::new("sh")
        .args(["-c", script, "sh"])
        .arg(argument)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .expect("cannot run `sh`")
}

/// A private temporary folder.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    cleaner: Child,
}

impl Default for Scratch {
    fn default() -> Self {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("plimsoll-").permissions(private).tempdir();
        let path = folder.unwrap().keep();
        // The second try is for files that a dying process wrote during the first.
        let script = r#"read -r _; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;
        Self { cleaner: cleaner(script, &path), path }
    }
}

impl Scratch {
    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces a file in one step, so that no reader sees half of it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let (path, draft) = (self.path.join(name), self.path.join(".draft"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, content).unwrap();
        fs::rename(draft, &path).unwrap();
        path
    }

    /// Fills the folder `name` as the kubelet fills a ConfigMap or Secret volume.
    pub fn project(&self, name: &str, files: &[(&str, &str)]) -> PathBuf {
        use std::os::unix::fs::symlink;
        let volume = self.path.join(name);
        fs::create_dir_all(&volume).unwrap();
        let old = fs::read_link(volume.join("..data"));
        let data = tempfile::Builder::new().prefix("..").tempdir_in(&volume).unwrap().keep();
        for (file, content) in files {
            fs::write(data.join(file), content).unwrap();
        }
        symlink(data.file_name().unwrap(), volume.join("..data_tmp")).unwrap();
        fs::rename(volume.join("..data_tmp"), volume.join("..data")).unwrap();
        for (file, _) in files.iter().filter(|(file, _)| !volume.join(file).is_symlink()) {
            symlink(Path::new("..data").join(file), volume.join(file)).unwrap();
        }
        if let Ok(old) = old {
            fs::remove_dir_all(volume.join(old)).unwrap();
        }
        volume
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.cleaner.wait();
    }
}

/// A running program. Its log is shown if the test fails.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Mutex<Child>,
    cleaner: Child,
    logs: Scratch,
}

impl Process {
    /// Starts `command`, with its output going to a log.
    pub fn start(command: &mut Command) -> Self {
        let name = command.get_program().to_string_lossy().into_owned();
        let logs = Scratch::default();
        let log = File::create(logs.path().join("log")).unwrap();
        // The program joins the shell's process group, which is all that `kill 0` reaches.
        let mut cleaner = cleaner("read -r _; kill -s KILL 0", Path::new(""));
        let child = command
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .process_group(cleaner.id().try_into().unwrap())
            .spawn();
        match child {
            Ok(child) => Self { name, child: Mutex::new(child), cleaner, logs },
            Err(error) => {
                let _ = cleaner.wait();
                panic!("cannot run `{name}`: {error}; `./dev` installs it and puts it on the PATH");
            }
        }
    }

    /// Everything that the program has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.logs.path().join("log")).unwrap_or_default())
            .into_owned()
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.lock().unwrap().id()
    }

    pub(crate) fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }

    /// Starts `command`, and waits until it listens on `address`.
    #[track_caller]
    pub fn listening(command: &mut Command, address: SocketAddr) -> Self {
        let process = Self::start(command);
        process.await_that("a listening socket", || TcpStream::connect(address));
        process
    }

    /// Like [`eventually`], but fails at once if the program exits.
    #[track_caller]
    pub fn await_that<T, E: std::fmt::Debug>(
        &self,
        what: &str,
        mut probe: impl FnMut() -> Result<T, E>,
    ) -> T {
        eventually(what, || {
            let status = self.exit_status();
            probe().inspect_err(|_| {
                assert!(status.is_none(), "`{}` exited while waiting for {what}", self.name);
            })
        })
    }

    /// A size in its `/proc` status, such as `VmRSS` or `VmHWM`, in MiB.
    pub fn memory(&self, field: &str) -> f64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.child.lock().unwrap().id()))
                .unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }

    /// The size of the files in memory that it has open, in MiB.
    pub fn memory_files(&self) -> f64 {
        use std::os::unix::fs::MetadataExt;
        let open = fs::read_dir(format!("/proc/{}/fd", self.child.lock().unwrap().id())).unwrap();
        let is_in_memory = |path: &PathBuf| {
            fs::read_link(path).is_ok_and(|it| it.to_string_lossy().starts_with("/memfd:"))
        };
        let files = open.flatten().map(|entry| entry.path()).filter(is_in_memory);
        files.filter_map(|path| fs::metadata(path).ok()).map(|it| it.blocks() as f64 / 2048.0).sum()
    }

    /// Sends SIGTERM, as the kubelet does.
    pub fn terminate(&self) {
        let mut child = self.child.lock().unwrap();
        if child.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        }
    }

    /// Waits for the program to exit by itself.
    #[track_caller]
    pub fn await_exit(&self) -> ExitStatus {
        await_value("the program to exit", || self.exit_status(), Option::is_some).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.cleaner.wait();
        if let Ok(child) = self.child.get_mut() {
            let _ = child.wait();
        }
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = &lines[lines.len().saturating_sub(25)..];
            eprintln!("--- the end of the log of `{}`\n{}", self.name, tail.join("\n"));
        }
    }
}

/// Runs a command, which must succeed, and returns its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}: {}\n{out}{errors}", output.status);
    out.into_owned()
}

/// A loopback address that nothing listens on.
///
/// It is below the range that the kernel hands out, so no outgoing connection takes
/// it first, and test processes that run side by side start from different ports.
pub fn free_address() -> SocketAddr {
    static HANDED_OUT: Mutex<u32> = Mutex::new(0);
    let mut count = HANDED_OUT.lock().unwrap();
    let mut candidates = (0..1000).map(|_| {
        *count += 1;
        let port = 10_000 + (std::process::id() % 97 * 200 + *count) % 20_000;
        SocketAddr::from(([127, 0, 0, 1], u16::try_from(port).unwrap()))
    });
    candidates.find(|address| TcpListener::bind(address).is_ok()).expect("no port is free")
}
