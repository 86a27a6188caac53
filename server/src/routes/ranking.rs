//! The reports of `rank`. A ranking belongs to no tenant.

use corollary_ranking::{Oracles, RankedServices, RankedTests, Rankings, WhyRanked};

use super::Route;
use super::questions::{not_for_tenants, route};

pub(super) fn routes() -> Vec<Route> {
    let routes = [
        route::<Rankings>("The stored rankings"),
        route::<RankedServices>("A ranking's services, best first"),
        route::<RankedTests>("A ranking's tests, most potent first"),
        route::<Oracles>("A ranking's oracles, with the disputed ones marked"),
        route::<WhyRanked>("Why a service has its place in a ranking"),
    ];
    routes.map(not_for_tenants).into()
}
