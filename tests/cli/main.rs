//! The commands, run as a user runs them.

#[path = "../support/mod.rs"]
mod support;

mod demo;
mod errors;
mod model;
mod signals;
mod state;
mod warehouse;

use std::process::Command;

/// The error of a command that has to fail: one line, after any progress, and without a password.
#[track_caller]
fn error_of(command: &mut Command) -> String {
    let output = command.env("PGSCOUT_LOG", "warn").output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{text}");
    assert!(!text.contains("-pw"), "{text}");
    let lines: Vec<_> = text.lines().filter(|line| !line.ends_with("...")).collect();
    assert!(lines.len() == 1 && lines[0].starts_with("pgscout: "), "{text}");
    lines[0].to_owned()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
