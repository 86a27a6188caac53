//! Asks a node for its heartbeat at intervals, and keeps reconnecting while there is none.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::Credentials;
use super::handshake::{self, TIMEOUT};
use super::protocol::{Heartbeat, Purpose};

pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);

/// Watches on a thread of its own. `on_heartbeat` gets each heartbeat and each failure, and returns whether to go on.
pub(super) fn watch(
    address: String,
    peers: Vec<String>,
    credentials: Arc<Credentials>,
    mut on_heartbeat: impl FnMut(io::Result<Heartbeat>) -> bool + Send + 'static,
) -> io::Result<()> {
    let purpose = Purpose::Watch(peers);
    let mut listen = move || {
        let mut heard = || -> io::Result<()> {
            let mut link = handshake::connect(&address, &credentials, &purpose)?;
            link.socket().set_read_timeout(Some(TIMEOUT))?;
            while on_heartbeat(Ok(link.ask(&0u8)?)) {
                std::thread::sleep(HEARTBEAT_INTERVAL);
            }
            Ok(())
        };
        heard().is_err_and(|error| on_heartbeat(Err(error)))
    };
    let thread = std::thread::Builder::new().name("watch".into()).spawn(move || {
        while listen() {
            std::thread::sleep(HEARTBEAT_INTERVAL);
        }
    });
    thread.map(drop)
}
