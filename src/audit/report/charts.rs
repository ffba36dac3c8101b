//! The two charts, as SVG in which a bucket is one unit wide and the plot 100 high.

use itertools::Itertools;

use super::sections::{grouped, seconds};
use super::{Activity, Savings};
use crate::audit::Route;

const SIDES: [(&str, &str); 2] = [("without", "without pgscout"), ("with", "with pgscout")];

pub(super) fn both(activity: &Activity, savings: &Savings) -> String {
    if activity.buckets.is_empty() {
        return String::new();
    }
    let [routes_title, load_title] = match savings.would_be {
        true => ["Would-be routes over time", "Would-be warehouse load"],
        false => ["Routes over time", "Warehouse load"],
    };
    card(routes_title, &routes(activity), activity) + &card(load_title, &load(activity, savings), activity)
}

fn card(title: &str, content: &str, activity: &Activity) -> String {
    let (first, last) = activity.slots().minmax().into_option().unwrap_or_default();
    let (from, to) = (time(first), time(last + activity.bucket_seconds));
    format!(
        r#"<section class="card chart"><h2>{title}</h2>{content}<footer><span>{from}</span><span>{to} UTC</span></footer></section>"#
    )
}

fn time(second: i64) -> String {
    jiff::Timestamp::from_second(second).unwrap_or_default().strftime("%F %T").to_string()
}

fn svg(class: &str, label: &str, activity: &Activity, shapes: &str) -> String {
    let slots = activity.slots().count();
    format!(
        r#"<svg class="{class}" viewBox="0 0 {slots} 100" preserveAspectRatio="none" role="img" aria-label="{label}">{shapes}</svg>"#
    )
}

fn legend<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let entries = entries.into_iter().map(|(class, label)| format!(r#"<span class="route {class}">{label}</span>"#));
    format!(r#"<div class="legend">{}</div>"#, entries.format(""))
}

/// Stacked bars.
fn routes(activity: &Activity) -> String {
    let peak = activity.buckets.values().map(|bucket| bucket.routes.iter().sum::<u64>()).max().unwrap_or(1);
    let mut bars = String::new();
    for (slot, start) in activity.slots().enumerate() {
        let mut top = 100.0;
        for (route, count) in Route::ALL.into_iter().zip(activity.at(start).routes).filter(|(_, count)| *count > 0) {
            let (route, height) = (route.as_str(), 100.0 * count as f64 / peak as f64);
            top -= height;
            bars += &format!(
                r#"<rect class="{route}" x="{slot}.1" y="{top:.2}" width="0.8" height="{height:.2}"><title>{route}: {} at {}</title></rect>"#,
                grouped(count),
                time(start),
            );
        }
    }
    format!(
        "{}<p>{} statements in {}</p>{}",
        legend(Route::ALL.map(|route| (route.as_str(), route.as_str()))),
        grouped(peak),
        seconds(activity.bucket_seconds as f64),
        svg("plot", "Statements by route over time", activity, &bars),
    )
}

/// Running totals of the statements that the warehouse gets, above strips that show when it is awake.
fn load(activity: &Activity, savings: &Savings) -> String {
    let peak = savings.without_proxy.statements.max(savings.with_proxy.statements).max(1);
    let mut lines = String::new();
    for (side, (class, _)) in SIDES.into_iter().enumerate() {
        let (mut total, mut points) = (0, "0,100".to_owned());
        for (end, start) in (1..).zip(activity.slots()) {
            total += activity.at(start).sent[side];
            points += &format!(" {end},{:.2}", 100.0 - 100.0 * total as f64 / peak as f64);
        }
        let slots = activity.slots().count();
        lines +=
            &format!(r#"<g class="{class}"><polygon points="{points} {slots},100"/><polyline points="{points}"/></g>"#);
    }
    let mut chart = format!(
        "{}<p>{} statements in all</p>{}",
        legend(SIDES),
        grouped(peak.unsigned_abs()),
        svg("plot", "Running total of statements that reach the warehouse", activity, &lines),
    );
    if let Some(awake) = &savings.awake {
        chart += "<small>Awake (estimate)</small>";
        for ((class, label), shares) in SIDES.into_iter().zip(awake) {
            let mut cells = shares.iter().enumerate().filter(|(_, share)| **share > 0.0).map(|(slot, share)| {
                // The briefest wake-up must still show.
                let opacity = 0.25 + 0.75 * share;
                format!(r#"<rect class="{class}" x="{slot}" width="1" height="100" fill-opacity="{opacity:.2}"/>"#)
            });
            chart += &svg("lane", &format!("When the warehouse is awake {label}"), activity, &cells.join(""));
        }
    }
    chart
}
