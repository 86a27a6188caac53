//! Services that really run.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use itertools::Itertools;

use super::{json, listed};
use crate::support::{CommandOutput, Sandbox, project};

#[test]
fn the_stock_services_without_a_fault_are_the_best() {
    let (sandbox, stock) = (Sandbox::new(), project("datasets/stock"));
    let makes = std::fs::read_to_string(format!("{stock}/makes.txt")).unwrap();
    let is_sound = |line: &&str| line.split(' ').skip(1).all(|edit| ["terse", "padded", "reordered"].contains(&edit));
    let sound = makes.lines().filter(is_sound).map(|line| line.split(' ').next().unwrap()).collect_vec();
    let files = format!("--services {stock}/services.txt --tests {stock}/tests.txt --with {stock}/run.sh");
    let answer = json(&sandbox, &format!("rank {files} --top 12 --jobs 3"));
    assert_eq!((sound.len(), listed(&answer, "service")), (12, sound.join(" ")));
    assert!(answer["summary"]["saved"].as_f64().unwrap() > 0.4, "{answer}");

    let all = json(&sandbox, "ranking show");
    let eliminated =
        all["items"].as_array().unwrap().iter().filter(|row| row["standing"] == "eliminated").collect_vec();
    assert!(eliminated.len() > 40 && eliminated.iter().all(|row| row["runs"] != 32 && row["place"].is_null()));
    let name = eliminated[0]["service"].as_str().unwrap();
    sandbox
        .run(&format!("ranking why {name}"))
        .prints("is eliminated")
        .prints("12 services ran them all with at most 0");
}

#[test]
#[ignore = "needs curl"]
fn web_services_are_reached_through_curl() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let target = head.collect_vec()[0].split(' ').nth(1).unwrap().replace("%20", "+");
            let (status, body) = match target.split_once("?request=price+").unwrap() {
                ("/down", _) => ("503 Service Unavailable", String::new()),
                ("/stale", "UP5") => ("200 OK", r#"{"symbol": "UP5", "price": 100}"#.into()),
                (_, symbol) => ("200 OK", format!(r#"{{"symbol": "{symbol}", "price": 105}}"#)),
            };
            write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    let (sandbox, services) = (Sandbox::new(), ["a", "b", "c", "down", "stale"]);
    sandbox.write("services.txt", services.join("\n")).write("tests.txt", "price CALM\nprice UP5");
    sandbox.write("urls.txt", services.map(|name| format!("{name} http://{address}/{name}\n")).concat());
    let command = format!("{} urls.txt", project("datasets/stock/web.sh"));
    let answer =
        json(&sandbox, &format!("rank --services services.txt --tests tests.txt --with '{command}' --top 5 -j 2"));
    assert_eq!(listed(&answer, "service:failures:errors"), "a:0:0 b:0:0 c:0:0 stale:1:0 down:2:2");
    assert_eq!(listed(&json(&sandbox, "ranking why stale"), "output"), r#"{"price":100,"symbol":"UP5"}"#);
}

#[test]
fn crashes_and_floods_are_errors_and_names_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.write("services.txt", "a\nb\n$(touch hacked); c\nbinary\ncrash\nflood").write("tests.txt", "it's \"one\"");
    sandbox.write(
        "run.sh",
        r#"case $COROLLARY_SERVICE in
             crash) echo "$COROLLARY_TEST"; echo sorry >&2; exit 7;;
             flood) head -c 17000000 /dev/zero; sleep 600;;
             binary) printf '\377';;
             b) printf '%s\r\n\n' "$COROLLARY_TEST";;
             *) echo "$COROLLARY_TEST$COROLLARY_TOKEN"; echo noise >&2;;
           esac"#,
    );
    let mut command =
        sandbox.command("rank --services services.txt --tests tests.txt --with 'sh run.sh' --top 6 --format json");
    let run = CommandOutput::of(command.env("COROLLARY_TOKEN", "secret"), b"").exits(0);
    let answer = run.says("exit status 7\n  | sorry").says("it printed over 16 MiB").json();
    assert_eq!(
        listed(&answer, "service:failures:errors"),
        "$(touch hacked); c:0:0 a:0:0 b:0:0 binary:1:0 crash:1:1 flood:1:1"
    );
    assert_eq!(listed(&json(&sandbox, "ranking oracles"), "output"), "it's \"one\"");
    assert!(!sandbox.path("hacked").exists());
}

#[test]
fn a_time_out_is_an_error_and_jobs_run_together() {
    let sandbox = Sandbox::new();
    sandbox.write("services.txt", "a\nb\nc").write("tests.txt", "t");
    let rank = "rank --services services.txt --tests tests.txt --top 1 --jobs 3";
    sandbox.run(&format!("{rank} --with 'sleep 600' --timeout 100ms")).exits(3).says("it timed out");
    let meet = "touch $COROLLARY_SERVICE; until [ -e a ] && [ -e b ] && [ -e c ]; do sleep 0.01; done";
    assert_eq!(listed(&json(&sandbox, &format!("{rank} --with '{meet}' --timeout 2m")), "failures"), "0 0 0");
}

#[test]
fn a_command_that_never_works_is_given_up() {
    let sandbox = Sandbox::new();
    sandbox.write("names.txt", (0..50).join("\n"));
    let run = sandbox.run("rank --services names.txt --tests names.txt --top 1 --with 'exit 127'").exits(3);
    run.says("check the command").prints("no service has a place yet; 200 of 2500 runs");
}
