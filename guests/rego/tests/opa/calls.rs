//! Generated calls. `calls.txt` has the pools of values, and the pool for each argument.

use std::collections::BTreeMap;

use plimsoll_rego::Version;
use serde_json::json;

use crate::{number, opa, ours, same};

#[test]
fn generated_calls_give_what_opa_gives() {
    let (pools, forms) = include_str!("calls.txt").split_once("\n\n").unwrap();
    let pools = pools.lines().filter_map(|line| line.split_once(" = "));
    let pools = BTreeMap::from_iter(
        pools.map(|(name, values)| (name, Vec::from_iter(values.split(" ¦ ")))),
    );
    let all = Vec::from_iter(pools.values().flatten().copied());
    let mut random = fastrand::Rng::with_seed(number("PLIMSOLL_SEED", 1));
    let forms = Vec::from_iter(forms.lines());
    let mut differences = Vec::new();
    for round in Vec::from_iter(forms.iter().cycle().take(number("PLIMSOLL_CASES", 1700) as usize))
        .chunks(340)
    {
        let (mut module, mut calls) =
            (String::from("package t\nimport future.keywords.in\n"), Vec::new());
        for (index, form) in round.iter().enumerate() {
            let (mut hidden, mut shown) = (String::new(), String::new());
            for (at, part) in form.split(['‹', '›']).enumerate() {
                if at % 2 == 0 {
                    (hidden, shown) = (hidden + part, shown + part);
                    continue;
                }
                // Now and then a value is of any type. OPA would refuse that at once, if it could see it.
                let pool = if random.u8(..8) == 0 { &pools["any"] } else { &pools[part] };
                let value = random.choice(pool).unwrap();
                hidden += &format!(
                    "object.get(values, {}, 0)",
                    all.iter().position(|it| it == value).unwrap()
                );
                shown += value;
            }
            module += &format!("r{index} := {hidden}\n");
            calls.push(shown);
        }
        let values =
            Vec::from_iter(all.iter().enumerate().map(|(index, it)| format!("{index}: {it}")));
        let modules = [module + &format!("values := {{{}}}\n", values.join(",\n"))];
        let theirs = opa(&modules, Version::V0, &json!({}), "data.t").unwrap();
        let ours = ours(&modules, Version::V0, &json!({})).unwrap();
        for (index, call) in calls.iter().enumerate() {
            let [theirs, ours] = [&theirs, &ours].map(|all| all.get(format!("r{index}")));
            if !theirs.zip(ours).map_or(theirs == ours, |(a, b)| same(a, b)) {
                let [theirs, ours] =
                    [theirs, ours].map(|it| it.map_or("undefined".into(), ToString::to_string));
                differences.push(format!("{call}: OPA {theirs}, we {ours}"));
            }
        }
    }
    differences.sort();
    differences.dedup();
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}
