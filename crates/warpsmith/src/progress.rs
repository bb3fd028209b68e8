//! Shows how far long work has come.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::terminal;

/// A bar in a terminal, which is wiped when this is dropped, and a line now and then in a log.
#[derive(Default)]
pub struct Display {
    bar: Option<ProgressBar>,
    next_line: Option<Instant>,
}

impl Display {
    const STEPS: u64 = 1000;

    pub fn status(&mut self, text: &str, share: f64) {
        if io::stderr().is_terminal() {
            self.bar().set_message(terminal::inert(text));
            self.bar().set_position((share * Self::STEPS as f64) as u64);
        } else if Instant::now() >= *self.next_line.get_or_insert(Instant::now() + Duration::from_secs(2)) {
            terminal::complain(text);
            self.next_line = Some(Instant::now() + Duration::from_secs(30));
        }
    }

    /// Adds a line above the bar, which is wiped with it.
    pub fn pin(&mut self, line: &str) {
        let (columns, bar) = (usize::from(console::Term::stderr().size().1), self.bar());
        bar.set_prefix(format!("{}{}\n", bar.prefix(), console::truncate_str(&terminal::inert(line), columns, "…")));
        bar.force_draw();
    }

    /// Writes a line that stays.
    pub fn log(&mut self, line: &str) {
        self.bar().suspend(|| terminal::complain(line));
    }

    fn bar(&mut self) -> &ProgressBar {
        let style = || ProgressStyle::with_template("{prefix}\n{bar:20} {wide_msg}").expect("the template is sound");
        self.bar.get_or_insert_with(|| ProgressBar::new(Self::STEPS).with_style(style()))
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
