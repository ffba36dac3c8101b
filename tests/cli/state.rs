//! One process at a time in a `state_dir`, and `pgscout sync` with and without a proxy there.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Site, output_of};
use crate::{assert_holds, error_of};

const COLUMNS: &str = "SELECT column_name FROM information_schema.columns WHERE table_name = 'late'";

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_second_proxy_is_refused_until_the_first_is_killed() {
    let site = Site::new("");
    let first = site.serve();
    let address = format!("127.0.0.1:{}", first.port());
    assert_holds(&error_of(&mut site.command("serve")), &["another pgscout", &address, "state_dir"]);
    site.connect(&first).must("SELECT * FROM shop.stores");

    drop(first);
    site.connect(&site.serve()).must("SELECT * FROM shop.stores");
}

#[test]
fn the_folder_is_made_private_unless_others_use_it() {
    let site = Site::new("");
    let (folder, other) = (site.state_dir(), site.state_dir().join("notes.txt"));
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    fs::write(&other, "").unwrap();
    assert_holds(&error_of(&mut site.command("serve")), &["open to other users", "state_dir"]);
    assert_eq!(mode(&folder), 0o755);

    fs::remove_file(other).unwrap();
    let _served = site.serve();
    assert_eq!(mode(&folder), 0o700);
}

#[test]
fn sync_fills_the_cache_for_a_proxy_that_never_reaches_the_warehouse() {
    let site = Site::new("");
    site.database.run("CREATE TABLE late (arrival date)");
    assert_holds(&output_of(&mut site.command("sync")), &["agent", "intern", "profiled"]);

    site.relay.sleep();
    assert_eq!(site.connect(&site.serve()).query(COLUMNS).value(), "arrival");
}

#[test]
fn sync_asks_a_running_proxy_even_in_a_deep_folder() {
    let site = Site::new("");
    for state_dir in [site.state_dir(), site.folder.path().join("deep".repeat(40))] {
        site.configure(&format!("state_dir: {}", state_dir.display()));
        site.database.run("DROP TABLE IF EXISTS late");
        let served = site.serve();
        site.relay.settle();
        site.database.run("CREATE TABLE late (arrival date)");
        assert_holds(&output_of(&mut site.command("sync")), &["agent", "intern", "profiled"]);

        site.relay.sleep();
        assert_eq!(site.connect(&served).query(COLUMNS).value(), "arrival");
        site.relay.wake();
    }
}
