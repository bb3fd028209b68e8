//! From one level of the trie to the next. A level is its nodes, and their bytes one string after another.

use warpsmith_simt::{Shared, SharedMemory, Slice, SliceMut, kernel, thread, warp};
use warpsmith_types::paths::{ByCount, FAN, Level, NOWHERE, Node, Offers, Signature, counter};

use crate::judge::{Parent, judge};
use crate::signature::{Dictionary, Lead};
use crate::{THREADS, bits_needed, heuristics, key, step};

/// The block's counters are the level's, and after them the number of leads.
const LEAD_COUNT: usize = counter::COUNT;

/// The threads that [`grow`] needs for each node.
pub const THREADS_PER_NODE: usize = warp::SIZE as usize;

/// The shared memory that [`expand`] needs.
pub fn expand_shared_bytes(level: &Level) -> u32 {
    let tallies = SharedMemory::bytes::<u32>(FAN) + SharedMemory::bytes::<u32>(LEAD_COUNT + 1);
    let parent =
        SharedMemory::bytes::<u8>(level.length as usize) + SharedMemory::bytes::<Lead>(level.signatures as usize);
    (tallies + parent) as u32
}

kernel! {
    /// Judges the children of the nodes from `first`: a block takes a node, and a thread one value of the next byte.
    /// `bids` gets the highest bid in each lane.
    #[allow(clippy::too_many_arguments, reason = "a kernel takes each view on its own")]
    pub fn expand(
        level: Level,
        offers: Slice<Offers>,
        signatures: Slice<Signature>,
        signature_bytes: Slice<u8>,
        by_count: Slice<ByCount>,
        first: u32,
        nodes: Slice<Node>,
        texts: Slice<u8>,
        node_keys: SliceMut<u64>,
        candidate_keys: SliceMut<u64>,
        bids: SliceMut<u64>,
        counters: SliceMut<u64>,
    ) [max_threads = THREADS, min_blocks = 4] {
        let (me, parent_index) = (thread::thread_idx_x() as usize, (first + thread::block_idx_x()) as usize);
        let (length, dictionary) = (level.length as usize - 1, Dictionary { signatures, bytes: signature_bytes });
        let mut shared = SharedMemory::start();
        let (seen, tallies) = (shared.take::<u32>(FAN), shared.take::<u32>(LEAD_COUNT + 1));
        let (text, leads) = (shared.take::<u8>(length + 1), shared.take::<Lead>(level.signatures as usize));
        seen.store(me, 0);
        if me < tallies.len() {
            tallies.store(me, 0);
        }
        thread::sync_threads();

        // The parent's bytes, and how often each value occurs.
        for at in (me..length).step_by(FAN) {
            let byte = texts.load(parent_index * length + at);
            text.store(at, byte);
            seen.atomic_add(usize::from(byte), 1);
        }
        thread::sync_threads();

        // The few signatures that a child can still match.
        for signature in (me as u32..level.signatures).step_by(FAN) {
            if let Some(lead) = dictionary.lead(signature, text, length as u32) {
                leads.store(tallies.atomic_add(LEAD_COUNT, 1) as usize, lead);
            }
        }
        thread::sync_threads();

        // The child.
        let parent = Parent { node: nodes.load(parent_index), text, leads, lead_count: tallies.load(LEAD_COUNT) };
        let (byte, index) = (me as u8, parent_index * FAN + me);
        let (padded_end, end) = spell(offers, parent.node.end, byte);
        let (mut node_key, mut candidate_key, mut stopped) = (0, 0, 0);
        if padded_end != NOWHERE {
            let verdict = judge(&level, dictionary, by_count, &parent, byte, seen.load(me));
            candidate_key = verdict.candidate_key(&level, index as u32, padded_end);
            (node_key, stopped) = (verdict.node_key(&level, index as u32, end), verdict.stopped);
            tallies.atomic_max(counter::BEST_SCORE, verdict.score);
            raise(bids, verdict.matched.lane as usize, key::bid(node_key));
            raise(counters, counter::TIGHTEST, verdict.tightness_key(&level, index as u32, padded_end));
        }
        node_keys.store(index, node_key);
        candidate_keys.store(index, candidate_key);

        // The counts, through the warp and the block to the level.
        count(tallies, counter::EVALUATED, padded_end != NOWHERE);
        count(tallies, counter::LIVE, node_key != 0);
        count(tallies, counter::CANDIDATES, candidate_key != 0);
        for stage in 0..3 {
            count(tallies, counter::STOPPED + stage, stopped as usize == stage + 1);
        }
        thread::sync_threads();
        if me < counter::BEST_SCORE {
            counters.atomic_add(me, tallies.load(me).into());
        } else if me == counter::BEST_SCORE {
            counters.atomic_max(me, tallies.load(me).into());
        }
    }
}

/// Where the earliest paths from `end` end that spell `byte`: with padding, and in full.
#[inline(always)]
fn spell(offers: Slice<Offers>, mut end: u32, byte: u8) -> (u32, u32) {
    let mut padded_end = end;
    for bit in 0..8 {
        end = step(offers, end, u32::from(byte >> (7 - bit) & 1));
        if bit < bits_needed(byte) {
            padded_end = end;
        }
    }
    (padded_end, end)
}

/// Raises a maximum that many threads share. Most are beaten already, and are spared the atomic.
#[inline(always)]
fn raise(maxima: SliceMut<u64>, index: usize, key: u64) {
    if key != 0 && key > maxima.load_acquire(index) {
        maxima.atomic_max(index, key);
    }
}

/// Counts the threads that say yes. The whole warp calls it.
#[inline(always)]
fn count(tallies: Shared<u32>, counter: usize, yes: bool) {
    let votes = warp::ballot(yes);
    if warp::lane_id() == 0 && votes != 0 {
        tallies.atomic_add(counter, votes.count_ones());
    }
}

kernel! {
    /// Ranks the leader of each lane above all other nodes.
    pub fn promote(bids: Slice<u64>, node_keys: SliceMut<u64>) [max_threads = THREADS] {
        let lane = thread::index_1d();
        if lane < bids.len() && bids.load(lane) != 0 {
            let index = key::index(bids.load(lane)) as usize;
            node_keys.store(index, key::leader(node_keys.load(index)));
        }
    }
}

kernel! {
    /// Makes a node of each chosen child, whose parent has `length` bytes. A warp takes one, and places it by its
    /// index among the chosen, so the level comes out in the order of its bytes however they were gathered.
    pub fn grow(
        chosen: Slice<u64>,
        length: u32,
        by_count: Slice<ByCount>,
        parents: Slice<Node>,
        parent_texts: Slice<u8>,
        nodes: SliceMut<Node>,
        texts: SliceMut<u8>,
    ) [max_threads = THREADS] {
        let (lane, length) = (warp::lane_id() as usize, length as usize);
        let choice = thread::index_1d() / THREADS_PER_NODE;
        if choice >= chosen.len() {
            return;
        }
        let child = chosen.load(choice);
        let link = key::index(child);
        let (parent, byte) = (link as usize / FAN, link as u8);

        let others = (lane..chosen.len()).step_by(THREADS_PER_NODE).map(|other| key::index(chosen.load(other)));
        let place = warp::sum(others.map(|other| u32::from(other < link)).sum()) as usize;

        let mut seen = 0;
        for at in (lane..length).step_by(THREADS_PER_NODE) {
            let inherited = parent_texts.load(parent * length + at);
            texts.store(place * (length + 1) + at, inherited);
            seen += u32::from(inherited == byte);
        }
        let seen = warp::sum(seen);
        if lane == 0 {
            texts.store(place * (length + 1) + length, byte);
            let sums = heuristics::append(parents.load(parent), byte, seen, by_count);
            nodes.store(place, Node { link, end: key::end(child), ..sums });
        }
    }
}
