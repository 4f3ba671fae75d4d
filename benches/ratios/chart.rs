//! The grid as a bar chart.

use crate::grid::Row;
use std::fmt::{self, Write};

const COLOURS: [&str; 2] = ["#2166ac", "#e08214"];
const LABEL_WIDTH: f64 = 270.0;
const PLOT_WIDTH: f64 = 480.0;
const ROW_HEIGHT: f64 = 22.0;
const TOP: f64 = 60.0;

fn over_ceiling(row: &Row) -> f64 {
    row.ratios[0].expect("the ceiling always runs")
}

pub fn draw(device: &str, series: &[(&str, Vec<Row>)]) -> Result<String, fmt::Error> {
    let rows = series.first().map_or(&[][..], |first| &first.1);
    let most = series.iter().flat_map(|(_, rows)| rows).map(over_ceiling).fold(2.0, f64::max).ceil();
    let (x, bottom) = (|ratio: f64| LABEL_WIDTH + ratio / most * PLOT_WIDTH, TOP + ROW_HEIGHT * rows.len() as f64);
    let device = device.replace('&', "&amp;").replace('<', "&lt;");
    let mut svg = String::new();
    let (width, height) = (x(most) + 30.0, bottom + 30.0);
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
    )?;
    writeln!(svg, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    writeln!(
        svg,
        r#"<text x="10" y="20" font-size="14">Time of an exact sum over that of a plain read, on {device}</text>"#
    )?;
    for (index, row) in rows.iter().enumerate() {
        let y = TOP + ROW_HEIGHT * index as f64 + 13.0;
        writeln!(svg, r#"<text x="{}" y="{y}" text-anchor="end">{}</text>"#, LABEL_WIDTH - 8.0, row.label)?;
    }
    for (place, ((name, rows), colour)) in series.iter().zip(COLOURS).enumerate() {
        writeln!(svg, r#"<text x="{}" y="46" fill="{colour}">■ {name}</text>"#, LABEL_WIDTH + 90.0 * place as f64)?;
        for (index, row) in rows.iter().enumerate() {
            let (y, length) =
                (TOP + ROW_HEIGHT * index as f64 + 9.0 * place as f64, x(over_ceiling(row)) - LABEL_WIDTH);
            writeln!(svg, r#"<rect x="{LABEL_WIDTH}" y="{y}" width="{length:.1}" height="8" fill="{colour}"/>"#)?;
        }
    }
    for ratio in 0..=most as u32 {
        let (at, opacity) = (x(ratio.into()), if ratio == 1 { 1.0 } else { 0.2 });
        writeln!(svg, r#"<path d="M{at:.1} {}V{bottom}" stroke="black" opacity="{opacity}"/>"#, TOP - 4.0)?;
        writeln!(svg, r#"<text x="{at:.1}" y="{}" text-anchor="middle">{ratio}</text>"#, bottom + 16.0)?;
    }
    Ok(svg + "</svg>\n")
}
