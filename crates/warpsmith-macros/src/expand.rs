//! Writes a kernel's PTX entries for the device, and its typed call for the host.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, Ident};

use crate::parse::{Instance, Kernel};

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

    let twin = local("twin");
    let function = quote! {
        #[inline(always)]
        #unsafety fn #twin #declared(#inputs) #bounds #body
    };
    let run = quote!(#unsafety { #twin #turbofish(#(#names),*) });
    let entry = |entry: &Ident| {
        quote! {
            #(#attributes)*
            #[cfg(target_arch = "nvptx64")]
            #[unsafe(no_mangle)]
            #[allow(improper_ctypes_definitions, reason = "the host's twin demands an `Argument`, whose layout is defined")]
            pub #unsafety extern "ptx-kernel" fn #entry(#(#names: #types),*) {
                #function
                #simt::launch_bounds::<{ #max_threads }, { #min_blocks }, #dimensions>();
                #run
            }
        }
    };
    // None of the user's expressions may stand in the `unsafe` block, where it could do anything.
    let [entry_text, ptx, threads, body] = ["entry", "ptx", "threads", "body"].map(local);
    let call = |entry_name: TokenStream, bounds: TokenStream| {
        quote! {
            #(#attributes)*
            #[cfg(not(target_arch = "nvptx64"))]
            #visibility #unsafety fn #name #declared(#(#names: #types),*) -> impl #simt::Call #bounds {
                #function
                let (#entry_text, #ptx, #threads) = (#entry_name, &#simt::crate_ptx!(), #max_threads);
                let #body = |(#(#names,)*)| #run;
                // SAFETY: the entry and the arguments are made from one list of parameters.
                unsafe {
                    #simt::Bound::new(
                        #simt::Kernel::new(#entry_text, #ptx, #threads, #dimensions),
                        (#(#names,)*),
                        #body,
                        |(#(#names,)*), _visit| { #(_visit(#names);)* },
                    )
                }
            }
        }
    };
    if options.instances.is_empty() {
        return [entry(name), call(text(name), quote!())].into_iter().collect();
    }

    // A trait of the kernel's own name says which instances exist, so that a call of any other does not compile.
    let (mut trait_parameters, mut output) =
        (Vec::new(), call(quote!(<() as #name #used>::ENTRY), quote!(where (): #name #used, #predicates)));
    for parameter in &generics.params {
        trait_parameters.push(match parameter {
            GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
            other => other.to_token_stream(),
        });
    }
    let message = format!("the kernel `{name}` is not compiled for these types");
    output.extend(quote! {
        #[doc(hidden)]
        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(non_camel_case_types)]
        #[diagnostic::on_unimplemented(message = #message, label = "add them to its `instances`")]
        #visibility unsafe trait #name<#(#trait_parameters),*> {
            const ENTRY: &'static str;
        }
    });
    for instance in &options.instances {
        let entry_name = symbol(quote!(#name #instance));
        let aliases = generics.params.iter().zip(&instance.args).map(|(parameter, argument)| match parameter {
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty = #argument;),
            GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(type #ident = #argument;),
            GenericParam::Lifetime(_) => quote!(),
        });
        let (entry, entry_name) = (entry(&entry_name), text(&entry_name));
        output.extend(quote! {
            #[cfg(target_arch = "nvptx64")]
            #[allow(non_snake_case)]
            const _: () = { #(#aliases)* #entry };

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
    let entry_name = text(&name);
    quote! {
        #[cfg(target_arch = "nvptx64")]
        #[allow(non_snake_case, improper_ctypes_definitions)]
        const _: () = {
            #[unsafe(no_mangle)]
            extern "ptx-kernel" fn #name(instance: #simt::Instance<#kernel, #function>) {
                #simt::launch_bounds::<{ #generic::MAX_THREADS }, { #generic::MIN_BLOCKS }, 1>();
                #simt::Generic::run(instance.kernel, instance.function);
            }
        };

        #[cfg(not(target_arch = "nvptx64"))]
        unsafe impl #simt::Compiled<#kernel> for #function {
            fn entry() -> #simt::Kernel {
                let (ptx, threads) = (&#simt::crate_ptx!(), #generic::MAX_THREADS);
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
fn local(name: &str) -> Ident {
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
