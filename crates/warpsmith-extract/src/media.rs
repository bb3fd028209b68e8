//! What the detectors of drawings and sounds have in common.

use warpsmith_media::audio::{Signal, Track};
use warpsmith_media::image::{Mark, Motif, Raster, Sighting, View};
use warpsmith_sweep::search::Content;

use crate::search::{Claim, Kind, Node, Proposals};
use crate::step::{Action, Budget, Problem, Several, StepKind};
use crate::value::Value;
use crate::{Area, Error};

pub(crate) static FRAME: StepKind<usize> =
    StepKind::new("frame:N", "a frame as it is stored. The first is 1.", |number, value, _| {
        let file = value.opened()?;
        let picture = value.with_bytes(|bytes| Raster::of_file(bytes, &file.contents, number.checked_sub(1)?))?;
        // A PNG file of it would keep no indices either.
        Ok(Raster { indices: None, ..picture.ok_or("finds no such picture")? }.into())
    });

const fn views(usage: &'static str, gives: &'static str) -> Several {
    Several::new(usage, gives, |name, written| Some(View::parse(name, written)?.into()))
}

pub(crate) static VIEWS: [Several; 11] = [
    views("plane:r0", "one bit of `r`, `g`, `b`, `a` or the palette index `i`, with white for 1. Grey counts as `r`."),
    views(
        "planes:N, parity, parity:rg",
        "the lowest N bits of each colour at full brightness, or the lowest bit of the sum of all colours or of two",
    ),
    views("contrast, levels:LOW:HIGH", "each colour stretched to its own range, or to that one"),
    views("near:RRGGBB:N", "white for that colour, and black from N levels away"),
    views(
        "opaque, indices, twins",
        "the colours without alpha, a different colour for each palette index, or the choice between equal entries",
    ),
    views("crop:X,Y,WIDTH,HEIGHT, resize:WIDTHxHEIGHT, half", "a part of the picture, or the picture at another size"),
    views("channel:r, less:rg", "one channel, or one less another with grey for no difference"),
    views("detail", "whatever is faint at full contrast, and the rest in grey"),
    views("spectrum, depth:N", "the Fourier spectrum, or the depths of a stereogram that repeats every N pixels"),
    views(
        "width:N, align:rows, align:columns",
        "the same pixels in rows of N, or with each line shifted until it fits the one before",
    ),
    views("cells", "one pixel for each cell of a picture that is made of equal cells"),
];

impl Action for View {
    fn name(&self) -> &'static str {
        let written = self.to_string();
        Self::NAMES.into_iter().find(|&name| written.split(':').next() == Some(name)).unwrap_or_default()
    }

    fn argument(&self) -> String {
        self.to_string().split_once(':').map(|(_, argument)| argument.into()).unwrap_or_default()
    }

    fn apply(&self, value: &Value, _: &mut Budget) -> Result<Value, Problem> {
        Ok(self.draw(&*value.picture()?).ok_or("names something that the picture does not have")?.into())
    }
}

/// The pixels of a picture or of a view, if they can be decoded. A later frame is a step further than its file.
pub(crate) fn pixels(picture: &Node) -> Option<Node> {
    match picture.kind {
        Kind::Samples(frame @ 1..) => picture.derived(FRAME.with(frame + 1), &format!("in frame {}", frame + 1)).ok(),
        _ => Some(Node::new(Value::Picture(picture.value.picture().ok()?), picture.origin.clone())),
    }
}

/// Reports what was seen in a picture, or hints at it. `place` says in words where the sighting lies.
pub(crate) fn tell(out: &mut Proposals, picture: Node, sighting: &Sighting, place: &str) -> Result<(), Error> {
    let Mark { motif, area, score } = sighting.mark;
    let picture = Node::new(picture.value, picture.origin.placed(place));
    let what = match if motif == Motif::Drawing && picture.origin.is_in_document { Motif::Trace } else { motif } {
        Motif::Trace => {
            let origin = sighting.views.iter().fold(picture.origin, |origin, &view| origin.then(view.into()));
            out.hint_at_view(
                &origin,
                format!("something may show {}", origin.place.as_deref().unwrap_or_default()),
                score,
            );
            return Ok(());
        }
        Motif::Drawing => "a picture",
        Motif::Writing => "writing",
        Motif::Code => "a bar code",
    };
    let is_spectrogram = picture.origin.has_step("spectrogram");
    let drawn = sighting.views.iter().try_fold(picture, |picture, &view| picture.then(view.into()))?;
    let Value::Picture(raster) = &drawn.value else { return Ok(()) };
    let [x, y, width, height] = [area.left, area.top, area.width(), area.height()].map(|length| length as u32);
    let claim = Claim {
        area: (!is_spectrogram).then_some(Area { x, y, width, height }),
        preview: Some(format!("{what}, {} × {} pixels", raster.width, raster.height)),
        // A picture that is sent line by line shows in the spectrogram too, and the bits of a payload make patterns.
        yields_to: if is_spectrogram { Some("sstv") } else { (motif < Motif::Writing).then_some("sweep") },
        ..Claim::new(Content::Data, score.min(Claim::SURE))
    };
    out.report(drawn, claim);
    Ok(())
}

/// For a step that listens to one track of a recording.
pub(crate) fn on_track<T: Into<Value>>(
    value: &Value,
    track: Track,
    listen: impl FnOnce(&Signal) -> Option<T>,
) -> Result<Value, Problem> {
    let file = value.opened()?;
    let signal = file.recording().and_then(|recording| recording.signal(track)).ok_or("finds no such sound")?;
    Ok(listen(&signal).ok_or("hears nothing")?.into())
}

/// Whether a message is mostly one that has been heard on another track or at another pitch.
pub(crate) fn is_echo(message: &[u8], heard: &[Vec<u8>]) -> bool {
    let pieces = message.windows(4);
    let known = pieces.clone().filter(|piece| heard.iter().any(|other| memchr::memmem::find(other, piece).is_some()));
    3 * known.count() > pieces.len()
}
