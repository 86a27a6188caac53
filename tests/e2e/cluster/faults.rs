//! Kills, freezes and restarts the processes of a cluster under load.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::load::Load;
use super::{nodes, serve, signal, until};
use crate::support::Sandbox;

#[test]
fn every_answer_is_one_machines_while_nodes_and_the_server_die_and_freeze() {
    let sandbox = Sandbox::new();
    let mut nodes = nodes(&sandbox, 3);
    let server = serve(&sandbox, &nodes, "");
    let (http, listen) = (server.http.clone(), format!("--listen {}", server.address()));
    Load::endure(&http, |load| {
        let recovers = |states: [&str; 3]| {
            let status = until(&http, true, &states);
            load.goes_on();
            status["last_cause"].to_string()
        };
        recovers(["in-use"; 3]);
        nodes[0].kill();
        assert!(recovers(["down", "in-use", "in-use"]).contains(&nodes[0].address));
        nodes[0].restart(&sandbox);
        recovers(["in-use"; 3]);

        signal(&nodes[1].child, "STOP");
        assert!(recovers(["in-use", "down", "in-use"]).contains(&nodes[1].address));
        // It wakes with the shares of a formation that is gone.
        signal(&nodes[1].child, "CONT");
        recovers(["in-use"; 3]);

        // Back before it is missed, and empty.
        nodes[2].restart(&sandbox);
        load.goes_on();
        recovers(["in-use"; 3]);

        signal(&server.child, "STOP");
        std::thread::sleep(Duration::from_secs(5));
        signal(&server.child, "CONT");
        recovers(["in-use"; 3]);

        drop(server);
        nodes[1].kill();
        let server = serve(&sandbox, &nodes, &listen);
        recovers(["in-use", "down", "in-use"]);

        nodes.iter_mut().for_each(|node| node.kill());
        until(&http, false, &["down"; 3]);
        nodes.iter_mut().for_each(|node| node.restart(&sandbox));
        recovers(["in-use"; 3]);
        assert!(load.refused.load(SeqCst) > 0);
        server
    });
}
