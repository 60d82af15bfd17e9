//! Servers that start under `ulimit`.

use std::{
    io::{Read, Write},
    net::TcpStream,
    process::Command,
    thread,
};

use plimsoll_harness::{Server, http};
use serde_json::json;

use crate::support::plimsoll;

/// The server has the threads of a machine with many cores.
fn limited(limit: &str) -> Server {
    let (plimsoll, mut shell) = (plimsoll(), Command::new("sh"));
    shell
        .args(["-c", &format!("ulimit {limit} && exec \"$0\" \"$@\"")])
        .arg(plimsoll.get_program());
    shell.envs(plimsoll.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("RAYON_NUM_THREADS", "128").env("TOKIO_WORKER_THREADS", "128");
    // The number of malloc arenas that glibc allows on 128 cores.
    shell.env("MALLOC_ARENA_MAX", "1024");
    Server::serve(shell, &["-m", "builtin:pod-security"]).ready()
}

#[test]
fn the_webhook_answers_in_4_gib_of_address_space() {
    let server = limited(&format!("-v {}", 4 << 20));
    let ask = |host_pid: bool| {
        let request = json!({
            "uid": "1",
            "operation": "CREATE",
            "kind": {"group": "", "version": "v1", "kind": "Pod"},
            "resource": {"group": "", "version": "v1", "resource": "pods"},
            "namespace": "default",
            "userInfo": {},
            "object": {"spec": {"hostPID": host_pid, "containers": [{"name": "a"}]}},
        });
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let reply = http::send(server.address, None, "POST", "/validate", review.to_string());
        let response = reply.unwrap().success()["response"].take();
        assert_eq!(response["allowed"], !host_pid, "{response}");
        assert_eq!(response.to_string().contains("must not set hostPID"), host_pid, "{response}");
    };
    thread::scope(|scope| (0..16).for_each(|n| drop(scope.spawn(move || ask(n % 2 == 0)))));
    server.stop();
}

#[test]
fn the_webhook_keeps_more_connections_than_its_soft_limit_on_files() {
    let server = limited("-Sn 64");
    let connect = |_| {
        let mut connection = TcpStream::connect(server.address).unwrap();
        connection.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        connection.write_all(b"GET /readyz HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
        let mut status = [0; 12];
        connection.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
        connection
    };
    let connections: Vec<_> = (0..200).map(connect).collect();
    drop(connections);
    server.stop();
}
