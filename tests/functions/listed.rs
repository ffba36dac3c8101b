//! The expressions in `lists/`, one a line, each in both formats. All must be answered locally, except
//! that a line may start with `declined:`, or with the first version that knows it, as in `16:`.

use crate::oracle::Oracle;

fn run(list: &str, startup: &[(&str, &str)]) {
    let mut oracle = Oracle::with(startup);
    let mut strays = Vec::new();
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with("--")) {
        let (expression, local) = match line.split_once(": ") {
            Some(("declined", rest)) => (rest, false),
            Some((version, rest)) if let Ok(version) = version.parse::<u32>() => (rest, oracle.version() >= version),
            _ => (line, true),
        };
        for binary in [false, true] {
            let outcome = oracle.compare(&format!("SELECT {expression}"), binary);
            strays.extend((outcome.is_ok() != local).then(|| format!("{line}\n    {outcome:?}")));
        }
    }
    strays.dedup();
    oracle.finish(0.0);
    assert!(strays.is_empty(), "took the other route:\n{}", strays.join("\n"));
}

#[test]
fn everyday_expressions() {
    run(include_str!("lists/everyday.sql"), &[]);
}

#[test]
fn resolution_follows_the_manual() {
    run(include_str!("lists/resolution.sql"), &[]);
}

#[test]
fn errors_and_huge_results_are_declined() {
    run(include_str!("lists/declined.sql"), &[]);
}

#[test]
fn output_settings_are_obeyed() {
    let startup = [
        ("timezone", "Asia/Kolkata"),
        ("extra_float_digits", "0"),
        ("bytea_output", "escape"),
        ("search_path", "shop"),
    ];
    run(include_str!("lists/settings.sql"), &startup);
}
