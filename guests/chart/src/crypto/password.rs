//! Hashing and deriving passwords.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Result;

pub(crate) const BCRYPT_MAX_BYTES: usize = 72;
const BCRYPT_COST: u32 = 10;

const SCOPE: &[u8] = b"com.lyndir.masterpassword";
const LONG: &str = "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv \
    CvccCvcvCvcvno CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc \
    CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc \
    CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno";
const LETTERS: &str = "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz";

/// The crate's own formatting comes only with a feature that needs the system's randomness.
pub(crate) fn bcrypt(password: &[u8], salt: [u8; 16]) -> String {
    let mut alphabet = data_encoding::Specification::new();
    alphabet.symbols = ('.'..='/').chain('A'..='Z').chain('a'..='z').chain('0'..='9').collect();
    let encode = |bytes: &[u8]| alphabet.encoding().map(|it| it.encode(bytes)).unwrap_or_default();
    let key: Vec<_> = password.iter().copied().chain([0]).take(BCRYPT_MAX_BYTES).collect();
    let hash = bcrypt::bcrypt(BCRYPT_COST, salt, &key);
    format!("$2a${BCRYPT_COST}${}{}", encode(&salt), encode(&hash[..23]))
}

/// The Master Password algorithm, version 3.
pub(crate) fn derive(
    counter: u32,
    kind: &str,
    secret: &[u8],
    user: &[u8],
    site: &[u8],
) -> Result<String> {
    let patterns = match kind {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => LONG,
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        _ => return Ok(format!("cannot find password template {kind}")),
    };
    let scoped = |name: &[u8]| [SCOPE, &(name.len() as u32).to_be_bytes(), name].concat();
    let (mut key, cost) = ([0; 64], scrypt::Params::new(15, 8, 2).map_err(|it| it.to_string())?);
    scrypt::scrypt(secret, &scoped(user), &cost, &mut key).map_err(|it| it.to_string())?;
    let mac = Hmac::<Sha256>::new(&key.into())
        .chain_update(scoped(site))
        .chain_update(counter.to_be_bytes());
    let (choices, patterns) = (mac.finalize().into_bytes(), Vec::from_iter(patterns.split(' ')));
    let choose = |(class, choice): (char, &u8)| {
        let all = match class {
            'C' => LETTERS[10..31].into(),
            'v' => LETTERS[5..10].into(),
            'c' => LETTERS[31..].into(),
            'a' => LETTERS.into(),
            'n' => "0123456789".into(),
            'o' => "@&%?,=[]_:-+*$#!'^~;()/.".into(),
            _ => format!("{LETTERS}0123456789!@#$%^&*()"),
        };
        char::from(String::as_bytes(&all)[usize::from(*choice) % all.len()])
    };
    let pattern = patterns[usize::from(choices[0]) % patterns.len()];
    Ok(pattern.chars().zip(&choices[1..]).map(choose).collect())
}
