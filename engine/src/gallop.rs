//! Galloping search, also known as exponential search.
//!
//! A merge of sorted lists usually needs an element that is close to its last position, and a binary search of the
//! whole list would waste that. So this takes steps of 1, 2, 4, … until it overshoots, and then halves its way back.
//! Moving on by 5 takes about 5 probes, however long the list is.

/// The last of `start`, `start + stride`, … for which `is_passed` holds, or `start` if there is none. `is_passed` must
/// be true up to some position and false after it, and beyond the data's end.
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

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::gallop;

    #[test]
    fn it_stops_where_a_linear_walk_does() {
        for (start, stride, last) in itertools::iproduct!(0..6, 1..4, 0..70) {
            let walked = (start..=last).step_by(stride).last().unwrap_or(start);
            assert_eq!(gallop(start, stride, |at| at <= last), walked, "from {start} by {stride} to {last}");
        }
    }

    #[test]
    fn its_probes_grow_with_the_logarithm_of_the_distance() {
        for distance in [1usize, 5, 1000, 1 << 20] {
            let probes = Cell::new(0);
            gallop(500, 1, |at| {
                probes.set(probes.get() + 1);
                at <= 500 + distance
            });
            assert!(probes.get() <= 2 * distance.ilog2() + 3, "{} probes for {distance}", probes.get());
        }
    }
}
