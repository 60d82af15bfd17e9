//! What a KubeadmConfig asks of the machine besides kubeadm: files, commands, users, disks and NTP.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_sdk::{Diagnostic, Position, node::ExtraFile};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{NodeConfig, files, variables};
use crate::{
    input::ObjectPath,
    path::{self, Path},
    placeholders,
    report::{self, Report},
    rules::{Rules, Type},
    types,
};

/// The type of a KubeadmConfig's spec.
const SPEC: &str = "MachineSetup";
/// The fields that need the boot program's help, in whose order a later source adds to an earlier.
const SETUP: [&str; 6] = ["bootCommands", "diskSetup", "ignition", "mounts", "ntp", "users"];

#[derive(Default)]
pub(super) struct Extras {
    pub(super) files: Vec<(ExtraFile, Option<Position>)>,
    pub(super) before: Vec<Command>,
    pub(super) after: Vec<Command>,
    /// The [`SETUP`] fields that are not empty.
    pub(super) setup: Map<String, Value>,
    pub(super) verbosity: Option<String>,
}

pub(super) struct Command {
    pub(super) text: String,
    /// What messages call it, since its text may hold a secret.
    pub(super) name: String,
    pub(super) position: Option<Position>,
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Whether it is null, or a collection of nothing else.
pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().all(is_empty),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null() || value == "",
    }
}

impl<'a> NodeConfig<'a> {
    /// The spec of a KubeadmConfig, wherever the input's kind keeps it.
    pub(super) fn spec(&self) -> Option<(ObjectPath, &'a Value)> {
        let path = self.input.objects[self.object].layout?.extras.clone()?;
        let at = ObjectPath { object: self.object, path };
        Some((at.clone(), self.input.get(&at)?))
    }

    /// A field of the request's setup, or else of the spec.
    pub(super) fn setting(&self, key: &str) -> Option<&'a Value> {
        let own = self.spec().map(|(_, spec)| &spec[key]);
        self.options.setup.get(key).into_iter().chain(own).find(|it| !is_empty(it))
    }

    /// A field of the NodeConfig that holds the configuration.
    pub(super) fn beside_held(&self, key: &str) -> Option<&'a Value> {
        let holder = self.input.outer(self.object);
        let (_, spec) = holder.layout?.holds.as_ref()?.0.split_last()?;
        Path(spec.to_vec()).child(key).get(&holder.value)
    }

    /// Whether a command fills in variables itself before kubeadm runs.
    pub(super) fn runs_envsubst(&self) -> bool {
        let own = self.spec().into_iter().flat_map(|(_, spec)| items(&spec["preKubeadmCommands"]));
        let held = self.beside_held("preCommands").into_iter().flat_map(items);
        let given = self.request.pre_commands.iter().map(String::as_str);
        own.chain(held).filter_map(Value::as_str).chain(given).any(|it| it.contains("envsubst"))
    }
}

/// The field which shows that the pool's machines run Windows, if they do.
pub(super) fn sign_of_windows(node: &NodeConfig<'_>) -> Option<ObjectPath> {
    let socket = node.location.iter().map(|it| it.at.join(&"nodeRegistration.criSocket".into()));
    let files = node.spec().into_iter().flat_map(|(at, spec)| {
        let path = move |index| at.join(&Path::from("files").child(index).child("path"));
        (0..items(&spec["files"]).count()).map(path)
    });
    let is_windows = |at: &ObjectPath| {
        let text = node.input.get(at).and_then(Value::as_str).unwrap_or_default();
        text.starts_with("npipe:") || matches!(text.as_bytes(), [_, b':', b'/' | b'\\', ..])
    };
    socket.chain(files).find(is_windows)
}

/// Refuses a pool of Windows machines, whose data Cloudbase-Init would run without a POSIX shell.
pub(super) fn refuse_windows(node: &NodeConfig<'_>, report: &mut Report) {
    if let Some(at) = sign_of_windows(node) {
        let (name, position) = node.input.locate(&at);
        let message =
            format!("`{name}` is for Windows, and bootstrap data is rendered only for Linux");
        let help = "keep Cluster API's kubeadm provider for this pool, or use the format `kubeadm`";
        report.refuse(Diagnostic::new(message).at(position).with_help(help));
    }
}

/// The request's extras, followed by the input's if `with_spec`.
pub(super) fn extras(node: &NodeConfig<'_>, with_spec: bool, report: &mut Report) -> Extras {
    let request = node.request;
    let commands = |when: &str, all: &[String]| {
        let command = |(index, text): (usize, &String)| {
            let name = format!("added command {} {when} the node's setup", index + 1);
            Command { text: text.clone(), name, position: None }
        };
        all.iter().enumerate().map(command).collect()
    };
    let mut extras = Extras {
        files: request.files.iter().map(|file| (file.clone(), None)).collect(),
        before: commands("before", &request.pre_commands),
        after: commands("after", &request.post_commands),
        ..Extras::default()
    };
    let given = Value::Object(node.options.setup.clone());
    let own = node.spec().filter(|_| with_spec).map(|(at, spec)| (Some(at), spec));
    for (at, spec) in own.into_iter().chain([(None, &given)]) {
        let mut reader = Reader { node, at, report };
        if reader.has_right_types(spec) {
            reader.read(spec, &mut extras);
        }
    }
    extras
}

/// The type errors in a value that is to be converted. A placeholder may stand for a scalar, but
/// not for a map or a list, whose entries could then not be.
pub(super) fn problems(rules: &Rules, of: &Type, value: &Value) -> Vec<types::Problem> {
    let is_collection = |it: &types::Problem| {
        let given = it.path.get(value).and_then(Value::as_str);
        given.is_some_and(placeholders::is_placeholder)
            && ["must be a map", "must be a list"].iter().any(|text| it.text.starts_with(text))
    };
    let collections = types::check(rules, of, value, false).into_iter().filter(is_collection);
    types::check(rules, of, value, true).into_iter().chain(collections).collect()
}

/// Reports a type error. Rendering would drop an unknown field, but a check may only be outdated.
pub(super) fn report_type(
    node: &NodeConfig<'_>,
    problem: types::Problem,
    position: Option<Position>,
    report: &mut Report,
) {
    let types::Problem { path, text, help, unknown } = problem;
    let name = if path.0.iter().all(|it| report::may_show(it)) {
        format!("`{path}`")
    } else {
        "a field".into()
    };
    let problem = Diagnostic { message: format!("{name} {text}"), position, help };
    match unknown && !node.is_rendered && node.rules.settings["unknown"] != "refuse" {
        true => report.warn(problem),
        false => report.refuse(problem),
    }
}

/// Whether only Cluster API's kubeadm provider, or clusterctl before it, can make sense of a file.
fn is_left_to_cluster_api(file: &Value) -> bool {
    let is_pending = |key: &str| file[key].as_str().is_some_and(placeholders::is_placeholder);
    file["contentFormat"] == "Template"
        || file["encoding"] == "gzip"
        || (!is_empty(&file["contentFrom"]) && is_empty(&file["content"]))
        || (!is_empty(&file["encoding"]) && is_pending("content"))
        || ["append", "contentFormat", "encoding", "permissions"].into_iter().any(is_pending)
        || !files::is_plain_path(&path::text(&file["path"]))
}

struct Reader<'a> {
    node: &'a NodeConfig<'a>,
    /// Where the spec is, unless it came with the request.
    at: Option<ObjectPath>,
    report: &'a mut Report,
}

impl Reader<'_> {
    fn position(&self, path: &Path) -> Option<Position> {
        self.at.as_ref().map(|at| self.node.input.locate(&at.join(path)).1)
    }

    fn refuse(&mut self, path: &Path, message: String, help: Option<String>) {
        self.report.refuse(Diagnostic { message, position: self.position(path), help });
    }

    fn has_right_types(&mut self, spec: &Value) -> bool {
        let NodeConfig { rules, is_rendered, .. } = *self.node;
        let of = rules.type_named(SPEC);
        let mut all = if is_rendered {
            problems(rules, of, spec)
        } else {
            types::check(rules, of, spec, true)
        };
        all.retain(|it| is_rendered || it.path != Path::from("useExperimentalRetryJoin"));
        // Forks of the provider have formats of their own, such as `bottlerocket`.
        for problem in all.iter_mut().filter(|it| it.path == Path::from("format")) {
            problem.unknown = spec["format"].is_string();
        }
        let is_right = all.iter().all(|it| it.unknown && !is_rendered);
        for mut problem in all {
            if problem.text.ends_with("a string, not a map") {
                problem.help = Some("put it in quotes, since YAML reads `a: b` as a map".into());
            }
            let position = self.position(&problem.path);
            report_type(self.node, problem, position, self.report);
        }
        is_right
    }

    fn commands(&self, spec: &Value, key: &str) -> Vec<Command> {
        let command = |(index, item)| {
            let at = Path::from(key).child(index);
            Command {
                text: path::text(item),
                name: format!("`{at}`"),
                position: self.position(&at),
            }
        };
        items(&spec[key]).enumerate().map(command).collect()
    }

    fn read(&mut self, spec: &Value, extras: &mut Extras) {
        for (index, item) in items(&spec["files"]).enumerate() {
            if !self.node.is_rendered && is_left_to_cluster_api(item) {
                continue;
            }
            let at = Path::from("files").child(index);
            match self.file(item) {
                Ok(file) => extras.files.push((file, self.position(&at))),
                Err((problem, help)) => {
                    let message = format!("{} {problem}", files::name(&path::text(&item["path"])));
                    self.refuse(&at, message, Some(help.into()));
                }
            }
        }
        extras.before.extend(self.commands(spec, "preKubeadmCommands"));
        extras.after.extend(self.commands(spec, "postKubeadmCommands"));
        if !spec["verbosity"].is_null() {
            extras.verbosity = Some(path::text(&spec["verbosity"]));
        }
        for key in SETUP.into_iter().filter(|key| !is_empty(&spec[key])) {
            let mut value = spec[key].clone();
            if key == "users" && self.node.is_rendered {
                self.passwords(&mut value);
            }
            add(extras.setup.entry(key).or_insert(Value::Null), value);
        }
    }

    fn file(&self, item: &Value) -> Result<ExtraFile, (String, &'static str)> {
        let mut item = item.clone();
        item.as_object_mut().into_iter().for_each(|map| map.retain(|_, it| !it.is_null()));
        let mut file = ExtraFile::deserialize(&item).map_err(|_| {
            ("has a field of the wrong type".into(), "fill its placeholders in first")
        })?;
        if item["contentFormat"] == "Template" {
            let problem = "is a Go template, which needs the version of a running control plane";
            return Err((problem.into(), "write the version into it, and remove `contentFormat`"));
        }
        if is_empty(&item["contentFrom"]) {
            return Ok(file);
        }
        if !file.content.is_empty() {
            return Err(("has both `content` and `contentFrom`".into(), "keep one of them"));
        }
        let help = "add the Secret to the input file, or give the file a `content`";
        let encoded = self.secret(&item["contentFrom"]).map_err(|problem| (problem, help))?;
        let text = decode(&encoded);
        (file.content, file.encoding) = match (text, file.encoding.as_deref()) {
            (_, Some("gzip")) => (encoded, Some("gzip+base64".into())),
            (Some(text), _) => (text, file.encoding),
            (None, None | Some("")) => (encoded, Some("base64".into())),
            (None, Some(_)) => {
                return Err((
                    "comes from a Secret that is not text".into(),
                    "remove its `encoding`",
                ));
            }
        };
        Ok(file)
    }

    fn passwords(&mut self, users: &mut Value) {
        for (index, user) in users.as_array_mut().into_iter().flatten().enumerate() {
            let Some(source) = Path::from("passwdFrom").remove(user).filter(|it| !is_empty(it))
            else {
                continue;
            };
            let password = match is_empty(&user["passwd"]) {
                true => self.secret(&source).and_then(|encoded| {
                    decode(&encoded).ok_or_else(|| "comes from a Secret that is not text".into())
                }),
                false => Err("is given beside `passwd`".into()),
            };
            let at = Path::from("users").child(index).child("passwdFrom");
            match password {
                Ok(password) => user["passwd"] = json!(password.trim_end()),
                Err(problem) => {
                    let help =
                        "give either `passwd`, or `passwdFrom` and its Secret in the input file";
                    self.refuse(&at, format!("`{at}` {problem}"), Some(help.into()));
                }
            }
        }
    }

    /// A value of one of the input's Secrets, in base64. An error is a phrase.
    fn secret(&self, source: &Value) -> Result<String, String> {
        let (name, key) = (&source["secret"]["name"], path::text(&source["secret"]["key"]));
        let objects = &self.node.input.objects;
        let namespace = &objects[self.node.object].value["metadata"]["namespace"];
        let is_named = |it: &&Value| {
            let own = &it["metadata"]["namespace"];
            it["kind"] == "Secret"
                && it["metadata"]["name"] == *name
                && (own == namespace || own.is_null() || namespace.is_null())
        };
        let from = format!(
            "comes from the Secret {}",
            report::quote(&path::text(name), "with a long name")
        );
        let secret = objects.iter().map(|object| &object.value).rfind(is_named);
        let secret = secret.ok_or_else(|| format!("{from}, which is not in the input"))?;
        match (secret["stringData"][&key].as_str(), secret["data"][&key].as_str()) {
            (Some(text), _) => Ok(BASE64_STANDARD.encode(text)),
            (_, Some(encoded)) if !variables::find(encoded).is_empty() => Ok(encoded.into()),
            (_, Some(encoded)) => Ok(encoded.split_ascii_whitespace().collect()),
            _ => Err(format!("{from}, which has no key {}", report::quote(&key, "of that name"))),
        }
    }
}

fn decode(encoded: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}

/// Adds `more` to `base`: maps merge, lists are joined, and anything else is replaced.
fn add(base: &mut Value, more: Value) {
    match (base, more) {
        (Value::Object(base), Value::Object(more)) => {
            for (key, value) in more.into_iter().filter(|(_, value)| !value.is_null()) {
                add(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(more)) => base.extend(more),
        (base, more) => *base = more,
    }
}

/// The fields of `from` that are not empty, under their new names.
pub(super) fn renamed(from: &Value, names: &[(&str, &str)]) -> Value {
    let given = names.iter().filter(|(old, _)| !is_empty(&from[old]));
    Value::Object(given.map(|(old, new)| ((*new).into(), from[old].clone())).collect())
}
