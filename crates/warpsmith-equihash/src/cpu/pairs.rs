//! Lists the pairs of rows in a bucket that have the same key.
//!
//! A key has two rows on average, so a loop over them would end at a point that no processor can predict. Instead each
//! row copies its key's whole group of earlier rows to the list, which then grows by only as many as are real.

use super::table::{Slot, Table};

/// The slots in a group. About one key in 4,000 has more rows.
const GROUP: usize = 8;

pub struct Pairs {
    /// For each key, how many rows it has had, and the slots of the first few.
    counts: Vec<Slot>,
    groups: Vec<[Slot; GROUP]>,
    /// The two slots of each pair.
    earlier: Vec<Slot>,
    later: Vec<Slot>,
}

impl Pairs {
    /// For tables no larger than this one.
    pub fn new(table: Table) -> Self {
        let (keys, list) = (1 << table.key_bits, vec![0; GROUP * table.slots]);
        Self { counts: vec![0; keys], groups: vec![[0; GROUP]; keys], earlier: list.clone(), later: list }
    }

    #[inline(always)]
    pub fn of<'a, const WORDS: usize>(
        &'a mut self,
        table: Table,
        rows: &'a [[u64; WORDS]],
    ) -> impl Iterator<Item = [&'a [u64; WORDS]; 2]> {
        let len = loop {
            match self.list(table, rows) {
                Some(len) => break len,
                None => [&mut self.earlier, &mut self.later].map(|list| list.resize(2 * list.len(), 0)),
            };
        };
        let slots = self.earlier[..len].iter().zip(&self.later[..len]);
        slots.map(|(&a, &b)| [&rows[usize::from(a)], &rows[usize::from(b)]])
    }

    /// The number of pairs, unless the list is too short for them.
    #[inline(always)]
    fn list<const WORDS: usize>(&mut self, table: Table, rows: &[[u64; WORDS]]) -> Option<usize> {
        let (counts, earlier) = (&mut self.counts[..], &mut self.earlier[..]);
        let (groups, later) = (&mut self.groups[..counts.len()], &mut self.later[..earlier.len()]);
        counts.fill(0);
        let mut len = 0;
        for (slot, row) in rows.iter().enumerate() {
            let key = table.key(row);
            let count = usize::from(counts[key]);
            if count <= GROUP {
                earlier.get_mut(len..len + GROUP)?.copy_from_slice(&groups[key]);
                later[len..len + GROUP].fill(slot as Slot);
            } else {
                search(table, &rows[..slot], key, earlier.get_mut(len..len + count)?);
                later[len..len + count].fill(slot as Slot);
            }
            len += count;
            counts[key] += 1;
            // This wraps only once the group is of no more use.
            groups[key][count % GROUP] = slot as Slot;
        }
        Some(len)
    }
}

/// Finds the slots of all rows with this key.
#[cold]
fn search<const WORDS: usize>(table: Table, rows: &[[u64; WORDS]], key: usize, slots: &mut [Slot]) {
    let found = (0..rows.len()).filter(|&slot| table.key(&rows[slot]) == key);
    slots.iter_mut().zip(found).for_each(|(place, slot)| *place = slot as Slot);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_key_gives_every_pair() {
        let table = Table { bucket_bits: 1, key_bits: 1, id_bits: 8, slots: 61, words: 1 };
        let rows: Vec<_> = (0..61).map(|id| [u64::from(id % 10 == 0) << 63 | id]).collect();
        let mut found: Vec<_> = Pairs::new(table).of(table, &rows).map(|pair| pair.map(|row| table.id(row))).collect();
        found.sort_unstable();
        let all = (0..61).flat_map(|a| (a + 1..61).map(move |b| [a, b]));
        assert_eq!(found, Vec::from_iter(all.filter(|[a, b]| (a % 10 == 0) == (b % 10 == 0))));
    }
}
