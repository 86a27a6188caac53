//! A search of sorted data whose cost grows with the distance to the answer, and not with the data.

/// The last of `start`, `start + stride`, … up to which everything `is_passed`. That must be false beyond the data's end.
#[inline(always)]
pub(crate) fn gallop(mut start: usize, stride: usize, is_passed: impl Fn(usize) -> bool) -> usize {
    let mut step = stride;
    while is_passed(start + step) {
        start += step;
        step *= 2;
    }
    while step > stride {
        step /= 2;
        start += if is_passed(start + step) { step } else { 0 };
    }
    start
}
