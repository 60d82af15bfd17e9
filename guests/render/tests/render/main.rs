//! The render guest, run natively.
#![cfg(test)]

mod blocks;
mod errors;
mod filters;
mod objects;
mod values;

use plimsoll_render::Render;
use plimsoll_sdk::{
    Diagnostic, Facts, Stop,
    render::{Identity, Renderer, Request},
};
use serde_json::{Value, json};

/// Three lines that make the text after them part of a valid object.
const HEAD: &str = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: thing}\n";

fn load(files: &[(&str, impl AsRef<[u8]>)]) -> Result<Render, Vec<Diagnostic>> {
    let files = files.iter().map(|(name, text)| match name.strip_prefix('/') {
        Some(path) => (path.to_owned(), text.as_ref()),
        None => (format!("templates/{name}"), text.as_ref()),
    });
    Render::load(files.collect()).map(|(guest, _)| guest)
}

fn call(guest: &Render, values: Value) -> Result<Vec<Value>, Vec<Diagnostic>> {
    let module = Identity { name: "web".into(), version: "1.2.3".into() };
    let request = Request { values, namespace: "shop".into(), module, ..Request::default() };
    match guest.render(request, &Facts::default()) {
        Ok(answer) => Ok(answer.objects),
        Err(Stop::Error(problems)) => Err(problems),
        Err(Stop::Missing) => panic!("the guest asked for a fact"),
    }
}

fn render(
    files: &[(&str, impl AsRef<[u8]>)],
    values: Value,
) -> Result<Vec<Value>, Vec<Diagnostic>> {
    call(&load(files)?, values)
}

/// The fields that `body` adds to an object.
#[track_caller]
fn fields(body: &str, values: Value) -> Value {
    let mut objects = render(&[("a.yaml", format!("{HEAD}{body}"))], values).expect(body);
    assert_eq!(objects.len(), 1);
    let mut object = objects.remove(0);
    object
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !["apiVersion", "kind", "metadata"].contains(&&**key));
    object
}

#[track_caller]
fn evaluate(expression: &str, values: Value) -> Value {
    fields(&format!("v: {{{{ {expression} }}}}"), values)["v"].take()
}

/// The one problem with a template, as a line.
#[track_caller]
fn render_error(template: &str, values: Value) -> String {
    let problems = render(&[("a.yaml", template)], values).expect_err(template);
    assert_eq!(problems.len(), 1, "{problems:?}");
    problems[0].to_string()
}

#[test]
fn templates_see_the_namespace_the_module_and_the_site() {
    let expected = json!(["shop", "web", "1.2.3", null]);
    assert_eq!(evaluate("[namespace, module.name, module.version, site]", json!({})), expected);

    let guest = load(&[("a.yaml", format!("{HEAD}v: {{{{ site.spec.region }}}}"))]).unwrap();
    let request =
        Request { site: Some(json!({"spec": {"region": "north"}})), ..Request::default() };
    assert_eq!(guest.render(request, &Facts::default()).unwrap().objects[0]["v"], "north");
}

#[test]
fn the_endpoint_is_undefined_until_it_is_known() {
    let template = format!("{HEAD}v: {{{{ cluster.apiServerEndpoint }}}}");
    assert!(
        render_error(&template, json!({})).contains("`cluster.apiServerEndpoint` is undefined")
    );
    let mut request = Request::default();
    request.cluster.api_server_endpoint = Some("https://api.example.com".into());
    let answer = load(&[("a.yaml", template)]).unwrap().render(request, &Facts::default());
    assert_eq!(answer.unwrap().objects[0]["v"], "https://api.example.com");
}

#[test]
fn every_way_of_saving_a_template_gives_the_same_objects() {
    let clean = format!(
        "{HEAD}{{% set text %}}\né\ntwo\n{{% endset %}}\nv: |\n  {{{{ text }}}}\nw: {{{{ text | sha256 }}}}\n"
    );
    let expected = render(&[("a.yaml", &clean)], json!({})).unwrap();
    assert_eq!(expected[0]["v"], "é\ntwo\n");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), utf16] {
        assert_eq!(render(&[("a.yaml", bytes)], json!({})).unwrap(), expected);
    }
}

#[test]
fn renders_only_what_is_a_template() {
    let junk = "{{ not a template";
    let files = [
        ("a.yaml", HEAD),
        ("_b.yaml", HEAD),
        ("_lib/c.yaml", HEAD),
        (".DS_Store", junk),
        ("NOTES.txt", junk),
    ];
    assert_eq!(render(&files, json!({})).unwrap().len(), 1);
    let source = files.iter().map(|(name, text)| (format!("templates/{name}"), *text)).collect();
    let warnings = Render::load(source).unwrap().1.warnings;
    assert!(
        matches!(&*warnings, [one] if one.to_string().starts_with("templates/NOTES.txt: the file is not"))
    );
    let problems = render(&[("_b.yaml", HEAD)], json!({})).unwrap_err();
    assert_eq!(problems[0].message, "the module has no template");
}

#[test]
fn the_example_rolls_its_pods_when_its_config_changes() {
    let folder =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../policies/examples/web");
    let read = |path| std::fs::read(path).unwrap();
    let templates = std::fs::read_dir(folder.join("templates")).unwrap().map(Result::unwrap);
    let source =
        templates.map(|it| (format!("templates/{}", it.file_name().display()), read(it.path())));
    let (guest, _) = Render::load(source.collect()).unwrap();
    let mut values =
        plimsoll_yaml::read_one(&read(folder.join("values.yaml"))).unwrap().unwrap().value;

    let hashes = ["Welcome", "Hello"].map(|greeting| {
        values["config"]["greeting"] = greeting.into();
        let objects = call(&guest, values.clone()).unwrap();
        let kinds: Vec<_> = objects.iter().map(|object| &object["kind"]).collect();
        assert_eq!(
            kinds,
            ["ServiceAccount", "Role", "RoleBinding", "ConfigMap", "Deployment", "Service"]
        );
        let hash =
            &objects[4]["spec"]["template"]["metadata"]["annotations"]["example.com/config-sha256"];
        assert_eq!(*hash, evaluate("values['config.yaml'] | sha256", objects[3]["data"].clone()));
        hash.clone()
    });
    assert_ne!(hashes[0], hashes[1]);
}
