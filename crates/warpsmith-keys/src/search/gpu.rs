//! The sieves on a GPU. Each lock's table is uploaded once for a pass, and only survivors come back.

use std::collections::HashMap;

use warpsmith_kernels_keys::batch::{self, Block, Keys, Survivor};
use warpsmith_kernels_keys::{THREADS, openstego, outguess, steghide, zipcrypto};
use warpsmith_runtime::{Buffer, Launch, Result, Stream};

use super::Survivors;
use crate::source::Batch;
use crate::tools::zip;
use crate::{Lock, Mask, Sieve, Source};

pub(super) fn takes(source: &Source) -> bool {
    match source {
        Source::Words(_) | Source::Lines(_) => false,
        Source::Mask(mask) => mask.places.len() <= Block::LONGEST,
        Source::List(_) | Source::Ruled(..) | Source::Seeds => true,
    }
}

/// The state of one pass over one source.
pub(super) struct Sieves {
    stream: Stream,
    tables: HashMap<usize, Buffer<u32>>,
    /// A mask's last places.
    endings: Option<Buffer<Block>>,
    /// For survivors, and for a list's words. Too little of either is never a loss, only a second run.
    room: [usize; 2],
}

/// Gives each GPU a share of the batch, and returns how many keys it has and those that pass.
pub(super) fn sieve(gpus: &mut [Sieves], batch: Batch, locks: &[(usize, &Lock)]) -> Result<(u64, Survivors)> {
    if let [only] = gpus {
        return only.sieve(batch, locks);
    }
    let parts = gpus.len();
    std::thread::scope(|scope| {
        let shares =
            (0..parts).map(|index| batch.share(index, parts)).zip(gpus).filter(|((share, _), _)| share.places() > 0);
        let threads: Vec<_> =
            shares.map(|((share, before), gpu)| (before, scope.spawn(move || gpu.sieve(share, locks)))).collect();
        let (mut keys, mut survivors) = (0, Vec::new());
        for (before, thread) in threads {
            let own = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            keys += own.0;
            survivors.extend(own.1.into_iter().map(|(place, lock)| (before + place, lock)));
        }
        Ok((keys, survivors))
    })
}

/// Where the kernels put survivors.
struct Queue {
    list: Buffer<Survivor>,
    count: Buffer<u64>,
}

impl Queue {
    fn view(&mut self) -> batch::Survivors<'_> {
        batch::Survivors { list: self.list.view_mut(), count: self.count.view_mut() }
    }
}

fn one_each(threads: usize) -> Launch {
    Launch::exact(threads.div_ceil(THREADS as usize), THREADS)
}

/// A thread takes enough keys to keep its warp's queue full, and the blocks are still many enough to end together.
fn for_steghide(keys: usize) -> Launch {
    const KEYS_A_THREAD: usize = 128;
    const LEAST_BLOCKS: usize = 2048;
    let most = keys.div_ceil(4 * THREADS as usize);
    Launch::exact((keys / (KEYS_A_THREAD * THREADS as usize)).max(LEAST_BLOCKS).min(most), THREADS)
        .shared_bytes(steghide::SHARED_BYTES)
}

impl Sieves {
    pub fn new(stream: Stream) -> Self {
        Self { stream, tables: HashMap::new(), endings: None, room: [64, 0] }
    }

    fn sieve(&mut self, batch: Batch, locks: &[(usize, &Lock)]) -> Result<(u64, Survivors)> {
        for &(index, lock) in locks.iter().filter(|(index, _)| !self.tables.contains_key(index)).collect::<Vec<_>>() {
            let table = match &lock.sieve {
                Sieve::Steghide(samples) => self.stream.upload(&samples.values.words)?,
                Sieve::OpenStego(plane) => self.stream.upload(&plane.bits.words)?,
                Sieve::ZipCrypto(member) => {
                    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
                    self.stream.upload(&Vec::from_iter(zip::known(member).0.chunks(4).map(word)))?
                }
                _ => continue,
            };
            self.tables.insert(index, table);
        }
        loop {
            let mut queue = Queue { list: self.stream.alloc(self.room[0])?, count: self.stream.zeros(1)? };
            let (mut keys, mut starts, mut skipped) = (batch.places(), None, 0);
            match batch {
                Batch::Words(_) => unreachable!("given words are the CPU's"),
                Batch::Lines(text) => {
                    self.room[1] = self.room[1].max(text.len() / 8 + 1);
                    let (mut blocks, mut count) = (self.stream.alloc(self.room[1])?, self.stream.zeros(1)?);
                    let (text, starts) = (self.stream.upload(text)?, starts.insert(self.stream.alloc(self.room[1])?));
                    let call = batch::split_lines(
                        text.view(),
                        blocks.view_mut(),
                        starts.view_mut(),
                        count.view_mut(),
                        queue.view(),
                    );
                    self.stream.launch(one_each(text.len()), call)?;
                    keys = count.to_vec()?[0] as usize;
                    if keys > self.room[1] {
                        self.room[1] = keys.next_power_of_two();
                        continue;
                    }
                    let nothing = self.stream.zeros(1)?;
                    self.launch(
                        Keys { own: blocks.view().range(0..keys), common: nothing.view(), run: 1 },
                        locks,
                        &mut queue,
                    )?;
                }
                Batch::Mask { mask, first, count } => {
                    skipped = self.launch_mask(mask, first, count, locks, &mut queue)?
                }
                Batch::Seeds { first, count } => {
                    for &(index, lock) in locks {
                        let Some(table) = self.steghide_table(index, lock) else { continue };
                        let call = steghide::sieve_seeds(table, first, count as u32, index as u32, queue.view());
                        self.stream.launch(for_steghide(count), call)?;
                    }
                }
            }
            let found = queue.count.to_vec()?[0] as usize;
            if found > self.room[0] {
                self.room[0] = (2 * found).next_power_of_two();
                continue;
            }
            let list = self.stream.download(queue.list.view().range(0..found))?;
            let starts: Option<Buffer<u32>> = starts.filter(|_| found > 0);
            let starts = starts.map(|starts| self.stream.download(starts.view().range(0..keys))).transpose()?;
            let mut survivors = Vec::with_capacity(found);
            for Survivor { key, lock } in list {
                let place = starts.as_ref().map_or(key, |starts| starts[key as usize]) as usize;
                let Some(place) = place.checked_sub(skipped).filter(|&place| place < batch.places()) else { continue };
                match lock {
                    Survivor::EVERY_LOCK => survivors.extend(locks.iter().map(|&(index, _)| (place, index))),
                    _ => survivors.push((place, lock as usize)),
                }
            }
            return Ok((keys as u64, survivors));
        }
    }

    /// Sieves whole rows of keys that share their beginning, and returns how many of them come before `first`.
    fn launch_mask(
        &mut self,
        mask: &Mask,
        first: u64,
        count: usize,
        locks: &[(usize, &Lock)],
        queue: &mut Queue,
    ) -> Result<usize> {
        /// With shorter rows the host would take longer over their beginnings than the GPU over the keys.
        const LEAST_WIDTH: usize = 2048;
        /// Enough to fill any card several times.
        const THREADS_WANTED: usize = 1 << 20;
        let (mut width, mut split) = (1, mask.places.len());
        while split > 0 && width < LEAST_WIDTH {
            split -= 1;
            width *= mask.places[split].len();
        }
        let only = |key: &[u8], kept: std::ops::Range<usize>| {
            let mut bytes = [0; Block::LONGEST];
            bytes[kept.clone()].copy_from_slice(&key[kept]);
            Block::of(&bytes[..key.len()])
        };
        let length = mask.places.len();
        let own = match self.endings.take() {
            Some(endings) => endings,
            None => self
                .stream
                .upload(&Vec::from_iter(mask.keys(0, width).chunks(length).map(|key| only(key, split..length))))?,
        };
        let rows = first / width as u64..(first + count as u64).div_ceil(width as u64);
        let beginnings = mask.start(split).keys(rows.start, (rows.end - rows.start) as usize);
        let common = self.stream.upload(&Vec::from_iter(beginnings.chunks(length).map(|key| only(key, 0..split))))?;
        let run = (count / THREADS_WANTED).clamp(1, 32) as u32;
        self.launch(Keys { own: own.view(), common: common.view(), run }, locks, queue)?;
        self.endings = Some(own);
        Ok((first % width as u64) as usize)
    }

    fn steghide_table(&self, index: usize, lock: &Lock) -> Option<steghide::Table<'_>> {
        let Sieve::Steghide(samples) = &lock.sieve else { return None };
        let words = self.tables[&index].view();
        Some(steghide::Table { words, samples: samples.count, group: samples.group, width: samples.width })
    }

    fn launch(&self, keys: Keys, locks: &[(usize, &Lock)], queue: &mut Queue) -> Result<()> {
        let stream = &self.stream;
        let room = |is_wanted: fn(&Sieve) -> bool| {
            usize::from(locks.iter().any(|(_, lock)| is_wanted(&lock.sieve))) * keys.count()
        };
        let mut seeds = stream.alloc(room(|sieve| matches!(sieve, Sieve::Steghide(_))))?;
        let mut java_seeds = stream.alloc(room(|sieve| matches!(sieve, Sieve::OpenStego(_))))?;
        if !seeds.is_empty() || !java_seeds.is_empty() {
            stream.launch(one_each(keys.threads()), batch::seed(keys, seeds.view_mut(), java_seeds.view_mut()))?;
        }
        let mut heads = [Vec::new(), Vec::new()];
        for &(index, lock) in locks {
            let number = index as u32;
            if let Some(table) = self.steghide_table(index, lock) {
                let launch = for_steghide(keys.count());
                stream.launch(launch, steghide::sieve_steghide(table, seeds.view(), number, queue.view()))?;
            }
            match &lock.sieve {
                Sieve::OpenStego(plane) => {
                    let (bits, [width, height]) = (self.tables[&index].view(), plane.size);
                    let call = openstego::sieve_openstego(bits, width, height, java_seeds.view(), number, queue.view());
                    stream.launch(one_each(keys.count()), call)?;
                }
                Sieve::ZipCrypto(member) => {
                    let (stored, expected) = zip::known(member);
                    let stored = self.tables[&index].view().cast().range(0..stored.len());
                    let call = zipcrypto::sieve_zipcrypto(keys, stored, expected, number, queue.view());
                    stream.launch(one_each(keys.threads()).shared_bytes(zipcrypto::SHARED_BYTES), call)?;
                }
                Sieve::OutGuess(carrier) => {
                    carrier.heads(number).for_each(|(is_old, head)| heads[usize::from(is_old)].push(head));
                }
                _ => {}
            }
        }
        for (is_old, heads) in (0..).zip(heads).filter(|(_, heads)| !heads.is_empty()) {
            let heads = stream.upload(bytemuck::cast_slice(&heads))?;
            let call = outguess::sieve_outguess(keys, is_old, heads.view(), queue.view());
            stream.launch(one_each(keys.threads()).shared_bytes(outguess::SHARED_BYTES), call)?;
        }
        Ok(())
    }
}
