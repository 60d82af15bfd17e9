//! Renders user data for an EKS node.
//!
//! The image sets the node up from the input itself, so the input's own text goes into MIME parts,
//! which is the one form that nodeadm, cloud-init, managed node groups and Karpenter all take.

use plimsoll_sdk::{Diagnostic, Position, node::Rendered};

use super::{
    NodeConfig, boot,
    files::NodeFile,
    formats::script,
    plan::{self, Plan},
    size,
};
use crate::{
    input::user_data::{
        BOOTSTRAP_SCRIPT, MEDIA_TYPE, NODE_CONFIG,
        coding::{base64_lines, gzip},
        is_template, mime,
    },
    placeholders,
    report::{self, Report},
    rules::Cloud,
};

pub(super) const FORMAT: &str = "nodeadm";

const KUBELET_FORMATS: [&str; 2] = ["kubelet-flags", "kubelet-config"];
const SCRIPT_TYPE: &str = "text/x-shellscript";
/// The unit that starts the kubelet, and the script that waits for it.
const UNIT: &str = "nodeadm-run.service";
const AFTER: &str = "/etc/plimsoll/after.sh";

/// Whether [`user_data`] is what renders `node` as `format`, or refuses to.
pub(super) fn applies(node: &NodeConfig<'_>, format: &str) -> bool {
    let object = &node.input.objects[node.object];
    let is_eks = object.is_a(NODE_CONFIG) || object.is_a(BOOTSTRAP_SCRIPT);
    let is_late = node.kubelet.flags.iter().any(|flag| placeholders::is_placeholder(&flag.value));
    format == FORMAT || (is_eks && (is_late || !KUBELET_FORMATS.contains(&format)))
}

pub(super) fn user_data(
    node: &NodeConfig<'_>,
    format: &str,
    cloud: Option<&Cloud>,
    rendered: &mut Rendered,
    report: &mut Report,
) -> Result<Vec<u8>, Diagnostic> {
    refuse_what_cannot_work(node, format, report);
    if report.is_refused() {
        return Ok(Vec::new());
    }
    let plain = with_scripts(as_multipart(node, report), &scripts(node, report)?);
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
    Ok(data)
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
    if KUBELET_FORMATS.contains(&format) {
        let message = format!("`{format}` cannot hold the values that the script gets at boot");
        refuse(message, "use `cloud-init`, or write the values out");
    } else if format != FORMAT && format != "cloud-init" {
        let message =
            format!("an EKS image finds no cluster in `{format}`, so the node would not join");
        refuse(message, "use `cloud-init`, which gives MIME user data");
    }
    if request.join.is_some() {
        let message =
            "an EKS node has no place for a join token: it joins with its IAM role".into();
        refuse(message, "leave out `--api-server`, and name the cluster in the input");
    }
    if !options.setup.is_empty() {
        let message =
            format!("EKS user data has no place for {}", report::list(options.setup.keys()));
        refuse(message, "give the input a MIME part of type `text/cloud-config` instead");
    }
    for unread in input.user_data.iter().flat_map(|data| &data.unread) {
        let message = "this document would never reach the node".into();
        report.refuse(Diagnostic { message, ..unread.clone() });
    }
}

/// The scripts for the request's files and commands, with names by which cloud-init runs them
/// first and last.
fn scripts(
    node: &NodeConfig<'_>,
    report: &mut Report,
) -> Result<Vec<(&'static str, String)>, Diagnostic> {
    let mut plan = plan::build(node, "cloud-init", report)?;
    plan.texts().iter().for_each(|text| boot::unfilled(node, text, FORMAT, report));
    let start = plan.commands.len().saturating_sub(node.request.post_commands.len());
    let after = Plan { commands: plan.commands.split_off(start), ..Plan::default() };
    let mut scripts = Vec::new();
    if !plan.files.is_empty() || !plan.commands.is_empty() {
        scripts.push(("00-plimsoll", script(&plan, false)));
    }
    if !after.commands.is_empty() {
        let mut text = script(&after, false);
        // nodeadm starts the kubelet only once cloud-init has run every script.
        if node.input.objects[node.object].is_a(NODE_CONFIG) {
            let command = format!(
                "systemd-run --no-block --unit=plimsoll-after -p Requires={UNIT} -p After={UNIT} /bin/sh {AFTER}"
            );
            let files = vec![NodeFile::private(AFTER, text)];
            text = script(&Plan { files, commands: vec![command], ..Plan::default() }, false);
        }
        scripts.push(("zz-plimsoll", text));
    }
    Ok(scripts)
}

fn with_scripts(data: Vec<u8>, scripts: &[(&str, String)]) -> Vec<u8> {
    let multipart = mime::read(&data).ok().filter(|_| !scripts.is_empty());
    let Some(mime::Multipart { boundary, newline, end, .. }) = multipart else { return data };
    // Data that only cloud-init reads can lack its last boundary, and even its last line end.
    let mut added = String::from(if data[..end].ends_with(b"\n") { "" } else { newline });
    for (name, text) in scripts {
        let disposition = format!("Content-Disposition: attachment; filename=\"{name}\"");
        let part = encoded_part(SCRIPT_TYPE, text.as_bytes(), newline);
        added += &[&format!("--{boundary}")[..], &disposition, &part, ""].join(newline);
    }
    [&data[..end], added.as_bytes(), &data[end..]].concat()
}

/// The normalized input as MIME multipart. Input that already is keeps every byte.
fn as_multipart(node: &NodeConfig<'_>, report: &mut Report) -> Vec<u8> {
    let (input, bytes) = (node.input, node.input.to_plain_bytes(report));
    let bytes = mime::without_mark(&bytes).to_vec();
    if input.user_data.is_some() && mime::is_meant(&bytes) {
        return bytes;
    }
    let (object, text) = (&input.objects[node.object], String::from_utf8_lossy(&bytes));
    let (media_type, bodies) = if object.is_a(BOOTSTRAP_SCRIPT) {
        let media_type = match text.starts_with("#cloud-boothook") {
            true => "text/cloud-boothook",
            false if is_template(&text) => "text/jinja2",
            false => SCRIPT_TYPE,
        };
        (media_type, vec![text.into_owned()])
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
        let media_type = match &part.media_type[..] {
            MEDIA_TYPE => MEDIA_TYPE,
            // cloud-init unpacks this type, and then goes by the first line.
            SCRIPT_TYPE if body.starts_with(b"#!") => "application/x-gzip",
            _ => continue,
        };
        // The name in a part's other headers decides when a script runs.
        let others: String =
            part.other_headers.iter().map(|it| format!("{it}{}", multipart.newline)).collect();
        let packed = others + &encoded_part(media_type, &gzip(&body), multipart.newline);
        if packed.len() < part.body.end - part.start {
            out.extend([&data[done..part.start], packed.as_bytes()].concat());
            done = part.body.end;
        }
    }
    [&out, &data[done..]].concat()
}
