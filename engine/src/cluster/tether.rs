//! Sockets that fail together, so that no thread goes on waiting at one of them.

use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

#[derive(Debug, Default)]
pub(super) struct Tether {
    reason: OnceLock<String>,
    sockets: Mutex<Vec<Weak<TcpStream>>>,
}

impl Tether {
    pub fn tie(&self, socket: &Arc<TcpStream>) {
        let mut sockets = self.sockets.lock();
        sockets.retain(|socket| socket.strong_count() > 0);
        sockets.push(Arc::downgrade(socket));
        if self.reason().is_some() {
            sockets.drain(..).for_each(hang_up);
        }
    }

    /// The first reason stays.
    pub fn cut(&self, reason: String) -> &str {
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
