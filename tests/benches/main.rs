//! Every benchmark. `scripts/bench` runs this, and `docs/benchmarks.md` gives the method.

mod cancel;
mod chart;
mod cold;
mod compare;
mod cost;
mod crowd;
mod floor;
mod journal;
mod library;
mod samples;
mod scale;
mod work;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use tfbox_tests::Engine;

use work::Work;

const TFBOX: &str = env!("CARGO_BIN_EXE_tfbox");

/// Measures tfbox, beside native providers where there are any, and prints Markdown tables.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Options {
    /// What to measure [default: all]
    suites: Vec<Suite>,
    /// The timed rounds of each side
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The sizes of the restapi configuration
    #[arg(long, value_delimiter = ',', default_value = "1,200,1000")]
    objects: Vec<usize>,
    /// Run OpenTofu, and not Terraform
    #[arg(long)]
    tofu: bool,
    /// A port of Mastercard/restapi 3.0.0, to measure with the other ports
    #[arg(long, value_name = "FILE.wasm")]
    ported_restapi: Option<PathBuf>,
    /// Draw the comparisons with native providers
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// builtin:restapi beside the native provider
    Restapi,
    /// builtin:aws beside the native provider, on moto
    Aws,
    /// Go providers, ported and native
    Ports,
    /// The same, on an API that takes 150 ms to answer
    Latency,
    /// A port with 200 operations at once, with 50 aliases, and on a cold cache
    Scale,
    /// The cost of one operation, with no engine
    Library,
    /// 256 operations in flight, of which some spin
    Crowd,
    /// From Ctrl-C to exit
    Cancel,
    /// A journal in an object store, beside a local one
    Journal,
    /// The first run of each bundled provider
    Cold,
}

fn main() {
    let options = Options::parse();
    let engine = if options.tofu { Engine::Tofu } else { Engine::Terraform };
    let rounds = usize::from(options.rounds);
    let is_wanted = |suite| options.suites.is_empty() || options.suites.contains(&suite);
    // Cargo starts a benchmark in its package's folder.
    let typed =
        |path| PathBuf::from(std::env::var_os("BENCH_FOLDER").unwrap_or_default()).join(path);

    let mut comparisons = Vec::new();
    let mut compare = |work: Work| comparisons.extend(compare::measure(&work, rounds));
    if is_wanted(Suite::Restapi) {
        options.objects.iter().for_each(|&objects| compare(Work::restapi(engine, objects)));
    }
    if is_wanted(Suite::Aws) {
        compare(Work::aws_network(engine));
    }
    let ports = || {
        let own = [("SDK v2", "legacy"), ("framework", "modern")].into_iter();
        let own = own.map(|(library, folder)| Work::port(engine, library, folder));
        own.chain(options.ported_restapi.iter().map(|it| Work::ported_restapi(engine, &typed(it))))
    };
    if is_wanted(Suite::Ports) {
        ports().for_each(&mut compare);
    }
    if is_wanted(Suite::Latency) {
        ports().for_each(|work| compare(work.with_latency(Duration::from_millis(150))));
    }
    if !comparisons.is_empty() {
        compare::print(&comparisons, engine, rounds);
    }
    if let Some(file) = &options.chart {
        std::fs::write(typed(file), chart::draw(&comparisons)).expect("the chart can be written");
    }

    if is_wanted(Suite::Scale) {
        scale::run(engine, rounds);
    }
    let threads =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let threads = threads.unwrap();
    if is_wanted(Suite::Library) {
        threads.block_on(library::run());
    }
    if is_wanted(Suite::Crowd) {
        threads.block_on(crowd::run(rounds));
    }
    if is_wanted(Suite::Cancel) {
        cancel::run(engine, rounds);
    }
    if is_wanted(Suite::Journal) {
        journal::run(engine, rounds);
    }
    if is_wanted(Suite::Cold) {
        cold::run(rounds);
    }
}
