//! Shows what was deleted.

use warpsmith_formats::Role;
use warpsmith_text::language;

use super::Detector;
use crate::Error;
use crate::search::{Kind, Node, Proposals, shortened};

pub(super) static DETECTOR: Detector = Detector::new(
    "remains",
    "Gives a hint for the first sentences in a disk's slack and free space and in a database's free pages, where deleted \
     files and rows stay.",
    |node| node.kind == Kind::Region(Role::Remains),
    run,
);

const MOST_HINTS: usize = 4;
/// A boot sector's messages are sentences too.
const OF_BOOTING: [&str; 8] = [
    "bootable",
    "any key",
    "operating system",
    "partition table",
    "disk read",
    "Ctrl+Alt",
    "try again",
    "Remove disks",
];

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let bytes = node.bytes();
    let runs = bytes.split(|byte| !matches!(byte, b' '..=b'~')).filter(|run| run.len() >= 24);
    let sentences = runs.filter_map(|run| str::from_utf8(run).ok()).filter(|run| is_sentence(run));
    for sentence in sentences.take(MOST_HINTS) {
        let start = bytes.element_offset(&sentence.as_bytes()[0]).unwrap_or(0);
        out.hint(&node.stretch(start..start + sentence.len()).origin, format!("text is left: {}", shortened(sentence)));
    }
    Ok(())
}

fn is_sentence(run: &str) -> bool {
    let head = &run[..run.len().min(256)];
    let words = head.split(' ').filter(|word| word.len() >= 2 && word.bytes().all(|byte| byte.is_ascii_lowercase()));
    words.count() >= 4 && language::is_writing(head) && !OF_BOOTING.iter().any(|words| head.contains(words))
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{gzip, small_png};

    use crate::detectors::testing::{assert_finds, search};

    /// A disk whose one partition is empty, with these bytes before it.
    fn disk(outside: &[u8]) -> Vec<u8> {
        let mut image = vec![0; 1 << 14];
        image[446..462].copy_from_slice(b"\0\0\0\0\x83\0\0\0\x18\0\0\0\x08\0\0\0");
        image[510..512].copy_from_slice(b"\x55\xAA");
        image[1024..][..outside.len()].copy_from_slice(outside);
        image
    }

    #[test]
    fn a_sentence_gets_a_hint_and_files_are_carved() {
        let report = search(&disk(&[&small_png(1)[..], b"\0the spare key lies under the third flowerpot\0"].concat()));
        assert!(report.findings.is_empty() && report.hints[0].text.ends_with("third flowerpot"), "{:?}", report.hints);
        assert!(report.files.iter().any(|file| file.format == "png"));
        assert_finds(&disk(&gzip(&b"flag{between_partitions}\n".repeat(9))), "flag{between_partitions}", "unpack");
    }
}
