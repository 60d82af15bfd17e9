//! PKCS#10, read as Go's `crypto/x509` reads it, since the signer uses that.
//!
//! Where the two would differ on malformed input, this parser refuses it, so rules never see less
//! than the signer would put in the certificate.

mod asn1;
mod key;
pub(crate) mod pem;

use std::{collections::BTreeSet, net::IpAddr};

use plimsoll_cel::Arena;

use self::{
    asn1::{BOOLEAN, CONTEXT, Elements, OCTET_STRING, SEQUENCE, SET},
    key::{Key, Scheme},
};

/// The size limit. A request for a thousand long names takes a quarter of it.
const MAX_PEM_BYTES: usize = 1 << 20;
const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";
const SUBJECT_ALT_NAME: &str = "2.5.29.17";

#[derive(Default)]
pub(crate) struct Pkcs10<'a> {
    /// Each attribute's identifier, and its value if that is a string.
    pub(crate) subject: Vec<(String, Option<String>)>,
    pub(crate) extensions: Vec<Extension<'a>>,
    pub(crate) dns_names: Vec<String>,
    pub(crate) ip_addresses: Vec<String>,
    pub(crate) email_addresses: Vec<String>,
    pub(crate) uris: Vec<String>,
    /// Alternative names of the kinds that Go skips.
    pub(crate) other_names: usize,
    pub(crate) key_algorithm: &'static str,
    pub(crate) key_bits: usize,
    pub(crate) signature_algorithm: String,
    /// `None` for an unknown scheme.
    signed_data: Option<SignedData<'a>>,
}

struct SignedData<'a> {
    key: Key<'a>,
    scheme: Scheme,
    message: &'a [u8],
    signature: &'a [u8],
}

pub(crate) struct Extension<'a> {
    pub(crate) oid: String,
    pub(crate) critical: bool,
    pub(crate) value: &'a [u8],
}

impl<'a> Pkcs10<'a> {
    /// Reads `spec.request`. The error says what is wrong.
    pub(crate) fn read(arena: &'a Arena, request: &str) -> Result<Self, &'static str> {
        let pem = pem::base64(request).ok_or("`spec.request` is not base64")?;
        if pem.len() > MAX_PEM_BYTES {
            return Err("the request is larger than 1 MiB");
        }
        let der = arena.alloc_slice_copy(&pem::decode(&pem)?);
        let mut request = Self::default();
        const MALFORMED: &str = "the PEM block is not PKCS#10";

        let mut all = Elements(der);
        let mut outer = all.enter(SEQUENCE).filter(|_| all.is_empty()).ok_or(MALFORMED)?;
        let signed = outer.any().filter(|signed| signed.tag == SEQUENCE).ok_or(MALFORMED)?;
        let (algorithm, signature) = outer.algorithm().zip(outer.bits()).ok_or(MALFORMED)?;
        let mut info = Elements(signed.content);
        let _version = info.unsigned().ok_or(MALFORMED)?;
        (info.enter(SEQUENCE).and_then(|subject| request.read_subject(subject)))
            .ok_or("the subject is malformed")?;
        let key = (info.enter(SEQUENCE).and_then(Key::read))
            .ok_or("the public key is malformed, or on an unsupported curve")?;
        (info.enter(CONTEXT).and_then(|attributes| request.read_attributes(attributes)))
            .ok_or("the requested extensions are malformed or repeated")?;

        (request.key_algorithm, request.key_bits) = key.describe();
        if let Some(scheme) = Scheme::of(&algorithm) {
            request.signature_algorithm = scheme.name();
            request.signed_data =
                Some(SignedData { key, scheme, message: signed.whole, signature });
        }
        Ok(request)
    }

    /// Whether the request is signed by its own key.
    pub(crate) fn verify(&self) -> bool {
        self.signed_data.as_ref().is_some_and(|SignedData { key, scheme, message, signature }| {
            key.verify(*scheme, message, signature).is_some()
        })
    }

    fn read_subject(&mut self, mut names: Elements<'_>) -> Option<()> {
        while !names.is_empty() {
            let mut attributes = names.enter(SET)?;
            while !attributes.is_empty() {
                let mut attribute = attributes.enter(SEQUENCE)?;
                self.subject.push((attribute.oid()?, attribute.any()?.text()?));
            }
        }
        Some(())
    }

    fn read_attributes(&mut self, mut attributes: Elements<'a>) -> Option<()> {
        let mut seen = BTreeSet::new();
        while !attributes.is_empty() {
            let mut attribute = attributes.enter(SEQUENCE)?;
            let (oid, mut values) = (attribute.oid()?, attribute.enter(SET)?);
            if oid != EXTENSION_REQUEST || values.is_empty() {
                continue;
            }
            let mut extensions = values.enter(SEQUENCE)?;
            while !extensions.is_empty() {
                let mut fields = extensions.enter(SEQUENCE)?;
                let oid = fields.oid().filter(|oid| seen.insert(oid.clone()))?;
                let critical = match fields.take(BOOLEAN) {
                    None | Some([0]) => false,
                    Some([0xff]) => true,
                    Some(_) => return None,
                };
                let value = fields.take(OCTET_STRING)?;
                if oid == SUBJECT_ALT_NAME {
                    self.read_alternative_names(Elements(value).enter(SEQUENCE)?)?;
                }
                self.extensions.push(Extension { oid, critical, value });
            }
        }
        Some(())
    }

    fn read_alternative_names(&mut self, mut names: Elements<'_>) -> Option<()> {
        while !names.is_empty() {
            let name = names.any()?;
            let ascii = || str::from_utf8(name.content).ok().filter(|text| text.is_ascii());
            match name.tag {
                0x81 => self.email_addresses.push(ascii()?.into()),
                0x82 => self.dns_names.push(ascii()?.into()),
                0x86 => self.uris.push(ascii()?.into()),
                0x87 => {
                    let v4 = <[u8; 4]>::try_from(name.content).map(IpAddr::from);
                    let ip = v4.or_else(|_| <[u8; 16]>::try_from(name.content).map(IpAddr::from));
                    // The signer writes an IPv4-mapped address as IPv4.
                    self.ip_addresses.push(ip.ok()?.to_canonical().to_string());
                }
                _ => self.other_names += 1,
            }
        }
        Some(())
    }
}
