//! Gives the frames of a film, one at a time.

use std::io::{BufRead, Read};

use super::ffmpeg::{Input, Running};
use crate::{Gap, Surface, limits};

/// One track of video.
#[derive(Clone)]
pub struct Video {
    pub(super) input: Input,
    /// Among the file's tracks of video, from 0.
    pub(super) index: usize,
}

impl std::fmt::Debug for Video {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "video {}", self.index)
    }
}

/// A picture of 8-bit red, green and blue.
pub struct Frame {
    /// In pixels.
    pub size: [u32; 2],
    /// Pixel by pixel.
    pub samples: Vec<u8>,
}

impl From<Frame> for Surface {
    fn from(Frame { size: [width, height], samples }: Frame) -> Self {
        Self::picture(width, height, 3, samples)
    }
}

/// The frames that are still to come.
pub struct Frames(Running);

impl Video {
    /// Whether its samples are red, green and blue or grey, which only lossless codecs store; and its frames a second.
    ///
    /// # Errors
    /// If FFmpeg is missing.
    pub fn describe(&self) -> Result<(bool, f64), Gap> {
        let (track, mut text) = (format!("v:{}", self.index), String::new());
        let arguments =
            ["-select_streams", &track, "-show_entries", "stream=pix_fmt,avg_frame_rate", "-of", "default=nw=1"];
        _ = (&mut self.input.start("ffprobe", &arguments)?.output).take(1 << 12).read_to_string(&mut text);
        let value = |name| text.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let is_exact = ["rgb", "bgr", "gbr", "pal", "gray", "mono"].iter().any(|own| value("pix_fmt=").contains(own));
        let rate = value("avg_frame_rate=")
            .split_once('/')
            .and_then(|(a, b)| Some(a.parse::<f64>().ok()? / b.parse::<f64>().ok()?));
        Ok((is_exact, rate.filter(|rate| rate.is_normal()).unwrap_or(25.0)))
    }

    /// Each frame once, from the one with this index on.
    ///
    /// # Errors
    /// If FFmpeg is missing.
    pub fn frames(&self, first: usize) -> Result<Frames, Gap> {
        // With times that are their numbers, no version of FFmpeg drops or repeats a frame.
        let (track, filter) = (format!("0:v:{}", self.index), format!("trim=start_frame={first},settb=1,setpts=N"));
        let arguments = [
            "-map",
            &track,
            "-vf",
            &filter,
            "-r",
            "1",
            "-pix_fmt",
            "rgb24",
            "-c:v",
            "ppm",
            "-f",
            "image2pipe",
            "pipe:1",
        ];
        self.input.start("ffmpeg", &arguments).map(Frames)
    }
}

impl Frames {
    /// For when the last has been taken.
    ///
    /// # Errors
    /// If they ended because FFmpeg failed.
    pub fn finish(mut self) -> Result<(), Gap> {
        self.0.finish()
    }
}

impl Iterator for Frames {
    type Item = Frame;

    fn next(&mut self) -> Option<Frame> {
        let (output, mut header) = (&mut self.0.output, String::new());
        (0..3).try_for_each(|_| output.take(32).read_line(&mut header).map(drop)).ok()?;
        let mut numbers = header.split_whitespace().skip(1).map(str::parse::<u32>);
        let size = [numbers.next()?.ok()?, numbers.next()?.ok()?];
        let pixels =
            Some(u64::from(size[0]) * u64::from(size[1])).filter(|pixels| (1..=limits::PIXELS).contains(pixels))?;
        let mut samples = vec![0; 3 * pixels as usize];
        output.read_exact(&mut samples).ok().map(|()| Frame { size, samples })
    }
}
