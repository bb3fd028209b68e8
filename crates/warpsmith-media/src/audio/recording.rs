//! Sound as numbers, from stored samples or through a codec.

use std::borrow::Cow;
use std::fmt;
use std::io::Cursor;
use std::str::FromStr;

use audio_codec_algorithms::{decode_alaw, decode_ulaw};
use opus_pure::OpusDecoder;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;
use warpsmith_formats::{Coding, Contents, Samples, Surface};

/// In all channels together, which is over three hours of stereo from a CD.
pub const MOST_SAMPLES: usize = 1 << 30;
const MOST_CHANNELS: usize = 8;
const RATES: std::ops::RangeInclusive<u32> = 2000..=400_000;

/// Each channel's samples, at 16 bits.
#[derive(Debug)]
pub struct Recording {
    rate: u32,
    channels: Vec<Vec<i16>>,
    /// Whether it goes on past what a file of its size may unpack to.
    pub is_cut: bool,
}

/// Which sound of a recording is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Track {
    /// Counted from 1.
    Channel(usize),
    /// The first channel less the second.
    Difference,
}

/// One sound.
#[allow(missing_docs)]
pub struct Signal<'a> {
    pub rate: u32,
    pub samples: Cow<'a, [i16]>,
}

impl Recording {
    /// From an opened file.
    pub fn of_file(file: &[u8], contents: &Contents) -> Option<Self> {
        contents.surfaces.first().and_then(Self::of_surface).or_else(|| Self::decode(file))
    }

    /// From samples as they are stored.
    pub fn of_surface(surface: &Surface) -> Option<Self> {
        let Samples::Sound(sound) = surface.samples else { return None };
        let size = usize::from(sound.sample_bytes);
        let sample = |bytes: &[u8]| match (sound.coding, bytes) {
            (Coding::ALaw, _) => decode_alaw(bytes[0]),
            (Coding::MuLaw, _) => decode_ulaw(bytes[0]),
            (Coding::Float, &[a, b, c, d]) => (f32::from_le_bytes([a, b, c, d]) * 32767.0) as i16,
            (Coding::Float, _) => (bytes.try_into().map_or(0.0, f64::from_le_bytes) * 32767.0) as i16,
            (Coding::Unsigned, _) => (i16::from(bytes[size - 1]) - 128) << 8,
            (Coding::Signed, _) => i16::from_le_bytes([if size > 1 { bytes[size - 2] } else { 0 }, bytes[size - 1]]),
        };
        let frames = || surface.bytes.chunks_exact(size * usize::from(sound.channels));
        let channel = |number: usize| frames().map(|frame| sample(&frame[number * size..][..size])).collect();
        let channels = (0..usize::from(sound.channels).min(MOST_CHANNELS)).map(channel).collect();
        Self { rate: sound.rate, channels, is_cut: false }.if_audible()
    }

    /// From a file of MP3, Vorbis, Opus, AAC or ADPCM. Damaged packets are passed over.
    pub fn decode(file: &[u8]) -> Option<Self> {
        const OPUS_RATE: u32 = 48_000;
        const LONGEST_OPUS_PACKET: usize = 5760;
        let source = MediaSourceStream::new(Box::new(Cursor::new(file)), Default::default());
        let probe = symphonia::default::get_probe();
        let mut reader = probe.probe(&Default::default(), source, Default::default(), Default::default()).ok()?;
        let track = reader.default_track(TrackType::Audio)?;
        let (id, parameters) = (track.id, track.codec_params.as_ref()?.audio()?);
        // Gives a packet's interleaved samples, with their rate and their number of channels.
        type Decode = Box<dyn FnMut(&symphonia::core::packet::Packet, &mut Vec<i16>) -> Option<(u32, usize)>>;
        let mut decode: Decode = if parameters.codec == CODEC_ID_OPUS {
            let count = parameters.channels.as_ref()?.count();
            let mut decoder = OpusDecoder::new(OPUS_RATE as i32, count).ok()?;
            Box::new(move |packet, samples| {
                samples.resize(LONGEST_OPUS_PACKET * count, 0);
                let frames = decoder.decode_s16(&packet.data, LONGEST_OPUS_PACKET, samples).ok()?;
                samples.truncate(frames * count);
                Some((OPUS_RATE, count))
            })
        } else {
            let mut decoder =
                symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default()).ok()?;
            Box::new(move |packet, samples| {
                let decoded = decoder.decode(packet).ok()?;
                decoded.copy_to_vec_interleaved(samples);
                Some((decoded.spec().rate(), decoded.spec().channels().count()))
            })
        };

        let mut room = file.len().saturating_mul(200).clamp(1 << 25, MOST_SAMPLES);
        let (mut recording, mut samples) = (Self { rate: 0, channels: Vec::new(), is_cut: false }, Vec::new());
        while let (false, Ok(Some(packet))) = (recording.is_cut, reader.next_packet()) {
            let Some((rate, count @ 1..)) = (packet.track_id == id).then(|| decode(&packet, &mut samples)).flatten()
            else {
                continue;
            };
            if recording.channels.is_empty() {
                (recording.rate, recording.channels) = (rate, vec![Vec::new(); count.min(MOST_CHANNELS)]);
            }
            for (number, channel) in recording.channels.iter_mut().enumerate() {
                channel.extend(samples.chunks_exact(count).map(|frame| frame[number % count]));
            }
            room = room.saturating_sub(samples.len());
            recording.is_cut = room == 0;
        }
        recording.if_audible()
    }

    fn if_audible(self) -> Option<Self> {
        (RATES.contains(&self.rate) && self.channels.first().is_some_and(|first| !first.is_empty())).then_some(self)
    }

    /// Each channel that is no copy of another, and the difference of the first two.
    pub fn tracks(&self) -> Vec<Track> {
        let is_own = |&number: &usize| !self.channels[..number].contains(&self.channels[number]);
        let mut tracks: Vec<_> = (0..self.channels.len()).filter(is_own).map(|at| Track::Channel(at + 1)).collect();
        tracks.extend(tracks.contains(&Track::Channel(2)).then_some(Track::Difference));
        tracks
    }

    /// There is none if the recording lacks that track.
    pub fn signal(&self, track: Track) -> Option<Signal<'_>> {
        let samples = match track {
            Track::Channel(number) => Cow::Borrowed(&self.channels.get(number.checked_sub(1)?)?[..]),
            Track::Difference => self.channels[0]
                .iter()
                .zip(self.channels.get(1)?)
                .map(|(left, right)| left.saturating_sub(*right))
                .collect(),
        };
        Some(Signal { rate: self.rate, samples })
    }
}

impl Signal<'_> {
    /// How long it lasts.
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate)
    }

    /// The strength and phase of one pitch, in each block of so many samples.
    pub(super) fn tuned(&self, hertz: f64, block: usize) -> Vec<[f32; 2]> {
        let turn = |samples: usize| (std::f64::consts::TAU * hertz * samples as f64 / f64::from(self.rate)).sin_cos();
        let (sines, cosines): (Vec<_>, Vec<_>) = (0..block).map(turn).map(|(s, c)| (s as f32, c as f32)).unzip();
        let (step, mut phase) = (turn(block), (0.0, 1.0));
        let of_block = |samples: &[i16]| {
            let (re, im) = (f64::from(dot(samples, &cosines)), f64::from(dot(samples, &sines)));
            let turned = [re * phase.1 - im * phase.0, re * phase.0 + im * phase.1];
            phase = (phase.0 * step.1 + phase.1 * step.0, phase.1 * step.1 - phase.0 * step.0);
            turned.map(|part| part as f32 / block as f32)
        };
        self.samples.chunks_exact(block).map(of_block).collect()
    }
}

/// Eight sums are kept apart, so that they go into one vector.
pub(super) fn dot(samples: &[i16], weights: &[f32]) -> f32 {
    let ((samples, last_samples), (weights, last_weights)) = (samples.as_chunks::<8>(), weights.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (samples, weights) in samples.iter().zip(weights) {
        (0..8).for_each(|lane| sums[lane] += f32::from(samples[lane]) * weights[lane]);
    }
    sums.into_iter()
        .chain(last_samples.iter().zip(last_weights).map(|(&sample, weight)| f32::from(sample) * weight))
        .sum()
}

/// The amplitude of a pitch over each `window` of the blocks that it was tuned in.
pub(super) fn amplitudes(blocks: &[[f32; 2]], window: usize) -> Vec<f32> {
    let mut sum = [0.0f64; 2];
    let slide = |(at, block): (usize, &[f32; 2])| {
        let leaving = at.checked_sub(window).map_or([0.0; 2], |at| blocks[at]);
        (0..2).for_each(|part| sum[part] += f64::from(block[part]) - f64::from(leaving[part]));
        2.0 * ((sum[0] * sum[0] + sum[1] * sum[1]) as f32).sqrt() / window as f32
    };
    blocks.iter().chain(std::iter::repeat_n(&[0.0; 2], window)).enumerate().map(slide).collect()
}

impl Track {
    /// In words that follow "in".
    pub fn describe(self) -> String {
        match self {
            Self::Channel(number) => format!("channel {number}"),
            Self::Difference => "the difference of the channels".into(),
        }
    }
}

impl fmt::Display for Track {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(number) => write!(f, "{number}"),
            Self::Difference => f.write_str("difference"),
        }
    }
}

impl FromStr for Track {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "difference" { Ok(Self::Difference) } else { text.parse().map(Self::Channel) }
    }
}
