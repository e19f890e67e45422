//! A limit on memory that is easy to count as it is taken, but is given back in many ways.

/// Keeps an estimate that is never too low, and asks for a true count only when that is too high.
pub(super) struct Budget {
    most: usize,
    /// The last true count, and all that has been taken since.
    estimate: usize,
}

impl Budget {
    pub(super) fn new(most: usize) -> Self {
        Self { most, estimate: 0 }
    }

    #[inline]
    pub(super) fn take(&mut self, bytes: usize) {
        self.estimate += bytes;
    }

    /// Whether the true `count` is over the limit. That may show only when it is an eighth over, so
    /// that a count which stays just under the limit is not made again and again.
    #[inline]
    pub(super) fn is_exceeded(&mut self, count: impl FnOnce() -> usize) -> bool {
        if self.estimate <= self.most + self.most / 8 {
            return false;
        }
        self.estimate = count();
        self.estimate > self.most
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_stays_at_the_limit_is_seldom_made() {
        let (mut budget, mut counts) = (Budget::new(800), 0);
        for _ in 0..1900 {
            budget.take(1);
            assert!(!budget.is_exceeded(|| {
                counts += 1;
                800
            }));
        }
        assert_eq!(counts, 10);
        budget.take(101);
        assert!(budget.is_exceeded(|| 801));
    }
}
