//! Why the warehouse could not be reached, or refused.

use std::borrow::Cow;
use std::io;

pub(super) const QUERY_CANCELED: &str = "57014";

/// `Display` is one line that names the cause and the fix, and holds no secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{message}{}", advice(sqlstate))]
    Server { sqlstate: String, message: String },
    #[error("cannot reach the warehouse at {host}: {cause}; check the URL's host and port, and that it is running")]
    Unreachable { host: String, cause: io::Error },
    /// The two sides cannot agree on encryption or on a way to log in.
    #[error("{0}")]
    Insecure(String),
    #[error("the warehouse sent {0}; check that the URL names a Postgres server")]
    Protocol(&'static str),
    #[error("the warehouse's answer is larger than {0} bytes")]
    TooLarge(usize),
    #[error("a relation's columns are not those that the catalog has for it")]
    Altered,
    #[error("cannot write the cache: {0}; check that state_dir is writable and has room")]
    Cache(io::Error),
    #[error("the connection to the warehouse failed: {0}")]
    Io(io::Error),
}

/// Not derived: that would make the cause a `source` too, and a printed chain would say it twice.
impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

fn advice(sqlstate: &str) -> &'static str {
    match sqlstate {
        "28P01" => "; check the warehouse user and password",
        "28000" => "; check the warehouse user, the URL's sslmode and the server's pg_hba.conf",
        "3D000" => "; check the database name in the URL",
        _ => "",
    }
}

impl Error {
    /// The warehouse's own, or one of class 08.
    pub fn sqlstate(&self) -> &str {
        match self {
            Self::Server { sqlstate, .. } => sqlstate,
            Self::Unreachable { .. } | Self::Insecure(_) => "08001",
            Self::Protocol(_) => "08P01",
            Self::TooLarge(_) | Self::Altered | Self::Cache(_) => "08000",
            Self::Io(_) => "08006",
        }
    }

    /// What a client is told: the warehouse's own words where it gave any.
    pub fn message(&self) -> Cow<'_, str> {
        match self {
            Self::Server { message, .. } => message.into(),
            other => other.to_string().into(),
        }
    }

    /// Whether trying again later could work, as it cannot after a refused password.
    pub fn is_passing(&self) -> bool {
        match self {
            _ if self.is_login_rejection() => false,
            // Manual appendix A: connection, rollback, resources, object state, intervention, system.
            Self::Server { sqlstate, .. } => {
                ["08", "40", "53", "55", "57", "58", "XX"].iter().any(|class| sqlstate.starts_with(class))
            }
            Self::Unreachable { .. } | Self::Io(_) => true,
            Self::Insecure(_) | Self::Protocol(_) | Self::TooLarge(_) | Self::Altered | Self::Cache(_) => false,
        }
    }

    /// For an error from a login: whether the warehouse denies this role, password or database.
    pub(super) fn is_login_rejection(&self) -> bool {
        let Self::Server { sqlstate, message } = self else { return false };
        match sqlstate.as_str() {
            // The role lacks the CONNECT privilege, or the database does not exist.
            "42501" | "3D000" => true,
            // PgBouncer uses this SQLSTATE for its own errors of every kind.
            "08P01" => message.contains("authentication failed"),
            // Class 28 covers a wrong or expired password, NOLOGIN and pg_hba.conf.
            _ => sqlstate.starts_with("28"),
        }
    }

    /// Whether a connection that was working has been closed.
    pub fn is_disconnection(&self) -> bool {
        matches!(self, Self::Io(_)) || self.sqlstate().starts_with("57P")
    }

    /// Whether the statement ran into `statement_timeout`, or was cancelled.
    pub fn is_timeout(&self) -> bool {
        self.sqlstate() == QUERY_CANCELED
    }

    /// Whether the warehouse did not respond in time, while connecting or on an open connection.
    pub fn is_network_timeout(&self) -> bool {
        matches!(self, Self::Io(cause) | Self::Unreachable { cause, .. } if cause.kind() == io::ErrorKind::TimedOut)
    }

    pub(crate) fn timed_out() -> Self {
        Self::Io(io::ErrorKind::TimedOut.into())
    }
}
