//! The interface, and updates: work that reads and then writes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use corollary_base::{KnowledgeBase, Question};
use corollary_model::{DocumentList, Documents, Identity, Precondition, Receipt, Resolve, Resolved, Transaction};

use crate::error::ClientError;
use crate::http::HttpClient;

/// How often an update starts again before it gives up.
const ATTEMPTS: u64 = 20;

/// A knowledge base, embedded or over HTTP.
pub trait Client: Sized {
    /// Answers one question. A list comes whole, and of one revision.
    fn ask<Q: Question>(&self, question: &Q) -> Result<Q::Answer, ClientError>;

    /// Stores all of a transaction or none of it.
    fn commit(&self, transaction: Transaction) -> Result<Receipt, ClientError>;

    /// Who the base takes the caller for.
    fn identity(&self) -> Result<Identity, ClientError>;

    /// Runs work that reads and then writes. Its commit says what it read, and if somebody else has changed that
    /// meanwhile, the work starts again. So two updates never undo each other.
    fn update<T, E>(&self, mut work: impl FnMut(&Update<Self>) -> Result<T, E>) -> Result<T, E> {
        let (mut attempt, targets) = (1, RefCell::default());
        loop {
            let (read, is_outdated) = Default::default();
            let update = Update { client: self, read, targets: &targets, is_last: attempt == ATTEMPTS, is_outdated };
            match work(&update) {
                // Pauses of different lengths keep two rivals from meeting again.
                Err(_) if update.is_outdated.get() => {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(..10 * attempt)))
                }
                outcome => return outcome,
            }
            attempt += 1;
        }
    }
}

impl Client for KnowledgeBase {
    fn ask<Q: Question>(&self, question: &Q) -> Result<Q::Answer, ClientError> {
        Ok(question.ask(self)?)
    }

    fn commit(&self, transaction: Transaction) -> Result<Receipt, ClientError> {
        Ok(KnowledgeBase::commit(self, transaction)?)
    }

    fn identity(&self) -> Result<Identity, ClientError> {
        Ok(Identity::default())
    }
}

impl Client for HttpClient {
    fn ask<Q: Question>(&self, question: &Q) -> Result<Q::Answer, ClientError> {
        self.all_pages(question)
    }

    fn commit(&self, transaction: Transaction) -> Result<Receipt, ClientError> {
        self.commit_once(&transaction)
    }

    fn identity(&self) -> Result<Identity, ClientError> {
        self.get("/v1/whoami")
    }
}

/// One attempt of [`Client::update`]. It remembers what is read through it, as preconditions for its commit.
pub struct Update<'a, C> {
    client: &'a C,
    read: RefCell<Vec<Precondition>>,
    /// What each target stood for in the first attempt.
    targets: &'a RefCell<HashMap<String, String>>,
    is_last: bool,
    is_outdated: Cell<bool>,
}

impl<C: Client> Update<'_, C> {
    /// For what the commit does not depend on.
    pub fn client(&self) -> &C {
        self.client
    }

    /// Makes the commit depend on something that was read in another way.
    pub fn require(&self, precondition: Precondition) {
        self.read.borrow_mut().push(precondition);
    }

    /// What a target stands for. It is an error if that is not the combination which the caller expects.
    ///
    /// It is an error too if it has changed since an earlier attempt. What the work has to store is about the old one.
    pub fn resolve(&self, target: &str, expect: Option<String>) -> Result<Resolved, ClientError> {
        let expect = expect.or_else(|| self.targets.borrow().get(target).cloned());
        let resolved = self.client.ask(&Resolve { target: target.into(), expect, ..Resolve::default() })?;
        self.targets.borrow_mut().insert(target.into(), resolved.combination.to_string());
        if let Some(name) = resolved.application.clone() {
            self.require(Precondition::Application { name, combination: resolved.combination.clone() });
        }
        Ok(resolved)
    }

    /// A list of documents.
    pub fn documents(&self, question: &Documents) -> Result<DocumentList, ClientError> {
        let list = self.client.ask(question)?;
        let (kind, prefix) = (question.kind.clone(), question.prefix.clone().unwrap_or_default());
        self.require(Precondition::Documents { kind, prefix, digest: list.digest.clone() });
        Ok(list)
    }

    /// Stores a transaction, if all that was read since the last one is still so.
    pub fn commit(&self, mut transaction: Transaction) -> Result<Receipt, ClientError> {
        // Another attempt would bring the same preconditions of its own, and be refused again.
        let may_start_again = transaction.preconditions.is_empty() && !self.is_last;
        transaction.preconditions.extend(self.read.take());
        self.client
            .commit(transaction)
            .inspect_err(|error| self.is_outdated.set(may_start_again && error.is_outdated()))
    }

    /// Whether the last commit was refused for a precondition, so that the work is about to start again.
    pub fn is_outdated(&self) -> bool {
        self.is_outdated.get()
    }
}

#[cfg(test)]
mod tests {
    use corollary_base::Options;
    use corollary_model::{Application, Document, Name, Record};

    use super::*;

    fn counter(value: u32) -> Transaction {
        let (kind, name) = (Name::unchecked("counter"), Name::unchecked("visits"));
        vec![Record::Document(Document::new(kind, name, value.to_string().into()).into())].into()
    }

    #[test]
    fn an_update_does_not_follow_its_target_to_another_combination() {
        let base = KnowledgeBase::in_memory(&Options::default()).unwrap();
        let shop = |text: &str| {
            vec![Record::Application(Application::new(Name::unchecked("shop"), text.parse().unwrap()).into())]
        };
        base.commit(shop("pay@1").into()).unwrap();
        let refusal = base.update(|update| {
            update.resolve("shop", None)?;
            base.commit(shop("pay@2").into())?;
            update.commit(counter(1))
        });
        assert_eq!(refusal.unwrap_err().to_string(), "`shop` is now pay@2, not pay@1");
    }

    #[test]
    fn an_update_starts_again_when_a_rival_writes_between_its_read_and_its_commit() {
        let base = KnowledgeBase::in_memory(&Options::default()).unwrap();
        let (question, mut seen) = (Documents { kind: "counter".into(), ..Documents::default() }, Vec::new());
        base.update(|update| {
            let value = update.documents(&question)?.items.first().map_or(0, |document| document.text.parse().unwrap());
            if seen.is_empty() {
                base.commit(counter(10))?;
            }
            seen.push(value);
            update.commit(counter(value + 1))
        })
        .unwrap();
        assert_eq!(seen, [0, 10]);
        assert_eq!(&*base.ask(&question).unwrap().items[0].text, "11");
    }
}
