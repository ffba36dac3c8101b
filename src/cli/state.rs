//! The lock on `state_dir`, and how other commands find the proxy that holds it.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::Context;

use crate::config::Config;

/// Locked by the kernel, so it is free again however its holder ends. It holds the proxy's address.
const LOCK: &str = "pgscout.lock";

/// Keeps other processes out of `state_dir` for as long as it lives.
pub struct StateLock {
    file: File,
}

impl StateLock {
    /// Makes the folder if need be, with mode 0700. `None` if another process holds it.
    pub fn acquire(config: &Config) -> anyhow::Result<Option<Self>> {
        let folder = &config.state_dir;
        Self::lock(folder).map_err(|cause| {
            anyhow::anyhow!(
                "cannot use {}: {cause}; set state_dir to a folder of its own that this user can write",
                folder.display()
            )
        })
    }

    fn lock(folder: &Path) -> io::Result<Option<Self>> {
        make_private(folder)?;
        let file = File::options().append(true).create(true).mode(0o600).open(folder.join(LOCK))?;
        match file.try_lock() {
            Ok(()) => file.set_len(0).map(|()| Some(Self { file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Records where the holder's proxy listens.
    pub fn publish(&self, address: SocketAddr) -> anyhow::Result<()> {
        (&self.file).write_all(format!("{}\n", reachable(address)).as_bytes()).context("cannot write to state_dir")
    }

    /// Where the holder listens, for a caller that [`StateLock::acquire`] turned away. `None` while
    /// the holder is still starting, or if it is no proxy.
    pub fn address(config: &Config) -> Option<SocketAddr> {
        fs::read_to_string(config.state_dir.join(LOCK)).ok()?.strip_suffix('\n')?.parse().ok()
    }
}

fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    if folder.metadata()?.permissions().mode() & 0o077 == 0 {
        return Ok(());
    }
    // Closing a shared folder such as /tmp would lock everyone else out of it.
    let is_expected =
        |entry: fs::DirEntry| ["audit", "cache", "lost+found"].iter().any(|name| entry.file_name() == *name);
    if !folder.join(LOCK).exists() && !fs::read_dir(folder)?.flatten().all(is_expected) {
        return Err(io::Error::other("it holds other files, and is open to other users"));
    }
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// An address that this machine can connect to, for a listener that may be on all of them.
pub fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        SocketAddr::V4(any) if any.ip().is_unspecified() => (Ipv4Addr::LOCALHOST, any.port()).into(),
        SocketAddr::V6(any) if any.ip().is_unspecified() => (Ipv6Addr::LOCALHOST, any.port()).into(),
        address => address,
    }
}
