//! Checks the dependencies of components offline, and orders the components by them.

use plimsoll_contract::Diagnostic;

use crate::{
    engine::{Engine, Level},
    error::{Error, Result},
    modules::LoadedModule,
    site::{Dependencies, Site},
};

impl Engine {
    /// `modules`, each after those that it depends on. Refuses what the operator would never apply.
    pub(crate) fn in_dependency_order<'a>(
        &self,
        modules: &'a [LoadedModule],
        sites: &[Site],
    ) -> Result<Vec<&'a LoadedModule>> {
        let edges =
            |it: &LoadedModule| (it.named.name.clone(), it.named.component().depends_on.clone());
        let all: Dependencies = modules.iter().map(edges).collect();
        let scope = |it: &LoadedModule| it.named.component().scope_of(it.named.module.manifest());
        let mut ranked = Error::collect(modules.iter().map(|module| {
            let name = &module.named.name;
            let refuse = |problem| module.named.explain(vec![Diagnostic::new(problem)]);
            let needed = all.of(name).map_err(refuse)?;
            for other in &needed {
                let Some(given) = modules.iter().find(|it| it.named.name == *other) else {
                    let message = format!("assuming that `{other}` is ready, as `{name}` needs");
                    self.report(Level::Warning, Diagnostic::new(message));
                    continue;
                };
                for site in sites.iter().filter(|site| site.wants(name, scope(module))) {
                    Dependencies::check_enabled(site, other, scope(given)).map_err(refuse)?;
                }
            }
            Ok((needed.len(), module))
        }))?;
        // A component has more dependencies than any one of them has.
        ranked.sort_by_key(|(count, _)| *count);
        Ok(ranked.into_iter().map(|(_, module)| module).collect())
    }
}
