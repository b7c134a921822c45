//! Least squares from a training set's summary, on all of its columns.

use super::continuation::Continuation;
use super::face::{Local, Point};
use super::hessian::Hessian;
use super::iteration::Status;
use crate::data::summary::{Form, Summary};
use crate::design::sample::Sample;
use crate::design::scaling::Scaling;
use crate::design::views::Selection;
use crate::linalg::simd::{add_columns, dot, vectorised};
use crate::linalg::{column, mirror_lower};
use crate::runtime::control::Control;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::direct::system::System;
use faer::{Mat, MatRef};

pub enum Summarised {
    /// `Z'y` and `y'y`. The Hessian holds `Z'Z`.
    Cross { right: Mat<f64>, total: f64 },
    /// The rows of a factor, which stand in for `Z` and `y`.
    Factor { z: Mat<f64>, y: Mat<f64> },
}

impl Summarised {
    pub fn new(summary: &Summary, scaling: &Scaling, hessian: &mut Hessian) -> Self {
        if summary.form == Form::Factor {
            let [z, y] = [&scaling.penalised, &scaling.responses]
                .map(|columns| Sample::factor_columns(summary, columns));
            return Self::Factor { z, y };
        }
        let System { mut matrix, sides } = System::of_summary(summary, scaling);
        mirror_lower(matrix.as_mut());
        hessian.replace((0..matrix.ncols()).collect(), matrix);
        Self::Cross { right: sides.right, total: sides.totals.iter().sum() }
    }

    pub fn supply(&self, hessian: &mut Hessian, at: Local<'_>, needed: &[usize]) {
        if let Self::Factor { z, .. } = self {
            hessian.extend(
                needed,
                |columns| Box::new(Selection { matrix: z.as_ref(), columns: columns.to_vec() }),
                None,
                at.control,
            );
        }
    }

    fn evaluate(&self, point: &mut Point, hessian: &Hessian) {
        let (matrix, sides): (MatRef<'_, f64>, _) = match self {
            Self::Cross { right, .. } => (hessian.matrix(), right),
            Self::Factor { z, y } => (z.as_ref(), y),
        };
        let outputs = sides.ncols();
        point.loss = if let Self::Cross { total, .. } = self { total / 2.0 } else { 0.0 };
        for k in 0..outputs {
            let (side, theta) =
                (sides.col_as_slice(k), point.theta[k..].iter().step_by(outputs).enumerate());
            let (mut image, gradient): (Vec<f64>, _) = (
                side.iter().map(|x| -x).collect(),
                point.gradient[k..].iter_mut().step_by(outputs),
            );
            point.loss += vectorised(
                #[inline(always)]
                || {
                    let nonzeros = theta.clone().filter(|(_, value)| **value != 0.0);
                    add_columns(&mut image, nonzeros.map(|(j, &value)| (value, column(matrix, j))));
                    if let Self::Factor { .. } = self {
                        for (j, g) in gradient.enumerate() {
                            *g = dot(column(matrix, j), &image);
                        }
                        return dot(&image, &image) / 2.0;
                    }
                    gradient.zip(&image).for_each(|(g, &value)| *g = value);
                    theta.map(|(j, value)| value * (image[j] - side[j]) / 2.0).sum()
                },
            );
        }
    }

    pub fn solve(
        &self,
        continuation: &mut Continuation,
        lambdas: &[f64],
        control: &Control,
    ) -> Attempt<()> {
        let all: Vec<usize> = (0..continuation.iteration.terms.ncols()).collect();
        while continuation.start_next(lambdas) {
            let iteration = &mut continuation.iteration;
            let mut has_moved = iteration.point.loss.is_nan();
            while iteration.status == Status::Iterating {
                if std::mem::replace(&mut has_moved, true) {
                    self.evaluate(&mut iteration.point, &iteration.hessian);
                }
                iteration.advance(
                    &all,
                    &|hessian, at, needed| self.supply(hessian, at, needed),
                    0.0,
                    control,
                );
            }
            match (iteration.status, self) {
                (Status::Failed, Self::Cross { .. }) => {
                    return Err(Shortfall::IllConditioned.into());
                }
                (Status::Failed, _) => {
                    return Err(Shortfall::Unconverged { lambda: iteration.lambda }.into());
                }
                _ => continuation.record(&all, control),
            }
        }
        Ok(())
    }
}
