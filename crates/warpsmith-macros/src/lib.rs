//! The procedural half of `warpsmith-simt`'s macros. This crate is a part of that one.
//!
//! Each macro's input starts with the path of that crate and a semicolon.

#![doc(hidden)]

mod expand;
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
