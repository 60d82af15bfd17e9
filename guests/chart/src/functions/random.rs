//! Sprig's random values, derived from the release's seed.

use bstr::ByteSlice;
use data_encoding::{BASE64, HEXLOWER};
use plimsoll_gotemplate::{
    Args, Caller,
    Param::{Int, Text},
    Value,
};

use super::{Function, Result, contextual};
use crate::context::Context;

/// Far more than any password or key has.
const MAX_LENGTH: i64 = 1 << 20;

pub(super) static ALL: &[Function] = &[
    contextual("randAlphaNum", &[Int], |args, context, caller| {
        text(args, context, caller, "randAlphaNum", u8::is_ascii_alphanumeric)
    }),
    contextual("randAlpha", &[Int], |args, context, caller| {
        text(args, context, caller, "randAlpha", u8::is_ascii_alphabetic)
    }),
    contextual("randNumeric", &[Int], |args, context, caller| {
        text(args, context, caller, "randNumeric", u8::is_ascii_digit)
    }),
    contextual("randAscii", &[Int], |args, context, caller| {
        text(args, context, caller, "randAscii", |byte| matches!(byte, b' '..=b'~'))
    }),
    contextual("randBytes", &[Int], |args, context, caller| {
        let length =
            length(Some(args.int(0)).filter(|it| *it >= 0).ok_or("the count is negative")?)?;
        let mut draw = context.draw(caller, "randBytes", &args)?;
        draw.value(false, |draw| Ok(BASE64.encode(&draw.bytes(length))))
    }),
    contextual("uuidv4", &[], |args, context, caller| {
        context.draw(caller, "uuidv4", &args)?.value(false, |draw| {
            let mut bytes = draw.bytes(16);
            (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
            Ok([0..4, 4..6, 6..8, 8..10, 10..16]
                .map(|part| HEXLOWER.encode(&bytes[part]))
                .join("-"))
        })
    }),
    contextual("randInt", &[Int, Int], |args, context, caller| {
        let (least, end) = (args.int(0), args.int(1));
        if end <= least {
            return Err("the second number must be the larger".into());
        }
        let offset = context.draw(caller, "randInt", &args)?.below(end.abs_diff(least));
        Ok(Value::int(least.wrapping_add_unsigned(offset)))
    }),
    contextual("shuffle", &[Text], |args, context, caller| {
        context.draw(caller, "shuffle", &args)?.value(true, |draw| {
            let mut characters: Vec<_> = args.text(0).chars().collect();
            for last in (1..characters.len()).rev() {
                characters.swap(last, draw.below(last as u64 + 1) as usize);
            }
            Ok(characters.into_iter().collect())
        })
    }),
];

fn length(count: i64) -> Result<usize> {
    match count > MAX_LENGTH {
        true => Err(format!("the count is more than {MAX_LENGTH}")),
        false => Ok(count.max(0) as usize),
    }
}

fn text(
    args: Args<'_>,
    context: &Context<'_>,
    caller: &Caller<'_>,
    name: &str,
    is_allowed: fn(&u8) -> bool,
) -> Result {
    let length = length(args.int(0))?;
    context.draw(caller, name, &args)?.value(false, |draw| {
        let bytes = std::iter::repeat_with(|| draw.byte() & 0x7f);
        Ok(bytes.filter(is_allowed).take(length).map(char::from).collect())
    })
}
