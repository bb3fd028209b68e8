//! Wagner's algorithm in its plain form: sort by a digit, XOR the pairs that collide, and walk back from the last round.

/// For each round, the two rows of the round before that each of its rows was made from.
type Parents = Vec<Vec<[u32; 2]>>;

/// Every solution for `message`, which is the input followed by the nonce: each in canonical order, and all sorted.
pub fn solve(n: u32, k: u32, message: &[u8]) -> Vec<Vec<u32>> {
    let mut digits = strings(n, k, message);
    let mut parents = Parents::new();
    for round in 1..=k {
        let width = (k + 2 - round) as usize;
        let row = |number: u32| &digits[number as usize * width..][..width];
        // The last round collides on both of the digits that are left.
        let key = |number| (row(number)[0], if round == k { row(number)[1] } else { 0 });
        let mut sorted: Vec<_> = (0..(digits.len() / width) as u32).map(|number| (key(number), number)).collect();
        sorted.sort_unstable();

        let (mut xors, mut pairs) = (Vec::new(), Vec::new());
        for run in sorted.chunk_by(|a, b| a.0 == b.0) {
            for (at, &(_, a)) in run.iter().enumerate() {
                for &(_, b) in &run[..at] {
                    // Rows that cancel are nearly always the same strings twice. They all collide with each other, so
                    // their number would square in each round. Every solution comes through here too.
                    if row(a) == row(b) && has_repeats(join(&parents, [a, b])) {
                        continue;
                    }
                    xors.extend(row(a).iter().zip(row(b)).skip(1).map(|(a, b)| a ^ b));
                    pairs.push([a, b]);
                }
            }
        }
        digits = xors;
        parents.push(pairs);
    }
    let mut solutions: Vec<_> = (0..digits.len() as u32).map(|row| indices(&parents, row)).collect();
    solutions.sort();
    solutions
}

/// All the strings, one after another, each as its `k + 1` digits.
fn strings(n: u32, k: u32, message: &[u8]) -> Vec<u32> {
    let (digit_bits, per_hash) = (n / (k + 1), 512 / n);
    let count = 2u32 << digit_bits;
    let personal = [b"ZcashPoW".as_slice(), &n.to_le_bytes(), &k.to_le_bytes()].concat();
    let mut state = blake2b_simd::Params::new().hash_length((per_hash * n / 8) as usize).personal(&personal).to_state();
    state.update(message);

    let mut digits = Vec::new();
    for counter in 0..count.div_ceil(per_hash) {
        let hash = state.clone().update(&counter.to_le_bytes()).finalize();
        let bit = |at: u32| u32::from(hash.as_bytes()[at as usize / 8] >> (7 - at % 8) & 1);
        let digit = |number| (0..digit_bits).fold(0, |value, at| value << 1 | bit(number * digit_bits + at));
        digits.extend((0..per_hash * (k + 1)).map(digit));
    }
    digits.truncate(count as usize * (k + 1) as usize);
    digits
}

/// The indices of the strings in a row of the last round in `parents`.
fn indices(parents: &[Vec<[u32; 2]>], row: u32) -> Vec<u32> {
    match parents.split_last() {
        Some((last, earlier)) => join(earlier, last[row as usize]),
        None => vec![row],
    }
}

/// The indices of two rows, with the smaller first index on the left.
fn join(parents: &[Vec<[u32; 2]>], rows: [u32; 2]) -> Vec<u32> {
    let mut halves = rows.map(|row| indices(parents, row));
    halves.sort();
    halves.concat()
}

fn has_repeats(mut indices: Vec<u32>) -> bool {
    indices.sort_unstable();
    indices.windows(2).any(|pair| pair[0] == pair[1])
}
