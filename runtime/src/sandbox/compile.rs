//! Gets a component's machine code, from the cache or from the compiler.

use wasmtime::component::Component;

use super::backend::Tier;
use super::cache::Cache;
use super::compiler::{self, Failure, past_limit};
use super::complexity::{self, MAX_LOCALS_TIMES_LOOPS};
use super::component::{describe, not_a_component};
use super::{Runtime, address_space};
use crate::Error;

/// A component of this size takes several seconds to optimise.
const LARGE: usize = 8_000_000;

struct Source<'a> {
    runtime: &'a Runtime,
    cache: Option<&'a Cache>,
    wasm: &'a [u8],
    digest: &'a str,
}

/// A large component starts on quickly compiled code, and later runs get optimised code.
pub(super) fn compile(
    runtime: &Runtime,
    wasm: &[u8],
    digest: &str,
    is_metered: bool,
) -> Result<(Component, Tier), Error> {
    let cache = runtime.0.cache.as_ref().and_then(Cache::if_usable);
    let source = Source { runtime, cache, wasm, digest };
    let best = Tier::best(is_metered);
    if let Some(component) = source.cached(best)? {
        return Ok((component, best));
    }
    // Wasmtime gives Winch its full support only on x86-64.
    let is_quick =
        cfg!(target_arch = "x86_64") && !is_metered && wasm.len() >= LARGE && cache.is_some();
    let launcher = runtime.0.compiler.get().filter(|it| it.may_be_quick && is_quick);
    if let Some((compiler, cache)) = launcher.zip(cache) {
        match source.cached(Tier::Quick)?.map_or_else(|| source.compile(Tier::Quick), Ok) {
            Ok(component) => {
                if cache.wants_optimising(runtime.backend(best)?.linker.engine(), digest) {
                    compiler::optimise_in_background(&compiler.launcher, wasm, cache.folder());
                }
                return Ok((component, Tier::Quick));
            }
            Err(Failure::Stopped(error)) => return Err(error),
            // Winch lacks some of WebAssembly's extensions.
            Err(Failure::Invalid(_)) => {}
        }
    }
    source.compile(best).map(|component| (component, best)).map_err(|failure| match failure {
        Failure::Invalid(cause) => not_a_component(&format!("It is damaged or cut short: {cause}")),
        Failure::Stopped(error) => error,
    })
}

impl Source<'_> {
    fn cached(&self, tier: Tier) -> Result<Option<Component>, Error> {
        let engine = self.runtime.backend(tier)?.linker.engine();
        Ok(self.cache.and_then(|cache| cache.load(engine, self.digest)))
    }

    fn compile(&self, tier: Tier) -> Result<Component, Failure> {
        if let Some((locals, loops)) = complexity::find_excess(self.wasm) {
            return Err(Failure::Stopped(past_limit(&format!(
                "One of its functions has {locals} locals and {loops} loops, and their product may be at \
                 most {MAX_LOCALS_TIMES_LOOPS}."
            ))));
        }
        let engine = self.runtime.backend(tier).map_err(Failure::Stopped)?.linker.engine();
        let _observed = self.runtime.0.observer.get().map(|observer| observer(self.wasm.len()));
        let image = match self.runtime.0.compiler.get() {
            Some(compiler) => compiler::compile(&compiler.launcher, tier, self.wasm)?,
            None => engine
                .precompile_component(self.wasm)
                .map_err(|it| Failure::Invalid(describe(&it)))?,
        };
        self.cache.inspect(|cache| cache.store(engine, self.digest, &image));
        if let Some(mapped) = self.cached(tier).map_err(Failure::Stopped)? {
            return Ok(mapped);
        }
        // SAFETY: this program's own compiler has just made the image.
        unsafe { Component::deserialize(engine, image) }.map_err(|cause| {
            Failure::Stopped(match address_space::is_exhausted(&cause) {
                true => address_space::error("a provider's code"),
                false => Error::host("load the compiled component", cause),
            })
        })
    }
}
