//! Recordings, with their samples exactly as stored.

pub(crate) mod aiff;
pub(crate) mod au;
pub(crate) mod flac;
pub(crate) mod midi;
pub(crate) mod mp3;
pub(crate) mod ogg;
pub(crate) mod wav;

use crate::{Contents, Role, Samples, Sound, Surface};

impl Contents {
    /// Adds a recording's samples. `None` stands for a compressed coding, whose bytes are examined as they are.
    fn add_sound(&mut self, data: &[u8], sound: Option<Sound>, big_endian: bool) {
        let mut bytes = data.to_vec();
        match sound {
            Some(Sound { channels, sample_bytes, .. }) => {
                bytes.truncate(data.len() - data.len() % (usize::from(channels) * usize::from(sample_bytes)));
                self.add("after-frames", "after the last whole frame", &data[bytes.len()..], Role::Unknown);
                if big_endian {
                    bytes.chunks_exact_mut(sample_bytes.into()).for_each(<[u8]>::reverse);
                }
            }
            None => {
                self.has_coded_sound = true;
                self.warn("the sound is compressed; its bytes are examined as stored, not its samples");
            }
        }
        if bytes.is_empty() {
            self.warn("the recording has no samples");
        } else {
            self.surfaces.push(Surface { bytes, samples: sound.map_or(Samples::Bytes, Samples::Sound) });
        }
    }
}
