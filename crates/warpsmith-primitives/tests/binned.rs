//! The binned container against the oracle.

mod rows;

use fastrand::Rng;
use rows::{assert_rows, copied_rows, rows_of};
use warpsmith_kernels_grouping_tests as user;
use warpsmith_primitives::{Binnable, Binned, Bins, Error, Items, Result, RowOrder, Value};
use warpsmith_reference::grouping::{bin, group};
use warpsmith_runtime::{Device, Launch, Stream};
use warpsmith_tests::{devices, for_each_seed};

const HISTOGRAMS: u32 = 3;

/// `beyond` is how far the top edge lies past `last`.
fn check<T: Binnable + Into<f64>>(samples: &[T], first: T, last: T, beyond: f64, bins: u32) {
    let (histograms, indices): (Vec<_>, Vec<_>) =
        (0..samples.len() as u32).map(|index| (index % HISTOGRAMS, index)).unzip();
    let sample_bins: Vec<_> =
        samples.iter().map(|&x| bin(x.into(), first.into(), last.into() + beyond, bins)).collect();
    let keys: Vec<_> = sample_bins.iter().zip(&histograms).map(|(bin, histogram)| histogram * bins + bin).collect();
    for stream in devices(bins.into()).iter().map(Device::stream) {
        let mut binned = Binned::new(&stream, Bins::new(first..=last, bins, HISTOGRAMS), samples.len() as u32).unwrap();
        let (samples, histograms) = (stream.upload(samples).unwrap(), stream.upload(&histograms).unwrap());
        for order in [RowOrder::Any, RowOrder::Stable] {
            binned.build(&stream, &samples, Some(histograms.view()), order).unwrap();
            assert_rows(rows_of(&binned.to_host(&stream).unwrap()), group(HISTOGRAMS * bins, &keys, &indices), order);

            let half = Value::new(&stream, samples.len() as u64 / 2).unwrap();
            binned.build(&stream, Items::from(&samples).take(&half), None, order).unwrap();
            let expected = group(HISTOGRAMS * bins, &sample_bins[..samples.len() / 2], &indices);
            assert_rows(rows_of(&binned.to_host(&stream).unwrap()), expected, order);
        }
    }
}

#[test]
fn each_type_of_sample_is_filed_in_its_bin() {
    for_each_seed(2, |seed| {
        let mut rng = Rng::with_seed(seed);
        let bins = [1, 37][seed as usize % 2];
        let wide: Vec<_> = [0, u32::MAX].into_iter().chain((0..3000).map(|_| rng.u32(..))).collect();
        check(&wide, 0, u32::MAX, 1.0, bins);
        check(&wide.iter().map(|&bits| bits as i32).collect::<Vec<_>>(), i32::MIN, i32::MAX, 1.0, bins);
        check(&(-60..60).collect::<Vec<i32>>(), -50, 49, 1.0, bins);
        check(&[6u32, 7, 8], 7, 7, 1.0, bins);
        let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, -2.0, 6.0];
        check(
            &odd.into_iter().chain((0..3000).map(|_| rng.f32() * 10.0 - 3.0)).collect::<Vec<_>>(),
            -2.0,
            6.0,
            0.0,
            bins,
        );
        check::<f32>(&[], 0.0, 1.0, 0.0, bins);
    });
}

/// Ten bins of width 1, filled from a user's kernels.
fn in_steps(stream: &Stream, samples: &[f32], histograms: &[u32], capacity: u32) -> Result<Binned<f32>> {
    let mut binned = Binned::new(stream, Bins::new(0.0..=10.0, 10, HISTOGRAMS), capacity)?;
    let (samples, histograms) = (stream.upload(samples)?, stream.upload(histograms)?);
    binned.build_in_steps(
        stream,
        |binned| stream.launch(Launch::exact(2, 50), user::count_samples(samples.view(), histograms.view(), binned)),
        |binned| stream.launch(Launch::exact(2, 50), user::fill_samples(samples.view(), histograms.view(), binned)),
    )?;
    Ok(binned)
}

#[test]
fn a_visit_sees_its_bins_and_no_other_histogram() {
    const LEN: u32 = 400;
    let mut rng = Rng::with_seed(1);
    let (samples, histograms): (Vec<_>, Vec<_>) = (0..LEN).map(|_| (rng.f32() * 10.0, rng.u32(..HISTOGRAMS))).unzip();
    // A bin, a window's ends and a reach; then the bins that the window and the reach cover.
    let visits = [
        (0, 0.5, 0.6, 2, 0..1, 0..3),
        (4, 3.0, 6.9, 0, 3..7, 3..4),
        (9, 9.5, 99.0, 1, 9..10, 8..10),
        (10, f32::NEG_INFINITY, f32::INFINITY, u32::MAX, 0..10, 0..10),
        (u32::MAX, 5.6, 5.5, 1, 0..0, 4..7),
    ];
    for stream in devices(1).iter().map(Device::stream) {
        let mut binned = in_steps(&stream, &samples, &histograms, LEN).unwrap();
        binned.check(&stream).unwrap();
        for histogram in [0, 1, 2, HISTOGRAMS, u32::MAX] {
            for (bin, low, high, reach, window, around) in visits.clone() {
                let mut output = stream.zeros(3 * (LEN as usize + 1)).unwrap();
                let call = user::visit(binned.view(), histogram, bin, low, high, reach, output.view_mut());
                stream.launch(Launch::exact(1, 1), call).unwrap();
                let expected = [bin..bin.saturating_add(1), window, around].map(|bins| {
                    let is_seen =
                        |index: usize| histograms[index] == histogram && bins.contains(&(samples[index] as u32));
                    (0..LEN).filter(|&index| is_seen(index as usize)).collect()
                });
                assert_rows(copied_rows(&output.to_vec().unwrap(), 3), expected.into(), RowOrder::Any);
            }
        }
    }
}

#[test]
fn what_has_no_place_is_an_error() {
    for stream in devices(2).iter().map(Device::stream) {
        for histogram in [HISTOGRAMS, u32::MAX] {
            let refusal = Err(Error::KeyOutOfRange { key: histogram.into(), keys: HISTOGRAMS.into() });
            let mut binned = in_steps(&stream, &[1.0, 2.0], &[0, histogram], 2).unwrap();
            assert_eq!(binned.check(&stream), refusal);
            let (samples, histograms) = (stream.upload(&[1.0, 2.0]).unwrap(), stream.upload(&[histogram, 0]).unwrap());
            binned.build(&stream, &samples, Some(histograms.view()), RowOrder::Any).unwrap();
            assert_eq!(binned.check(&stream), refusal);
            assert_eq!(binned.to_host(&stream).unwrap().rows(0..u32::MAX), [1]);

            let outcome = binned.build(&stream, &samples, Some(histograms.view().range(0..1)), RowOrder::Any);
            assert_eq!(outcome, Err(Error::LengthMismatch { what: "histogram numbers", expected: 2, found: 1 }));
        }
        let too_little = Err(Error::TooLittleCapacity { what: "values", needed: 3, capacity: 2 });
        let mut binned = in_steps(&stream, &[1.0; 3], &[0; 3], 2).unwrap();
        assert_eq!(binned.check(&stream), too_little);
        assert_eq!(binned.build(&stream, &stream.upload(&[1.0; 3]).unwrap(), None, RowOrder::Any), too_little);
    }
}

#[test]
fn useless_bins_are_refused() {
    let stream = Device::emulated(1).stream();
    let ranges = [1.0..=1.0, 2.0..=1.0, 0.0..=f32::INFINITY, f32::NAN..=1.0].map(|range| Bins::new(range, 4, 1));
    let counts = [(0, 1), (1, 0), (1 << 16, 1 << 16)].map(|(bins, histograms)| Bins::new(0.0..=1.0, bins, histograms));
    for bins in ranges.into_iter().chain(counts) {
        assert!(matches!(Binned::new(&stream, bins, 1), Err(Error::BadBins { .. })), "{bins:?}");
    }
}
