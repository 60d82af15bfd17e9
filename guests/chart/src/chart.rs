//! Sorts a chart's files into templates, values, subcharts and other files.

use std::{collections::BTreeMap, rc::Rc};

use plimsoll_gotemplate::{Error, File, Map, Value, compile};
use plimsoll_sdk::{
    Diagnostic, Position,
    contract::chart::{METADATA_FILE, SCHEMA_FILE},
};
use plimsoll_yaml::helm;

use crate::{
    convert::{self, Numbers},
    explain,
    functions::Functions,
    metadata::Metadata,
    schema::Schema,
};

/// Real charts nest three or four deep.
const MAX_DEPTH: usize = 20;

pub(crate) struct Chart {
    /// Its folder in the module, with a final `/` unless it is the root.
    pub(crate) folder: String,
    pub(crate) metadata: Metadata,
    pub(crate) values: Map,
    /// An error is reported only if the chart is enabled, as are those of templates.
    pub(crate) schema: Option<Result<Schema, Diagnostic>>,
    /// By their paths in the chart.
    pub(crate) templates: Vec<(String, Result<Rc<File>, Error>)>,
    /// `.Files`.
    pub(crate) files: Map,
    pub(crate) subcharts: Vec<Chart>,
}

/// Whether a template only defines others, and is not rendered.
pub(crate) fn is_partial(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
}

/// The templates that have been compiled, by their path in their chart and their length. A library
/// chart is often in every subchart again.
#[derive(Default)]
pub(crate) struct Compiled<'a>(BTreeMap<(usize, &'a str), Rc<File>>);

impl<'a> Compiled<'a> {
    fn get(&mut self, folder: &str, name: &'a str, text: &[u8]) -> Result<Rc<File>, Error> {
        let (path, key) = (format!("{folder}{name}"), (text.len(), name));
        if let Some(known) = self.0.get(&key).filter(|it| it.body.text() == text) {
            return Ok(known.renamed(&path).into());
        }
        let file = Rc::new(compile(&path, text.into(), &Functions(None))?);
        self.0.insert(key, file.clone());
        Ok(file)
    }
}

impl Chart {
    /// Reads the chart in `folder`, to which the paths of `files` are relative.
    pub(crate) fn read<'a>(
        folder: &str,
        files: BTreeMap<&'a str, &[u8]>,
        depth: usize,
        compiled: &mut Compiled<'a>,
    ) -> Result<Self, Diagnostic> {
        let path = |name: &str| format!("{folder}{name}");
        let problem =
            |name, message: &str| Diagnostic::new(message).at(Position::new(path(name), 0, 0));
        let text = |name| match files.get(name) {
            Some(bytes) => {
                plimsoll_yaml::decode_utf8(bytes).map_err(|it| it.diagnostic(&path(name)))
            }
            None => Ok("".into()),
        };
        let document = |name| helm::read(&text(name)?).map_err(|it| it.diagnostic(&path(name)));
        if depth > MAX_DEPTH {
            return Err(problem(METADATA_FILE, &format!("subcharts nest over {MAX_DEPTH} deep")));
        }
        let Some(declared) = document(METADATA_FILE)? else {
            let help = match depth {
                0 => "it needs the chart's `apiVersion`, `name` and `version`",
                _ => {
                    "everything in `charts/` must be a chart, unless its name starts with `_` or `.`"
                }
            };
            return Err(problem(METADATA_FILE, "the file is missing or empty").with_help(help));
        };
        let (requirements, requirements_path) =
            (document("requirements.yaml")?, path("requirements.yaml"));
        let requirements = requirements.as_ref().map(|it| (requirements_path.as_str(), it));
        let metadata = Metadata::read((&path(METADATA_FILE), &declared), requirements)?;
        let values = helm::read_values(&text("values.yaml")?)
            .map_err(|it| it.diagnostic(&path("values.yaml")))?;
        let mut chart = Self {
            folder: folder.into(),
            values: convert::to_map(&values, Numbers::Floats),
            schema: files.get(SCHEMA_FILE).map(|bytes| Schema::read(&path(SCHEMA_FILE), bytes)),
            templates: Vec::new(),
            files: Map::default(),
            subcharts: Vec::new(),
            metadata,
        };

        let mut subcharts = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (name, bytes) in files {
            match (name, name.split_once('/')) {
                (METADATA_FILE | SCHEMA_FILE | "Chart.lock" | "values.yaml", _) => {}
                ("requirements.yaml" | "requirements.lock", _)
                    if !chart.metadata.is_first_format => {}
                (_, Some(("templates", _))) if chart.metadata.is_library && !is_partial(name) => {}
                (_, Some(("templates", _))) => {
                    chart.templates.push((name.into(), compiled.get(folder, name, bytes)));
                }
                (_, Some(("charts", inner))) if !name.ends_with(".prov") => {
                    let (subchart, inner) = inner.split_once('/').unwrap_or((inner, ""));
                    subcharts.entry(subchart).or_default().insert(inner, bytes);
                }
                _ => chart.files.set(name, Value::Bytes(bytes.into())),
            }
        }
        for (name, files) in subcharts.into_iter().filter(|it| !it.0.starts_with(['_', '.'])) {
            let folder = path(&format!("charts/{name}/"));
            chart.subcharts.push(Self::read(&folder, files, depth + 1, compiled)?);
        }
        Ok(chart)
    }

    /// Refuses a root chart that no values could render, and returns its warnings.
    pub(crate) fn check(&self) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        let mut problems = Vec::new();
        if self.metadata.is_library {
            let message = "a library chart has no objects of its own";
            let problem = Diagnostic::new(message).with_help("name a chart that depends on it");
            problems.push(problem.at(Position::new(METADATA_FILE, 0, 0)));
        }
        for dependency in self.metadata.dependencies.iter().flatten() {
            if !self.subcharts.iter().any(|it| it.metadata.name == dependency.name) {
                let message = format!("the dependency `{}` is not in `charts/`", dependency.name);
                let help = "`plimsoll build` fetches it into the module, and `helm dependency build` into the folder";
                problems
                    .push(Diagnostic::new(message).at(dependency.position.clone()).with_help(help));
            }
        }
        problems.extend(
            self.templates.iter().filter_map(|it| it.1.as_ref().err()).map(explain::template),
        );
        problems.extend(self.schema.iter().filter_map(|it| it.as_ref().err()).cloned());
        if problems.is_empty() { Ok(self.warnings()) } else { Err(problems) }
    }

    fn warnings(&self) -> Vec<Diagnostic> {
        let own = self.schema.iter().flatten().filter_map(Schema::warning);
        own.chain(self.subcharts.iter().flat_map(Self::warnings)).collect()
    }
}
