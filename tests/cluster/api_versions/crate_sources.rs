//! Reads a release from the k8s-openapi crate, which is generated from the OpenAPI document of that
//! release's server. It has the kinds and the fields, but no warnings.

use std::{fs, path::Path};

use walkdir::WalkDir;

use super::release::{Kind, Release};

/// `folder` is one such as `k8s-openapi-0.20.0/src/v1_27`.
pub(super) fn read(folder: &Path) -> Release {
    let minor = folder.file_name().unwrap().to_str().unwrap().strip_prefix("v1_").unwrap();
    let mut release = Release { minor: minor.parse().unwrap(), ..Release::default() };
    for file in WalkDir::new(folder).into_iter().map(Result::unwrap) {
        let source = fs::read_to_string(file.path()).unwrap_or_default();
        let Some(name) = between(&source, "\npub struct ", " {\n") else { continue };
        let module = file.path().strip_prefix(folder).unwrap().parent().unwrap().to_str().unwrap();
        let name = format!("{}::{name}", module.replace('/', "::"));
        let body = between(&source, "\npub struct ", "}\n\n").unwrap_or_default();
        // The deserializer pairs each field's name in JSON with its name in Rust.
        let field = |line: &str| {
            let (json, rust) = line.trim().strip_prefix('"')?.split_once("\" => Field::Key_")?;
            let of = between(body, &format!("pub {}: ", rust.trim_end_matches(',')), "\n");
            let held = of
                .and_then(|of| of.rsplit_once("crate::"))
                .map(|it| it.1.trim_end_matches(['>', ',']));
            Some((json.to_owned(), held.map(String::from)))
        };
        release.structs.insert(name.clone(), source.lines().filter_map(field).collect());
        release.kinds.extend(kind(&source, name));
    }
    release
}

/// The kind that a file defines, unless it is a list or belongs to a subresource.
fn kind(source: &str, root: String) -> Option<Kind> {
    let constant = |name| between(source, &format!("const {name}: &'static str = \""), "\"");
    let is_namespaced = match between(source, "type Scope = crate::", "ResourceScope")? {
        "Namespace" => true,
        "Cluster" => false,
        _ => return None,
    };
    let (name, resource) = (constant("KIND")?, constant("URL_PATH_SEGMENT")?);
    let is_resource = !resource.is_empty() && !root.contains("::meta::") && !name.ends_with("List");
    is_resource.then_some(Kind {
        api_version: constant("API_VERSION")?.into(),
        name: name.into(),
        resource: resource.into(),
        is_namespaced,
        root,
        deprecation: None,
    })
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
