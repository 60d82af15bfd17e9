//! Finds the parts of MIME multipart user data.
//!
//! The data has two readers. cloud-init forgives much, so the parts are found as it finds them.
//! nodeadm uses Go's stricter library, and the first thing at which that stops is noted as a flaw.
//! Mail libraries report neither such flaws nor where in the data a part is.

use std::ops::Range;

use super::coding::Coded;
use crate::input::MAX_BYTES;

/// The most parts in one user data. No more than a few dozen fit into EC2's limit.
const MAX_PARTS: usize = 256;

pub(crate) struct Multipart {
    pub(crate) boundary: String,
    pub(crate) newline: &'static str,
    pub(crate) parts: Vec<Part>,
    /// Where the closing boundary starts, or the end of data that has none.
    pub(crate) end: usize,
    /// What stops nodeadm.
    pub(super) flaw: Option<Flaw>,
    /// What hides the parts from cloud-init.
    pub(super) hidden: Option<Flaw>,
}

pub(crate) struct Part {
    /// Where its headers start.
    pub(crate) start: usize,
    pub(crate) body: Range<usize>,
    /// In lower case, without parameters.
    pub(crate) media_type: String,
    /// Its `Content-Transfer-Encoding`, in lower case.
    encoding: String,
    /// The rest of its headers, each as a line.
    pub(crate) other_headers: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Flaw {
    pub(super) at: usize,
    pub(super) message: String,
    pub(super) help: &'static str,
}

impl Flaw {
    fn new(at: usize, message: impl Into<String>, help: &'static str) -> Self {
        Self { at, message: message.into(), help }
    }
}

/// The lines of `data[span]` with their line ends, each with its offset.
fn lines(data: &[u8], span: Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
    let start = span.start;
    data[span].split_inclusive(|byte| *byte == b'\n').scan(start, |at, line| {
        *at += line.len();
        Some((*at - line.len(), line))
    })
}

pub(crate) fn without_mark(data: &[u8]) -> &[u8] {
    data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data)
}

/// Whether `data` is meant as multipart, though it may be malformed.
pub(crate) fn is_meant(data: &[u8]) -> bool {
    let data = without_mark(data);
    let is_comment = |line: &[u8]| line.starts_with(b"#") && !line.starts_with(b"#!");
    let all = || lines(data, 0..data.len()).map(|(_, line)| line);
    let head: Vec<_> = all()
        .skip_while(|line| line.trim_ascii().is_empty() || is_comment(line))
        .take_while(|line| !line.trim_ascii().is_empty() && !line.starts_with(b"#!"))
        .map(<[u8]>::to_ascii_lowercase)
        .collect();
    let is_mime =
        |line: &[u8]| line.starts_with(b"mime-version:") || line.starts_with(b"content-type:");
    // An indented header counts only in the first line: further down it is text in a YAML file.
    (head.first().is_some_and(|line| is_mime(line.trim_ascii()))
        || head.iter().any(|it| is_mime(it)))
        && all().any(|line| line.trim_ascii_start().starts_with(b"--"))
}

/// An error is what leaves both readers without parts.
pub(crate) fn read(data: &[u8]) -> Result<Multipart, Flaw> {
    let (mut flaws, start) = (Vec::new(), data.len() - without_mark(data).len());
    let head = Headers::read(data, start..data.len(), &mut flaws);
    let help = "save it as UTF-8 without one";
    if start > 0 && head.get("content-type").is_some_and(|(at, _)| at == start) {
        return Err(Flaw::new(0, "a byte order mark hides the user data's `Content-Type`", help));
    }
    let start_in_lower_case = data[..data.len().min(4096)].to_ascii_lowercase();
    let hidden = if start > 0 {
        Some(Flaw::new(0, "cloud-init runs no part of data with a byte order mark", help))
    } else if !String::from_utf8_lossy(&start_in_lower_case).contains("mime-version:") {
        let help = "make `MIME-Version: 1.0` its first line";
        Some(Flaw::new(0, "cloud-init runs no part of data that has no `MIME-Version`", help))
    } else {
        None
    };
    if head.all.is_empty() {
        let message = "MIME user data must have a header at the very start of its first line";
        return Err(Flaw::new(0, message, "remove the blank lines, comments or indentation"));
    }
    let (media_type, boundary) = head.content_type(&mut flaws);
    let Some(boundary) =
        boundary.filter(|it| media_type.starts_with("multipart/") && !it.is_empty())
    else {
        let help = "start it with `Content-Type: multipart/mixed; boundary=\"BOUNDARY\"`";
        return Err(Flaw::new(0, "the user data's headers name no multipart boundary", help));
    };

    let dashed = format!("--{boundary}");
    let (mut spans, mut open, mut newline, mut end) = (Vec::new(), None, None, None);
    for (at, line) in lines(data, head.end..data.len()) {
        let rest = line.trim_ascii_end().strip_prefix(dashed.as_bytes());
        let Some(rest) = rest.filter(|rest| matches!(*rest, b"" | b"--")) else { continue };
        let ending = if line.ends_with(b"\r\n") { "\r\n" } else { "\n" };
        let first = *newline.get_or_insert(ending);
        let follows_part = open.is_some_and(|start| start < at);
        if (line.ends_with(b"\n") && ending != first)
            || (follows_part && !data[..at].ends_with(first.as_bytes()))
        {
            let message = "the lines around this boundary end differently from the first boundary";
            flaws.push(Flaw::new(at, message, "end all lines with LF, or all with CRLF"));
        }
        spans.extend(open.take().map(|start| start..at));
        // Go also takes an opening boundary for the end, if nothing follows it.
        if rest == b"--" || (at + line.len() == data.len() && line.ends_with(b"\n")) {
            end = Some(at);
            break;
        }
        if spans.len() == MAX_PARTS {
            let message = format!("the user data has more than {MAX_PARTS} parts");
            return Err(Flaw::new(at, message, "join some of them"));
        }
        open = Some(at + line.len());
    }
    let Some(newline) = newline else {
        let help = "start each part with a line of `--` and the boundary";
        return Err(Flaw::new(0, "no line of the user data is the boundary of its header", help));
    };
    spans.extend(open.map(|start| start..data.len()));
    let parts = spans.into_iter().map(|span| Part::read(data, span, newline, &mut flaws)).collect();
    if end.is_none() {
        let help = "end it with a line of `--`, the boundary and `--`";
        flaws.push(Flaw::new(data.len() - 1, "the user data has no closing boundary", help));
    }
    let flaw = flaws.into_iter().min_by_key(|flaw| flaw.at);
    Ok(Multipart { boundary, newline, parts, end: end.unwrap_or(data.len()), flaw, hidden })
}

impl Part {
    /// The body without its encodings, if it has no more than the largest input.
    pub(crate) fn decode(&self, data: &[u8]) -> Option<Vec<u8>> {
        Some(self.coded(data, &mut { MAX_BYTES }).ok()?.plain)
    }

    pub(super) fn coded(&self, data: &[u8], room: &mut usize) -> Result<Coded, String> {
        Coded::read(&data[self.body.clone()], self.encoding == "quoted-printable", room)
    }

    fn read(data: &[u8], span: Range<usize>, newline: &str, flaws: &mut Vec<Flaw>) -> Self {
        let head = Headers::read(data, span.clone(), flaws);
        // The line end in front of a boundary belongs to the boundary.
        let body = &data[head.end..span.end];
        let length = body.strip_suffix(newline.as_bytes()).unwrap_or(body).len();
        let encoding = head.get("content-transfer-encoding").map(|(_, it)| it.to_ascii_lowercase());
        Self {
            start: span.start,
            body: head.end..head.end + length,
            media_type: head.content_type(flaws).0,
            encoding: encoding.unwrap_or_default(),
            other_headers: (head.all.iter())
                .filter(|(_, name, _)| {
                    name != "content-type" && name != "content-transfer-encoding"
                })
                .map(|(_, name, value)| format!("{name}: {value}"))
                .collect(),
        }
    }
}

struct Headers {
    /// The offset, name and value of each.
    all: Vec<(usize, String, String)>,
    /// Where the body starts.
    end: usize,
}

impl Headers {
    fn read(data: &[u8], span: Range<usize>, flaws: &mut Vec<Flaw>) -> Self {
        let mut all = Vec::<(usize, String, String)>::new();
        for (at, line) in lines(data, span.clone()) {
            let text = String::from_utf8_lossy(line);
            if matches!(line, b"\n" | b"\r\n") {
                return Self { all, end: at + line.len() };
            }
            if line.ends_with(b"\r\r\n") {
                let message = "this header ends with two carriage returns";
                flaws.push(Flaw::new(at, message, "end all lines with LF, or all with CRLF"));
            }
            match (all.last_mut(), text.split_once(':')) {
                (Some((.., value)), _) if text.starts_with([' ', '\t']) => {
                    value.extend([" ", text.trim()]);
                }
                (_, Some((name, value))) if name.split(' ').all(is_token) => {
                    all.push((at, name.to_ascii_lowercase(), value.trim().into()));
                }
                _ => {
                    let message = "this line stands among MIME headers, but is none";
                    flaws.push(Flaw::new(at, message, "put an empty line after the headers"));
                    return Self { all, end: at };
                }
            }
        }
        Self { all, end: span.end }
    }

    fn get(&self, wanted: &str) -> Option<(usize, &str)> {
        let (at, _, value) = self.all.iter().find(|(_, name, _)| name == wanted)?;
        Some((*at, value.trim())).filter(|(_, value)| !value.is_empty())
    }

    /// The media type, and the parameter `boundary`.
    fn content_type(&self, flaws: &mut Vec<Flaw>) -> (String, Option<String>) {
        let Some((at, value)) = self.get("content-type") else { return (String::new(), None) };
        let mut is_quoted = false;
        let mut fields = value.split(|letter| {
            is_quoted ^= letter == '"';
            letter == ';' && !is_quoted
        });
        let media_type = fields.next().unwrap_or_default().trim().to_ascii_lowercase();
        let (mut is_sound, mut boundary) = (media_type.splitn(2, '/').all(is_token), None);
        for field in fields.map(str::trim).filter(|field| !field.is_empty()) {
            let (name, value) = field.split_once('=').unwrap_or((field, ""));
            let (name, value) = (name.trim(), value.trim());
            let quoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            is_sound &= is_token(name) && (quoted.is_some() || is_token(value));
            if name.eq_ignore_ascii_case("boundary") {
                boundary = Some(quoted.unwrap_or(value).to_owned());
            }
        }
        if !is_sound {
            let help = "write `TYPE/SUBTYPE; NAME=\"VALUE\"`, with the value in double quotes";
            flaws.push(Flaw::new(at, "this `Content-Type` is malformed", help));
        }
        (media_type, boundary)
    }
}

fn is_token(text: &str) -> bool {
    let is_plain =
        |letter: char| letter.is_ascii_graphic() && !r#"()<>@,;:\"/[]?="#.contains(letter);
    !text.is_empty() && text.chars().all(is_plain)
}
