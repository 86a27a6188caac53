//! Corollary's catalog of verifiers, its orchestration language, and its certificates.

#![warn(missing_docs)]
