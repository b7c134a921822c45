//! From R's description of a likelihood to the engine's family.

use crate::value::Value;
use exactridge_core::family::Family;
use exactridge_core::family::binomial::Binomial;
use exactridge_core::family::cox::{Cox, Ties};
use exactridge_core::family::multinomial::Multinomial;
use exactridge_core::family::poisson::Poisson;
use exactridge_core::family::rowwise::Rowwise;
use exactridge_core::runtime::memory::require;

/// `None` for least squares. The response and offset hold the rows of positive weight.
pub fn family(arguments: Value<'_>) -> Option<Box<dyn Family>> {
    let likelihood = arguments.get("likelihood").present()?;
    let [y, offset] = ["y", "offset"].map(|name| likelihood.get(name).matrix());
    // The family copies both, and Cox's sorts them.
    if y.nrows() > 1 << 16 {
        require((y.nrows() * (2 * y.ncols() + 4)) as f64);
    }
    Some(match likelihood.get("name").text() {
        "binomial" => Box::new(Rowwise::<Binomial>::new(y, offset)),
        "poisson" => Box::new(Rowwise::<Poisson>::new(y, offset)),
        "multinomial" => Box::new(Multinomial::new(y, offset)),
        "cox" if likelihood.get("ties").text() == "efron" => {
            Box::new(Cox::new(y, offset, Ties::Efron))
        }
        "cox" => Box::new(Cox::new(y, offset, Ties::Breslow)),
        other => panic!("unknown family {other}"),
    })
}
