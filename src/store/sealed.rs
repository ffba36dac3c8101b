//! The files of the cache: a body, then a checksum. Both functions block.
//!
//! `format` names everything that decides what the body means. It seeds the checksum, with the
//! program's version, so a file of another format or version reads as damaged.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Replaces the file in one step, and makes its folder. Both are private to this user.
pub fn write(path: &Path, format: &str, body: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(body)?;
    file.write_all(&checksum(format, body))?;
    file.persist(path)?;
    Ok(())
}

/// `None` if the file is missing or damaged.
pub fn read(path: &Path, format: &str) -> Option<Vec<u8>> {
    let mut body = fs::read(path).ok()?;
    let stored = body.split_off(body.len().checked_sub(size_of::<u64>())?);
    (stored == checksum(format, &body)).then_some(body)
}

fn checksum(format: &str, body: &[u8]) -> [u8; size_of::<u64>()] {
    let seed = xxh3_64(format!("{} {format}", env!("CARGO_PKG_VERSION")).as_bytes());
    xxh3_64_with_seed(body, seed).to_le_bytes()
}
