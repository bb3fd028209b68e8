//! `gpu!`: a function beside the host's code, and the entries that `warpsmith-build` has made for it.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Error, Expr, ExprClosure, Ident, Pat, Result, Token, Type, bracketed};

use crate::expand::{local, ptx};

pub enum Function {
    Value(Expr),
    Closure { identity: Option<Expr>, closure: ExprClosure },
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let (span, parts) = (input.span(), Punctuated::<Expr, Token![,]>::parse_terminated(input)?);
        let mut parts = parts.into_iter();
        let (identity, closure) = match (parts.next(), parts.next(), parts.next()) {
            (Some(Expr::Closure(closure)), None, _) => (None, closure),
            (Some(value), None, _) => return Ok(Self::Value(value)),
            (Some(identity), Some(Expr::Closure(closure)), None) if closure.inputs.len() == 2 => {
                (Some(identity), closure)
            }
            _ => return Err(Error::new(span, "give a closure, or an identity and a closure of two items")),
        };
        match closure.inputs.iter().find(|parameter| !matches!(parameter, Pat::Type(_))) {
            Some(bare) => Err(Error::new_spanned(bare, "give this parameter its type, as in `|x: f32|`")),
            None if closure.inputs.is_empty() => Err(Error::new_spanned(closure, "the closure takes an item, or two")),
            None => Ok(Self::Closure { identity, closure }),
        }
    }
}

/// The variables from outside that a closure names, in the order in which it first does.
#[derive(Default)]
struct Captured {
    bound: Vec<Ident>,
    found: Vec<Ident>,
}

impl Captured {
    fn in_scope(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        visit(self);
        self.bound.truncate(outer);
    }
}

impl<'a> Visit<'a> for Captured {
    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Path(path) if path.qself.is_none() => {
                // Constants, types and variants start with a capital.
                let is_new = |name: &&Ident| {
                    !name.to_string().starts_with(char::is_uppercase)
                        && !self.bound.contains(name)
                        && !self.found.contains(name)
                };
                self.found.extend(path.path.get_ident().filter(is_new).cloned());
            }
            // What is called is a function.
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                call.args.iter().for_each(|own| self.visit_expr(own))
            }
            Expr::Let(own) => {
                self.visit_expr(&own.expr);
                self.visit_pat(&own.pat);
            }
            Expr::ForLoop(own) => self.in_scope(|inner| {
                inner.visit_expr(&own.expr);
                inner.visit_pat(&own.pat);
                inner.visit_block(&own.body);
            }),
            Expr::If(own) => {
                self.in_scope(|inner| {
                    inner.visit_expr(&own.cond);
                    inner.visit_block(&own.then_branch);
                });
                own.else_branch.iter().for_each(|(_, other)| self.visit_expr(other));
            }
            Expr::Closure(_) | Expr::While(_) => self.in_scope(|inner| visit::visit_expr(inner, expression)),
            _ => visit::visit_expr(self, expression),
        }
    }

    fn visit_block(&mut self, block: &'a syn::Block) {
        self.in_scope(|inner| visit::visit_block(inner, block));
    }

    fn visit_arm(&mut self, arm: &'a syn::Arm) {
        self.in_scope(|inner| visit::visit_arm(inner, arm));
    }

    fn visit_local(&mut self, local: &'a syn::Local) {
        local.init.iter().for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
    }

    fn visit_pat_ident(&mut self, pattern: &'a syn::PatIdent) {
        self.bound.push(pattern.ident.clone());
        visit::visit_pat_ident(self, pattern);
    }

    /// An item within the closure sees none of its variables.
    fn visit_item(&mut self, _: &'a syn::Item) {}

    fn visit_macro(&mut self, invocation: &'a syn::Macro) {
        let Ok(arguments) = invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) else { return };
        // All but the first of `matches!` is a pattern.
        let count = if invocation.path.is_ident("matches") { 1 } else { usize::MAX };
        arguments.iter().take(count).for_each(|own| self.visit_expr(own));
    }
}

/// What the host's side and the device's have in common.
struct Built {
    line: u32,
    hash: u32,
    /// Both a pattern and an expression.
    captures: TokenStream,
    /// An expression, in which the [`local`] named `captures` has them.
    closure: TokenStream,
}

fn build(algorithms: &TokenTree, identity: Option<&Expr>, closure: &ExprClosure) -> Result<Built> {
    let mut captured = Captured::default();
    captured.visit_expr_closure(closure);
    if let Some(receiver) = captured.found.iter().find(|name| *name == "self") {
        return Err(Error::new_spanned(receiver, "`gpu!` cannot capture `self`; put the field in a variable first"));
    }
    let captures =
        captured.found.iter().rfold(quote!(()), |rest, name| quote!(#algorithms::closure::Captures(#name, #rest)));
    let typed =
        closure.inputs.iter().filter_map(|own| if let Pat::Type(own) = own { Some((&own.pat, &own.ty)) } else { None });
    let (patterns, types): (Vec<_>, Vec<_>) = typed.unzip();
    let input =
        if let [_] = patterns[..] { quote!(#(#patterns: #types)*) } else { quote!((#(#patterns),*): (#(#types),*)) };
    // Blanks do not count, since the compiler is free to space tokens as it likes.
    let letters =
        closure.to_token_stream().to_string().into_bytes().into_iter().filter(|own| !own.is_ascii_whitespace());
    let hash = letters.fold(0u32, |hash, letter| (hash ^ u32::from(letter)).wrapping_mul(0x0100_0193));
    let (line, item, held) = (closure.or1_token.span().unwrap().line() as u32, &types[0], local("captures"));
    let (output, body, start) = (&closure.output, &closure.body, local("Start"));
    let identity = identity
        .map(|value| quote!(impl #algorithms::closure::Identity<#item> for #start { const VALUE: #item = #value; }));
    let closure = quote! {{
        #[derive(Clone, Copy)]
        struct #start;
        #identity
        #[allow(unused_braces)]
        let closure = #algorithms::closure::Closure::<#line, #hash, _, _, #start>::new(#held, |#captures, #input| #output { #body });
        closure
    }};
    Ok(Built { line, hash, captures, closure })
}

/// `gpu!`'s input.
pub struct OnHost(TokenTree, Function);

impl Parse for OnHost {
    fn parse(input: ParseStream) -> Result<Self> {
        Ok(Self(crate::parse::then_semicolon(input)?, input.parse()?))
    }
}

pub fn on_host(OnHost(algorithms, function): &OnHost) -> Result<TokenStream> {
    if !crate::expand::is_one_crate() {
        return Err(Error::new(
            Span::call_site(),
            "`gpu!` needs a build script that calls `warpsmith_build::kernels()`",
        ));
    }
    let (origin, held, ptx) = (local("ThisCrate"), local("captures"), ptx(&quote!(#algorithms::simt)));
    let made = match function {
        Function::Value(value) => quote!(#algorithms::closure::Gpu::<_, _, #origin>::of_value(#value)),
        Function::Closure { identity, closure } => {
            let Built { captures, closure, .. } = build(algorithms, identity.as_ref(), closure)?;
            quote!({ let #held = #captures; #algorithms::closure::Gpu::<_, _, #origin>::of_closure(#closure) })
        }
    };
    Ok(quote! {{
        #[derive(Clone, Copy)]
        struct #origin;
        // SAFETY: the build script has made that file of this very crate.
        unsafe impl #algorithms::closure::Origin for #origin {
            fn ptx() -> &'static &'static str { #ptx }
        }
        #made
    }})
}

/// What `warpsmith-build` writes: `warpsmith_algorithms; [number, (Kernel, Key); …] function`. For the keys that are no
/// closures, the function is left out.
pub struct OnDevice {
    algorithms: TokenTree,
    instances: Vec<(syn::LitInt, syn::TypeTuple)>,
    function: Option<Function>,
}

impl Parse for OnDevice {
    fn parse(input: ParseStream) -> Result<Self> {
        let (algorithms, mut instances) = (crate::parse::then_semicolon(input)?, Vec::new());
        let list;
        bracketed!(list in input);
        while !list.is_empty() {
            let (number, _) = (list.parse()?, list.parse::<Token![,]>()?);
            instances.push((number, crate::parse::then_semicolon(&list)?));
        }
        Ok(Self { algorithms, instances, function: if input.is_empty() { None } else { Some(input.parse()?) } })
    }
}

fn last_segment(path: &Type) -> Option<&syn::PathSegment> {
    if let Type::Path(own) = path { own.path.segments.last() } else { None }
}

pub fn on_device(OnDevice { algorithms, instances, function }: &OnDevice) -> Result<TokenStream> {
    let built = match function {
        Some(Function::Closure { identity, closure }) => Some(build(algorithms, identity.as_ref(), closure)?),
        Some(Function::Value(_)) => return Ok(TokenStream::new()),
        None => None,
    };
    let (simt, held, instance) = (quote!(#algorithms::simt), local("captures"), local("instance"));
    let entry = |(number, both): &(syn::LitInt, syn::TypeTuple)| {
        let (kernel, key) = (both.elems.first()?, both.elems.last()?);
        let (taken, function) = match &built {
            Some(Built { line, hash, closure, .. }) => {
                let syn::PathArguments::AngleBracketed(own) = &last_segment(key)?.arguments else { return None };
                let numbers = Vec::from_iter(own.args.iter().take(2).map(|own| own.to_token_stream().to_string()));
                (numbers == [line.to_string(), hash.to_string()]).then_some(())?;
                (own.args.get(2)?.to_token_stream(), closure.clone())
            }
            None => (key.to_token_stream(), held.to_token_stream()),
        };
        let name = format_ident!("{}_{number}", last_segment(kernel)?.ident);
        Some(quote! {
            #[unsafe(no_mangle)]
            extern "ptx-kernel" fn #name(#instance: #simt::Instance<#kernel, #taken>) {
                #simt::found::name_entry::<#both>();
                let #held = #instance.function;
                #simt::run_entry(#instance.kernel, #function);
            }
        })
    };
    Ok(instances.iter().filter_map(entry).collect())
}

#[cfg(test)]
mod tests {
    use syn::visit::Visit;

    #[test]
    fn only_variables_from_outside_are_captured() {
        let cases = [
            ("|x: f32| x * factor + f32::MAX * LIMIT + helper(x, offset) * factor", "factor offset"),
            ("|(a, b): Pair| { let a = a + c; let c = c + 1; Point { a, c, d } }", "c d"),
            ("|x: u32| { for i in 0..i { x + i; } if let Some(y) = table.get(x) { y } else { y } }", "i table y"),
            (
                "|x: u32| { assert!(x < most); match x { low if low < edge => low, _ => (0..x).map(|z| z).sum() } }",
                "most edge",
            ),
        ];
        for (closure, expected) in cases {
            let mut captured = super::Captured::default();
            captured.visit_expr_closure(&syn::parse_str(closure).unwrap());
            assert_eq!(Vec::from_iter(captured.found.iter().map(ToString::to_string)).join(" "), expected);
        }
    }
}
