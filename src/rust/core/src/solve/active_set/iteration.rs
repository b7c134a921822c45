//! The iteration at one penalty: steps, a line search, and the test of convergence. The caller evaluates the loss.

use super::face::{Local, Moves, Point, Step, Supply};
use super::grouped;
use super::hessian::Hessian;
use super::pivoting::Pivoting;
use super::projected::Projected;
use super::terms::Terms;
use crate::runtime::control::Control;

/// The relative size of a last step: for least squares, for a likelihood, and on the way to a penalty that is wanted.
const TOLERANCES: [f64; 3] = [1e-10, 1e-7, 1e-2];
/// A loss that is not convex may have so many times less curvature than its Hessian shows.
const OVERSTATEMENT: f64 = 10.0;
/// A last step leaves an error smaller by the ratio at which the steps are shrinking, if that is within these limits.
const CONTRACTIONS: (f64, f64) = (0.03, 0.2);
/// Where the error is bounded and not estimated, the tolerance is so many times larger.
const PROVEN_ALLOWANCE: [f64; 2] = [50.0, 5.0];
/// Steps are relative to the slopes' norm, or to this share of the response's scale if that is larger.
const LEAST_NORMS: [f64; 2] = [1e-4, 1e-2];
/// A rare level's slope is small on the standardised scale and large on that of the data. So a likelihood's step counts
/// as this share of its size there, but at most as so many times its standardised size.
const REPORTED: (f64, f64) = (0.5, 30.0);
/// After so many steps on one face, a least-squares step of this relative size is rounding error.
const STALL: (usize, f64) = (10, 1e-7);
/// The relative gradient that rounding can leave. Groups of duplicated columns have no unique step to wait for.
const LEAST_RESIDUAL: f64 = 1e-14;
/// The steps allowed at one penalty: so many, and so many for each free parameter, since each may be exchanged.
const MAX_STEPS: (usize, usize) = (300, 4);
/// A gradient's trend is followed for at most so many times the last change in the penalty.
const MAX_EXTRAPOLATION: f64 = 2.0;
/// Armijo's share of the promised decrease, and the limits on the share of a step that backtracking keeps.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const BACKTRACK: (f64, f64) = (0.1, 0.5);
/// The share of the loss's scale by which rounding may make it seem to rise.
const ROUNDING_RISE: f64 = 1e-12;
/// The data are separated if, after so many steps, an unpenalised slope still moves the linear predictor by so much,
/// and for less than this share of the loss's scale.
const SEPARATION: (usize, f64, f64) = (15, 1e-2, 1e-10);
/// The steps that a penalty takes under a fresh Hessian, and what each penalty adds to the steps wasted.
const FRESH_STEPS: usize = 3;
const AGEING: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Iterating,
    Converged,
    /// The likelihood has no maximum. The solution is a point at which it has all but stopped rising.
    Separated,
    Failed,
}

/// A step that awaits its loss.
struct Trial {
    /// The values that it left, and the loss there.
    origin: Moves,
    loss: f64,
}

pub struct Iteration {
    pub terms: Terms,
    pub point: Point,
    pub hessian: Hessian,
    pub lambda: f64,
    pub status: Status,
    /// Whether this penalty is only a start for a smaller one.
    pub is_rough: bool,
    /// Whether the gradient may hold bounds in place of values, so that the next step cannot be the last.
    pub has_rough_gradient: bool,
    /// Whether the gradient comes from rows or their factor, and so can correct the errors of cross-products.
    can_refine: bool,
    pivoting: Pivoting,
    projected: Projected,
    /// Whether the last step minimised the objective itself on its face. Any other is on trial.
    is_face_minimum: bool,
    trial: Option<Trial>,
    /// The last penalty that was solved, and the gradient there.
    latest: (f64, Vec<f64>),
    /// The small step from `point` that ended the iteration.
    last: Moves,
    /// The steps at this penalty, those on the present face, and the size of the latest.
    steps: usize,
    face_steps: usize,
    size: f64,
    /// The steps that the Hessian's age has cost.
    pub wasted: f64,
}

impl Iteration {
    pub fn new(terms: Terms, can_refine: bool) -> Self {
        let parameters = terms.ncols() * terms.outputs;
        Self {
            point: Point {
                theta: vec![0.0; parameters],
                gradient: vec![0.0; parameters],
                loss: f64::NAN,
                trend: (Vec::new(), 0.0),
            },
            hessian: Hessian::empty(
                parameters,
                if terms.is_least_squares { terms.outputs } else { 1 },
            ),
            pivoting: Pivoting::new(parameters),
            projected: Projected::default(),
            terms,
            lambda: f64::NAN,
            status: Status::Failed,
            is_rough: false,
            has_rough_gradient: false,
            can_refine,
            is_face_minimum: false,
            trial: None,
            latest: (f64::NAN, Vec::new()),
            last: Moves::new(),
            steps: 0,
            face_steps: 0,
            size: f64::INFINITY,
            wasted: 0.0,
        }
    }

    pub fn local<'a>(&'a self, working: &'a [usize], control: &'a Control) -> Local<'a> {
        Local { terms: &self.terms, point: &self.point, lambda: self.lambda, working, control }
    }

    /// Moves to another point, given its non-zeros. Its loss is NaN until it has been evaluated.
    pub fn jump(&mut self, nonzeros: &[(usize, f64)]) {
        self.point.theta.fill(0.0);
        nonzeros.iter().for_each(|&(i, value)| self.point.theta[i] = value);
        (self.point.loss, self.lambda) = (f64::NAN, f64::NAN);
        self.pivoting.clear();
        self.hessian.is_stale = !self.terms.is_least_squares;
    }

    /// Starts on another penalty, from the present point.
    pub fn start(&mut self, lambda: f64, is_rough: bool) {
        let (latest, (earlier_lambda, earlier)) = (self.lambda, &mut self.latest);
        let share = (lambda - latest) / (latest - std::mem::replace(earlier_lambda, latest));
        std::mem::swap(earlier, &mut self.point.trend.0);
        earlier.clone_from(&self.point.gradient);
        self.point.trend.1 = if (0.0..=MAX_EXTRAPOLATION).contains(&share) { share } else { 0.0 };
        (self.lambda, self.is_rough, self.status) = (lambda, is_rough, Status::Iterating);
        (self.trial, self.steps, self.face_steps, self.size) = (None, 0, 0, f64::INFINITY);
        (self.wasted, self.is_face_minimum) = (self.wasted + AGEING, false);
        self.projected.forget();
    }

    /// The non-zeros of the solution, in order, and its loss.
    pub fn solution(&self, working: &[usize], control: &Control) -> (Moves, f64) {
        let at = self.local(working, control);
        let mut last = self.last.clone();
        last.sort_unstable_by_key(|&(i, _)| i);
        let mut last = last.into_iter().peekable();
        let values = at
            .parameters()
            .map(|i| last.next_if(|&(moved, _)| moved == i).unwrap_or((i, self.point.theta[i])));
        (
            values.filter(|&(_, value)| value != 0.0).collect(),
            self.point.loss + at.changes(&self.last).0,
        )
    }

    /// For each predictor, the size of the last step's change to the linear predictors.
    pub fn last_effects(&self) -> Vec<f64> {
        let (terms, mut effects) = (&self.terms, vec![0.0f64; self.terms.ncols()]);
        for &(i, new) in &self.last {
            let effect = &mut effects[terms.column_of(i)];
            *effect = effect.hypot((new - self.point.theta[i]) * terms.of_parameter(i, 1.0).size);
        }
        effects.split_off(terms.intercept)
    }

    /// Goes on from a point that has been evaluated on the `working` columns. If it is still iterating after that,
    /// it has moved to a point that must be evaluated in turn. `renewal` is the cost of a fresh Hessian, in steps.
    pub fn advance(
        &mut self,
        working: &[usize],
        supply: &Supply<'_>,
        renewal: f64,
        control: &Control,
    ) {
        (self.steps, self.status) = (self.steps + 1, Status::Iterating);
        if self.backtrack(working, control) {
            return;
        }
        let is_quadratic = self.terms.is_least_squares;
        if !is_quadratic {
            self.wasted += f64::from(self.steps > FRESH_STEPS);
            // Only a fresh Hessian shows that unpenalised slopes separate the data.
            self.hessian.is_stale |=
                self.wasted >= renewal || self.lambda == 0.0 || self.lambda == f64::INFINITY;
        }
        let (version, is_exact) =
            (self.hessian.version, !std::mem::take(&mut self.has_rough_gradient));
        let Self { terms, point, lambda, hessian, pivoting, projected, .. } = self;
        let at = Local { terms, point, lambda: *lambda, working, control };
        let step = if terms.is_grouped && at.lambda > 0.0 && at.lambda < f64::INFINITY {
            pivoting.clear();
            Some(grouped::step(at, hessian, supply))
        } else if Projected::serves(at) {
            pivoting.clear();
            Some(projected.step(at))
        } else {
            pivoting.step(at, hessian, supply, self.is_face_minimum && is_exact)
        };
        self.point.trend.1 = 0.0;
        if self.hessian.version != version {
            self.wasted = 0.0;
        }
        self.is_face_minimum = is_quadratic
            && is_exact
            && !self.terms.is_grouped
            && step.as_ref().is_none_or(|step| step.error.is_none());
        self.status =
            step.as_ref().map_or(Status::Converged, |step| self.judge(step, working, control));
        if self.status == Status::Converged && !is_exact {
            self.status = Status::Iterating;
        } else if self.status == Status::Converged
            && !(self.can_refine || self.is_rough || self.pivoting.is_accurate())
        {
            self.status = Status::Failed;
        }
        let mut moves = step.map_or_else(Moves::new, |step| step.moves);
        if self.status == Status::Iterating {
            moves
                .iter_mut()
                .for_each(|(i, value)| std::mem::swap(value, &mut self.point.theta[*i]));
            self.trial =
                (!self.is_face_minimum).then_some(Trial { origin: moves, loss: self.point.loss });
        } else {
            self.is_face_minimum &= moves.is_empty();
            self.last = moves;
        }
    }

    fn loss_scale(&self) -> f64 {
        self.terms.scales.curvature * self.terms.scales.response.powi(2)
    }

    /// Shortens the last step unless it lowered the objective, and returns whether it did that.
    fn backtrack(&mut self, working: &[usize], control: &Control) -> bool {
        let Some(trial) = self.trial.take() else { return false };
        // From here back to the origin. By convexity the objective fell if it does not fall that way at first.
        let (slope, penalty) = self.local(working, control).changes(&trial.origin);
        let rise = self.point.loss - trial.loss - penalty;
        let allowed = ROUNDING_RISE * (self.loss_scale() + trial.loss.abs())
            + SUFFICIENT_DECREASE * (slope + penalty).min(0.0);
        if rise <= allowed {
            return false;
        }
        // The minimum of the parabola through both values and the slope at this end.
        let parabola =
            1.0 + (slope + penalty) / (-2.0 * (rise + slope + penalty)).max(f64::MIN_POSITIVE);
        let share =
            if parabola.is_nan() { BACKTRACK.0 } else { parabola.clamp(BACKTRACK.0, BACKTRACK.1) };
        trial
            .origin
            .iter()
            .for_each(|&(i, old)| self.point.theta[i] = old + share * (self.point.theta[i] - old));
        (self.trial, self.size) = (Some(trial), f64::INFINITY);
        self.hessian.is_stale = !self.terms.is_least_squares;
        if self.steps > MAX_STEPS.0 + MAX_STEPS.1 * working.len() * self.terms.outputs {
            self.status = Status::Failed;
        }
        true
    }

    fn judge(&mut self, step: &Step, working: &[usize], control: &Control) -> Status {
        let (at, terms, Point { theta, gradient, .. }) =
            (self.local(working, control), &self.terms, &self.point);
        let (mut squares, mut norm, mut unpenalised) = (0.0, 0.0, 0.0f64);
        let mut reported = [0.0; 2];
        for &(i, new) in &step.moves {
            let term = at.term(i);
            let change = (new - theta[i]) * term.size;
            if terms.column_of(i) < terms.intercept {
                // The intercept of a class that is absent matters only by what it does to the loss.
                squares +=
                    ((gradient[i] + term.l2 * theta[i]) * change).abs() / terms.scales.curvature;
            } else {
                (squares, norm) = (squares + change * change, norm + (new * term.size).powi(2));
                let factor = terms.factors[terms.column_of(i) - terms.intercept];
                reported[0] += ((new - theta[i]) * factor).powi(2);
                reported[1] += (new * factor).powi(2);
                unpenalised = unpenalised.max(if term.is_penalised() { 0.0 } else { change.abs() });
            }
        }
        let kind = usize::from(!terms.is_least_squares);
        let scale = norm.sqrt().max(LEAST_NORMS[kind] * terms.scales.response);
        let mut size = squares.sqrt() / scale;
        if !terms.is_least_squares && size.is_finite() && scale == norm.sqrt() {
            size =
                (REPORTED.0 * (reported[0] / reported[1]).sqrt()).max(size).min(REPORTED.1 * size);
        }
        let residual = step.residual / terms.scales.curvature / scale.max(terms.scales.response);
        let margin = if terms.scales.may_overstate_curvature { OVERSTATEMENT } else { 1.0 };
        let tolerance = if self.is_rough { TOLERANCES[2] } else { TOLERANCES[kind] / margin };
        let contraction =
            Some(size / self.size).filter(|&ratio| ratio > 0.0 && ratio <= CONTRACTIONS.1);
        let is_near = match step.error {
            Some(error) => error <= PROVEN_ALLOWANCE[kind] * tolerance * scale,
            None if size <= tolerance => residual <= tolerance / CONTRACTIONS.0,
            None => {
                contraction.is_some_and(|ratio| size * ratio.max(CONTRACTIONS.0) <= tolerance)
                    && !step.changes_face
                    && is_clear_of_entry(at, size * scale)
            }
        };
        let is_stalled = (self.face_steps > STALL.0 && size <= STALL.1)
            || (terms.is_grouped && self.steps > STALL.0 && residual <= LEAST_RESIDUAL);
        let is_flat = || {
            let (loss, penalty) = at.changes(&step.moves);
            -(loss + penalty) <= SEPARATION.2 * self.loss_scale()
        };
        let status =
            if !size.is_finite() || self.steps > MAX_STEPS.0 + MAX_STEPS.1 * step.moves.len() {
                Status::Failed
            } else if is_stalled || is_near {
                Status::Converged
            } else if !terms.is_least_squares
                && self.steps > SEPARATION.0
                && unpenalised > SEPARATION.1 * terms.scales.response
                && is_flat()
            {
                Status::Separated
            } else {
                Status::Iterating
            };
        (self.size, self.face_steps) =
            (size, if step.changes_face { 0 } else { self.face_steps + 1 });
        status
    }
}

/// Whether no fixed parameter is so close to being freed that a step of this length could do it.
fn is_clear_of_entry(at: Local<'_>, length: f64) -> bool {
    let is_clear = |i: usize| {
        let (term, theta, column) = (at.term(i), at.point.theta[i], at.terms.column_of(i));
        term.is_free(theta)
            || (at.terms.is_grouped && !at.is_zero(column))
            || term.lower == term.upper
            || -at.entry_rate(i) >= length * term.size * at.terms.scales.curvature
    };
    at.parameters().all(is_clear)
}
