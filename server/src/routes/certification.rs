//! `GET /v1/certificates` and `GET /v1/certified`.

use corollary_certification::{Certificates, Certified};

use super::Route;
use super::questions::{not_for_tenants, route};

pub(super) fn routes() -> Vec<Route> {
    let mut certificates = not_for_tenants(route::<Certificates>("The certificates, each with its signed envelope"));
    certificates.description = certificates.description.renames("Standing", "CertificateStanding");
    vec![
        certificates,
        route::<Certified>("The deploy gate, demanding of each component a certificate from a trusted key"),
    ]
}
