//! Prometheus' text format. It needs no token, so it holds no SQL and nothing from the catalog.

use std::fmt::Display;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use itertools::Itertools;

use crate::audit::{Counters, LATENCY_BOUNDS_US, Route, Traffic};
use crate::server::Proxy;

pub async fn get(State(proxy): State<Arc<Proxy>>) -> impl IntoResponse {
    let (mut page, counters) = (Page::default(), proxy.log.counters());
    page.traffic(&counters, "statements_total", "Statements.", |traffic| traffic.statements);
    page.traffic(&counters, "statement_errors_total", "Statements that failed.", |traffic| traffic.errors);
    page.traffic(&counters, "rows_total", "Rows returned.", |traffic| traffic.rows);
    page.traffic(&counters, "result_bytes_total", "The size of the results.", |traffic| traffic.bytes);
    page.latency(&counters);

    let ((clients, upstream), (samples, sample_bytes)) = (proxy.connections(), proxy.stores.sample_usage());
    for (name, help, value) in [
        ("logins_total", "Logins accepted.", counters.logins),
        ("refused_logins_total", "Logins refused.", counters.refused_logins),
        ("mismatches_total", "Observed local answers that differed from the warehouse's.", counters.mismatches),
        ("client_connections", "Clients connected.", clients as u64),
        ("warehouse_connections", "Clients that hold a warehouse connection.", upstream as u64),
        ("samples", "Samples held in memory.", samples as u64),
        ("sample_bytes", "The size of the samples.", sample_bytes),
        ("audit_written_bytes_total", "Bytes written to the audit log.", counters.written_bytes),
        ("audit_unwritten_bytes", "Bytes waiting for the audit log.", counters.unwritten_bytes()),
        ("audit_failed_writes_total", "Attempts to write the audit log that failed.", counters.failed_writes),
        ("audit_failing", "1 while the audit log cannot be written.", proxy.log.failure().is_some().into()),
    ] {
        page.family(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help);
        page.sample(name, &[], value);
    }
    page.family(
        "catalog_age_seconds",
        "gauge",
        "Time since a role's catalog was confirmed. Absent until it is loaded.",
    );
    for store in proxy.stores.all() {
        if let Some(age) = store.age() {
            page.sample("catalog_age_seconds", &[("role", store.role())], age.as_secs_f64());
        }
    }
    page.family("build_info", "gauge", "The version.");
    page.sample("build_info", &[("version", env!("CARGO_PKG_VERSION"))], 1);
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.0)
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn family(&mut self, name: &str, kind: &str, help: &str) {
        self.0 += &format!("# HELP pgscout_{name} {help}\n# TYPE pgscout_{name} {kind}\n");
    }

    fn sample(&mut self, name: &str, labels: &[(&str, &str)], value: impl Display) {
        let escaped = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let labels = labels.iter().map(|(label, text)| format!(r#"{label}="{}""#, escaped(text))).join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        self.0 += &format!("pgscout_{name}{labels} {value}\n");
    }

    fn traffic(&mut self, counters: &Counters, name: &str, help: &str, value: fn(&Traffic) -> u64) {
        self.family(name, "counter", help);
        for (agent, routes) in counters.agents.iter().sorted_by_key(|(agent, _)| *agent) {
            for (route, traffic) in Route::ALL.into_iter().zip(routes) {
                self.sample(name, &[("agent", agent), ("route", route.as_str())], value(traffic));
            }
        }
    }

    fn latency(&mut self, counters: &Counters) {
        const NAME: &str = "statement_duration_seconds";
        self.family(NAME, "histogram", "How long statements took.");
        for route in Route::ALL {
            let (label, mut count) = (("route", route.as_str()), 0);
            let bounds = LATENCY_BOUNDS_US.iter().map(|&bound| (bound as f64 / 1e6).to_string());
            for (bound, statements) in bounds.chain(["+Inf".to_owned()]).zip(counters.latency[route as usize]) {
                count += statements;
                self.sample(&format!("{NAME}_bucket"), &[label, ("le", &bound)], count);
            }
            let totals = counters.agents.values().map(|routes| routes[route as usize].duration_us);
            self.sample(&format!("{NAME}_sum"), &[label], totals.fold(0, u64::saturating_add) as f64 / 1e6);
            self.sample(&format!("{NAME}_count"), &[label], count);
        }
    }
}
