//! Video, and the pictures that its codecs make. The containers are read here, and FFmpeg decodes what is in them.

pub(crate) mod avi;
pub(crate) mod boxes;
mod ffmpeg;
mod heif;
pub(crate) mod matroska;
pub(crate) mod mp4;
mod player;
mod tracks;

pub use player::{Frame, Frames, Video};
