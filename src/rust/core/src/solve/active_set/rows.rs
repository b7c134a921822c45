//! The standardised columns that training sets of any family share, and the Hessians on them.

use super::face::Local;
use super::hessian::Hessian;
use super::terms::scaled_columns;
use crate::data::Data;
use crate::data::column::ScaledColumn;
use crate::data::moments::Mean;
use crate::data::summary::Summary;
use crate::design::operator::BLOCK_ROWS;
use crate::design::rounded::Rounded;
use crate::design::views::{RowMajor, Selection};
use crate::design::{Design, in_memory, with_ones};
use crate::family::Family;
use crate::family::gaussian::Gaussian;
use crate::linalg::products::add_outer;
use crate::linalg::{column, mirror_lower, scale_rows, select_columns};
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::blocks;
use crate::solve::problem::Problem;
use faer::{Mat, MatRef};
use std::sync::Arc;

/// The rows whose median is a column's centre.
const SAMPLED_ROWS: usize = 9;
/// Up to so many rows a pass is one task, and so the sets go in parallel teams of so many.
const FEW_ROWS: (usize, usize) = (2000, 6);
/// From so many dense columns for each row, the sets have few of their columns in common, and each works alone.
const COLUMNS_PER_ROW: usize = 4;
/// A fresh Hessian also covers so many parameters that may soon be freed, and one for so many that are.
const SPARE_PARAMETERS: (usize, usize) = (8, 4);

#[derive(Clone)]
pub struct Rows<'a> {
    pub data: Data<'a>,
    problem: &'a Problem<'a>,
    /// In place of the problem's: least squares is fitted to centred responses, and a range is enforced by a steeper loss.
    own_family: Option<Arc<dyn Family + 'a>>,
    /// The predictors, then any responses.
    pub columns: Arc<[ScaledColumn]>,
    pub intercept: usize,
    pub all: Arc<dyn Design + 'a>,
    is_row_major: bool,
    /// Where the data are so wide that checking all the columns would take most of the time.
    pub rounded: Option<Arc<Rounded>>,
    /// The family's, where it reports more outputs than it has.
    contrasts: Option<Mat<f64>>,
    pub control: &'a Control,
}

impl<'a> Rows<'a> {
    /// `summary` is the diagonal one of all the rows.
    pub fn new(
        problem: &'a Problem<'a>,
        data: &Data<'a>,
        summary: &Summary,
        control: &'a Control,
    ) -> Self {
        let count = data.rows.len().min(SAMPLED_ROWS);
        let sample: Vec<u32> = (0..count).map(|k| data.rows[k * data.rows.len() / count]).collect();
        // An outlier would pull the mean far from the values of a training set that lacks it.
        let centre = |j: usize| {
            let (mut values, moments) = ([0.0; SAMPLED_ROWS], &summary.moments);
            data.read(j, &sample, &mut values[..count]);
            let median = Mean {
                base: *values[..count].select_nth_unstable_by(count / 2, f64::total_cmp).1,
                offset: 0.0,
            };
            let mean = moments.columns[j].mean;
            if mean.minus(median).abs() * moments.weight.sqrt() <= moments.norm(j, true) {
                median
            } else {
                mean
            }
        };
        let columns: Arc<[ScaledColumn]> = scaled_columns(problem, summary, centre).into();
        let ((predictors, responses), intercept) =
            (columns.split_at(data.x.ncols()), usize::from(problem.has_intercept()));
        // Least squares reads whole columns for its cross-products.
        let is_tall = data.rows.len() > FEW_ROWS.0.max(predictors.len());
        let is_row_major =
            is_tall && data.x.as_sparse().is_none() && !problem.family.is_least_squares();
        let all: Box<dyn Design> = match is_row_major {
            true => Box::new(RowMajor::new(
                &*with_ones(data, data.rows.clone(), intercept, predictors.into(), control),
                control,
            )),
            false => in_memory(data, intercept, predictors.into(), control),
        };
        Self {
            own_family: problem
                .family
                .is_least_squares()
                .then(|| Arc::new(Gaussian::of_columns(data, responses.to_vec())) as _),
            rounded: all
                .as_matrix()
                .filter(|matrix| matrix.ncols() >= COLUMNS_PER_ROW * matrix.nrows())
                .map(|matrix| Rounded::new(matrix).into()),
            all: all.into(),
            is_row_major,
            contrasts: (problem.reported_outputs() > problem.family.outputs())
                .then(|| problem.family.contrasts()),
            data: data.clone(),
            problem,
            intercept,
            columns,
            control,
        }
    }

    pub fn family(&self) -> &dyn Family {
        self.own_family.as_deref().unwrap_or(self.problem.family.as_ref())
    }

    pub fn with_family(&self, family: Box<dyn Family>) -> Self {
        Self { own_family: Some(Arc::<dyn Family>::from(family)), ..self.clone() }
    }

    /// How many training sets share a working set.
    pub fn team_size(&self) -> usize {
        match self.rounded {
            Some(_) => 1,
            _ if self.all.nrows() <= FEW_ROWS.0 => FEW_ROWS.1,
            _ => usize::MAX,
        }
    }

    /// Some increasing columns, for many passes.
    pub fn select(&self, columns: &[usize]) -> Box<dyn Design + '_> {
        match self.all.as_matrix() {
            Some(matrix) if self.is_row_major => {
                Box::new(RowMajor::select_columns(matrix, columns))
            }
            Some(matrix) if self.team_size() > 1 => Box::new(select_columns(matrix, columns)),
            _ => self.view(columns),
        }
    }

    /// The same without a copy.
    pub fn view(&self, columns: &[usize]) -> Box<dyn Design + '_> {
        if let Some(matrix) = self.all.as_matrix().filter(|_| !self.is_row_major) {
            return Box::new(Selection { matrix, columns: columns.to_vec() });
        }
        let ones = columns.partition_point(|&j| j < self.intercept);
        let predictors =
            columns[ones..].iter().map(|&j| self.columns[j - self.intercept]).collect();
        with_ones(&self.data, self.data.rows.clone(), ones, predictors, self.control)
    }

    /// A path of reported outputs as one of the family's own; or, if `is_transposed`, the other way.
    pub fn convert(&self, path: Mat<f64>, is_transposed: bool) -> Mat<f64> {
        let Some(contrasts) = &self.contrasts else { return path };
        let map = if is_transposed { contrasts.as_ref() } else { contrasts.transpose() };
        let from = PathLayout::of_columns(path.ncols(), map.nrows());
        let to = PathLayout::new(from.penalties, map.ncols());
        let mut converted = zeros(path.nrows(), to.ncols());
        (0..to.penalties).for_each(|k| {
            converted.get_mut(.., to.columns(k)).copy_from(path.get(.., from.columns(k)) * map)
        });
        converted
    }

    /// Some models' parameters on some columns, as a path of the family's outputs.
    pub fn gather<'t>(
        &self,
        columns: &[usize],
        models: impl ExactSizeIterator<Item = &'t [f64]>,
    ) -> Mat<f64> {
        let layout = PathLayout::new(models.len(), self.problem.reported_outputs());
        let mut path = zeros(columns.len(), layout.ncols());
        for (model, theta) in models.enumerate() {
            for (output, k) in layout.columns(model).enumerate() {
                let targets = path.col_as_slice_mut(k).iter_mut();
                targets
                    .zip(columns)
                    .for_each(|(target, j)| *target = theta[j * layout.outputs + output]);
            }
        }
        self.convert(path, false)
    }

    /// A weighted Gram matrix that is still good only gains entries. Any other Hessian is computed afresh.
    pub fn supply(&self, weights: &[f64], hessian: &mut Hessian, at: Local<'_>, needed: &[usize]) {
        let can_extend = self.contrasts.is_none() && self.family().is_rowwise();
        // Only dense columns can be read by themselves for next to nothing.
        let mut parameters = if can_extend && !self.is_row_major && self.all.as_matrix().is_some() {
            needed.to_vec()
        } else {
            with_spares(at, needed)
        };
        if self.family().is_least_squares() || (hessian.curvatures.is_some() && !hessian.is_stale) {
            return hessian.extend(
                &parameters,
                |columns| self.view(columns),
                Some(weights),
                self.control,
            );
        }
        let supported = at.working.iter().copied().filter(|&j| !at.is_zero(j));
        let mut columns: Vec<usize> =
            parameters.iter().map(|&i| at.terms.column_of(i)).chain(supported).collect();
        columns.sort_unstable();
        columns.dedup();
        let (design, family, control) = (self.view(&columns), self.family(), self.control);
        let eta = design
            .times(self.gather(&columns, [&at.point.theta[..]].into_iter()).as_ref(), control);
        let mut curvatures = None;
        let (keys, mut matrix) = if let Some(probabilities) = family.probabilities(eta.as_ref()) {
            let outputs = at.terms.outputs;
            parameters.sort_unstable_by_key(|i| (i % outputs, *i));
            let place = |i: &usize| (columns.partition_point(|&j| j < i / outputs), i % outputs);
            let places: Vec<_> = parameters.iter().map(place).collect();
            (
                parameters,
                softmax_hessian(design.as_ref(), &places, probabilities.as_ref(), weights, control),
            )
        } else {
            let curvatures = curvatures
                .insert(family.curvature(weights, eta.as_ref()).diagonal.col_as_slice(0).to_vec());
            let mut matrix = design.gram(Some(curvatures), control);
            family.add_row_coupling(
                weights,
                eta.col_as_slice(0),
                design.as_ref(),
                matrix.as_mut(),
                control,
            );
            (columns, matrix)
        };
        mirror_lower(matrix.as_mut());
        hessian.replace(keys, matrix);
        (hessian.curvatures, hessian.version) =
            (curvatures.filter(|_| can_extend), hessian.version + 1);
    }
}

/// The `needed` parameters, and those that are nearest to being freed.
fn with_spares(at: Local<'_>, needed: &[usize]) -> Vec<usize> {
    let mut needed = needed.to_vec();
    needed.sort_unstable();
    let rate = |i: usize| {
        let term = at.term(i);
        (term.lower < term.upper && needed.binary_search(&i).is_err())
            .then(|| (i, at.entry_rate(i) / term.size))
    };
    let mut others: Vec<(usize, f64)> = at.parameters().filter_map(rate).collect();
    let count = SPARE_PARAMETERS.0 * at.terms.outputs + needed.len() / SPARE_PARAMETERS.1;
    if count < others.len() {
        others.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    }
    needed.extend(others.iter().take(count).map(|&(i, _)| i));
    needed
}

/// The lower triangle of `Σ w z z' ⊗ (diag(p) − p p')`, among some pairs of a column and a class, sorted by class.
fn softmax_hessian(
    design: &dyn Design,
    places: &[(usize, usize)],
    probabilities: MatRef<'_, f64>,
    weights: &[f64],
    control: &Control,
) -> Mat<f64> {
    let (mut matrix, mut buffer) = (zeros(places.len(), places.len()), Mat::new());
    let sources: Vec<usize> = places.iter().map(|&(j, _)| j).collect();
    for rows in blocks(0..design.nrows(), BLOCK_ROWS) {
        let mut root = select_columns(
            design.view(rows.clone(), 0..design.ncols(), &mut buffer, control),
            &sources,
        );
        let mut first = 0;
        for class in places.chunk_by(|a, b| a.1 == b.1) {
            let (span, p) =
                (first..first + class.len(), &column(probabilities, class[0].1)[rows.clone()]);
            let mut own = root.get_mut(.., span.clone());
            scale_rows(
                own.as_mut(),
                &p.iter()
                    .zip(&weights[rows.clone()])
                    .map(|(p, w)| (p * w).sqrt())
                    .collect::<Vec<_>>(),
            );
            add_outer(
                matrix.get_mut(span.clone(), span.clone()),
                own.as_ref().transpose(),
                1.0,
                control,
            );
            scale_rows(own, &p.iter().map(|p| p.sqrt()).collect::<Vec<_>>());
            first = span.end;
        }
        add_outer(matrix.as_mut(), root.transpose(), -1.0, control);
    }
    matrix
}
