//! Wasmtime's engines, one for each way to compile.

use wasmtime::component::Linker;
use wasmtime::{Config, Engine, Strategy};

use super::address_space;
use super::state::{self, State};
use super::ticker::Ticker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tier {
    Optimised,
    /// Counting fuel slows a guest down, so only guests with a fuel limit are compiled for it.
    Metered,
    /// Winch compiles about five times as fast as Cranelift, and its code runs half as fast.
    Quick,
}

impl Tier {
    pub(super) fn best(is_metered: bool) -> Self {
        if is_metered { Self::Metered } else { Self::Optimised }
    }

    pub(super) const ALL: [Self; 3] = [Self::Optimised, Self::Metered, Self::Quick];

    pub(super) fn engine(self) -> wasmtime::Result<Engine> {
        let mut config = Config::new();
        config.epoch_interruption(true).consume_fuel(self == Self::Metered);
        config.strategy(if self == Self::Quick { Strategy::Winch } else { Strategy::Cranelift });
        // A Go guest's data is large and sparse. One dense image lets all instances share its
        // pages.
        config.memory_guaranteed_dense_image_size(1 << 30);
        // Wasmtime unwinds a guest without these tables. LLVM's unwinder, which the release archives
        // and macOS have, takes seconds to let go of a large port's.
        config.native_unwind_info(false).generate_address_map(false);
        address_space::fit(&mut config);
        Engine::new(&config)
    }
}

/// An engine's linker and epoch ticker.
pub(super) struct Backend {
    pub(super) linker: Linker<State>,
    pub(super) ticker: Ticker,
}

impl Backend {
    pub(super) fn new(tier: Tier) -> wasmtime::Result<Self> {
        let engine = tier.engine()?;
        Ok(Self { linker: state::linker(&engine)?, ticker: Ticker::start(engine)? })
    }
}
