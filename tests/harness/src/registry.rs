//! A real registry on loopback, and the real tools that sign and read what is in it.

use std::{net::SocketAddr, path::PathBuf, process::Command};

use crate::{Process, Scratch, process::free_address};

/// `crane registry serve`, which has no referrers API. It ends when it is dropped.
pub struct Registry {
    /// Where it listens, in plain HTTP.
    pub address: SocketAddr,
    _process: Process,
}

impl Registry {
    /// Starts an empty registry.
    pub fn start() -> Self {
        let address = free_address();
        let mut crane = Command::new("crane");
        crane.args(["registry", "serve", "--address", &address.to_string()]);
        Self { address, _process: Process::listening(&mut crane, address) }
    }
}

/// A key pair, and a home in which cosign and oras find no account and no service.
pub struct Cosign(Scratch);

impl Cosign {
    /// Generates the pair.
    pub fn generate() -> Self {
        let this = Self(Scratch::default());
        this.0.write(
            "services.json",
            r#"{"mediaType":"application/vnd.dev.sigstore.signingconfig.v0.2+json"}"#,
        );
        this.0.write(
            "root.json",
            r#"{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}"#,
        );
        this.0.write("predicate.json", "{}");
        this.run("cosign generate-key-pair");
        this
    }

    /// Runs a command line, which must succeed, in that home, and returns what it printed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        command
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("COSIGN_PASSWORD", "");
        let output =
            command.output().expect("cannot run it; `./dev` installs it and puts it on the PATH");
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The path of a file in that home, such as `cosign.pub`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Signs `HOST/PATH@DIGEST` with a bundle, as cosign 3 does by default.
    pub fn sign(&self, pinned: &str) {
        self.run(&format!("cosign sign -y --key cosign.key --signing-config services.json --trusted-root root.json {pinned}"));
    }

    /// Signs `HOST/PATH@DIGEST` under a `.sig` tag.
    pub fn sign_the_older_way(&self, pinned: &str) {
        self.run(&format!("cosign sign -y --key cosign.key --use-signing-config=false --tlog-upload=false --new-bundle-format=false {pinned}"));
    }

    /// Attaches an attestation, which comes in a bundle too.
    pub fn attest(&self, pinned: &str) {
        self.run(&format!(
            "cosign attest -y --key cosign.key --signing-config services.json --trusted-root root.json --predicate predicate.json --type custom {pinned}"
        ));
    }

    /// Verifies `reference` with cosign itself.
    #[track_caller]
    pub fn verify(&self, reference: &str) {
        self.run(&format!("cosign verify --key cosign.pub --insecure-ignore-tlog --trusted-root root.json {reference}"));
    }
}
