//! Renders user data for an EKS node.
//!
//! The image sets the node up from the input itself, so the input's own text goes into MIME parts,
//! which is the one form that nodeadm, cloud-init, managed node groups and Karpenter all take.

use plimsoll_sdk::{Diagnostic, Position, node::Rendered};

use super::{NodeConfig, size};
use crate::{
    input::user_data::{
        BOOTSTRAP_SCRIPT, MEDIA_TYPE, NODE_CONFIG,
        coding::{base64_lines, gzip},
        mime,
    },
    report::Report,
    rules::Cloud,
};

pub(super) const FORMAT: &str = "nodeadm";

const SCRIPT_TYPE: &str = "text/x-shellscript";

/// Whether [`user_data`] is what renders `node` as `format`, or refuses to.
pub(super) fn applies(node: &NodeConfig<'_>, format: &str) -> bool {
    let object = &node.input.objects[node.object];
    let is_eks = object.is_a(NODE_CONFIG) || object.is_a(BOOTSTRAP_SCRIPT);
    format == FORMAT || (is_eks && !matches!(format, "kubelet-flags" | "kubelet-config"))
}

pub(super) fn user_data(
    node: &NodeConfig<'_>,
    format: &str,
    cloud: Option<&Cloud>,
    rendered: &mut Rendered,
    report: &mut Report,
) -> Vec<u8> {
    refuse_what_cannot_work(node, format, report);
    let plain = as_multipart(node, report);
    let fits = |data: &[u8]| cloud.is_none_or(|cloud| data.len() <= cloud.limit);
    let mut data = plain.clone();
    if !fits(&data) {
        // Whatever adds the cluster must find the parts, so it cannot be given gzip.
        let object = &node.input.objects[node.object];
        let is_whole =
            object.is_a(BOOTSTRAP_SCRIPT) || object.value.pointer("/spec/cluster/name").is_some();
        let may_be_binary =
            is_whole && !node.request.text_only && cloud.is_some_and(|it| it.binary);
        data = if may_be_binary { gzip(&plain) } else { compress_parts(&plain) };
        rendered.compressed = data != plain;
    }
    size::check(data.len(), cloud, rendered, report);
    data
}

fn refuse_what_cannot_work(node: &NodeConfig<'_>, format: &str, report: &mut Report) {
    let NodeConfig { input, request, options, .. } = node;
    let mut refuse = |message: String, help: &str| {
        report
            .refuse(Diagnostic::new(message).at(Position::new(&input.name, 0, 0)).with_help(help));
    };
    let object = &input.objects[node.object];
    if format == FORMAT && !object.is_a(NODE_CONFIG) {
        let message = format!("`{FORMAT}` needs an EKS NodeConfig, and the input has none");
        return refuse(
            message,
            "use `cloud-init`, or put the settings under `spec.kubelet` of one",
        );
    }
    if format != FORMAT && format != "cloud-init" {
        let message =
            format!("an EKS image finds no cluster in `{format}`, so the node would not join");
        refuse(message, "use `cloud-init`, which gives MIME user data");
    }
    if request.join.is_some() {
        let message =
            "an EKS node has no place for a join token: it joins with its IAM role".into();
        refuse(message, "leave out `--api-server`, and name the cluster in the input");
    }
    let asked = [
        (!request.files.is_empty() || request.verify.is_some(), "more files"),
        (!request.pre_commands.is_empty() || !request.post_commands.is_empty(), "more commands"),
        (options.control_plane, "a control plane"),
        (!options.taints.is_empty(), "more taints"),
        (!options.setup.is_empty(), "users, disks or other setup"),
    ];
    for (_, what) in asked.into_iter().filter(|(is_asked, _)| *is_asked) {
        refuse(
            format!("EKS user data cannot be given {what}"),
            "it is rendered from the input alone",
        );
    }
    for unread in input.user_data.iter().flat_map(|data| &data.unread) {
        let message = "this document would never reach the node".into();
        report.refuse(Diagnostic { message, ..unread.clone() });
    }
}

/// The normalized input as MIME multipart. Input that already is keeps every byte.
fn as_multipart(node: &NodeConfig<'_>, report: &mut Report) -> Vec<u8> {
    let (input, bytes) = (node.input, node.input.to_plain_bytes(report));
    if input.user_data.is_some() && mime::is_meant(&bytes) {
        return bytes;
    }
    let (object, text) = (&input.objects[node.object], String::from_utf8_lossy(&bytes));
    let (media_type, bodies) = if object.is_a(BOOTSTRAP_SCRIPT) {
        let is_boothook = text.starts_with("#cloud-boothook");
        (if is_boothook { "text/cloud-boothook" } else { SCRIPT_TYPE }, vec![text.into_owned()])
    } else if input.objects.len() == 1 && !object.is_in_list() {
        (MEDIA_TYPE, documents(&plimsoll_yaml::decode(&bytes).unwrap_or(text)))
    } else {
        (MEDIA_TYPE, vec![plimsoll_yaml::to_string(&object.value)])
    };
    let is_free = |boundary: &String| bodies.iter().all(|body| !body.contains(boundary));
    let boundary = (0..).map(|it| format!("PLIMSOLL-{it}")).find(is_free).unwrap_or_default();
    let mut out =
        format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n\n");
    for body in &bodies {
        // Some versions of cloud-init corrupt text that is not ASCII as it passes through MIME.
        out += &match body.is_ascii() {
            true => format!("--{boundary}\nContent-Type: {media_type}\n\n{body}\n"),
            false => format!("--{boundary}\n{}\n", encoded_part(media_type, body.as_bytes(), "\n")),
        };
    }
    format!("{out}--{boundary}--\n").into_bytes()
}

/// The text of each YAML document, since nodeadm reads only one from a part.
fn documents(text: &str) -> Vec<String> {
    let chunks = plimsoll_yaml::split(text).into_iter();
    let kept = chunks.filter(|chunk| chunk.parse().is_ok_and(|all| !all.is_empty()));
    kept.map(|chunk| {
        let text = chunk.text();
        // Without a marker, nodeadm would take YAML in braces for JSON.
        let is_flow = text.trim_start().starts_with('{')
            && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err();
        format!("{}{text}", if is_flow { "---\n" } else { "" })
    })
    .collect()
}

/// A part's headers and its body in base64, in which no line can be taken for a boundary.
fn encoded_part(media_type: &str, body: &[u8], newline: &str) -> String {
    let body = base64_lines(body, newline);
    let headers = [&format!("Content-Type: {media_type}")[..], "Content-Transfer-Encoding: base64"];
    [&headers[..], &["", &String::from_utf8_lossy(&body)]].concat().join(newline)
}

/// Compresses each NodeConfig and script that becomes smaller by it.
fn compress_parts(data: &[u8]) -> Vec<u8> {
    let Ok(multipart) = mime::read(data) else { return data.to_vec() };
    let (mut out, mut done) = (Vec::new(), 0);
    for part in multipart.parts {
        let Some(body) = part.decode(data) else { continue };
        let is_named = data[part.start..part.body.start]
            .to_ascii_lowercase()
            .windows(8)
            .any(|it| it == b"filename");
        let media_type = match &part.media_type[..] {
            MEDIA_TYPE => MEDIA_TYPE,
            // cloud-init unpacks this type, and then goes by the first line. A name decides when a
            // script runs, so a part that has one keeps its headers.
            SCRIPT_TYPE if body.starts_with(b"#!") && !is_named => "application/x-gzip",
            _ => continue,
        };
        let packed = encoded_part(media_type, &gzip(&body), multipart.newline);
        if packed.len() < part.body.end - part.start {
            out.extend([&data[done..part.start], packed.as_bytes()].concat());
            done = part.body.end;
        }
    }
    [&out, &data[done..]].concat()
}
