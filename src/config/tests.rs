//! Settings as people write them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use secrecy::ExposeSecret;

use super::*;

const EXAMPLE: &str = include_str!("../../config/pgscout.yaml");
const URL: &str = "warehouse: {url: 'postgresql://ann:hunter2@db.example/sales'}\n";

fn environment(variables: &[(&str, &str)]) -> Environment {
    Environment {
        variables: variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        home: None,
        state: Some("/state".into()),
        folder: "/etc/pgscout".into(),
    }
}

fn load(yaml: &str, variables: &[(&str, &str)]) -> Result<Config, Error> {
    resolve::config(file::parse(yaml)?, &environment(variables))
}

fn of_url(url: &str, variables: &[(&str, &str)]) -> Config {
    resolve::defaults(url, &environment(variables)).unwrap()
}

fn login(config: &Config) -> (&str, Option<&str>) {
    let login = config.logins().next().unwrap();
    (&login.user, login.get_password(&config.warehouse.target.hosts[0]))
}

fn tcp(name: &str, port: u16) -> Host {
    Host::Tcp { name: name.into(), port }
}

#[test]
fn the_example_shows_the_defaults() {
    let defaults = of_url("postgresql://analyst@localhost:5432/warehouse", &[]);
    assert_eq!(format!("{:#?}", load(EXAMPLE, &[]).unwrap()), format!("{defaults:#?}"));
}

#[test]
fn the_examples_commented_settings_load() {
    let setting = regex::Regex::new(r"(?m)^( *)# ( *[a-z_]+:( |$))").unwrap();
    let secrets = [("REPORTER_PASSWORD", "a"), ("READONLY_PASSWORD", "b"), ("PGSCOUT_ADMIN_TOKEN", "c")];
    let config = load(&setting.replace_all(EXAMPLE, "$1$2"), &secrets).unwrap();
    assert_eq!(login(&config), ("readonly", Some("b")));
    assert_eq!(config.tls.unwrap().key, Path::new("/etc/pgscout/server.key"));
    assert_eq!(config.warehouse.price_per_hour, Some(2.5));
    assert_eq!(config.audit.retention, Some(Duration::from_secs(90 * 24 * 3600)));
    assert_eq!(config.admin.unwrap().token.unwrap().expose_secret(), "c");
}

#[test]
fn a_windows_editor_changes_nothing() {
    let saved = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    assert_eq!(format!("{:?}", load(&saved, &[]).unwrap()), format!("{:?}", load(EXAMPLE, &[]).unwrap()));
}

#[test]
fn max_age_follows_billing_unless_it_is_set() {
    let config = load(URL, &[]).unwrap();
    assert_eq!([Billing::Flat, Billing::Metered].map(|billing| config.max_age(billing).as_secs()), [60, 3600]);
    let config = load(&format!("{URL}max_age: 500ms"), &[]).unwrap();
    assert_eq!(config.max_age(Billing::Metered), Duration::from_millis(500));
}

#[test]
fn a_mistake_gets_one_line_with_its_fix_and_no_secret() {
    let cases = [
        ("lisen: 6543", "line 2: unknown setting \"lisen\"; did you mean \"listen\"?"),
        ("limits: {max_row: 5}", "did you mean \"max_rows\"?"),
        ("limits: {max_rows: hunter2}", "limits.max_rows must be a whole number from 1 to"),
        ("limits: {max_rows: 5, preview_rows: 6}", "limits.preview_rows must be a whole number from 0 to 5"),
        ("limits: {overflow: cut}", "must be one of error, truncate, off"),
        ("max_age: 60", "max_age must be a duration with a unit"),
        ("max_age: 5M", "ambiguous M"),
        ("max_age: 1s\nmax_age: 2s", "given twice"),
        ("audit: {retention: 0s}", "remove it to keep every record"),
        ("profile: {never_sample: [salary]}", "schema.table.column"),
        ("profile: {never_sample: hr.*.salary}", "a list is expected"),
        ("tls: {cert: a.crt}", "tls.key is missing"),
        ("agents: {}", "agents is empty"),
        ("agents:\n  bot:\n    password: #hunter2", "in quotes if it starts with #"),
        ("agents: {bot: {password: a,hunter2}}", "unknown setting; the settings at this level are password"),
        ("agents: {bot: {password: \"${UNSET}\"}}", "agents.bot.password needs the variable UNSET"),
        ("agents: {bot: {}}\nlisten: 0.0.0.0:6543", "set agents.bot.password, or listen on 127.0.0.1"),
        ("agents: {a: {}, b: {warehouse_password: hunter22}}", "give both the same"),
        ("admin:\n\ttoken: hunter2", "use spaces"),
        ("admin:\n  token:\u{a0}hunter2", "no-break space"),
        ("```", "Markdown fence"),
        ("admin: {token: \"hunter2}", "not valid"),
    ];
    for (yaml, expected) in cases {
        let message = load(&format!("{URL}{yaml}"), &[]).unwrap_err().to_string();
        assert!(message.contains(expected), "{yaml}: {message}");
        assert!(!message.contains("hunter2") && !message.contains('\n'), "{yaml}: {message}");
    }
    assert!(load("", &[]).unwrap_err().to_string().starts_with("warehouse.url is missing"));
}

#[test]
fn a_bad_url_gets_its_fix_and_no_secret() {
    let cases = [
        ("mysql://ann:hunter2@db/sales", "must start with postgresql://"),
        ("ann:hunter2@db/sales", "must look like postgresql://"),
        ("postgresql://ann:hun/hunter2@db/sales", "/ as %2F"),
        ("postgresql://ann:hunter2%@db/sales", "% as %25"),
        ("postgresql://ann:hunter2@db:port/sales", "from 1 to 65535"),
        ("postgresql://ann:hunter2@db/sales?sslmod=require", "did you mean \"sslmode\"?"),
        ("postgresql://ann:hunter2@db/sales?sslmode=always", "one of disable, allow"),
        ("postgresql://ann:hunter2@db/sales?gssencmode=require", "cannot honour"),
        ("host=a,b hostaddr=127.0.0.1", "one hostaddr for each host"),
        ("user=ann password='hunter2", "never closed"),
        ("user=ann password=my hunter2=x", "quote the value"),
    ];
    for (url, expected) in cases {
        let message = resolve::defaults(url, &environment(&[])).unwrap_err().to_string();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{url}: {message}");
    }
}

#[test]
fn libpqs_forms_name_the_same_warehouse() {
    let expected = of_url("postgresql://ann:p%40ss@db:6000/sales?sslmode=require", &[]);
    assert_eq!(login(&expected), ("ann", Some("p@ss")));
    assert_eq!(expected.warehouse.target.hosts, [tcp("db", 6000)]);
    assert_eq!(expected.warehouse.target.ssl_mode, SslMode::Require);

    let variables = [("PGHOST", "db"), ("PGPORT", "6000"), ("PGPASSWORD", "p@ss"), ("PGDATABASE", "other")];
    for config in [
        of_url("postgres://ann:p@ss@db:6000/sales?sslmode=require", &[]),
        of_url("postgresql+psycopg://ann:p%40ss@db:6000/sales?sslmode=require", &[]),
        of_url("jdbc:postgresql://db:6000/sales?user=ann&password=p%40ss&ssl=true&sslmode=require", &[]),
        of_url("host=db port = 6000 dbname=sales user=ann password='p@ss' sslmode=require", &[]),
        of_url("postgresql://ann@/sales?sslmode=require", &variables),
    ] {
        assert_eq!(format!("{config:?}"), format!("{expected:?}"));
        assert_eq!(login(&config), login(&expected));
    }
}

#[test]
fn each_spelling_of_sslmode_is_honoured() {
    for (url, variables, expected) in [
        ("jdbc:postgresql://db/sales?ssl=true", &[][..], SslMode::VerifyFull),
        ("jdbc:postgresql://db/sales?ssl", &[("PGSSLMODE", "disable")], SslMode::VerifyFull),
        ("jdbc:postgresql://db/sales?sslmode=verify-ca&ssl=TRUE", &[], SslMode::VerifyCa),
        ("jdbc:postgresql://db/sales?ssl=false", &[], SslMode::Prefer),
        ("postgresql://db/sales?ssl=true", &[], SslMode::Require),
        ("postgresql://db/sales?sslmode=verify-full&ssl=true", &[], SslMode::VerifyFull),
        ("postgresql://db/sales?sslmode=", &[("PGSSLMODE", "require")], SslMode::Require),
        ("host=db sslmode=disable requiressl=1", &[], SslMode::Require),
        ("host=db", &[("PGREQUIRESSL", "1")], SslMode::Require),
        ("host=db", &[("PGREQUIRESSL", "0")], SslMode::Prefer),
        ("host=db", &[("PGREQUIRESSL", "1"), ("PGSSLMODE", "allow")], SslMode::Allow),
    ] {
        assert_eq!(of_url(url, variables).warehouse.target.ssl_mode, expected, "{url} {variables:?}");
    }
}

#[test]
fn a_guarantee_that_cannot_be_given_is_refused_by_name() {
    let get_error = |url: &str, environment: &Environment| resolve::defaults(url, environment).unwrap_err().to_string();
    for (key, variable, value) in [
        ("sslcrl", "PGSSLCRL", "root.crl"),
        ("sslcrldir", "PGSSLCRLDIR", "lists"),
        ("sslcertmode", "PGSSLCERTMODE", "require"),
        ("sslnegotiation", "PGSSLNEGOTIATION", "direct"),
        ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", "TLSv1.1"),
        ("min_protocol_version", "PGMINPROTOCOLVERSION", "3.2"),
        ("require_auth", "PGREQUIREAUTH", "scram-sha-256"),
        ("requirepeer", "PGREQUIREPEER", "postgres"),
        ("requiressl", "PGREQUIRESSL", "true"),
    ] {
        assert!(get_error(&format!("host=db {key}={value}"), &environment(&[])).contains(key), "{key}");
        assert!(get_error("host=db", &environment(&[(variable, value)])).to_lowercase().contains(key), "{variable}");
    }
    let harmless = "host=db sslcertmode=allow krbsrvname=postgres gssdelegation=0 max_protocol_version=latest";
    assert_eq!(format!("{:?}", of_url(harmless, &[])), format!("{:?}", of_url("host=db", &[])));

    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join(".postgresql")).unwrap();
    fs::write(home.path().join(".postgresql/root.crl"), "").unwrap();
    let environment = Environment { home: Some(home.path().into()), ..environment(&[]) };
    assert!(get_error("host=db sslmode=verify-full sslrootcert=root.crt", &environment).contains("root.crl"));
    assert!(resolve::defaults("host=db sslmode=require", &environment).is_ok());
}

#[test]
fn hosts_can_be_several_or_sockets() {
    let hosts = of_url("postgresql://ann@a:1,[::1]:2,%2Frun%2Fpg/sales", &[]).warehouse.target.hosts;
    assert_eq!(hosts, [tcp("a", 1), tcp("::1", 2), Host::Unix("/run/pg/.s.PGSQL.5432".into())]);
}

#[test]
fn each_warehouse_has_its_own_state_dir() {
    let urls = ["ann@db/a b", "ann@db/a_b", "ann@db:1/a_b", "ann@other/a_b", "ann@db/..%2F.."];
    let folders = urls.map(|url| of_url(&format!("postgresql://{url}"), &[]).state_dir);
    assert!(folders.iter().all_unique());
    assert!(folders.iter().all(|folder| folder.parent() == Some(Path::new("/state"))));
}

#[test]
fn password_and_service_files_fill_in_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let (passwords, services) = (folder.path().join("passwords"), folder.path().join("services"));
    fs::write(&passwords, "# comment\nother:*:*:ann:wrong\ndb:5432:*:ann:a\\:b\n*:*:*:*:fallback\n").unwrap();
    fs::write(&services, "[test]\nhost=other\n[sales]\nhost=db\n\nuser=ann\nhost=other\n[later]\nport=1\n").unwrap();
    let variables = [("PGPASSFILE", passwords.to_str().unwrap()), ("PGSERVICEFILE", services.to_str().unwrap())];

    fs::set_permissions(&passwords, fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(login(&of_url("service=sales", &variables)), ("ann", Some("a:b")));
    assert_eq!(login(&of_url("service=sales user=bob", &variables)), ("bob", Some("fallback")));
    assert_eq!(login(&of_url("service=sales hostaddr=127.0.0.1", &variables)), ("ann", Some("a:b")));

    fs::set_permissions(&passwords, fs::Permissions::from_mode(0o644)).unwrap();
    assert_eq!(login(&of_url("service=sales", &variables)), ("ann", None));
}

#[test]
fn a_password_is_text_and_never_printed() {
    for (written, meant) in [("007", "007"), ("1e3", "1e3"), ("no", "no"), ("'$${A}'", "${A}")] {
        let config = load(&format!("{URL}agents: {{bot: {{password: {written}}}}}"), &[]).unwrap();
        assert_eq!(config.agents["bot"].password.as_ref().unwrap().expose_secret(), meant);
        assert!(!format!("{config:?}").contains("hunter2"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_password_survives_each_way_of_giving_it(password in "[ -~é\n\t]{1,20}") {
        let encoded = utf8_percent_encode(&password, NON_ALPHANUMERIC);
        let quoted = password.replace('\\', "\\\\").replace('\'', "\\'");
        let yaml = format!("{URL}agents: {{bot: {{warehouse_password: \"${{SECRET}}\"}}}}");
        for config in [
            of_url(&format!("postgresql://ann:{encoded}@db/sales"), &[]),
            of_url(&format!("host=db user=ann password='{quoted}'"), &[]),
            load(&yaml, &[("SECRET", &password)]).unwrap(),
        ] {
            prop_assert_eq!(login(&config), ("ann", Some(password.as_str())));
        }
    }

    #[test]
    fn a_damaged_file_loads_or_gets_one_line(place in 0..EXAMPLE.len(), damage in "[ -~é\n\t]{1,4}") {
        let mut text = EXAMPLE.to_owned();
        text.insert_str(place, &damage);
        if let Err(error) = load(&text, &[]) {
            prop_assert!(!error.to_string().contains('\n'), "{}", error);
        }
    }
}
