//! Small things in a file that change what it does.

use itertools::Itertools;

use crate::builders::{combination, definitions, diagram, drawn, findings, read, started};

const A: &str = "<invoke name=\"a\" operation=\"a\"/>";
const B: &str = "<invoke name=\"b\" operation=\"b\"/>";

/// With the prefixes `w` and `v` of two vendors, and `c` of Camunda.
fn extended(file: &str) -> String {
    let prefixes =
        r#"xmlns:w="urn:w" xmlns:v="http://colorado.example/DI" xmlns:c="http://camunda.org/schema/1.0/bpmn""#;
    file.replacen("xmlns=", &format!("{prefixes} xmlns="), 1)
}

#[track_caller]
fn all_differ(files: impl IntoIterator<Item = String>) {
    let shared = files.into_iter().map(|file| (combination(&extended(&file)), file)).into_group_map();
    assert!(shared.values().all(|files| files.len() == 1), "{:#?}", shared.values().find(|files| files.len() > 1));
}

#[test]
fn a_condition_in_an_external_script_is_a_condition() {
    let file = |scripts: [&str; 2]| {
        let flows = ["b", "c"].iter().zip(scripts).map(|(to, script)| {
            format!(r#"<sequenceFlow sourceRef="a" targetRef="{to}"><conditionExpression c:resource="{script}"/></sequenceFlow>"#)
        });
        diagram("start a, b and end, c and", &flows.collect::<String>())
    };
    assert!(findings(&extended(&file(["yes", "no"]))).starts_with("failed deadlock:"));
    all_differ([["yes", "no"], ["no", "yes"]].map(file));
}

#[test]
fn a_call_depends_on_which_process_it_calls_at_any_depth() {
    for depth in [1, 2, 5, 30] {
        let first = |last: &str| {
            let call = |at: usize| {
                let callee = if at + 1 == depth { last.into() } else { format!("p{}", at + 1) };
                format!(r#"<process id="p{at}"><callActivity id="c{at}" calledElement="{callee}"/></process>"#)
            };
            let ends = ["pay", "refund"].map(|id| format!("<process id=\"{id}s\">{}</process>", drawn(id, "")));
            let all = combination(&definitions(&(0..depth).map(call).chain(ends).join("")));
            all.split(" | ").next().unwrap().to_string()
        };
        assert_ne!(first("pays"), first("refunds"), "{depth}");
    }
}

#[test]
fn no_activity_is_dropped_in_silence() {
    for activities in [
        format!("<pick><onMessage operation=\"m\">{A}</onMessage>{B}</pick>"),
        format!("<scope><faultHandlers>{B}</faultHandlers>{A}</scope>"),
        format!("<if><condition>$x</condition><then>{A}</then>{B}</if>"),
        format!("<if><condition>$x</condition><then>{A}</then><then>{B}</then></if>"),
        format!("<switch><case condition=\"$x\">{A}</case>{B}</switch>"),
        format!("<empty>{B}</empty>"),
    ] {
        assert_eq!(findings(&started(&activities)), "failed malformed:b", "{activities}");
    }
    let literal = format!("<assign><copy><from><literal>{B}</literal></from><to>$x</to></copy></assign>");
    assert_eq!(findings(&started(&literal)), "passed");
    assert_eq!(findings(&started("<empty><empty/></empty>")), "passed");
    for file in [
        diagram("start a end", "<w:robot id=\"z\"/>"),
        started(&format!("<pick><onMessage operation=\"m\">{A}</onMessage><w:robot/></pick>")),
    ] {
        assert!(read(&extended(&file)).notices().iter().any(|notice| notice.contains("robot")), "{file}");
    }
}

#[test]
fn numbers_and_strings_are_constant_conditions_in_xpath() {
    let found = |condition| findings(&started(&format!("<while><condition>{condition}</condition>{A}</while>")));
    assert!(found("1").contains("livelock"));
    for (condition, like) in
        [("-0.5", "true()"), ("'false'", "true()"), ("not(0)", "true()"), ("0", "false()"), ("''", "false()")]
    {
        assert_eq!(found(condition), found(like), "{condition}");
    }
}

#[test]
fn the_settings_of_a_scope_and_their_reach_are_in_the_combination() {
    let own = "><variables><variable name=\"z\" type=\"int\"/></variables";
    let repeated = |body: &str| format!("<while><condition>$x</condition>{body}</while>");
    let mut bodies = vec![format!("{A}{B}"), format!("<sequence w:atomic=\"yes\">{A}</sequence>{B}")];
    for setting in [own, " isolated=\"yes\"", " exitOnStandardFault=\"no\"", " w:atomic=\"no\""] {
        let scope = |body: &str| format!("<scope{setting}><sequence>{body}</sequence></scope>");
        bodies.extend([scope(&format!("{A}{B}")), scope(A) + B, scope(A) + &scope(B)]);
        bodies.extend([scope(&repeated(A)), repeated(&scope(A))]);
    }
    all_differ(bodies.iter().map(|body| started(body).replacen("<process", "<process exitOnStandardFault=\"yes\"", 1)));
    assert_eq!(
        combination(&started(&format!("<scope exitOnStandardFault=\"no\">{A}</scope>"))),
        combination(&started(A))
    );
}

#[test]
fn every_extension_that_may_run_is_in_the_combination() {
    let task = |rest: &str| diagram("start a end", &format!("<task id=\"a\" name=\"a\" {rest}</task>"));
    let process = |attribute: &str| task(">").replace("<process", &format!("<process {attribute}"));
    all_differ([
        task(">"),
        task("><extensionElements><w:requireApproval/></extensionElements>"),
        task("><extensionElements><w:skipApproval/></extensionElements>"),
        task("v:handler=\"pay\">"),
        process("c:candidateStarterGroups=\"admin\""),
        process("c:candidateStarterGroups=\"all\""),
        task(">").replacen("<sequenceFlow", "<sequenceFlow w:skip=\"yes\"", 1),
    ]);
    assert_eq!(combination(&extended(&process("c:historyTimeToLive=\"P1D\""))), combination(&task(">")));
}

#[test]
fn a_monitor_says_that_it_does_not_count_rounds() {
    let task = |how: &str| diagram("start a end", &format!("<task id=\"a\">{how}</task>"));
    let counter = "<startCounterValue>1</startCounterValue><finalCounterValue>2</finalCounterValue>";
    for (file, expected) in [
        (started(&format!("<forEach counterName=\"i\">{counter}<scope>{A}</scope></forEach>")), 1),
        (task("<standardLoopCharacteristics loopMaximum=\"2\"/>"), 1),
        (
            task(
                "<multiInstanceLoopCharacteristics><loopCardinality>3</loopCardinality></multiInstanceLoopCharacteristics>",
            ),
            1,
        ),
        (task("<standardLoopCharacteristics/>"), 0),
    ] {
        let notices = read(&file).to_rules(&Default::default()).unwrap().notices;
        assert_eq!(notices.iter().filter(|notice| notice.contains("number of rounds")).count(), expected, "{file}");
    }
}
