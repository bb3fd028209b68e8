//! Runs the networks, whose weights are part of the program.

use std::sync::{Arc, LazyLock};

use rten::{Model, ModelOptions, RunOptions, ThreadPool, ValueView, op_registry};

pub(crate) struct Network(LazyLock<Model>);

pub(crate) static FINDER: Network = Network(LazyLock::new(|| load(include_bytes!("../models/finder.onnx"))));
pub(crate) static SKIMMER: Network = Network(LazyLock::new(|| load(include_bytes!("../models/skimmer.onnx"))));
pub(crate) static READER: Network = Network(LazyLock::new(|| load(include_bytes!("../models/reader.onnx"))));

/// The threads that work on one picture.
#[derive(Clone)]
pub(crate) struct Crew(Arc<ThreadPool>);

impl Crew {
    /// The library shares each layer among all threads of its pool, which for a small picture costs more than it saves.
    /// Its own pool also counts the machine's cores, whether or not this process may use them.
    pub fn for_pixels(pixels: usize) -> Self {
        const WORTH_THREADS: usize = 2_000_000;
        fn of(threads: usize) -> Crew {
            Crew(ThreadPool::with_num_threads(threads).into())
        }
        static ALL: LazyLock<Crew> = LazyLock::new(|| of(rayon::current_num_threads()));
        thread_local!(static ONE: Crew = of(1));
        if pixels >= WORTH_THREADS { ALL.clone() } else { ONE.with(Self::clone) }
    }

    /// Has parallel work done on the threads that the networks run on, so that neither waits for the other.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.0.run(work)
    }
}

/// Loading waits for a pool. A pool's own thread would take up other work meanwhile, which may wait for this very model.
fn load(file: &'static [u8]) -> Model {
    std::thread::spawn(move || parse(file)).join().expect("the tests load the same file")
}

fn parse(file: &'static [u8]) -> Model {
    let operators = op_registry!(
        Add,
        Cast,
        Concat,
        ConstantOfShape,
        Conv,
        DepthToSpace,
        GRU,
        Gather,
        Identity,
        Relu,
        Reshape,
        Shape,
        Squeeze,
        Transpose,
        Unsqueeze
    );
    ModelOptions::with_ops(operators).load_static_slice(file).expect("the tests load the same file")
}

impl Network {
    /// Takes the red, green and blue of a picture one after the other, and gives each of its own channels in turn.
    pub fn run(&self, crew: &Crew, colours: &[f32], rows: usize) -> Vec<f32> {
        const FITS: &str = "the networks take any picture whose sides are multiples of their strides";
        let picture = ValueView::from_shape([1, 3, rows, colours.len() / 3 / rows], colours).expect(FITS);
        let options = RunOptions::default().with_thread_pool(Some(crew.0.clone()));
        let scores = self.0.run_one(picture.into(), Some(options)).expect(FITS);
        scores.into_shape_vec::<f32, 4>().expect(FITS).1
    }
}
