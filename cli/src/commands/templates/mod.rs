//! Transactional requirements: `model-check` and `templates`.

pub mod catalog;
pub mod model_check;
mod print;
mod record;
mod watch;
