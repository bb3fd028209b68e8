//! Documents: their text, their properties, and the files that they hold.

pub(crate) mod mail;
pub(crate) mod markup;
pub(crate) mod office;
pub(crate) mod pdf;
pub(crate) mod text;
mod word_styles;
