//! A report as one HTML page, with no script and no outside request.

use html_escape::encode_text;
use itertools::Itertools;

use super::{Column, Figure, Report, Section, charts};

/// The dashboard builds on it.
pub const STYLE: &str = include_str!("report.css");

impl Report {
    pub fn html(&self) -> String {
        format!(
            include_str!("report.html"),
            style = STYLE,
            summary = encode_text(&self.summary()),
            body = self.html_body(),
        )
    }

    /// The figures, the charts and the tables. All text in it is escaped.
    pub fn html_body(&self) -> String {
        let figures = self.figures().iter().map(figure).join("");
        let sections = self.sections().iter().map(section).join("\n");
        let charts = charts::both(&self.totals.activity, &self.savings);
        format!("<div class=\"figures\">{figures}</div>\n<div class=\"cards\">{charts}\n{sections}</div>")
    }
}

fn figure(figure: &Figure) -> String {
    let (value, detail) = (encode_text(&figure.value), encode_text(&figure.detail));
    format!(r#"<div class="card figure"><h2>{}</h2><strong>{value}</strong><p>{detail}</p></div>"#, figure.label)
}

fn section(section: &Section) -> String {
    let cell = |tag: &str, column: &Column, text: &str| match (column, encode_text(text)) {
        (Column::Sql(_), text) if tag == "td" => format!(r#"<td class="sql"><code>{text}</code></td>"#),
        (Column::Number(_), text) => format!(r#"<{tag} class="number">{text}</{tag}>"#),
        (_, text) => format!("<{tag}>{text}</{tag}>"),
    };
    let head = section.columns.iter().map(|column| cell("th", column, column.heading())).join("");
    let row =
        |row: &Vec<String>| section.columns.iter().zip(row).map(|(column, text)| cell("td", column, text)).join("");
    let rows = section.rows.iter().map(|cells| format!("<tr>{}</tr>", row(cells))).join("\n");
    let is_wide = section.columns.len() > 4 || section.columns.iter().any(|column| matches!(column, Column::Sql(_)));
    format!(
        r#"<section class="card{}"><h2>{}</h2><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table><p>{}</p></section>"#,
        if is_wide { " wide" } else { "" },
        section.title,
        encode_text(&section.note),
    )
}
