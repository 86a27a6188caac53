//! Line charts, side by side, as SVG.

use anyhow::Result;
use itertools::Itertools;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

const SIZE: (u32, u32) = (380, 380);
/// Okabe and Ito's, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 5] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167), RGBColor(0, 0, 0)];

type Points = Vec<(f64, f64)>;

pub struct Chart {
    pub title: &'static str,
    pub axes: [&'static str; 2],
    /// Each with its label, and a line to compare it with, which is dashed.
    pub lines: Vec<(String, Points, Points)>,
}

impl Chart {
    /// With vertical axes from 0 to 100.
    pub fn plot_percentages(charts: &[Chart]) -> Result<String> {
        draw(charts, SeriesLabelPosition::LowerRight, |_, _| 0.0..104.0)
    }
}

/// With vertical axes that are logarithmic.
pub fn plot(charts: &[Chart]) -> Result<String> {
    // The room below the lines is for the legend.
    draw(charts, SeriesLabelPosition::LowerLeft, |low, high| {
        (low / (2.0 * high / low).powf(0.5)..1.3 * high).log_scale()
    })
}

fn draw<Y>(charts: &[Chart], legend: SeriesLabelPosition, vertical: impl Fn(f64, f64) -> Y) -> Result<String>
where
    Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
{
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, (SIZE.0 * charts.len() as u32, SIZE.1)).into_drawing_area();
    canvas.fill(&WHITE)?;
    for (area, Chart { title, axes, lines }) in canvas.split_evenly((1, charts.len())).iter().zip(charts) {
        let points = || lines.iter().flat_map(|(_, own, other)| own.iter().chain(other));
        let range = |of: fn(&(f64, f64)) -> f64| points().map(of).minmax().into_option().unwrap_or((1.0, 1.0));
        let ((left, right), (low, high)) = (range(|point| point.0), range(|point| point.1));
        let mut frame = ChartBuilder::on(area);
        frame.caption(title, ("sans-serif", 18)).margin(12).x_label_area_size(36).y_label_area_size(48);
        let mut chart = frame.build_cartesian_2d(0.9 * left..1.05 * right, vertical(low, high))?;
        let plain = |value: &f64| format!("{}", (value * 1e4).round() / 1e4);
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(axes[0])
            .y_desc(axes[1])
            .x_labels(5)
            .max_light_lines(0)
            .x_label_formatter(&plain)
            .y_label_formatter(&plain)
            .draw()?;
        for ((label, own, other), colour) in lines.iter().zip(COLOURS.iter().cycle()) {
            let key = |(x, y)| PathElement::new([(x, y), (x + 16, y)], colour.stroke_width(2));
            chart
                .draw_series(LineSeries::new(own.clone(), colour.filled().stroke_width(2)).point_size(3))?
                .label(label)
                .legend(key);
            chart.draw_series(DashedLineSeries::new(other.clone(), 5, 4, colour.into()))?;
        }
        chart.configure_series_labels().position(legend.clone()).background_style(WHITE).draw()?;
    }
    canvas.present()?;
    drop(canvas);
    Ok(svg)
}
