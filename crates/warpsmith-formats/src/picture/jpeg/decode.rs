//! A JPEG file's quantised coefficients. Decoded here because the libraries give up at damage, and do not tell where
//! the data goes on past the picture's stated size.

use super::huffman::Table;
use super::scan::{Extent, Scan};
use super::segments::{HUFFMAN_TABLES, Outline, QUANTISATION_TABLES, START_OF_SCAN, Segment};
use crate::bytes::{be16, clip};
use crate::coefficients::{Coefficients, Component, ZIGZAG};
use crate::{Contents, DecodeError};

const PROGRESSIVE_FRAME: u8 = 0xC2;
const RESTART_INTERVAL: u8 = 0xDD;

/// Each scan may pass over the whole picture in a few bytes. Encoders write about ten.
const MOST_SCANS: usize = 100;

pub(super) struct Decoded {
    pub coefficients: Coefficients,
    /// The size that the first scan's data fills, where that is not the stated one.
    pub true_size: Option<[u16; 2]>,
}

/// `None`, with a warning, if the coding is a rare one or the headers are damaged.
pub(super) fn decode(file: &[u8], outline: &Outline, contents: &mut Contents) -> Result<Option<Decoded>, DecodeError> {
    let scans = outline.segments.iter().filter(|segment| segment.marker == START_OF_SCAN);
    let scan_bytes = scans.map(|scan| scan.end - scan.extent.end).sum();
    let frame = outline.segments.iter().find(|segment| segment.is_frame());
    if frame.is_some_and(|frame| frame.marker > PROGRESSIVE_FRAME) {
        contents.leave_out(
            "the picture is arithmetic-coded, lossless or hierarchical, so its coefficients are not examined",
        );
        return Ok(None);
    }
    let (width, height) = outline.size(file).unwrap_or_default();
    contents.check_size(width.into(), height.into())?;
    let Some((frame, (mut coefficients, ids))) =
        frame.and_then(|frame| Some((frame, empty(frame.data(file), scan_bytes)?)))
    else {
        contents.lose("the frame header is missing or damaged, so the coefficients are not examined");
        return Ok(None);
    };

    let (mut tables, mut steps) = (Tables::default(), [[1; 64]; 4]);
    let (mut restart_interval, mut scans, mut true_size) = (0, 0, None);
    for (number, segment) in outline.segments.iter().enumerate() {
        match segment.marker {
            HUFFMAN_TABLES => _ = read_tables(segment.data(file), &mut tables),
            QUANTISATION_TABLES => _ = read_steps(segment.data(file), &mut steps),
            RESTART_INTERVAL => restart_interval = be16(segment.data(file), 0).unwrap_or(0).into(),
            START_OF_SCAN if scans == MOST_SCANS => {
                contents.leave_out(format!("scans after the first {MOST_SCANS} are not read"))
            }
            START_OF_SCAN => {
                let Some(scan) =
                    scan(file, segment, frame.marker == PROGRESSIVE_FRAME, &ids, &tables, restart_interval)
                else {
                    contents.lose("a scan's header is damaged or its tables are missing, so it is not read");
                    continue;
                };
                let extent = scan.decode(&mut coefficients.components, scans == 0 && *scan.band.start() == 0);
                if scans == 0 && outline.end.is_some() && scan.components[0].0 == 0 {
                    true_size = size_filled(&extent, scan.data.len(), [width, height]);
                }
                match true_size.filter(|_| scans == 0) {
                    Some([real_width, real_height]) => contents.warn(format!(
                        "the header gives a false size: it says {width}×{height}, and the data fills {real_width}×{real_height}"
                    )),
                    None if extent.is_corrupt => contents.lose("a scan is corrupt, and is read as far as it goes"),
                    None if extent.levels.len() < extent.stated => contents.warn("a scan ends early, and is read as far as it goes"),
                    None if true_size.is_some() || outline.end.is_none() => {}
                    None => _ = contents.add_unused(format!("segment{number}-after-scan"), &scan.data[extent.used[0]..]),
                }
                scans += 1;
            }
            _ => {}
        }
    }
    for (component, &[_, table]) in coefficients.components.iter_mut().zip(&ids) {
        component.steps = steps[usize::from(table & 3)];
    }
    Ok((scans > 0).then_some(Decoded { coefficients, true_size }))
}

impl Contents {
    /// Encoders that flush a buffer leave a few bytes of anything there, and some cameras fill up a fixed size.
    fn add_unused(&mut self, name: String, bytes: &[u8]) -> Option<usize> {
        (!crate::is_padding(bytes))
            .then(|| self.add(name, "after the last block of a scan", bytes, crate::Role::Vendor))?
    }
}

/// Zeros for each block that `scan_bytes` of data could fill, and each component's id and quantisation table.
fn empty(frame: &[u8], scan_bytes: usize) -> Option<(Coefficients, Vec<[u8; 2]>)> {
    let (size, count) =
        ([be16(frame, 3)?, be16(frame, 1)?], usize::from(*frame.get(5).filter(|count| (1..=4).contains(*count))?));
    let entries = frame.get(6..6 + 3 * count)?.as_chunks::<3>().0;
    // Sampling means nothing where there is one component.
    let sampling = |entry: &[u8; 3]| if count == 1 { [1, 1] } else { [entry[1] >> 4, entry[1] & 15].map(usize::from) };
    entries.iter().flat_map(sampling).all(|factor| (1..=4).contains(&factor)).then_some(())?;
    let most = [0, 1].map(|axis| entries.iter().map(|entry| sampling(entry)[axis]).max().unwrap_or(1));
    let component = |entry| {
        let sampling = sampling(entry);
        let real = [0, 1].map(|axis| (usize::from(size[axis]) * sampling[axis]).div_ceil(8 * most[axis]));
        let padded = [0, 1].map(|axis| usize::from(size[axis]).div_ceil(8 * most[axis]) * sampling[axis]);
        // A block takes a bit at least, so a header's claim alone allocates nothing.
        let blocks = vec![[0; 64]; (padded[0] * padded[1]).min(8 * scan_bytes + 4 * padded[0])];
        Component { sampling, real, padded, steps: [1; 64], blocks }
    };
    let coefficients =
        Coefficients { width: size[0], height: size[1], components: entries.iter().map(component).collect() };
    Some((coefficients, entries.iter().map(|entry| [entry[0], entry[2]]).collect()))
}

/// Four for DC, and four for AC.
type Tables = [[Option<Table>; 4]; 2];

fn read_tables(mut data: &[u8], tables: &mut Tables) -> Option<()> {
    while let Some(([id, counts @ ..], rest)) = data.split_first_chunk::<17>() {
        let symbols;
        (symbols, data) = rest.split_at_checked(counts.iter().map(|&count| usize::from(count)).sum())?;
        *tables.get_mut(usize::from(id >> 4))?.get_mut(usize::from(id & 15))? = Table::new(counts, symbols);
    }
    Some(())
}

fn read_steps(mut data: &[u8], steps: &mut [[u16; 64]; 4]) -> Option<()> {
    while let [id, rest @ ..] = data {
        let (size, values) = (if id >> 4 == 0 { 1 } else { 2 }, steps.get_mut(usize::from(id & 15))?);
        for (&place, bytes) in ZIGZAG.iter().zip(rest.chunks_exact(size)) {
            values[usize::from(place)] = bytes.iter().fold(0, |value, &byte| value << 8 | u16::from(byte));
        }
        data = rest.get(64 * size..)?;
    }
    Some(())
}

fn scan<'a>(
    file: &'a [u8],
    segment: &Segment,
    is_progressive: bool,
    ids: &[[u8; 2]],
    tables: &'a Tables,
    restart_interval: usize,
) -> Option<Scan<'a>> {
    let (&count @ 1..=4, rest) = segment.data(file).split_first()? else { return None };
    let (entries, &[first, last, bits, ..]) = rest.split_at_checked(2 * usize::from(count))? else { return None };
    let band = if is_progressive { usize::from(first)..=usize::from(last) } else { 0..=63 };
    let (is_refinement, shift) = if is_progressive { (bits >> 4 != 0, u32::from(bits & 15)) } else { (false, 0) };
    let component = |(place, &[id, which]): (usize, &[u8; 2])| {
        // Some writers give all components one id.
        let index = if entries.len() == 2 * ids.len() { place } else { ids.iter().position(|[own, _]| *own == id)? };
        let own =
            [(0, which >> 4), (1, which & 15)].map(|(class, number)| tables[class].get(usize::from(number))?.as_ref());
        let has_needed =
            (own[0].is_some() || *band.start() > 0 || is_refinement) && (own[1].is_some() || *band.end() == 0);
        has_needed.then_some((index, own))
    };
    let components = entries.as_chunks().0.iter().enumerate().map(component).collect::<Option<_>>()?;
    let data = clip(file, segment.extent.end, segment.end - segment.extent.end);
    (!band.is_empty() && *band.end() < 64 && shift < 14).then_some(Scan {
        components,
        band,
        is_refinement,
        shift,
        restart_interval,
        data,
    })
}

/// The size whose units are just those that a scan holds, if the stated size has more or fewer.
fn size_filled(extent: &Extent, bytes: usize, stated: [u16; 2]) -> Option<[u16; 2]> {
    let Extent { levels, columns, unit, .. } = extent;
    (levels.len() != extent.stated && !extent.is_corrupt && extent.used[1] + 2 >= bytes).then_some(())?;
    let with_columns = |own: usize| {
        let rows = levels.len().checked_div(own).filter(|&rows| rows > 0 && rows * own == levels.len())?;
        let side = |axis: usize, units: usize| match usize::from(stated[axis]).div_ceil(unit[axis]) == units {
            true => Some(stated[axis]),
            false => u16::try_from(units * unit[axis]).ok(),
        };
        Some([side(0, own)?, side(1, rows)?])
    };
    // Rows of the right length are like the rows above them.
    let roughness = |own: usize| {
        let steps = levels.iter().zip(&levels[own..]).map(|(above, level)| f64::from(above.abs_diff(*level)));
        steps.sum::<f64>() / (levels.len() - own) as f64
    };
    let others = (4..=levels.len() / 2).take(1 << 13).filter(|&own| with_columns(own).is_some());
    let best = others.map(|own| (own, roughness(own))).min_by(|a, b| a.1.total_cmp(&b.1));
    // A file that was cut short and given an end marker has no true size, so another width must be clearly better.
    let margin = if levels.len() > extent.stated { 0.9 } else { 0.6 };
    let is_clear =
        |&(_, least): &(usize, f64)| *columns < 4 || *columns >= levels.len() || least < margin * roughness(*columns);
    best.filter(is_clear).and_then(|(own, _)| with_columns(own)).or_else(|| with_columns(*columns))
}
