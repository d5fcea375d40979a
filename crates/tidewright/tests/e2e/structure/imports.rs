//! Reads which file of a crate names an item of which other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemMod, UseTree, Visibility};

/// The segments of a path.
type Names = Vec<String>;

/// Files go by the paths of their modules.
pub struct Import {
    pub from: Names,
    pub to: Names,
    pub name: String,
}

#[derive(Default)]
struct Module {
    file: Names,
    defined: BTreeSet<String>,
    aliases: Vec<(String, Names)>,
    globs: Vec<Names>,
    mentions: BTreeSet<Names>,
}

pub fn imports(root: &Path) -> Vec<Import> {
    let mut tree = Tree { source: root.parent().unwrap().to_owned(), ..Tree::default() };
    tree.read(root);
    let mut imports = Vec::new();
    for (path, module) in &tree.modules {
        for target in module.mentions.iter().flat_map(|mention| tree.resolve(path, mention, &[])) {
            if let Target::Item(home, name) = target {
                imports.push(Import { from: module.file.clone(), to: tree.modules[&home].file.clone(), name });
            }
        }
    }
    imports
}

enum Target {
    Module(Names),
    Item(Names, String),
}

#[derive(Default)]
struct Tree {
    source: PathBuf,
    modules: BTreeMap<Names, Module>,
    /// The module that is being read.
    at: Names,
}

impl Tree {
    /// A module and a function may share a name, so there can be several. `asked` ends the search among globs.
    fn resolve(&self, at: &[String], path: &[String], asked: &[(&[String], &str)]) -> Vec<Target> {
        let Some((first, rest)) = path.split_first() else { return vec![Target::Module(at.to_vec())] };
        let heads = match first.as_str() {
            "crate" => vec![Target::Module(Names::new())],
            "self" => vec![Target::Module(at.to_vec())],
            "super" => vec![Target::Module(at[..at.len() - 1].to_vec())],
            name if asked.contains(&(at, name)) => self.defined(at, name),
            name => self.in_scope(at, name, &[asked, &[(at, name)]].concat()),
        };
        let is_module = heads.iter().any(|head| matches!(head, Target::Module(_)));
        let follow = |head| match head {
            Target::Module(inner) => self.resolve(&inner, rest, asked),
            _ if is_module && !rest.is_empty() => Vec::new(),
            item => vec![item],
        };
        heads.into_iter().flat_map(follow).collect()
    }

    fn defined(&self, at: &[String], name: &str) -> Vec<Target> {
        let child = Some([at, &[name.to_owned()]].concat()).filter(|child| self.modules.contains_key(child));
        let item = self.modules[at].defined.get(name).map(|name| Target::Item(at.to_vec(), name.clone()));
        child.map(Target::Module).into_iter().chain(item).collect()
    }

    fn in_scope(&self, at: &[String], name: &str, asked: &[(&[String], &str)]) -> Vec<Target> {
        let (module, mut found) = (&self.modules[at], self.defined(at, name));
        let aliases = module.aliases.iter().filter(|(alias, _)| alias == name);
        found.extend(aliases.flat_map(|(_, path)| self.resolve(at, path, asked)));
        if found.is_empty() {
            for glob in &module.globs {
                found.extend(self.resolve(at, &[glob, &[name.to_owned()][..]].concat(), asked));
            }
        }
        found
    }

    fn here(&mut self) -> &mut Module {
        self.modules.entry(self.at.clone()).or_default()
    }

    fn read(&mut self, file: &Path) {
        self.here().file = self.at.clone();
        self.visit_file(&syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap());
    }

    fn note_use(&mut self, tree: &UseTree, prefix: &[String], is_reexport: bool) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (path, alias) = match tree {
            UseTree::Path(path) => return self.note_use(&path.tree, &with(&path.ident), is_reexport),
            UseTree::Group(group) => return group.items.iter().for_each(|it| self.note_use(it, prefix, is_reexport)),
            UseTree::Glob(_) => return self.here().globs.push(prefix.to_vec()),
            UseTree::Name(name) if name.ident == "self" => (prefix.to_vec(), prefix.last().unwrap().clone()),
            UseTree::Name(name) => (with(&name.ident), name.ident.to_string()),
            UseTree::Rename(rename) => (with(&rename.ident), rename.rename.to_string()),
        };
        self.here().mentions.extend((!is_reexport).then(|| path.clone()));
        self.here().aliases.push((alias, path));
    }

    /// The arguments of a macro are not parsed, so whatever looks like a path counts.
    fn note_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut before) = (Names::new(), String::new());
        for token in tokens {
            match &token {
                TokenTree::Group(group) => self.note_tokens(group.stream()),
                TokenTree::Ident(name) if before != "." => {
                    path.truncate(if before == "::" { path.len() } else { 0 });
                    path.push(name.to_string());
                    self.here().mentions.insert(path.clone());
                }
                _ => {}
            }
            match token {
                TokenTree::Punct(mark) => before.push(mark.as_char()),
                _ => before.clear(),
            }
        }
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|it| it.path().is_ident("cfg") && it.parse_args().is_ok_and(|it: syn::Ident| it == "test"))
}

impl Visit<'_> for Tree {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        if is_for_tests(&item.attrs) {
            return;
        }
        let file = self.here().file.clone();
        self.at.push(item.ident.to_string());
        if item.content.is_some() {
            self.here().file = file;
            visit::visit_item_mod(self, item);
        } else {
            let place = self.source.join(self.at.join("/"));
            self.read(&Some(place.with_extension("rs")).filter(|it| it.exists()).unwrap_or(place.join("mod.rs")));
        }
        self.at.pop();
    }

    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Use(it) => return self.note_use(&it.tree, &[], !matches!(it.vis, Visibility::Inherited)),
            Item::Const(it) => Some(&it.ident),
            Item::Enum(it) => Some(&it.ident),
            Item::Fn(it) => Some(&it.sig.ident),
            Item::Macro(it) => it.ident.as_ref(),
            Item::Static(it) => Some(&it.ident),
            Item::Struct(it) => Some(&it.ident),
            Item::Trait(it) => Some(&it.ident),
            Item::Type(it) => Some(&it.ident),
            _ => None,
        };
        self.here().defined.extend(name.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.here().mentions.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.note_tokens(call.tokens.clone());
    }
}
