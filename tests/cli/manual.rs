//! The manual's `plimsoll` commands, run page by page as a reader would, and its links.
//!
//! A registry on loopback replaces the registries that the manual names. There is no cluster, so a
//! command that needs one passes if it reports that; the cluster tests run those commands for real.

use std::{fs, path::PathBuf};

use plimsoll_harness::{Cosign, Registry, Sigstore};
use walkdir::WalkDir;

use crate::{
    integrations::{ran, tool},
    shell::{Shell, repository},
};

/// Stubs for the tools whose output the manual pipes into `plimsoll`.
const OTHER_TOOLS: &str = "helm() { cat manifests/pods.yaml; }
kubectl() { case $1 in get) cat request.yaml;; logs) cat decisions/log;; *) cat;; esac; }";

/// A command, and the lines that the page shows it to print.
type Example = (String, Vec<String>);

fn docs() -> PathBuf {
    fs::canonicalize(repository("docs")).unwrap()
}

/// Every Markdown file in `docs/`.
fn pages() -> Vec<PathBuf> {
    let files = WalkDir::new(docs()).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

fn examples(page: &str) -> Vec<Example> {
    let (mut all, mut language) = (Vec::<Example>::new(), "");
    for line in page.replace("\\\n", "").lines() {
        match (line.strip_prefix("```"), language, line.strip_prefix("$ ")) {
            (Some(name), ..) => {
                language = ["sh", "console"].into_iter().find(|it| *it == name).unwrap_or("")
            }
            (_, "sh", _) => all.push((line.into(), Vec::new())),
            (_, "console", Some(command)) => all.push((command.into(), Vec::new())),
            (_, "console", None) => all.last_mut().unwrap().1.push(line.into()),
            _ => {}
        }
    }
    all.retain(|(line, _)| {
        line.contains("| plimsoll ")
            || ["plimsoll ", "echo ", "cosign "].iter().any(|it| line.starts_with(it))
    });
    all
}

/// A folder with the files that `page` assumes its reader has.
fn working_folder(page: &str, cosign: &Cosign) -> Shell {
    let shell = Shell::with(&[]);
    let files = plimsoll_yaml::read_one(include_bytes!("manual.yaml")).unwrap().unwrap().value;
    for (names, content) in files.as_object().unwrap() {
        names.split(' ').for_each(|name| shell.write(name, content.as_str().unwrap()));
    }
    shell.write("cosign.pub", fs::read(cosign.path("cosign.pub")).unwrap());
    shell.write(
        "decisions/log",
        fs::read(repository("tests/frozen/1.0.0/decisions.jsonl")).unwrap(),
    );
    let example = |name: &str| format!("policies/examples/unbounded/{name}");
    for (name, target) in [
        ("policies", "policies".into()),
        ("migration.yaml", example("migration.yaml")),
        ("legacy", example("legacy")),
    ] {
        std::os::unix::fs::symlink(repository(&target), shell.path(name)).unwrap();
    }
    // A block that starts with a comment such as `# oslo.yaml` is that file.
    for block in ["```yaml\n# ", "```rego\n# "].iter().flat_map(|it| page.split(it).skip(1)) {
        let (name, content) = block.split("```").next().unwrap().split_once('\n').unwrap();
        shell.write(name, content);
    }
    let mut sources = vec![("admission", "rules/house-rules")];
    sources.extend((!page.contains("new render modules/")).then_some(("render", "modules")));
    sources.extend(
        (!page.contains(" my-rules &&") && !page.contains("new admission my-rules"))
            .then_some(("admission", "my-rules")),
    );
    sources.extend(page.contains("plimsoll test module").then_some(("admission", "module")));
    for (kind, path) in sources {
        shell.run(&format!("new {kind} {path}")).exits(0);
    }
    if page.contains("--output-file token") {
        fs::remove_file(shell.path("token")).unwrap();
    }
    // The frozen decision log was recorded by a module of this name.
    if page.contains("plimsoll replay") {
        shell.edit("my-rules/module.yaml", "my-rules", "unique-hosts");
    }
    shell
}

#[test]
fn every_command_of_the_manual_works() {
    let (registry, cosign, sigstore) = (Registry::start(), Cosign::generate(), Sigstore::start());
    let host = registry.address.to_string();
    // `tests/cluster/tutorial.rs` runs the tutorial against a cluster.
    let pages = pages().into_iter().filter(|path| !path.ends_with("tutorial.md"));
    let (mut tried, mut broken) = (0, Vec::new());
    for path in pages.chain([repository("README.md").into()]) {
        let page = fs::read_to_string(&path).unwrap();
        let examples = examples(&page);
        if examples.is_empty() {
            continue;
        }
        let (shell, mut printed) = (working_folder(&page, &cosign), String::new());
        shell.run(&format!("push builtin:pod-security oci://{host}/rules/house:1.0.0")).exits(0);
        for (line, shown) in examples {
            if line.starts_with("cosign ") {
                match line.contains("--key") {
                    true => cosign.sign(printed.trim()),
                    false => sigstore.cosign("alice@example.com", &format!("sign {printed}")),
                }
                continue;
            }
            // This example uses the rules in the first YAML block of its page.
            if line.starts_with("plimsoll csr -m my-rules") {
                shell.write(
                    "my-rules/rules.yaml",
                    page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap(),
                );
            }
            let mut script = line
                .replace("registry.example.com", &host)
                .replace("inside.example", &host)
                .replace(":HEX", &format!(":{}", "0".repeat(64)));
            // These servers would never exit. With `--help`, their flags are still parsed.
            if ["plimsoll operator", "plimsoll serve", "plimsoll machine"]
                .iter()
                .any(|it| line.starts_with(it))
            {
                script += " --help";
            }
            let mut command = tool(
                &shell,
                "bash",
                &["-o", "pipefail", "-c", &format!("{OTHER_TOOLS}\n{script}")],
            );
            if line.contains("--certificate-identity") {
                command.env("PLIMSOLL_TRUSTED_ROOT", sigstore.path("root.json"));
            }
            let outcome = ran(command
                .env("KUBECONFIG", shell.path("none"))
                .env_remove("KUBERNETES_SERVICE_HOST")
                .env("DOCKER_CONFIG", shell.path("")));
            let output = format!("{}{}", outcome.stdout, outcome.stderr);
            let is_as_shown = shown.iter().all(|line| line.contains('…') || output.contains(line));
            if !(output.contains("cannot find a cluster") || (outcome.code < 2 && is_as_shown)) {
                broken.push(format!("{}: {line}\n{output}", path.display()));
            }
            (printed, tried) = (outcome.stdout, tried + 1);
        }
    }
    assert!(broken.is_empty() && tried > 50, "of {tried}:\n{}", broken.join("\n"));
}

/// The targets of a page's links, except those to other sites. Code has no links.
fn links(page: &str) -> Vec<&str> {
    let paragraphs = page.split("```").step_by(2).flat_map(|text| text.split("\n\n"));
    let prose = paragraphs.flat_map(|text| text.split('`').step_by(2));
    let targets = prose.flat_map(|text| text.split("](").skip(1));
    targets.filter_map(|it| it.split(')').next()).filter(|it| !it.contains("://")).collect()
}

/// The anchors of a page's headings, as both mdBook and GitHub derive them.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    prose.filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_works_in_the_files_and_in_the_book() {
    let (book, mut broken) = (pages(), Vec::new());
    let readmes = ["README.md", "policies/README.md", "policies/examples/unbounded/README.md"];
    for path in book.iter().cloned().chain(readmes.map(|it| repository(it).into())) {
        for link in links(&fs::read_to_string(&path).unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let Ok(target) = target.canonicalize() else {
                broken.push(format!("{}: {link}: no such file", path.display()));
                continue;
            };
            if !anchor.is_empty()
                && !anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.into())
            {
                broken.push(format!("{}: {link}: no such heading", path.display()));
            }
            // The book has only what is in `docs/`, and mdBook renames `README.md` to `index.html`.
            let is_in_book = target.starts_with(docs()) && !target.ends_with("README.md");
            if book.contains(&path) && !path.ends_with("SUMMARY.md") && !is_in_book {
                broken.push(format!("{}: {link}: not in the book", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_summary_lists_every_page() {
    let summary = docs().join("SUMMARY.md");
    let text = fs::read_to_string(&summary).unwrap();
    let listed: Vec<_> = links(&text).into_iter().map(|link| docs().join(link)).collect();
    let missing: Vec<_> =
        pages().into_iter().filter(|page| *page != summary && !listed.contains(page)).collect();
    assert!(missing.is_empty(), "docs/SUMMARY.md lacks {missing:#?}");
}
