//! The global flags for keyless signatures, which have cosign's names.

use plimsoll_registry::{Identities, Pattern, TrustedRoot};

use super::file::read_text;
use crate::{Error, Result};

#[derive(Debug, Default, clap::Args)]
pub(super) struct KeylessFlags {
    /// Take only modules that this identity has signed without a key: an email address or a URI
    #[arg(
        long,
        global = true,
        env = "PLIMSOLL_CERTIFICATE_IDENTITY",
        hide_env_values = true,
        hide_short_help = true,
        value_name = "IDENTITY"
    )]
    certificate_identity: Vec<String>,

    /// The same for any identity that contains a match; anchor it with ^ and $
    #[arg(
        long,
        global = true,
        env = "PLIMSOLL_CERTIFICATE_IDENTITY_REGEXP",
        hide_env_values = true,
        hide_short_help = true,
        value_name = "REGEXP"
    )]
    certificate_identity_regexp: Vec<String>,

    /// The OIDC issuer that must have vouched for the identity
    #[arg(
        long,
        global = true,
        env = "PLIMSOLL_CERTIFICATE_OIDC_ISSUER",
        hide_env_values = true,
        hide_short_help = true,
        value_name = "URL"
    )]
    certificate_oidc_issuer: Option<String>,

    /// The same for any issuer that contains a match
    #[arg(
        long,
        global = true,
        env = "PLIMSOLL_CERTIFICATE_OIDC_ISSUER_REGEXP",
        hide_env_values = true,
        hide_short_help = true,
        value_name = "REGEXP"
    )]
    certificate_oidc_issuer_regexp: Option<String>,

    /// Sigstore's authorities and logs, in place of the public ones: a JSON file, or its text
    #[arg(
        long,
        global = true,
        env = "PLIMSOLL_TRUSTED_ROOT",
        hide_env_values = true,
        hide_short_help = true,
        value_name = "ROOT"
    )]
    trusted_root: Option<String>,
}

/// Whether a value of `--trusted-root` is the root itself, and not its path.
pub(crate) fn is_root_text(value: &str) -> bool {
    value.trim_start().starts_with('{')
}

/// One pattern for each line of `values`, since a variable cannot be repeated. An empty value is
/// an error, so that an unset variable neither turns the check off nor matches everyone.
fn patterns(flag: &str, values: &[String]) -> Result<Vec<Pattern>> {
    let failed = |problem: String| Error::new(format!("cannot use a `{flag}`: {problem}"));
    if values.iter().any(|value| value.trim().is_empty()) {
        return Err(failed("it is empty".into()));
    }
    let lines = values.iter().flat_map(|value| value.lines()).map(str::trim);
    let parse = |line| match flag.ends_with("-regexp") {
        true => Pattern::regexp(line).map_err(failed),
        false => Ok(Pattern::exact(line)),
    };
    lines.filter(|line| !line.is_empty()).map(parse).collect()
}

impl KeylessFlags {
    /// The identities to trust, unless none of these flags is given.
    pub(super) fn identities(&self) -> Result<Option<Identities>> {
        let both = |flag: &str, exact, regexps| -> Result<_> {
            Ok([patterns(flag, exact)?, patterns(&format!("{flag}-regexp"), regexps)?].concat())
        };
        let names = both(
            "--certificate-identity",
            &self.certificate_identity,
            &self.certificate_identity_regexp,
        )?;
        let issuers = both(
            "--certificate-oidc-issuer",
            self.certificate_oidc_issuer.as_slice(),
            self.certificate_oidc_issuer_regexp.as_slice(),
        )?;
        let (problem, help) = match (&names[..], &issuers[..]) {
            ([], []) if self.trusted_root.is_none() => return Ok(None),
            ([], _) => (
                "an issuer or a trusted root is given, but no identity",
                "say whose keyless signatures count, with `--certificate-identity` or `--certificate-identity-regexp`",
            ),
            (_, []) => (
                "an identity is given, but no issuer",
                "add `--certificate-oidc-issuer`, such as `https://token.actions.githubusercontent.com` for GitHub Actions",
            ),
            (_, [issuer]) => return Ok(Some(Identities::new(self.root()?, issuer.clone(), names))),
            _ => (
                "more than one issuer is given",
                "to accept each identity from any of several, give only `--certificate-oidc-issuer-regexp`",
            ),
        };
        Err(Error::with_help(problem, help))
    }

    fn root(&self) -> Result<TrustedRoot> {
        let root = match self.trusted_root.as_deref() {
            None => TrustedRoot::public(),
            Some(text) if is_root_text(text) => TrustedRoot::parse(text),
            Some(path) => TrustedRoot::parse(&read_text("--trusted-root", path)?),
        };
        root.map_err(|problem| Error::new(format!("cannot use the `--trusted-root`: {problem}")))
    }
}
