//! psql's `\d` family.

use crate::support::{Database, Rig};
use crate::{FOREIGN_TABLE, crowded};

const LISTS: &str = "d dA dAc dAf dAo dAp da db dC dc dD dd ddp dE des det deu dew dF dFd dFp dFt df dg di dL dm dn dO do \
    dP dPi dp dRp dRs drds ds dT dt du dv dx dy z l";

const OBJECTS: &[&str] = &[
    "shop.*",
    "finance.*",
    "hr.notes",
    "lab.*",
    "public.*",
    r#""Legacy Import".*"#,
    "pg_class",
    "information_schema.tables",
];

const OTHERS: &[&str] =
    &[r"\sf shop.with_tax", r"\sf+ lab.feel", r"\sv shop.open_orders", r"\dfS lower", r"\dTS int*", r"\dtS"];

#[test]
fn the_describe_family_is_local_and_the_same() {
    let database = crowded(Database::isolated());
    database.run(FOREIGN_TABLE);
    let rig = Rig::on(database, "warehouse: {billing: metered}");
    let lists = LISTS.split(' ').flat_map(|list| [format!(r"\{list}"), format!(r"\{list}+")]);
    let patterns = ["dt+", "di+", "df+", "dT+", "dD+", "dp", "dP+", "do+", "dd"].map(|list| format!(r"\{list} lab.*"));
    let objects = OBJECTS.iter().flat_map(|pattern| [format!(r"\d {pattern}"), format!(r"\d+ {pattern}")]);
    let commands = lists.chain(patterns).chain(objects).chain(OTHERS.iter().map(|&other| other.to_owned()));
    // These show user-mapping options, the sizes of other databases, and what only a superuser may read.
    let commands =
        commands.filter(|command| ![r"\deu+", r"\l+", r"\db+", r"\dRs+", r"\z+"].contains(&command.as_str()));

    let run = |url: &str, command: &str| {
        let output = rig.database.server.program("psql").args(["-XAc", command, url]).output().unwrap();
        String::from_utf8_lossy_owned([output.stdout, output.stderr].concat())
    };
    let mut faults = Vec::new();
    for command in commands {
        let (got, local) = rig.watch(|| run(&rig.url("agent"), &command));
        let expected = run(&rig.database.url("agent"), &command);
        if got != expected {
            faults.push(format!(
                "{command}: {:?}",
                got.lines().zip(expected.lines()).find(|(got, expected)| got != expected)
            ));
        } else if !local {
            faults.push(format!(
                "{command} reached the warehouse: {:.300}",
                rig.relay.statements().pop().unwrap_or_default()
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
