//! Runs file operations directly on `wasi:filesystem`, and reports the result of each step. The
//! resource does so in an apply, and the data source outside one.

use std::cell::RefCell;

use tfbox_sdk::{DataSource, Diagnostic, Model, Provider, Registry, Resource, Result, fs, http};
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
    filesystem_error_code,
};
use wasip2::io::streams::{OutputStream, StreamError};
use wasip2::sockets::network::IpAddressFamily;
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket};

const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;
const MARK: &[u8] = b"pried";

thread_local! {
    /// Files that stay open from one operation to the next.
    static KEPT: RefCell<Vec<(OutputStream, Descriptor)>> = const { RefCell::new(Vec::new()) };
}

struct Pries;
tfbox_sdk::export!(Pries);

impl Provider for Pries {
    type Config = ();
    const NAME: &str = "pries";
    const VERSION: &str = "1.0.0";

    fn register(registry: &mut Registry<Self>) {
        registry.resource::<Steps>().data_source::<Steps>();
    }

    fn configure((): ()) -> Result<Self> {
        Ok(Self)
    }
}

#[derive(Model)]
struct Steps {
    /// Such as `rename a b`. `fail` ends a create with an error, after a checkpoint.
    steps: Vec<String>,
    /// What each read, or `ok`, or the name of its error.
    #[tf(computed)]
    results: Vec<String>,
}

impl Steps {
    fn run(mut self) -> Result<Self> {
        for step in &self.steps {
            if step == "fail" {
                tfbox_sdk::checkpoint(&self)?;
                return Err(Diagnostic::error("Failed as told"));
            }
            let words: Vec<_> = step.split(' ').collect();
            self.results.push(take(&words).unwrap_or_else(|code| code.name().into()));
        }
        Ok(self)
    }
}

impl DataSource for Steps {
    type Provider = Pries;
    const NAME: &str = "pries_steps";

    fn read(self, _: &Pries) -> Result<Self> {
        self.run()
    }
}

impl Resource for Steps {
    type Provider = Pries;
    const NAME: &str = "pries_steps";

    fn create(self, _: &Pries) -> Result<Self> {
        self.run()
    }

    fn read(self, _: &Pries) -> Result<Option<Self>> {
        Ok(Some(self))
    }

    fn update(self, _: Self, _: &Pries) -> Result<Self> {
        self.run()
    }

    fn delete(self, _: &Pries) -> Result<()> {
        Ok(())
    }
}

fn take(words: &[&str]) -> Result<String, ErrorCode> {
    let (root, _) = wasip2::filesystem::preopens::get_directories().remove(0);
    let start = wasip2::cli::environment::initial_cwd().unwrap();
    let here = root.open_at(FOLLOW, &start[1..], OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
    let to_read = |path| here.open_at(FOLLOW, path, OpenFlags::empty(), DescriptorFlags::READ);
    let to_write = |path| here.open_at(FOLLOW, path, OpenFlags::CREATE, DescriptorFlags::WRITE);
    let number = |digits: &str| digits.parse::<u64>().unwrap();
    match *words {
        ["read", path] => {
            let bytes = to_read(path)?.read_via_stream(0)?.blocking_read(u64::MAX).map_err(code)?;
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        ["list", path] => {
            let (listing, mut names) = (to_read(path)?.read_directory()?, Vec::new());
            while let Some(entry) = listing.read_directory_entry()? {
                names.push(entry.name);
            }
            names.sort();
            return Ok(names.join(" "));
        }
        ["readlink", path] => return here.readlink_at(path),
        ["stat", path] => drop(here.stat_at(FOLLOW, path)?),
        ["write", path] => drop(to_write(path)?.write(MARK, 0)?),
        ["write-at", path, offset] => drop(to_write(path)?.write(MARK, number(offset))?),
        ["write-read-only", path] => drop(to_read(path)?.write(MARK, 0)?),
        ["append", path] => to_write(path)?.append_via_stream()?.write(MARK).map_err(code)?,
        ["resize", path, size] => to_write(path)?.set_size(number(size))?,
        ["empty", path] => {
            drop(here.open_at(FOLLOW, path, OpenFlags::TRUNCATE, DescriptorFlags::READ)?)
        }
        ["touch", path] => to_read(path)?.set_times(NewTimestamp::Now, NewTimestamp::Now)?,
        ["mkdir", path] => here.create_directory_at(path)?,
        ["rmdir", path] => here.remove_directory_at(path)?,
        ["remove", path] => here.unlink_file_at(path)?,
        ["rename", from, to] => here.rename_at(from, &here, to)?,
        ["symlink", target, path] => here.symlink_at(target, path)?,
        ["link", target, path] => here.link_at(FOLLOW, target, &here, path)?,
        ["create", path, mode] => {
            let mode = u32::from_str_radix(mode, 8).unwrap();
            fs::File::create(path, mode, 0o700).map_err(|error| match error.kind() {
                fs::ErrorKind::Denied => ErrorCode::Access,
                _ => ErrorCode::Io,
            })?;
        }
        ["keep", path] => {
            let file = to_write(path)?;
            let stream = file.write_via_stream(0)?;
            KEPT.with_borrow_mut(|kept| kept.push((stream, file)));
        }
        ["kept", how] => KEPT.with_borrow(|kept| match (how, &kept[0]) {
            ("stream", (stream, _)) => stream.blocking_write_and_flush(MARK).map_err(code),
            ("write", (_, file)) => file.write(MARK, 0).map(drop),
            (_, (_, file)) => file.set_size(0),
        })?,
        ["close"] => drop(KEPT.take()),
        ["post", url] => drop(http::Request::new("POST", url).send().unwrap()),
        ["socket"] => {
            let socket = tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4);
            socket.map_err(|_| ErrorCode::Access)?;
        }
        ["resolve", name] => {
            let network = instance_network::instance_network();
            ip_name_lookup::resolve_addresses(&network, name).map_err(|_| ErrorCode::Access)?;
        }
        _ => panic!("no such step: {words:?}"),
    }
    Ok("ok".into())
}

fn code(error: StreamError) -> ErrorCode {
    match error {
        StreamError::LastOperationFailed(error) => filesystem_error_code(&error).unwrap(),
        StreamError::Closed => ErrorCode::Pipe,
    }
}
