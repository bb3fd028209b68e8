//! What to try next on a file in which nothing was found.

use warpsmith_extract::{NestedFile, Report};
use warpsmith_formats::{Class, Format};

use super::Arguments;

/// Only what fits the types of the file and of those in it, and has not been asked for already.
pub fn after_nothing(report: &Report, arguments: &Arguments) -> Vec<&'static str> {
    let is_part =
        |file: &NestedFile| matches!(file.name.as_deref(), Some("[Content_Types].xml" | "META-INF/manifest.xml"));
    let is_document = ["pdf", "compound", "rtf"].contains(&report.format)
        || report.files.iter().any(|file| is_part(file) && file.steps.len() == 1);
    // A thumbnail, a cover or a document's figure is not what the user has brought.
    let holds_files = !is_document
        && Format::named(report.format).is_some_and(|own| matches!(own.class, Class::Archive | Class::Compressed));
    let is_brought = |file: &&NestedFile| {
        holds_files && file.steps.iter().all(|step| step.starts_with("member:") || step == "unpack")
    };
    let formats = || report.files.iter().filter(is_brought).map(|file| file.format).chain([report.format]);
    let has = |any_of: &[&str]| formats().any(|format| any_of.contains(&format));
    let has_class = |class| formats().filter_map(Format::named).any(|format| format.class == class);
    let (has_keys, has_page) = (arguments.keys.are_searched(), arguments.report.is_some());
    let by_steghide = has(&["jpeg", "bmp", "wav", "au"]);
    let advice = [
        (arguments.quick, "Without --quick, every layout is swept and every detector runs."),
        (report.deep_tries_more, "--deep tries more on this file, and takes up to 30 times as long."),
        (
            by_steghide && !has_keys,
            "steghide hides in such a file. --seeds finds its payloads under any password, and --wordlist FILE opens them.",
        ),
        (
            !by_steghide && !has_keys && report.embedding_rates.iter().any(|rate| rate.is_notable()),
            "A tool such as OpenStego may have used a password. --wordlist FILE tries yours.",
        ),
        (
            !has_page && has_class(Class::Picture),
            "--report page.html shows every bit plane and view, for your own eyes.",
        ),
        (
            !has_page && (has_class(Class::Sound) || has(&["mp4", "aac"])),
            "--report page.html shows the spectrograms. Listen too, since speech is not recognised.",
        ),
        (
            !has_page && is_document,
            "--report page.html shows the document's text, with comments and other hidden parts marked.",
        ),
        (
            !has_page && has(&["pcap", "pcapng"]),
            "--report page.html lists the flows, and --unpack DIR writes each to a file.",
        ),
        (
            arguments.pattern.is_none() && matches!(report.format, "text" | "data"),
            "If the answer is not written like name{...}, --pattern REGEX looks for its form.",
        ),
    ];
    advice.into_iter().filter_map(|(fits, advice)| fits.then_some(advice)).collect()
}
