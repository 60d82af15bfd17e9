//! The functions that only Helm has, and the methods of `.Values`, `.Files` and `.Capabilities`.

use bstr::ByteSlice;
use data_encoding::BASE64;
use plimsoll_goregex::Regex;
use plimsoll_gotemplate::{
    Args, Error, Map, Outcome,
    Param::{Any, Text},
    Run, Signature, Str, Value, compile, format, types,
};

use super::{Body, Function, Functions, Result, contextual, pure, strings::base};
use crate::{
    encode::yaml,
    objects::{FILES, VALUES, table},
};

/// The name that errors give to the text of a `tpl`.
const TPL: &str = "";

pub(super) static ALL: &[Function] = &[
    Function {
        signature: Signature { name: "include", params: &[Text, Any], rest: None },
        body: Body::Template(|args, _| {
            Ok(Outcome::Run(Run::Named(args.text(0).into()), args[1].clone()))
        }),
    },
    Function {
        signature: Signature { name: "tpl", params: &[Text, Any], rest: None },
        body: Body::Template(tpl),
    },
    pure("required", &[Text, Any], |args| match &args[1] {
        Value::Nil => Err(args.text(0).to_str_lossy().into()),
        Value::Str(text) if text.is_empty() => Err(args.text(0).to_str_lossy().into()),
        value => Ok(value.clone()),
    }),
    pure("fail", &[Text], |args| Err(args.text(0).to_str_lossy().into())),
    contextual("lookup", &[Text, Text, Text, Text], |args, context, _| {
        context.lookup([0, 1, 2, 3].map(|index| args.text(index).to_str_lossy().into_owned()))
    }),
    // As in Helm without `--enable-dns`.
    pure("getHostByName", &[Text], |_| Ok("".into())),
    pure("common.Values.AsMap", &[], |args| Ok(args.map(0).typed(&types::MAP).into())),
    pure("common.Values.YAML", &[], |args| {
        Ok((yaml::write(&args[0], yaml::Style::Compact)? + "\n").into())
    }),
    pure("common.Values.Table", &[Text], |args| {
        let found = table(&args.map(0), &args.text(1).to_str_lossy());
        Ok(found.ok_or("there is no map at that path")?.typed(&VALUES).into())
    }),
    pure("common.Values.PathValue", &[Text], |args| {
        let found = crate::objects::leaf(&args.map(0), &args.text(1).to_str_lossy());
        Ok(found.ok_or("there is no value at that path")?)
    }),
    pure("common.VersionSet.Has", &[Text], |args| {
        Ok(args[0].items().unwrap_or_default().iter().any(|it| it.text() == args.text(1)).into())
    }),
    pure("common.KubeVersion.GitVersion", &[], |args| {
        Ok(args[0].field("Version").cloned().unwrap_or_default())
    }),
    pure("common.KubeVersion.String", &[], |args| {
        Ok(crate::objects::short_version(&args[0]).into())
    }),
    pure("engine.files.Get", &[Text], |args| {
        Ok(content(&args.map(0).get_or_zero(args.text(1))).into())
    }),
    pure("engine.files.GetBytes", &[Text], |args| Ok(args.map(0).get_or_zero(args.text(1)))),
    pure("engine.files.Lines", &[Text], |args| {
        let lines = match args.map(0).get(args.text(1)).as_ref().map(content) {
            Some(text) if text.is_empty() => return Err("the file is empty".into()),
            Some(text) => {
                text.strip_suffix(b"\n").unwrap_or(&text).split_str("\n").map(Value::from).collect()
            }
            None => Vec::new(),
        };
        Ok(Value::list(&types::STRINGS, lines))
    }),
    pure("engine.files.Glob", &[Text], |args| {
        // Helm takes every file for a pattern that it cannot read.
        let pattern = Regex::cached(&glob_to_regex(&args.text(1).to_str_lossy())).ok();
        let matches =
            |(name, _): &(Str, Value)| pattern.as_ref().is_none_or(|it| it.is_match(name));
        Ok(Map::from_iter(args.map(0).pairs().into_iter().filter(matches)).typed(&FILES).into())
    }),
    pure("engine.files.AsConfig", &[], |args| by_base_name(args, Value::from)),
    pure("engine.files.AsSecrets", &[], |args| {
        by_base_name(args, |bytes| BASE64.encode(&bytes).into())
    }),
];

/// Helm removes what Go prints for nil from each file, and from the result of `tpl`.
pub(crate) fn remove_no_value(text: Vec<u8>) -> Vec<u8> {
    if text.contains_str(format::NO_VALUE) { text.replace(format::NO_VALUE, "") } else { text }
}

fn tpl(args: Args<'_>, functions: &Functions<'_>) -> std::result::Result<Outcome, Error> {
    if !args.text(0).contains_str("{{") {
        return Ok(Outcome::Value(remove_no_value(args.text(0).into()).into()));
    }
    let file = compile(TPL, args.text(0).into(), functions)?;
    Ok(Outcome::Run(Run::File(file.into(), remove_no_value), args[1].clone()))
}

fn content(file: &Value) -> Str {
    if let Value::Bytes(bytes) = file { bytes.clone() } else { Str::default() }
}

fn by_base_name(args: Args<'_>, encode: fn(Str) -> Value) -> Result {
    let entry = |(name, file): (Str, Value)| (base(&name).into(), encode(content(&file)));
    let files = Map::from_iter(args.map(0).pairs().into_iter().map(entry));
    Ok(yaml::write(&files.into(), yaml::Style::Compact).unwrap_or_default().into())
}

/// In a glob only `**` crosses a `/`, and `{a,b}` stands for either.
fn glob_to_regex(glob: &str) -> String {
    let (mut out, mut characters, mut braces) = (String::from("(?s)^"), glob.chars().peekable(), 0);
    let literal = |character: char| format!("\\x{{{:x}}}", u32::from(character));
    while let Some(character) = characters.next() {
        match character {
            '*' if characters.next_if_eq(&'*').is_some() => out += ".*",
            '*' => out += "[^/]*",
            '?' => out += "[^/]",
            '{' => (out, braces) = (out + "(?:", braces + 1),
            ',' if braces > 0 => out += "|",
            '}' if braces > 0 => (out, braces) = (out + ")", braces - 1),
            '[' => {
                out += if characters.next_if_eq(&'!').is_some() { "[^" } else { "[" };
                while let Some(member) = characters.next_if(|it| *it != ']') {
                    out += &if member == '-' { "-".into() } else { literal(member) };
                }
                out.extend(characters.next());
            }
            '\\' => out.extend(characters.next().map(literal)),
            _ => out += &literal(character),
        }
    }
    out + "$"
}
