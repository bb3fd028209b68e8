//! The `.ptau` format.
//!
//! For a power p and n = 2ᵖ, a file has the powers of a secret τ in four *series*: τⁱ in G1 for i below 2n − 1, and τⁱ in
//! G2, α · τⁱ in G1 and β · τⁱ in G1 for i below n. A prepared file also has each series' transforms of length 1, 2, 4
//! and so on, one after another.

use std::ops::RangeInclusive;
use std::path::Path;

use warpsmith_curves::{Curve, G2, Point};

use crate::container::{Container, Format, Kind, Writer, base_prime, prime_bytes, read_prime};
use crate::curve_name::with_curve;
use crate::error::invalid;
use crate::{CurveName, Error, Result};

/// BN254 has no roots of unity for more.
const POWERS: RangeInclusive<u32> = 1..=28;

/// For the steps that hold a whole series in memory.
const MAX_POWER_IN_MEMORY: u32 = 26;

pub const HEADER: Kind = Kind(1, "header section");
pub const BETA_G2: Kind = Kind(6, "section of beta in G2");
pub const CONTRIBUTIONS: Kind = Kind(7, "section of contributions");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Series {
    pub plain: Kind,
    pub prepared: Kind,
}

pub const TAU_G1: Series =
    Series { plain: Kind(2, "section of tau's powers in G1"), prepared: Kind(12, "prepared section of tau in G1") };
pub const TAU_G2: Series =
    Series { plain: Kind(3, "section of tau's powers in G2"), prepared: Kind(13, "prepared section of tau in G2") };
pub const ALPHA: Series =
    Series { plain: Kind(4, "section of alpha times tau's powers"), prepared: Kind(14, "prepared section of alpha") };
pub const BETA: Series =
    Series { plain: Kind(5, "section of beta times tau's powers"), prepared: Kind(15, "prepared section of beta") };

const PLAIN_SECTIONS: usize = 7;
const FORMAT: Format = Format {
    magic: b"ptau",
    name: "a file of powers of tau",
    kinds: &[
        HEADER,
        TAU_G1.plain,
        TAU_G2.plain,
        ALPHA.plain,
        BETA.plain,
        BETA_G2,
        CONTRIBUTIONS,
        TAU_G1.prepared,
        TAU_G2.prepared,
        ALPHA.prepared,
        BETA.prepared,
    ],
};

/// Calls a function for each series in the file's order, with the type of its points.
macro_rules! for_each_series {
    ($function:ident::<$curve:ty>($($argument:expr),*)) => {{
        use warpsmith_curves::{G1, G2};
        use $crate::ptau::{ALPHA, BETA, TAU_G1, TAU_G2};
        $function::<G1<$curve>>(TAU_G1, $($argument),*)?;
        $function::<G2<$curve>>(TAU_G2, $($argument),*)?;
        $function::<G1<$curve>>(ALPHA, $($argument),*)?;
        $function::<G1<$curve>>(BETA, $($argument),*)?;
    }};
}

pub(crate) use for_each_series;

impl Series {
    /// The power of its longest transform.
    pub fn top(self, power: u32) -> u32 {
        power + u32::from(self == TAU_G1)
    }

    pub fn len(self, power: u32) -> usize {
        (1 << self.top(power)) - usize::from(self == TAU_G1)
    }

    pub fn prepared_len(self, power: u32) -> usize {
        (2 << self.top(power)) - 1
    }
}

/// A `.ptau` file that has the right form. Its points stay on the disk until they are needed.
#[derive(Clone, Debug)]
pub struct Powers {
    pub(crate) file: Container,
    curve: CurveName,
    pub(crate) power: u32,
    /// It is larger if the file was cut down from a larger one.
    pub(crate) ceremony_power: u32,
    is_prepared: bool,
}

pub fn check_power(power: u32) -> Result<u32> {
    let (least, most) = POWERS.into_inner();
    POWERS
        .contains(&power)
        .then_some(power)
        .ok_or_else(|| invalid!("the power is {power}, and must be from {least} to {most}"))
}

/// Writes all up to the first series.
pub fn start<'a, C: Curve>(
    out: &'a mut (dyn std::io::Write + Send),
    powers: [u32; 2],
    is_prepared: bool,
) -> Result<Writer<'a>> {
    let mut writer = Writer::start(out, &FORMAT, if is_prepared { FORMAT.kinds.len() } else { PLAIN_SECTIONS })?;
    writer.section(HEADER, &[prime_bytes(base_prime::<C>()), powers.map(u32::to_le_bytes).concat()].concat())?;
    Ok(writer)
}

impl Powers {
    /// Reads the header, and checks that its power matches the sections.
    ///
    /// # Errors
    /// If it cannot be read, or breaks the format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        fn check<P: Point>(series: Series, Powers { file, power, is_prepared, .. }: &Powers) -> Result<()> {
            file.check_count::<P>(series.plain, series.len(*power))?;
            if *is_prepared { file.check_count::<P>(series.prepared, series.prepared_len(*power)) } else { Ok(()) }
        }
        let file = Container::open(path.as_ref(), &FORMAT)?;
        let (prime, power, ceremony_power) = file.read(HEADER, |header| {
            Ok((read_prime(header)?, check_power(header.u32()?)?, check_power(header.u32()?)?))
        })?;
        let curve = CurveName::with_base_prime(&prime)
            .ok_or_else(|| invalid!("the file's prime is that of neither BN254 nor BLS12-381"))?;
        if ceremony_power < power {
            return Err(invalid!("the file's power is {power}, which is above its ceremony's of {ceremony_power}"));
        }
        let sections = file.index()?;
        let is_prepared = FORMAT.kinds[PLAIN_SECTIONS..].iter().any(|&kind| sections.place(kind).is_some());
        let powers = Self { file, curve, power, ceremony_power, is_prepared };
        with_curve!(curve, |C| {
            for_each_series!(check::<C>(&powers));
            powers.file.check_count::<G2<C>>(BETA_G2, 1)
        })?;
        Ok(powers)
    }

    /// The curve of its points.
    pub fn curve(&self) -> CurveName {
        self.curve
    }

    /// It serves circuits of up to 2 to this power rows: one for each constraint and public value, and one more.
    pub fn power(&self) -> u32 {
        self.power
    }

    /// Whether `prepare phase2` has run, which a setup needs.
    pub fn is_prepared(&self) -> bool {
        self.is_prepared
    }

    pub(crate) fn check_fits_memory(&self) -> Result<()> {
        let too_large = || {
            Error::OverLimit(format!(
                "the power is {}, and the limit for this step is {MAX_POWER_IN_MEMORY}",
                self.power
            ))
        };
        (self.power <= MAX_POWER_IN_MEMORY).then_some(()).ok_or_else(too_large)
    }

    pub(crate) fn series<P: Point>(&self, series: Series) -> Result<Vec<P>> {
        self.file.points(series.plain, 0..series.len(self.power))
    }

    /// The prepared transform of `len` points.
    pub(crate) fn transform<P: Point>(&self, series: Series, len: usize) -> Result<Vec<P>> {
        self.file.points(series.prepared, len - 1..2 * len - 1)
    }

    pub(crate) fn first<P: Point>(&self, kind: Kind) -> Result<P> {
        Ok(self.file.points(kind, 0..1)?[0])
    }
}
