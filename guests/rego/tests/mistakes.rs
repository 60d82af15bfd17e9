//! What is refused, with which words, and that no text makes the compiler panic.

use plimsoll_rego::{Arena, Evaluation, File, Program, Value};
use serde_json::json;

/// The value of the first rule, or the first error.
fn outcome(rules: &str) -> String {
    let text = format!("package t\n{rules}");
    let program = match Program::compile(&[File { name: "t.rego", text: &text, version: None }]) {
        Ok(program) => program,
        Err(problems) => {
            let (first, at) = (&problems[0], problems[0].place);
            assert!(text.is_char_boundary(at.offset_in(&text)));
            let help = first.help.as_deref().unwrap_or_default();
            return format!("{}:{}: {} ({help})", at.line, at.column, first.message);
        }
    };
    let arena = Arena::new();
    let input =
        Value::from_json(&arena, &json!({"kind": "Pod", "spec": {"containers": [{"name": "a"}]}}));
    let mut evaluation = Evaluation::new(&program, &arena, input, Value::EMPTY);
    let values = program.outline().rules().iter().map(|rule| match evaluation.value(rule, None) {
        Ok(value) => value.map_or("undefined".into(), |it| it.to_string()),
        Err(error) => error,
    });
    Vec::from_iter(values).join(" | ")
}

#[track_caller]
fn assert_gives(rules: &str, expected: &str) {
    let found = outcome(rules);
    assert!(found.contains(expected), "{rules}\ngives {found}");
}

#[test]
fn a_mistake_is_named_at_its_place() {
    for (rules, expected) in [
        ("a := \"ä\" + b(1)", "2:12: undefined function `b`"),
        ("a := \"x\nb := 1", "2:6: the string has no end"),
        ("a := \"\\d\"", "2:6: invalid escape in the string (write `\\\\` for a backslash"),
        ("a := 1x", "2:6: invalid number"),
        ("a := [x + 1 | x := 1]", "2:17: expected `,` or `]` (if this is a comprehension"),
        ("a if { 1 2 }", "2:10: expected "),
        (
            "a { true }\nb { 1 in [1] }",
            "3:7: expected `;`, a new line or `}` (in Rego v0, this keyword",
        ),
        ("import lib.x", "2:8: unknown import (import `rego.v1`"),
        ("a contains 1 if true else := 2", "only a rule with one value can have `else`"),
        ("a if { input.x := 1 }", "2:8: `:=` needs a variable"),
        ("a if { x := 1; x := 2 }", "2:16: variable `x` is declared twice"),
        ("a := count(1, 2, 3)", "`count` takes 1 arguments, not 3"),
        ("a contains 1\na := 2", "3:1: `data.t.a` is defined elsewhere as another kind of rule"),
        ("a if true with b as 1", "2:16: `with` needs a function, or a path"),
        ("a if { y := [1 | z > 1]; y }", "2:18: variable `z` is unsafe"),
        ("a := 1\na := 2", "t.rego:3: `data.t.a` has two different values"),
        ("a if b\nb if a", "t.rego:2: `data.t.a` is recursive"),
    ] {
        assert_gives(rules, expected);
    }
}

#[test]
fn an_error_in_one_rule_does_not_spoil_the_next() {
    let rules = "a := b\nb := x if some x in [1, 2]\nc := b\nd := 4";
    let conflict = "t.rego:3: `data.t.b` has two different values";
    assert_eq!(outcome(rules), [conflict, conflict, conflict, "4"].join(" | "));
}

#[test]
fn nesting_and_calls_have_limits() {
    let nested = |depth| format!("a := count({}1{})", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(outcome(&nested(90)), "1");
    assert_gives(&nested(100_000), "nests deeper than 100 levels");
    assert_eq!(outcome(&format!("a := 0{}", " + 1".repeat(90))), "90");
    assert_gives(&format!("a := 0{}", " + 1".repeat(100_000)), "nests deeper than 100 levels");
    // Each bar may start a comprehension, which only the comma rules out.
    let unions = format!("a := {}b{}\nb := set()", "[b | ".repeat(40), ", 1]".repeat(40));
    assert_eq!(outcome(&unions), "undefined | set()");

    let calls = |count| {
        let functions = (1..count).map(|at| format!("f{at}(x) := f{}(x)\n", at + 1));
        format!("a := f1(7)\n{}f{count}(x) := x", String::from_iter(functions))
    };
    assert_eq!(outcome(&calls(199)), "7");
    assert_gives(&calls(200), "is reached through more than 200 rules");
}

#[test]
fn fuzzed_modules_are_refused_or_run() {
    let number = |name, usual| std::env::var(name).map_or(Ok(usual), |it| it.parse()).unwrap();
    let mut random = fastrand::Rng::with_seed(number("PLIMSOLL_SEED", 1));
    let cases = include_str!("opa/modules.txt").split("\n=== ").skip(1);
    let cases = Vec::from_iter(cases.filter_map(|it| it.split_once('\n')?.1.split("\n---").next()));
    let pieces = Vec::from_iter(
        cases.iter().flat_map(|it| it.split_inclusive(|it: char| !it.is_alphanumeric())),
    );
    let mut loaded = 0;
    for _ in 0..number("PLIMSOLL_CASES", 2000) {
        let mut text = random.choice(&cases).unwrap().to_string();
        let start = text.floor_char_boundary(random.usize(..text.len()));
        let end = text.floor_char_boundary(start + random.usize(..4));
        let odd = ["", "ä", "\\", "\"", "$\"", "`"];
        let new =
            if random.u8(..4) == 0 { random.choice(odd) } else { random.choice(&pieces).copied() };
        text.replace_range(start..end, new.unwrap());
        loaded += u32::from(!outcome(&text).ends_with(')'));
    }
    assert!(loaded > 50, "only {loaded} modules load");
}
