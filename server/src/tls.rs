//! The cryptography under both ends of TLS.

/// ring has no post-quantum key exchange, but builds in seconds, where aws-lc takes minutes.
#[allow(deprecated)]
pub(crate) fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
