//! What is shown while a file is being searched. In a terminal it is wiped before the report is printed.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};
use warpsmith_extract::{Event, KeyProgress};

use crate::terminal;

/// No more findings than these are shown early, apart from as many flags.
const MOST_EARLY: usize = 6;

/// What the worker tells of a search that is going on.
#[derive(Serialize, Deserialize)]
pub enum News {
    Status { text: String, share: f64 },
    Found(String),
}

impl News {
    pub fn of_keys(KeyProgress { task, keys, share, elapsed, .. }: &KeyProgress) -> Self {
        let rate = HumanCount((*keys as f64 / elapsed.as_secs_f64()) as u64);
        let left = HumanDuration(Duration::from_secs((elapsed.as_secs_f64() * (1.0 - share) / share).min(1e15) as u64));
        Self::Status {
            text: format!("{task}: {:.0}%, {rate} keys a second, {left} left", 100.0 * share),
            share: *share,
        }
    }
}

/// Runs a search with a watcher that tells of each finding at once, and of the latest progress ten times a second.
pub fn watching<T>(tell: impl Fn(News) + Sync, search: impl FnOnce(&(dyn Fn(Event) + Sync)) -> T) -> T {
    let (latest, shown) = (Mutex::new(None), Mutex::new([HashSet::new(), HashSet::new()]));
    let latest = || latest.lock().unwrap_or_else(PoisonError::into_inner);
    let watcher = |event: Event| match event {
        Event::Running(detector) => *latest() = Some((detector, 0.0)),
        Event::Swept(share) => *latest() = Some(("sweep", share)),
        Event::Found(found) => {
            let line = found.flags.first().map_or_else(
                || format!("{}: {}", found.format, found.preview),
                |flag| format!("{}: {flag}", if found.guess.is_some() { "a guess" } else { "flag" }),
            );
            let shown = &mut shown.lock().unwrap_or_else(PoisonError::into_inner)[usize::from(found.flags.is_empty())];
            if shown.len() < MOST_EARLY && shown.insert(line.clone()) {
                tell(News::Found(line));
            }
        }
        _ => {}
    };
    let (going_on, ended) = mpsc::channel::<()>();
    let (tell, latest) = (&tell, &latest);
    thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let status = latest().take();
                status
                    .into_iter()
                    .for_each(|(detector, share)| tell(News::Status { text: detector.to_owned(), share }));
            }
        });
        let _going_on = going_on;
        search(&watcher)
    })
}

/// A bar under the findings so far in a terminal, and a line now and then in a log.
#[derive(Default)]
pub struct Display {
    bar: Option<ProgressBar>,
    next_line: Option<Instant>,
}

impl Display {
    const STEPS: u64 = 1000;

    pub fn show(&mut self, news: News) {
        match news {
            News::Found(line) => {
                let columns = usize::from(console::Term::stderr().size().1);
                let line = format!("found so far: {}", terminal::inert(&line));
                let bar = self.bar();
                bar.set_prefix(format!("{}{}\n", bar.prefix(), console::truncate_str(&line, columns, "…")));
                bar.force_draw();
            }
            News::Status { text, share } if io::stderr().is_terminal() => {
                self.bar().set_message(terminal::inert(&text));
                self.bar().set_position((share * Self::STEPS as f64) as u64);
            }
            News::Status { text, .. } => {
                if Instant::now() >= *self.next_line.get_or_insert(Instant::now() + Duration::from_secs(2)) {
                    terminal::complain(&text);
                    self.next_line = Some(Instant::now() + Duration::from_secs(30));
                }
            }
        }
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
