//! The audit log, its commands and reports, and the admin listener.

#[path = "../support/mod.rs"]
mod support;

mod admin;
mod browser;
mod commands;
mod dashboard;
mod files;
mod observe;
mod recording;
mod savings;
mod state;
