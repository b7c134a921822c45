//! The loss's second derivatives among the parameters that have been needed so far.

use crate::design::Design;
use crate::runtime::control::Control;
use crate::runtime::memory::{reserve, zeros};
use faer::{Mat, MatRef};

const ABSENT: u32 = u32::MAX;

pub struct Hessian {
    /// In both triangles, with a row for each key.
    matrix: Mat<f64>,
    keys: Vec<usize>,
    positions: Vec<u32>,
    /// The parameters that share a key. Least squares has one Gram matrix for all outputs, so its keys are columns.
    shared: usize,
    /// Where it is a weighted Gram matrix that depends on the parameters, each row's weight.
    pub curvatures: Option<Vec<f64>>,
    /// Counts the times that stored entries have changed.
    pub version: usize,
    /// Whether it is to be computed again, at the present parameters.
    pub is_stale: bool,
}

impl Hessian {
    pub fn empty(parameters: usize, shared: usize) -> Self {
        let positions = vec![ABSENT; parameters / shared];
        Self {
            matrix: Mat::new(),
            keys: Vec::new(),
            positions,
            shared,
            curvatures: None,
            version: 0,
            is_stale: false,
        }
    }

    #[inline(always)]
    pub fn key(&self, parameter: usize) -> usize {
        if self.shared == 1 { parameter } else { parameter / self.shared }
    }

    pub fn matrix(&self) -> MatRef<'_, f64> {
        self.matrix.as_ref()
    }

    pub fn order(&self) -> usize {
        self.keys.len()
    }

    pub fn has(&self, parameter: usize) -> bool {
        self.positions[self.key(parameter)] != ABSENT
    }

    /// Takes a symmetric `matrix` among some `keys`, in place of what it held.
    pub fn replace(&mut self, keys: Vec<usize>, matrix: Mat<f64>) {
        self.keys.iter().for_each(|&key| self.positions[key] = ABSENT);
        keys.iter().zip(0..).for_each(|(&key, position)| self.positions[key] = position);
        (self.keys, self.matrix, self.curvatures, self.is_stale) = (keys, matrix, None, false);
    }

    /// Takes another training set's entries, times a `factor`.
    pub fn copy_from(&mut self, other: &Self, factor: f64) {
        self.replace(other.keys.clone(), &other.matrix * factor);
        self.version += 1;
    }

    /// Adds the weighted cross-products that the `needed` parameters lack. `select` gives some increasing columns.
    pub fn extend<'a>(
        &mut self,
        needed: &[usize],
        select: impl FnOnce(&[usize]) -> Box<dyn Design + 'a>,
        weights: Option<&[f64]>,
        control: &Control,
    ) {
        let old = self.keys.len();
        for &parameter in needed {
            if !self.has(parameter) {
                let key = self.key(parameter);
                self.positions[key] = self.keys.len() as u32;
                self.keys.push(key);
            }
        }
        let (order, mut sorted) = (self.keys.len(), self.keys.clone());
        sorted.sort_unstable();
        if order > self.matrix.nrows() {
            let room = order + order / 3;
            reserve(&mut self.matrix, room, room);
            self.matrix.resize_with(room, room, |_, _| 0.0);
        }
        let positions: Vec<usize> =
            sorted.iter().map(|&key| self.positions[key] as usize).collect();
        let new: Vec<usize> = (0..order).filter(|&k| positions[k] >= old).collect();
        let products =
            select(&sorted).gram_columns(self.curvatures.as_deref().or(weights), &new, control);
        for (row, &i) in positions.iter().enumerate() {
            for (k, j) in new.iter().map(|&k| positions[k]).enumerate() {
                (self.matrix[(i, j)], self.matrix[(j, i)]) =
                    (products[(row, k)], products[(row, k)]);
            }
        }
    }

    /// The entries between two lists of parameters.
    pub fn block(&self, rows: &[usize], columns: &[usize]) -> Mat<f64> {
        let positions: Vec<usize> =
            rows.iter().map(|&i| self.positions[self.key(i)] as usize).collect();
        let mut block = zeros(rows.len(), columns.len());
        let output = |i: &usize| i % self.shared;
        let is_mixed = self.shared > 1 && rows.iter().chain(columns).any(|i| output(i) != 0);
        for (k, &j) in columns.iter().enumerate() {
            let (stored, target) = (
                self.matrix.col_as_slice(self.positions[self.key(j)] as usize),
                block.col_as_slice_mut(k),
            );
            target
                .iter_mut()
                .zip(&positions)
                .for_each(|(entry, &position)| *entry = stored[position]);
            if is_mixed {
                let others = target.iter_mut().zip(rows).filter(|(_, i)| output(i) != output(&j));
                others.for_each(|(entry, _)| *entry = 0.0);
            }
        }
        block
    }

    /// `x'H x`, given the non-zeros of `x`.
    pub fn quadratic_form(&self, x: &[(usize, f64)]) -> f64 {
        let mut dense = zeros(self.keys.len(), self.shared);
        x.iter().for_each(|&(i, value)| {
            dense[(self.positions[self.key(i)] as usize, i % self.shared)] = value
        });
        let image = self.matrix.get(..self.keys.len(), ..self.keys.len()) * &dense;
        image.col_iter().zip(dense.col_iter()).map(|(image, x)| image.transpose() * x).sum()
    }
}
