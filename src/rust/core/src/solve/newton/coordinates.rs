//! The coordinates in which a likelihood is maximised: the intercept, then the unpenalised
//! columns, then the penalised ones.

use crate::data::Data;
use crate::data::compressed::Compressed;
use crate::design::coefficients::Coefficients;
use crate::design::dense::Design;
use crate::design::sample::Source;
use crate::design::scaling::Scaling;
use crate::runtime::control::Control;
use crate::runtime::memory::{require, zeros};
use crate::runtime::parallel::for_column_tiles;
use crate::solve::least_squares::training::Solver;
use faer::MatRef;

pub struct Coordinates<'a> {
    /// A row for each row of positive weight.
    pub design: Box<dyn Design + 'a>,
    pub intercept: usize,
    pub unpenalised: usize,
    columns: Columns<'a>,
}

enum Columns<'a> {
    /// The standardised columns. Folds can share them, as a change of scale is one of penalty.
    Standardised(Scaling),
    /// One training set's principal components: as few as its rank, and orthogonal.
    Principal(Box<Solver<'a>>),
}

impl<'a> Coordinates<'a> {
    pub fn standardised(
        data: &Data<'_>,
        scaling: Scaling,
        intercept: bool,
        control: &Control,
    ) -> Self {
        let terms = [&scaling.free, &scaling.terms[..scaling.penalised]].concat();
        let (nrows, intercept) = (data.rows.len(), usize::from(intercept));
        let design: Box<dyn Design> = if data.x.as_sparse().is_some() {
            Box::new(Compressed::new(data, &data.rows, intercept, &terms, control))
        } else {
            require((nrows * terms.len()) as f64);
            let mut matrix = zeros(nrows, intercept + terms.len());
            matrix.get_mut(.., ..intercept).fill(1.0);
            let source = Source::held_out(data, &data.rows);
            for_column_tiles(matrix.get_mut(.., intercept..), 8, &|columns, tile| {
                source.fill(0..nrows, &terms[columns], tile)
            });
            Box::new(matrix)
        };
        let unpenalised = intercept + scaling.free.len();
        Self { design, intercept, unpenalised, columns: Columns::Standardised(scaling) }
    }

    /// `held_out` are the rows that `solver` was not trained on.
    pub fn principal(
        solver: Solver<'a>,
        data: &Data<'_>,
        held_out: &[u32],
        intercept: bool,
        control: &Control,
    ) -> Self {
        let (nrows, intercept) = (data.rows.len(), usize::from(intercept));
        let unpenalised = intercept + solver.basis.unpenalised_rank();
        let ncols = unpenalised + solver.spectrum().values.len();
        require((nrows * ncols) as f64);
        let mut matrix = zeros(nrows, ncols);
        matrix.get_mut(.., ..intercept).fill(1.0);
        let all = Source::held_out(data, &data.rows);
        matrix.get_mut(.., intercept..unpenalised).copy_from(solver.basis.free_block(
            &all,
            0..nrows,
            control,
        ));
        solver.write_components(data, held_out, matrix.get_mut(.., unpenalised..));
        Self {
            design: Box::new(matrix),
            intercept,
            unpenalised,
            columns: Columns::Principal(Box::new(solver)),
        }
    }

    pub fn scaling(&self) -> &Scaling {
        match &self.columns {
            Columns::Standardised(scaling) => scaling,
            Columns::Principal(solver) => &solver.basis.scaling,
        }
    }

    pub fn is_shareable(&self) -> bool {
        matches!(self.columns, Columns::Standardised(_))
    }

    /// Each column's penalty for each unit of `λ`, where the training set is scaled by `own`:
    /// infinite for a column that is constant there.
    pub fn penalties(&self, own: &Scaling) -> Vec<f64> {
        let mut penalties = vec![own.shift(1.0); self.design.ncols()];
        penalties[..self.unpenalised].fill(0.0);
        if let Columns::Standardised(shared) = &self.columns {
            let parts = [
                (&shared.free[..], &own.free[..]),
                (&shared.terms[..shared.penalised], &own.terms[..]),
            ];
            let ratios = parts.into_iter().flat_map(|(shared, own)| {
                shared.iter().map(move |term| {
                    let found = own.binary_search_by_key(&term.column, |own| own.column).ok()?;
                    Some(term.factor / own[found].factor)
                })
            });
            for (penalty, ratio) in penalties[self.intercept..].iter_mut().zip(ratios) {
                *penalty = ratio.map_or(f64::INFINITY, |ratio| *penalty * ratio * ratio);
            }
        }
        penalties
    }

    /// The models, one in each column of `theta`, for the columns as they are read.
    pub fn restore(
        &self,
        theta: MatRef<'_, f64>,
        predictors: usize,
        control: &Control,
    ) -> Coefficients {
        let (free, penalised) =
            theta.get(self.intercept.., ..).split_at_row(self.unpenalised - self.intercept);
        let mut models = match &self.columns {
            Columns::Standardised(scaling) => {
                let mut models = Coefficients::zeros(predictors, theta.ncols());
                models.add(&scaling.free, free);
                models.add(&scaling.terms, penalised);
                models
            }
            Columns::Principal(solver) => solver.basis.restore(
                solver.combine_components(penalised).as_ref(),
                Some(free),
                predictors,
                control,
            ),
        };
        for (k, intercept) in models.intercepts.iter_mut().enumerate() {
            *intercept += theta.get(..self.intercept, k).sum();
        }
        models
    }
}
