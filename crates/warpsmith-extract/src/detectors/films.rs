//! Watches a film, and picks the frames that are worth a search.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use warpsmith_formats::Gap;
use warpsmith_formats::film::{Frame, Video};
use warpsmith_media::image::barcode::{self, Barcode, Effort};
use warpsmith_media::image::film::Sketch;
use warpsmith_media::image::{Motif, Raster, Sighting, compare};
use warpsmith_sweep::layout::Depth;

use super::{Detector, barcodes, sweep, writing};
use crate::search::{Kind, Node, Origin, Proposals, STOPPED};
use crate::step::{Problem, Step, StepKind};
use crate::value::Value;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "films",
    "Plays a film through FFmpeg. Reads the codes in its frames and joins what they say, and finds writing that flashes \
     by. The first frame, the last, and those that differ most from their neighbours get the full search. In a lossless \
     film, the common layouts of every frame are searched too.",
    |node| node.kind == Kind::Film,
    run,
)
.with_steps(&[&STEP])
.slow();

static STEP: StepKind<(NonZeroUsize, Option<NonZeroUsize>)> = StepKind::new(
    "video:N, video:N:TRACK",
    "the Nth frame of a film's first track of video, or of another",
    |&(number, track), value, _| {
        let file = value.opened()?;
        let video = file.contents.videos.get(track.map_or(0, |own| own.get() - 1)).ok_or("finds no such video")?;
        let mut frames =
            video.frames(number.get() - 1).map_err(|gap| Problem::Unfit(format!("fails: {}", gap.reason)))?;
        Ok(raster(frames.next().ok_or("finds no such frame")?).into())
    },
);

fn raster(frame: Frame) -> Raster {
    Raster::of_rgb(frame.size[0] as usize, &frame.samples)
}

/// What may be spent on one track, in pixels.
struct Work {
    played: usize,
    /// On the codes of each frame that differs from the one before it.
    scanned: usize,
    /// On the writing of a frame every few seconds.
    read: usize,
    /// On the common layouts of each lossless frame.
    swept: usize,
    searched: usize,
}

/// Too short to read a frame, too short to scan it, and about how long anyone shows words that are to be read.
const FLASH_MS: f64 = 200.0;
const BRIEF_MS: f64 = 1000.0;
const READING_MS: f64 = 2000.0;
const MOST_CODES: usize = 10_000;

/// A frame, with those after it that look the same.
struct Still {
    number: usize,
    frames: usize,
    frame: Frame,
    sketch: Sketch,
    /// How much it differs from the still before it.
    change: u64,
}

struct Watcher<'a, 'p> {
    film: &'a Node,
    track: usize,
    is_exact: bool,
    frame_ms: f64,
    work: Work,
    /// The stills that stand out most, the best first, each with its score.
    best: Vec<(u64, usize, Arc<Raster>)>,
    /// The frames with a code that the one before them lacks, and how long each code is seen.
    codes: Vec<(usize, Vec<Barcode>)>,
    seen_ms: HashMap<Vec<u8>, f64>,
    /// The numbers of the frames that were last scanned and last read.
    latest: [usize; 2],
    is_short_of_work: bool,
    out: &'a mut Proposals<'p>,
}

fn run(film: &Node, out: &mut Proposals) -> Result<(), Error> {
    for (track, video) in (1..).zip(film.file().iter().flat_map(|file| &file.contents.videos)) {
        if let Some(gap) = watch(film, track, video, out)? {
            out.leave_out(&film.origin, format!("the video: {}", gap.reason));
        }
    }
    Ok(())
}

fn watch(film: &Node, track: usize, video: &Video, out: &mut Proposals) -> Result<Option<Gap>, Error> {
    let ((is_exact, rate), mut frames) = match video.describe().and_then(|own| Ok((own, video.frames(0)?))) {
        Ok(started) => started,
        Err(gap) => return Ok(Some(gap)),
    };
    let extractor = out.scene.extractor;
    let scale = if extractor.is_quick() {
        1
    } else if extractor.is_deep() {
        256
    } else {
        16
    };
    let work = Work {
        played: scale << 31,
        scanned: scale << 24,
        read: scale << 21,
        swept: scale << 25,
        searched: scale << 19,
    };
    let (best, codes, seen_ms) = Default::default();
    let mut watcher = Watcher {
        film,
        track,
        is_exact,
        frame_ms: 1000.0 / rate,
        work,
        best,
        codes,
        seen_ms,
        latest: [0; 2],
        is_short_of_work: false,
        out,
    };
    let (mut before, mut own, mut gap) = (None::<Still>, None::<Still>, None);
    for (number, frame) in (1..).zip(&mut frames) {
        let Some(left) =
            watcher.work.played.checked_sub(frame.samples.len() / 3).filter(|_| !watcher.out.scene.is_stopped())
        else {
            let reason =
                format!("frames after the first {} are not examined; --deep plays 16 times as many", number - 1);
            gap = Some(Gap::left_out(if watcher.out.scene.is_stopped() { STOPPED.into() } else { reason }));
            break;
        };
        watcher.work.played = left;
        let sketch = Sketch::of_rgb(frame.size[0] as usize, &frame.samples);
        if let Some(own) = own
            .as_mut()
            .filter(|own| if is_exact { own.frame.samples == frame.samples } else { own.sketch.looks_like(&sketch) })
        {
            own.frames += 1;
            continue;
        }
        let next = Still {
            number,
            frames: 1,
            change: own.as_ref().map_or(0, |own| own.sketch.change(&sketch)),
            frame,
            sketch,
        };
        own.iter().try_for_each(|own| watcher.look(before.as_ref(), own, Some(&next)))?;
        (before, own) = (own, Some(next));
    }
    own.iter().try_for_each(|own| watcher.look(before.as_ref(), own, None))?;
    let gap = gap
        .or_else(|| frames.finish().err())
        .or_else(|| own.is_none().then(|| Gap::lost("it has no frame that can be decoded")));
    watcher.finish().map(|own| gap.or(own))
}

impl Watcher<'_, '_> {
    fn step(&self, number: usize) -> Step {
        STEP.with((
            NonZeroUsize::new(number).unwrap_or(NonZeroUsize::MIN),
            NonZeroUsize::new(self.track).filter(|_| self.track > 1),
        ))
    }

    fn origin(&self, number: usize) -> Origin {
        self.film.origin.derived(self.step(number), &format!("in frame {number}"))
    }

    /// A frame as the file that its step gives.
    fn file(&self, number: usize, picture: &Raster) -> Node {
        let origin = self.film.origin.then(self.step(number)).placed(&format!("in frame {number}"));
        Node::new(picture.png(), Origin { is_lossy: !self.is_exact, part: None, ..origin }).nested()
    }

    fn look(&mut self, before: Option<&Still>, own: &Still, after: Option<&Still>) -> Result<(), Error> {
        let (pixels, shown_ms) = (own.frame.samples.len() / 3, own.frames as f64 * self.frame_ms);
        let around = before
            .zip(after)
            .filter(|(before, after)| [before, after].iter().all(|other| other.frame.size == own.frame.size));
        let oddness = around.map_or(0, |(before, after)| own.sketch.oddness([&before.sketch, &after.sketch]));
        // A cut, or something that appears, changes far more at once than motion does.
        let score = match before.zip(after) {
            Some((before, _)) => {
                (4 * oddness).max(own.change.saturating_sub(2 * before.change)) + u64::from(self.is_exact)
            }
            None => u64::MAX,
        };
        let most = (self.work.searched / pixels)
            .clamp(4, 256)
            .min(if self.is_exact || self.out.scene.extractor.is_deep() { 256 } else { 8 });
        let place = self.best.partition_point(|(other, ..)| *other >= score);
        let stands_out = score > 0 && place < most;
        let mut is_due = |which: usize, every_ms: f64| {
            let is_due = (own.number + own.frames - self.latest[which]) as f64 * self.frame_ms >= every_ms;
            self.latest[which] = if is_due { own.number + own.frames } else { self.latest[which] };
            is_due
        };
        let spend = |left: &mut usize| left.checked_sub(pixels).map(|rest| *left = rest).is_some();
        let is_scanned = spend(&mut self.work.scanned);
        let is_sampled = !is_scanned && is_due(0, READING_MS);
        let is_read = is_due(1, READING_MS) && spend(&mut self.work.read);
        let is_swept = self.is_exact && spend(&mut self.work.swept);
        self.is_short_of_work |= self.is_exact && !is_swept;
        if !is_scanned || score > 0 && self.best.len() == most {
            self.out.goes_deep();
        }
        if !(stands_out || is_scanned || is_sampled || is_read || is_swept) {
            return Ok(());
        }
        let picture = Arc::new(Raster::of_rgb(own.frame.size[0] as usize, &own.frame.samples));
        let node = Node::new(Value::Picture(picture.clone()), self.origin(own.number));
        // A code that is not looked for in every frame may have been there for longer than it was seen.
        self.scan(own.number, &picture, if is_scanned || oddness > 0 { shown_ms } else { READING_MS });
        if is_read && !stands_out {
            writing::read(&node, false, self.out)?;
        }
        if let Some((before, after)) = around.filter(|_| stands_out && oddness > 0 && shown_ms <= FLASH_MS) {
            let [before, after] = [before, after].map(|other| Raster::of_rgb(picture.width, &other.frame.samples));
            let mark = compare::flash(&picture, [&before, &after]).filter(|mark| mark.motif == Motif::Writing);
            let is_read = |picture: &Raster, area| self.out.scene.read(&picture.crop(area)).clear_writing().is_some();
            if let Some(mark) = mark.filter(|mark| is_read(&picture, mark.area) && !is_read(&before, mark.area)) {
                media::tell(self.out, node, &Sighting { views: Vec::new(), mark }, "which is easily missed")?;
            }
        }
        if is_swept {
            let file = self.file(own.number, &picture);
            let opened = Value::File(file.value.opened().ok().ok_or(Error::Empty)?);
            let mut samples = Node::new(opened, file.origin).taken_for(Kind::Samples(0));
            samples.origin.cost += (own.number as f64).log2();
            sweep::sweep_to(Depth::Starts, &samples, self.out)?;
        }
        if stands_out {
            self.best.insert(place, (score, own.number, picture));
            self.best.truncate(most);
        }
        Ok(())
    }

    fn scan(&mut self, number: usize, picture: &Raster, shown_ms: f64) {
        let codes = barcode::read(picture, Effort::Glance);
        codes.iter().for_each(|code| *self.seen_ms.entry(code.bytes.clone()).or_default() += shown_ms);
        let is_same =
            |(_, last): &(_, Vec<Barcode>)| last.iter().map(|own| &own.bytes).eq(codes.iter().map(|own| &own.bytes));
        if !codes.is_empty() && !self.codes.last().is_some_and(is_same) && self.codes.len() < MOST_CODES {
            self.codes.push((number, codes));
        }
    }

    fn finish(mut self) -> Result<Option<Gap>, Error> {
        let codes = std::mem::take(&mut self.codes);
        barcodes::join(
            self.film,
            codes.iter().map(|(number, own)| (self.step(*number), own[0].bytes.clone())).collect(),
            self.out,
        );
        let (mut in_plain_sight, are_few) = (HashSet::new(), codes.len() <= 8);
        for (number, own) in codes {
            let is_passing = are_few && own.iter().all(|code| self.seen_ms[&code.bytes] <= BRIEF_MS);
            barcodes::tell(own, &self.origin(number), is_passing, &mut in_plain_sight, self.out);
        }
        for (_, number, picture) in std::mem::take(&mut self.best) {
            let file = self.file(number, &picture);
            self.out.examine(file);
        }
        let reason = "the low bits of its later frames are not searched; --deep searches 16 times as many";
        Ok(self.is_short_of_work.then(|| Gap::left_out(reason)))
    }
}
