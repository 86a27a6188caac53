//! Makes the records that store verdicts and certificates, and those that end them.
//!
//! A certificate must not outlive the verdicts that it rests on. So each function here returns the records of one
//! transaction, which changes both together. For example, revoking the certificate of `pay` also retracts the results
//! that the same source stored on `pay`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use corollary_model::{Combination, Decision, Document, Key, Name, Outcome, Record, RunResult, limits};
use itertools::Itertools;
use jiff::Timestamp;

use super::ledger::{CERTIFICATE, REVOCATION, Revocation, StoredAssessment, VERDICTS};
use super::{Certificate, CertificateRow, Envelope, Ledger, PrivateKey, Standing};
use crate::assessment::Assessment;
use crate::reputation::{Reputation, Reputations};

fn name(text: &str) -> Name {
    text[..text.floor_char_boundary(limits::NAME_BYTES)].parse().expect("it is made of names")
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("its keys are text")
}

fn document(kind: &str, key: &str, source: &Name, text: &str) -> Record {
    let mut document = Document::new(name(kind), name(key), text.into());
    document.source = source.clone();
    Record::Document(Arc::new(document))
}

fn part(component: &Name, number: usize, source: &Name, text: &str) -> Record {
    document(VERDICTS, &format!("{component} {number:04}"), source, text)
}

/// The keys to retract in order to remove a stored assessment and its results.
fn retractions(stored: &StoredAssessment, source: &Name) -> Vec<Key> {
    let component = &stored.assessment.component;
    let results = Combination::set([&**component]).into_iter().cartesian_product(stored.results.clone());
    let results = results.map(|(combination, (property, source))| Key::Result { combination, property, source });
    results.chain((0..stored.parts).map(|number| part(component, number, source, "").key())).collect()
}

impl Ledger {
    fn source(&self) -> Name {
        self.author.as_ref().map_or_else(|| name("certify"), |(source, _)| source.clone())
    }

    fn valid<'a>(&'a self, component: &Name, source: &'a Name) -> impl Iterator<Item = &'a CertificateRow> + use<'a> {
        let all = self.certificates.get(component).into_iter().flatten();
        all.filter(move |row| row.standing == Standing::Valid && row.source == *source)
    }

    /// Those from an earlier time when the files were the same. `certificate check` still accepts them.
    fn superseded<'a>(&'a self, on: &'a Assessment, source: &'a Name) -> impl Iterator<Item = &'a CertificateRow> {
        let all = self.certificates.get(&on.component).into_iter().flatten();
        all.filter(move |row| {
            row.standing == Standing::Superseded && row.source == *source && row.certificate.files == on.files
        })
    }

    fn end(&self, Certificate { component, id, .. }: &Certificate, standing: Standing, reason: &str) -> Record {
        let revocation = Revocation { standing, reason: reason.into(), time: Some(Timestamp::now()) };
        document(REVOCATION, &format!("{component} {id}"), &self.source(), &json(&revocation))
    }

    fn withdrawal(&self, component: &Name, source: &Name, standing: Standing, reason: &str) -> Vec<Record> {
        let stored = self.stored_assessments.get(&(component.clone(), source.clone()));
        let retractions = stored.into_iter().flat_map(|stored| retractions(stored, source)).map(Record::Retraction);
        let discredited = stored.filter(|_| standing > Standing::Superseded).into_iter();
        let older = discredited.flat_map(|stored| self.superseded(&stored.assessment, source));
        let ended = self.valid(component, source).chain(older);
        retractions.chain(ended.map(|row| self.end(&row.certificate, standing, reason))).collect()
    }

    /// Takes back its source's verdicts on a component, and ends the certificates that rest on them.
    pub fn withdraw(&self, component: &Name, have_files_changed: bool, reason: &str) -> Vec<Record> {
        let standing = if have_files_changed { Standing::Superseded } else { Standing::Withdrawn };
        self.withdrawal(component, &self.source(), standing, reason)
    }

    /// Revokes certificates, and withdraws the verdicts under those that were still valid.
    pub fn revoke(&self, rows: &[&CertificateRow], reason: &str) -> Vec<Record> {
        let valid = rows.iter().filter(|row| row.standing == Standing::Valid);
        let withdrawals = valid.unique_by(|row| (&row.certificate.component, &row.source)).flat_map(|row| {
            let reason = format!("the certificate {} was revoked", row.certificate.short_id());
            self.withdrawal(&row.certificate.component, &row.source, Standing::Withdrawn, &reason)
        });
        let revocations = rows.iter().map(|row| self.end(&row.certificate, Standing::Revoked, reason));
        let mut records = Vec::from_iter(revocations.chain(withdrawals).unique_by(Record::key));
        records.reverse();
        records
    }

    /// A conflict is stored as a failure and a pass from two sources. A reporter may write under only one source, so
    /// its conflict is stored as the failure alone.
    fn results(&self, assessment: &Assessment) -> Vec<RunResult> {
        let (source, mut results) = (self.source(), Vec::new());
        let combination = Combination::set([&*assessment.component]).expect("the catalog has checked the name");
        let is_reporter = self.author.as_ref().is_some_and(|(_, is_reporter)| *is_reporter);
        for (property, status) in &assessment.properties {
            let mut add = |outcome, source: Name| {
                results.push(RunResult::new(combination.clone(), property.clone(), outcome));
                results.last_mut().expect("one was just added").source = source;
            };
            match status {
                Decision::Passed => add(Outcome::Passed, source.clone()),
                Decision::Unknown => add(Outcome::Unknown, source.clone()),
                Decision::Failed | Decision::Conflict => add(Outcome::Failed, source.clone()),
            }
            if *status == Decision::Conflict && !is_reporter {
                let disputed = assessment.cells().filter(|cell| cell.property == *property && cell.status == *status);
                let provers = disputed.flat_map(|cell| &cell.findings).filter(|each| each.verdict == Some(true));
                provers
                    .map(|each| &each.tactic)
                    .unique()
                    .for_each(|by| add(Outcome::Passed, name(&format!("{source}/{by}"))));
            }
        }
        results
    }

    /// Stores an assessment with its results, and with a key, its certificate. What is there already is not repeated.
    pub fn store(&self, assessment: &Assessment, key: Option<&PrivateKey>) -> (Vec<Record>, Option<CertificateRow>) {
        let (source, component, mut records) = (self.source(), &assessment.component, Vec::new());
        let earlier = self.stored_assessments.get(&(component.clone(), source.clone()));
        let digests = |of: &Assessment| Vec::from_iter(of.reports.iter().map(|report| report.digest.clone()));
        let is_same_content = earlier.is_some_and(|earlier| digests(&earlier.assessment) == digests(assessment));
        if !is_same_content || assessment.reports.iter().any(|report| !report.reused) {
            let results = self.results(assessment);
            let keys = results.iter().map(|result| (result.property.clone(), result.source.clone())).collect();
            let text = json(&StoredAssessment { assessment: assessment.clone(), results: keys, parts: 0 });
            let (mut new, mut rest) = (Vec::new(), &*text);
            while !rest.is_empty() {
                let (first, after) = rest.split_at(rest.floor_char_boundary(limits::RULES_BYTES));
                new.push(part(component, new.len(), &source, first));
                rest = after;
            }
            new.extend(results.into_iter().map(|result| Record::Result(Arc::new(result))));
            // On the same content a result is replaced, not retracted, so that a crash clears no failure.
            let kept: HashSet<Key> = new.iter().filter(|_| is_same_content).map(Record::key).collect();
            let stale = earlier.into_iter().flat_map(|earlier| retractions(earlier, &source));
            records.extend(stale.filter(|key| !kept.contains(key)).map(Record::Retraction).chain(new));
        }
        let draft = Certificate::draft(assessment);
        let (standing, ended): (Vec<_>, Vec<_>) = self
            .valid(component, &source)
            .partition(|row| draft.as_ref().is_some_and(|new| new.says_the_same(&row.certificate)));
        let is_refuted = |status: &Decision| matches!(status, Decision::Failed | Decision::Conflict);
        let refuted = self.superseded(assessment, &source).filter(|row| {
            let mut claims = row.certificate.properties.iter().filter_map(|name| assessment.properties.get(name));
            is_refuted(&assessment.decision) || claims.any(is_refuted)
        });
        let ended = ended.into_iter().chain(refuted);
        records.extend(ended.map(|row| self.end(&row.certificate, Standing::Withdrawn, "a later run differs")));
        let Some((draft, key)) = draft.zip(key) else { return (records, None) };
        let signed = standing.into_iter().find(|row| row.envelope.verify(&[key.public()]).is_ok()).cloned();
        let row = signed.unwrap_or_else(|| {
            let envelope = Envelope::seal(&draft.statement(), key);
            let certificate = envelope.claims().expect("a statement reads back");
            records.push(document(CERTIFICATE, &format!("{component} {}", certificate.id), &source, &json(&envelope)));
            CertificateRow { certificate, standing: Standing::Valid, reason: None, source: source.clone(), envelope }
        });
        (records, Some(row))
    }

    /// Adds the times of new reports to the documents of [`Reputations::KIND`] that its source has.
    pub fn times<'a>(&self, stored: &[Document], assessments: impl IntoIterator<Item = &'a Assessment>) -> Vec<Record> {
        let (source, mut changed) = (self.source(), BTreeMap::<&Name, Reputation>::new());
        let own = Reputations::from_documents(stored.iter().filter(|document| document.source == source));
        for report in assessments.into_iter().flat_map(|each| &each.reports).filter(|report| !report.reused) {
            let so_far = || own.of(&report.certifier).cloned().unwrap_or_default();
            changed.entry(&report.certifier).or_insert_with(so_far).count(report);
        }
        let fitting = |(certifier, mut reputation): (&Name, Reputation)| {
            // Annotated properties come and go without bound.
            while json(&reputation).len() > limits::RULES_BYTES {
                let by_use =
                    std::mem::take(&mut reputation.properties).into_iter().sorted_by_key(|(_, each)| each.runs);
                let half = by_use.len().div_ceil(2);
                reputation.properties = by_use.skip(half).collect();
            }
            document(Reputations::KIND, certifier, &source, &json(&reputation))
        };
        changed.into_iter().map(fitting).collect()
    }
}
