//! The TIFF tags that are read.

pub const WIDTH: u16 = 256;
pub const HEIGHT: u16 = 257;
pub const BITS_PER_SAMPLE: u16 = 258;
pub const COMPRESSION: u16 = 259;
pub const PHOTOMETRIC: u16 = 262;
pub const FILL_ORDER: u16 = 266;
pub const SAMPLES_PER_PIXEL: u16 = 277;
pub const ROWS_PER_STRIP: u16 = 278;
pub const PLANAR: u16 = 284;
pub const PREDICTOR: u16 = 317;
pub const COLOUR_MAP: u16 = 320;
pub const TILE_WIDTH: u16 = 322;
pub const TILE_HEIGHT: u16 = 323;
pub const SUBSAMPLING: u16 = 530;

pub const XMP: u16 = 700;
pub const PHOTOSHOP: u16 = 34377;

// Pairs of offsets and lengths.
pub const STRIPS: [u16; 2] = [273, 279];
pub const TILES: [u16; 2] = [324, 325];
pub const THUMBNAIL: [u16; 2] = [513, 514];

/// Reduced pictures, EXIF, GPS and interoperability.
pub const SUBDIRECTORIES: [u16; 4] = [330, 34665, 34853, 40965];

/// JPEG tables, XMP, IPTC, Photoshop's resources and layers, maker notes, DNG's private data, content credentials.
pub const WITH_FILES: [u16; 8] = [347, XMP, 33723, PHOTOSHOP, 37724, 37500, 50740, 52545];
