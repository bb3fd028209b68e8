//! Work that is recorded once and launched as a whole, again and again.

use std::sync::Arc;

use parking_lot::Mutex;
use warpsmith_simt::emulator::Fitted;
use warpsmith_simt::{Call, Signals, SliceMut, Span};

use crate::driver::{Driver, GraphId, StreamId};
use crate::{Device, Error, Result, Stream};

/// One piece of a graph's work. Its addresses lie in blocks that the graph holds.
pub(crate) enum Node {
    /// With the words that its signals have, if it has any.
    Launch(Fitted, Box<dyn Call>, Option<SliceMut<'static, u64>>),
    Copy {
        from: u64,
        to: u64,
        bytes: usize,
    },
    Zero {
        address: u64,
        bytes: usize,
    },
}

// SAFETY: a call is plain data, views and pointers to functions, and it is only ever read.
unsafe impl Send for Node {}
// SAFETY: as above.
unsafe impl Sync for Node {}

impl Node {
    /// A recorded launch has fresh words, so it is their first.
    pub const SIGNALS_LAUNCH: u64 = 1;

    /// # Safety
    /// Its graph is alive.
    pub unsafe fn run(&self, driver: &dyn Driver, stream: StreamId) -> Result<()> {
        // SAFETY: the graph holds every block that a node names.
        unsafe {
            match *self {
                Self::Launch(fitted, ref call, None) => driver.launch(stream, fitted, &**call),
                Self::Launch(fitted, ref call, Some(words)) => {
                    Signals::lend(words, Self::SIGNALS_LAUNCH, |_| driver.launch(stream, fitted, &**call))
                }
                Self::Copy { bytes: 0, .. } | Self::Zero { bytes: 0, .. } => Ok(()),
                Self::Copy { from, to, bytes } => driver.copy(stream, from, to, bytes),
                Self::Zero { address, bytes } => driver.zero(stream, address, bytes),
            }
        }
    }
}

/// Launches and copies that a GPU runs as one CUDA graph, at a small part of the cost of launching each.
///
/// It keeps the memory of every buffer that it uses, so those may be dropped.
///
/// ```
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let (mut first, mut second) = (stream.upload(&[1, 2])?, stream.zeros(2)?);
/// let (graph, ()) = stream.capture(|stream| stream.copy(first.view(), second.view_mut()))?;
/// stream.write(&[3, 4], first.view_mut())?;
/// drop(first);
/// graph.launch(&stream)?;
/// assert_eq!(second.to_vec()?, [3, 4]);
/// # Ok::<(), warpsmith_runtime::Error>(())
/// ```
pub struct Graph {
    device: Device,
    nodes: Vec<Node>,
    spans: Vec<Span>,
    /// The emulator has none, and runs the nodes one by one.
    compiled: Option<GraphId>,
}

/// The graph that a stream's work goes to, until the capture ends.
pub(crate) type Capture = Arc<Mutex<Option<Graph>>>;

impl Graph {
    /// Keeps the blocks that a node uses.
    fn hold(&mut self, node: &Node) -> Result<()> {
        let (mut spans, span) = (Vec::new(), |address, bytes, written| Span { address, bytes, written });
        match *node {
            Node::Launch(_, ref call, _) => {
                call.arguments(&mut |argument| argument.spans(&mut |span| spans.push(span)))
            }
            Node::Copy { from, to, bytes } => spans.extend([span(from, bytes, false), span(to, bytes, true)]),
            Node::Zero { address, bytes } => spans.push(span(address, bytes, true)),
        }
        for span in spans {
            if span.bytes > 0 && !self.spans.contains(&span) {
                self.device.0.pool.lock().hold(span)?;
                self.spans.push(span);
            }
        }
        Ok(())
    }

    /// Queues all its work on a stream of its device.
    ///
    /// # Errors
    /// If the stream is another device's or is being captured, or the work fails.
    pub fn launch(&self, stream: &Stream) -> Result<()> {
        self.device.check_same(&stream.device)?;
        stream.refuse_in_capture()?;
        let driver = self.device.driver();
        self.spans.iter().try_for_each(|&span| self.device.0.pool.lock().claim(driver, stream.id, span))?;
        // SAFETY: the graph is alive, and holds every block that it uses.
        unsafe {
            match self.compiled {
                Some(graph) => driver.launch_graph(stream.id, graph),
                None => self.nodes.iter().try_for_each(|node| node.run(driver, stream.id)),
            }
        }
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Graph").field("nodes", &self.nodes.len()).finish_non_exhaustive()
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.compiled.inspect(|&graph| self.device.driver().free_graph(graph));
        self.spans.iter().for_each(|&span| self.device.0.pool.lock().let_go(span));
    }
}

impl Stream {
    /// Records what `work` queues on the stream that it is given, and runs none of it. It returns the graph and what `work` does.
    ///
    /// Arguments and uploads are recorded as they are now. Each launch of the graph reads what the buffers then hold.
    ///
    /// # Errors
    /// If `work` fails. In it, anything that waits or uses borrowed memory gives [`Error::Capture`].
    pub fn capture<R, E: From<Error>>(&self, work: impl FnOnce(&Stream) -> Result<R, E>) -> Result<(Graph, R), E> {
        /// Ends the capture even if `work` panics, since its stream may live on in a buffer.
        struct Ending(Capture);
        impl Drop for Ending {
            fn drop(&mut self) {
                self.0.lock().take();
            }
        }
        self.refuse_in_capture()?;
        let graph = Graph { device: self.device.clone(), nodes: Vec::new(), spans: Vec::new(), compiled: None };
        let capture = Ending(Arc::new(Mutex::new(Some(graph))));
        let result = work(&Self { capture: Some(capture.0.clone()), ..self.clone() })?;
        let mut graph = capture.0.lock().take().expect("only this function ends it");
        // SAFETY: the graph holds every block that its nodes name.
        graph.compiled = unsafe { self.device.driver().compile_graph(&graph.nodes)? };
        Ok((graph, result))
    }

    pub(crate) fn is_in_capture(&self) -> bool {
        self.capture.as_ref().is_some_and(|own| own.lock().is_some())
    }

    pub(crate) fn refuse_in_capture(&self) -> Result<()> {
        if self.is_in_capture() { Err(Error::Capture) } else { Ok(()) }
    }

    /// Adds a node to the graph that is being captured.
    pub(crate) fn record_node(&self, node: Node) -> Result<()> {
        let mut capture = self.capture.as_ref().ok_or(Error::Capture)?.lock();
        let graph = capture.as_mut().ok_or(Error::Capture)?;
        graph.hold(&node).map(|()| graph.nodes.push(node))
    }
}
