//! Why there is no local answer, and what could be done about it.

use std::borrow::Cow;

pub type Eval<T> = Result<T, Declined>;

/// Not an error: the statement goes to the warehouse, unless the remedy says otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declined(Box<(Cow<'static, str>, Remedy)>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    Forward,
    /// Ask again once this has been fetched.
    Fetch(Need),
    /// Ask again on a thread where no other client waits.
    Background,
    /// Only a `scout` tool refuses: the reason is the message, and this its SQLSTATE.
    Refuse(&'static str),
}

/// Something the warehouse can supply so that a local answer becomes possible.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Confirmation,
    Estimates,
    /// The end of the snapshot refresh that is due or under way, for a statement that cannot be forwarded.
    Refresh,
    /// A part of the catalog that is loaded on first use, or once for each set of settings.
    CatalogPart(&'static str),
    Sample {
        relation: super::Oid,
        rows: u32,
        /// The attribute numbers of the columns to read, ascending.
        columns: Vec<i16>,
    },
    List {
        relation: super::Oid,
        column: i16,
    },
}

impl Declined {
    /// The reason goes into the audit log, so it names objects and never holds a value.
    pub fn new(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::with(reason, Remedy::Forward)
    }

    pub fn with(reason: impl Into<Cow<'static, str>>, remedy: Remedy) -> Self {
        Self(Box::new((reason.into(), remedy)))
    }

    pub fn reason(&self) -> &str {
        &self.0.0
    }

    pub fn remedy(&self) -> &Remedy {
        &self.0.1
    }

    pub fn into_reason(self) -> Cow<'static, str> {
        self.0.0
    }
}

pub fn decline<T>(reason: impl Into<Cow<'static, str>>) -> Eval<T> {
    Err(Declined::new(reason))
}
