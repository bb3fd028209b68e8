//! What is shown while a file is being searched. In a terminal it is wiped before the report is printed.

use std::collections::HashSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use indicatif::{HumanCount, HumanDuration};
use serde::{Deserialize, Serialize};
use warpsmith_extract::{Event, KeyProgress};

use crate::progress::Display;

/// No more findings than these are shown early, apart from as many flags.
const MOST_EARLY: usize = 6;

/// What the worker tells of a search that is going on.
#[derive(Serialize, Deserialize)]
pub enum News {
    Status { text: String, share: f64 },
    Found(String),
}

impl News {
    pub fn show(self, display: &mut Display) {
        match self {
            Self::Status { text, share } => display.status(&text, share),
            Self::Found(line) => display.pin(&format!("found so far: {line}")),
        }
    }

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
