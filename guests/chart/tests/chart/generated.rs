//! Generated templates give Helm's text, or both refuse them.

use serde_json::{Value, json};

use crate::{Chart, config_map, generator::Generator, seeds};

/// How many templates share their values, and one run of Helm.
const PER_ROUND: u64 = 300;
/// Helm stops at its first error, so each refused case costs a run of its own.
const REFUSALS_PER_ROUND: usize = 12;

/// A chart with a ConfigMap for each template. Each gets its own copy of the values.
fn chart(values: &Value, templates: &[&String]) -> Chart {
    let mut chart = Chart::new(&[(
        "templates/_helper.tpl",
        "{{ define \"helper\" }}<{{ kindOf . }}>{{ end }}",
    )]);
    for (index, template) in templates.iter().enumerate() {
        let call =
            format!("include \"shop/templates/_{index}\" (dict \"Values\" (deepCopy .Values.all))");
        // Quoting keeps bytes that are not UTF-8, and splitting keeps `<no value>`.
        let text = format!("text: {{{{ {call} | replace \"<no\" \"< no\" | quote | toJson }}}}");
        chart = chart.with(&format!("templates/_{index}"), template);
        chart = chart.with(&format!("templates/{index:04}.yaml"), &config_map("case", &text));
    }
    chart.given(json!({"all": values}))
}

fn compare(generate: fn(&mut Generator) -> String) {
    let seeds = seeds(1200, PER_ROUND);
    let (mut differences, mut rendered, mut refused) = (Vec::new(), 0, 0);
    for seed in seeds.clone() {
        let mut generator = Generator::new(seed);
        let mut values = generator.map(2);
        (values["m"], values["n"]) = (generator.map(3), generator.map(3));
        for list in ["l", "k"] {
            values[list] = (0..4).map(|_| generator.value(2)).collect();
        }
        let templates: Vec<_> = (0..PER_ROUND).map(|_| generate(&mut generator)).collect();
        let results = templates.iter().map(|it| (it, chart(&values, &[it]).render()));
        let (good, bad): (Vec<_>, Vec<_>) = results.partition(|(_, result)| result.is_ok());
        let mut note = |template: &str,
                        ours: &dyn std::fmt::Display,
                        helm: &dyn std::fmt::Display| {
            differences.push(format!("seed {seed}: {template}\n  ours: {ours}\n  Helm: {helm}"));
        };
        for (template, result) in bad.into_iter().take(REFUSALS_PER_ROUND) {
            refused += 1;
            if let Ok(objects) = chart(&values, &[template]).helm() {
                note(template, &result.unwrap_err(), &objects[0]["data"]["text"]);
            }
        }
        rendered += good.len();
        // If Helm refuses a batch, its halves show which template is the cause.
        let mut batches = vec![&good[..]];
        while let Some(batch) = batches.pop() {
            match chart(&values, &Vec::from_iter(batch.iter().map(|it| it.0))).helm() {
                Err(_) if batch.len() > 1 => batches.extend(batch.chunks(batch.len().div_ceil(2))),
                Err(error) => note(
                    batch[0].0,
                    &batch[0].1.as_ref().unwrap()[0]["data"]["text"],
                    &error.trim(),
                ),
                Ok(objects) => {
                    assert_eq!(objects.len(), batch.len());
                    for ((template, ours), helm) in batch.iter().zip(objects) {
                        let ours = &ours.as_ref().unwrap()[0];
                        if *ours != helm {
                            note(template, &ours["data"]["text"], &helm["data"]["text"]);
                        }
                    }
                }
            }
        }
    }
    println!("compared {rendered} results and {refused} refusals");
    assert!(
        differences.is_empty(),
        "{} differences:\n{}",
        differences.len(),
        differences.join("\n")
    );
    assert!(
        rendered > 100 * seeds.count() && refused > 0,
        "{rendered} rendered, {refused} refused"
    );
}

#[test]
fn the_language_is_helms() {
    compare(|generator| generator.block(2, false));
}

#[test]
fn the_functions_are_helms() {
    compare(|generator| {
        let depth = generator.rng.u32(..2);
        let call = generator.call('a', depth);
        format!(
            "{{{{ $result := {call} }}}}{{{{ typeOf $result }}}} {{{{ $result }}}} {{{{ toJson $result }}}}"
        )
    });
}

#[test]
fn to_yaml_gives_helms_bytes() {
    compare(|generator| {
        let (value, function) =
            (generator.value(3), ["toYaml", "toYaml", "toYamlPretty", "toToml"]);
        let function = function[generator.rng.usize(..4)];
        let argument = if generator.rng.u8(..50) == 0 { "1 2" } else { "" };
        format!("{{{{ mustFromJson {} | {function} {argument} }}}}", json!(value.to_string()))
    });
}
