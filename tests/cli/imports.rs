//! Finds which source files of a crate use which others.
//!
//! A path counts as a use of the file that defines its item, however many re-exports lie between.
//! Naming a module is no use of its file, and a method call names no file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use syn::{
    Item, UseTree,
    buffer::{Cursor, TokenBuffer},
    visit::{self, Visit},
};

/// A path such as `crate::sites::Site`, by its segments.
type Segments = Vec<String>;

/// One file's use of an item that another file defines.
pub(crate) struct Import {
    /// Relative to the crate's `src/`, as `to` is.
    pub(crate) from: PathBuf,
    pub(crate) to: PathBuf,
    /// The path as it is written.
    pub(crate) item: String,
    pub(crate) is_reexport: bool,
}

/// The imports of the crate whose root is the file `root` in the folder `src`.
pub(crate) fn imports(src: &Path, root: &str) -> Vec<Import> {
    let mut tree = Tree { src, modules: Vec::new() };
    tree.read(root.into(), Path::new(""), None);
    let mut imports = Vec::new();
    for (index, module) in tree.modules.iter().enumerate() {
        let uses = module.uses.iter().map(|path| (path, false));
        for (path, is_reexport) in uses.chain(module.reexports.iter().map(|path| (path, true))) {
            if let Some(Target::Item(owner)) = tree.resolve(index, path, true, &mut Vec::new())
                && tree.modules[owner].file != module.file
            {
                let (from, to) = (module.file.clone(), tree.modules[owner].file.clone());
                imports.push(Import { from, to, item: path.join("::"), is_reexport });
            }
        }
    }
    imports
}

/// The cycles among files: a shortest one through each file that no earlier cycle includes.
pub(crate) fn cycles(imports: &[Import]) -> Vec<Vec<&Import>> {
    let mut edges: BTreeMap<&Path, Vec<&Import>> = BTreeMap::new();
    for import in imports.iter().filter(|import| !import.is_reexport) {
        edges.entry(&import.from).or_default().push(import);
    }
    let shortest = |start: &Path| {
        let mut walks: Vec<Vec<&Import>> = edges[start].iter().map(|edge| vec![*edge]).collect();
        let (mut seen, mut next) = (BTreeSet::new(), 0);
        while let Some(walk) = walks.get(next).cloned() {
            let end = walk.last().unwrap().to.as_path();
            if end == start {
                return Some(walk);
            }
            if seen.insert(end) {
                let onward = edges.get(end).into_iter().flatten();
                walks.extend(onward.map(|edge| [&walk[..], &[*edge]].concat()));
            }
            next += 1;
        }
        None
    };
    let mut all: Vec<_> = edges.keys().filter_map(|file| shortest(file)).collect();
    all.sort_by_key(Vec::len);
    let mut reported = BTreeSet::new();
    all.retain(|cycle| {
        let is_new = !reported.contains(&cycle[0].from);
        reported.extend(cycle.iter().filter(|_| is_new).map(|import| import.from.clone()));
        is_new
    });
    all
}

struct Tree<'a> {
    src: &'a Path,
    /// The crate's root comes first.
    modules: Vec<Module>,
}

#[derive(Default)]
struct Module {
    file: PathBuf,
    parent: Option<usize>,
    children: BTreeMap<String, usize>,
    defined: BTreeSet<String>,
    /// What each `use` brings into scope, and from where.
    imported: Vec<(String, Segments)>,
    globs: Vec<Segments>,
    /// The paths in its code and in its private `use` lines.
    uses: BTreeSet<Segments>,
    reexports: BTreeSet<Segments>,
}

/// What a path names, with the index of a module.
#[derive(Clone, Copy)]
enum Target {
    Module(usize),
    /// An item that this module defines.
    Item(usize),
    OtherCrate,
}

impl Tree<'_> {
    /// Adds the module in `file`, whose children's files are in `folder`.
    fn read(&mut self, file: PathBuf, folder: &Path, parent: Option<usize>) -> usize {
        let text = fs::read_to_string(self.src.join(&file));
        let text = text.unwrap_or_else(|error| panic!("{file:?}: {error}"));
        let parsed = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file:?}: {error}"));
        self.add(&file, folder, parent, &parsed.items)
    }

    fn add(&mut self, file: &Path, folder: &Path, parent: Option<usize>, items: &[Item]) -> usize {
        let index = self.modules.len();
        self.modules.push(Module { file: file.into(), parent, ..Module::default() });
        for item in items {
            let Item::Mod(child) = item else {
                self.modules[index].defined.extend(name_of(item));
                self.modules[index].visit_item(item);
                continue;
            };
            let (name, folder) = (child.ident.to_string(), folder.join(child.ident.to_string()));
            let child = match &child.content {
                Some((_, items)) => self.add(file, &folder, Some(index), items),
                None => {
                    let files = [folder.with_extension("rs"), folder.join("mod.rs")];
                    let usual = files.into_iter().find(|file| self.src.join(file).exists());
                    let named = path_attribute(child).map(|path| file.with_file_name(path));
                    let found = named.or(usual).unwrap_or_else(|| panic!("no file for {folder:?}"));
                    self.read(found, &folder, Some(index))
                }
            };
            self.modules[index].children.insert(name, child);
        }
        index
    }

    /// Resolves `path` as written in the module `from`. A module and a function can share a name,
    /// and `prefer_item` chooses between them for the last segment.
    fn resolve(
        &self,
        from: usize,
        path: &[String],
        prefer_item: bool,
        pending: &mut Vec<(usize, String, bool)>,
    ) -> Option<Target> {
        let mut at = from;
        for (position, name) in path.iter().enumerate() {
            let target = match name.as_str() {
                "crate" => Some(Target::Module(0)),
                "self" => Some(Target::Module(at)),
                "super" => self.modules[at].parent.map(Target::Module),
                _ => self.find(at, name, prefer_item && position + 1 == path.len(), pending),
            };
            match target {
                Some(Target::Module(module)) => at = module,
                None if position == 0 => return Some(Target::OtherCrate),
                // A macro defines it.
                None => return Some(Target::Item(at)),
                item => return item,
            }
        }
        Some(Target::Module(at))
    }

    /// What `name` means in the module `at`. `pending` holds the lookups that are under way.
    fn find(
        &self,
        at: usize,
        name: &str,
        prefer_item: bool,
        pending: &mut Vec<(usize, String, bool)>,
    ) -> Option<Target> {
        let (module, lookup) = (&self.modules[at], (at, name.to_owned(), prefer_item));
        if pending.contains(&lookup) {
            return None;
        }
        pending.push(lookup);
        let mut found = Vec::from_iter(module.children.get(name).copied().map(Target::Module));
        found.extend(module.defined.contains(name).then_some(Target::Item(at)));
        for (_, path) in module.imported.iter().filter(|(alias, _)| alias == name) {
            found.extend(self.resolve(at, path, prefer_item, pending));
        }
        for glob in &module.globs {
            if found.is_empty()
                && let Some(Target::Module(other)) = self.resolve(at, glob, false, pending)
            {
                found.extend(self.find(other, name, prefer_item, pending));
            }
        }
        pending.pop();
        found.into_iter().min_by_key(|target| matches!(target, Target::Module(_)) == prefer_item)
    }
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, mut path: Segments, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(&step.tree, path, is_reexport);
            }
            UseTree::Group(group) => {
                let add = |tree| self.add_use(tree, path.clone(), is_reexport);
                return group.items.iter().for_each(add);
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.imported.push((alias.or(path.last().cloned()).unwrap(), path.clone()));
        if is_reexport { &mut self.reexports } else { &mut self.uses }.insert(path);
    }

    /// Adds whatever looks like a path among the arguments of a macro or an attribute.
    fn add_tokens(&mut self, mut cursor: Cursor<'_>) {
        let mut after_dot = false;
        while let Some((_, next)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.add_tokens(inside);
            }
            let (mut path, mut rest) = (Segments::new(), next);
            let mut segment = cursor.ident();
            while let Some((name, after)) = segment {
                path.push(name.to_string());
                rest = after;
                segment = skip(':', after).and_then(|it| skip(':', it)).and_then(Cursor::ident);
            }
            if !path.is_empty() && !after_dot {
                self.uses.insert(path);
            }
            // One dot comes before a field or a method, and two before an expression.
            after_dot = !after_dot && skip('.', cursor).is_some();
            cursor = rest;
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, Vec::new(), !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.uses.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.add_tokens(TokenBuffer::new2(list.tokens.clone()).begin());
    }
}

fn skip(mark: char, cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    cursor.punct().filter(|(found, _)| found.as_char() == mark).map(|(_, rest)| rest)
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Macro(item) => item.ident.as_ref()?,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

fn path_attribute(module: &syn::ItemMod) -> Option<String> {
    let attribute = module.attrs.iter().find(|attribute| attribute.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}
