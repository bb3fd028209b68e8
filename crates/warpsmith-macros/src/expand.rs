//! Writes a kernel's PTX entries for the device, and its typed call for the host.

use std::env;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, Ident};

use crate::parse::{Instance, Kernel};

/// `warpsmith-build` sets the first for a crate that has both the host's code and the device's, and the second for the device's
/// part of that. It has the instances of generic kernels, a line each.
const PTX_FOLDER: &str = "WARPSMITH_PTX_FOLDER";
const FOUND_KERNELS: &str = "WARPSMITH_FOUND_KERNELS";

pub fn is_one_crate() -> bool {
    env::var_os(PTX_FOLDER).is_some() || env::var_os(FOUND_KERNELS).is_some()
}

/// A reference to the PTX of the crate that is being compiled.
pub fn ptx(simt: &impl ToTokens) -> TokenStream {
    let Ok(folder) = env::var(PTX_FOLDER) else { return quote!(&#simt::crate_ptx!()) };
    let kind = if env::var_os("CARGO_BIN_NAME").is_some() { "-program" } else { "" };
    let path = format!("{folder}/{}{kind}.ptx", env::var("CARGO_CRATE_NAME").unwrap_or_default());
    let text = if Path::new(&path).is_file() { quote!(::core::include_str!(#path)) } else { quote!("") };
    quote!({ static PTX: &str = #text; &PTX })
}

/// The arguments with which the host's program calls a generic kernel.
fn found_instances(kernel: &Ident) -> Vec<syn::PathArguments> {
    let all = env::var(FOUND_KERNELS).unwrap_or_default();
    let paths = all.lines().filter_map(|own| syn::parse_str::<syn::Path>(own).ok()?.segments.pop());
    paths.map(|last| last.into_value()).filter(|last| last.ident == *kernel).map(|last| last.arguments).collect()
}

pub fn kernel(simt: &TokenTree, kernel: &Kernel) -> TokenStream {
    let Kernel { attributes, visibility, signature, parameters, options, body } = kernel;
    let (name, unsafety, inputs, generics) =
        (&signature.ident, signature.unsafety, &signature.inputs, &signature.generics);
    let (declared, used, bounds) = generics.split_for_impl();
    let (turbofish, predicates) = (used.as_turbofish(), bounds.map(|bounds| &bounds.predicates));
    let (names, types): (Vec<_>, Vec<_>) = parameters.iter().cloned().unzip();
    let (lengths, dimensions) = (&options.max_threads, options.max_threads.len() as u32);
    let (first, others) = (&lengths[0], &lengths[1..]);
    let max_threads = quote!((#first) as u32 #(* (#others) as u32)*);
    let min_blocks = options.min_blocks.as_ref().map_or(quote!(0), |blocks| quote!((#blocks) as u32));

    let (twin, room) = (local("twin"), local("room"));
    let (shared_names, shared_types): (Vec<_>, Vec<_>) = options.shared.iter().cloned().unzip();
    let memory = (!shared_names.is_empty()).then(|| {
        quote! {
            let #room = &mut #simt::SharedMemory::start();
            #(#[allow(unused_mut)] let mut #shared_names = <#shared_types as #simt::InShared>::take(#room);)*
        }
    });
    let body = &body.stmts;
    let function = quote! {
        #[inline(always)]
        #unsafety fn #twin #declared(#inputs) #bounds {
            #memory
            #(#body)*
        }
    };
    let run = quote!(#unsafety { #twin #turbofish(#(#names),*) });
    let entry = |entry: &Ident, first: TokenStream| {
        quote! {
            #(#attributes)*
            #[cfg(target_arch = "nvptx64")]
            #[unsafe(no_mangle)]
            #[allow(improper_ctypes_definitions, reason = "the host's twin demands an `Argument`, whose layout is defined")]
            pub #unsafety extern "ptx-kernel" fn #entry(#(#names: #types),*) {
                #function
                #first
                #simt::launch_bounds::<{ #max_threads }, { #min_blocks }, #dimensions>();
                #run
            }
        }
    };
    // None of the user's expressions may stand in the `unsafe` block, where it could do anything.
    let (crate_ptx, [entry_text, ptx, threads, bytes, body]) =
        (ptx(simt), ["entry", "ptx", "threads", "bytes", "body"].map(local));
    let call = |entry_name: TokenStream, bounds: TokenStream| {
        quote! {
            #(#attributes)*
            #[cfg(not(target_arch = "nvptx64"))]
            #visibility #unsafety fn #name #declared(#(#names: #types),*) -> impl #simt::Call #bounds {
                #function
                let (#entry_text, #ptx, #threads) = (#entry_name, #crate_ptx, #max_threads);
                let _: u32 = #min_blocks;
                let #bytes = 0 #(+ <#shared_types as #simt::InShared>::BYTES)*;
                let #body = |(#(#names,)*)| #run;
                // SAFETY: the entry and the arguments are made from one list of parameters.
                unsafe {
                    #simt::Bound::new(
                        #simt::Kernel::new(#entry_text, #ptx, #threads, #dimensions).with_shared_bytes(#bytes),
                        (#(#names,)*),
                        #body,
                        |(#(#names,)*), _visit| { #(_visit(#names);)* },
                    )
                }
            }
        }
    };
    if generics.params.is_empty() {
        return [entry(name, quote!()), call(text(name), quote!())].into_iter().collect();
    }
    let aliases = |instance: &syn::AngleBracketedGenericArguments| {
        TokenStream::from_iter(generics.params.iter().zip(&instance.args).map(
            |(parameter, argument)| match parameter {
                GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty = #argument;),
                GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(type #ident = #argument;),
                GenericParam::Lifetime(_) => quote!(),
            },
        ))
    };
    let bare = Vec::from_iter(generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
        other => other.to_token_stream(),
    }));
    if options.instances.is_empty() {
        // A type of the kernel's own name stands for each instance.
        let types = generics.type_params().map(|own| &own.ident);
        let mut output = call(quote!(#simt::found::entry_name::<#name #used>()), bounds.to_token_stream());
        output.extend(quote! {
            #[doc(hidden)]
            #[allow(non_camel_case_types, dead_code)]
            #visibility struct #name<#(#bare),*> { types: ::core::marker::PhantomData<(#(#types,)*)> }
        });
        for (number, instance) in found_instances(name).iter().enumerate() {
            let syn::PathArguments::AngleBracketed(instance) = instance else { continue };
            let entry =
                entry(&format_ident!("{}_{number}", name), quote!(#simt::found::name_entry::<#name #instance>();));
            let aliases = aliases(instance);
            output.extend(quote!(const _: () = { #aliases #entry };));
        }
        return output;
    }

    // A trait of the kernel's own name says which instances exist, so that a call of any other does not compile.
    let mut output = call(quote!(<() as #name #used>::ENTRY), quote!(where (): #name #used, #predicates));
    let message = format!("the kernel `{name}` is not compiled for these types");
    output.extend(quote! {
        #[doc(hidden)]
        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(non_camel_case_types)]
        #[diagnostic::on_unimplemented(message = #message, label = "add them to its `instances`")]
        #visibility unsafe trait #name<#(#bare),*> {
            const ENTRY: &'static str;
        }
    });
    for instance in &options.instances {
        let entry_name = symbol(quote!(#name #instance));
        let aliases = aliases(instance);
        let (entry, entry_name) = (entry(&entry_name, quote!()), text(&entry_name));
        output.extend(quote! {
            #[cfg(target_arch = "nvptx64")]
            #[allow(non_snake_case)]
            const _: () = { #aliases #entry };

            #[cfg(not(target_arch = "nvptx64"))]
            unsafe impl #name #instance for () {
                const ENTRY: &'static str = #entry_name;
            }
        });
    }
    output
}

pub fn instance(Instance { simt, function, kernel }: &Instance) -> TokenStream {
    let (name, generic) = (symbol(quote!(#kernel #function)), quote!(<#kernel as #simt::Generic<#function>>));
    let (entry_name, crate_ptx) = (text(&name), ptx(simt));
    quote! {
        #[cfg(target_arch = "nvptx64")]
        #[allow(non_snake_case, improper_ctypes_definitions)]
        const _: () = {
            #[unsafe(no_mangle)]
            extern "ptx-kernel" fn #name(instance: #simt::Instance<#kernel, #function>) {
                #simt::run_entry(instance.kernel, instance.function);
            }
        };

        #[cfg(not(target_arch = "nvptx64"))]
        unsafe impl #simt::Compiled<#kernel> for #function {
            fn entry() -> #simt::Kernel {
                let (ptx, threads) = (#crate_ptx, #generic::MAX_THREADS);
                // SAFETY: the entry above has this name and this limit.
                unsafe { #simt::Kernel::new(#entry_name, ptx, threads, 1) }
            }

            fn shared_bytes(warps: u32) -> u32 {
                #generic::shared_bytes(warps)
            }

            fn run_twin(self, kernel: #kernel) {
                #simt::Generic::run(kernel, self);
            }
        }
    }
}

/// A name that the user's code cannot see.
pub fn local(name: &str) -> Ident {
    Ident::new(name, proc_macro2::Span::mixed_site())
}

/// An entry's name as a literal. `stringify!` could be a macro of the user's, which names another entry.
fn text(name: &Ident) -> TokenStream {
    name.unraw().to_string().into_token_stream()
}

/// A name for a PTX entry, made of the words and numbers in `tokens`.
fn symbol(tokens: TokenStream) -> Ident {
    let text = tokens.to_string().replace("$crate :: kernels", "").replace("$crate::kernels", "").replace("$crate", "");
    let words: Vec<_> =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format_ident!("{}", words.join("_"))
}
