//! Receives what a modem sends.

use warpsmith_media::audio::Track;
use warpsmith_media::audio::modem::{self, Setting};
use warpsmith_text::codes::Code;
use warpsmith_text::language;
use warpsmith_text::transform::Transform;

use super::{Detector, sense};
use crate::search::{Claim, Intent, Kind, Node, Proposals};
use crate::step::{Argument, StepKind};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "modem",
    "Receives bits that are sent as two pitches, at any speed: Bell 103 and 202, V.21, V.23, RTTY and what minimodem sends.",
    |node| node.is_sound(),
    run,
)
.with_steps(&[&STEP])
.slow()
.thorough();

static STEP: StepKind<(Track, Setting)> = StepKind::new(
    "modem:TRACK:ONE:ZERO:BAUD:BITS",
    "what is sent with these pitches for a one and a zero, in characters of so many bits between a start and a stop bit. \
     Characters of fewer than seven bits come as digits, and so do bare bits, for which BITS is 0.",
    |&(track, setting), value, _| media::on_track(value, track, |signal| Some(modem::receive(signal, setting)?.bytes)),
);

impl Argument for Setting {
    fn write(&self) -> String {
        format!("{}:{}:{}:{}", self.pitches[0], self.pitches[1], self.baud, self.data_bits)
    }

    fn read(written: &str) -> Option<Self> {
        let [one, zero, baud, bits] = Vec::from_iter(written.split(':'))[..] else { return None };
        Some(Self {
            pitches: [one.parse().ok()?, zero.parse().ok()?],
            baud: baud.parse().ok()?,
            data_bits: bits.parse().ok()?,
        })
    }
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(recording) = node.file().and_then(|file| file.recording()) else { return Ok(()) };
    for track in recording.tracks() {
        let Some(setting) = recording.signal(track).and_then(|signal| modem::setting(&signal)) else { continue };
        let place = format!("sent by a modem at {} baud in {}", setting.baud, track.describe());
        let Ok(mut received) = node.derived(STEP.with((track, setting)), &place) else { continue };
        if setting.data_bits == 0 {
            // Either pitch may be the one, and the sweep of a text's bits tries both.
            out.examine(received.taken_for(Kind::TEXT).with_intent(Intent::Deliberate));
            continue;
        }
        if setting.data_bits == 5 {
            received = received.then(Transform::Decode(Code::named("baudot-lsb").expect("it is a code")).into())?;
        }
        // A trill or a fanfare may frame well too, but sends no text.
        let text = received.bytes().iter().filter(|own| own.is_ascii_graphic() || own.is_ascii_whitespace()).count();
        let is_message =
            text >= 8 && 10 * text >= 9 * received.bytes().len() && crate::keyring::varies(received.bytes());
        // Any five bits are a character, so there the words must vouch for themselves.
        let is_message = is_message
            && (setting.data_bits > 5 || language::orderliness(received.bytes()) > 0.0 && setting.baud <= 300.0);
        if !sense::offer(received.clone(), sense::Making::Picked, out) && is_message {
            let claim = Claim::of(&received, (4.0 * received.bytes().len() as f64).min(Claim::SURE));
            out.report(received, claim);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::sounds::{keyed, wav};

    use crate::detectors::testing::{assert_finds, assert_quiet};

    fn sent(characters: &[u8], data_bits: u8, [one, zero]: [f32; 2], baud: f32) -> Vec<u8> {
        let framed =
            |&own: &u8| [false].into_iter().chain((0..data_bits).map(move |bit| own >> bit & 1 == 1)).chain([true]);
        let bits = [true; 12].into_iter().chain(characters.iter().flat_map(framed)).chain([true; 12]);
        wav(&[&keyed(bits.map(|bit| if bit { one } else { zero }), 1.0 / baud)], 0.05)
    }

    #[test]
    fn standard_and_home_made_modems_are_received() {
        const FLAG: &[u8] = b"flag{sent_down_the_wire_at_any_speed}";
        for (pitches, baud) in [([1200.0, 2200.0], 1200.0), ([1270.0, 1070.0], 300.0), ([700.0, 1500.0], 133.0)] {
            assert_finds(&sent(FLAG, 8, pitches, baud), FLAG, "modem");
        }
        let baudot = b"THE QUICK BROWN FOX"
            .map(|own| b"\0E\nA SIU\rDRJNFCKTZLWHYPQOBG\0MXV".iter().position(|&other| other == own).unwrap() as u8);
        assert_finds(&sent(&baudot, 5, [1585.0, 1415.0], 45.45), "THE QUICK BROWN FOX", "modem baudot-lsb");
    }

    #[test]
    fn a_siren_is_quiet() {
        assert_quiet(&sent(&[0x55; 60], 8, [1270.0, 1070.0], 50.0));
    }
}
