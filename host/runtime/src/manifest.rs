//! `module.yaml`.

use std::{collections::BTreeMap, fmt};

use plimsoll_contract::{Diagnostic, Position, chart::METADATA_FILE, suggest};
use plimsoll_yaml::{Field, Labels};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) const FILE: &str = "module.yaml";
/// The manifest of a source that has none.
const BARE_POLICIES: &[u8] = b"name: policies\nversion: 0.0.0\nkind: admission\n";
const FORMAT: u64 = 1;
/// A new optional field needs no new format: older versions ignore it in a built module.
const FIELDS: [&str; 9] =
    ["format", "name", "version", "kind", "scope", "description", "guest", "strict", "portable"];

/// The type of a module, which decides how it is called. Each kind is a WIT world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Decides what may enter a cluster.
    Admission,
    /// Decides which certificate requests are signed.
    Csr,
    /// Normalizes node configuration and makes bootstrap data.
    Node,
    /// Turns values into objects.
    Render,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Admission, Self::Csr, Self::Node, Self::Render];

    /// The name in `module.yaml`, which is also the world's.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Admission => "admission",
            Self::Csr => "csr",
            Self::Node => "node",
            Self::Render => "render",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// How many copies of a component a cluster has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// One for each Site that enables it.
    #[default]
    PerSite,
    /// One, once any Site enables it.
    OptInSingleton,
    /// One, once any Site exists.
    AlwaysSingleton,
}

impl Scope {
    const ALL: [Self; 3] = [Self::PerSite, Self::OptInSingleton, Self::AlwaysSingleton];

    /// The name in `module.yaml`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PerSite => "per-site",
            Self::OptInSingleton => "opt-in-singleton",
            Self::AlwaysSingleton => "always-singleton",
        }
    }
}

/// The content of a module's `module.yaml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    /// A DNS label.
    pub name: String,
    /// A semantic version.
    pub version: String,
    /// The type of module.
    pub kind: Kind,
    /// How a render module is deployed.
    pub scope: Scope,
    /// A description for people.
    pub description: Option<String>,
    /// The path of a guest to build with instead of the stock one.
    pub guest: Option<String>,
}

/// How to treat a field that this version does not know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnknownFields {
    /// For a source, where the field is most likely a typo.
    Refuse,
    /// For a built module, which a newer version has already accepted.
    Ignore,
}

impl Manifest {
    /// The manifest of a chart. The rest of `Chart.yaml` is its guest's to check.
    fn of_chart(bytes: &[u8]) -> Result<Self, Diagnostic> {
        let document =
            plimsoll_yaml::decode(bytes).and_then(|text| plimsoll_yaml::helm::read(&text));
        let document = document.map_err(|error| error.diagnostic(METADATA_FILE))?;
        let text = |key| match document.as_ref()?.value.get(key)? {
            Value::String(text) => Some(text.clone()),
            other => other.is_number().then(|| other.to_string()),
        };
        let (name, version) =
            (text("name").unwrap_or_default(), text("version").unwrap_or_default());
        let (kind, scope) = (Kind::Render, Scope::default());
        Ok(Self { name, version, kind, scope, description: text("description"), guest: None })
    }

    /// Reads `module.yaml`. Without one, the files are a chart or bare admission policies.
    pub(crate) fn read(
        files: &BTreeMap<String, Vec<u8>>,
        unknown: UnknownFields,
    ) -> Result<Self, Diagnostic> {
        if is_chart(files) {
            return Self::of_chart(&files[METADATA_FILE]);
        }
        let bytes = files.get(FILE).map_or(BARE_POLICIES, Vec::as_slice);
        let document = plimsoll_yaml::read_one(bytes).map_err(|error| error.diagnostic(FILE))?;
        let Some(document) = document.filter(|document| document.value.is_object()) else {
            return Err(Diagnostic::new("expected a map with `name`, `version` and `kind`")
                .at(Position::new(FILE, 0, 0)));
        };
        let root = Field::root(FILE, &document, Labels::Path);
        let required = |key| text(&root, key)?.ok_or_else(|| root.child(key).error("is missing"));
        let problem =
            |key, message| Diagnostic { message, position: root.child(key).position(), help: None };
        if document.value.get("format").is_some_and(|format| format.as_u64() != Some(FORMAT)) {
            let message = format!("this version of Plimsoll reads only format {FORMAT}");
            return Err(problem("format", message).with_help("upgrade Plimsoll"));
        }
        if unknown == UnknownFields::Refuse {
            root.only(&FIELDS)?;
            for flag in ["strict", "portable"].into_iter().filter_map(|key| root.optional(key)) {
                flag.boolean()?;
            }
        }

        let name = required("name")?;
        if !Self::is_name(&name) {
            return Err(problem("name", format!("`{name}` cannot be a module's name"))
                .with_help(Self::NAME_RULE));
        }
        let version = required("version")?;
        if !is_version(&version) {
            return Err(problem("version", format!("`{version}` is not a semantic version"))
                .with_help("write three numbers, such as `1.0.0`"));
        }
        let kind = required("kind")?;
        let kind =
            Kind::ALL.into_iter().find(|k| k.as_str() == kind).ok_or_else(|| Diagnostic {
                help: suggest::advice(&kind, Kind::ALL.map(Kind::as_str)),
                ..problem("kind", format!("`{kind}` is not a kind of module"))
            })?;
        let scope = match text(&root, "scope")? {
            None => Scope::default(),
            Some(_) if kind != Kind::Render && unknown == UnknownFields::Ignore => Scope::default(),
            Some(_) if kind != Kind::Render => {
                return Err(problem("scope", "only a render module has a `scope`".into()));
            }
            Some(name) => {
                Scope::ALL.into_iter().find(|s| s.as_str() == name).ok_or_else(|| Diagnostic {
                    help: suggest::advice(&name, Scope::ALL.map(Scope::as_str)),
                    ..problem("scope", format!("`{name}` is not a scope"))
                })?
            }
        };
        let (description, guest) = (text(&root, "description")?, text(&root, "guest")?);
        Ok(Self { name, version, kind, scope, description, guest })
    }

    /// The rule of [`Self::is_name`], as help for an error message.
    pub const NAME_RULE: &str =
        "use up to 63 lowercase letters, digits and `-`, with a letter or digit at each end";

    /// Whether `name` can be a module's name.
    pub fn is_name(name: &str) -> bool {
        (1..=63).contains(&name.len())
            && name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
            && !name.starts_with('-')
            && !name.ends_with('-')
    }
}

pub(crate) fn is_chart(files: &BTreeMap<String, Vec<u8>>) -> bool {
    files.contains_key(METADATA_FILE) && !files.contains_key(FILE)
}

/// Whether a `module.yaml` that has been read without error has `strict: true`.
pub(crate) fn is_strict(bytes: &[u8]) -> bool {
    plimsoll_yaml::read_one(bytes).ok().flatten().is_some_and(|it| it.value["strict"] == true)
}

fn is_version(version: &str) -> bool {
    let core = version.split(['-', '+']).next().unwrap_or_default();
    core.split('.').count() == 3
        && core.split('.').all(|part| part.parse::<u64>().is_ok())
        && version.bytes().all(|b| b.is_ascii_alphanumeric() || b".-+".contains(&b))
}

/// The string at `key`, unless it is missing or null.
fn text(root: &Field<'_>, key: &str) -> Result<Option<String>, Diagnostic> {
    match &root.value[key] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.clone())),
        // `version: 1.0` should get the error about versions, not the one about quotes.
        Value::Number(number) if key == "version" => Ok(Some(number.to_string())),
        _ => Err(root.child(key).error("must be a string")),
    }
}
