//! A design for other model checkers. They get its moves and not our product, so they confirm the product too.

mod moves;
mod promela;
mod smv;

use corollary_model::words;
use rustc_hash::FxHashSet;

use crate::design::Design;
use crate::report::DesignWarning;
use crate::vocabulary::Op;

words! {
    /// The input language of a model checker.
    pub enum ModelLanguage("language") {
        /// For NuSMV and nuXmv:
        Smv = "smv",
        /// For Spin, which has no CTL:
        Promela = "promela",
    }
}

impl Design {
    /// The model, with a named specification for each requirement: `req_` and its id.
    pub fn export(&self, language: ModelLanguage) -> String {
        let (mut lines, comment): (_, fn(&str) -> String) = match language {
            ModelLanguage::Smv => (smv::write(self), |text| format!("-- {text}")),
            ModelLanguage::Promela => (promela::write(self), promela::comment),
        };
        lines.splice(1..1, self.export_warnings().iter().map(|warning| comment(&warning.message)));
        lines.join("\n") + "\n"
    }

    /// One for each message that goes the wrong way. An export leaves it out, so no other checker can find that defect.
    pub fn export_warnings(&self) -> Vec<DesignWarning> {
        let warnings = self.misdirected.iter().map(|(line, why)| DesignWarning {
            line: Some(*line),
            message: format!("left out, so a pass proves nothing: {why}"),
        });
        warnings.collect()
    }
}

fn identifier(name: &str) -> String {
    name.chars().take(60).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// The number keeps it apart from every other state and from the language's own words.
fn constant(design: &Design, op: Op) -> String {
    format!("s{op}_{}", identifier(design.states.name(op)))
}

/// One for each requirement.
fn specification_names(design: &Design) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let names = design.requirements.iter().enumerate().map(|(at, requirement)| {
        let id = identifier(&requirement.id);
        if taken.insert(id.clone()) { format!("req_{id}") } else { format!("req{}_{id}", at + 1) }
    });
    names.collect()
}
