//! The earliest time of a log, for an export that cannot show negative times.

/// A time this far before 0 is damage, and must not push all the others out of an export's range.
const ABSURD: f64 = -4.5e9;

/// The earliest of some times that is not absurd, or 0 if none is negative.
#[derive(Clone, Copy, Default)]
pub(crate) struct Earliest(f64);

impl Earliest {
    #[inline]
    pub(crate) fn note(&mut self, time: f64) {
        if time < self.0 && time > ABSURD {
            self.0 = time;
        }
    }

    pub(crate) fn time(self) -> f64 {
        self.0
    }
}
