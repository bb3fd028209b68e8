//! A finding on the page: what it is, how to get it again, and the payload itself.

use maud::{Markup, html};

use super::{Detail, data_url, shown};
use crate::Finding;

/// A payload up to this size is in the page, to look at or to save.
fn embedded_bytes(detail: Detail) -> usize {
    if detail == Detail::Brief { 32 << 10 } else { 4 << 20 }
}

/// Text is shown up to this many bytes.
const SHOWN_BYTES: usize = 1 << 14;

pub(super) fn article(file_name: &str, number: usize, finding: &Finding, detail: Detail) -> Markup {
    let saved_name = format!("finding-{number}.{}", finding.extension);
    let text =
        str::from_utf8(&finding.bytes).ok().filter(|_| finding.extension == "txt" && !finding.bytes.contains(&0));
    let played = payload(&finding.bytes, detail);
    html! {
        article.finding {
            h3 { span.number { (number) } " " (finding.format) ", " (finding.length) " bytes" }
            @if let Some(text) = text {
                pre { (shown(&text[..text.floor_char_boundary(SHOWN_BYTES)])) @if text.len() > SHOWN_BYTES { "…" } }
            } @else if played.0.is_empty() {
                pre { (shown(&finding.preview)) }
            }
            (played)
            dl {
                @for flag in &finding.flags { dt { "Flag" } dd { code.flag { (shown(flag)) } } }
                dt { "Steps" } dd { ol.steps { @for step in &finding.steps { li { code { (step) } } } } }
                @if let Some(parent) = finding.parent { dt { "Inside" } dd { "finding " (parent + 1) } }
                @if let Some(guess) = &finding.guess { dt { "A guess" } dd { (shown(guess)) } }
                @if let Some(member) = &finding.member { dt { "Member" } dd { (shown(member)) } }
                @if let Some(place) = &finding.place { dt { "Place" } dd { (shown(place)) } }
                @if let Some(area) = finding.area {
                    dt { "Pixels" } dd { (area.width) " × " (area.height) " from (" (area.x) ", " (area.y) ")" }
                }
                @if let Some(tool) = finding.tool { dt { "Hidden by" } dd { (tool) } }
                @if let Some(password) = &finding.password { dt { "Password" } dd { code { "\"" (shown(password)) "\"" } } }
                @if let Some(damage) = &finding.damage { dt { "Damage" } dd { (shown(damage)) } }
                dt { "Evidence" } dd { (format!("{:.0}", finding.evidence_bits)) " bits" }
                dt { "SHA-256" } dd { code { (finding.sha256) } }
            }
            (command(file_name, &finding.steps, &saved_name))
            @if finding.length <= embedded_bytes(detail) {
                a download=(saved_name) href=(data_url("application/octet-stream", &finding.bytes)) { "Save" }
            }
        }
    }
}

/// A picture or a player, if the bytes are a file that a browser can show.
pub(super) fn payload(bytes: &[u8], detail: Detail) -> Markup {
    if bytes.len() > embedded_bytes(detail) {
        let picture = crate::value::Value::from(bytes.to_vec()).picture().ok();
        let small = picture.map(|own| super::media::miniature(&own, if detail == Detail::Brief { 400 } else { 1024 }));
        return html! { @if let Some(small) = small { img.payload alt="The hidden picture, made smaller" src=(small); } };
    }
    let format = warpsmith_formats::identify(bytes).map(|(format, _)| format.name);
    html! {
        @match format {
            Some(name @ ("png" | "jpeg" | "gif" | "bmp" | "webp")) => {
                img.payload alt="The hidden picture" src=(data_url(&format!("image/{name}"), bytes));
            }
            Some(name @ ("wav" | "mp3" | "ogg")) => { audio controls src=(data_url(&format!("audio/{name}"), bytes)) {} }
            _ => {}
        }
    }
}

/// What to type in a POSIX shell to make these steps again. A step never holds a quote.
pub(super) fn command(file_name: &str, steps: &[String], saved_name: &str) -> Markup {
    let path = format!(
        "{}{}",
        if file_name.starts_with('-') && file_name.len() > 1 { "./" } else { "" },
        file_name.replace('\'', r"'\''")
    );
    html! { pre.command { "warpsmith extract '" (shown(&path)) "' --steps '" (steps.join(" | ")) "' > " (saved_name) } }
}
