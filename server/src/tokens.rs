//! Bearer tokens. Only their hashes are stored, in a file beside the log, so that no export carries them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use corollary_rules::{Name, quoted, suggestion};
use itertools::Itertools;
use jiff::Timestamp;
use parking_lot::{RwLock, RwLockUpgradableReadGuard};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

const FILE: &str = "tokens.json";
/// Lets a scanner for leaked secrets tell a token.
const PREFIX: &str = "corollary_";

/// What a token may do. Each role may also do what those before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Asks questions.
    Reader,
    /// Writes applications, components, and results under its own source.
    Reporter,
    /// Does anything.
    Admin,
}

impl Role {
    /// How it is written.
    pub fn word(self) -> &'static str {
        ["reader", "reporter", "admin"][self as usize]
    }
}

/// What a token is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Grant {
    /// What the history shows as the author.
    pub name: Name,
    /// What it may do.
    pub role: Role,
    /// For a reporter: the source of its results. Its name by default.
    pub source: Option<Name>,
    /// For a reader: it sees only this tenant and its sub-tenants.
    pub tenant: Option<Name>,
}

impl Grant {
    /// With neither a source nor a tenant.
    pub fn new(name: Name, role: Role) -> Grant {
        Grant { name, role, source: None, tenant: None }
    }
}

/// A token, without its secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Token {
    /// What the history shows as the author.
    pub name: Name,
    /// What it may do.
    pub role: Role,
    /// The source of a reporter's results.
    pub source: Option<Name>,
    /// The only tenant that it sees.
    pub tenant: Option<Name>,
    /// When it was made.
    #[schema(value_type = String, format = DateTime)]
    pub created: Timestamp,
}

/// A new token. Its secret is never shown again.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct IssuedToken {
    /// What it is for.
    #[serde(flatten)]
    pub details: Token,
    /// What to send after `Authorization: Bearer`.
    pub token: String,
}

/// The tokens that have not been revoked.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct TokenList {
    /// In order of their names.
    pub items: Vec<Token>,
}

/// Why the tokens were not read or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// The grant makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// A token has this name already.
    #[error("there is already a token named {}; revoke it first", quoted(.0))]
    Taken(Name),
    /// No token has this name.
    #[error("{0}")]
    Unknown(String),
    /// The file cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: io::Error,
    },
}

/// By the SHA-256 of their secrets, which are too long to guess and so need no salt.
type Tokens = HashMap<String, Token>;

/// The tokens of one base. Whoever changes them must hold that base.
pub struct TokenStore {
    folder: PathBuf,
    /// `None` until the first is made. Revoking them all leaves the base closed.
    tokens: RwLock<Option<Arc<Tokens>>>,
}

pub(crate) fn random_text() -> io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

pub(crate) fn hash(secret: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(secret))
}

impl TokenStore {
    /// Reads the tokens of the base in this folder.
    pub fn open(folder: &Path) -> Result<TokenStore, TokenError> {
        let path = folder.join(FILE);
        let tokens = match std::fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?)) {
            Ok(tokens) => Some(Arc::new(tokens)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(TokenError::File { path, cause }),
        };
        Ok(TokenStore { folder: folder.into(), tokens: RwLock::new(tokens) })
    }

    pub(crate) fn are_required(&self) -> bool {
        self.tokens.read().is_some()
    }

    pub(crate) fn with_hash(&self, hash: &str) -> Option<Token> {
        self.tokens.read().as_ref()?.get(hash).cloned()
    }

    /// All tokens.
    pub fn list(&self) -> TokenList {
        let tokens = self.tokens.read().clone().unwrap_or_default();
        TokenList { items: tokens.values().cloned().sorted_by_key(|token| token.name.clone()).collect() }
    }

    /// Makes a token. From then on, a server of this base asks for one.
    pub fn create(&self, Grant { name, role, source, tenant }: Grant) -> Result<IssuedToken, TokenError> {
        let refuse = |cause: &str| Err(TokenError::Invalid(cause.into()));
        if tenant.is_some() && role != Role::Reader {
            return refuse("evidence is shared across tenants, so a tenant's token can only be a reader's");
        } else if source.is_some() && role != Role::Reporter {
            return refuse("only a reporter's token has a source");
        } else if name.trim_matches('.').is_empty() {
            return refuse("a token's name cannot be only dots, as it is part of a URL");
        }
        let source = (role == Role::Reporter).then(|| source.unwrap_or_else(|| name.clone()));
        let details = Token { name, role, source, tenant, created: Timestamp::now() };
        let token = PREFIX.to_owned() + &random_text().map_err(|cause| self.failure(cause))?;
        self.change(|tokens| {
            if tokens.values().any(|other| other.name == details.name) {
                return Err(TokenError::Taken(details.name));
            }
            tokens.insert(hash(&token), details.clone());
            Ok(IssuedToken { details, token })
        })
    }

    /// Makes a token useless.
    pub fn revoke(&self, name: &str) -> Result<Token, TokenError> {
        self.change(|tokens| {
            let revoked = tokens.extract_if(|_, token| *token.name == *name).next();
            revoked.map(|(_, token)| token).ok_or_else(|| {
                let hint = suggestion(name, tokens.values().map(|token| &*token.name));
                TokenError::Unknown(format!("there is no token named {}{hint}", quoted(name)))
            })
        })
    }

    fn change<T>(&self, change: impl FnOnce(&mut Tokens) -> Result<T, TokenError>) -> Result<T, TokenError> {
        let current = self.tokens.upgradable_read();
        let mut tokens = current.as_deref().cloned().unwrap_or_default();
        let answer = change(&mut tokens)?;
        self.save(&tokens).map_err(|cause| self.failure(cause))?;
        *RwLockUpgradableReadGuard::upgrade(current) = Some(Arc::new(tokens));
        Ok(answer)
    }

    fn save(&self, tokens: &Tokens) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec_pretty(tokens)?)?;
        file.as_file().sync_all()?;
        file.persist(self.folder.join(FILE))?;
        File::open(&self.folder)?.sync_all()
    }

    fn failure(&self, cause: io::Error) -> TokenError {
        TokenError::File { path: self.folder.join(FILE), cause }
    }
}
