//! What can be asked of the stored rankings.

use corollary_base::{Error, Question, Reader};
use corollary_model::{DocumentList, Name, request};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{OracleRow, RankedService, RankedTest, RankingSummary, Report, WhyPlaced};
use crate::setup::RankingMode;
use crate::store::Stored;

/// Defines a question about one ranking, and its answer.
macro_rules! question {
    (
        #[$asks:meta] $question:ident = $route:literal { $(#[$about:meta] $(#[$more:meta])* $parameter:ident: $kind:ty,)* }
        #[$tells:meta] $answer:ident { #[$holds:meta] $(#[$serde:meta])* $field:ident: $content:ty }
        $derive:expr
    ) => {
        #[$asks]
        #[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        pub struct $question {
            /// The ranking's name. It is needed where there are several.
            pub name: Option<String>,
            /// Who made it. It is needed where several sources have that name.
            pub source: Option<String>,
            /// Answer as of this revision.
            pub at: Option<u64>,
            $(#[$about] $(#[$more])* pub $parameter: $kind,)*
        }

        #[$tells]
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
        pub struct $answer {
            /// The revision that it reflects.
            pub revision: u64,
            /// The ranking's name.
            pub name: String,
            /// Who made it.
            pub source: Name,
            /// The ranking as a whole.
            pub summary: RankingSummary,
            #[$holds]
            $(#[$serde])*
            pub $field: $content,
        }

        request!($route: $question -> $answer, at);

        impl Question for $question {
            fn answer(&self, reader: &Reader) -> Result<$answer, Error> {
                let DocumentList { revision, items, .. } = Stored::question(None).answer(reader)?;
                let stored = Stored::find(items, self.name.as_deref(), self.source.as_deref())?;
                let ranking = stored.ranking()?;
                let report = ranking.report()?;
                let derive: fn(&$question, Report) -> Result<$content, Error> = $derive;
                let (name, summary) = (stored.name.to_string(), report.summary.clone());
                Ok($answer { revision, name, source: stored.source, summary, $field: derive(self, report)? })
            }
        }
    };
}

question! {
    /// Asks for a ranking's services.
    RankedServices = "ranked-services" {}
    /// A ranking's services.
    RankedServiceList {
        /// Best first.
        items: Vec<RankedService>
    }
    |_, report| Ok(report.services)
}

question! {
    /// Asks for a ranking's tests.
    RankedTests = "ranked-tests" {}
    /// A ranking's tests.
    RankedTestList {
        /// Most potent first.
        items: Vec<RankedTest>
    }
    |_, report| Ok(report.tests)
}

question! {
    /// Asks for a ranking's oracles.
    Oracles = "oracles" {
        /// Only those in dispute.
        #[serde(default)]
        #[param(required = false)]
        disputed: bool,
    }
    /// A ranking's oracles.
    OracleList {
        /// In order of the tests' names.
        items: Vec<OracleRow>
    }
    |question, report| Ok(report.oracles.into_iter().filter(|row| row.disputed || !question.disputed).collect())
}

question! {
    /// Asks why a service has its place.
    WhyRanked = "why-ranked" {
        /// The service's name, or a composite's combination.
        service: String,
    }
    /// Why a service has its place.
    RankExplanation {
        /// Its row, the reason and its failures.
        #[serde(flatten)]
        why: WhyPlaced
    }
    |question, report| report.why(&question.service)
}

/// Asks which rankings there are.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Rankings {
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// One stored ranking. If it cannot be read, it has only its name and source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RankingRow {
    /// Its name.
    pub name: String,
    /// Who made it.
    pub source: Name,
    /// How it was made.
    pub mode: Option<RankingMode>,
    /// How many services were wanted.
    pub top: Option<usize>,
    /// How many services it has.
    pub services: Option<usize>,
    /// How many tests it has.
    pub tests: Option<usize>,
}

/// The stored rankings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RankingList {
    /// The revision that it reflects.
    pub revision: u64,
    /// In order of their names.
    pub items: Vec<RankingRow>,
}

request!("rankings": Rankings -> RankingList, at);

impl Question for Rankings {
    fn answer(&self, reader: &Reader) -> Result<RankingList, Error> {
        let DocumentList { revision, mut items, .. } = Stored::question(None).answer(reader)?;
        items.retain(|document| document.name.contains("/setup#"));
        let rows = Stored::list(&items).into_iter().map(|(name, source)| {
            let stored = Stored::new(name, source, items.clone());
            let setup = stored.head().ok().flatten().map(|head| head.setup);
            let setup = setup.as_ref();
            RankingRow {
                name: stored.name.to_string(),
                source: stored.source,
                mode: setup.map(|setup| setup.mode),
                top: setup.map(|setup| setup.top),
                services: setup.map(|setup| setup.services.len()),
                tests: setup.map(|setup| setup.tests.len()),
            }
        });
        Ok(RankingList { revision, items: rows.collect() })
    }
}
