//! A route for each question.

use std::time::Duration;

use corollary_rules::{
    Applications, Backtest, Check, Components, Conflicts, Documents, Explain, History, PlanRuns, Query, RecordType,
    RuleSets, Status, Statuses, Summarize, Suspects, Tenants, Upgrade, Waivers, WatchRelation, Why, WhyFact,
};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::Instant;
use utoipa::{IntoParams, ToSchema};

use super::{Call, Reply, Route, in_time};
use crate::access::{Access, Caller};
use crate::openapi::Description;
use crate::problem::ProblemDetails;
use crate::remote::{DEFAULT_PAGE, MAX_PAGE, MAX_WAIT, Remote};
use crate::service::Service;
use crate::tokens::Role;

pub(super) trait Served:
    Remote<Answer: ToSchema + Send> + DeserializeOwned + IntoParams + Send + Sync + 'static
{
}

impl<Q: Remote<Answer: ToSchema + Send> + DeserializeOwned + IntoParams + Send + Sync + 'static> Served for Q {}

pub(super) fn describe<Q: Served>(summary: &str) -> Description {
    Description::new(Q::PATH.trim_start_matches("/v1/"), summary)
        .query::<Q>()
        .gives_json::<Q::Answer>()
        .errors(&[400, 404, 409, 410])
}

pub(super) fn route<Q: Served>(summary: &str) -> Route {
    let description = describe::<Q>(summary).mentions::<Status>().mentions::<RecordType>();
    Route::new(("GET", Q::PATH), Access::AnyToken, list::<Q>, description)
}

fn waiting_route<Q: Served>(summary: &str, details: &str, until: &str) -> Route {
    let seconds = json!({"type": "number", "minimum": 0, "maximum": MAX_WAIT.as_secs()});
    let wait = format!("Hold the answer for up to this many seconds, while {until}.");
    let description = describe::<Q>(summary).details(details).parameter("query", "wait", seconds, &wait);
    Route::new(("GET", Q::PATH), Access::AnyToken, wait_for::<Q>, description).untimed()
}

pub(super) fn not_for_tenants(route: Route) -> Route {
    Route { access: Access::Role(Role::Reader), ..route }
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        route::<Statuses>("The status of each application and property"),
        route::<Summarize>("The statuses, counted"),
        route::<Applications>("The matrix of applications by properties, searched and counted"),
        route::<Components>("The components, and how many applications have each"),
        route::<Tenants>("The tenants, and how many applications each has"),
        waiting_route::<Check>(
            "The deploy gate",
            "Every decision is a 200. Deploy only if `decision` is `passed`.",
            "the decision is `unknown`",
        ),
        route::<Why>("The proof of a status, or what an unknown one lacks"),
        route::<PlanRuns>("The runs to do next"),
        route::<Suspects>("The sets of components that best explain the failures"),
        route::<Conflicts>("The conflicts, by cause"),
        route::<Backtest>("How each assumption does against the results"),
        not_for_tenants(route::<Upgrade>("What replacing a component would do")),
        route::<History>("Who stored what, and when"),
        route::<Waivers>("The live waivers"),
        not_for_tenants(route::<Documents>("The documents of one kind")),
        not_for_tenants(route::<RuleSets>("The rule sets, their relations and their health")),
        not_for_tenants(route::<Query>("The answer to a question in Datalog")),
        not_for_tenants(route::<WhyFact>("The proof of a rule set's fact, or where each rule for it stops")),
        not_for_tenants(route::<Explain>("The plan of a rule set or a query, with each rule's rows and time")),
        not_for_tenants(waiting_route::<WatchRelation>(
            "The rows that a relation has gained and lost",
            "To follow a relation, ask again with the answer's `revision` as `since`.",
            "nothing has changed",
        )),
    ]
}

async fn answer<Q: Served>(service: &Service, caller: &Caller, question: Q) -> Result<Q::Answer, ProblemDetails> {
    let (base, scope) = (service.base()?, caller.scope());
    let is_at_hand = |target| base.has_application(target, &scope) && !base.is_behind_the_clock();
    // On a cluster even that waits for a node.
    if service.cluster.is_none() && question.glance(&base).is_some_and(is_at_hand) {
        return Ok(question.ask_within(&base, &scope)?);
    }
    service.slowly(move || Ok(question.ask_within(&base, &scope)?)).await
}

async fn list<Q: Served>(call: Call) -> Reply {
    let mut query = call.query()?;
    query.drop_empty_values();
    let mut question: Q = query.parse()?;
    if let Some(size) = question.page_size() {
        *size = Some(size.unwrap_or(DEFAULT_PAGE).min(MAX_PAGE));
    }
    Ok(super::json(&answer(&call.service, &call.caller, question).await?))
}

async fn wait_for<Q: Served>(call: Call) -> Reply {
    let (mut query, Call { service, caller, .. }) = (call.query()?, call);
    let wait = Duration::try_from_secs_f64(query.take("wait", "a number of seconds")?.unwrap_or(0.0));
    let wait = wait.ok().filter(|wait| *wait <= MAX_WAIT);
    let wait =
        wait.ok_or_else(|| ProblemDetails::bad_request(format!("`wait` is 0 to {} seconds", MAX_WAIT.as_secs())))?;
    let question: Q = query.parse()?;

    let (deadline, mut news, mut slot) = (Instant::now() + wait, service.news.subscribe(), None);
    loop {
        let answer = in_time(&service, answer(&service, &caller, question.clone())).await?;
        if !question.is_pending(&answer) || Instant::now() >= deadline {
            return Ok(super::json(&answer));
        }
        if slot.is_none() {
            slot = Some(service.stream_slot()?);
        }
        tokio::time::timeout_at(deadline, service.next_news(&mut news)).await.unwrap_or(Ok(()))?;
        caller.check_still_admitted(&service.tokens)?;
    }
}
