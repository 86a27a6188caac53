//! `GET /v1/certificates` and `GET /v1/certified`.

use corollary_certification::{Certificates, Certified};

use super::Route;
use super::questions::{not_for_tenants, route};
use crate::remote::Travel;

impl Travel for Certificates {
    const PATH: &'static str = "/v1/certificates";
}

impl Travel for Certified {
    const PATH: &'static str = "/v1/certified";
}

pub(super) fn routes() -> Vec<Route> {
    let mut certificates = not_for_tenants(route::<Certificates>("The certificates, each with its signed envelope"));
    certificates.description = certificates.description.renames("Standing", "CertificateStanding");
    vec![
        certificates,
        route::<Certified>("The deploy gate, demanding of each component a certificate from a trusted key"),
    ]
}
