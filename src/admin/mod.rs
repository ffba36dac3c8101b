//! The dashboard, metrics and health checks.
//!
//! Everything is answered from memory and from the audit log's files, so nothing here wakes the
//! warehouse. The page itself holds no data: it asks for that under `/api`, with the token.

mod catalog;
mod listener;
mod metrics;
mod overview;
mod page;
mod statements;

use std::sync::Arc;

use anyhow::anyhow;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::config::Admin;
use crate::server::Proxy;

/// No script but the page's own can run, and nothing can be loaded from elsewhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Listens, serves in the background, and returns the dashboard's link. The link holds the token
/// only if it was generated.
pub async fn start(settings: &Admin, proxy: Arc<Proxy>) -> anyhow::Result<String> {
    let listener = tokio::net::TcpListener::bind(settings.listen).await.map_err(|cause| {
        anyhow!("cannot listen on {} for the dashboard: {cause}; choose another admin.listen", settings.listen)
    })?;
    let address = listener.local_addr()?;
    let mut link = match address.ip().is_unspecified() {
        true => format!("http://localhost:{}/", address.port()),
        false => format!("http://{address}/"),
    };
    let token = match &settings.token {
        Some(token) => Token::of(token.expose_secret().as_bytes()),
        None => {
            let token = hex::encode(rand::random::<[u8; 16]>());
            // A browser never sends the part after `#`, so it reaches no log on the way.
            link += &format!("#token={token}");
            Token::of(token.as_bytes())
        }
    };
    tokio::spawn(axum::serve(listener::Bounded::new(listener), routes(proxy, token)).into_future());
    Ok(link)
}

fn routes(proxy: Arc<Proxy>, token: Token) -> Router {
    let overview = Arc::new(overview::Overview::new(proxy.clone()));
    let api = Router::new()
        .route("/overview", get(overview::get).with_state(overview))
        .route("/status", get(overview::status))
        .route("/statements", get(statements::get))
        .route("/tables", get(catalog::tables))
        .route("/table", get(catalog::table))
        .route("/learnings", get(catalog::learnings))
        .layer(middleware::from_fn_with_state(token, require_token));
    page::routes()
        .nest("/api", api)
        .route("/metrics", get(metrics::get))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .layer(middleware::map_response(add_headers))
        .with_state(proxy)
}

/// A digest, so that comparing takes the same time whatever is offered.
#[derive(Clone, Copy)]
struct Token([u8; 32]);

impl Token {
    fn of(text: &[u8]) -> Self {
        Self(Sha256::digest(text).into())
    }
}

async fn require_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    let credentials = request.headers().get(header::AUTHORIZATION).map_or(&[][..], HeaderValue::as_bytes);
    match credentials.split_at_checked("Bearer ".len()) {
        Some((scheme, offered))
            if scheme.eq_ignore_ascii_case(b"Bearer ") && bool::from(Token::of(offered).0.ct_eq(&token.0)) =>
        {
            next.run(request).await
        }
        _ => {
            let advice = "send the admin token as \"Authorization: Bearer TOKEN\"\n";
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice).into_response()
        }
    }
}

async fn add_headers(response: Response) -> impl IntoResponse {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        // The listener limits how long a connection lives, and must not cut a later request short.
        (header::CONNECTION, "close"),
    ];
    (headers, response)
}

/// A missing catalog does not count: the proxy forwards meanwhile, and it takes a client to make it retry.
async fn readiness(State(proxy): State<Arc<Proxy>>) -> Result<&'static str, Failure> {
    match obstacle(&proxy) {
        Some(why) => Err((StatusCode::SERVICE_UNAVAILABLE, why + "\n")),
        None => Ok("ready\n"),
    }
}

/// Why a new client would be turned away.
fn obstacle(proxy: &Proxy) -> Option<String> {
    let failure = proxy.log.failure().map(|cause| format!("the audit log cannot be written: {cause}"));
    failure.or_else(|| proxy.is_draining().then(|| "the proxy is shutting down".into()))
}

type Failure = (StatusCode, String);
type Reply = Result<Json<serde_json::Value>, Failure>;

fn internal(error: impl ToString) -> Failure {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}

/// Keeps files and whole catalogs off the threads that serve agents.
async fn blocking(work: impl FnOnce() -> Result<serde_json::Value, Failure> + Send + 'static) -> Reply {
    tokio::task::spawn_blocking(work).await.map_err(internal)?.map(Json)
}
