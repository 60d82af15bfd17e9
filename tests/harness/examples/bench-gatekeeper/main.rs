//! `./dev bench gatekeeper FOLDER`: the Rego of Gatekeeper's library in Plimsoll and in OPA.

mod library;
mod sides;

use std::{
    collections::BTreeSet, env, error::Error, net::SocketAddr, path::PathBuf, process::Command,
    time::Duration,
};

use plimsoll_harness::{
    Load, Process, Scratch, free_address, http,
    json::{items, text},
};
use serde_json::Value;

use self::library::{Library, matches};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 5;
/// `opa bench` takes seconds for one request, so only every so many are timed alone.
const STRIDE: usize = 10;
/// The paths of the two webhooks. As in every pair here, Plimsoll's is the first.
const PATHS: [&str; 2] = ["/validate", "/v0/data/main/review"];

fn main() -> Result {
    let [plimsoll, checkout] = &Vec::from_iter(env::args_os().skip(1).map(PathBuf::from))[..]
    else {
        return Err("give the absolute path of a checkout of gatekeeper-library".into());
    };
    let (mut library, folder) = (Library::default(), checkout.join("library"));
    library
        .add(&folder)
        .map_err(|error| format!("`{}` cannot be read: {error}", folder.display()))?;
    if library.cases.is_empty() {
        return Err(format!("`{}` has no suite with a case", folder.display()).into());
    }
    let tools = Tools { plimsoll: plimsoll.canonicalize()?, cache: Scratch::default() };
    println!("| Work | Plimsoll | OPA | Ratio |\n|---|---|---|---|");
    whole_library(&tools, &library)?;
    single_templates(&tools, &library)
}

/// Each sample meets all the Constraints that match it, as it would in a cluster.
fn whole_library(tools: &Tools, library: &Library) -> Result {
    let (folder, requests) =
        (Scratch::default(), Vec::from_iter(library.cases.iter().map(|it| &it.1)));
    let all = sides::write(&folder, library, &library.constraints, &requests);
    let servers = tools.serve(&folder);
    let (mut bodies, mut expected) = (Vec::new(), Vec::new());
    for body in all {
        if let Some(found) = agreed_violations(&servers, &body)? {
            bodies.push(body);
            expected.push(found);
        }
    }
    let failed = requests.len() - bodies.len();
    eprintln!("{failed} requests are not timed, since a template fails on them on both sides");
    let mut runs = [Vec::new(), Vec::new()];
    for side in [0, 1].repeat(ROUNDS) {
        let (address, path, duration) = (servers[side].1, PATHS[side], Duration::from_secs(3));
        let served = Load { address, path, bodies: &bodies, connections: 16, duration }.run();
        for (index, response) in served.responses.keys() {
            if violations(response)? != expected[*index] {
                return Err(format!("under load, `{path}` answers otherwise: {response}").into());
            }
        }
        runs[side].push((served.rate(), served.p99(""), servers[side].0.memory("VmHWM")));
    }
    drop(servers);
    let [ours, theirs] = runs.map(|mut runs| {
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        runs[ROUNDS / 2]
    });
    let cost = |(rate, p99, memory)| format!("{rate:.0} a second, p99 {p99:.1?}, {memory:.0} MiB");
    let (constraints, count) = (library.constraints.len(), bodies.len());
    println!(
        "| Webhook, {constraints} Constraints, {count} requests with {} violations | {} | {} | {:.1} times as many |",
        expected.iter().flatten().count(),
        cost(ours),
        cost(theirs),
        ours.0 / theirs.0,
    );
    let times = bodies.iter().step_by(STRIDE).map(|body| tools.one_call(&folder, body));
    report(&format!("One call, {constraints} Constraints"), &times.collect::<Result<Vec<_>>>()?);
    Ok(())
}

/// Each template alone, on its first sample. With so little Rego, the cost of a sandbox counts most.
fn single_templates(tools: &Tools, library: &Library) -> Result {
    let (mut seen, mut times) = (BTreeSet::new(), Vec::new());
    for (index, request) in &library.cases {
        let constraints = &library.constraints[*index..=*index];
        if matches(&constraints[0], request) && seen.insert(text(&constraints[0]["kind"])) {
            let folder = Scratch::default();
            let bodies = sides::write(&folder, library, constraints, &[request]);
            agreed_violations(&tools.serve(&folder), &bodies[0])?
                .ok_or("a template fails on its own sample")?;
            times.push(tools.one_call(&folder, &bodies[0])?);
        }
    }
    report("One call, one Constraint", &times);
    Ok(())
}

fn report(work: &str, times: &[[f64; 2]]) {
    let count = times.len();
    let [ours, theirs] =
        [0, 1].map(|side| times.iter().map(|it| it[side]).sum::<f64>() / count as f64);
    let mut ratios = Vec::from_iter(times.iter().map(|it| it[1] / it[0]));
    ratios.sort_by(f64::total_cmp);
    println!(
        "| {work}, mean of {count} requests | {ours:.0} µs | {theirs:.0} µs | {:.1} times as fast (least {:.1}, median {:.1}, {} under 2) |",
        theirs / ours,
        ratios[0],
        ratios[count / 2],
        ratios.partition_point(|it| *it < 2.0),
    );
}

/// The violations in a response, each with the name of its Constraint.
fn violations(review: &str) -> Result<Vec<String>> {
    let response = serde_json::from_str::<Value>(review).unwrap_or_default()["response"].take();
    let mut all = Vec::from_iter(
        text(&response["status"]["message"]).split_terminator("; ").map(String::from),
    );
    all.sort();
    if response["allowed"] != all.is_empty() {
        return Err(format!("the answer has no verdict that fits its violations: {review}").into());
    }
    Ok(all)
}

/// The violations of a request, or `None` if a template fails on it, which ends OPA's whole query.
/// It is an error unless the two sides agree.
fn agreed_violations(
    servers: &[(Process, SocketAddr); 2],
    body: &str,
) -> Result<Option<Vec<String>>> {
    let ask = |side: usize| http::send(servers[side].1, None, "POST", PATHS[side], body.to_owned());
    let (ours, theirs) = (violations(&ask(0)?.text)?, ask(1)?.text);
    if theirs.contains("eval_conflict_error") && ours.iter().any(|it| it.contains(": rego:")) {
        return Ok(None);
    }
    if ours != violations(&theirs)? {
        return Err(format!("on {body}\nPlimsoll finds {ours:?}\nand OPA answers {theirs}").into());
    }
    Ok(Some(ours))
}

struct Tools {
    plimsoll: PathBuf,
    cache: Scratch,
}

impl Tools {
    /// The two programs, each with its words, in a folder that [`sides::write`] has filled.
    fn commands(&self, folder: &Scratch, ours: &str, theirs: &str) -> [Command; 2] {
        let mut commands = [Command::new(&self.plimsoll), Command::new("opa")];
        commands[0].args(ours.split(' ')).args(["-m", "ours", "--facts", "facts.yaml"]);
        commands[1].args(theirs.split(' ')).arg("--v0-compatible");
        for command in &mut commands {
            command.current_dir(folder.path()).env("PLIMSOLL_CACHE_DIR", self.cache.path());
        }
        commands
    }

    fn serve(&self, folder: &Scratch) -> [(Process, SocketAddr); 2] {
        let addresses = [free_address(), free_address()];
        let ours = format!("serve --log-level=error --listen={}", addresses[0]);
        let theirs = format!(
            "run --server --skip-version-check --log-level=error theirs --addr={}",
            addresses[1]
        );
        let mut commands = self.commands(folder, &ours, &theirs);
        [0, 1].map(|at| (Process::listening(&mut commands[at], addresses[at]), addresses[at]))
    }

    /// The mean time of a call on each side, in microseconds. Only Plimsoll's includes parsing.
    fn one_call(&self, folder: &Scratch, body: &str) -> Result<[f64; 2]> {
        folder.write("review.json", body);
        let ours = "bench review.json --no-defaults --duration=1s -o json";
        let theirs = "bench -d theirs -i review.json --metrics=false -f json data.main.review";
        let [ours, theirs] = self.commands(folder, ours, theirs).map(|mut command| {
            let output = command.output()?;
            let complaint = |_| format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr));
            Result::<Value>::Ok(serde_json::from_slice(&output.stdout).map_err(complaint)?)
        });
        let (ours, theirs) = (ours?, theirs?);
        let micros =
            |nanos: &Value| nanos.as_f64().map(|it| it / 1000.0).ok_or("a report has no time");
        let calls = theirs["N"].as_f64().ok_or("OPA's report has no count")?;
        Ok([micros(&ours["results"][0]["nanoseconds"]["mean"])?, micros(&theirs["T"])? / calls])
    }
}
