//! How the warehouse orders and folds text, as far as that is certain (manual section 24.2).

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::alphabet::Alphabet;
use super::{Catalog, Class, Row};
use crate::types::{Eval, Oid, Value, decline, oid};

/// What `lower`, `upper`, ILIKE and case-insensitive patterns do under a collation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseRule {
    /// Only A to Z have a case, whatever the text holds.
    AsciiOnly,
    /// A to Z fold as usual, and other characters as the locale says.
    Locale,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Bytes,
    /// `C.UTF-8`, which older C libraries got wrong outside ASCII.
    AsciiBytes,
    /// English or the root locale, with no tailoring.
    Untailored,
    Unknown,
}

#[derive(Clone, Copy)]
struct Collation {
    order: Order,
    case: Option<CaseRule>,
    deterministic: bool,
}

pub(super) struct Collations(HashMap<Oid, Collation>);

impl Collation {
    /// Reads a row of `pg_database` or `pg_collation`, whose columns differ in their prefix.
    fn of(row: Row, prefix: &str) -> Self {
        let text = |suffixes: &[&str]| {
            suffixes.iter().find_map(|suffix| row.get(&[prefix, suffix].concat()).as_str()).unwrap_or_default()
        };
        let provider = text(&["locprovider", "provider"]);
        let (collate, ctype) = match provider {
            "i" | "b" => (text(&["locale", "iculocale", "collate"]), text(&["locale", "iculocale", "ctype"])),
            _ => (text(&["collate"]), text(&["ctype"])),
        };
        let language =
            |locale: &str| locale.split(['_', '-', '.', '@']).next().unwrap_or_default().to_ascii_lowercase();
        let is_c = |locale| provider != "i" && matches!(locale, "C" | "POSIX");
        let is_tailored =
            collate.contains(['@', '=']) || collate.matches(['-', '_']).count() > 1 + usize::from(provider != "i");
        let order = match language(collate).as_str() {
            _ if provider == "b" || is_c(collate) => Order::Bytes,
            "c" if provider != "i" => Order::AsciiBytes,
            "en" | "und" if !is_tailored && text(&["icurules"]).is_empty() => Order::Untailored,
            _ => Order::Unknown,
        };
        // In these languages I and i are not a pair.
        let case = match language(ctype).as_str() {
            _ if is_c(ctype) => Some(CaseRule::AsciiOnly),
            "tr" | "az" | "crh" | "ku" | "tt" | "turkish" | "azeri" | "azerbaijani" => None,
            _ => Some(CaseRule::Locale),
        };
        Self { order, case, deterministic: row.get("collisdeterministic").as_bool() != Some(false) }
    }
}

impl Catalog {
    fn collation(&self, collation: Oid) -> Option<Collation> {
        let collations = self.shared.collations.get_or_init(|| {
            let named = self.all_rows("pg_collation").filter(|row| row.oid("oid") != oid::DEFAULT_COLLATION);
            let default = self.own_database().map(|row| (oid::DEFAULT_COLLATION, Collation::of(row, "dat")));
            Collations(named.map(|row| (row.oid("oid"), Collation::of(row, "coll"))).chain(default).collect())
        });
        collations.0.get(&collation).copied()
    }

    pub fn case_rule(&self, collation: Oid) -> Eval<CaseRule> {
        let rule = self.collation(collation).and_then(|collation| collation.case);
        rule.map_or_else(|| decline("case folding under this collation"), Ok)
    }

    /// Whether strings are equal under the collation only if their bytes are.
    pub fn is_deterministic(&self, collation: Oid) -> bool {
        self.collation(collation).is_none_or(|collation| collation.deterministic)
    }

    /// Orders two strings under a collation: by bytes where that is right, else by ranks read from
    /// the warehouse. Declines if it knows neither.
    pub fn compare_text(&self, collation: Oid, a: &str, b: &str) -> Eval<Ordering> {
        if !(self.shared.orders_as_utf8 || a.is_ascii() && b.is_ascii()) {
            return decline("the order of text outside ASCII in this encoding");
        }
        if collation == oid::C_COLLATION || a == b {
            return Ok(a.cmp(b));
        }
        let known = match self.collation(collation).map(|collation| collation.order) {
            Some(Order::Bytes) => Some(a.cmp(b)),
            Some(Order::AsciiBytes) if a.is_ascii() && b.is_ascii() => Some(a.cmp(b)),
            Some(order) if collation == oid::DEFAULT_COLLATION => {
                let by_rule =
                    self.alphabet().filter(|_| order == Order::Untailored).and_then(|known| known.order(a, b));
                by_rule.or_else(|| Some(self.rank(a)?.cmp(&self.rank(b)?)))
            }
            _ => None,
        };
        known.map_or_else(|| decline("the order of this text depends on the warehouse's collation"), Ok)
    }

    fn rank(&self, text: &str) -> Option<usize> {
        self.rows_where("ranks", "text", &Value::text(text)).next().map(Row::index)
    }

    /// `None` until the ranks are there, and if they show that the locale is not what its name says.
    fn alphabet(&self) -> Option<&Alphabet> {
        self.loaded("ranks")?;
        self.shared.alphabet.get_or_init(|| Alphabet::of(|probe| self.rank(probe))).as_ref()
    }

    /// The strings that reach an ORDER BY under the default collation, for the warehouse to sort.
    /// Names and information_schema text are not among them: they collate as C.
    pub fn strings_to_rank(&self) -> Vec<String> {
        if self.collation(oid::DEFAULT_COLLATION).is_none_or(|collation| collation.order == Order::Bytes) {
            return Vec::new();
        }
        let mut strings: HashSet<String> = Alphabet::probes().collect();
        for class in [Class::RELATION, Class::COLLATION] {
            for row in self.all_rows(class.table) {
                strings.extend([self.spell(class, row, true), self.spell(class, row, false)]);
            }
        }
        let declared =
            self.all_rows("pg_attribute").map(|row| (row.oid("atttypid"), Some(row.int("atttypmod") as i32)));
        for (ty, modifier) in declared.chain(self.all_rows("pg_type").map(|row| (row.oid("oid"), None))).unique() {
            let home = [oid::PG_CATALOG, self.type_of(ty).map_or(0, |ty| ty.namespace)];
            strings
                .extend([&home[..], &home[..1]].into_iter().flat_map(|path| self.format_type_in(path, ty, modifier)));
        }
        let texts = [
            ("pg_namespace", "nspname"),
            ("pg_roles", "rolname"),
            ("pg_attribute", "attname"),
            ("pg_proc", "proname"),
            ("pg_enum", "enumlabel"),
            ("pg_description", "description"),
            ("function_signatures", "arguments"),
            ("function_signatures", "identity_arguments"),
            ("function_signatures", "result"),
            ("constant_expressions", "plain"),
            ("constraint_definitions", "plain"),
            ("constraint_definitions", "pretty"),
            ("index_definitions", "plain"),
            ("object_descriptions", "plain"),
        ];
        for (part, column) in texts {
            strings.extend(self.all_rows(part).filter_map(|row| row.optional_text(column)));
        }
        strings.into_iter().collect()
    }
}
