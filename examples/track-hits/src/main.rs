//! Groups a detector's hits by track, event after event, as a particle physics trigger does.
//!
//! Run it with `cargo run --release -p warpsmith-example-track-hits`. Its kernels are in `examples/track-hits/kernels`.

use anyhow::{Result, ensure};
use fastrand::Rng;
use warpsmith_kernels_example_hits::{Hit, LEAST_CHARGE, THREADS, Track, count_hits, file_hits, sum_up_tracks};
use warpsmith_primitives::{Error, OneToMany};
use warpsmith_runtime::{Device, Launch, Stream};

const EVENTS: usize = 20;
const LAYERS: u32 = 10;

/// A guess at the hits that a track leaves. It is too low for the busiest events, to show what happens then.
const HITS_PER_TRACK: u32 = 5;

fn main() -> Result<()> {
    let (device, max_tracks) = match Device::best() {
        Ok(gpu) => (gpu, 32 << 10),
        Err(reason) => {
            println!("{reason}, so the emulator runs smaller events");
            (Device::emulated(1), 512)
        }
    };
    let stream = device.stream();
    let mut rng = Rng::with_seed(1);
    let events: Vec<_> = (0..EVENTS).map(|_| collide(&mut rng, max_tracks)).collect();

    let tracks = match reconstruct(&stream, &events, max_tracks, max_tracks * HITS_PER_TRACK) {
        Err(error @ Error::TooLittleCapacity { needed, .. }) => {
            println!("{error}; trying again with room for them");
            reconstruct(&stream, &events, max_tracks, needed.try_into()?)?
        }
        outcome => outcome?,
    };

    for (number, (hits, tracks)) in events.iter().zip(tracks.chunks(max_tracks as usize)).enumerate() {
        ensure!(tracks == reconstruct_on_host(hits, max_tracks), "event {number} differs from the host's result");
        let seen = tracks.iter().filter(|track| track.hits > 0).count();
        let complete = tracks.iter().filter(|track| track.layers.count_ones() == LAYERS).count();
        println!("event {number:2}: {:6} hits, {seen:5} tracks, {complete:4} seen in every layer", hits.len());
    }
    println!("all {EVENTS} events on {} match the host's result", device.info().name);
    Ok(())
}

/// Returns `max_tracks` tracks for each event. The loop only queues work; the host reads nothing until it is over.
fn reconstruct(stream: &Stream, events: &[Vec<Hit>], max_tracks: u32, max_hits: u32) -> Result<Vec<Track>, Error> {
    let threads = |count: usize| Launch::exact(count.div_ceil(THREADS as usize), THREADS);
    let mut by_track = OneToMany::new(stream, max_tracks, max_hits)?;
    let per_event = max_tracks as usize;
    let mut all_tracks = stream.alloc(events.len() * per_event)?;

    for (number, hits) in events.iter().enumerate() {
        let hits = stream.upload(hits)?;
        by_track.build_in_steps(
            stream,
            |map| stream.launch(threads(hits.len()), count_hits(hits.view(), map)),
            |map| stream.launch(threads(hits.len()), file_hits(hits.view(), map)),
        )?;
        let tracks = all_tracks.view_mut().range(number * per_event..(number + 1) * per_event);
        stream.launch(threads(per_event), sum_up_tracks(hits.view(), by_track.view(), tracks))?;
    }

    // One check covers every event.
    by_track.check(stream)?;
    Ok(all_tracks.to_vec()?)
}

/// The hits of one simulated collision, in the order in which the detector is read out: layer by layer.
fn collide(rng: &mut Rng, max_tracks: u32) -> Vec<Hit> {
    const EFFICIENCY: f32 = 0.85;
    let mut tracks: Vec<_> = (0..rng.u32(max_tracks / 4..=max_tracks)).collect();
    let mut hits = Vec::new();
    for layer in 0..LAYERS {
        rng.shuffle(&mut tracks);
        for &track in &tracks {
            if rng.f32() < EFFICIENCY {
                hits.push(Hit { track, layer, charge: rng.u32(..20 * LEAST_CHARGE) });
            }
        }
    }
    hits
}

fn reconstruct_on_host(hits: &[Hit], max_tracks: u32) -> Vec<Track> {
    let mut by_track = vec![Vec::new(); max_tracks as usize];
    for hit in hits.iter().filter(|hit| hit.charge >= LEAST_CHARGE) {
        by_track[hit.track as usize].push(hit);
    }
    let sum_up = |mut hits: Vec<&Hit>| {
        hits.sort_by_key(|hit| hit.charge);
        Track {
            hits: hits.len() as u32,
            layers: hits.iter().fold(0, |layers, hit| layers | 1 << hit.layer),
            median_charge: hits.get(hits.len() / 2).map_or(0, |hit| hit.charge),
        }
    };
    by_track.into_iter().map(sum_up).collect()
}
