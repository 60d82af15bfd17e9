//! Derives a release's table from its binaries.
//!
//! A program's help lists most of what it knows. It hides deprecated flags and stable gates, so
//! each name that another release had is tried on it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::confined::{Confined, program};

type Names = BTreeSet<String>;

/// Each program, and an argument that makes it stop once it has read its flags and gates.
pub(crate) const PROGRAMS: [(&str, &str); 4] = [
    ("kube-apiserver", "--cert-dir=/proc/none"),
    ("kube-controller-manager", "--kubeconfig=/proc/none"),
    ("kube-scheduler", "--config=/proc/none"),
    ("kubelet", "--config=/proc/none"),
];

/// Flags that were already hidden in the oldest release.
const ALWAYS_HIDDEN: &str = "
    address basic-auth-file deleting-pods-burst deleting-pods-qps deserialization-cache-size
    enable-swagger-ui etcd-quorum-read experimental-encryption-provider-config
    horizontal-pod-autoscaler-downscale-delay horizontal-pod-autoscaler-upscale-delay
    horizontal-pod-autoscaler-use-rest-clients insecure-bind-address insecure-port
    insecure-experimental-approve-all-kubelet-csrs-for-group kubelet-port kubelet-read-only-port
    master-service-namespace node-sync-period port register-retry-count
    service-account-api-audiences ssh-keyfile ssh-user cloud-provider-gce-lb-src-cidrs
    cloud-provider-gce-l7lb-src-cidrs allow-untagged-cloud default-watch-cache-size";

/// The most unknown fields that a kubelet names at once.
const FIELDS_AT_ONCE: usize = 90;

/// One release's programs.
struct Binaries<'a> {
    folder: PathBuf,
    scratch: &'a Path,
    /// Such as `v1.34.3`.
    version: String,
    minor: u32,
    help: BTreeMap<&'static str, String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))
        .filter(|it| !it.is_empty())
}

/// Every word of every string and key in `value`.
fn names_in(value: &Value) -> Names {
    words(&value.to_string().replace("\\n", " ")).map(Into::into).collect()
}

fn joined(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|it| it.as_ref().to_owned()).collect::<Vec<_>>().join(" ")
}

impl<'a> Binaries<'a> {
    fn open(folder: &Path, scratch: &'a Path) -> Self {
        let (folder, help) = (folder.into(), BTreeMap::new());
        let mut it = Self { folder, scratch, version: String::new(), minor: 0, help };
        let printed = it.run("kubelet", &["--version"]);
        let minor = |word: &str| word.strip_prefix("v1.")?.split('.').next()?.parse().ok();
        let version = printed.split_whitespace().find_map(|word| Some((word, minor(word)?)));
        let (version, minor) = version.unwrap_or_else(|| panic!("no kubelet's version: {printed}"));
        (it.version, it.minor) = (version.split(['-', '+']).next().unwrap().into(), minor);
        it.help = PROGRAMS.map(|(name, _)| (name, it.run(name, &["--help"]))).into();
        it.help.insert("kubeadm", it.run("kubeadm", &["init", "--help"]));
        it
    }

    fn run(&self, program: &str, arguments: &[&str]) -> String {
        Confined::start(self.scratch, &self.folder.join(program), arguments).finish(&[]).1
    }

    /// The names that its help lists, for other releases to try.
    fn listed(&self) -> Names {
        let flags = PROGRAMS.iter().flat_map(|(name, _)| self.listed_flags(name).into_keys());
        flags.chain(self.help.keys().flat_map(|name| self.listed_gates(name).into_keys())).collect()
    }

    /// Each flag's type, in Go's words.
    fn listed_flags(&self, program: &str) -> BTreeMap<String, String> {
        let flag = |line: &str| {
            let rest = line.strip_prefix("      --").or(line.get(4..)?.strip_prefix(", --"))?;
            let usage = rest.split("  ").next()?;
            let (name, of) = usage.split_once(' ').unwrap_or((usage, "bool"));
            Some((name.replace('_', "-"), of.split('[').find(|it| !it.is_empty())?.to_owned()))
        };
        let plain =
            |of: String| if of.chars().all(char::is_alphanumeric) { of } else { "other".into() };
        let flags = self.help[program].lines().filter_map(flag);
        let flags = flags.filter(|(name, _)| name != "help" && name != "version");
        flags.map(|(name, of)| (name, plain(of))).collect()
    }

    /// Each gate's stage and default.
    fn listed_gates(&self, program: &str) -> BTreeMap<String, (String, Option<bool>)> {
        let gate = |line: &str| {
            let (name, rest) = line.split_once("=true|false (")?;
            let stage = rest.split(' ').next()?.to_lowercase();
            let stage = if stage == "alpha" || stage == "beta" { stage } else { "other".into() };
            Some((words(name).last()?.into(), (stage, Some(rest.contains("default=true")))))
        };
        self.help[program].lines().filter_map(gate).collect()
    }

    /// What `grep -o` finds in a program's file.
    fn grep(&self, program: &str, mode: &str, patterns: &str) -> Names {
        fs::write(self.scratch.join("patterns"), patterns).unwrap();
        let mut grep = Command::new("grep");
        grep.env("LC_ALL", "C").args([mode, "-aof"]).arg(self.scratch.join("patterns"));
        let found = grep.arg(self.folder.join(program)).output().unwrap().stdout;
        String::from_utf8_lossy(&found).lines().map(Into::into).collect()
    }

    /// Those of `names` that occur in a program's file. It cannot know the others.
    fn mentioned<'n>(&self, program: &str, names: impl Iterator<Item = &'n String>) -> Names {
        self.grep(program, "-F", &names.map(|name| format!("{name}\n")).collect::<String>())
    }

    fn flags(&self, program: &str, candidates: &Names) -> Value {
        let mut flags = self.listed_flags(program);
        let unlisted = candidates.iter().filter(|name| !flags.contains_key(*name));
        for name in self.mentioned(program, unlisted) {
            // A known flag takes the second word as its value, unless it is a switch.
            let said = self.run(program, &[&format!("--{name}"), "--second", "--third"]);
            if !said.lines().any(|line| {
                line.trim_end_matches('"').ends_with(&format!("unknown flag: --{name}"))
            }) {
                let is_switch = said.contains("unknown flag: --second");
                flags.insert(name, if is_switch { "bool" } else { "other" }.into());
            }
        }
        let mut by_type = BTreeMap::<_, Vec<_>>::new();
        flags.into_iter().for_each(|(name, of)| by_type.entry(of).or_default().push(name));
        Value::Object(by_type.into_iter().map(|(of, names)| (of, joined(names).into())).collect())
    }

    /// The defaults of all gates, which the scheduler's metrics give from 1.26.
    fn gates_in_metrics(&self) -> BTreeMap<String, bool> {
        if self.minor < 26 {
            return BTreeMap::new();
        }
        let script = r#"
            ip link set lo up
            "$1" --master=http://127.0.0.1:1 --authorization-always-allow-paths=/metrics 2>/dev/null >&2 &
            for try in $(seq 300); do
              "$2" -s https://127.0.0.1:10259 --insecure-skip-tls-verify --token=none get --raw /metrics && exit
              sleep 0.2
            done; exit 1"#;
        let programs = [self.folder.join("kube-scheduler"), program("kubectl")];
        let run = Confined::script(self.scratch, script, [&programs[0], &programs[1]], &[""; 0]);
        let (is_served, metrics) = run.finish(&[]);
        assert!(is_served, "{metrics}");
        let gate = |line: &str| {
            let name =
                line.strip_prefix("kubernetes_feature_enabled{name=\"")?.split('"').next()?;
            Some((name.into(), line.ends_with(" 1")))
        };
        metrics.lines().filter_map(gate).collect()
    }

    fn with_gates(&self, (program, stop): (&str, &str), gates: &str) -> String {
        self.run(program, &[stop, &format!("--feature-gates={gates}")])
    }

    /// The gates of all four programs, with their stages and defaults.
    fn gates(&self, candidates: &Names) -> BTreeMap<String, (String, Option<bool>)> {
        let mut gates: BTreeMap<_, _> =
            PROGRAMS.iter().flat_map(|(name, _)| self.listed_gates(name)).collect();
        let defaults = self.gates_in_metrics();
        let mut unlisted = self.mentioned("kubelet", candidates.iter());
        unlisted.extend(defaults.keys().cloned());
        unlisted.retain(|name| !gates.contains_key(name));
        for name in unlisted {
            let default = defaults.get(&name).copied();
            let mut entry = Some(("other".to_owned(), default));
            for value in [false, true].into_iter().filter(|value| Some(*value) != default) {
                let said = self.with_gates(PROGRAMS[3], &format!("{name}={value}"));
                if said.contains("feature is locked to") {
                    entry = Some(("locked".into(), Some(!value)));
                    break;
                } else if said.contains("unrecognized feature gate") {
                    entry = entry.filter(|_| default.is_some());
                    break;
                }
            }
            gates.extend(entry.map(|entry| (name, entry)));
        }
        gates
    }

    /// The gates that other programs of the release have, and this one does not.
    fn lacking(
        &self,
        program: (&str, &str),
        all: &BTreeMap<String, (String, Option<bool>)>,
    ) -> Names {
        let mut lacking = Names::new();
        loop {
            let rest = all.iter().filter(|(name, _)| !lacking.contains(*name));
            let rest = rest.map(|(name, (_, value))| format!("{name}={}", value.unwrap_or(true)));
            let said = self.with_gates(program, &rest.collect::<Vec<_>>().join(","));
            let unknown = said.split("unrecognized feature gate: ").skip(1);
            let count = lacking.len();
            lacking.extend(unknown.filter_map(|rest| Some(words(rest).next()?.to_owned())));
            if lacking.len() == count {
                return lacking;
            }
        }
    }

    /// The top-level fields of the kubelet's file. Before 1.23 a kubelet names only the first field
    /// that it does not know, so only `candidates` are tried, and not each JSON name in its file.
    fn fields(&self, candidates: &Names) -> Names {
        let tags = self.grep("kubelet", "-E", "json:\"[A-Za-z0-9]+");
        let tags = tags.iter().map(|tag| tag["json:\"".len()..].to_owned());
        let tags = tags.filter(|name| name != "kind" && name != "apiVersion");
        let tags: Vec<_> =
            tags.filter(|name| self.minor >= 23 || candidates.contains(name)).collect();
        tags.chunks(FIELDS_AT_ONCE).flat_map(|some| self.fields_among(some)).collect()
    }

    fn fields_among(&self, names: &[String]) -> Names {
        // Every type but a duration takes a null.
        let is_duration = |name: &str| {
            ["Age", "Frequency", "Period", "Timeout"].iter().any(|it| name.ends_with(it))
        };
        let entry = |name: &String| (name.clone(), json!(is_duration(name).then_some("1s")));
        let mut file: Value = names.iter().map(entry).collect();
        file["apiVersion"] = json!("kubelet.config.k8s.io/v1beta1");
        file["kind"] = json!("KubeletConfiguration");
        fs::write(self.scratch.join("fields.json"), file.to_string()).unwrap();
        let said = self.run("kubelet", &["--config=fields.json", "--max-pods=-1"]);
        if !said.contains("must not be a negative") {
            // Only a field that the kubelet reads can have a value that it refuses.
            let halves = names.chunks(names.len().div_ceil(2));
            return match names {
                [name] => [name.clone()].into(),
                _ => halves.flat_map(|half| self.fields_among(half)).collect(),
            };
        }
        let unknown = said.split("unknown field").skip(1).filter_map(|it| words(it).next());
        let unknown: BTreeSet<_> = unknown.collect();
        let rest: Vec<_> = names.iter().filter(|it| !unknown.contains(&it[..])).cloned().collect();
        match self.minor < 23 && !rest.is_empty() && rest.len() < names.len() {
            true => self.fields_among(&rest),
            false => rest.into_iter().collect(),
        }
    }

    fn kubeadm(&self, candidates: &Names) -> Value {
        let takes = |api: &str, gates: Value| {
            let file = json!({"apiVersion": api, "kind": "ClusterConfiguration", "kubernetesVersion": self.version, "featureGates": gates});
            fs::write(self.scratch.join("kubeadm.json"), format!("---\n{file}\n")).unwrap();
            let arguments = ["config", "migrate", "--old-config=kubeadm.json"];
            Confined::with_route(self.scratch, &self.folder.join("kubeadm"), &arguments)
                .finish(&[])
                .0
        };
        let reads = |api: &String| {
            takes(api, json!({})) && {
                let arguments = ["config", "images", "list", "--config=kubeadm.json"];
                Confined::with_route(self.scratch, &self.folder.join("kubeadm"), &arguments)
                    .finish(&[])
                    .0
            }
        };
        let apis = (1..7).map(|n| format!("v1beta{n}")).chain(["v1".into()]);
        let apis: Vec<_> = apis.map(|it| format!("kubeadm.k8s.io/{it}")).filter(reads).collect();
        let newest = apis.last().expect("kubeadm reads no API version");
        let mut gates = self.mentioned("kubeadm", candidates.iter());
        gates.extend(self.listed_gates("kubeadm").into_keys());
        gates.retain(|name| [true, false].iter().any(|value| takes(newest, json!({name: value}))));
        json!({"apiVersions": joined(&apis), "gates": joined(gates)})
    }

    fn admission_plugins(&self) -> String {
        let mut lines = self.help["kube-apiserver"].lines();
        let line =
            lines.find(|line| line.trim().starts_with("--enable-admission-plugins")).unwrap();
        let list = line.split("list of admission plugins:").nth(1).unwrap().split('.').next();
        joined(words(list.unwrap()))
    }

    /// The release's rule file. `known` has the names of flags, gates and fields to try.
    fn table(&self, known: &Names, kubeadm_gates: &Names) -> String {
        let is_gate = |name: &&String| name.starts_with(char::is_uppercase) && name.len() > 5;
        let mut flag_names: Names = known.iter().filter(|it| it.contains('-')).cloned().collect();
        flag_names.retain(|name| name.starts_with(char::is_lowercase));
        flag_names.extend(
            words(ALWAYS_HIDDEN)
                .chain(["logtostderr", "alsologtostderr", "stderrthreshold"])
                .map(Into::into),
        );
        let gates = self.gates(&known.iter().filter(is_gate).cloned().collect());
        let mut stages = BTreeMap::<_, Vec<_>>::new();
        for (name, (stage, default)) in &gates {
            let word = default.map_or(name.clone(), |value| format!("{name}={value}"));
            stages.entry(stage.clone()).or_default().push(word);
        }
        let mut table = json!({
            "admissionPlugins": self.admission_plugins(),
            "fields": joined(self.fields(known)),
            "gates": stages.into_iter().map(|(stage, all)| (stage, joined(all))).collect::<Value>(),
            "kubeadm": self.kubeadm(kubeadm_gates),
        });
        for it @ (name, _) in PROGRAMS {
            let lacking = joined(self.lacking(it, &gates));
            table["programs"][name] =
                json!({"flags": self.flags(name, &flag_names), "lacksGates": lacking});
        }
        let mut text = format!(
            "# Derived from the binaries of {} by `./dev node-tables`.\nformat: 1\nreleases:\n  \"1.{}\":\n",
            self.version, self.minor
        );
        write_folded(&mut text, &table, 4);
        text
    }
}

/// Writes maps of words as YAML, in lines of up to 100 characters.
fn write_folded(out: &mut String, map: &Value, indent: usize) {
    for (key, value) in map.as_object().unwrap().iter().filter(|(_, value)| *value != "") {
        let Some(text) = value.as_str() else {
            writeln!(out, "{:indent$}{key}:", "").unwrap();
            write_folded(out, value, indent + 2);
            continue;
        };
        write!(out, "{:indent$}{key}: >-", "").unwrap();
        let mut column = usize::MAX / 2;
        for word in text.split(' ') {
            if column + word.len() >= 100 {
                write!(out, "\n{:indent$} ", "").unwrap();
                column = indent + 1;
            }
            write!(out, " {word}").unwrap();
            column += word.len() + 1;
        }
        out.push('\n');
    }
}

/// The name and the text of the rule file for the programs in `folder`. `base` is the module's
/// folder of rules, which should have the release before this one.
pub(crate) fn table(base: &Path, folder: &Path, scratch: &Path) -> (String, String) {
    let release = Binaries::open(folder, scratch);
    eprintln!("deriving the table of {}", release.version);
    let (mut known, mut kubeadm_gates) = (release.listed(), Names::new());
    for entry in fs::read_dir(base).unwrap() {
        let file = plimsoll_yaml::read_all(&fs::read(entry.unwrap().path()).unwrap()).unwrap();
        let rules = &file[0].value;
        for table in ["flags", "gates"].iter().filter_map(|name| rules[name].as_object()) {
            known.extend(table.keys().cloned());
        }
        known.extend(names_in(&rules["types"]["KubeletConfiguration"]));
        for release in rules["releases"].as_object().into_iter().flat_map(|all| all.values()) {
            known.extend(["gates", "programs"].iter().flat_map(|key| names_in(&release[key])));
            kubeadm_gates.extend(names_in(&release["kubeadm"]["gates"]));
        }
    }
    (format!("release-1.{}.yaml", release.minor), release.table(&known, &kubeadm_gates))
}
