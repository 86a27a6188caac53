//! Ranks alternative services by group testing.

#![warn(missing_docs)]
