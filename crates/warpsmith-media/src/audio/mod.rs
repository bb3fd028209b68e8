//! What a recording shows in its spectrogram, and the messages that it sounds.

pub mod dtmf;
pub mod modem;
pub mod morse;
pub mod painted;
mod recording;
mod spectrogram;
pub mod sstv;
pub mod tones;

pub use recording::{MOST_SAMPLES, Recording, Signal, Track};
pub use spectrogram::{Scale, Spectrogram};
