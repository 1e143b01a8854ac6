//! Measures how much compilation adds to the first run of each bundled provider.

use std::fs;

use tfbox_tests::Project;

use crate::TFBOX;
use crate::samples::{Samples, rounded, start_table};

pub fn run(rounds: usize) {
    let columns = ["Provider", "Cold cache", "Warm cache", "Added"];
    start_table("`tfbox inspect`, in ms: the median, and the range", &columns);
    let project = Project::without_engine(TFBOX);
    let cache = project.outside("cache");
    for name in ["restapi", "http", "local", "azurerm", "aws"] {
        let inspect = || {
            let inspect = project.tfbox(&format!("inspect builtin:{name}"));
            inspect.env("TFBOX_CACHE_DIR", &cache).succeeds().elapsed
        };
        let round = |_| {
            let times = (inspect(), inspect());
            fs::remove_dir_all(&cache).expect("the first run filled the cache");
            times
        };
        let (cold, warm): (Vec<_>, Vec<_>) = (0..rounds).map(round).unzip();
        let [cold, warm] = [cold, warm].map(Samples::milliseconds);
        let added = rounded(cold.median() - warm.median());
        println!("| {name} | {} | {} | {added} |", cold.with_range(), warm.with_range());
    }
}
