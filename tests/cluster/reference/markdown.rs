//! Turns plain text into Markdown.

/// `text` on one line, with the characters that Markdown would interpret escaped.
///
/// Code spans are kept, and a bare `--flag` becomes one.
pub(super) fn inline(text: &str) -> String {
    let mut in_code = false;
    let mut words = Vec::new();
    for word in text.split_whitespace() {
        let flag = word.trim_end_matches([',', ';', '.', ':', ')', ']']);
        if !in_code && flag.starts_with("--") && !word.contains('`') {
            words.push(word.replacen(flag, &format!("`{flag}`"), 1));
            continue;
        }
        let mut escaped = String::new();
        for character in word.chars() {
            in_code ^= character == '`';
            if !in_code && "<*\\".contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        words.push(escaped);
    }
    words.join(" ")
}

/// `text` with a final full stop, unless it is empty.
pub(super) fn sentence(text: &str) -> String {
    match text.trim_end_matches(['.', ' ']) {
        "" => String::new(),
        text => format!("{text}."),
    }
}

/// A table whose cells are already Markdown.
pub(super) fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let mut table = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(N));
    for row in rows {
        let cells = row.each_ref().map(|cell| cell.trim().replace('|', "\\|"));
        table += &format!("| {} |\n", cells.join(" | "));
    }
    table + "\n"
}
