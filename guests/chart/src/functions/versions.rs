//! Sprig's functions for semantic versions.

use bstr::ByteSlice;
use plimsoll_gotemplate::{
    Args,
    Param::{self, Text},
    Stringer, Type, Value, types,
};
use plimsoll_semver::{Range, Version};

use super::{Function, Result, pure};

const METHODS: &[&str] = &[
    "Major",
    "Minor",
    "Patch",
    "Prerelease",
    "Metadata",
    "Original",
    "String",
    "IncMajor",
    "IncMinor",
    "IncPatch",
    "Compare",
    "LessThan",
    "LessThanEqual",
    "GreaterThan",
    "GreaterThanEqual",
    "Equal",
];
static VERSION: Type = Type::new("*semver.Version", "ptr")
    .with(METHODS, Stringer::Value(|value| read(value).to_string()));
const OTHER: &[Param] = &[Param::Struct(&VERSION)];

pub(super) static ALL: &[Function] = &[
    pure("semver", &[Text], |args| parse(args.text(0)).map(|_| version(args[0].clone()))),
    pure("semverCompare", &[Text, Text], |args| {
        let range = Range::parse(&args.text(0).to_str_lossy()).ok_or("the range is invalid")?;
        Ok(range.contains(&parse(args.text(1))?).into())
    }),
    pure("*semver.Version.Major", &[], |args| number(args, 0)),
    pure("*semver.Version.Minor", &[], |args| number(args, 1)),
    pure("*semver.Version.Patch", &[], |args| number(args, 2)),
    pure("*semver.Version.Prerelease", &[], |args| Ok(read(&args[0]).prerelease.into())),
    pure("*semver.Version.Metadata", &[], |args| Ok(read(&args[0]).metadata.into())),
    pure("*semver.Version.Original", &[], |args| Ok(original(&args[0]).into())),
    pure("*semver.Version.String", &[], |args| Ok(read(&args[0]).to_string().into())),
    pure("*semver.Version.IncMajor", &[], |args| increase(args, 0)),
    pure("*semver.Version.IncMinor", &[], |args| increase(args, 1)),
    pure("*semver.Version.IncPatch", &[], |args| increase(args, 2)),
    pure("*semver.Version.Compare", OTHER, |args| Ok(Value::int(order(args) as i64))),
    pure("*semver.Version.LessThan", OTHER, |args| Ok(order(args).is_lt().into())),
    pure("*semver.Version.LessThanEqual", OTHER, |args| Ok(order(args).is_le().into())),
    pure("*semver.Version.GreaterThan", OTHER, |args| Ok(order(args).is_gt().into())),
    pure("*semver.Version.GreaterThanEqual", OTHER, |args| Ok(order(args).is_ge().into())),
    pure("*semver.Version.Equal", OTHER, |args| Ok(order(args).is_eq().into())),
];

fn parse(text: &[u8]) -> Result<Version> {
    Ok(Version::parse(&text.to_str_lossy()).ok_or("the text is not a semantic version")?)
}

fn version(original: Value) -> Value {
    Value::of_fields(&VERSION, [("original", original)])
}

fn original(value: &Value) -> &[u8] {
    value.field("original").map(Value::text).unwrap_or_default()
}

fn read(value: &Value) -> Version {
    parse(original(value)).unwrap_or_default()
}

fn order(args: Args<'_>) -> std::cmp::Ordering {
    read(&args[0]).compare(&read(&args[1]))
}

fn number(args: Args<'_>, index: usize) -> Result {
    Ok(Value::Int(read(&args[0]).numbers[index] as i64, &types::UINT64))
}

fn increase(args: Args<'_>, index: usize) -> Result {
    let Version { mut numbers, prerelease, .. } = read(&args[0]);
    // The patch release after a prerelease is the release that it leads to.
    numbers[index] = numbers[index].saturating_add(u64::from(index < 2 || prerelease.is_empty()));
    numbers[index + 1..].fill(0);
    let prefix = if original(&args[0]).starts_with(b"v") { "v" } else { "" };
    Ok(version(format!("{prefix}{}", Version { numbers, ..Version::default() }).into()))
}
