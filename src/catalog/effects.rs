//! What using each function, operator, type and relation can do, worked out once for a snapshot.

use foldhash::{HashMap, HashSet};

use super::{Catalog, Dialect, RelationKind, Row, Source, closure, oid_value, other};
use crate::types::{Keeping, Oid, oid};

/// From least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    /// Depends on its arguments and the catalog alone.
    Catalog,
    Estimates,
    /// Changes nothing, but can give another result each time.
    Live,
    Anything,
}

/// Marked VOLATILE, yet they change nothing that a later statement could see.
const IDLE_VOLATILE: &[&str] = &[
    "array_sample",
    "array_shuffle",
    "clock_timestamp",
    "current_query",
    "currval",
    "gen_random_uuid",
    "lastval",
    "pg_blocking_pids",
    "pg_current_wal_lsn",
    "pg_is_in_recovery",
    "pg_last_wal_receive_lsn",
    "pg_last_wal_replay_lsn",
    "pg_last_xact_replay_timestamp",
    "pg_sequence_last_value",
    "pg_sleep",
    "pg_sleep_for",
    "pg_sleep_until",
    "random",
    "random_normal",
    "timeofday",
    "uuidv4",
    "uuidv7",
    // The two TABLESAMPLE methods.
    "bernoulli",
    "system",
];

/// These read files, or objects that the catalog hash does not cover, so their results expire by age.
const UNHASHED_READERS: &[&str] = &[
    "has_largeobject_privilege",
    "pg_database_size",
    "pg_describe_object",
    "pg_identify_object*",
    "pg_indexes_size",
    "pg_relation_size",
    "pg_table_size",
    "pg_tablespace_location",
    "pg_tablespace_size",
    "pg_total_relation_size",
];

/// These convert text to a date or time at run time, and the text can be `now`.
const TIME_PARSERS: &[&str] =
    &["date_in", "json*_populate_*", "json*_to_record*", "jsonb_path_*_tz", "timestamp_in", "timestamptz_in"];

/// Not IMMUTABLE only because they read the catalog or print values. `*` stands for any text.
const CATALOG_READERS: &[&str] = &[
    "*_description",
    "*_is_visible",
    "*_has_property",
    "*_to_json",
    "_pg_*",
    "acl*",
    "array_to_string",
    "concat*",
    "current_database",
    "current_schema*",
    "enum_*",
    "format*",
    "generate_series",
    "has_*_privilege",
    "json*",
    "length",
    "numeric",
    "oidvectortypes",
    "pg_encoding_to_char",
    "pg_get_*def",
    "pg_get_expr",
    "pg_get_function_*",
    "pg_get_keywords",
    "pg_get_serial_sequence",
    "pg_get_statisticsobjdef*",
    "pg_get_userbyid",
    "pg_has_role",
    "pg_is_other_temp_schema",
    "pg_options_to_table",
    "pg_partition_*",
    "pg_relation_is_*",
    "pg_typeof",
    "quote_*",
    "regclass",
    "to_char",
    "to_json*",
    "to_reg*",
    "version",
];

/// Marked STABLE, yet they read any table or view, assign a transaction ID, or run the checks of a
/// domain that an argument names.
const BUSY_STABLE: &[&str] = &[
    "*_to_xml*",
    "array_in",
    "domain_in",
    "multirange_in",
    "pg_current_xact_id",
    "pg_input_*",
    "range_in",
    "record_in",
    "txid_current",
];

/// STABLE only because of the time zone and the date style, by which samples are keyed.
const TIME_CONVERSIONS: &[&str] = &[
    "date",
    "date_*",
    "extract",
    "interval_pl_timestamptz",
    "make_timestamptz",
    "timestamp*",
    "timezone",
    "to_char",
    "to_date",
    "to_timestamp",
];

/// What Redshift has that changes state. Its other functions, users' included, cannot write.
pub(super) const REDSHIFT_BUSY: &[&str] = &["set_config", "pg_*_backend", "change_*", "reboot_cluster"];

/// Whether `name` matches a pattern, in which `*` stands for any text: one, and optionally another at the end.
pub fn is_listed(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        None => *pattern == name,
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| match end.strip_suffix('*') {
            Some(middle) => rest.contains(middle),
            None => rest.ends_with(end),
        }),
    })
}

fn is_built_in(function: Row) -> bool {
    function.get("built_in").as_bool().unwrap_or_else(|| function.oid("oid") < oid::FIRST_USER_OBJECT)
}

fn effect_of(function: Row) -> Effect {
    const C_LANGUAGES: [Oid; 2] = [12, 13];
    let name = function.text("proname");
    match function.text("provolatile") {
        // A user's aggregate is marked IMMUTABLE whatever it calls.
        "i" if C_LANGUAGES.contains(&function.oid("prolang")) && function.text("prokind") == "f" => Effect::Catalog,
        _ if !is_built_in(function) || is_listed(BUSY_STABLE, name) => Effect::Anything,
        "i" => Effect::Catalog,
        _ if is_listed(UNHASHED_READERS, name) => Effect::Estimates,
        _ if is_listed(TIME_PARSERS, name) => Effect::Live,
        _ if is_listed(CATALOG_READERS, name) => Effect::Catalog,
        "s" => Effect::Live,
        _ if IDLE_VOLATILE.contains(&name) => Effect::Live,
        _ => Effect::Anything,
    }
}

/// What one name can stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    /// The most that a function of this name does.
    pub call: Option<Effect>,
    /// The most that `x.name` does, which can call a function of one argument.
    pub field: Option<Effect>,
    /// A type that can read the clock when text is cast to it.
    pub parses_time: bool,
    /// An operator, or a type whose casts or checks do anything.
    pub busy: bool,
}

/// A system relation that is stored.
pub(super) struct Stored {
    pub source: &'static Source,
    pub withheld: Vec<String>,
    pub estimates: Vec<String>,
}

#[derive(Default)]
pub(super) struct Effects {
    pub names: HashMap<String, Meaning>,
    pub system: HashMap<Oid, Stored>,
    system_names: HashMap<String, Vec<(Oid, Oid)>>,
    /// Users' relations that a query cannot read without the risk of doing anything.
    pub busy_relations: HashSet<Oid>,
    /// A cast or comparison of built-in types can do anything, so no query is known to be harmless.
    pub all_busy: bool,
}

impl Effects {
    fn of(catalog: &Catalog) -> Self {
        let mut effects = Self::default();
        for function in catalog.all_rows("pg_proc").chain(catalog.all_rows("other_functions")) {
            let name = function.text("proname");
            let effect = match (catalog.dialect(), effect_of(function)) {
                (Dialect::Redshift, _) if is_listed(REDSHIFT_BUSY, name) => Effect::Anything,
                (Dialect::Redshift, effect) => effect.min(Effect::Live),
                (_, effect) => effect,
            };
            let takes_one = function.int("pronargs") > 0
                && function.int("pronargs").saturating_sub(function.int("pronargdefaults")) <= 1;
            let meaning = effects.meaning(name);
            meaning.call = meaning.call.max(Some(effect));
            meaning.field = meaning.field.max(takes_one.then_some(effect));
        }
        for type_row in catalog.all_rows("pg_type").filter(|&row| catalog.may_parse_time(row)) {
            let meaning = effects.meaning(type_row.text("typname"));
            meaning.parses_time = true;
            // `daterange(text)` is a cast, although the functions of that name are IMMUTABLE.
            meaning.call = meaning.call.map(|effect| effect.max(Effect::Live));
        }
        effects.list_system_relations(catalog);
        let busy_types = effects.find_busy_types(catalog);
        effects.find_busy_relations(catalog, &busy_types);
        effects
    }

    fn meaning(&mut self, name: &str) -> &mut Meaning {
        self.names.entry(name.to_owned()).or_default()
    }

    pub fn system_relation(&self, schema: Oid, name: &str) -> Option<Oid> {
        self.system_names.get(name)?.iter().find(|(home, _)| *home == schema).map(|&(_, relation)| relation)
    }

    fn list_system_relations(&mut self, catalog: &Catalog) {
        let mut list = |schema: &str, name: &str, relation: Oid| {
            let Some(home) = catalog.schema_oid(schema).filter(|_| catalog.is_system_schema(schema)) else { return };
            self.system_names.entry(name.to_owned()).or_default().push((home, relation));
            let Some(source) = Source::of_relation(schema, name) else { return };
            let columns = catalog.rows_where("system_columns", "relation", &oid_value(relation));
            let (mut stored, mut is_readable) = (Stored { source, withheld: Vec::new(), estimates: Vec::new() }, false);
            for column in columns {
                let name = column.text("name");
                is_readable |= column.flag("readable");
                match source.keeping(name) {
                    Keeping::Withheld => stored.withheld.push(name.to_owned()),
                    _ if source.guarded.contains(&name) => stored.withheld.push(name.to_owned()),
                    Keeping::Estimate => stored.estimates.push(name.to_owned()),
                    Keeping::Exact => {}
                }
            }
            // Another dialect's columns are not known, so only relations that are kept whole count there.
            if is_readable || catalog.dialect() != Dialect::Postgres && source.is_replayable() {
                self.system.insert(relation, stored);
            }
        };
        for row in catalog.all_rows("pg_class").filter(|row| matches!(row.text("relkind"), "r" | "v")) {
            if row.oid("oid") < oid::FIRST_USER_OBJECT {
                list(
                    catalog.schema_name(row.oid("relnamespace")).unwrap_or_default(),
                    row.text("relname"),
                    row.oid("oid"),
                );
            }
        }
        for row in catalog.all_rows("other_tables") {
            let (schema, name) = (row.text("schema_name"), row.text("table_name"));
            list(schema, name, other::stand_in_oid(&[schema, name]));
        }
    }

    /// The users' types whose operators, casts or checks can do anything, and the types built on them.
    fn find_busy_types(&mut self, catalog: &Catalog) -> HashSet<Oid> {
        let is_users = |row: &Row| row.oid("oid") >= oid::FIRST_USER_OBJECT;
        let mut seeds = Vec::new();
        let mut taint = |types: [Oid; 2]| {
            seeds.extend(types.into_iter().filter(|&ty| ty >= oid::FIRST_USER_OBJECT));
            types.iter().all(|&ty| ty < oid::FIRST_USER_OBJECT)
        };
        for operator in
            catalog.all_rows("pg_operator").filter(is_users).filter(|row| catalog.is_busy(row.oid("oprcode")))
        {
            let name = operator.text("oprname");
            // IN, BETWEEN, LIKE and the like use these without spelling them.
            let is_implied = ["=", "<>", "<", "<=", ">", ">=", "~", "!~"].contains(&name) || name.contains("~~");
            if taint([operator.oid("oprleft"), operator.oid("oprright")]) && is_implied {
                self.all_busy = true;
            }
            self.meaning(name).busy |= !is_implied;
        }
        for cast in catalog.all_rows("pg_cast").filter(is_users).filter(|row| catalog.is_busy(row.oid("castfunc"))) {
            self.all_busy |= taint([cast.oid("castsource"), cast.oid("casttarget")]);
        }
        let domains = catalog.all_rows("pg_type").filter(|row| row.text("typtype") == "d").map(|row| row.oid("oid"));
        seeds.extend(domains.filter(|&domain| catalog.calls(domain).any(|function| catalog.is_busy(function))));
        let built_on = |ty: Oid| {
            let holders = catalog.rows_where("pg_attribute", "atttypid", &oid_value(ty));
            let composites =
                holders.filter_map(|row| Some(catalog.by_oid("pg_class", row.oid("attrelid"))?.oid("reltype")));
            let derived =
                ["typbasetype", "typelem"].map(|column| catalog.rows_where("pg_type", column, &oid_value(ty)));
            derived.into_iter().flatten().map(|row| row.oid("oid")).chain(composites).filter(|&ty| ty != 0)
        };
        let busy: HashSet<Oid> = seeds.into_iter().flat_map(|seed| closure(seed, built_on)).collect();
        for ty in busy.iter().filter_map(|&ty| catalog.type_of(ty).ok()) {
            self.meaning(&ty.name).busy = true;
        }
        busy
    }

    fn find_busy_relations(&mut self, catalog: &Catalog, busy_types: &HashSet<Oid>) {
        let is_busy_itself = |oid: Oid| {
            let Some(relation) = catalog.relation(oid) else { return false };
            let has_query = relation.kind == RelationKind::View || relation.row_security;
            match catalog.dialect() {
                Dialect::Redshift => false,
                _ if relation.kind == RelationKind::Foreign => true,
                Dialect::Other => relation.kind == RelationKind::View,
                Dialect::Postgres => {
                    let declared = relation.attributes.iter().map(|attribute| attribute.declared_type);
                    declared.chain(catalog.uses(oid, &["resulttype"])).any(|ty| busy_types.contains(&ty))
                        || has_query && catalog.uses(oid, &["hasForUpdate true"]).next().is_some()
                        || has_query && catalog.calls(oid).any(|function| catalog.is_busy(function))
                }
            }
        };
        let seeds: HashSet<Oid> =
            catalog.relations().iter().map(|relation| relation.oid).filter(|&oid| is_busy_itself(oid)).collect();
        if seeds.is_empty() {
            return;
        }
        let next = |oid| {
            let is_stored =
                catalog.relation(oid).is_some_and(|relation| relation.kind == RelationKind::MaterializedView);
            catalog.uses(oid, &["relid"]).filter(move |_| !is_stored).chain(catalog.children(oid))
        };
        let oids = catalog.relations().iter().map(|relation| relation.oid);
        self.busy_relations = oids.filter(|&oid| closure(oid, next).iter().any(|read| seeds.contains(read))).collect();
    }
}

impl Catalog {
    pub(super) fn effects(&self) -> &Effects {
        self.shared.effects.get_or_init(|| Effects::of(self))
    }

    /// What the stored trees of a view, a table's policies or a domain's checks hold in these fields.
    fn uses(&self, owner: Oid, fields: &'static [&'static str]) -> impl Iterator<Item = Oid> {
        let rows = self.rows_where("uses", "owner", &oid_value(owner));
        rows.filter(|row| fields.contains(&row.text("field"))).map(|row| row.oid("target"))
    }

    fn calls(&self, owner: Oid) -> impl Iterator<Item = Oid> {
        let operators = self.uses(owner, &["opno", "eqop", "sortop"]).filter_map(|oid| self.by_oid("pg_operator", oid));
        let functions = self.uses(owner, &["funcid", "aggfnoid", "winfnoid", "tsmhandler"]);
        functions.chain(operators.map(|row| row.oid("oprcode")))
    }

    fn is_busy(&self, function: Oid) -> bool {
        self.by_oid("pg_proc", function).is_some_and(|row| effect_of(row) == Effect::Anything)
    }

    pub(super) fn relations_read_by(&self, view: Oid) -> Vec<Oid> {
        closure(view, |oid| self.uses(oid, &["relid"])).split_off(1)
    }

    /// Whether the relation's own query, if it has one, gives the same rows from the same data.
    pub(super) fn is_repeatable(&self, relation: Oid) -> bool {
        let Some(row) = self.by_oid("pg_class", relation) else { return false };
        if self.schema_name(row.oid("relnamespace")).is_none_or(|schema| self.is_system_schema(schema)) {
            return false;
        }
        let has = |fields| self.uses(relation, fields).next().is_some();
        let is_fixed = |function: Row| {
            let (volatility, name) = (function.text("provolatile"), function.text("proname"));
            // The offset of a `timetz` in a named zone depends on the current date.
            let reads_clock = is_listed(TIME_PARSERS, name) || function.oid("prorettype") == oid::TIMETZ;
            is_built_in(function) && (volatility == "i" || is_listed(TIME_CONVERSIONS, name) && !reads_clock)
        };
        // Text that is cast to a date at run time can be 'now'.
        let mut result_types = self.uses(relation, &["resulttype"]).filter_map(|ty| self.by_oid("pg_type", ty));
        let reads_clock = has(&["JSONEXPR", "TABLEFUNC"])
            || has(&["COERCEVIAIO"]) && result_types.any(|type_row| self.may_parse_time(type_row));
        row.text("relkind") != "v"
            || !reads_clock
                && !has(&["SQLVALUEFUNCTION", "hasForUpdate true"])
                && self.calls(relation).all(|function| self.by_oid("pg_proc", function).is_some_and(is_fixed))
    }
}
