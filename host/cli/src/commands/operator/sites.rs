//! The operator's flags for Sites.

use plimsoll_operator::sites::{Config, SiteKind, parse_endpoint};

use crate::flags::{self};

#[derive(clap::Args)]
#[group(id = "sites")]
#[command(next_help_heading = "Sites")]
pub(super) struct Flags {
    /// The cluster-scoped resource that says where components run
    #[arg(long, env = "PLIMSOLL_SITE_KIND", value_name = "GROUP/VERSION/KIND", default_value_t)]
    site_kind: SiteKind,

    /// The namespace that components are rendered for [default: the operator's]
    #[arg(long, env = "PLIMSOLL_COMPONENT_NAMESPACE", value_name = "NAMESPACE", value_parser = unless_empty(flags::namespace))]
    component_namespace: Option<String>,

    /// The API server's URL from outside the cluster [default: the one in kube-public/cluster-info]
    #[arg(long, env = "PLIMSOLL_API_SERVER_ENDPOINT", value_name = "URL", value_parser = unless_empty(parse_endpoint))]
    api_server_endpoint: Option<String>,
}

type Parsed = Result<String, &'static str>;

/// A chart or a ConfigMap leaves a setting out by leaving it empty.
fn unless_empty(parse: fn(&str) -> Parsed) -> impl Fn(&str) -> Parsed + Clone + Send + Sync {
    move |text| if text.is_empty() { Ok(String::new()) } else { parse(text) }
}

impl Flags {
    pub(super) fn config(self) -> Config {
        let given = |setting: Option<String>| setting.filter(|text| !text.is_empty());
        Config {
            site_kind: self.site_kind,
            namespace: given(self.component_namespace),
            api_server_endpoint: given(self.api_server_endpoint),
        }
    }
}
