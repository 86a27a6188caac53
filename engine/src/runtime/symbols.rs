//! The text of each symbol. Workers see only hashes; this checks that no two texts share one.

use std::sync::Arc;

use super::EngineError;
use crate::value::symbol_code;

#[derive(Clone, Default)]
pub(super) struct Symbols {
    texts: imbl::HashMap<i64, Arc<str>>,
    after_sweep: usize,
}

impl Symbols {
    pub fn add(&mut self, text: &Arc<str>) -> Result<(), EngineError> {
        let known = self.texts.entry(symbol_code(text)).or_insert_with(|| text.clone());
        if known == text { Ok(()) } else { Err(EngineError::SymbolCollision(known.to_string(), text.to_string())) }
    }

    pub fn text(&self, code: i64) -> Arc<str> {
        self.texts.get(&code).expect("a symbol is kept while a fact has it").clone()
    }

    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Sweeping only when the dictionary has doubled keeps its cost per symbol constant.
    pub fn wants_sweep(&self) -> bool {
        self.len() > 2 * self.after_sweep + 1024
    }

    pub fn keep_only(&mut self, used: impl Iterator<Item = i64>) {
        self.texts = used.map(|code| (code, self.text(code))).collect();
        self.after_sweep = self.len();
    }
}
