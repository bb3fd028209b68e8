//! Asks whether hits are worth following up: all at once of a GPU that holds the source, or one by one of the CPU.

use std::sync::LazyLock;

use warpsmith_kernels_sweep::sift::{AFTER, BEFORE, answer, sift};
use warpsmith_runtime::{Launch, Result};
use warpsmith_types::sweep::{Hit, View, kind};

use super::Plan;
use super::gpu::Resident;
use crate::layout::Reading;

static COSTS: LazyLock<Vec<u64>> = LazyLock::new(warpsmith_text::language::least_costs);

/// What may stand at a place in one view of a stream.
#[derive(Clone, Copy)]
pub(crate) struct Question(Hit);

impl Question {
    pub fn of_text(stream: usize, bits: u64, view: View, position: u64) -> Option<Self> {
        // Near the start, a length prefix may vouch for a short text.
        (position >= 8 * BEFORE + 1024).then_some(())?;
        Self::new(bits, Hit::new(stream as u32, position, kind::UTF8, view))
    }

    pub fn of_zlib(stream: usize, bits: u64, view: View, position: u64) -> Option<Self> {
        Self::new(bits, Hit::new(stream as u32, position, 0, view))
    }

    /// What lies near the end of a stream of so many `bits` may go on in another, and is always followed up.
    fn new(bits: u64, place: Hit) -> Option<Self> {
        (place.position() + 8 * AFTER <= bits).then_some(Self(place))
    }

    /// `reading` is of the question's own view.
    pub fn answer(self, reading: &Reading) -> bool {
        let word = |number: i32| {
            let mut bytes = [0; 8];
            reading.fill(self.0.position().wrapping_add_signed(64 * i64::from(number)), &mut bytes);
            u64::from_le_bytes(bytes)
        };
        let costs = &COSTS[..];
        answer(self.0, reading.rhythm().lags[1], |entry| costs[entry], word)
    }
}

impl Resident<'_> {
    /// `questions` are in the order of their streams.
    pub fn answers(&self, plan: &Plan, questions: &[Question]) -> Result<Vec<bool>> {
        let (stream, mut wholes, mut renumbered) = (self.gpu.stream, Vec::new(), Vec::new());
        for own in questions.chunk_by(|a, b| a.0.stream() == b.0.stream()) {
            let number = wholes.len() as u32;
            renumbered.extend(own.iter().map(|Question(own)| Hit::new(number, own.position(), own.kind(), own.view())));
            wholes.push(plan.whole(own[0].0.stream()));
        }
        let (sequences, streams): (Vec<_>, Vec<_>) = wholes.into_iter().unzip();
        let (sequences, streams) = (stream.upload_roomy(&sequences)?, stream.upload_roomy(&streams)?);
        let (costs, asked) = (stream.upload(&COSTS)?, stream.upload_roomy(&renumbered)?);
        let mut answers = stream.alloc_roomy(asked.len())?;
        let (carrier, primes, asked) = (self.carrier.view(), self.primes.view(), asked.view());
        let call = sift(carrier, primes, sequences.view(), streams.view(), costs.view(), asked, answers.view_mut());
        stream.launch(Launch::covering([questions.len()], [64]), call)?;
        Ok(stream.download(answers.view())?.into_iter().map(|own| own != 0).collect())
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_formats::Surface;
    use warpsmith_tests::carriers::{Look, picture};
    use warpsmith_tests::payloads::{noise, sentence, zlib};

    use super::*;
    use crate::layout::{Depth, Sameness, Source};
    use crate::sweep::{Gpu, Outline};

    fn is_kept(bytes: &[u8], ask: fn(usize, u64, View, u64) -> Option<Question>, start: u64) -> bool {
        let bytes = [&noise(200, 1)[..], bytes, &noise(900, 2)].concat();
        let source = Source::of_bytes(&bytes);
        let reading = Reading::new(&source, crate::layout::Layout::plain()).unwrap();
        ask(0, reading.bits(), View(0), 8 * (200 + start)).unwrap().answer(&reading)
    }

    #[test]
    fn payloads_are_kept_and_chance_is_not() {
        let texts =
            ["meet me at the north gate", "Ключ лежит под камнем", "鍵は石の下にあります", "c2VjcmV0IG1lc3NhZ2U="];
        assert!(texts.iter().all(|text| is_kept(text.as_bytes(), Question::of_text, 8)));
        assert!(!is_kept(b"pplknijg`dhaevos", Question::of_text, 8) && !is_kept(&[], Question::of_text, 8));
        let runs = [&sentence(30, 1)[..], &[0xF0; 70_000]].concat();
        for contents in (0..40).map(|seed| sentence(9 + seed * seed * 3, seed as u64)).chain([runs, noise(300, 1)]) {
            for packed in [0, 1, 6].map(|level| zlib(&contents, level)) {
                assert!(is_kept(&packed, Question::of_zlib, 0), "{} bytes as {packed:02x?}", contents.len());
            }
        }
        let cut = |length| zlib(&sentence(length, 1), 6)[..14].to_vec();
        assert!(!is_kept(&cut(60), Question::of_zlib, 0) && !is_kept(&cut(9000), Question::of_zlib, 0));
    }

    #[test]
    fn every_back_end_gives_the_same_answers() {
        let names = ["b1,rgb,lsb,xy", "b3,bg,lsb,yx", "r3g2b3,lsb,xy", "b8,rgb,lsb,xy,prime", "b5p,rgb,lsb,Xy"];
        for (name, device) in
            names.into_iter().flat_map(|name| warpsmith_tests::devices(1).into_iter().map(move |own| (name, own)))
        {
            let mut picture = picture(Look::Photo, 90, 70, 3, 1);
            picture.hide(name, 1403, &[sentence(40, 1), zlib(&sentence(200, 2), 6)].concat());
            let surface = Surface::picture(90, 70, 3, picture.samples);
            let source = Source::of(&surface);
            let outline = Outline::new(&source, vec![name.parse().unwrap()], Depth::Full, &Sameness::UNKNOWN);
            let (plan, stream) = (Plan::new(&source, outline.into()), device.stream());
            let (own, mut questions, mut expected) = (plan.reading(0), Vec::new(), Vec::new());
            for (view, position) in
                own.layout.views().flat_map(|view| (1403..4000).step_by(160).map(move |own| (view, own)))
            {
                for question in [Question::of_text, Question::of_zlib]
                    .into_iter()
                    .filter_map(|ask| ask(0, own.bits(), view, position))
                {
                    expected.push(question.answer(&own.through(view)));
                    questions.push(question);
                }
            }
            assert!(expected.contains(&true) && expected.contains(&false), "{name}");
            assert_eq!(
                Resident::new(Gpu::new(&stream, None), &plan).unwrap().answers(&plan, &questions).unwrap(),
                expected,
                "{name}"
            );
        }
    }
}
