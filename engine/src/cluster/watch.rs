//! Takes a node's pulse, and keeps trying while there is none.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::Credentials;
use super::handshake::{self, SILENCE};
use super::protocol::{Pulse, Purpose};

pub(super) const BEAT: Duration = Duration::from_millis(250);

/// On a thread of its own. `hear` gets each pulse and each failure, and says whether to go on.
pub(super) fn watch(
    address: String,
    peers: Vec<String>,
    credentials: Arc<Credentials>,
    mut hear: impl FnMut(io::Result<Pulse>) -> bool + Send + 'static,
) -> io::Result<()> {
    let purpose = Purpose::Watch(peers);
    let mut listen = move || {
        let mut heard = || -> io::Result<()> {
            let mut link = handshake::connect(&address, &credentials, &purpose)?;
            link.socket().set_read_timeout(Some(SILENCE))?;
            while hear(Ok(link.ask(&0u8)?)) {
                std::thread::sleep(BEAT);
            }
            Ok(())
        };
        heard().is_err_and(|error| hear(Err(error)))
    };
    let thread = std::thread::Builder::new().name("watch".into()).spawn(move || {
        while listen() {
            std::thread::sleep(BEAT);
        }
    });
    thread.map(drop)
}
