//! Implements the contract's `calls` interface. It is linked by hand, since `enter` needs the store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::Linker;
use wasmtime::{Result, StoreContextMut, bail, format_err};
use wasmtime_wasi::p2::{Pollable, subscribe};

use super::bindings::{Event, Response};
use super::inbox::Inbox;
use super::state::{State, size};
use crate::operation::Operation;

/// For how many time slices, of 2 ms each, a call that has ended may keep the others from running.
const MAX_SLICES_AFTER_THE_END: u32 = 500;

type Store<'a> = StoreContextMut<'a, State>;

/// The state of an instance that serves many calls at once.
pub(super) struct Serving {
    inbox: Arc<Inbox>,
    /// The number of calls that the limits on requests, bodies and handles have room for.
    room: usize,
    /// What is left of the fuel of each call that has run and is not running now.
    fuel: BTreeMap<u64, u64>,
    has_answered: bool,
    slices_since_entering: u32,
}

impl Serving {
    pub(super) fn new(inbox: Arc<Inbox>) -> Self {
        Self {
            inbox,
            room: 1,
            fuel: BTreeMap::new(),
            has_answered: false,
            slices_since_entering: 0,
        }
    }

    /// Traps if the guest goes on computing for an `operation` that is over.
    pub(super) fn end_slice(&mut self, operation: &Operation) -> Result<Arc<Inbox>> {
        self.slices_since_entering = self.slices_since_entering.saturating_add(1);
        if self.slices_since_entering > MAX_SLICES_AFTER_THE_END && operation.stop.has_ended() {
            bail!("it went on computing after it was stopped, and let no other operation run");
        }
        Ok(self.inbox.clone())
    }
}

fn serving(state: &mut State) -> Result<&mut Serving> {
    state
        .serving
        .as_mut()
        .ok_or_else(|| format_err!("it uses tfbox:process/calls, and exports no server"))
}

struct Arrivals(Arc<Inbox>);

#[wasmtime_wasi::async_trait]
impl Pollable for Arrivals {
    async fn ready(&mut self) {
        self.0.has_events().await;
    }
}

pub(super) fn link(linker: &mut Linker<State>) -> Result<()> {
    let mut calls = linker.instance("tfbox:process/calls@1.0.0")?;
    calls.func_wrap("take-events", |mut store: Store, ()| Ok((take_events(store.data_mut())?,)))?;
    calls.func_wrap("subscribe", |mut store: Store, ()| {
        let state = store.data_mut();
        let arrivals = Arrivals(serving(state)?.inbox.clone());
        let arrivals = state.handles.push(arrivals)?;
        Ok((subscribe(&mut state.handles, arrivals)?,))
    })?;
    calls.func_wrap("respond", |mut store: Store, (answers,): (Vec<(u64, Response)>,)| {
        let serving = serving(store.data_mut())?;
        for (call, response) in answers {
            serving.fuel.remove(&call);
            serving.has_answered |= serving.inbox.respond(call, response);
        }
        Ok(())
    })?;
    calls.func_wrap("enter", |store: Store, (call,)| enter(store, call))?;
    calls.func_wrap("cut-short", |store: Store, ()| {
        store.data().operation().ledger.lock().cut_short();
        Ok(())
    })?;
    calls.func_wrap("own-timeout", |store: Store, (nanoseconds,)| {
        store.data().operation().stop.allow(Duration::from_nanos(nanoseconds));
        Ok(())
    })
}

fn take_events(state: &mut State) -> Result<Vec<Event>> {
    let operation = state.operation();
    let (limits, serving) = (&operation.context.policy.limits, serving(state)?);
    let (events, running) = serving.inbox.take_events();
    let (before, room) = (serving.room, serving.room.max(running));
    serving.room = room;
    (before..room).for_each(|_| state.outbound.budget.grow(limits));
    state.handles.set_max_capacity(size(limits.handles.into()).saturating_mul(room));
    Ok(events)
}

/// Each call has its own fuel. Background work shares one budget, which every answer renews.
fn enter(mut store: Store, call: u64) -> Result<()> {
    let current = store.data().binding().current.clone();
    let left = current.enter(call);
    if left != call {
        serving(store.data_mut())?.slices_since_entering = 0;
    }
    let Some(budget) = current.get().context.policy.limits.fuel else { return Ok(()) };
    let (fuel_left, known) = (store.get_fuel()?, |call| if current.has(call) { call } else { 0 });
    let serving = serving(store.data_mut())?;
    serving.fuel.insert(known(left), fuel_left);
    if std::mem::take(&mut serving.has_answered) {
        serving.fuel.remove(&0);
    }
    let fuel = serving.fuel.remove(&known(call)).unwrap_or(budget);
    store.set_fuel(fuel)
}
