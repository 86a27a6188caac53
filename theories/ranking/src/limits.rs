//! Bounds on the size of a ranking.

/// Services in one ranking, or composites.
pub(crate) const MAX_SERVICES: usize = 20_000;
/// Tests in one ranking.
const MAX_TESTS: usize = 100_000;
/// Services times tests.
pub(crate) const MAX_CELLS: usize = 20_000_000;

pub(crate) fn check_size(services: usize, tests: usize) -> Result<(), String> {
    if services > MAX_SERVICES || tests > MAX_TESTS || services * tests > MAX_CELLS {
        return Err(format!(
            "{services} services and {tests} tests are too many; a ranking has up to {MAX_SERVICES} services, \
             {MAX_TESTS} tests, and {MAX_CELLS} pairs of the two"
        ));
    }
    Ok(())
}
