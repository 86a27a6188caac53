//! A group of sockets that are closed together.
//!
//! When one link of a formation fails, other threads may be blocked in reads on its other links. Shutting all the
//! sockets down wakes each of them with an error.

use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

#[derive(Debug, Default)]
pub(super) struct SocketGroup {
    reason: OnceLock<String>,
    sockets: Mutex<Vec<Weak<TcpStream>>>,
}

impl SocketGroup {
    pub fn add(&self, socket: &Arc<TcpStream>) {
        let mut sockets = self.sockets.lock();
        sockets.retain(|socket| socket.strong_count() > 0);
        sockets.push(Arc::downgrade(socket));
        if self.reason().is_some() {
            sockets.drain(..).for_each(hang_up);
        }
    }

    /// Shuts down all the sockets, and any that are added later. Returns the reason that was given first.
    pub fn close(&self, reason: String) -> &str {
        let reason = self.reason.get_or_init(|| reason);
        self.sockets.lock().drain(..).for_each(hang_up);
        reason
    }

    pub fn reason(&self) -> Option<&str> {
        self.reason.get().map(String::as_str)
    }
}

pub(super) fn hang_up(socket: Weak<TcpStream>) {
    // It fails only if the other end has hung up first.
    let _ = socket.upgrade().map(|socket| socket.shutdown(Shutdown::Both));
}
