//! A module that is ready to be called.

use std::{
    cell::LazyCell,
    sync::{Arc, OnceLock},
};

use plimsoll_contract::{Diagnostic, admission, csr, facts::Want, node, render};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Facts, Fault, Grants, Kind, Limits, LoadError, LoadFailure, Module, Runtime,
    error::one_line,
    facts::decide,
    grants::Permissions,
    observed::Audience,
    redact::{Redactor, Words},
    sandbox::{
        Sandbox,
        wit::{self, Outcome},
    },
    schema::Values,
    settings::{self, Settings},
};

/// The terms on which a module runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// Laid over the module's `values.yaml`.
    pub settings: Settings,
    /// What it may ask for.
    pub grants: Grants,
    /// What one call may use.
    pub limits: Limits,
}

/// What a module said at load that it wants.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Description {
    /// From an admission module.
    Admission(admission::Description),
    /// From a csr module.
    Csr(csr::Description),
    /// From a node module.
    Node(node::Description),
    /// From a render module.
    Render(render::Description),
}

impl Description {
    /// The kinds of fact that the module may ask for.
    pub fn facts(&self) -> &[Want] {
        match self {
            Self::Admission(description) => &description.facts,
            Self::Csr(description) => &description.facts,
            Self::Node(description) => &description.facts,
            Self::Render(description) => &description.facts,
        }
    }

    /// What loaded, but is probably not what the author meant.
    pub fn warnings(&self) -> &[Diagnostic] {
        match self {
            Self::Admission(description) => &description.warnings,
            Self::Csr(description) => &description.warnings,
            Self::Node(description) => &description.warnings,
            Self::Render(description) => &description.warnings,
        }
    }

    /// The signers that the module claims; none unless it is a csr module.
    pub fn signers(&self) -> &[String] {
        match self {
            Self::Csr(description) => &description.signers,
            _ => &[],
        }
    }

    /// The requests that the module wants; none unless it is an admission module.
    pub fn routes(&self) -> &[admission::Route] {
        match self {
            Self::Admission(description) => &description.routes,
            _ => &[],
        }
    }

    /// What the module wants, and `grants` lack.
    fn lacking(&self, grants: &Grants) -> Vec<Diagnostic> {
        let signers = self.signers().iter().filter_map(|signer| grants.lacks_signer(signer));
        let facts = self.facts().iter().filter_map(|want| grants.lacks(want));
        let mutates = self.routes().iter().any(|route| route.phase == admission::Phase::Mutate);
        signers.chain(facts).chain(grants.lacks_mutation().filter(|_| mutates)).collect()
    }
}

/// Why a render has no objects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenderError {
    /// The merged values do not fit the schema.
    #[error("{}", one_line(.0))]
    Values(Vec<Diagnostic>),
    /// The call failed.
    #[error("the module {0}")]
    Fault(#[from] Fault),
}

/// A loaded module. Calls are independent, and any number may run at once.
pub struct Loaded {
    module: Module,
    setup: Setup,
    pub(crate) permissions: Permissions,
    values: Arc<Values>,
    description: Description,
    sandbox: Arc<Sandbox>,
    redactor: OnceLock<Redactor>,
    pub(crate) audience: Audience,
}

impl Runtime {
    /// Checks `module` against the contract and `setup`, and runs its `load`.
    pub fn load(&self, module: &Module, setup: &Setup) -> Result<Loaded, LoadError> {
        let kind = module.manifest().kind;
        setup.limits.check().map_err(|problem| LoadFailure::Settings.because(problem))?;
        let guest = self.guest(module)?;
        let values = Values::of(module, if kind == Kind::Render { "values" } else { "settings" })
            .map_err(|problem| LoadFailure::Invalid.because(problem))?;
        let settings = match kind {
            // Its values are incomplete until a call adds the Site's.
            Kind::Render => Value::Object(Settings::new()),
            _ => values.resolve(&setup.settings).map_err(|all| LoadFailure::Settings.with(all))?,
        };
        let redactor = LazyCell::new(|| Redactor::of(&settings));
        let redact = |words: Vec<&mut String>| words.into_iter().for_each(|it| redactor.redact(it));
        let loaded = Sandbox::load(self, guest, module, settings.to_string(), setup.limits);
        let (sandbox, json) = loaded.map_err(|mut error| {
            redact(error.words());
            error
        })?;
        let mut description = match kind {
            Kind::Admission => Description::Admission(parse("its description", &json)?),
            Kind::Render => Description::Render(parse("its description", &json)?),
            Kind::Csr => Description::Csr(parse("its description", &json)?),
            Kind::Node => Description::Node(parse("its description", &json)?),
        };
        redact(description.words());
        let grants = setup.grants.for_kind(kind);
        let lacking = description.lacking(&grants);
        if !lacking.is_empty() {
            return Err(LoadFailure::NotGranted.with(lacking));
        }
        let (module, setup) = (module.clone(), setup.clone());
        Ok(Loaded {
            module,
            setup,
            permissions: Permissions { own: grants, later: None },
            values: values.into(),
            description,
            sandbox: sandbox.into(),
            redactor: OnceLock::new(),
            audience: Audience::new(self.observer()),
        })
    }
}

impl Loaded {
    /// The module that was loaded.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The terms on which it was loaded.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Knows the secrets in its settings and its `values.yaml`.
    pub fn redactor(&self) -> &Redactor {
        self.redactor.get_or_init(|| {
            Redactor::of(&serde_json::json!([self.values.defaults, self.setup.settings]))
        })
    }

    /// What it wants.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The same module, which may do only what `grants` allow as well as those of its setup.
    /// A call that wants more is a fault.
    pub fn restricted_to(&self, grants: &Grants) -> Self {
        let later = Some(grants.for_kind(self.module.manifest().kind));
        Self {
            module: self.module.clone(),
            setup: self.setup.clone(),
            permissions: Permissions { own: self.permissions.own.clone(), later },
            values: self.values.clone(),
            description: self.description.clone(),
            sandbox: self.sandbox.clone(),
            redactor: self.redactor.clone(),
            audience: self.audience.for_copy(),
        }
    }

    /// The grants of its setup, and any that it is restricted to. It may do what all allow.
    pub fn grants(&self) -> impl Iterator<Item = &Grants> {
        self.permissions.all()
    }

    /// What it wants, and has lost by [`Self::restricted_to`].
    pub fn revoked(&self) -> Vec<Diagnostic> {
        self.permissions.later.iter().flat_map(|it| self.description.lacking(it)).collect()
    }

    /// Whether calls start from a snapshot. If not, each reruns `load`, which is slower.
    pub fn is_snapshotted(&self) -> bool {
        self.sandbox.is_snapshotted()
    }

    pub(crate) fn run_admission(
        &self,
        request: &str,
        phase: admission::Phase,
        options: &admission::Options,
        facts: &dyn Facts,
    ) -> Result<admission::Answer, Fault> {
        self.expect(Kind::Admission)?;
        let options = to_json(options);
        let json: String =
            decide(facts, &self.permissions, &self.setup.limits, |facts, deadline| {
                self.sandbox.call((request, wit::Phase::from(phase), &*options, facts), deadline)
            })?;
        self.verdict(&json, phase)
    }

    pub(crate) fn run_admission_briefly(
        &self,
        request: &str,
        phase: admission::Phase,
        options: &admission::Options,
    ) -> Option<admission::Answer> {
        self.expect(Kind::Admission).ok()?;
        let (options, facts): (_, &[wit::Fact]) = (to_json(options), &[]);
        let arguments = (request, wit::Phase::from(phase), &*options, facts);
        let Outcome::<String>::Answer(json) = self.sandbox.call_briefly(arguments)? else {
            return None;
        };
        self.verdict(&json, phase).ok()
    }

    /// The sandbox, if this is an admission module.
    pub(crate) fn admitter(&self) -> Result<&Sandbox, Fault> {
        self.expect(Kind::Admission).map(|()| &*self.sandbox)
    }

    pub(crate) fn verdict(
        &self,
        json: &str,
        phase: admission::Phase,
    ) -> Result<admission::Answer, Fault> {
        let answer: admission::Answer = parse("the verdict", json)?;
        let denies = answer.violations.iter().any(|v| v.action == admission::Action::Deny);
        if answer.allowed == denies {
            return Err(Fault::Malformed("`allowed` contradicts the violations".into()));
        }
        if phase == admission::Phase::Validate && !answer.patch.is_empty() {
            return Err(Fault::Malformed("it has a patch in the validate phase".into()));
        }
        if !answer.patch.is_empty() && !self.grants().all(|grants| grants.mutate) {
            return Err(Fault::Malformed("it has a patch, but is not granted `mutate`".into()));
        }
        Ok(answer)
    }

    pub(crate) fn run_csr(
        &self,
        request: &str,
        now: &str,
        facts: &dyn Facts,
    ) -> Result<csr::Verdict, Fault> {
        self.expect(Kind::Csr)?;
        let options = to_json(&csr::Options::default());
        let wit::Verdict { decision, reason, message, details } =
            decide(facts, &self.permissions, &self.setup.limits, |facts, deadline| {
                self.sandbox.call((request, now, &*options, facts), deadline)
            })?;
        let details = parse("the verdict's details", &details)?;
        Ok(csr::Verdict { decision: decision.into(), reason, message, details })
    }

    pub(crate) fn run_node(
        &self,
        request: &node::Request,
        inputs: &[node::File],
        facts: &dyn Facts,
    ) -> Result<node::Answer, Fault> {
        self.expect(Kind::Node)?;
        let request = to_json(request);
        let lower = |node::File { path, content }| wit::File { path, content };
        let inputs: Vec<_> = inputs.iter().cloned().map(lower).collect();
        let wit::Product { details, files } =
            decide(facts, &self.permissions, &self.setup.limits, |facts, deadline| {
                self.sandbox.call((&*request, &inputs[..], facts), deadline)
            })?;
        let lift = |wit::File { path, content }| node::File { path, content };
        let files = files.into_iter().map(lift).collect();
        Ok(node::Answer { details: parse("the product's details", &details)?, files })
    }

    /// A render module's values with `overrides` on top of the settings, if they fit its schema.
    pub fn values(&self, overrides: &Settings) -> Result<Value, Vec<Diagnostic>> {
        let mut settings = self.setup.settings.clone();
        settings::stack(&mut settings, overrides);
        self.values.resolve(&settings)
    }

    pub(crate) fn run_render(
        &self,
        namespace: &str,
        cluster: &render::Cluster,
        site: Option<&Value>,
        overrides: &Settings,
        facts: &dyn Facts,
    ) -> Result<render::Answer, RenderError> {
        self.expect(Kind::Render)?;
        let manifest = self.module.manifest();
        let request = to_json(&render::Request {
            values: self.values(overrides).map_err(RenderError::Values)?,
            namespace: namespace.to_owned(),
            module: render::Identity {
                name: manifest.name.clone(),
                version: manifest.version.clone(),
            },
            site: site.cloned(),
            cluster: cluster.clone(),
        });
        let json: String =
            decide(facts, &self.permissions, &self.setup.limits, |facts, deadline| {
                self.sandbox.call((&*request, facts), deadline)
            })?;
        let answer: render::Answer = parse("the result", &json)?;
        for (index, object) in answer.objects.iter().enumerate() {
            for field in ["/apiVersion", "/kind", "/metadata/name"] {
                if object.pointer(field).and_then(Value::as_str).is_none_or(str::is_empty) {
                    let field = field[1..].replace('/', ".");
                    let problem = format!("object {} has no `{field}`", index + 1);
                    return Err(Fault::Malformed(problem).into());
                }
            }
        }
        Ok(answer)
    }

    fn expect(&self, wanted: Kind) -> Result<(), Fault> {
        match self.module.manifest().kind {
            kind if kind == wanted => Ok(()),
            kind => Err(Fault::Error(vec![Diagnostic::new(format!(
                "its kind is `{kind}`, not `{wanted}`"
            ))])),
        }
    }
}

impl std::fmt::Debug for Loaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Not the settings, which may hold secrets.
        write!(f, "Loaded({:?})", self.module)
    }
}

fn parse<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Fault> {
    // A struct would also be read from an array, which the contract does not allow.
    if json.trim_start().starts_with('[') {
        return Err(Fault::Malformed(format!("{what} is not a JSON object")));
    }
    serde_json::from_str(json).map_err(|error| Fault::unreadable(what, &error))
}

/// The contract's types have only string keys, so they always serialize.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
