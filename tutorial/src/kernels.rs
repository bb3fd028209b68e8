use warpsmith_collectives::{Sum, block::Scan};
use warpsmith_simt::{Slice, SliceMut, kernel, thread};
use warpsmith_views::OneToManyView;

pub const THREADS: u32 = 128;

kernel! {
    /// Writes the balance of its account after each payment. Each block takes one account.
    pub fn add_up(by_account: OneToManyView, amounts: Slice<i64>, balances: SliceMut<i64>) [
        max_threads = THREADS,
        shared = { scan: Scan<i64> },
    ] {
        let payments = by_account.row(thread::block_idx_x());
        let mut carried = 0;
        for first in (0..payments.len()).step_by(thread::block_dim_x() as usize) {
            // A thread past the row's end adds zero. It may not leave, because the scan is a barrier.
            let place = first + thread::thread_idx_x() as usize;
            let payment = (place < payments.len()).then(|| payments.load(place) as usize);
            let amount = payment.map_or(0, |payment| amounts.load(payment));

            let sums = scan.exclusive(Sum, amount);

            if let Some(payment) = payment {
                balances.store(payment, carried + sums.before + amount);
            }
            carried += sums.total;
        }
    }
}
