//! Starts the service, and stops it.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};

use corollary_base::{FolderLock, REPLICA_FOLDER};
use corollary_engine::{Cluster, Log};
use corollary_replication::Running;
use tokio::signal::unix::{SignalKind, signal};

use crate::address_file::{ServerAddressFile, server_holding};
use crate::connections::{Certificate, Connections};
use crate::serve_error::ServeError;
use crate::service::{Parts, Service};
use crate::settings::Settings;
use crate::shared_log::ReplicatedLog;
use crate::shares::QUEUED_TRANSACTIONS;
use crate::supervisor::Supervisor;
use crate::tokens::TokenStore;
use crate::webhooks::WebhookStore;
use crate::{replication, routes, upkeep};

fn cannot(what: impl Into<String>) -> impl FnOnce(io::Error) -> ServeError {
    |cause| ServeError::Io { what: what.into(), cause }
}

/// Serves the base in a folder until SIGTERM or SIGINT. `on_ready` gets its URL once it answers questions.
pub fn serve(
    folder: &Path,
    settings: Settings,
    on_ready: impl FnOnce(&str) + Send + 'static,
) -> Result<(), ServeError> {
    server_holding(folder).map_or(Ok(()), |url| Err(ServeError::Held(url)))?;
    let runtime = tokio::runtime::Runtime::new().map_err(cannot("start threads"))?;
    let read = |(chain, key): (PathBuf, PathBuf)| {
        let what = format!("use the certificate {} with the key {}", chain.display(), key.display());
        runtime.block_on(Certificate::read((chain, key))).map_err(cannot(what))
    };
    let certificate = settings.tls.clone().map(read).transpose()?;
    // A replica may get its tokens from the others. It answers nothing until then.
    let (listener, public) =
        listen(&settings, settings.replicas.is_some() || TokenStore::open(folder)?.are_required())?;
    let url = url_of(&listener, &settings).map_err(cannot("tell the server's address"))?;

    let (lock, mut running) = take(folder, &settings)?;
    let _address_file = ServerAddressFile::create(folder, &url).map_err(cannot("note the server's URL in the base"))?;
    let (queue, jobs) = mpsc::sync_channel(QUEUED_TRANSACTIONS);
    let cluster =
        settings.cluster.clone().map(|own| Cluster::watch(own.nodes, own.least, own.credentials)).transpose()?;
    let replica = running.as_ref().map(|own| own.replica.clone());
    let tokens = TokenStore::open(folder)?.shared_by(replica.clone());
    let webhooks = WebhookStore::open(folder)?.shared_by(replica.clone());
    let parts = Parts { folder: folder.into(), url, public, tokens, webhooks, cluster, replica, queue };
    let service = Arc::new(Service::new(settings, parts));
    let routes = routes::router(&service);
    running.iter_mut().for_each(|own| own.start(replication::host(&service, routes.clone(), runtime.handle().clone())));
    runtime.block_on(async { stop_on_signals(&service) }).map_err(cannot("handle signals"))?;
    tracing::info!(url = service.url, tokens = service.tokens.are_required(), "listening");

    runtime.spawn(upkeep::deliver_webhooks(service.clone()));
    let on_ready = Some(Box::new(on_ready) as _);
    let supervisor = Supervisor { service: service.clone(), runtime: runtime.handle().clone(), jobs, on_ready };
    let writer = std::thread::spawn(move || {
        let _stop_with_this_thread = supervisor.service.stopping.clone().drop_guard();
        supervisor.run(lock)
    });
    let connections = Connections { listener, certificate, stall_timeout: service.settings.stall_timeout };
    let served = runtime.block_on(connections.serve(routes, service.stopping.clone()));
    running.into_iter().for_each(Running::stop);
    runtime.shutdown_background();
    service.stopping.cancel();

    // A replay and a warm-up write nothing, so there is no need to wait for their end.
    let is_writing = service.open.read().as_ref().is_some_and(|open| open.is_writing.load(Ordering::Acquire));
    if is_writing || writer.is_finished() {
        let _ = service.queue.send(None);
        writer.join().map_err(|_| cannot("go on")(io::Error::other("the writer crashed")))??;
    }
    service.failure.get().map_or(Ok(()), |cause| Err(cannot("go on")(io::Error::other(cause.clone()))))?;
    tracing::info!("stopped");
    served.map_err(cannot("serve"))
}

fn take(folder: &Path, settings: &Settings) -> Result<(FolderLock, Option<Running>), ServeError> {
    let Settings { replicas, options, .. } = settings;
    let Some(replicas) = replicas.clone() else { return Ok((FolderLock::take(folder, options)?, None)) };
    let log = Log::open_or_create(folder, options.patience).map_err(corollary_base::Error::from)?;
    let running = Running::open(log, &folder.join(REPLICA_FOLDER), replicas)?;
    Ok((FolderLock::sharing(Arc::new(ReplicatedLog(running.replica.clone())), options), Some(running)))
}

/// With its address, if other machines can reach that.
fn listen(settings: &Settings, has_tokens: bool) -> Result<(TcpListener, Option<SocketAddr>), ServeError> {
    let failed = || cannot(format!("listen on {}", settings.listen));
    let addresses: Vec<_> = settings.listen.to_socket_addrs().map_err(failed())?.collect();
    let public = addresses.iter().find(|address| !address.ip().to_canonical().is_loopback()).copied();
    match public {
        Some(public) if !has_tokens && !settings.allow_anonymous => return Err(ServeError::Unprotected(public)),
        Some(_) if has_tokens && settings.tls.is_none() => {
            tracing::warn!("without TLS, tokens cross the network in the clear")
        }
        _ => {}
    }
    let listener = TcpListener::bind(&addresses[..]).map_err(failed())?;
    listener.set_nonblocking(true).map_err(failed())?;
    Ok((listener, public))
}

fn url_of(listener: &TcpListener, settings: &Settings) -> io::Result<String> {
    let mut address = listener.local_addr()?;
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    let scheme = if settings.tls.is_some() { "https" } else { "http" };
    Ok(settings.advertise.clone().unwrap_or_else(|| format!("{scheme}://{address}")))
}

fn stop_on_signals(service: &Service) -> io::Result<()> {
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stopping) = (signal(kind)?, service.stopping.clone());
        tokio::spawn(async move { signals.recv().await.map(|()| stopping.cancel()) });
    }
    Ok(())
}
