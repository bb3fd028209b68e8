//! Hands arithmetic to the CPU or the device, and tells how far it has come.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ark_ff::Field;
use rayon::prelude::*;
use warpsmith_curves::{Curve, Error as CurveError, Montgomery, Point, Processor, Scalar, Wiped};

use crate::Result;

pub type Fr<P> = <<P as Point>::Curve as Curve>::Fr;

type Report = dyn Fn(&str, f64) + Send + Sync;
type Warn = dyn Fn(&warpsmith_runtime::Error) + Send + Sync;

pub struct Worker {
    processor: Processor,
    has_failed: AtomicBool,
    pub report: Box<Report>,
    /// With one, the CPU takes over from a device that fails.
    pub warn: Option<Box<Warn>>,
}

/// A named part of the work.
pub struct Stage<'a> {
    worker: &'a Worker,
    name: String,
    total: f64,
    done: Mutex<f64>,
}

impl Stage<'_> {
    pub fn advance(&self, amount: f64) {
        let mut done = self.done.lock().expect("a panic ends the step");
        *done += amount;
        (self.worker.report)(&self.name, (*done / self.total).min(1.0));
    }
}

impl Worker {
    pub fn new(processor: Processor) -> Self {
        Self { processor, has_failed: false.into(), report: Box::new(|_, _| ()), warn: None }
    }

    pub fn stage(&self, name: impl Into<String>, total: usize) -> Stage<'_> {
        let stage = Stage { worker: self, name: name.into(), total: total.max(1) as f64, done: 0.0.into() };
        stage.advance(0.0);
        stage
    }

    fn processor(&self) -> &Processor {
        if self.has_failed.load(Relaxed) { &Processor::Cpu } else { &self.processor }
    }

    pub fn run<T>(&self, work: impl Fn(&Processor) -> warpsmith_curves::Result<T>) -> Result<T> {
        match (work(self.processor()), &self.warn) {
            (Err(CurveError::Device(error)), Some(warn)) => {
                self.has_failed.store(true, Relaxed);
                warn(&error);
                Ok(work(&Processor::Cpu)?)
            }
            (result, _) => Ok(result?),
        }
    }

    /// The terms that are worked on at a time: enough to fill the processor, and few enough to show progress.
    pub fn batch_len(&self) -> usize {
        match self.processor() {
            Processor::Cpu => rayon::current_num_threads() << 13,
            Processor::Device(_) => 1 << 20,
        }
    }

    /// Cuts `0..len` into batches.
    pub fn batches(&self, len: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let batch = self.batch_len();
        (0..len).step_by(batch).map(move |start| start..len.min(start + batch))
    }

    /// Multiplies point i by `first` times `ratio` to the power of i. Both may be secret.
    pub fn scale<P: Point>(&self, points: &mut [P], first: &Fr<P>, ratio: &Fr<P>, stage: &Stage) -> Result<()> {
        const STRETCH: usize = 1 << 10;
        for batch in self.batches(points.len()) {
            let mut scalars = Wiped::<Montgomery<P::Curve>>::zeros(batch.len());
            scalars.par_chunks_mut(STRETCH).enumerate().for_each(|(stretch, scalars)| {
                let mut factor = ratio.pow([(batch.start + stretch * STRETCH) as u64]) * first;
                for scalar in scalars {
                    *scalar = Montgomery::from_limbs_of(factor);
                    factor *= ratio;
                }
            });
            let points = &mut points[batch];
            let multiples = self.run(|processor| processor.multiples(points, &scalars))?;
            points.copy_from_slice(&multiples);
            stage.advance(points.len() as f64);
        }
        Ok(())
    }
}

/// One multiple, which leaves no copy of a secret factor on the heap as arkworks' own would.
pub fn times<P: Point>(point: P, factor: &Fr<P>) -> P {
    Processor::Cpu.multiples(&[point], &[Montgomery::from_limbs_of(*factor)]).expect("the lengths are equal")[0]
}
