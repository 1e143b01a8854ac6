//! Compiles in a process of its own, which is the only way to stop a compiler at a limit.
//!
//! The parent sends the component's length and bytes. It then keeps the pipe open for as long as it
//! wants the result, which the child prints. A child that fills the cache needs no parent.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use bytesize::{ByteSize, GIB};
use rustix::process::{Resource, Rlimit, setpriority_process, setrlimit};

use super::address_space;
use super::backend::Tier;
use super::cache::{self, Cache};
use super::component::describe;
use crate::{Error, ErrorKind, text};

/// The child's exit codes.
const INVALID: i32 = 3;
const OUT_OF_MEMORY: i32 = 4;
const OUT_OF_TIME: i32 = 5;

/// Starts a program that calls [`serve_as_compiler`] with the arguments that are added to it.
pub(super) type Launcher = Box<dyn Fn() -> Command + Send + Sync>;

pub(super) enum Failure {
    /// The compiler's description of what is wrong with the component.
    Invalid(String),
    Stopped(Error),
}

/// Real ports need about 20 bytes of memory for each of theirs.
fn memory_limit(size: usize) -> u64 {
    GIB + 64 * size as u64
}

/// Real ports need about a second of CPU time for each megabyte.
fn time_limit(size: usize) -> Duration {
    Duration::from_secs(15 + 15 * size as u64 / 1_000_000)
}

pub(super) fn past_limit(what: &str) -> Error {
    let detail =
        format!("{what} Real providers stay far below that limit, and no setting raises it.");
    Error::new(ErrorKind::Limit, "The component is too costly to compile", detail)
}

fn start(launcher: &Launcher, tier: Tier, wasm: &[u8], cache: Option<&Path>) -> io::Result<Child> {
    let mut command = launcher();
    command.arg(format!("{tier:?}")).args(cache).current_dir("/").process_group(0);
    command.stdin(Stdio::piped()).stderr(Stdio::null());
    let mut child =
        command.stdout(if cache.is_some() { Stdio::null() } else { Stdio::piped() }).spawn()?;
    if let Some(input) = &mut child.stdin {
        // If the child has died, its status says more than this error would.
        let _ = input
            .write_all(&(wasm.len() as u64).to_le_bytes())
            .and_then(|()| input.write_all(wasm));
    }
    Ok(child)
}

/// Returns the compiled image.
pub(super) fn compile(launcher: &Launcher, tier: Tier, wasm: &[u8]) -> Result<Vec<u8>, Failure> {
    let run = || {
        let mut child = start(launcher, tier, wasm, None)?;
        let _still_wanted = child.stdin.take();
        child.wait_with_output()
    };
    let output =
        run().map_err(|cause| Failure::Stopped(Error::host("start its compiler", cause)))?;
    Err(Failure::Stopped(match output.status.code() {
        Some(0) => return Ok(output.stdout),
        Some(INVALID) => {
            return Err(Failure::Invalid(String::from_utf8_lossy(&output.stdout).into()));
        }
        Some(OUT_OF_MEMORY) => past_limit(&format!(
            "Compiling it needs more than {} of memory.",
            ByteSize(memory_limit(wasm.len()))
        )),
        Some(OUT_OF_TIME) => past_limit(&format!(
            "Compiling it needs more than {} of CPU time.",
            text::duration(time_limit(wasm.len()))
        )),
        // Rust aborts when an allocation fails.
        _ if address_space::limit().is_some() => address_space::error("its compiler"),
        _ => Error::host(
            "compile the component",
            format!("Its compiler ended with {}.", output.status),
        ),
    }))
}

/// Starts to put optimised code into the cache, at the lowest priority. It may outlive this process.
pub(super) fn optimise_in_background(launcher: &Launcher, wasm: &[u8], cache: &Path) {
    match start(launcher, Tier::Optimised, wasm, Some(cache)) {
        Ok(mut child) => drop(std::thread::Builder::new().spawn(move || child.wait())),
        Err(cause) => tracing::warn!("could not start to optimise a provider: {cause}"),
    }
}

/// Does the work of the program that [`Runtime::compile_with`](crate::Runtime::compile_with) starts,
/// and returns its exit code. `arguments` are those that the runtime has added.
pub fn serve_as_compiler(arguments: &[OsString]) -> io::Result<i32> {
    let named = |tier: &Tier| arguments.first().is_some_and(|it| *it == *format!("{tier:?}"));
    let tier = Tier::ALL.into_iter().find(named).ok_or(io::ErrorKind::InvalidInput)?;
    let (mut length, mut wasm) = ([0; 8], Vec::new());
    io::stdin().read_exact(&mut length)?;
    io::stdin().take(u64::from_le_bytes(length)).read_to_end(&mut wasm)?;
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let (size, engine) = (wasm.len(), tier.engine().map_err(io::Error::other)?);
    std::thread::Builder::new().spawn(move || enforce_limits(size))?;

    if let Some(folder) = arguments.get(1) {
        // On Linux this holds only for threads that start later, as the compiler's do.
        setpriority_process(None, 19)?;
        let compile = || engine.precompile_component(&wasm);
        Cache::new(folder.into()).replace_quick(&engine, &cache::digest(&wasm), compile)?;
        return Ok(0);
    }
    std::thread::Builder::new().spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(1)
    })?;
    let (code, output) = match engine.precompile_component(&wasm) {
        Ok(image) => (0, image),
        Err(cause) => (INVALID, describe(&cause).into()),
    };
    let mut stdout = io::stdout().lock();
    stdout.write_all(&output).and_then(|()| stdout.flush()).map(|()| code)
}

fn enforce_limits(size: usize) {
    /// The unit of `ru_maxrss`.
    const UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
    // On Linux the peak starts at the parent's.
    let mut inherited = None;
    loop {
        // SAFETY: zero is a valid `rusage`, and the call writes to nothing else.
        let usage = unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
            usage
        };
        let peak = usage.ru_maxrss as u64 * UNIT;
        if peak > memory_limit(size).max(*inherited.get_or_insert(peak)) {
            std::process::exit(OUT_OF_MEMORY);
        }
        if (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) as u64 > time_limit(size).as_secs() {
            std::process::exit(OUT_OF_TIME);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
