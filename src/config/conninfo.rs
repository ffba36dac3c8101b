//! libpq's connection parameters: the URL and key=value forms, service files and `PG*` variables
//! (Postgres manual, "Connection Strings"). No message quotes a value.

use std::collections::BTreeMap;

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::environment::Environment;
use super::nearest;
use super::value::Parsed;

const ENCODE: &str = "in a password, write @ as %40, / as %2F and % as %25";

enum Support {
    Used,
    /// Makes no difference to where the proxy connects, or how safely.
    Ignored,
    /// Any other value asks for a guarantee that the proxy cannot give.
    Only(&'static [&'static str]),
}

/// Each parameter of libpq 18, and the variable that supplies it.
const PARAMETERS: &[(&str, &str, Support)] = &[
    ("host", "PGHOST", Support::Used),
    ("hostaddr", "PGHOSTADDR", Support::Used),
    ("port", "PGPORT", Support::Used),
    ("dbname", "PGDATABASE", Support::Used),
    ("user", "PGUSER", Support::Used),
    ("password", "PGPASSWORD", Support::Used),
    ("passfile", "PGPASSFILE", Support::Used),
    ("service", "PGSERVICE", Support::Used),
    ("options", "PGOPTIONS", Support::Used),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Support::Used),
    ("channel_binding", "PGCHANNELBINDING", Support::Used),
    ("sslmode", "PGSSLMODE", Support::Used),
    ("sslrootcert", "PGSSLROOTCERT", Support::Used),
    ("sslcert", "PGSSLCERT", Support::Used),
    ("sslkey", "PGSSLKEY", Support::Used),
    ("sslsni", "PGSSLSNI", Support::Used),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Support::Used),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Support::Used),
    ("application_name", "", Support::Ignored),
    ("fallback_application_name", "", Support::Ignored),
    ("client_encoding", "", Support::Ignored),
    ("keepalives", "", Support::Ignored),
    ("keepalives_idle", "", Support::Ignored),
    ("keepalives_interval", "", Support::Ignored),
    ("keepalives_count", "", Support::Ignored),
    ("tcp_user_timeout", "", Support::Ignored),
    ("sslcompression", "", Support::Ignored),
    ("sslkeylogfile", "", Support::Ignored),
    ("load_balance_hosts", "", Support::Ignored),
    ("krbsrvname", "", Support::Ignored),
    ("gsslib", "", Support::Ignored),
    ("gssdelegation", "", Support::Ignored),
    ("sslnegotiation", "PGSSLNEGOTIATION", Support::Only(&["postgres", "direct"])),
    ("sslcertmode", "PGSSLCERTMODE", Support::Only(&["disable", "allow"])),
    ("gssencmode", "PGGSSENCMODE", Support::Only(&["disable", "prefer"])),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Support::Only(&["any"])),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Support::Only(&["3.0"])),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Support::Only(&["3.0", "3.2", "latest"])),
    ("replication", "", Support::Only(&["false", "off", "no", "0"])),
    ("require_auth", "PGREQUIREAUTH", Support::Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Support::Only(&[])),
    ("sslcrl", "PGSSLCRL", Support::Only(&[])),
    ("sslcrldir", "PGSSLCRLDIR", Support::Only(&[])),
    ("sslpassword", "", Support::Only(&[])),
    ("scram_client_key", "", Support::Only(&[])),
    ("scram_server_key", "", Support::Only(&[])),
    ("oauth_issuer", "", Support::Only(&[])),
    ("oauth_client_id", "", Support::Only(&[])),
    ("oauth_client_secret", "", Support::Only(&[])),
    ("oauth_scope", "", Support::Only(&[])),
];

/// libpq rejects an empty value for these. Here it counts as unset, so it cannot override a stricter variable.
const MODE_PARAMETERS: &[&str] = &["sslmode", "sslcertmode", "sslnegotiation", "channel_binding", "gssencmode"];

#[derive(Default)]
pub struct Parameters(BTreeMap<&'static str, String>);

impl Parameters {
    /// What the text leaves out comes from its service, and then from the variables.
    pub fn parse(text: &str, environment: &Environment) -> Parsed<Self> {
        let text = text.trim();
        let mut parameters = Self::default();
        match text.split_once("://").filter(|(scheme, _)| !scheme.contains('=')) {
            Some((scheme, rest)) => parameters.read_url(scheme, rest)?,
            None => parameters.read_pairs(text)?,
        }
        if let Some(service) = parameters.get("service").or(environment.variable("PGSERVICE")) {
            for (key, value) in Self::of_service(service, environment)?.0 {
                parameters.0.entry(key).or_insert(value);
            }
        }
        for (key, variable, support) in PARAMETERS {
            if let Some(value) = environment.variable(variable) {
                parameters.0.entry(key).or_insert_with(|| value.to_owned());
            }
            if let (Support::Only(allowed), Some(value)) = (support, parameters.get(key))
                && !allowed.contains(&value)
            {
                let source = if environment.variable(variable).is_some() { variable } else { "it" };
                return Err(format!("asks for {key}, which pgscout cannot honour; remove {source}"));
            }
        }
        if let Some(value) = environment.variable("PGREQUIRESSL")
            && parameters.get("sslmode").is_none()
        {
            parameters.apply_requiressl("PGREQUIRESSL", value)?;
        }
        Ok(parameters)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn set(&mut self, key: &str, value: String) -> Parsed<()> {
        if key == "requiressl" {
            return self.apply_requiressl(key, &value);
        }
        if value.is_empty() && MODE_PARAMETERS.contains(&key) {
            return Ok(());
        }
        let known = || PARAMETERS.iter().map(|(key, ..)| *key);
        let Some(key) = known().find(|known| *known == key) else {
            return Err(match nearest(key, known()) {
                Some(near) => format!("has an unknown parameter {key:?}; did you mean {near:?}?"),
                None => "has a parameter that libpq does not know; remove it, or quote the value before it".into(),
            });
        };
        if value.contains('\0') {
            return Err(format!("has a NUL in its {key}; remove it"));
        }
        self.0.insert(key, value);
        Ok(())
    }

    /// Applies libpq's deprecated spelling of `sslmode=require`, given by the parameter or variable `name`.
    fn apply_requiressl(&mut self, name: &str, value: &str) -> Parsed<()> {
        match value {
            "1" => self.require_tls(),
            "0" => {}
            _ => return Err(format!("has a {name} that must be 1 or 0; set sslmode instead")),
        }
        Ok(())
    }

    /// Applies a URL's `ssl` parameter. `ssl=true` means `verify-full` to JDBC, unless `sslmode` is
    /// given, and `require` to libpq.
    fn apply_ssl(&mut self, value: &str, is_jdbc: bool) -> Parsed<()> {
        match value.to_ascii_lowercase().as_str() {
            "true" | "" if is_jdbc => {
                self.0.entry("sslmode").or_insert_with(|| "verify-full".into());
            }
            "true" => self.require_tls(),
            "false" => {}
            _ => return Err("has an ssl parameter that must be true or false; set sslmode instead".into()),
        }
        Ok(())
    }

    /// Raises `sslmode` to `require`, and keeps a stricter value.
    fn require_tls(&mut self) {
        if !self.get("sslmode").is_some_and(|mode| mode.to_ascii_lowercase().contains("verify")) {
            self.0.insert("sslmode", "require".into());
        }
    }

    /// An empty part of a URL is left to the defaults.
    fn set_part(&mut self, key: &str, encoded: &str) -> Parsed<()> {
        if encoded.is_empty() { Ok(()) } else { self.set(key, decode(encoded)?) }
    }

    fn read_url(&mut self, scheme: &str, rest: &str) -> Parsed<()> {
        let is_jdbc = scheme.starts_with("jdbc:");
        // SQLAlchemy writes its driver after a plus, and JDBC its own name in front.
        let scheme = scheme.trim_start_matches("jdbc:").split('+').next().unwrap_or_default();
        if !["postgresql", "postgres"].iter().any(|known| known.eq_ignore_ascii_case(scheme)) {
            return Err("must start with postgresql://".into());
        }
        let authority_end = rest.find('/').unwrap_or(rest.len());
        let (credentials, rest) = match rest[..authority_end].rfind('@') {
            Some(at) => (&rest[..at], &rest[at + 1..]),
            None => ("", rest),
        };
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (places, database) = rest.split_once('/').unwrap_or((rest, ""));
        if database.contains('@') {
            return Err(format!("has an @ after its first /; {ENCODE}"));
        }
        let places = places.split(',').map(split_port).collect::<Parsed<Vec<_>>>()?;
        self.set_part("user", user)?;
        self.set_part("password", password)?;
        self.set_part("host", &places.iter().map(|place| place.0).join(","))?;
        self.set_part("port", &places.iter().map(|place| place.1).join(","))?;
        self.set_part("dbname", database)?;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            // JDBC reads `ssl` without a value as `ssl=true`.
            let pair = if is_jdbc && pair == "ssl" { "ssl=true" } else { pair };
            match pair.split_once('=').ok_or("has a parameter without a value; write ?name=value&name=value")? {
                ("ssl", value) => self.apply_ssl(&decode(value)?, is_jdbc)?,
                (key, value) => self.set(&decode(key)?, decode(value)?)?,
            }
        }
        Ok(())
    }

    fn read_pairs(&mut self, mut rest: &str) -> Parsed<()> {
        while !rest.is_empty() {
            let (key, after) = rest
                .split_once('=')
                .filter(|(key, _)| !key.contains(['@', '/']))
                .ok_or("must look like postgresql://user:password@host/db, or like \"host=... dbname=... user=...\"")?;
            let after = after.trim_start();
            let quoted = after.starts_with('\'');
            let mut characters = after[usize::from(quoted)..].chars();
            let mut value = String::new();
            loop {
                match characters.next() {
                    None if quoted => return Err("has a quote that is never closed; close it".into()),
                    None => break,
                    Some('\\') => value.extend(characters.next()),
                    Some('\'') if quoted => break,
                    Some(c) if !quoted && c.is_ascii_whitespace() => break,
                    Some(c) => value.push(c),
                }
            }
            self.set(key.trim(), value)?;
            rest = characters.as_str().trim_start();
        }
        Ok(())
    }

    /// Postgres manual, "The Connection Service File".
    fn of_service(name: &str, environment: &Environment) -> Parsed<Self> {
        let own = environment.variable("PGSERVICEFILE").map(Into::into).or(environment.home_file(".pg_service.conf"));
        let shared = environment.variable("PGSYSCONFDIR").map(|folder| format!("{folder}/pg_service.conf").into());
        let header = format!("[{name}]");
        for text in own.into_iter().chain(shared).filter_map(|path| std::fs::read_to_string(path).ok()) {
            let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            if lines.any(|line| line == header) {
                let mut parameters = Self::default();
                // The lines are applied in reverse, because libpq keeps the first value of a repeated key.
                for line in lines.take_while(|line| !line.starts_with('[')).collect_vec().into_iter().rev() {
                    let (key, value) = line
                        .split_once('=')
                        .ok_or_else(|| format!("uses the service {name:?}, which has a line without =; correct it"))?;
                    parameters.set(key, value.to_owned())?;
                }
                return Ok(parameters);
            }
        }
        Err(format!("uses the service {name:?}, which is not defined; add it to ~/.pg_service.conf"))
    }
}

fn split_port(place: &str) -> Parsed<(&str, &str)> {
    let Some(bracketed) = place.strip_prefix('[') else {
        return Ok(place.split_once(':').unwrap_or((place, "")));
    };
    let (host, rest) = bracketed.split_once(']').ok_or("has an IPv6 address without its closing ]; add it")?;
    Ok((host, rest.trim_prefix(':')))
}

fn decode(text: &str) -> Parsed<String> {
    let is_escape = |after: &str| after.as_bytes().get(..2).is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit));
    let decoded = percent_decode_str(text).decode_utf8().ok().filter(|_| text.split('%').skip(1).all(is_escape));
    decoded.map(Into::into).ok_or_else(|| format!("has a % that does not start a UTF-8 escape; {ENCODE}"))
}
