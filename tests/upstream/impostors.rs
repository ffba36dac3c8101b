//! Servers that are not Postgres, or do not know the password.

use std::assert_matches;
use std::io::{Read, Write};
use std::net::TcpListener;

use pgscout::upstream::Error;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::server::refusal;

/// Answers each request with the next reply, and then waits for the caller to hang up.
async fn dial_mock(replies: Vec<Vec<u8>>, options: &str) -> Error {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgresql://agent:agent-pw@{}/postgres?{options}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut socket, _) = listener.accept()?;
        let mut replies = replies.into_iter();
        while socket.read(&mut [0; 1024])? > 0 {
            socket.write_all(&replies.next().unwrap_or_default())?;
        }
        std::io::Result::Ok(())
    });
    refusal(&url).await
}

fn authentication(step: u32, body: &[u8]) -> Vec<u8> {
    [b"R", &(body.len() as u32 + 8).to_be_bytes()[..], &step.to_be_bytes(), body].concat()
}

#[tokio::test]
async fn a_welcome_before_the_end_of_scram_is_refused() {
    let replies = vec![authentication(10, b"SCRAM-SHA-256\0\0"), authentication(0, b"")];
    assert!(dial_mock(replies, "sslmode=disable").await.to_string().contains("did not prove"));
}

#[tokio::test]
async fn a_web_server_is_named_as_no_postgres() {
    for options in ["sslmode=disable", "sslmode=prefer"] {
        let error = dial_mock(vec![b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec()], options).await;
        assert!(error.to_string().ends_with("check that the URL names a Postgres server"), "{error}");
    }
}

#[tokio::test]
async fn silence_ends_at_the_connect_timeout() {
    let error = dial_mock(Vec::new(), "sslmode=disable&connect_timeout=1").await;
    assert!(error.is_passing() && error.to_string().contains("timed out"), "{error}");
}

#[tokio::test]
async fn random_login_steps_end_in_an_error() {
    let mut random = StdRng::seed_from_u64(7);
    for _ in 0..60 {
        let mut step = || {
            let body: Vec<u8> = (0..random.random_range(0..9)).map(|_| random.random()).collect();
            authentication(random.random_range(1..13), &body)
        };
        let error = dial_mock(vec![step(), step()], "sslmode=disable").await;
        assert_matches!(error, Error::Insecure(_) | Error::Protocol(_));
    }
}
