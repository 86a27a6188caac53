//! Opens a [`Link`]. With Noise's NNpsk0 each end proves that it holds the secret without sending it, and the keys of a
//! link cannot be found from the secret later. Then the ends compare their builds.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use snow::HandshakeState;
use socket2::{SockRef, TcpKeepalive};

use super::Credentials;
use super::link::{Link, read_frame, write_frame};
use super::protocol::Purpose;

const NOISE: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";
/// Each end's first bytes. Everything up to the comparison of builds must stay as it is, or no clear refusal is
/// possible.
const MAGIC: &[u8; 12] = b"corollary/1\n";
const HANDSHAKE_BYTES: usize = 128;
const REPLY_TO_OTHER_PROTOCOLS: &str = "HTTP/1.0 400 Bad Request\r\nContent-Type: text/plain\r\n\r\n\
    This is a compute node of Corollary. It talks only to the server of its cluster.\n";

/// How long another process may take to answer before it counts as lost.
pub(super) const TIMEOUT: Duration = Duration::from_secs(4);

fn refusal(reason: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, reason.into())
}

pub(super) fn is_refusal(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied
}

/// Says what went wrong as a clause about the other end, such as "it hung up".
pub(super) fn describe(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => format!("it has not answered for {TIMEOUT:?}"),
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => "it hung up".into(),
        ErrorKind::ConnectionRefused => "nothing listens there".into(),
        _ => error.to_string(),
    }
}

fn noise(credentials: &Credentials) -> Result<snow::Builder<'_>, snow::Error> {
    snow::Builder::new(NOISE.parse()?).prologue(MAGIC)?.psk(0, &credentials.key)
}

fn prepare(socket: &TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    // Heartbeats show that a node is alive, but a firewall can still drop one idle link. Keepalives detect that.
    #[cfg(target_os = "linux")]
    SockRef::from(socket).set_tcp_user_timeout(Some(6 * TIMEOUT))?;
    SockRef::from(socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(TIMEOUT).with_interval(TIMEOUT))
}

fn has_magic(mut socket: &TcpStream) -> io::Result<bool> {
    let mut first = [0; MAGIC.len()];
    socket.read_exact(&mut first).map(|()| first == *MAGIC)
}

fn offer(socket: &TcpStream, noise: &mut HandshakeState) -> io::Result<()> {
    write_frame(socket, (&mut Vec::new(), HANDSHAKE_BYTES), |into| noise.write_message(&[], into))
}

fn is_proved(socket: &TcpStream, noise: &mut HandshakeState) -> io::Result<bool> {
    let mut frame = Vec::new();
    read_frame(socket, &mut frame).map(|()| noise.read_message(&frame, &mut [0; HANDSHAKE_BYTES]).is_ok())
}

fn finish(socket: Arc<TcpStream>, noise: HandshakeState, own: &str) -> io::Result<Link> {
    let mut link = Link::new(socket, noise.into_stateless_transport_mode().map_err(io::Error::other)?);
    match link.ask::<String>(&own)? {
        theirs if theirs == own => Ok(link),
        theirs => Err(refusal(format!("it is build {theirs}, and this is {own}; run the same file everywhere"))),
    }
}

/// Connects to a node. Reads from the link that it returns have no timeout.
pub(super) fn connect(address: &str, credentials: &Credentials, purpose: &Purpose) -> io::Result<Link> {
    let mut socket = Err(io::Error::other("its name has no address"));
    for address in address.to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT));
    }
    let socket = Arc::new(socket?);
    prepare(&socket)?;
    let mut noise = noise(credentials).and_then(snow::Builder::build_initiator).map_err(io::Error::other)?;
    (&*socket).write_all(MAGIC)?;
    offer(&socket, &mut noise)?;
    if !has_magic(&socket)? {
        return Err(refusal("what listens there is not a node of Corollary"));
    } else if !is_proved(&socket, &mut noise)? {
        return Err(refusal("it has another secret"));
    }
    let mut link = finish(socket, noise, &credentials.build)?;
    link.outbound.send(purpose)?;
    link.socket().set_read_timeout(None).map(|()| link)
}

/// The node's side of [`connect`]. `on_proof` is called as soon as the other end has proved that it has the secret.
pub(super) fn accept(
    socket: Arc<TcpStream>,
    credentials: &Credentials,
    on_proof: impl Fn(),
) -> io::Result<(Link, Purpose)> {
    prepare(&socket)?;
    if !has_magic(&socket)? {
        (&*socket).write_all(REPLY_TO_OTHER_PROTOCOLS.as_bytes())?;
        // Closing a socket with unread bytes resets the connection, which could discard the reply.
        let _ = socket.set_nonblocking(true).and_then(|()| (&*socket).read(&mut [0; 1 << 14]));
        return Err(refusal("it does not speak the cluster's protocol"));
    }
    let mut noise = noise(credentials).and_then(snow::Builder::build_responder).map_err(io::Error::other)?;
    (&*socket).write_all(MAGIC)?;
    if !is_proved(&socket, &mut noise)? {
        write_frame(&socket, (&mut Vec::new(), 0), |_| Ok(0))?;
        return Err(refusal("it has another secret"));
    }
    on_proof();
    offer(&socket, &mut noise)?;
    let mut link = finish(socket, noise, &credentials.build)?;
    let purpose = link.inbound.receive()?;
    link.socket().set_read_timeout(None).map(|()| (link, purpose))
}
