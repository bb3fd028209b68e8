//! Packs the bits that a reading takes of its samples into bytes.

use multiversion::multiversion;

use super::reading::{Pass, Reading};

/// For the highest bit first and for the lowest, by mask and sample: the bits under the mask, together at the low end.
static TAKEN: [[[u8; 256]; 256]; 2] = [taken(false), taken(true)];

const fn taken(low_first: bool) -> [[u8; 256]; 256] {
    let (mut all, mut index) = ([[0; 256]; 256], 256usize);
    while index < 1 << 16 {
        let (mask, sample) = (index >> 8, index & 0xFF);
        let (above, own) = (all[mask >> 1][sample >> 1], (mask & sample & 1) as u8);
        all[mask][sample] = if low_first { own << (mask >> 1).count_ones() | above } else { above << (mask & 1) | own };
        index += 1;
    }
    all
}

/// What is taken of one sample in a pass's period.
#[derive(Clone, Copy)]
pub(super) struct Field {
    lane: u32,
    /// It is 0 for a sample that is not there, which gives the `fixed` bits.
    mask: u8,
    fixed: u8,
    pub width: u8,
}

impl Field {
    /// A lane that is not there reads as `opaque`.
    pub fn new(lane: Option<usize>, mask: u8, low_first: bool, opaque: u8) -> Self {
        let (width, fixed) =
            (mask.count_ones() as u8, TAKEN[usize::from(low_first)][usize::from(mask)][usize::from(opaque)]);
        match lane {
            Some(lane) => Self { lane: lane as u32, mask, fixed: 0, width },
            None => Self { lane: 0, mask: 0, fixed, width },
        }
    }
}

/// Takes bits until its bytes are full.
#[derive(Default)]
struct Sink<'a> {
    unfilled: &'a mut [u8],
    pending: u64,
    /// It is negative while the bits are those before the start.
    pending_bits: i32,
}

impl Sink<'_> {
    /// Takes up to 32 bits, and says whether it has all that it wants.
    #[inline(always)]
    fn take(&mut self, bits: u32, count: u32) -> bool {
        (self.pending, self.pending_bits) = (self.pending << count | u64::from(bits), self.pending_bits + count as i32);
        if self.pending_bits >= 32
            && let Some(word) = self.unfilled.split_off_mut(..4)
        {
            self.pending_bits -= 32;
            word.copy_from_slice(&((self.pending >> self.pending_bits) as u32).to_be_bytes());
        }
        self.pending_bits as isize >= 8 * self.unfilled.len() as isize
    }

    fn finish(mut self) {
        for byte in self.unfilled {
            self.pending_bits -= 8;
            *byte = (self.pending >> self.pending_bits) as u8;
        }
    }
}

impl Reading<'_> {
    /// Fills `bytes` from bit `start` on. The stream must have that many.
    pub fn fill(&self, start: u64, bytes: &mut [u8]) {
        assert!(bytes.len() <= self.bytes_from(start), "the stream has fewer bytes");
        match if bytes.len() > 64 { self.bit_spacing() } else { None } {
            Some(spacing) => self.fill_by_spacing(spacing, start, bytes),
            None => self.fill_by_cells(start, bytes),
        }
        if self.layout.msb {
            bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        if self.layout.inverted {
            bytes.iter_mut().for_each(|byte| *byte = !*byte);
        }
    }

    fn fill_by_cells(&self, mut start: u64, bytes: &mut [u8]) {
        let mut sink = Sink { unfilled: bytes, pending: 0, pending_bits: 0 };
        for pass in &self.passes {
            if start >= pass.bits {
                start -= pass.bits;
                continue;
            }
            let (cell, skipped) = pass.period_at(std::mem::take(&mut start));
            sink.pending_bits -= skipped as i32;
            let is_full = match (&pass.fields[..], pass.lanes.len()) {
                (&[a], 1) => self.pour_alike([a], cell, &mut sink),
                (&[a, b], 2) => self.pour_alike([a, b], cell, &mut sink),
                (&[a, b, c], 3) => self.pour_alike([a, b, c], cell, &mut sink),
                (&[a, b, c, d], 4) => self.pour_alike([a, b, c, d], cell, &mut sink),
                _ => self.pour(pass, cell, &mut sink),
            };
            if is_full {
                break;
            }
        }
        sink.finish();
    }

    /// Pours the cells from `first` on, of which all give the same bits. It says whether the sink is full.
    fn pour_alike<const LANES: usize>(&self, fields: [Field; LANES], first: u32, sink: &mut Sink) -> bool {
        let (source, taken) = (self.source.bytes, &TAKEN[usize::from(self.layout.low_first)]);
        let count = fields.iter().map(|field| u32::from(field.width)).sum();
        let fixed = fields.iter().fold(0, |bits, field| bits << field.width | u32::from(field.fixed));
        let fields = fields.map(|field| (field.lane as usize, &taken[usize::from(field.mask)], field.width));
        // A copy stays in registers.
        let (mut own, mut is_full) = (std::mem::take(sink), false);
        for cell in self.cell_addresses(first) {
            let mut bits = 0;
            for (lane, taken, width) in fields {
                bits = bits << width | u32::from(taken[usize::from(source[cell + lane])]);
            }
            is_full = own.take(bits | fixed, count);
            if is_full {
                break;
            }
        }
        *sink = own;
        is_full
    }

    /// The same for any pass.
    fn pour(&self, pass: &Pass, first: u32, sink: &mut Sink) -> bool {
        let (source, taken) = (self.source.bytes, &TAKEN[usize::from(self.layout.low_first)]);
        for (cell, fields) in self.cell_addresses(first).zip(pass.fields.chunks(pass.lanes.len()).cycle()) {
            for &Field { lane, mask, fixed, width } in fields {
                let bits = taken[usize::from(mask)][usize::from(source[cell + lane as usize])] | fixed;
                if sink.take(bits.into(), width.into()) {
                    return true;
                }
            }
        }
        false
    }

    /// How far apart the samples of a line lie, if that is even and each gives the same one bit.
    fn bit_spacing(&self) -> Option<i64> {
        let [Pass { fields, lanes, .. }] = &self.passes[..] else { return None };
        let (first, step) = (fields[0], self.walk.cell_step);
        let is_in_row = |(field, lane): (&Field, u32)| field.mask == first.mask && field.lane == lane;
        let is_even =
            fields.len() == 1 || fields.len() as i64 == step && fields.iter().zip(first.lane..).all(is_in_row);
        (is_even && fields.len() == lanes.len() && first.mask.is_power_of_two() && !self.layout.prime)
            .then(|| step / fields.len() as i64)
    }

    /// A line's samples are put side by side, and then packed eight at a time.
    fn fill_by_spacing(&self, spacing: i64, mut start: u64, bytes: &mut [u8]) {
        const PIECE: usize = 512;
        let (walk, Pass { fields, .. }) = (self.walk, self.first_pass());
        let line_samples = fields.len() as u64 * u64::from(walk.line_cells);
        let mut samples = [[0; 8]; PIECE];
        for piece in bytes.chunks_mut(PIECE) {
            let mut unfilled = samples[..piece.len()].as_flattened_mut();
            while !unfilled.is_empty() {
                let (line, sample) = (start / line_samples, start % line_samples);
                let run = unfilled.len().min((line_samples - sample) as usize);
                let first =
                    walk.origin + line as i64 * walk.line_step + sample as i64 * spacing + i64::from(fields[0].lane);
                copy_spaced(self.source.bytes, first, spacing, unfilled.split_off_mut(..run).unwrap_or_default());
                start += run as u64;
            }
            for (byte, &eight) in piece.iter_mut().zip(&samples) {
                let bits = u64::from_le_bytes(eight) >> fields[0].mask.trailing_zeros() & 0x0101_0101_0101_0101;
                *byte = (bits.wrapping_mul(0x8040_2010_0804_0201) >> 56) as u8;
            }
        }
    }
}

/// Fills `to` with the bytes of `from` that lie `spacing` apart from the `first` on.
#[multiversion(targets("x86_64+avx2"))]
fn copy_spaced(from: &[u8], first: i64, spacing: i64, to: &mut [u8]) {
    #[inline(always)]
    fn firsts<const CELL: usize>(from: &[u8], to: &mut [u8]) -> usize {
        let cells = from.as_chunks::<CELL>().0;
        to.iter_mut().zip(cells).for_each(|(to, cell)| *to = cell[0]);
        cells.len()
    }
    let copied = match (spacing, &from[first as usize..]) {
        (1, from) => firsts::<1>(from, to),
        (2, from) => firsts::<2>(from, to),
        (3, from) => firsts::<3>(from, to),
        (4, from) => firsts::<4>(from, to),
        _ => 0,
    };
    to.iter_mut().enumerate().skip(copied).for_each(|(at, to)| *to = from[(first + at as i64 * spacing) as usize]);
}
