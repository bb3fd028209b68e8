//! Gathers what may be a password.

use warpsmith_formats::Role;

use super::{Detector, PASSWORDS};
use crate::Error;
use crate::search::{Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    PASSWORDS,
    "Guesses passwords for the detectors that need one: the empty one, the names of files, the words and decoded strings \
     in them, 30,000 common ones, and PINs. A payload that is plainly there also gets English words and the usual rules. \
     --deep adds longer PINs and rockyou.txt.",
    |node| matches!(node.kind, Kind::File | Kind::Raw) || node.is_text() || is_small_region(node),
    run,
).thorough();

fn is_small_region(node: &Node) -> bool {
    matches!(node.kind, Kind::Data | Kind::Region(Role::Stray | Role::Unknown | Role::Vendor))
        && node.bytes().len() <= 1024
}

/// A word that was typed over a table or a reserved field, where a hex editor shows it at once.
fn strings_of_header(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    file[..file.len().min(1024)].split(|byte| !byte.is_ascii_graphic()).filter(|word| word.len() >= 6)
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (origin, text) = (&node.origin, node.bytes());
    match origin.file_name.as_deref().and_then(|name| name.rsplit('/').next()) {
        _ if node.kind == Kind::Raw => strings_of_header(text).for_each(|own| out.guess(own, false)),
        _ if node.kind != Kind::File => {
            // The words of a document count for more than the markup that holds them.
            let is_shown = node.kind == Kind::TEXT && node.label.is_none() && !origin.is_incidental();
            out.guess(text, (origin.is_deliberate() || is_shown) && !text.starts_with(b"<?xml"));
        }
        Some(name) => out.guess(name.as_bytes(), true),
        None => {}
    }
    Ok(())
}
