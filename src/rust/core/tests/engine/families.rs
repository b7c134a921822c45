//! Each family's derivatives agree with finite differences of its loss.

use exactridge_core::data::Data;
use exactridge_core::data::storage::dense::Dense;
use exactridge_core::family::Family;
use exactridge_core::family::binomial::Binomial;
use exactridge_core::family::cox::{Cox, Ties};
use exactridge_core::family::gaussian::Gaussian;
use exactridge_core::family::glm::Glm;
use exactridge_core::family::link::{Link, Log, Power, Quantile};
use exactridge_core::family::multinomial::Multinomial;
use exactridge_core::family::poisson::Poisson;
use exactridge_core::family::rowwise::{Likelihood, Rowwise};
use exactridge_core::family::variance::{NegativeBinomial, Tweedie, Variance};
use exactridge_core::runtime::control::Control;
use exactridge_core::solve::newton::hessian::Hessian;
use exactridge_core::solve::plan::cost::HessianForm;
use faer::Mat;

const ROWS: usize = 12;
const STEP: f64 = 1e-5;

fn arbitrary(ncols: usize, seed: f64) -> Mat<f64> {
    Mat::from_fn(ROWS, ncols, |i, j| (seed + (i * i + 7 * j * j + i * j) as f64).sin())
}

fn loss_and_gradient(family: &dyn Family, weights: &[f64], mut eta: Mat<f64>) -> (f64, Mat<f64>) {
    (family.loss_and_gradient(0, weights, eta.as_mut()), eta)
}

fn assert_derivatives(family: &dyn Family) {
    let weights: Vec<f64> = (0..ROWS).map(|i| (i % 4) as f64 * 0.7).collect();
    let eta = arbitrary(family.outputs(), 1.0) * 2.0;
    let (_, gradient) = loss_and_gradient(family, &weights, eta.clone());
    let (rows, control) = (Mat::<f64>::identity(ROWS, ROWS), &Control::default());
    let lower = Hessian::new(HessianForm::Full, &rows, family, &weights, eta.as_ref(), control)
        .into_lower();
    for k in 0..lower.ncols() {
        let [(up, above), (down, below)] = [STEP, -STEP].map(|step| {
            let mut moved = eta.clone();
            moved[(k % ROWS, k / ROWS)] += step;
            loss_and_gradient(family, &weights, moved)
        });
        assert!((gradient[(k % ROWS, k / ROWS)] - (up - down) / (2.0 * STEP)).abs() < 1e-8);
        let changes = (above - below) / (2.0 * STEP);
        for l in k..lower.nrows() {
            assert!((lower[(l, k)] - changes[(l % ROWS, l / ROWS)]).abs() < 1e-8, "at {l}, {k}");
        }
    }
}

#[test]
fn gaussian() {
    let y = arbitrary(3, 2.0);
    let columns = Dense::of_matrix(y.as_ref());
    assert_derivatives(&Gaussian::of_rows(&Data::new(&columns, Some(&columns), None)));
}

#[test]
fn binomial_and_poisson() {
    let (shares, offset) = (Mat::from_fn(ROWS, 1, |i, _| (i % 3) as f64 / 2.0), arbitrary(1, 2.0));
    assert_derivatives(&Rowwise::new(Binomial, shares.as_ref(), offset.as_ref()));
    assert_derivatives(&Rowwise::new(Poisson, (shares * 6.0).as_ref(), offset.as_ref()));
}

/// Its curvature is the loss's own where that is convex, and its information the curvature where `y` is the mean.
fn assert_glm(link: impl Link, variance: impl Variance, eta: f64, y: f64) {
    let glm = Glm::new(link, variance, eta);
    let [above, here, below] = [STEP, 0.0, -STEP].map(|step| glm.derivatives(y, eta + step));
    let difference = |k: usize| (above[k] - below[k]) / (2.0 * STEP);
    let is_near = |a: f64, b: f64| (a - b).abs() < 1e-7 * (1.0 + b.abs());
    assert!(
        is_near(here[1], difference(0)) && is_near(here[2], difference(1).max(0.0)),
        "at {eta}, {y}"
    );
    let mean = link.log_mean(eta)[0].exp();
    let [loss, gradient, curvature] = glm.derivatives(mean, eta);
    assert!(is_near(loss, glm.saturated(mean)) && is_near(gradient, 0.0));
    assert!(is_near(curvature, glm.information(y, eta)));
}

#[test]
fn every_link_with_every_variance() {
    fn with_each_variance(link: impl Link, eta: f64) {
        for y in [0.1, 0.9] {
            assert_glm(link, Binomial, eta, y);
            assert_glm(link, NegativeBinomial::new(0.4), eta, y);
            [0.0, 1.0, 1.5, 2.0, 3.0]
                .into_iter()
                .for_each(|power| assert_glm(link, Tweedie(power), eta, y));
        }
    }
    with_each_variance(Log, -0.7);
    [1.0, 0.5, -1.0, -2.0]
        .into_iter()
        .for_each(|power| with_each_variance(Power(power), 0.4f64.powf(power)));
    for link in
        [Quantile::Logit, Quantile::Probit, Quantile::Cauchit, Quantile::ComplementaryLogLog]
    {
        [-0.8, 0.6].into_iter().for_each(|eta| with_each_variance(link, eta));
    }
}

#[test]
fn the_probit_keeps_its_digits_far_into_the_tail() {
    // From R's pnorm(log.p = TRUE).
    for (eta, expected) in [
        (-30.0, -454.321_243_956_343_2),
        (-40.0, -804.608_442_013_753_8),
        (8.0, -6.220_960_574_271_786e-16),
    ] {
        assert!((Quantile::Probit.log_mean(eta)[0] / expected - 1.0).abs() < 1e-13);
    }
}

#[test]
fn past_the_edge_of_its_range_a_loss_is_finite_and_leads_back() {
    let glm = Glm::new(Power(-1.0), Tweedie(2.0), 1.0);
    let [loss, gradient, curvature] = glm.derivatives(3.0, -0.5);
    assert!(!glm.is_in_range(-0.5) && loss.is_finite() && gradient < 0.0 && curvature > 0.0);
}

#[test]
fn multinomial() {
    let y = Mat::from_fn(ROWS, 5, |i, class| f64::from(i * i % 7 % 5 == class));
    assert_derivatives(&Multinomial::new(y.as_ref(), arbitrary(5, 2.0).as_ref()));
}

#[test]
fn cox_with_ties_and_strata() {
    let y = Mat::from_fn(ROWS, 3, |i, j| [i % 3, usize::from(i != 5), i / 8][j] as f64);
    for ties in [Ties::Efron, Ties::Breslow] {
        assert_derivatives(&Cox::new(y.as_ref(), arbitrary(1, 2.0).as_ref(), ties));
    }
}

#[test]
fn cox_with_start_times() {
    let y = Mat::from_fn(ROWS, 4, |i, j| {
        [3 + i * 5 % 8, usize::from(i != 5), i / 10, i * i % (3 + i * 5 % 8)][j] as f64
    });
    for ties in [Ties::Efron, Ties::Breslow] {
        assert_derivatives(&Cox::new(y.as_ref(), arbitrary(1, 2.0).as_ref(), ties));
    }
}

#[test]
fn a_confident_multinomial_fit_keeps_its_relative_precision() {
    let y = Mat::from_fn(1, 2, |_, class| f64::from(class == 0));
    let offset = &y * 60.0;
    let family = Multinomial::new(y.as_ref(), offset.as_ref());
    let (loss, gradient) = loss_and_gradient(&family, &[1.0], Mat::zeros(1, 1));
    let tiny = (-60.0f64).exp();
    assert!((loss / tiny - 1.0).abs() < 1e-12);
    assert!((gradient[(0, 0)] / tiny + 2.0f64.sqrt()).abs() < 1e-12);
}

#[test]
fn class_blocks_are_the_full_hessian_where_the_classes_are_equally_likely() {
    let y = Mat::from_fn(ROWS, 4, |i, class| f64::from(i * i % 7 % 4 == class));
    let (family, control) =
        (Multinomial::new(y.as_ref(), Mat::zeros(ROWS, 4).as_ref()), &Control::default());
    let [full, blocks] = [HessianForm::Full, HessianForm::Blocks].map(|form| {
        let hessian = Hessian::new(
            form,
            &arbitrary(4, 1.0),
            &family,
            &[0.7; ROWS],
            Mat::zeros(ROWS, 3).as_ref(),
            control,
        );
        let (inverse, mut vectors) = (hessian.invert(&[0.3; 4], control), arbitrary(2, 3.0));
        inverse.apply(vectors.as_mut());
        (vectors, inverse.degrees_of_freedom(&[0.3; 4], control))
    });
    assert!((full.0 - blocks.0).norm_max() < 1e-13 && (full.1 - blocks.1).abs() < 1e-13);
}
