//! Whether a text is XML, and of which kind.

use quick_xml::Reader;
use quick_xml::events::Event;

/// The name of the root element, without its prefix. `None` if the text does not begin as XML does.
pub(crate) fn root_tag(text: &str) -> Option<String> {
    let mut reader = Reader::from_str(text);
    loop {
        match reader.read_event().ok()? {
            Event::Start(root) | Event::Empty(root) => return Some(root.local_name().as_ref().into()),
            Event::Decl(_) | Event::DocType(_) | Event::Comment(_) | Event::PI(_) => {}
            Event::Text(space) if space.trim().is_empty() => {}
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_prolog_may_come_before_the_root() {
        assert_eq!(root_tag("<?xml version='1.0'?>\n<!-- <a> -->\n<x:log>").as_deref(), Some("log"));
        for other in ["", "- {name: <b>}", "<?xml version='1.0'?>", "<log"] {
            assert_eq!(root_tag(other), None, "{other}");
        }
    }
}
