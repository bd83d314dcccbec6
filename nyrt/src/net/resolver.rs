//! Resolves host names on other threads, because `getaddrinfo` blocks.

use crate::state::{Extension, ExtensionSlot, get_extension};
use crate::task::{Interest, Registration};
use std::collections::VecDeque;
use std::io::{self, PipeWriter};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::os::fd::AsFd;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

const MAX_THREAD_COUNT: usize = 8;
const MAX_ADDRESS_COUNT: usize = 16;
const THREAD_STACK_SIZE: usize = 1 << 20;

/// The program's thread allocates and frees it, since the allocator may have a pool for each thread.
struct Lookup {
    host: String,
    port: u16,
    addresses: Mutex<Vec<SocketAddr>>,
    result: Mutex<Option<io::Result<()>>>,
}

#[derive(Default)]
struct Queue {
    /// Closing the pipe announces the result.
    lookups: VecDeque<(Arc<Lookup>, PipeWriter)>,
    thread_count: usize,
    idle_count: usize,
    is_closed: bool,
}

#[derive(Default)]
pub struct NameResolver(Arc<(Mutex<Queue>, Condvar)>);

// SAFETY: no other type uses this slot.
unsafe impl Extension for NameResolver {
    const SLOT: ExtensionSlot = ExtensionSlot::NameResolver;
}

impl Drop for NameResolver {
    fn drop(&mut self) {
        lock(&self.0.0).is_closed = true;
        self.0.1.notify_all();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the addresses of `host`, in order of preference.
pub fn resolve_host(
    host: &str,
    port: u16,
    deadline: Option<Instant>,
) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = host.parse::<IpAddr>() {
        return Ok(vec![SocketAddr::new(address, port)]);
    }
    let (reader, writer) = io::pipe()?;
    let registration = Registration::new(reader.as_fd())?;
    let addresses = Mutex::new(Vec::with_capacity(MAX_ADDRESS_COUNT));
    let lookup = Arc::new(Lookup { host: host.into(), port, addresses, result: Mutex::default() });
    let shared = &get_extension::<NameResolver>().0;
    let mut queue = lock(&shared.0);
    if queue.lookups.len() >= queue.idle_count && queue.thread_count < MAX_THREAD_COUNT {
        ny_os::limit_malloc_arenas();
        let shared = Arc::clone(shared);
        std::thread::Builder::new()
            .stack_size(THREAD_STACK_SIZE)
            .spawn(move || serve_lookups(&shared))?;
        queue.thread_count += 1;
    }
    queue.lookups.push_back((Arc::clone(&lookup), writer));
    drop(queue);
    shared.1.notify_one();
    loop {
        registration.wait(Interest::Read, deadline)?;
        if let Some(result) = lock(&lookup.result).take() {
            return result.map(|()| std::mem::take(&mut *lock(&lookup.addresses)));
        }
    }
}

fn serve_lookups((queue, has_work): &(Mutex<Queue>, Condvar)) {
    loop {
        let mut guard = lock(queue);
        guard.idle_count += 1;
        let is_idle = |queue: &mut Queue| queue.lookups.is_empty() && !queue.is_closed;
        let mut guard = has_work.wait_while(guard, is_idle).unwrap_or_else(PoisonError::into_inner);
        guard.idle_count -= 1;
        let Some((lookup, writer)) = guard.lookups.pop_front() else { return };
        drop(guard);
        let result = (lookup.host.as_str(), lookup.port).to_socket_addrs();
        let result =
            result.map(|found| lock(&lookup.addresses).extend(found.take(MAX_ADDRESS_COUNT)));
        *lock(&lookup.result) = Some(result);
        drop((lookup, writer));
    }
}

/// Returns the first result of `attempt` that is a success, a timeout or a cancellation, or else the
/// last one.
pub fn try_each_address<T>(
    addresses: Vec<SocketAddr>,
    mut attempt: impl FnMut(SocketAddr) -> io::Result<T>,
) -> io::Result<T> {
    let mut result = Err(io::Error::other("the name has no address"));
    for address in addresses {
        result = attempt(address);
        // Only the runtime's own deadline has no error number.
        if !result
            .as_ref()
            .is_err_and(|error| error.raw_os_error().is_some_and(|it| it != libc::ECANCELED))
        {
            break;
        }
    }
    result
}
