//! Gathers what the protocols find in a capture.

use std::collections::{BTreeMap, HashSet};

use super::flows::Connection;
use super::patchwork::Patchwork;
use crate::archive::Unpacker;
use crate::contents::ONCE;
use crate::{Blob, Contents, Items, Member, Options, Standing};

const ROOM: usize = 64 << 20;

#[derive(Default)]
struct Pieces {
    items: Vec<Vec<u8>>,
    /// One for each item, or none.
    numbers: Vec<u16>,
}

impl Pieces {
    /// What is sent again keeps its number, and a doubled letter has a new one. There is nothing if none is sent again, or if
    /// the sender hardly changes the number.
    fn without_retries(&self) -> Option<Vec<Vec<u8>>> {
        let mut seen = HashSet::new();
        let once = Vec::from_iter(self.numbers.iter().zip(&self.items).filter(|&own| seen.insert(own)));
        let is_numbered = 2 * HashSet::<_>::from_iter(&self.numbers).len() > once.len();
        (once.len() < self.numbers.len() && is_numbered).then(|| once.into_iter().map(|(_, own)| own.clone()).collect())
    }
}

pub(super) struct Harvest {
    pub unpacker: Unpacker,
    pub wants_channels: bool,
    pieces: BTreeMap<String, Pieces>,
    /// The bytes that further pieces may take.
    room: usize,
    /// Files that are fetched in ranges, by their names.
    ranges: BTreeMap<String, Patchwork>,
    credentials: HashSet<(String, String)>,
}

impl Harvest {
    pub fn new(format: &'static str, file_length: usize, options: &Options) -> Self {
        Self {
            unpacker: Unpacker::for_library(format, file_length, options),
            wants_channels: options.wants_channels,
            pieces: BTreeMap::new(),
            room: ROOM,
            ranges: BTreeMap::new(),
            credentials: HashSet::new(),
        }
    }

    pub fn contents(&mut self) -> &mut Contents {
        &mut self.unpacker.contents
    }

    pub fn file(&mut self, name: String, bytes: Blob) {
        self.member(name, bytes, Standing::Listed);
    }

    /// Adds what is either a whole file or the talk of programs.
    pub fn talk(&mut self, name: String, bytes: Blob) {
        let is_file = crate::may_begin_file(&bytes.head(64))
            && crate::identify_on(&mut bytes.tape()).is_some_and(|(_, own)| own.end_among(bytes.len()).is_some());
        if is_file && name.starts_with("tcp/") {
            self.contents().hint(format!("{name:?} is a file that is sent with no protocol"));
        }
        self.member(name, bytes, if is_file { Standing::Listed } else { Standing::Working });
    }

    pub fn member(&mut self, name: String, bytes: Blob, standing: Standing) {
        let has_holes = standing == Standing::Listed && bytes.filled_len() < bytes.len();
        let standing = if has_holes { Standing::Partial } else { standing };
        if !bytes.is_empty() {
            self.unpacker.add(Member::new(Some(name), bytes).taken_as(standing));
        }
    }

    /// Adds what one end sent. `rest` is what is left of it, if files were taken out.
    pub fn stream(&mut self, name: &str, bytes: Blob, rest: Option<Blob>) {
        match rest.filter(|rest| rest.len() < bytes.len()) {
            Some(rest) => {
                self.member(name.into(), bytes, Standing::Explained);
                self.member(format!("{name} (between files)"), rest, Standing::Working);
            }
            None => self.talk(name.into(), bytes),
        }
    }

    pub fn streams(&mut self, connection: &Connection, rest: Option<[Blob; 2]>) {
        for side in 0..2 {
            let rest = rest.as_ref().map(|rest| rest[side].clone());
            self.stream(&connection.name(side), connection.sides[side].clone(), rest);
        }
    }

    pub fn range(&mut self, name: String, at: usize, bytes: Blob) {
        self.ranges.entry(name).or_default().add(at as i64, bytes);
    }

    pub fn join_ranges(&mut self) {
        for (name, mut ranges) in std::mem::take(&mut self.ranges) {
            self.file(name, ranges.join(None).0);
        }
    }

    /// Adds one more item to the channel of this name.
    pub fn piece(&mut self, channel: impl FnOnce() -> String, bytes: &[u8]) {
        self.add_piece(channel, bytes, None);
    }

    /// The same for an item that is sent again under the same `number` if it goes unanswered.
    pub fn numbered_piece(&mut self, channel: impl FnOnce() -> String, bytes: &[u8], number: u16) {
        self.add_piece(channel, bytes, Some(number));
    }

    fn add_piece(&mut self, channel: impl FnOnce() -> String, bytes: &[u8], number: Option<u16>) {
        const OF_EACH: usize = 64;
        if !self.wants_channels || self.room == 0 {
            return;
        }
        self.room = self.room.saturating_sub(bytes.len() + OF_EACH);
        if self.room == 0 {
            return self.contents().leave_out(format!("covert channels are read only up to {} MiB in all", ROOM >> 20));
        }
        let own = self.pieces.entry(channel()).or_default();
        own.items.push(bytes.to_vec());
        own.numbers.extend(number);
    }

    pub fn comment(&mut self, text: &str) {
        self.contents().add_field(None, "Comment", text, true);
    }

    /// Lists a user's name or password, once.
    pub fn credential(&mut self, what: String, value: &[u8]) {
        let value = crate::metadata::text(value).into_owned();
        if self.credentials.insert((what.clone(), value.clone())) {
            self.contents().add_field(None, what, &value, true);
        }
    }

    pub fn finish(mut self) -> Unpacker {
        self.join_ranges();
        for (name, pieces) in self.pieces {
            let (once, contents) = (pieces.without_retries(), &mut self.unpacker.contents);
            contents.add_channel(|| name.clone(), Items::Pieces(pieces.items));
            if let Some(once) = once {
                contents.add_channel(|| name + ONCE, Items::Pieces(once));
            }
        }
        self.unpacker
    }
}
