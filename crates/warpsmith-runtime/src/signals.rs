//! Each stream's words for [`Signals`], which it keeps from launch to launch.

use warpsmith_simt::{Call, Signals, SliceMut};

use crate::graph::Node;
use crate::memory::ALIGNMENT;
use crate::{Device, Launch, Result, Stream};

/// Not a `Buffer`, which would keep the device that owns it from closing.
#[derive(Default)]
pub(crate) struct SignalWords {
    address: u64,
    len: usize,
    /// The number of the last launch since the words were zero.
    launch: u64,
}

impl SignalWords {
    pub fn release(&mut self, device: &Device) {
        if self.len > 0 {
            device.0.pool.lock().give_back(std::mem::take(self).address);
        }
    }

    /// The first `len` words, and a launch number that none of them bears.
    fn next(&mut self, stream: &Stream, len: usize) -> Result<(SliceMut<'static, u64>, u64)> {
        let device = stream.device();
        if len > self.len {
            self.release(device);
            let bytes = (len as u128 * size_of::<u64>() as u128).next_multiple_of(ALIGNMENT as u128);
            let address = device.0.pool.lock().take(device.driver(), stream.id, bytes)?;
            *self = Self { address, len: bytes as usize / size_of::<u64>(), launch: Signals::LAST_LAUNCH };
        }
        // SAFETY: the words are this stream's alone, and `Signals` refuses their use once the lock on them is given up.
        let words = unsafe { SliceMut::from_raw(self.address, self.len) };
        if self.launch == Signals::LAST_LAUNCH {
            stream.zero(words)?;
            self.launch = 0;
        }
        self.launch += 1;
        Ok((words.range(0..len), self.launch))
    }
}

impl Stream {
    /// Runs a kernel whose blocks talk through `slots` empty slots, which serve this one launch.
    ///
    /// # Errors
    /// As [`launch`](Self::launch), or if there is no memory for the slots.
    pub fn launch_with_signals<'a, C: Call>(
        &'a self,
        launch: Launch,
        slots: usize,
        call: impl FnOnce(Signals<'a>) -> C,
    ) -> Result<()> {
        if self.is_in_capture() {
            // A graph's launch has the same number each time, so its words are its own and are cleared each time.
            let own = self.zeros::<u64>(Signals::words_for(slots))?;
            // SAFETY: the graph now holds the words, and `Signals` refuses their use but in its launches.
            let words = unsafe { SliceMut::from_raw(own.view().address(), own.len()) };
            return Signals::lend(words, Node::SIGNALS_LAUNCH, |signals| {
                self.launch_using(launch, call(signals), Some(words))
            });
        }
        // Held until the launch is queued, so that launches run in the order of their numbers.
        let mut own = self.device.0.signals[self.id.0].lock();
        let (words, number) = own.next(self, Signals::words_for(slots))?;
        Signals::lend(words, number, |signals| self.launch(launch, call(signals)))
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_simt::{Signal, emulator, kernel, thread};

    use super::*;

    kernel! {
        /// Notes what each slot holds at the start, and who got which ticket; then fills the slots.
        fn look_and_post(signals: Signals, seen: SliceMut<u32>) [max_threads = 1] {
            let slot = thread::index_1d();
            seen.store(signals.ticket() as usize, signals.peek(slot).stage);
            signals.post(slot, Signal { stage: 3, payload: 7 });
            assert_eq!(signals.peek(slot), Signal { stage: 3, payload: 7 });
        }
    }

    #[test]
    fn slots_start_empty_after_growing_trimming_and_running_out_of_numbers() {
        let device = Device::emulated(1);
        let stream = device.stream();
        let run = |slots| {
            let mut seen = stream.upload(&vec![9; slots]).unwrap();
            let view = seen.view_mut();
            stream.launch_with_signals(Launch::exact(slots, 1), slots, |signals| look_and_post(signals, view)).unwrap();
            assert_eq!(seen.to_vec().unwrap(), vec![0; slots]);
        };
        [3, 3, 100, 5].into_iter().for_each(run);
        device.0.signals[0].lock().launch = Signals::LAST_LAUNCH - 1;
        [100, 5, 100].into_iter().for_each(run);
        device.trim_memory().unwrap();
        assert_eq!(device.memory_stats().reserved, 0);
        run(5);
    }

    #[test]
    fn signals_that_are_kept_are_refused() {
        let (device, mut kept) = (Device::emulated(1), None);
        let (stream, launch) = (device.stream(), Launch::exact(1, 1));
        let mut seen = stream.zeros(1).unwrap();
        let seen = seen.view_mut();
        stream.launch_with_signals(launch, 1, |signals| look_and_post(*kept.insert(signals), seen)).unwrap();
        let again = || look_and_post(kept.unwrap(), seen);
        assert_eq!(stream.launch(launch, again()), Err(crate::Error::OtherDevice));
        device.trim_memory().unwrap();
        let fault = emulator::run(again(), emulator::Shape { blocks: 1, threads: 1, shared_bytes: 0 }, 1).unwrap_err();
        assert_eq!(fault.kind, emulator::FaultKind::NotHostMemory);
    }
}
