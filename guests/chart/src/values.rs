//! Decides which subcharts are enabled, and merges the user's values with each chart's defaults.

use plimsoll_gotemplate::{Map, Value};
use plimsoll_sdk::Diagnostic;
use plimsoll_semver::Range;

use crate::{
    chart::Chart,
    convert,
    metadata::Dependency,
    objects::{leaf, table},
};

const GLOBAL: &str = "global";

/// A chart under the name that its parent knows it by. With aliases, one chart can be several.
pub(crate) struct Instance<'a> {
    pub(crate) chart: &'a Chart,
    pub(crate) name: &'a str,
    /// The chart's values, and what it imports from its subcharts.
    defaults: Map,
    pub(crate) children: Vec<Instance<'a>>,
    /// The declared dependencies that are enabled.
    pub(crate) dependencies: Vec<&'a Dependency>,
}

/// What merging does with a null.
#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    /// A user's null removes a default, and a default that is null is dropped.
    Remove,
    /// It stays, for a subchart to act on.
    Keep,
}

/// The enabled charts, and the root's values, which hold each subchart's under its name.
pub(crate) fn resolve<'a>(chart: &'a Chart, user: &Map) -> Result<(Instance<'a>, Map), Diagnostic> {
    let mut root = Instance::new(chart, &chart.metadata.name);
    root.enable(user, "")?;
    root.import()?;
    let values = root.merged(user, Nulls::Remove)?;
    Ok((root, values))
}

fn copy(map: &Map) -> Result<Map, Diagnostic> {
    let copy = Value::from(map.clone()).deep_copy().map_err(Diagnostic::new)?;
    Ok(if let Value::Map(map) = copy { map } else { Map::default() })
}

fn matches(chart: &Chart, dependency: &Dependency) -> bool {
    chart.metadata.name == dependency.name
        && Range::parse(&dependency.range)
            .is_some_and(|range| range.contains(&chart.metadata.version))
}

impl<'a> Instance<'a> {
    fn new(chart: &'a Chart, name: &'a str) -> Self {
        let children = chart.subcharts.iter().map(|it| Self::new(it, &it.metadata.name)).collect();
        Self { chart, name, defaults: chart.values.clone(), children, dependencies: Vec::new() }
    }

    /// Applies aliases, conditions and tags. `prefix` leads from `values` to this chart's own.
    fn enable(&mut self, values: &Map, prefix: &str) -> Result<(), Diagnostic> {
        let Some(declared) = &self.chart.metadata.dependencies else { return Ok(()) };
        self.children.retain(|child| !declared.iter().any(|it| matches(child.chart, it)));
        for dependency in declared {
            let found = self.chart.subcharts.iter().find(|chart| matches(chart, dependency));
            self.children.extend(found.map(|chart| Self::new(chart, dependency.local_name())));
        }
        let values = self.merged(values, Nulls::Remove)?;
        let switch = |value| if let Some(Value::Bool(is_on)) = value { Some(is_on) } else { None };
        let tags = table(&values, "tags").unwrap_or_default();
        for dependency in declared {
            let mut paths = dependency.condition.trim().split(',').filter(|path| !path.is_empty());
            let by_condition =
                paths.find_map(|path| switch(leaf(&values, &format!("{prefix}{path}"))));
            let by_tags = dependency.tags.iter().filter_map(|tag| switch(tags.get(tag))).max();
            match by_condition.or(by_tags) {
                Some(false) => self.children.retain(|child| child.name != dependency.local_name()),
                _ => self.dependencies.push(dependency),
            }
        }
        let mut children = self.children.iter_mut();
        children.try_for_each(|child| child.enable(&values, &format!("{prefix}{}.", child.name)))
    }

    /// Adds the subcharts' defaults, and what `import-values` names, to this chart's defaults.
    fn import(&mut self) -> Result<(), Diagnostic> {
        self.children.iter_mut().try_for_each(Self::import)?;
        if self.dependencies.is_empty() {
            return Ok(());
        }
        let (values, imported) = (self.merged(&Map::default(), Nulls::Keep)?, Map::default());
        for dependency in &self.dependencies {
            for (child, parent) in &dependency.imports {
                let Some(found) = table(&values, &format!("{}.{child}", dependency.local_name()))
                else {
                    continue;
                };
                let keys = parent.rsplit('.').filter(|_| parent != ".");
                let nested =
                    keys.fold(copy(&found)?, |inner, key| convert::map([(key, inner.into())]));
                fill(&imported, &nested, Nulls::Keep);
            }
        }
        self.defaults = copy(&values)?;
        fill(&self.defaults, &imported, Nulls::Keep);
        Ok(())
    }

    fn merged(&self, given: &Map, nulls: Nulls) -> Result<Map, Diagnostic> {
        let values = copy(given)?;
        self.merge_into(&values, nulls).map(|()| values)
    }

    fn merge_into(&self, values: &Map, nulls: Nulls) -> Result<(), Diagnostic> {
        for (key, default) in copy(&self.defaults)?.pairs() {
            let is_subchart = self.children.iter().any(|child| child.name.as_bytes() == &*key);
            match (values.get(&key), &default) {
                (Some(Value::Nil), _) if nulls == Nulls::Remove => values.remove(&key),
                (Some(Value::Map(given)), Value::Map(defaults)) if is_subchart => {
                    fill(&given, defaults, Nulls::Keep)
                }
                (Some(Value::Map(given)), Value::Map(defaults)) => {
                    drop_nulls(&default, nulls);
                    fill(&given, defaults, nulls);
                }
                (Some(_), _) => {}
                (None, Value::Nil) if nulls == Nulls::Remove => {}
                (None, _) => {
                    drop_nulls(&default, nulls);
                    values.entries_mut().insert(key, default);
                }
            }
        }
        for child in &self.children {
            let Value::Map(own) = values.get(child.name).unwrap_or_else(|| Map::default().into())
            else {
                return Err(Diagnostic::new(format!(
                    "the values of the subchart `{}` must be a map",
                    child.name
                )));
            };
            values.set(child.name, own.clone());
            pass_globals(values, &own);
            child.merge_into(&own, nulls)?;
        }
        Ok(())
    }
}

fn drop_nulls(value: &Value, nulls: Nulls) {
    if let (Value::Map(map), Nulls::Remove) = (value, nulls) {
        map.entries_mut().retain(|_, value| !value.is_nil());
        map.entries().values().for_each(|inner| drop_nulls(inner, nulls));
    }
}

/// Adds to `values` what only `defaults` has.
fn fill(values: &Map, defaults: &Map, nulls: Nulls) {
    for (key, default) in defaults.pairs() {
        match (values.get(&key), default) {
            (None, default) => drop(values.entries_mut().insert(key, default)),
            (Some(Value::Nil), default) if nulls == Nulls::Remove && !default.is_nil() => {
                values.remove(key)
            }
            (Some(Value::Map(values)), Value::Map(defaults)) if !values.is_same(&defaults) => {
                fill(&values, &defaults, nulls);
            }
            _ => {}
        }
    }
}

/// The parent's globals win. As in Helm, maps below the second level are shared, not copied.
fn pass_globals(parent: &Map, child: &Map) {
    let globals = |values: &Map| values.get(GLOBAL).unwrap_or_else(|| Map::default().into());
    let (Value::Map(inherited), Value::Map(own)) = (globals(parent), globals(child)) else {
        return;
    };
    for (key, value) in inherited.pairs() {
        match (value, own.get(&key)) {
            (Value::Map(value), None) => own.set(key, Map::from_iter(value.pairs())),
            (Value::Map(value), Some(Value::Map(default))) => {
                let merged = Map::from_iter(value.pairs());
                fill(&merged, &default, Nulls::Keep);
                own.set(key, merged);
            }
            (Value::Map(_), _) | (_, Some(Value::Map(_))) => {}
            (value, _) => own.set(key, value),
        }
    }
    child.set(GLOBAL, own);
}
