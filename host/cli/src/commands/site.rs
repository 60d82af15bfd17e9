//! `plimsoll site`.

use std::{net::IpAddr, time::Duration};

use plimsoll_contract::Diagnostic;
use plimsoll_engine::{site::Destination, text};
use plimsoll_operator::install::{DEFAULT_NAMESPACE, site::SiteInit};
use plimsoll_runtime::{Kind, NoFacts, settings::Settings};
use serde_json::{Value, json};

use super::{
    kube::{KubeFlags, block_on},
    operator::duration,
};
use crate::{
    Error, Result, Status,
    flags::{self, SettingsFlags},
    output::{self, Level},
};

/// Set up Sites
#[derive(clap::Args)]
pub(crate) struct Site {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(Init),
}

/// Create a Site, with whatever else a platform's module renders for it
#[derive(clap::Args)]
struct Init {
    /// The Site's name
    #[arg(long, value_parser = flags::namespace)]
    name: String,

    /// The render module that makes the objects, from these flags [default: one plain Site]
    #[arg(short, long, value_name = "MODULE")]
    module: Option<String>,

    /// Components to turn on
    #[arg(long, value_name = "COMPONENT,...", value_delimiter = ',', value_parser = flags::namespace)]
    enable: Vec<String>,

    /// Components to turn off
    #[arg(long, value_name = "COMPONENT,...", value_delimiter = ',', value_parser = flags::namespace)]
    disable: Vec<String>,

    /// The networks of the Site's nodes
    #[arg(long, value_name = "CIDR,...", value_delimiter = ',', value_parser = cidr)]
    node_cidr: Vec<String>,

    /// The networks of the Site's Pods
    #[arg(long, value_name = "CIDR,...", value_delimiter = ',', value_parser = cidr)]
    pod_cidr: Vec<String>,

    /// The networks of the cluster's own nodes
    #[arg(long, value_name = "CIDR,...", value_delimiter = ',', value_parser = cidr)]
    cluster_node_cidr: Vec<String>,

    /// The networks of the cluster's own Pods
    #[arg(long, value_name = "CIDR,...", value_delimiter = ',', value_parser = cidr)]
    cluster_pod_cidr: Vec<String>,

    /// How long a new bootstrap token works; 0s for ever
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration("0s", "3650d"))]
    token_ttl: Duration,

    /// The operator's namespace [default: where it is, or else plimsoll-system]
    #[arg(short, long, value_parser = flags::namespace)]
    namespace: Option<String>,

    /// Print the objects instead, without a cluster
    #[arg(long)]
    print: bool,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    kube: KubeFlags,
}

impl Site {
    pub(crate) fn run(self) -> Result {
        let Command::Init(init) = self.command;
        init.run()
    }
}

impl Init {
    fn run(self) -> Result {
        flags::check_stdin_once(&[&self.settings.values], self.module.as_slice())?;
        let values = self.values()?;
        if self.print {
            let objects =
                self.objects(values, self.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE))?;
            output::results(|out| out.write_all(text::to_yaml(&objects).as_bytes()))?;
            return Ok(Status::Clean);
        }
        block_on(async {
            let cluster = SiteInit::new(self.kube.client().await?, self.namespace.clone()).await;
            let objects = self.objects(values, &cluster.namespace)?;
            let lifetime = Some(self.token_ttl).filter(|ttl| !ttl.is_zero());
            cluster.apply(objects, lifetime, &output::say).await?;
            if let Some(problem) = cluster.operator_problem().await {
                let warning = Diagnostic::new(format!("the operator is not ready: {problem}"));
                output::note(Level::Warning, warning.with_help("the Site comes up once it is"));
            }
            Ok(Status::Clean)
        })
    }

    /// The flags, over the settings.
    fn values(&self) -> Result<Settings> {
        if let Some(name) = self.enable.iter().find(|name| self.disable.contains(name)) {
            return Err(Error::new(format!("`{name}` is in both `--enable` and `--disable`")));
        }
        let mut flags = Settings::new();
        for (names, enabled) in [(&self.enable, true), (&self.disable, false)] {
            for name in names {
                flags.entry("components").or_insert(Value::Null)[name] =
                    json!({"enabled": enabled});
            }
        }
        for (key, networks) in [
            ("nodeCidrs", &self.node_cidr),
            ("podCidrs", &self.pod_cidr),
            ("clusterNodeCidrs", &self.cluster_node_cidr),
            ("clusterPodCidrs", &self.cluster_pod_cidr),
        ] {
            if !networks.is_empty() {
                flags.insert(key.into(), json!(networks));
            }
        }
        let mut values = self.settings.read()?;
        plimsoll_runtime::settings::stack(&mut values, &flags);
        Ok(values)
    }

    fn objects(&self, mut values: Settings, namespace: &str) -> Result<Vec<Value>> {
        let Some(module) = &self.module else {
            return Ok(vec![json!({
                "apiVersion": "plimsoll.dev/v1alpha1",
                "kind": "Site",
                "metadata": {"name": self.name},
                "spec": values,
            })]);
        };
        values.insert("name".into(), self.name.as_str().into());
        let engine = self.settings.engine()?;
        let module = engine.load_opened(engine.open_one(module, Some(Kind::Render))?, &values)?;
        let place = Destination::new(Some(namespace.into()), false, None);
        let objects = engine.render(std::slice::from_ref(&module), &place, &NoFacts)?;
        if objects.is_empty() {
            return Err(Error::new("there is nothing to create"));
        }
        Ok(objects)
    }
}

fn cidr(text: &str) -> Result<String, &'static str> {
    const SHAPE: &str = "expected a network such as `10.1.0.0/16`";
    let (address, length) = text.split_once('/').ok_or(SHAPE)?;
    let (bits, width) = match address.parse().map_err(|_| SHAPE)? {
        IpAddr::V4(address) => (u128::from(address.to_bits()), 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    };
    let prefix = length.parse::<u32>().ok().filter(|it| *it <= width && it.to_string() == length);
    match bits.trailing_zeros() >= width - prefix.ok_or(SHAPE)? {
        true => Ok(text.into()),
        false => Err("that is an address in a network, not the start of one"),
    }
}

#[cfg(test)]
mod tests {
    use super::cidr;

    #[test]
    fn a_network_is_an_address_without_host_bits_and_a_length() {
        for good in ["10.1.0.0/16", "0.0.0.0/0", "10.0.0.1/32", "fd00::/8", "::/0"] {
            assert_eq!(cidr(good).as_deref(), Ok(good));
        }
        for wrong in ["", "10.1.0.0", "10.1.0.0/33", "10.1.0.0/+16", "10.1/16", "fd00::/129"] {
            assert!(cidr(wrong).unwrap_err().starts_with("expected a network"), "{wrong}");
        }
        assert!(cidr("10.1.0.1/16").unwrap_err().starts_with("that is an address"));
    }
}
