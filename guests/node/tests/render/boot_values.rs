//! Values that cloud-init fills in at boot, and text that only looks like them.

use std::process::Command;

use fastrand::Rng;
use serde_json::json;

use crate::machine::*;

/// Parts of a text, each with what the machine must get for it.
const PARTS: &[(&str, &str)] = &[
    (HOST_NAME, "vm-7"),
    ("{{ds.meta_data['local-ipv4']}}", "192.0.2.7"),
    ("{{ v1.region | upper }}", "NORTH"),
    ("{{ local_hostname.split('-')[1] ~ \"}}\" }}", "7}}"),
    ("a \n{{- v1.region -}}\n b", "anorthb"),
    ("{% if v1.region == \"north\" %}\nyes\n{% else %}\nno\n{% endif %}\n.", "yes\n."),
    ("{% raw %}{{ v1.region }}{% endraw %}.", "{{ v1.region }}."),
    ("{{ '{{' }} v1 }}", "{{ v1 }}"),
];
/// Parts that must arrive as they are.
const TEXTS: &[&str] = &[
    "{{ .Name }}",
    "{{ range $i, $c := .Items }}",
    "{{- end }}",
    "{{json .}}",
    "${#a[@]}",
    "$${#a}",
    "printf '{%s}'",
    "{\"a\":{\"b\":1}}",
    "x{{ ",
    "{% ",
    "\n",
    "\n\n",
    "  ",
    "\t",
    "'",
    "\"",
    "\\",
    "é",
    "😀",
    "\r\n",
    "\u{1b}",
    ": ",
    " #",
    "- ",
    "---\n",
    "ZZ0z",
    "${HOME}",
    "%",
    "|",
];

fn mixture(rng: &mut Rng) -> (String, String) {
    let part = |_| match rng.u8(..4) {
        0 => *rng.choice(PARTS).unwrap(),
        _ => rng.choice(TEXTS).map(|text| (*text, *text)).unwrap(),
    };
    let (given, expected): (Vec<_>, Vec<_>) = (0..6).map(part).unzip();
    // Nothing stands between two parts but this, which keeps them from forming a new tag.
    (given.join("?"), expected.join("?"))
}

#[test]
fn a_file_and_a_command_get_their_values_and_keep_all_other_text() {
    let mut rng = Rng::with_seed(1);
    let mut cases = Vec::new();
    while cases.len() < 300 {
        let (given, expected) = mixture(&mut rng);
        // An opener and a later closer are a tag, whatever parts they came from.
        if !given.split("x{{ ").skip(1).any(|rest| rest.contains("}}")) {
            cases.push((given, expected));
        }
    }
    let render = |(given, _): &(String, String)| {
        let join = json!({"nodeRegistration": {"name": HOST_NAME}});
        let files = json!([{"path": "/etc/a", "content": given}]);
        let spec = json!({"joinConfiguration": join, "files": files, "bootCommands": [given], "postKubeadmCommands": [given]});
        Job::spec(spec).text("cloud-init")
    };
    let data: Vec<_> = cases.iter().map(render).collect();
    for ((config, (given, expected)), data) in cloud_init(&data).iter().zip(&cases).zip(&data) {
        assert!(data.is_ascii());
        assert_eq!([&config["files"]["/etc/a"], &config["bootcmd"][0]], [expected; 2], "{given:?}");
        let script = config["files"][SCRIPT].as_str().unwrap();
        let word = script.split_once("\neval ").unwrap().1;
        assert_eq!(pipe(&mut Command::new("sh"), &format!("printf %s {word}")), *expected);
    }
}

#[test]
fn a_value_may_have_lines_and_quotes() {
    let text = "{% for key in v1.public_ssh_keys %}\nkey {{ key }}\n{% endfor %}\n";
    assert_eq!(Job::with_file(text).boot()["files"]["/etc/a"], "key a \"b\"\nkey c\\d\n");
    let text = r#"{{ v1.public_ssh_keys | join("\n") }}"#;
    assert_eq!(Job::with_file(text).boot()["files"]["/etc/a"], "a \"b\"\nc\\d");
}

#[test]
fn data_without_values_is_no_template_and_an_encoded_file_is_never_one() {
    let job = Job::with_file("{{ .Name }} ${#a[@]}\n");
    assert!(job.text("cloud-init").starts_with("#cloud-config\n"));
    assert_eq!(job.warnings("cloud-init"), "");
    let files =
        json!([{"path": "/etc/a", "encoding": "base64", "content": "e3sgdjEucmVnaW9uIH19"}]);
    let config = Job::spec(json!({"files": files, "bootCommands": [HOST_NAME]})).boot();
    assert_eq!(config["files"]["/etc/a"], "{{ v1.region }}");
}

#[test]
fn every_kind_of_input_gets_its_values() {
    let join = format!(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\nnodeRegistration: {{name: {}}}\n",
        json!(HOST_NAME)
    );
    let kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n\
                   providerID: 'a://{{ ds.meta_data[\"instance-id\"] }}'\nmaxPods: '{{ 100 + v1.region | length }}'\n";
    let files = Job::of(&format!("{join}---\n{kubelet}")).boot()["files"].take();
    assert_eq!(yaml(&files[KUBEADM])["nodeRegistration"]["name"], "vm-7");
    let patch = yaml(&files["/etc/kubernetes/patches/kubeletconfiguration-plimsoll+merge.json"]);
    assert_eq!([&patch["providerID"], &patch["maxPods"]], [&json!("a://i-7"), &json!(105)]);

    let files = Job::of(kubelet).without_token().boot()["files"].take();
    assert_eq!(yaml(&files["/var/lib/kubelet/config.yaml"])["providerID"], "a://i-7");
    let files =
        Job::of(&format!("--hostname-override='{HOST_NAME}'")).without_token().boot()["files"]
            .take();
    let unit = files["/etc/systemd/system/kubelet.service.d/90-plimsoll.conf"].as_str().unwrap();
    assert!(unit.ends_with(" \"--hostname-override=vm-7\"\n"), "{unit}");
    let files = Job::of(&join.replace("Join", "Init")).without_token().boot()["files"].take();
    assert_eq!(yaml(&files[KUBEADM])["nodeRegistration"]["name"], "vm-7");
}

#[test]
fn compression_leaves_the_values_where_jinja_finds_them() {
    let files = json!([{"path": "/etc/a", "content": "x".repeat(20_000)}, {"path": "/etc/b", "content": HOST_NAME.repeat(50)}]);
    let mut job = Job::spec(json!({"files": files})).on("aws");
    job.render.text_only = true;
    let config = job.boot();
    assert_eq!(config["write_files"][1]["encoding"], "gz+b64");
    assert_eq!(config["files"]["/etc/b"], "vm-7".repeat(50));

    let mut job = Job::with_file(&("x".repeat(70_000) + HOST_NAME)).on("azure");
    (job.render.text_only, job.render.allow_fallback) = (true, true);
    job.is_refused("cloud-init", "must stay in the data itself");
}

#[test]
fn refuses_what_is_misspelt_or_malformed() {
    for (text, reason) in [
        ("{{ ds.meta_data.local_hostnme }}", "did you mean `local_hostname`?"),
        ("{{ ds.metadata.hostname }}", "did you mean `meta_data`?"),
        ("{{ dss.meta_data.hostname }}", "none of cloud-init's values"),
        ("{{ .ds.meta_data.hostname }}", "none of cloud-init's values"),
        ("{{ v1.local_ipv4 }}", "which cloud-init does not have"),
        ("{{ ds.meta_data.local-hostname }}", "write `_`"),
        ("{{ v1.region | lowr }}", "did you mean `lower`?"),
        ("{{ ds.meta_data['hostname' }}", "not valid Jinja"),
        ("{{ v1.region v1.region }}", "not valid Jinja"),
        ("{{ item.name | default(region) }}", "which cloud-init does not have"),
        ("{{ v1.region }", "never closed"),
        ("{% raw %}a", "never closed"),
        ("{% if v1.region %}a", "do not match"),
    ] {
        Job::named(text).is_refused("cloud-init", reason);
        Job::with_file(text).is_refused("cloud-init", reason);
    }
    Job::named("{{ .Name }}").is_refused("cloud-init", "none of cloud-init's values");
    Job::named("{{ name }}").is_refused("kubeadm", "none of cloud-init's values");
}

#[test]
fn says_what_it_assumes() {
    for (job, warning) in [
        (
            Job::named("{{ ds.meta_data.rack }}"),
            "which the machine's datasource is not known to have",
        ),
        (
            Job::named("{{ ds.meta_data.local_ipv4 }}").on("azure"),
            "cloud-init on `azure` is not known",
        ),
        (Job::with_file("{{ region }}"), "`region`, which is taken to be cloud-init's"),
        (Job::with_file("${COREOS_EC2_HOSTNAME}"), "which cloud-init does not set"),
        (Job::with_file("{{ password }}"), "Jinja without cloud-init's values, which stays text"),
    ] {
        let said = job.warnings("cloud-init");
        assert!(said.contains(warning) && !said.contains("password"), "{said}");
    }
    assert_eq!(Job::named("{{ v1.rack | default('a') }}").warnings("cloud-init"), "");
}

#[test]
fn no_other_format_passes_a_value_in_silence() {
    let job = Job::of(&format!("--provider-id='{HOST_NAME}'"));
    for format in ["kubeadm", "kubelet-flags", "kubelet-config"] {
        assert!(job.warnings(format).contains(&format!("`{format}` does not fill it in")));
    }
    Job::named(HOST_NAME).without_token().is_refused("boothook", "does not fill it in");
    Job::with_file(HOST_NAME).without_token().is_refused("boothook", "does not fill in at boot");
    Job::named("${COREOS_EC2_HOSTNAME}").is_refused("cloud-init", "use the format `ignition`");
}
