//! Reads the source of a crate, and lists the names that it declares and the paths that it mentions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Lit, Meta, Type, UseTree};

/// The segments of a path, or of a module's name. A glob import ends in `*`.
pub type Segments = Vec<String>;

/// One mention of a path.
pub struct Mention {
    /// The module in which it is written. It is empty for the crate root.
    pub module: Segments,
    /// The top-level module, or the item of the crate root, in which it is written.
    pub owner: String,
    pub path: Segments,
    /// As `file:line`.
    pub place: String,
}

#[derive(Default)]
pub struct Crate {
    pub top_level_modules: BTreeSet<String>,
    /// The names that each module defines or imports.
    pub names: BTreeMap<Segments, BTreeSet<String>>,
    /// The names that the crate root imports, and the exported macros, each with the path that it stands for.
    pub root_imports: BTreeMap<String, Segments>,
    /// The modules that the crate root imports with a glob.
    pub root_globs: Vec<Segments>,
    pub mentions: Vec<Mention>,
}

impl Crate {
    /// `read` gives the text of a file, if there is one.
    pub fn parse(root: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Crate {
        let (file, folder) = (root.into(), root.parent().unwrap().into());
        let (found, module, owner) = Default::default();
        let mut reader = Reader { read, found, file, folder, module, owner, depth: 0 };
        reader.visit_current_file();
        reader.found
    }
}

struct Reader<'a> {
    read: &'a dyn Fn(&Path) -> Option<String>,
    found: Crate,
    file: PathBuf,
    /// Where the files of the current module's children are.
    folder: PathBuf,
    module: Segments,
    owner: String,
    /// How many items enclose the current place, modules included.
    depth: usize,
}

fn is_test_only(attribute: &Attribute) -> bool {
    matches!(&attribute.meta, Meta::List(list) if list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

/// The file of a `#[path = "…"]`.
fn explicit_file(attribute: &Attribute) -> Option<String> {
    let pair = attribute.meta.require_name_value().ok().filter(|pair| pair.path.is_ident("path"))?;
    let Expr::Lit(syn::ExprLit { lit: Lit::Str(file), .. }) = &pair.value else { return None };
    Some(file.value())
}

/// An `impl` block counts as a part of its type.
fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Macro(item) => item.ident.as_ref()?,
        Item::Mod(item) => &item.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Union(item) => &item.ident,
        Item::Impl(item) => match &*item.self_ty {
            Type::Path(name) => &name.path.segments.last()?.ident,
            _ => return None,
        },
        _ => return None,
    };
    Some(name.to_string())
}

impl Reader<'_> {
    fn visit_current_file(&mut self) {
        let text = (self.read)(&self.file).unwrap_or_else(|| panic!("cannot read {}", self.file.display()));
        self.visit_file(&syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", self.file.display())));
    }

    fn mention(&mut self, path: Segments, span: Span) {
        let place = format!("{}:{}", self.file.display(), span.start().line);
        self.found.mentions.push(Mention { module: self.module.clone(), owner: self.owner.clone(), path, place });
    }

    fn declare(&mut self, name: String) {
        self.found.names.entry(self.module.clone()).or_default().insert(name);
    }

    /// Takes `use a::{b, c::d}` apart into `a::b` and `a::c::d`.
    fn import(&mut self, mut path: Segments, tree: &UseTree) {
        let (last, alias) = match tree {
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(path.clone(), tree)),
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree);
            }
            UseTree::Name(leaf) => (leaf.ident.to_string(), None),
            UseTree::Rename(leaf) => (leaf.ident.to_string(), Some(leaf.rename.to_string())),
            UseTree::Glob(_) => ("*".into(), None),
        };
        path.extend((last != "self").then_some(last));
        let name = alias.or(path.last().cloned()).unwrap_or_default();
        match self.depth {
            1 if name == "*" => self.found.root_globs.push(path[..path.len() - 1].into()),
            1 => _ = self.found.root_imports.insert(name, path),
            _ => {
                self.declare(name);
                self.mention(path, tree.span());
            }
        }
    }

    /// Finds the paths among the tokens of a macro or an attribute. `prefix` is what stands before a `::{…}`.
    fn scan(&mut self, prefix: &[String], tokens: TokenStream) {
        let (mut path, mut span, mut colons) = (Segments::new(), Span::call_site(), 0);
        for token in tokens {
            let continues = std::mem::take(&mut colons);
            match &token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons = continues + 1,
                TokenTree::Ident(name) if continues == 2 => path.push(name.to_string()),
                TokenTree::Group(group) if continues == 2 => self.scan(&std::mem::take(&mut path), group.stream()),
                _ => {
                    if !path.is_empty() {
                        self.mention(std::mem::take(&mut path), span);
                    }
                    match &token {
                        TokenTree::Ident(name) => (path, span) = ([prefix, &[name.to_string()]].concat(), name.span()),
                        TokenTree::Group(group) => self.scan(&[], group.stream()),
                        _ => {}
                    }
                }
            }
        }
        if !path.is_empty() {
            self.mention(path, span);
        }
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let name = name_of(item);
        if self.depth == 0 {
            self.owner = name.clone().unwrap_or_default();
        }
        if let Some(name) = name.filter(|_| self.depth == self.module.len() && !matches!(item, Item::Impl(_))) {
            if matches!(item, Item::Macro(item) if item.attrs.iter().any(|each| each.path().is_ident("macro_export"))) {
                self.found.root_imports.insert(name.clone(), [&self.module[..], std::slice::from_ref(&name)].concat());
            }
            self.declare(name);
        }
        self.depth += 1;
        visit::visit_item(self, item);
        self.depth -= 1;
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.attrs.iter().any(is_test_only) {
            return;
        }
        let (name, outer) = (item.ident.to_string(), (self.file.clone(), self.folder.clone()));
        self.found.top_level_modules.extend((self.depth == 1).then(|| name.clone()));
        self.folder.push(&name);
        self.module.push(name);
        if let Some((_, items)) = &item.content {
            items.iter().for_each(|item| self.visit_item(item));
        } else {
            if let Some(file) = item.attrs.iter().find_map(explicit_file) {
                self.file.set_file_name(file);
                self.folder = self.file.parent().unwrap().into();
            } else {
                let flat = self.folder.with_extension("rs");
                self.file = if (self.read)(&flat).is_some() { flat } else { self.folder.join("mod.rs") };
            }
            self.visit_current_file();
        }
        self.module.pop();
        (self.file, self.folder) = outer;
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.import(Segments::new(), &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect(), path.span());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan(&[], call.tokens.clone());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.scan(&[], list.tokens.clone());
        // Serde takes paths as strings, as in `#[serde(with = "crate::time")]`.
        for token in list.tokens.clone().into_iter().filter(|_| list.path.is_ident("serde")) {
            if let Some(text) = token.to_string().strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
                self.mention(text.split("::").map(String::from).collect(), token.span());
            }
        }
    }

    /// `pub(in crate::a)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
