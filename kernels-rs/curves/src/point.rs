//! Adding points of a curve y² = x³ + b. All of a warp must call each method together.

use warpsmith_simt::{Slice, SliceMut, warp};

use crate::coordinate::{Chunk, Coordinate};

/// The point (x / zz, y / zzz), where zz³ = zzz². At infinity zz is 0.
#[derive(Clone, Copy)]
pub struct Point<const N: usize, const LANES: usize> {
    pub x: Coordinate<N, LANES>,
    pub y: Coordinate<N, LANES>,
    pub zz: Coordinate<N, LANES>,
    pub zzz: Coordinate<N, LANES>,
}

impl<const N: usize, const LANES: usize> Point<N, LANES> {
    pub const INFINITY: Self =
        Self { x: Coordinate::ZERO, y: Coordinate::ZERO, zz: Coordinate::ZERO, zzz: Coordinate::ZERO };

    /// One lane may call this alone.
    #[inline(always)]
    pub fn load(points: Slice<Chunk>, index: usize) -> Self {
        let load = |coordinate: usize| Coordinate::load(points, 4 * index + coordinate);
        Self { x: load(0), y: load(1), zz: load(2), zzz: load(3) }
    }

    /// One lane may call this alone.
    #[inline(always)]
    pub fn store(self, points: SliceMut<Chunk>, index: usize) {
        self.x.store(points, 4 * index);
        self.y.store(points, 4 * index + 1);
        self.zz.store(points, 4 * index + 2);
        self.zzz.store(points, 4 * index + 3);
    }

    #[inline(always)]
    pub fn shuffle_xor(self, flip: u32) -> Self {
        let Self { x, y, zz, zzz } = self;
        Self { x: x.shuffle_xor(flip), y: y.shuffle_xor(flip), zz: zz.shuffle_xor(flip), zzz: zzz.shuffle_xor(flip) }
    }

    #[inline(always)]
    fn choose(first: bool, a: Self, b: Self) -> Self {
        let choose = |a, b| Coordinate::choose(first, a, b);
        Self { x: choose(a.x, b.x), y: choose(a.y, b.y), zz: choose(a.zz, b.zz), zzz: choose(a.zzz, b.zzz) }
    }

    #[inline(always)]
    pub fn double(self) -> Self {
        let (run, x_square) = (self.y + self.y, self.x.square());
        let (square, rise) = (run.square(), x_square + x_square + x_square);
        let (cube, scaled) = (run * square, self.x * square);
        let x = rise.square() - scaled - scaled;
        let y = Coordinate::difference_of_products([rise, scaled - x, self.y, cube]);
        Self { x, y, zz: self.zz * square, zzz: self.zzz * cube }
    }

    /// Adds the point (x, y), or leaves this as it is if `skip`.
    #[inline(always)]
    pub fn add_affine(self, x: Coordinate<N, LANES>, y: Coordinate<N, LANES>, skip: bool) -> Self {
        let (one, is_first) = (Coordinate::one(), self.zz.is_zero() & !skip);
        let this = Self::choose(is_first, Self { x, y, zz: one, zzz: one }, self);
        this.add_scaled(x * this.zz, y * this.zzz, skip | is_first)
    }

    #[inline(always)]
    pub fn add(self, other: Self) -> Self {
        let is_first = self.zz.is_zero();
        let (this, skip) = (Self::choose(is_first, other, self), is_first | other.zz.is_zero());
        let (x, y) = (other.x * this.zz, other.y * this.zzz);
        let [zz, zzz] = [other.zz, other.zzz].map(|z| Coordinate::choose(skip, Coordinate::one(), z));
        Self { x: this.x * zz, y: this.y * zzz, zz: this.zz * zz, zzz: this.zzz * zzz }.add_scaled(x, y, skip)
    }

    /// Adds the point that has these coordinates and this one's zz and zzz. Neither is at infinity, unless `skip`.
    ///
    /// The slope is rise / run. A tangent differs from a chord only in those two and in one term, so equal points cost
    /// one square more. Opposite points have a run of 0, which gives infinity.
    #[inline(always)]
    fn add_scaled(self, x: Coordinate<N, LANES>, y: Coordinate<N, LANES>, skip: bool) -> Self {
        let (mut run, mut rise) = (x - self.x, y - self.y);
        let is_tangent = run.is_zero() & rise.is_zero() & !skip;
        if warp::any(is_tangent) {
            let square = self.x.square();
            run = Coordinate::choose(is_tangent, self.y + self.y, run);
            rise = Coordinate::choose(is_tangent, square + square + square, rise);
        }
        let or_kept = |kept, new| Coordinate::choose(skip, kept, new);
        let square = run.square();
        let (cube, scaled, zz) = (run * square, self.x * square, or_kept(self.zz, self.zz * square));
        let zzz = or_kept(self.zzz, self.zzz * cube);
        let x =
            or_kept(self.x, rise.square() - Coordinate::choose(is_tangent, Coordinate::ZERO, cube) - scaled - scaled);
        let y = or_kept(self.y, Coordinate::difference_of_products([rise, scaled - x, self.y, cube]));
        Self { x, y, zz, zzz }
    }
}
