//! Kernels in ordinary Rust: floats, arrays, generics, grids, printing and the checks on a GPU.

use std::process::{Command, Output};

use bytemuck::Pod;
use fastrand::Rng;
use warpsmith_kernels_language as kernels;
use warpsmith_runtime::{Device, Error, Launch, Stream};
use warpsmith_simt::{Call, Float, SliceMut, emulator};
use warpsmith_tests::{devices, for_each_seed, gpu};

fn on_each_device(case: impl Fn(&Stream, &mut Rng)) {
    for_each_seed(1, |seed| devices(seed).iter().for_each(|device| case(&device.stream(), &mut Rng::with_seed(seed))));
}

/// Runs a kernel that writes an output for each input.
macro_rules! mapped {
    ($stream:expr, $inputs:expr, $kernel:expr $(, $first:expr)?) => {{
        let (input, mut output) = ($stream.upload($inputs).unwrap(), $stream.alloc($inputs.len()).unwrap());
        $stream.launch(Launch::resident(input.len(), 256), $kernel($($first,)? input.view(), output.view_mut())).unwrap();
        output.to_vec().unwrap()
    }};
}

/// Every pair of special values, and then numbers of every size.
fn pairs(stream: &Stream, rng: &mut Rng, of_bits: impl Fn(u64) -> f64) -> Vec<[f64; 2]> {
    let special = [
        0.0,
        0.5,
        1.0,
        2.0,
        2.5,
        3.0,
        0.499_999_97,
        88.7,
        709.7,
        745.0,
        1e-40,
        1e-310,
        3e38,
        1.7e308,
        f64::INFINITY,
        f64::NAN,
    ];
    let special: Vec<_> = special.into_iter().flat_map(|value| [value, -value]).collect();
    let mut any = || match rng.u32(..4) {
        0 => of_bits(rng.u64(..)),
        1 => 1.0 + (rng.f64() - 0.5) * 0.5f64.powi(rng.i32(0..30)),
        2 => f64::from(rng.i32(-9999..9999)) * std::f64::consts::FRAC_PI_2,
        _ => (rng.f64() - 0.5) * 2f64.powi(rng.i32(-4..12)),
    };
    let count = if stream.as_cudarc().is_ok() { 300_000 } else { 5_000 };
    special
        .iter()
        .flat_map(|&x| special.iter().map(move |&y| [x, y]))
        .chain((0..count).map(|_| [any(), any()]))
        .collect()
}

/// How far a result may lie from the exact one.
enum Bound {
    Ulps(f64),
    /// The greatest error, for inputs that are neither tiny nor huge.
    Fast(f64),
    None,
}

/// The host's result and the documented bound.
fn expected(name: &str, x: f64, y: f64) -> (f64, Bound) {
    use Bound::{Fast, Ulps};
    let relative = |exact: f64, factor: f64, bits| (exact, Fast(exact.abs() * factor * 0.5f64.powi(bits)));
    let angle = |exact| (exact, if x.abs() <= std::f64::consts::PI { Fast(0.5f64.powi(20)) } else { Bound::None });
    match name {
        "sqrt" => (x.sqrt(), Ulps(0.5)),
        "floor" => (x.floor(), Ulps(0.0)),
        "ceil" => (x.ceil(), Ulps(0.0)),
        "trunc" => (x.trunc(), Ulps(0.0)),
        "round" => (x.round(), Ulps(0.0)),
        "round_ties_even" => (x.round_ties_even(), Ulps(0.0)),
        "fract" => (x.fract(), Ulps(0.0)),
        "%" => (x % y, Ulps(0.0)),
        "rem_euclid" => (x.rem_euclid(y), Ulps(0.5)),
        "mul_add" => (x.mul_add(y, x), Ulps(0.5)),
        "powi" => (x.powi(-3), if (1e-9..1e9).contains(&x.abs()) { Ulps(3.0) } else { Bound::None }),
        "powf" => (x.powf(y), Ulps(2.0)),
        "exp" => (x.exp(), Ulps(3.0)),
        "exp2" => (x.exp2(), Ulps(3.0)),
        "exp_m1" => (x.exp_m1(), Ulps(3.0)),
        "ln" => (x.ln(), Ulps(2.0)),
        "log2" => (x.log2(), Ulps(3.0)),
        "log10" => (x.log10(), Ulps(3.0)),
        "ln_1p" => (x.ln_1p(), Ulps(2.0)),
        "cbrt" => (x.cbrt(), Ulps(2.0)),
        "hypot" => (x.hypot(y), Ulps(2.0)),
        "sin" => (x.sin(), Ulps(2.0)),
        "cos" => (x.cos(), Ulps(2.0)),
        "tan" => (x.tan(), Ulps(4.0)),
        "asin" => (x.asin(), Ulps(4.0)),
        "acos" => (x.acos(), Ulps(4.0)),
        "atan" => (x.atan(), Ulps(4.0)),
        "atan2" => (x.atan2(y), Ulps(4.0)),
        "sinh" => (x.sinh(), Ulps(4.0)),
        "cosh" => (x.cosh(), Ulps(3.0)),
        "tanh" => (x.tanh(), Ulps(4.0)),
        "rsqrt" => (1.0 / x.sqrt(), Ulps(2.0)),
        "fast_rsqrt" => relative(1.0 / x.sqrt(), 1.0, 21),
        "fast_sqrt" => relative(x.sqrt(), 1.0, 21),
        "fast_recip" => relative(1.0 / x, 1.0, 21),
        "fast_exp" => relative(x.exp(), 2.0 + x.abs(), 22),
        "fast_ln" => (x.ln(), Fast((1.0 + x.ln().abs()) * 0.5f64.powi(21))),
        "fast_powf" if x > 0.0 && y.abs() < 1e3 => relative(x.powf(y), 1.0 + y.abs() * (1.0 + 2.0 * x.ln().abs()), 21),
        "fast_powf" => (0.0, Bound::None),
        "fast_sin" => angle(x.sin()),
        "fast_cos" => angle(x.cos()),
        "fast_tanh" => relative(x.tanh(), 1.0, 10),
        _ => panic!("{name} has no definition"),
    }
}

macro_rules! bounds_hold {
    ($test:ident, $float:ident) => {
        #[test]
        #[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "the macro serves both widths")]
        fn $test() {
            on_each_device(|stream, rng| {
                let pairs = pairs(stream, rng, |bits| $float::from_bits(bits as _).into());
                let (pairs, mut wrong) =
                    (Vec::from_iter(pairs.iter().map(|pair| pair.map(|value| value as $float))), Vec::new());
                for (name, number) in kernels::FUNCTIONS.iter().zip(0..) {
                    let results = mapped!(stream, &pairs, kernels::apply::<$float>, number);
                    let misses = pairs.iter().zip(results).filter_map(|(&[x, y], found)| {
                        let (exact, bound) = expected(name, x.into(), y.into());
                        let (rounded, error) = (exact as $float, (f64::from(found) - exact).abs());
                        let is_usual = |value: f64| (1e-30..1e30).contains(&value.abs());
                        let ulp = f64::from(
                            rounded.abs().next_up().min($float::MAX) - rounded.abs().min($float::MAX.next_down()),
                        );
                        let is_right = match bound {
                            Bound::Ulps(_) if exact.is_nan() => found.is_nan(),
                            Bound::Ulps(_) if exact == 0.0 || rounded.is_infinite() => {
                                found.to_bits() == rounded.to_bits()
                            }
                            Bound::Ulps(most) => error <= most * ulp,
                            Bound::Fast(most) => error <= most || !is_usual(x.into()) || !is_usual(exact),
                            Bound::None => true,
                        };
                        (!is_right)
                            .then(|| format!("{name}({x:e}, {y:e}) is {found:e}, not {exact:e}: {} ulp", error / ulp))
                    });
                    wrong.extend(misses.take(3));
                }
                assert!(wrong.is_empty(), "on {:?}:\n{}", stream.device(), wrong.join("\n"));
            });
        }
    };
}

bounds_hold!(functions_of_f32_keep_their_bounds, f32);
bounds_hold!(functions_of_f64_keep_their_bounds, f64);

/// One NaN is as good as another.
fn bits<const N: usize>(values: [f32; N]) -> [u32; N] {
    values.map(|value| if value.is_nan() { 0xFFFF_FFFF } else { value.to_bits() })
}

#[test]
fn remainders_and_halves_are_the_hosts() {
    on_each_device(|stream, rng| {
        let pairs = pairs(stream, rng, |bits| f32::from_bits(bits as u32).into());
        let pairs = Vec::from_iter(pairs.iter().map(|pair| pair.map(|value| value as f32)));
        for (&[x, y], found) in pairs.iter().zip(mapped!(stream, &pairs, kernels::remainders)) {
            assert_eq!(bits(found), bits([x % 3.0, x % 0.25, 1e30 % y, -x % -y, x % 7.0, x.sqrt()]), "{x:e}, {y:e}");
        }
        for (pair, found) in pairs.iter().zip(mapped!(stream, &pairs, kernels::halves)) {
            let ([a, b], [c, d]) = (pair.map(half::f16::from_f32), pair.map(half::bf16::from_f32));
            assert_eq!(bits(found), bits([a.into(), (a / b).into(), c.into(), (-c * d).into()]), "{pair:?}");
        }
    });
}

fn extremes_are_found<T: Float + Pod + std::fmt::Debug>(stream: &Stream)
where
    (): kernels::extremes<T>,
{
    for (values, ends) in [
        ([3.0, f32::NAN, 0.5, 9.0], [0.5, 9.0]),
        ([-3.0, -0.5, -f32::NAN, -9.0], [-9.0, -0.5]),
        ([-2.0, 1.0, -1.0, 2.0], [-2.0, 2.0]),
    ] {
        let (input, mut found) =
            (stream.upload(&values.map(T::from)).unwrap(), stream.upload(&[99.0, -99.0].map(T::from)).unwrap());
        stream.launch(Launch::exact(2, 2), kernels::extremes(input.view(), found.view_mut())).unwrap();
        assert_eq!(found.to_vec().unwrap(), ends.map(T::from));
    }
}

#[test]
fn floats_are_lowered_and_raised_atomically() {
    on_each_device(|stream, _| {
        [extremes_are_found::<f32>, extremes_are_found::<f64>].iter().for_each(|check| check(stream))
    });
}

#[test]
fn arrays_are_compared_and_turned_round() {
    on_each_device(|stream, rng| {
        let pairs: Vec<[[u8; 32]; 2]> =
            (0..500).map(|_| [(); 2].map(|()| [(); 32].map(|()| 200 * u8::from(rng.u32(..40) == 0)))).collect();
        let expected = pairs.iter().map(|[a, b]| [i32::from(a == b), a.cmp(b) as i32]);
        assert_eq!(mapped!(stream, &pairs, kernels::compare), Vec::from_iter(expected));

        let mut groups = stream.upload(&Vec::from_iter(0..48)).unwrap();
        stream.launch(Launch::exact(1, 32), kernels::reverse_groups::<24>(groups.view_mut())).unwrap();
        stream.launch(Launch::exact(1, 32), kernels::reverse_groups::<2>(groups.view_mut())).unwrap();
        assert_eq!(
            groups.to_vec().unwrap(),
            Vec::from_iter((0..48).map(|index| index / 24 * 24 + 23 - (index ^ 1) % 24))
        );
    });
}

#[test]
fn grids_have_three_dimensions_and_collectives_work_in_them() {
    on_each_device(|stream, _| {
        let (size, mut points) = ([11, 7, 9], stream.alloc(11 * 7 * 9).unwrap());
        stream
            .launch(Launch::covering(size, [6, 5, 4]).shared_bytes(512), kernels::coordinates(size, points.view_mut()))
            .unwrap();
        let point = |index| [index % 11, index / 11 % 7, index / 77];
        let expected = (0..points.len()).map(point).map(|[x, y, z]| [x, y, z, (z % 4 * 5 + y % 5) * 6 + x % 6]);
        assert_eq!(points.to_vec().unwrap(), Vec::from_iter(expected));

        let flat = stream.launch(Launch::grid([1, 1], [8, 8]), kernels::reverse_groups::<2>(SliceMut::default()));
        assert!(matches!(flat, Err(Error::LaunchShape { asked: 2, most: 1, .. })), "{flat:?}");
    });
}

const CHILD: &str = "WARPSMITH_TEST_CHILD";

/// Runs the current test again in a process of its own, with an argument.
fn child(argument: impl ToString) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(CHILD, argument.to_string())
        .output()
        .unwrap()
}

fn run_once(device: &Device, call: impl Call) -> Result<(), Error> {
    device.stream().launch(Launch::exact(2, 64).shared_bytes(32), call).and_then(|()| device.stream().synchronize())
}

/// CUDA does no more work in a process after a failed check.
#[test]
fn a_gpu_names_the_kernel_and_its_mistake() {
    let Some(device) = gpu() else { return };
    if let Ok(mistake) = std::env::var(CHILD) {
        let mut items = device.stream().zeros(3).unwrap();
        return println!(
            "{}",
            run_once(&device, kernels::blunder(mistake.parse().unwrap(), items.view_mut())).unwrap_err()
        );
    }
    let global = "index 8 is out of bounds of 3 items in global memory";
    let shared = "index 8 is out of bounds of 8 items in shared memory";
    for (mistake, expected) in [global, global, global, shared, "a range that ends at 8", "panicked"].iter().enumerate()
    {
        let output = child(mistake);
        let expected = format!("kernel `blunder`, block [1, 0, 0], thread [37, 0, 0]: {expected}");
        assert!(String::from_utf8_lossy(&output.stdout).contains(&expected), "{output:?}");
    }
}

#[test]
fn the_emulator_refuses_a_gpus_memory() {
    let Some(device) = gpu() else { return };
    let mut items = device.stream().zeros(2).unwrap();
    let fault = emulator::run(
        kernels::reverse_groups::<2>(items.view_mut()),
        emulator::Shape { blocks: 1, threads: 1, shared_bytes: 0 },
        1,
    );
    assert_eq!(fault.unwrap_err().kind, emulator::FaultKind::NotHostMemory);
}

#[test]
fn kernels_print() {
    if let Ok(index) = std::env::var(CHILD) {
        let device = &devices(1)[index.parse::<usize>().unwrap()];
        let items = device.stream().upload(&[0.1, -2.5, 1e30]).unwrap();
        return run_once(device, warpsmith_kernels_printing::describe(items.view())).unwrap();
    }
    for output in (0..devices(1).len()).map(child) {
        for line in [
            "item 00 is 0.1, 100% [0, 0]\n",
            "item 01 is -2.5, 100% [-3, -3]\n",
            "item 02 is 1000000000000000000000000000000, ",
        ] {
            assert!(String::from_utf8_lossy(&output.stdout).contains(line), "{output:?}");
        }
    }
}
