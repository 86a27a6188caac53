//! What callers see when a replica dies, freezes or is cut off.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Replicas, shop};
use crate::integrations::mock::Mock;
use crate::service::harness::{JSON, application, column, result};
use crate::support::eventually;

#[test]
fn each_replica_in_turn_loses_its_folder_and_no_write_is_lost() {
    let (mut replicas, mut names) = (Replicas::three(), Vec::new());
    replicas.commit(0, json!([{"type": "property", "name": "builds"}]));
    for victim in 0..3 {
        let mut write = |replicas: &Replicas, at: usize| {
            names.push(format!("app-{}", names.len()));
            replicas.commit(at % 3, json!([application(names.last().unwrap(), "a")]))
        };
        write(&replicas, victim);
        replicas.wipe(victim);
        write(&replicas, victim + 1);
        replicas.start(victim, "");
        write(&replicas, victim + 2);
        replicas.until_ready(victim);
    }
    for at in 0..3 {
        let statuses = replicas.get(at, "/v1/status");
        assert_eq!(column(statuses["items"].as_array().unwrap(), "application"), names);
        assert_eq!(statuses["revision"], 10);
        assert!(replicas.log(at).contains("catching up from a snapshot"));
    }
    // A replica is shown as down whenever one greeting to it fails, as it can on a busy machine.
    eventually("one replica leads, and two follow", || {
        let members = replicas.run(0, "cluster --format csv").exits(0).out;
        let states = members.lines().map(|line| line.split(',').nth(1).unwrap()).sorted().join(" ");
        (states == "follower follower leader state").then_some(())
    });
    let lag = format!("corollary_replica_lag{{replica=\"{}\"}} 0", replicas.address(2));
    replicas.http(1).until_metric(&lag);
}

#[test]
fn a_replica_whose_folder_is_new_does_not_vote_in_place_of_the_old_one() {
    let mut replicas = Replicas::three();
    let leader = replicas.leader(0);
    let [behind, wiped] = [1, 2].map(|past| (leader + past) % 3);
    replicas.commit(leader, shop("passed"));
    replicas.until_ready(behind);
    replicas.kill(behind);
    replicas.commit(leader, json!([result("set(cart, pay)", "builds", "failed")]));
    // Only the leader has that failure now. If the other two made a majority, they would give the pass.
    replicas.wipe(wiped);
    replicas.kill(leader);
    [behind, wiped].into_iter().for_each(|at| replicas.start(at, ""));
    replicas.until_readiness(wiped, 503, "has no vote yet");
    replicas.until_readiness(behind, 503, "cannot reach a majority");
    for at in [behind, wiped] {
        assert_eq!(replicas.http(at).get("/v1/check?target=shop").status, 503);
    }
    replicas.start(leader, "");
    (0..3).for_each(|at| assert_eq!(replicas.get(at, "/v1/check?target=shop")["decision"], "failed"));
}

#[test]
fn a_leader_that_is_cut_off_gives_no_gate_and_forgets_what_it_could_not_store() {
    let replicas = Replicas::three();
    replicas.commit(0, shop("passed"));
    let old = replicas.leader(0);
    let (http, other) = (replicas.http(old), (old + 1) % 3);
    replicas.links.isolate(Some(old));
    http.commit(json!([application("ghost", "a")])).fails(503, "");
    replicas.commit(other, json!([result("set(cart, pay)", "builds", "failed")]));
    for gate in
        ["check?target=shop", "gate?target=shop", "badge?target=shop", "can-i-deploy?candidate=pay@2&environment=prod"]
    {
        http.get(&format!("/v1/{gate}")).fails(503, "cannot reach a majority");
        http.get(&format!("/v1/{gate}&stale=true")).fails(400, "never answered from a stale replica");
    }
    replicas.run(old, "--stale status shop").exits(0).prints("passed");
    replicas.run(old, "check shop").exits(1);
    replicas.links.isolate(None);
    let applications = replicas.get(old, "/v1/status")["items"].take();
    assert_eq!((applications.as_array().unwrap().len(), &applications[0]["status"]), (1, &json!("failed")));
}

#[test]
fn commands_and_streams_move_on_from_a_replica_that_freezes_or_dies() {
    let mut replicas = Replicas::three();
    replicas.commit(0, shop("passed"));
    let mut watch = replicas.client(0, "watch --since 0 --format jsonl").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["revision"].take();
    let report = |replicas: &Replicas, first: usize, status: &str| {
        replicas.sandbox.write("result.json", result("set(cart, pay)", "builds", status).to_string());
        replicas.run(first, "load result.json").exits(0);
    };
    assert_eq!(next(), 1);
    replicas.signal(0, "STOP");
    report(&replicas, 0, "failed");
    assert_eq!(next(), 2);
    replicas.signal(0, "CONT");
    replicas.until_ready(0);
    replicas.kill(1);
    report(&replicas, 1, "passed");
    report(&replicas, 1, "failed");
    assert_eq!([next(), next()], [3, 4]);
    watch.kill().and_then(|()| watch.wait()).unwrap();
}

#[test]
fn tokens_keys_reservations_webhooks_and_time_outlive_the_leader() {
    let is_up = Arc::new(AtomicBool::new(false));
    let state = is_up.clone();
    let receiver =
        Mock::start(move |_| (if state.load(Ordering::SeqCst) { "200 OK" } else { "503 Down" }.into(), String::new()));
    let mut replicas = Replicas::three();
    let leader = replicas.leader(0);
    let [first, second] = [1, 2].map(|past| (leader + past) % 3);
    replicas.token = Some(replicas.run(first, "token create root --role admin").exits(0).out.trim().into());
    let revoked = replicas.run(second, "token create gone --role reader").exits(0).out;
    replicas.run(first, "token revoke gone").exits(0);
    replicas.http(second).bearing(revoked.trim()).get("/v1/status").fails(401, "unknown or revoked");

    let send = |replicas: &Replicas, at: usize| {
        let send = || {
            replicas.http(at).send(
                "POST /v1/transactions",
                &[JSON, ("idempotency-key", "once")],
                &shop("passed").to_string(),
            )
        };
        eventually("it is answered", || Some(send()).filter(|own| own.status != 503)).ok()
    };
    let receipt = send(&replicas, first);
    let deployment =
        json!({"type": "deployment", "application": "shop", "environment": "prod", "combination": ["cart", "pay"]});
    let candidates = ["set(cart, pay@2)", "set(cart@2, pay)"].map(|own| result(own, "builds", "passed"));
    replicas.commit(second, [deployment].into_iter().chain(candidates).collect());
    replicas.run(first, "can-i-deploy pay@2 --env prod").exits(0);
    replicas.run(second, &format!("webhook add ci {} --allow-private --event gate.changed", receiver.url)).exits(0);
    replicas.commit(first, json!([application("blog", "posts"), result("posts", "builds", "passed")]));
    let refused = receiver.next();

    replicas.kill(leader);
    is_up.store(true, Ordering::SeqCst);
    assert_eq!(send(&replicas, second), receipt);
    replicas.run(second, "can-i-deploy cart@2 --env prod").exits(3);
    eventually("the new leader delivers", || {
        (replicas.get(first, "/v1/webhooks")["items"][0]["pending"] == 0).then_some(())
    });
    assert_eq!(receiver.so_far().pop().unwrap().headers["webhook-id"], refused.headers["webhook-id"]);

    replicas
        .commit(first, json!([{"type": "property", "name": "builds", "attributes": ["any-fail"], "max_age": "1s"}]));
    replicas.commit(first, json!([result("posts", "builds", "passed")]));
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let gates = [first, second].map(|at| replicas.get(at, "/v1/check?target=blog"));
    assert!(gates[0]["decision"] == "unknown" && gates[0] == gates[1], "{gates:?}");
    let seen = replicas.links.seen();
    assert!(seen.len() > 10_000 && !seen.contains("builds") && !seen.contains("corollary_"));
}

#[test]
fn a_stream_of_gates_leaves_a_replica_that_gets_no_writes_and_misses_no_change() {
    let replicas = Replicas::three();
    replicas.commit(0, shop("passed"));
    let leader = replicas.leader(0);
    let deaf = (leader + 1) % 3;
    let mut watch =
        replicas.client(deaf, "watch --gates --since 1 --format jsonl").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut next = || {
        let change: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        format!("{} {}", change["revision"], change["to"].as_str().unwrap())
    };
    let report = |status| replicas.commit(leader, json!([result("set(cart, pay)", "builds", status)]));
    report("failed");
    assert_eq!(next(), "2 failed");
    replicas.links.deafen(Some(deaf));
    for status in ["passed", "failed", "passed"] {
        report(status);
    }
    assert_eq!([next(), next(), next()], ["3 passed", "4 failed", "5 passed"]);
    let metrics = replicas.http(deaf).get("/metrics").text;
    assert!(metrics.contains("corollary_ready 0") && !metrics.contains("corollary_gates{"), "{metrics}");
    report("failed");
    assert_eq!(next(), "6 failed");
    watch.kill().and_then(|()| watch.wait()).unwrap();

    let rollback = json!({"environment": "prod", "candidate": ["pay"]}).to_string();
    let answer = replicas.http(leader).send("POST /v1/rollback", &[JSON, ("idempotency-key", "once")], &rollback);
    answer.fails(400, "name the version to leave");
}
