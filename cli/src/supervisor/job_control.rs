//! Does for the engine what a terminal would, were the engine in the user's session.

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

/// Suspends the run at Ctrl-Z, and when the engine would take the shell's keys from the background.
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

/// Until all its threads have stopped, one could still read what is typed for the shell.
async fn pause(engine: Pid) {
    let _ = kill_process_group(engine, Signal::STOP);
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    for _ in (0..1000).take_while(|_| matches!(waitid(WaitId::Pid(engine), options), Ok(None))) {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Unlike SIGSTOP, these do nothing where there is no shell to wake tfbox again.
fn suspend_by(signal: i32) {
    // SAFETY: all zeroes is the default action, and the one that was there is put back as it was.
    unsafe {
        let (default, mut handler) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigaction(signal, &default, &mut handler);
        libc::raise(signal);
        libc::sigaction(signal, &handler, std::ptr::null_mut());
    }
}
