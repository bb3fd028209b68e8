//! Reads what the macros are given, and says what is wrong with it.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    AngleBracketedGenericArguments, Attribute, Block, Error, Expr, FnArg, GenericParam, Generics, Ident, Pat, Result,
    ReturnType, Signature, Token, Type, Visibility, braced, bracketed, token,
};

pub struct Kernels {
    pub simt: TokenTree,
    pub kernels: Vec<Kernel>,
}

pub struct Kernel {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    pub parameters: Vec<(Ident, Type)>,
    pub options: Options,
    pub body: Block,
}

pub struct Options {
    /// One length for each dimension of the largest block.
    pub max_threads: Vec<Expr>,
    pub min_blocks: Option<Expr>,
    pub shared: Vec<(Ident, Type)>,
    pub instances: Vec<AngleBracketedGenericArguments>,
}

/// A generic kernel of a library, and the function that it is compiled for.
pub struct Instance {
    pub simt: TokenTree,
    pub function: Type,
    pub kernel: Type,
}

pub fn then_semicolon<T: Parse>(input: ParseStream) -> Result<T> {
    let parsed = input.parse()?;
    input.parse::<Token![;]>()?;
    Ok(parsed)
}

impl Parse for Instance {
    fn parse(input: ParseStream) -> Result<Self> {
        Ok(Self { simt: then_semicolon(input)?, function: then_semicolon(input)?, kernel: input.parse()? })
    }
}

impl Parse for Kernels {
    fn parse(input: ParseStream) -> Result<Self> {
        let (simt, mut kernels) = (then_semicolon(input)?, Vec::new());
        while !input.is_empty() {
            kernels.push(input.parse()?);
        }
        Ok(Self { simt, kernels })
    }
}

impl Parse for Kernel {
    fn parse(input: ParseStream) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let mut signature: Signature = input.parse()?;
        if let ReturnType::Type(_, returned) = &signature.output {
            return Err(Error::new_spanned(returned, "a kernel returns nothing; write its results to a `SliceMut`"));
        }
        if signature.constness.is_some() || signature.asyncness.is_some() || signature.abi.is_some() {
            return Err(Error::new_spanned(&signature.ident, "a kernel cannot be `const`, `async` or `extern`"));
        }
        if !input.peek(token::Bracket) {
            return Err(Error::new_spanned(&signature.ident, MAX_THREADS));
        }
        let options: Options = input.parse()?;
        signature.generics.where_clause = input.parse()?;
        check_instances(&signature.generics, &options)?;
        let parameters = signature.inputs.iter().map(parameter).collect::<Result<_>>()?;
        Ok(Self { attributes, visibility, signature, parameters, options, body: input.parse()? })
    }
}

const MAX_THREADS: &str = "give the size of the largest block after the parameters, as in `[max_threads = 256]`";

fn parameter(argument: &FnArg) -> Result<(Ident, Type)> {
    let FnArg::Typed(typed) = argument else { return Err(Error::new_spanned(argument, "a kernel has no `self`")) };
    match (&*typed.pat, &*typed.ty) {
        (_, Type::Reference(_)) => Err(Error::new_spanned(
            &typed.ty,
            "a kernel cannot take a reference; use `Slice<T>`, `SliceMut<T>` or a value",
        )),
        (Pat::Ident(name), _) => Ok((name.ident.clone(), (*typed.ty).clone())),
        (pattern, _) => Err(Error::new_spanned(pattern, "a kernel's parameter is a plain name")),
    }
}

fn check_instances(generics: &Generics, options: &Options) -> Result<()> {
    if let Some(lifetime) = generics.params.iter().find(|parameter| matches!(parameter, GenericParam::Lifetime(_))) {
        return Err(Error::new_spanned(lifetime, "a kernel's lifetimes are left out"));
    }
    if !generics.params.is_empty() && options.instances.is_empty() && !crate::expand::is_one_crate() {
        let message = "list the types to compile a generic kernel for, as in `instances = [<f32>, <f64>]`";
        return Err(Error::new_spanned(generics, message));
    }
    // On the device these names stand for the instance's own arguments, so the two sides would take different types.
    let names = generics.type_params().map(|own| &own.ident).chain(generics.const_params().map(|own| &own.ident));
    for name in names {
        if let Some(instance) = options.instances.iter().find(|instance| mentions(instance.to_token_stream(), name)) {
            return Err(Error::new_spanned(instance, format!("`{name}` is also a generic parameter; rename that")));
        }
    }
    let count = generics.params.len();
    match options.instances.iter().find(|instance| instance.args.len() != count) {
        Some(instance) => Err(Error::new_spanned(instance, format!("the kernel has {count} generic parameters"))),
        None => Ok(()),
    }
}

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => word.unraw() == name.unraw(),
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let list;
        let brackets = bracketed!(list in input);
        let mut options = Self { max_threads: Vec::new(), min_blocks: None, shared: Vec::new(), instances: Vec::new() };
        while !list.is_empty() {
            let name: Ident = list.parse()?;
            list.parse::<Token![=]>()?;
            match name.to_string().as_str() {
                "max_threads" => {
                    options.max_threads = match list.parse()? {
                        Expr::Array(lengths) if lengths.elems.len() <= 3 => lengths.elems.into_iter().collect(),
                        Expr::Array(more) => return Err(Error::new_spanned(more, "a block has at most 3 dimensions")),
                        length => vec![length],
                    }
                }
                "min_blocks" => options.min_blocks = Some(list.parse()?),
                "shared" => {
                    let parts;
                    braced!(parts in list);
                    let part = |input: ParseStream| {
                        Ok((input.parse()?, input.parse::<Token![:]>().and_then(|_| input.parse())?))
                    };
                    options.shared.extend(parts.parse_terminated(part, Token![,])?);
                }
                "instances" => {
                    let instances;
                    bracketed!(instances in list);
                    options.instances.extend(
                        Punctuated::<_, Token![,]>::parse_terminated(&instances)?
                            .into_iter()
                            .collect::<Vec<AngleBracketedGenericArguments>>(),
                    );
                }
                _ => {
                    return Err(Error::new_spanned(
                        name,
                        "the options are `max_threads`, `min_blocks`, `shared` and `instances`",
                    ));
                }
            }
            if !list.is_empty() {
                list.parse::<Token![,]>()?;
            }
        }
        if options.max_threads.is_empty() { Err(Error::new(brackets.span.join(), MAX_THREADS)) } else { Ok(options) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_mistake_is_named() {
        let mistakes = [
            ("fn k() {}", "`[max_threads = 256]`"),
            ("fn k() [min_blocks = 2] {}", "`[max_threads = 256]`"),
            ("fn k() [threads = 2] {}", "the options are"),
            ("fn k() [max_threads = [1, 1, 1, 1]] {}", "3 dimensions"),
            ("fn k() -> u32 [max_threads = 1] {}", "returns nothing"),
            ("fn k(items: &[u32]) [max_threads = 1] {}", "use `Slice<T>`"),
            ("fn k((a, b): Pair) [max_threads = 1] {}", "a plain name"),
            ("async fn k() [max_threads = 1] {}", "cannot be"),
            ("fn k<T>() [max_threads = 1] {}", "`instances = "),
            ("fn k<T>() [max_threads = 1, instances = [<u8, 4>]] {}", "has 1 generic"),
            ("fn k<T, U>() [max_threads = 1, instances = [<u8, [T; 2]>]] {}", "`T` is also a generic parameter"),
            ("fn k<'a>() [max_threads = 1] {}", "lifetimes"),
        ];
        for (source, expected) in mistakes {
            let message = syn::parse_str::<super::Kernel>(source).err().expect(source).to_string();
            assert!(message.contains(expected), "{source}: {message}");
        }
    }
}
