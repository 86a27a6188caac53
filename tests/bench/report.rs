//! The figures, as the rows of a Markdown table.

use std::fmt::Display;

pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(((values.len() as f64 - 1.0) * share).round() as usize).copied().unwrap_or(f64::NAN)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

pub fn heading(title: &str) {
    println!("\n| {title} | Figure | Target |\n|---|---|---|");
}

pub fn figure(measure: impl Display, figure: impl Display) {
    println!("| {measure} | {figure} | |");
}

pub fn target(measure: impl Display, figure: impl Display, target: &str, is_met: bool) {
    println!("| {measure} | {figure} | {target}{} |", if is_met { "" } else { ": **missed**" });
}
