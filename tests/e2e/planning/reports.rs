//! Other tools' reports in; JUnit XML and Markdown out.

use serde_json::{Value, json};

use super::base_of;
use crate::support::{CommandOutput, Sandbox, outside_data};

/// What becomes of these files, and the run that loaded them.
fn load(files: &str, sandbox: impl Fn(&Sandbox)) -> (String, CommandOutput) {
    let base = base_of(&[], ["set(a, b)"]);
    sandbox(&base);
    let run = base.run(&format!("load {files} --target app-0 --property builds --source ci"));
    (
        if run.code == 0 {
            base.cell("app-0", "builds").replace("/observed", "")
        } else {
            format!("refused at {}", base.revision())
        },
        run,
    )
}

fn outcome(content: impl AsRef<[u8]>) -> String {
    load("report", |base| _ = base.write("report", &content)).0
}

#[test]
fn junit_counts_test_cases_and_a_header_can_only_rule_out_a_pass() {
    for (cases, expected) in [
        ("<testcase name='a'/>", "passed"),
        ("<testcase name='a'><system-out><![CDATA[<failure/>]]>R&D \u{1b}[31m</system-out></testcase>", "passed"),
        ("<testcase name='a'/><testcase name='b'><skipped/></testcase>", "passed"),
        ("<testcase name='a'><flakyFailure/></testcase>", "passed"),
        ("<testsuite><testcase name='a'><error/></testcase></testsuite><testcase name='b'/>", "failed"),
        ("<testcase name='a'><failure/><skipped/></testcase>", "failed"),
        ("<TestCase name='a'><x:Failure xmlns:x='x'/></TestCase>", "failed"),
        ("<testcase name='a' status='failed'/>", "failed"),
        ("<testcase name='a'><failure/></testcase><testcase name='a'/>", "failed"),
        ("", "unknown"),
        ("<testcase name='a'/><testcase name='b' status='timeout'/>", "unknown"),
        ("<testcase name='a'/><testsuite tests='0' errors='1'/>", "unknown"),
        ("<testcase name='a'><skipped/></testcase><testcase name='b' status='notrun'/>", "unknown"),
        ("<testcase name='a'/><error message='no database'/>", "unknown"),
        ("<testcase name='a'>", "refused at 1"),
    ] {
        let despite_failures = if expected == "passed" { "unknown" } else { expected };
        for (header, expected) in [("tests='9' failures='0'", expected), ("tests='0' failures='3'", despite_failures)] {
            assert_eq!(
                outcome(format!("<testsuites><testsuite {header}>{cases}</testsuite></testsuites>")),
                expected,
                "{cases}"
            );
        }
    }
    let passing = "<?xml version='1.0'?>\r\n<!DOCTYPE testsuite>\r\n<testsuite><testcase name='é'/></testsuite>\r\n";
    assert_eq!(
        outcome(format!("\u{feff}{passing}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
        "passed"
    );
    for broken in ["", "<testsuite><testcase name='a'/>", "<html><testcase/></html>", "OK", "<?xml version='1.0'?>"] {
        assert_eq!(outcome(broken), "refused at 1", "{broken}");
    }
}

#[test]
fn sarif_fails_on_an_unsuppressed_error_with_the_standards_defaults() {
    let rules = json!([{"id": "E", "defaultConfiguration": {"level": "error"}}, {"id": "W"}, {"id": "N", "defaultConfiguration": {"level": "note"}}]);
    let sarif = |finding: &Value, more: Value| {
        let pack = json!({"name": "pack", "rules": [{"id": "P", "defaultConfiguration": {"level": "error"}}]});
        let mut run =
            json!({"tool": {"driver": {"name": "t", "rules": rules}, "extensions": [pack]}, "results": [finding]});
        run.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        outcome(json!({"version": "2.1.0", "runs": [run]}).to_string())
    };
    for (finding, expected) in [
        (json!({"ruleId": "W"}), "unknown"),
        (json!({"ruleId": "W", "level": "error"}), "failed"),
        (json!({"ruleId": "E"}), "failed"),
        (json!({"ruleId": "E/md5"}), "failed"),
        (json!({"ruleIndex": 0}), "failed"),
        (json!({"rule": {"index": 0, "toolComponent": {"index": 0}}}), "failed"),
        (json!({"ruleId": "P", "ruleIndex": -1}), "failed"),
        (json!({"ruleId": "E", "level": "note"}), "passed"),
        (json!({"ruleId": "E", "kind": "pass"}), "passed"),
        (json!({"ruleId": "E", "baselineState": "absent"}), "passed"),
        (json!({"ruleId": "E", "suppressions": []}), "failed"),
        (json!({"ruleId": "E", "suppressions": [{"kind": "inSource"}]}), "passed"),
        (json!({"ruleId": "E", "suppressions": [{"kind": "external", "status": "underReview"}]}), "failed"),
        (json!({"ruleId": "W", "level": "fatal"}), "refused at 1"),
    ] {
        assert_eq!(sarif(&finding, json!({})), expected, "{finding}");
    }
    let raised = json!([{"descriptor": {"id": "N"}, "configuration": {"level": "error"}}]);
    for (more, expected) in [
        (json!({"invocations": [{"executionSuccessful": true, "ruleConfigurationOverrides": raised}]}), "failed"),
        (json!({"invocations": [{"executionSuccessful": false}]}), "unknown"),
        (
            json!({"invocations": [{"executionSuccessful": true, "toolExecutionNotifications": [{"level": "error"}]}]}),
            "unknown",
        ),
        (json!({"results": null}), "unknown"),
        (json!({"results": []}), "passed"),
    ] {
        assert_eq!(sarif(&json!({"ruleId": "N"}), more.clone()), expected, "{more}");
    }
    assert_eq!(outcome(r#"{"version": "2.1.0", "runs": []}"#), "unknown");
    assert_eq!(outcome(r#"{"version": "1.0.0", "runs": []}"#), "refused at 1");
}

#[test]
fn a_finding_without_a_level_is_unknown_until_a_level_is_named() {
    let scan = json!({"version": "2.1.0", "runs": [{"results": [{"ruleId": "cloud-key"}]}]}).to_string();
    let with = |flags: &str| load(&format!("scan.sarif {flags}"), |base| _ = base.write("scan.sarif", &scan));
    let flags = ["", "--fail-on error", "--fail-on warning", "--fail-on all"];
    assert_eq!(flags.map(|flags| with(flags).0), ["unknown", "passed", "failed", "refused at 1"]);
    with("").1.says("`--fail-on warning` makes them fail");
}

#[test]
fn all_files_make_one_result_for_the_combination_that_was_tested() {
    let files = |base: &Sandbox| {
        std::fs::create_dir(base.path("out")).unwrap();
        base.write("out/a.xml", "<testsuite><testcase name='a'/></testsuite>")
            .write("out/empty.XML", "<testsuite/>")
            .write("out/scan.json", "{}");
        base.write("crash.sarif", r#"{"version": "2.1.0", "runs": null}"#);
        base.write("b.xml", "<testsuite>\n<testcase classname='T' name='b'><failure/></testcase></testsuite>");
    };
    assert_eq!(load("out --expect 'set(b, a)'", files).0, "passed");
    load("out", files).1.says("scan.json is left out");
    assert_eq!(load("out crash.sarif", files).0, "unknown");
    assert_eq!(load("out --dry-run", files).0, "unknown");
    let (status, run) = load("out crash.sarif b.xml", files);
    assert_eq!((&*status, run.says("b.xml:2: the test `T.b` failed").code), ("failed", 0));
    let (status, run) = load("out --expect 'set(a, c)'", files);
    assert_eq!((&*status, run.says("is now set(a, b)").code), ("refused at 1", 2));
    let base = base_of(&[], ["a"]);
    files(&base);
    base.run("load b.xml").exits(2).says("a report needs `--target`");
    base.run("load b.xml --target ap-0 --property builds").exits(2).says("did you mean `app-0`");
}

#[test]
fn a_folder_is_read_by_content_and_each_file_that_is_left_out_is_named() {
    let with = |files: &[(&str, &str)]| {
        load("out", |base| {
            std::fs::create_dir_all(base.path("out/deeper")).unwrap();
            base.write("out/failsafe-summary.xml", "<failsafe-summary/>");
            files.iter().for_each(|(name, content)| _ = base.write(&format!("out/deeper/{name}"), content));
        })
    };
    let green = ("unit", "1..1\nok 1 - adds");
    let (status, run) = with(&[green]);
    assert_eq!((&*status, run.err.contains("left out")), ("passed", false));
    let trx = "<TestRun><Results><UnitTestResult testName='Pays' outcome='Failed'/></Results></TestRun>";
    assert_eq!(with(&[green, ("api.dat", trx)]).0, "failed");
    with(&[green, ("api.dat", &trx[..40])]).1.exits(2).says("api.dat:1: this XML is broken or cut short");
    with(&[]).1.exits(2).says("out has no report");
    let others = ["a.md", "b.md", "c.md", "d.md", "e.md", "f.md"].map(|name| (name, "notes"));
    with(&[&others[..], &[green]].concat()).1.exits(0).says("a.md is left out").says("f.md is left out");
}

#[test]
fn the_gates_own_junit_passes_only_when_the_gate_does_and_names_stay_text() {
    let shop = Sandbox::with_shop();
    shop.load(r#"- {type: property, name: "<b>|x]]>&\"", required: false}"#).exits(0);
    for (arguments, code, expected) in [
        ("acme/shop", 0, "passed"),
        ("acme/shop --observed", 3, "failed"),
        ("globex/shop", 1, "failed"),
        ("initech/shop --property builds", 4, "failed"),
        ("acme/shop --property '<b>|x]]>&\"'", 3, "failed"),
    ] {
        shop.run(&format!("check {arguments} --junit gate.xml --markdown summary.md")).exits(code);
        assert_eq!(outcome(std::fs::read(shop.path("gate.xml")).unwrap()), expected, "{arguments}");
    }
    shop.run("check acme/shop --expect login --junit gate.xml").exits(2);
    assert!(!shop.path("gate.xml").exists());
    let summary = std::fs::read_to_string(shop.path("summary.md")).unwrap();
    assert!(
        summary.starts_with("### acme\\/shop: passed at revision 2") && summary.matches("### ").count() == 5,
        "{summary}"
    );
    assert!(summary.contains(r#"| \<b\>\|x\]\]\>\&\" | **unknown** |"#), "{summary}");
}

#[test]
#[ignore = "needs other tools' reports, in COROLLARY_TEST_DATA"]
fn outside_data_of_real_reports_gives_the_right_results() {
    let files = ["junit", "sarif", "other-reports"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(outside_data(folder)).unwrap());
    let checked = files.map(|file| file.unwrap().path()).map(|path| {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let expected = match name {
            "gradle" | "surefire-flaky" => "passed",
            "edge-header-only" | "edge-tool-crashed" | "roslyn" => "unknown",
            "edge-truncated" => "refused at 1",
            _ => "failed",
        };
        let (status, run) = load(&format!("'{}'", path.display()), |_| {});
        assert_eq!(status, expected, "{name}");
        assert_eq!(run.err.contains("flaky: it failed"), ["surefire-flaky", "go-rerun"].contains(&name), "{name}");
    });
    assert_eq!(checked.count(), 14);
    let roslyn = outside_data("sarif/roslyn.sarif");
    assert_eq!(load(&format!("'{roslyn}' --fail-on error"), |_| {}).0, "passed");
}

#[test]
fn a_reporter_need_not_name_its_source() {
    use crate::service::harness::{Server, token};
    let sandbox = crate::support::Sandbox::with_shop();
    let (workflow, secret) =
        (crate::support::project("datasets/orders/acme.bpmn"), token(&sandbox, "bot --role reporter"));
    sandbox.run(&format!("analyze '{workflow}' --record")).exits(0);
    sandbox.write("tests.xml", "<testsuite><testcase name='one'/></testsuite>");
    let _server = Server::start(&sandbox);
    for command in
        ["load tests.xml --target acme/shop --property builds".into(), format!("analyze '{workflow}' --record")]
    {
        sandbox.run(&format!("{command} --token {secret}")).exits(0);
        sandbox.run(&format!("{command} --token {secret} --source ci")).exits(2).says("reports as the source `bot`");
    }
    sandbox.run(&format!("history --source bot --token {secret}")).prints("builds passed").prints("well-formed passed");
}
