//! One training set's penalty and bounds, in the coordinates that are solved for.
//!
//! The design has any intercept's column and then one for each predictor. Parameters run through the outputs of
//! one column, then through those of the next.

use crate::data::column::ScaledColumn;
use crate::data::moments::Mean;
use crate::data::summary::Summary;
use crate::design::scaling::{MAX_SHIFT, is_dropped, scale_of};
use crate::penalty::Role;
use crate::penalty::elastic_net::ElasticNet;
use crate::penalty::scale::LambdaScale;
use crate::solve::problem::Problem;
use std::ops::Range;

/// The penalty, relative to its curvature, that keeps an intercept finite where a training set lacks a class.
const JITTER: f64 = 1e-12;
/// The rounding error of a gradient, relative to its scale.
const GRADIENT_NOISE: f64 = 8.0 * f64::EPSILON;

/// What one parameter is charged: `l1 |θ| + l2 θ²/2`, within its bounds.
#[derive(Clone, Copy)]
pub struct Term {
    pub l1: f64,
    pub l2: f64,
    pub lower: f64,
    pub upper: f64,
    /// The root mean square of its column, over the training rows.
    pub size: f64,
}

impl Term {
    /// The value nearest to zero that the bounds allow.
    pub fn least(self) -> f64 {
        self.clamp(0.0)
    }

    pub fn clamp(self, theta: f64) -> f64 {
        theta.clamp(self.lower, self.upper)
    }

    pub fn is_penalised(self) -> bool {
        self.l1 + self.l2 > 0.0
    }

    /// Whether the parameter is free: neither at zero nor at a bound.
    pub fn is_free(self, theta: f64) -> bool {
        theta != 0.0 && self.lower < theta && theta < self.upper
    }

    /// The sign of a parameter, or the one that it would take on leaving zero.
    #[inline(always)]
    pub fn sign(self, theta: f64, gradient: f64) -> f64 {
        if theta == 0.0 { self.descent(theta, gradient).0 } else { theta.signum() }
    }

    /// The interval on which the charge is smooth, for values of this sign.
    #[inline(always)]
    pub fn interval(self, sign: f64) -> [f64; 2] {
        match sign > 0.0 {
            _ if self.l1 == 0.0 => [self.lower, self.upper],
            true => [self.lower.max(0.0), self.upper],
            false => [self.lower, self.upper.min(0.0)],
        }
    }

    /// The better direction in which to move from `theta`, as ±1, and the rate at which the objective falls that way.
    #[inline(always)]
    pub fn descent(self, theta: f64, gradient: f64) -> (f64, f64) {
        let smooth = gradient + self.l2 * theta;
        let up = if theta < self.upper {
            -smooth - if theta >= 0.0 { self.l1 } else { -self.l1 }
        } else {
            f64::MIN
        };
        let down = if theta > self.lower {
            smooth + if theta > 0.0 { self.l1 } else { -self.l1 }
        } else {
            f64::MIN
        };
        if up > down { (1.0, up) } else { (-1.0, down) }
    }

    /// The same without the absolute value's part, as one signed number: 0 where a bound is in the way.
    #[inline(always)]
    pub fn smooth_descent(self, theta: f64, gradient: f64) -> f64 {
        let (direction, rate) = Self { l1: 0.0, ..self }.descent(theta, gradient);
        direction * rate.max(0.0)
    }
}

/// The sizes by which errors are judged.
#[derive(Clone, Copy)]
pub struct Scales {
    /// The curvature along a column of size 1, under the null model.
    pub curvature: f64,
    /// The root mean square of a least-squares response, and otherwise the link's unit.
    pub response: f64,
    pub may_overstate_curvature: bool,
}

#[derive(Clone)]
pub struct Terms {
    /// For each column, and for each unit of `λ`.
    columns: Vec<Term>,
    /// Their `l1` alone, which a scan of all the columns reads far faster.
    pub l1: Vec<f64>,
    /// For each predictor, its slope on the scale of the data for a parameter of 1, over the largest.
    pub factors: Vec<f64>,
    pub has_bounds: bool,
    /// The number of intercept columns, 0 or 1.
    pub intercept: usize,
    pub outputs: usize,
    pub has_squares: bool,
    pub is_grouped: bool,
    pub is_least_squares: bool,
    /// Whether adding one number to every output leaves the loss as it is. The first intercept is then held at zero.
    pub is_shift_invariant: bool,
    /// Whether the training set lacks a class, or any count, that other rows have.
    pub lacks_outcome: bool,
    pub scales: Scales,
}

/// Each predictor with a root mean square of 1 about its `centre`, and then each response, centred but not scaled.
pub fn scaled_columns(
    problem: &Problem<'_>,
    summary: &Summary,
    centre: impl Fn(usize) -> Mean,
) -> Vec<ScaledColumn> {
    let (moments, model) = (&summary.moments, &problem.model);
    let scaled = |index: usize| {
        let centre = if model.intercept { centre(index) } else { Mean::default() };
        let gap = moments.weight.sqrt() * moments.columns[index].mean.minus(centre);
        let norm = moments.norm(index, true).hypot(gap);
        let is_scaled = index < model.predictors() && !is_dropped(model, &moments.columns[index]);
        let factor = if is_scaled { moments.weight.sqrt() / norm } else { 1.0 };
        ScaledColumn {
            index,
            centre,
            factor,
            norm: factor * norm,
            raw_norm: factor * moments.norm(index, false),
        }
    };
    (0..moments.columns.len()).map(scaled).collect()
}

pub fn elastic_net<'a>(problem: &'a Problem<'_>) -> &'a ElasticNet {
    problem
        .model
        .penalty
        .as_elastic_net()
        .expect("the plan chooses an active set only for an elastic net")
}

impl Terms {
    /// For the training set of `summary`, whose own scales set the penalty on the `columns` of any set.
    pub fn new(
        problem: &Problem<'_>,
        summary: &Summary,
        columns: &[ScaledColumn],
        intercept: usize,
        null_curvature: f64,
    ) -> Self {
        let (Summary { moments, units, .. }, model, net) =
            (summary, &problem.model, elastic_net(problem));
        let (predictors, responses) = columns.split_at(model.predictors());
        let (root_weight, response_unit) =
            (moments.weight.sqrt(), units.response(predictors.len()));
        // glmnet divides only the squared term by the response's scale.
        let absolute_scale =
            if model.scale == LambdaScale::Textbook { model.scale } else { LambdaScale::PerWeight };
        let [l1, l2] =
            [(absolute_scale, net.alpha * response_unit), (model.scale, 1.0 - net.alpha)].map(
                |(scale, share)| {
                    share
                        * units.weight
                        * scale.textbook_per_lambda(moments, units, model.intercept)
                },
            );
        let term = |column: &ScaledColumn| {
            let (j, per_parameter) =
                (column.index, column.factor * scale_of(model, moments, units, column.index));
            let [lower, upper] = net
                .limits(j)
                .map(|limit| limit * (response_unit / units.columns[j]) / column.factor);
            let size = column.factor * moments.norm(j, model.intercept) / root_weight;
            let free = Term { l1: 0.0, l2: 0.0, lower, upper, size };
            match model.role(j) {
                Role::Unpenalised if !is_dropped(model, &moments.columns[j]) => free,
                Role::Penalised { factor } if !is_dropped(model, &moments.columns[j]) => Term {
                    l1: l1 * factor * per_parameter,
                    l2: l2 * factor * per_parameter.powi(2),
                    ..free
                },
                _ => Term { lower: free.least(), upper: free.least(), ..free },
            }
        };
        let ones =
            Term { l1: 0.0, l2: 0.0, lower: f64::NEG_INFINITY, upper: f64::INFINITY, size: 1.0 };
        let sizes = responses.iter().map(|y| moments.norm(y.index, model.intercept) / root_weight);
        let outputs = problem.reported_outputs();
        let columns: Vec<Term> =
            std::iter::repeat_n(ones, intercept).chain(predictors.iter().map(term)).collect();
        let largest = predictors.iter().map(|column| column.factor).fold(0.0, f64::max);
        Self {
            factors: predictors.iter().map(|column| column.factor / largest).collect(),
            l1: columns.iter().map(|term| term.l1).collect(),
            has_bounds: columns
                .iter()
                .any(|term| term.lower < term.upper && term.upper.min(-term.lower).is_finite()),
            columns,
            intercept,
            outputs,
            has_squares: net.alpha < 1.0,
            is_grouped: net.is_grouped && net.alpha > 0.0 && outputs > 1,
            is_least_squares: problem.family.is_least_squares(),
            is_shift_invariant: outputs > problem.family.outputs(),
            lacks_outcome: false,
            scales: Scales {
                curvature: null_curvature * moments.weight,
                may_overstate_curvature: problem.family.scale().may_overstate,
                response: sizes
                    .reduce(f64::hypot)
                    .filter(|&size| size > 0.0)
                    .unwrap_or(problem.family.scale().link),
            },
        }
    }

    pub fn ncols(&self) -> usize {
        self.columns.len()
    }

    #[inline(always)]
    pub fn parameters(&self, column: usize) -> Range<usize> {
        column * self.outputs..(column + 1) * self.outputs
    }

    #[inline(always)]
    pub fn column_of(&self, parameter: usize) -> usize {
        if self.outputs == 1 { parameter } else { parameter / self.outputs }
    }

    /// An infinite `lambda` holds every penalised slope at its null value.
    #[inline(always)]
    pub fn of_column(&self, column: usize, lambda: f64) -> Term {
        let term = self.columns[column];
        if column < self.intercept {
            Term {
                l2: if self.lacks_outcome { JITTER * self.scales.curvature } else { 0.0 },
                ..term
            }
        } else if lambda < f64::INFINITY {
            Term {
                l1: (lambda * term.l1).min(MAX_SHIFT),
                l2: (lambda * term.l2).min(MAX_SHIFT),
                ..term
            }
        } else if term.is_penalised() {
            Term { l1: 0.0, l2: 0.0, lower: term.least(), upper: term.least(), ..term }
        } else {
            term
        }
    }

    #[inline(always)]
    pub fn of_parameter(&self, parameter: usize, lambda: f64) -> Term {
        let term = self.of_column(self.column_of(parameter), lambda);
        let is_held = self.is_shift_invariant && parameter < self.intercept;
        if is_held { Term { lower: 0.0, upper: 0.0, ..term } } else { term }
    }

    /// The loss's curvature along a parameter, under the null model.
    #[inline(always)]
    pub fn curvature(&self, term: Term) -> f64 {
        self.scales.curvature * term.size * term.size
    }

    /// The rounding error in a parameter's gradient.
    #[inline(always)]
    pub fn noise(&self, term: Term) -> f64 {
        GRADIENT_NOISE * (self.scales.curvature * self.scales.response * term.size + term.l1)
    }

    /// The least penalty at which `theta`, the null model, is optimal. It is infinite for ridge, unless the bounds
    /// block every slope.
    pub fn null_lambda(&self, theta: &[f64], gradient: &[f64]) -> f64 {
        let of_column = |column: usize| {
            let (term, parameters) = (self.columns[column], self.parameters(column));
            let size = theta[parameters.start].abs();
            let pulls = parameters
                .map(|i| Term { l2: 0.0, ..term }.smooth_descent(theta[i], gradient[i]).abs());
            let (pull, l1) = match self.is_grouped {
                true if size == 0.0 => (pulls.fold(0.0, f64::hypot), term.l1),
                true => (pulls.fold(0.0, f64::max), term.l1 / (self.outputs as f64).sqrt()),
                false => (pulls.fold(0.0, f64::max), term.l1),
            };
            if term.is_penalised() && pull > self.noise(Term { l1: 0.0, ..term }) {
                pull / (l1 + term.l2 * size)
            } else {
                0.0
            }
        };
        (self.intercept..self.ncols()).map(of_column).fold(0.0, f64::max)
    }

    /// The ratio between the least and the greatest of the penalties at which equally useful columns would enter.
    pub fn evenness(&self) -> f64 {
        let penalised = self.columns.iter().filter(|term| term.is_penalised());
        let scales = penalised.map(|term| {
            if term.l1 > 0.0 { term.size / term.l1 } else { term.size * term.size / term.l2 }
        });
        let (least, greatest) =
            scales.fold((f64::MAX, 0.0f64), |(least, greatest), x| (least.min(x), greatest.max(x)));
        (least / greatest).min(1.0)
    }

    /// For each column with a squared term, the penalty at which that term equals the column's curvature.
    pub fn ridge_lambdas(&self) -> impl Iterator<Item = f64> {
        let squared = self.columns.iter().filter(|term| term.l2 > 0.0);
        squared.map(|&term| self.curvature(term) / term.l2)
    }
}
