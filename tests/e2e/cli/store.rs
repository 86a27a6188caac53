//! The base's folder.

use crate::support::Sandbox;

const RECORD: &str = "- {type: property, name: builds}";

#[test]
fn only_a_write_that_is_accepted_creates_the_base() {
    let sandbox = Sandbox::new();
    sandbox.run("status").exits(2).says("there is no base at .corollary");
    sandbox.run("check app").exits(2);
    sandbox.pipe("retract -", RECORD).exits(2);
    sandbox.load("- {type: result, combination: a, property: undeclared, status: passed}").exits(2);
    assert!(!sandbox.path(".corollary").exists());
    sandbox.load(RECORD).exits(0).prints("revision 1");
}

#[test]
fn a_foreign_or_newer_folder_is_refused() {
    let sandbox = Sandbox::with_shop();
    sandbox.pipe("load - --db .", RECORD).exits(2).says("is not a Corollary base");
    sandbox.write(".corollary/corollary-format", "3\n");
    sandbox.load(RECORD).exits(2).says("upgrade Corollary");
    sandbox.run("check acme/shop").exits(2).says("upgrade Corollary");
}

#[test]
fn commands_at_the_same_time_all_get_their_turn() {
    let sandbox = &Sandbox::new();
    std::thread::scope(|scope| {
        for n in 0..8 {
            scope.spawn(move || {
                sandbox.load(&format!("{RECORD}\n- {{type: application, name: app{n}, combination: a}}")).exits(0)
            });
        }
    });
    assert_eq!((sandbox.revision(), sandbox.run("status --format jsonl").out.lines().count()), (8, 8));
}
