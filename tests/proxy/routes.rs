//! The golden files in `routes/`: each statement, then `-> route: reason` as the audit log has it.
//!
//! A file is one connection. Set `PGSCOUT_UPDATE_GOLDEN` to write the files afresh.

use std::path::Path;

use crate::{last_record, rig};

#[test]
fn statements_take_the_routes_that_the_golden_files_show() {
    let rig = rig("");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/proxy/routes");
    for name in ["session", "catalog", "samples", "limits", "real", "transactions"] {
        let path = folder.join(name).with_extension("golden");
        let (golden, mut client) = (std::fs::read_to_string(&path).unwrap(), rig.connect("agent"));
        let mut found = String::new();
        for line in golden.lines().filter(|line| !line.starts_with("->")) {
            found += &format!("{line}\n");
            if !line.is_empty() && !line.starts_with('#') {
                let before = rig.relay.statements().len();
                client.query(line);
                let record = last_record(&rig);
                let route = record.route.unwrap();
                let was_sent = rig.relay.statements()[before..].iter().any(|sent| sent.starts_with(line));
                assert!(was_sent != route.is_local(), "{line} is logged as {route:?}");
                found += &format!("-> {}: {}\n", route.as_str(), record.reason);
            }
        }
        if std::env::var_os("PGSCOUT_UPDATE_GOLDEN").is_some() {
            std::fs::write(&path, &found).unwrap();
        } else {
            found.lines().zip(golden.lines()).for_each(|(found, golden)| assert_eq!(found, golden, "in {name}"));
            assert_eq!(found, golden);
        }
    }
}
