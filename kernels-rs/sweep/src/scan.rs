//! Runs the probe over streams that exist only in shared memory.

use core::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Shared, SharedMemory, Slice, SliceMut, kernel, thread, warp};
use warpsmith_types::sweep::{Hit, Pattern, Stream, Tables};

use crate::probe::{self, Ascii, Filter, HALO_UNITS, Memory, Signatures, Utf8, Utf16};
use crate::{last_at_most, pack};

/// A window spans three units, so in each step a warp's last two lanes only lend their marks to the others.
const STEP_UNITS: u32 = warp::SIZE - 2;

/// A slot's bytes may straddle either end of a tile, and spill into a spare unit there.
const SPILL_UNITS: u32 = 1;

/// A queue holds less than a warp's worth of leads, and then each lane may add one.
const QUEUE_LEADS: u32 = 2 * warp::SIZE;
const FILTERS: u32 = 4;

/// How streams are cut into tiles, one for a warp at a time.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Tiling {
    /// Units of a tile that each lane examines.
    pub steps: u32,
}

impl Tiling {
    /// A lead's place in its tile has 16 bits.
    pub const MOST_STEPS: u32 = 32;

    #[inline(always)]
    fn units(self) -> u32 {
        self.steps * STEP_UNITS
    }

    #[inline(always)]
    fn buffer_units(self) -> u32 {
        self.units() + 2 * (HALO_UNITS + SPILL_UNITS)
    }

    pub fn tiles(self, stream_bits: u64) -> u32 {
        probe::units(stream_bits).div_ceil(self.units())
    }

    pub fn shared_bytes(self, block_threads: u32) -> u32 {
        size_of::<Tables>() as u32 + block_threads / warp::SIZE * (self.buffer_units() * 8 + FILTERS * QUEUE_LEADS * 2)
    }
}

kernel! {
    /// Examines `tiles` tiles of `streams`. Every hit is counted in `found`, and stored if `hits` has room for it.
    #[allow(clippy::too_many_arguments)]
    pub fn scan(
        slots: Slice<u64>,
        streams: Slice<Stream>,
        tiling: Tiling,
        tiles: u32,
        tables: Slice<u64>,
        patterns: Slice<Pattern>,
        hits: SliceMut<Hit>,
        found: SliceMut<u64>,
    ) [max_threads = 768] {
        // Load the tables, once for all the tiles that this block will take.
        // SAFETY: no unchecked access to main memory depends on what shared memory holds.
        let mut shared = unsafe { SharedMemory::start_unchecked() };
        let own_tables = shared.take::<u64>(tables.len());
        for index in (thread::thread_idx_x()..tables.len() as u32).step_by(thread::block_dim_x() as usize) {
            own_tables.store(index as usize, tables.load(index as usize));
        }
        thread::sync_threads();

        let warps = thread::block_dim_x() / warp::SIZE;
        let (size, own) = (tiling.buffer_units() as usize, warp::warp_id() as usize);
        let buffer = shared.take::<u64>(warps as usize * size).range(own * size..(own + 1) * size);
        let memory = OnChip { units: buffer.range(SPILL_UNITS as usize..size), tables: own_tables.cast(), patterns };
        let room = (FILTERS * QUEUE_LEADS) as usize;
        let queues = shared.take::<u16>(warps as usize * room).range(own * room..(own + 1) * room);

        let mut tile = thread::block_idx_x() * warps + warp::warp_id();
        while tile < tiles {
            // Pack this tile of its stream, with a halo on both sides.
            let stream = streams.load(last_at_most(streams.len(), tile, |index| streams.load(index).first_tile));
            let done = (tile - stream.first_tile) * tiling.units();
            let units = tiling.units().min(probe::units(stream.bits) - done);
            let first_unit = probe::FIRST_UNIT + i64::from(done) - i64::from(HALO_UNITS);
            fill(buffer.cast(), slots, &stream, 8 * first_unit, 8 * (units + 2 * HALO_UNITS));
            warp::sync_warp();

            // Each lane marks one unit, and queues what its next two neighbours' marks agree with.
            let (tile_at_hand, mut waiting) = (Tile { memory: &memory, stream: &stream, first_unit, queues, hits, found }, 0);
            let mut done = 0;
            while done < units {
                let index = done + warp::lane_id();
                done += STEP_UNITS;
                let unit = HALO_UNITS + index.min(units + 1);
                let bits = [memory.unit(unit), memory.unit(unit + 1)];
                let own_flips = probe::flips(bits[0], bits[1], stream.rhythm.lags[1]);
                let flips = own_flips + warp::shuffle_down(own_flips, 1) + warp::shuffle_down(own_flips, 2);
                let step = Step { unit, bits, flips, answers: warp::lane_id() < STEP_UNITS && index < units, is_last: done >= units };
                tile_at_hand.examine::<Signatures, 0>(step, &mut waiting);
                tile_at_hand.examine::<Ascii, 1>(step, &mut waiting);
                tile_at_hand.examine::<Utf8, 2>(step, &mut waiting);
                tile_at_hand.examine::<Utf16, 3>(step, &mut waiting);
            }
            warp::sync_warp();
            tile += thread::grid_dim_x() * warps;
        }
    }
}

/// What a warp works on.
struct Tile<'a> {
    memory: &'a OnChip<'a>,
    stream: &'a Stream,
    first_unit: i64,
    queues: Shared<u16>,
    hits: SliceMut<'a, Hit>,
    found: SliceMut<'a, u64>,
}

/// A lane's part of one step through a tile.
#[derive(Clone, Copy)]
struct Step {
    unit: u32,
    /// That unit and the next.
    bits: [u64; 2],
    flips: u32,
    /// Whether the unit's leads are this lane's to give.
    answers: bool,
    is_last: bool,
}

impl Tile<'_> {
    /// Leads wait in their filter's queue until there is one for each lane. `waiting` has a byte for each queue's length.
    #[inline(always)]
    fn examine<F: Filter, const QUEUE: u32>(&self, step: Step, waiting: &mut u32) {
        let (is_wanted, mut leads) = (step.answers && step.flips >= F::LEAST_FLIPS, 0);
        if F::LEAST_FLIPS == 0 || warp::any(is_wanted) {
            let own = F::mark(self.memory, step.bits[0], step.bits[1]);
            let borne_out = F::leads([own, warp::shuffle_down(own, 1), warp::shuffle_down(own, 2)]);
            leads = if is_wanted { borne_out } else { 0 };
        }
        let slot = |index: u32| (QUEUE * QUEUE_LEADS + index) as usize;
        loop {
            let adding = warp::ballot(leads != 0);
            if adding == 0 && !step.is_last {
                return;
            }
            let mut count = *waiting >> (8 * QUEUE) & 0xFF;
            if leads != 0 {
                let lead = 64 * step.unit + leads.trailing_zeros();
                self.queues.store(slot(count + (adding & warp::lanes_below()).count_ones()), lead as u16);
                leads &= leads - 1;
            }
            count += adding.count_ones();
            if count >= warp::SIZE || adding == 0 {
                let taken = count.min(warp::SIZE);
                count -= taken;
                warp::sync_warp();
                if warp::lane_id() < taken {
                    let lead = self.queues.load(slot(count + warp::lane_id()));
                    probe::follow::<F>(self.memory, self.stream, self.first_unit, lead.into(), |hit| self.report(hit));
                }
                warp::sync_warp();
            }
            *waiting = *waiting & !(0xFF << (8 * QUEUE)) | count << (8 * QUEUE);
            if adding == 0 {
                return;
            }
        }
    }

    #[inline(always)]
    fn report(&self, hit: Hit) {
        let place = self.found.atomic_add(0, 1) as usize;
        if place < self.hits.len() {
            self.hits.store(place, hit);
        }
    }
}

/// Writes `count` of the stream's bytes, from `first` on, into the buffer behind its spare unit. The whole warp calls
/// it.
#[inline(always)]
fn fill(buffer: Shared<u8>, slots: Slice<u64>, stream: &Stream, first: i64, count: u32) {
    let bytes = stream.packing.bytes;
    // A multiple of every slot's size, which keeps the division unsigned where a halo starts before the stream.
    const BIAS: u32 = 840;
    let biased = (first + i64::from(BIAS)) as u32;
    let (first_slot, overhang) = ((biased / bytes).wrapping_sub(BIAS / bytes), biased % bytes);
    let slot_count = (overhang + count).div_ceil(bytes);

    let load = |index: u32| {
        let slot = first_slot.wrapping_add(index);
        (index, if slot < stream.slots { slots.load((stream.first_slot + slot) as usize) } else { 0 })
    };
    let store = |(index, slot): (u32, u64)| {
        if index < slot_count {
            let place = 8 * SPILL_UNITS + index * bytes - overhang;
            store_bytes(buffer, place as usize, pack(&stream.packing, slot), bytes);
        }
    };
    // Four loads are in flight before the first is used.
    let mut index = warp::lane_id();
    while index < slot_count {
        let loaded = (load(index), load(index + 32), load(index + 64), load(index + 96));
        store(loaded.0);
        store(loaded.1);
        store(loaded.2);
        store(loaded.3);
        index += 4 * warp::SIZE;
    }
}

/// Stores the low `count` bytes of `value`. `place` is a multiple of every power of two that divides `count`.
#[inline(always)]
fn store_bytes(buffer: Shared<u8>, place: usize, value: u64, count: u32) {
    match count {
        8 => buffer.cast().store(place / 8, value),
        4 => buffer.cast().store(place / 4, value as u32),
        2 => buffer.cast().store(place / 2, value as u16),
        1 => buffer.store(place, value as u8),
        _ => {
            for byte in 0..7 {
                if byte < 3 || byte < count {
                    buffer.store(place + byte as usize, (value >> (8 * byte)) as u8);
                }
            }
        }
    }
}

struct OnChip<'a> {
    units: Shared<u64>,
    tables: Shared<u8>,
    patterns: Slice<'a, Pattern>,
}

impl OnChip<'_> {
    #[inline(always)]
    fn table<T: Pod>(&self, offset: usize, index: usize) -> T {
        self.tables.range(offset..size_of::<Tables>()).cast().load(index)
    }
}

impl Memory for OnChip<'_> {
    #[inline(always)]
    fn unit(&self, index: u32) -> u64 {
        self.units.load(index as usize)
    }

    #[inline(always)]
    fn pair(&self, changes: usize) -> u8 {
        self.table(offset_of!(Tables, pairs), changes)
    }

    #[inline(always)]
    fn costs(&self, byte: u8) -> u64 {
        self.table(offset_of!(Tables, costs), byte.into())
    }

    #[inline(always)]
    fn entropy(&self, flips: u32) -> u16 {
        self.table(offset_of!(Tables, entropy), flips as usize)
    }

    #[inline(always)]
    fn bucket_start(&self, bucket: usize) -> u16 {
        self.table(offset_of!(Tables, buckets), bucket)
    }

    #[inline(always)]
    fn pattern(&self, index: u16) -> Pattern {
        self.patterns.load(index.into())
    }
}
