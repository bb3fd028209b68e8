//! The quantised DCT coefficients of a JPEG picture.

/// Row by row, with DC as its own value and not as the difference that is coded.
pub type Block = [i16; 64];

/// The place in a [`Block`] of each coefficient in the order in which they are coded.
pub const ZIGZAG: [u8; 64] = {
    let (mut order, mut next, mut diagonal) = ([0; 64], 0, 0);
    while diagonal < 15 {
        let mut step = 0;
        while step <= diagonal {
            let row = if diagonal % 2 == 1 { step } else { diagonal - step };
            if row < 8 && diagonal - row < 8 {
                order[next] = 8 * row + diagonal - row;
                next += 1;
            }
            step += 1;
        }
        diagonal += 1;
    }
    order
};

/// All that a JPEG picture is, short of its pixels.
#[derive(Debug)]
pub struct Coefficients {
    /// In pixels.
    pub width: u16,
    /// In pixels.
    pub height: u16,
    /// One for grey, three for colour, or four for CMYK.
    pub components: Vec<Component>,
}

/// One channel's blocks. Each pair counts across and then down.
#[derive(Debug)]
pub struct Component {
    /// Its blocks in one minimum coded unit (MCU).
    pub sampling: [usize; 2],
    /// The blocks that hold pixels.
    pub real: [usize; 2],
    /// Those, and the ones that only fill the last MCUs.
    pub padded: [usize; 2],
    /// What each coefficient was divided by.
    pub steps: [u16; 64],
    /// Rows of `padded[0]` blocks. The last are missing if the file is far too short for them.
    pub blocks: Vec<Block>,
}
