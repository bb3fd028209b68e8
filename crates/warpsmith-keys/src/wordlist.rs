//! A file of passwords, one to a line, read a piece at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use warpsmith_kernels_keys::batch::ends_line;

use crate::Shard;
use crate::source::Batch;

const LONGEST_LINE: usize = 1 << 16;

/// Archives that lists often come in, which would otherwise be taken for lines of noise.
const ARCHIVES: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a ZIP archive"),
    (b"7z\xBC\xAF", "a 7z archive"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"\xFD7zXZ", "compressed with xz"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd"),
];

/// Reads a piece ahead on a thread of its own, since reading takes longer than a GPU needs for the words.
pub(crate) struct Wordlist {
    /// Takes a buffer to fill, and about how many bytes to put in it.
    orders: Sender<(Vec<u8>, usize)>,
    pieces: Receiver<io::Result<Piece>>,
    current: Piece,
    is_ahead: bool,
    /// Whether the spelled passwords of the current piece have yet to be given.
    owes_spelled: bool,
}

#[derive(Default)]
struct Piece {
    buffer: Vec<u8>,
    /// Of the lines at the buffer's start. There is none at the end of the list.
    length: Option<usize>,
    /// The passwords that its lines spell as `$HEX[…]`. They may hold line ends, so they cannot be lines.
    spelled: Vec<Vec<u8>>,
    /// Of the file, up to its end.
    share: f64,
}

impl Wordlist {
    pub fn open(path: &Path, shard: Shard) -> io::Result<Self> {
        let (mut reader, (orders, ordered), (answers, pieces)) = (Reader::open(path, shard)?, channel(), channel());
        thread::Builder::new()
            .spawn(move || ordered.iter().try_for_each(|(buffer, bytes)| answers.send(reader.read(buffer, bytes))))?;
        Ok(Self { orders, pieces, current: Piece::default(), is_ahead: false, owes_spelled: false })
    }

    /// The share of the file that has been given out.
    pub fn share(&self) -> f64 {
        self.current.share
    }

    /// Some passwords, or nothing at the end. The piece after them will have about `bytes`.
    pub fn next(&mut self, bytes: usize) -> io::Result<Option<Batch<'_>>> {
        if std::mem::take(&mut self.owes_spelled) {
            return Ok(Some(Batch::Words(&self.current.spelled)));
        }
        if !std::mem::replace(&mut self.is_ahead, true) {
            _ = self.orders.send((Vec::new(), bytes));
        }
        _ = self.orders.send((std::mem::take(&mut self.current.buffer), bytes));
        self.current = self.pieces.recv().map_err(io::Error::other)??;
        self.owes_spelled = !self.current.spelled.is_empty();
        Ok(self.current.length.map(|length| Batch::Lines(&self.current.buffer[..length])))
    }
}

struct Reader {
    text: Box<dyn Read + Send>,
    /// Shares its position with `text`.
    file: File,
    shard: Shard,
    lines: u64,
    /// The start of a line that has yet to end.
    rest: Vec<u8>,
}

impl Reader {
    fn open(path: &Path, shard: Shard) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut stored = BufReader::new(file.try_clone()?);
        let start = stored.fill_buf()?;
        if let Some((_, kind)) = ARCHIVES.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(io::Error::other(format!("it is {kind}; a list is plain text or gzip")));
        }
        let bytes: Box<dyn Read + Send> =
            if start.starts_with(b"\x1F\x8B") { Box::new(MultiGzDecoder::new(stored)) } else { Box::new(stored) };
        let (mut text, mut head) =
            (DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes), Vec::new());
        (&mut text).take(1 << 12).read_to_end(&mut head)?;
        check_head(&head).map_err(io::Error::other)?;
        let text = Box::new(io::Cursor::new(head).chain(text));
        Ok(Self { text, file, shard, lines: 0, rest: Vec::new() })
    }

    fn read(&mut self, mut buffer: Vec<u8>, bytes: usize) -> io::Result<Piece> {
        let (step, mut filled) = (bytes.saturating_mul(self.shard.count as usize).min(8 << 20), self.rest.len());
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.rest);
        let whole = loop {
            let (before, end) = (filled, filled + step);
            buffer.resize(buffer.len().max(end), 0);
            while let count @ 1.. = self.text.read(&mut buffer[filled..end])? {
                filled += count;
            }
            match buffer[before..filled].iter().rposition(|&byte| ends_line(byte)) {
                _ if filled == before => break filled,
                Some(last) => break before + last + 1,
                None if filled > LONGEST_LINE => {
                    return Err(io::Error::other(format!("a line is longer than {} KiB", LONGEST_LINE >> 10)));
                }
                None => {}
            }
        };
        self.rest = buffer[whole..filled].to_vec();
        let length =
            (whole > 0).then(|| if self.shard.count == 1 { whole } else { self.keep_shard(&mut buffer[..whole]) });
        let own = &buffer[..length.unwrap_or(0)];
        let starts = memchr::memmem::find_iter(own, HEX_START).filter(|&at| at == 0 || ends_line(own[at - 1]));
        let spelled = starts.filter_map(|at| spelled_in_hex(lines(&own[at..]).next()?.1)).collect();
        Ok(Piece {
            buffer,
            spelled,
            length,
            share: self.file.stream_position()? as f64 / self.file.metadata()?.len().max(1) as f64,
        })
    }

    /// Moves this shard's lines to the front, and returns their length.
    fn keep_shard(&mut self, text: &mut [u8]) -> usize {
        let spans: Vec<_> = lines(text).map(|(start, line)| start..text.len().min(start + line.len() + 1)).collect();
        let mut kept = 0;
        for span in spans {
            if self.lines % u64::from(self.shard.count) == u64::from(self.shard.index) {
                text.copy_within(span.clone(), kept);
                kept += span.len();
            }
            self.lines += 1;
        }
        kept
    }
}

/// Refuses what would be tried as lines of noise, and so would fail in silence.
fn check_head(head: &[u8]) -> Result<(), &'static str> {
    let zeros = |parity: usize| head.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
    let controls = head.iter().filter(|&&byte| byte < b'\t').count();
    match head {
        _ if head.len() < 1 << 12 && lines(head).next().is_none() => Err("it is empty"),
        _ if head.get(257..262) == Some(b"ustar") => Err("it is a tar archive; take the list out of it first"),
        _ if (0..2).any(|parity| 4 * zeros(parity) > head.len() && zeros(1 - parity) <= 1) => {
            Err("it looks like UTF-16 with no byte order mark; save it as UTF-8")
        }
        _ if controls >= 4 && 100 * controls > head.len() => Err("it is binary data, and a list is text"),
        _ => Ok(()),
    }
}

const HEX_START: &[u8] = b"$HEX[";

/// The password that a word stands for if it is written as hashcat writes one that is no plain text: `$HEX[706173]`.
pub fn spelled_in_hex(word: &[u8]) -> Option<Vec<u8>> {
    data_encoding::HEXLOWER_PERMISSIVE.decode(word.strip_prefix(HEX_START)?.strip_suffix(b"]")?).ok()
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
    use warpsmith_tests::payloads::{gzip, noise, tar, utf16, zip};

    use super::{Batch, Shard, Wordlist, lines};

    fn words(file: &[u8], shard: Shard, piece: usize) -> std::io::Result<Vec<Vec<u8>>> {
        let saved = tempfile::NamedTempFile::new()?;
        std::fs::write(&saved, file)?;
        let (mut list, mut words) = (Wordlist::open(saved.path(), shard)?, Vec::new());
        while let Some(batch) = list.next(piece)? {
            match batch {
                Batch::Lines(text) => words.extend(lines(text).map(|(_, line)| line.to_vec())),
                Batch::Words(spelled) => words.extend_from_slice(spelled),
                _ => unreachable!(),
            }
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
        for (file, cause) in [
            (Vec::new(), "empty"),
            (gzip(b"\r\n\n"), "empty"),
            (noise(900, 1), "binary"),
            (gzip(&tar(&[("words.txt", b"one\n")])), "tar archive"),
            (utf16("one\ntwo\n"), "UTF-16"),
        ] {
            assert!(words(&file, Shard::WHOLE, 1000).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }

    #[test]
    fn a_line_may_spell_its_password_in_hex() {
        let found = words(b"one\n$HEX[610A62]\r\nx$HEX[63]\n$HEX[6]", Shard::WHOLE, 1000).unwrap();
        assert!(found.contains(&b"a\nb".to_vec()) && found.len() == 5, "{found:?}");
    }
}
