//! Reads QR and other bar codes, dark on light or light on dark, at any contrast.

use rxing::BarcodeFormat::{self, *};
use rxing::{DecodeHints, RXingResultMetadataType, RXingResultMetadataValue};

use super::faint::PALE;
use super::finders::{self, Site};
use super::shapes::shapes;
use super::{Bitmap, Histogram, Raster, Rect, mended_qr};

/// What one code says.
#[derive(Debug, PartialEq, Eq)]
pub struct Barcode {
    /// Such as `QR code`.
    pub name: &'static str,
    /// Its text as UTF-8, or its bytes if they are no text.
    pub bytes: Vec<u8>,
}

/// ITF and Codabar are left out. They have no check, and any stripes read as one of them sooner or later.
const FORMATS: [(BarcodeFormat, &str); 10] = [
    (QR_CODE, "QR code"),
    (MICRO_QR_CODE, "Micro QR code"),
    (DATA_MATRIX, "Data Matrix code"),
    (AZTEC, "Aztec code"),
    (PDF_417, "PDF417 code"),
    (CODE_128, "Code 128 bar code"),
    (CODE_93, "Code 93 bar code"),
    (CODE_39, "Code 39 bar code"),
    (EAN_13, "EAN-13 bar code"),
    (UPC_A, "UPC-A bar code"),
];

const MOST_SITES: usize = 512;
/// A picture is made smaller before all of it is read.
const LONGEST_SIDE: usize = 1500;

/// How hard to look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// For any picture: QR codes anywhere, and other codes only if there is little else. It finds the first of those
    /// that a full effort does.
    Glance,
    /// For a picture in which something is known to be hidden.
    Full,
}

/// The codes in a picture, each text once.
pub fn read(picture: &Raster, effort: Effort) -> Vec<Barcode> {
    let grey = picture.on_paper();
    let histogram = Histogram::of_some(&grey.colours[0]);
    let (middle, two_tones) = histogram.split();
    // A code that anyone can scan stands out from its ground.
    if effort == Effort::Glance && histogram.quantile(0.999) - histogram.quantile(0.001) <= PALE {
        return Vec::new();
    }
    let dark = Bitmap::of(&grey.colours[0], grey.width, |sample| sample <= middle);
    // A code may lie wholly in the picture's dark part or in its light one.
    let cuts =
        [0..=middle, middle.saturating_add(1)..=255].into_iter().filter_map(|part| histogram.split_within(part, PALE));
    let at_cut = |cut| match cut == middle {
        true => at_sites(&grey, &dark, middle),
        false => at_sites(&grey, &Bitmap::of(&grey.colours[0], grey.width, |sample| sample <= cut), cut),
    };
    let mut codes = Vec::new();
    for code in super::each_of(grey.width * grey.height, [middle].into_iter().chain(cuts), at_cut).into_iter().flatten()
    {
        codes.extend(Some(code).filter(|code| !codes.contains(code)));
    }
    if codes.is_empty() && effort == Effort::Full && two_tones < 0.999 {
        // What has come through the air is speckled, and its light or its dark parts have spread.
        let smooth = grey.blurred();
        for (grey, cut) in
            [&smooth, &grey].into_iter().flat_map(|grey| [128, 160, 192, 208, 224, 96, 64].map(|cut| (grey, cut)))
        {
            codes = at_sites(grey, &Bitmap::of(&grey.colours[0], grey.width, |sample| sample <= cut), cut);
            if !codes.is_empty() {
                break;
            }
        }
    }
    let ink = dark.count(dark.bounds()) as f64 / dark.bounds().area() as f64;
    let is_mostly_code = two_tones > 0.9 && (0.12..0.88).contains(&ink) && dark.busyness() * grey.width as f64 > 3.0;
    if codes.is_empty() && grey.width.max(grey.height) >= 10 && (is_mostly_code || effort == Effort::Full) {
        // The library wants a few pixels for each module.
        let zoom = (300 / grey.width.max(grey.height)).clamp(1, 3);
        let whole = grey.fitted(LONGEST_SIDE);
        let whole = whole.resize(zoom * whole.width, zoom * whole.height);
        codes.extend([false, true].into_iter().find_map(|is_inverted| decode(&whole, middle, is_inverted, &FORMATS)));
    }
    if codes.is_empty() && (two_tones > 0.6 || effort == Effort::Full) {
        codes.extend(mended_qr::read(&grey).map(|bytes| Barcode { name: FORMATS[0].1, bytes }));
    }
    codes
}

/// What the QR codes of a picture say, row by row, even if several say the same.
pub fn in_rows(picture: &Raster) -> Vec<Vec<u8>> {
    let grey = picture.on_paper();
    let (middle, _) = Histogram::of_some(&grey.colours[0]).split();
    let mut codes = sited(&grey, &Bitmap::of(&grey.colours[0], grey.width, |sample| sample <= middle), middle);
    codes.sort_by_key(|(area, _)| area.centre()[1]);
    for row in codes.chunk_by_mut(|a, b| b.0.centre()[1] - a.0.centre()[1] < a.0.height() / 2) {
        row.sort_by_key(|(area, _)| area.left);
    }
    codes.into_iter().map(|(_, code)| code.bytes).collect()
}

/// Whether a code can be read in this part of a bitmap.
pub(crate) fn is_in(ink: &Bitmap, area: Rect) -> bool {
    let shade = |x, y| if ink.get(x, y) == Some(true) { 0 } else { 255 };
    let drawn = area.rows().flat_map(|y| (area.left..area.right).map(move |x| shade(x, y)));
    !read(&Raster::new(area.width(), vec![drawn.collect()]), Effort::Glance).is_empty()
}

/// The QR codes that the `dark` pixels make, which are those up to `middle`, or that the others make.
fn sited(grey: &Raster, dark: &Bitmap, middle: u8) -> Vec<(Rect, Barcode)> {
    let mut codes = Vec::<(Rect, Barcode)>::new();
    for (is_inverted, ink) in [(false, dark), (true, &dark.inverted())] {
        for site in finders::sites(ink, &shapes(ink)).into_iter().take(MOST_SITES) {
            let code = decode(&squared(grey, site), middle, is_inverted, &FORMATS[..1]);
            let is_new =
                |code: &Barcode| !codes.iter().any(|(area, other)| other == code && area.overlaps(site.bounds));
            codes.extend(code.filter(is_new).map(|code| (site.bounds, code)));
        }
    }
    codes
}

/// The same, each text once.
fn at_sites(grey: &Raster, dark: &Bitmap, middle: u8) -> Vec<Barcode> {
    let mut codes = Vec::new();
    for (_, code) in sited(grey, dark, middle) {
        codes.extend(Some(code).filter(|code| !codes.contains(code)));
    }
    codes
}

/// A site with a module around it, and five pixels each way for a module.
fn squared(grey: &Raster, Site { bounds, finder }: Site) -> Raster {
    let site = grey.crop(bounds.grown(finder.map(|side| side / 7), grey.bounds()));
    site.resize(site.width * 35 / finder[0], site.height * 35 / finder[1])
}

/// Samples up to `middle` are dark.
fn decode(grey: &Raster, middle: u8, is_inverted: bool, formats: &[(BarcodeFormat, &'static str)]) -> Option<Barcode> {
    const QUIET_ZONE: usize = 24;
    let (width, height) = (grey.width + 2 * QUIET_ZONE, grey.height + 2 * QUIET_ZONE);
    let mut framed = vec![255; width * height];
    for (framed, row) in framed.chunks_mut(width).skip(QUIET_ZONE).zip(grey.colours[0].chunks(grey.width)) {
        for (framed, &sample) in framed[QUIET_ZONE..].iter_mut().zip(row) {
            *framed = if (sample > middle) == is_inverted { 0 } else { 255 };
        }
    }
    let detect = |framed: &[u8]| {
        let possible = Some(formats.iter().map(|(format, _)| *format).collect());
        let mut hints = DecodeHints { PossibleFormats: possible, ..DecodeHints::default() };
        rxing::helpers::detect_in_luma_with_hints(framed.into(), width as u32, height as u32, None, &mut hints).ok()
    };
    let read = detect(&framed)?;
    let &(format, name) = formats.iter().find(|(format, _)| format == read.getBarcodeFormat())?;
    // Among many lines of noise, one has the right check digit. True bars still read when that line is wiped out.
    if let [start, end] = read.getPoints()
        && matches!(format, EAN_13 | UPC_A)
        && grey.width.min(grey.height) > 32
    {
        let is_across = (start.x - end.x).abs() > (start.y - end.y).abs();
        for (at, sample) in framed.iter_mut().enumerate() {
            let distance = if is_across { (at / width) as f32 - start.y } else { (at % width) as f32 - start.x };
            if distance.abs() < 3.0 {
                *sample = 255;
            }
        }
        detect(&framed).filter(|again| again.getText() == read.getText())?;
    }
    let bytes = match read.getRXingResultMetadata().get(&RXingResultMetadataType::BYTE_SEGMENTS) {
        Some(RXingResultMetadataValue::ByteSegments(parts)) if str::from_utf8(&parts.concat()).is_err() => {
            parts.concat()
        }
        _ => read.getText().into(),
    };
    // Stripes make up a short code of one row by chance.
    let is_row = matches!(format, CODE_39 | CODE_93 | CODE_128);
    (bytes.len() > 3 * usize::from(is_row)).then_some(Barcode { name, bytes })
}
