//! The log's files: their names, and appending to them in whole lines.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::line::MAX_LINE_BYTES;
use crate::config::Audit;

/// A file is named after the moment it was begun, so names sort in time order.
const NAME: &str = "%Y-%m-%dT%H-%M-%S%.6fZ.jsonl";
/// Holds a number above that of every connection in the log.
const CONNECTIONS: &str = "next-connection";
/// Connection numbers are reserved this many at a time.
const CONNECTION_BLOCK: u64 = 1000;

/// The names of the files, oldest first. A folder that does not exist has none.
pub(super) fn list(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = Vec::new();
    for entry in entries {
        names.extend(entry?.file_name().into_string().ok().filter(|name| name.ends_with(".jsonl")));
    }
    names.sort();
    Ok(names)
}

/// `None` for a file that the log did not name.
pub(super) fn begun_at(name: &str) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(jiff::civil::DateTime::strptime(NAME, name).ok()?).ok()
}

/// The position after the last newline before `end`. No line is long enough for it to be far away.
pub(super) fn line_start(file: &File, end: u64) -> io::Result<u64> {
    let from = end.saturating_sub(MAX_LINE_BYTES as u64);
    let newline = memchr::memrchr(b'\n', &read_range(file, from, end)?);
    Ok(newline.map_or(from, |at| from + at as u64 + 1))
}

pub(super) fn read_range(file: &File, from: u64, to: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (to - from) as usize];
    file.read_exact_at(&mut bytes, from)?;
    Ok(bytes)
}

pub(super) struct Appender {
    folder: PathBuf,
    file_bytes: u64,
    retention: Option<Duration>,
    /// When the newest file was begun.
    newest: Option<Timestamp>,
    /// The file being written, and the day it is for. Each run begins its own.
    current: Option<(PathBuf, jiff::civil::Date)>,
    /// Where the current file's last whole line ends, if a failed write may have left more.
    torn_at: Option<u64>,
    reserved: u64,
}

impl Appender {
    pub fn open(folder: &Path, settings: &Audit) -> io::Result<Self> {
        let newest = list(folder)?.into_iter().rev().find_map(|name| Some((begun_at(&name)?, name)));
        if let Some((_, name)) = &newest {
            mend(&folder.join(name))?;
        }
        let reserved = io::read_to_string(open(&folder.join(CONNECTIONS), OpenOptions::new().write(true))?)?;
        let appender = Self {
            folder: folder.to_owned(),
            file_bytes: settings.file_bytes,
            retention: settings.retention,
            newest: newest.map(|(time, _)| time),
            current: None,
            torn_at: None,
            reserved: reserved.trim().parse().unwrap_or(1),
        };
        appender.expire();
        Ok(appender)
    }

    pub fn unused_connection(&self) -> u64 {
        self.reserved
    }

    /// Makes sure that the next run starts its numbers at `next` or above.
    pub fn reserve_connections(&mut self, next: u64) -> io::Result<()> {
        if next > self.reserved {
            let reserved = next.next_multiple_of(CONNECTION_BLOCK);
            // Overwriting in place needs no free space, and a crash cannot leave the file empty.
            let file = open(&self.folder.join(CONNECTIONS), OpenOptions::new().write(true))?;
            file.write_all_at(format!("{reserved:20}\n").as_bytes(), 0)?;
            self.reserved = reserved;
        }
        Ok(())
    }

    /// Removes from `lines` the ones that are now in a file. After an error the rest are still there.
    pub fn append(&mut self, lines: &mut Vec<u8>, now: Timestamp) -> io::Result<()> {
        let mut written = 0;
        let result = self.append_counting(lines, now, &mut written);
        lines.drain(..written);
        result
    }

    fn append_counting(&mut self, lines: &[u8], now: Timestamp, written: &mut usize) -> io::Result<()> {
        let today = Offset::UTC.to_datetime(now).date();
        while *written < lines.len() {
            let Some((path, day)) = &self.current else {
                self.begin_file(now, today)?;
                continue;
            };
            // Opening it for each batch means that no record goes to a file that was moved or deleted.
            let mut file = open(path, OpenOptions::new().append(true))?;
            let day = *day;
            self.cut_torn_line(&file)?;
            let length = file.metadata()?.len();
            let rest = &lines[*written..];
            let room = usize::try_from(self.file_bytes.saturating_sub(length)).unwrap_or(usize::MAX);
            let mut fitting = whole_lines(rest, room);
            if length == 0 && fitting == 0 {
                fitting = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
            }
            if fitting == 0 || day != today {
                self.begin_file(now, today)?;
                continue;
            }
            if let Err(error) = file.write_all(&rest[..fitting]) {
                let reached = file.metadata().map_or(0, |metadata| metadata.len().saturating_sub(length));
                let whole = whole_lines(rest, reached as usize);
                *written += whole;
                self.torn_at = Some(length + whole as u64);
                self.cut_torn_line(&file)?;
                return Err(error);
            }
            *written += fitting;
        }
        Ok(())
    }

    fn cut_torn_line(&mut self, file: &File) -> io::Result<()> {
        if let Some(end) = self.torn_at {
            if file.metadata()?.len() > end {
                file.set_len(end)?;
            }
            self.torn_at = None;
        }
        Ok(())
    }

    fn begin_file(&mut self, now: Timestamp, today: jiff::civil::Date) -> io::Result<()> {
        // The clock can be set back, but names must not go back with it.
        let after_newest = self.newest.and_then(|time| time.checked_add(SignedDuration::from_micros(1)).ok());
        let begun = now.max(after_newest.unwrap_or(now));
        self.newest = Some(begun);
        let path = self.folder.join(begun.strftime(NAME).to_string());
        open(&path, OpenOptions::new().append(true))?;
        self.current = Some((path, today));
        self.expire();
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.current.as_ref().map_or(Ok(()), |(path, _)| open(path, OpenOptions::new().append(true))?.sync_data())
    }

    /// Deletes the files last written before the retention period. Failing to is no reason to stop logging.
    fn expire(&self) {
        let Some(retention) = self.retention else { return };
        let expired = list(&self.folder).and_then(|names| {
            for path in names.iter().filter(|name| begun_at(name).is_some()).map(|name| self.folder.join(name)) {
                if fs::metadata(&path)?.modified()?.elapsed().is_ok_and(|age| age > retention) {
                    fs::remove_file(path)?;
                }
            }
            Ok(())
        });
        if let Err(error) = expired {
            tracing::warn!("cannot delete expired audit files in {}: {error}", self.folder.display());
        }
    }
}

/// Makes the file and its folder if need be, for their owner alone.
fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    options.read(true).create(true).mode(0o600).open(path)
}

/// The length of the whole lines within the first `limit` bytes.
fn whole_lines(lines: &[u8], limit: usize) -> usize {
    memchr::memrchr(b'\n', &lines[..limit.min(lines.len())]).map_or(0, |at| at + 1)
}

/// A crash can stop a write part of the way through a line. A record that lacks only its newline gets
/// one, and a fragment is removed.
fn mend(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let start = line_start(&file, length)?;
    if start == length {
        return Ok(());
    }
    let tail = read_range(&file, start, length)?;
    let mut file = OpenOptions::new().append(true).open(path)?;
    if serde_json::from_slice::<serde::de::IgnoredAny>(&tail).is_ok() {
        return file.write_all(b"\n");
    }
    tracing::warn!("removed {} bytes of an unfinished record from the end of {}", tail.len(), path.display());
    file.set_len(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_rotate_by_day_and_keep_their_order_when_the_clock_goes_back() {
        let folder = tempfile::tempdir().unwrap();
        let settings = Audit { enabled: true, literals: None, file_bytes: 1 << 20, retention: None };
        let mut appender = Appender::open(folder.path(), &settings).unwrap();
        for (line, time) in
            [("1\n", "02T23:59:58"), ("2\n", "02T23:59:59"), ("3\n", "03T00:00:00"), ("4\n", "01T12:00:00")]
        {
            appender.append(&mut line.into(), format!("2030-01-{time}Z").parse().unwrap()).unwrap();
        }
        let names = list(folder.path()).unwrap();
        assert_eq!(names[0], "2030-01-02T23-59-58.000000Z.jsonl");
        let texts: Vec<_> = names.iter().map(|name| fs::read_to_string(folder.path().join(name)).unwrap()).collect();
        assert_eq!(texts, ["1\n2\n", "3\n", "4\n"]);
    }
}
