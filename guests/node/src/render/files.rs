//! A file for the node.

use std::{collections::BTreeMap, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_sdk::{Diagnostic, Position, node::ExtraFile};

use super::variables;
use crate::report::{self, Report};

/// The most that one compressed extra file may hold, in bytes.
const MAX_UNPACKED: u64 = 4 << 20;

#[derive(Clone, Default)]
pub(super) struct NodeFile {
    pub(super) path: String,
    pub(super) content: Vec<u8>,
    pub(super) mode: u32,
    pub(super) owner: Option<String>,
    pub(super) append: bool,
    /// It was given encoded, so nothing in it is a tag or a placeholder.
    pub(super) is_opaque: bool,
    /// It holds the node's settings or a script of ours, rather than a user's text.
    pub(super) is_generated: bool,
    /// `content` is still encoded, since clusterctl has yet to supply it.
    pub(super) pending: Option<Encoding>,
    /// Where the input has it.
    pub(super) position: Option<Position>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Base64,
    GzipBase64,
}

impl NodeFile {
    pub(super) fn private(path: &str, content: impl Into<Vec<u8>>) -> Self {
        let content = content.into();
        Self { path: path.into(), content, mode: 0o600, is_generated: true, ..Self::default() }
    }

    /// An error is a phrase to follow the file's name.
    pub(super) fn extra(file: &ExtraFile) -> Result<Self, String> {
        if !is_plain_path(&file.path) {
            return Err("needs an absolute path, with no `..` and no control character".into());
        }
        let permissions = file.permissions.as_deref().filter(|it| !it.is_empty()).unwrap_or("644");
        let mode = u32::from_str_radix(permissions.trim_start_matches("0o"), 8).ok();
        let mode = mode
            .filter(|mode| *mode <= 0o7777)
            .ok_or("needs permissions in octal, such as `0644`")?;
        let encoding = match file.encoding.as_deref() {
            None | Some("") => None,
            Some("base64") => Some(Encoding::Base64),
            Some("gzip+base64") => Some(Encoding::GzipBase64),
            Some(_) => return Err("needs the encoding `base64` or `gzip+base64`, or none".into()),
        };
        let pending = encoding
            .filter(|_| variables::find(&file.content).iter().any(|it| it.is_placeholder()));
        let content = match encoding {
            None => file.content.clone().into_bytes(),
            Some(_) if pending.is_some() => file.content.trim().into(),
            Some(encoding) => decode(&file.content, encoding)?,
        };
        let owner =
            file.owner.clone().filter(|owner| !matches!(&owner[..], "" | "root" | "root:root"));
        let (path, append, is_opaque) = (file.path.clone(), file.append, encoding.is_some());
        Ok(Self { path, content, mode, owner, append, is_opaque, pending, ..Self::default() })
    }

    /// The content, if it may have tags and placeholders.
    pub(super) fn text(&self) -> Option<&str> {
        str::from_utf8(&self.content).ok().filter(|_| !self.is_opaque)
    }

    pub(super) fn name(&self) -> String {
        name(&self.path)
    }

    /// Whether the mode has the setuid, setgid or sticky bit.
    pub(super) fn has_special_mode(&self) -> bool {
        self.mode > 0o777
    }
}

pub(super) fn is_plain_path(path: &str) -> bool {
    let is_plain =
        |part: &str| !matches!(part, "" | "." | "..") && !part.contains(char::is_control);
    path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_plain))
}

/// Decodes the files that a user gives. Only one that appends may repeat a path.
pub(super) fn read(given: &[(ExtraFile, Option<Position>)], report: &mut Report) -> Vec<NodeFile> {
    let (mut files, mut latest) = (Vec::<NodeFile>::new(), BTreeMap::new());
    for (extra, position) in given {
        let mut refuse = |problem: &str, help: &str| {
            let problem = Diagnostic::new(format!("{} {problem}", name(&extra.path)));
            report.refuse(Diagnostic { position: position.clone(), ..problem.with_help(help) });
        };
        let mut file = match NodeFile::extra(extra) {
            Ok(file) => NodeFile { position: position.clone(), ..file },
            Err(problem) if problem.contains("that its `encoding` says") => {
                refuse(&problem, "encode its `content`, or remove `encoding`");
                continue;
            }
            Err(problem) => {
                refuse(&problem, "correct its entry in `files`");
                continue;
            }
        };
        match latest.insert(&extra.path, files.len()).map(|at| &files[at]) {
            Some(_) if !file.append => {
                refuse("is written twice", "keep one entry, or give the later one `append: true`");
            }
            // The default mode must not expose what an earlier entry wrote.
            Some(earlier) => {
                if extra.permissions.as_ref().is_none_or(String::is_empty) {
                    file.mode = earlier.mode;
                }
                file.owner = file.owner.or_else(|| earlier.owner.clone());
            }
            None => {}
        }
        files.push(file);
    }
    files
}

/// What messages call the file at `path`.
pub(super) fn name(path: &str) -> String {
    format!("the file {}", report::quote(path, "with a long name"))
}

fn decode(text: &str, encoding: Encoding) -> Result<Vec<u8>, String> {
    let text: String = text.split_ascii_whitespace().collect();
    let bytes =
        BASE64_STANDARD.decode(text).map_err(|_| "is not the base64 that its `encoding` says")?;
    if encoding == Encoding::Base64 {
        return Ok(bytes);
    }
    let mut content = Vec::new();
    let mut reader = flate2::read::MultiGzDecoder::new(&bytes[..]).take(MAX_UNPACKED + 1);
    reader.read_to_end(&mut content).map_err(|_| "is not the gzip that its `encoding` says")?;
    if content.len() as u64 > MAX_UNPACKED {
        return Err(format!("unpacks to more than {} MiB", MAX_UNPACKED >> 20));
    }
    Ok(content)
}
