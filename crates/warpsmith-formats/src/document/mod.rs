//! Documents: their text, what they hide of it, their properties, and the files that they hold.

pub(crate) mod compound;
mod element;
mod grid;
mod html;
mod look;
pub(crate) mod mail;
pub(crate) mod manuscript;
pub(crate) mod markup;
pub(crate) mod office;
pub(crate) mod pdf;
pub(crate) mod rtf;
mod stage;
pub(crate) mod text;
