//! Stands before a node, and passes the bytes on.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Default)]
pub struct Tap {
    pub seen: Vec<u8>,
    /// Change a byte of the next large piece.
    pub spoil: bool,
}

/// Gives its own address. Each piece is held for `delay`.
pub fn relay(to: String, delay: Duration) -> (String, Arc<Mutex<Tap>>) {
    let (listener, tap) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Tap>>::default());
    let (address, shared) = (listener.local_addr().unwrap().to_string(), tap.clone());
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let Ok(far) = TcpStream::connect(&to) else { return };
            for ends in [[&near, &far], [&far, &near]] {
                let (ends, tap) = (ends.map(|end| end.try_clone().unwrap()), shared.clone());
                std::thread::spawn(move || pass_on(ends, delay, &tap));
            }
        }
    });
    (address, tap)
}

fn pass_on([mut from, mut to]: [TcpStream; 2], delay: Duration, tap: &Mutex<Tap>) {
    let mut bytes = [0; 1 << 14];
    while let Ok(count @ 1..) = from.read(&mut bytes) {
        tap.lock().unwrap().seen.extend(&bytes[..count]);
        bytes[count - 1] ^= u8::from(count > 5000 && std::mem::take(&mut tap.lock().unwrap().spoil));
        std::thread::sleep(delay);
        let _ = to.set_nodelay(true).and_then(|()| to.write_all(&bytes[..count]));
    }
    let _ = to.shutdown(Shutdown::Both);
}
