//! What a program defines and uses, as its text shows it.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_goregex::Regex;
use regorus::unstable::{Expr, Module, Ref};

use crate::{Place, Problem, builtins, syntax};

/// The packages of a program.
#[derive(Debug, Default)]
pub struct Outline {
    rules: Vec<RuleName>,
    /// The package of each file, and what the file itself uses.
    files: Vec<(Vec<String>, Uses)>,
}

/// A rule that is not a function. It may have several definitions.
#[derive(Clone, Debug)]
pub struct RuleName {
    /// Such as `main` or `lib.images`.
    pub package: String,
    /// Such as `deny`.
    pub name: String,
    /// Where its first definition is.
    pub place: Place,
    pub(crate) path: String,
}

/// A path under `data`.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The keys after `data`. A computed one is `None`.
    pub keys: Vec<Option<String>>,
    /// Where it is written.
    pub place: Place,
}

/// What some Rego needs from outside.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// What it reads of `data`, packages included.
    pub data: Vec<Reference>,
    /// Whether it calls `time.now_ns`.
    pub time: bool,
    /// Its calls of functions that OPA has, but that cannot run here.
    pub unavailable: Vec<Problem>,
}

/// The number of arguments of each function that a program defines, by its path under `data`.
type Functions<'m> = BTreeMap<Vec<&'m str>, usize>;

impl Outline {
    /// Fails on a call that OPA would not compile. regorus notices one only when it is reached, and
    /// then may take it for undefined.
    pub(crate) fn of(modules: &[Ref<Module>]) -> Result<Self, Vec<Problem>> {
        let (mut outline, mut functions) = (Self::default(), Functions::new());
        let mut seen = BTreeSet::new();
        for (file, module) in modules.iter().enumerate() {
            let package = syntax::names(&module.package.refr);
            for rule in &module.policy {
                let (defined, arguments) = syntax::head(rule);
                let names = syntax::names(defined);
                let path = [&package[..], &names].concat();
                match (arguments, &names[..]) {
                    (Some(count), _) => _ = functions.insert(path, count),
                    (None, [name]) if seen.insert(path.clone()) => outline.rules.push(RuleName {
                        package: package.join("."),
                        name: (*name).into(),
                        place: Place::of(file, rule.span()),
                        path: rule_path(&path),
                    }),
                    _ => {}
                }
            }
        }
        let mut problems = Vec::new();
        for (file, module) in modules.iter().enumerate() {
            let package = syntax::names(&module.package.refr);
            let mut reader =
                Reader { file, module, functions: &functions, uses: Uses::default(), problems };
            module.policy.iter().for_each(|rule| syntax::walk(rule, &mut |it| reader.visit(it)));
            outline.files.push((package.into_iter().map(String::from).collect(), reader.uses));
            problems = reader.problems;
        }
        if problems.is_empty() { Ok(outline) } else { Err(problems) }
    }

    /// Every rule, in the order of the files.
    pub fn rules(&self) -> &[RuleName] {
        &self.rules
    }

    /// The package of the file with this index.
    pub fn package_of(&self, file: usize) -> Option<String> {
        self.files.get(file).map(|(package, _)| package.join("."))
    }

    /// Whether `reference` may lead into a package.
    pub fn defines(&self, reference: &Reference) -> bool {
        self.files.iter().any(|(package, _)| reference.may_reach(package))
    }

    /// What `package` uses, together with the packages that it reads.
    pub fn uses(&self, package: &str) -> Uses {
        let (mut all, mut rest) = (Uses::default(), Vec::from_iter(&self.files));
        loop {
            let is_reached = |(own, _): &mut &(Vec<String>, Uses)| {
                own.join(".") == package || all.data.iter().any(|it| it.may_reach(own))
            };
            let reached = Vec::from_iter(rest.extract_if(.., is_reached));
            if reached.is_empty() {
                return all;
            }
            for (_, uses) in reached {
                all.data.extend(uses.data.clone());
                all.unavailable.extend(uses.unavailable.clone());
                all.time |= uses.time;
            }
        }
    }
}

impl Uses {
    /// Whether it may read from `package`.
    pub fn reads(&self, package: &str) -> bool {
        let names = Vec::from_iter(package.split('.').map(String::from));
        self.data.iter().any(|reference| reference.may_reach(&names))
    }
}

impl Reference {
    /// The key at `index`, if it is written out.
    pub fn key(&self, index: usize) -> Option<&str> {
        self.keys.get(index)?.as_deref()
    }

    fn may_reach(&self, package: &[String]) -> bool {
        self.keys.iter().zip(package).all(|(key, name)| key.as_ref().is_none_or(|it| it == name))
    }
}

/// Such as `data.main.deny` or `data["my-package"].deny`.
fn rule_path(names: &[&str]) -> String {
    let step = |name: &&str| match name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
        true => format!(".{name}"),
        false => format!("[{}]", serde_json::Value::from(*name)),
    };
    format!("data{}", String::from_iter(names.iter().map(step)))
}

struct Reader<'m> {
    file: usize,
    module: &'m Module,
    functions: &'m Functions<'m>,
    uses: Uses,
    problems: Vec<Problem>,
}

impl<'m> Reader<'m> {
    /// The path under `data` that `name` stands for, if it is `data` itself or an import from it.
    fn root(&self, name: &str) -> Option<Vec<&'m str>> {
        let imported = self.module.imports.iter().find_map(|import| {
            let path = syntax::names(&import.refr);
            let alias = import.r#as.as_ref().map(|it| it.text()).or(path.last().copied());
            (alias == Some(name) && path.first() == Some(&"data")).then(|| path[1..].to_vec())
        });
        imported.or_else(|| (name == "data").then(Vec::new))
    }

    fn visit(&mut self, expr: &'m Expr) {
        let chain = if let Expr::Call { fcn, .. } = expr { fcn } else { expr };
        let place = Place::of(self.file, chain.span());
        if let Some((name, keys)) = syntax::reference(chain)
            && let Some(root) = self.root(name)
        {
            let keys = root.into_iter().map(Some).chain(keys).map(|key| key.map(String::from));
            self.uses.data.push(Reference { keys: keys.collect(), place });
        }
        if let Expr::Call { params, .. } = expr {
            self.call(&syntax::names(chain), params, place);
        }
    }

    fn call(&mut self, names: &[&'m str], arguments: &[Ref<Expr>], place: Place) {
        let name = names.join(".");
        let package = syntax::names(&self.module.package.refr);
        let imported = names.first().and_then(|first| self.root(first));
        let path = match imported {
            Some(root) => [&root[..], &names[1..]].concat(),
            None => [&package[..], names].concat(),
        };
        let own = self.functions.get(&path).copied();
        let problem =
            |message, help: Option<&str>| Problem { message, place, help: help.map(Into::into) };
        match own.or_else(|| builtins::arguments(&name)) {
            // One more argument receives the result.
            Some(count) if (count..=count + 1).contains(&arguments.len()) => {}
            Some(count) => {
                let message = format!("`{name}` takes {count} arguments, not {}", arguments.len());
                self.problems.push(problem(message, None));
            }
            None if matches!(name.as_str(), "print" | "rego.metadata.rule" | "set") => {}
            None => match builtins::unavailable(&name) {
                Some(help) => {
                    self.uses.unavailable.push(problem(format!("calls `{name}`"), Some(help)))
                }
                None => self.problems.push(problem(format!("undefined function `{name}`"), None)),
            },
        }
        self.uses.time |= own.is_none() && name == "time.now_ns";
        // Compiling a pattern now puts it in the cache that every call starts with.
        if let ("regex.match" | "re_match", Some(pattern)) =
            (name.as_str(), arguments.first().and_then(|it| syntax::literal(it)))
        {
            let _ = Regex::cached(pattern);
        }
    }
}
