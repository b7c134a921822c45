//! Galerkin solutions of `(A + s I) x = r`, for all shifts `s`, in one growing subspace `V`.

use super::spectrum::ExpectedSpectrum;
use crate::linalg::products::{multiply, product, project_out};
use crate::linalg::qr::Qr;
use crate::linalg::reduction::Reduction;
use crate::linalg::ritz::TOLERANCE;
use crate::linalg::{append_columns, scale_columns, select_columns};
use crate::penalty::layout::{PathLayout, add_at_each_penalty};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::{Accum, Mat, MatRef};

/// The directions that each side adds in a round. More would make passes fewer, but the subspace larger.
const BLOCK: usize = 8;
/// Shifts within this distance, in their logarithm, have much the same residual.
const NEIGHBOURHOOD: f64 = 0.7;
/// Multiples of this share spread evenly over the unit interval.
const GOLDEN_SHARE: f64 = 0.618;
/// The least Ritz value is above the least eigenvalue, so only this share of it is relied on.
const TRUSTED_SHARE: f64 = 0.1;
/// An arbitrary side of entries about 1 is solved to this residual. It could not be if `A` were singular,
/// and its solution brings the least eigenvectors into the subspace.
const PROBE_RESIDUAL: f64 = 1e-4;

pub struct Subspace {
    /// A column `r` for each response, and then the probe.
    sides: Mat<f64>,
    /// `V`, `A V` and the lower triangle of `V'A V`.
    basis: Mat<f64>,
    images: Mat<f64>,
    projected: Mat<f64>,
    reduction: Option<Reduction>,
    spectrum: ExpectedSpectrum,
}

/// Residuals that call for new directions, each with its shift.
pub struct Residuals {
    pub vectors: Mat<f64>,
    pub shifts: Vec<f64>,
}

impl Subspace {
    pub fn new(mut sides: Mat<f64>, spectrum: ExpectedSpectrum) -> Self {
        let order = sides.nrows();
        append_columns(&mut sides, Mat::from_fn(order, 1, |i, _| ((i * i) as f64).cos()).as_ref());
        let [basis, images] = [(); 2].map(|()| zeros(order, 0));
        Self { sides, basis, images, projected: zeros(0, 0), reduction: None, spectrum }
    }

    pub fn dimension(&self) -> usize {
        self.basis.ncols()
    }

    pub fn basis(&self) -> MatRef<'_, f64> {
        self.basis.as_ref()
    }

    fn responses(&self) -> MatRef<'_, f64> {
        self.sides.get(.., ..self.sides.ncols() - 1)
    }

    /// The coordinates in `V` of a path of solutions.
    pub fn coordinates(&self, shifts: &[f64], control: &Control) -> Mat<f64> {
        self.solve(shifts, self.responses(), control)
    }

    fn solve(&self, shifts: &[f64], sides: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
        let Some(reduction) = &self.reduction else {
            return zeros(0, shifts.len() * sides.ncols());
        };
        reduction.solve_each(
            shifts,
            product(self.basis.transpose(), sides, control).as_ref(),
            control,
        )
    }

    /// A path of residuals, and the norms of its solutions.
    fn residuals(
        &self,
        shifts: &[f64],
        sides: MatRef<'_, f64>,
        control: &Control,
    ) -> (Mat<f64>, Vec<f64>) {
        let (mut y, layout) =
            (self.solve(shifts, sides, control), PathLayout::new(shifts.len(), sides.ncols()));
        let norms = y.col_iter().map(|y| y.norm_l2()).collect();
        let mut residuals = zeros(sides.nrows(), layout.ncols());
        add_at_each_penalty(residuals.as_mut(), sides);
        multiply(residuals.as_mut(), Accum::Add, self.images.as_ref(), y.as_ref(), -1.0, control);
        scale_columns(y.as_mut(), |k| shifts[layout.index(k).penalty]);
        multiply(residuals.as_mut(), Accum::Add, self.basis.as_ref(), y.as_ref(), -1.0, control);
        (residuals, norms)
    }

    /// Where a shift lies among those that matter: all beyond the spectrum act alike.
    fn position(&self, shift: f64) -> f64 {
        (shift.min(self.spectrum.greatest) + self.spectrum.least).ln()
    }

    /// Whether this shift is too small to bound the error without the least eigenvalue.
    fn needs_probe(&self, shift: f64) -> bool {
        shift < self.spectrum.least_shift(0.0).max(TRUSTED_SHARE * self.spectrum.least)
    }

    fn least_ritz_value(&self, control: &Control) -> f64 {
        self.reduction.as_ref().map_or(0.0, |reduction| reduction.band.least_eigenvalue(control))
    }

    /// Once no residual is left: whether rounding in the products with `A` cannot spoil a solution at this shift.
    pub fn is_accurate(&self, shift: f64, control: &Control) -> bool {
        !self.needs_probe(shift)
            || shift >= self.spectrum.least_shift(self.least_ritz_value(control))
    }

    /// The worst residuals at some decreasing shifts; none once every solution is within the tolerance.
    pub fn worst_residuals(&self, shifts: &[f64], control: &Control) -> Residuals {
        // An error is at most the residual over the least eigenvalue of A + s I.
        let needs_probe = self.needs_probe(shifts[shifts.len() - 1]);
        let least = if needs_probe { TRUSTED_SHARE * self.least_ritz_value(control) } else { 0.0 };
        // One shift from each neighbourhood. Those move from round to round, or the rest would lag behind.
        let (mut spread, phase) =
            (shifts.to_vec(), (GOLDEN_SHARE * self.dimension() as f64).fract());
        spread.dedup_by_key(|shift| (self.position(*shift) / NEIGHBOURHOOD + phase).floor());
        spread.push(shifts[shifts.len() - 1]);
        let mut worst = self.worst_among(&spread, least, control);
        if worst.shifts.is_empty() {
            worst = self.worst_among(shifts, least, control);
        }
        if needs_probe {
            let (residual, _) =
                self.residuals(&[0.0], self.sides.get(.., self.sides.ncols() - 1..), control);
            if !(0.0..=PROBE_RESIDUAL).contains(&residual.norm_l2()) {
                append_columns(&mut worst.vectors, residual.as_ref());
                worst.shifts.push(0.0);
            }
        }
        worst
    }

    fn worst_among(&self, shifts: &[f64], least: f64, control: &Control) -> Residuals {
        let layout = PathLayout::new(shifts.len(), self.responses().ncols());
        let (residuals, norms) = self.residuals(shifts, self.responses(), control);
        let mut errors: Vec<(usize, f64)> = (layout.indices())
            .map(|(k, index)| {
                (k, residuals.col(k).norm_l2(), norms[k] * (shifts[index.penalty] + least))
            })
            .filter(|&(_, residual, size)| !(0.0..=TOLERANCE * size).contains(&residual))
            .map(|(k, residual, size)| (k, residual / size))
            .collect();
        errors.sort_by(|a, b| b.1.total_cmp(&a.1));
        let position = |k: usize| self.position(shifts[layout.index(k).penalty]);
        let range = errors
            .iter()
            .map(|error| (position(error.0) - position(errors[0].0)).abs())
            .fold(0.0, f64::max);
        let (gap, mut chosen) = (NEIGHBOURHOOD.max(range / BLOCK as f64), Vec::new());
        for (k, _) in errors {
            let mut rivals = chosen
                .iter()
                .filter(|&&other| layout.index(other).output == layout.index(k).output);
            if rivals.clone().count() < BLOCK
                && rivals.all(|&other| (position(other) - position(k)).abs() >= gap)
            {
                chosen.push(k);
            }
        }
        Residuals {
            vectors: select_columns(residuals.as_ref(), &chosen),
            shifts: chosen.iter().map(|&k| shifts[layout.index(k).penalty]).collect(),
        }
    }

    /// An orthonormal basis of what `directions` add. Twice is enough, however little that is.
    pub fn orthonormalise(&self, directions: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
        let count = directions.ncols().min(self.basis.nrows() - self.dimension());
        (0..2).fold(copy(directions.get(.., ..count)), |mut directions, _| {
            project_out(self.basis(), directions.as_mut(), control);
            Qr::new(directions, control).thin_q(control)
        })
    }

    /// Adds orthonormal directions, given `A` times them.
    pub fn extend(
        &mut self,
        directions: MatRef<'_, f64>,
        images: MatRef<'_, f64>,
        control: &Control,
    ) {
        let old = self.dimension();
        append_columns(&mut self.basis, directions);
        append_columns(&mut self.images, images);
        self.projected.resize_with(self.dimension(), self.dimension(), |_, _| 0.0);
        multiply(
            self.projected.get_mut(old.., ..),
            Accum::Replace,
            images.transpose(),
            self.basis.as_ref(),
            1.0,
            control,
        );
        self.reduction = Some(Reduction::new(copy(self.projected.as_ref()), control));
    }
}
