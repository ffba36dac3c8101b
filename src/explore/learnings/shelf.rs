//! The file of learnings. It is replaced whole, so a crash leaves the old one or the new.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Learning, Note, judge};
use crate::explore::{Refusal, View};

const FILE: &str = "learnings.json";
const VERSION: u32 = 1;
const MAX_INSIGHT_CHARS: usize = 2000;
const MAX_CONTEXT_CHARS: usize = 2000;
const MAX_FOR_ONE_AGENT: usize = 2000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Book {
    version: u32,
    /// An id is never used again, so forgetting by a stale one harms nothing.
    next_id: i64,
    pub(super) learnings: Vec<Arc<Learning>>,
}

pub struct Saved {
    pub learning: Arc<Learning>,
    /// False if the same insight was there already.
    pub is_new: bool,
}

pub struct Shelf {
    folder: PathBuf,
    book: ArcSwap<Book>,
    /// Held by writers only, so that no reader waits for the disk.
    pen: Mutex<()>,
}

impl Shelf {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join(FILE);
        let book = read(&path).with_context(|| format!("cannot load {}; repair it or move it away", path.display()))?;
        Ok(Self { folder: folder.to_owned(), book: ArcSwap::from_pointee(book), pen: Mutex::new(()) })
    }

    /// A new `Arc` after every change.
    pub fn book(&self) -> Arc<Book> {
        self.book.load_full()
    }

    pub fn save(&self, view: &View, agent: &str, insight: &str, context: &str) -> Result<Saved, Refusal> {
        Refusal::unless_within("insight", insight, MAX_INSIGHT_CHARS)?;
        Refusal::unless_within("context", context, MAX_CONTEXT_CHARS)?;
        let scope = judge::admit(view, insight, context)?;

        let _pen = self.pen.lock();
        let mut book = Book::clone(&self.book());
        let is_known = |known: &&Arc<Learning>| {
            let tables = |scope: &'_ super::Scope| -> Vec<_> {
                scope.tables.iter().map(|subject| (subject.schema.clone(), subject.table.clone())).collect()
            };
            judge::says_the_same(&known.insight, insight)
                && tables(&known.scope) == tables(&scope)
                && Note::new(known, view).is_some()
        };
        if let Some(known) = book.learnings.iter().find(is_known) {
            return Ok(Saved { learning: known.clone(), is_new: false });
        }
        if book.learnings.iter().filter(|learning| learning.author == agent).count() >= MAX_FOR_ONE_AGENT {
            let advice = "make room with scout.forget_learning";
            return Err(Refusal::OverLimit(format!("an agent can keep {MAX_FOR_ONE_AGENT} learnings; {advice}")));
        }
        let learning = Arc::new(Learning {
            id: book.next_id,
            insight: insight.trim().to_owned(),
            context: context.trim().to_owned(),
            author: agent.to_owned(),
            role: view.role.clone(),
            saved_at: jiff::Timestamp::now(),
            scope,
        });
        book.next_id += 1;
        book.learnings.push(learning.clone());
        self.replace(book)?;
        Ok(Saved { learning, is_new: true })
    }

    pub fn forget(&self, view: &View, agent: &str, id: i64) -> Result<Arc<Learning>, Refusal> {
        let _pen = self.pen.lock();
        let mut book = Book::clone(&self.book());
        let at = book.learnings.iter().position(|learning| learning.id == id && Note::new(learning, view).is_some());
        let learning = book.learnings.remove(at.ok_or(Refusal::NoSuchLearning(id))?);
        if learning.author != agent {
            return Err(Refusal::NotTheAuthor(id));
        }
        self.replace(book)?;
        Ok(learning)
    }

    fn replace(&self, book: Book) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec_pretty(&book)?)?;
        file.as_file().sync_all()?;
        file.persist(self.folder.join(FILE))?;
        File::open(&self.folder)?.sync_all()?;
        self.book.store(Arc::new(book));
        Ok(())
    }
}

fn read(path: &Path) -> anyhow::Result<Book> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    if !path.try_exists()? {
        return Ok(Book { version: VERSION, next_id: 1, learnings: Vec::new() });
    }
    let bytes = std::fs::read(path)?;
    let Header { version } = serde_json::from_slice(&bytes)?;
    ensure!(version == VERSION, "it has format version {version}, which needs a newer pgscout");
    Ok(serde_json::from_slice(&bytes)?)
}
