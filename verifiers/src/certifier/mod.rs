//! Runs a certifier's orchestration.
