//! Tells activities from the other elements, and from tools' own.

use itertools::Itertools;

use crate::xml::{Xml, tag};

/// What stands beside activities, and is none.
#[rustfmt::skip]
pub(super) const OTHER_TAGS: &[&str] = &[
    "documentation", "import", "extensions", "partners", "partnerLinks", "messageExchanges", "variables",
    "correlationSets", "faultHandlers", "compensationHandler", "terminationHandler", "eventHandlers", "links", "source",
    "sources", "target", "targets", "condition", "case", "otherwise", "then", "elseif", "else", "onMessage", "onAlarm",
    "onEvent", "catch", "catchAll", "correlations", "fromParts", "for", "until", "repeatEvery", "startCounterValue",
    "finalCounterValue", "completionCondition",
];

#[rustfmt::skip]
pub(super) const ACTIVITIES: &[&str] = &[
    "assign", "compensate", "compensateScope", "empty", "exit", "extensionActivity", "flow", "forEach", "if", "invoke",
    "opaqueActivity", "pick", "receive", "repeatUntil", "reply", "rethrow", "scope", "sequence", "switch", "terminate",
    "throw", "validate", "wait", "while",
];

/// Tools' own elements that only describe.
const REMARKS: &[&str] = &["annotation", "documentation", "description", "displayName"];

pub(super) fn is_standard(node: Xml) -> bool {
    node.tag_name().namespace() == node.document().root_element().tag_name().namespace()
}

pub(super) fn is_activity(node: Xml) -> bool {
    is_standard(node) && !OTHER_TAGS.contains(&tag(node))
}

pub(super) fn extensions<'a>(node: Xml<'a>) -> impl Iterator<Item = Xml<'a>> + use<'a> {
    node.children().filter(|child| child.is_element() && !is_standard(*child) && !REMARKS.contains(&tag(*child)))
}

/// In 1.1, a tool's own activity has no `extensionActivity` around it. It is known by where it stands.
pub(super) fn has_room_for_extensions(node: Xml) -> bool {
    matches!(tag(node), "sequence" | "flow") || !node.children().any(is_activity)
}

pub(super) fn activities<'a>(node: Xml<'a>) -> impl Iterator<Item = Xml<'a>> + use<'a> {
    let own = node.children().filter(|child| is_activity(*child));
    own.merge_by(
        extensions(node).filter({
            let has_room = has_room_for_extensions(node);
            move |_| has_room
        }),
        |one, other| one.id().get() < other.id().get(),
    )
}
