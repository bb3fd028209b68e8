//! Draws a file's pictures with their views, and its spectrograms.

use maud::{Markup, PreEscaped, html};
use rayon::prelude::*;
use warpsmith_formats::{Class, Contents, Format};
use warpsmith_media::audio::{Recording, Spectrogram, Track};
use warpsmith_media::image::{Lane, Raster, View};

use super::{Detail, data_url};
use crate::{Finding, layout};

/// The frames of an animation or pages of a document that are shown.
const FRAMES: usize = 8;
/// The longer side of the overview is at most this.
const OVERVIEW_SIDE: usize = 1024;
/// A longer recording has its columns joined.
const SPECTROGRAM_COLUMNS: usize = 3000;

/// Whether a file of this type may have pictures or sound of its own.
pub(super) fn may_show(format: &str) -> bool {
    format == "aac"
        || Format::named(format).is_some_and(|own| matches!(own.class, Class::Picture | Class::Sound | Class::Film))
}

/// The `findings` that lie among its pixels are marked there.
pub(super) fn of_file(file: &[u8], contents: &Contents, detail: Detail, findings: &[Finding]) -> Markup {
    if !may_show(contents.format) {
        return html! {};
    }
    let shown_frames = if detail == Detail::Full { FRAMES } else { 1 };
    let frames = (0..shown_frames).filter_map(|index| {
        let part = layout::frame_name(index);
        let is_here =
            |finding: &Finding| finding.parent.is_none() && finding.member.is_none() && finding.layout.part == part;
        let marked: Vec<_> = (1..).zip(findings).filter(|(_, finding)| is_here(finding)).collect();
        Some(picture(&Raster::of_file(file, contents, index)?, part.as_deref().unwrap_or("Picture"), detail, &marked))
    });
    html! {
        @for frame in frames { (frame) }
        @if contents.surfaces.len() > shown_frames {
            p.warning { "Of " (contents.surfaces.len()) " frames, those after number " (shown_frames) " are not shown. The step frame:N gives any of them." }
        }
        @if let Some(low) = contents.surfaces.first().and_then(Raster::of_low_bytes).filter(|_| detail != Detail::Brief) { (picture(&low, "Low bytes", detail, &[])) }
        @if let Some(recording) = Recording::of_file(file, contents) {
            @for track in recording.tracks().into_iter().take(if detail == Detail::Brief { 1 } else { usize::MAX }) { (spectrogram(&recording, track, detail).unwrap_or_default()) }
        }
    }
}

fn picture(picture: &Raster, title: &str, detail: Detail, marked: &[(usize, &Finding)]) -> Markup {
    // A noisy plane of this many pixels takes 2 MiB, and so does a view in colour of a sixteenth as many.
    let most_pixels = if detail == Detail::Full { 1 << 24 } else { 1 << 20 };
    let step = |most: usize| (picture.bounds().area() / (most + 1)).isqrt() + 1;
    let (for_planes, for_colours) = (picture.thinned(step(most_pixels)), picture.thinned(step(most_pixels / 16)));
    let mut views = vec![View::Contrast];
    views.extend(
        [View::Planes(1), View::Planes(2), View::Planes(4), View::Parity].into_iter().filter(|_| !picture.is_lossy),
    );
    views.extend(picture.alpha.as_ref().map(|_| View::Opaque));
    views.extend(picture.indices.iter().flat_map(|_| [View::Indices, View::Twins]));
    let planes = Lane::ALL.into_iter().flat_map(|lane| (0..8).rev().map(move |bit| View::Plane(lane, bit)));
    let percent = |value: u32, whole: usize| 100.0 * f64::from(value) / whole as f64;
    html! {
        h3 { (title) ", " (picture.width) " × " (picture.height) }
        div.carrier {
            img alt="The carrier" src=(if detail == Detail::Brief { miniature(picture, 200) } else { data_url("image/png", &picture.fitted(OVERVIEW_SIDE).png()) });
            @for (number, area) in marked.iter().filter_map(|(number, finding)| Some((number, finding.area?))) {
                div.area style=(format!(
                    "left:{:.2}%;top:{:.2}%;width:{:.2}%;height:{:.2}%",
                    percent(area.x, picture.width), percent(area.y, picture.height),
                    percent(area.width, picture.width), percent(area.height, picture.height),
                )) { span.number { (number) } }
            }
        }
        @if detail == Detail::Brief {
            p.summary { "A report on this file alone shows its bit planes and its other views." }
        } @else {
            p.summary {
                "Each view is named by its step. Select one to enlarge it. In a bit plane, white is 1."
                @if for_planes.width < picture.width { " The planes show one pixel in " (step(most_pixels)) " each way." }
            }
            (gallery(&for_colours, views))
            (gallery(&for_planes, planes.collect()))
        }
    }
}

/// With 16 levels of each colour, which leave out the noise that makes a PNG file large.
pub(super) fn miniature(picture: &Raster, side: usize) -> PreEscaped<String> {
    let mut small = picture.fitted(side);
    small.colours.iter_mut().flatten().for_each(|level| *level = ((u16::from(*level) + 8) / 17 * 17) as u8);
    data_url("image/png", &small.png())
}

fn gallery(picture: &Raster, views: Vec<View>) -> Markup {
    let drawn: Vec<_> = views.into_par_iter().filter_map(|view| Some((view, view.draw(picture)?.png()))).collect();
    html! {
        div.planes {
            @for (view, png) in drawn {
                figure tabindex="0" { img alt=(view) src=(data_url("image/png", &png)); figcaption { (view) } }
            }
        }
    }
}

fn spectrogram(recording: &Recording, track: Track, detail: Detail) -> Option<Markup> {
    const TICKS: u8 = 4;
    let signal = recording.signal(track)?;
    let whole = Spectrogram::of(&signal).picture;
    let drawn = View::Contrast.draw(&whole.resize(whole.width.min(SPECTROGRAM_COLUMNS), whole.height))?;
    let ticks = |end: f64| (0..=TICKS).map(move |tick| end * f64::from(tick) / f64::from(TICKS));
    Some(html! {
        h3 { "Spectrogram of " (track.describe()) }
        div.spectrogram {
            div.hertz { @for kilohertz in ticks(f64::from(signal.rate) / 2e3).rev() { span { (format!("{kilohertz:.1} kHz")) } } }
            img alt="Time runs to the right and pitch upwards, and white is loud" src=(if detail == Detail::Brief { miniature(&drawn, 400) } else { data_url("image/png", &drawn.png()) });
            div.seconds { @for seconds in ticks(signal.seconds()) { span { (format!("{seconds:.1} s")) } } }
        }
    })
}
