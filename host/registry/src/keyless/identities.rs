//! Whose keyless signatures count.

use regex::Regex;

use super::{TrustedRoot, root::Signer};

/// What an identity or an issuer must be.
#[derive(Clone, Debug)]
pub struct Pattern(Form);

#[derive(Clone, Debug)]
enum Form {
    Exact(String),
    Regexp(Regex),
}

impl Pattern {
    /// Matches only `text`.
    pub fn exact(text: &str) -> Self {
        Self(Form::Exact(text.into()))
    }

    /// Matches any text that contains a match of `regexp`, as in cosign.
    pub fn regexp(regexp: &str) -> Result<Self, String> {
        let compiled = Regex::new(regexp).map_err(|error| {
            // The lines before the last repeat the expression.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{regexp}` is not a regular expression: {cause}")
        });
        Ok(Self(Form::Regexp(compiled?)))
    }

    fn matches(&self, text: &str) -> bool {
        match &self.0 {
            Form::Exact(expected) => expected == text,
            Form::Regexp(regexp) => regexp.is_match(text),
        }
    }
}

/// The identities at an OIDC issuer whose keyless signatures are trusted.
#[derive(Clone, Debug)]
pub struct Identities {
    root: TrustedRoot,
    issuer: Pattern,
    names: Vec<Pattern>,
}

impl Identities {
    /// Trusts whoever `root` certifies as any of `names`, on the word of `issuer`.
    pub fn new(root: TrustedRoot, issuer: Pattern, names: Vec<Pattern>) -> Self {
        Self { root, issuer, names }
    }

    /// The trusted `IDENTITY (ISSUER)` that signed `artifact` with `bundle`, or why there is none.
    pub(crate) fn signer(&self, bundle: &str, artifact: &[u8]) -> Result<String, String> {
        let Signer { identity, issuer } = self
            .root
            .signer(bundle, artifact)
            .map_err(|why| format!("a signature is not valid under the trusted root: {why}"))?;
        if !self.names.iter().any(|name| name.matches(&identity)) {
            return Err(format!(
                "the identity `{identity}` of the issuer `{issuer}` is not trusted"
            ));
        }
        if !self.issuer.matches(&issuer) {
            return Err(format!(
                "the issuer `{issuer}` of the identity `{identity}` is not trusted"
            ));
        }
        Ok(format!("{identity} ({issuer})"))
    }
}
