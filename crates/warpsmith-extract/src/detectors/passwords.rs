//! Gathers what may be a password.

use warpsmith_formats::Role;

use super::{Detector, PASSWORDS};
use crate::Error;
use crate::search::{Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    PASSWORDS,
    "Guesses passwords for the detectors that need one: the empty one, the names of files, the words and decoded strings \
     in them, 30,000 common ones, and PINs. --deep adds the usual rules, longer PINs and rockyou.txt.",
    |node| node.kind == Kind::File || node.is_text() || is_small_region(node),
    run,
).thorough();

fn is_small_region(node: &Node) -> bool {
    matches!(node.kind, Kind::Data | Kind::Region(Role::Stray | Role::Unknown | Role::Vendor))
        && node.bytes().len() <= 1024
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (origin, text) = (&node.origin, node.bytes());
    match origin.file_name.as_deref().and_then(|name| name.rsplit('/').next()) {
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
