//! `./dev bench peers CHART...`: `render` beside `helm template`, on charts from elsewhere.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use plimsoll_harness::Scratch;

use crate::{Result, command, row};

const ROUNDS: usize = 3;

/// How long `line` takes, and the names of the objects that it prints. Their content may be random.
fn run(folder: &Scratch, line: &str) -> Result<(Duration, Option<BTreeSet<String>>)> {
    let started = Instant::now();
    let output = command(folder, line).env("KUBECONFIG", "/dev/null").output()?;
    let (took, text) = (started.elapsed(), String::from_utf8(output.stdout)?);
    let documents = plimsoll_yaml::split(&text);
    let objects = documents.iter().filter_map(|it| plimsoll_yaml::helm::read(it.text()).ok()?);
    let objects =
        objects.flat_map(|it| it.value["items"].as_array().cloned().unwrap_or(vec![it.value]));
    let names = objects.map(|it| format!("{} {}", it["kind"], it["metadata"]["name"]));
    Ok((took, output.status.success().then(|| names.collect())))
}

pub(crate) fn measure(folder: &Scratch, charts: &[String]) -> Result {
    // Fills the compile cache.
    run(folder, &format!("bare/bin/plimsoll render -m {}", charts[0]))?;
    let mut medians = Vec::new();
    for (index, chart) in charts.iter().enumerate() {
        eprintln!("{} of {}: {chart}", index + 1, charts.len());
        let ours = format!(
            "bare/bin/plimsoll render -m {chart} --release demo --kubernetes-version 1.34.3"
        );
        let theirs =
            format!("helm template demo {chart} --kube-version 1.34.3 --include-crds --skip-tests");
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            let (our, their) = (run(folder, &ours)?, run(folder, &theirs)?);
            if our.1 != their.1 {
                return Err(format!("{chart}: the two sides do not give the same objects").into());
            }
            times[0].push(our.0);
            times[1].push(their.0);
        }
        medians.push((chart, times.map(|mut all| *all.select_nth_unstable(ROUNDS / 2).1)));
    }
    let speed = |[ours, theirs]: [Duration; 2]| theirs.div_duration_f64(ours);
    let print = |work: &str, times: [Duration; 2]| {
        let [ours, theirs] = times.map(|it| format!("{} ms", it.as_millis()));
        row(work, &ours, &theirs, &format!("{:.2} times as fast", speed(times)));
    };
    medians.sort_by(|one, other| speed(one.1).total_cmp(&speed(other.1)));
    let slower = medians.iter().filter(|it| speed(it.1) < 1.0).count();
    print(
        &format!("All {} charts, of which {slower} are slower", charts.len()),
        [0, 1].map(|side| medians.iter().map(|it| it.1[side]).sum()),
    );
    print("The chart with the median ratio", medians[medians.len() / 2].1);
    medians
        .iter()
        .take(slower.max(1))
        .for_each(|(chart, times)| print(&format!("`{chart}`"), *times));
    Ok(())
}
