//! `--help`, and the completions and man pages that are made from it.

use std::process::Command;

use itertools::Itertools;

use crate::support::{CommandOutput, Sandbox, project};

/// Each section's heading, with its lines.
fn sections(help: &str) -> Vec<(&str, Vec<&str>)> {
    let lines = help.split("\n\n").map(|section| section.lines().collect_vec());
    lines.filter_map(|lines| Some((lines.first()?.strip_suffix(':')?, lines[1..].to_vec()))).collect()
}

/// The help of this command and of all below it, each after its words.
fn helps(command: &str) -> Vec<(String, String)> {
    let help = Sandbox::new().run(&format!("{command} -h")).exits(0).out;
    let lists = sections(&help).into_iter().take_while(|(heading, _)| !heading.ends_with("ptions"));
    let lines = lists.filter(|(heading, _)| *heading != "Arguments").flat_map(|(_, lines)| lines);
    let names = lines.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let below =
        names.filter(|name| *name != "help").flat_map(|name| helps(format!("{command} {name}").trim())).collect_vec();
    [(command.into(), help)].into_iter().chain(below).collect()
}

/// Asserts that the call of the binary in a line for the shell parses, if it has one, and returns its arguments.
#[track_caller]
pub fn parse(line: &str) -> Option<String> {
    let words = shlex::split(line).unwrap_or_else(|| panic!("{line}"));
    let is_call = |at: &usize| words[*at] == "corollary" && (*at == 0 || ["|", "&&"].contains(&&*words[at - 1]));
    let arguments = words[(0..words.len()).find(is_call)? + 1..].iter();
    let arguments = arguments.take_while(|word| !["|", ">", "<", "&", "&&"].contains(&&***word)).collect_vec();
    // Two places for the base are refused once all else has parsed, so nothing runs.
    let mut command = Sandbox::new().command("--from nowhere");
    let has_folder = arguments.iter().any(|word| *word == "--db");
    command.args((!has_folder).then_some("--db=nowhere")).args(&arguments).current_dir(std::env::temp_dir());
    let run = CommandOutput::of(&mut command, b"");
    assert!(
        run.err.contains("both say where the base is") || arguments[0] == "help" && run.code == 0,
        "{line}\n{}",
        run.err
    );
    Some(arguments.iter().join(" "))
}

#[test]
fn each_command_has_an_example_that_parses() {
    let all = helps("");
    assert!(all.len() > 50 && all.iter().any(|(command, _)| command == "ranking why"));
    for (command, help) in &all {
        let examples = sections(help).into_iter().filter(|(heading, _)| heading.starts_with("Example"));
        let calls = examples.flat_map(|(_, lines)| lines).map(|line| parse(line).expect(line)).collect_vec();
        assert!(calls.iter().any(|call| call.starts_with(command)), "`{command}` has no example");
    }
}

#[test]
#[should_panic = "unexpected argument '--sumary'"]
fn an_example_that_is_wrong_does_not_parse() {
    parse("corollary status --sumary");
}

#[test]
fn the_first_screen_has_the_commands_in_groups_and_the_manual_has_them_all() {
    let (help, manual) =
        (Sandbox::new().run("--help").exits(0).out, std::fs::read_to_string(project("docs/commands.md")).unwrap());
    let groups = sections(&help).into_iter().take_while(|(heading, _)| *heading != "Global options").collect_vec();
    assert!(
        groups.len() > 5
            && groups
                .iter()
                .any(|(heading, lines)| *heading == "Gate a deployment" && lines[0].starts_with("  check "))
    );
    for line in groups.iter().flat_map(|(_, lines)| lines) {
        let name = line.split_whitespace().next().unwrap();
        assert!(line.chars().count() <= 80, "{line}");
        assert!(manual.contains(&format!("`{name}`")), "docs/commands.md lacks `{name}`");
    }
}

#[test]
fn a_global_option_may_follow_a_subcommand() {
    let sandbox = Sandbox::new();
    let [shop, security] = ["shop", "security"].map(|name| project(&format!("datasets/{name}")));
    sandbox.run(&format!("rules --from '{shop}' list --from '{security}'")).exits(0).prints("1 rule set at revision 1");
}

#[test]
fn an_empty_list_is_a_sentence_for_people_and_a_header_for_programs() {
    let shop = Sandbox::with_shop();
    for command in [
        "status --property live --status failed",
        "history --since 1",
        "waiver list",
        "rules list",
        "ranking list",
        "certificate list",
    ] {
        let sentence = shop.run(command).exits(0).out;
        assert!(sentence.starts_with("0 ") && sentence.ends_with(" at revision 1\n"), "{command}: {sentence}");
        assert_eq!(shop.run(&format!("{command} --format csv")).out.lines().count(), 1, "{command}");
    }
}

#[test]
fn each_shell_gets_its_completions() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        Sandbox::new().run(&format!("completions {shell}")).exits(0).prints("model-check").prints("idempotency-key");
    }
    Sandbox::new().run("completions tcsh").exits(2).says("bash");
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_commands_flags_and_statuses() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.run("completions bash").out);
    for (line, expected) in [
        ("corollary model-", "model-check"),
        ("corollary ranking oracles --di", "--disputed"),
        ("corollary status --status inf", "infeasible"),
    ] {
        let ask = format!(
            "source completions; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _corollary corollary ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        assert_eq!(
            CommandOutput::of(Command::new("bash").args(["-c", &ask]).current_dir(sandbox.path("")), b"").out.trim(),
            expected
        );
    }
}

#[test]
fn each_command_has_a_man_page_with_its_example() {
    let (sandbox, all) = (Sandbox::new(), helps(""));
    sandbox.run("man pages").exits(0).prints(&format!("{} pages", all.len()));
    for (command, _) in all {
        let name = format!("corollary {command}").trim().to_string();
        let page = std::fs::read_to_string(sandbox.path(&format!("pages/{}.1", name.replace(' ', "-")))).expect(&name);
        let (_, examples) = page.split_once("\n.SH EXAMPLE").expect(&name);
        assert!(examples.replace("\\-", "-").contains(&name) && !page.contains('\u{1b}'), "{page}");
    }
    sandbox.write("file", "").run("man file").exits(2).says("cannot make the folder file");
}
