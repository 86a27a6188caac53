//! What has changed since a run was stored must not pass on that run.

use super::{json, listed, table, with_table};
use crate::support::{CommandOutput, Sandbox};

#[test]
fn a_changed_file_of_a_service_or_test_costs_its_own_runs() {
    let sandbox = Sandbox::new();
    sandbox.load("- {type: property, name: conforms}").exits(0);
    sandbox.write("services.txt", "a\nb\nc\nd\ne\nf\ng").write("tests.txt", "one\ntwo");
    sandbox.write("one.in", "1").write("two.in", "2");
    for service in ["a", "b", "c", "d", "e", "f", "g"] {
        sandbox.write(&format!("{service}.sh"), "cat; echo noise >&2");
    }
    let rank = "rank --services services.txt --tests tests.txt --top 7 --record conforms \
                --with 'sh \"$COROLLARY_SERVICE\".sh < ${COROLLARY_TEST}.in 2>> $COROLLARY_SERVICE.err'";
    let new_runs = |more: &str| json(&sandbox, &format!("{rank} {more}"))["new_runs"].as_u64().unwrap();
    assert_eq!([new_runs(""), new_runs("")], [14, 0]);
    assert_eq!(sandbox.cell("f", "conforms"), "passed/observed");

    sandbox.write("f.sh", "echo wrong");
    sandbox.run(rank).exits(0).says("2 stored runs are dropped").says("rest on 12 runs stored before");
    assert_eq!(sandbox.cell("f", "conforms"), "failed/observed");
    sandbox.write("two.in", "22");
    assert_eq!([new_runs(""), new_runs("")], [7, 0]);
    assert_eq!(listed(&json(&sandbox, "ranking oracles"), "output"), "1 22");

    // It changes while it is off the list, and the other runs are stored anew.
    sandbox.write("services.txt", "b\nc\nd\ne\nf\ng").write("a.sh", "echo wrong");
    assert_eq!(new_runs("--rerun b"), 2);
    sandbox.write("services.txt", "a\nb\nc\nd\ne\nf\ng");
    assert_eq!(new_runs(""), 2);
}

#[test]
fn the_variables_of_a_command_are_part_of_it() {
    let sandbox = Sandbox::new();
    sandbox.write("names.txt", "a\nb\nc").write("run.sh", "echo 1");
    let new_runs = |site: &str| {
        let rank = "rank --services names.txt --tests names.txt --top 1 --with 'sh $TOOLS/run.sh $SITE' --format json";
        let mut command = sandbox.command(rank);
        CommandOutput::of(command.env("SITE", site).env("TOOLS", "."), b"").exits(0).json()["new_runs"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(["staging", "staging", "live", "staging"].map(new_runs), [9, 0, 9, 0]);
    sandbox.write("run.sh", "echo 2");
    assert_eq!(new_runs("staging"), 9);
}

#[test]
fn results_that_are_not_renewed_get_a_warning() {
    let (sandbox, rank) = (with_table("a,b,c,d,e,f 1"), "rank --outputs outputs.csv --top 1");
    sandbox.load("- {type: property, name: conforms}").exits(0);
    sandbox.run(&format!("{rank} --record conforms")).exits(0);
    sandbox.write("outputs.csv", table("a 2\nb,c,d,e,f 1"));
    sandbox.run(rank).exits(0).says("recorded on conforms stay as they were");
    assert!(!sandbox.run(&format!("{rank} --record conforms")).exits(0).err.contains("stay as they were"));
}

#[test]
fn a_pass_ends_with_its_ranking_or_its_place_on_the_list() {
    let (sandbox, rank) = (with_table("a,b,c,d,e,f,g 1\nz 2"), "rank --outputs outputs.csv --top 1 --record conforms");
    sandbox
        .load("- {type: property, name: conforms}\n- {type: application, name: all, combination: [a, b, z]}")
        .exits(0);
    sandbox.run(&format!("{rank} --name quotes")).exits(0);
    let statuses = || ["a", "b", "z"].map(|service| sandbox.cell(service, "conforms"));
    assert_eq!(statuses(), ["passed/observed", "passed/observed", "failed/observed"]);
    sandbox.write("outputs.csv", table("b,c,d,e,f,g 1\nz 2")).run(&format!("{rank} --name quotes")).exits(0);
    assert_eq!(statuses(), ["unknown", "passed/observed", "failed/observed"]);
    sandbox.run("ranking remove quotes").exits(0).prints("6 passes withdrawn");
    assert_eq!(statuses(), ["unknown", "unknown", "failed/observed"]);
}
