//! The questions that can be put to a server, and how each travels.

use std::num::NonZeroUsize;
use std::time::Duration;

use corollary_rules::{
    Applications, Backtest, Check, Components, Conflicts, Decision, Deviations, Documents, Explain, Fluents, History,
    KnowledgeBase, PlanRuns, Query, Question, RuleSets, Statuses, Summarize, Suspects, Tenants, Timeline, Upgrade,
    Waivers, WatchRelation, Why, WhyFact,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const DEFAULT_PAGE: NonZeroUsize = NonZeroUsize::new(1000).unwrap();
pub(crate) const MAX_PAGE: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(600);

/// A question that a server answers.
pub trait Remote: Question<Answer: Serialize + DeserializeOwned> + Travel + Clone + Serialize {}

impl<Q: Question<Answer: Serialize + DeserializeOwned> + Travel + Clone + Serialize> Remote for Q {}

/// Not exported, so that it can change.
pub trait Travel: Question {
    const PATH: &'static str;

    /// The target, if the answer is a glance at the latest revision when that is an application.
    fn glance(&self, _base: &KnowledgeBase) -> Option<&str> {
        None
    }

    /// Whether a request with `wait` is held, until a later revision gives another answer.
    fn is_pending(&self, _answer: &Self::Answer) -> bool {
        false
    }

    fn page_size(&mut self) -> Option<&mut Option<NonZeroUsize>> {
        None
    }

    /// Becomes the question for the next page of the same revision, if there is one.
    fn go_on_after(&mut self, _page: &Self::Answer) -> bool {
        false
    }

    fn append(_pages: &mut Self::Answer, _next: Self::Answer) {}
}

macro_rules! paged {
    () => {
        fn page_size(&mut self) -> Option<&mut Option<NonZeroUsize>> {
            Some(&mut self.limit)
        }

        fn go_on_after(&mut self, page: &Self::Answer) -> bool {
            (self.cursor, self.at) = (page.next.clone(), Some(page.revision));
            self.cursor.is_some()
        }

        fn append(pages: &mut Self::Answer, mut next: Self::Answer) {
            pages.items.append(&mut next.items);
            pages.next = next.next;
        }
    };
}

impl Travel for Statuses {
    const PATH: &'static str = "/v1/status";
    paged!();

    fn glance(&self, _: &KnowledgeBase) -> Option<&str> {
        self.target.as_deref().filter(|_| self.at.is_none() && !self.all)
    }
}

impl Travel for Applications {
    const PATH: &'static str = "/v1/applications";
    paged!();
}

impl Travel for Components {
    const PATH: &'static str = "/v1/components";
    paged!();
}

impl Travel for Tenants {
    const PATH: &'static str = "/v1/tenants";
    paged!();
}

impl Travel for Summarize {
    const PATH: &'static str = "/v1/summary";
}

impl Travel for Check {
    const PATH: &'static str = "/v1/check";

    fn glance(&self, base: &KnowledgeBase) -> Option<&str> {
        (self.at.is_none() && !base.has_rule_sets()).then_some(&self.target)
    }

    fn is_pending(&self, gate: &Self::Answer) -> bool {
        gate.decision == Decision::Unknown && self.at.is_none()
    }
}

impl Travel for Why {
    const PATH: &'static str = "/v1/why";
}

impl Travel for History {
    const PATH: &'static str = "/v1/history";
    paged!();
}

impl Travel for Documents {
    const PATH: &'static str = "/v1/documents";
}

impl Travel for Deviations {
    const PATH: &'static str = "/v1/deviations";
    paged!();
}

impl Travel for Fluents {
    const PATH: &'static str = "/v1/fluents";
    paged!();
}

impl Travel for Timeline {
    const PATH: &'static str = "/v1/timeline";
}

impl Travel for Waivers {
    const PATH: &'static str = "/v1/waivers";
}

impl Travel for PlanRuns {
    const PATH: &'static str = "/v1/plan";
}

impl Travel for Suspects {
    const PATH: &'static str = "/v1/suspects";
}

impl Travel for Conflicts {
    const PATH: &'static str = "/v1/conflicts";
}

impl Travel for Backtest {
    const PATH: &'static str = "/v1/backtest";
}

impl Travel for Upgrade {
    const PATH: &'static str = "/v1/upgrade";
}

impl Travel for RuleSets {
    const PATH: &'static str = "/v1/rules";
}

impl Travel for Query {
    const PATH: &'static str = "/v1/query";
}

impl Travel for WhyFact {
    const PATH: &'static str = "/v1/proof";
}

impl Travel for Explain {
    const PATH: &'static str = "/v1/explain";
}

impl Travel for WatchRelation {
    const PATH: &'static str = "/v1/rows";

    fn is_pending(&self, changes: &Self::Answer) -> bool {
        changes.items.is_empty() && self.since.is_some()
    }
}
