//! Configuration matrices.

use crate::support::{Sandbox, outside_data};

const MATRIX: &str = "Db,Cache,Test\nmaria,on,KO\nmaria,,OK\npg,on,\n";

fn statuses(content: &str) -> String {
    let base = Sandbox::new();
    base.write("m.csv", content).run("load m.csv --outcome Test=builds").exits(0);
    base.run("status --format csv").out
}

#[test]
fn each_row_is_an_application_with_its_result() {
    let base = Sandbox::new();
    base.write("m.csv", "Id;Db;Took;Test;Scan\none;maria;3;KO;pass\ntwo;pg, 15;4;;n/a\n");
    let arguments = "m.csv --outcome Test=builds --outcome Scan=safe --name Id --ignore Took --source ci";
    base.run(&format!("load {arguments}")).exits(0);
    assert_eq!(
        base.run("status --format csv").out,
        r#"application,combination,property,status,basis
one,Db=maria,builds,failed,observed
one,Db=maria,safe,passed,observed
two,"""Db=pg, 15""",builds,unknown,
two,"""Db=pg, 15""",safe,irrelevant,
"#
    );
    base.run("why one builds").prints("reported by ci");
    base.run(&format!("retract {arguments}")).exits(0).prints("3 statuses changed");
    assert_eq!(base.run("status --all --format jsonl").out, "");
}

#[test]
fn a_matrix_as_people_save_it_gives_the_same_base() {
    let clean = statuses(MATRIX);
    assert!(
        clean.contains("\"set(Cache=, Db=maria)\",builds,passed,observed") && clean.lines().count() == 4,
        "{clean}"
    );
    for saved in [
        MATRIX.replace(',', ";"),
        MATRIX.replace(',', "\t"),
        MATRIX.replace(',', " | "),
        MATRIX.replace('\n', "\r"),
        MATRIX.replace('\n', ",,\r\n,,,,\r\n"),
        MATRIX.replace("OK", "Passed").replace("KO", "fail").replace("Test", " TEST"),
        MATRIX.replace(",on", ", \"on\""),
        format!("\u{feff}sep=;\n{}", MATRIX.replace(',', ";")),
        format!("Test,,\nNightly runs, March\n\n{MATRIX}"),
        "Test,Cache,Db\n,on,pg\nOK,,maria\nKO,on,maria\nKO,on,maria".into(),
    ] {
        assert_eq!(statuses(&saved), clean, "{saved:?}");
    }
}

#[test]
fn a_matrix_leaves_an_existing_property_as_it_is() {
    let base = Sandbox::new();
    base.load("- {type: property, name: builds, attributes: [any-fail], contrapositive: true}").exits(0);
    base.pipe("load - --outcome Test=builds", MATRIX).exits(0);
    assert_eq!(base.cell("Db=maria", "builds"), "passed/derived");
}

#[test]
fn a_matrix_keeps_an_applications_tenant_and_gate_and_tells_of_a_new_property() {
    let base = Sandbox::new();
    let properties = "- {type: property, name: builds}\n- {type: property, name: safe, required: false}\n";
    let shop = "- {type: application, name: shop, combination: a, tenant: acme, requires: [builds, safe]}";
    base.load(&format!("{properties}{shop}")).exits(0);
    base.pipe("load - --outcome Test=builds --name Id", "Id,Db,Test\nshop,pg,OK").exits(0);
    base.run("check shop").exits(3).prints("Db=pg");
    let typo = base.pipe("load - --outcome Test=biulds --name Id", "Id,Db,Test\nshop,pg,KO");
    typo.exits(0).says("`biulds` is declared as a new property; did you mean `builds`?");
}

#[test]
fn an_unclear_matrix_is_refused() {
    for (content, options, message) in [
        (MATRIX.replace("OK", "1"), "", "m.csv:3: the outcome `1` is unclear"),
        (MATRIX.replace("OK", "1").replace('\n', "\r\n\r\n"), "", "m.csv:5: the outcome `1` is unclear"),
        (MATRIX.replace("Test", "Tests"), "", "no header has a column `Test` beside others; did you mean `Tests`?"),
        (MATRIX.replace("Cache", "Db"), "", "m.csv:1: two columns are named `Db`"),
        (format!("{MATRIX}maria,on,OK"), "", "m.csv:5: this configuration is passed here but failed on line 2"),
        (format!("{MATRIX}maria,off"), "", "m.csv:5: this row ends before the column `Test`"),
        (format!("{MATRIX}maria,1,5,OK"), "", "m.csv:5: `OK` is in column 4, which has no name"),
        (MATRIX.replace("maria,on", "\"maria,on"), "", "m.csv:2: "),
        ("Test,Db\nOK,\"maria\nKO,pg\nKO,h2".into(), "", "m.csv:2: a quote opens here"),
        (format!("{MATRIX}Total,3,"), "", "m.csv:5: this looks like a row of totals"),
        (MATRIX.into(), "--name Db", "m.csv:3: `maria` is also the name of another configuration, on line 2"),
        (MATRIX.into(), "--ignore Cach", "there is no column `Cach`; did you mean `Cache`?"),
    ] {
        Sandbox::new()
            .write("m.csv", content)
            .run(&format!("load m.csv --outcome Test=builds {options}"))
            .exits(2)
            .says(message);
    }
}

#[test]
#[ignore = "needs the JHipster study's data, in COROLLARY_TEST_DATA"]
fn outside_data_of_jhipster_has_161_conflicts_while_uaa_with_docker_is_failed() {
    let base = Sandbox::new();
    let summary = || base.run("status --summary --format csv").out.lines().nth(1).unwrap().to_owned();
    base.run(&format!("load '{}' --outcome Test=builds", outside_data("jhipster/configurations.csv"))).exits(0);
    assert_eq!(summary(), "builds,16880,9376,0,0,0,0,0");

    let result = "- {type: result, combination: [Authentication=Uaa, Docker=TRUE], property: builds, status: failed}\n";
    base.load(&format!("{result}- {{type: property, name: builds, attributes: [any-fail]}}"))
        .prints("161 statuses changed");
    let conflicts = base.run("status --status conflict --format json").json();
    assert_eq!(conflicts["items"].as_array().unwrap().len(), 161);
    base.run(&format!("why {} builds", conflicts["items"][0]["application"]))
        .prints("builds passed\n   reported by")
        .prints("└─ set(Authentication=Uaa, Docker=TRUE): builds failed");

    base.pipe("retract -", result).prints("161 statuses changed");
    assert_eq!(summary(), "builds,16880,9376,0,0,0,0,0");
}
