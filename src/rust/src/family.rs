//! From R's description of a family to the engine's.

use crate::value::Value;
use exactridge_core::family::Family;
use exactridge_core::family::binomial::Binomial;
use exactridge_core::family::cox::{Cox, Ties};
use exactridge_core::family::glm::Glm;
use exactridge_core::family::link::{Link, Log, Power, Quantile};
use exactridge_core::family::multinomial::Multinomial;
use exactridge_core::family::poisson::Poisson;
use exactridge_core::family::rowwise::{Likelihood, Rowwise};
use exactridge_core::family::variance::{NegativeBinomial, Tweedie};
use exactridge_core::runtime::memory::require;
use faer::MatRef;

/// From so many rows on, memory is made sure of before a family copies and sorts its response.
const MANY_ROWS: usize = 1 << 16;
/// The vectors that a family holds besides its response and offset.
const EXTRA_VECTORS: usize = 5;

/// Makes a family from some rows' responses and offsets.
pub type Constructor =
    Box<dyn Fn(MatRef<'_, f64>, MatRef<'_, f64>) -> Box<dyn Family> + Send + Sync>;

/// `None` for least squares, whose responses are columns of the data.
pub fn likelihood(arguments: Value<'_>) -> Option<Box<dyn Family>> {
    let likelihood = arguments.get("likelihood").present()?;
    let [y, offset] = rows(likelihood);
    Some(constructor(likelihood)(y, offset))
}

/// The response and offset of the rows of positive weight.
pub fn rows(likelihood: Value<'_>) -> [MatRef<'_, f64>; 2] {
    let [y, offset] = ["y", "offset"].map(|name| likelihood.get(name).matrix());
    if y.nrows() > MANY_ROWS {
        require((y.nrows() * (2 * y.ncols() + EXTRA_VECTORS)) as f64);
    }
    [y, offset]
}

pub fn constructor(likelihood: Value<'_>) -> Constructor {
    match likelihood.get("name").text() {
        "binomial" => rowwise(Binomial),
        "poisson" => rowwise(Poisson),
        "glm" => match likelihood.get("link").text() {
            "log" => glm(Log, likelihood),
            "power" => glm(Power(likelihood.get("power").number()), likelihood),
            "logit" => glm(Quantile::Logit, likelihood),
            "probit" => glm(Quantile::Probit, likelihood),
            "cauchit" => glm(Quantile::Cauchit, likelihood),
            "cloglog" => glm(Quantile::ComplementaryLogLog, likelihood),
            other => panic!("unknown link {other}"),
        },
        "multinomial" => Box::new(|y, offset| Box::new(Multinomial::new(y, offset))),
        "cox" => {
            let ties = ties(likelihood);
            Box::new(move |y, offset| Box::new(Cox::new(y, offset, ties)))
        }
        other => panic!("unknown family {other}"),
    }
}

pub fn ties(likelihood: Value<'_>) -> Ties {
    likelihood.get("ties").choice([("efron", Ties::Efron), ("breslow", Ties::Breslow)])
}

fn rowwise(likelihood: impl Likelihood) -> Constructor {
    Box::new(move |y, offset| Box::new(Rowwise::new(likelihood, y, offset)))
}

fn glm(link: impl Link, likelihood: Value<'_>) -> Constructor {
    let (typical, parameter) =
        (likelihood.get("typical").number(), || likelihood.get("parameter").number());
    match likelihood.get("variance").text() {
        "binomial" => rowwise(Glm::new(link, Binomial, typical)),
        "power" => rowwise(Glm::new(link, Tweedie(parameter()), typical)),
        "negative.binomial" => rowwise(Glm::new(link, NegativeBinomial::new(parameter()), typical)),
        other => panic!("unknown variance {other}"),
    }
}
