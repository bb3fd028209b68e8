//! The ends of the other ways to fill a map: in bulk, and by sorting.

use warpsmith_simt::{SliceMut, kernel, thread};
use warpsmith_views::OneToManyViewMut;

use crate::Pairs;

kernel! {
    /// Ends a bulk fill.
    pub fn close(map: OneToManyViewMut) [max_threads = 1024] {
        map.close();
    }
}

kernel! {
    /// Copies the pairs for sorting. A key that is out of range becomes the one after the last, and sorts there.
    pub fn copy_pairs(pairs: Pairs, keys: SliceMut<u32>, values: SliceMut<u32>, map: OneToManyViewMut)
    [max_threads = 1024] {
        thread::for_each_index(pairs.len(), |index| {
            let key = pairs.keys.load(index);
            pairs.vet(key, map);
            keys.store(index, key.min(map.keys()));
            values.store(index, pairs.values.load(index));
        });
    }
}

kernel! {
    /// Makes the map of pairs that are sorted by key.
    pub fn adopt_sorted(pairs: Pairs, map: OneToManyViewMut) [max_threads = 1024] {
        let len = pairs.len();
        thread::for_each_index(len.min(map.contents().len()), |index| map.contents().store(index, pairs.values.load(index)));
        thread::for_each_index(map.offsets().len(), |key| {
            let (mut low, mut high) = (0, len);
            while low < high {
                let middle = low.midpoint(high);
                (low, high) = if pairs.keys.load(middle) < key as u32 { (middle + 1, high) } else { (low, middle) };
            }
            let start = low.min(u32::MAX as usize) as u32;
            if key < map.keys() as usize { map.offsets().store(key, start) } else { map.set_total(start) }
        });
    }
}
