//! When an iteration may stop, judged by the tridiagonal matrix that it builds, whose extreme
//! eigenvalues approach those of `Z'Z`.

/// The bound on a solution's relative error at which it is final.
pub const TOLERANCE: f64 = 5e-9;
/// The least eigenvalue is estimated again so many times while the order doubles.
const UPDATES_PER_DOUBLING: usize = 16;
/// It is sought in steps of this ratio, and taken as 0 after so many, which pass all 16 digits.
const DESCENT: (f64, usize) = (0.7, 120);
/// It is only an estimate, so only this share of it is relied on.
const TRUSTED_SHARE: f64 = 1e-4;
/// No residual can be told from zero below so many ulps of the largest eigenvalue.
const RESIDUAL_ULPS: f64 = 4.0;

#[derive(Default)]
pub struct Ritz {
    /// Each diagonal entry, and the square of the entry below it.
    entries: Vec<(f64, f64)>,
    pub least: f64,
    pub largest: f64,
}

impl Ritz {
    pub fn push(&mut self, diagonal: f64, below_squared: f64) {
        self.entries.push((diagonal, below_squared));
        self.largest = self.largest.max(diagonal + below_squared.sqrt());
        let count = self.entries.len();
        if count.is_multiple_of((count.next_power_of_two() / UPDATES_PER_DOUBLING).max(1)) {
            // The greatest of a falling sequence that leaves every pivot positive.
            let is_below = |bound: &f64| {
                let pivot = |carry: f64, &(diagonal, below): &(f64, f64)| {
                    Some(diagonal - bound - carry)
                        .filter(|&pivot| pivot > 0.0)
                        .map(|pivot| below / pivot)
                };
                self.entries.iter().try_fold(0.0, pivot).is_some()
            };
            let first = if count == 1 { diagonal } else { self.least };
            self.least = std::iter::successors(Some(first), |bound| Some(DESCENT.0 * bound))
                .take(DESCENT.1)
                .find(is_below)
                .unwrap_or(0.0);
        }
    }

    /// The residual, for each unit of a solution's norm, that bounds its error by the tolerance.
    pub fn allowed(&self, shift: f64) -> f64 {
        (TOLERANCE * shift.max(TRUSTED_SHARE * self.least))
            .max(RESIDUAL_ULPS * f64::EPSILON * self.largest)
    }

    /// Whether rounding lets any iteration reach the tolerance.
    pub fn is_attainable(&self, shift: f64) -> bool {
        f64::EPSILON * self.largest <= TOLERANCE * (shift + self.least)
    }
}
