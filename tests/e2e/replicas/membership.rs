//! Founding a cluster, changing its members, and recovering from the loss of most.

use itertools::Itertools;
use serde_json::json;

use super::{Replicas, SECRET, shop};
use crate::service::harness::{application, column, result, token};
use crate::support::{CommandOutput, copy_folder, eventually, project};

fn members(replicas: &Replicas, asked: usize) -> Vec<serde_json::Value> {
    column(replicas.get(asked, "/v1/cluster")["replicas"].as_array().unwrap(), "replica")
}

/// What `cluster` shows depends on whether each greeting is answered in time.
fn until_shown(replicas: &Replicas, asked: usize, text: &str) -> CommandOutput {
    eventually(text, || Some(replicas.run(asked, "cluster").exits(0)).filter(|shown| shown.out.contains(text)))
}

#[test]
fn an_existing_base_becomes_the_first_replica_and_members_come_and_go() {
    let mut replicas = Replicas::listing(3);
    replicas.sandbox.run(&format!("--db 1 load '{}'", project("datasets/shop"))).exits(0);
    let before = replicas.sandbox.run("--db 1 status --format json").json();
    replicas.token = Some(token(&replicas.sandbox, "root --role admin --db 1"));
    [0, 2].into_iter().for_each(|at| replicas.start(at, ""));
    replicas.until_readiness(0, 503, "any of them may have the base");
    replicas.http(0).get("/v1/status?stale=true").fails(503, "waiting for");
    replicas.start(1, "");
    (0..3).for_each(|at| replicas.until_ready(at));
    assert_eq!(replicas.run(2, "status --format json").json(), before);
    replicas.http(2).bearing("wrong").get("/v1/status").fails(401, "unknown");

    replicas.commit(0, json!([application("late", "a")]));
    replicas.commit(2, json!([application("later", "a")]));
    let checkpoints = [0, 1, 2].map(|at| replicas.sandbox.path(&format!("{at}/checkpoint-1")));
    checkpoints.iter().for_each(|path| std::fs::write(path, "what the compaction drops").unwrap());
    replicas.run(0, "compact --horizon 2").exits(0);
    eventually("no replica keeps a checkpoint", || checkpoints.iter().all(|path| !path.exists()).then_some(()));
    replicas.listed = 4;
    replicas.start(3, "");
    replicas.until_ready(3);
    assert!((0..4).map(|at| replicas.get(at, "/v1/status")).all_equal());
    (0..4).for_each(|at| drop(replicas.http(at).get("/v1/status?at=1").fails(410, "compacted")));

    let leader = replicas.leader(3);
    replicas.run(0, "cluster remove nowhere:1").exits(2).says("no replica has this address");
    replicas.run(0, &format!("cluster remove {}", replicas.address(leader)));
    assert_eq!(replicas.exit_code(leader), Some(2));
    assert!(replicas.log(leader).contains("has been removed from its cluster"));
    let others = (0..4).filter(|&at| at != leader).collect_vec();
    assert_eq!(members(&replicas, others[0]), others.iter().map(|&at| replicas.address(at)).collect_vec());
    replicas.kill(others[0]);
    assert_eq!(replicas.commit(others[1], json!([application("last", "a")]))["revision"], 4);
    replicas.run(others[1], &format!("cluster remove {}", replicas.address(others[2]))).exits(2).says("no majority");
}

#[test]
fn a_base_of_the_first_format_can_found_a_cluster() {
    let mut replicas = Replicas::listing(3);
    copy_folder(project("tests/data/format-1/base").as_ref(), &replicas.sandbox.path("0"));
    let _ = std::fs::remove_file(replicas.sandbox.path("0/tokens.json"));
    let before = replicas.sandbox.run("--db 0 history --format json").json();
    // With a base to start from, a majority is enough.
    (0..2).for_each(|at| replicas.start(at, ""));
    (0..2).for_each(|at| replicas.until_ready(at));
    assert_eq!(replicas.run(1, "history --format json").json(), before);
    until_shown(&replicas, 1, "2 of 3 replicas are up").prints("is not a member");
    assert_eq!(std::fs::read_to_string(replicas.sandbox.path("0/corollary-format")).unwrap().trim(), "2");
}

#[test]
fn a_second_base_or_another_secret_never_joins() {
    let mut replicas = Replicas::three();
    replicas.commit(0, shop("failed"));
    replicas.wipe(2);
    replicas.sandbox.write("own.json", shop("passed").to_string()).run("--db 2 load own.json").exits(0);
    replicas.start(2, "");
    assert_eq!(replicas.exit_code(2), Some(2));
    assert!(replicas.log(2).contains("Only one can be kept"));
    replicas.sandbox.run("--db 2 check shop").exits(0);

    replicas.wipe(2);
    let mut stranger = replicas.command(2, "");
    stranger.env(SECRET.0, "another secret altogether");
    replicas.spawn(2, stranger);
    eventually("it says why", || replicas.log(2).contains("it has another secret").then_some(()));
    replicas.http(2).get("/v1/check?target=shop").fails(503, "waiting for");
    until_shown(&replicas, 0, "it has another secret");
}

#[test]
fn after_the_loss_of_the_majority_a_survivor_is_detached_and_founds_anew() {
    let mut replicas = Replicas::three();
    replicas.commit(0, shop("passed"));
    replicas.commit(0, json!([result("set(cart, pay)", "builds", "failed")]));
    replicas.until_ready(2);
    [0, 1].into_iter().for_each(|at| replicas.wipe(at));
    [0, 1].into_iter().for_each(|at| replicas.start(at, ""));
    replicas.until_readiness(2, 503, "cannot reach a majority");
    replicas.sandbox.run("--db 2 cluster detach").exits(2).says("stop the replica first");
    replicas.signal(2, "TERM");
    assert_eq!(replicas.exit_code(2), Some(0));
    replicas.sandbox.write("pass.json", shop("passed").to_string());
    for command in ["check shop", "load pass.json", "token create root --role admin", "serve --listen 127.0.0.1:0"] {
        replicas.sandbox.run(&format!("--db 2 {command}")).exits(2).says("is a replica, and may be behind");
    }
    replicas.sandbox.run("--db 2 cluster detach").exits(0).prints("at revision 2");
    replicas.sandbox.run("--db 2 check shop").exits(1);
    [0, 1].into_iter().for_each(|at| replicas.wipe(at));
    replicas.start_all();
    assert_eq!(replicas.get(0, "/v1/check?target=shop")["decision"], "failed");
}

#[test]
fn a_restore_reaches_every_replica_and_all_can_be_restarted_one_at_a_time() {
    let mut replicas = Replicas::three();
    for step in ["passed", "failed", "passed"] {
        replicas.sandbox.load(&shop(step).to_string()).exits(0);
    }
    replicas.sandbox.run("compact --horizon 2").exits(0);
    let secret = token(&replicas.sandbox, "root --role admin");
    replicas.sandbox.run("export backup.jsonl").exits(0);
    replicas.run((replicas.leader(0) + 1) % 3, "restore backup.jsonl").exits(0);
    (0..3).for_each(|at| drop(replicas.http(at).get("/v1/status").fails(401, "needs a bearer token")));
    replicas.token = Some(secret);
    for at in 0..3 {
        assert_eq!(replicas.get(at, "/v1/check?target=shop")["decision"], "passed");
        replicas.signal(at, "TERM");
        assert_eq!(replicas.exit_code(at), Some(0));
        replicas.commit((at + 1) % 3, json!([application(&format!("app-{at}"), "a")]));
        replicas.start(at, "");
        replicas.until_ready(at);
    }
    assert!((0..3).map(|at| replicas.get(at, "/v1/history")).all_equal());
    assert_eq!(replicas.get(0, "/v1/status")["revision"], 6);
}

#[test]
fn a_replica_that_lists_only_itself_is_refused() {
    let mut replicas = Replicas::listing(1);
    replicas.start(0, "");
    assert_eq!(replicas.exit_code(0), Some(2));
    assert!(replicas.log(0).contains("at least three addresses"));
}
