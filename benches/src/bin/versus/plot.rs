//! The ratios as a bar chart: a group of bars for each case, and a bar for each size.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::table::Table;

// In pixels.
const WIDTH: u32 = 900;
const BAR_HEIGHT: u32 = 12;
const MARGIN: u32 = 16;
const NAMES_WIDTH: u32 = 240;
const TITLE_AND_AXIS_HEIGHT: u32 = 110;

/// Longer bars are cut here, so that one outlier does not flatten the rest. Their labels give the whole ratio.
const LONGEST_BAR: f64 = 2.5;
const ROOM_FOR_LABELS: f64 = 0.4;

const MET: RGBColor = RGBColor(0x4e, 0x79, 0xa7);
const MISSED: RGBColor = RGBColor(0xf2, 0x8e, 0x2b);

pub fn draw(table: &Table, path: &Path) -> Result<()> {
    let cases: Vec<_> = table.rows.chunk_by(|above, below| above.case == below.case).collect();
    // An empty line follows each case.
    let lines = table.rows.len() + cases.len();
    let page = SVGBackend::new(path, (WIDTH, lines as u32 * BAR_HEIGHT + TITLE_AND_AXIS_HEIGHT)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(format!("warpsmith beside CUDA C++ on one {}", table.device), ("sans-serif", 20))
        .margin(MARGIN)
        .margin_left(NAMES_WIDTH)
        .x_label_area_size(40)
        .build_cartesian_2d(0.0..LONGEST_BAR + ROOM_FOR_LABELS, 0.0..lines.max(1) as f64)?;
    let axis = "our throughput over the peer's; a tick is the mark, and an orange bar misses it";
    chart.configure_mesh().disable_y_mesh().max_light_lines(0).label_style(("sans-serif", 14)).x_desc(axis).draw()?;

    let area = chart.plotting_area();
    let text = |size: u32, side| TextStyle::from(("sans-serif", size)).pos(Pos::new(side, VPos::Center));
    let mut top = lines as f64;
    for rows in cases {
        let (left, middle) = chart.backend_coord(&(0.0, top - rows.len() as f64 / 2.0));
        page.draw_text(rows[0].case, &text(15, HPos::Right), (left - MARGIN as i32, middle))?;
        for row in rows {
            let (ratio, mark, bottom) = (row.ratio(), row.size.mark, top - 0.9);
            let (end, colour) = (ratio.min(LONGEST_BAR), if row.misses_its_mark() { MISSED } else { MET });
            area.draw(&Rectangle::new([(0.0, top), (end, bottom)], colour.filled()))?;
            if let Some(mark) = mark {
                area.draw(&PathElement::new([(mark, top), (mark, bottom)], BLACK.stroke_width(2)))?;
            }
            let label = format!("{ratio:.2} at {}", row.size.label);
            area.draw(&Text::new(label, (end.max(mark.unwrap_or(0.0)) + 0.02, top - 0.5), text(12, HPos::Left)))?;
            top -= 1.0;
        }
        top -= 1.0;
    }
    Ok(page.present()?)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::bench::{Outcome, Side};
    use crate::cases::Size;
    use crate::table::{Row, Table};

    #[test]
    fn the_table_and_the_plot_show_a_missed_mark() {
        let side = |micros, scratch_bytes| Side { time: Duration::from_micros(micros), scratch_bytes };
        let row = |case, ours, mark| Row {
            case,
            size: Size { label: "1 M".to_owned(), items: 1_000_000, mark },
            outcome: Outcome {
                ours,
                peer: side(10, 100),
                bytes_moved: Some(8_000_000),
                scratch_limit: None,
                remark: String::new(),
            },
        };
        let rows = vec![
            row("quick", side(5, 110), Some(1.0)),
            row("slow", side(20, 111), Some(1.0)),
            row("yardstick", side(40, 1), None),
        ];
        let table =
            Table { device: "GPU".to_owned(), runs: 1, copy_bandwidth: 2e12, warm_allocation: Duration::ZERO, rows };
        let text = table.to_string();
        assert!(text.contains("| quick | 1 M | 5.0 | 200.0 | 100.0 | 2.000 | 1.00 met | 80% | 110 | 100 |"), "{text}");
        assert!(text.contains("| 0.500 | 1.00 **missed** | 20% | 111 **over** | 100 |"), "{text}");
        assert!(text.contains("| 0.250 | none |") && text.contains("Of 2 rows with a mark, 1 meet it."), "{text}");

        let file = tempfile::NamedTempFile::new().unwrap();
        super::draw(&table, file.path()).unwrap();
        let picture = std::fs::read_to_string(file.path()).unwrap();
        assert!(picture.contains("0.50 at 1 M") && picture.contains("#F28E2B"));
    }
}
