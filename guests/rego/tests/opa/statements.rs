//! Generated bodies, whose terms are often undefined, false or of an unexpected type.

use fastrand::Rng;
use plimsoll_rego::Version;
use serde_json::json;

use crate::{number, opa, ours, same};

const HELPERS: &str = r#"package t
alias := input.list
unset := input.missing
members contains x if some x in input.mixed
by_kind[type_name(x)] contains x if some x in input.mixed
id(x) := x
is_small(x) if x < 2
pick(x) := input.map[x] if is_string(x) else := input.list[x]
"#;
const LEAVES: &str = "input.missing input.no input.nothing input.one input.text input.list input.map input.mixed \
    input.map.a input.map.z input.list[0] input.list[9] alias unset input.pods input.pods[0].ports";

/// `bound` are the variables that it may use.
fn term(random: &mut Rng, bound: &[String], depth: u8) -> String {
    let (a, b) = match depth {
        0 if !bound.is_empty() && random.bool() => return random.choice(bound).unwrap().clone(),
        0 => return random.choice(Vec::from_iter(LEAVES.split_whitespace())).unwrap().into(),
        _ => (term(random, bound, depth - 1), term(random, bound, depth - 1)),
    };
    // `id` keeps OPA from knowing a type, and from refusing the module for it.
    match random.u8(..24) {
        0 => format!("id(count({a}))"),
        1 => format!("id({a} + {b})"),
        2 => format!("id([{a}, {b}])"),
        3 => format!("input.map[{a}]"),
        4 => format!("pick({a})"),
        5 => format!("id({a}).a"),
        6 => format!("id([e{depth} | some e{depth} in {a}; e{depth} != {b}])"),
        7 => format!("id({a} == {b})"),
        8 => format!("id({{\"a\": {a}}})"),
        9 => format!("object.get({a}, \"a\", {b})"),
        10 => format!("id(members[{a}])"),
        11 => format!("id({{k{depth}: w{depth} | w{depth} := {a}[k{depth}]}})"),
        12 => format!("id({{{a}, {b}}})"),
        13 => format!("id(by_kind[{a}])"),
        _ => a,
    }
}

fn test(random: &mut Rng, bound: &[String]) -> String {
    let [a, b] = [0; 2].map(|_| {
        let depth = random.u8(..3);
        term(random, bound, depth)
    });
    let test = match random.u8(..11) {
        0 => format!("{a} == {b}"),
        1 => format!("{a} != {b}"),
        2 => format!("{a} = {b}"),
        3 => format!("{a} > 0"),
        4 => format!("{a} in {b}"),
        5 => format!("is_small({a})"),
        6 => format!("startswith({a}, \"a\")"),
        7 => format!("count({a}) == 2"),
        8 => format!("[{a}] == [{b}]"),
        _ => a,
    };
    if random.bool() { format!("not {test}") } else { test }
}

fn rule(random: &mut Rng, index: usize) -> String {
    let (mut bound, mut body) = (Vec::new(), Vec::new());
    for step in 0..random.u8(1..4) {
        let (source, name) = (term(random, &bound, 1), format!("v{step}"));
        // OPA would take the type of this variable from its first use.
        let within = [&bound[..], &[format!("id({name})")]].concat();
        let (statement, binds) = match random.u8(..13) {
            0 => (format!("some {name} in {source}"), true),
            1 => (format!("some {name}, _ in {source}"), true),
            2 => (format!("{name} := {source}[_]"), true),
            3 => (format!("{source}[{name}]"), true),
            4 => (format!("{name} := {source}"), true),
            5 => (
                format!(
                    "every {name} in {source} {{ {}; {name} == {name} }}",
                    test(random, &within)
                ),
                false,
            ),
            6 => (format!("[{name}, _] = id({source})"), true),
            7 => (
                format!("{name} := {source} with input.list as id({})", term(random, &bound, 0)),
                true,
            ),
            // The test must wait for the statement after it.
            8 => (format!("{}; {name} = {source}[_]", test(random, &within)), true),
            _ => (test(random, &bound), false),
        };
        body.push(statement);
        bound.extend(binds.then_some(name));
    }
    format!(
        "r{index} contains [{}, {}] if {{ {} }}\n",
        bound.join(", ") + if bound.is_empty() { "0" } else { "" },
        term(random, &bound, 0),
        body.join("; ")
    )
}

#[test]
fn generated_bodies_give_what_opa_gives() {
    let input = json!({
        "no": false, "nothing": null, "one": 1, "text": "a", "list": [1, 0], "mixed": ["a", false, null, 1, [1, 0]],
        "map": {"a": 1, "b": false, "c": {"a": "ab"}}, "pods": [{"a": "a", "ports": [1, 2]}, {"ports": null}],
    });
    let (mut random, mut differences, mut defined) =
        (Rng::with_seed(number("PLIMSOLL_SEED", 1)), Vec::new(), 0);
    let rounds = number("PLIMSOLL_CASES", 1000).div_ceil(250);
    for _ in 0..rounds {
        let rules = Vec::from_iter((0..250).map(|index| rule(&mut random, index)));
        let modules = [HELPERS.to_owned() + &rules.concat()];
        let theirs = opa(&modules, Version::V1, &input, "data.t");
        let theirs = theirs.unwrap_or_else(|error| panic!("{error} in\n{}", modules[0]));
        let ours = ours(&modules, Version::V1, &input).unwrap_or_else(|error| {
            let fails =
                |rule: &&String| ours(&[HELPERS.to_owned() + rule], Version::V1, &input).is_err();
            panic!("{error} in {:?}", rules.iter().filter(fails).min_by_key(|it| it.len()))
        });
        for (index, rule) in rules.iter().enumerate() {
            let [theirs, ours] = [&theirs, &ours].map(|all| &all[format!("r{index}")]);
            defined += u64::from(*theirs != json!([]));
            differences.extend(
                (!same(theirs, ours)).then(|| format!("{}: OPA {theirs}, we {ours}", rule.trim())),
            );
        }
    }
    differences.sort_by_key(String::len);
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(defined > rounds * 15, "only {defined} rules have a result");
}
