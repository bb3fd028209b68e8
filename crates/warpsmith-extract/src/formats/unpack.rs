//! Takes the contents out of archives and compressed files, so that they can be searched in turn.

use super::codec::{Output, Stop};
use super::{Format, Tape, compressed, pdf, zip};

const MOST_MEMBERS: usize = 10_000;
const MOST_WARNINGS: usize = 20;

#[derive(Debug, Default)]
pub(crate) struct Unpacked {
    pub members: Vec<Member>,
    pub warnings: Vec<String>,
    /// Why nothing was unpacked, if the file is a compression bomb.
    pub refusal: Option<String>,
    /// Whether members were left out for their size or number.
    pub over_limit: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Member {
    /// As the archive gives it: not safe to use as a path or to print raw.
    pub name: Option<String>,
    pub bytes: Vec<u8>,
}

/// The contents of `file`, at most `budget` bytes in all. A member that does not fit is left out whole, a damaged one
/// is given as far as it decodes, each with a warning; a compression bomb gives nothing but a refusal.
pub(crate) fn unpack(format: Format, file: &[u8], budget: u64) -> Unpacked {
    let tape = &mut Tape::of(file);
    let output = Output::keeping(file.len(), budget);
    let mut collector = Collector { output, budget, unpacked: Unpacked::default(), unlisted_warnings: 0 };
    match format {
        Format::Gzip | Format::Zlib | Format::Bzip2 | Format::Xz => {
            let stream = compressed::read(format, tape, &mut collector.output);
            collector.add(None, stream.map_or(Stop::Broken, |stream| stream.decoded.stop));
        }
        Format::Zip => unpack_zip(tape, &mut collector),
        Format::Pdf => unpack_pdf(tape, &mut collector),
        _ => {}
    }
    collector.finish()
}

fn unpack_zip(tape: &mut Tape, collector: &mut Collector) {
    let Some(archive) = zip::Archive::read(tape) else { return collector.warn(None, "not a readable archive") };
    for entry in &archive.entries {
        let name = entry.name(tape);
        match entry.extract(tape, &mut collector.output) {
            Ok(stop) if !collector.add(Some(name.clone()), stop) => break,
            Ok(_) => {}
            Err(reason) => collector.warn(Some(&name), &format!("left out: {reason}")),
        }
    }
}

fn unpack_pdf(tape: &mut Tape, collector: &mut Collector) {
    for data in pdf::flate_streams(tape) {
        let name = Some(format!("stream at {}", data.start));
        let stream = compressed::zlib(&mut Tape::of(tape.up_to(data.start, data.len())), 0, &mut collector.output);
        if !collector.add(name, stream.map_or(Stop::Broken, |stream| stream.decoded.stop)) {
            break;
        }
    }
}

struct Collector {
    output: Output,
    budget: u64,
    unpacked: Unpacked,
    unlisted_warnings: usize,
}

impl Collector {
    /// Makes a member of what was just decoded, and says whether to go on.
    fn add(&mut self, name: Option<String>, stop: Stop) -> bool {
        let bytes = self.output.take();
        if stop.is_bomb() {
            self.unpacked.members.clear();
            self.unpacked.refusal = stop.damage();
            return false;
        }
        if let Some(damage) = stop.damage() {
            self.warn(name.as_deref(), &damage);
        }
        self.unpacked.over_limit |= bytes.is_none() || self.unpacked.members.len() == MOST_MEMBERS;
        match bytes {
            None => self.warn(name.as_deref(), &format!("left out: past the budget of {} bytes", self.budget)),
            Some(bytes) if bytes.is_empty() => {}
            Some(_) if self.unpacked.members.len() == MOST_MEMBERS => {
                self.unpacked.warnings.push(format!("members after the first {MOST_MEMBERS} are left out"));
                return false;
            }
            Some(bytes) => self.unpacked.members.push(Member { name, bytes }),
        }
        true
    }

    fn warn(&mut self, name: Option<&str>, problem: &str) {
        if self.unpacked.warnings.len() >= MOST_WARNINGS {
            self.unlisted_warnings += 1;
        } else {
            self.unpacked.warnings.push(name.map_or_else(|| problem.into(), |name| format!("{name:?}: {problem}")));
        }
    }

    fn finish(mut self) -> Unpacked {
        if self.unlisted_warnings > 0 {
            self.unpacked.warnings.push(format!("{} more members are damaged or left out", self.unlisted_warnings));
        }
        self.unpacked
    }
}
