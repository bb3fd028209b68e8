//! Receives slow-scan television.

use warpsmith_media::audio::Track;
use warpsmith_media::audio::sstv::{self, Transmission};
use warpsmith_sweep::search::Content;

use super::Detector;
use crate::search::{Claim, Node, Proposals};
use crate::step::StepKind;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "sstv",
    "Receives the pictures that a recording sends as slow-scan television, in the Martin, Scottie, Robot, PD, Pasokon \
     and Wraase modes.",
    |node| node.is_sound(),
    run,
)
.with_steps(&[&STEP])
.slow()
.thorough();

static STEP: StepKind<(Track, u32)> = StepKind::new(
    "sstv:TRACK:MILLISECONDS",
    "the picture whose header comes within two seconds of that moment",
    |&(track, start), value, _| media::on_track(value, track, |signal| Some(sstv::receive(signal, start)?.picture)),
);

/// Headers closer than this are one, heard on two tracks.
const SAME_MS: u32 = 2000;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some((file, recording)) = node.file().and_then(|file| Some((file, file.recording()?))) else { return Ok(()) };
    let mut received = Vec::<u32>::new();
    for (track, spectrogram) in file.spectrograms() {
        for start in sstv::leaders(spectrogram) {
            let signal = received.iter().all(|other| other.abs_diff(start) > SAME_MS).then(|| recording.signal(*track));
            let Some(Transmission { picture, mode }) =
                signal.flatten().and_then(|signal| sstv::receive(&signal, start))
            else {
                continue;
            };
            received.push(start);
            let place = format!("sent as SSTV in {} from {:.0} s on", track.describe(), f64::from(start) / 1e3);
            let origin = node.origin.derived(STEP.with((*track, start)), &place);
            let preview = Some(format!("a picture in the mode {mode}, {} × {} pixels", picture.width, picture.height));
            out.report(Node::new(picture, origin), Claim { preview, ..Claim::new(Content::Data, Claim::SURE) });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ::sstv::modes::{MARTIN_2, PD_50, ROBOT_36, SCOTTIE_2};
    use ::sstv::{Encoder, RgbPixel, Synthesizer};
    use warpsmith_tests::drawings::{on_white, qr};
    use warpsmith_tests::sounds::{RATE, chord, wav};

    use crate::{Backend, Extractor, replay};

    #[test]
    fn a_code_comes_through_each_family_of_modes() {
        for mode in [MARTIN_2, SCOTTIE_2, ROBOT_36, PD_50] {
            let (width, height) = mode.resolution();
            let picture = on_white(&qr("flag{over_the_air}", 8), width as usize, height as usize).samples;
            let tones =
                Encoder::new(mode, picture.chunks(3).map(|pixel| RgbPixel::new(pixel[0], pixel[1], pixel[2]))).unwrap();
            let sent = Synthesizer::new(tones, RATE as u32).map(|sample| f32::from(sample) / 32768.0);
            let file = wav(&[&chord(&[440.0], 3.0).into_iter().chain(sent).collect::<Vec<_>>()], 0.05);
            let report = Extractor::new(Backend::Cpu).skip(&["sweep"]).unwrap().extract(&file).unwrap();
            let [flag, _] = &report.findings[..] else {
                panic!("{mode:?}: {:?}", report.findings.iter().map(|own| &own.steps).collect::<Vec<_>>())
            };
            assert_eq!(replay(&file, &flag.steps.join("|")).unwrap(), b"flag{over_the_air}");
        }
    }
}
