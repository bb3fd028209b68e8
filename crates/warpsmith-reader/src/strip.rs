//! Where one line of writing runs, and how it is cut out for the networks that read.

use warpsmith_media::image::Rect;

use crate::networks::Picture;
use crate::pyramid::Pyramid;

/// A cut has so many rows, with these margins above the capitals and below the baseline, in heights of a capital.
/// `training/samples.py` cuts in the same way.
pub(crate) const ROWS: usize = 32;
const ABOVE: f32 = 0.38;
const BELOW: f32 = 0.47;
/// The networks give scores for each so many columns.
pub(crate) const STRIDE: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct Strip {
    /// The ends of a line halfway up the capitals, in the order of reading.
    pub start: [f32; 2],
    pub end: [f32; 2],
    /// Of the capitals. It is negative if their tops lie on the right hand of one who walks from start to end.
    pub height: f32,
    /// How far below that line the writing runs at even steps along it, in heights. A straight line has none.
    pub bends: Vec<f32>,
    /// That it is writing at all.
    pub odds: f32,
    /// How well it was measured, up to 1.
    pub trust: f32,
}

/// One way of cutting a strip out.
#[derive(Clone, Copy)]
pub(crate) struct Framing {
    /// How much more than the usual height it takes in.
    pub room: f32,
    pub widening: f32,
    /// How far it goes on past the ends, in heights.
    pub overhang: f32,
}

impl Framing {
    pub const USUAL: Self = Self { room: 1.0, widening: 1.0, overhang: 0.9 };
}

impl Strip {
    pub fn length(&self) -> f32 {
        (self.end[0] - self.start[0]).hypot(self.end[1] - self.start[1])
    }

    pub fn merit(&self) -> f32 {
        self.odds * self.odds * self.trust * self.length()
    }

    /// Steps of one pixel along the writing, and down it.
    pub fn axes(&self) -> [[f32; 2]; 2] {
        let [x, y] = [0, 1].map(|axis| (self.end[axis] - self.start[axis]) / self.length());
        [[x, y], [-y, x].map(|part| part * self.height.signum())]
    }

    /// How far along and down from its start a point lies.
    pub fn locate(&self, point: [f32; 2]) -> [f32; 2] {
        self.axes().map(|[x, y]| x * (point[0] - self.start[0]) + y * (point[1] - self.start[1]))
    }

    pub fn centre(&self) -> [f32; 2] {
        [0, 1].map(|axis| self.start[axis].midpoint(self.end[axis]))
    }

    /// It may reach past the picture's right and bottom edges.
    pub fn area(&self) -> Rect {
        let reach = 0.7 * self.height.abs() * (1.0 + self.bends.iter().fold(0.0, |most, bend| bend.abs().max(most)));
        let [left, top] = [0, 1].map(|axis| (self.start[axis].min(self.end[axis]) - reach) as usize);
        let [right, bottom] = [0, 1].map(|axis| (self.start[axis].max(self.end[axis]) + reach) as usize + 1);
        Rect { left, top, right, bottom }
    }

    /// A quick test of whether it may reach an area.
    pub fn comes_near(&self, area: Rect) -> bool {
        let (top, bottom) = (self.start[1].min(self.end[1]), self.start[1].max(self.end[1]));
        top - self.height.abs() < area.bottom as f32 && bottom + self.height.abs() > area.top as f32
    }

    /// In the picture, from a part of a level that starts at `corner`.
    pub fn placed(self, zoom: f32, corner: [f32; 2]) -> Self {
        let [start, end] = [self.start, self.end].map(|point| [0, 1].map(|axis| (point[axis] + corner[axis]) * zoom));
        Self { start, end, height: self.height * zoom, ..self }
    }

    pub fn transposed(self) -> Self {
        let ([a, b], [c, d]) = (self.start, self.end);
        Self { start: [b, a], end: [d, c], height: -self.height, ..self }
    }

    /// The first bit of `flips` has it read from the other end, and the second has it read upside down.
    pub fn flipped(mut self, flips: usize) -> Self {
        if flips & 1 != 0 {
            (self.start, self.end, self.height) = (self.end, self.start, -self.height);
            self.bends.reverse();
        }
        if flips & 2 != 0 {
            self.height = -self.height;
            self.bends.iter_mut().for_each(|bend| *bend = -*bend);
        }
        self
    }

    /// Takes in a strip that runs along the same line and touches it, and says whether it did.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let (height, length) = (self.height.abs(), self.length());
        let [[from, first_off], [to, last_off]] = [other.start, other.end].map(|point| self.locate(point));
        let slack = height * (0.55 + self.bends.iter().fold(0.0, |most, bend| bend.abs().max(most)));
        let is_same = (0.55..if other.trust < 0.5 { 2.6 } else { 1.8 }).contains(&(other.height / self.height))
            && first_off.abs().min(last_off.abs()) < slack
            && first_off.abs().max(last_off.abs()) < slack + 0.1 * other.length()
            && from < length + height
            && to > -height;
        if is_same && other.trust > 0.5 && (from < -height || to > length + height) {
            let ([along, _], start) = (self.axes(), self.start);
            let further = |far: f32, own: [f32; 2], more: f32| match more > 3.0 * height && other.trust >= self.trust {
                true => own,
                false => [0, 1].map(|axis| start[axis] + far * along[axis]),
            };
            (self.start, self.end) =
                (further(from.min(0.0), other.start, -from), further(to.max(length), other.end, to - length));
            if self.length() > 1.1 * length {
                self.bends.clear();
            }
        }
        is_same
    }

    /// How many columns its cut has.
    pub fn columns(&self, Framing { room, widening, overhang }: Framing) -> usize {
        let height = self.height.abs();
        let columns = (self.length() + 2.0 * overhang * height) * widening * ROWS as f32
            / ((1.0 + ABOVE + BELOW) * height * room);
        (columns as usize).max(ROWS).next_multiple_of(STRIDE)
    }

    /// Red, green and blue, each around its mean, and together with a spread of one.
    pub fn cut(&self, pyramid: &Pyramid, framing: Framing) -> Picture<f32> {
        /// Higher writing is cut from a smaller level, so that no pixel is passed over.
        const HIGHEST: f32 = 22.0;
        let (height, columns, [along, down]) = (self.height.abs(), self.columns(framing), self.axes());
        let halvings = ((height / HIGHEST).log2().ceil() as usize).min(pyramid.levels.len() - 1);
        let (level, zoom) = (&pyramid.levels[halvings], 0.5f32.powi(halvings as i32));
        let (length, row_step) = (self.length(), (1.0 + ABOVE + BELOW) * height * framing.room / ROWS as f32);
        let column_step = (length + 2.0 * framing.overhang * height) / columns as f32;
        let column_tops: Vec<[f32; 2]> = (0..columns)
            .map(|column| {
                let far = (column as f32 + 0.5) * column_step - framing.overhang * height;
                let off =
                    ((BELOW - ABOVE) / 2.0 + self.bend(far / length)) * height - row_step * (ROWS - 1) as f32 / 2.0;
                [0, 1].map(|axis| (self.start[axis] + far * along[axis] + off * down[axis]) * zoom - 0.5)
            })
            .collect();
        let (channels, mut pixels, mut total) = (level.rgb(), Vec::with_capacity(ROWS * columns), [0.0; 4]);
        let sample = |x: usize, y: usize| {
            let is_inside = x < level.width && y < level.height;
            let [red, green, blue] =
                if is_inside { channels.map(|own| own[y * level.width + x]) } else { pyramid.surround };
            [red, green, blue, 0].map(f32::from)
        };
        let mix = |first: [f32; 4], second: [f32; 4], share: f32| -> [f32; 4] {
            std::array::from_fn(|lane| first[lane] + (second[lane] - first[lane]) * share)
        };
        for lower in (0..ROWS).map(|row| down.map(|part| part * row as f32 * row_step * zoom)) {
            for top in &column_tops {
                let ((x, right), (y, below)) = (split(top[0] + lower[0]), split(top[1] + lower[1]));
                let across = |y: usize| mix(sample(x, y), sample(x.wrapping_add(1), y), right);
                let own = mix(across(y), across(y.wrapping_add(1)), below);
                total = std::array::from_fn(|lane| total[lane] + own[lane]);
                pixels.push(own);
            }
        }
        let (mean, mut squares) = (total.map(|own| own / pixels.len() as f32), [0.0; 4]);
        for own in &mut pixels {
            *own = std::array::from_fn(|lane| own[lane] - mean[lane]);
            squares = std::array::from_fn(|lane| squares[lane] + own[lane] * own[lane]);
        }
        let spread = (squares.iter().sum::<f32>() / (3 * pixels.len()) as f32).sqrt();
        let scale = 1.0 / (spread + 0.02 * 127.5);
        pixels.as_flattened_mut().iter_mut().for_each(|value| *value *= scale);
        Picture { width: columns, pixels }
    }

    fn bend(&self, share: f32) -> f32 {
        let Some(last) = self.bends.len().checked_sub(1) else { return 0.0 };
        let (step, rest) = split(share.clamp(0.0, 1.0) * last as f32);
        self.bends[step] * (1.0 - rest) + self.bends[last.min(step + 1)] * rest
    }
}

/// The whole part, which wraps if it is negative, and the rest.
fn split(place: f32) -> (usize, f32) {
    let whole = place as isize - isize::from(place < 0.0);
    (whole as usize, place - whole as f32)
}
