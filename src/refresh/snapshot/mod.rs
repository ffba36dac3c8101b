//! Reads a role's catalog from the warehouse.

mod file;
mod reader;
mod request;
mod table;

use std::ops::RangeInclusive;

use itertools::Itertools;

pub use file::{decode, encode, load, save};

use self::reader::{REASON, Recovery, read};
use self::request::{Request, sql};
use super::{Progress, RESET_SESSION};
use crate::catalog::{Catalog, Dialect, Load, Parts, Rendering, Row, SOURCES, Source, announced_version};
use crate::types::{Settings, Table};
use crate::upstream::{Error, Query, Upkeep};
use crate::wire::Formats;

/// The major versions whose semantics the engine knows.
const KNOWN_VERSIONS: RangeInclusive<u32> = 13..=18;
/// In the `version()` of engines that call themselves PostgreSQL too.
const OTHER_ENGINES: &[&str] =
    &["-YB-", "Cloudberry", "CockroachDB", "CrateDB", "Dolt", "Greenplum", "Materialize", "QuestDB", "RisingWave"];
/// Beyond this many rows of `pg_attribute`, the parts that grow fastest wait for their first use.
const SMALL_CATALOG: usize = 50_000;

/// A scalar SQL expression of type text that changes whenever the catalog does, for that server version.
pub fn hash_expression(version: u32) -> String {
    format!("({})", sql("hash", version))
}

/// Takes a snapshot in one transaction, on a connection with no settings changed, and leaves it
/// so. Also gives the catalog hash as of that snapshot (empty where the dialect has none). Parts that
/// wait behind a lock are left out, to be fetched as needs.
///
/// The connection should be new: a role's default settings take effect only at login.
pub async fn take(upkeep: &mut Upkeep, progress: &Progress) -> Result<(Catalog, String), Error> {
    let mut greeting = upkeep.greeting().to_vec();
    greeting.iter_mut().filter(|(name, _)| name == "application_name").for_each(|(_, value)| value.clear());
    let version = announced_version(&greeting);
    let mut parts = read_facts(upkeep, &["session"], version).await?;
    let mut dialect = dialect(&greeting, loaded(&parts, "session"));
    if dialect == Dialect::Postgres {
        let taken = read_postgres(upkeep, progress).await;
        match finish(upkeep, taken).await {
            Ok((parts, hash)) => {
                apply_defaults(&mut greeting, loaded(&parts, "settings"));
                return Ok((build(upkeep, greeting, parts).await?, hash));
            }
            Err(error @ Error::Server { .. }) if !error.is_passing() => {
                tracing::warn!("cannot read pg_catalog, so new catalog queries will be forwarded: {error}");
                dialect = Dialect::Other;
            }
            Err(error) => return Err(error),
        }
    }
    let is_own = |name: &&str| {
        *name == "settings"
            || name.starts_with("other_")
            || dialect == Dialect::Redshift && name.starts_with("redshift_")
    };
    let names = SOURCES.iter().map(|source| source.name).filter(is_own).collect_vec();
    parts.extend(read_facts(upkeep, &names, version).await?);
    Ok((blocking(move || Catalog::new(dialect, greeting, parts)).await?, String::new()))
}

/// Meets a `Need::CatalogPart`. `None` if the warehouse's catalog no longer has that hash.
pub async fn add_part(
    upkeep: &mut Upkeep,
    catalog: &Catalog,
    hash: &str,
    part: &'static str,
    settings: &Settings,
) -> Result<Option<Catalog>, Error> {
    let Some(source) = Source::named(part).filter(|_| catalog.dialect() == Dialect::Postgres) else {
        return Ok(Some(catalog.clone()));
    };
    let settings = if source.deparsed.is_empty() { Settings::default() } else { settings.clone() };
    let outcome = read_again(upkeep, catalog, hash, &[source], &settings).await;
    let Some(mut outcome) = finish(upkeep, outcome).await? else { return Ok(None) };
    if let Some(error) = outcome.passing_error.or(outcome.essential_error) {
        return Err(error);
    }
    let (catalog, table) = (catalog.clone(), outcome.parts.remove(part).flatten());
    blocking(move || Some(catalog.with_part(&settings, source, table))).await
}

/// Meets a `Need::Estimates`. `None` if the warehouse's catalog no longer has that hash.
pub async fn renew_estimates(upkeep: &mut Upkeep, catalog: &Catalog, hash: &str) -> Result<Option<Catalog>, Error> {
    if catalog.dialect() != Dialect::Postgres {
        return Ok(None);
    }
    let aged = SOURCES.iter().filter(|source| source.has_estimates() && loaded(catalog.parts(), source.name).is_some());
    let aged = aged.collect_vec();
    let wanted = aged.iter().copied().filter(|source| source.load != Load::FirstUse).collect_vec();
    let outcome = read_again(upkeep, catalog, hash, &wanted, &Settings::default()).await;
    let Some(outcome) = finish(upkeep, outcome).await? else { return Ok(None) };
    outcome.essential_error.map_or(Ok(()), Err)?;
    let catalog = catalog.clone();
    blocking(move || Some(catalog.with_parts(&aged, outcome.parts))).await
}

fn dialect(greeting: &[(String, String)], session: Option<&Table>) -> Dialect {
    let banner = session.and_then(|table| Row::all(table).next()).map_or("", |row| row.text("version"));
    let is_postgres = banner.starts_with("PostgreSQL ") && !OTHER_ENGINES.iter().any(|name| banner.contains(name));
    match announced_version(greeting) / 10_000 {
        _ if banner.contains("Redshift") => Dialect::Redshift,
        major if is_postgres && KNOWN_VERSIONS.contains(&major) => Dialect::Postgres,
        _ => Dialect::Other,
    }
}

fn loaded<'a>(parts: &'a Parts, name: &str) -> Option<&'a Table> {
    parts.get(name)?.as_deref()
}

/// Outside any transaction.
async fn read_facts(upkeep: &mut Upkeep, names: &[&str], version: u32) -> Result<Parts, Error> {
    let sources = names.iter().filter_map(|name| Source::named(name));
    let requests = sources.map(|source| Request::fact(source, version)).collect_vec();
    let outcome = read(upkeep, &requests, Recovery::None, drop).await?;
    outcome.essential_error.map_or(Ok(outcome.parts), Err)
}

/// Inside the transaction. A relation that cannot be asked for counts as refused.
async fn read_sources(
    upkeep: &mut Upkeep,
    known: &Parts,
    sources: &[&'static Source],
    progress: impl FnMut(usize) + Send,
) -> Result<reader::Outcome, Error> {
    let (version, columns) = (announced_version(upkeep.greeting()), loaded(known, "system_columns"));
    let requests = sources.iter().filter_map(|source| Request::new(source, version, columns)).collect_vec();
    let mut outcome = read(upkeep, &requests, Recovery::Savepoint, progress).await?;
    let unasked = sources.iter().filter(|source| requests.iter().all(|request| request.source.name != source.name));
    outcome.parts.extend(unasked.map(|source| (source.name, None)));
    Ok(outcome)
}

/// Replaces the values in `greeting` with the role's defaults. A pooler sends the values that it saw first.
fn apply_defaults(greeting: &mut [(String, String)], settings: Option<&Table>) {
    for row in settings.into_iter().flat_map(Row::all) {
        if let Some((_, value)) = greeting.iter_mut().find(|(name, _)| name == row.text("name")) {
            row.text("shown").clone_into(value);
        }
    }
}

/// Reads the role's defaults in a transaction of their own, since the snapshot's transaction changes settings.
async fn read_defaults(upkeep: &mut Upkeep, version: u32) -> Result<Parts, Error> {
    upkeep.simple(&format!("BEGIN READ ONLY;\n{}", RESET_SESSION.join(";\n")), REASON).await?;
    let sections = [("session", "session"), ("settings", "postgres_settings")].into_iter();
    let requests = sections.filter_map(|(part, section)| {
        Some(Request { sql: sql(section, version), ..Request::fact(Source::named(part)?, version) })
    });
    let outcome = read(upkeep, &requests.collect_vec(), Recovery::None, drop).await;
    let outcome = finish(upkeep, outcome).await?;
    outcome.essential_error.or(outcome.passing_error).map_or(Ok(outcome.parts), Err)
}

/// Returns the parts and the hash. Leaves the transaction open.
async fn read_postgres(upkeep: &mut Upkeep, progress: &Progress) -> Result<(Parts, String), Error> {
    let version = announced_version(upkeep.greeting());
    let mut parts = read_defaults(upkeep, version).await?;
    let with_load = |loads: &[Load]| SOURCES.iter().filter(|source| loads.contains(&source.load)).collect_vec();
    let (total, mut done) = (with_load(&[Load::Core, Load::Eager, Load::EagerIfSmall]).len(), 0);
    let mut advance = |count: usize| {
        done += count;
        progress("catalog", done.min(total) as u64, total as u64);
    };

    let hash = begin(upkeep, version).await?;
    let layouts = read_sources(upkeep, &parts, Source::named("system_columns").as_slice(), drop).await?;
    layouts.essential_error.map_or(Ok(()), Err)?;
    parts.extend(layouts.parts);
    let core = read_sources(upkeep, &parts, &with_load(&[Load::Core]), &mut advance).await?;
    core.essential_error.map_or(Ok(()), Err)?;
    if let Some((name, _)) = core.parts.iter().find(|(_, table)| table.is_none()) {
        return Err(Error::Server { sqlstate: "42501".to_owned(), message: format!("the role cannot read {name}") });
    }
    parts.extend(core.parts);

    let is_small = loaded(&parts, "pg_attribute").is_some_and(|table| table.rows <= SMALL_CATALOG);
    let eager = with_load(if is_small { &[Load::Eager, Load::EagerIfSmall] } else { &[Load::Eager] });
    upkeep.simple(&sql("hurry", version), REASON).await?;
    let eager = read_sources(upkeep, &parts, &eager, &mut advance).await?;
    parts.extend(eager.parts);
    advance(total);
    Ok((parts, hash))
}

/// Indexes the parts, and has the warehouse sort the catalog's strings.
async fn build(upkeep: &mut Upkeep, greeting: Vec<(String, String)>, parts: Parts) -> Result<Catalog, Error> {
    let (catalog, strings) = blocking(move || {
        let catalog = Catalog::new(Dialect::Postgres, greeting, parts);
        let strings = catalog.strings_to_rank();
        (catalog, strings)
    })
    .await?;
    let ranks = Source::named("ranks").filter(|_| !strings.is_empty()).map(|source| Request {
        parameter: Some(serde_json::Value::from(strings).to_string()),
        ..Request::fact(source, catalog.version())
    });
    let ranks = read(upkeep, ranks.as_slice(), Recovery::None, drop).await?;
    Ok(catalog.with_parts(&[], ranks.parts))
}

/// `None` if the catalog has changed.
async fn read_again(
    upkeep: &mut Upkeep,
    catalog: &Catalog,
    hash: &str,
    sources: &[&'static Source],
    settings: &Settings,
) -> Result<Option<reader::Outcome>, Error> {
    if begin(upkeep, catalog.version()).await? != hash {
        return Ok(None);
    }
    let changed = settings.iter().filter(|(name, _)| Rendering::SETTINGS.contains(name));
    let pairs = changed.map(|(name, value)| [Some(name), Some(value)]).collect_vec();
    if !pairs.is_empty() {
        let query = |sql, parameters| Query { sql, parameters, result_formats: Formats::default(), reason: REASON };
        let changes = pairs.iter().map(|pair| query("SELECT pg_catalog.set_config($1, $2, true)", &pair[..]));
        let queries = changes.chain([query("SAVEPOINT part", &[])]).collect_vec();
        upkeep.pipeline(&queries, |_, _, _| {}).await?;
    }
    read_sources(upkeep, catalog.parts(), sources, drop).await.map(Some)
}

/// Starts the transaction, and gives the hash that it sees.
async fn begin(upkeep: &mut Upkeep, version: u32) -> Result<String, Error> {
    let answers = upkeep.simple(&format!("{};\n{}", sql("begin", version), sql("hash", version)), REASON).await?;
    let hash = answers.last().and_then(|answer| answer.rows.first()?.first()?.as_deref());
    Ok(String::from_utf8_lossy(hash.unwrap_or_default()).into_owned())
}

/// Ends the transaction, whatever came of it.
async fn finish<T>(upkeep: &mut Upkeep, outcome: Result<T, Error>) -> Result<T, Error> {
    let ended = upkeep.simple("ROLLBACK", REASON).await;
    outcome.and_then(|value| ended.map(|_| value))
}

/// Indexing a large catalog takes too long for a thread that serves clients.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| std::io::Error::other(error).into())
}
