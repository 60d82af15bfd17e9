//! Certificates with the fields that Sprig gives them.

use std::{error::Error, net::IpAddr, time::Duration};

use p256::ecdsa::signature::Keypair;
use x509_cert::{
    Certificate, TbsCertificate,
    builder::{self, Builder, CertificateBuilder, profile::BuilderProfile},
    der::{
        DateTime, Decode, Encode,
        asn1::{BitString, Ia5String},
        oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH},
    },
    ext::{
        Extension,
        pkix::{
            AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages,
            SubjectAltName, SubjectKeyIdentifier, name::GeneralName,
        },
    },
    name::Name,
    serial_number::SerialNumber,
    spki::{SubjectPublicKeyInfoOwned, SubjectPublicKeyInfoRef},
    time::Validity,
};

use super::{Result, key::PrivateKey, to_pem};

/// Whom a certificate is for, and when.
pub(crate) struct Subject {
    pub(crate) name: String,
    pub(crate) addresses: Vec<String>,
    pub(crate) hosts: Vec<String>,
    pub(crate) is_authority: bool,
    /// In seconds since 1970.
    pub(crate) start: i64,
    pub(crate) end: i64,
}

/// The builder's view of a certificate's two names. Every extension is added by hand.
struct Names {
    subject: Name,
    issuer: Name,
}

impl BuilderProfile for Names {
    fn get_issuer(&self, _: &Name) -> Name {
        self.issuer.clone()
    }

    fn get_subject(&self) -> Name {
        self.subject.clone()
    }

    fn build_extensions(
        &self,
        _: SubjectPublicKeyInfoRef<'_>,
        _: SubjectPublicKeyInfoRef<'_>,
        _: &TbsCertificate,
    ) -> builder::Result<Vec<Extension>> {
        Ok(Vec::new())
    }
}

pub(crate) fn read(text: &[u8]) -> Result<Certificate> {
    let block = pem::parse(text).map_err(|_| "the certificate is not PEM")?;
    Ok(Certificate::from_der(block.contents()).map_err(|_| "the certificate is damaged")?)
}

/// `issuer` is a certificate and its key, in PEM. Without one the certificate signs itself.
pub(crate) fn issue(
    subject: &Subject,
    key: &PrivateKey,
    issuer: Option<(&[u8], &[u8])>,
    serial: [u8; 16],
) -> Result<String> {
    let issuer = match issuer {
        Some((certificate, key)) => Some((read(certificate)?, PrivateKey::from_pem(key)?)),
        None => None,
    };
    let der = build(subject, key, issuer.as_ref(), serial).map_err(|error| error.to_string())?;
    Ok(to_pem("CERTIFICATE", &der))
}

fn build(
    subject: &Subject,
    key: &PrivateKey,
    issuer: Option<&(Certificate, PrivateKey)>,
    serial: [u8; 16],
) -> std::result::Result<Vec<u8>, Box<dyn Error>> {
    let (parent, signer) =
        issuer.map_or((None, key), |(it, key)| (Some(it.tbs_certificate()), key));
    let public = |key: &PrivateKey| SubjectPublicKeyInfoOwned::from_key(&key.verifying_key());
    if parent.is_some_and(|it| public(signer).as_ref() != Ok(it.subject_public_key_info())) {
        return Err("the issuer's key does not belong to its certificate".into());
    }
    // Escaping each byte keeps a `,` or a `+` in the name from starting another attribute.
    let escaped: String = subject.name.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    let name: Name =
        if escaped.is_empty() { Name::default() } else { format!("CN={escaped}").parse()? };
    let names = Names { issuer: parent.map_or(&name, |it| it.subject()).clone(), subject: name };
    let time =
        |seconds: i64| DateTime::from_unix_duration(Duration::from_secs(seconds.max(0) as u64));
    let validity = Validity::new(time(subject.start)?.into(), time(subject.end)?.into());
    let public = public(key)?;
    let identifier =
        SubjectKeyIdentifier::try_from(SubjectPublicKeyInfoRef::from_der(&public.to_der()?)?)?;
    let mut builder =
        CertificateBuilder::new(names, SerialNumber::new(&serial)?, validity, public)?;

    let mut usages = KeyUsages::DigitalSignature | KeyUsages::KeyEncipherment;
    if subject.is_authority {
        usages |= KeyUsages::KeyCertSign;
        builder.add_extension(&identifier)?;
    }
    builder.add_extension(&KeyUsage(usages))?;
    builder
        .add_extension((false, &ExtendedKeyUsage(vec![ID_KP_SERVER_AUTH, ID_KP_CLIENT_AUTH])))?;
    builder
        .add_extension(&BasicConstraints { ca: subject.is_authority, path_len_constraint: None })?;
    if let Some((_, SubjectKeyIdentifier(id))) = parent.and_then(|it| it.get_extension().ok()?) {
        builder.add_extension(&AuthorityKeyIdentifier {
            key_identifier: Some(id),
            ..Default::default()
        })?;
    }
    let mut others = Vec::new();
    for host in &subject.hosts {
        others.push(GeneralName::DnsName(Ia5String::new(host).map_err(|_| "a name is not ASCII")?));
    }
    for address in &subject.addresses {
        others.push(address.parse::<IpAddr>().map_err(|_| "an address is invalid")?.into());
    }
    if !others.is_empty() {
        builder.add_extension(&SubjectAltName(others))?;
    }
    let signature = signer.sign(&builder.finalize(signer)?).ok_or("the key cannot sign")?;
    Ok(builder.assemble(BitString::from_bytes(&signature)?, signer)?.to_der()?)
}
