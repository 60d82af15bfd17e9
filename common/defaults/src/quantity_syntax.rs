//! The parser of resource quantities, which defaulting and CEL's `quantity()` share.

pub(crate) const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
pub(crate) const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// The power of ten of the first suffix in [`DECIMAL`].
pub(crate) const NANO: i64 = -9;

/// The kind of suffix that a quantity has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// An SI suffix such as `m` or `G`, or no suffix.
    #[default]
    Decimal,
    /// A suffix such as `Ki` or `Gi`.
    Binary,
    /// A suffix such as `e3`.
    Exponent,
}

/// Why text is not a quantity. Kubernetes has a message for each case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuantityError {
    /// The text is not a number followed by a suffix.
    Format,
    /// The suffix is unknown.
    Suffix,
}

/// The parts of a quantity such as `-1.5Gi`.
#[derive(Clone, Copy, Debug)]
pub struct QuantityParts<'a> {
    /// Whether it starts with `-`.
    pub negative: bool,
    /// The digits before the decimal point, if any.
    pub whole: &'a str,
    /// The digits after the decimal point, if any.
    pub fraction: &'a str,
    /// The kind of suffix.
    pub notation: Notation,
    /// The suffix as a power of two for [`Notation::Binary`], and otherwise as a power of ten.
    pub exponent: i64,
}

impl<'a> QuantityParts<'a> {
    /// Splits `text` as Kubernetes' `ParseQuantity` does.
    pub fn parse(text: &'a str) -> Result<Self, QuantityError> {
        let (whole, rest) = split_digits(unsigned(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let after_letters = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
        if text.is_empty() || !split_digits(unsigned(after_letters)).1.is_empty() {
            return Err(QuantityError::Format);
        }
        let index = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
        let (notation, exponent) = match (index(&DECIMAL), index(&BINARY)) {
            (Some(index), _) => (Notation::Decimal, NANO + 3 * index as i64),
            (_, Some(index)) => (Notation::Binary, 10 * index as i64),
            _ => {
                let exponent = suffix.strip_prefix(['e', 'E']).and_then(|text| text.parse().ok());
                (Notation::Exponent, exponent.ok_or(QuantityError::Suffix)?)
            }
        };
        Ok(Self { negative: text.starts_with('-'), whole, fraction, notation, exponent })
    }

    /// Whether it has few enough digits for Kubernetes to store them in an `int64`.
    pub fn fits_int64(&self) -> bool {
        let length = (self.whole.trim_start_matches('0').len().max(1) + self.fraction.len()) as i64;
        match self.notation {
            Notation::Binary => self.fraction.is_empty() && length + self.exponent * 3 / 10 <= 14,
            _ => length <= 18,
        }
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}
