//! Reads the files, forwards or backwards, while the proxy may be appending to them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::line::MAX_LINE_BYTES;
use super::{Record, VERSION, files};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} has records of format version {version}, and this pgscout reads version {VERSION}: upgrade it", path.display())]
    Newer { path: PathBuf, version: u64 },
}

fn reading(path: &Path) -> impl Fn(io::Error) -> ReadError {
    move |cause| ReadError::Io { path: path.to_owned(), cause }
}

/// A place between two lines. The default is the start of the log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Cursor {
    /// Only ever compared with the names in the folder.
    pub file: String,
    pub offset: u64,
}

impl Cursor {
    /// The start of the first file that can hold a record of `since` or later.
    pub fn since(folder: &Path, since: Option<Timestamp>) -> Result<Self, ReadError> {
        let names = files::list(folder).map_err(reading(folder))?;
        let is_earlier = |name: &String| files::begun_at(name).zip(since).is_some_and(|(begun, since)| begun < since);
        Ok(Self { file: names.into_iter().take_while(is_earlier).last().unwrap_or_default(), offset: 0 })
    }
}

/// Reads onwards from a [`Cursor`].
pub struct Reader {
    folder: PathBuf,
    cursor: Cursor,
    /// The cursor's file, and whether a later one existed before it was opened, so that it is finished.
    open: Option<(PathBuf, BufReader<File>, bool)>,
    line: Vec<u8>,
    damaged: u64,
}

impl Reader {
    pub fn new(folder: &Path, cursor: Cursor) -> Self {
        Self { folder: folder.to_owned(), cursor, open: None, line: Vec::new(), damaged: 0 }
    }

    /// How many lines were skipped because they are not records.
    pub fn damaged(&self) -> u64 {
        self.damaged
    }

    /// `None` at the end of what has been written. Ask again later for more.
    pub fn next_record(&mut self) -> Result<Option<Record>, ReadError> {
        loop {
            let Some((path, file, is_finished)) = &mut self.open else {
                if self.open_file()? {
                    continue;
                }
                return Ok(None);
            };
            self.line.clear();
            let length = file.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut self.line).map_err(reading(path))?;
            let is_whole = self.line.ends_with(b"\n") || length == MAX_LINE_BYTES;
            if !is_whole && !*is_finished {
                self.open = None;
                return Ok(None);
            }
            if length == 0 {
                self.open = None;
                self.leave_file()?;
                continue;
            }
            let parsed = parse(&self.line, path).inspect_err(|_| self.line.clear());
            if parsed.is_err() {
                // The cursor stays before the line, so that the next call meets it again.
                self.open = None;
            }
            self.cursor.offset += self.line.len() as u64;
            match parsed? {
                Some(record) => return Ok(Some(record)),
                None => self.damaged += 1,
            }
        }
    }

    /// Opens the cursor's file, or if that is gone the next one.
    fn open_file(&mut self) -> Result<bool, ReadError> {
        let names = files::list(&self.folder).map_err(reading(&self.folder))?;
        for name in names.iter().filter(|name| **name >= self.cursor.file) {
            let path = self.folder.join(name);
            let Some(mut file) = open_if_present(&path)? else { continue };
            if *name != self.cursor.file {
                self.cursor = Cursor { file: name.clone(), offset: 0 };
            }
            file.seek(SeekFrom::Start(self.cursor.offset)).map_err(reading(&path))?;
            self.open = Some((path, BufReader::with_capacity(1 << 16, file), Some(name) != names.last()));
            return Ok(true);
        }
        Ok(false)
    }

    fn leave_file(&mut self) -> Result<(), ReadError> {
        let names = files::list(&self.folder).map_err(reading(&self.folder))?;
        if let Some(file) = names.into_iter().find(|name| *name > self.cursor.file) {
            self.cursor = Cursor { file, offset: 0 };
        }
        Ok(())
    }
}

/// Retention can delete a file after it was listed.
fn open_if_present(path: &Path) -> Result<Option<File>, ReadError> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some).map_err(reading(path)),
    }
}

/// `None` for a damaged line.
fn parse(line: &[u8], path: &Path) -> Result<Option<Record>, ReadError> {
    #[derive(Deserialize)]
    struct AnyVersion {
        version: u64,
    }

    let Ok(line) = str::from_utf8(line) else { return Ok(None) };
    if let Ok(record @ Record { version: VERSION, .. }) = serde_json::from_str(line) {
        return Ok(Some(record));
    }
    match serde_json::from_str(line) {
        Ok(AnyVersion { version }) if version > VERSION.into() => Err(ReadError::Newer { path: path.into(), version }),
        _ => Ok(None),
    }
}

/// The end of the log.
#[derive(Default, Serialize)]
pub struct Latest {
    /// Newest last.
    pub records: Vec<Record>,
    /// Where to read on from.
    pub cursor: Cursor,
    /// Whether the search stopped with older records unread.
    pub more: bool,
    pub damaged: u64,
}

/// A search from the end of the log backwards.
pub struct Search<'a> {
    /// It goes no further back than this.
    pub after: Cursor,
    pub limit: usize,
    /// It gives up after reading about this much.
    pub max_bytes: u64,
    /// Only the lines that hold these bytes are parsed.
    pub needle: &'a [u8],
}

impl Search<'_> {
    pub fn latest(&self, folder: &Path, wanted: impl Fn(&Record) -> bool) -> Result<Latest, ReadError> {
        let needle = memchr::memmem::Finder::new(self.needle);
        let mut found = Latest::default();
        let mut searched = 0;
        let names = files::list(folder).map_err(reading(folder))?;
        'search: for name in names.into_iter().rev().take_while(|name| *name >= self.after.file) {
            let path = folder.join(&name);
            let Some(file) = open_if_present(&path)? else { continue };
            let start = if name == self.after.file { self.after.offset } else { 0 };
            let length = file.metadata().map_err(reading(&path))?.len();
            let mut end = files::line_start(&file, length).map_err(reading(&path))?;
            if found.cursor.file.is_empty() {
                found.cursor = Cursor { file: name, offset: end };
            }
            while end > start {
                let chunk = lines_between(&file, start, end).map_err(reading(&path))?;
                for line in lines_backwards(&chunk) {
                    if found.records.len() == self.limit || searched > self.max_bytes {
                        found.more = true;
                        break 'search;
                    }
                    searched += line.len() as u64;
                    if needle.find(line).is_some() {
                        let record = parse(line, &path)?;
                        found.damaged += u64::from(record.is_none());
                        found.records.extend(record.filter(&wanted));
                    }
                }
                end -= chunk.len() as u64;
            }
        }
        found.records.reverse();
        Ok(found)
    }
}

/// Some whole lines that end at `end`: at least one byte.
fn lines_between(file: &File, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let from = end.saturating_sub(MAX_LINE_BYTES as u64).max(start);
    let mut chunk = files::read_range(file, from, end)?;
    if let Some(newline) = memchr::memchr(b'\n', &chunk[..chunk.len() - 1]).filter(|_| from > start) {
        chunk.drain(..=newline);
    }
    Ok(chunk)
}

fn lines_backwards(mut chunk: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = memchr::memrchr(b'\n', chunk.split_last()?.1).map_or(0, |at| at + 1);
        let line;
        (chunk, line) = chunk.split_at(start);
        Some(line)
    })
}
