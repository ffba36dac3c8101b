//! What a store leaves under `cache/` for the next process. Every function here blocks.
//!
//! A role has four files: its catalog, its profiles without row values, its profiles with them in
//! `values/`, and in `confirmed/` a note of when all were last confirmed.
//!
//! - `confirmed/` is removed before the first statement is forwarded, and written again at a clean
//!   stop. So a process that is killed leaves no note that is older than a write.
//! - `values/` is removed in the background after a possible write. Values that a killed process
//!   left have no note, so the next one hides them and removes their file.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io};

use parking_lot::{Mutex, RwLock};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

use super::ledger::{Ledger, MAX_PART_AGE};
use super::{Mark, Store, Ticket, sealed};
use crate::catalog::Catalog;
use crate::config::Config;

const FORMAT: &str = "store 2";
const NOTES: &str = "confirmed";
const VALUES: &str = "values";

pub struct Disk {
    folder: PathBuf,
    /// Has taken in every setting that decides what the files may hold.
    scope: Sha256,
    /// False while clients may write. Held while a note is written, and while the notes are removed.
    allows_notes: Mutex<bool>,
    /// Held from reading the profiles to replacing their files, so the newest are written last.
    saving: Mutex<()>,
    /// Set before a saver reads the write count, and read after a writer has raised it. So either
    /// the saver writes no values, or the writer requests their removal.
    may_have_values: AtomicBool,
    pub removal_request: Notify,
    /// Held for reading while a file is written. Once it is true, `state_dir` may be removed or another process's.
    is_closed: RwLock<bool>,
}

#[derive(Serialize, Deserialize)]
struct Note {
    hash: String,
    taken: Ticket,
    confirmed: Mark,
}

impl Disk {
    pub fn new(config: &Config) -> Self {
        let target = &config.warehouse.target;
        let scope = format!("{:?}", (&target.hosts, &target.database, &target.options));
        Self {
            folder: config.state_dir.join("cache"),
            scope: Sha256::new_with_prefix(scope),
            allows_notes: Mutex::new(true),
            saving: Mutex::new(()),
            may_have_values: AtomicBool::new(true),
            removal_request: Notify::new(),
            is_closed: RwLock::new(false),
        }
    }

    pub fn withdraw_confirmations(&self) {
        let mut allows_notes = self.allows_notes.lock();
        *allows_notes = false;
        self.remove_directory(NOTES);
    }

    /// Waits for the writes in progress, and makes later ones do nothing.
    pub fn close(&self) {
        *self.is_closed.write() = true;
    }

    pub fn allow_confirmations(&self) {
        *self.allows_notes.lock() = true;
    }

    /// Requests [`Disk::remove_values`]. This one does not block.
    pub fn request_value_removal(&self) {
        if self.may_have_values.load(Ordering::SeqCst) {
            self.removal_request.notify_one();
        }
    }

    /// Covers the roles that are no longer configured too.
    pub fn remove_values(&self) {
        let _saving = self.saving.lock();
        self.may_have_values.store(false, Ordering::SeqCst);
        self.remove_directory(VALUES);
    }

    /// Removes the files that no store has written for [`MAX_PART_AGE`], such as a removed role's.
    fn remove_expired_values(&self) {
        let _saving = self.saving.lock();
        for entry in fs::read_dir(self.folder.join(VALUES)).into_iter().flatten().flatten() {
            let modified = entry.metadata().and_then(|metadata| metadata.modified());
            if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age >= MAX_PART_AGE)) {
                fs::remove_file(entry.path()).ok();
            }
        }
    }

    fn remove_directory(&self, name: &str) {
        let path = self.folder.join(name);
        match fs::remove_dir_all(&path).and_then(|()| fs::File::open(&self.folder)?.sync_all()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!("cannot remove {}: {error}; remove it before a restart", path.display());
            }
            _ => {}
        }
    }

    /// A digest, since a role's name can hold any character.
    fn name(&self, role: &str) -> String {
        hex::encode(&self.scope.clone().chain_update(role).finalize()[..16])
    }
}

impl Store {
    pub fn catalog_path(&self) -> PathBuf {
        self.path("catalog")
    }

    fn path(&self, extension: &str) -> PathBuf {
        let disk = &self.shared.disk;
        disk.folder.join(disk.name(&self.role)).with_extension(extension)
    }

    fn get_path_in(&self, directory: &str) -> PathBuf {
        let disk = &self.shared.disk;
        disk.folder.join(directory).join(disk.name(&self.role))
    }

    /// The settings under which profiles were taken. Under others they are not used.
    fn profile_rules(&self) -> (Vec<String>, usize) {
        let profile = &self.shared.config.profile;
        (profile.never_sample.clone(), profile.max_values)
    }

    /// Runs `write_files`, unless the process has already saved its cache for a restart.
    pub fn write_unless_closed(&self, write_files: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let is_closed = self.shared.disk.is_closed.read();
        if *is_closed { Ok(()) } else { write_files() }
    }

    pub fn save_confirmation(&self) -> io::Result<()> {
        self.write_unless_closed(|| self.write_note())
    }

    pub fn save_profiles(&self) -> io::Result<()> {
        self.write_unless_closed(|| self.write_profiles())
    }

    fn write_note(&self) -> io::Result<()> {
        let allows_notes = self.shared.disk.allows_notes.lock();
        let state = self.state.read();
        let (Some(snapshot), Some(confirmed)) = (&state.snapshot, state.confirmed) else { return Ok(()) };
        let note = Note { hash: snapshot.hash.to_string(), taken: snapshot.taken, confirmed };
        let is_valid = !state.outdated && confirmed.ticket.writes == self.shared.writes();
        drop(state);
        if *allows_notes && is_valid { write(&self.get_path_in(NOTES), &note) } else { Ok(()) }
    }

    fn write_profiles(&self) -> io::Result<()> {
        let disk = &self.shared.disk;
        let _saving = disk.saving.lock();
        let ledger = self.state.read().profiles.clone();
        let values_path = self.get_path_in(VALUES);
        // Removed first, so that a full disk cannot keep values that have been dropped.
        fs::remove_file(&values_path).ok();
        write(&self.path("profiles"), &(self.profile_rules(), ledger.strip_values()))?;
        disk.may_have_values.store(true, Ordering::SeqCst);
        if ledger.has_values() && !self.has_unchecked_writes(&ledger) {
            write(&values_path, &(self.profile_rules(), ledger))?;
        }
        Ok(())
    }

    /// Drops the values that expire within `margin`, from memory and from the disk.
    pub(super) fn expire_values(&self, margin: Duration) -> io::Result<()> {
        self.shared.disk.remove_expired_values();
        let mut state = self.state.write();
        if !state.profiles.drop_expired(margin) {
            return Ok(());
        }
        state.data_version += 1;
        drop(state);
        self.save_profiles()
    }

    /// Loads the saved profiles, and the saved catalog if there is one. They count as confirmed only
    /// as of the saved note; without one, nothing is used until the warehouse confirms it.
    pub fn restore(&self, saved: Option<(Catalog, String)>) {
        let values_path = self.get_path_in(VALUES);
        let plain_ledger = self.read_ledger(&self.path("profiles"));
        let mut ledger = self.read_ledger(&values_path).or(plain_ledger).unwrap_or_default();
        let has_expired = ledger.drop_expired(Duration::ZERO);
        let note = read::<Note>(&self.get_path_in(NOTES));
        let note = note.filter(|note| saved.as_ref().is_some_and(|(_, hash)| *hash == note.hash));
        match &note {
            Some(note) => {
                ledger.checked_writes = Some(note.confirmed.ticket.writes);
                ledger.revalidate(&note.confirmed);
            }
            None => drop(fs::remove_file(&values_path)),
        }
        let taken = note.as_ref().map_or_else(|| self.ticket(), |note| note.taken);
        let snapshot = saved.map(|(catalog, hash)| self.survey(catalog, &hash, taken));
        if let Some(snapshot) = &snapshot {
            ledger.keep_unaltered(&snapshot.policies);
        }

        let mut state = self.state.write();
        state.confirmed = note.as_ref().map(|note| note.confirmed);
        state.estimated = note.map(|note| note.taken);
        state.snapshot = snapshot;
        state.profiles = ledger;
        if has_expired {
            self.request_save();
        }
    }

    /// Removes a file that cannot be used, since it may hold values that `never_sample` now covers.
    fn read_ledger(&self, path: &Path) -> Option<Ledger> {
        let saved = read::<((Vec<String>, usize), Ledger)>(path).filter(|(rules, _)| *rules == self.profile_rules());
        if saved.is_none() {
            fs::remove_file(path).ok();
        }
        saved.map(|(_, ledger)| ledger)
    }
}

fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    sealed::write(path, FORMAT, &postcard::to_stdvec(value).map_err(io::Error::other)?)
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    postcard::from_bytes(&sealed::read(path, FORMAT)?).ok()
}
