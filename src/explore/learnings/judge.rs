//! Whether a text is worth keeping, and which tables and columns it names.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Scope, Subject};
use crate::explore::names::{self, same};
use crate::explore::{Refusal, View};

const EXAMPLE: &str = "Save where data lives and what it means, for example: \
    \"Revenue is sales.orders.total, counting only rows with status = 'C'\"";
/// A bare name that fits more tables than this identifies none.
const MAX_CANDIDATES: usize = 10;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:"(?:[^"]|"")+"|[\w$]+)(?:\.(?:"(?:[^"]|"")+"|[\w$]+))*"#));

/// A verb of measuring, and soon after it a figure.
static MEASUREMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix)
        (?: \b(?: was | were | had | totall?ed | averaged | reached | hit | grew | rose | fell | dropped | increased
                | decreased | declined | came | amounted | made | earned | sold | spent | generated | returned | found
                | there\ are | we\ have )\b
            (?: \s+\S+ ){0,3}? \s+ [~$€£¥]* \d
        | (?: \b(?: is | are | has | have | shows? | totals | contains | equals )\b | [:=] )
            (?: \s+[a-z]+ ){0,2}? \s* ~?
            (?: [$€£¥]\s?\d | \d[\d.]*\s?(?: % | (?:k|m|bn?|thousand|million|billion|percent|usd|eur|dollars|rows)\b )
              | \d{1,3},\d{3} | \d{5} ) )",
    )
});

/// Figures that are not results: dates, years and quoted values.
static NOT_A_FIGURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\B'[^']*'\B|\b(?:19|20)\d\d(?:-\d\d){0,2}\b"));

/// Words that tell how to read or query the data.
static GUIDANCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) \b(?: means? | stands?\ for | represents? | denotes? | indicates? | marks? | encode[sd]? | joins? | use
        | filter | exclude | ignore | avoid | prefer | lives?\ in | stored | defined | deprecated | renamed | replaced
        | backfilled | instead | always | never | must | should | divide | multiply | cents | placeholder | sentinel )\b",
    )
});

/// What the learning is about, unless it is a mere result or is about no table.
pub fn admit(view: &View, insight: &str, context: &str) -> Result<Scope, Refusal> {
    if MEASUREMENT.is_match(&NOT_A_FIGURE.replace_all(insight, "_")) && !GUIDANCE.is_match(insight) {
        return Err(Refusal::Invalid(format!("not saved: this reads as a result, which goes stale. {EXAMPLE}")));
    }
    if insight.split_whitespace().nth(1).is_none() {
        return Err(Refusal::Invalid(format!("not saved: the insight says nothing. {EXAMPLE}")));
    }
    let (said, around) = (Named::new(view, insight), Named::new(view, context));
    let about = [said.tables(view), around.tables(view)].into_iter().find(|tables| !tables.is_empty());
    let Some(about) = about else {
        let problem = "it names no table that this role can read, so nobody would find it";
        return Err(Refusal::Invalid(format!("not saved: {problem}. {EXAMPLE}")));
    };
    let subject = |&at: &usize| {
        let table = &view.tables[at];
        let columns = table.columns.iter().filter(|column| said.has(&column.name) || around.has(&column.name));
        let columns = columns.map(|column| column.name.clone()).collect();
        Subject { schema: table.schema.clone(), table: table.name.clone(), columns }
    };
    // A bare name means the table beside those that the learning is about, if there is one.
    let groups = [&said, &around].into_iter().flat_map(|named| named.bare.iter().chain(&named.by_column));
    let groups = groups.map(|group| group.iter().copied().max_set_by_key(|&at| closeness(view, &about, at)));
    let (groups, vague): (Vec<_>, Vec<_>) = groups.partition(|group| group.len() <= MAX_CANDIDATES);
    let mentions: BTreeSet<_> = groups.into_iter().flatten().chain(around.certain.iter().copied()).collect();
    Ok(Scope {
        tables: about.iter().map(subject).collect(),
        mentions: mentions.difference(&about).map(subject).collect(),
        role_only: !vague.is_empty(),
    })
}

fn closeness(view: &View, about: &BTreeSet<usize>, at: usize) -> (bool, bool) {
    (about.contains(&at), about.iter().any(|&other| view.tables[other].schema == view.tables[at].schema))
}

/// Apart from spacing, a final full stop and the case of a first letter. Other capitals may be values.
pub fn says_the_same(a: &str, b: &str) -> bool {
    let [mut a, mut b] = [a, b].map(|text| text.trim().trim_end_matches('.').split_whitespace());
    a.next().zip(b.next()).is_some_and(|(a, b)| same(a, b)) && a.eq(b)
}

/// The names in one text.
#[derive(Default)]
struct Named {
    lower_case: String,
    /// Written with a schema or a column.
    certain: BTreeSet<usize>,
    /// For each word that is a table's name, the tables of that name.
    bare: Vec<Vec<usize>>,
    /// For each word like `order_total`, the tables with such a column.
    by_column: Vec<Vec<usize>>,
}

impl Named {
    fn new(view: &View, text: &str) -> Self {
        let mut named = Self { lower_case: text.to_lowercase(), ..Self::default() };
        // Quotation marks may hold a name with spaces, or a sentence with names in it.
        let unquoted = text.replace('"', " ");
        for name in NAME.find_iter(text).chain(NAME.find_iter(&unquoted)).map(|name| name.as_str()).unique() {
            named.add(view, &names::parts(name));
        }
        named
    }

    fn add(&mut self, view: &View, parts: &[String]) {
        let tables = |schema: Option<&String>, name: &str| {
            let entries = view.named(name).iter().filter(|entry| schema.is_none_or(|of| same(of, &entry.schema)));
            entries.filter_map(|entry| entry.table).unique().collect_vec()
        };
        let qualified =
            parts.iter().tuple_windows().flat_map(|(schema, name)| tables(Some(schema), name)).collect_vec();
        if !qualified.is_empty() {
            return self.certain.extend(qualified);
        }
        let last = &parts[parts.len() - 1];
        let has_column = |at: &usize| view.tables[*at].columns.iter().any(|of| of.name.eq_ignore_ascii_case(last));
        let mut candidates = tables(None, &parts[0]);
        if parts.len() > 1 && candidates.iter().any(has_column) {
            candidates.retain(has_column);
        }
        match candidates[..] {
            [] if last.contains('_') => self.by_column.push((0..view.tables.len()).filter(has_column).collect()),
            [] => {}
            [table] if parts.len() > 1 => self.certain.extend([table]),
            _ => self.bare.push(candidates),
        }
    }

    /// Whether the name occurs other than as part of a longer word.
    fn has(&self, name: &str) -> bool {
        let (text, is_word) = (&self.lower_case, |c: char| c.is_alphanumeric() || c == '_');
        text.match_indices(&name.to_lowercase())
            .any(|(at, name)| !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word))
    }

    /// Beside a qualified name, a word that is some other schema's table is taken for prose.
    fn tables(&self, view: &View) -> BTreeSet<usize> {
        let mut tables = self.certain.clone();
        for group in &self.bare {
            let mut group = group.iter().copied().max_set_by_key(|&at| closeness(view, &self.certain, at));
            group.retain(|&at| self.certain.is_empty() || closeness(view, &self.certain, at).1);
            tables.extend(if group.len() <= MAX_CANDIDATES { group } else { Vec::new() });
        }
        if tables.is_empty() {
            tables.extend(self.by_column.iter().filter(|group| group.len() <= MAX_CANDIDATES).flatten());
        }
        tables
    }
}
