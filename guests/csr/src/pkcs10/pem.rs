//! The first PEM block.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};

const GO_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// Decodes as Go does, which skips line breaks.
pub(crate) fn base64(text: &str) -> Option<Vec<u8>> {
    GO_BASE64.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Go skips a damaged block and takes a later one, by rules that change between its
/// releases. Refusing damage means that the rules always see the block that is signed.
pub(super) fn decode(pem: &[u8]) -> Result<Vec<u8>, &'static str> {
    let pem = String::from_utf8_lossy(pem);
    let mut lines = (pem.lines().map(|line| line.trim_end_matches([' ', '\t'])))
        .skip_while(|line| !line.contains("-----BEGIN ") && !line.contains("-----END "));
    match lines.next() {
        Some("-----BEGIN CERTIFICATE REQUEST-----") => {}
        Some(_) => return Err("the first PEM block is not a `CERTIFICATE REQUEST`"),
        None => return Err("there is no PEM block"),
    }
    let mut body = String::new();
    for line in lines.skip_while(|header| header.contains(':') && !header.contains("-----")) {
        if line == "-----END CERTIFICATE REQUEST-----" {
            return base64(&body).ok_or("the PEM block is not base64");
        }
        body.extend(line.split([' ', '\t']));
    }
    Err("the PEM block has no end")
}
