use crate::service::Walked;

pub const ROUTES: &[Walked] = &[];
