//! The query engine, compared with a real Postgres.

#[path = "../support/mod.rs"]
mod support;

mod generated;
mod grammar;
mod limits;
mod listed;
mod oracle;

/// The lines of a file of this folder, without comments. It is read at run time, so editing it needs no build.
fn lines_of(name: &str) -> Vec<String> {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine").join(name);
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("--")).map(str::to_owned).collect()
}
