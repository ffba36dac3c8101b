//! One role's snapshot of the warehouse's catalog.
//!
//! A snapshot is a set of parts, each a table of what the warehouse said: a system relation, or the
//! results of a function such as `pg_get_indexdef` for every object. `sources` lists them. Names,
//! visibility and privileges are simple enough to be computed from those tables.

mod alphabet;
mod clock;
mod collation;
mod connection_facts;
mod effects;
mod execute;
mod names;
mod other;
mod privileges;
mod reach;
mod reg;
mod relations;
mod rendering;
mod requalify;
mod row;
mod settings;
mod sources;
mod type_names;

use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;

pub use clock::has_clock_word;
pub use collation::CaseRule;
pub use connection_facts::{CONNECTION_FACTS_SQL, ConnectionFacts, is_role_source};
pub use effects::is_listed;
pub use names::{Class, Found};
pub use privileges::{AclItem, Membership, Privileges, Securable};
pub use reach::Reach;
pub use relations::{Attribute, ForeignKey, Relation, RelationKind, closure};
pub use rendering::Rendering;
pub use row::{Row, oid_value};
pub use settings::{Defaults, Setting, announced_version};
pub use sources::{Load, SOURCES, Source};
pub use type_names::Type;

use crate::types::{Declined, Eval, Need, Oid, Remedy, Settings, Table, Value, decline};

/// By [`Source::name`]. `None` is a part that the warehouse refused, which is not asked for again.
pub type Parts = HashMap<&'static str, Option<Arc<Table>>>;

/// Immutable. Loading another part makes a new `Catalog` that shares the rest.
#[derive(Clone)]
pub struct Catalog {
    shared: Arc<Shared>,
    parts: Parts,
    variants: rendering::Variants,
    relations: Arc<relations::Relations>,
}

/// What stays the same for a whole generation. The lookups are built from the core parts.
struct Shared {
    generation: u64,
    dialect: Dialect,
    greeting: Vec<(String, String)>,
    version: u32,
    /// The database's encoding has characters in the order that UTF-8 has them.
    orders_as_utf8: bool,
    role: String,
    database: String,
    types: OnceLock<type_names::Types>,
    settings: OnceLock<Arc<Defaults>>,
    names: OnceLock<names::Names>,
    roles: OnceLock<privileges::Roles>,
    collations: OnceLock<collation::Collations>,
    alphabet: OnceLock<Option<alphabet::Alphabet>>,
    effects: OnceLock<effects::Effects>,
    translations: rendering::Translations,
    derived: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// Which database answers at the other end of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Dialect {
    /// A Postgres version whose semantics the engine knows.
    Postgres,
    Redshift,
    /// Anything else, a newer Postgres included. Only [`Catalog::relations`] is filled in.
    Other,
}

impl Catalog {
    /// Starts a generation. Takes time in proportion to the catalog, so that no later lookup does.
    pub fn new(dialect: Dialect, greeting: Vec<(String, String)>, parts: Parts) -> Self {
        static GENERATIONS: AtomicU64 = AtomicU64::new(1);
        let session = parts.get("session").and_then(|table| Row::all(table.as_ref()?).next());
        let text = |column| session.and_then(|row| row.optional_text(column)).unwrap_or_default();
        let shared = Shared {
            generation: GENERATIONS.fetch_add(1, Ordering::Relaxed),
            dialect,
            version: settings::announced_version(&greeting),
            orders_as_utf8: greeting.iter().any(|(name, value)| {
                name == "server_encoding" && matches!(value.as_str(), "UTF8" | "LATIN1" | "SQL_ASCII")
            }),
            greeting,
            role: text("role"),
            database: text("database"),
            types: OnceLock::new(),
            settings: OnceLock::new(),
            names: OnceLock::new(),
            roles: OnceLock::new(),
            collations: OnceLock::new(),
            alphabet: OnceLock::new(),
            effects: OnceLock::new(),
            translations: Default::default(),
            derived: Mutex::default(),
        };
        let mut catalog =
            Self { shared: shared.into(), parts, variants: Default::default(), relations: Arc::default() };
        catalog.relations = relations::Relations::of(&catalog).into();
        catalog.effects();
        catalog
    }

    /// The same generation, without the parts in `dropped` and with those in `added`.
    pub fn with_parts(&self, dropped: &[&Source], added: Parts) -> Self {
        let mut next = self.clone();
        let shapes_relations = added.contains_key("pg_class") || added.contains_key("constant_expressions");
        next.parts.retain(|name, _| dropped.iter().all(|source| source.name != *name));
        next.parts.extend(added);
        if shapes_relations {
            next.relations = relations::Relations::of(&next).into();
        }
        next
    }

    pub fn parts(&self) -> &Parts {
        &self.parts
    }

    /// Differs between snapshots, and stays when a part is added or estimates are re-read.
    pub fn generation(&self) -> u64 {
        self.shared.generation
    }

    pub fn dialect(&self) -> Dialect {
        self.shared.dialect
    }

    /// `server_version_num`.
    pub fn version(&self) -> u32 {
        self.shared.version
    }

    /// `current_user`.
    pub fn role(&self) -> &str {
        &self.shared.role
    }

    pub fn database(&self) -> &str {
        &self.shared.database
    }

    /// The ParameterStatus messages that a login of this role with no start-up settings gets.
    pub fn greeting(&self) -> &[(String, String)] {
        &self.shared.greeting
    }

    /// The rows of a system table or view as this session would see them. Declines for live data,
    /// for what the role may not read, and (with a need) for a part that is not loaded yet.
    pub fn rows(&self, settings: &Settings, relation: Oid) -> Eval<Arc<Table>> {
        self.require_postgres()?;
        match self.effects().system.get(&relation) {
            Some(stored) if stored.source.name == "pg_settings" => self.settings_table(settings),
            Some(stored) => self.rendered(settings, stored.source),
            None => {
                let name = self.by_oid("pg_class", relation).map_or("the relation", |row| row.text("relname"));
                decline(format!("{name} is live, secret or closed to the role"))
            }
        }
    }

    /// A part by name, as it was read under the role's default settings.
    pub fn table(&self, name: &str) -> Eval<&Table> {
        self.require_postgres()?;
        self.part(name).map(Arc::as_ref)
    }

    fn part(&self, name: &str) -> Eval<&Arc<Table>> {
        match self.parts.get(name) {
            Some(Some(table)) => Ok(table),
            Some(None) => decline(format!("the warehouse refused to give {name}")),
            None => match Source::named(name) {
                Some(source) if !matches!(source.load, Load::Apart | Load::Essential) => Err(not_loaded(source)),
                _ => decline(format!("{name} is not stored")),
            },
        }
    }

    fn require_postgres(&self) -> Eval<()> {
        if self.dialect() == Dialect::Postgres { Ok(()) } else { decline("the warehouse is not a known Postgres") }
    }

    fn loaded(&self, part: &str) -> Option<&Table> {
        self.parts.get(part)?.as_deref()
    }

    /// No rows if the part is not loaded, so this and its kin are for [`Load::Core`] parts.
    pub fn all_rows<'a>(&'a self, part: &str) -> impl Iterator<Item = Row<'a>> + use<'a> {
        self.loaded(part).into_iter().flat_map(Row::all)
    }

    pub fn rows_where<'a>(
        &'a self,
        part: &str,
        column: &str,
        value: &Value,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        self.loaded(part).map(|table| Row::matching(table, column, value)).into_iter().flatten()
    }

    pub fn by_oid(&self, part: &str, oid: Oid) -> Option<Row<'_>> {
        self.rows_where(part, "oid", &oid_value(oid)).next()
    }

    /// The comment on an object of the catalog `class`, or on one of its columns.
    pub fn description(&self, class: Oid, object: Oid, column: i64) -> Option<&Value> {
        let mut comments = self.rows_where("pg_description", "objoid", &oid_value(object));
        let comment = comments.find(|row| row.int("objsubid") == column && row.oid("classoid") == class)?;
        Some(comment.get("description"))
    }

    /// A value derived from this generation of the catalog, built once by whoever first asks for its type.
    pub fn derived<T: Send + Sync + 'static>(&self, build: impl FnOnce(&Self) -> T) -> Arc<T> {
        // The lock is released before building, since `build` may ask for another derived value.
        let slot = {
            let mut slots = self.shared.derived.lock();
            slots.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(OnceLock::<Arc<T>>::new())).clone()
        };
        let slot = slot.downcast_ref::<OnceLock<Arc<T>>>().expect("slots are keyed by their type");
        slot.get_or_init(|| Arc::new(build(self))).clone()
    }
}

fn not_loaded(source: &'static Source) -> Declined {
    Declined::with(format!("{} is not loaded yet", source.name), Remedy::Fetch(Need::CatalogPart(source.name)))
}
