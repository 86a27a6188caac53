//! Runs a service on a test.
