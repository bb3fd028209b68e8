//! What the reports of a USB keyboard type, with the US layout. The codes are those of the HID Usage Tables, chapter 10.

pub(super) struct Typed {
    /// As an editor would show it in the end.
    pub text: String,
    /// Every character, whether or not it was erased.
    pub keys: String,
}

/// The code of a row's first key, and what its keys type without and with Shift.
const ROWS: [(u8, &str, &str); 4] = [
    (0x04, "abcdefghijklmnopqrstuvwxyz1234567890\n", "ABCDEFGHIJKLMNOPQRSTUVWXYZ!@#$%^&*()\n"),
    (0x2B, "\t -=[]\\#;'`,./", "\t _+{}|~:\"~<>?"),
    (0x54, "/*-+\n1234567890.\\", "/*-+\n1234567890.|"),
    (0x67, "=", "="),
];
const SHIFT: u8 = 0x22;
/// Ctrl, the left Alt, and the Windows or Command key.
const COMMAND: u8 = 0x9D;
const LAST_KEY: u8 = 0x73;
/// Longer text is not edited in the middle, where each key would move all that follows.
const LONGEST_EDITED: usize = 1 << 16;

/// A report has the modifiers, a reserved byte and the keys that are down. A number for its kind may come first.
pub(super) fn typed(reports: &[Vec<u8>]) -> Option<Typed> {
    let is_keyboard = |&start: &usize| {
        let is_sound = |report: &&Vec<u8>| {
            let Some([_, 0, keys @ ..]) = report.get(start..).filter(|own| own.len() >= 7) else { return false };
            keys[..5].iter().all(|&key| key <= LAST_KEY) && (keys[0] != 0 || keys[1] == 0 || keys[1] >= 4)
        };
        let has_key = |report: &&Vec<u8>| report.get(start + 2).is_some_and(|&key| key >= 4);
        20 * reports.iter().filter(is_sound).count() >= 19 * reports.len()
            && 5 * reports.iter().filter(has_key).count() >= reports.len()
    };
    let start = [0, 1].iter().copied().find(is_keyboard)?;
    let (mut editor, mut keys, mut is_locked, mut down) = (Editor::default(), String::new(), false, &[][..]);
    // Some captures were made by a script, with one report for each key and none for letting go.
    let has_releases = reports.iter().any(|report| crate::is_blank(&report[start + 2..]));
    for report in reports {
        let (modifiers, pressed) = (report[start], &report[start + 2..]);
        for &key in pressed.iter().filter(|key| **key >= 4 && !(has_releases && down.contains(*key))) {
            let is_shifted = (modifiers & SHIFT != 0) != (is_locked && key <= 0x1D);
            let in_row = |(first, plain, shifted): &(u8, &str, &str)| {
                if is_shifted { shifted } else { plain }.as_bytes().get(usize::from(key.checked_sub(*first)?)).copied()
            };
            match (key, ROWS.iter().find_map(in_row)) {
                _ if modifiers & COMMAND != 0 => {}
                (_, Some(character)) => {
                    keys.push(character.into());
                    editor.insert(character);
                }
                (0x39, _) => is_locked = !is_locked,
                _ => editor.press(key),
            }
        }
        down = pressed;
    }
    Some(Typed { text: String::from_utf8_lossy(&editor.text).into(), keys })
}

#[derive(Default)]
struct Editor {
    text: Vec<u8>,
    cursor: usize,
}

impl Editor {
    fn insert(&mut self, character: u8) {
        self.text.insert(self.cursor, character);
        self.cursor += 1;
    }

    fn line_start(&self, at: usize) -> usize {
        memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |end| end + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.text[at..]).map_or(self.text.len(), |length| at + length)
    }

    fn press(&mut self, key: u8) {
        const BACKSPACE: u8 = 0x2A;
        const HOME: u8 = 0x4A;
        const DELETE: u8 = 0x4C;
        const END: u8 = 0x4D;
        const ARROWS: [u8; 4] = [0x4F, 0x50, 0x51, 0x52];
        // Enter most often sends a line off, so erasing stops there.
        if key == BACKSPACE && self.cursor > 0 && self.text[self.cursor - 1] != b'\n' {
            self.cursor -= 1;
            self.text.remove(self.cursor);
        } else if key == DELETE && self.cursor < self.text.len() {
            self.text.remove(self.cursor);
        } else if self.text.len() > LONGEST_EDITED {
            self.cursor = self.text.len();
        } else {
            let (at, start, end) = (self.cursor, self.line_start(self.cursor), self.line_end(self.cursor));
            self.cursor = match (key, ARROWS.iter().position(|&arrow| arrow == key)) {
                (HOME, _) => start,
                (END, _) => end,
                (_, Some(0)) => (at + 1).min(self.text.len()),
                (_, Some(1)) => at.saturating_sub(1),
                (_, Some(2)) if end < self.text.len() => (end + 1 + at - start).min(self.line_end(end + 1)),
                (_, Some(3)) if start > 0 => (self.line_start(start - 1) + at - start).min(start - 1),
                _ => at,
            };
        }
    }
}
