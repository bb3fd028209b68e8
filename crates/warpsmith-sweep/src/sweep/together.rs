//! Shares a GPU among the sweeps of several threads. Large pictures take turns, and small ones that come while one launch
//! runs share the next.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warpsmith_runtime::{Device, Result, Stream};
use warpsmith_types::sweep::{self, Hit};

use super::gpu::Resident;
use super::plan::Lineup;
use super::{Gpu, Outline, Plan, Rules};
use crate::layout::Depth;

/// A larger picture fills a GPU by itself.
const MOST_BYTES: usize = 64 << 10;

/// The pictures that wait for one GPU. All are swept by the same rules.
#[derive(Default)]
pub struct Sharing {
    waiting: Mutex<VecDeque<Job>>,
    launching: Mutex<()>,
    lanes: [Mutex<()>; Self::LANES],
    turns: AtomicUsize,
}

struct Job {
    bytes: Vec<u8>,
    outline: Arc<Outline>,
    answer: Sender<Result<Vec<Hit>>>,
}

impl Sharing {
    /// So many large pictures are swept at once, on the device's first streams. While the host deals with one, the other
    /// keeps the GPU busy, and more would only take memory.
    pub const LANES: usize = 2;

    /// Waits for a stream that no other sweep is using.
    pub(super) fn lane(&self, device: &Device) -> (Stream, MutexGuard<'_, ()>) {
        let number = self.turns.fetch_add(1, Relaxed) % Self::LANES;
        let held = self.lanes[number].lock().unwrap_or_else(PoisonError::into_inner);
        (device.streams().nth(number).expect("a device has more streams"), held)
    }

    pub(super) fn gathers(plan: &Plan) -> bool {
        plan.source.bytes.len() <= MOST_BYTES && plan.outline.depth != Depth::WholeBytes
    }

    /// All of the plan's hits, sorted.
    pub(super) fn sweep(&self, stream: &Stream, plan: &Plan, rules: &Rules) -> Result<Vec<Hit>> {
        let (answer, answered) = mpsc::channel();
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting().push_back(Job { bytes: plan.source.bytes.to_vec(), outline: plan.outline.clone(), answer });
        let _turn = self.launching.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            match answered.try_recv() {
                Ok(hits) => return hits,
                Err(error) => {
                    assert_eq!(error, mpsc::TryRecvError::Empty, "the thread that took this picture has failed")
                }
            }
            let (mut jobs, mut streams, mut waiting) = (Vec::new(), 0, waiting());
            while let Some(job) = waiting.pop_front_if(|job| streams + job.outline.routes.len() <= Hit::STREAMS) {
                streams += job.outline.routes.len();
                jobs.push(job);
            }
            drop(waiting);
            launch(stream, rules, &jobs);
        }
    }
}

/// The pictures are laid end to end, and their streams are numbered through.
fn launch(stream: &Stream, rules: &Rules, jobs: &[Job]) {
    let (mut carrier, mut sequences, mut first_ids) = (Vec::new(), Vec::new(), vec![0]);
    for (index, Job { bytes, outline, .. }) in jobs.iter().enumerate() {
        for Lineup { cut, streams } in &outline.sequences {
            let mut cut = *cut;
            cut.sequence.walk.origin += carrier.len() as i64;
            let renumbered = |own: &sweep::Stream| sweep::Stream { id: first_ids[index] + own.id, ..*own };
            sequences.push(Lineup { cut, streams: streams.iter().map(renumbered).collect() });
        }
        carrier.extend_from_slice(bytes);
        first_ids.push(first_ids[index] + outline.routes.len() as u32);
    }
    let primes = jobs.iter().map(|job| &job.outline.primes[..]).max_by_key(|primes| primes.len()).unwrap_or_default();
    let mut hits = Vec::new();
    let swept = Resident::of_bytes(Gpu::new(stream, None), &carrier, primes).and_then(|resident| {
        resident.sweep(&sequences, rules, &|_| std::ops::ControlFlow::Continue(()), &mut |batch| hits.extend(batch))
    });
    hits.sort_unstable();
    for (job, ids) in jobs.iter().zip(first_ids.windows(2)) {
        let [start, end] = [0, 1].map(|side| hits.partition_point(|hit| hit.stream() < ids[side] as usize));
        let own = |hit: &Hit| Hit::new(hit.stream() as u32 - ids[0], hit.position(), hit.kind(), hit.view());
        _ = job.answer.send(swept.clone().map(|()| hits[start..end].iter().map(own).collect()));
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_formats::Surface;
    use warpsmith_tests::carriers::{Look, picture};
    use warpsmith_tests::payloads::sentence;

    use super::*;
    use crate::layout::{Sameness, Source, swept_layouts};
    use crate::sweep::{Magic, cpu};

    #[test]
    fn pictures_that_share_a_launch_get_their_own_hits() {
        let rules = Rules::new(&[Magic::literal(b"needle")]);
        let surfaces = [(21, 17, "b2,g,lsb,xy"), (40, 33, "b4,rgb,lsb,yx,prime"), (9, 30, "b8,b,lsb,Xy")].map(
            |(width, height, layout)| {
                let mut picture = picture(Look::Photo, width, height, 3, 1);
                picture.hide(layout, width, &[b"needle", &sentence(40, 1)[..]].concat());
                (Surface::picture(width as u32, height as u32, 3, picture.samples), layout)
            },
        );
        for device in warpsmith_tests::devices(1) {
            let (gathering, mut others) = (Sharing::default(), Vec::new());
            for (index, (surface, name)) in surfaces.iter().enumerate() {
                let (source, sameness) = (Source::of(surface), Sameness::UNKNOWN);
                let layouts = swept_layouts(&source, Depth::Full, &sameness).into_iter().enumerate();
                let layouts = layouts.filter(|(number, layout)| number % 200 == index || layout.to_string() == *name);
                let outline =
                    Outline::new(&source, layouts.map(|(_, layout)| layout).collect(), Depth::Full, &sameness);
                let (plan, mut expected) = (Plan::new(&source, outline.into()), Vec::new());
                cpu::sweep(&plan, &rules, &|_| std::ops::ControlFlow::Continue(()), &mut |hits| expected.extend(hits));
                assert!(expected.len() > 2);
                if index + 1 == surfaces.len() {
                    assert_eq!(gathering.sweep(&device.stream(), &plan, &rules), Ok(expected));
                } else {
                    let (answer, answered) = mpsc::channel();
                    gathering.waiting.lock().unwrap().push_back(Job {
                        bytes: source.bytes.to_vec(),
                        outline: plan.outline,
                        answer,
                    });
                    others.push((answered, expected));
                }
            }
            others.into_iter().for_each(|(answered, expected)| assert_eq!(answered.try_recv(), Ok(Ok(expected))));
        }
    }
}
