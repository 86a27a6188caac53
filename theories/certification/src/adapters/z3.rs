//! Reads z3's answers to negated goals. It skips a command that it cannot read, and answers anyway.

use super::{Output, Reading};

pub(super) fn read(output: &Output) -> Reading {
    let (mut proofs, mut reason, mut is_before_goal) = (0, None, false);
    // Once a command is skipped, even `sat` may be the answer to another question.
    let mut skipped: Option<&str> = None;
    // The last answer before an ad hoc property is about what the file leaves asserted.
    let mut is_vacuous = false;
    for line in output.text.lines().map(str::trim) {
        match line {
            // `z3.sh` prints these two. The file's own goals are not the ad hoc property's.
            "with an ad hoc property" => is_before_goal = true,
            "the ad hoc property" | "\"the ad hoc property\"" => is_before_goal = false,
            "sat" | "unsat" | "unknown" if is_before_goal => is_vacuous = line == "unsat",
            "sat" if skipped.is_none() => return Reading::Refuted("sat: the negated goal has a model".into()),
            "unsat" => proofs += 1,
            "unknown" | "timeout" => reason = reason.or(Some(line)),
            // Asking for a model or a proof that there is not changes no assertion.
            _ if proofs > 0 && ["is not available", "is not enabled"].iter().any(|end| line.contains(end)) => {}
            _ if line.starts_with("(error") || line == "unsupported" => skipped = skipped.or(Some(line)),
            _ => {}
        }
    }
    match skipped.or(reason) {
        Some(line) => Reading::Inconclusive(format!("z3 answered {line}")),
        None if !matches!(output.code, 0 | 1) => Reading::Inconclusive(output.ending()),
        None if is_vacuous => Reading::Inconclusive(
            "what the file leaves asserted is contradictory; put its own goals between `(push)` and `(pop)`".into(),
        ),
        None if proofs == 0 => Reading::Inconclusive("z3 gave no verdict; a goal ends with `(check-sat)`".into()),
        None => Reading::Proved,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unsat_without_a_skipped_command_is_a_proof() {
        for (text, code, expected) in [
            ("unsat\nunsat", 0, Some(true)),
            ("unsat\nsat", 0, Some(false)),
            ("unsat\nunknown", 0, None),
            ("", 0, None),
            ("unsat", 139, None),
            ("(error \"unknown constant y\")\nunsat", 1, None),
            ("(error \"unknown constant y\")\nsat", 1, None),
            ("with an ad hoc property\nunsat\nthe ad hoc property\nunsat", 0, None),
        ] {
            let verdict = match read(&Output { code, text, report: &[] }) {
                Reading::Proved => Some(true),
                Reading::Refuted(_) => Some(false),
                Reading::Inconclusive(_) => None,
            };
            assert_eq!(verdict, expected, "{text}");
        }
    }
}
