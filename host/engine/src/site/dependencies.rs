//! Which components depend on which.

use std::collections::BTreeMap;

use plimsoll_runtime::Scope;

use super::resource::Site;

/// Each component's `spec.component.dependsOn`, by its name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dependencies(BTreeMap<String, Vec<String>>);

impl FromIterator<(String, Vec<String>)> for Dependencies {
    fn from_iter<T: IntoIterator<Item = (String, Vec<String>)>>(all: T) -> Self {
        Self(all.into_iter().collect())
    }
}

impl Dependencies {
    /// Every component that `name` depends on, directly or not, each after its own dependencies.
    /// The error describes a cycle.
    pub fn of<'a>(&'a self, name: &'a str) -> Result<Vec<&'a str>, String> {
        let mut found = Vec::new();
        self.visit(name, &mut Vec::new(), &mut found)?;
        found.pop();
        Ok(found)
    }

    /// Refuses a `site` that does not enable the dependency `name`, which has `scope`.
    pub fn check_enabled(site: &Site, name: &str, scope: Scope) -> Result<(), String> {
        let problem =
            || format!("depends on `{name}`, which Site `{}` does not enable", site.name());
        site.wants(name, scope).then_some(()).ok_or_else(problem)
    }

    fn visit<'a>(
        &'a self,
        name: &'a str,
        path: &mut Vec<&'a str>,
        found: &mut Vec<&'a str>,
    ) -> Result<(), String> {
        if let Some(start) = path.iter().position(|it| *it == name) {
            let cycle = path[start..].join("` -> `");
            return Err(format!("its dependencies form a cycle: `{cycle}` -> `{name}`"));
        }
        if !found.contains(&name) {
            path.push(name);
            for next in self.0.get(name).into_iter().flatten() {
                self.visit(next, path, found)?;
            }
            found.extend(path.pop());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(edges: &[(&str, &str)]) -> Dependencies {
        let names = |text: &str| text.split(' ').map(String::from).collect();
        edges.iter().map(|(name, others)| (name.to_string(), names(others))).collect()
    }

    #[test]
    fn lists_a_dependency_once_and_after_its_own() {
        let all = graph(&[("app", "db cache"), ("db", "disk"), ("cache", "disk")]);
        assert_eq!(all.of("app").unwrap(), ["disk", "db", "cache"]);
        assert!(all.of("disk").unwrap().is_empty());
    }

    #[test]
    fn names_the_cycle_that_a_component_leads_to() {
        let all = graph(&[("app", "db"), ("db", "disk"), ("disk", "db")]);
        assert!(all.of("app").unwrap_err().ends_with("cycle: `db` -> `disk` -> `db`"));
    }
}
