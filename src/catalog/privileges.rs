//! Who may do what, from access control lists and role memberships (manual section 5.8).

use std::borrow::Cow;
use std::ops::BitOr;

use foldhash::{HashMap, HashSet};

use super::{Catalog, Row, oid_value};
use crate::types::{Declined, Eval, Oid, Value, decline, oid};

const PUBLIC: Oid = 0;
const PG_TOAST: Oid = 99;

/// In the order that `aclitem` prints them. A privilege's bit is its place here.
const PRIVILEGES: [(char, &str); 15] = [
    ('a', "INSERT"),
    ('r', "SELECT"),
    ('w', "UPDATE"),
    ('d', "DELETE"),
    ('D', "TRUNCATE"),
    ('x', "REFERENCES"),
    ('t', "TRIGGER"),
    ('X', "EXECUTE"),
    ('U', "USAGE"),
    ('C', "CREATE"),
    ('T', "TEMPORARY"),
    ('c', "CONNECT"),
    ('s', "SET"),
    ('A', "ALTER SYSTEM"),
    ('m', "MAINTAIN"),
];

/// A set of privileges in the low half, and of their grant options in the high half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Privileges(u32);

impl Privileges {
    pub const SELECT: Self = Self(1 << 1);
    pub const EXECUTE: Self = Self(1 << 7);
    pub const USAGE: Self = Self(1 << 8);

    /// From the letters of an `aclitem`, in which `*` adds the grant option.
    fn from_letters(letters: &str) -> Self {
        let (mut all, mut last) = (0, 0);
        for letter in letters.chars() {
            match PRIVILEGES.iter().position(|&(known, _)| known == letter) {
                Some(place) => last = 1 << place,
                None => last <<= 16,
            }
            all |= last;
        }
        Self(all)
    }

    fn grant_options(self) -> Self {
        Self(self.0 << 16)
    }

    fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Each privilege's name, and whether it comes with the grant option.
    pub fn each(self) -> impl Iterator<Item = (&'static str, bool)> {
        let held = PRIVILEGES.iter().enumerate().filter(move |(place, _)| self.0 & 1 << place != 0);
        held.map(move |(place, &(_, name))| (name, self.0 & 1 << (place + 16) != 0))
    }
}

impl BitOr for Privileges {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub struct AclItem {
    pub grantee: Oid,
    pub grantor: Oid,
    pub privileges: Privileges,
}

/// A kind of object that privileges are granted on (manual table 5.2).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Securable {
    pub table: &'static str,
    /// What its catalog's `name`, `owner` and `acl` columns start with.
    prefix: &'static str,
    letters: &'static str,
    /// What PUBLIC holds until the first GRANT or REVOKE.
    public: &'static str,
}

impl Securable {
    pub const TABLE: Self = Self::new("pg_class", "rel", "arwdDxtm", "");
    pub const COLUMN: Self = Self::new("pg_class", "rel", "arwx", "");
    pub const SEQUENCE: Self = Self::new("pg_class", "rel", "rwU", "");
    pub const DATABASE: Self = Self::new("pg_database", "dat", "CTc", "Tc");
    pub const FUNCTION: Self = Self::new("pg_proc", "pro", "X", "X");
    pub const LANGUAGE: Self = Self::new("pg_language", "lan", "U", "U");
    pub const SCHEMA: Self = Self::new("pg_namespace", "nsp", "UC", "");
    pub const TABLESPACE: Self = Self::new("pg_tablespace", "spc", "C", "");
    pub const TYPE: Self = Self::new("pg_type", "typ", "U", "U");
    pub const SERVER: Self = Self::new("pg_foreign_server", "srv", "U", "");
    pub const WRAPPER: Self = Self::new("pg_foreign_data_wrapper", "fdw", "U", "");

    const fn new(table: &'static str, prefix: &'static str, letters: &'static str, public: &'static str) -> Self {
        Self { table, prefix, letters, public }
    }

    pub fn column(self, suffix: &str) -> String {
        if self == Self::DATABASE && suffix == "owner" { "datdba".to_owned() } else { [self.prefix, suffix].concat() }
    }

    /// MAINTAIN came with Postgres 17.
    fn letters(self, version: u32) -> &'static str {
        if version < 170_000 { self.letters.trim_end_matches('m') } else { self.letters }
    }
}

/// The ways of belonging to a role, as `pg_has_role` names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    Member,
    Usage,
    Set,
}

pub(super) struct Roles {
    by_name: HashMap<String, Oid>,
    own: Oid,
    /// The roles whose privileges the snapshot's own role has.
    inherited: HashSet<Oid>,
}

impl Catalog {
    fn roles(&self) -> &Roles {
        self.shared.roles.get_or_init(|| {
            let by_name: HashMap<_, _> =
                self.all_rows("pg_roles").map(|row| (row.text("rolname").to_owned(), row.oid("oid"))).collect();
            let own = by_name.get(self.role()).copied().unwrap_or(PUBLIC);
            Roles { by_name, own, inherited: self.memberships(own, Membership::Usage) }
        })
    }

    pub fn role_oid(&self) -> Oid {
        self.roles().own
    }

    pub fn role_named(&self, name: &str) -> Option<Oid> {
        self.roles().by_name.get(name).copied()
    }

    pub fn role_name(&self, role: Oid) -> Option<&str> {
        self.by_oid("pg_roles", role).map(|row| row.text("rolname"))
    }

    /// By a column of `pg_roles`, such as `rolsuper`.
    pub fn role_is(&self, role: Oid, attribute: &str) -> bool {
        self.by_oid("pg_roles", role).is_some_and(|row| row.flag(attribute))
    }

    pub(super) fn own_database(&self) -> Option<Row<'_>> {
        self.rows_where("pg_database", "datname", &Value::text(self.database())).next()
    }

    /// The role itself, and every role that it belongs to in this way.
    fn memberships(&self, role: Oid, how: Membership) -> HashSet<Oid> {
        let database_owner = self.own_database().map(|row| row.oid("datdba"));
        let (mut found, mut waiting) = (HashSet::default(), vec![role]);
        while let Some(member) = waiting.pop() {
            // Before Postgres 16, inheritance is a property of the member and not of the grant.
            let stops = how == Membership::Usage && self.version() < 160_000 && !self.role_is(member, "rolinherit");
            if !found.insert(member) || stops {
                continue;
            }
            let passes = |grant: &Row| match how {
                Membership::Member => true,
                Membership::Usage => grant.get("inherit_option").as_bool() != Some(false),
                Membership::Set => grant.flag("set_option"),
            };
            let grants = self.rows_where("pg_auth_members", "member", &oid_value(member));
            waiting.extend(grants.filter(passes).map(|grant| grant.oid("roleid")));
            if database_owner == Some(member) {
                let owners = self.rows_where("pg_roles", "rolname", &Value::text("pg_database_owner"));
                waiting.extend(owners.map(|row| row.oid("oid")));
            }
        }
        found
    }

    fn inherited(&self, role: Oid) -> Cow<'_, HashSet<Oid>> {
        match self.roles() {
            roles if roles.own == role => Cow::Borrowed(&roles.inherited),
            _ => Cow::Owned(self.memberships(role, Membership::Usage)),
        }
    }

    pub fn has_role(&self, member: Oid, role: Oid, how: Membership) -> bool {
        self.role_is(member, "rolsuper") || self.memberships(member, how).contains(&role)
    }

    /// Reads a list such as `SELECT, UPDATE WITH GRANT OPTION`.
    pub fn privileges_named(&self, kind: Securable, list: &str) -> Eval<Privileges> {
        list.split(',').try_fold(Privileges::default(), |all, entry| {
            let entry = entry.trim_ascii().to_ascii_uppercase();
            let option = entry.strip_suffix(" WITH GRANT OPTION");
            let name = option.unwrap_or(&entry);
            let known = PRIVILEGES.iter().position(|&(letter, known)| {
                (known == name || (letter, name) == ('T', "TEMP")) && kind.letters(self.version()).contains(letter)
            });
            let privilege = Privileges(1 << known.ok_or_else(|| Declined::new("unrecognised privilege"))?);
            Ok(all | if option.is_some() { privilege.grant_options() } else { privilege })
        })
    }

    /// Reads `grantee=letters/grantor`.
    pub fn acl_item(&self, item: &Value) -> Eval<AclItem> {
        let parse = || {
            let (grantee, rest) = self.acl_role(item.as_str()?)?;
            let (letters, rest) = rest.strip_prefix('=')?.split_once('/')?;
            Some(AclItem { grantee, grantor: self.acl_role(rest)?.0, privileges: Privileges::from_letters(letters) })
        };
        parse().ok_or_else(|| Declined::new("an access control entry names an unknown role"))
    }

    fn acl_role<'a>(&self, text: &'a str) -> Option<(Oid, &'a str)> {
        let mut quoted = false;
        let end = text.find(|c| {
            quoted ^= c == '"';
            c == '=' && !quoted
        });
        let (name, rest) = text.split_at(end.unwrap_or(text.len()));
        let role = match name.strip_circumfix('"', '"') {
            Some(inner) => self.role_named(&inner.replace("\"\"", "\""))?,
            None if name.is_empty() => PUBLIC,
            None => self.role_named(name)?,
        };
        Some((role, rest))
    }

    /// The list that a NULL in an ACL column stands for, as `acldefault` gives it.
    pub fn default_acl(&self, kind: Securable, owner: Oid) -> Eval<Vec<Value>> {
        let Some(name) = self.role_name(owner).filter(|name| name.is_ascii()) else {
            return decline("an owner whose name only the warehouse can print");
        };
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let name = if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) };
        let own = kind.letters(self.version());
        let entries = [("", kind.public), (&name, own)].into_iter().filter(|(_, letters)| !letters.is_empty());
        Ok(entries.map(|(grantee, letters)| Value::text(format!("{grantee}={letters}/{name}"))).collect())
    }

    fn granted(&self, roles: &HashSet<Oid>, acl: &[Value]) -> Eval<Privileges> {
        acl.iter().try_fold(Privileges::default(), |all, item| {
            let AclItem { grantee, privileges, .. } = self.acl_item(item)?;
            Ok(if grantee == PUBLIC || roles.contains(&grantee) { all | privileges } else { all })
        })
    }

    /// Whether the role holds any of `wanted`. Declines if there is no such object.
    pub fn holds(&self, role: Oid, kind: Securable, object: Oid, wanted: Privileges) -> Eval<bool> {
        let find = |oid| Row::matching(self.table(kind.table).ok()?, "oid", &oid_value(oid)).next();
        let mut row = find(object).ok_or_else(|| Declined::new("no such object"))?;
        if kind == Securable::TYPE {
            // An array type has the privileges of its element.
            row = find(row.oid("typelem")).filter(|_| row.int("typlen") == -1).unwrap_or(row);
            if row.text("typtype") == "m" {
                return decline("privileges on a multirange differ between versions");
            }
        }
        if self.role_is(role, "rolsuper") {
            return Ok(true);
        }
        let is_sequence = row.text("relkind") == "S";
        let kind = if is_sequence { Securable::SEQUENCE } else { kind };
        let roles = self.inherited(role);
        let is_owner = roles.contains(&row.oid(&kind.column("owner")));
        let mut held = match row.get(&kind.column("acl")).as_items() {
            Some(acl) => self.granted(&roles, acl)?,
            None => Privileges::from_letters(if is_owner { kind.letters } else { kind.public }),
        };
        if is_owner {
            held = held | Privileges(u32::MAX).grant_options();
        }
        let predefined: &[_] = match kind.table {
            "pg_class" => &[("pg_read_all_data", "r"), ("pg_write_all_data", "awd"), ("pg_maintain", "m")],
            "pg_namespace" => &[("pg_read_all_data", "U"), ("pg_write_all_data", "U")],
            _ => &[],
        };
        for (_, letters) in
            predefined.iter().filter(|(name, _)| self.role_named(name).is_some_and(|role| roles.contains(&role)))
        {
            held = held | Privileges::from_letters(letters);
        }
        let namespace = row.oid("relnamespace");
        let is_catalog = namespace == PG_TOAST || namespace == oid::PG_CATALOG && object < oid::FIRST_USER_OBJECT;
        if is_catalog && row.text("relkind") != "v" {
            held.0 &= !Privileges::from_letters("awdDU").0;
        }
        Ok(held.meets(wanted))
    }

    /// Whether a grant on this row of `pg_attribute` itself gives the role any of `wanted`.
    pub fn holds_on_column(&self, role: Oid, attribute: Row, wanted: Privileges) -> Eval<bool> {
        match attribute.items("attacl") {
            [] => Ok(false),
            acl => Ok(self.granted(&self.inherited(role), acl)?.meets(wanted)),
        }
    }
}
