//! Reading. The expected values are what kubectl 1.34 makes of the same text.

use plimsoll_yaml::{
    Error, Field, Labels, Location, MAX_DEPTH, MAX_INPUT_BYTES, decode, read_all, read_one, split,
};
use serde_json::{Value, json};

#[cfg(test)]
fn values(bytes: impl AsRef<[u8]>) -> Vec<Value> {
    read_all(bytes.as_ref()).unwrap().into_iter().map(|document| document.value).collect()
}

#[cfg(test)]
fn read_error(bytes: impl AsRef<[u8]>) -> Error {
    read_all(bytes.as_ref()).unwrap_err()
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    let cases = r#"{
        "0555": 365, "0755": 493, "'0755'": "0755", "0o17": 15, "0x1f": 31, "0X1F": 31, "-0b11": -3,
        "1_000": 1000, "089": 89, "1.0": 1, "1e3": 1000, "1e21": 1e21, "1.5e-7": 1.5e-7, ".5": 0.5,
        "+1": 1, "1.": 1, "-0.0": 0, "0x_1": 1, "_1": "_1", "._5": "._5", ".5_0": 0.5,
        "1e400": "1e400", "0x1p2": "0x1p2", "-inf": "-inf", "1:30": "1:30", "1.2.3": "1.2.3",
        "2001-01-01": "2001-01-01", "yes": true, "N": false, "Off": false, "yEs": "yEs", "~": null,
        "": null, "=": "=", "<<": "<<", "9007199254740993": 9007199254740993,
        "18446744073709551615": 18446744073709551615, "-9223372036854775808": -9223372036854775808, "!!str 1": "1",
        "!!str": "", "!!binary aGk=": "hi", "!!int '1'": 1, "!!float 1": 1, "!other 1": "1",
        "! 1": "1", "!!bool 'yes'": true
    }"#;
    for (text, expected) in serde_json::from_str::<serde_json::Map<_, _>>(cases).unwrap() {
        assert_eq!(values(format!("v: {text}\n")), [json!({"v": expected})], "{text}");
    }
}

#[test]
fn keys_become_strings() {
    assert_eq!(
        values("{1: a, 1.5: b, yes: c, 0x10: d, 1e3: e, 1e6: f, 1.23456789: g}"),
        [
            json!({"1": "a", "1.5": "b", "true": "c", "16": "d", "1000": "e", "1e+06": "f", "1.2345679": "g"})
        ]
    );
}

#[test]
fn a_merge_yields_to_keys_below_and_overrides_keys_above() {
    let text = "a: &a {k: 1, l: 1}\nb: {<<: *a, k: 2}\nc: {k: 2, <<: *a}\nd: {<<: [{k: 3}, *a]}";
    let value = &values(text)[0];
    assert_eq!(value["b"], json!({"k": 2, "l": 1}));
    assert_eq!(value["c"], json!({"k": 1, "l": 1}));
    assert_eq!(value["d"], json!({"k": 3, "l": 1}));
    assert_eq!(values("'<<': 1"), [json!({"<<": 1})]);
}

#[test]
fn reads_json_as_json() {
    let text =
        "{\n\t\"a\":\"\\/\\ud83d\\ude00\u{7f}\",\n\t\"b\": [1.0, -2e2, null]\n}{\"c\":true}\n{}";
    assert_eq!(
        values(text),
        [json!({"a": "/😀\u{7f}", "b": [1, -200, null]}), json!({"c": true}), json!({})]
    );
    assert_eq!(values("{\"a\": 1} # comment"), [json!({"a": 1})]);
}

#[test]
fn every_encoding_gives_the_same_documents() {
    let clean = "a: |\n  é😀\n  two\n---\nb: 1\n";
    let windows = clean.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let mut forms = vec![clean.replace("---", "\u{feff}---").into_bytes()];
    forms.push(clean.replace("b:", "\u{feff}b:").into_bytes());
    for text in [&windows, &marked] {
        forms.push(text.clone().into_bytes());
    }
    forms.push(marked.encode_utf16().flat_map(u16::to_le_bytes).collect());
    forms.push(marked.encode_utf16().flat_map(u16::to_be_bytes).collect());
    forms.push(format!("\u{feff}{}", marked.replace("b:", "\u{feff}\u{feff}b:")).into_bytes());
    for form in forms {
        assert_eq!(values(form), [json!({"a": "é😀\ntwo\n"}), json!({"b": 1})]);
    }
}

#[test]
fn skips_empty_documents_and_keeps_the_files_lines() {
    let text = "%YAML 1.1\n---\n# a\n\na: 1\n...\n--- # b\n---\nnull\n---#c\nb: 2\n--- {c: 3}\n---";
    let lines: Vec<_> = read_all(text.as_bytes()).unwrap().iter().map(|it| it.line).collect();
    assert_eq!(lines, [5, 11, 12]);
    assert!(read_one(b"# nothing\n").unwrap().is_none());
    let second = read_one(b"a: 1\n---\nb: 2\n").unwrap_err();
    assert_eq!((second.line, &*second.message), (3, "expected one document, found a second"));
}

#[test]
fn a_broken_document_leaves_the_others_readable() {
    let results: Vec<_> =
        split("a: 1\n---\nb: 'x\n---\nc: 3\n").iter().map(|it| it.parse()).collect();
    assert_eq!(results[1].as_ref().unwrap_err().line, 3);
    assert_eq!(results[2].as_ref().unwrap()[0].value, json!({"c": 3}));
}

#[test]
fn errors_name_the_cause_and_the_line_but_no_value() {
    let cases: &[(&[u8], u32, &str)] = &[
        (b"a: hunter2\nb: 1\na: hunter2\n", 3, "duplicate key `a`, first set on line 1"),
        (b"{\"a\": 1,\n\"a\": \"hunter2\"}", 2, "duplicate key `a`, first set on line 1"),
        (b"a:\n\tb: hunter2\n", 2, "a tab is used"),
        (b"a:\n  b: 1\n\tc: hunter2\n", 3, "a tab is used"),
        (b"a: 1\nb: {{ .Values.hunter2 }}\n", 2, "template that was not rendered"),
        (b"{{- if .Values.a }}\nb: 1\n", 1, "template that was not rendered"),
        (b"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n", 2, "merge conflict"),
        (b"```yaml\na: hunter2\n```\n", 1, "Markdown code fence"),
        ("a:\u{a0}hunter2\nb: 1\n".as_bytes(), 1, "no-break space"),
        ("a: 1\nb:\u{a0}hunter2\nc: 1\n".as_bytes(), 2, "no-break space"),
        (b"a: 1\nb: hunter2\xe9\n", 2, "not valid UTF-8"),
        (b"\x89PNG\r\n\x1a\n\0\0", 1, "binary"),
        (b"a: \x1b[0mhunter2", 1, "control character U+001B"),
        ("a: 1 # \u{2028}b: hunter2".as_bytes(), 1, "line separator"),
        (b"a: *hunter2", 1, "no anchor"),
        (b"a: &a [*a]", 1, "contains it"),
        (b"a: !!int hunter2", 1, "does not fit its tag"),
        (b"a: hunter2: b", 1, "a `:` stands"),
        (b"a: 'hunter2\n", 1, "never closed"),
        (b"a: [hunter2:, b]", 1, "readers disagree"),
        (b"a: [?hunter2]", 1, "readers disagree"),
        (b"a: .inf", 1, "no JSON form"),
        (b"~: a", 1, "empty or null"),
        (b"<<: hunter2", 1, "can only merge"),
        (b"{\"a\": 1} {\"b\": hunter2}", 1, "not valid JSON"),
    ];
    for (text, line, message) in cases {
        let error = read_error(text);
        assert!(error.message.contains(message) && error.line == *line, "{message}: {error}");
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}

#[test]
fn depth_is_limited_however_it_is_reached() {
    let nested = |depth, inner| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(values(nested(MAX_DEPTH, "a")).len(), 1);
    let aliased = format!("a: &a {}\nb: {}", nested(60, "a"), nested(60, "*a"));
    for text in [
        nested(MAX_DEPTH + 1, "a"),
        nested(100_000, "a"),
        nested(100_000, "1"),
        "- ".repeat(100_000),
        aliased,
    ] {
        assert_eq!(read_error(text).message, "maps and lists nest more than 100 deep");
    }
}

#[test]
fn alias_expansion_is_limited_across_a_file() {
    let bomb = |levels| {
        let level = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        format!("a0: &a0 x\n{}", (1..=levels).map(level).collect::<String>())
    };
    assert_eq!(values(bomb(5)).len(), 1);
    for text in [bomb(9), format!("{}---\n", bomb(5)).repeat(100)] {
        assert_eq!(read_error(text).message, "aliases expand the document past the limit");
    }
}

#[test]
fn size_is_limited() {
    let input = vec![b' '; MAX_INPUT_BYTES + 1];
    assert!(decode(&input[1..]).is_ok());
    assert_eq!(read_error(input).message, "the input is larger than 64 MiB");
}

#[test]
fn locates_values_keys_and_missing_fields() {
    let text = "---\nbase: &b\n  k: 1\nitems:\n- a/b: 1\n- <<: *b\n  é: [x, z]\n";
    let document = read_one(text.as_bytes()).unwrap().unwrap();
    let at = |line, column| Location { line, column };
    assert_eq!(document.locate("/items/0/a~1b"), at(5, 8));
    assert_eq!(document.locate_key("/items/0/a~1b"), at(5, 3));
    assert_eq!(document.locate("/items/1/é/1"), at(7, 10));
    assert_eq!(document.locate("/items/1/k"), at(3, 6));
    assert_eq!(document.locate("/items/1/missing/more"), at(6, 3));
    let document = read_one(b"\n{\"items\": [\n  {},\n  {\"a\": 1}]}").unwrap().unwrap();
    assert_eq!((document.line, document.locate("/items/1/a")), (2, at(4, 9)));
}

#[test]
fn locates_an_offset_in_every_style_of_string() {
    for text in [
        "v: a &&\n  é X",
        "v: 'it''s\n\n  X'",
        "v: \"a\\n\\\"\\u00e9\\\n   \\x20X\"",
        "v: >- # note\n  a\n  b X\n",
        "v: |\n\n  a\n    X\n",
        "v: |\n  X\n",
        "v: !!str &a X",
        "{\"v\": \"\\ud83d\\ude00\\t X\"}",
    ] {
        let document = read_one(text.as_bytes()).unwrap().unwrap();
        let offset = document.value["v"].as_str().unwrap().find('X').unwrap();
        let Location { line, column } = document.locate_offset("/v", offset);
        let found = text.lines().nth(line as usize - 1).unwrap().chars().nth(column as usize - 1);
        assert_eq!(found, Some('X'), "{text}");
    }
}

#[test]
fn a_merge_key_merges_with_an_anchor_or_a_tag() {
    for key in ["&m <<", "! <<", "! '<<'", "!!merge <<", "!!merge \"<<\""] {
        assert_eq!(values(format!("{key}: {{a: 1}}")), [json!({"a": 1})], "{key}");
    }
    for key in ["'<<'", "!!str <<", "!other <<"] {
        assert_eq!(values(format!("{key}: {{a: 1}}")), [json!({"<<": {"a": 1}})], "{key}");
    }
}

#[test]
fn each_key_of_a_large_map_has_its_place() {
    let text: String = (1..=200).map(|line| format!("k{line}: 0\n")).collect();
    let document = read_one((text + "<<: {k7: 1}").as_bytes()).unwrap().unwrap();
    for line in 1..=200 {
        let expected = if line == 7 { 201 } else { line };
        assert_eq!(document.locate_key(&format!("/k{line}")).line, expected);
    }
    assert_eq!(document.locate("/absent"), document.locate(""));
}

#[test]
fn refuses_utf16_without_a_byte_order_mark_and_broken_utf16() {
    let encode = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    };
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert!(read_error(encode("a: 1\n", bytes)).to_string().contains("save it as UTF-8"));
        let error = read_error([encode("\u{feff}a: 1\nb: ", bytes), bytes(0xd800).into()].concat());
        assert!(error.to_string().starts_with("line 2, column 4: the file is not valid UTF-16"));
    }
}

#[test]
fn field_errors_follow_the_label_style() {
    let document = read_one(b"rules:\n- name: 1\n").unwrap().unwrap();
    for (labels, item, name) in [
        (Labels::Path, "`rules[0]`", "`rules[0].name`"),
        (Labels::KeyOfParent, "`rules[0]`", "`name` of `rules[0]`"),
        (Labels::Key, "an entry of `rules`", "`name`"),
    ] {
        let rule = &Field::root("f", &document, labels).list("rules").unwrap()[0];
        assert_eq!(rule.required("x").unwrap_err().to_string(), format!("f:2:3: {item} needs `x`"));
        assert_eq!(
            rule.child("name").text().unwrap_err().to_string(),
            format!("f:2:9: {name} must be a string (put it in quotes)")
        );
    }
}

#[test]
fn an_overridden_field_has_no_position() {
    let (defaults, merged) = (read_one(b"a: 1\nb: 2").unwrap().unwrap(), json!({"a": 1, "b": 3}));
    let root = Field::merged(&merged, Some(("f", &defaults)), Labels::Path);
    assert_eq!(root.child("a").position().unwrap().line, 1);
    assert_eq!(root.child("b").position(), None);
}
