//! Searches samples, and bytes that may be samples, in every layout.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpsmith_formats::{Class, Format, Role, Samples, ZLIB};
use warpsmith_sweep::evidence::Threshold;
use warpsmith_sweep::layout::{self as bits, Channel, Depth, Reading, Source};
use warpsmith_sweep::search::{self, Candidate, Content, tools};
use warpsmith_text::charsets::Charset;
use warpsmith_text::{flag, language};

use super::{Detector, SWEEP};
use crate::gpus::Turn;
use crate::judge::Case;
use crate::layout::{self, FILE, Stretch, layout_error};
use crate::search::{Claim, Event, Intent, Kind, Node, Origin, Proposals, STOPPED};
use crate::step::Step;
use crate::{Area, Error, Layout, Stats};

pub(super) static DETECTOR: Detector = Detector::new(
    SWEEP,
    "Reads a picture, a recording or a file of unknown type in every layout at every bit offset, for files, text and \
     flags. Knows the framing of stegano, stego-lsb, stepic, OpenStego and wbStego.",
    |node| matches!(node.kind, Kind::Samples(_) | Kind::Data),
    run,
)
.with_steps(&[&layout::STEP])
.slow();

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let is_hurried = out.scene.extractor.is_quick() || node.is_icon() && !out.goes_deep();
    sweep_to(if is_hurried { Depth::Common } else { Depth::Full }, node, out)
}

pub(crate) fn sweep_to(depth: Depth, node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (source, origin) = (node.source(), &node.origin);
    let by_tools: Vec<_> =
        if origin.part.is_none() && depth != Depth::Starts { tools::decode(&source).collect() } else { Vec::new() };
    let known: Vec<_> = by_tools.iter().flat_map(|decoded| decoded.footprint.clone()).collect();
    for decoded in by_tools {
        let layout = Layout::plain(Some(decoded.part));
        let step = Step::from(Stretch { layout: layout.clone(), bit_offset: 0, length: None });
        let payload =
            Node::new(decoded.bytes, Origin { place: decoded.note.or(origin.place.clone()), ..origin.then(step) });
        let claim = Claim { layout: Some(layout), tool: Some(decoded.tool), ..Claim::of(&payload, decoded.evidence) };
        out.report(payload, claim);
    }
    let candidates = candidates(node, &source, depth, &known, out)?;
    // A file at the start of unknown bytes makes the rest its trailer.
    let has_head = candidates.iter().any(|one| one.start == 0 && matches!(one.content, Content::File { .. }));
    for candidate in candidates {
        let reading = Reading::new(&source, candidate.layout.clone()).map_err(layout_error)?;
        if is_wave_as_wide_text(&reading, &candidate) || is_rows_as_frames(&candidate) {
            continue;
        }
        if node.surface().is_some() || has_head || stands_out_in_data(node, &reading, &candidate, out) {
            report(node, &source, candidate, out)?;
        } else if let Content::File { format, .. } = candidate.content {
            let file = take(node, &candidate)?.nested();
            out.examine(if *format == ZLIB { file.with_intent(Intent::Incidental) } else { file });
        }
    }
    Ok(())
}

/// The upper bytes of a slow wave stay in one script's range for long, as UTF-16 does.
fn is_wave_as_wide_text(reading: &Reading, candidate: &Candidate) -> bool {
    let Content::Text(encoding @ (Charset::Utf16Le | Charset::Utf16Be)) = candidate.content else { return false };
    matches!(reading.source.samples, Samples::Sound(_))
        && candidate.layout.mask().is_some_and(|mask| mask.count_ones() >= 8)
        && !language::is_writing(&encoding.lossy(&reading.read(candidate.start, candidate.length.min(512))))
}

/// Rows that are alike repeat whatever looks like the header of an MP3 frame, but not for a quarter of a second.
fn is_rows_as_frames(candidate: &Candidate) -> bool {
    matches!(candidate.content, Content::File { format, .. } if format.name == "mp3") && candidate.length < 2048
}

/// A file of unknown type may be raw samples, or be in a format of its own with strings, tables and previews.
fn stands_out_in_data(data: &Node, reading: &Reading, candidate: &Candidate, out: &Proposals) -> bool {
    let has_header = data.bytes().iter().take(64).filter(|&&byte| byte == 0).count() >= 8;
    // Only the start of raw samples may hold text of any kind.
    let may_be_any_text = !has_header
        && candidate.layout.mask().is_some_and(|mask| mask.count_ones() <= 2)
        && (data.origin.is_deliberate() || candidate.start < 8 * 32 && !is_table_of_numbers(data.bytes()));
    // Tables spell a short flag by chance.
    let holds_flag = || {
        let Content::Text(charset) = candidate.content else { return false };
        let text = charset.lossy(&reading.read(candidate.start, candidate.length));
        let is_sure = |own: &flag::Flag| {
            flag::is_credible(&text.as_bytes()[own.range.clone()]) && 8 * own.range.len() >= text.len().min(256)
        };
        let flags = out.wanted().flags_in(text.as_bytes());
        let is_by_chance = !flags.is_empty() && out.wanted().pattern.is_none() && !flags.iter().any(is_sure);
        !is_by_chance && search::holds_flag(reading, candidate, out.wanted())
    };
    // Some formats are a magic, a version, and then an archive.
    let before = &data.bytes()[..(candidate.start as usize / 8).min(data.bytes().len())];
    let is_wrapped = before.len() <= 16 && before.contains(&0) && before.len() + candidate.length == data.bytes().len();
    match candidate.content {
        Content::File { format, .. } if candidate.is_plain() && is_wrapped && format.class == Class::Archive => false,
        Content::File { format, .. } if candidate.is_plain() && *format == ZLIB => {
            let contents = warpsmith_formats::inflate_zlib(&data.bytes()[candidate.start as usize / 8..], 512);
            // Some formats are a few lines of text, and then a compressed body.
            let is_body =
                before.is_ascii() && before.ends_with(b"\n") && before.len() + candidate.length == data.bytes().len();
            !has_header
                && !is_body
                && (language::legibility(&contents) > 0.0 || warpsmith_formats::may_begin_file(&contents))
        }
        Content::File { format, .. } if candidate.is_plain() && has_header => {
            !is_preview_or_stream(format) && format.name != "gzip" || 2 * candidate.length >= data.bytes().len()
        }
        Content::Text(_) if candidate.is_plain() => data.origin.is_deliberate(),
        // Some languages read as well backwards.
        Content::Text(_) if candidate.layout.mask() == Some(u8::MAX) && !data.origin.is_deliberate() => holds_flag(),
        // Tables of numbers spell other scripts, and anything else that is not writing.
        Content::Text(encoding) if !may_be_any_text => {
            let text = encoding.lossy(&reading.read(candidate.start, candidate.length.min(512)));
            encoding == Charset::Utf8 && text.is_ascii() && language::is_writing(&text) && text.contains(' ')
                || holds_flag()
        }
        _ => true,
    }
}

/// The upper bytes of wide numbers take few values. A bit plane of them has a steady bit in each byte, as ASCII has.
fn is_table_of_numbers(data: &[u8]) -> bool {
    const WIDTH: usize = 8;
    let values_in = |column: usize| {
        data.iter().skip(data.len() / 2 + column).step_by(WIDTH).take(512).collect::<BTreeSet<_>>().len()
    };
    let values: BTreeSet<_> = (0..WIDTH).map(values_in).collect();
    values.first().zip(values.last()).is_some_and(|(fewest, most)| 4 * fewest <= *most)
}

pub(super) fn is_preview_or_stream(format: &Format) -> bool {
    matches!(format.name, "jpeg" | "png" | "gif" | "bmp" | "webp" | "mp3" | "mp4" | "wav" | "zlib")
}

/// What the sweep finds in a source, best first.
pub(super) fn candidates(
    node: &Node,
    source: &Source,
    depth: Depth,
    known: &[Candidate],
    out: &mut Proposals,
) -> Result<Vec<Candidate>, Error> {
    /// What a picture's layouts come to, so that a part of them is judged as strictly as all.
    const USUAL_LAYOUTS: u64 = 1 << 14;
    let (scene, extractor, origin) = (out.scene, out.scene.extractor, &node.origin);
    let (plan, wanted) = (extractor.planner.plan(source, depth), out.wanted());
    let is_partial = matches!(depth, Depth::Starts | Depth::Common);
    let threshold = Threshold::new(
        if is_partial { USUAL_LAYOUTS } else { plan.layouts() },
        origin.among,
        Case::Swept.needed(origin),
    );
    let (swept, all) = (AtomicU64::new(0), plan.swept_bits());
    let progress = |bits| {
        if let Some(watcher) = scene.watcher.filter(|_| depth == Depth::Full) {
            watcher(Event::Swept(((swept.fetch_add(bits, Relaxed) + bits) as f64 / all as f64).min(1.0)));
        }
        if scene.is_stopped() && depth == Depth::Full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    // A preview must not wait for a GPU to start.
    let is_preview = depth == Depth::Starts || depth == Depth::Common && !extractor.is_quick();
    let (turn, mut is_on_gpu) =
        (if is_preview || scene.is_preparing { None } else { extractor.gpus.for_sweep(all) }, false);
    let outcome = extractor.gpus.attempt(turn, |turn| {
        is_on_gpu = turn.is_some();
        search::search(&plan, threshold, wanted, known, turn.map(Turn::gpu), &progress)
    })?;
    if scene.is_stopped() && depth == Depth::Full {
        out.leave_out(&Origin::default(), STOPPED);
    }
    // The tables and strings of a format that we do not know flood the sweep with what would not be reported anyway.
    let is_noise = node.surface().is_none() && node.kind != Kind::Region(Role::Stray) && !origin.is_deliberate();
    if outcome.is_full && !is_noise {
        out.leave_out(origin, format!("only flags are reported after the best {} findings", search::MOST_FINDINGS));
    }
    if outcome.gave_up && !is_noise {
        out.leave_out(origin, "a stream is so full of broken files that some were not parsed");
    }
    out.count(Stats {
        backend: if is_on_gpu { "cuda" } else { "cpu" },
        layouts: plan.layouts(),
        offsets: plan.offsets(),
        hits: outcome.hits,
        sweep_ms: 1e3 * outcome.sweep_time.as_secs_f64(),
        total_ms: 0.0,
    });
    Ok(outcome.findings)
}

/// A candidate's bytes.
pub(super) fn take(node: &Node, candidate: &Candidate) -> Result<Node, Error> {
    let (Candidate { layout, start, length, .. }, origin) = (candidate, &node.origin);
    if node.surface().is_none() && candidate.is_plain() {
        return Ok(node.stretch(*start as usize / 8..*start as usize / 8 + length));
    }
    // The step must not open bytes that happen to be a file.
    let part = if node.surface().is_some() { origin.part.as_deref() } else { Some(FILE) };
    let stretch = Stretch { layout: Layout::new(layout.clone(), part), bit_offset: *start, length: Some(*length) };
    let mut taken = node.then(stretch.into())?;
    taken.origin.bit_offset = origin.bit_offset.or(Some(*start));
    Ok(taken)
}

pub(super) fn report(node: &Node, source: &Source, candidate: Candidate, out: &mut Proposals) -> Result<(), Error> {
    claim(node, source, candidate).map(|(payload, claim)| out.report(payload, claim))
}

pub(super) fn claim(node: &Node, source: &Source, candidate: Candidate) -> Result<(Node, Claim), Error> {
    let reading = Reading::new(source, candidate.layout.clone()).map_err(layout_error)?;
    let payload = take(node, &candidate)?;
    let is_stretch = node.origin.bit_offset.is_none();
    let claim = Claim {
        layout: Some(Layout::new(
            if is_stretch { candidate.layout.clone() } else { bits::Layout::plain() },
            payload.origin.part.as_deref(),
        )),
        tool: candidate
            .frame
            .as_ref()
            .and_then(|frame| frame.tool)
            .or(tools::frameless_tool(source.samples, &candidate)),
        area: area(&reading, &candidate),
        ..Claim::new(candidate.content, candidate.evidence)
    };
    Ok((payload, claim))
}

/// The smallest rectangle of pixels around a candidate.
fn area(reading: &Reading, candidate: &Candidate) -> Option<Area> {
    let picture = reading.source.picture()?;
    let grid = match reading.layout.picks[0].channel {
        Channel::Every => picture.stored,
        Channel::Index => picture.indices?,
        _ => picture.pixels,
    };
    let lowest = grid.address(0, 0).min(grid.address(0, grid.height - 1));
    let (mut least, mut most) = ((u32::MAX, u32::MAX), (0, 0));
    reading.visit(candidate.start, candidate.end() - candidate.start, |sample| {
        let Some(offset) = sample.address.and_then(|address| address.checked_sub(lowest)) else { return };
        let (row, cell) =
            (offset / grid.row_step.unsigned_abs(), offset % grid.row_step.unsigned_abs() / grid.cell_step);
        let x = (cell as u64 * u64::from(picture.pixels.width) / u64::from(grid.width)) as u32;
        let y = if grid.row_step < 0 { grid.height - 1 - row as u32 } else { row as u32 };
        (least, most) = ((least.0.min(x), least.1.min(y)), (most.0.max(x), most.1.max(y)));
    });
    Some(Area { x: least.0, y: least.1, width: most.0.checked_sub(least.0)? + 1, height: most.1 - least.1 + 1 })
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers;
    use warpsmith_tests::payloads::{high_bits, noise, sentence, zip};

    use crate::detectors::testing::{assert_quiet, search};

    #[test]
    fn an_archive_behind_a_magic_is_ordinary_but_is_searched() {
        let module = |text: &[u8]| [&b"JM\x01\0"[..], &zip("a", text)].concat();
        assert_quiet(&module(b"nothing here"));
        assert_eq!(search(&module(b"flag{in_a_module}")).findings[0].flags, ["flag{in_a_module}"]);
    }

    #[test]
    fn a_message_is_found_amid_the_runs_that_a_picture_of_few_colours_spells() {
        let (mut random, secret) = (fastrand::Rng::with_seed(1), b"meet me at the north gate at nine, and come alone");
        let cells =
            (0..200 * 200 / 4).flat_map(|_| *random.choice([b"0101", b"0100", b"0011"]).unwrap()).collect::<Vec<_>>();
        let dull = carriers::Picture { width: 200, height: 200, channels: 1, samples: cells };
        for message in [&secret[..], b"The password is Tr0ub4dor&3"] {
            let mut picture = dull.clone();
            picture.samples[24_000..].iter_mut().zip(high_bits(message)).for_each(|(own, bit)| *own = *own & !1 | bit);
            let found = search(&carriers::png(&picture)).findings;
            assert!(found.iter().any(|one| memchr::memmem::find(&one.bytes, &message[4..24]).is_some()), "{found:?}");
        }
    }

    #[test]
    fn an_array_of_floats_is_quiet_but_a_sentence_in_its_low_bits_is_not() {
        let mut floats: Vec<u8> = (1..8000).flat_map(|step| (2.0 + f64::from(step).sin()).to_le_bytes()).collect();
        assert_quiet(&floats);
        let message = sentence(80, 1);
        for data in [&mut floats, &mut noise(20_000, 1)] {
            data[4000..].iter_mut().zip(high_bits(&message)).for_each(|(byte, bit)| *byte = *byte & !1 | bit);
            let found = search(data).findings;
            assert!(found.iter().any(|one| memchr::memmem::find(&one.bytes, &message[4..70]).is_some()), "{found:?}");
        }
    }
}
