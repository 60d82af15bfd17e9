//! The flags of the Machine endpoint, which are those of aks-flex-controller.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    time::Duration,
};

use plimsoll_operator::{
    compat,
    machines::{Approver, Config},
    token,
};

use super::duration;
use crate::flags::{self};

#[derive(clap::Args)]
#[group(id = "machines")]
#[command(next_help_heading = "Machines")]
pub(crate) struct Flags {
    /// Serve Machines at this address, such as :8081
    #[arg(long, value_name = "ADDR", value_parser = addresses)]
    listen_address: Option<Addresses>,

    /// How long requests and status reports may take to finish at shutdown
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration("0s", "1h"))]
    shutdown_timeout: Duration,

    /// The namespace of the Machine ConfigMaps
    #[arg(long, value_name = "NAMESPACE", default_value = "kube-system", value_parser = flags::namespace)]
    machine_configmap_namespace: String,

    /// The ConfigMap that holds Machines, before those labelled plimsoll.dev/machines=true
    #[arg(long, value_name = "NAME", default_value = compat::MACHINE_CONFIG_MAP, value_parser = object_name)]
    machine_configmap_name: String,

    /// Apply the Module daemon-credentials, with the next three flags as its settings
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set, hide_possible_values = true)]
    enable_csr_approver: bool,

    /// The group of the tokens that may ask for a daemon's first certificate
    #[arg(long, value_name = "GROUP", default_value = compat::BOOTSTRAP_GROUP)]
    bootstrap_group: String,

    /// The group in a daemon's certificate
    #[arg(long, value_name = "GROUP", default_value = compat::DAEMON_GROUP)]
    daemon_group: String,

    /// The longest lifetime of a daemon's certificate; 0 for a year
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    max_expiration_seconds: u32,
}

impl Flags {
    pub(crate) fn config(self) -> Config {
        Config {
            listen: self.listen_address.map(|addresses| addresses.0).unwrap_or_default(),
            shutdown_timeout: self.shutdown_timeout,
            namespace: self.machine_configmap_namespace,
            name: self.machine_configmap_name,
            approver: self.enable_csr_approver.then_some(Approver {
                bootstrap_group: self.bootstrap_group,
                daemon_group: self.daemon_group,
                max_expiration_seconds: self.max_expiration_seconds,
            }),
        }
    }
}

#[derive(Clone)]
struct Addresses(Vec<SocketAddr>);

/// As in Go, a bare `:PORT` is every address, of both families where the host has both.
fn addresses(text: &str) -> Result<Addresses, &'static str> {
    let found = match text.strip_prefix(':').map(str::parse) {
        Some(Ok(port)) => {
            vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]
        }
        _ => text.to_socket_addrs().into_iter().flatten().collect(),
    };
    if found.is_empty() { Err("expected `:PORT` or `HOST:PORT`") } else { Ok(Addresses(found)) }
}

pub(crate) fn object_name(name: &str) -> Result<String, &'static str> {
    if token::is_node_name(name) { Ok(name.into()) } else { Err(token::NODE_NAME_RULE) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_written_as_in_go() {
        let parsed = |text| addresses(text).map(|found| format!("{:?}", found.0));
        assert_eq!(parsed(":8080").unwrap(), "[[::]:8080, 0.0.0.0:8080]");
        assert_eq!(parsed("[::1]:80").unwrap(), "[[::1]:80]");
        for wrong in ["", "8080", ":65536", "127.0.0.1"] {
            assert_eq!(parsed(wrong), Err("expected `:PORT` or `HOST:PORT`"));
        }
    }
}
