//! Draws two figures for each of a list of rows, as bars side by side.

use std::error::Error;

use plotters::prelude::*;

use super::chart::{COLOURS, FONT};

const MARGIN: i32 = 20;
const LABEL_WIDTH: i32 = 250;
const PANEL_WIDTH: i32 = 340;
/// Leaves room in a panel for the figure after the longest bar.
const LONGEST_BAR: f64 = 260.0;
const HEADING_HEIGHT: i32 = 85;
const ROW_HEIGHT: i32 = 22;

pub struct Row {
    pub label: String,
    /// Whether the others are compared with it. It gets another colour.
    pub is_baseline: bool,
    pub values: [f64; 2],
}

pub fn svg(title: &str, panels: [&str; 2], rows: &[Row]) -> Result<String, Box<dyn Error>> {
    let top = |row: usize| HEADING_HEIGHT + ROW_HEIGHT * row as i32;
    let size = (MARGIN + LABEL_WIDTH + 2 * PANEL_WIDTH, top(rows.len()) + MARGIN);
    let mut svg = String::new();
    {
        let backend = SVGBackend::with_string(&mut svg, (size.0 as u32, size.1 as u32));
        let area = backend.into_drawing_area();
        let write = |text: &str, at, size: u32| area.draw(&Text::new(text, at, (FONT, size)));
        area.fill(&WHITE)?;
        write(title, (MARGIN, MARGIN), 20)?;
        for (index, row) in rows.iter().enumerate() {
            write(&row.label, (MARGIN, top(index) + 2), 16)?;
        }
        for (panel, heading) in panels.into_iter().enumerate() {
            let left = MARGIN + LABEL_WIDTH + PANEL_WIDTH * panel as i32;
            let greatest = rows.iter().map(|row| row.values[panel]).fold(0.0, f64::max);
            write(heading, (left, HEADING_HEIGHT - ROW_HEIGHT), 16)?;
            for (index, row) in rows.iter().enumerate() {
                let value = row.values[panel];
                let right = left + (LONGEST_BAR * value / greatest).ceil() as i32;
                let corners = [(left, top(index)), (right, top(index + 1) - 5)];
                area.draw(&Rectangle::new(
                    corners,
                    COLOURS[usize::from(row.is_baseline)].filled(),
                ))?;
                let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
                write(&format!("{value:.decimals$}"), (right + 6, top(index) + 2), 16)?;
            }
        }
        area.present()?;
    }
    Ok(svg)
}
