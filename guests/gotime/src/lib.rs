//! Go's layouts for times, and its durations, which charts and Rego both use.

pub mod layout;

const SECOND: i64 = 1_000_000_000;

/// Go's `time.ParseDuration`, in nanoseconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0_i64);
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    while rest != "0" || total != 0 {
        let (number, after) = rest.split_at(rest.find(|it| !is_numeric(it))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let size = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let whole = number.parse::<f64>().ok()?.trunc();
        let fraction = format!("0{}", &number[number.find('.').unwrap_or(number.len())..]);
        let fraction = (fraction.parse::<f64>().ok()? * size as f64) as i64;
        total = total.checked_add((whole as i64).checked_mul(size)?)?.checked_add(fraction)?;
        if rest.is_empty() {
            break;
        }
    }
    Some(if text.starts_with('-') { -total } else { total })
}
