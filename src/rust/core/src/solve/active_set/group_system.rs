//! Newton's equations for some groups: by conjugate gradients while those cost less, and otherwise directly.

use super::face::Local;
use super::group::{Group, add_curvature, parameters_of};
use super::hessian::Hessian;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::product;
use crate::linalg::simd::{add_scaled, dot};
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use faer::{ColMut, Mat, MatMut, MatRef};

/// The shares by which a diagonal is inflated, in turn, until the matrix factors. Duplicated columns make it singular.
/// A likelihood needs fewer digits, and starts from the second.
const INFLATIONS: [f64; 4] = [1e-13, 1e-10, 1e-6, 1.0];
/// The share of the residual that conjugate gradients may leave; and the same while groups enter, whose model is rough.
const RESIDUAL_SHARES: [f64; 2] = [3e-3, 5e-2];
/// They get an iteration for so many rows of the matrix, and are not tried with fewer than the second number.
const ITERATIONS: (usize, usize) = (4, 15);

pub struct System<'a> {
    groups: &'a [Group],
    /// The loss's Hessian; or, where the responses share one, the Gram matrix `G` of the groups' columns.
    matrix: Mat<f64>,
    /// The responses that share it, or 1.
    shared: usize,
    inflations: &'static [f64],
    control: &'a Control,
}

impl<'a> System<'a> {
    pub fn new(at: Local<'a>, hessian: &Hessian, groups: &'a [Group]) -> Self {
        let is_shared = at.terms.is_least_squares
            && groups.iter().all(|group| group.parameters.len() == at.terms.outputs);
        let shared = if is_shared { at.terms.outputs } else { 1 };
        let rows: Vec<usize> = parameters_of(groups).into_iter().step_by(shared).collect();
        Self {
            groups,
            matrix: hessian.block(&rows, &rows),
            shared,
            inflations: &INFLATIONS[usize::from(!at.terms.is_least_squares)..],
            control: at.control,
        }
    }

    /// Each group's step.
    pub fn solve(self) -> Vec<Vec<f64>> {
        let (groups, side): (_, Vec<f64>) =
            (self.groups, self.groups.iter().flat_map(|group| &group.descent).copied().collect());
        let steps = self.iterate(side.clone()).unwrap_or_else(|| {
            if self.shared > 1 { self.by_woodbury(&side) } else { self.directly(side) }
        });
        let mut steps = steps.into_iter();
        groups.iter().map(|group| steps.by_ref().take(group.parameters.len()).collect()).collect()
    }

    /// Adds `(a I + b u u') x` to `image` for each group, given its `[a, b]`.
    fn add_blocks(&self, x: &[f64], image: &mut [f64], factors: &[[f64; 2]]) {
        let mut first = 0;
        for (Group { direction, .. }, [a, b]) in self.groups.iter().zip(factors) {
            let (x, image) =
                (&x[first..][..direction.len()], &mut image[first..][..direction.len()]);
            let along = b * direction.iter().zip(x).map(|(u, x)| u * x).sum::<f64>();
            (0..direction.len()).for_each(|k| image[k] += a * x[k] + along * direction[k]);
            first += direction.len();
        }
    }

    fn iterate(&self, mut residual: Vec<f64>) -> Option<Vec<f64>> {
        let (order, count) = (self.matrix.nrows(), residual.len());
        // The preconditioner is each group's own block, with one curvature of the loss for all its parameters.
        let invert = |first: &mut usize, group: &Group| {
            let row = std::mem::replace(first, *first + group.parameters.len()) / self.shared;
            let radial = self.matrix[(row, row)] + group.l2;
            let across = (radial + group.curvature()).recip();
            Some([across, radial.recip() - across])
        };
        let inverse: Vec<_> = self.groups.iter().scan(0, invert).collect();
        let penalty: Vec<_> = self
            .groups
            .iter()
            .map(|group| [group.l2 + group.curvature(), -group.curvature()])
            .collect();
        let (mut solution, mut direction) = (vec![0.0; count], vec![0.0; count]);
        let share = RESIDUAL_SHARES[usize::from(self.groups.iter().any(|group| group.is_entering))];
        let (mut first, mut last) = (None, f64::INFINITY);
        for _ in 0..Some(order / ITERATIONS.0).filter(|&most| most >= ITERATIONS.1)? {
            let mut image = vec![0.0; count];
            self.add_blocks(&residual, &mut image, &inverse);
            let squares = dot(&residual, &image);
            if squares <= share * share * *first.get_or_insert(squares) {
                return Some(solution);
            }
            direction
                .iter_mut()
                .zip(&image)
                .for_each(|(old, new)| *old = new + squares / last * *old);
            let product = product(
                self.matrix.as_ref(),
                copy(MatRef::from_row_major_slice(&direction, order, self.shared)).as_ref(),
                self.control,
            );
            MatMut::from_row_major_slice_mut(&mut image, order, self.shared).copy_from(product);
            self.add_blocks(&direction, &mut image, &penalty);
            let length = squares / dot(&direction, &image);
            add_scaled(&mut solution, length, &direction);
            add_scaled(&mut residual, -length, &image);
            last = squares;
        }
        None
    }

    fn directly(mut self, mut side: Vec<f64>) -> Vec<f64> {
        add_curvature(self.groups, &mut self.matrix);
        factor(&self.matrix, self.inflations, self.control)
            .solve(ColMut::from_slice_mut(&mut side).as_mat_mut());
        side
    }

    /// The Hessian is `A ⊗ I`, with `A = G + diag(l2 + c)`, less a term of rank one for each group. So Woodbury's
    /// identity needs only matrices with a row for each group.
    fn by_woodbury(self, side: &[f64]) -> Vec<f64> {
        let Self { groups, mut matrix, shared, inflations, control } = self;
        groups
            .iter()
            .enumerate()
            .for_each(|(j, group)| matrix[(j, j)] += group.l2 + group.curvature());
        let (count, inverse) =
            (groups.len(), factor(&matrix, inflations, control).inverse(control));
        let roots = Mat::from_fn(count, shared, |j, k| {
            groups[j].curvature().sqrt() * groups[j].direction[k]
        });
        let sides = MatRef::from_row_major_slice(side, count, shared);
        let (plain, overlaps) = (
            product(inverse.as_ref(), sides, control),
            product(roots.as_ref(), roots.transpose(), control),
        );
        let capacitance = Mat::from_fn(count, count, |i, j| {
            f64::from(i == j) - inverse[(i, j)] * overlaps[(i, j)]
        });
        let mut shares = Mat::from_fn(count, 1, |j, _| roots.row(j) * plain.row(j).transpose());
        factor(&capacitance, inflations, control).solve(shares.as_mut());
        let corrected =
            Mat::from_fn(count, shared, |j, k| sides[(j, k)] + shares[(j, 0)] * roots[(j, k)]);
        product(inverse.as_ref(), corrected.as_ref(), control)
            .row_iter()
            .flat_map(|step| step.iter().copied())
            .collect()
    }
}

fn factor(matrix: &Mat<f64>, inflations: &[f64], control: &Control) -> Cholesky {
    Cholesky::inflated(matrix.as_ref(), inflations, |diagonal, _| diagonal, control)
}
