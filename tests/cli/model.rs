//! Which requests the search model's download makes.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use pgscout::config::{DEFAULT_MODEL, DEFAULT_MODEL_REVISION};

use crate::assert_holds;
use crate::support::Site;

#[test]
fn the_default_model_is_pinned_and_offline_mode_makes_no_request() {
    let hub = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    let (sender, request_lines) = mpsc::channel();
    std::thread::spawn(move || {
        for mut socket in hub.incoming().flatten() {
            sender.send(BufReader::new(&socket).lines().next().unwrap().unwrap()).unwrap();
            socket.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").ok();
        }
    });
    let site = Site::new("search: {semantic: true}\nagents: {agent: {}}\nwarehouse: {billing: metered}");
    let cache = site.folder.path().join("hub");
    let snapshot =
        cache.join(format!("models--{}/snapshots/{DEFAULT_MODEL_REVISION}", DEFAULT_MODEL.replace('/', "--")));
    fs::create_dir_all(&snapshot).unwrap();
    fs::write(snapshot.join("config.json"), "{}").unwrap();
    let run_search = |offline| {
        let mut command = site.command("search");
        command.arg("orders").env("HF_ENDPOINT", &endpoint).env("HF_HUB_CACHE", &cache).env("NO_PROXY", "127.0.0.1");
        let output = command.env("HF_HUB_OFFLINE", offline).output().unwrap();
        assert_holds(&String::from_utf8(output.stdout).unwrap(), &["shop.orders"]);
        String::from_utf8(output.stderr).unwrap()
    };

    // `config.json` comes from the cache, so `tokenizer.json` is the first missing file.
    for offline in ["1", "true"] {
        assert_holds(&run_search(offline), &["tokenizer.json", "HF_HUB_OFFLINE"]);
        assert_eq!(request_lines.try_recv().ok(), None);
    }
    run_search("0");
    assert_holds(&request_lines.try_recv().unwrap(), &[&format!("/resolve/{DEFAULT_MODEL_REVISION}/tokenizer.json")]);
}
