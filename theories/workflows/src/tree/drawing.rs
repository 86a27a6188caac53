//! Trees for Graphviz and for Mermaid.

use std::fmt::Write;

use corollary_model::Status;

use super::{TreeNode, Trees};

/// The colour of the worst status.
fn fill(node: &TreeNode) -> Option<&'static str> {
    let has = |wanted: &[Status]| node.statuses.values().any(|status| wanted.contains(status));
    match () {
        () if has(&[Status::Failed, Status::Infeasible]) => Some("#f8c9c4"),
        () if has(&[Status::Conflict]) => Some("#e6ccf2"),
        () if has(&[Status::Unknown, Status::Irrelevant]) => Some("#fbeeb8"),
        () => has(&[Status::Passed]).then_some("#c8ebcf"),
    }
}

/// A box of a drawing.
struct Shape {
    id: String,
    parent: Option<String>,
    lines: Vec<String>,
    is_pattern: bool,
    fill: Option<&'static str>,
}

impl Trees {
    fn shapes(&self) -> impl Iterator<Item = Shape> {
        self.items.iter().enumerate().flat_map(|(number, tree)| {
            tree.nodes.iter().enumerate().map(move |(place, node)| {
                let (id, title) =
                    (|place| format!("n{number}_{place}"), tree.application.iter().filter(|_| place == 0));
                let statuses = node.statuses.iter().map(|(property, status)| format!("{property}: {status}"));
                let lines = title.map(ToString::to_string).chain([node.label()]).chain(statuses).collect();
                Shape {
                    id: id(place),
                    parent: node.parent.map(id),
                    lines,
                    is_pattern: node.pattern.is_some(),
                    fill: fill(node),
                }
            })
        })
    }

    /// In the language of Graphviz.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph {\n  ordering=out\n");
        for Shape { id, parent, lines, is_pattern, fill } in self.shapes() {
            let escaped = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
            let (label, form) =
                (Vec::from_iter(lines.iter().map(escaped)).join("\\n"), ["box", "ellipse"][usize::from(is_pattern)]);
            let fill = fill.map(|colour| format!(", style=filled, fillcolor=\"{colour}\"")).unwrap_or_default();
            _ = writeln!(dot, "  {id} [label=\"{label}\", shape={form}{fill}]");
            dot.extend(parent.map(|parent| format!("  {parent} -> {id}\n")));
        }
        dot + "}\n"
    }

    /// As a Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let mut chart = String::from("flowchart TD\n");
        for Shape { id, parent, lines, is_pattern, fill } in self.shapes() {
            let as_text = |c: char| {
                if c.is_ascii_punctuation() && !"-.,/".contains(c) { format!("#{};", c as u32) } else { c.into() }
            };
            let label =
                Vec::from_iter(lines.iter().map(|line| String::from_iter(line.chars().map(as_text)))).join("<br>");
            let (open, close) = if is_pattern { ("([", "])") } else { ("[", "]") };
            _ = writeln!(
                chart,
                "  {}{id}{open}\"{label}\"{close}",
                parent.map(|parent| parent + " --> ").unwrap_or_default()
            );
            chart.extend(fill.map(|colour| format!("  style {id} fill:{colour},color:#000\n")));
        }
        chart
    }
}
