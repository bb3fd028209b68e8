//! The solver, whichever back end it runs on.

use std::collections::VecDeque;

use warpsmith_runtime::Device;

use crate::cpu::CpuSolver;
use crate::gpu::GpuSolver;
use crate::{Params, Result, Solution};

/// What a nonce gave.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// In rising order.
    pub solutions: Vec<Solution>,
    /// Rows for which there was no room. Each had a small chance to be part of a further solution.
    pub dropped_rows: u64,
}

/// What [`Solver`] needs of a back end. Nonces finish in the order in which they were started.
pub(crate) trait Backend: Send {
    fn bytes_per_nonce(&self) -> usize;
    fn nonces_in_flight(&self) -> usize;

    /// `message` is the input and then the nonce. Fewer than `nonces_in_flight` are unfinished.
    fn start(&mut self, message: Vec<u8>) -> Result<()>;

    /// The outcome of the oldest unfinished nonce, of which there is one.
    fn finish(&mut self) -> Result<Outcome>;

    /// Forgets the unfinished nonces.
    fn abandon(&mut self);

    /// About how much a nonce writes to memory and reads back, where that is known.
    fn bytes_moved_per_nonce(&self) -> Option<usize> {
        None
    }
}

/// Solves puzzles with one pair of parameters. It keeps its memory from nonce to nonce.
pub struct Solver {
    backend: Box<dyn Backend>,
}

impl Solver {
    /// A solver that runs on `device`, with a nonce on each of its streams as far as memory goes.
    ///
    /// # Errors
    /// If the parameters cannot be solved with, or one nonce needs more memory than the device has free.
    pub fn on_device(params: Params, device: &Device) -> Result<Self> {
        params.check_solvable()?;
        Ok(Self { backend: Box::new(GpuSolver::new(params, device)?) })
    }

    /// A solver that needs no GPU, with a nonce on each core as far as memory goes.
    ///
    /// # Errors
    /// If the parameters cannot be solved with, or one nonce needs more memory than the machine has free.
    pub fn on_cpu(params: Params) -> Result<Self> {
        params.check_solvable()?;
        Ok(Self { backend: Box::new(CpuSolver::new(params)?) })
    }

    /// The memory for each nonce in flight.
    pub fn bytes_per_nonce(&self) -> usize {
        self.backend.bytes_per_nonce()
    }

    /// The most nonces that [`solve_each`](Self::solve_each) works on at once.
    pub fn nonces_in_flight(&self) -> usize {
        self.backend.nonces_in_flight()
    }

    #[doc(hidden)]
    pub fn bytes_moved_per_nonce(&self) -> Option<usize> {
        self.backend.bytes_moved_per_nonce()
    }

    /// Solves for one nonce. The input and the nonce may have any length.
    ///
    /// # Errors
    /// If the device fails.
    pub fn solve(&mut self, input: &[u8], nonce: &[u8]) -> Result<Outcome> {
        self.backend.abandon();
        self.backend.start([input, nonce].concat())?;
        self.backend.finish()
    }

    /// Solves for each nonce, and gives the outcomes in order. It takes a few nonces ahead of those that it has given.
    ///
    /// It ends after the first error.
    pub fn solve_each<N: AsRef<[u8]>>(
        &mut self,
        input: &[u8],
        nonces: impl IntoIterator<Item = N>,
    ) -> impl Iterator<Item = Result<(N, Outcome)>> {
        let (backend, mut nonces, mut started) = (&mut self.backend, nonces.into_iter().fuse(), VecDeque::new());
        backend.abandon();
        let outcomes = std::iter::from_fn(move || {
            for nonce in nonces.by_ref().take(backend.nonces_in_flight() - started.len()) {
                if let Err(error) = backend.start([input, nonce.as_ref()].concat()) {
                    return Some(Err(error));
                }
                started.push_back(nonce);
            }
            let nonce = started.pop_front()?;
            Some(backend.finish().map(|outcome| (nonce, outcome)))
        });
        // After a failure the back end's queue is out of step with `started`, and would pair the wrong outcomes.
        let mut outcomes = Some(outcomes);
        std::iter::from_fn(move || {
            let result = outcomes.as_mut()?.next()?;
            outcomes.take_if(|_| result.is_err());
            Some(result)
        })
    }
}

impl std::fmt::Debug for Solver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Solver").field("nonces_in_flight", &self.nonces_in_flight()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    /// Gives each nonce's byte as its dropped rows. For nonce 1 it fails once, before it takes that off its queue.
    #[derive(Default)]
    struct Faltering {
        queue: VecDeque<u8>,
        has_failed: bool,
    }

    impl Backend for Faltering {
        fn bytes_per_nonce(&self) -> usize {
            0
        }

        fn nonces_in_flight(&self) -> usize {
            2
        }

        fn start(&mut self, message: Vec<u8>) -> Result<()> {
            self.queue.extend(message);
            Ok(())
        }

        fn finish(&mut self) -> Result<Outcome> {
            if self.queue[0] == 1 && !std::mem::replace(&mut self.has_failed, true) {
                return Err(Error::TooLittleMemory { needed: 1, free: 0 });
            }
            Ok(Outcome { solutions: Vec::new(), dropped_rows: self.queue.pop_front().unwrap().into() })
        }

        fn abandon(&mut self) {
            self.queue.clear();
        }
    }

    #[test]
    fn no_nonce_gets_the_outcome_of_another_after_a_failure() {
        let mut solver = Solver { backend: Box::new(Faltering::default()) };
        let mut run = || -> Vec<_> {
            let results = solver.solve_each(&[], [[0], [1], [2]]);
            results.map(|result| result.ok().map(|([nonce], outcome)| (nonce, outcome.dropped_rows))).collect()
        };
        assert_eq!(run(), [Some((0, 0)), None]);
        assert_eq!(run(), [Some((0, 0)), Some((1, 1)), Some((2, 2))]);
    }
}
