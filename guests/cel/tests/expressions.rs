//! The language, its limits, and the ways in which a guest extends it.

#![cfg(test)]

use std::cell::Cell;

use plimsoll_cel::{
    Arena, CompileError, Env, Error, Fields, Function, Host, Outcome, Scope, Value, Variable, json,
};

const OBJECT: &str = r#"{"apiVersion": "v1", "kind": "ConfigMap", "data": {"n": "3"},
    "metadata": {"name": "a", "namespace": "default", "labels": {"app.kubernetes.io/name": "web"}}}"#;
const REQUEST: &str = r#"{"userInfo": {"groups": ["system:authenticated"]}}"#;

fn evaluate(object: &str, expression: &str) -> String {
    let (mut env, arena) = (Env::new(), Arena::new());
    let inputs = [("object", object), ("oldObject", "null"), ("request", REQUEST)]
        .map(|(name, text)| (env.variable(name), text));
    let mut scope = Scope::new(&env, &arena);
    for (variable, text) in inputs {
        scope.set(variable, json::parse(&arena, text).unwrap());
    }
    match env.compile(expression).map(|program| scope.eval(&program)) {
        Ok(Ok(value)) => (value == Value::Bool(true)).to_string(),
        Ok(Err(error)) => format!("error: {error}"),
        Err(error) => format!("refused: {}", error.message),
    }
}

fn compile_error(expression: &str) -> CompileError {
    let mut env = Env::new();
    env.variable("object");
    env.variable_with_fields(
        "request",
        Fields(&[("userInfo", Fields(&[("groups", Fields::ANY)]))]),
    );
    env.define("variables.images", env.compile("object.images").unwrap());
    env.compile(expression).unwrap_err()
}

#[test]
fn agrees_with_the_api_server() {
    let lines = include_str!("expressions.txt").lines();
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    let mut wrong = Vec::new();
    while let Some(expression) = lines.next() {
        let expected = lines.next_if(|line| line.starts_with(' ')).map_or("true", str::trim);
        let got = evaluate(OBJECT, expression);
        let agrees = match expected.strip_prefix("refused: ") {
            Some(reason) => got.starts_with("refused: ") && got.contains(reason),
            None => got == expected,
        };
        if !agrees {
            wrong.push(format!("{expression}\n    expected {expected}\n    got    {got}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_compile_error_has_an_offset_and_a_suggestion() {
    for (expression, at, message, help) in [
        ("'é' == objet.a", "objet", "undeclared name `objet`", "did you mean `object`?"),
        (
            "true &&\n  object.a.startswith('a')",
            "startswith",
            "undeclared function `startswith`",
            "did you mean `startsWith`?",
        ),
        ("object.all(item, itm > 1)", "itm", "undeclared name `itm`", "did you mean `item`?"),
        (
            "variables.image == []",
            "image ",
            "undeclared name `variables.image`",
            "did you mean `images`?",
        ),
        (
            "request.userInfo.group == []",
            "group",
            "`request.userInfo` has no field `group`",
            "did you mean `groups`?",
        ),
        (
            "sets.contain([], [])",
            "contain",
            "undeclared function `sets.contain`",
            "did you mean `sets.contains`?",
        ),
        (
            "object.split()",
            "split",
            "there is no function `_.split()`",
            "write `_.split(_)` or `_.split(_, _)`",
        ),
        ("object.exist(x, x)", "exist", "undeclared function `exist`", "did you mean `exists`?"),
        ("'é' + object.a = 1", "= 1", "syntax error", "compare with `==`"),
        ("true\n and false", "and", "syntax error", "write `&&`"),
    ] {
        let error = compile_error(expression);
        assert!(error.message.starts_with(message), "{expression}: {error}");
        assert!(expression[error.offset..].starts_with(at), "{expression}: at {}", error.offset);
        assert_eq!(error.help.as_deref(), Some(help), "{expression}");
    }
}

#[test]
fn no_error_quotes_the_input() {
    for expression in [
        "{'a': 1}[object.s]",
        "object[object.s]",
        "int(object.s)",
        "quantity(object.s)",
        "url(object.s)",
        "ip(object.s)",
        "cidr(object.s)",
        "semver(object.s + '.0.0')",
        "timestamp(object.s)",
        "timestamp(0).getHours(object.s)",
        "'a'.matches(object.s)",
        "[1, 2].transformMapEntry(i, v, {object.s: v})",
        "object.s.format([1])",
        "object.s.all(x, x)",
    ] {
        let outcome = evaluate(r#"{"s": "hunter2(%h"}"#, expression);
        assert!(
            outcome.starts_with("error: ") && !outcome.contains("hunter"),
            "{expression}: {outcome}"
        );
    }
}

#[test]
fn maps_iterate_in_key_order_whatever_their_size() {
    for size in [3, 24, 25, 200] {
        let entries: Vec<_> = (0..size).rev().map(|n| format!(r#""k{n:03}": {n}"#)).collect();
        let object = format!(r#"{{"k001": -1, {}}}"#, entries.join(","));
        let test = format!("object.map(k, object[k]) == lists.range({size}) && !('k' in object)");
        assert_eq!(evaluate(&object, &test), "true", "{size}");
    }
}

/// Unoptimized frames are many times the size of the guest's.
fn with_a_large_stack(test: fn()) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn takes_what_the_api_server_takes_and_refuses_what_would_overflow() {
    with_a_large_stack(|| {
        let outcome = |expression: String| evaluate("1", &expression);
        let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
        assert_eq!(outcome(nested(240)), "true");
        assert_eq!(outcome(format!("{}true", "object == 2 ? false : ".repeat(240))), "true");
        assert_eq!(outcome(format!("{}true", "object == 2 || ".repeat(5000))), "true");
        assert_eq!(outcome(format!("1{} == 491", " + object".repeat(490))), "true");
        assert!(
            outcome(format!("1{}", " + object".repeat(510))).contains("deeper than 500 levels")
        );
        assert!(outcome(format!("{}1{}", "[".repeat(260), "]".repeat(260))).contains("recursion"));
        assert_eq!(outcome(format!("true{}", " ".repeat(99_996))), "true");
        assert!(outcome(format!("true{}", " ".repeat(99_997))).contains("longer than 100000"));
    });
}

#[test]
fn a_chain_of_variables_counts_towards_the_depth() {
    with_a_large_stack(|| {
        let mut env = Env::new();
        env.variable("v.x0");
        let refused = (1..600).find_map(|n| {
            let program = env.compile(&format!("v.x{} + 1", n - 1));
            program
                .map(|program| env.define(&format!("v.x{n}"), program))
                .err()
                .map(|error| (n, error.message))
        });
        assert_eq!(
            refused,
            Some((251, "the expression and its variables nest deeper than 500 levels".into()))
        );
    });
}

#[test]
fn reads_json_as_kubernetes_does() {
    let text = r#" {"i": -7, "d": 1.0, "big": 9223372036854775808, "e": [{}, []],
        "s": "a\"\\\/\n\u00e9\ud83d\ude00\ud83d and a long tail é"} "#;
    let test = r#"type(object.i) == int && type(object.d) == double && type(object.big) == double
        && object.e == [{}, []] && object.s == 'a"\\/\né😀\ufffd and a long tail é'"#;
    assert_eq!(evaluate(text, test), "true");

    let arena = Arena::new();
    for broken in [
        "",
        "{",
        "[1,]",
        r#"{"a" 1}"#,
        r#"{"a":1,}"#,
        r#""a"#,
        r#""\x""#,
        r#""\u12"#,
        "nul",
        "1 2",
        "-inf",
        "1e999",
    ] {
        assert!(matches!(json::parse(&arena, broken), Err(json::Error::Syntax(_))), "{broken}");
    }
    with_a_large_stack(|| {
        let nested =
            |depth| json::parse(&Arena::new(), &("[".repeat(depth) + &"]".repeat(depth))).err();
        assert_eq!(nested(json::MAX_DEPTH), None);
        assert_eq!(nested(json::MAX_DEPTH + 1), Some(json::Error::TooDeep));
    });
}

#[test]
fn a_host_supplies_variables_once_and_functions_at_run_time() {
    struct Cluster {
        lookup: Function,
        asked: Cell<u32>,
    }
    impl<'a> Host<'a> for Cluster {
        fn variable(&self, _: Variable, _: &'a Arena) -> Outcome<'a> {
            self.asked.set(self.asked.get() + 1);
            Ok(Value::Int(2))
        }

        fn call(
            &self,
            function: Function,
            arguments: &[Value<'a>],
            arena: &'a Arena,
        ) -> Outcome<'a> {
            match arguments {
                [Value::Str(name)] if function == self.lookup => {
                    Ok(Value::record(arena, [("name", Value::Str(name))]))
                }
                _ => Err(Error("not a name")),
            }
        }
    }

    let mut env = Env::new();
    let (now, unused) = (env.variable("now"), env.variable("unused"));
    let host = Cluster { lookup: env.function("cluster.node", 1), asked: Cell::new(0) };
    env.structure("Object");
    env.define("variables.sum", env.compile("[1].map(x, x + now)[0]").unwrap());
    env.define("variables.broken", env.compile("cluster.node(unused)").unwrap());
    let program = env
        .compile("[5].all(y, variables.sum + y == 8) && has(variables.sum) && now == 2 && Object.spec{a: cluster.node('n')}.a.name == 'n'")
        .unwrap();
    assert!(program.reads(now) && !program.reads(unused));

    let arena = Arena::new();
    let mut scope = Scope::with_host(&env, &arena, &host);
    assert_eq!(scope.eval(&program), Ok(Value::Bool(true)));
    assert_eq!(host.asked.get(), 1);
    let failure = Error(r#"composited variable "broken" fails to evaluate: not a name"#);
    assert_eq!(scope.eval(&env.compile("variables.broken").unwrap()), Err(failure));
}
