//! Keys, certificates and passwords in the forms that Sprig gives them.

pub(crate) mod certificate;
pub(crate) mod key;
pub(crate) mod password;

type Result<T> = std::result::Result<T, String>;

fn to_pem(label: &str, der: &[u8]) -> String {
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new(label, der), config)
}
