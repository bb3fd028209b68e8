//! A file of passwords, one to a line, read a piece at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use warpsmith_kernels_keys::batch::ends_line;

use crate::Shard;

const LONGEST_LINE: usize = 1 << 16;

/// Archives that lists often come in, which would otherwise be taken for lines of noise.
const ARCHIVES: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a ZIP archive"),
    (b"7z\xBC\xAF", "a 7z archive"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"\xFD7zXZ", "compressed with xz"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd"),
];

pub(crate) struct Wordlist {
    text: Box<dyn Read>,
    /// Shares its position with the reader.
    file: File,
    size: u64,
    shard: Shard,
    lines: u64,
    /// What was last given out, and then the start of a line that has yet to end.
    buffer: Vec<u8>,
    given: usize,
    filled: usize,
}

impl Wordlist {
    pub fn open(path: &Path, shard: Shard) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut stored = BufReader::new(file.try_clone()?);
        let start = stored.fill_buf()?;
        if let Some((_, kind)) = ARCHIVES.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(io::Error::other(format!("it is {kind}; a list is plain text or gzip")));
        }
        let bytes: Box<dyn Read> =
            if start.starts_with(b"\x1F\x8B") { Box::new(MultiGzDecoder::new(stored)) } else { Box::new(stored) };
        let text = Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
        Ok(Self { text, size: file.metadata()?.len(), file, shard, lines: 0, buffer: Vec::new(), given: 0, filled: 0 })
    }

    /// The share of the file that has been read.
    pub fn share(&self) -> f64 {
        (&self.file).stream_position().map_or(0.0, |position| position as f64 / self.size.max(1) as f64)
    }

    /// About `bytes` of whole lines, or nothing at the end.
    pub fn next(&mut self, bytes: usize) -> io::Result<Option<&[u8]>> {
        self.buffer.copy_within(self.given..self.filled, 0);
        self.filled -= self.given;
        self.given = loop {
            let wanted = self.filled + bytes * self.shard.count as usize;
            self.buffer.resize(self.buffer.len().max(wanted.min(self.filled + (64 << 20))), 0);
            let (before, end) = (self.filled, wanted.min(self.buffer.len()));
            while let count @ 1.. = self.text.read(&mut self.buffer[self.filled..end])? {
                self.filled += count;
            }
            match self.buffer[..self.filled].iter().rposition(|&byte| ends_line(byte)) {
                _ if self.filled == before => break self.filled,
                Some(last) => break last + 1,
                None if self.filled > LONGEST_LINE => {
                    return Err(io::Error::other(format!("a line is longer than {} KiB", LONGEST_LINE >> 10)));
                }
                None => {}
            }
        };
        let kept = if self.shard.count == 1 { self.given } else { self.keep_shard() };
        Ok((self.given > 0).then(|| &self.buffer[..kept]))
    }

    /// Moves this shard's lines to the front, and returns their length.
    fn keep_shard(&mut self) -> usize {
        let spans: Vec<_> = lines(&self.buffer[..self.given]).map(|(start, line)| start..start + line.len()).collect();
        let mut kept = 0;
        for span in spans {
            if self.lines % u64::from(self.shard.count) == u64::from(self.shard.index) {
                let with_end = span.start..self.given.min(span.end + 1);
                self.buffer.copy_within(with_end.clone(), kept);
                kept += with_end.len();
            }
            self.lines += 1;
        }
        kept
    }
}

/// Each line that is not empty, with its place.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]).filter_map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        (end > start).then(|| (start, &text[start..end]))
    })
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{gzip, utf16, zip};

    use super::{Shard, Wordlist, lines};

    fn words(file: &[u8], shard: Shard, piece: usize) -> std::io::Result<Vec<Vec<u8>>> {
        let saved = tempfile::NamedTempFile::new()?;
        std::fs::write(&saved, file)?;
        let (mut list, mut words) = (Wordlist::open(saved.path(), shard)?, Vec::new());
        while let Some(text) = list.next(piece)? {
            words.extend(lines(text).map(|(_, line)| line.to_vec()));
        }
        Ok(words)
    }

    #[test]
    fn a_list_gives_the_same_words_however_it_was_saved_or_is_cut() {
        let (text, expected) = ("one\n\n two \nthré", ["one", " two ", "thré"].map(|word| word.as_bytes().to_vec()));
        let windows = format!("\u{FEFF}{}\r\n", text.replace('\n', "\r\n"));
        let twice = [gzip(&text.as_bytes()[..7]), gzip(&text.as_bytes()[7..])].concat();
        for file in [text.into(), text.replace('\n', "\r").into(), utf16(&windows), windows.into(), twice] {
            (1..20).for_each(|piece| assert_eq!(words(&file, Shard::WHOLE, piece).unwrap(), expected));
        }
        assert_eq!(words(b"\xE9t\xE9\n", Shard::WHOLE, 9).unwrap(), [b"\xE9t\xE9"]);
    }

    #[test]
    fn shards_share_out_every_line() {
        let text: String = (0..100).map(|number| format!("{number}\r\n")).collect();
        for index in 0..3 {
            let expected: Vec<_> = (index..100).step_by(3).map(|number| number.to_string().into_bytes()).collect();
            assert_eq!(words(text.trim().as_bytes(), Shard { index, count: 3 }, 7).unwrap(), expected);
        }
    }

    #[test]
    fn what_is_no_list_is_refused() {
        for file in [zip("a", b"b"), vec![b'a'; 1 << 18], gzip(b"one\ntwo\n")[..14].to_vec()] {
            assert!(words(&file, Shard::WHOLE, 1000).is_err());
        }
    }
}
