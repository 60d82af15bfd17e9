//! Kyverno's `image` library, which reads references as go-containerregistry does.

use plimsoll_cel::{Error, Map, Object, Outcome, Value};

use super::{Declared, function, method};
use crate::host::PolicyHost;

const TYPE: &str = "kyverno.image";
const DOCKER_HUB: &str = "index.docker.io";

pub(super) const FUNCTIONS: &[Declared] = &[
    function("image", &[1], image),
    function("parseImageReference", &[1], image),
    function("isImage", &[1], |_, a| Some(Ok(Value::Bool(parse(a[0].as_str()?).is_some())))),
    method("registry", &[0], |_, a| part(a, "registry")),
    method("repository", &[0], |_, a| part(a, "repository")),
    method("identifier", &[0], |_, a| part(a, "identifier")),
    method("tag", &[0], |_, a| part(a, "tag")),
    method("digest", &[0], |_, a| part(a, "digest")),
    method("containsDigest", &[0], |_, a| {
        Some(part(a, "digest")?.map(|it| Value::Bool(it != Value::Str(""))))
    }),
];

fn image<'a>(host: &PolicyHost<'_, 'a>, arguments: &[Value<'a>]) -> Option<Outcome<'a>> {
    let Some([registry, repository, tag, digest]) = parse(arguments[0].as_str()?) else {
        return Some(Err(Error("could not parse reference")));
    };
    let arena = host.request.arena;
    let library = if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
    let repository = &*arena.alloc_str(&[library, repository].concat());
    let identifier = if digest.is_empty() { tag } else { digest };
    let fields = [
        ("registry", registry),
        ("repository", repository),
        ("identifier", identifier),
        ("tag", tag),
        ("digest", digest),
    ];
    let fields = Map::new(arena, fields.map(|(key, text)| (Value::Str(key), Value::Str(text))));
    Some(Ok(Value::Object(arena.alloc(Object { type_name: TYPE, fields }))))
}

fn part<'a>(arguments: &[Value<'a>], name: &str) -> Option<Outcome<'a>> {
    arguments[0].field(name).filter(|_| arguments[0].type_name() == TYPE).map(Ok)
}

/// The registry, repository, tag and digest. A digest replaces the tag.
fn parse(reference: &str) -> Option<[&str; 4]> {
    let has_only = |text: &str, others: &str| {
        text.chars().all(|it| it.is_ascii_alphanumeric() || others.contains(it))
    };
    let (name, digest) =
        reference.split_once('@').map_or((reference, None), |it| (it.0, Some(it.1)));
    let (name, tag) =
        name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, ""));
    let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
    let (registry, repository) = match name.split_once('/').filter(|(first, _)| is_host(first)) {
        Some(("docker.io", rest)) => (DOCKER_HUB, rest),
        found => found.unwrap_or((DOCKER_HUB, name)),
    };
    let is_digest = |digest: &str| {
        let is_hex = |hex: &str| hex.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
        digest.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_hex(hex))
    };
    let is_valid = has_only(registry, ".-_:[]")
        && (2..=255).contains(&repository.len())
        && has_only(repository, "_-./")
        && !repository.contains(|it: char| it.is_ascii_uppercase())
        && tag.len() <= 128
        && has_only(tag, "_-.")
        && digest.is_none_or(is_digest);
    is_valid.then_some(match digest {
        Some(digest) => [registry, repository, "", digest],
        None => [registry, repository, if tag.is_empty() { "latest" } else { tag }, ""],
    })
}
