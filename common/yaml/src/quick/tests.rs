use serde_json::Value;

use super::*;
use crate::{Document, helm, split, yaml};

const SAMPLES: [&str; 8] = [
    "a: 1\nb:\n- x y # c\n- k: \"q\\\"\\n r\"\n  l: [1, 'it''s', {m: n}]\n\n# d\ne:\nf: -g\n",
    "é: |\n  a\n   b\n\n  # c\n\nw:\n  - |-\n    a\n  - - 0755\n    - a:b\n",
    "  v: {a: [x, z], \"b\": 'é', }\n  w:\n    x:\n      y: http://a#b\n    z: []\n",
    "- a:\n  - b\n  c: ~\n-\n  d: .5\n-   <<: {e: 1}\n    f: 2",
    "a: b c\n  - d\n\n  \n   --- \"e\nf:\n  g\n h # i\nj:\n- k\n  l\n-\n  []\nm:\n {n: o}\n",
    "a: 'b \n  c''\n\n d'\ne:\n- \"f \\\n  \\ g\\u00e9\\r \n  # h\\\n\n  \"\n- i: \"\n    j\"\n",
    "a: >\n  b\n  c\n\n  d\n   e\n  f\n\ng: >- # h\n \n  i\n\n  j\nk:\n  >+\n l\n\n",
    "- a: |2\n     b\n    c\n  d: |+\n\n   e\n   \n\n- >1-\n  f\n g\n h\n- i",
];

fn places(document: &Document, value: &Value, pointer: &str) -> Vec<Location> {
    let mut found = vec![document.locate(pointer), document.locate_key(pointer)];
    found.push(document.locate_offset(pointer, 1));
    if value.is_array() {
        // The full parser places some lists after their first dash.
        found.iter_mut().for_each(|place| place.column = 0);
    }
    let children: Vec<(String, _)> = match value {
        Value::Array(items) => {
            items.iter().zip(0..).map(|(it, at)| (format!("{at}"), it)).collect()
        }
        Value::Object(map) => map.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        found.extend(places(document, child, &format!("{pointer}/{key}")));
    }
    found
}

fn outcome(builder: Builder) -> Vec<(Value, Vec<Location>)> {
    builder.finish().iter().map(|it| (it.value.clone(), places(it, &it.value, ""))).collect()
}

#[test]
fn agrees_with_both_full_parsers_on_supported_syntax() {
    const PIECES: &[&str] = &[
        "", "", " ", "  ", "\n", "\n  ", "\t", "a", "1", "é", ":", ": ", "-", "- ", "#", " #",
        "\"", "'", "\\", "[", "]", "{", "}", ",", "|", ">", "?", "&a ", "*a", "!", "%", "---",
        "...", "~", "+", "\n ", "\n\n",
    ];
    let mut state = 3_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let cases = std::env::var("PLIMSOLL_CASES").map_or(30_000, |it| it.parse().unwrap());
    let (mut accepted, mut written) = (0, 0);
    for round in 0..cases {
        let mut text = SAMPLES[round % SAMPLES.len()].to_owned();
        for _ in 0..round / SAMPLES.len() % 4 + usize::from(round >= SAMPLES.len()) {
            let start = text.floor_char_boundary(below(text.len()));
            let end = text.floor_char_boundary(start + below(3));
            text.replace_range(start..end, PIECES[below(PIECES.len())]);
        }
        if let Some((json, entries)) = helm::to_json(&text, &["a", "e"]) {
            let mut value = helm::read(&text).unwrap().unwrap().value;
            assert_eq!(json.parse::<Value>().unwrap(), value, "{text:?}");
            value.as_object_mut().unwrap().retain(|key, _| key == "a" || key == "e");
            assert_eq!(Value::from(entries), value, "{text:?}");
            written += 1;
        }
        for chunk in split(&text) {
            let [mut quick, mut full, mut helms] =
                [(); 3].map(|()| Builder::new(chunk.text, 1000, None));
            match (read(&chunk, &mut quick), yaml::read_fully(&chunk, &mut full, Vec::new())) {
                (Ok(()), Ok(())) => {
                    let quick = outcome(quick);
                    assert_eq!(quick, outcome(full), "{text:?}");
                    let read = helm::read_fully(chunk.text, &mut helms).map(|()| helms.finish());
                    let read = read.unwrap_or_else(|error| panic!("{text:?}: Helm says {error}"));
                    let values = quick.iter().map(|it| &it.0);
                    assert!(values.eq(read.iter().map(|it| &it.value)), "{text:?}");
                    accepted += 1;
                }
                (Err(Stop::Unsupported), _) => assert!(round >= SAMPLES.len(), "{text:?}"),
                (Err(Stop::Error(_)), Err(_)) => {}
                (Ok(()), Err(error)) | (Err(Stop::Error(error)), Ok(())) => {
                    panic!("{text:?}: only one of them says {error}")
                }
            }
        }
    }
    assert!(accepted > cases / 8 && written > cases / 20, "{accepted} {written}");
}
