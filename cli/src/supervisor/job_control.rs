//! Emulates terminal job control for the engine, which runs outside the user's session.

use std::convert::Infallible;
use std::io::{IsTerminal, stdin};
use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, getpgrp, kill_process_group, waitid};
use rustix::termios::tcgetpgrp;
use tfbox_engine::terminal;
use tokio::signal::unix;

use super::watcher::is_prompting;

const POLL: Duration = Duration::from_millis(50);

/// Suspends the run on Ctrl-Z, and when the engine prompts for input while in the background.
pub async fn serve(engine: Pid, folder: &Path, suspensions: Option<unix::Signal>) -> Infallible {
    let Some(mut suspensions) = suspensions else { return std::future::pending().await };
    let reads_from_behind =
        || tcgetpgrp(stdin()).is_ok_and(|it| it != getpgrp()) && is_prompting(folder);
    loop {
        let signal = tokio::select! {
            Some(()) = suspensions.recv() => libc::SIGTSTP,
            () = tokio::time::sleep(POLL), if stdin().is_terminal() => libc::SIGTTIN,
        };
        if signal == libc::SIGTSTP || reads_from_behind() {
            pause(engine).await;
            terminal::give_keyboard_back();
            suspend_by(signal);
            if reads_from_behind() {
                suspend_by(libc::SIGTTIN);
            }
            let _ = kill_process_group(engine, Signal::CONT);
        }
    }
}

/// Stops the engine and waits for all its threads, since one could still read the shell's input.
async fn pause(engine: Pid) {
    let _ = kill_process_group(engine, Signal::STOP);
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    for _ in (0..1000).take_while(|_| matches!(waitid(WaitId::Pid(engine), options), Ok(None))) {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Suspends tfbox. Unlike SIGSTOP, SIGTSTP and SIGTTIN do nothing if no shell could resume it.
fn suspend_by(signal: i32) {
    // SAFETY: all zeroes is the default action, and the previous action is restored unchanged.
    unsafe {
        let (default, mut handler) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigaction(signal, &default, &mut handler);
        libc::raise(signal);
        libc::sigaction(signal, &handler, std::ptr::null_mut());
    }
}
