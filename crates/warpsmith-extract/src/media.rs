//! What the detectors of drawings and sounds have in common.

use warpsmith_formats::Options;
use warpsmith_media::audio::{Recording, Signal, Track};
use warpsmith_media::image::{Mark, Motif, Raster, Sighting, View};
use warpsmith_sweep::search::Content;

use crate::pipeline::{Artifact, Claim, Context, Origin, Step};
use crate::{Area, Error};

/// The step that takes one frame of a file.
pub(crate) const FRAME: &str = "frame";

/// The origin of a picture's pixels, which for a later frame is a step further than that of its file.
pub(crate) fn origin_of_pixels(picture: &Artifact) -> Origin {
    match picture.later_frame() {
        Some(number) => picture.origin.derived(Step::with(FRAME, number), 1, &format!("in frame {number}")),
        None => picture.origin.clone(),
    }
}

/// Reports what was seen in `picture`, or hints at it. `origin` leads to that picture, and `place` says in words where
/// the sighting lies.
pub(crate) fn tell(context: &mut Context, picture: &Raster, origin: &Origin, sighting: &Sighting, place: &str) {
    let Mark { motif, area, score } = sighting.mark;
    let mut origin = origin.clone();
    origin.steps.extend(sighting.views.iter().map(View::to_string));
    origin.place = Some(origin.place.map_or_else(|| place.to_owned(), |outer| format!("{outer}, {place}")));
    let what = match motif {
        Motif::Trace => {
            let text = format!("something may show {}", origin.place.as_deref().unwrap_or_default());
            return context.hint_at_view(&origin, &text, score);
        }
        Motif::Drawing => "a picture",
        Motif::Writing => "writing",
        Motif::Code => "a bar code",
    };
    let (first, later) = sighting.views.split_first().unzip();
    let drawn = first.map_or_else(|| Some(picture.clone()), |view| view.draw(picture));
    let Some(drawn) = later.into_iter().flatten().fold(drawn, |drawn, view| view.draw(&drawn?)) else { return };
    let [x, y, width, height] = [area.left, area.top, area.width(), area.height()].map(|length| length as u32);
    let claim = Claim {
        area: origin.steps.iter().all(|step| !step.starts_with("spectrogram:")).then_some(Area { x, y, width, height }),
        preview: Some(format!("{what}, {} × {} pixels", drawn.width, drawn.height)),
        ..Claim::new(Content::Data, score.min(MOST_EVIDENCE))
    };
    context.report_view(drawn, &origin, claim);
}

/// As much as bytes get that need no evidence.
pub(crate) const MOST_EVIDENCE: f64 = 128.0;

/// A file's frame, counted from 0, for a step.
pub(crate) fn picture_for(step: &Step, file: &[u8], frame: usize) -> Result<Raster, Error> {
    let picture = warpsmith_formats::open(&file[..].into(), &Options::default())?
        .and_then(|own| Raster::of_file(file, &own, frame));
    picture.ok_or_else(|| step.refuse("finds no such picture"))
}

/// Makes a step again whose argument is a track and then `N` numbers, all set apart by colons.
pub(crate) fn replay_on_track<const N: usize>(
    step: &Step,
    file: &[u8],
    listen: impl FnOnce(&Signal, [u32; N]) -> Option<Vec<u8>>,
) -> Result<Vec<u8>, Error> {
    let argument = step.argument();
    let mut words = argument.split(':');
    let track = words.next().and_then(|word| word.parse::<Track>().ok());
    let numbers = words.map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>().and_then(|own| own.try_into().ok());
    let misspelt = || step.refuse(format!("takes a channel's number or \"difference\", and then {N} numbers"));
    let (track, numbers) = track.zip(numbers).ok_or_else(misspelt)?;
    let recording =
        warpsmith_formats::open(&file[..].into(), &Options::default())?.and_then(|own| Recording::of_file(file, &own));
    let signal = recording.as_ref().and_then(|recording| recording.signal(track));
    listen(&signal.ok_or_else(|| step.refuse("finds no such sound"))?, numbers)
        .ok_or_else(|| step.refuse("hears nothing"))
}

/// Whether a message is mostly one that has been heard on another track or at another pitch.
pub(crate) fn is_echo(message: &[u8], heard: &[Vec<u8>]) -> bool {
    let pieces = message.windows(4);
    let known = pieces.clone().filter(|piece| heard.iter().any(|other| memchr::memmem::find(other, piece).is_some()));
    3 * known.count() > pieces.len()
}
