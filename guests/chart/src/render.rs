//! Renders the enabled charts' templates, in Helm's order.

use std::rc::Rc;

use plimsoll_gotemplate::{Error, Executor, File, Map, Templates, Value};
use plimsoll_sdk::{
    Diagnostic, Position, Stop,
    contract::chart::{Details, METADATA_FILE},
    render::Request,
};
use plimsoll_semver::{Range, Version};

use crate::{
    chart::{Chart, is_partial},
    context::Context,
    convert, explain,
    functions::Functions,
    manifests::Manifests,
    objects::{self, FILES, VALUES, table},
    values::{self, Instance},
};

/// Helm's limit leaves a name's suffixes ten characters.
const MAX_RELEASE_NAME: usize = 53;

/// A template of one enabled chart.
struct Entry<'a> {
    /// Such as `shop/charts/db/templates/service.yaml`.
    name: String,
    base_path: String,
    file: &'a Result<Rc<File>, Error>,
    /// The dot of all templates of that chart.
    root: Map,
}

pub(crate) fn render(
    chart: &Chart,
    request: &Request,
    context: &Context<'_>,
) -> Result<String, Stop> {
    let user = match convert::user_values(&request.values, "", &context.release.integers) {
        Value::Map(user) => user,
        _ => Map::default(),
    };
    let (root, values) = values::resolve(chart, &user)?;
    let problems = check_values(&root, &values, "values");
    if !problems.is_empty() {
        return Err(problems.into());
    }
    let mut manifests = Manifests::new(context.release.locates_fields);
    if context.release.only_values {
        return Ok(manifests.finish(Details::default()));
    }
    let shared = convert::map([
        ("Release", release(request, context)?.into()),
        ("Capabilities", objects::capabilities(&context.capabilities)),
    ]);
    check_kubernetes(chart, &shared)?;
    let mut entries = Vec::new();
    collect(&root, root.name, values, &shared, &mut entries);
    run(entries, context, &mut manifests).map_err(|problem| without_secrets(problem, context))?;
    // CRDs can be megabytes, and a round that misses a fact is discarded.
    if !context.facts.has_missed() {
        manifests.add_definitions(&root)?;
    }
    let mut details = Details::default();
    details.generated = std::mem::take(&mut context.draws.borrow_mut().generated);
    details.uses_seed = context.draws.borrow().is_used();
    details.shortest_validity = context.shortest_validity.get();
    Ok(manifests.finish(details))
}

fn check_values(instance: &Instance<'_>, values: &Map, path: &str) -> Vec<Diagnostic> {
    let mut problems = match &instance.chart.schema {
        Some(Ok(schema)) => schema.check(&values.clone().into(), path),
        Some(Err(problem)) => vec![problem.clone()],
        None => Vec::new(),
    };
    for child in &instance.children {
        if let Some(Value::Map(own)) = values.get(child.name) {
            problems.extend(check_values(child, &own, &format!("{path}.{}", child.name)));
        }
    }
    problems
}

fn release(request: &Request, context: &Context<'_>) -> Result<Map, Diagnostic> {
    let (release, name) = (&context.release, context.release.name.as_str());
    let is_end = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    let is_label = |it: &str| {
        it.starts_with(is_end)
            && it.ends_with(is_end)
            && it.split('-').all(|it| it.chars().all(is_end))
    };
    if name.len() > MAX_RELEASE_NAME || !name.split('.').all(is_label) {
        return Err(Diagnostic::new(format!("`{name}` cannot be a release's name")).with_help(
            format!("use up to {MAX_RELEASE_NAME} lowercase letters, digits, `-` and `.`"),
        ));
    }
    Ok(convert::map([
        ("Name", name.into()),
        ("Namespace", request.namespace.as_str().into()),
        ("Revision", Value::int(release.revision.into())),
        ("IsInstall", (!release.is_upgrade).into()),
        ("IsUpgrade", release.is_upgrade.into()),
        // It reaches selectors, which cannot be changed once Helm has made them.
        ("Service", "Helm".into()),
    ]))
}

fn check_kubernetes(chart: &Chart, shared: &Map) -> Result<(), Diagnostic> {
    let (range, capabilities) =
        (&chart.metadata.kubernetes_range, shared.get_or_zero(b"Capabilities"));
    let version = capabilities.field("KubeVersion").map(objects::short_version).unwrap_or_default();
    let fits = Range::parse(range)
        .zip(Version::parse(&version))
        .is_some_and(|(all, it)| all.contains(&it));
    if range.is_empty() || fits {
        return Ok(());
    }
    let message = format!("the chart needs Kubernetes `{range}`, but this is {version}");
    Err(Diagnostic::new(message).at(Position::new(METADATA_FILE, 0, 0)))
}

/// Lists the templates of `instance` and its subcharts, and returns their dot.
fn collect<'a>(
    instance: &Instance<'a>,
    path: &str,
    values: Map,
    shared: &Map,
    entries: &mut Vec<Entry<'a>>,
) -> Map {
    let (chart, root, subcharts) = (instance.chart, Map::from_iter(shared.pairs()), Map::default());
    for child in &instance.children {
        let own = table(&values, child.name).unwrap_or_default();
        subcharts.set(
            child.name,
            collect(child, &format!("{path}/charts/{}", child.name), own, shared, entries),
        );
    }
    root.set(
        "Chart",
        chart.metadata.to_value(instance.name, &instance.dependencies, chart.folder.is_empty()),
    );
    root.set("Files", chart.files.typed(&FILES));
    root.set("Values", values.typed(&VALUES));
    root.set("Subcharts", subcharts);
    for (name, file) in &chart.templates {
        let (name, base_path) = (format!("{path}/{name}"), format!("{path}/templates"));
        entries.push(Entry { name, base_path, file, root: root.typed(&VALUES) });
    }
    root
}

fn run(
    mut entries: Vec<Entry<'_>>,
    context: &Context<'_>,
    manifests: &mut Manifests,
) -> Result<(), Diagnostic> {
    // The last definition of a name wins, so a parent's replaces a subchart's.
    entries.sort_by_cached_key(|it| (it.name.matches('/').count(), it.name.clone()));
    entries.reverse();
    entries.dedup_by(|one, other| one.name == other.name);
    let mut templates = Templates::default();
    for Entry { name, file, .. } in &entries {
        templates.add(name, file.as_ref().map_err(explain::template)?);
        if let Some((_, path)) = name.split_once('/').filter(|_| !is_partial(name)) {
            context.draws.borrow_mut().files.insert(name.clone().into(), path.into());
        }
    }
    let functions = Functions(Some(context));
    let mut executor = Executor::new(&templates, &functions);
    for Entry { name, base_path, file, root } in entries.iter().filter(|it| !is_partial(&it.name)) {
        let template =
            convert::map([("Name", name.as_str().into()), ("BasePath", base_path.as_str().into())]);
        root.set("Template", template.typed(&VALUES));
        match (executor.run(name, root.clone().into()), file) {
            // This round is discarded. The other files may need facts too.
            _ if context.facts.has_missed() => {}
            (Err(error), _) => return Err(explain::template(&error)),
            (Ok(rendered), Ok(file)) if !name.ends_with("NOTES.txt") => {
                manifests.add(name, &file.body, rendered)?
            }
            _ => {}
        }
    }
    Ok(())
}

/// A chart may put a password that it has just generated into the message of a `fail`.
fn without_secrets(mut problem: Diagnostic, context: &Context<'_>) -> Diagnostic {
    for generated in context.draws.borrow().generated.iter().filter(|it| it.text.len() >= 4) {
        let text = generated.text.split_whitespace().collect::<Vec<_>>().join(" ");
        for form in [data_encoding::BASE64.encode(generated.text.as_bytes()), text] {
            problem.message = problem.message.replace(&form, "[redacted]");
        }
    }
    problem
}
