//! Reads an orchestration, and refuses one that cannot be run as it is meant.

use std::collections::BTreeSet;

use corollary_formats::{InputError, Text};
use corollary_model::{not_one_of, quoted, suggestion};
use roxmltree::{Document, Node};

use super::{Action, Condition, Guard, NESTING, Task, Vocabulary};

const TASKS: [&str; 12] = [
    "skip", "perform", "start", "wait", "cancel", "sequence", "parallel", "repeat", "break", "continue", "select",
    "switch",
];

struct Reader<'a> {
    text: &'a Text<'a>,
    vocabulary: &'a Vocabulary<'a>,
    /// All the handles, and those up to here.
    handles: BTreeSet<String>,
    started: BTreeSet<String>,
    /// The tactics whose end something waits for, each with that thing's offset.
    awaited: Vec<(usize, usize)>,
}

/// What lies around a task.
#[derive(Clone, Copy, Default)]
struct Enclosing {
    depth: usize,
    repeat: bool,
    parallel: bool,
}

pub(crate) fn read(text: &Text, vocabulary: &Vocabulary) -> Result<Task, InputError> {
    let document = Document::parse(text.as_str()).map_err(|error| {
        let hint = match error {
            roxmltree::Error::MalformedEntityReference(_) | roxmltree::Error::InvalidAttributeValue(_) => {
                "; in a condition, write `&` as `&amp;` and `<` as `&lt;`"
            }
            _ => "",
        };
        text.fault(Some(error.pos().row as usize), format!("this XML is broken: {error}{hint}"))
    })?;
    let starts = document.descendants().filter(|node| node.tag_name().name() == "start");
    let handles = starts.filter_map(|node| node.attribute("handle")).map(String::from).collect();
    let mut reader = Reader { text, vocabulary, handles, started: BTreeSet::new(), awaited: Vec::new() };
    let task = reader.task(document.root_element(), Enclosing::default())?;
    let verifiers = task.verifiers();
    match reader.awaited.iter().find(|(tactic, _)| !verifiers.contains(tactic)) {
        Some((_, offset)) => {
            Err(reader.fault_at(*offset, "this waits for a tactic that no `verify_perform` sets to work".into()))
        }
        None => Ok(task),
    }
}

impl Reader<'_> {
    fn fault_at(&self, offset: usize, message: String) -> InputError {
        self.text.fault(Some(self.text.lines().at(offset)), message)
    }

    fn fault(&self, node: Node, message: String) -> InputError {
        self.fault_at(node.range().start, message)
    }

    fn children<'a, 'b>(&self, node: Node<'a, 'b>) -> Result<Vec<Node<'a, 'b>>, InputError> {
        let loose_text = node.children().filter(Node::is_text).find_map(|child| {
            child.text().map(str::trim).filter(|text| !text.is_empty()).map(|text| (child, quoted(text)))
        });
        match loose_text {
            Some((child, text)) => Err(self.fault(child, format!("the text {text} is not a task"))),
            None => Ok(node.children().filter(Node::is_element).collect()),
        }
    }

    fn allow(&self, node: Node, allowed: &[&str]) -> Result<(), InputError> {
        match node.attributes().find(|each| each.namespace().is_none() && !allowed.contains(&each.name())) {
            None => Ok(()),
            Some(_) if allowed.is_empty() => {
                Err(self.fault(node, format!("`{}` takes no attribute", node.tag_name().name())))
            }
            Some(odd) => Err(self.fault(node, not_one_of("attribute", odd.name(), allowed))),
        }
    }

    fn attribute<'a>(&self, node: Node<'a, '_>, name: &str) -> Result<&'a str, InputError> {
        node.attribute(name).ok_or_else(|| self.fault(node, format!("`{}` needs `{name}`", node.tag_name().name())))
    }

    fn action(&mut self, node: Node) -> Result<(usize, Action), InputError> {
        let action: Action = self.attribute(node, "action")?.parse().map_err(|cause| self.fault(node, cause))?;
        let tactic = self.vocabulary.tactic(self.attribute(node, "comp")?).map_err(|cause| self.fault(node, cause))?;
        self.awaited.extend(action.is_ending().then_some((tactic, node.range().start)));
        Ok((tactic, action))
    }

    fn handle(&self, node: Node, enclosing: Enclosing) -> Result<String, InputError> {
        let handle = self.attribute(node, "handle")?;
        if !self.handles.contains(handle) {
            let hint = suggestion(handle, self.handles.iter().map(|each| &**each));
            return Err(self.fault(node, format!("no `start` has the handle {}{hint}", quoted(handle))));
        }
        if !self.started.contains(handle) && !enclosing.repeat && !enclosing.parallel {
            return Err(self.fault(node, format!("the handle {} is used before its `start`", quoted(handle))));
        }
        Ok(handle.into())
    }

    fn tasks(&mut self, node: Node, enclosing: Enclosing) -> Result<Vec<Task>, InputError> {
        let children = self.children(node)?;
        if children.is_empty() {
            return Err(self.fault(node, format!("`{}` needs a task; `<skip/>` will do", node.tag_name().name())));
        }
        children
            .into_iter()
            .map(|child| self.task(child, Enclosing { depth: enclosing.depth + 1, ..enclosing }))
            .collect()
    }

    fn choices<G>(
        &mut self,
        node: Node,
        enclosing: Enclosing,
        guard: fn(&mut Self, Node) -> Result<G, InputError>,
    ) -> Result<Vec<(G, Task)>, InputError> {
        let (children, name) = (self.children(node)?, node.tag_name().name());
        let odd = children.iter().find(|child| child.tag_name().name() != "choice");
        if odd.is_some() || children.is_empty() {
            return Err(self.fault(*odd.unwrap_or(&node), format!("`{name}` holds one or more `choice`, and no more")));
        }
        children
            .into_iter()
            .map(|child| Ok((guard(self, child)?, Task::Sequence(self.tasks(child, enclosing)?))))
            .collect()
    }

    fn guard(&mut self, node: Node) -> Result<Guard, InputError> {
        self.allow(node, &["action", "comp"])?;
        self.action(node).map(|(tactic, action)| Guard { id: node.range().start, tactic, action })
    }

    fn condition(&mut self, node: Node) -> Result<Condition, InputError> {
        self.allow(node, &["condition"])?;
        Condition::read(self.attribute(node, "condition")?, self.vocabulary)
            .map_err(|cause| self.fault(node, format!("in the condition: {cause}")))
    }

    fn task(&mut self, node: Node, enclosing: Enclosing) -> Result<Task, InputError> {
        let name = node.tag_name().name();
        let (attributes, is_primitive): (&[&str], _) = match name {
            _ if enclosing.depth > NESTING => {
                return Err(self.fault(node, format!("tasks nest at most {NESTING} deep")));
            }
            _ if !TASKS.contains(&name) => return Err(self.fault(node, not_one_of("task", name, &TASKS))),
            "perform" => (&["action", "comp"], true),
            "start" => (&["action", "comp", "handle"], true),
            "wait" | "cancel" => (&["handle"], true),
            _ => (&[], matches!(name, "skip" | "break" | "continue")),
        };
        self.allow(node, attributes)?;
        if is_primitive && !self.children(node)?.is_empty() {
            return Err(self.fault(node, format!("`{name}` holds no task")));
        }
        Ok(match name {
            "perform" => self.action(node).map(|(tactic, action)| Task::Perform(tactic, action))?,
            "start" => {
                let ((tactic, action), handle) = (self.action(node)?, node.attribute("handle").map(String::from));
                if action.is_ending() {
                    return Err(self.fault(node, format!("only a tactic activates `{action}`; `select` waits for it")));
                }
                self.started.extend(handle.clone());
                Task::Start(tactic, action, handle)
            }
            "wait" => Task::Wait(self.handle(node, enclosing)?),
            "cancel" => Task::Cancel(self.handle(node, enclosing)?),
            "sequence" => Task::Sequence(self.tasks(node, enclosing)?),
            "parallel" => Task::Parallel(self.tasks(node, Enclosing { parallel: true, ..enclosing })?),
            "repeat" => match Task::Sequence(self.tasks(node, Enclosing { repeat: true, ..enclosing })?) {
                body if body.can_break() => Task::Repeat(body.into()),
                _ => return Err(self.fault(node, "this `repeat` reaches no `break`, so it would never end".into())),
            },
            "break" | "continue" if !enclosing.repeat => {
                return Err(self.fault(node, format!("`{name}` is not within a `repeat`")));
            }
            "break" => Task::Break,
            "continue" => Task::Continue,
            "select" => Task::Select(self.choices(node, enclosing, Self::guard)?),
            "switch" => Task::Switch(self.choices(node, enclosing, Self::condition)?),
            _ => Task::Skip,
        })
    }
}
