//! The differential suite of the sweep: the CPU back end, the emulated kernels and the GPU, against the oracle.

use std::collections::HashSet;

use fastrand::Rng;
use rayon::prelude::*;
use warpsmith_extract::internals::{Capacity, Layout, Sweep, Treatment};
use warpsmith_reference::hits::{self, Signature};
use warpsmith_tests::carriers::{Look, Picture, picture};
use warpsmith_tests::{devices, for_each_seed, gpu, payloads};
use warpsmith_types::sweep::{Hit, kind};

fn sweep_of(picture: &Picture) -> Sweep {
    Sweep::new(picture.width as u32, picture.height as u32, picture.channels, picture.samples.clone())
}

/// Some of the picture's streams, which keeps the oracle and the emulator quick.
fn some_streams(picture: &Picture, count: usize, random: &mut Rng) -> Sweep {
    let mut sweep = sweep_of(picture);
    let chosen: HashSet<_> = random.choose_multiple(sweep.streams().iter().cloned(), count).into_iter().collect();
    sweep.retain(|layout| chosen.contains(layout));
    sweep
}

fn oracle(picture: &Picture, sweep: &Sweep) -> Vec<Hit> {
    let signature = |magic: warpsmith_extract::internals::Magic| {
        (magic.bytes.to_le_bytes(), magic.mask.to_le_bytes(), magic.deflate)
    };
    let signatures: Vec<Signature> = Sweep::magics().into_iter().map(signature).collect();
    let stream = |(id, layout): (usize, &Layout)| {
        hits::Stream::new(id as u32, &picture.bits(&layout.to_string()), sweep.rhythm(id), &sweep.tables().costs)
            .hits(&signatures)
    };
    let treatments = sweep.treatments();
    let is_searched = |&(id, layout): &(usize, &Layout)| {
        let bits = |layout: &Layout| picture.bits(&layout.to_string());
        match treatments[id] {
            Treatment::Swept | Treatment::TwinOf(_) => return true,
            Treatment::SameAs(other) => assert_eq!(bits(layout), bits(&sweep.streams()[other]), "{layout}"),
            Treatment::Empty => {
                let (bits, cell) = (bits(layout), sweep.rhythm(id).lags[1] as usize);
                assert!(bits.len() < 32 || bits[cell..] == bits[..bits.len() - cell], "{layout}");
            }
        }
        false
    };
    sweep.streams().par_iter().enumerate().filter(is_searched).flat_map_iter(stream).collect()
}

fn assert_same(name: &str, sweep: &Sweep, found: &[Hit], expected: &[Hit]) {
    let first = (0..found.len().max(expected.len())).find(|&index| found.get(index) != expected.get(index));
    if let Some((found, expected)) = first.map(|index| (found.get(index), expected.get(index))) {
        let layout = &sweep.streams()[found.into_iter().chain(expected).min().unwrap().stream()];
        panic!("{name} gives {found:?} where {expected:?} is expected, in {layout}");
    }
}

/// Returns the hits, which every back end has given.
fn check(picture: &Picture, sweep: &Sweep, seed: u64, capacity: Option<Capacity>) -> Vec<Hit> {
    let expected = oracle(picture, sweep);
    assert_same("the CPU", sweep, &sweep.hits(None, None).unwrap(), &expected);
    for device in devices(seed) {
        assert_same(&device.info().name, sweep, &sweep.hits(Some(&device.stream()), capacity).unwrap(), &expected);
    }
    expected
}

/// Fills a random stream, in a random view, with one thing of each kind that the sweep looks for.
fn plant(picture: &mut Picture, sweep: &Sweep, random: &mut Rng) {
    let views = sweep.views(random.usize(..sweep.streams().len()));
    let (_, layout) = random.choice(views).unwrap();
    let seed = random.u64(..);
    let mut things = vec![
        payloads::sentence(40, seed),
        "Ключ лежит под третьим камнем у моста".into(),
        payloads::utf16("Wait for the second train"),
        payloads::utf16("Το κλειδί είναι κάτω από"),
        data_encoding::BASE64.encode(&[(); 60].map(|()| random.u8(..))).into(),
        payloads::zlib(b"abcabcabc, short", 9),
        payloads::zlib(&payloads::sentence(60, seed), 1),
        payloads::zlib(b"stored", 0),
        payloads::zlib(&payloads::sentence(600, seed), 6)[..24].to_vec(),
    ];
    things.extend(
        random
            .choose_multiple(Sweep::magics(), 8)
            .iter()
            .map(|magic| (magic.bytes | random.u64(..) & !magic.mask).to_le_bytes().to_vec()),
    );
    random.shuffle(&mut things);
    let (name, payload) = (layout.to_string(), things.concat());
    let room = picture.bits(&name).len().saturating_sub(8 * payload.len());
    // Both ends of a stream are special, so they get more than their share.
    let offset =
        [random.usize(..=room), random.usize(..=room.min(9)), room - random.usize(..=room.min(9))][random.usize(..3)];
    picture.hide(&name, offset, &payload);
}

#[test]
fn hits_equal_the_oracles_on_small_carriers_of_odd_sizes() {
    const SIZES: [(usize, usize); 8] = [(1, 1), (1, 37), (53, 1), (7, 9), (31, 33), (32, 32), (45, 23), (67, 29)];
    let kinds = std::sync::Mutex::new(HashSet::new());
    for_each_seed(32, |seed| {
        let (mut random, (width, height)) = (Rng::with_seed(seed), SIZES[seed as usize % 8]);
        let mut picture = picture(Look::ALL[seed as usize / 8 % 4], width, height, random.usize(1..=4), seed);
        let sweep = some_streams(&picture, 24, &mut random);
        (0..3).for_each(|_| plant(&mut picture, &sweep, &mut random));

        let (mut planted, chosen) = (sweep_of(&picture), sweep.streams().to_vec());
        planted.retain(|layout| chosen.contains(layout));
        kinds.lock().unwrap().extend(check(&picture, &planted, seed, None).iter().map(|hit| hit.kind()));
    });
    let kinds = kinds.into_inner().unwrap();
    let is_replay = std::env::var_os("WARPSMITH_SEED").is_some();
    assert!(
        is_replay || kinds.len() > 40 && [kind::ASCII, kind::UTF8, kind::UTF16].iter().all(|kind| kinds.contains(kind)),
        "{kinds:?}"
    );
}

/// A stream that is all text and signatures has hits at every seam between tiles, and between the CPU's chunks.
#[test]
fn nothing_is_lost_at_a_seam_or_to_a_full_queue() {
    for_each_seed(4, |seed| {
        let name = ["b1,r,lsb,xy", "b3,r,lsb,Yx", "b3p,r,lsb,xY", "b8,r,lsb,yx"][seed as usize % 4];
        let mut picture = picture(Look::Noise, 251, 103, 1, seed);
        let piece = |n| [payloads::sentence(20, n), b"%PDF-1.7".to_vec(), payloads::zlib(b"seam", 9)].concat();
        picture.hide(name, seed as usize, &(0..700).flat_map(piece).collect::<Vec<_>>());
        let mut sweep = sweep_of(&picture);
        sweep.retain(|layout| [name, "b2,r,lsb,xy", "b1,r,lsb,yx,prime"].contains(&&*layout.to_string()));
        let hits = check(&picture, &sweep, seed, Some(Capacity { slots: 4000, hits: 4, most_hits: 64 }));
        assert!(hits.len() > 150, "{}", hits.len());
    });
}

/// A twin's windows of text lie where the oracle's do only if its lines are whole units. Its signatures always do.
#[test]
fn a_twin_has_its_own_hits_within_lines_and_across_them() {
    for_each_seed(8, |seed| {
        let (bits, by_rows) = (["b1,r", "b2,rgb", "b8,g", "b3,bgr"][seed as usize % 4], seed % 3 > 0);
        let [name, twin] = if by_rows { ["xy", "xY"] } else { ["yx", "yX"] }.map(|order| format!("{bits},lsb,{order}"));
        let line = [1664, 448, 320, 256][seed as usize % 4] + if seed < 4 { 0 } else { 13 };
        let (width, height) = if by_rows { (line, 23) } else { (23, line) };
        let mut picture = picture(Look::Noise, width, height, 3, seed);
        let piece = |n| {
            let base64 = data_encoding::BASE64.encode(&payloads::noise(39, n)).into();
            [payloads::sentence(21, n), b"%PDF-1.7".to_vec(), payloads::zlib(&payloads::sentence(60, n), 1), base64]
                .concat()
        };
        let mut payload: Vec<_> = (0..80).flat_map(piece).take(picture.bits(&twin).len() / 8 - 1).collect();
        if seed % 2 == 1 {
            payload.reverse();
        }
        picture.hide(&twin, seed as usize, &payload);
        let mut sweep = sweep_of(&picture);
        sweep.retain(|layout| [&name, &twin].contains(&&layout.to_string()));
        assert_eq!(sweep.treatments(), [Treatment::Swept, Treatment::TwinOf(0)]);

        let (found, expected) = (sweep.hits(None, None).unwrap(), oracle(&picture, &sweep));
        let is_fixed = |hit: &Hit| seed < 4 || hit.stream() == 0 || hit.kind() < kind::ASCII;
        let [(found_fixed, found_text), (fixed, text)] =
            [&found, &expected].map(|hits| hits.iter().copied().partition::<Vec<_>, _>(is_fixed));
        assert_same("the CPU", &sweep, &found_fixed, &fixed);
        assert!(fixed.iter().filter(|hit| hit.stream() == 1).count() > 40);
        // Wherever windows at every offset would be text, one of those that are tried is.
        for run in
            text.windows(3).filter(|run| run[2].position() - run[0].position() == 64 && run[0].view() == run[2].view())
        {
            assert!(found_text.iter().any(|hit| (run[0]..=run[2]).contains(hit)), "{run:?}");
        }
        for device in devices(seed) {
            let capacity = Capacity { slots: 4000, hits: 4, most_hits: 64 };
            assert_same(
                &device.info().name,
                &sweep,
                &sweep.hits(Some(&device.stream()), Some(capacity)).unwrap(),
                &found,
            );
        }
    });
}

#[test]
fn channels_that_are_constant_or_copies_are_not_swept_again() {
    let mut picture = picture(Look::Noise, 20, 9, 4, 1);
    for pixel in picture.samples.chunks_mut(4) {
        (pixel[1], pixel[2], pixel[3]) = (pixel[0], pixel[2] & 0x0F, 255);
    }
    let mut sweep = sweep_of(&picture);
    let names = ["b1,r", "b1,g", "b1,b", "b0x10,b", "b1,a"].map(|bits| format!("{bits},lsb,xy"));
    sweep.retain(|layout| names.contains(&layout.to_string()));
    use Treatment::{Empty, SameAs, Swept};
    assert_eq!(sweep.treatments(), [Swept, SameAs(0), Swept, Empty, Empty]);
    check(&picture, &sweep, 1, None);
}

/// A flat chunk is passed over whole, and its neighbours must still see what lies at its edge.
#[test]
fn a_message_amid_flat_areas_is_found() {
    for_each_seed(2, |seed| {
        let (name, mut picture) = ("b1,r,lsb,xy", picture(Look::Flat, 500, 220, 1, seed));
        picture.hide(
            name,
            3 * 24_576 - 100 * seed as usize,
            &[b"%PDF-1.7", &payloads::sentence(30, seed)[..]].concat(),
        );
        let mut sweep = sweep_of(&picture);
        sweep.retain(|layout| layout.to_string() == name);
        assert!(check(&picture, &sweep, seed, None).len() > 2);
    });
}

/// The oracle is too slow for this size, so the two real back ends check each other.
#[test]
fn gpu_and_cpu_agree_on_every_stream_of_a_larger_carrier() {
    let Some(gpu) = gpu() else { return };
    for_each_seed(4, |seed| {
        let mut picture = picture(Look::ALL[seed as usize % 4], 401, 203, 3 + seed as usize % 2, seed);
        let (clean, mut random) = (sweep_of(&picture), Rng::with_seed(seed));
        (0..10).for_each(|_| plant(&mut picture, &clean, &mut random));
        let sweep = sweep_of(&picture);
        let expected = sweep.hits(None, None).unwrap();
        assert!(expected.len() > 50);
        assert_same("the GPU", &sweep, &sweep.hits(Some(&gpu.stream()), None).unwrap(), &expected);
    });
}

#[test]
fn every_swept_layout_reads_as_the_oracle_reads_it() {
    for_each_seed(6, |seed| {
        let (width, height, channels) =
            [(1, 1, 3), (5, 3, 4), (7, 4, 3), (1, 11, 2), (13, 1, 3), (9, 5, 1)][seed as usize % 6];
        let (picture, mut names) = (picture(Look::Noise, width, height, channels, seed), HashSet::new());
        let sweep = sweep_of(&picture);
        for (stream, (view, layout)) in (0..sweep.streams().len())
            .flat_map(|stream| sweep.views(stream).into_iter().map(move |view| (stream, view)))
        {
            let (name, offset) = (layout.to_string(), stream % 11);
            assert_eq!(sweep.read(&layout, offset as u64), picture.bytes(&name, offset), "{name} at {offset}");

            // A view's layout is its stream's bits, inverted or reversed.
            let mut bits: Vec<_> =
                picture.bits(&sweep.streams()[stream].to_string()).iter().map(|bit| *bit != view.has(2)).collect();
            if view.has(4) {
                bits.reverse();
            }
            assert_eq!(picture.bits(&name), bits, "{name}");
            assert_eq!(name.parse(), Ok(layout));
            assert!(names.insert(name), "a layout is swept, and counted, once");
        }
        assert_eq!(sweep.size().0, names.len() as u64);
    });
}

#[test]
fn all_of_zstegs_layouts_are_swept() {
    for (channels, lists, count) in [(3, "r g b rgb bgr", 1920), (4, "r g b a rgb bgr rgba abgr", 3072)] {
        let sweep = sweep_of(&picture(Look::Noise, 16, 16, channels, 0));
        let swept: HashSet<_> = (0..sweep.streams().len())
            .flat_map(|stream| sweep.views(stream))
            .map(|(_, layout)| layout.to_string())
            .collect();
        let words = ["b1 b2 b3 b3p b4 b5 b5p b6 b6p b7 b7p b8", lists, "lsb msb", "xy yx XY YX Xy yX xY Yx"];
        let names = words.iter().fold(vec![String::new()], |names, words| {
            names.iter().flat_map(|name| words.split(' ').map(move |word| format!("{name}{word},"))).collect()
        });
        let names: Vec<_> =
            names.iter().flat_map(|name| [name.trim_end_matches(',').to_owned(), format!("{name}prime")]).collect();
        assert_eq!(names.len(), count);
        assert_eq!(names.iter().find(|name| !swept.contains(*name)), None);
    }
}
