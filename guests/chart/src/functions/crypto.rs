//! Sprig's functions for passwords, keys and certificates.

use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit, block_padding::Pkcs7};
use bstr::ByteSlice;
use data_encoding::BASE64;
use plimsoll_gotemplate::{
    Args, Caller,
    Param::{self, Int, Items, Text, Unsigned},
    Type, Value,
};

use super::{Function, Result, contextual, encoding::decode, pure};
use crate::{
    context::Context,
    crypto::{
        certificate::{self, Subject},
        key::PrivateKey,
        password,
    },
};

static CERTIFICATE: Type = Type::new("sprig.certificate", "struct");
const ISSUER: Param = Param::Struct(&CERTIFICATE);

pub(super) static ALL: &[Function] = &[
    contextual("genPrivateKey", &[Text], |args, context, caller| {
        let mut draw = context.draw(caller, "genPrivateKey", &args)?;
        match args.text(0) {
            b"" | b"rsa" => draw.value(false, |draw| {
                draw.rsa_key(4096)?.map_or(Ok(String::new()), |it| it.to_pem())
            }),
            b"ecdsa" => draw.value(false, |draw| PrivateKey::ecdsa(|| draw.array()).to_pem()),
            b"ed25519" => draw.value(false, |draw| PrivateKey::ed25519(draw.array()).to_pem()),
            b"dsa" => Err("DSA keys are not supported; use `ecdsa`, `ed25519` or `rsa`".into()),
            other => Ok([b"Unknown type ", other].concat().into()),
        }
    }),
    contextual("genCA", &[Text, Int], issue),
    contextual("genCAWithKey", &[Text, Int, Text], issue),
    contextual("genSelfSignedCert", &[Text, Items, Items, Int], issue),
    contextual("genSelfSignedCertWithKey", &[Text, Items, Items, Int, Text], issue),
    contextual("genSignedCert", &[Text, Items, Items, Int, ISSUER], issue),
    contextual("genSignedCertWithKey", &[Text, Items, Items, Int, ISSUER, Text], issue),
    pure("buildCustomCert", &[Text, Text], |args| {
        let certificate = decode(args.text(0), 64).map_err(|_| "the certificate is not Base64")?;
        let key = decode(args.text(1), 64).map_err(|_| "the key is not Base64")?;
        certificate::read(&certificate)?;
        PrivateKey::from_pem(&key)?;
        Ok(pair(certificate.into(), key.into()))
    }),
    contextual("bcrypt", &[Text], |args, context, caller| bcrypt(&args, context, caller)),
    contextual("htpasswd", &[Text, Text], |args, context, caller| {
        match args.text(0).contains(&b':') {
            true => Ok([b"invalid username: ", args.text(0)].concat().into()),
            false => Ok([args.text(0), b":", bcrypt(args.from(1), context, caller)?.text()]
                .concat()
                .into()),
        }
    }),
    pure("derivePassword", &[Unsigned, Text, Text, Text, Text], |args| {
        let [kind, secret, user, site] = [1, 2, 3, 4].map(|index| args.text(index));
        Ok(password::derive(args.int(0) as u32, &kind.to_str_lossy(), secret, user, site)?.into())
    }),
    contextual("encryptAES", &[Text, Text], |args, context, caller| {
        if args.text(1).is_empty() {
            return Ok("".into());
        }
        // Two texts must not share a vector, so it depends on the arguments too.
        let mut draw = context.draw(caller, "encryptAES", &args)?.by_arguments();
        draw.value(true, |draw| {
            let vector: [u8; 16] = draw.array();
            let cipher = cbc::Encryptor::<aes::Aes256>::new(&aes_key(args).into(), &vector.into());
            Ok(BASE64
                .encode(&[&vector[..], &cipher.encrypt_padded_vec::<Pkcs7>(args.text(1))].concat()))
        })
    }),
    pure("decryptAES", &[Text, Text], |args| {
        if args.text(1).is_empty() {
            return Ok("".into());
        }
        let bytes = decode(args.text(1), 64)?;
        let (vector, data) = bytes.split_first_chunk::<16>().ok_or("the text is too short")?;
        let cipher = cbc::Decryptor::<aes::Aes256>::new(&aes_key(args).into(), &(*vector).into());
        Ok(cipher
            .decrypt_padded_vec::<Pkcs7>(data)
            .map_err(|_| "the password does not fit the text")?
            .into())
    }),
];

fn pair(certificate: Value, key: Value) -> Value {
    Value::of_fields(&CERTIFICATE, [("Cert", certificate), ("Key", key)])
}

fn aes_key(args: Args<'_>) -> [u8; 32] {
    std::array::from_fn(|index| args.text(0).get(index).copied().unwrap_or(0))
}

fn bcrypt(password: &[Value], context: &Context<'_>, caller: &Caller<'_>) -> Result {
    if password[0].text().len() > password::BCRYPT_MAX_BYTES {
        return Ok(
            "failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into(),
        );
    }
    context.draw(caller, "bcrypt", password)?.by_arguments().value(true, |draw| {
        match context.facts.has_missed() {
            // The answer will be discarded, and a hash takes as long as a large chart.
            true => Ok(String::new()),
            false => Ok(password::bcrypt(password[0].text(), draw.array())),
        }
    })
}

/// Makes a certificate. The six functions differ in which arguments they have.
fn issue(args: Args<'_>, context: &Context<'_>, caller: &Caller<'_>) -> Result {
    let is_authority = matches!(args[1], Value::Int(..));
    let (names, rest) = args.from(1).split_at(if is_authority { 0 } else { 2 });
    let texts = |index: usize| -> Result<Vec<String>> {
        let items = names.get(index).and_then(Value::items).unwrap_or_default();
        let text = |item: &Value| match item {
            Value::Str(text) => Ok(text.to_str_lossy().into_owned()),
            _ => Err("an address or a name is not a string".to_owned()),
        };
        items.iter().map(text).collect()
    };
    let (start, length) = (context.release.unix_seconds, rest[0].integer().saturating_mul(86_400));
    let (name, end) = (args.text(0).to_str_lossy().into_owned(), start.saturating_add(length));
    let subject =
        Subject { name, addresses: texts(0)?, hosts: texts(1)?, is_authority, start, end };
    context.note_validity(length);
    let issuer =
        rest.iter().find_map(|it| Some((it.field("Cert")?.text(), it.field("Key")?.text())));
    let given_key = rest.iter().find(|it| matches!(it, Value::Str(_)));

    // The issuer is left out of the id, so that a kept certificate stays with its kept issuer.
    let described = &args[..args.len() - rest.len() + 1];
    let mut draw =
        context.draw(caller, if is_authority { "genCA" } else { "genCert" }, described)?;
    let key = draw.part("key").value(true, |draw| match given_key {
        Some(key) => PrivateKey::from_pem(key.text())?.to_pem(),
        None => draw.rsa_key(2048)?.map_or(Ok(String::new()), |key| key.to_pem()),
    })?;
    let certificate = draw.value(true, |draw| {
        // The answer will be discarded, and going on finds the other keys in the same round.
        if context.facts.has_missed() {
            return Ok(String::new());
        }
        // A renewed certificate needs a new serial number.
        let serial = draw.part(&start.to_string()).by_arguments().array();
        certificate::issue(&subject, &PrivateKey::from_pem(key.text())?, issuer, serial)
    })?;
    Ok(pair(certificate, key))
}
