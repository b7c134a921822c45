//! From R's description of a family to the engine's.

use crate::value::Value;
use exactridge_core::family::Family;
use exactridge_core::family::binomial::Binomial;
use exactridge_core::family::cox::{Cox, Ties};
use exactridge_core::family::multinomial::Multinomial;
use exactridge_core::family::poisson::Poisson;
use exactridge_core::family::rowwise::Rowwise;
use exactridge_core::runtime::memory::require;

/// From so many rows on, memory is made sure of before a family copies and sorts its response.
const MANY_ROWS: usize = 1 << 16;
/// The vectors that a family holds besides its response and offset.
const EXTRA_VECTORS: usize = 5;

/// `None` for least squares, whose responses are columns of the data. The response and offset of any
/// other family hold the rows of positive weight.
pub fn likelihood(arguments: Value<'_>) -> Option<Box<dyn Family>> {
    let likelihood = arguments.get("likelihood").present()?;
    let [y, offset] = ["y", "offset"].map(|name| likelihood.get(name).matrix());
    if y.nrows() > MANY_ROWS {
        require((y.nrows() * (2 * y.ncols() + EXTRA_VECTORS)) as f64);
    }
    let ties =
        || likelihood.get("ties").choice([("efron", Ties::Efron), ("breslow", Ties::Breslow)]);
    Some(match likelihood.get("name").text() {
        "binomial" => Box::new(Rowwise::new(Binomial, y, offset)),
        "poisson" => Box::new(Rowwise::new(Poisson, y, offset)),
        "multinomial" => Box::new(Multinomial::new(y, offset)),
        "cox" => Box::new(Cox::new(y, offset, ties())),
        other => panic!("unknown family {other}"),
    })
}
