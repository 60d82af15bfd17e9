//! Go's layouts for times, which show how to write `Mon Jan 2 15:04:05 MST 2006`.

use jiff::{Timestamp, ZonedDateTime, civil::DateTime, tz::Offset};

/// Each element of a layout, with its equivalent for `strftime`. The longer of two comes first.
const ELEMENTS: [(&str, &str); 34] = [
    ("January", "%B"),
    ("Jan", "%b"),
    ("Monday", "%A"),
    ("Mon", "%a"),
    ("MST", "%Z"),
    ("2006", "%Y"),
    ("_2006", "_%Y"),
    ("002", "%j"),
    ("__2", "%_3j"),
    ("_2", "%e"),
    ("01", "%m"),
    ("02", "%d"),
    ("03", "%I"),
    ("04", "%M"),
    ("05", "%S"),
    ("06", "%y"),
    ("15", "%H"),
    ("1", "%-m"),
    ("2", "%-d"),
    ("3", "%-I"),
    ("4", "%-M"),
    ("5", "%-S"),
    ("PM", "%p"),
    ("pm", "%P"),
    ("-07:00:00", "%::z"),
    ("-070000", "%z00"),
    ("-07:00", "%:z"),
    ("-0700", "%z"),
    ("-07", "%:::z"),
    ("Z07:00:00", "%::z"),
    ("Z070000", "%z00"),
    ("Z07:00", "%:z"),
    ("Z0700", "%z"),
    ("Z07", "%:::z"),
];

enum Piece<'a> {
    Literal(&'a str),
    /// An element, and its `strftime` format.
    Element(&'a str, &'static str),
    /// Such as `.000`, or `.999` to leave out trailing zeros.
    Fraction(&'a str),
}

fn pieces(mut layout: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let digits = layout.get(1..).unwrap_or_default();
        let digits = &digits[..digits.bytes().take_while(u8::is_ascii_digit).count()];
        let is_fraction = matches!(first, '.' | ',')
            && !digits.is_empty()
            && ["0", "9"].iter().any(|digit| digits.trim_start_matches(digit).is_empty());
        let is_word = |name: &str| {
            matches!(name, "Jan" | "Mon")
                && layout[3..].starts_with(|it: char| it.is_ascii_lowercase())
        };
        let element = ELEMENTS.iter().find(|(name, _)| layout.starts_with(name) && !is_word(name));
        let length = match element {
            _ if is_fraction => 1 + digits.len(),
            Some((name, _)) => name.len(),
            None => first.len_utf8(),
        };
        let text;
        (text, layout) = layout.split_at(length);
        Some(match element {
            _ if is_fraction => Piece::Fraction(text),
            Some((_, format)) => Piece::Element(text, format),
            None => Piece::Literal(text),
        })
    })
}

/// Writes `time` in the way that `layout` shows.
pub fn format(time: &ZonedDateTime, layout: &str) -> String {
    let show = |piece| match piece {
        Piece::Literal(text) => text.to_owned(),
        Piece::Element(name, _) if name.starts_with('Z') && time.offset().is_zero() => "Z".into(),
        Piece::Element("06", _) => format!("{:02}", time.year() % 100),
        Piece::Element(name, _) if name[1..].starts_with("07") => {
            let full = time.strftime("%::z").to_string();
            (if name.contains(':') { full } else { full.replace(':', "") })[..name.len()].into()
        }
        Piece::Element("MST", _)
            if time.time_zone().iana_name().is_none() && !time.offset().is_zero() =>
        {
            time.strftime("%z").to_string()
        }
        Piece::Element(_, format) => time.strftime(format).to_string(),
        Piece::Fraction(text) => {
            let all = format!("{}{:09}", &text[..1], time.subsec_nanosecond());
            let shown = &all[..text.len().min(all.len())];
            match text.ends_with('9') {
                true => shown.trim_end_matches('0').trim_end_matches(['.', ',']).into(),
                false => shown.into(),
            }
        }
    };
    pieces(layout).map(show).collect()
}

/// Reads a time and its offset. What the layout lacks is that of the start of the year 0, in UTC.
pub fn parse(layout: &str, mut text: &str) -> Option<(Timestamp, Offset)> {
    let (mut fields, mut nanoseconds, mut offset) = ([0, 1, 1, 0, 0, 0], 0, Offset::UTC);
    let mut is_afternoon = None;
    for piece in pieces(layout) {
        let (name, format) = match piece {
            Piece::Element(name, format) => (name, format),
            Piece::Literal(" ") if text.is_empty() || text.starts_with(' ') => {
                text = text.trim_start_matches(' ');
                continue;
            }
            Piece::Literal(literal) => {
                text = text.strip_prefix(literal)?;
                continue;
            }
            // It was read with the seconds, where Go takes one even if the layout has none.
            Piece::Fraction(_) => continue,
        };
        let length = match name {
            _ if name.starts_with('Z') && text.starts_with('Z') => {
                text = &text[1..];
                continue;
            }
            "January" | "Monday" | "MST" => {
                text.bytes().take_while(u8::is_ascii_alphabetic).count()
            }
            "1" | "2" | "_2" | "3" | "4" | "5" | "15" => {
                text.bytes().take(2).take_while(u8::is_ascii_digit).count()
            }
            _ => name.len(),
        };
        let part;
        (part, text) = text.split_at_checked(length)?;
        let number = || part.parse::<u16>().ok().filter(|_| !part.starts_with('+')).map(i32::from);
        let named = || jiff::fmt::strtime::parse(format, part).ok();
        match format.chars().last()? {
            'Y' => fields[0] = number()?,
            'y' => fields[0] = named()?.year()?.into(),
            'B' | 'b' => fields[1] = named()?.month()?.into(),
            'm' => fields[1] = number()?,
            'd' | 'e' => fields[2] = number()?,
            'H' | 'I' => fields[3] = number()?,
            'M' => fields[4] = number()?,
            'S' => {
                fields[5] = number()?;
                let after = text.strip_prefix(['.', ',']).unwrap_or_default();
                let digits = after.bytes().take_while(u8::is_ascii_digit).count();
                if digits > 0 {
                    nanoseconds = format!("{:0<9.9}", &after[..digits]).parse().ok()?;
                    text = &after[digits..];
                }
            }
            'p' | 'P' => is_afternoon = Some(part.eq_ignore_ascii_case("pm")),
            'z' => offset = named()?.offset()?,
            'A' | 'a' => _ = named()?,
            'Z' if length >= 3 => {}
            _ => return None,
        }
    }
    if let Some(is_afternoon) = is_afternoon {
        fields[3] = fields[3] % 12 + if is_afternoon { 12 } else { 0 };
    }
    let [month, day, hour, minute, second] = [1, 2, 3, 4, 5].map(|index| fields[index] as i8);
    let time =
        DateTime::new(fields[0] as i16, month, day, hour, minute, second, nanoseconds).ok()?;
    Some((offset.to_timestamp(time).ok().filter(|_| text.is_empty())?, offset))
}
