//! Which rows and values may be read and kept.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use regex::{RegexSet, RegexSetBuilder};

use super::names;
use crate::catalog::{Attribute, Catalog, Relation, RelationKind, closure};
use crate::types::{Oid, oid};

/// In `pg_am`.
const HEAP: Oid = 2;
const READS_NEVER_SAMPLED: &str = "it reads a table with a never_sample column";

/// The policy of each relation in one catalog.
#[derive(Default)]
pub struct Policies(HashMap<Oid, Policy>);

pub struct Policy {
    /// Why nothing of the relation's rows is kept.
    pub bar: Option<&'static str>,
    /// It has a column that looks like a secret, so it is sampled only when an agent asks.
    pub sensitive: bool,
    /// The relation and its descendants.
    pub sources: Vec<Oid>,
    /// Changes whenever a profile of the relation could stop being true, or allowed.
    pub shape: u64,
    /// The columns that `never_sample` covers, under this name or that of a parent or child.
    withheld: BTreeSet<i16>,
}

impl Policies {
    pub fn new(catalog: &Catalog, never_sample: &[String]) -> Self {
        let survey = Survey::new(catalog, never_sample);
        Self(catalog.relations().iter().map(|relation| (relation.oid, survey.policy(relation))).collect())
    }

    pub fn get(&self, relation: Oid) -> Option<&Policy> {
        self.0.get(&relation)
    }
}

impl Policy {
    /// Why the relation has no sample.
    pub fn sample_bar(&self) -> Option<&'static str> {
        self.bar.or((!self.withheld.is_empty()).then_some("it has a never_sample column"))
    }

    /// Whether `never_sample` covers the column with this number, or a column that it may be computed from.
    pub fn is_never_sampled(&self, column: i16) -> bool {
        let is_whole_row = column == 0 && !self.withheld.is_empty();
        is_whole_row || self.withheld.contains(&column) || self.bar == Some(READS_NEVER_SAMPLED)
    }

    pub fn may_probe(&self, attribute: &Attribute) -> bool {
        self.bar.is_none() && attribute.readable && !self.withheld.contains(&attribute.field.column)
    }

    /// The column with this number, if its values may be collected as a list.
    pub fn listable<'a>(&self, relation: &'a Relation, column: i16) -> Option<&'a Attribute> {
        let attribute = relation.attributes.iter().find(|attribute| attribute.field.column == column);
        attribute.filter(|attribute| self.may_list(relation, attribute))
    }

    /// Whether the column's values may be collected as a list.
    pub fn may_list(&self, relation: &Relation, attribute: &Attribute) -> bool {
        let field = &attribute.field;
        let is_key = relation.unique_keys.iter().chain([&relation.primary_key]).any(|key| *key == [field.column]);
        let is_category = attribute.enum_labels.is_some()
            || matches!(field.type_oid, oid::TEXT | oid::VARCHAR | oid::BOOL)
            // Without a length, equal values can differ in their trailing spaces.
            || (field.type_oid == oid::BPCHAR && field.type_mod >= 0);
        is_category
            && relation.kind != RelationKind::View
            && self.may_probe(attribute)
            && !(is_key || names::is_identifier(&field.name) || names::is_sensitive(&field.name))
    }
}

/// What is found in one look at every relation, before each is judged with its relatives.
struct Survey<'a> {
    catalog: &'a Catalog,
    parents: HashMap<Oid, Vec<Oid>>,
    /// The names of the columns that a `never_sample` pattern matches.
    matched: HashMap<Oid, Vec<&'a str>>,
    sensitive: HashSet<Oid>,
}

impl<'a> Survey<'a> {
    fn new(catalog: &'a Catalog, never_sample: &[String]) -> Self {
        let patterns = compile(never_sample);
        let mut survey =
            Self { catalog, parents: HashMap::default(), matched: HashMap::default(), sensitive: HashSet::default() };
        for relation in catalog.relations() {
            for &child in &relation.children {
                survey.parents.entry(child).or_default().push(relation.oid);
            }
            for name in relation.attributes.iter().map(|attribute| attribute.field.name.as_str()) {
                let matches = |set: &RegexSet| set.is_match(&format!("{}.{}.{name}", relation.schema, relation.name));
                // Patterns too large to compile withhold everything.
                if !never_sample.is_empty() && patterns.as_ref().is_none_or(matches) {
                    survey.matched.entry(relation.oid).or_default().push(name);
                }
                if names::is_sensitive(name) {
                    survey.sensitive.insert(relation.oid);
                }
            }
        }
        survey
    }

    fn policy(&self, relation: &Relation) -> Policy {
        let sources = self.with_descendants([relation.oid]);
        let withheld = self.withheld(relation);
        let bar = self.bar(relation, &sources);
        let sensitive = relation.reads.iter().chain([&relation.oid]).any(|oid| self.sensitive.contains(oid));

        let mut shape = xxhash_rust::xxh3::Xxh3::new();
        (&relation.schema, &relation.name, bar, &withheld).hash(&mut shape);
        for Attribute { field, readable, collation, enum_labels, .. } in &relation.attributes {
            (&field.name, field.column, field.type_oid, readable, collation, enum_labels).hash(&mut shape);
        }
        Policy { bar, sensitive, sources, shape: shape.finish(), withheld }
    }

    fn bar(&self, relation: &Relation, sources: &[Oid]) -> Option<&'static str> {
        if !relation.attributes.iter().any(|attribute| attribute.readable) {
            return Some("the role may not read it");
        }
        let mut read = relation.reads.iter().filter_map(|&oid| self.catalog.relation(oid));
        if read.any(|source| !self.withheld(source).is_empty()) {
            return Some(READS_NEVER_SAMPLED);
        }
        // A materialised view holds its rows, so how they were come by does not matter.
        let scanned = match relation.kind {
            RelationKind::View if !relation.deterministic => return Some("the view depends on more than its tables"),
            RelationKind::View => &self.with_descendants(relation.reads.iter().copied()),
            _ => sources,
        };
        scanned.iter().find_map(|&oid| match self.catalog.relation(oid) {
            None => Some("it reads a system or temporary relation"),
            Some(source) if source.row_security => Some("row security applies"),
            Some(source) if source.no_sample_reason.is_some() => source.no_sample_reason,
            Some(source) if !source.populated => Some("a materialised view is not populated"),
            Some(source) if source.kind == RelationKind::Foreign => Some("its rows are on a foreign server"),
            Some(source) if source.kind == RelationKind::Sequence => Some("a sequence changes without a commit"),
            Some(_) if !self.is_in_heap(oid) => Some("an extension stores its rows"),
            Some(_) => None,
        })
    }

    /// Another table access method may keep its rows where they change without a commit.
    fn is_in_heap(&self, relation: Oid) -> bool {
        self.catalog.by_oid("pg_class", relation).is_none_or(|row| matches!(row.oid("relam"), 0 | HEAP))
    }

    /// A parent shows its children's rows, so a pattern that names either covers both.
    fn withheld(&self, relation: &Relation) -> BTreeSet<i16> {
        if self.matched.is_empty() {
            return BTreeSet::new();
        }
        let with_ancestors = |oid| closure(oid, |child| self.parents.get(&child).into_iter().flatten().copied());
        let family = self.with_descendants([relation.oid]).into_iter().flat_map(with_ancestors);
        let names: HashSet<&str> = family.filter_map(|oid| self.matched.get(&oid)).flatten().copied().collect();
        let fields = relation.attributes.iter().map(|attribute| &attribute.field);
        fields.filter(|field| names.contains(field.name.as_str())).map(|field| field.column).collect()
    }

    fn with_descendants(&self, roots: impl IntoIterator<Item = Oid>) -> Vec<Oid> {
        let children = |oid| self.catalog.relation(oid).into_iter().flat_map(|parent| &parent.children).copied();
        roots.into_iter().flat_map(|root| closure(root, children)).unique().collect()
    }
}

/// Case is ignored: withholding too much is the safe mistake.
fn compile(patterns: &[String]) -> Option<RegexSet> {
    let expressions = patterns.iter().map(|pattern| format!("^{}$", pattern.split('*').map(regex::escape).join(".*")));
    RegexSetBuilder::new(expressions).case_insensitive(true).dot_matches_new_line(true).build().ok()
}
