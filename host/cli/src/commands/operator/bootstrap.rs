//! The flags of the bootstrap provider.

use std::time::Duration;

use plimsoll_operator::bootstrap::{Config, KUBEADM_GROUP};

use super::duration;
use crate::flags::namespace_or_none;

#[derive(clap::Args)]
#[group(id = "bootstrap")]
#[command(next_help_heading = "NodeConfigs")]
pub(super) struct Flags {
    /// How long a join token works after it was last renewed
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration("10s", "24h"))]
    bootstrap_token_lifetime: Duration,

    /// The groups that a NodeConfig may give its join token; a list replaces the default
    #[arg(long, value_name = "GROUP", value_delimiter = ',', default_value = KUBEADM_GROUP)]
    bootstrap_token_group: Vec<String>,

    /// Let the NodeConfigs in these namespaces have join tokens for this very cluster
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace_or_none)]
    bootstrap_own_cluster: Vec<String>,
}

impl Flags {
    pub(super) fn config(mut self) -> Config {
        // A variable that clusterctl fills in may be empty.
        self.bootstrap_own_cluster.retain(|name| !name.is_empty());
        Config {
            token_lifetime: self.bootstrap_token_lifetime,
            token_groups: self.bootstrap_token_group,
            own_cluster_namespaces: self.bootstrap_own_cluster,
        }
    }
}
