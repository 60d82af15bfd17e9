//! The released items of `plimsoll_manifests`.

use std::{
    fmt::{Debug, Display},
    path::Path,
    sync::Arc,
};

use plimsoll_contract::{Diagnostic, Position, admission, facts};
use plimsoll_manifests::{
    Admission, Change, Cluster, Head, Manifests, Object, Rejection, Request, STDIN, Server,
    builtin_kind, read_file, user_info,
};
use plimsoll_runtime::Facts;
use serde_json::Value;

constants! {
    STDIN: &str;
}

structs! {
    Change {
        operation: &str, subresource: &str, default_namespace: &str, old: Option<&Object>,
        user: Option<&Value>
    }
    Manifests { objects: Vec<Object>, problems: Vec<Diagnostic>, skipped: Vec<Arc<str>> }
}

fields! {
    Head { kind: String, name: String, guessed: bool }
    Object {
        file: Arc<str>, line: u32, api_version: String, kind: String, namespace: Option<String>,
        name: String, is_unnamed: bool
    }
    Request { json: String, head: Head }
}

enums! {
    Rejection { Unusable(String), Forbidden { plugin: &'static str, message: String } }
}

implementations! {
    Admission<'_>: Send, Sync;
    Change<'_>: Copy, Debug, Send, Sync;
    Cluster: Debug, Default, Facts, Send, Sync;
    Head: Clone, Debug, Send, Sync;
    Manifests: Clone, Debug, Default, Send, Sync;
    Object: Clone, Debug, Send, Sync;
    Rejection: Clone, Debug, Display, Eq, From<String>, Send, Sync;
    Request: Clone, Debug, Send, Sync;
    Server<'_>: Send, Sync;
}

functions! {
    Admission::head(&Admission<'_>) -> &Head;
    Admission::request(&Admission<'_>) -> Request;
    Admission::object(&Admission<'_>) -> &Value;
    Admission::warnings(&Admission<'_>) -> &[String];
    Admission::patch(&mut Admission<'_>, &[Value]) -> Result<bool, String>;
    Admission::reinvoke(&mut Admission<'_>) -> Result<bool, Rejection>;
    Admission::finish(Admission<'_>) -> Request;
    Change::create(&str) -> Change<'_>;
    Cluster::read(&[&str]) -> Result<Cluster, Vec<Diagnostic>>;
    Cluster::new(&[Object], &[Object]) -> Result<Cluster, Vec<Diagnostic>>;
    Cluster::served(&Cluster, &str, &str) -> Option<facts::Served>;
    Cluster::lacks(&Cluster, &facts::Query) -> bool;
    Cluster::supplied(&Cluster, &facts::Query) -> Option<Arc<str>>;
    Cluster::unsupplied(&Cluster) -> Vec<facts::Query>;
    Head::target(&Head) -> admission::Target<'_>;
    Head::namespace(&Head) -> Option<&str>;
    Head::user(&Head) -> &Value;
    Manifests::read(&[&str]) -> Manifests;
    Manifests::parse(&str, &[u8]) -> Manifests;
    Manifests::into_objects(Manifests) -> Result<Vec<Object>, Vec<Diagnostic>>;
    Object::new(Arc<str>, u32, &Value) -> Result<Object, String>;
    Object::group(&Object) -> &str;
    Object::is(&Object, &str, &str) -> bool;
    Object::position(&Object) -> Position;
    Object::value(&Object) -> Value;
    Object::is_context(&Object) -> bool;
    Request::object(&Request) -> Value;
    Server::new(&Cluster) -> Server<'_>;
    Server::defaults(Server<'_>, bool) -> Server<'_>;
    Server::live(Server<'_>, &(dyn Facts + Sync)) -> Server<'_>;
    Server::assumptions(&Server<'_>) -> Vec<String>;
    Server::assume(&Server<'_>, String);
    Server::receive(&Server<'_>, &Object, Change<'_>) -> Result<Admission<'_>, Rejection>;
    Server::take_as_written(&Server<'_>, &Object, Change<'_>) -> Result<Admission<'_>, Rejection>;
    builtin_kind(&str, &str) -> Option<facts::Served>;
    read_file(&Path) -> Result<(String, Vec<u8>), Diagnostic>;
    user_info(&str, &[String]) -> Value;
}
