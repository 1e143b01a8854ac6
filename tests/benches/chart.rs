//! Draws the comparisons as SVG: a panel for each measure, and a bar for each command.

use crate::compare::{CPU, Comparison, MEMORY, Side, WALL};

const LABELS: f64 = 250.0;
const PANEL: f64 = 220.0;
/// The length of a bar that equals the native provider.
const NATIVE: f64 = 110.0;
/// Longer bars are truncated, so only their labels tell them apart.
const LONGEST: f64 = 1.6 * NATIVE;
const TOP: f64 = 70.0;
const ROW: f64 = 22.0;

pub fn draw(comparisons: &[Comparison]) -> String {
    let bottom = TOP + ROW * comparisons.len() as f64;
    let (width, height) = (LABELS + 3.0 * PANEL, bottom + 10.0);
    let rows = || comparisons.iter().enumerate().map(|(row, it)| (TOP + ROW * row as f64, it));
    let mut parts = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">"##
        ),
        format!(r#"<rect width="{width}" height="{height}" fill="white"/>"#),
        text(
            10.0,
            20.0,
            "tfbox / native: shorter is better. The dark part of a wall time is the engine's own.",
        ),
    ];
    parts.extend(rows().map(|(y, it)| text(10.0, y + 13.0, &it.name)));
    for (panel, measure) in [WALL, CPU, MEMORY].into_iter().enumerate() {
        let x = LABELS + PANEL * panel as f64;
        parts.push(format!(r#"<g font-weight="bold">{}</g>"#, text(x, TOP - 24.0, measure.0)));
        parts.push(text(x + NATIVE - 16.0, TOP - 8.0, "native"));
        parts.push(format!(
            r##"<path d="M{} {}V{bottom}" stroke="#bbb"/>"##,
            x + NATIVE,
            TOP - 4.0
        ));
        for (y, it) in rows() {
            let length = |side| (it.ratio(measure, side, Side::Native) * NATIVE).min(LONGEST);
            let ratio = it.ratio(measure, Side::Tfbox, Side::Native);
            let colour = if ratio <= 1.0 { "#5aa0dc" } else { "#e8a04c" };
            parts.push(bar(x, y, length(Side::Tfbox), colour));
            if measure.0 == WALL.0 {
                parts.push(bar(x, y, length(Side::Floor).min(length(Side::Tfbox)), "#34495e"));
            }
            parts.push(text(x + length(Side::Tfbox) + 5.0, y + 13.0, &format!("{ratio:.2}")));
        }
    }
    parts.join("\n") + "\n</svg>\n"
}

fn text(x: f64, y: f64, words: &str) -> String {
    format!(r#"<text x="{x:.0}" y="{y}">{words}</text>"#)
}

fn bar(x: f64, y: f64, length: f64, colour: &str) -> String {
    format!(r#"<rect x="{x}" y="{}" width="{length:.1}" height="14" fill="{colour}"/>"#, y + 2.0)
}
