//! Runs one configuration in turn natively, under tfbox, and against the no-op `floor` provider.

use tfbox_tests::Engine;

use crate::cost::{self, Cost};
use crate::floor::Floor;
use crate::samples::{Samples, rounded, start_table};
use crate::work::Work;

/// A measure's name, its unit, and the function that extracts its value.
pub type Measure = (&'static str, &'static str, fn(&Cost) -> f64);

pub const WALL: Measure = ("Wall time", "ms", |cost| cost.wall.as_secs_f64() * 1e3);
pub const CPU: Measure = ("Provider-side CPU", "ms", |cost| cost.provider_cpu.as_secs_f64() * 1e3);
pub const MEMORY: Measure =
    ("Provider-side peak memory", "MiB", |cost| cost.provider_bytes as f64 / f64::from(1 << 20));
const ENGINE_CPU: Measure = ("The engine's CPU", "ms", |cost| cost.engine_cpu.as_secs_f64() * 1e3);

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Native,
    Tfbox,
    Floor,
}

/// What one command cost each side in each round.
pub struct Comparison {
    pub name: String,
    costs: Vec<(Side, Cost)>,
}

impl Comparison {
    fn samples(&self, side: Side, (.., number): Measure) -> Samples {
        Samples::of(self.costs.iter().filter(|it| it.0 == side).map(|(_, cost)| number(cost)))
    }

    /// Returns the ratio of the two sides' medians.
    pub fn ratio(&self, measure: Measure, side: Side, to: Side) -> f64 {
        self.samples(side, measure).median() / self.samples(to, measure).median()
    }
}

pub fn measure(work: &Work, rounds: usize) -> Vec<Comparison> {
    eprintln!("measuring {}", work.name);
    let floor = Floor::start(&work.sandboxed, &work.source);
    // Recording also warms tfbox's compile cache. `init` has already read the native provider into
    // the page cache.
    work.reset(&work.sandboxed);
    for command in work.commands() {
        floor.record(work.sandboxed.tfbox(command));
        work.assert_done();
    }

    let names = work.commands().iter().filter_map(|command| command.split(' ').next());
    let named =
        |command| Comparison { name: format!("{}, {command}", work.name), costs: Vec::new() };
    let mut comparisons: Vec<_> = names.map(named).collect();
    let mut sides = [Side::Native, Side::Tfbox, Side::Floor];
    for _ in 0..rounds {
        for side in sides {
            let project = if side == Side::Native { &work.native } else { &work.sandboxed };
            work.reset(project);
            for (command, comparison) in work.commands().iter().zip(&mut comparisons) {
                let command = match side {
                    Side::Native => project.plain(command),
                    Side::Tfbox => project.tfbox(command),
                    Side::Floor => floor.attach(project.plain(command)),
                };
                comparison.costs.push((side, cost::of(command, project.engine())));
                if side != Side::Floor {
                    work.assert_done();
                }
            }
        }
        // Rotate the order, so that drift in the machine's speed favours no side.
        sides.rotate_left(1);
    }
    comparisons
}

pub fn print(comparisons: &[Comparison], engine: Engine, rounds: usize) {
    println!("\nUnder {}: the median of {rounds} rounds, and their range.", engine.name());
    table(comparisons, WALL, &["Floor", "tfbox / floor"], |it| {
        let ratio = it.ratio(WALL, Side::Tfbox, Side::Floor);
        vec![it.samples(Side::Floor, WALL).with_range(), format!("{ratio:.2}")]
    });
    table(comparisons, CPU, &["The engine, under tfbox"], |it| {
        vec![rounded(it.samples(Side::Tfbox, ENGINE_CPU).median())]
    });
    table(comparisons, MEMORY, &[], |_| Vec::new());
}

/// Prints a table that compares tfbox with the native provider, followed by any extra columns.
fn table(
    comparisons: &[Comparison],
    measure @ (name, unit, _): Measure,
    more_columns: &[&str],
    more_cells: fn(&Comparison) -> Vec<String>,
) {
    let columns = [&["Work", "Native", "tfbox", "tfbox / native"], more_columns].concat();
    start_table(&format!("{name}, in {unit}"), &columns);
    for it in comparisons {
        let cell = |side| it.samples(side, measure).with_range();
        let ratio = it.ratio(measure, Side::Tfbox, Side::Native);
        let mut cells = vec![cell(Side::Native), cell(Side::Tfbox), format!("{ratio:.2}")];
        cells.extend(more_cells(it));
        println!("| {} | {} |", it.name, cells.join(" | "));
    }
}
