//! The flags that stand in for what Helm takes from its surroundings.

use jiff::Timestamp;
use plimsoll_runtime::ChartInputs;

#[derive(clap::Args)]
#[command(next_help_heading = "Helm charts")]
pub(crate) struct ChartFlags {
    /// The release's name [default: release-name, or with --site COMPONENT-SITE]
    #[arg(long, value_name = "NAME")]
    release: Option<String>,

    /// The version of Kubernetes to render for [default: 1.34.0]
    #[arg(long, alias = "kube-version", value_name = "VERSION", value_parser = version)]
    kubernetes_version: Option<String>,

    /// What else the cluster serves, such as monitoring.coreos.com/v1 or apps/v1/Deployment
    #[arg(long, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,

    /// Render an upgrade instead of an installation
    #[arg(long)]
    is_upgrade: bool,

    /// The secret that passwords and keys are derived from [default: a new random one]
    #[arg(long, value_name = "TEXT", env = "PLIMSOLL_CHART_SEED", hide_env_values = true)]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    seed: Option<String>,

    /// What `now` gives and when certificates start, in RFC 3339 [default: the present]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,
}

impl ChartFlags {
    pub(crate) fn inputs(self) -> ChartInputs {
        let mut inputs = ChartInputs::random();
        let ChartInputs { release, capabilities, seed, .. } = &mut inputs;
        (release.name, release.is_upgrade) = (self.release.unwrap_or_default(), self.is_upgrade);
        release.unix_seconds = self.now.map_or(release.unix_seconds, Timestamp::as_second);
        capabilities.api_versions = self.api_versions;
        if let Some(version) = self.kubernetes_version {
            capabilities.kubernetes_version = version;
        }
        if let Some(secret) = self.seed {
            seed.secret = secret;
        }
        inputs
    }
}

fn version(text: &str) -> Result<String, &'static str> {
    let numbers = text.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    let is_valid =
        numbers.contains('.') && numbers.split('.').all(|part| part.parse::<u32>().is_ok());
    if is_valid { Ok(text.into()) } else { Err("expected a version such as 1.34.3") }
}
