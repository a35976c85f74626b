//! Draws time against exponent, on logarithmic axes.

use std::error::Error;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use plotters::coord::combinators::WithKeyPoints;
use plotters::prelude::*;

use crate::cli::failure::{Failure, Result};

const SIZE: (u32, u32) = (900, 560);
pub const FONT: &str = "sans-serif";
/// Okabe and Ito's blue, vermilion and green, which the colour-blind can tell apart.
pub const COLOURS: [RGBColor; 3] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115)];
/// The axes pass the outermost points by this factor, so that even one point has a mark near it.
const MARGIN: f64 = 1.6;

/// One program's times in seconds, by exponent.
pub struct Series {
    pub name: String,
    pub times: Vec<(u64, f64)>,
}

/// Reads the chart's path, and refuses now what would fail after the whole run.
pub fn path(text: &str) -> Result<PathBuf, &'static str> {
    let path = Path::new(text);
    if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("svg")) {
        return Err("the name must end in .svg");
    }
    let has_folder = path.with_file_name(".").is_dir();
    has_folder.then(|| path.to_owned()).ok_or("its folder does not exist")
}

pub fn draw(path: &Path, title: &str, series: &[Series]) -> Result {
    save(path, svg(title, series))
}

/// Writes a drawing, or tells why it could not be made.
pub fn save(path: &Path, svg: Result<String, Box<dyn Error>>) -> Result {
    let written = svg.and_then(|svg| Ok(fs::write(path, svg)?));
    written.map_err(|error| Failure::Failed(format!("cannot draw {}: {error}", path.display())))
}

fn svg(title: &str, series: &[Series]) -> Result<String, Box<dyn Error>> {
    let in_units = |&(exponent, seconds): &(u64, f64)| (exponent as f64 / 1e6, seconds * 1e6);
    let all = series.iter().flat_map(|series| &series.times).map(in_units);
    let (across, up) = (span(all.clone().map(|it| it.0)), span(all.map(|it| it.1)));

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(title, (FONT, 20))
            .margin(20)
            .x_label_area_size(50)
            .y_label_area_size(80)
            .build_cartesian_2d(axis(across), axis(up))?;
        chart
            .configure_mesh()
            .x_desc("exponent, in millions")
            .y_desc("µs an iteration")
            .x_label_formatter(&f64::to_string)
            .y_label_formatter(&f64::to_string)
            .label_style((FONT, 16))
            .light_line_style(TRANSPARENT)
            .draw()?;
        for (series, colour) in series.iter().zip(COLOURS.into_iter().cycle()) {
            let mut points: Vec<_> = series.times.iter().map(in_units).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let style = colour.filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(points, style).point_size(3))?
                .label(&series.name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font((FONT, 16))
            .background_style(WHITE)
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}

fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    values.clone().fold(f64::MAX, f64::min) / MARGIN..values.fold(0.0, f64::max) * MARGIN
}

/// A logarithmic axis marked at 1, 2 and 5 times the powers of ten.
fn axis(span: Range<f64>) -> WithKeyPoints<LogCoord<f64>> {
    // Dividing whole numbers gives the marks their shortest decimal forms.
    let marks = (0..16).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let marks = marks.map(|mark| mark as f64 / 1e6).filter(|mark| span.contains(mark)).collect();
    span.log_scale().with_key_points(marks)
}
