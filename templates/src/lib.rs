//! Model-checks a design against transactional requirement templates.

#![warn(missing_docs)]
