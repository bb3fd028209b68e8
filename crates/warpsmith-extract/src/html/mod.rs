//! One self-contained page: a summary of all files, and for each its findings, its views and the files inside it.

mod contents;
mod finding;
mod media;

use std::io::{self, Write};

use data_encoding::BASE64;
use maud::{Markup, PreEscaped, html};
use twox_hash::XxHash3_128;
use warpsmith_formats::{Contents, Options};

use crate::{NestedFile, Report, replay};

/// The nested files whose pictures or spectrograms are shown.
const NESTED_MEDIA: usize = 12;
/// The flags of a file that its line in the summary has room for.
const SUMMARY_FLAGS: usize = 3;

/// Once the page is this large, further files get no pictures, so that a browser can still open it.
const PAGE_BYTES: usize = 200 << 20;

/// The page runs no script and loads nothing, whatever a payload holds.
const HEAD: &str = concat!(
    "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'\">",
    "<title>warpsmith report</title><style>",
    include_str!("style.css"),
    "</style><h1>warpsmith report</h1><h2>Summary</h2>",
);

/// How much of the page a file may take.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Detail {
    Full,
    /// For a file among many in another.
    Reduced,
    /// For one of many files that were searched.
    Brief,
}

/// An HTML report that is written file by file, so its size costs no memory. Each file adds its own line of the
/// summary, which the style sheet moves to the top.
#[derive(Debug)]
pub struct Page<W> {
    output: W,
    written: usize,
    detail: Detail,
}

#[allow(clippy::missing_errors_doc, reason = "each fails only if writing does")]
impl<W: Write> Page<W> {
    /// Starts the page.
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all(HEAD.as_bytes())?;
        Ok(Self { output, written: 0, detail: Detail::Full })
    }

    /// For a page on many files. Pictures are then small and have no bit planes, and files with nothing in them are folded.
    #[must_use]
    pub fn in_brief(self) -> Self {
        Self { detail: Detail::Brief, ..self }
    }

    /// Adds a section on `file`, which was searched with the result `report`.
    pub fn add(&mut self, name: &str, file: &[u8], report: &Report) -> io::Result<()> {
        let (has_room, name_id) = (self.written < PAGE_BYTES, anchor(name));
        let flags = report.findings.iter().flat_map(|own| own.flags.iter().map(|flag| (flag, own.guess.is_some())));
        let (rank, verdict) = match (report.findings.len(), report.hints.len()) {
            (0, _) if !report.complete => ("failed", "not searched in full".to_owned()),
            (0, _) if report.partial => ("quiet", "nothing found in a partial search".to_owned()),
            (0, 0) => ("quiet", "nothing found".to_owned()),
            (0, hints) => ("hinted", format!("nothing found; {}", counted(hints, "hint"))),
            (findings, _) => {
                (if flags.clone().next().is_some() { "flagged" } else { "found" }, counted(findings, "finding"))
            }
        };
        let (views, hints): (Vec<_>, Vec<_>) = report.hints.iter().partition(|hint| hint.is_view);
        let (detail, contents) = (self.detail, opened(file).filter(|_| has_room));
        let heading = html! { h2 { (shown(name)) } };
        let body = html! {
            p.summary { (report.format) ", " (report.size) " bytes; " (verdict) }
            dl {
                @if let Some(sha256) = &report.sha256 { dt { "SHA-256" } dd { code { (sha256) } } }
                dt { "Searched by" } dd { "warpsmith " (report.version) @for option in &report.options { " " code { (shown(option)) } } }
            }
            @for warning in &report.warnings { p.warning { (shown(warning)) } }
            @for (number, found) in (1..).zip(&report.findings) { (finding::article(name, number, found, detail)) }
            @for hint in hints { p.hint { "Hint: " (shown(&hint.text)) } }
            @if !views.is_empty() { h3 { "Views worth a look, the best first" } }
            @for hint in views {
                article.view {
                    p.hint { (shown(&hint.text)) }
                    @if let Some(Ok(picture)) = has_room.then(|| replay(file, &hint.steps.join("|"))) { (finding::payload(&picture, detail)) }
                    (finding::command(name, &hint.steps, "view.png"))
                }
            }
            @if let Some(contents) = &contents { (contents::of_file(contents, detail)) (media::of_file(file, contents, detail, &report.findings)) }
            @if !has_room { p.warning { "The page is too large for more pictures; report on this file alone to see them." } }
            (background(report, detail))
            @if !report.files.is_empty() {
                h3 { "Files inside it" }
                @if detail == Detail::Full { (tree(name, file, &report.files, &mut if has_room { NESTED_MEDIA } else { 0 })) }
                @else { (listed(&report.files)) }
            }
        };
        let section = html! {
            div.line.(rank) {
                a href={ "#" (name_id) } { (shown(name)) } " " span.summary { (verdict) }
                @for (flag, is_guess) in flags.clone().take(SUMMARY_FLAGS) { " " code.flag { (shown(flag)) } @if is_guess { " (a guess)" } }
                @if let Some(best) = report.findings.first().filter(|best| best.flags.is_empty()) {
                    p.best { (shown(&best.preview.replace(['\r', '\n'], " "))) @if let Some(place) = &best.place { " " span.summary { "(" (shown(place)) ")" } } }
                }
                @for warning in &report.warnings { p.warning { (shown(warning)) } }
            }
            section.(rank) {
                @if detail == Detail::Brief && rank == "quiet" { details { summary { (heading) } div id=(name_id) { (body) } } }
                @else { div id=(name_id) { (heading) (body) } }
            }
        };
        self.written += section.0.len();
        self.output.write_all(section.0.as_bytes())
    }

    /// Adds a section on a file that could not be searched.
    pub fn add_failure(&mut self, name: &str, reason: &str) -> io::Result<()> {
        let section = html! {
            div.line.failed { a href={ "#" (anchor(name)) } { (shown(name)) } " " span.summary { "not searched" } p.warning { (shown(reason)) } }
            section.failed id=(anchor(name)) { h2 { (shown(name)) } p.warning { "Not searched: " (shown(reason)) } }
        };
        self.output.write_all(section.0.as_bytes())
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

fn anchor(name: &str) -> String {
    format!("file-{:x}", XxHash3_128::oneshot(name.as_bytes()) as u64)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn opened(file: &[u8]) -> Option<Contents> {
    let has_text_or_flows =
        !matches!(warpsmith_formats::guess_format(file), "gzip" | "bzip2" | "xz" | "zstd" | "7z" | "rar");
    let budget = if has_text_or_flows { Options::default().budget } else { 0 };
    warpsmith_formats::open(&file.into(), &Options { budget, wants_channels: false }).ok().flatten()
}

/// The names of the first few.
fn listed(files: &[NestedFile]) -> Markup {
    const NAMED: usize = 24;
    let names = Vec::from_iter(files.iter().take(NAMED).filter_map(|file| file.name.as_deref().or(Some(file.format))));
    html! { p.summary { (shown(&names.join(", "))) @if files.len() > NAMED { " and " (files.len() - NAMED) " more" } } }
}

/// `files` lie in `outer`, each before those that it holds. So many of them may still show their media.
fn tree(name: &str, outer: &[u8], mut files: &[NestedFile], media_left: &mut usize) -> Markup {
    let mut items = Vec::new();
    while let Some((file, later)) = files.split_first() {
        let inner;
        (inner, files) = later.split_at(later.iter().take_while(|other| other.steps.starts_with(&file.steps)).count());
        let bytes = (*media_left > 0 && media::may_show(file.format)).then(|| replay(outer, &file.steps.join("|")));
        let media = bytes
            .and_then(Result::ok)
            .and_then(|bytes| Some(media::of_file(&bytes, &opened(&bytes)?, Detail::Reduced, &[])));
        *media_left -= usize::from(media.is_some());
        let title = file.name.as_ref().or(file.steps.last()).map_or("", |title| title);
        items.push(html! {
            li {
                details {
                    summary { (shown(title)) " " span.summary { (file.format) ", " (file.length) " bytes" @if media.is_some() { ", with views" } } }
                    (finding::command(name, &file.steps, "nested"))
                    @if let Some(media) = media { (media) }
                }
                @if !inner.is_empty() { (tree(name, outer, inner, media_left)) }
            }
        });
    }
    html! { ul.tree { @for item in items { (item) } } }
}

/// What is no finding: metadata, and the estimates of embedding.
fn background(report: &Report, detail: Detail) -> Markup {
    let listed = Vec::from_iter(
        report.metadata.iter().filter(|item| detail == Detail::Full || item.written).take(if detail == Detail::Full {
            usize::MAX
        } else {
            20
        }),
    );
    html! {
        @if !listed.is_empty() {
            h3 { "Metadata" }
            table {
                @for item in &listed {
                    tr { td { (shown(&item.name)) } td { (shown(&item.preview)) } td.summary { (shown(item.member.as_ref().unwrap_or(&item.place))) } }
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
