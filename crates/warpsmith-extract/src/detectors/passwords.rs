//! Gathers what may be a password.

use warpsmith_formats::Role;

use super::{Detector, PASSWORDS};
use crate::Error;
use crate::keyring::Guesses;
use crate::pipeline::{Artifact, Context, Kind};

pub(super) static DETECTOR: Detector = Detector::new(
    PASSWORDS,
    "Guesses passwords for the detectors that need one: the empty one, the names of files, the words and decoded strings \
     in them, some thousands of common ones, and PINs.",
    |artifact| artifact.kind == Kind::File || artifact.is_text() || is_small_region(artifact),
    run,
).thorough();

fn is_small_region(artifact: &Artifact) -> bool {
    matches!(artifact.kind, Kind::Region(Role::Stray | Role::Unknown | Role::Vendor)) && artifact.len() <= 1024
}

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let (origin, guesses) = (&artifact.origin, context.notes::<Guesses>());
    match origin.file_name.as_deref().and_then(|name| name.rsplit('/').next()) {
        _ if artifact.kind != Kind::File => guesses.add(artifact, origin.is_deliberate),
        Some(name) => guesses.add(name.as_bytes(), true),
        None => {}
    }
    Ok(())
}
