//! Seeded configurations near the edges of what each program takes.

use fastrand::Rng;
use serde_json::{Map, Value, json};

/// A kubelet's file, without its header, and its command line.
#[derive(Clone, Debug, Default)]
pub(crate) struct KubeletCase {
    pub(crate) file: Option<Value>,
    pub(crate) words: Vec<String>,
}

pub(crate) struct Generator {
    pub(crate) rng: Rng,
    kubelet: Value,
    kubeadm: Value,
    /// The module's table of flags, which says which flag sets a field.
    flags: Value,
    /// The tables of the module's releases from 1.24.
    releases: Vec<Value>,
}

pub(crate) fn yaml(text: &[u8]) -> Value {
    plimsoll_yaml::read_one(text).unwrap().unwrap().value
}

fn set(root: &mut Value, path: &str, value: &Value) {
    let mut place = root;
    for key in path.split('.') {
        if !place.is_object() {
            *place = json!({});
        }
        place = &mut place[key];
    }
    *place = value.clone();
}

fn as_flag_text(value: &Value, separator: &str) -> String {
    let entry = |(key, value)| format!("{key}{separator}{}", as_flag_text(value, separator));
    match value {
        Value::Object(map) => map.iter().map(entry).collect::<Vec<_>>().join(","),
        Value::Array(all) => {
            all.iter().map(|it| as_flag_text(it, "=")).collect::<Vec<_>>().join(",")
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn pick<'v>(rng: &mut Rng, list: &'v Value) -> &'v Value {
    rng.choice(list.as_array().unwrap()).unwrap()
}

fn pick_word(rng: &mut Rng, texts: &Value) -> String {
    let texts = texts.as_object().unwrap().values().filter_map(Value::as_str);
    let words: Vec<_> = texts.flat_map(|text| text.split(' ')).collect();
    rng.choice(words).unwrap().split('=').next().unwrap().into()
}

impl Generator {
    /// `base` is the module's folder of rules.
    pub(crate) fn new(seed: u64, base: &std::path::Path) -> Self {
        let read = |name: &str| std::fs::read(base.join(name)).ok().map(|text| yaml(&text));
        let release = |minor| {
            Some(read(&format!("release-1.{minor}.yaml"))?["releases"][format!("1.{minor}")].take())
        };
        Self {
            rng: Rng::with_seed(seed),
            kubelet: yaml(include_bytes!("kubelet.yaml")),
            kubeadm: yaml(include_bytes!("kubeadm.yaml")),
            flags: read("flags.yaml").unwrap()["flags"].take(),
            releases: (24..100).filter_map(release).collect(),
        }
    }

    /// Gives `field` one of its values, in the file or else as a flag.
    fn add(&mut self, case: &mut KubeletCase, field: &str) {
        let value = pick(&mut self.rng, &self.kubelet["fields"][field]);
        let flag = self.flags.as_object().unwrap().iter().find(|(_, it)| it["field"] == field);
        match flag.filter(|_| self.rng.u8(..3) == 0) {
            Some((name, flag)) => {
                let text = as_flag_text(value, flag["separator"].as_str().unwrap_or("="));
                case.words.push(format!("--{name}={text}"));
            }
            None => set(case.file.get_or_insert_default(), field, value),
        }
    }

    /// A gate of any release.
    fn gate(&mut self) -> String {
        let release = self.rng.choice(&self.releases).unwrap();
        format!("{}={}", pick_word(&mut self.rng, &release["gates"]), self.rng.bool())
    }

    pub(crate) fn kubelet(&mut self) -> KubeletCase {
        let mut case = KubeletCase::default();
        match self.rng.u8(..10) {
            0 => case.words.push(format!("--feature-gates={}", self.gate())),
            1 => {
                let choices = pick(&mut self.rng, &self.kubelet["words"]);
                let words = pick(&mut self.rng, choices).as_str().unwrap();
                case.words.extend(words.split(' ').map(Into::into));
            }
            2..6 => {
                let group = pick(&mut self.rng, &self.kubelet["groups"]).clone();
                case.file = group.get("with").cloned();
                let some = |rng: &mut Rng, key: &str| -> Vec<_> {
                    let all = group[key].as_array().into_iter().flatten();
                    all.filter(|_| rng.u8(..4) > 0).filter_map(Value::as_str).collect()
                };
                for field in some(&mut self.rng, "fields") {
                    self.add(&mut case, field);
                }
                for gate in some(&mut self.rng, "gates") {
                    let (file, value) = (case.file.get_or_insert_default(), self.rng.u8(..3) > 0);
                    set(file, &format!("featureGates.{gate}"), &value.into());
                }
            }
            _ => {
                let fields = self.kubelet["fields"].as_object().unwrap().keys().cloned();
                let count = self.rng.usize(1..=2);
                for field in self.rng.choose_multiple(fields, count) {
                    self.add(&mut case, &field);
                }
            }
        }
        case
    }

    /// A file for kubeadm of `version`, such as `v1.34.3`.
    pub(crate) fn kubeadm(&mut self, version: &str) -> String {
        let kinds = ["ClusterConfiguration", "InitConfiguration", "JoinConfiguration"];
        let kind = self.rng.choice(kinds).unwrap();
        let newest = if version < "v1.31" { 3 } else { 4 };
        let api = format!("kubeadm.k8s.io/v1beta{}", self.rng.u8(3..=newest));
        let mut cluster =
            json!({"apiVersion": api, "kind": kinds[0], "kubernetesVersion": version});
        let mut own = json!({"apiVersion": api, "kind": kind});
        let mut fields: Map<_, _> = self.kubeadm[kind].as_object().unwrap().clone();
        if kind != kinds[0] {
            fields.extend(self.kubeadm["registration"].as_object().unwrap().clone());
        }
        if kind == kinds[2] {
            own["discovery"]["bootstrapToken"] = json!({
                "apiServerEndpoint": "192.0.2.1:6443",
                "token": "abcdef.0123456789abcdef",
                "unsafeSkipCAVerification": true,
            });
        }
        let (edited, count) =
            (if kind == kinds[0] { &mut cluster } else { &mut own }, self.rng.usize(1..=2));
        for (field, values) in self.rng.choose_multiple(&fields, count) {
            set(edited, field, pick(&mut self.rng, values));
        }
        let documents = [(kind != kinds[0]).then_some(own), (kind != kinds[2]).then_some(cluster)];
        documents.iter().flatten().map(|it| format!("---\n{it}\n")).collect()
    }

    /// A flag that `program` has in some release, and a value that may be of another type.
    pub(crate) fn argument(&mut self, program: &str) -> (String, String) {
        if self.rng.u8(..3) == 0 {
            return ("feature-gates".into(), self.gate());
        }
        let flags = &self.rng.choice(&self.releases).unwrap()["programs"][program]["flags"];
        let of = self.rng.choice(["bool", "duration", "int", "ip"]).unwrap();
        let name = pick_word(&mut self.rng, &json!({of: flags[of]}));
        (name, self.rng.choice(["true", "1", "30s", "127.0.0.1", "yes"]).unwrap().into())
    }
}
