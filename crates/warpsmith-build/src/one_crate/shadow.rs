//! The device's part of a crate's source, with each line where it was.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{LineColumn, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, Item, ItemMod, ItemUse, Lit, Meta, UseTree};

use crate::Error;
use crate::compile::io_error;

/// The name of a module that is compiled for the device too.
const DEVICE_MODULE: &str = "kernels";

/// Their methods are called with no mention of their names.
const TRAITS: [&str; 3] = ["Float", "Function", "Operator"];

#[derive(Default)]
pub(super) struct Shadow {
    crate_dir: PathBuf,
    /// The crate's root comes first.
    files: Vec<File>,
    /// Those of the device's part.
    words: BTreeSet<String>,
    has_functions: bool,
    has_generic_kernels: bool,
    has_tests: bool,
}

struct File {
    path: PathBuf,
    pieces: Vec<Piece>,
}

enum Piece {
    /// Text that may stand anywhere.
    Loose(String),
    Kept(LineColumn, String),
    Imports(Vec<Import>),
    /// What stands in a `gpu!`, with the imports of the item that it is in.
    Function(Vec<Import>, LineColumn, String),
}

/// One name of a `use`, or `*`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Import {
    path: Vec<String>,
    name: String,
}

fn imports(tree: &UseTree, before: &[String]) -> Vec<Import> {
    let with = |last: String| {
        before.iter().cloned().chain(Some(last).filter(|own| own != "self" || before.is_empty())).collect::<Vec<_>>()
    };
    let import = |path: Vec<String>, name: Option<String>| {
        vec![Import { name: name.or(path.last().cloned()).unwrap_or_default(), path }]
    };
    match tree {
        UseTree::Path(own) => imports(&own.tree, &with(own.ident.to_string())),
        UseTree::Group(own) => own.items.iter().flat_map(|tree| imports(tree, before)).collect(),
        UseTree::Name(own) => import(with(own.ident.to_string()), None),
        UseTree::Rename(own) => import(with(own.ident.to_string()), Some(own.rename.to_string())),
        UseTree::Glob(_) => import(with("*".into()), None),
    }
}

/// Shows each list of tokens, and those within it.
fn walk(tokens: TokenStream, visit: &mut impl FnMut(&[TokenTree])) {
    let tokens = Vec::from_iter(tokens);
    for (index, token) in tokens.iter().enumerate() {
        visit(&tokens[index..]);
        if let TokenTree::Group(group) = token {
            walk(group.stream(), visit);
        }
    }
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(own) if own.as_char() == mark)
}

impl Shadow {
    /// Gives nothing if a file does not parse.
    pub fn read(crate_dir: &Path, root: &Path) -> Option<Self> {
        let mut shadow = Self { crate_dir: crate_dir.into(), ..Self::default() };
        shadow.read_file(root, root.parent()?, false).map(|()| shadow.follow_imports())
    }

    /// Its modules lie in `folder`.
    fn read_file(&mut self, path: &Path, folder: &Path, is_for_device: bool) -> Option<()> {
        // A module for another platform need not be there.
        let Ok(text) = fs::read_to_string(path) else { return Some(()) };
        let (text, number) = (text.trim_start_matches('\u{FEFF}'), self.files.len());
        let tokens: TokenStream = text.parse().ok()?;
        let file: syn::File = syn::parse2(tokens.clone()).ok()?;
        self.has_tests |= text.contains("test]") || text.contains("(test)");
        self.files.push(File { path: path.into(), pieces: Vec::new() });
        let mut reader = Reader { shadow: self, text, pieces: Vec::new() };
        if is_for_device {
            reader.keep(LineColumn { line: 1, column: 0 }, text, tokens);
        }
        reader.items(&file.items, (path.parent()?, folder), is_for_device)?;
        self.files[number].pieces = reader.pieces;
        Some(())
    }

    pub fn sources(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|file| file.path.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && !self.has_functions
    }

    pub fn needs_instances(&self) -> bool {
        self.has_functions || self.has_generic_kernels
    }

    pub fn has_tests(&self) -> bool {
        self.has_tests
    }

    /// The words of the device's part, and the crates that those are imported from.
    pub fn words(&self) -> &BTreeSet<String> {
        &self.words
    }

    /// Adds the crates that closures name only through an import.
    fn follow_imports(mut self) -> Self {
        let all = self.files.iter().flat_map(|file| &file.pieces).flat_map(|piece| match piece {
            Piece::Imports(own) | Piece::Function(own, ..) => &own[..],
            _ => &[],
        });
        let is_from_crate =
            |own: &&Import| self.has_functions && self.words.contains(&own.name) && own.name != "Result";
        let roots = Vec::from_iter(all.filter(is_from_crate).map(|own| own.path[0].clone()));
        self.words.extend(roots);
        self
    }

    /// The imports that lead to something which the device has, and which it may use.
    fn import(&self, all: &[Import], crates: &BTreeSet<String>) -> String {
        let is_kept = |Import { path, name }: &&Import| {
            let is_own = path.iter().any(|own| own == DEVICE_MODULE) && !path[0].starts_with("warpsmith_");
            let is_named = self.words.contains(name) || TRAITS.contains(&&**name);
            let is_of_crate = crates.contains(&path[0])
                || matches!(&*path[0], "core" | "std") && name != "*" && !self.is_only_in_modules(name);
            let is_of_parents = name == "*" && path.iter().all(|own| matches!(&**own, "super" | "crate" | "*"));
            let is_module = name == DEVICE_MODULE;
            self.has_functions
                && (is_of_parents || is_module && is_own || (is_named || name == "*") && (is_own || is_of_crate))
        };
        let line = |Import { path, name }: &Import| match &**name {
            "*" => format!("use {}; ", path.join("::")),
            _ => format!("use {} as {name}; ", path.join("::")),
        };
        BTreeSet::from_iter(all.iter().filter(is_kept)).into_iter().map(line).collect()
    }

    fn is_only_in_modules(&self, name: &str) -> bool {
        let mut pieces = self.files.iter().flat_map(|file| &file.pieces);
        !pieces.any(|piece| matches!(piece, Piece::Function(.., text) if text.split(|own: char| !own.is_alphanumeric() && own != '_').any(|word| word == name)))
    }

    /// Writes the files with an entry for each of the instances that were `found`, and returns the path of the root.
    pub fn write(&self, folder: &Path, found: &[String], crates: &BTreeSet<String>) -> Result<PathBuf, Error> {
        let entries = |is_wanted: &dyn Fn(&str) -> bool| {
            let numbered = found.iter().enumerate().filter(|(_, own)| own.starts_with('(') && is_wanted(own));
            let list = String::from_iter(numbered.map(|(number, own)| format!("{number}, {own}; ")));
            format!("warpsmith_simt::macros::entries! {{ warpsmith_algorithms; [{list}] ")
        };
        let is_closure = |own: &str| own.contains("::closure::Closure<");
        let place = |file: &File| {
            file.path
                .strip_prefix(&self.crate_dir)
                .unwrap_or(Path::new(file.path.file_name().unwrap_or_default()))
                .to_owned()
        };
        for (number, file) in self.files.iter().enumerate() {
            let mut page = Page::default();
            if number == 0 {
                page.write("#![no_std] #![allow(warnings)] extern crate core as std; warpsmith_simt::module!(\"\"); ");
                page.write(&if self.has_functions { entries(&|own| !is_closure(own)) + "} " } else { String::new() });
            }
            for piece in &file.pieces {
                match piece {
                    Piece::Loose(text) => page.write(text),
                    Piece::Kept(start, text) => page.write_at(*start, text),
                    Piece::Imports(own) => page.write(&self.import(own, crates)),
                    Piece::Function(own, start, text) => {
                        page.write(&format!("const _: () = {{ {}{}", self.import(own, crates), entries(&is_closure)));
                        page.write_at(*start, text);
                        page.write("} }; ");
                    }
                }
            }
            let path = folder.join(place(file));
            path.parent()
                .map(fs::create_dir_all)
                .transpose()
                .and_then(|_| fs::write(&path, page.0))
                .map_err(io_error(&path))?;
        }
        Ok(place(&self.files[0]))
    }
}

struct Reader<'a> {
    shadow: &'a mut Shadow,
    text: &'a str,
    pieces: Vec<Piece>,
}

impl Reader<'_> {
    fn note_words(&mut self, tokens: TokenStream) {
        walk(tokens, &mut |rest| {
            if let [TokenTree::Ident(word), ..] = rest {
                self.shadow.words.insert(word.unraw().to_string());
            }
            if let [TokenTree::Ident(word), mark, TokenTree::Group(kernels), ..] = rest
                && word == "kernel"
                && is_mark(mark, '!')
            {
                let tokens = Vec::from_iter(kernels.stream());
                let is_generic = |own: &[TokenTree]| matches!(own, [TokenTree::Ident(word), _, mark] if word == "fn" && is_mark(mark, '<'));
                self.shadow.has_generic_kernels |= tokens.windows(3).any(is_generic);
            }
        });
    }

    fn keep(&mut self, start: LineColumn, text: &str, tokens: TokenStream) {
        self.pieces.push(Piece::Kept(start, text.into()));
        self.note_words(tokens);
    }

    /// A `#[path]` counts from the first of the `folders`, and other modules lie in the second.
    fn items(&mut self, items: &[Item], folders: (&Path, &Path), is_for_device: bool) -> Option<()> {
        let uses = items
            .iter()
            .filter_map(|item| if let Item::Use(own) = item { Some(imports(&own.tree, &[])) } else { None });
        self.pieces.extend((!is_for_device).then(|| Piece::Imports(uses.flatten().collect())));
        for item in items {
            match item {
                Item::Mod(module) => self.module(module, folders, is_for_device)?,
                _ if is_for_device => {}
                _ => self.functions(item.to_token_stream()),
            }
        }
        Some(())
    }

    fn module(&mut self, module: &ItemMod, (beside, folder): (&Path, &Path), is_within_device: bool) -> Option<()> {
        let (name, is_for_device) =
            (module.ident.unraw().to_string(), is_within_device || module.ident == DEVICE_MODULE);
        let stated = module.attrs.iter().find_map(|attribute| match &attribute.meta {
            Meta::NameValue(own) if own.path.is_ident("path") => match &own.value {
                Expr::Lit(syn::ExprLit { lit: Lit::Str(path), .. }) => Some(path.value()),
                _ => None,
            },
            _ => None,
        });
        let (inner, start) = (folder.join(&name), format!("pub mod {}", module.ident));
        if let Some((braces, items)) = &module.content {
            if !is_within_device {
                self.pieces.push(Piece::Loose(start));
            }
            let whole: Span = braces.span.join();
            match (is_within_device, is_for_device) {
                (false, true) => self.keep(
                    whole.start(),
                    &self.text[whole.byte_range()],
                    items.iter().flat_map(Item::to_token_stream).collect(),
                ),
                (false, false) => self.pieces.push(Piece::Loose("{ ".into())),
                _ => {}
            }
            self.items(items, (&inner, &inner), is_for_device)?;
            self.pieces.extend((!is_for_device).then(|| Piece::Loose("} ".into())));
            return Some(());
        }
        let candidates = [inner.with_extension("rs"), inner.join("mod.rs")];
        let Some(path) =
            stated.as_ref().map(|own| beside.join(own)).into_iter().chain(candidates).find(|own| own.is_file())
        else {
            return Some(());
        };
        // Two platforms may each have a module of one name. The first stands for both.
        let line = stated.as_ref().map(|own| format!("#[path = {own:?}] ")).unwrap_or_default() + &start + "; ";
        let is_again = self.pieces.iter().any(
            |piece| matches!(piece, Piece::Loose(other) if other.ends_with(&format!("{start}; ")) && *other != line),
        );
        self.pieces.extend((!is_within_device && !is_again).then_some(Piece::Loose(line)));
        self.shadow.read_file(&path, if stated.is_some() { path.parent()? } else { &inner }, is_for_device)
    }

    /// Finds each `gpu!` in an item, also within other macros.
    fn functions(&mut self, item: TokenStream) {
        let (mut uses, mut functions) = (Vec::new(), Vec::new());
        walk(item, &mut |rest| match rest {
            [TokenTree::Ident(word), mark, TokenTree::Group(function), ..] if word == "gpu" && is_mark(mark, '!') => {
                functions.push(function.clone());
            }
            [TokenTree::Ident(word), ..] if word == "use" => {
                let statement = rest.split_inclusive(|token| is_mark(token, ';')).next().unwrap_or_default();
                uses.extend(
                    syn::parse2::<ItemUse>(statement.iter().cloned().collect())
                        .iter()
                        .flat_map(|own| imports(&own.tree, &[])),
                );
            }
            _ => {}
        });
        for function in functions {
            let (inside, start) = (
                function.span_open().byte_range().end..function.span_close().byte_range().start,
                function.span_open().end(),
            );
            self.shadow.has_functions = true;
            // A value is made on the host, and only its type comes to the device.
            if function.stream().into_iter().any(|token| is_mark(&token, '|')) {
                self.pieces.push(Piece::Function(uses.clone(), start, self.text[inside].into()));
                self.note_words(function.stream());
            }
        }
    }
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn write(&mut self, text: &str) {
        self.0 += text;
    }

    /// On its own line, and in its own column unless that is taken.
    fn write_at(&mut self, start: LineColumn, text: &str) {
        self.0 += &"\n".repeat((start.line - 1).saturating_sub(self.0.matches('\n').count()));
        let column = self.0.rsplit('\n').next().unwrap_or_default().chars().count();
        self.0 += &(" ".repeat(start.column.saturating_sub(column)) + text);
    }
}
