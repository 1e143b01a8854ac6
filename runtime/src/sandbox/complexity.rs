//! Refuses a function that is known to take the compiler quadratic memory, before any is spent.

use wasmparser::{FunctionBody, Operator, Parser, Payload};

/// Each loop may need a parameter for each local. Interpreters' main loops stay under a tenth of this.
pub(super) const MAX_LOCALS_TIMES_LOOPS: u64 = 4_000_000;

/// Returns the locals and loops of a function past the limit. The compiler reports malformed code.
pub(super) fn find_excess(wasm: &[u8]) -> Option<(u64, u64)> {
    Parser::new(0).parse_all(wasm).map_while(Result::ok).find_map(|payload| match payload {
        Payload::CodeSectionEntry(body) => excess(&body),
        _ => None,
    })
}

fn excess(body: &FunctionBody) -> Option<(u64, u64)> {
    const LEAST_BYTES_PER_LOOP: u64 = 3;
    let locals = body.get_locals_reader().ok()?.into_iter().map_while(Result::ok);
    let locals: u64 = locals.map(|(count, _)| u64::from(count)).sum();
    let is_excess = |loops: u64| locals.saturating_mul(loops) > MAX_LOCALS_TIMES_LOOPS;
    is_excess(body.as_bytes().len() as u64 / LEAST_BYTES_PER_LOOP).then_some(())?;
    let operators = body.get_operators_reader().ok()?.into_iter().map_while(Result::ok);
    let loops = operators.filter(|it| matches!(it, Operator::Loop { .. })).count() as u64;
    is_excess(loops).then_some((locals, loops))
}
