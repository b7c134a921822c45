//! A step for a penalty on single parameters: the quadratic model is minimised over a face, whose Cholesky factor is
//! updated as parameters are freed and fixed. The model falls at every pivot, so no face can come back.

use super::face::{Local, Moves, Step, Supply, keep_worst};
use super::hessian::Hessian;
use super::secants::Secants;
use super::terms::Term;
use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::updatable::UpdatableCholesky;
use crate::solve::direct::TRUSTED_ERROR;
use faer::Mat;

/// Columns that join the factor at a time.
const BLOCK: usize = 48;
/// A Newton step is clipped to its face if that loses at most this share of its decrease. Otherwise it is shortened.
const CLIPPING_LOSS: f64 = 0.75;
/// A dependent column displaces another only if that gains so many times the gradient's rounding error.
const EXCHANGE_NOISE: f64 = 1000.0;
/// A duplicate shares its twin's gradient, so it is not tried again until its violation is so many times any member's.
const INHERITED: f64 = 2.0;

pub struct Pivoting {
    /// The free parameters, in the order of the factor.
    members: Vec<usize>,
    is_member: Vec<bool>,
    /// Whether a parameter was dependent on the members, when it was last tried.
    was_dependent: Vec<bool>,
    factor: UpdatableCholesky,
    /// The Hessian's version, and the penalty, that the factor is for.
    factored: (usize, f64),
    /// Of the loss alone, so that they carry over to other faces and penalties.
    secants: Secants,
    /// That of the factor, or of one that had more members.
    condition: Option<f64>,
}

/// The members' values, the objective's gradient there, and the intervals on which it is smooth.
struct Model {
    values: Vec<f64>,
    gradient: Vec<f64>,
    intervals: Vec<[f64; 2]>,
}

impl Model {
    fn new(at: Local<'_>, members: &[usize]) -> Self {
        let room = members.len() + 1;
        let mut model = Self {
            values: Vec::with_capacity(room),
            gradient: Vec::with_capacity(room),
            intervals: Vec::with_capacity(room),
        };
        members.iter().for_each(|&i| model.push(at, i));
        model
    }

    #[inline(always)]
    fn push(&mut self, at: Local<'_>, i: usize) {
        let (term, theta, gradient) = (at.term(i), at.point.theta[i], at.point.gradient[i]);
        let sign = term.sign(theta, gradient);
        self.values.push(theta);
        self.gradient.push(gradient + term.l2 * theta + term.l1 * sign);
        self.intervals.push(term.interval(sign));
    }

    /// For each member that `step` takes out of its interval, its position and the end that it passes.
    fn crossings(&self, step: &[f64]) -> Vec<(usize, f64)> {
        let crossing = |k: usize| {
            let (value, [low, high]) = (self.values[k] + step[k], self.intervals[k]);
            (value < low || value > high).then(|| (k, value.clamp(low, high)))
        };
        (0..step.len()).filter_map(crossing).collect()
    }
}

impl Pivoting {
    pub fn new(parameters: usize) -> Self {
        Self {
            members: Vec::new(),
            is_member: vec![false; parameters],
            was_dependent: vec![false; parameters],
            factor: UpdatableCholesky::default(),
            factored: (0, 0.0),
            secants: Secants::default(),
            condition: None,
        }
    }

    pub fn clear(&mut self) {
        self.members.drain(..).for_each(|i| self.is_member[i] = false);
        self.factor.clear();
    }

    /// Whether the rounding of cross-products leaves the face's solution within the promise.
    pub fn is_accurate(&mut self) -> bool {
        let is_small = |condition: f64| f64::EPSILON * condition <= TRUSTED_ERROR;
        self.condition.is_some_and(is_small)
            || is_small(*self.condition.insert(self.factor.condition()))
    }

    fn remove(&mut self, position: usize) -> usize {
        let i = self.members.remove(position);
        self.is_member[i] = false;
        self.factor.remove(position);
        i
    }

    /// The objective's Hessian in some `new` columns: on the `old` rows, and then on their own.
    fn columns(at: Local<'_>, hessian: &Hessian, old: &[usize], new: &[usize]) -> Mat<f64> {
        let mut columns = hessian.block(&[old, new].concat(), new);
        new.iter().enumerate().for_each(|(k, &i)| columns[(old.len() + k, k)] += at.term(i).l2);
        columns
    }

    /// Returns the candidates that depend on the members.
    fn append(
        &mut self,
        at: Local<'_>,
        hessian: &Hessian,
        candidates: &[usize],
        takes_dependent: bool,
    ) -> Vec<usize> {
        for block in candidates.chunks(BLOCK) {
            let columns = Self::columns(at, hessian, &self.members, block);
            for k in self.factor.append(columns, takes_dependent, at.control) {
                self.members.push(block[k]);
                self.is_member[block[k]] = true;
                self.condition = None;
            }
        }
        candidates
            .iter()
            .for_each(|&i| self.was_dependent[i] = takes_dependent || !self.is_member[i]);
        candidates.iter().copied().filter(|&i| !self.is_member[i]).collect()
    }

    /// `None` if the point `is_face_minimum` but for rounding, that is accurate, and no other parameter should move.
    pub fn step(
        &mut self,
        at: Local<'_>,
        hessian: &mut Hessian,
        supply: &Supply<'_>,
        is_face_minimum: bool,
    ) -> Option<Step> {
        let (theta, gradient) = (&at.point.theta, &at.point.gradient);
        // A violation that the forecast expects to pass is deferred to the next step.
        let (mut leaving, mut entering, mut violators, mut deferred) =
            (false, Vec::new(), Vec::new(), 0.0f64);
        for i in at.parameters() {
            let term = at.term(i);
            if term.is_free(theta[i]) {
                entering.extend((!self.is_member[i]).then_some(i));
            } else {
                let [now, rate] =
                    [gradient[i], at.point.forecast(i)].map(|g| term.descent(theta[i], g).1);
                if rate < now && now > at.terms.noise(term) {
                    deferred = deferred.max(now / term.size);
                }
                leaving |= self.is_member[i];
                violators.extend((rate > at.terms.noise(term)).then(|| (i, rate / term.size)));
            }
        }
        for position in (0..self.members.len()).rev() {
            let i = self.members[position];
            if (leaving || theta[i] == 0.0) && !at.term(i).is_free(theta[i]) {
                self.remove(position);
            }
        }
        if violators.iter().any(|&(i, _)| self.was_dependent[i]) {
            let rate = |i: usize| at.term(i).descent(theta[i], gradient[i]).1;
            let inherited = INHERITED
                * self.members.iter().map(|&i| rate(i) / at.term(i).size).fold(0.0, f64::max);
            let is_own = |i: usize, term: Term| {
                rate(i) > (inherited * term.size).max(EXCHANGE_NOISE * at.terms.noise(term))
            };
            violators.retain(|&(i, _)| !self.was_dependent[i] || is_own(i, at.term(i)));
        }
        if entering.is_empty() && violators.is_empty() && is_face_minimum && self.is_accurate() {
            return None;
        }
        keep_worst(&mut violators, self.members.len() + entering.len());
        entering.extend(violators.iter().map(|&(i, _)| i));
        let residual = violators.first().map_or(deferred, |&(_, rate)| rate.max(deferred));
        let old = self.members.len();
        if hessian.is_stale || !entering.is_empty() {
            at.require(hessian, supply, &[&self.members[..], &entering].concat());
        }
        if self.factored.0 != hessian.version
            || (self.factored.1 != at.lambda && at.terms.has_squares)
        {
            self.condition = None;
            if !self.factor.replace(Self::columns(at, hessian, &[], &self.members), at.control) {
                entering = [&self.members[..], &entering].concat();
                self.clear();
            }
        }
        if !at.terms.is_least_squares {
            let [values, gradient] =
                [theta, gradient].map(|all| at.parameters().map(|i| all[i]).collect::<Vec<_>>());
            self.secants.visit(at.working, &values, &gradient);
        }
        if self.factored.0 != hessian.version {
            self.secants.clear_pairs();
        }
        self.factored = (hessian.version, at.lambda);
        let dependent = self.append(at, hessian, &entering, false);
        let mut model = Model::new(at, &self.members);
        self.exchange(at, hessian, &dependent, &mut model);
        let has_grown = self.members.len() != old;
        let quasi_newton = self.secants.latest().and_then(|_| self.quasi_newton(at, &model));
        let moves = quasi_newton.unwrap_or_else(|| self.minimise(model, at));
        Some(Step {
            changes_face: has_grown || moves.len() > self.members.len(),
            moves,
            residual,
            error: None,
        })
    }

    /// Along a dependence the loss is level, but the penalty may fall. The worst dependent column then joins with a
    /// tiny pivot, so that the step follows that direction until some other parameter is fixed.
    fn exchange(
        &mut self,
        at: Local<'_>,
        hessian: &Hessian,
        dependent: &[usize],
        model: &mut Model,
    ) {
        let descent = |i: usize| at.term(i).descent(at.point.theta[i], at.point.gradient[i]);
        let rate = |&i: &usize| descent(i).1 / at.term(i).size;
        let Some(&worst) = dependent.iter().max_by(|a, b| rate(a).total_cmp(&rate(b))) else {
            return;
        };
        let term = at.term(worst);
        if self.append(at, hessian, &[worst], true).is_empty() {
            model.push(at, worst);
            let slope = self.factor.reduced_last(model.gradient.clone());
            let gain = if term.is_free(at.point.theta[worst]) {
                slope.abs()
            } else {
                -descent(worst).0 * slope
            };
            if gain > EXCHANGE_NOISE * at.terms.noise(term) {
                return;
            }
            self.fix(model, &[(self.members.len() - 1, 0.0)]);
        }
    }

    /// Takes some members, at increasing positions, out of the face, and returns them with the values given.
    fn fix(&mut self, model: &mut Model, fixed: &[(usize, f64)]) -> Moves {
        let fix = |&(position, value): &(usize, f64)| {
            model.values.remove(position);
            model.gradient.remove(position);
            model.intervals.remove(position);
            (self.remove(position), value)
        };
        fixed.iter().rev().map(fix).collect()
    }

    fn moves(&self, model: &Model, step: &[f64]) -> Moves {
        self.members
            .iter()
            .zip(model.values.iter().zip(step))
            .map(|(&i, (value, step))| (i, value + step))
            .collect()
    }

    fn minimise(&mut self, mut model: Model, at: Local<'_>) -> Moves {
        let mut moves = Moves::new();
        loop {
            at.control.step(2 * self.members.len().pow(2));
            let mut step: Vec<f64> = model.gradient.iter().map(|g| -g).collect();
            self.factor.solve(&mut step);
            let mut crossings = model.crossings(&step);
            if crossings.is_empty() {
                moves.extend(self.moves(&model, &step));
                return moves;
            }
            // At the Newton point the model's gradient is zero, so a clip `e` from there costs `e'H e/2`.
            let clip: Vec<_> =
                crossings.iter().map(|&(k, end)| (k, end - (model.values[k] + step[k]))).collect();
            let root = self.factor.transpose_times(&clip);
            if dot(&root, &root) <= -CLIPPING_LOSS * dot(&model.gradient, &step) {
                add_scaled(&mut model.values, 1.0, &step);
                model.gradient = self.factor.times(&root);
            } else {
                let share = |&(k, end): &(usize, f64)| (end - model.values[k]) / step[k];
                let least = crossings.iter().map(share).fold(1.0, f64::min);
                crossings.retain(|crossing| share(crossing) <= least);
                for ((value, step), &[low, high]) in
                    model.values.iter_mut().zip(&step).zip(&model.intervals)
                {
                    *value = (*value + least * step).clamp(low, high);
                }
                model.gradient.iter_mut().for_each(|g| *g *= 1.0 - least);
            }
            if crossings.is_empty() {
                return moves;
            }
            moves.extend(self.fix(&mut model, &crossings));
        }
    }

    /// The step that the secants give, if it stays on the face.
    fn quasi_newton(&self, at: Local<'_>, model: &Model) -> Option<Moves> {
        let place = |&i: &usize| {
            let column = at.terms.column_of(i);
            let earlier = at.working.partition_point(|&j| j < column);
            (i - (column - earlier) * at.terms.outputs, at.term(i).l2)
        };
        let (positions, squared_terms): (Vec<_>, Vec<_>) = self.members.iter().map(place).unzip();
        let step = self
            .secants
            .restricted(&positions, &squared_terms)
            .step(&model.gradient, |step| self.factor.solve(step));
        model.crossings(&step).is_empty().then(|| self.moves(model, &step))
    }
}
