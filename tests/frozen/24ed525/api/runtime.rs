//! The released items of `plimsoll_runtime`.

use std::{
    collections::BTreeMap,
    fmt::{Debug, Display},
    hash::Hash,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use plimsoll_contract::{Diagnostic, admission, csr, facts, node, render};
use plimsoll_runtime::{
    ApplyGrant, Call, Candidate, Config, Description, Digest, Fact, Facts, Fault, Grants, Input,
    Kind, Limits, LoadError, LoadFailure, Loaded, LookupError, Manifest, Mode, Module,
    ModuleSource, ModuleSpec, NoFacts, Observer, Output, ReadGrant, RenderError, Runtime, Scope,
    Setup, Source, WIT_VERSION, any_object, settings, suggest, when_a_call_lingers,
};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{Implementor, any};

aliases! {
    Fact = (facts::Query, Option<Arc<str>>);
    settings::Settings = Map<String, Value>;
}

constants! {
    Kind::ALL: [Kind; 4];
    Limits::MAX_MEMORY_MIB: u32;
    Limits::MAX_TIMEOUT_SECONDS: u32;
    Manifest::NAME_RULE: &str;
    Module::FORMAT: u32;
    Module::MAX_BYTES: usize;
    ModuleSource::RULE: &str;
    NoFacts: NoFacts;
    Source::MAX_FILES: usize;
    Source::MAX_BYTES: usize;
    WIT_VERSION: &str;
}

structs! {
    ApplyGrant { api_group: String, kind: String, namespaces: Vec<String> }
    Call { input: Input, facts: Vec<Fact>, outcome: Result<Output, Fault> }
    Candidate {
        source: Option<ModuleSource>, settings: Option<Map<String, Value>>, grants: Option<Grants>,
        limits: Option<Limits>
    }
    Config { cache_dir: Option<PathBuf>, concurrency: u32, is_short_lived: bool }
    Grants {
        read: Vec<ReadGrant>, access_reviews: bool, dns: bool, mutate: bool, signers: Vec<String>,
        apply: Vec<ApplyGrant>
    }
    Limits { fuel: u64, memory_mib: u32, output_mib: u32, timeout_seconds: u32 }
    LoadError { failure: LoadFailure, diagnostics: Vec<Diagnostic> }
    LookupError { 0: String }
    Manifest {
        name: String, version: String, kind: Kind, scope: Scope, description: Option<String>,
        guest: Option<String>
    }
    ModuleSource {
        builtin: Option<String>, file: Option<String>, oci: Option<String>,
        pull_secret: Option<String>
    }
    ModuleSpec {
        source: ModuleSource, settings: Map<String, Value>, grants: Grants, limits: Limits,
        mode: Mode, candidate: Option<Candidate>
    }
    ReadGrant { api_group: String, kind: String, namespaces: Vec<String> }
    Setup { settings: settings::Settings, grants: Grants, limits: Limits }
}

enums! {
    Description {
        Admission(admission::Description), Csr(csr::Description), Node(node::Description),
        Render(render::Description)
    }
    Fault {
        OutOfFuel { limit: u64 }, OutOfMemory { limit_mib: u32 }, Deadline { limit_seconds: u32 },
        StackOverflow, OutputTooLarge { limit_mib: u32 }, Trap(String), Malformed(String),
        Error(Vec<Diagnostic>), NotGranted(Box<facts::Query>),
        Lookup { query: Box<facts::Query>, cause: LookupError },
        TooManyFacts { limit: usize, unit: &'static str }, Busy
    }
    Input {
        Admission { request: String, phase: admission::Phase, options: admission::Options },
        Csr { request: String, now: String },
        Node { request: Box<node::Request>, files: Vec<node::File> },
        Render { namespace: String, cluster: render::Cluster, site: Option<Value>, overrides: settings::Settings }
    }
    Kind { Admission, Csr, Node, Render }
    LoadFailure { Unreadable, Invalid, Settings, NotGranted, Refused, Fault }
    Mode { Enforce, Monitor }
    Output {
        Admission(admission::Answer), Csr(csr::Verdict), Node(node::Answer), Render(render::Answer),
        Unfit(Vec<Diagnostic>)
    }
    RenderError { Values(Vec<Diagnostic>), Fault(Fault) }
    Scope { PerSite, OptInSingleton, AlwaysSingleton }
}

implementations! {
    ApplyGrant: Clone, Debug, DeserializeOwned, Eq, JsonSchema, Send, Serialize, Sync;
    Call: Clone, Send, Sync;
    Candidate: Clone, Debug, Default, DeserializeOwned, Eq, JsonSchema, Send, Serialize, Sync;
    Config: Clone, Debug, Default, Send, Sync;
    Description: Clone, Debug, PartialEq, Send, Serialize, Sync;
    Digest: Copy, Debug, Display, Hash, Ord, Send, Sync;
    Fault: Clone, Eq, Send, Sync, std::error::Error;
    LoadError: From<Fault>;
    RenderError: From<Fault>;
    Grants: Clone, Debug, Default, DeserializeOwned, Eq, JsonSchema, Send, Serialize, Sync;
    Input: Clone, PartialEq, Send, Sync;
    Kind: Copy, Debug, DeserializeOwned, Display, Eq, Hash, JsonSchema, Send, Serialize, Sync;
    Limits: Copy, Debug, Default, DeserializeOwned, Eq, JsonSchema, Send, Serialize, Sync;
    LoadError: Clone, Eq, From<Fault>, Send, Sync, std::error::Error;
    LoadFailure: Copy, Debug, Eq, Send, Sync;
    Loaded: Debug, Send, Sync;
    LookupError: Clone, Eq, Send, Sync, std::error::Error;
    Manifest: Clone, Debug, Eq, Send, Sync;
    Mode: Copy, Debug, Default, DeserializeOwned, Eq, JsonSchema, Send, Serialize, Sync;
    Module: Clone, Debug, Send, Sync;
    ModuleSource: Clone, Debug, Default, DeserializeOwned, Eq, JsonSchema, Send, Serialize, Sync;
    ModuleSpec: Clone, Debug, Default, DeserializeOwned, Eq, JsonSchema, Send, Serialize, Sync;
    NoFacts: Copy, Debug, Facts, Send, Sync;
    Output: Clone, PartialEq, Send, Sync;
    ReadGrant: Clone, Debug, DeserializeOwned, Eq, JsonSchema, Send, Serialize, Sync;
    RenderError: Clone, Eq, From<Fault>, Send, Sync, std::error::Error;
    Runtime: Clone, Send, Sync;
    Scope: Copy, Debug, Default, Eq, Send, Sync;
    Setup: Clone, Debug, Default, Eq, Send, Sync;
    Source: Clone, Debug, Send, Sync;
}

functions! {
    Config::cache_root() -> Option<PathBuf>;
    Description::facts(&Description) -> &[facts::Want];
    Description::warnings(&Description) -> &[Diagnostic];
    Description::signers(&Description) -> &[String];
    Description::routes(&Description) -> &[admission::Route];
    Digest::of(&[u8]) -> Digest;
    Digest::hex(&Digest) -> String;
    Fault::label(&Fault) -> &'static str;
    Grants::unrestricted() -> Grants;
    Grants::lacks_apply(&Grants, &str, &str, Option<&str>, &str) -> Option<String>;
    Grants::lacks(&Grants, &facts::Want) -> Option<Diagnostic>;
    Input::kind(&Input) -> Kind;
    Kind::as_str(Kind) -> &'static str;
    LoadFailure::reason(LoadFailure) -> &'static str;
    LoadFailure::because(LoadFailure, Diagnostic) -> LoadError;
    Loaded::module(&Loaded) -> &Module;
    Loaded::setup(&Loaded) -> &Setup;
    Loaded::description(&Loaded) -> &Description;
    Loaded::is_snapshotted(&Loaded) -> bool;
    Loaded::values(&Loaded, &settings::Settings) -> Result<Value, Vec<Diagnostic>>;
    Loaded::record_as(&Loaded, &str);
    Loaded::recorded_name(&Loaded) -> Option<&str>;
    Loaded::watch(&Loaded, Weak<dyn Observer>);
    Loaded::admit(
        &Loaded, &str, admission::Phase, &admission::Options, &dyn Facts
    ) -> Result<admission::Answer, Fault>;
    Loaded::admit_briefly(
        &Loaded, &str, admission::Phase, &admission::Options
    ) -> Option<admission::Answer>;
    Loaded::decide(&Loaded, &str, &str, &dyn Facts) -> Result<csr::Verdict, Fault>;
    Loaded::configure(
        &Loaded, &node::Request, &[node::File], &dyn Facts
    ) -> Result<node::Answer, Fault>;
    Loaded::render(
        &Loaded, &str, &render::Cluster, Option<&Value>, &settings::Settings, &dyn Facts
    ) -> Result<render::Answer, RenderError>;
    Loaded::call(&Loaded, &Input, &dyn Facts) -> Result<Output, Fault>;
    LookupError(String) -> LookupError;
    Manifest::is_name(&str) -> bool;
    Module::build(&[u8], &Source) -> Result<Module, LoadError>;
    Module::build_on_static(&'static [u8], &Source) -> Result<Module, LoadError>;
    Module::read_bytes(&Path) -> Result<Vec<u8>, LoadError>;
    Module::from_bytes(Vec<u8>) -> Result<Module, LoadError>;
    Module::parts(&Module) -> [&[u8]; 2];
    Module::to_bytes(&Module) -> Vec<u8>;
    Module::digest(&Module) -> Digest;
    Module::manifest(&Module) -> &Manifest;
    Module::files(&Module) -> &BTreeMap<String, Vec<u8>>;
    Module::guest(&Module) -> &[u8];
    Module::guest_digest(&Module) -> Digest;
    ModuleSpec::promoted(&ModuleSpec) -> Option<ModuleSpec>;
    ModuleSpec::setup(&ModuleSpec) -> Setup;
    ReadGrant::names(&ReadGrant, &str, &str) -> bool;
    Runtime::load(&Runtime, &Module, &Setup) -> Result<Loaded, LoadError>;
    Runtime::new(Config) -> Result<Runtime, LoadError>;
    Runtime::record_to(&Runtime, Arc<dyn Observer>);
    Runtime::must_compile(&Runtime, &Module) -> bool;
    Runtime::precompile(&[u8], &Path) -> std::io::Result<()>;
    Scope::as_str(Scope) -> &'static str;
    Source::read(&Path) -> Result<Source, LoadError>;
    Source::policy_file(&Path, Vec<u8>) -> Result<Source, LoadError>;
    Source::new(Vec<(String, Vec<u8>)>) -> Result<Source, LoadError>;
    Source::manifest(&Source) -> &Manifest;
    any_object(&mut schemars::SchemaGenerator) -> schemars::Schema;
    settings::stack(&mut settings::Settings, &settings::Settings);
    suggest::advice(&str, Vec<&str>) -> Option<String>;
    when_a_call_lingers(fn());
}

impl Facts for Implementor {
    fn resolve(&self, _: &facts::Query) -> Result<Option<Arc<str>>, LookupError> {
        any()
    }
}

impl Observer for Implementor {
    fn wants(&self, _: Kind) -> bool {
        any()
    }
    fn observe(&self, _: &Loaded, _: Arc<Call>) {
        any()
    }
}
