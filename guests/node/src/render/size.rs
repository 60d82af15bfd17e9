//! Fits bootstrap data into a cloud's size limit, by compressing it or using the cloud's fallback.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_sdk::{
    Diagnostic,
    node::{Render, Rendered},
};

use super::{
    formats::{BootstrapFormat, gzip, script},
    plan::Plan,
};
use crate::{report::Report, rules::Cloud};

/// The data, followed by the fallback's command if that is used. Empty if the data does not fit.
pub(super) fn fit(
    plan: &Plan,
    format: BootstrapFormat,
    cloud: Option<&Cloud>,
    request: &Render,
    rendered: &mut Rendered,
    report: &mut Report,
) -> Vec<Vec<u8>> {
    let Some(cloud) = cloud else { return vec![format.write(plan, false).into_bytes()] };
    rendered.limit = Some(cloud.limit as u64);
    // Each step is (compress the files, compress the whole). cloud-init unpacks the whole by
    // itself; a boothook stays a script for as long as it can.
    let steps: &[_] = match format {
        BootstrapFormat::CloudInit => &[(false, false), (false, true), (true, false), (true, true)],
        BootstrapFormat::Boothook => &[(false, false), (true, false), (false, true), (true, true)],
        BootstrapFormat::Ignition => &[(false, false), (true, false)],
    };
    let (mut plain, mut smallest) = (0, usize::MAX);
    for &(files, whole) in
        steps.iter().filter(|(_, whole)| !whole || (cloud.binary && !request.text_only))
    {
        let text = format.write(plan, files).into_bytes();
        rendered.compressed = files || whole;
        plain = if rendered.compressed { plain } else { text.len() };
        let data = if whole { gzip(&text) } else { text };
        if data.len() <= cloud.limit {
            return vec![data];
        }
        smallest = smallest.min(data.len());
    }

    let mut problem = too_large(cloud, plain, Some(smallest));
    if let Some(channel) = &cloud.fallback {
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
            return vec![format.write(&Plan::default(), false).into_bytes(), command.into_bytes()];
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

fn too_large(cloud: &Cloud, plain: usize, smallest: Option<usize>) -> Diagnostic {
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
