//! Makes members of a container's tracks.

use super::ffmpeg::Input;
use super::player::Video;
use crate::{Blob, Contents, Member, Standing};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Track {
    Video,
    /// With whether its codec keeps every bit.
    Sound(bool),
    /// The first sound of a file that [`Contents::has_coded_sound`].
    Heard,
    Subtitles,
}

/// Each track is decoded by a process of its own.
const MOST_TRACKS: usize = 64;

/// `demuxer` is FFmpeg's name for the container.
pub(super) fn add(tracks: &[Track], file: &Blob, demuxer: &'static str, contents: &mut Contents) {
    let (input, mut sounds, mut subtitles) = (Input::new(file.clone(), demuxer), 0, 0);
    if tracks.len() > MOST_TRACKS {
        contents.leave_out(format!("tracks after the first {MOST_TRACKS} are left out"));
    }
    for &track in tracks.iter().take(MOST_TRACKS) {
        let (input, size) = (input.clone(), file.len() as u64);
        match track {
            Track::Video => contents.videos.push(Video { input, index: contents.videos.len() }),
            Track::Heard => (contents.has_coded_sound, sounds) = (true, sounds + 1),
            Track::Sound(is_exact) => {
                let track = format!("0:a:{sounds}");
                sounds += 1;
                let arguments = ["-map_metadata", "-1", "-bitexact", "-c:a", "pcm_s16le", "-f", "wav", "-map"];
                let decode = move |budget| input.convert(&[&arguments[..], &[&track]].concat(), budget);
                let standing = if is_exact { Standing::Listed } else { Standing::Lossy };
                contents.members.push(Member::packed(format!("sound {sounds}.wav"), size, decode).taken_as(standing));
            }
            Track::Subtitles => {
                let track = format!("0:s:{subtitles}");
                subtitles += 1;
                let decode = move |budget| input.convert(&["-map", &track, "-f", "srt"], budget);
                contents.members.push(Member::packed(format!("subtitles {subtitles}.srt"), size.min(1 << 16), decode));
            }
        }
    }
}

/// Ends a film that takes the first `end` bytes of `file`.
pub(super) fn finish(mut contents: Contents, file: &Blob, end: usize) -> crate::format::Opened {
    if let Some(bytes) = file.slice(0..end).in_memory().filter(|_| contents.regions.is_empty()) {
        crate::metadata::find_packets(bytes, &mut contents);
    }
    crate::archive::Unpacker::around(contents, file.len()).finish_at(file, end)
}
