//! One line of the decision log.

use jiff::Timestamp;
use plimsoll_contract::{
    Diagnostic,
    admission::{Options, Phase, RequestInfo, Route},
    facts::Query,
    node, render,
};
use plimsoll_runtime::{Call, Digest, Input, Kind, Limits, ModuleInfo, Output, settings::Settings};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use crate::{compare::shorten, routes};

/// The version of the format that is written. Readers ignore fields that they do not know.
pub const FORMAT: u32 = 1;

/// One decision, with everything needed to replay it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// When the decision was made, in RFC 3339.
    pub time: String,
    /// The module that made the decision.
    pub module: RecordedModule,
    /// The settings that were merged over the module's `values.yaml`.
    #[serde(default)]
    pub settings: Settings,
    /// The limits of the call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Limits,
    pub(crate) input: RecordedInput,
    #[serde(default)]
    pub(crate) facts: Vec<Fact>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) answer: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fault: Option<RecordedFault>,
    /// The parts of the record from which secrets were removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) redacted: Vec<String>,
}

/// Identifies the module of a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedModule {
    /// The name of its Module resource, or its name on the command line.
    pub name: String,
    /// The version in its `module.yaml`.
    pub version: String,
    /// The type of module.
    pub kind: Kind,
    /// The SHA-256 of the module.
    pub digest: String,
}

/// The input of a call. Each kind of module uses only some of the fields.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RecordedInput {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<JsonText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<Phase>,
    #[serde(skip_serializing_if = "Option::is_none")]
    options: Option<Options>,
    /// All matching policies, in order. Other webhook calls may have run some of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) matched: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    now: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) files: Vec<File>,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<render::Cluster>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) site: Option<Value>,
    #[serde(skip_serializing_if = "Settings::is_empty")]
    pub(crate) values: Settings,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct File {
    path: String,
    /// `None` if the file is not UTF-8, and so cannot be searched for secrets.
    pub(crate) content: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub(crate) query: Query,
    /// `None` if the thing was absent.
    pub(crate) value: Option<JsonText>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordedFault {
    pub(crate) reason: String,
    pub(crate) message: String,
}

/// JSON exactly as the guest saw it. It is written inline if it is one line, or else as a string.
#[derive(Clone)]
pub(crate) struct JsonText(pub(crate) String);

impl Serialize for JsonText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.0.as_str();
        let fits = text.starts_with(['{', '[']) && !text.contains(['\n', '\r']);
        match serde_json::from_str::<&RawValue>(text) {
            Ok(raw) if fits && raw.get() == text => raw.serialize(serializer),
            _ => text.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        match raw.get().starts_with('"') {
            true => serde_json::from_str(raw.get()).map(Self).map_err(serde::de::Error::custom),
            false => Ok(Self(raw.get().into())),
        }
    }
}

fn is_default(limits: &Limits) -> bool {
    *limits == Limits::default()
}

impl Record {
    /// The record of `call`. It holds secrets until [`crate::redact::record`] has run.
    pub(crate) fn unredacted(name: &str, info: &ModuleInfo, time: Timestamp, call: &Call) -> Self {
        let ModuleInfo { manifest, digest, setup, description } = info;
        let (version, kind) = (manifest.version.clone(), manifest.kind);
        let fact = |(query, value): &plimsoll_runtime::Fact| Fact {
            query: query.clone(),
            value: value.as_deref().map(|json| JsonText(json.into())),
        };
        let fault = |fault: &plimsoll_runtime::Fault| RecordedFault {
            reason: fault.label().into(),
            message: format!("the module {fault}"),
        };
        Self {
            format: FORMAT,
            time: format!("{time:.3}"),
            module: RecordedModule { name: name.into(), version, kind, digest: digest.to_string() },
            settings: setup.settings.clone(),
            limits: setup.limits,
            input: RecordedInput::new(&call.input, description.routes()),
            facts: call.facts.iter().map(fact).collect(),
            answer: call.outcome.as_ref().ok().map(encode),
            fault: call.outcome.as_ref().err().map(fault),
            redacted: Vec::new(),
        }
    }

    /// The input to replay, or `None` if a field that the kind needs is missing.
    pub(crate) fn input(&self) -> Option<Input> {
        let input = self.input.clone();
        let request = input.request.map(|JsonText(json)| json);
        let file = |File { path, content }| node::File {
            path,
            content: content.unwrap_or_default().into(),
        };
        Some(match self.module.kind {
            Kind::Admission => Input::Admission {
                request: request?,
                phase: input.phase?,
                options: input.options.unwrap_or_default(),
            },
            Kind::Csr => Input::Csr { request: request?, now: input.now? },
            Kind::Node => Input::Node {
                request: serde_json::from_str(&request?).ok()?,
                files: input.files.into_iter().map(file).collect(),
            },
            Kind::Render => Input::Render {
                namespace: input.namespace?,
                cluster: input.cluster.unwrap_or_default(),
                site: input.site,
                overrides: input.values,
            },
        })
    }

    /// What the decision was about, such as `CREATE Pod shop/web`.
    pub fn subject(&self) -> String {
        self.input.subject(self.module.kind)
    }
}

impl RecordedInput {
    pub(crate) fn subject(&self, kind: Kind) -> String {
        let request = self.request.as_ref().map_or("", |JsonText(json)| json);
        let name = |object: &Value| object["metadata"]["name"].as_str().unwrap_or("?").to_owned();
        let subject = match kind {
            Kind::Admission => {
                let RequestInfo { operation, kind, namespace, name, .. } =
                    routes::request_info(request);
                let kind = kind.unwrap_or_default().kind;
                // An object that has only a `generateName` has no name yet.
                let name = name.filter(|name| !name.is_empty()).unwrap_or("(unnamed)".into());
                match namespace.filter(|namespace| !namespace.is_empty()) {
                    Some(namespace) => format!("{operation} {kind} {namespace}/{name}"),
                    None => format!("{operation} {kind} {name}"),
                }
            }
            Kind::Csr => {
                format!("request {}", name(&serde_json::from_str(request).unwrap_or_default()))
            }
            Kind::Node => self.files.first().map_or("a node".into(), |file| file.path.clone()),
            Kind::Render => match &self.site {
                Some(site) => format!("Site {}", name(site)),
                None => format!("namespace {}", self.namespace.as_deref().unwrap_or("?")),
            },
        };
        shorten(&subject, 400)
    }

    pub(crate) fn new(input: &Input, routes: &[Route]) -> Self {
        let text = |json: &String| Some(JsonText(json.clone()));
        let file =
            |node::File { path, content }| File { path, content: String::from_utf8(content).ok() };
        match input {
            Input::Admission { request, phase, options } => Self {
                request: text(request),
                phase: Some(*phase),
                options: Some(options.clone()),
                matched: routes::matching_policies(request, routes, *phase),
                ..Self::default()
            },
            Input::Csr { request, now } => {
                Self { request: text(request), now: Some(now.clone()), ..Self::default() }
            }
            Input::Node { request, files } => Self {
                request: text(&json!(request).to_string()),
                files: files.iter().cloned().map(file).collect(),
                ..Self::default()
            },
            Input::Render { namespace, cluster, site, overrides } => Self {
                namespace: Some(namespace.clone()),
                cluster: Some(cluster.clone()),
                site: site.clone(),
                values: overrides.clone(),
                ..Self::default()
            },
        }
    }
}

/// Encodes an answer for a record. A node's files hold credentials, so only digests are kept.
pub(crate) fn encode(answer: &Output) -> Value {
    match answer {
        Output::Admission(answer) => json!(answer),
        Output::Csr(verdict) => json!(verdict),
        Output::Render(answer) => json!(answer),
        Output::Unfit(problems) => json!({"unfit": problems}),
        Output::Node(node::Answer { details, files }) => {
            let digest = |file: &node::File| json!({"path": file.path, "digest": Digest::of(&file.content).to_string()});
            let mut answer = json!(details);
            answer["files"] = files.iter().map(digest).collect();
            answer
        }
    }
}

/// The reverse of [`encode`], in which a file's content is its digest.
pub(crate) fn decode(kind: Kind, answer: &Value) -> Option<Output> {
    fn read<T: DeserializeOwned>(value: &Value) -> Option<T> {
        T::deserialize(value).ok()
    }
    Some(match (kind, answer.get("unfit")) {
        (Kind::Admission, _) => Output::Admission(read(answer)?),
        (Kind::Csr, _) => Output::Csr(read(answer)?),
        (Kind::Render, Some(problems)) => Output::Unfit(read::<Vec<Diagnostic>>(problems)?),
        (Kind::Render, None) => Output::Render(read(answer)?),
        (Kind::Node, _) => {
            let file = |file: &Value| {
                let content = file["digest"].as_str()?.into();
                Some(node::File { path: read(&file["path"])?, content })
            };
            let files = answer["files"].as_array()?.iter().map(file).collect::<Option<_>>()?;
            Output::Node(node::Answer { details: read(answer)?, files })
        }
    })
}

/// A parsed line of a log.
pub enum Entry {
    /// A decision.
    Record(Box<Record>),
    /// This many decisions were not written, since the log could not keep up.
    Dropped(u64),
    /// A truncated record, as after a crash or on a full disk.
    CutOff,
    /// A line that is not a record, such as the operator's own log on the same stream.
    Foreign,
    /// A record that cannot be read, and why. Its text is never quoted.
    Damaged(String),
}

impl Entry {
    /// The line that reports `count` dropped decisions.
    pub(crate) fn dropped(time: Timestamp, count: u64) -> String {
        format!("{{\"format\":{FORMAT},\"time\":\"{time:.3}\",\"dropped\":{count}}}\n")
    }

    /// Reads one line.
    pub fn parse(line: &[u8]) -> Self {
        const START: &[u8] = b"{\"format\":";
        #[derive(Deserialize)]
        struct Header {
            format: u32,
            dropped: Option<u64>,
        }
        let error = match serde_json::from_slice::<Record>(line) {
            Ok(record) if record.format == FORMAT => return Self::Record(record.into()),
            Ok(_) => None,
            Err(error) => Some(error),
        };
        let is_record = line.starts_with(START) || START.starts_with(line);
        match (serde_json::from_slice(line), error) {
            (Ok(Header { format: FORMAT, dropped: Some(count) }), _) => Self::Dropped(count),
            (Ok(Header { format: FORMAT, .. }), Some(error)) => Self::Damaged(format!(
                "the record has the wrong shape at column {}",
                error.column()
            )),
            (Ok(Header { format, .. }), _) => Self::Damaged(format!(
                "the record has format {format}, but this version of Plimsoll reads only {FORMAT}"
            )),
            (Err(_), _) if !is_record => Self::Foreign,
            (Err(error), _) if error.is_eof() => Self::CutOff,
            (Err(error), _) => {
                Self::Damaged(format!("the record is not JSON at column {}", error.column()))
            }
        }
    }
}
