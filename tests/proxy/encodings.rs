//! Tools and the proxy's own messages use the client's encoding.

use crate::rig;
use crate::support::message::{bind_with, execute, parse, sync};
use crate::support::{Message, Reply};

fn has_bytes(reply: &Reply, tag: u8, expected: &[u8]) -> bool {
    let mut bodies = reply.messages.iter().filter(|message| message.tag == tag).map(|message| &message.body);
    bodies.any(|body| body.windows(expected.len()).any(|window| window == expected))
}

#[test]
fn tools_and_previews_convert_text() {
    let rig = rig("limits: {max_rows: 150}");
    let mut owner = rig.connect("agent");
    for (index, (encoding, word)) in
        [("LATIN1", "größe"), ("WIN1251", "заказ"), ("SJIS", "表示")].into_iter().enumerate()
    {
        owner.must(&format!("CREATE TABLE shop.{word} AS SELECT '{word}' AS label FROM generate_series(1, 200)"));
        let conversion = format!("SELECT convert_to('{word}', '{encoding}')");
        let encoded = rig.database.connect("agent").extended(&conversion, &[], true).raw_rows()[0][0].clone().unwrap();
        let mut client = match index {
            0 => rig.connect_with("agent", &[("client_encoding", encoding)]),
            _ => rig.connect("agent"),
        };
        client.must(&format!("SET client_encoding = {encoding}"));

        let pieces: [&[u8]; 5] =
            [b"SELECT table_name AS ", &encoded, b" FROM scout.describe_tables('", &encoded, b"')\0"];
        let reply = client.exchange(&[Message::new(b'Q', pieces.concat())]);
        assert_eq!(reply.raw_rows(), [[Some(encoded.clone())]], "{encoding}");
        assert!(has_bytes(&reply, b'T', &encoded), "{encoding}");

        let statement = parse("", "SELECT table_name FROM scout.describe_tables($1)", &[]);
        let reply =
            client.exchange(&[statement, bind_with("", "", &[], &[Some(&encoded)], &[1]), execute("", 0), sync()]);
        assert_eq!(reply.raw_rows(), [[Some(encoded.clone())]], "{encoding}");

        owner.must(&format!("ALTER TABLE shop.{word} RENAME TO words_{index}"));
        let overflow = client.query(&format!("TABLE shop.words_{index}"));
        assert!(has_bytes(&overflow, b'E', &[b"\n", &encoded[..], b"\n"].concat()), "{encoding}");
    }

    owner.must("COMMENT ON TABLE shop.stores IS '店'");
    let mut client = rig.connect_with("agent", &[("client_encoding", "LATIN1")]);
    assert_eq!(client.query("SELECT * FROM scout.describe_tables('stores')").sqlstate().unwrap(), "22P05");
}
