//! Fits bootstrap data into a cloud's size limit, by compressing it or using the cloud's fallback.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_sdk::{Diagnostic, node::Rendered};

use super::{
    NodeConfig,
    cluster_api::is_empty,
    formats::{BootstrapFormat, script},
    jinja,
    plan::Plan,
};
use crate::{input::user_data::coding::gzip, report::Report, rules::Cloud};

/// The data, followed by the fallback's command if that is used. Empty if the data does not fit.
pub(super) fn fit(
    node: &NodeConfig<'_>,
    plan: &Plan,
    format: BootstrapFormat,
    cloud: Option<&Cloud>,
    rendered: &mut Rendered,
    report: &mut Report,
) -> Vec<Vec<u8>> {
    let NodeConfig { rules, request, .. } = node;
    let Some(cloud) = cloud else { return vec![format.write(rules, plan, false).into_bytes()] };
    rendered.limit = Some(cloud.limit as u64);
    // Each step is (compress the files, compress the whole). cloud-init unpacks the whole by
    // itself; a boothook stays a script for as long as it can.
    let steps: &[_] = match format {
        BootstrapFormat::CloudInit => &[(false, false), (false, true), (true, false), (true, true)],
        BootstrapFormat::Boothook => &[(false, false), (true, false), (false, true), (true, true)],
        BootstrapFormat::Ignition => &[(false, false), (true, false)],
    };
    let (mut plain, mut smallest) = (0, usize::MAX);
    let may_be_binary = cloud.binary && !request.text_only && !plan.is_template;
    for &(files, whole) in steps.iter().filter(|(_, whole)| !whole || may_be_binary) {
        let text = format.write(rules, plan, files).into_bytes();
        rendered.compressed = files || whole;
        plain = if rendered.compressed { plain } else { text.len() };
        let data = if whole { gzip(&text) } else { text };
        if data.len() <= cloud.limit {
            return vec![data];
        }
        smallest = smallest.min(data.len());
    }

    let mut problem = too_large(cloud, plain, Some(smallest));
    let has_tags = plan.texts().iter().any(|text| jinja::has_tags(rules, text));
    if plan.is_template {
        problem.message += "; compressing more would hide clusterctl's placeholders";
        problem.help = Some("fill them in first".into());
    } else if has_tags
        || !is_empty(&plan.setup)
        || plan.mentions("COREOS_")
        || plan.mentions("AFTERBURN_")
    {
        // A bare script, which the fallback is, can neither fill these in nor set them up.
        problem.message += "; boot-time values, users and disks must stay in the data itself";
    } else if let Some(channel) = &cloud.fallback {
        let encoded = BASE64_STANDARD.encode(gzip(script(plan, true).as_bytes()));
        // Not piped to the shell, whose commands would then read the rest of the script.
        let command =
            format!("script=$(echo {encoded} | base64 -d | gzip -d) && eval \"$script\"\n");
        if command.len() > channel.limit {
            let (size, limit) = (command.len(), channel.limit);
            problem.message +=
                &format!("; as {} it is {size} bytes, and the limit {limit}", channel.name);
        } else if request.allow_fallback {
            rendered.fallback = Some(channel.name.clone());
            return vec![
                format.write(rules, &Plan::default(), false).into_bytes(),
                command.into_bytes(),
            ];
        } else {
            problem.help =
                Some(format!("it fits {}, which `--fallback FILE` writes", channel.name));
        }
    }
    report.refuse(problem);
    Vec::new()
}

/// Checks the size of a format that cannot be compressed.
pub(super) fn check(
    size: usize,
    cloud: Option<&Cloud>,
    rendered: &mut Rendered,
    report: &mut Report,
) {
    rendered.limit = cloud.map(|cloud| cloud.limit as u64);
    if let Some(cloud) = cloud.filter(|cloud| size > cloud.limit) {
        report.refuse(too_large(cloud, size, None));
    }
}

pub(super) fn too_large(cloud: &Cloud, plain: usize, smallest: Option<usize>) -> Diagnostic {
    let size = |bytes: usize| match cloud.base64 {
        true => format!("{bytes} bytes ({} in base64)", bytes.div_ceil(3) * 4),
        false => format!("{bytes} bytes"),
    };
    let compressed = smallest.map(|it| format!(", or {} compressed", size(it))).unwrap_or_default();
    let (name, limit) = (&cloud.name, size(cloud.limit));
    Diagnostic::new(format!(
        "the data is {}{compressed}, but the limit of {name} is {limit}",
        size(plain)
    ))
    .with_help("move large files into the machine's image, or fetch them at boot")
}
