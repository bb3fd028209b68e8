//! The procedural half of `warpsmith-simt`'s macros. This crate is a part of that one.
//!
//! Each macro's input starts with the path of that crate and a semicolon.

#![doc(hidden)]

mod expand;
mod function;
mod parse;

use proc_macro::TokenStream;
use syn::parse_macro_input;

#[proc_macro]
pub fn kernels(input: TokenStream) -> TokenStream {
    let parse::Kernels { simt, kernels } = parse_macro_input!(input);
    kernels.iter().map(|kernel| TokenStream::from(expand::kernel(&simt, kernel))).collect()
}

#[proc_macro]
pub fn instance(input: TokenStream) -> TokenStream {
    expand::instance(&parse_macro_input!(input)).into()
}

#[proc_macro]
pub fn function(input: TokenStream) -> TokenStream {
    function::on_host(&parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn entries(input: TokenStream) -> TokenStream {
    function::on_device(&parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}
