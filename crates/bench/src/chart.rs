//! Line and bar charts, as SVG.

/// Okabe and Ito's blue, vermilion and green, which the colour-blind can tell apart.
const COLOURS: [&str; 3] = ["#0072b2", "#d55e00", "#009e73"];
const WIDTH: f64 = 950.0;
const ROW_HEIGHT: f64 = 22.0;

/// A drawing under a title. Points are in pixels from the top left corner.
struct Svg(String);

impl Svg {
    fn new(title: &str, height: f64) -> Self {
        let size = format!("width='{WIDTH}' height='{height}'");
        let mut svg = Self(format!(
            "<svg xmlns='http://www.w3.org/2000/svg' {size} font-family='sans-serif'>\n\
             <rect {size} fill='white'/>\n"
        ));
        svg.text([20.0, 35.0], "font-size='20'", title);
        svg
    }

    fn text(&mut self, [x, y]: [f64; 2], style: &str, text: &str) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.0 += &format!("<text x='{x:.1}' y='{y:.1}' {style}>{text}</text>\n");
    }

    fn line(&mut self, points: &[[f64; 2]], colour: &str) {
        let points = String::from_iter(points.iter().map(|[x, y]| format!("{x:.1},{y:.1} ")));
        self.0 += &format!("<polyline points='{points}' fill='none' stroke='{colour}'/>\n");
    }

    fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

/// A logarithmic axis that lays some values out between two pixels.
struct Axis {
    ends: [f64; 2],
    pixels: [f64; 2],
}

impl Axis {
    fn new(values: impl Iterator<Item = f64> + Clone, pixels: [f64; 2]) -> Self {
        // With this margin even a single value has a mark near it.
        let ends =
            [values.clone().fold(f64::MAX, f64::min) / 1.6, values.fold(0.0, f64::max) * 1.6];
        Self { ends, pixels }
    }

    fn pixel(&self, value: f64) -> f64 {
        let Self { ends: [least, greatest], pixels: [first, last] } = self;
        first + (last - first) * (value / least).log(greatest / least)
    }

    /// The pixel and the label of each of 1, 2 and 5 times a power of ten.
    fn marks(&self) -> impl Iterator<Item = (f64, String)> {
        // Dividing whole numbers gives the marks their shortest decimal forms.
        let marks = (0..16).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let marks = marks.map(|mark| mark as f64 / 1e6);
        let marks = marks.filter(|mark| (self.ends[0]..self.ends[1]).contains(mark));
        marks.map(|mark| (self.pixel(mark), mark.to_string()))
    }
}

/// Named series of points, each in rising order, on logarithmic axes with these `labels`.
pub fn lines(title: &str, labels: [&str; 2], series: &[(String, Vec<[f64; 2]>)]) -> String {
    let ([left, right], [bottom, top]) = ([100.0, WIDTH - 20.0], [490.0, 80.0]);
    let values = |axis: usize| series.iter().flat_map(|it| &it.1).map(move |point| point[axis]);
    let (across, up) = (Axis::new(values(0), [left, right]), Axis::new(values(1), [bottom, top]));
    let mut svg = Svg::new(title, 560.0);
    for (x, mark) in across.marks() {
        svg.line(&[[x, bottom], [x, top]], "lightgray");
        svg.text([x, bottom + 20.0], "text-anchor='middle'", &mark);
    }
    for (y, mark) in up.marks() {
        svg.line(&[[left, y], [right, y]], "lightgray");
        svg.text([left - 8.0, y + 5.0], "text-anchor='end'", &mark);
    }
    svg.text([left.midpoint(right), bottom + 50.0], "text-anchor='middle'", labels[0]);
    svg.text([20.0, top - 12.0], "", labels[1]);
    for (((name, points), colour), row) in series.iter().zip(COLOURS).zip(1..) {
        let points = Vec::from_iter(points.iter().map(|&[x, y]| [across.pixel(x), up.pixel(y)]));
        svg.line(&points, colour);
        for [x, y] in points {
            svg.0 += &format!("<circle cx='{x:.1}' cy='{y:.1}' r='3' fill='{colour}'/>\n");
        }
        svg.text(
            [left + 12.0, top + ROW_HEIGHT * f64::from(row)],
            &format!("fill='{colour}'"),
            name,
        );
    }
    svg.finish()
}

/// A row of a bar chart, with a value for each of two panels.
pub struct Bars {
    pub label: String,
    /// Whether the other rows are compared with this one, which then gets another colour.
    pub is_baseline: bool,
    pub values: [f64; 2],
}

pub fn bars(title: &str, headings: [&str; 2], rows: &[Bars]) -> String {
    let baseline = |row: usize| 100.0 + ROW_HEIGHT * row as f64;
    let mut svg = Svg::new(title, baseline(rows.len()));
    for (index, row) in rows.iter().enumerate() {
        svg.text([20.0, baseline(index)], "", &row.label);
    }
    for (panel, left) in [285.0, 620.0].into_iter().enumerate() {
        let greatest = rows.iter().map(|row| row.values[panel]).fold(0.0, f64::max);
        svg.text([left, baseline(0) - ROW_HEIGHT], "", headings[panel]);
        for (index, row) in rows.iter().enumerate() {
            let (value, fill) = (row.values[panel], COLOURS[usize::from(row.is_baseline)]);
            let (width, y) = ((260.0 * value / greatest).ceil(), baseline(index) - 14.0);
            svg.0 +=
                &format!("<rect x='{left}' y='{y}' width='{width}' height='17' fill='{fill}'/>\n");
            let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
            svg.text([left + width + 6.0, baseline(index)], "", &format!("{value:.decimals$}"));
        }
    }
    svg.finish()
}
