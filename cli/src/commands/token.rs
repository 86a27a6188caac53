//! `token`.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use corollary_base::FolderLock;
use corollary_model::{Grant, Name, Role};
use corollary_server::TokenStore;

use crate::base::{self, Place};
use crate::exit::Exit;
use crate::globals::Globals;
use crate::help::examples;
use crate::output::{Table, counted};

#[derive(clap::Subcommand)]
pub enum Token {
    /// Create a token, and print its secret once. From the first on, the base's server asks for one
    #[command(after_help = examples(&["corollary token create ci --role reporter", "corollary token create acme-support --role reader --tenant acme"]))]
    Create {
        /// What the history shows as the author
        name: Name,

        /// What it may do
        #[arg(long, value_parser = PossibleValuesParser::new(["reader", "reporter", "admin"]).try_map(|word| serde_json::from_value::<Role>(word.into())))]
        role: Role,

        /// For a reporter: the source of its results [default: its name]
        #[arg(long)]
        source: Option<Name>,

        /// For a reader: it sees only this tenant and its sub-tenants
        #[arg(long)]
        tenant: Option<Name>,
    },
    /// List the tokens, without their secrets
    #[command(after_help = examples(&["corollary token list"]))]
    List,
    /// Make a token useless
    #[command(after_help = examples(&["corollary token revoke ci"]))]
    Revoke {
        /// The token's name
        name: Name,
    },
}

impl Token {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Token::Create { name, role, source, tenant } => {
                let mut grant = Grant::new(name, role);
                (grant.source, grant.tenant) = (source, tenant);
                let issued = base::reach(globals, |place| match place {
                    Place::Server(client) => Ok(client.create_token(&grant)?),
                    Place::Folder(path, options) => {
                        let _lock = FolderLock::take(path, options)?;
                        Ok(TokenStore::open(path)?.create(grant.clone())?)
                    }
                })?;
                globals.format.print_one(&issued, &issued.token)
            }
            Token::List => {
                let list = base::reach(globals, |place| match place {
                    Place::Server(client) => Ok(client.tokens()?),
                    Place::Folder(path, _) if !path.exists() => Err(base::no_base(path)),
                    Place::Folder(path, _) => Ok(TokenStore::open(path)?.list()),
                })?;
                globals.format.print_list(
                    &list,
                    &list.items,
                    table(&list.items),
                    &counted(list.items.len(), "token", "tokens"),
                )
            }
            Token::Revoke { name } => {
                let revoked = base::reach(globals, |place| match place {
                    Place::Server(client) => Ok(client.revoke_token(&name)?),
                    Place::Folder(path, _) if !path.exists() => Err(base::no_base(path)),
                    Place::Folder(path, options) => {
                        let _lock = FolderLock::take(path, options)?;
                        Ok(TokenStore::open(path)?.revoke(&name)?)
                    }
                })?;
                globals.format.print_one(&revoked, &format!("the token {name} is revoked"))
            }
        }?;
        Ok(Exit::Done)
    }
}

fn table(tokens: &[corollary_model::Token]) -> Table<'_> {
    let rows = tokens.iter().map(|token| {
        let [source, tenant] = [&token.source, &token.tenant].map(|name| name.as_deref().unwrap_or_default().into());
        vec![(*token.name).into(), token.role.word().into(), source, tenant, format!("{:.0}", token.created).into()]
    });
    Table::new(&["name", "role", "source", "tenant", "created"], rows)
}
