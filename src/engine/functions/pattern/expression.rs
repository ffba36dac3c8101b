//! A compiled regular expression that finds what Postgres would find, or declines.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use parking_lot::RwLock;
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input, MatchKind};

use super::translate::{Translation, translate};
use crate::engine::functions::Call;
use crate::engine::functions::locale::Letters;
use crate::types::{Declined, Eval, decline};

const MAX_PATTERN_BYTES: usize = 2000;
const MAX_COMPILED_BYTES: usize = 64 << 10;
const CACHED_PATTERNS: usize = 128;
/// What compiling costs, in steps of the budget.
const COMPILE_STEPS: usize = 5000;
const COMPILE_STEPS_PER_STATE: usize = 20;
/// At worst, a search visits every state for every byte of text.
const STATE_VISITS_PER_STEP: usize = 64;
/// One search cannot be cancelled, so this bounds it to a few tenths of a second.
const MAX_STATE_VISITS: usize = 20_000_000;

pub struct Expression {
    translation: Translation,
    ignores_case: bool,
    first: Regex,
    /// Finds the longest match from a given start.
    longest: OnceLock<Option<Regex>>,
    /// With every quantifier greedy, and with every one lazy.
    extremes: OnceLock<Option<[Regex; 2]>>,
}

/// The whole match and then each group, as byte ranges.
pub struct Match {
    pub whole: Range<usize>,
    pub groups: Vec<Option<Range<usize>>>,
}

impl Expression {
    pub fn new(call: &Call, pattern: &str, ignore_case: bool) -> Eval<Arc<Self>> {
        type Cache = RwLock<HashMap<Box<str>, Arc<Expression>>>;
        static CACHES: LazyLock<[Cache; 2]> = LazyLock::new(Default::default);
        let cache = &CACHES[usize::from(ignore_case)];
        if let Some(expression) = cache.read().get(pattern) {
            return Ok(expression.clone());
        }
        call.cx.budget.spend(COMPILE_STEPS)?;
        let unsupported = || Declined::new("a regular expression outside the subset that is run here");
        let translation = (pattern.len() <= MAX_PATTERN_BYTES).then(|| translate(pattern, ignore_case));
        let translation = translation.flatten().ok_or_else(unsupported)?;
        call.cx.budget.spend(translation.state_count.saturating_mul(COMPILE_STEPS_PER_STATE))?;
        let first = compile(&translation.pattern, MatchKind::LeftmostFirst).ok_or_else(unsupported)?;
        let ignores_case = ignore_case || pattern.starts_with("(?i)");
        let expression =
            Arc::new(Self { translation, ignores_case, first, longest: OnceLock::new(), extremes: OnceLock::new() });
        let mut cache = cache.write();
        if cache.len() >= CACHED_PATTERNS {
            cache.clear();
        }
        cache.insert(pattern.into(), expression.clone());
        Ok(expression)
    }

    pub fn group_count(&self) -> usize {
        self.first.captures_len() - 1
    }

    pub fn is_match(&self, call: &Call, text: &str) -> Eval<bool> {
        self.admit(call, text)?;
        self.charge_for_search(call, text)?;
        Ok(self.first.is_match(text))
    }

    /// The first `limit` matches, with their groups if asked.
    ///
    /// In a plain sequence whose quantifiers all lean one way, one way to match ends every piece
    /// latest (or earliest), and both engines pick it. If they lean both ways, those two must be
    /// the same. With branches, the longest match is looked for
    /// separately, and the groups are certain only if its length leaves them no choice.
    pub fn find(&self, call: &Call, text: &str, limit: usize, with_groups: bool) -> Eval<Vec<Match>> {
        self.admit(call, text)?;
        let Translation { has_greedy, has_lazy, branches, hides_captures, stretchy_pieces, .. } = self.translation;
        let with_groups = with_groups && self.group_count() > 0;
        let uncertain = (has_lazy && branches) || (with_groups && branches && (hides_captures || stretchy_pieces > 1));
        let (mut matches, mut from, mut captures) = (Vec::new(), 0, self.first.create_captures());
        while from <= text.len() && matches.len() < limit {
            // Every search may read to the end of the text.
            self.charge_for_search(call, &text[from..])?;
            call.cx.budget.spend(2 + self.group_count())?;
            self.first.search_captures(&Input::new(text).range(from..), &mut captures);
            let Some(whole) = captures.get_match().map(|found| found.range()) else { break };
            if uncertain
                || (has_lazy && has_greedy && !self.has_one_reading(text, whole.start))
                || (branches && self.longest_end(text, whole.start) != Some(whole.end))
            {
                return decline("a regular expression that Postgres might match differently");
            }
            from = whole.end
                + if whole.is_empty() { text[whole.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            let groups = captures.iter().skip(1).filter(|_| with_groups).map(|span| span.map(|span| span.range()));
            matches.push(Match { whole, groups: groups.collect() });
        }
        Ok(matches)
    }

    fn has_one_reading(&self, text: &str, start: usize) -> bool {
        let leaning = |lazy| compile(&self.translation.leaning(lazy), MatchKind::LeftmostFirst);
        let spans = |regex: &Regex| {
            let mut captures = regex.create_captures();
            regex.search_captures(&Input::new(text).range(start..).anchored(Anchored::Yes), &mut captures);
            captures.iter().collect::<Vec<_>>()
        };
        let extremes = self.extremes.get_or_init(|| Some([leaning(false)?, leaning(true)?]));
        extremes.as_ref().is_some_and(|[greedy, lazy]| spans(greedy) == spans(lazy))
    }

    fn longest_end(&self, text: &str, start: usize) -> Option<usize> {
        let longest = self.longest.get_or_init(|| compile(&self.translation.pattern, MatchKind::All)).as_ref()?;
        longest.search_half(&Input::new(text).range(start..).anchored(Anchored::Yes)).map(|end| end.offset())
    }

    fn charge_for_search(&self, call: &Call, text: &str) -> Eval<()> {
        let visit_count = text.len().saturating_mul(self.translation.state_count.max(1));
        if visit_count > MAX_STATE_VISITS {
            return decline("a regular expression that is too costly for its text");
        }
        call.cx.budget.spend(2 + visit_count / STATE_VISITS_PER_STEP)
    }

    fn admit(&self, call: &Call, text: &str) -> Eval<()> {
        let Translation { uses_classes, uses_letters, .. } = self.translation;
        if !uses_classes && !self.ignores_case {
            return Ok(());
        }
        Letters::of(call.cx, call.collation)?.check_classes(if uses_classes { text } else { "" }, uses_letters)
    }
}

fn compile(pattern: &str, kind: MatchKind) -> Option<Regex> {
    let config = Regex::config().match_kind(kind).auto_prefilter(kind == MatchKind::LeftmostFirst);
    let config = config.nfa_size_limit(Some(MAX_COMPILED_BYTES)).hybrid_cache_capacity(MAX_COMPILED_BYTES);
    Regex::builder().configure(config).build(pattern).ok()
}
