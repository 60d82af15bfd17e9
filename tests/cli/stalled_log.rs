//! `serve`, while nobody reads its output.

use std::{
    io::{BufRead, BufReader},
    net::{SocketAddr, TcpStream},
    process::Child,
};

use plimsoll_harness::{eventually, free_address, http};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::shell::{Shell, policy};

/// With a name of 64 KiB in each line, this is far more than a pipe and the queue hold.
const DENIALS: u64 = 200;

struct Unread {
    child: Child,
    address: SocketAddr,
    _shell: Shell,
}

impl Unread {
    /// Makes `serve` deny many requests, with both of its streams going to pipes.
    fn after_denials(flags: &[&str]) -> Self {
        let (shell, address) =
            (Shell::with(&[("no.yaml", &policy("pods", "false"))]), free_address());
        let listen = format!("--listen={address}");
        let mut command = shell.command(&["serve", "-m", "no.yaml", "--log-format=json", &listen]);
        let server = Self { child: command.args(flags).spawn().unwrap(), address, _shell: shell };
        eventually("a listening socket", || TcpStream::connect(address));
        (0..DENIALS).for_each(|_| server.deny(&"n".repeat(64 << 10)));
        server
    }

    fn deny(&self, name: &str) {
        let request = json!({
            "uid": "1", "operation": "CREATE", "namespace": "shop", "name": name, "object": {},
            "kind": {"group": "", "version": "v1", "kind": "Pod"},
            "resource": {"group": "", "version": "v1", "resource": "pods"},
        });
        let review = json!({"apiVersion": "admission.k8s.io/v1", "request": request}).to_string();
        let answer = http::send(self.address, None, "POST", "/validate", review).unwrap().success();
        assert_eq!(answer["response"]["status"]["message"], "no-latest: refused");
    }

    fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn it_answers_and_shuts_down_though_neither_log_is_read() {
    let mut server = Unread::after_denials(&["--decision-log=-"]);
    server.terminate();
    let status = eventually("its exit", || server.child.try_wait().unwrap().ok_or("it runs"));
    assert!(status.success());
}

#[test]
fn lost_lines_are_counted_once_the_log_is_read_and_the_last_line_is_not_lost() {
    let mut server = Unread::after_denials(&[]);
    let lines = BufReader::new(server.child.stderr.take().unwrap()).lines();
    let mut entries = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let (mut logged, mut lost) = (0, 0);
    while logged + lost < DENIALS {
        let entry = entries.next().unwrap();
        logged += u64::from(entry["message"] == "denied");
        if entry["message"] == "the log is missing lines" {
            lost += entry["lines"].as_u64().unwrap();
        }
    }
    assert!(lost > 0 && logged + lost == DENIALS, "{logged} logged, {lost} lost");

    server.deny("last");
    server.terminate();
    assert!(entries.any(|entry| entry["name"] == "last"));
}
