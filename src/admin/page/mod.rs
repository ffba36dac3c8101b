//! The dashboard's files, built into the binary.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const STYLE: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 11] = [
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("icon.svg")),
    ("/report.css", STYLE, crate::audit::report::STYLE),
    ("/dashboard.css", STYLE, include_str!("dashboard.css")),
    ("/main.js", SCRIPT, include_str!("main.js")),
    ("/api.js", SCRIPT, include_str!("api.js")),
    ("/dom.js", SCRIPT, include_str!("dom.js")),
    ("/overview.js", SCRIPT, include_str!("overview.js")),
    ("/statements.js", SCRIPT, include_str!("statements.js")),
    ("/catalog.js", SCRIPT, include_str!("catalog.js")),
    ("/learnings.js", SCRIPT, include_str!("learnings.js")),
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES
        .into_iter()
        .fold(Router::new(), |router, (path, kind, content)| router.route(path, get(([(CONTENT_TYPE, kind)], content))))
}
