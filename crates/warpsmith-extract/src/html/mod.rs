//! One self-contained page that shows each file's findings, where they lie, and every bit plane.

mod pictures;

use std::io::{self, Write};

use data_encoding::BASE64;
use maud::{Markup, PreEscaped, html};
use warpsmith_sweep::layout::Source;

use self::pictures::Frame;
use crate::{Finding, Report, layout};

/// A payload up to this size is in the page, to look at or to save.
const EMBEDDED_BYTES: usize = 4 << 20;

/// Text is shown up to this many bytes.
const SHOWN_BYTES: usize = 1 << 14;

/// The frames of an animation or pages of a document that are shown.
const FRAMES: usize = 8;

/// Once the page is this large, further files get no pictures, so that a browser can still open it.
const PAGE_BYTES: usize = 200 << 20;

/// The page runs no script and loads nothing, whatever a payload holds.
const HEAD: &str = concat!(
    "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">",
    "<title>warpsmith report</title><style>",
    include_str!("style.css"),
    "</style><h1>warpsmith report</h1>",
);

/// An HTML report that is written file by file, so its size costs no memory.
#[derive(Debug)]
pub struct Page<W> {
    output: W,
    written: usize,
}

#[allow(clippy::missing_errors_doc, reason = "each fails only if writing does")]
impl<W: Write> Page<W> {
    /// Starts the page.
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all(HEAD.as_bytes())?;
        Ok(Self { output, written: 0 })
    }

    /// Adds a section on `file`, which was searched with the result `report`.
    pub fn add(&mut self, name: &str, file: &[u8], report: &Report) -> io::Result<()> {
        let has_room = self.written < PAGE_BYTES;
        let carrier = has_room
            .then(|| warpsmith_formats::open(file, &warpsmith_formats::Options { budget: 0 }).ok())
            .flatten()
            .flatten();
        let surfaces = carrier.map(|carrier| carrier.surfaces).unwrap_or_default();
        let frames = surfaces.iter().take(FRAMES).enumerate().filter_map(|(index, surface)| {
            let part = layout::frame_name(index);
            Some(frame(&Frame::of(&Source::of(surface))?, part.as_deref(), report))
        });
        let section = html! {
            section {
                h2 { (shown(name)) }
                p.summary {
                    (report.format) ", " (report.findings.len()) " found in " (report.stats.layouts) " layouts at "
                    (format!("{:.1e}", report.stats.offsets as f64)) " offsets"
                }
                @for warning in &report.warnings { p.warning { (shown(warning)) } }
                @for hint in &report.hints { p.hint { "Hint: " (shown(&hint.text)) } }
                @for (index, found) in report.findings.iter().enumerate() { (finding(index + 1, found)) }
                (background(report))
                @for frame in frames { (frame) }
                @if !has_room { p.warning { "The page is too large for more pictures; report on this file alone to see them." } }
                @if surfaces.len() > FRAMES { p.warning { "The first " (FRAMES) " of " (surfaces.len()) " frames are shown." } }
            }
        };
        self.written += section.0.len();
        self.output.write_all(section.0.as_bytes())
    }

    /// Adds a section on a file that could not be searched.
    pub fn add_failure(&mut self, name: &str, reason: &str) -> io::Result<()> {
        self.output.write_all(
            html! { section { h2 { (shown(name)) } p.warning { "Not searched: " (shown(reason)) } } }.0.as_bytes(),
        )
    }

    /// The writer, which holds all that has been added so far.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.output
    }

    /// Ends the page, and hands the writer back.
    pub fn finish(mut self) -> io::Result<W> {
        self.output.write_all(b"</html>\n")?;
        self.output.flush()?;
        Ok(self.output)
    }
}

/// Text from a file, with escape codes and direction overrides made visible, and kept from reordering its neighbours.
fn shown(text: &str) -> Markup {
    let text = crate::inert(&text.replace("\r\n", "\n"), |character| match character {
        '\n' | '\t' => character.into(),
        _ => character.escape_default().to_string(),
    });
    html! { bdi { (text) } }
}

fn data_url(media_type: &str, bytes: &[u8]) -> PreEscaped<String> {
    PreEscaped(format!("data:{media_type};base64,{}", BASE64.encode(bytes)))
}

fn finding(number: usize, finding: &Finding) -> Markup {
    let is_embedded = finding.length <= EMBEDDED_BYTES;
    let is_picture = matches!(finding.format, "png" | "jpeg" | "gif" | "bmp" | "webp");
    let text =
        str::from_utf8(&finding.bytes).ok().filter(|_| finding.extension == "txt" && !finding.bytes.contains(&0));
    html! {
        article.finding {
            h3 { span.number { (number) } " " (finding.format) ", " (finding.length) " bytes" }
            dl {
                dt { "Layout" } dd { code { (finding.layout) } " at bit " (finding.bit_offset) }
                dt { "Steps" } dd { code { (finding.steps.join(" | ")) } }
                @if let Some(parent) = finding.parent { dt { "Inside" } dd { "finding " (parent + 1) } }
                @if let Some(member) = &finding.member { dt { "Member" } dd { (shown(member)) } }
                @if let Some(place) = &finding.place { dt { "Place" } dd { (shown(place)) } }
                @if let Some(area) = finding.area {
                    dt { "Pixels" } dd { (area.width) " × " (area.height) " from (" (area.x) ", " (area.y) ")" }
                }
                @if let Some(tool) = finding.tool { dt { "Hidden by" } dd { (tool) } }
                @if let Some(damage) = &finding.damage { dt { "Damage" } dd { (shown(damage)) } }
                @for flag in &finding.flags { dt { "Flag" } dd { code.flag { (shown(flag)) } } }
                dt { "Evidence" } dd { (format!("{:.0}", finding.evidence_bits)) " bits" }
                dt { "SHA-256" } dd { code { (finding.sha256) } }
            }
            @if is_picture && is_embedded {
                img.payload alt="The hidden picture" src=(data_url(&format!("image/{}", finding.format), &finding.bytes));
            } @else if let Some(text) = text {
                pre { (shown(&text[..text.floor_char_boundary(SHOWN_BYTES)])) @if text.len() > SHOWN_BYTES { "…" } }
            } @else {
                pre { (shown(&finding.preview)) }
            }
            @if is_embedded {
                a download={ "finding-" (number) "." (finding.extension) } href=(data_url("application/octet-stream", &finding.bytes)) { "Save" }
            }
        }
    }
}

/// What is no finding: metadata, and the estimates of embedding.
fn background(report: &Report) -> Markup {
    html! {
        @if !report.metadata.is_empty() {
            h3 { "Metadata" }
            table {
                @for item in &report.metadata {
                    tr { td { (shown(&item.name)) } td { (shown(&item.preview)) } td.summary { (shown(&item.place)) } }
                }
            }
        }
        @if !report.embedding_rates.is_empty() {
            p.summary {
                "Estimated share of lowest bits overwritten (a hint, not a finding):"
                @for rate in &report.embedding_rates {
                    span.notable[rate.is_notable()] { (format!(" {} {:.0}% ± {:.0}", rate.channel, 100.0 * rate.rate, 100.0 * rate.error)) }
                }
            }
        }
    }
}

fn frame(frame: &Frame, part: Option<&str>, report: &Report) -> Markup {
    let own = report.findings.iter().enumerate().filter(|(_, finding)| {
        finding.parent.is_none() && finding.member.is_none() && finding.layout.part.as_deref() == part
    });
    let percent = |value: u32, whole: u32| 100.0 * f64::from(value) / f64::from(whole);
    html! {
        h3 { "Picture" @if let Some(part) = part { " (" (part) ")" } ", " (frame.width) " × " (frame.height) }
        div.carrier {
            img alt="The carrier" src=(data_url("image/png", &frame.overview));
            @for (index, area) in own.filter_map(|(index, finding)| Some((index, finding.area?))) {
                div.area style=(format!(
                    "left:{:.2}%;top:{:.2}%;width:{:.2}%;height:{:.2}%",
                    percent(area.x, frame.width), percent(area.y, frame.height),
                    percent(area.width, frame.width), percent(area.height, frame.height),
                )) { span.number { (index + 1) } }
            }
        }
        h3 { "Bit planes" }
        p.summary {
            "White is 1. Select a plane to enlarge it."
            @if frame.step > 1 { " One pixel in " (frame.step) " is shown each way." }
        }
        div.planes {
            @for (name, png) in &frame.planes {
                figure tabindex="0" { img alt=(name) src=(data_url("image/png", png)); figcaption { (name) } }
            }
        }
    }
}
