//! The hits of the wide sweep, start by start.

/// Where the first 512 bits of a comb lie.
pub fn places(period: usize, teeth: usize, step: usize, phase: usize) -> Vec<usize> {
    (phase..phase + 512).map(|number| number / teeth * period + number % teeth * step - phase * step).collect()
}

/// Each start at which something is seen, with the number of its probe, or none for text. A probe is the changes that
/// it asks for and a mask of those that count. Starts and bits fill whole words of 64. A word of starts counts
/// if all of them leave room for 24 bits, or for text 256. Bits past the end are 0.
pub fn hits(bits: &[u8], places: &[usize], width: usize, probes: &[(u64, u64)]) -> Vec<(usize, Option<usize>)> {
    let mut hits = Vec::new();
    for start in 0..bits.len().next_multiple_of(64) {
        let bit = |number: usize| bits.get(start + places[number]).copied().unwrap_or(0);
        let changes = |number: usize| bit(number) != bit(number + width);
        let has_room = |count: usize| (start | 63) + places[count - 1] < bits.len().next_multiple_of(64);
        for (index, (asked, mask)) in probes.iter().enumerate().filter(|_| has_room(24)) {
            if (0..64).all(|number| mask >> number & 1 == 0 || changes(number) == (asked >> number & 1 == 1)) {
                hits.push((start, Some(index)));
            }
        }
        // 32 bytes have the same first bit, the first three differ in their middles, and so do those of each eight.
        let is_text = width == 8
            && has_room(256)
            && (0..32).all(|byte| bit(8 * byte) == bit(0))
            && (3..6).any(changes)
            && (11..14).any(changes)
            && (0..256).filter(|number| number % 64 < 56 && changes(*number)).count() >= 64;
        hits.extend(is_text.then_some((start, None)));
    }
    hits
}
