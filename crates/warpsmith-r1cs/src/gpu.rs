//! The check on a device, where the circuit stays from one witness to the next.

use warpsmith_kernels_r1cs::{self as kernels, LongRow, PIECE_TERMS, Piece, SHORT_TERMS, THREADS, Term, counter};
use warpsmith_modular::{Element, Modulus};
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_simt::{Slice, warp};

use crate::{Circuit, Error, Result, Verdict};

#[derive(Debug)]
pub(crate) struct DeviceCircuit {
    modulus: Modulus,
    constraints: usize,
    bounds: Buffer<u32>,
    terms: Buffer<Term>,
    coefficients: Buffer<Element>,
    long_rows: Buffer<LongRow>,
    pieces: Buffer<Piece>,
}

impl DeviceCircuit {
    pub fn upload(circuit: &Circuit, stream: &Stream) -> Result<Self> {
        let (long_rows, pieces) = cut_long_rows(&circuit.bounds);
        Ok(Self {
            modulus: circuit.header.prime.0,
            constraints: circuit.header.constraints as usize,
            bounds: stream.upload(&circuit.bounds)?,
            terms: stream.upload(&circuit.terms)?,
            coefficients: stream.upload(&circuit.coefficients)?,
            long_rows: stream.upload(&long_rows)?,
            pieces: stream.upload(&pieces)?,
        })
    }

    pub fn stream(&self) -> &Stream {
        self.terms.stream()
    }

    /// `witness` is aligned, and has a value for each wire.
    pub fn check(&self, witness: Slice<Element>) -> Result<Verdict> {
        let (stream, modulus) = (self.stream(), self.modulus);
        let mut counters = stream.zeros(counter::COUNT)?;
        let mut violated = stream.alloc(self.constraints.div_ceil(u32::BITS as usize))?;
        let mut sums = stream.alloc(self.pieces.len())?;

        // A value that is not allowed makes the sums wrong and nothing worse, so the host waits only once.
        let values = kernels::check_values(modulus, witness, counters.view_mut());
        stream.launch(Launch::resident(witness.len(), THREADS), values)?;

        // Constraints differ in cost, so blocks are handed out as others finish.
        let warps = |count: usize| Launch::exact(count.div_ceil((THREADS / warp::SIZE) as usize), THREADS);
        let terms = kernels::Terms { terms: self.terms.view(), coefficients: self.coefficients.view(), witness };
        let verdicts = kernels::Verdicts { violated: violated.view_mut(), counters: counters.view_mut() };
        let (rows, pieces) = (self.long_rows.view(), self.pieces.view());
        let short = kernels::check_short(modulus, terms, self.bounds.view(), verdicts);
        stream.launch(warps(verdicts.violated.len()), short)?;
        stream.launch(warps(pieces.len()), kernels::sum_pieces(modulus, terms, pieces, sums.view_mut()))?;
        stream.launch(warps(rows.len()), kernels::check_long(modulus, rows, sums.view(), verdicts))?;

        let counters = counters.to_vec()?;
        match (counters[counter::BAD_VALUE_FROM_END], counters[counter::VIOLATED]) {
            (0, 0) => Ok(Verdict::default()),
            (0, _) => Ok(Verdict::from_bits(violated.to_vec()?)),
            (from_end, _) => Err(Error::bad_value(witness.len() - from_end as usize)),
        }
    }
}

fn cut_long_rows(bounds: &[u32]) -> (Vec<LongRow>, Vec<Piece>) {
    let (mut rows, mut pieces) = (Vec::new(), Vec::new());
    let constraints = bounds.windows(4).step_by(3).zip(0..);
    for (sides, constraint) in constraints.filter(|(sides, _)| sides[3] - sides[0] > SHORT_TERMS) {
        let mut row = LongRow { constraint, bounds: [pieces.len() as u32; 4] };
        for (side, piece_bound) in sides.windows(2).zip(&mut row.bounds[1..]) {
            let starts = (side[0]..side[1]).step_by(PIECE_TERMS as usize);
            pieces.extend(starts.map(|start| Piece { start, end: side[1].min(start.saturating_add(PIECE_TERMS)) }));
            *piece_bound = pieces.len() as u32;
        }
        rows.push(row);
    }
    (rows, pieces)
}
