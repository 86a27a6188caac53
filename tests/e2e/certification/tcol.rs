//! Orchestrations.

use itertools::Itertools;

use super::{edit, shell, survivors, trace, with_tactics};
use crate::support::Sandbox;

fn verify(tactic: &str) -> String {
    format!("<perform action='verify_perform' comp='{tactic}'/>")
}

fn start(tactic: &str) -> String {
    format!("<start action='verify_perform' comp='{tactic}' handle='{tactic}'/>")
}

fn when(condition: &str, task: &str) -> String {
    format!(
        "<switch><choice condition='{}'>{task}</choice></switch>",
        condition.replace('&', "&amp;").replace('<', "&lt;")
    )
}

fn on(ending: &str, tactic: &str, task: &str) -> String {
    format!("<choice action='verify_{ending}' comp='{tactic}'>{task}</choice>")
}

fn orchestrating(tactics: &[(&str, &str)], tasks: &[&str]) -> Sandbox {
    let tactics = Vec::from_iter(tactics.iter().map(|(name, command)| shell(name, command)));
    let sandbox = with_tactics(&tactics, "orchestration: o.xml, context: {mpi: MPICH2, max_time: 30, exact: true}");
    edit(&sandbox, "catalog.yaml", "tactics:", "types: {MPICH2: MPI, OpenMPI: MPI}\ntactics:");
    sandbox.write("o.xml", format!("<sequence>\n{}\n</sequence>", tasks.join("\n")));
    sandbox
}

#[test]
fn a_switch_asks_a_second_tactic_only_what_the_first_left_open() {
    for (first, code, ran) in [("true", 0, "quick"), ("false", 1, "quick"), ("exit 3", 0, "quick deep")] {
        let second = when(r#"formal_properties["a.c", "p"] == null"#, &verify("deep"));
        let sandbox = orchestrating(&[("quick", first), ("deep", "true")], &[&verify("quick"), &second]);
        sandbox.run("certify part").exits(code);
        assert_eq!(trace(&sandbox), ran);
    }
}

#[test]
fn conditions_are_as_in_c() {
    let cases = [
        (r#"formal_properties["a.c", "p"]"#, true),
        (r#"formal_properties["p"] == true"#, true),
        (r#"formal_properties["./a.c", "p"] != false"#, true),
        (r#"formal_properties["other.c", "p"] == false"#, false),
        (r#"!formal_properties["other.c", "p"]"#, true),
        (r#"tc_applied["first"] && !tc_applied[never]"#, true),
        ("true || false && false", true),
        ("(true or false) and false", false),
        ("mpi == MPI && mpi == MPICH2", true),
        (r#"context["mpi"] == OpenMPI || "Java" == mpi"#, false),
        ("max_time <= 30 && max_time > 29.5 && max_time != 3", true),
        ("max_time < 30 || max_time >= 31", false),
        ("exact == true && exact", true),
    ];
    let names = Vec::from_iter((0..cases.len()).map(|at| format!("t{at}")));
    let tactics = Vec::from_iter(names.iter().map(|name| &**name).chain(["first", "never"]).map(|name| (name, "true")));
    let switches = cases.iter().zip(&names).map(|((condition, _), name)| when(condition, &verify(name))).join("\n");
    let sandbox = orchestrating(&tactics, &[&verify("first"), &switches]);
    sandbox.run("certify part").exits(0);
    let expected = cases.iter().zip(&names).filter(|((_, holds), _)| *holds).map(|(_, name)| name).join(" ");
    assert_eq!(trace(&sandbox), format!("first {expected}"));
}

#[test]
fn parallel_branches_run_together_even_with_one_job() {
    let meet = |own: &str, other: &str| format!("touch {own}; until [ -e {other}$EMPTY ]; do sleep 0.02; done");
    let both = format!("<parallel>{}{}</parallel>", verify("a"), verify("b"));
    let sandbox =
        orchestrating(&[("a", &meet("x", "y")), ("b", &meet("y", "x")), ("c", "true")], &[&both, &verify("c")]);
    edit(&sandbox, "catalog.yaml", "o.xml", "o.xml, timeout: 5m");
    sandbox.run("certify part --jobs 1").exits(0);
    assert!(trace(&sandbox).ends_with(" c"));
}

#[test]
fn a_portfolio_cancels_the_loser_with_all_its_processes() {
    let loser = r#"(trap "" TERM; touch begun; sleep 300) & sleep 300"#;
    let winner = "until [ -e begun$EMPTY ]; do sleep 0.02; done";
    let select = format!(
        "<select>{}{}</select>",
        on("conclusive", "slow", "<cancel handle='fast'/>"),
        on("conclusive", "fast", "<cancel handle='slow'/>")
    );
    let sandbox = orchestrating(&[("slow", loser), ("fast", winner)], &[&start("slow"), &start("fast"), &select]);
    sandbox.run("certify part").exits(0).prints("cancelled  passed");
    assert_eq!(survivors(&sandbox), [""; 0]);
}

#[test]
fn a_select_takes_the_guard_that_was_activated_or_else_none() {
    for (command, code, ran) in [("true", 0, "t yes end"), ("exit 5", 3, "t no end")] {
        let select = format!(
            "<select>{}{}</select>",
            on("conclusive", "t", &verify("yes")),
            on("inconclusive", "t", &verify("no"))
        );
        let hopeless = format!("<select>{}</select>", on("conclusive", "end", &verify("yes")));
        let tactics = [("t", command), ("yes", "exit 5"), ("no", "exit 5"), ("end", "exit 5")];
        let sandbox = orchestrating(&tactics, &[&start("t"), &select, &verify("end"), &hopeless]);
        sandbox.run("certify part").exits(code);
        assert_eq!(trace(&sandbox), ran);
    }
}

#[test]
fn what_was_started_is_waited_for() {
    let tactics = [("a", "sleep 0.1; echo ended >> trace"), ("b", "true"), ("late", "sleep 0.1; false")];
    for wait in ["<wait handle='a'/>", "<perform action='verify_conclusive' comp='a'/>"] {
        let sandbox = orchestrating(&tactics, &[&start("a"), wait, &verify("b"), "<skip/>", &start("late")]);
        sandbox.run("certify part").exits(4);
        assert_eq!(trace(&sandbox), "a ended b late");
    }
}

#[test]
fn a_repeat_goes_on_until_it_breaks() {
    let flaky = "echo >> tries; [ $(wc -l < tries) = 3 ] || exit 5";
    let body =
        [verify("flaky"), when(r#"formal_properties["p"] == null"#, "<continue/>"), verify("after"), "<break/>".into()];
    let sandbox =
        orchestrating(&[("flaky", flaky), ("after", "true")], &[&format!("<repeat>{}</repeat>", body.concat())]);
    sandbox.run("certify part").exits(0);
    assert_eq!(trace(&sandbox), "flaky flaky flaky after");
}

#[test]
fn an_orchestration_that_is_cut_short_proves_nothing() {
    let endless = format!("<repeat>{}</repeat>", when("false", "<break/>"));
    let sandbox = orchestrating(&[("t", "true")], &[&verify("t"), &endless]);
    sandbox.run("certify part").exits(3).says("went round a `repeat` 1000 times");
    assert_eq!(sandbox.cell("part", "p"), "unknown");

    let sandbox = orchestrating(&[("t", "true"), ("slow", "sleep 300")], &[&verify("t"), &verify("slow")]);
    edit(&sandbox, "catalog.yaml", "o.xml", "o.xml, timeout: 0.5s");
    sandbox.run("certify part").exits(3).says("timed out after 500ms");
    assert_eq!(survivors(&sandbox), [""; 0]);
}

#[test]
fn the_life_cycle_happens_once_whether_or_not_it_is_written() {
    let step = |action: &str| format!("<perform action='{action}' comp='t'/>");
    let whole = ["resolve", "deploy", "instantiate", "verify_perform", "release"].map(step).concat();
    for tasks in [whole, verify("t"), start("t") + &step("release")] {
        let sandbox = orchestrating(&[("t", "true")], &[&tasks]);
        let hooks = ["deploy", "instantiate", "release"].map(|step| format!("{step}: echo {step} >> trace,")).join(" ");
        edit(&sandbox, "catalog.yaml", "[p],", &format!("[p], {hooks}"));
        sandbox.run("certify part").exits(0);
        assert_eq!(trace(&sandbox), "deploy instantiate t release");
        edit(&sandbox, "catalog.yaml", "echo instantiate >> trace", "exit 1");
        sandbox.run("certify part").exits(3).says("`instantiate` failed: exit status 1");
        assert_eq!(trace(&sandbox).split(' ').unique().join(" "), "deploy release");
    }
}

#[test]
fn an_orchestration_is_checked_before_anything_runs() {
    let deep = format!("{}<skip/>{}", "<sequence>".repeat(50_000), "</sequence>".repeat(50_000));
    let sandbox = orchestrating(&[("quick", "true"), ("idle", "true")], &[]);
    for (task, message) in [
        (verify("quik"), "no tactic `quik`; did you mean `quick`?"),
        ("<perform action='verify' comp='quick'/>".into(), "unknown action `verify`"),
        ("<perform comp='quick'/>".into(), "`perform` needs `action`"),
        ("<paralel/>".into(), "did you mean `parallel`?"),
        ("<parallel/>".into(), "`parallel` needs a task"),
        ("<skip if='x'/>".into(), "`skip` takes no attribute"),
        ("<wait handle='h'/>".into(), "no `start` has the handle `h`"),
        (format!("<cancel handle='quick'/>{}", start("quick")), "used before its `start`"),
        ("<break/>".into(), "`break` is not within a `repeat`"),
        ("<repeat><repeat><break/></repeat></repeat>".into(), "would never end"),
        ("<repeat><continue/><break/></repeat>".into(), "would never end"),
        (format!("<select>{}</select>", on("conclusive", "idle", "<skip/>")), "no `verify_perform` sets to work"),
        ("<switch><skip/></switch>".into(), "one or more `choice`"),
        (when(r#"formal_properties["a.c", "q"]"#, "<skip/>"), "no tactic verifies `q`"),
        (when("mpi == 3", "<skip/>"), "not of one kind"),
        (when("mpi < MPI", "<skip/>"), "compares numbers only"),
        (when("max_tme > 1", "<skip/>"), "did you mean `max_time`?"),
        (when("max_time", "<skip/>"), "neither true nor false"),
        (when("exact = true", "<skip/>"), "write `==`"),
        (when(&"(!".repeat(50_000), "<skip/>"), "nests more than 64 deep"),
        ("<switch><choice condition='true && true'/></switch>".into(), "write `&` as `&amp;`"),
        (deep, "tasks nest at most 64 deep"),
    ] {
        sandbox.write("o.xml", format!("<sequence>{}\n{task}</sequence>", verify("quick")));
        sandbox.run("certify part").exits(2).says("o.xml:2: ").says(message);
    }
    assert_eq!(trace(&sandbox), "");
}

/// A task without concurrency, for a direct reading of the paper's semantics.
enum Plain {
    Verify(usize),
    Sequence(Vec<Plain>),
    Repeat(Vec<Plain>),
    /// By whether a tactic has been applied.
    Switch(Vec<(usize, bool, Plain)>),
    Leave(&'static str),
}

impl Plain {
    fn random(random: &mut fastrand::Rng, depth: usize, in_repeat: bool) -> Plain {
        let some = |random: &mut fastrand::Rng, in_repeat| {
            Vec::from_iter((0..random.usize(1..4)).map(|_| Plain::random(random, depth + 1, in_repeat)))
        };
        match random.usize(if depth == 0 {
            2..5
        } else if depth < 3 {
            0..6
        } else {
            0..2
        }) {
            2 => Plain::Sequence(some(random, in_repeat)),
            3 => {
                // The first round may start a second, which cannot start a third.
                let mark = random.usize(..6);
                let again = Plain::Sequence(vec![Plain::Verify(mark), Plain::Leave("continue")]);
                let first = Plain::Switch(vec![(mark, false, again)]);
                Plain::Repeat([first].into_iter().chain(some(random, true)).chain([Plain::Leave("break")]).collect())
            }
            4 => Plain::Switch(
                some(random, in_repeat).into_iter().map(|each| (random.usize(..6), random.bool(), each)).collect(),
            ),
            5 if in_repeat => Plain::Leave("break"),
            _ => Plain::Verify(random.usize(..6)),
        }
    }

    fn xml(&self) -> String {
        match self {
            Plain::Verify(tactic) => verify(&format!("t{tactic}")),
            Plain::Sequence(all) => format!("<sequence>{}</sequence>", all.iter().map(Plain::xml).join("")),
            Plain::Repeat(all) => {
                format!("<repeat>{}</repeat>", all.iter().map(Plain::xml).join(""))
            }
            Plain::Switch(all) => {
                let choice = |(tactic, value, task): &(_, _, Plain)| {
                    format!("<choice condition='tc_applied[t{tactic}] == {value}'>{}</choice>", task.xml())
                };
                format!("<switch>{}</switch>", all.iter().map(choice).join(""))
            }
            Plain::Leave(how) => format!("<{how}/>"),
        }
    }

    fn run(&self, ran: &mut Vec<usize>) -> Result<(), &'static str> {
        match self {
            Plain::Verify(tactic) => ran.push(*tactic),
            Plain::Sequence(all) => all.iter().try_for_each(|each| each.run(ran))?,
            Plain::Repeat(all) => while all.iter().try_for_each(|each| each.run(ran)) != Err("break") {},
            Plain::Switch(all) => {
                let chosen = all.iter().find(|(tactic, value, _)| ran.contains(tactic) == *value);
                chosen.map_or(Ok(()), |(.., task)| task.run(ran))?
            }
            Plain::Leave(how) => return Err(how),
        }
        Ok(())
    }
}

#[test]
fn random_orchestrations_run_what_a_plain_interpreter_does() {
    let tactics = ["t0", "t1", "t2", "t3", "t4", "t5"].map(|name| (name, "exit 5"));
    for seed in 0..25 {
        let task =
            Plain::Sequence(vec![Plain::random(&mut fastrand::Rng::with_seed(seed), 0, false), Plain::Verify(0)]);
        let (sandbox, mut ran) = (orchestrating(&tactics, &[&task.xml()]), Vec::new());
        task.run(&mut ran).unwrap();
        sandbox.run("certify part").exits(3);
        assert_eq!(trace(&sandbox), ran.iter().map(|tactic| format!("t{tactic}")).join(" "), "{}", task.xml());
    }
}
